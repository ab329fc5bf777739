// Schedules for the stages that a directive made or placed, and that no other has touched.
#include "base/integers.h"
#include "passes/analysis/lanes.h"
#include "passes/schedule/nest.h"

// In the target's vectors: a row that is copied at once, and all that is unrolled.
enum { LONGEST_ROW = 8, MOST_UNROLLED = 32 };

static tk_loop *fuse_spatial_loops(tk_nest *nest) {
  tk_loop *fused = TK_AT(nest->plan->axes, 0);
  for (int axis = 1; axis < nest->stage.spatial_count; axis++)
    fused = tk_fuse_loops(nest->b->arena, fused, TK_AT(nest->plan->axes, axis)).whole;
  return fused;
}

// Neighbouring threads take neighbouring elements, in as many rounds as it takes.
static void spread_over_threads(tk_nest *nest, const tk_plan *block_owner) {
  tk_loop *rest = fuse_spatial_loops(nest);
  for (tk_loop_kind kind = TK_THREAD_X; kind <= TK_THREAD_Z; kind++)
    TK_EACH (loop, block_owner->order) {
      int64_t threads = loop->kind == kind ? tk_static_trips(loop->computing) : 0;
      if (threads < 1) continue;
      tk_relation split = tk_split_loop(nest->b->arena, rest, TK_SPLIT_BY, threads);
      split.inner->kind = kind;
      rest = split.outer;
    }
}

// A small copy is unrolled, so that its cache can live in registers. Not for a copy that is already
// in lanes, where each element would become a gather of its own.
static void copy_in_vectors(tk_nest *nest) {
  tk_arena *arena = nest->b->arena;
  int last = nest->stage.spatial_count - 1;
  int64_t lanes = tk_natural_lanes(arena, nest->record->target, nest->stage.op), extent;
  tk_loop *row = TK_AT(nest->plan->axes, last);
  int64_t vectors = LONGEST_ROW / 2;  // about what a loop of vectors and its masked tail take
  if (tk_is_constant(nest->box[last].extent, &extent)) vectors = tk_ceil_div(extent, lanes);
  if (vectors > LONGEST_ROW) row = tk_split_loop(arena, row, TK_SPLIT_BY, lanes).inner;
  row->kind = TK_VECTORIZE;
  for (int axis = last - 1; axis >= 0 && tk_is_constant(nest->box[axis].extent, &extent); axis--) {
    vectors = tk_saturating_mul(vectors, extent);
    if (vectors <= MOST_UNROLLED) TK_AT(nest->plan->axes, axis)->kind = TK_UNROLL;
  }
}

void tk_spread_by_default(tk_nest *nest, const tk_plan *block_owner) {
  tk_plan *plan = nest->plan;
  if (plan->scheduled || plan->guests.count || nest->stage.spatial_count == 0) return;
  if (plan->ordering.keeps_all) {
    for (int axis = 0; axis < plan->ordering.axis && plan->made_by.ptr; axis++)
      TK_AT(plan->axes, axis)->kind = TK_PARALLEL;
    return;
  }
  if (block_owner)
    spread_over_threads(nest, block_owner);
  else if (plan->made_by.ptr && !plan->at)
    fuse_spatial_loops(nest)->kind = TK_PARALLEL;
  else if (plan->made_by.ptr && nest->stage.reduction == TK_ELEMENTWISE &&
           !tk_find_around(plan->site, tk_is_vectorized_loop).ptr)
    copy_in_vectors(nest);
}
