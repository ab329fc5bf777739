// The schedule of a copy that feeds a tile or a pipeline, unless it has been given one. Each thread
// moves 16 bytes at a time, next to its neighbours', and the rounds are unrolled.
#include "base/integers.h"
#include "passes/schedule/nest.h"

enum { WIDEST_BYTES = 16, MOST_ROUNDS = 16 };

static int64_t threads_along(const tk_plan *owner, tk_loop_kind kind) {
  TK_EACH (loop, owner->order)
    if (loop->kind == kind) return tk_max(tk_static_trips(loop->computing), 1);
  return 1;
}

static int64_t lanes_for(const tk_nest *nest, int64_t row) {
  int64_t lanes = row & -row;
  TK_EACH (output, nest->stage.outputs)
    lanes = tk_min(lanes, tk_max(WIDEST_BYTES / tk_byte_size(tk_element_type(output)), 1));
  return tk_max(tk_min(lanes & -lanes, WIDEST_BYTES), 1);
}

bool tk_spread_wide_copy(tk_nest *nest, const tk_plan *block_owner) {
  tk_arena *arena = nest->b->arena;
  tk_plan *plan = nest->plan;
  if (!block_owner || plan->scheduled || plan->guests.count || plan->consumes ||
      nest->stage.reduction != TK_ELEMENTWISE || nest->stage.spatial_count == 0 ||
      !(plan->at->plan->tile || plan->at->is_pipelined))
    return false;
  // Axes of one element go outermost, so that they are not fused in.
  tk_loops order = {0}, long_axes = {0};
  int64_t elements = 1, extent, row = 1;
  TK_EACH (axis, plan->axes) {
    if (!tk_is_constant(nest->box[axis_at].extent, &extent) || extent < 1) return false;
    tk_loops *list = extent > 1 ? &long_axes : &order;
    TK_PUSH(arena, *list, axis);
    elements = tk_saturating_mul(elements, extent);
    if (extent > 1) row = extent;
  }
  if (long_axes.count == 0) return false;
  TK_EACH (axis, long_axes) TK_PUSH(arena, order, axis);
  plan->order = order;

  int64_t lanes = lanes_for(nest, row), per_row = row / lanes, threads = 1;
  for (tk_loop_kind kind = TK_THREAD_X; kind <= TK_THREAD_Z; kind++)
    threads *= threads_along(block_owner, kind);
  tk_relation vectors =
      tk_split_loop(arena, long_axes.items[--long_axes.count], TK_SPLIT_BY, lanes);
  if (lanes > 1) vectors.inner->kind = TK_VECTORIZE;
  tk_loop *rows = NULL, *rounds = NULL, *rest = vectors.outer;
  TK_EACH (axis, long_axes) rows = rows ? tk_fuse_loops(arena, rows, axis).whole : axis;
  // Rounds of whole rows keep the indices linear, and so let the tails be peeled.
  if (rows && threads % per_row == 0) {
    tk_relation split = tk_split_loop(arena, rows, TK_SPLIT_BY, threads / per_row);
    rounds = split.outer, rows = split.inner;
  }
  if (rows) rest = tk_fuse_loops(arena, rows, rest).whole;
  for (tk_loop_kind kind = TK_THREAD_X; kind <= TK_THREAD_Z; kind++) {
    if (kind > TK_THREAD_X && threads_along(block_owner, kind) == 1) continue;
    tk_relation split = tk_split_loop(arena, rest, TK_SPLIT_BY, threads_along(block_owner, kind));
    split.inner->kind = kind;
    rest = split.outer;
  }
  if (tk_ceil_div(elements, lanes * threads) <= MOST_ROUNDS)
    (rounds ? rounds : rest)->kind = TK_UNROLL;
  return true;
}
