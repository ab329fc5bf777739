#include "sim/order.h"

#include "sim/steps.h"

#include <string.h>

// A lane's clock is the join of its warp's and its own, which few lanes need.
typedef struct {
  uint32_t *common, *own[SIM_MAX_WIDTH];
  sim_lanes has_own;
} warp_clocks;

struct sim_order {
  warp_clocks *warps;
  uint32_t *scratch;
};

static int agent_count(const sim_launch *launch) { return sim_thread_agent(launch->thread_count); }

uint32_t *sim_clock_create(const sim_launch *launch) {
  return TK_NEW(launch->arena, uint32_t, agent_count(launch));
}

void sim_clock_clear(const sim_launch *launch, uint32_t *clock) {
  memset(clock, 0, (size_t)agent_count(launch) * sizeof *clock);
}

void sim_clock_join(const sim_launch *launch, uint32_t *restrict to,
                    const uint32_t *restrict from) {
  for (int agent = 0, count = agent_count(launch); agent < count; agent++)
    to[agent] = from[agent] > to[agent] ? from[agent] : to[agent];
}

// The clocks serve every block, since a block's times are later than all that they hold.
sim_order *sim_order_create(const sim_launch *launch) {
  sim_order *order = TK_NEW(launch->arena, sim_order, 1);
  order->warps = TK_NEW(launch->arena, warp_clocks, launch->warp_count);
  order->scratch = sim_clock_create(launch);
  for (int w = 0; w < launch->warp_count; w++) order->warps[w].common = sim_clock_create(launch);
  return order;
}

static warp_clocks *clocks_of(const sim_warp *warp) {
  return &warp->launch->order->warps[warp->number];
}

static uint32_t *own_clock(const sim_warp *warp, uint64_t lane) {
  warp_clocks *clocks = clocks_of(warp);
  clocks->has_own |= UINT64_C(1) << lane;
  if (!clocks->own[lane]) clocks->own[lane] = sim_clock_create(warp->launch);
  return clocks->own[lane];
}

static void raise_to(uint32_t *time, uint32_t least) {
  if (*time < least) *time = least;
}

void sim_release(sim_warp *warp, sim_lanes lanes, uint32_t *clock) {
  const warp_clocks *clocks = clocks_of(warp);
  sim_clock_join(warp->launch, clock, clocks->common);
  SIM_EACH_LANE (lane, lanes & clocks->has_own)
    sim_clock_join(warp->launch, clock, clocks->own[lane]);
  uint32_t now = sim_tick(warp->launch);
  SIM_EACH_LANE (lane, lanes) clock[sim_thread_agent(sim_thread(warp, lane))] = now;
}

void sim_acquire(sim_warp *warp, sim_lanes lanes, const uint32_t *clock) {
  if (lanes == warp->alive)
    sim_clock_join(warp->launch, clocks_of(warp)->common, clock);
  else
    SIM_EACH_LANE (lane, lanes) sim_clock_join(warp->launch, own_clock(warp, lane), clock);
}

void sim_learn(sim_warp *warp, sim_lanes lanes, int agent, uint32_t time) {
  if (lanes == warp->alive)
    raise_to(&clocks_of(warp)->common[agent], time);
  else
    SIM_EACH_LANE (lane, lanes) raise_to(&own_clock(warp, lane)[agent], time);
}

sim_lanes sim_unaware(const sim_warp *warp, sim_lanes lanes, int agent, uint32_t epoch) {
  const warp_clocks *clocks = clocks_of(warp);
  if (epoch < clocks->common[agent]) return 0;
  SIM_EACH_LANE (lane, lanes & clocks->has_own)
    lanes ^= (sim_lanes)(epoch < clocks->own[lane][agent]) << lane;
  return lanes;
}

void sim_order_block(sim_launch *launch) {
  uint32_t *all = launch->order->scratch;
  sim_warp *end = launch->warps + launch->warp_count;
  sim_clock_clear(launch, all);
  for (sim_warp *warp = launch->warps; warp < end; warp++) sim_release(warp, warp->alive, all);
  for (sim_warp *warp = launch->warps; warp < end; warp++) {
    sim_acquire(warp, warp->alive, all);
    clocks_of(warp)->has_own = 0;
  }
}

bool sim_sync_warp(sim_warp *warp, const sim_instruction *in) {
  const uint64_t *masks = sim_operand(warp, in, 0);
  if (!sim_gather_mask(warp, in, "warp barrier")) return false;
  uint32_t *clock = warp->launch->order->scratch;
  for (sim_lanes left = warp->active, lanes; left; left &= ~lanes) {
    lanes = sim_lanes_like(masks, left);
    sim_clock_clear(warp->launch, clock);
    sim_release(warp, lanes, clock);
    sim_acquire(warp, lanes, clock);
  }
  return true;
}

static void fence(const sim_launch *launch, uint32_t *to, const uint32_t *from) {
  for (int thread = 0; thread < launch->thread_count; thread++)
    raise_to(&to[sim_fenced_agent(thread)], from[sim_thread_agent(thread)]);
}

// It covers the lane's own accesses, and those of other threads that the lane comes after.
bool sim_fence_proxy(sim_warp *warp, const sim_instruction *in) {
  (void)in;
  const sim_launch *launch = warp->launch;
  const warp_clocks *clocks = clocks_of(warp);
  if (warp->active == warp->alive)
    fence(launch, clocks->common, clocks->common);
  else
    SIM_EACH_LANE (lane, warp->active) fence(launch, own_clock(warp, lane), clocks->common);
  SIM_EACH_LANE (lane, warp->active & clocks->has_own)
    fence(launch, clocks->own[lane], clocks->own[lane]);
  uint32_t now = sim_tick(warp->launch);
  SIM_EACH_LANE (lane, warp->active) clocks->common[sim_fenced_agent(sim_thread(warp, lane))] = now;
  return true;
}
