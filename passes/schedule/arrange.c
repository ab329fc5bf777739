// Settles a plan's loops before its nest is generated: their extents, and their final order.
#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/lanes.h"
#include "passes/analysis/linear.h"
#include "passes/schedule/online/online.h"
#include "passes/schedule/ordered.h"
#include "passes/schedule/variant.h"

// With this many iterations for each worker, it hardly matters that some get one more.
enum { PLENTY = 8 };
// From this many on, the finer parts are worth keeping, for workers that start late.
enum { FEW_ROUNDS = 3 };

// `parts` is for a spread, and null until that is known.
static void relate_extents(tk_builder *b, tk_relation r, MlirValue parts) {
  if (r.kind == TK_FUSE) {
    r.whole->extent = index_mul(b, r.outer->extent, r.inner->extent);
    return;
  }
  MlirValue factor = arith_index(b, r.factor), one = arith_index(b, 1), whole = r.whole->extent;
  if (r.kind == TK_SPLIT_SPREAD && r.outer == r.whole->plan->blocks) {
    r.inner->extent = r.whole->plan->block_length;  // which their totals have settled
    r.outer->extent = index_ceildiv(b, whole, index_max(b, r.inner->extent, one));
    return;
  }
  if (r.kind == TK_SPLIT_SPREAD) {
    r.inner->extent = parts.ptr ? index_ceildiv(b, whole, parts) : whole;
    r.outer->extent = parts.ptr ? index_ceildiv(b, whole, index_max(b, r.inner->extent, one)) : one;
    return;
  }
  MlirValue quotient = index_ceildiv(b, whole, factor);
  // A row has running results even if it has no columns.
  const tk_plan *plan = r.whole->plan;
  if (tk_is_online_host(plan) && !r.whole->reduces && r.kind == TK_SPLIT_BY &&
      !(tk_axes_of_loop(r.whole) & tk_set_of_rows(plan->online)))
    quotient = index_max(b, quotient, one);
  if (r.kind == TK_SPLIT_BY && tk_variant_limits(b->arena, plan, whole, r.factor)) quotient = one;
  r.outer->extent = r.kind == TK_SPLIT_INTO ? factor : quotient;
  r.inner->extent = r.kind == TK_SPLIT_INTO ? quotient : factor;
  if (r.kind == TK_SPLIT_BALANCED)
    r.inner->extent = index_ceildiv(b, whole, index_max(b, r.outer->extent, one));
}

static MlirValue divides(tk_builder *b, MlirValue divisor, MlirValue whole) {
  return arith_cmpi_int(b, TK_EQ, index_rem(b, whole, divisor), 0);
}

static MlirValue count_tasks(tk_builder *b, const tk_plan *plan) {
  MlirValue one = arith_index(b, 1), tasks = one;
  TK_EACH (loop, plan->order)
    if (tk_spans_blocks(loop->kind)) tasks = index_mul(b, tasks, loop->extent);
  return index_max(b, tasks, one);
}

// A last round that few workers share takes as long as a full one. So 96 workers finish 10 tasks
// sooner in 9 parts each than in 15.
static MlirValue without_short_round(tk_builder *b, const tk_plan *plan, tk_relation spread,
                                     MlirValue parts) {
  MlirValue one = arith_index(b, 1), workers = tk_workers(b), tasks = count_tasks(b, plan);
  MlirValue full = index_div(b, index_mul(b, tasks, parts), workers);
  MlirValue fewer = index_max(b, index_div(b, index_mul(b, full, workers), tasks), one);
  MlirValue counts[] = {fewer, parts}, times[TK_COUNT(counts)];
  for (int i = 0; i < TK_COUNT(counts); i++)
    times[i] = index_mul(b, index_ceildiv(b, index_mul(b, tasks, counts[i]), workers),
                         index_ceildiv(b, index_max(b, spread.whole->extent, one), counts[i]));
  MlirValue is_sooner = tk_and(b, arith_cmpi(b, TK_SLT, times[0], times[1]),
                               arith_cmpi_int(b, TK_SLT, full, FEW_ROUNDS));
  // The minimum shows the analysis of ranges that one part stays one.
  return index_min(b, parts, arith_select(b, is_sooner, fewer, parts));
}

static void relate_all(tk_builder *b, const tk_plan *plan, const MlirValue *parts) {
  TK_EACH (relation, plan->relations) relate_extents(b, relation, parts[relation_at]);
}

// Into how many parts the spread cuts each of the tasks that the plan's loops already share out:
// so that all workers get the same number, if the parts are then about equal; else plenty for each.
static MlirValue parts_wanted(tk_builder *b, const tk_plan *plan, tk_relation spread) {
  MlirValue one = arith_index(b, 1), plenty = arith_index(b, PLENTY), tasks = count_tasks(b, plan);
  MlirValue workers = tk_workers(b), length = index_max(b, spread.whole->extent, one);
  MlirValue most = index_max(b, index_div(b, length, arith_index(b, spread.factor)), one);
  MlirValue many = index_add(b, index_div(b, index_mul(b, workers, plenty), tasks), one);
  MlirValue each = index_max(b, index_div(b, length, many), one);
  many = index_min(b, index_div(b, length, each), most);
  MlirValue even = index_div(b, workers, tasks);
  even = arith_select(b, divides(b, tasks, workers), even, workers);
  even = arith_select(b, divides(b, workers, tasks), one, even);
  MlirValue is_fine = arith_cmpi(b, TK_SGE, length, index_mul(b, even, plenty));
  is_fine = tk_binary(b, "arith.ori", is_fine, divides(b, even, length));
  return arith_select(b, is_fine, index_min(b, even, many), many);
}

// A guard on the quotient of a fused loop could never be peeled off. A GPU's threads need their
// static extents more.
bool tk_stops_at_limit(const tk_nest *nest, int axis) {
  const tk_plan *plan = nest->plan;
  if (nest->record->target->backend != TK_CPU || !nest->box[axis].limit.ptr ||
      nest->stage.reduction != TK_ELEMENTWISE || !plan->made_by.ptr || plan->guests.count)
    return false;
  TK_EACH (loop, plan->order)
    if (tk_is_bound_kind(loop->kind)) return false;
  TK_EACH (r, plan->relations)
    if (r.kind == TK_FUSE && r.outer == TK_AT(plan->axes, axis)) return true;
  return false;
}

void tk_set_extents(tk_nest *nest) {
  tk_builder *b = nest->b;
  TK_EACH (axis, nest->plan->axes) {
    bool boxed = nest->box[axis_at].origin.ptr;
    axis->extent = boxed ? nest->box[axis_at].extent
                         : tk_emit_extent(b, tk_extent_of_axis(b->arena, &nest->stage, axis_at));
    if (boxed && tk_stops_at_limit(nest, axis_at)) {
      tk_interval part = nest->box[axis_at];
      axis->extent = index_min(b, axis->extent, index_sub(b, part.limit, part.origin));
    }
    axis->extent = tk_at_least_zero(b, axis->extent);
  }
  // Each spread in turn makes up for what the ones before it could not cut.
  MlirValue *parts = TK_NEW(b->arena, MlirValue, nest->plan->relations.count);
  relate_all(b, nest->plan, parts);
  int first = -1;
  TK_EACH (spread, nest->plan->relations) {
    if (spread.kind != TK_SPLIT_SPREAD) continue;
    if (first < 0) first = spread_at;
    parts[spread_at] = parts_wanted(b, nest->plan, spread);
    relate_all(b, nest->plan, parts);
  }
  if (first < 0) return;
  // The first one chose without knowing the others' parts.
  MlirValue chosen = parts[first];
  parts[first] = (MlirValue){0};
  relate_all(b, nest->plan, parts);
  parts[first] = without_short_round(b, nest->plan, TK_AT(nest->plan->relations, first), chosen);
  relate_all(b, nest->plan, parts);
}

// Lanes and threads that share a reduction each keep a partial result, so there must be a fixed
// and modest number of them. A longer loop is dealt out to them in rounds.
static void limit_partial_loops(tk_nest *nest) {
  const tk_target *target = nest->record->target;
  tk_loops order = nest->plan->order;
  int64_t threads = 1;  // that share the reduction so far
  TK_EACH (loop, order) {
    bool lanes = loop->kind == TK_VECTORIZE;
    if (!(loop->reduces || tk_carries_state(loop)) || !(lanes || tk_is_thread_kind(loop->kind)))
      continue;
    int64_t round, most = lanes ? TK_MAX_LANES : target->max_threads / threads;
    bool fits = tk_is_constant(loop->extent, &round) && round >= 1 && round <= most;
    if (!fits)
      round = lanes ? tk_natural_lanes(nest->b->arena, target, nest->stage.op)
                    : tk_max(target->block_threads / threads, 1);
    if (!lanes) threads *= round;
    if (fits) continue;
    tk_relation split = tk_split_loop(nest->b->arena, loop, TK_SPLIT_BY, round);
    split.inner->kind = loop->kind;
    TK_EACH (guest, nest->plan->guests)
      if (guest->at == loop) guest->at = split.inner;
    relate_extents(nest->b, split, (MlirValue){0});
  }
}

bool tk_is_cooperative(const tk_plan *guest) {
  bool threads = guest->made_by.ptr && tk_equal(tk_string_of(guest->made_by, "space"), "shared");
  TK_EACH (loop, guest->order) threads |= tk_is_thread_kind(loop->kind);
  return threads || guest->tile;
}

// How many of the loops, as written, reach down to the last at which the whole block has work to
// do.
static int count_block_level_loops(const tk_plan *plan) {
  int first_thread = 0, count = 0;
  while (first_thread < plan->order.count &&
         !tk_is_thread_kind(TK_AT(plan->order, first_thread)->kind))
    first_thread++;
  TK_EACH (guest, plan->guests) {
    int at = tk_loop_position(plan->order, guest->at);
    if (at >= count && (at < first_thread || tk_is_cooperative(guest))) count = at + 1;
  }
  return count;
}

typedef enum { GRID, BLOCK_LEVEL, THREADS, WITHIN_THREAD, LEVELS } level;

static level level_of(const tk_loop *loop, bool at_block_level) {
  if (tk_spans_blocks(loop->kind)) return GRID;
  if (tk_is_thread_kind(loop->kind) && !loop->reduces && !tk_carries_state(loop)) return THREADS;
  return at_block_level ? BLOCK_LEVEL : WITHIN_THREAD;
}

// Threads cannot meet inside a vectorized loop, so one that stands around them moves in.
static void move_lanes_inside_threads(tk_loops order) {
  for (int i = 0, lanes = -1; i < order.count; i++) {
    if (TK_AT(order, i)->kind == TK_VECTORIZE) lanes = i;
    if (lanes < 0 || !tk_is_thread_kind(TK_AT(order, i)->kind)) continue;
    tk_loop *moved = TK_AT(order, lanes);
    for (; lanes < i; lanes++) TK_AT(order, lanes) = TK_AT(order, lanes + 1);
    TK_AT(order, i) = moved;
  }
}

// A bound stage is one launch, so its blocks go outermost, wherever they were written. Its spatial
// threads come next, but for the loops at which the whole block has work to do.
static void arrange_bound_loops(tk_nest *nest) {
  tk_loops written = nest->plan->order, order = {0};
  bool bound = false, has_threads = false;
  TK_EACH (loop, written) {
    bound |= tk_is_bound_kind(loop->kind);
    has_threads |= tk_is_thread_kind(loop->kind);
  }
  if (!bound) return;
  int block_level = count_block_level_loops(nest->plan);
  for (level wanted = GRID; wanted < LEVELS; wanted++)
    TK_EACH (loop, written) {
      bool is_lanes = has_threads && loop->kind == TK_VECTORIZE;
      if (level_of(loop, loop_at < block_level && !is_lanes) == wanted)
        TK_PUSH(nest->b->arena, order, loop);
    }
  move_lanes_inside_threads(order);
  nest->plan->order = order;
}

// What the whole block does needs a loop outside the threads to stand in.
static void make_room_for_block(tk_nest *nest) {
  tk_plan *plan = nest->plan;
  TK_EACH (guest, plan->guests)
    if (tk_is_cooperative(guest) && tk_is_thread_kind(TK_AT(plan->order, 0)->kind))
      tk_wrap_loops(nest->b->arena, plan)->extent = arith_index(nest->b, 1);
}

void tk_arrange_loops(tk_nest *nest) {
  tk_set_extents(nest);
  limit_partial_loops(nest);
  arrange_bound_loops(nest);
  make_room_for_block(nest);
}
