// Words a deadlock: the first thread that waits at each place, and what it waits for.
#include "sim/barriers.h"
#include "sim/steps.h"

#include <string.h>

static sim_words describe(sim_warp *warp, const sim_group *group) {
  sim_step *step = group->at->step;
  if (group->state == SIM_AT_BARRIER) return sim_say("the whole block");
  if (step == sim_named_barrier) return sim_describe_named_barrier(warp, group);
  if (step == sim_mbarrier_wait) return sim_describe_mbarrier(warp, group);
  return sim_describe_warpgroup(warp, group);
}

bool sim_report_deadlock(sim_launch *launch) {
  tk_bytes text = {0};
  const sim_warp *ended = NULL;
  for (sim_warp *warp = launch->warps; warp < launch->warps + launch->warp_count; warp++) {
    if (!ended && !warp->alive) ended = warp;
    for (const sim_group *group = warp->parked; group < warp->parked + warp->parked_count;
         group++) {
      // The others only wait for lanes of their own warp.
      if (group->state == SIM_READY || group->state == SIM_AT_EXCHANGE) continue;
      sim_words wait =
          sim_say(" waits%s for %s; ", sim_at(group->at).text, describe(warp, group).text);
      if (!text.count || !strstr(text.items, wait.text))
        tk_append_format(launch->arena, &text, "%s%s",
                         sim_who_now(warp, sim_first(group->lanes)).text, wait.text);
    }
  }
  if (ended)
    return SIM_FAULT(launch, "deadlock: %s%s has ended", text.items, sim_who_now(ended, 0).text);
  return SIM_FAULT(launch, "deadlock: %.*s", text.count - 2, text.items);
}
