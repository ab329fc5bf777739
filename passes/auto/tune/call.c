// What the sizes of one call say about a function: how long its loops are, and which stages run.
#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/auto/tune/draft.h"

enum { MAX_DEPTH = 12 };

static int64_t value_of(const tk_draft *d, MlirValue value, int depth);

static int64_t extent_value(const tk_draft *d, tk_extent extent, int depth) {
  if (!extent.value.ptr) return extent.constant;
  if (tk_argument_owner(extent.value).ptr != d->record.function.ptr)
    return extent.dimension < 0 ? value_of(d, extent.value, depth + 1) : TK_DYNAMIC;
  const int64_t *given = d->call[mlirBlockArgumentGetArgNumber(extent.value)];
  return given ? given[tk_max(extent.dimension, 0)] : TK_DYNAMIC;
}

static int64_t comparison(MlirOperation op, int64_t x, int64_t y) {
  switch (tk_integer_of(op, "predicate")) {
  case TK_EQ: return x == y;
  case TK_NE: return x != y;
  case TK_SLT: return x < y;
  case TK_SLE: return x <= y;
  case TK_SGT: return x > y;
  case TK_SGE: return x >= y;
  default: return TK_DYNAMIC;
  }
}

static int64_t operation(MlirOperation op, int64_t x, int64_t y) {
  if (tk_is(op, "arith.cmpi")) return comparison(op, x, y);
  if (tk_is(op, "arith.addi")) return tk_saturating_add(x, y);
  if (tk_is(op, "arith.subi")) return tk_saturating_add(x, -y);
  if (tk_is(op, "arith.muli")) return tk_saturating_mul(x, y);
  if (tk_is(op, "arith.andi")) return x & y;
  if (tk_is(op, "arith.ori")) return x | y;
  if (tk_is(op, "arith.divui") && x >= 0 && y > 0) return x / y;
  return TK_DYNAMIC;
}

static int64_t value_of(const tk_draft *d, MlirValue value, int depth) {
  MlirOperation op = tk_definer(value);
  int64_t constant;
  if (tk_is_constant(value, &constant)) return constant;
  if (depth > MAX_DEPTH) return TK_DYNAMIC;
  if (!op.ptr || tk_is(op, "tk.dim"))
    return extent_value(d, tk_extent_of_index(d->arena, value), depth);
  if (tk_is(op, "arith.index_cast")) return value_of(d, tk_operand(op, 0), depth + 1);
  if (tk_operand_count(op) != 2) return TK_DYNAMIC;
  int64_t x = value_of(d, tk_operand(op, 0), depth + 1);
  int64_t y = value_of(d, tk_operand(op, 1), depth + 1);
  return x == TK_DYNAMIC || y == TK_DYNAMIC ? TK_DYNAMIC : operation(op, x, y);
}

bool tk_call_reaches(const tk_draft *d, const tk_plan *plan) {
  for (MlirOperation op = plan->op; tk_parent(op).ptr; op = tk_parent(op)) {
    MlirOperation branch = tk_parent(op);
    if (!tk_is(branch, "scf.if")) continue;
    int64_t condition = value_of(d, tk_operand(branch, 0), 0);
    bool is_first_side = mlirOperationGetBlock(op).ptr == tk_body(branch).ptr;
    if (condition != TK_DYNAMIC && (condition != 0) != is_first_side) return false;
  }
  return true;
}

static int64_t trips_of_part(const tk_draft *d, tk_relation split, const tk_loop *part) {
  int64_t whole = tk_trips_in_call(d, split.whole);
  bool has_factor = (split.kind == TK_SPLIT_INTO) == (part == split.outer);
  if (has_factor && split.kind == TK_SPLIT_SPREAD) return whole;
  if (whole == TK_DYNAMIC) return has_factor ? split.factor : TK_DYNAMIC;
  return has_factor ? tk_min(whole, split.factor) : tk_ceil_div(whole, split.factor);
}

// For a placed stage, and for parts that the call sizes, it is an upper bound.
int64_t tk_trips_in_call(const tk_draft *d, const tk_loop *loop) {
  const tk_plan *plan = loop->plan;
  TK_EACH (relation, plan->relations) {
    if (relation.kind != TK_FUSE && (loop == relation.outer || loop == relation.inner))
      return trips_of_part(d, relation, loop);
    if (relation.kind != TK_FUSE || loop != relation.whole) continue;
    int64_t outer = tk_trips_in_call(d, relation.outer);
    int64_t inner = tk_trips_in_call(d, relation.inner);
    return outer == TK_DYNAMIC || inner == TK_DYNAMIC ? TK_DYNAMIC
                                                      : tk_saturating_mul(outer, inner);
  }
  int axis = tk_loop_position(plan->axes, loop);
  if (!plan->op.ptr || axis < 0) return TK_DYNAMIC;
  tk_stage stage = tk_stage_of(d->arena, plan->op);
  if (stage.axis_count != plan->axes.count) return TK_DYNAMIC;
  return extent_value(d, tk_extent_of_axis(d->arena, &stage, axis), 0);
}
