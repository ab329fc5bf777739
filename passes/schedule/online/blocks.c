// The loop over the blocks of keys. It takes only the keys that some row inside it needs, so under
// a causal mask the rows 96 to 191 stop at key 192. It runs at least once, to set the results.
#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"
#include "passes/loops/guards.h"
#include "passes/schedule/online/online.h"

// The first key is a multiple of this, so that vectors and pages stay whole.
enum { ALIGNMENT = 16 };

// The indices that a loop of the host takes further in. Both ends are included.
typedef struct {
  MlirValue low, high;
} span;

static span all_of(tk_builder *b, const tk_loop *loop) {
  MlirValue zero = arith_index(b, 0);
  bool is_once = tk_is_constant_equal(loop->extent, 1);
  return (span){zero, is_once ? zero : index_sub(b, loop->extent, arith_index(b, 1))};
}

static bool is_point(span s) { return tk_same(s.low, s.high); }

static MlirValue join(tk_builder *b, tk_relation r, MlirValue outer, MlirValue inner) {
  return index_add(b, index_mul(b, outer, r.inner->extent), inner);
}

static span *spans_at(tk_nest *nest, tk_point point) {
  tk_builder *b = nest->b;
  const tk_plan *plan = nest->plan;
  span *spans = TK_NEW(b->arena, span, plan->loops.count);
  TK_EACH (loop, plan->order) {
    MlirValue index = point.index[loop->id];
    if (!loop->reduces) spans[loop->id] = index.ptr ? (span){index, index} : all_of(b, loop);
  }
  for (int i = plan->relations.count - 1; i >= 0; i--) {
    tk_relation r = TK_AT(plan->relations, i);
    span *whole = &spans[r.whole->id], *outer = &spans[r.outer->id], *inner = &spans[r.inner->id];
    if (r.whole->reduces) continue;
    if (r.kind != TK_FUSE) {
      whole->low = whole->high = join(b, r, outer->low, inner->low);
      if (!is_point(*outer) || !is_point(*inner))
        whole->high = join(b, r, outer->high, inner->high);
      continue;
    }
    MlirValue size = index_max(b, r.inner->extent, arith_index(b, 1));
    outer->low = outer->high = index_div(b, whole->low, size);
    inner->low = inner->high = index_rem(b, whole->low, size);
    if (is_point(*whole)) continue;
    outer->high = index_div(b, tk_at_least_zero(b, whole->high), size);
    *inner = all_of(b, r.inner);
  }
  return spans;
}

// Widens the limits to those of each row, from this dimension on.
static tk_values widen_limits(tk_builder *b, const tk_online *online, const tk_span_of_rows *spans,
                              tk_values so_far, int dimension, tk_map *axes) {
  MlirBlock body = tk_body(online->limits.stage);
  if (dimension == tk_argument_count(body)) {
    tk_values own = tk_clone_block(b, body, axes);
    TK_EACH (limit, own)
      TK_AT(own, limit_at) = (limit_at < online->limits.firsts ? index_min : index_max)(
          b, limit, TK_AT(so_far, limit_at));
    return own;
  }
  int row = dimension + (online->part != NULL);
  tk_span_of_rows s = spans[row];
  MlirValue one = arith_index(b, 1), step = one;
  // Along other axes, a limit is at its widest in the first row or the last.
  if (!(online->limits.crooked & tk_only((int)TK_AT(online->rows, row))) && !s.is_point)
    step = index_max(b, index_sub(b, index_sub(b, s.end, one), s.first), one);
  MlirOperation loop = scf_for(b, s.first, s.end, step, so_far);
  tk_map_value(b, axes, tk_argument(body, dimension), tk_argument(tk_body(loop), 0));
  scf_yield(b, widen_limits(b, online, spans, tk_arguments(b->arena, tk_body(loop), 1),
                            dimension + 1, axes));
  tk_move_after(b, loop);
  return tk_results(b->arena, loop);
}

void tk_narrow_keys(tk_builder *b, const tk_online *online, MlirValue all,
                    const tk_span_of_rows *spans, MlirValue *first, MlirValue *end) {
  MlirValue zero = arith_index(b, 0);
  tk_values none = {0};
  for (int i = 0; i < tk_integer_of(online->limits.stage, "outputs"); i++)
    TK_PUSH(b->arena, none, i < online->limits.firsts ? all : zero);
  // With no keys, the source would not have loaded a length.
  MlirOperation branch = scf_if(b, arith_cmpi_int(b, TK_SGT, all, 0), tk_types_of(b, none));
  tk_values limits = scf_close_if(b, branch, widen_limits(b, online, spans, none, 0, &(tk_map){0}));
  TK_EACH (limit, limits)
    if (limit_at < online->limits.firsts)
      *first = index_max(b, *first, limit);
    else
      *end = index_min(b, *end, limit);
}

static bool depends_on_cores(const tk_plan *plan) {
  TK_EACH (r, plan->relations)
    if (r.kind == TK_SPLIT_SPREAD) return true;
  return false;
}

// Narrows `first` and `end` to the keys that the rows further in need.
static void find_limits(tk_nest *nest, const span *spans, MlirValue *first, MlirValue *end) {
  tk_builder *b = nest->b;
  const tk_online *online = nest->plan->online;
  tk_span_of_rows *rows = TK_NEW(b->arena, tk_span_of_rows, online->rows.count);
  TK_EACH (axis, online->rows) {
    const tk_loop *row = TK_AT(nest->plan->axes, (int)axis);
    span s = spans[row->id];
    MlirValue past = index_add(b, s.high, arith_index(b, 1));
    rows[axis_at] = (tk_span_of_rows){s.low, index_min(b, past, row->extent), is_point(s)};
  }
  tk_narrow_keys(b, online, online->all_keys, rows, first, end);
}

// Where the rows here depend on the number of cores, the blocks must not: a sum would.
static void apply_limits(tk_nest *nest, const span *spans) {
  tk_builder *b = nest->b;
  tk_online *online = nest->plan->online;
  MlirValue all = online->all_keys;
  find_limits(nest, spans, &online->first, &online->end);
  MlirValue multiple = arith_index(
      b, depends_on_cores(nest->plan) ? online->block : tk_min(ALIGNMENT, online->block));
  if (online->limits.firsts)
    online->first =
        index_mul(b, index_div(b, index_min(b, online->first, all), multiple), multiple);
}

static void take_part(tk_nest *nest, MlirValue part) {
  tk_builder *b = nest->b;
  tk_online *online = nest->plan->online;
  MlirValue length = tk_at_least_zero(b, index_sub(b, online->end, online->first));
  MlirValue block = arith_index(b, online->block);
  MlirValue blocks = index_ceildiv(b, index_ceildiv(b, length, block), online->part->extent);
  MlirValue share = index_mul(b, blocks, block);
  online->first = index_add(b, online->first, index_mul(b, part, share));
  online->end = index_min(b, online->end, index_add(b, online->first, share));
}

static void end_keys_at(tk_nest *nest, MlirValue *end) {
  tk_online *online = nest->plan->online;
  online->key->extent = tk_at_least_zero(nest->b, index_sub(nest->b, *end, online->first));
  *end = index_add(nest->b, online->first, online->key->extent);
}

void tk_open_blocks(tk_nest *nest, tk_point point) {
  tk_builder *b = nest->b;
  tk_online *online = nest->plan->online;
  online->around = tk_enter_loops(nest, point, (tk_loops){0}, TK_UNGUARDED);
  online->all_keys = online->end = online->key->extent;
  bool has_limits = online->limits.stage.ptr && !(online->part && depends_on_cores(nest->plan));
  if (has_limits || online->part) {
    const span *spans = spans_at(nest, point);
    online->first = arith_index(b, 0);
    if (has_limits) apply_limits(nest, spans);
    if (online->part) take_part(nest, spans[online->part->id].low);
    end_keys_at(nest, &online->end);
    nest->box[tk_loop_position(nest->plan->axes, online->key)].origin = online->first;
  }
  MlirValue blocks = index_ceildiv(b, online->key->extent, arith_index(b, online->block));
  online->blocks->extent = index_max(b, blocks, arith_index(b, 1));
}

void tk_narrow_block(tk_nest *nest, tk_point point, const tk_loop *opened) {
  tk_online *online = nest->plan->online;
  if (!online->first.ptr || !online->limits.stage.ptr || !online->weights ||
      online->weights->at != opened || opened->reduces || opened->kind != TK_SERIAL ||
      !point.opened[online->blocks->id].ptr || online->few.ptr)
    return;
  MlirValue first = online->first;
  online->few = point.opened[opened->id];
  online->end_of_few = online->end;
  find_limits(nest, spans_at(nest, point), &first, &online->end_of_few);
  end_keys_at(nest, &online->end_of_few);
  TK_EACH_OP (op, tk_body(online->few))
    if (op.ptr != mlirBlockGetTerminator(tk_body(online->few)).ptr)
      TK_PUSH(nest->b->arena, online->opening_of_few, op);
}

MlirValue tk_load_correction(tk_nest *nest, tk_point point) {
  tk_builder *b = nest->b;
  tk_online *online = nest->plan->online;
  tk_values row = {0};
  TK_EACH (axis, online->rows) TK_PUSH(b->arena, row, tk_axis_value(nest, point, (int)axis));
  TK_EACH (c, online->carried)
    TK_PUSH(b->arena, online->demands, tk_definer(memref_load(b, c.now, row)));
  return online->correction.ptr ? memref_load(b, online->correction, row) : (MlirValue){0};
}

// --- Producers in the loop -----------------------------------------------------------------------

// Whether a guard around the load keeps this index below `end`.
static bool stays_below_end(tk_arena *arena, const tk_online *online, MlirValue end,
                            MlirOperation load, int d) {
  tk_linear index = tk_linear_of(arena, tk_operand(load, 1 + d)), margin;
  tk_linear room = tk_linear_add(arena, tk_linear_of(arena, end), -1, index);
  for (MlirOperation op = load; op.ptr != online->blocks->computing.ptr; op = tk_parent(op)) {
    if (!tk_guard_margin(arena, op, &margin)) continue;
    tk_linear spare = tk_linear_add(arena, room, -1, margin);
    if (spare.terms.count == 0 && spare.constant >= 1) return true;
  }
  return false;
}

static void limit_to_keys(tk_nest *guest, const tk_online *online, MlirValue end, tk_ops loads) {
  tk_builder *b = guest->b;
  tk_extent keys = tk_extent_of_index(b->arena, online->all_keys);
  for (int d = 0; d < guest->stage.spatial_count; d++) {
    tk_interval *part = &guest->box[d];
    tk_extent whole = tk_extent_of_axis(b->arena, &guest->stage, d);
    bool is_below = true;
    TK_EACH (load, loads)
      is_below &=
          stays_below_end(b->arena, online, end, load, d) ||
          (online->few.ptr && stays_below_end(b->arena, online, online->end_of_few, load, d));
    if (!is_below) continue;
    bool is_alike = tk_same_extent(whole, keys);
    part->limit = is_alike || !part->limit.ptr ? end : index_min(b, part->limit, end);
  }
}

void tk_keep_to_block(tk_nest *guest, MlirOperation site, tk_ops loads) {
  tk_builder *b = guest->b;
  const tk_plan *host = guest->plan;
  while (host->at) host = host->at->plan;
  if (!tk_is_online_host(host) || !tk_contains(host->online->blocks->computing, site)) return;
  const tk_online *online = host->online;
  MlirValue end =
      online->few.ptr && tk_contains(online->few, site) ? online->end_of_few : online->end;
  if (online->first.ptr) limit_to_keys(guest, online, end, loads);
  if (guest->plan->online != online || guest->stage.reduction == TK_ELEMENTWISE) return;
  int from_last = host->axes.count - tk_loop_position(host->axes, online->key);
  MlirValue block = arith_index(b, online->block);
  MlirValue origin = index_mul(b, tk_loop_index(online->blocks->computing), block);
  if (online->first.ptr) origin = index_add(b, online->first, origin);
  int64_t keys;
  bool is_whole = tk_is_constant(online->end, &keys) && keys > 0 && keys % online->block == 0;
  guest->box[guest->stage.axis_count - from_last] =
      (tk_interval){origin, block, is_whole && !online->first.ptr ? (MlirValue){0} : end};
}
