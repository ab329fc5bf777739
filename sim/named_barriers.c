// bar.sync and bar.arrive with a count of threads. A warp arrives as a whole, and counts as 32.
#include "sim/barriers.h"
#include "sim/counters.h"
#include "sim/order.h"
#include "sim/steps.h"

#include <inttypes.h>

typedef struct {
  uint64_t expected, arrived;
  uint64_t sleepers;  // a bit for each warp
  uint32_t *clock;
  uint32_t opened;                // when it last let its warps go, or 0
  const sim_instruction *latest;  // arrival
} barrier;

struct sim_named_barriers {
  barrier all[SIM_MAX_BARRIERS];
};

sim_named_barriers *sim_named_barriers_create(const sim_launch *launch) {
  sim_named_barriers *barriers = TK_NEW(launch->arena, sim_named_barriers, 1);
  for (int id = 0; id < SIM_MAX_BARRIERS; id++) barriers->all[id].clock = sim_clock_create(launch);
  return barriers;
}

void sim_named_barriers_reset(sim_launch *launch) {
  barrier *all = launch->named_barriers->all;
  for (int id = 0; id < SIM_MAX_BARRIERS; id++) all[id] = (barrier){.clock = all[id].clock};
}

sim_words sim_describe_named_barrier(const sim_warp *warp, const sim_group *group) {
  uint64_t id = sim_operand(warp, group->at, 0)[sim_first(group->lanes)];
  const barrier *b = &warp->launch->named_barriers->all[id];
  return sim_say("barrier %" PRIu64 ", which has %" PRIu64 " of its %" PRIu64 " threads", id,
                 b->arrived, b->expected);
}

static bool refuse(sim_warp *warp, const sim_instruction *in, const char *title, uint64_t id,
                   sim_words reason) {
  return SIM_FAULT(warp->launch, "%s: %s comes to barrier %" PRIu64 "%s%s", title,
                   sim_who_now(warp, sim_first(warp->active)).text, id, sim_at(in).text,
                   reason.text);
}

static bool check_arrival(sim_warp *warp, const sim_instruction *in, uint64_t id, uint64_t count) {
  const sim_launch *launch = warp->launch;
  for (int n = 0; n < in->operand_count; n++)
    if (sim_lanes_like(sim_operand(warp, in, n), warp->active) != warp->active)
      return refuse(warp, in, "bad barrier", id, sim_say(", but its warp's operands differ"));
  if (!count || count % (uint64_t)warp->width ||
      count > (uint64_t)launch->warp_count * (uint64_t)warp->width)
    return refuse(
        warp, in, "bad barrier", id,
        sim_say(" for %" PRIu64 " threads, which are not whole warps of its block", count));
  const barrier *b = &launch->named_barriers->all[id];
  if (b->arrived && b->expected != count)
    return refuse(warp, in, "bad barrier", id,
                  sim_say(" for %" PRIu64 " threads, but another came%s for %" PRIu64, count,
                          sim_at(b->latest).text, b->expected));
  if (b->opened &&
      sim_unaware(warp, warp->active, SIM_BARRIER_AGENTS + (int)id, b->opened - 1) == warp->active)
    return refuse(
        warp, in, "race at a barrier", id,
        sim_say(", and could have been counted in its last use%s", sim_at(b->latest).text));
  return true;
}

static void open_barrier(sim_launch *launch, const sim_instruction *in, uint64_t id) {
  barrier *b = &launch->named_barriers->all[id];
  b->clock[SIM_BARRIER_AGENTS + id] = b->opened = sim_tick(launch);
  SIM_EACH_LANE (w, b->sleepers) {
    sim_acquire(&launch->warps[w], launch->warps[w].alive, b->clock);
    sim_wake(&launch->warps[w]);
  }
  sim_clock_clear(launch, b->clock);
  b->arrived = b->sleepers = 0;
  if (launch->counters) sim_counts_of(launch, in)->barriers++;
}

bool sim_named_barrier(sim_warp *warp, const sim_instruction *in) {
  if (!sim_gather(warp, in, warp->alive)) return false;
  sim_launch *launch = warp->launch;
  uint64_t lane = sim_first(warp->active), id = sim_operand(warp, in, 0)[lane];
  uint64_t count = in->operand_count > 1 ? sim_operand(warp, in, 1)[lane]
                                         : (uint64_t)launch->warp_count * (uint64_t)warp->width;
  if (id >= SIM_MAX_BARRIERS)
    return refuse(warp, in, "bad barrier", id, sim_say(", but a block has only 16"));
  if (!check_arrival(warp, in, id, count)) return false;
  barrier *b = &launch->named_barriers->all[id];
  b->expected = count;
  b->arrived += (uint64_t)warp->width;
  b->latest = in;
  sim_release(warp, warp->active, b->clock);
  bool waits = in->number;
  if (waits) {
    b->sleepers |= UINT64_C(1) << warp->number;
    sim_suspend(warp, in, SIM_ASLEEP);
  }
  if (b->arrived == count) open_barrier(launch, in, id);
  return !waits;
}
