// A launch as it runs. Blocks take turns, and so do a block's warps, from one wait to the next.
// A warp runs each instruction for all of its lanes that stand at it.
#ifndef TK_SIM_MACHINE_H
#define TK_SIM_MACHINE_H

#include "sim/code.h"
#include "sim/marks.h"

typedef uint64_t sim_lanes;  // a bit for each
enum { SIM_MAX_WIDTH = 64 };

#define SIM_EACH_LANE(lane, lanes)            \
  for (sim_lanes lane##_left = (lanes), lane; \
       lane##_left && ((lane) = sim_first(lane##_left), true); lane##_left &= lane##_left - 1)

static inline sim_lanes sim_first(sim_lanes lanes) { return (sim_lanes)__builtin_ctzll(lanes); }

// Those of `lanes` that have the same value as the first.
static inline sim_lanes sim_lanes_like(const uint64_t *values, sim_lanes lanes) {
  sim_lanes alike = 0;
  SIM_EACH_LANE (lane, lanes)
    alike |= (sim_lanes)(values[lane] == values[sim_first(lanes)]) << lane;
  return alike;
}

// A storage, as this launch has it.
typedef struct {
  uint64_t address, size;
  unsigned char *bytes;
  uint64_t thread_stride;     // from one thread's bytes to the next's
  struct sim_shadow *shadow;  // NULL where no race is possible
  const sim_storage *storage;
  uint64_t start;  // the address of element 0
  bool overlaps;   // shares its allocation with another, and one of them claims not to alias
  const struct sim_gaps *gaps;  // NULL if it has none
  // NULL for global memory other than a temporary. Local storage has one for each warp.
  sim_marks *marks;
  uint64_t marks_address;  // of the first byte that they cover
  // As its storage has them, or as TMA makes them.
  bool is_written;
  int unit;
  bool has_tma_stores;  // to its allocation
} sim_region;

typedef struct {
  const sim_kernel *kernel;
  uint32_t grid[3], block[3], block_index[3];
  int width, thread_count;
  tk_arena *arena;
  sim_warp *warps;  // those that run at once: one, if the kernel has no barriers
  int warp_count;
  bool has_news;    // something has happened that a waiting warp may care for
  bool is_stalled;  // nothing has, so lanes may go ahead of others that wait
  sim_region *regions;
  struct sim_counters *counters;  // NULL unless it is profiled
  struct sim_copies *copies;      // NULL unless the kernel has some
  sim_sites sites;                // of its reads of unwritten memory
  struct sim_bound_map *maps;     // for each parameter
  // NULL unless the kernel has an order.
  struct sim_order *order;
  struct sim_history *history;
  struct sim_named_barriers *named_barriers;
  struct sim_mbarriers *mbarriers;
  struct sim_warpgroups *warpgroups;
  struct sim_tma_stores *tma_stores;
  struct sim_wgmmas *wgmmas;
  struct sim_wgmma_tiles *wgmma_tiles;
  // A new epoch begins with each block, after each barrier of the whole block, and with each
  // sim_tick. The first is 1.
  uint32_t epoch, block_epoch, barrier_epoch;
  uint32_t *block_epochs;  // the first epoch of each block so far
  size_t block_count, block_capacity;
  tk_status fault;
  // A fault that waits for the end of the epoch, where its cause may show: a read of unwritten
  // memory may be half of a race, and a race may come from a divergent barrier.
  tk_status suspicion;
  bool has_race;
} sim_launch;

typedef enum {
  SIM_READY,
  SIM_AT_BARRIER,   // of the whole block
  SIM_AT_EXCHANGE,  // for other lanes of the warp
  SIM_POLLING,      // runs its instruction again when there is news
  SIM_ASLEEP        // goes on after its instruction when another warp wakes it
} sim_state;

// Lanes that stand at one instruction.
typedef struct {
  const sim_instruction *at;
  sim_lanes lanes;
  sim_state state;
} sim_group;

struct sim_warp {
  sim_launch *launch;
  uint64_t *slots;
  int width, first_thread;
  int number;  // among those that run at once
  bool has_taint;
  sim_lanes *tainted;  // for each slot; all zero unless `has_taint`
  sim_taint *taints;   // laid out as `slots`, and valid in tainted lanes
  sim_lanes active, alive;
  sim_lanes gives_up;           // those whose next try of an mbarrier may fail
  const sim_instruction *next;  // for the active lanes
  int parked_count;
  sim_group parked[SIM_MAX_WIDTH];
};

static inline uint64_t *sim_result(const sim_warp *warp, const sim_instruction *in, int n) {
  return warp->slots + (size_t)in->slots[n] * (size_t)warp->width;
}

static inline const uint64_t *sim_operand(const sim_warp *warp, const sim_instruction *in, int n) {
  return sim_result(warp, in, in->result_count + n);
}

static inline int sim_thread(const sim_warp *warp, uint64_t lane) {
  return warp->first_thread + (int)lane;
}

// Runs every block, or up to a fault.
void sim_run_grid(sim_launch *launch);
// The active lanes wait at `in`. Returns false, as their step must.
bool sim_suspend(sim_warp *warp, const sim_instruction *in, sim_state state);
void sim_wake(sim_warp *warp);
sim_lanes sim_polling_lanes(const sim_warp *warp);
// Whether the lanes in `wanted` that are alive are now active. If not, the active ones wait for
// them.
bool sim_gather(sim_warp *warp, const sim_instruction *in, sim_lanes wanted);
// The same for the masks in the first operand, of an instruction that a fault calls `what`.
bool sim_gather_mask(sim_warp *warp, const sim_instruction *in, const char *what);

#endif
