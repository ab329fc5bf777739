// A shuffle's groups are cut from the whole block, which takes the largest extent of any thread
// loop in its kernel. So all the stages that will share the kernel must be known.
#include "passes/schedule/warps.h"

#include "base/integers.h"
#include "passes/analysis/linear.h"
#include "passes/gpu/block.h"

static const tk_plan *root_of(const tk_plan *plan) {
  return plan->at ? root_of(plan->at->plan) : plan;
}

static bool has_at_most(const tk_loop *loop, int64_t iterations) {
  TK_EACH (relation, loop->plan->relations)
    if (relation.kind == TK_SPLIT_BY && relation.inner == loop)
      return relation.factor <= iterations;
  return false;
}

// Under a branch or a loop that the host cannot run, it would share one block with its neighbours.
static bool is_a_launch(const tk_nest *nest) {
  for (MlirOperation op = tk_parent(nest->stage.op); !tk_is(op, "func.func"); op = tk_parent(op)) {
    bool is_control = tk_is(op, "scf.if") || tk_kind(op) == TK_SERIAL;
    if (!is_control || tk_result_count(op) ||
        (tk_operand_count(op) && !tk_is_host_value(nest->b->arena, tk_operand(op, 0))))
      return false;
  }
  return tk_spans_blocks(TK_AT(root_of(nest->plan)->order, 0)->kind);
}

static void note_threads(int64_t *most, tk_loop_kind kind, int64_t count) {
  if (tk_is_thread_kind(kind)) most[tk_axis(kind)] = tk_max(most[tk_axis(kind)], count);
}

// A thread loop around a shuffle cannot stride, so the block must have room for all its iterations.
static bool fits_in_block(const tk_nest *nest) {
  int64_t most[TK_AXES] = {1, 1, 1};
  TK_EACH (loop, nest->plan->order) note_threads(most, loop->kind, tk_range_of(loop->extent).high);
  for (MlirOperation op = mlirBlockGetParentOperation(nest->b->at.block); op.ptr;
       op = tk_parent(op))
    if (tk_is_thread_loop(op)) note_threads(most, tk_kind(op), tk_trip_limit(op));
  return most[2] <= TK_MAX_BLOCK_DEPTH &&
         tk_saturating_mul(most[0], tk_saturating_mul(most[1], most[2])) <=
             nest->record->target->max_threads;
}

// Vulkan's subgroups mostly hold this many. --tk-vulkan-shuffles sees to those that do not.
enum { USUAL_SUBGROUP = 32 };

int64_t tk_shuffling_width(const tk_nest *nest, const tk_loop *threads) {
  const tk_target *target = nest->record->target;
  int64_t extent, warp = target->backend == TK_VULKAN ? USUAL_SUBGROUP : target->warp_threads;
  if (!warp || threads->kind != TK_THREAD_X || !tk_is_constant(threads->extent, &extent) ||
      !is_a_launch(nest) || !fits_in_block(nest))
    return 1;
  TK_EACH (plan, nest->record->plans)
    TK_EACH (loop, plan->order)
      if (loop->kind == TK_THREAD_X && loop != threads && root_of(plan) == root_of(nest->plan) &&
          !has_at_most(loop, extent))
        return 1;
  return tk_min(extent & -extent, warp);
}
