// A wgmma owns its accumulators, and the registers of A, from its start to the wait that retires
// it. It sees what other instructions did with them only after a wgmma.fence.
#include "sim/order.h"
#include "sim/queue.h"
#include "sim/report.h"
#include "sim/steps.h"
#include "sim/wgmma.h"

#include <string.h>

// An instruction that touched a wgmma's registers, and the fences that its warp had run by then.
typedef struct {
  const sim_instruction *in;
  uint64_t fences;
} use;

typedef struct {
  sim_queue queue;
  uint64_t fences;
  use *writes;  // the last, for each of the kernel's wgmmas
  use read;     // the last of any accumulator
  uint32_t read_time;
} warp_state;

struct sim_wgmmas {
  warp_state *warps;
};

sim_wgmmas *sim_wgmmas_create(const sim_launch *launch) {
  sim_wgmmas *wgmmas = TK_NEW(launch->arena, sim_wgmmas, 1);
  wgmmas->warps = TK_NEW(launch->arena, warp_state, launch->warp_count);
  for (int w = 0; w < launch->warp_count; w++)
    wgmmas->warps[w].writes = TK_NEW(launch->arena, use, launch->kernel->wgmma_count);
  return wgmmas;
}

static warp_state *state_of(const sim_warp *warp) {
  return &warp->launch->wgmmas->warps[warp->number];
}

bool sim_wgmmas_finish(sim_launch *launch) {
  for (const sim_warp *warp = launch->warps; warp < launch->warps + launch->warp_count; warp++) {
    warp_state *s = state_of(warp);
    TK_EACH (left, s->queue.pending)
      return SIM_FAULT(launch, "unfinished wgmma: %s ends, but has not waited for the wgmma%s",
                       sim_who_now(warp, 0).text, sim_at(left.in).text);
    *s = (warp_state){s->queue, .writes = s->writes};
    memset(s->writes, 0, (size_t)launch->kernel->wgmma_count * sizeof *s->writes);
  }
  return true;
}

static uint32_t time_of(uint64_t accumulator) { return (uint32_t)(accumulator >> 32); }

// The wgmma that is still to give an accumulator, or NULL.
static const sim_instruction *maker_of(const warp_state *s, uint64_t accumulator) {
  TK_EACH (wgmma, s->queue.pending)
    if (wgmma.time == time_of(accumulator)) return wgmma.in;
  return NULL;
}

static bool report_early_use(sim_warp *warp, const sim_instruction *in, const char *deed,
                             const sim_instruction *wgmma) {
  return SIM_FAULT(warp->launch, "unfinished wgmma: %s %s%s, but has not waited for the wgmma%s",
                   sim_who_now(warp, sim_first(warp->active)).text, deed, sim_at(in).text,
                   sim_at(wgmma).text);
}

static bool report_fence(sim_warp *warp, const sim_instruction *in, const char *verb, use last) {
  sim_words who = sim_who_now(warp, 0);
  if (!last.in)
    return SIM_FAULT(warp->launch, "missing fence: %s runs a wgmma%s before any wgmma.fence",
                     who.text, sim_at(in).text);
  return SIM_FAULT(warp->launch,
                   "missing fence: %s %s a register%s, and gives it to a wgmma%s, with no "
                   "wgmma.fence between",
                   who.text, verb, sim_at(last.in).text, sim_at(in).text);
}

bool sim_begin_wgmma(sim_warp *warp, const sim_instruction *in, uint32_t time) {
  warp_state *s = state_of(warp);
  use write = s->writes[in->wgmma->number];
  if (write.fences == s->fences) return report_fence(warp, in, "writes", write);
  for (int n = 0; n < in->result_count; n++) {
    uint64_t accumulator = sim_operand(warp, in, n)[0];
    if (!time_of(accumulator)) continue;
    if (s->read.fences == s->fences && s->read_time == time_of(accumulator))
      return report_fence(warp, in, "reads", s->read);
    const sim_instruction *maker = maker_of(s, accumulator);
    if (maker && maker->wgmma->n != in->wgmma->n)
      return report_early_use(warp, in, "gives an accumulator to another shape", maker);
  }
  sim_enqueue(warp->launch, &s->queue, in, time);
  return true;
}

bool sim_settle(sim_warp *warp, const sim_instruction *in) {
  warp_state *s = state_of(warp);
  const uint64_t *from = sim_operand(warp, in, 0);
  uint64_t *to = sim_result(warp, in, 0), first = from[sim_first(warp->active)];
  const sim_instruction *maker = maker_of(s, first);
  if (maker) return report_early_use(warp, in, "uses an accumulator", maker);
  if (time_of(first)) {
    s->read = (use){in, s->fences};
    s->read_time = time_of(first);
  }
  SIM_EACH_LANE (lane, warp->active) to[lane] = (uint32_t)from[lane];
  return true;
}

bool sim_write_accumulator(sim_warp *warp, const sim_instruction *in) {
  warp_state *s = state_of(warp);
  s->writes[in->wgmma->number] = (use){in, s->fences};
  return true;
}

bool sim_write_factor(sim_warp *warp, const sim_instruction *in) {
  TK_EACH (wgmma, state_of(warp)->queue.pending)
    if (wgmma.in->wgmma == in->wgmma)
      return report_early_use(warp, in, "overwrites a register of A", wgmma.in);
  return sim_write_accumulator(warp, in);
}

bool sim_fence_wgmmas(sim_warp *warp, const sim_instruction *in) {
  if (!sim_require_warp(warp, in)) return false;
  state_of(warp)->fences++;
  return true;
}

bool sim_commit_wgmmas(sim_warp *warp, const sim_instruction *in) {
  if (!sim_require_warp(warp, in)) return false;
  state_of(warp)->queue.open_group++;
  return true;
}

bool sim_await_wgmmas(sim_warp *warp, const sim_instruction *in) {
  if (!sim_require_warp(warp, in)) return false;
  uint32_t time = sim_retire(&state_of(warp)->queue, sim_operand(warp, in, 0)[0]);
  sim_learn(warp, warp->active, sim_wgmma_agent(warp->first_thread), time);
  return true;
}
