// A limit of an axis is a margin that must be >= 0. For one of the axis's loops, that margin is
// taken at its best over all the loops that are still to be opened. For the rows i = 4 * io + u of
//   Y[i] = sum over k = 8 * ko + l, where Lo[i] <= k <= i, of ...
// the loop ko runs from (min over u of Lo[i]) / 8 to (4 * io + 3) / 8. The body keeps its test,
// which
// --tk-peel-tails takes out of the iterations that pass it whole.
#include "passes/schedule/ragged.h"

#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/masks.h"
#include "passes/analysis/values.h"

// A shorter loop keeps its static extent.
enum { FEWEST_TRIPS = 9 };

typedef struct {
  tk_nest *nest;
  tk_builder *b;
  tk_point point;  // has the loops that are open, but for one that is vectorized
  int axis;
} narrowing;

// The axis that the loop was split from, and how far one iteration moves it; -1 past a fusion.
static int axis_of(tk_builder *b, const tk_loop *loop, MlirValue *stride) {
  TK_EACH (r, loop->plan->relations) {
    if (r.kind == TK_FUSE || (r.outer != loop && r.inner != loop)) continue;
    if (stride && r.outer == loop) *stride = index_mul(b, *stride, r.inner->extent);
    return axis_of(b, r.whole, stride);
  }
  return tk_loop_position(loop->plan->axes, loop);
}

// The least or the greatest index that the loop takes from here in, with `held` at 0.
static MlirValue extreme_index(narrowing *n, const tk_loop *loop, const tk_loop *held,
                               bool greatest) {
  tk_builder *b = n->b;
  if (n->point.index[loop->id].ptr) return n->point.index[loop->id];
  TK_EACH (r, loop->plan->relations) {
    if (r.kind == TK_FUSE || r.whole != loop) continue;
    MlirValue start = index_mul(b, extreme_index(n, r.outer, held, greatest), r.inner->extent);
    return index_add(b, start, extreme_index(n, r.inner, held, greatest));
  }
  if (!greatest || loop == held) return arith_index(b, 0);
  return index_sub(b, loop->extent, arith_index(b, 1));
}

static MlirValue extreme_of_axis(narrowing *n, int axis, const tk_loop *held, bool greatest) {
  tk_point point = tk_start_point(n->nest);
  const tk_loop *loop = TK_AT(n->nest->plan->axes, axis);
  point.index[loop->id] = extreme_index(n, loop, held, greatest);
  return tk_axis_value(n->nest, point, axis);
}

// The axis that this is, if those ends are close: it is not fused into a loop that is still to
// open. Else -1.
static int plain_axis(const narrowing *n, MlirValue value) {
  int axis = tk_axis_number(&n->nest->stage, value);
  if (axis < 0 || axis == n->axis) return axis;
  TK_EACH (loop, n->nest->plan->order) {
    tk_axis_set axes = tk_axes_of_loop(loop);
    if (!n->point.index[loop->id].ptr && axes & tk_only(axis) && axes != tk_only(axis)) return -1;
  }
  return axis;
}

// --- Values of the body --------------------------------------------------------------------------

static tk_axis_set known_axes(const narrowing *n, tk_point point) {
  tk_axis_set known = 0;
  TK_EACH (loop, n->nest->plan->axes)
    if (point.index[loop->id].ptr) known |= tk_only(loop_at);
  return known;
}

static tk_map map_known_axes(narrowing *n, tk_point point) {
  tk_map map = {0};
  TK_EACH (loop, n->nest->plan->axes)
    if (point.index[loop->id].ptr)
      tk_map_value(n->b, &map, tk_axis_index(&n->nest->stage, loop_at),
                   tk_axis_value(n->nest, point, loop_at));
  return map;
}

// Whether the body runs at the point. Its loads have been proved only for there. Null for always.
static MlirValue body_runs(narrowing *n, tk_point point) {
  tk_builder *b = n->b;
  MlirValue runs =
      tk_inside_tails(n->nest, tk_enter_loops(n->nest, point, (tk_loops){0}, TK_UNGUARDED));
  for (int axis = 0; axis < n->nest->stage.axis_count; axis++) {
    tk_extent extent = tk_extent_of_axis(b->arena, &n->nest->stage, axis);
    if (extent.value.ptr || extent.constant < 1)
      runs = tk_and(b, runs, arith_cmpi_int(b, TK_SGT, tk_emit_extent(b, extent), 0));
  }
  return runs;
}

// Computes the value here. The body then uses what has been loaded for it, and so does not load
// that again in each iteration.
static MlirValue hoist(narrowing *n, MlirValue value, tk_map *map) {
  tk_builder *b = n->b;
  if (!tk_defined_inside(value, n->nest->stage.op) || tk_map_get(map, value.ptr))
    return tk_mapped(map, value);
  MlirOperation op = tk_definer(value);
  tk_values inputs = tk_inputs(b->arena, op), results = tk_results(b->arena, op);
  TK_EACH (input, inputs) hoist(n, input, map);
  bool is_pure = !tk_region_count(op) && tk_has_no_effects(op);
  MlirValue runs = is_pure ? (MlirValue){0} : body_runs(n, n->point);
  tk_cursor here = b->at;
  MlirOperation copy = tk_clone(b, op, map);
  if (runs.ptr) copy = scf_guard(b, copy, runs);
  b->at = here;
  TK_EACH (result, results) {
    tk_map_value(b, map, result, tk_result(copy, result_at));
    if (!is_pure) mlirValueReplaceAllUsesOfWith(result, tk_result(copy, result_at));
  }
  return tk_mapped(map, value);
}

// A bound this far out shuts out nothing, or everything, and leaves room to add to it.
static MlirValue as_modest_index(tk_builder *b, tk_limit limit, MlirValue bound) {
  bool is_wide = tk_bit_width(tk_type(bound)) == 64;
  bound = tk_convert(b, limit.is_unsigned ? "arith.index_castui" : "arith.index_cast", bound,
                     b->index_type);
  if (!is_wide) return bound;
  if (limit.is_unsigned) return tk_binary_int(b, "arith.minui", bound, TK_FAR);
  return index_min(b, index_max(b, bound, arith_index(b, -TK_FAR)), arith_index(b, TK_FAR));
}

// The part of the limit that is not plain axes, at the point.
static MlirValue emit_rest(narrowing *n, tk_limit limit, tk_point point, bool hoists) {
  tk_builder *b = n->b;
  MlirOperation stage = n->nest->stage.op;
  tk_map map = map_known_axes(n, point);
  tk_linear rest = {.constant = limit.margin.constant};
  TK_EACH (term, limit.margin.terms) {
    if (plain_axis(n, term.value) >= 0) continue;
    term.value = hoists ? hoist(n, term.value, &map) : tk_recompute(b, term.value, stage, &map);
    TK_PUSH(b->arena, rest.terms, term);
  }
  if (limit.bound.ptr) {
    MlirValue bound =
        hoists ? hoist(n, limit.bound, &map) : tk_recompute(b, limit.bound, stage, &map);
    TK_PUSH(b->arena, rest.terms, (tk_linear_term){as_modest_index(b, limit, bound), limit.sign});
  }
  return tk_emit_linear(b, rest);
}

// The greater of `best` and that part, over the loops of these axes that the point lacks.
static MlirValue best_rest(narrowing *n, tk_limit limit, tk_axis_set axes, tk_point from,
                           MlirValue best) {
  tk_builder *b = n->b;
  tk_point point = tk_enter_loops(n->nest, from, (tk_loops){0}, TK_UNGUARDED);
  TK_EACH (loop, n->nest->plan->order) {
    if (point.index[loop->id].ptr || !(tk_axes_of_loop(loop) & axes)) continue;
    MlirValue zero = arith_index(b, 0), one = arith_index(b, 1);
    MlirOperation scan = scf_for(b, zero, loop->extent, one, TK_VALUES(best));
    point.index[loop->id] = tk_loop_index(scan);
    scf_yield(b, TK_VALUES(best_rest(n, limit, axes, point, tk_argument(tk_body(scan), 1))));
    tk_move_after(b, scan);
    return tk_result(scan, 0);
  }
  MlirValue runs = body_runs(n, point);
  MlirOperation branch = runs.ptr ? scf_if(b, runs, TK_TYPES(b->index_type)) : (MlirOperation){0};
  MlirValue better = index_max(b, best, emit_rest(n, limit, point, false));
  if (!branch.ptr) return better;
  scf_yield(b, TK_VALUES(better));
  scf_else(b, branch);
  scf_yield(b, TK_VALUES(best));
  tk_move_after(b, branch);
  return tk_result(branch, 0);
}

// --- Ranges --------------------------------------------------------------------------------------

// The limit at its greatest in the loop's iteration 0.
static MlirValue best_margin(narrowing *n, tk_limit limit, const tk_loop *loop) {
  tk_builder *b = n->b;
  const tk_stage *stage = &n->nest->stage;
  tk_values terms = tk_terms_of_limit(b->arena, stage, limit, n->axis);
  tk_axis_set axes = 0;
  TK_EACH (term, terms)
    if (plain_axis(n, term) < 0 || tk_same(term, limit.bound))
      axes |= tk_axes_behind(b->arena, stage, term);
  MlirValue best = axes & ~known_axes(n, n->point)
                       ? best_rest(n, limit, axes, n->point, arith_index(b, -TK_FAR))
                       : emit_rest(n, limit, n->point, true);
  TK_EACH (term, limit.margin.terms) {
    int axis = plain_axis(n, term.value);
    if (axis < 0) continue;
    bool rises = (term.coefficient > 0) != tk_runs_backward(n->nest->plan, axis);
    MlirValue value = extreme_of_axis(n, axis, loop, rises);
    best = index_add(b, best, index_mul(b, value, arith_index(b, term.coefficient)));
  }
  if (!limit.is_narrow) return best;
  MlirValue extent = TK_AT(n->nest->plan->axes, n->axis)->extent;
  return arith_select(b, arith_cmpi_int(b, TK_SLE, extent, INT32_MAX), best,
                      arith_index(b, TK_FAR));
}

// A stage that is placed in this one writes its result only further in.
static bool reads_a_guest(narrowing *n, tk_limit limit) {
  tk_arena *arena = n->b->arena;
  tk_values terms = tk_terms_of_limit(arena, &n->nest->stage, limit, n->axis);
  TK_EACH (term, terms) {
    tk_values sources = tk_sources(arena, term);
    TK_EACH (guest, n->nest->plan->guests) {
      tk_values outputs = tk_stage_of(arena, tk_last_flush(guest)->op).outputs;
      TK_EACH (output, outputs)
        if (!guest->consumes && tk_position(sources, output) >= 0) return true;
    }
  }
  return false;
}

// The static tail of a tk.rfactor shortens only the last part, and all would lose their static
// loops.
static bool is_static_tail(const narrowing *n, tk_limit limit) {
  const tk_stage *stage = &n->nest->stage;
  TK_EACH (term, limit.margin.terms)
    if (tk_axis_number(stage, term.value) < tk_max(stage->spatial_count - 1, 0)) return false;
  return n->nest->plan->made_by.ptr && !limit.bound.ptr;
}

static void apply_limit(narrowing *n, tk_limit limit, tk_loop *loop) {
  tk_builder *b = n->b;
  int64_t slope = tk_coefficient(limit.margin, tk_axis_index(&n->nest->stage, n->axis));
  if (tk_runs_backward(loop->plan, n->axis)) slope = -slope;
  MlirValue margin = best_margin(n, limit, loop), zero = arith_index(b, 0);
  MlirValue step = arith_index(b, slope < 0 ? -slope : slope);
  axis_of(b, loop, &step);
  step = index_max(b, step, arith_index(b, 1));
  if (slope < 0) {
    MlirValue end = index_div(b, index_max(b, index_add(b, margin, step), zero), step);
    loop->end = index_min(b, loop->end.ptr ? loop->end : loop->extent, end);
  } else {
    MlirValue first = index_ceildiv(b, index_max(b, index_sub(b, zero, margin), zero), step);
    loop->first = loop->first.ptr ? index_max(b, loop->first, first) : first;
  }
}

void tk_find_live_range(tk_nest *nest, tk_point point, tk_loop *loop) {
  narrowing n = {nest, nest->b, tk_start_point(nest), axis_of(nest->b, loop, NULL)};
  int64_t trips = INT64_MAX;
  tk_is_constant(loop->extent, &trips);
  if (n.axis < nest->stage.spatial_count || loop->is_pipelined || trips < FEWEST_TRIPS ||
      (loop->kind != TK_SERIAL && (loop->kind != TK_UNROLL || trips != INT64_MAX)))
    return;
  tk_limits limits = tk_limits_of(nest->b->arena, &nest->stage, n.axis);
  if (limits.count == 0) return;
  // Lanes with loops of different lengths would run one at a time.
  TK_EACH (open, nest->plan->order)
    if (open->kind != TK_VECTORIZE) n.point.index[open->id] = point.index[open->id];
  n.point = tk_enter_loops(nest, n.point, (tk_loops){0}, TK_UNGUARDED);
  TK_EACH (limit, limits)
    if (!is_static_tail(&n, limit) && !reads_a_guest(&n, limit)) apply_limit(&n, limit, loop);
}

void tk_narrow_loops(tk_builder *b, const tk_plan *plan) {
  TK_EACH (loop, plan->order) {
    if (!loop->first.ptr && !loop->end.ptr) continue;
    MlirOperation op = loop->computing;
    tk_move_before(b, op);
    MlirValue end = loop->end.ptr ? loop->end : loop->extent;
    tk_set_loop_extent(b, op,
                       loop->first.ptr ? tk_at_least_zero(b, index_sub(b, end, loop->first)) : end);
    if (!loop->first.ptr) continue;
    tk_move_to_start(b, tk_body(op));
    MlirValue index = tk_binary(b, "arith.addi", loop->first, tk_loop_index(op));
    mlirValueReplaceAllUsesExcept(tk_loop_index(op), index, 1,
                                  (MlirOperation[]){tk_definer(index)});
  }
}
