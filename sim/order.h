// What happens before what in a block whose warps meet in parts: at mbarriers and named barriers.
//
// Time is the launch's epoch. A clock holds a time for each agent, and whoever has the clock comes
// after all that the agent did before that time:
//
//   thread 0 writes x in epoch 7, and arrives at an mbarrier    the mbarrier's clock[thread 0] = 8
//   thread 32 waits for that phase, and joins the clock         7 < 8, so it may read x
//
// What runs beside the threads has agents of its own, whose times only a wait advances.
#ifndef TK_SIM_ORDER_H
#define TK_SIM_ORDER_H

#include "sim/machine.h"

enum { SIM_WARPGROUP_WARPS = 4, SIM_WARPGROUP_THREADS = 128 };
enum { SIM_MAX_WARPGROUPS = 8, SIM_MAX_BARRIERS = 16, SIM_MAX_MBARRIERS = 256 };

// The first of each kind. An mbarrier's agent stands for its phases and for their TMA loads.
enum {
  SIM_WGMMA_AGENTS = 0,
  SIM_BARRIER_AGENTS = SIM_WGMMA_AGENTS + SIM_MAX_WARPGROUPS,
  SIM_MBARRIER_AGENTS = SIM_BARRIER_AGENTS + SIM_MAX_BARRIERS,
  SIM_THREAD_AGENTS = SIM_MBARRIER_AGENTS + SIM_MAX_MBARRIERS
};

// A thread has four: for its accesses, for those that a fence.proxy.async has followed, and for the
// two halves of its TMA stores.
static inline int sim_thread_agent(int thread) { return SIM_THREAD_AGENTS + 4 * thread; }
static inline int sim_fenced_agent(int thread) { return sim_thread_agent(thread) + 1; }
static inline int sim_store_reading_agent(int thread) { return sim_thread_agent(thread) + 2; }
static inline int sim_store_writing_agent(int thread) { return sim_thread_agent(thread) + 3; }
static inline int sim_wgmma_agent(int thread) {
  return SIM_WGMMA_AGENTS + thread / SIM_WARPGROUP_THREADS;
}

typedef struct sim_order sim_order;
sim_order *sim_order_create(const sim_launch *launch);

uint32_t *sim_clock_create(const sim_launch *launch);
void sim_clock_clear(const sim_launch *launch, uint32_t *clock);
void sim_clock_join(const sim_launch *launch, uint32_t *restrict to, const uint32_t *restrict from);

// Gives a time that is after all that has been done so far.
static inline uint32_t sim_tick(sim_launch *launch) { return ++launch->epoch; }

// Adds to the clock all that the lanes have done, and all that they come after.
void sim_release(sim_warp *warp, sim_lanes lanes, uint32_t *clock);
void sim_acquire(sim_warp *warp, sim_lanes lanes, const uint32_t *clock);
// The same as acquiring a clock of one entry.
void sim_learn(sim_warp *warp, sim_lanes lanes, int agent, uint32_t time);
// For a barrier of the whole block.
void sim_order_block(sim_launch *launch);

// Those of the lanes that may run before what the agent did in `epoch`.
sim_lanes sim_unaware(const sim_warp *warp, sim_lanes lanes, int agent, uint32_t epoch);

#endif
