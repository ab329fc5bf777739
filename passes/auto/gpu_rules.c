// Chooses the GPU's rule for each stage. All of them have neighbouring threads touch neighbouring
// elements, in the widest accesses that the target has.
#include "passes/auto/gpu_rules.h"

#include "base/integers.h"
#include "dialect/dots.h"
#include "passes/auto/chains.h"
#include "passes/auto/neighbours.h"

#include <tk/abi.h>

enum {
  MOST_LANES = 8,      // more would crowd a thread's registers
  MOST_UNROLLED = 64,  // instructions: this many hide a load's latency as well as more loads do
};

static bool has_unit_stride(MlirValue memref) {
  int64_t strides[TK_MAX_RANK], offset;
  return tk_is_packed(tk_type(memref)) ||
         (tk_rank(memref) <= TK_MAX_RANK &&
          mlirLogicalResultIsSuccess(
              mlirMemRefTypeGetStridesAndOffset(tk_type(memref), strides, &offset)) &&
          strides[tk_rank(memref) - 1] == 1);
}

// Whether the touch, which moves with `index`, could be one aligned access for several iterations.
static bool is_whole_vector(tk_arena *arena, const tk_stage *stage, tk_touch touch,
                            MlirValue index) {
  if (tk_lanes(tk_element_type(touch.memref)) || !has_unit_stride(touch.memref)) return false;
  if (touch.op.ptr == stage->op.ptr) return true;
  for (MlirOperation op = tk_parent(touch.op); op.ptr != stage->op.ptr; op = tk_parent(op))
    if (!tk_has(op, TK_TAIL_GUARD) &&
        (!tk_is(op, "scf.if") || tk_depends_on(arena, tk_operand(op, 0), index)))
      return false;
  tk_linear last = tk_linear_of(arena, tk_operand(touch.op, tk_operand_count(touch.op) - 1));
  int64_t step = tk_coefficient(last, index);
  return tk_is(touch.op, "memref.load") && (step == 1 || step == tk_word_length_of(touch.op)) &&
         last.constant >= 0 && last.constant < step;
}

int64_t tk_lanes_along(tk_author *a, const tk_structure *s, int axis) {
  if (s->axes[axis].scattered || s->axes[axis].in_window) return 1;
  int64_t widest = 1;
  MlirValue index = tk_axis_index(&s->stage, axis);
  tk_touches touches = tk_touches_in(a->arena, s->stage.op);
  TK_EACH (touch, touches) {
    bool moves = touch.op.ptr == s->stage.op.ptr
                     ? axis < s->stage.spatial_count
                     : touch.reads && tk_depends_on(a->arena, tk_result(touch.op, 0), index);
    if (!moves) continue;
    if (!is_whole_vector(a->arena, &s->stage, touch, index)) return 1;
    widest =
        tk_max(widest, tk_byte_size(tk_element_type(touch.memref)) * tk_word_length_of(touch.op));
  }
  return tk_min(a->target->vector_bytes / widest, MOST_LANES);
}

int64_t tk_steps_for(const tk_structure *s, int64_t lanes) {
  int64_t steps = TK_IN_FLIGHT;
  while (steps > 1 && steps * lanes * s->cost > MOST_UNROLLED) steps /= 2;
  return steps;
}

static MlirValue take_inner(tk_author *a, MlirValue *loop, int64_t count, tk_loop_kind kind) {
  if (count == 1) return (MlirValue){0};
  tk_halves halves = tk_write_split(a, *loop, count);
  tk_write_kind(a, halves.inner, kind);
  *loop = halves.outer;
  return halves.inner;
}

tk_deal tk_write_deal(tk_author *a, MlirValue loop, int64_t steps, int64_t threads, int64_t lanes) {
  tk_deal deal = {loop};
  deal.lanes = take_inner(a, &deal.rounds, lanes, TK_VECTORIZE);
  deal.threads = take_inner(a, &deal.rounds, threads, TK_THREAD_X);
  deal.steps = take_inner(a, &deal.rounds, steps, TK_UNROLL);
  return deal;
}

void tk_write_gpu_rule(tk_author *a, const tk_structure *s) {
  const tk_plan *plan = s->plan;
  bool is_original = !plan->made_by.ptr && !plan->scheduled && !plan->flush && !plan->layout.ptr &&
                     !s->is_ragged && s->stage.axis_count < TK_MOST_AXES;
  tk_freedom freedom = is_original ? TK_ORIGINAL : TK_SETTLED;
  if (!tk_reduces(s))
    tk_write_gpu_elementwise(a, s);
  else if (!tk_write_gpu_contraction(a, TK_PLANS(s->plan), freedom))
    tk_write_gpu_reduction(a, s, freedom);
}

void tk_write_gpu_fusions(tk_author *a) {
  tk_write_chains(a, tk_write_gpu_chain);
  tk_plans plans = tk_standing_plans(a);
  TK_EACH (plan, plans) {
    if (plan->at || plan->online) continue;
    a->writer.loc = tk_loc(plan->op);
    tk_plans stages = tk_with_epilogues(a->arena, plans, plan_at);
    tk_write_warpgroup_product(a, stages);
    tk_write_gpu_contraction(a, stages, TK_ORIGINAL);
  }
  tk_write_gpu_rows(a);
}
