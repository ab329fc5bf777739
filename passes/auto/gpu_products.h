// What the GPU's two rules for contractions share: the candidates' form, their counts, and split-K.
// A block takes a tile of rows by columns, and walks along the depth in slices, which its threads
// copy to shared storage some stages ahead. The rules differ in how they multiply a slice.
#ifndef TK_PASSES_AUTO_GPU_PRODUCTS_H
#define TK_PASSES_AUTO_GPU_PRODUCTS_H

#include "passes/auto/candidates.h"
#include "passes/auto/gpu_rules.h"

enum { TK_GPU_ROWS, TK_GPU_COLUMNS };

typedef struct {
  double source_bytes, bytes;  // of an element: in memory, and in shared storage
  double cost;                 // instructions that make one from what is loaded
  bool is_plain;               // it is what a load gives, or zero, so cp.async can take it
  bool runs_along_depth;       // in memory; else across, along its side
  bool has_vectors;            // its runs can be cut into aligned vectors
} tk_gpu_operand;

typedef struct {
  tk_problem *problem;
  tk_axis_set sides[2];
  tk_axis_set sliced;  // the reduction axes that are fused and cut into slices
  tk_gpu_operand operands[2];
  double body_cost;     // instructions that add a term, given its operands
  double sum_bytes;     // of an accumulator
  double result_bytes;  // that the stage and its epilogues move for each result
  double epilogue_cost;
  bool may_split;
} tk_gpu_product;

typedef struct tk_gpu_tiling tk_gpu_tiling;
struct tk_gpu_tiling {
  const tk_gpu_product *product;
  int64_t lengths[2];
  int64_t workers[2];  // warps or threads, along each side
  int64_t slice, stages;
  tk_gpu_block block;
  tk_gpu_counts multiplying;  // what a thread does with one slice
  int64_t copies;             // that a thread makes of one slice
  // Schedules the first stage, and returns its loop for the epilogues.
  MlirValue (*write)(tk_author *a, const tk_gpu_tiling *t, tk_plan *plan, tk_plan **total);

  // Split-K: the slices of one block, or 0 for all; and the threads that share a result's parts.
  int64_t part_slices, adders;
};

// `stages` are the contraction and its epilogues. With `is_narrow`, its operands are not widened.
tk_gpu_product *tk_open_gpu_product(tk_author *a, tk_plans stages, const tk_axis_set sides[2],
                                    tk_axis_set sliced, bool is_narrow, tk_freedom freedom);
// The joint extent of the axes; TK_DYNAMIC if one is.
int64_t tk_extent_of_axes(const tk_structure *s, tk_axis_set axes);
static inline tk_axis_set tk_spatial_axes(const tk_structure *s) {
  return tk_axes_between(0, s->stage.spatial_count);
}
static inline tk_axis_set tk_reducing_axes(const tk_structure *s) {
  return tk_axes_between(s->stage.spatial_count, s->stage.axis_count);
}

// Of the axes together, in one call.
static inline double tk_joint_extent(const int64_t *extents, tk_axis_set axes) {
  double product = 1;
  for (; axes; axes &= axes - 1) product *= (double)extents[__builtin_ctzll(axes)];
  return product;
}

// Sets the tiling's shared storage, and adds it once for each depth of pipeline and each split of
// the depth that is worth counting. `stage_bytes` hold one slice. The depths start at 2, or at
// `t.stages` if that is set.
void tk_add_gpu_tilings(tk_gpu_tiling t, int64_t stage_bytes);

// The depth as loops, outermost first. `parts` is spatial, and null without split-K.
typedef struct {
  MlirValue parts, slices, steps;
} tk_depth_loops;
// `windows` are the reduction's other loops. Gives the stage that adds up the parts in `total`.
tk_depth_loops tk_write_depth(tk_author *a, const tk_gpu_tiling *t, tk_values windows,
                              MlirValue sliced, tk_plan **total);

// Whether tk_write_gpu_matrix takes the stage, and its factors are f16 or bf16.
bool tk_multiplies_halves_on_units(tk_author *a, const tk_structure *s, const tk_axis_set sides[2]);
// The rule for f16 and bf16 on Vulkan, whose devices may or may not have cooperative matrices.
bool tk_write_gpu_cooperative(tk_author *a, tk_plans stages, const tk_axis_set sides[2],
                              tk_freedom freedom);
// The rule for a thread's own arithmetic. False, with nothing written, if no tile fits.
bool tk_write_gpu_register_tiles(tk_author *a, tk_plans stages, const tk_axis_set sides[2],
                                 tk_freedom freedom);

// Those of a stage's loops that run along the axes.
static inline tk_values tk_loops_in(tk_arena *arena, tk_values loops, tk_axis_set axes) {
  tk_values chosen = {0};
  TK_EACH (loop, loops)
    if (axes & tk_only(loop_at)) TK_PUSH(arena, chosen, loop);
  return chosen;
}

#endif
