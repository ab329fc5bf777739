// A launch as it runs. Blocks take turns, and so do a block's warps, from one barrier to the next.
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
} sim_region;

typedef struct {
  const sim_kernel *kernel;
  uint32_t grid[3], block[3], block_index[3];
  int width, thread_count;
  sim_region *regions;
  struct sim_counters *counters;  // NULL unless it is profiled
  struct sim_copies *copies;      // NULL unless the kernel has some
  sim_sites sites;                // of its reads of unwritten memory
  // A new epoch begins with each block and after each barrier. The first is 1.
  uint32_t epoch, block_epoch;
  uint32_t *block_epochs;  // the first epoch of each block so far
  size_t block_count, block_capacity;
  tk_status fault;
  // A fault that waits for the end of the epoch, where its cause may show: a read of unwritten
  // memory may be half of a race, and a race may come from a divergent barrier.
  tk_status suspicion;
  bool has_race;
} sim_launch;

typedef enum { SIM_READY, SIM_AT_BARRIER, SIM_AT_EXCHANGE } sim_state;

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

// Runs every block, or up to a fault. A kernel without barriers needs only one warp.
void sim_run_grid(sim_launch *launch, sim_warp *warps);
// Whether the lanes in `wanted` that are alive are now active. If not, the active ones wait for
// them.
bool sim_gather(sim_warp *warp, const sim_instruction *in, sim_lanes wanted);

#endif
