// Who runs next. Lanes that a branch has parted run the earliest instruction first, so that they
// join again where the branches do.
#include "sim/barriers.h"
#include "sim/copies.h"
#include "sim/counters.h"
#include "sim/history.h"
#include "sim/memory.h"
#include "sim/order.h"
#include "sim/report.h"
#include "sim/steps.h"
#include "sim/taint.h"
#include "sim/tma.h"
#include "sim/wgmma.h"

#include <stdlib.h>

// The failed tries of an mbarrier, with nothing else going on, that are taken for a deadlock.
enum { MAX_STALLS = 64 };

static void park(sim_warp *warp, const sim_instruction *at, sim_lanes lanes, sim_state state) {
  if (!lanes) return;
  for (sim_group *group = warp->parked; group < warp->parked + warp->parked_count; group++)
    if (group->at == at && group->state == state) {
      group->lanes |= lanes;
      return;
    }
  warp->parked[warp->parked_count++] = (sim_group){at, lanes, state};
}

static sim_group unpark(sim_warp *warp, int index) {
  sim_group group = warp->parked[index];
  warp->parked[index] = warp->parked[--warp->parked_count];
  return group;
}

// Lanes that poll keep their turn, so that the others join them afterwards.
static bool resume(sim_warp *warp) {
  int best = -1;
  for (int i = 0; i < warp->parked_count; i++) {
    sim_state state = warp->parked[i].state;
    if ((state == SIM_READY || (state == SIM_POLLING && !warp->launch->is_stalled)) &&
        (best < 0 || warp->parked[i].at < warp->parked[best].at))
      best = i;
  }
  if (best < 0 || warp->parked[best].state != SIM_READY) return false;
  sim_group group = unpark(warp, best);
  warp->next = group.at;
  warp->active = group.lanes;
  return true;
}

static bool part(sim_warp *warp, const sim_instruction *in, sim_lanes taken) {
  const sim_instruction *code = warp->launch->kernel->code.items;
  if (warp->parked_count == 0 && (taken == 0 || taken == warp->active)) {
    warp->next = code + in->targets[taken ? 0 : 1];
    return true;
  }
  park(warp, code + in->targets[0], taken, SIM_READY);
  park(warp, code + in->targets[1], warp->active & ~taken, SIM_READY);
  return false;
}

bool sim_jump(sim_warp *warp, const sim_instruction *in) { return part(warp, in, warp->active); }

bool sim_branch(sim_warp *warp, const sim_instruction *in) {
  const uint64_t *condition = sim_operand(warp, in, 0);
  sim_lanes taken = 0;
  SIM_EACH_LANE (lane, warp->active) taken |= condition[lane] << lane;
  return part(warp, in, taken);
}

bool sim_return(sim_warp *warp, const sim_instruction *in) {
  (void)in;
  warp->alive &= ~warp->active;
  for (int i = 0; i < warp->parked_count; i++)
    if (warp->parked[i].state == SIM_AT_EXCHANGE) warp->parked[i].state = SIM_READY;
  return false;
}

bool sim_trap(sim_warp *warp, const sim_instruction *in) {
  return SIM_FAULT(warp->launch, "%s traps%s", sim_who_now(warp, sim_first(warp->active)).text,
                   sim_at(in).text);
}

bool sim_suspend(sim_warp *warp, const sim_instruction *in, sim_state state) {
  park(warp, in, warp->active, state);
  return false;
}

// Those in `state` become ready, `step` instructions further on.
static void rouse(sim_warp *warp, sim_state state, int step) {
  for (int i = warp->parked_count; i-- > 0;) {
    if (warp->parked[i].state != state) continue;
    sim_group group = unpark(warp, i);
    park(warp, group.at + step, group.lanes, SIM_READY);
  }
}

void sim_wake(sim_warp *warp) {
  rouse(warp, SIM_ASLEEP, 1);
  warp->launch->has_news = true;
}

static sim_lanes lanes_in(const sim_warp *warp, sim_state state) {
  sim_lanes lanes = 0;
  for (int i = 0; i < warp->parked_count; i++)
    if (warp->parked[i].state == state) lanes |= warp->parked[i].lanes;
  return lanes;
}

sim_lanes sim_polling_lanes(const sim_warp *warp) { return lanes_in(warp, SIM_POLLING); }

bool sim_barrier(sim_warp *warp, const sim_instruction *in) {
  return sim_suspend(warp, in, SIM_AT_BARRIER);
}

bool sim_gather(sim_warp *warp, const sim_instruction *in, sim_lanes wanted) {
  for (int i = warp->parked_count; i-- > 0;)
    if (warp->parked[i].at == in) warp->active |= unpark(warp, i).lanes;
  return !(wanted & warp->alive & ~warp->active) || sim_suspend(warp, in, SIM_AT_EXCHANGE);
}

// Until each lane has ended or waits.
static bool run_warp(sim_warp *warp) {
  while (resume(warp)) {
    const sim_instruction *in;
    do in = warp->next++;
    while (warp->has_taint ? sim_step_with_taint(warp, in) : in->step(warp, in));
    if (warp->launch->fault) return false;
  }
  if (sim_polling_lanes(warp)) return true;
  for (const sim_group *group = warp->parked; group < warp->parked + warp->parked_count; group++)
    if (group->state == SIM_AT_EXCHANGE)
      return SIM_FAULT(warp->launch,
                       "divergent %s: %s waits%s for lanes of its mask that wait elsewhere",
                       group->at->step == sim_shfl ? "shuffle" : "warp",
                       sim_who_now(warp, sim_first(group->lanes)).text, sim_at(group->at).text);
  return true;
}

static sim_lanes lanes_of(const sim_warp *warp) {
  int count = warp->launch->thread_count - warp->first_thread;
  return sim_mask(count < warp->width ? count : warp->width);
}

static void start_warp(sim_warp *warp, int first_thread) {
  warp->first_thread = first_thread;
  warp->alive = lanes_of(warp);
  sim_start_tracking(warp);
  park(warp, warp->launch->kernel->code.items, warp->alive, SIM_READY);
}

// Checks that all of `other` stands at the barrier where `first` does.
static bool check_meeting(const sim_warp *first, const sim_warp *other) {
  const sim_group *barrier = &first->parked[0], *elsewhere = NULL;
  for (int i = 0; i < other->parked_count; i++)
    if (other->parked[i].at != barrier->at) elsewhere = &other->parked[i];
  sim_lanes absent = elsewhere ? elsewhere->lanes : lanes_of(other) & ~other->alive;
  if (!absent) return true;
  sim_launch *launch = first->launch;
  sim_words fault = sim_say("divergent barrier: %s waits%s, but %s %s%s",
                            sim_who_now(first, sim_first(barrier->lanes)).text,
                            sim_at(barrier->at).text, sim_who_now(other, sim_first(absent)).text,
                            elsewhere ? "waits at another" : "has ended",
                            elsewhere ? sim_at(elsewhere->at).text : "");
  launch->suspicion = tk_annotate(launch->suspicion, "%s; also", fault.text);
  return SIM_FAULT(launch, "%s", fault.text);
}

static bool end_epoch(sim_launch *launch) {
  if (launch->suspicion) return sim_fail(launch, TK_OK);
  launch->barrier_epoch = sim_tick(launch);
  if (launch->epoch > launch->block_epoch) return true;
  return sim_fail(launch, tk_status_create(TK_LIMIT_EXCEEDED, "the simulator cannot count more "
                                                              "than 2^32 blocks and barriers"));
}

// Until each lane has ended or stands at a barrier of the whole block.
static bool run_warps(sim_launch *launch) {
  for (int stalls = 0; stalls < MAX_STALLS; stalls = launch->has_news ? 0 : stalls + 1) {
    bool is_waiting = false;
    launch->has_news = false;
    launch->is_stalled = stalls > 0;
    for (sim_warp *warp = launch->warps; warp < launch->warps + launch->warp_count; warp++) {
      warp->gives_up = launch->is_stalled ? sim_polling_lanes(warp) : 0;
      rouse(warp, SIM_POLLING, 0);
      if (!run_warp(warp)) return false;
      is_waiting |= warp->alive != lanes_in(warp, SIM_AT_BARRIER);
    }
    if (!is_waiting) return true;
  }
  return sim_report_deadlock(launch);
}

static bool run_phases(sim_launch *launch) {
  sim_warp *warps = launch->warps;
  int count = launch->warp_count;
  for (int w = 0; w < count; w++) start_warp(&warps[w], w * launch->width);
  for (;;) {
    if (!run_warps(launch)) return false;
    const sim_warp *waiting = NULL;
    for (int w = 0; w < count && !waiting; w++)
      if (warps[w].alive) waiting = &warps[w];
    if (!waiting) return true;
    for (int w = 0; w < count; w++)
      if (!check_meeting(waiting, &warps[w])) return false;
    if (launch->order) sim_order_block(launch);
    if (!end_epoch(launch)) return false;
    if (launch->counters) sim_counts_of(launch, waiting->parked[0].at)->barriers++;
    for (int w = 0; w < count; w++) rouse(&warps[w], SIM_AT_BARRIER, 1);
  }
}

static bool note_block(sim_launch *launch) {
  if (launch->block_count == launch->block_capacity) {
    launch->block_capacity = 2 * launch->block_capacity + 64;
    uint32_t *epochs = realloc(launch->block_epochs, launch->block_capacity * sizeof *epochs);
    if (!epochs) return sim_fail(launch, sim_out_of_memory());
    launch->block_epochs = epochs;
  }
  launch->block_epochs[launch->block_count++] = launch->block_epoch = launch->epoch;
  return true;
}

static bool run_ordered_block(sim_launch *launch) {
  sim_history_reset(launch);
  sim_named_barriers_reset(launch);
  sim_warpgroups_reset(launch);
  return run_phases(launch) && sim_mbarriers_finish(launch) && sim_tma_stores_finish(launch) &&
         sim_wgmmas_finish(launch);
}

static bool run_block(sim_launch *launch) {
  if (launch->copies) sim_copies_reset(launch);
  if (launch->order) return run_ordered_block(launch);
  if (launch->kernel->has_barriers) return run_phases(launch);
  for (int thread = 0; thread < launch->thread_count; thread += launch->width) {
    start_warp(launch->warps, thread);
    if (!run_warp(launch->warps)) return false;
  }
  return true;
}

void sim_run_grid(sim_launch *launch) {
  uint32_t *index = launch->block_index;
  launch->epoch = launch->barrier_epoch = 1;
  for (index[2] = 0; index[2] < launch->grid[2]; index[2]++)
    for (index[1] = 0; index[1] < launch->grid[1]; index[1]++)
      for (index[0] = 0; index[0] < launch->grid[0]; index[0]++)
        if (!note_block(launch) || !run_block(launch) || !end_epoch(launch)) return;
}
