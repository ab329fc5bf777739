#include "passes/schedule/regions.h"

#include "base/integers.h"
#include "passes/analysis/bounds.h"
#include "passes/analysis/extent.h"
#include "passes/loops/guards.h"

static tk_linear extreme(tk_builder *b, tk_linear x, tk_linear y, bool least) {
  tk_linear difference = tk_linear_add(b->arena, x, -1, y);
  if (difference.terms.count == 0) return (difference.constant < 0) == least ? x : y;
  MlirValue first = tk_emit_linear(b, x), second = tk_emit_linear(b, y);
  return tk_linear_of(b->arena, least ? index_min(b, first, second) : index_max(b, first, second));
}

// How far short of its loops' reach a guard keeps the index: 8 for 16 * i + j < 24, with i < 2.
static int64_t cut_by_guards(tk_arena *arena, MlirOperation access, MlirValue index,
                             MlirOperation site) {
  tk_linear form = tk_linear_of(arena, index), margin;
  int64_t cut = 0;
  for (MlirOperation op = access; op.ptr != site.ptr; op = tk_parent(op)) {
    bool is_own = tk_guard_margin(arena, op, &margin) && margin.constant >= 0;
    int64_t scale = 0;
    for (int i = 0; is_own && i < margin.terms.count; i++) {
      tk_linear_term term = TK_AT(margin.terms, i);
      if (i == 0) scale = tk_coefficient(form, term.value) / -term.coefficient;
      MlirOperation loop = tk_argument_owner(term.value);
      is_own = tk_is(loop, "tk.for") && loop.ptr != site.ptr && tk_contains(site, loop) &&
               tk_static_trips(loop) > 0 && term.coefficient < 0 && scale > 0 &&
               tk_coefficient(form, term.value) == -term.coefficient * scale;
    }
    int64_t excess = is_own ? -tk_max(tk_range_of_linear(margin).low, -INT32_MAX) : 0;
    cut = tk_max(cut, tk_saturating_mul(excess, scale));
  }
  return cut;
}

// A static extent is worth a few elements too many: it lets the storage be on the chip.
static tk_interval covering(tk_scope *scope, tk_ops accesses, int dimension, bool is_padded) {
  tk_builder *b = scope->builder;
  tk_linear low = {0}, high = {0};
  TK_EACH (access, accesses) {
    MlirValue index = tk_operand(access, tk_access_of(access).first_index + dimension);
    tk_bounds own = tk_bounds_of(scope, index);
    if (!own.known) return (tk_interval){0};
    if (own.width != TK_DYNAMIC && !is_padded)
      own.width -= cut_by_guards(b->arena, access, index, scope->op);
    if (own.width != TK_DYNAMIC)
      own.high = tk_linear_add(b->arena, own.low, 1, (tk_linear){.constant = own.width});
    low = access_at ? extreme(b, low, own.low, true) : own.low;
    high = access_at ? extreme(b, high, own.high, false) : own.high;
  }
  tk_linear length = tk_linear_add(b->arena, high, -1, low);
  length.constant++;
  MlirValue origin = tk_emit_linear(b, low);
  return (tk_interval){origin, tk_at_least_zero(b, tk_emit_linear(b, length))};
}

// Together with a part that moves, such an access would give a box whose extent moves too.
static bool one_takes_all(tk_scope *scope, tk_ops accesses, int dimension, MlirValue whole) {
  tk_arena *arena = scope->builder->arena;
  TK_EACH (access, accesses) {
    tk_bounds own =
        tk_bounds_of(scope, tk_operand(access, tk_access_of(access).first_index + dimension));
    if (!own.known || own.low.terms.count || own.low.constant > 0) continue;
    tk_linear excess = tk_linear_add(arena, own.high, -1, tk_linear_of(arena, whole));
    if (excess.terms.count == 0 && excess.constant >= -1) return true;
  }
  return false;
}

void tk_box_touched(tk_builder *b, MlirValue buffer, tk_ops accesses, MlirOperation site,
                    tk_interval *box) {
  tk_scope scope = {b, site, {0}};
  tk_map_value(b, &scope.fixed, tk_loop_index(site), tk_loop_index(site));
  for (int d = 0; d < tk_rank(buffer); d++) {
    MlirValue whole = tk_emit_extent(b, tk_extent_of(b->arena, buffer, d));
    tk_interval part = covering(&scope, accesses, d, false);
    int64_t length, size;
    bool wider = tk_is_constant(part.extent, &length)
                     ? tk_is_constant(whole, &size) && length >= size
                     : accesses.count > 1 && one_takes_all(&scope, accesses, d, whole);
    if (!part.origin.ptr || wider)
      box[d] = (tk_interval){arith_index(b, 0), whole};
    else
      box[d] = (tk_interval){part.origin, part.extent, whole};
  }
}

bool tk_box_padded(tk_builder *b, MlirValue buffer, tk_ops accesses, MlirOperation site,
                   tk_interval *box) {
  tk_scope scope = {b, site, {0}};
  tk_map_value(b, &scope.fixed, tk_loop_index(site), tk_loop_index(site));
  for (int d = 0; d < tk_rank(buffer); d++) {
    int64_t length;
    box[d] = covering(&scope, accesses, d, true);
    if (!tk_is_constant(box[d].extent, &length)) return false;
    box[d].limit = tk_emit_extent(b, tk_extent_of(b->arena, buffer, d));
  }
  return true;
}

// The values that one of the host's loops takes inside the site.
typedef struct {
  tk_interval part;
  bool whole;
} coverage;

static bool is_point(coverage c) { return tk_is_constant_equal(c.part.extent, 1); }

static MlirValue lesser(tk_builder *b, MlirValue limit, MlirValue other) {
  if (!limit.ptr || !other.ptr) return limit.ptr ? limit : other;
  return index_min(b, limit, other);
}

static coverage all_of(tk_builder *b, const tk_loop *loop) {
  return (coverage){{arith_index(b, 0), loop->extent}, true};
}

static bool join_parts(tk_builder *b, tk_relation r, coverage *covered) {
  coverage outer = covered[r.outer->id], inner = covered[r.inner->id];
  if (outer.whole && inner.whole) {
    covered[r.whole->id] = all_of(b, r.whole);
    return true;
  }
  if (!inner.whole && !is_point(outer)) return false;
  MlirValue step = r.inner->extent, start = index_mul(b, outer.part.origin, step);
  tk_interval part = {index_add(b, start, inner.part.origin)};
  part.extent = index_mul(b, outer.part.extent, inner.part.extent);
  if (tk_has_tail(r)) part.limit = r.whole->extent;
  if (outer.part.limit.ptr && !(part.limit.ptr && tk_same(outer.part.limit, r.outer->extent)))
    part.limit = lesser(b, part.limit, index_mul(b, outer.part.limit, step));
  if (inner.part.limit.ptr)
    part.limit = lesser(b, part.limit, index_add(b, start, inner.part.limit));
  covered[r.whole->id] = (coverage){part, false};
  return true;
}

static bool separate_parts(tk_builder *b, tk_relation r, coverage *covered, MlirValue *valid) {
  coverage whole = covered[r.whole->id];
  if (whole.whole) {
    covered[r.outer->id] = all_of(b, r.outer);
    covered[r.inner->id] = all_of(b, r.inner);
    return true;
  }
  if (!is_point(whole)) return false;
  tk_interval at = whole.part;
  if (at.limit.ptr) *valid = tk_and(b, *valid, arith_cmpi(b, TK_SLT, at.origin, at.limit));
  covered[r.outer->id] = (coverage){{index_div(b, at.origin, r.inner->extent), at.extent}, false};
  covered[r.inner->id] = (coverage){{index_rem(b, at.origin, r.inner->extent), at.extent}, false};
  return true;
}

// The same elements, counted from the other end of an axis of this length.
static tk_interval mirrored(tk_builder *b, tk_interval part, MlirValue length) {
  MlirValue end = lesser(b, index_add(b, part.origin, part.extent), part.limit);
  MlirValue limit = part.limit.ptr ? index_sub(b, length, part.origin) : part.limit;
  return (tk_interval){index_sub(b, length, end), part.extent, limit};
}

bool tk_box_finished(const tk_nest *host, MlirOperation site, tk_interval *box, MlirValue *valid) {
  tk_builder *b = host->b;
  tk_plan *plan = host->plan;
  coverage *covered = TK_NEW(b->arena, coverage, plan->loops.count);
  TK_EACH (loop, plan->order) {
    if (loop->reduces) continue;
    bool fixed = tk_contains(loop->writing, site);
    covered[loop->id] = fixed ? (coverage){{tk_loop_index(loop->writing), arith_index(b, 1)}, false}
                              : all_of(b, loop);
  }
  *valid = (MlirValue){0};
  for (int i = plan->relations.count - 1; i >= 0; i--) {
    tk_relation r = TK_AT(plan->relations, i);
    if (r.whole->reduces) continue;
    if (r.kind == TK_FUSE ? !separate_parts(b, r, covered, valid) : !join_parts(b, r, covered))
      return false;
  }
  for (int d = 0; d < host->stage.spatial_count; d++) {
    box[d] = covered[TK_AT(plan->axes, d)->id].part;
    if (tk_runs_backward(plan, d)) box[d] = mirrored(b, box[d], TK_AT(plan->axes, d)->extent);
    tk_interval outer = host->box[d];
    box[d].whole = covered[TK_AT(plan->axes, d)->id].whole && (!outer.origin.ptr || outer.whole);
    if (!outer.origin.ptr) continue;
    box[d].origin = index_add(b, outer.origin, box[d].origin);
    if (box[d].limit.ptr) box[d].limit = index_add(b, outer.origin, box[d].limit);
    box[d].limit = lesser(b, box[d].limit, outer.limit);
  }
  return true;
}
