#include "passes/prove/place.h"

static tk_quantity *sum(tk_prover *p, isl_set *domain, tk_quantity *x, tk_quantity *y) {
  return tk_index_op(p, domain, "arith.addi", x, y);
}

static tk_quantity *product(tk_prover *p, isl_set *domain, tk_quantity *x, tk_quantity *y) {
  return tk_index_op(p, domain, "arith.muli", x, y);
}

// After the indices, a gather or scatter has its offsets; then those and the masked ops a mask.
static void add_lanes(tk_prover *p, tk_place *place, int next) {
  MlirOperation op = place->touch.op;
  bool scattered = tk_is(op, "vector.gather") || tk_is(op, "vector.scatter");
  bool masked = scattered || tk_starts_with(tk_name(op), "vector.masked");
  MlirValue vector = masked                ? tk_operand(op, next)
                     : place->touch.writes ? tk_operand(op, 0)
                                           : tk_result(op, 0);
  tk_domain *domain = &place->domain;
  domain->set = tk_both(p, domain->set, tk_where_int(p, p->lane->value, TK_SGE, 0));
  domain->set =
      tk_both(p, domain->set, tk_where_int(p, p->lane->value, TK_SLT, tk_lanes(tk_type(vector))));
  if (masked)
    *domain = tk_restrict(p, *domain, tk_quantity_of(p, tk_operand(op, next + scattered)), true);
  if (place->indices.count == 0) return;
  tk_quantity *offset =
      scattered ? tk_as_index(p, domain->set, tk_quantity_of(p, vector)) : p->lane;
  tk_quantity **last = &place->indices.items[place->indices.count - 1];
  *last = sum(p, domain->set, *last, offset);
}

tk_place tk_place_of(tk_prover *p, tk_touch touch) {
  tk_arena *arena = p->b->arena;
  tk_place place = {.touch = touch};
  int rank = tk_rank(touch.memref);
  if (tk_is(touch.op, "tk.compute")) {
    tk_stage stage = tk_stage_of(arena, touch.op);
    place.domain = tk_output_domain(p, &stage);
    for (int d = 0; d < rank; d++)
      TK_PUSH(arena, place.indices, tk_quantity_of(p, tk_axis_index(&stage, d)));
    return place;
  }
  int first = tk_access_of(touch.op).first_index;
  place.domain = tk_domain_of(p, touch.op);
  for (int d = 0; d < rank; d++)
    TK_PUSH(arena, place.indices, tk_quantity_of(p, tk_operand(touch.op, first + d)));
  if (tk_starts_with(tk_name(touch.op), "vector.") && !tk_lanes(tk_element_type(touch.memref)))
    add_lanes(p, &place, first + rank);
  return place;
}

// --- Views ---------------------------------------------------------------------------------------
//
// Each of these fills in those of the source's indices that it can tell.

static void through_subview(tk_prover *p, MlirOperation view, const tk_place *place,
                            tk_quantity **source) {
  isl_set *domain = place->domain.set;
  tk_slice slice = tk_slice_of(p->b->arena, view);
  TK_EACH (offset, slice.offsets) source[offset_at] = tk_extent_quantity(p, offset);
  TK_EACH (index, place->indices) {
    int d = tk_subview_source_dimension(p->b->arena, view, index_at);
    tk_quantity *stride = tk_extent_quantity(p, slice.strides.items[d]);
    source[d] = sum(p, domain, source[d], product(p, domain, index, stride));
  }
}

static void through_expansion(tk_prover *p, MlirOperation view, const tk_place *place,
                              tk_quantity **source) {
  isl_set *domain = place->domain.set;
  TK_EACH (index, place->indices) {
    int d = tk_reshape_group(view, index_at);
    if (d < 0) return;
    tk_quantity *extent = tk_dimension(p, place->touch.memref, index_at);
    source[d] = source[d] ? sum(p, domain, product(p, domain, source[d], extent), index) : index;
  }
}

// Spreads a row-major index over dimensions `first` to `last` of `memref`.
static void unravel(tk_prover *p, isl_set *domain, tk_quantity *index, MlirValue memref, int first,
                    int last, tk_quantity **source) {
  for (int d = last; d > first; d--) {
    tk_quantity *extent = tk_dimension(p, memref, d);
    source[d] = tk_index_op(p, domain, "arith.remsi", index, extent);
    index = tk_index_op(p, domain, "arith.divsi", index, extent);
  }
  source[first] = index;
}

static void through_collapse(tk_prover *p, MlirOperation view, const tk_place *place,
                             tk_quantity **source) {
  MlirValue memref = tk_operand(view, 0);
  for (int d = 0, first = 0; d < tk_rank(memref); d++) {
    int group = tk_reshape_group(view, d);
    if (group < 0) {
      source[d] = tk_constant(p, p->b->index_type, 0);
    } else if (tk_reshape_group(view, d + 1) != group) {
      unravel(p, place->domain.set, place->indices.items[group], memref, first, d, source);
      first = d + 1;
    }
  }
}

static tk_quantity *flat_index(tk_prover *p, isl_set *domain, tk_slice slice,
                               tk_quantities indices) {
  tk_quantity *flat = tk_extent_quantity(p, slice.offsets.items[0]);
  TK_EACH (index, indices) {
    tk_quantity *stride = tk_extent_quantity(p, slice.strides.items[index_at]);
    flat = sum(p, domain, flat, product(p, domain, index, stride));
  }
  return flat;
}

// Its offset counts from the start of the buffer, so it skips any views in between.
static void through_reinterpretation(tk_prover *p, MlirOperation view, const tk_place *place,
                                     tk_quantity **source) {
  MlirValue buffer = tk_root_buffer(place->touch.memref);
  if (!tk_is_packed(tk_type(buffer)) || tk_rank(buffer) == 0) return;
  isl_set *domain = place->domain.set;
  tk_quantity *flat = flat_index(p, domain, tk_slice_of(p->b->arena, view), place->indices);
  unravel(p, domain, flat, buffer, 0, tk_rank(buffer) - 1, source);
}

tk_place tk_place_in_source(tk_prover *p, tk_place place) {
  MlirOperation view = tk_definer(place.touch.memref);
  MlirValue memref = tk_operand(view, 0);
  if (tk_is(view, "memref.reinterpret_cast")) memref = tk_root_buffer(memref);
  int rank = tk_rank(memref);
  tk_quantity **source = TK_NEW(p->b->arena, tk_quantity *, rank);
  if (tk_is(view, "memref.subview")) through_subview(p, view, &place, source);
  if (tk_is(view, "memref.expand_shape")) through_expansion(p, view, &place, source);
  if (tk_is(view, "memref.collapse_shape")) through_collapse(p, view, &place, source);
  if (tk_is(view, "memref.reinterpret_cast")) through_reinterpretation(p, view, &place, source);
  TK_EACH (index, place.indices) {
    if (tk_is(view, "memref.cast")) source[index_at] = index;
    if (tk_is(view, "memref.transpose")) source[tk_transposed_dimension(view, index_at)] = index;
  }
  for (int d = 0; d < rank; d++)
    if (!source[d]) source[d] = tk_unknown(p, p->b->index_type, place.touch.op);
  place.touch.memref = memref;
  place.indices = (tk_quantities){source, rank, rank};
  return place;
}
