// A launch takes as long as its busiest core, and that is bound in two ways:
//   throughput  the core's blocks share its units and its part of L2 and of memory
//   latency     each wave of resident blocks takes at least as long as one of them would alone
// So 128 blocks that each make 100 trips to memory, one after another, take 100 latencies however
// few bytes they move. More bytes in flight, or split-K, shorten that.
#include "passes/auto/gpu_cost.h"

#include "base/integers.h"
#include "passes/gpu/block.h"

enum {
  LAUNCH_CYCLES = 4000,
  BLOCK_CYCLES = 50,  // for a core to start one
  BARRIER_CYCLES = 40,
  ISSUE_CYCLES = 2,  // between the instructions of a warp that has a scheduler to itself
  SCHEDULERS = 4,    // each has its part of a core's arithmetic
  SECTOR_BYTES = 32,
  USUAL_WARP = 32,
  SPILL_SLOWDOWN = 2,
};
// How far a core that runs nearly alone can exceed its share of L2 and of memory.
static const double lone_core_boost = 2;

bool tk_meets_occupancy_floor(const tk_target *target, tk_gpu_block block) {
  return block.threads <= target->max_threads && block.shared_bytes <= target->sure_shared_bytes &&
         tk_resident_blocks(target->gpu, block) * block.threads >= TK_OCCUPANCY_FLOOR;
}

static double at_rate(double count, double rate) { return count ? count / tk_larger(rate, 1) : 0; }

// Cycles that a core's units take for one thread's work.
static double computing(const tk_gpu *gpu, const tk_gpu_counts *c) {
  double units[] = {
      at_rate(c->instructions, gpu->instructions),
      at_rate(c->arithmetic, gpu->arithmetic) + at_rate(c->doubles, gpu->doubles),
      at_rate(c->special, gpu->special),
      at_rate(c->matrix, gpu->matrix) + at_rate(c->warpgroup_matrix, gpu->warpgroup_matrix),
      at_rate(c->shared, gpu->shared_rate),
  };
  return tk_overlapped(units, TK_COUNT(units), 0.15);
}

// Cycles that the busiest core, which runs `turns` blocks of `threads`, waits for their bytes.
static double moving(const tk_gpu *gpu, const tk_gpu_counts *c, double threads, double turns) {
  double share = tk_smaller(turns * gpu->cores / tk_larger(c->blocks, 1), lone_core_boost);
  double levels[] = {
      turns * threads * (c->loaded + c->stored) / (share * gpu->l2_rate),
      c->memory_bytes * turns / tk_larger(c->blocks, 1) /
          tk_smaller(turns * gpu->cores / tk_larger(c->blocks, 1) * gpu->memory_rate,
                     share * gpu->l2_rate),
  };
  return tk_overlapped(levels, TK_COUNT(levels), 0.1);
}

// Cycles that one block takes with a core to itself.
static double alone(const tk_gpu *gpu, const tk_gpu_counts *c, double threads, double warp) {
  double trips = c->loaded ? tk_larger(c->loaded / tk_larger(c->in_flight, 1), 1) : 0;
  double units = computing(gpu, c) * tk_larger(threads, SCHEDULERS * warp);
  double busy = tk_larger(units, c->instructions * ISSUE_CYCLES) + c->barriers * BARRIER_CYCLES;
  double times[] = {trips * gpu->latency, busy};
  if (!c->is_pipelined) return BLOCK_CYCLES + times[0] + times[1];
  // Latencies vary, so a pipeline that only just covers the usual one still stalls.
  return BLOCK_CYCLES + gpu->latency + tk_overlapped(times, TK_COUNT(times), 0.3);
}

tk_cost tk_cost_of_gpu_launch(const tk_target *target, const tk_gpu_counts *counts) {
  const tk_gpu *gpu = target->gpu;
  int64_t warp = target->warp_threads ? target->warp_threads : USUAL_WARP;
  double threads = (double)(tk_ceil_div(counts->block.threads, warp) * warp);
  double resident = (double)tk_max(tk_resident_blocks(gpu, counts->block), 1);
  double turns = tk_round_up(tk_larger(counts->blocks, 1) / gpu->cores);
  double bounds[] = {
      turns * tk_larger(threads * computing(gpu, counts), BLOCK_CYCLES),
      moving(gpu, counts, threads, turns),
      tk_round_up(turns / resident) * alone(gpu, counts, threads, (double)warp),
  };
  double cycles = tk_overlapped(bounds, TK_COUNT(bounds), 0.15);
  if (!tk_meets_occupancy_floor(target, counts->block)) cycles *= SPILL_SLOWDOWN;
  return (tk_cost){LAUNCH_CYCLES + cycles, 0};
}

// Half of L2 is counted on: large chips keep a copy of a line in each of its two partitions.
double tk_bytes_from_memory(const tk_target *target, double bytes, double passes, double between) {
  double kept = tk_smaller(target->gpu->l2_kib * 512.0 / tk_larger(between, 1), 1);
  return bytes * (1 + (tk_larger(passes, 1) - 1) * (1 - kept));
}

double tk_in_whole_sectors(double bytes) {
  return tk_round_up(bytes / SECTOR_BYTES) * SECTOR_BYTES;
}
