// What the GPU's rules share. docs/gpu-schedules.md says what each writes.
#ifndef TK_PASSES_AUTO_GPU_RULES_H
#define TK_PASSES_AUTO_GPU_RULES_H

#include "passes/auto/gpu_cost.h"
#include "passes/auto/rules.h"
#include "passes/schedule/matrix/product.h"

enum {
  TK_IN_FLIGHT = 4,    // loads that a thread issues before it needs the first
  TK_USUAL_WARP = 32,  // neighbouring threads whose accesses memory serves together
};

// --- The rules -----------------------------------------------------------------------------------

// A rule may copy a stage with tk.variant, for shapes that only the call knows, if it is an
// original.
typedef enum { TK_ORIGINAL, TK_SETTLED } tk_freedom;

// Also for short reductions.
void tk_write_gpu_elementwise(tk_author *a, const tk_structure *s);
// False, with nothing written, if no load runs across the output's rows.
bool tk_write_gpu_transposition(tk_author *a, const tk_structure *s);
void tk_write_gpu_reduction(tk_author *a, const tk_structure *s, tk_freedom freedom);
// `stages` are a reduction and its epilogues. False, with nothing written, if tiles do not suit it.
bool tk_write_gpu_contraction(tk_author *a, tk_plans stages, tk_freedom freedom);
// The same for matrix units, given the axes of the rows and of the columns.
bool tk_write_gpu_matrix(tk_author *a, tk_plans stages, tk_axis_set rows, tk_axis_set columns,
                         tk_freedom freedom);
// Whether hoisting gives a matrix unit just its two factors, each with its side and the sliced
// axes.
bool tk_has_plain_factors(tk_arena *arena, const tk_structure *s, const tk_axis_set sides[2],
                          tk_axis_set sliced, tk_product product);
// On sm_90a, gives a product and its epilogues kernels of warpgroups, for the calls that those
// suit.
void tk_write_warpgroup_product(tk_author *a, tk_plans stages);
// Schedules as one kernel each run of stages that take the same rows in turn.
void tk_write_gpu_rows(tk_author *a);

// Each thread computes whole outputs, `lanes` of them side by side.
void tk_write_thread_per_output(tk_author *a, tk_values spatial, tk_values reducing, int64_t lanes);

// --- Their parts ---------------------------------------------------------------------------------

// How many iterations of the axis make one of the target's widest accesses; 1 if they cannot.
int64_t tk_lanes_along(tk_author *a, const tk_structure *s, int axis);
// How many vectors of the stage to unroll.
int64_t tk_steps_for(const tk_structure *s, int64_t lanes);
static inline int64_t tk_warp_of(const tk_target *target) {
  return target->warp_threads ? target->warp_threads : TK_USUAL_WARP;
}

// A loop as rounds of unrolled steps, in each of which neighbouring threads take neighbouring
// vectors. A count of 1 gives a null loop.
typedef struct {
  MlirValue rounds, steps, threads, lanes;
} tk_deal;
tk_deal tk_write_deal(tk_author *a, MlirValue loop, int64_t steps, int64_t threads, int64_t lanes);

static inline tk_axis_set tk_axes_between(int first, int end) {
  return tk_only(end) - tk_only(first);
}

// Has `readers` load `buffer` from a shared copy. Null, with nothing written, if no directive can
// name the buffer.
tk_plan *tk_try_shared_copy(tk_author *a, tk_plans readers, MlirValue buffer, MlirValue at);
// tk.hoist in shared, fused.
tk_plan *tk_write_shared_operand(tk_author *a, const tk_plan *reader, MlirValue loop, MlirValue at,
                                 const char *suffix);
// Schedules such a copy of `count` elements, and stores it with its dimension `across` last.
void tk_write_copy_by_depth(tk_author *a, tk_plan *copy, int across, int depth, int64_t count,
                            int64_t threads);
// `order` may be empty, and `pad` 0.
void tk_write_padded_layout(tk_author *a, const tk_plan *plan, tk_integers order, int64_t pad);

#endif
