// The GPU's cost model. A rule counts what a candidate's kernel would hold, execute and move, and
// the chip's row in base/gpus.h turns that into cycles. To add two f32 tensors of n elements, with
// one vector of each for a thread:
//   {.block = {256, 16}, .blocks = ceil(n / 1024), .instructions = 20, .arithmetic = 4,
//    .loaded = 32, .stored = 16, .in_flight = 32, .memory_bytes = 12 * n}
#ifndef TK_PASSES_AUTO_GPU_COST_H
#define TK_PASSES_AUTO_GPU_COST_H

#include "base/gpus.h"
#include "base/target.h"
#include "passes/auto/cost.h"

// Of one launch.
typedef struct {
  tk_gpu_block block;
  double blocks;

  // What the busiest thread does. The others are charged as much, so wasted lanes count.
  double instructions;         // all that it issues, those below included
  double arithmetic, doubles;  // operations on 32 bits, and on f64; a multiply-add is one
  double special;              // approximations of exp2, reciprocals and the like
  double matrix;               // its share of the multiply-adds of f16; those of bytes count half
  double warpgroup_matrix;     // the same, for wgmma
  double shared;               // bytes through shared memory and shuffles, conflicts and all
  double loaded, stored;       // bytes from and to L2, in whole sectors
  double in_flight;            // bytes that it has asked for when it must wait for the first
  bool is_pipelined;           // it computes while those are under way
  double barriers;

  double memory_bytes;  // over all blocks: what L2 does not catch
} tk_gpu_counts;

// Whether the target allows such a block, and a core would hold enough of them to meet the
// occupancy floor. A rule lists no other candidates, unless it has none.
bool tk_meets_occupancy_floor(const tk_target *target, tk_gpu_block block);
// Always finite. A block that misses the floor is charged for the spills that would mend that.
tk_cost tk_cost_of_gpu_launch(const tk_target *target, const tk_gpu_counts *counts);

// The bytes from memory of a tensor that is read `passes` times, if `between` bytes pass through L2
// from one reading of an element to the next.
double tk_bytes_from_memory(const tk_target *target, double bytes, double passes, double between);
// The bytes that L2 moves for a run of `bytes` adjacent ones.
double tk_in_whole_sectors(double bytes);

#endif
