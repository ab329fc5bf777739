#include "passes/graph/reshapes.h"

#include "base/integers.h"
#include "passes/analysis/invariants.h"
#include "passes/analysis/signature.h"

#include <tk/abi.h>

tk_length tk_length_of_index(tk_graph *g, MlirValue index) {
  tk_extent extent = tk_extent_of_index(g->arena, index);
  // A constant may stand in a stage that is about to go, so the cache of sizes must not see it.
  return (tk_length){extent, extent.value.ptr ? tk_index_value(g->sizes, index)
                                              : tk_polynomial_number(g->arena, extent.constant)};
}

tk_lengths tk_lengths_of(tk_graph *g, MlirValue memref) {
  tk_lengths shape = {0};
  for (int d = 0; d < tk_rank(memref); d++) {
    tk_length length = {tk_extent_of(g->arena, memref, d), tk_extent_value(g->sizes, memref, d)};
    TK_PUSH(g->arena, shape, length);
  }
  return shape;
}

static MlirValue emit_length(tk_builder *b, tk_length length) {
  return tk_at_least_zero(b, tk_emit_extent(b, length.extent));
}

tk_length tk_multiply_lengths(tk_graph *g, tk_length x, tk_length y) {
  MlirValue first = emit_length(g->b, x);
  MlirValue product = index_mul(g->b, first, emit_length(g->b, y));
  tk_length length = {tk_extent_of_index(g->arena, product),
                      tk_polynomial_mul(g->arena, x.value, y.value)};
  // The clamps hide the factors from whoever asks for the product's value later.
  tk_polynomial *known = TK_NEW(g->arena, tk_polynomial, 1);
  *known = length.value;
  if (length.extent.value.ptr && !known->is_too_large)
    tk_map_put(g->arena, &g->sizes->known, product.ptr, known);
  return length;
}

bool tk_same_length(tk_graph *g, tk_length x, tk_length y) {
  return tk_same_extent(x.extent, y.extent) || tk_are_equal(g->sizes, x.value, y.value);
}

bool tk_same_lengths(tk_graph *g, tk_lengths x, tk_lengths y) {
  bool same = x.count == y.count;
  for (int d = 0; same && d < x.count; d++) same = tk_same_length(g, TK_AT(x, d), TK_AT(y, d));
  return same;
}

// --- Pairing dimensions --------------------------------------------------------------------------

static tk_integers long_dimensions(tk_graph *g, tk_lengths shape) {
  tk_integers found = {0};
  TK_EACH (length, shape)
    if (!tk_is_unit(length)) TK_PUSH(g->arena, found, length_at);
  return found;
}

static tk_integers part_of(tk_integers list, int first, int end) {
  return (tk_integers){list.items + first, end - first, 0};
}

// The shortest runs from `*i` and `*j` on that have equal products. Moves both past them.
static bool find_pair(tk_graph *g, tk_lengths from, tk_integers left, int *i, tk_lengths to,
                      tk_integers right, int *j) {
  tk_polynomial x = tk_polynomial_number(g->arena, 1);
  for (int p = *i; p < left.count; p++) {
    x = tk_polynomial_mul(g->arena, x, TK_AT(from, (int)TK_AT(left, p)).value);
    if (x.terms.count == 0) return false;
    tk_polynomial y = tk_polynomial_number(g->arena, 1);
    for (int q = *j; q < right.count; q++) {
      y = tk_polynomial_mul(g->arena, y, TK_AT(to, (int)TK_AT(right, q)).value);
      if (!tk_are_equal(g->sizes, x, y)) continue;
      *i = p + 1, *j = q + 1;
      return true;
    }
  }
  return false;
}

bool tk_pair_runs(tk_graph *g, tk_lengths from, tk_lengths to, tk_run_pairs *pairs) {
  tk_integers left = long_dimensions(g, from), right = long_dimensions(g, to);
  *pairs = (tk_run_pairs){0};
  for (int i = 0, j = 0; i < left.count || j < right.count;) {
    int first_i = i, first_j = j;
    if (!find_pair(g, from, left, &i, to, right, &j)) return false;
    TK_PUSH(g->arena, *pairs, (tk_run_pair){part_of(left, first_i, i), part_of(right, first_j, j)});
  }
  return true;
}

// --- Views ---------------------------------------------------------------------------------------

// A type with no layout does not vouch for the strides that the op is given.
static bool has_packed_strides(tk_graph *g, MlirOperation cast) {
  tk_slice slice = tk_slice_of(g->arena, cast);
  tk_lengths shape = tk_lengths_of(g, tk_result(cast, 0));
  tk_polynomial step = tk_polynomial_number(g->arena, 1);
  for (int d = shape.count - 1; d >= 0; d--) {
    tk_extent stride = TK_AT(slice.strides, d);
    tk_polynomial given = stride.value.ptr ? tk_length_of_index(g, stride.value).value
                                           : tk_polynomial_number(g->arena, stride.constant);
    if (!tk_is_unit(TK_AT(shape, d)) && !tk_are_equal(g->sizes, given, step)) return false;
    step = tk_polynomial_mul(g->arena, step, TK_AT(shape, d).value);
  }
  return !TK_AT(slice.offsets, 0).value.ptr && TK_AT(slice.offsets, 0).constant == 0;
}

static tk_polynomial count_elements(tk_graph *g, MlirValue memref) {
  tk_polynomial count = tk_polynomial_number(g->arena, 1);
  for (int d = 0; d < tk_rank(memref); d++)
    count = tk_polynomial_mul(g->arena, count, tk_extent_value(g->sizes, memref, d));
  return count;
}

// A view may take only the first elements, or claim an extent that only the call's checks make
// true.
static bool is_all_of(tk_graph *g, MlirValue view, MlirValue source) {
  if (tk_is(tk_definer(view), "memref.collapse_shape")) return true;
  if (tk_is(tk_definer(view), "memref.cast"))
    return tk_same_lengths(g, tk_lengths_of(g, view), tk_lengths_of(g, source));
  if (mlirShapedTypeHasStaticShape(tk_type(view)) && mlirShapedTypeHasStaticShape(tk_type(source)))
    return tk_byte_size(tk_type(view)) == tk_byte_size(tk_type(source));
  return tk_are_equal(g->sizes, count_elements(g, view), count_elements(g, source));
}

MlirValue tk_reshape_base(tk_graph *g, MlirValue memref) {
  for (;;) {
    MlirOperation op = tk_definer(memref);
    if (tk_is(op, "memref.reinterpret_cast")) {
      MlirValue root = tk_root_buffer(memref);  // whose start the offset counts from
      bool is_whole =
          tk_is_packed(tk_type(root)) && has_packed_strides(g, op) && is_all_of(g, memref, root);
      return is_whole ? root : memref;
    }
    bool is_reshape = tk_is(op, "memref.expand_shape") || tk_is(op, "memref.collapse_shape") ||
                      tk_is(op, "memref.cast");
    if (!is_reshape || !is_all_of(g, memref, tk_operand(op, 0))) return memref;
    memref = tk_operand(op, 0);
  }
}

MlirValue tk_reshape_view(tk_graph *g, MlirValue memref, tk_lengths shape) {
  MlirValue root = tk_root_buffer(memref);
  if (tk_same_lengths(g, tk_lengths_of(g, root), shape)) return root;
  tk_values extents = {0};
  TK_EACH (length, shape) TK_PUSH(g->arena, extents, tk_emit_extent(g->b, length.extent));
  return tk_view_with_extents(g->b, root, extents);
}

// --- Indices -------------------------------------------------------------------------------------

// Outside the stage, where the host computes it.
static MlirValue emit_outside(tk_builder *b, MlirOperation stage, tk_length length) {
  tk_builder outside = *b;
  tk_move_before(&outside, stage);
  return tk_emit_extent(&outside, length.extent);
}

// Takes the last of a run's indices off `*flat`.
static bool take_remainder(tk_graph *g, MlirValue extent, tk_arithmetic allowed, MlirValue *flat,
                           MlirValue *index) {
  tk_builder *b = g->b;
  tk_linear quotient, remainder;
  int64_t divisor;
  if (tk_is_constant(extent, &divisor) && divisor > 0 &&
      tk_divide_linear(g->arena, tk_linear_of(g->arena, *flat), divisor, &quotient, &remainder)) {
    *index = tk_emit_linear(b, remainder);
    *flat = tk_emit_linear(b, quotient);
    return true;
  }
  if (allowed != TK_DIVIDING) return false;
  *index = index_rem(b, *flat, extent);
  *flat = index_div(b, *flat, extent);
  return true;
}

bool tk_reindex(tk_graph *g, MlirOperation stage, tk_lengths from, tk_lengths to,
                tk_arithmetic allowed, tk_values *indices) {
  tk_builder *b = g->b;
  tk_run_pairs pairs;
  if (!tk_pair_runs(g, from, to, &pairs)) return false;
  TK_EACH (pair, pairs)
    if (allowed == TK_NO_ARITHMETIC && pair.from.count + pair.to.count > 2) return false;
  tk_values found = {0};
  TK_EACH (length, to)
    TK_PUSH(g->arena, found, tk_is_unit(length) ? arith_index(b, 0) : (MlirValue){0});
  TK_EACH (pair, pairs) {
    MlirValue flat = TK_AT(*indices, (int)TK_AT(pair.from, 0));
    for (int i = 1; i < pair.from.count; i++) {
      int d = (int)TK_AT(pair.from, i);
      flat = index_mul(b, flat, emit_outside(b, stage, TK_AT(from, d)));
      flat = index_add(b, flat, TK_AT(*indices, d));
    }
    for (int i = pair.to.count - 1; i > 0; i--) {
      int d = (int)TK_AT(pair.to, i);
      if (!take_remainder(g, emit_outside(b, stage, TK_AT(to, d)), allowed, &flat,
                          &TK_AT(found, d)))
        return false;
    }
    TK_AT(found, (int)TK_AT(pair.to, 0)) = flat;
  }
  *indices = found;
  return true;
}

static bool pass_view(tk_graph *g, MlirOperation stage, tk_arithmetic allowed, tk_element *e) {
  MlirOperation view = tk_definer(e->memref);
  if (!tk_is_view(view) || tk_defined_inside(e->memref, stage)) return false;
  MlirValue base = tk_reshape_base(g, e->memref);
  bool is_reshape = !tk_same(base, e->memref);
  if (is_reshape ? !tk_reindex(g, stage, tk_lengths_of(g, e->memref), tk_lengths_of(g, base),
                               allowed, &e->indices)
                 : tk_is(view, "memref.cast") || !tk_index_source(g->b, view, &e->indices))
    return false;
  e->memref = is_reshape ? base : tk_operand(view, 0);
  return true;
}

tk_element tk_find_element(tk_graph *g, MlirOperation stage, MlirOperation load,
                           tk_arithmetic allowed) {
  tk_element e = {tk_operand(load, 0), tk_operands(g->arena, load, 1)};
  tk_move_before(g->b, load);
  while (pass_view(g, stage, allowed, &e)) continue;
  return e;
}

// The whole that two neighbouring indices are the quotient and the remainder of; or null.
static MlirValue whole_of(tk_graph *g, MlirOperation stage, MlirValue outer, MlirValue inner,
                          tk_length length) {
  MlirOperation quotient = tk_definer(outer), remainder = tk_definer(inner);
  if (!tk_is(quotient, "arith.divui") || !tk_is(remainder, "arith.remui") ||
      !tk_same(tk_operand(quotient, 0), tk_operand(remainder, 0)))
    return (MlirValue){0};
  for (int i = 0; i < 2; i++) {
    MlirValue divisor = tk_operand(i ? quotient : remainder, 1);
    if ((tk_defined_inside(divisor, stage) && !tk_is(tk_definer(divisor), "arith.constant")) ||
        !tk_same_length(g, tk_length_of_index(g, divisor), length))
      return (MlirValue){0};
  }
  return tk_operand(quotient, 0);
}

// X[%f / 12, %f % 12] is the element %f of X with those dimensions merged.
static void rejoin(tk_graph *g, MlirOperation stage, tk_element *e) {
  bool divides = false;
  TK_EACH (index, e->indices) divides |= tk_is(tk_definer(index), "arith.remui");
  if (!divides || !tk_is_whole_and_packed(g, e->memref) || tk_defined_inside(e->memref, stage))
    return;
  tk_lengths old = tk_lengths_of(g, e->memref), shape = {0};
  tk_values indices = {0};
  bool has_joined = false;
  tk_move_before(g->b, stage);
  TK_EACH (length, old) {
    if (tk_is_unit(length)) continue;
    MlirValue index = TK_AT(e->indices, length_at);
    MlirValue whole = shape.count
                          ? whole_of(g, stage, TK_AT(indices, shape.count - 1), index, length)
                          : (MlirValue){0};
    if (whole.ptr) {
      indices.count--;
      length = tk_multiply_lengths(g, shape.items[--shape.count], length);
      has_joined = true;
    }
    TK_PUSH(g->arena, shape, length);
    TK_PUSH(g->arena, indices, whole.ptr ? whole : index);
  }
  if (has_joined) *e = (tk_element){tk_reshape_view(g, e->memref, shape), indices};
}

bool tk_is_whole_and_packed(tk_graph *g, MlirValue memref) {
  MlirValue root = tk_root_buffer(memref);
  return tk_is_packed(tk_type(root)) && tk_same(tk_reshape_base(g, memref), root);
}

static void redirect(tk_builder *b, MlirOperation load, tk_element e) {
  tk_values operands = tk_join(b, TK_VALUES(e.memref), e.indices);
  mlirOperationSetOperands(load, operands.count, operands.items);
}

// A stage must still read its own output through the view that it writes.
static bool reads_own_output(const tk_node *node, MlirOperation load) {
  TK_EACH (edge, node->writes)
    if (tk_same(edge->root, tk_root_buffer(tk_operand(load, 0)))) return true;
  return false;
}

void tk_fold_loads(tk_graph *g, const tk_node *node, tk_ops loads, tk_arithmetic allowed) {
  TK_EACH (load, loads) {
    tk_element e = {tk_operand(load, 0), tk_operands(g->arena, load, 1)};
    if (reads_own_output(node, load)) continue;
    rejoin(g, node->op, &e);
    redirect(g->b, load, e);
    redirect(g->b, load, tk_find_element(g, node->op, load, allowed));
  }
}

static tk_length static_length(tk_graph *g, int64_t extent) {
  return (tk_length){{extent, .dimension = -1}, tk_polynomial_number(g->arena, extent)};
}

// Adds one dimension, or several, to `shape` and `indices`.
static void separate(tk_graph *g, const tk_stage *stage, tk_length length, MlirValue index,
                     tk_lengths *shape, tk_values *indices) {
  tk_linear form = tk_linear_of(g->arena, index), outer, inner;
  int64_t step = 0, axes = 0;
  TK_EACH (term, form.terms) {
    if (tk_axis_number(stage, term.value) < 0) continue;
    step = tk_max(step, term.coefficient);
    axes++;
  }
  if (axes < 2 || step < 2 || length.extent.value.ptr || length.extent.constant % step ||
      !tk_divide_linear(g->arena, form, step, &outer, &inner) || inner.terms.count == 0) {
    TK_PUSH(g->arena, *shape, length);
    TK_PUSH(g->arena, *indices, index);
    return;
  }
  TK_PUSH(g->arena, *shape, static_length(g, length.extent.constant / step));
  TK_PUSH(g->arena, *indices, tk_emit_linear(g->b, outer));
  separate(g, stage, static_length(g, step), tk_emit_linear(g->b, inner), shape, indices);
}

void tk_separate_indices(tk_graph *g, const tk_node *node, tk_ops loads) {
  tk_stage stage = tk_stage_of(g->arena, node->op);
  TK_EACH (load, loads) {
    MlirValue memref = tk_operand(load, 0);
    if (reads_own_output(node, load) || tk_defined_inside(memref, node->op) ||
        !tk_is_whole_and_packed(g, memref))
      continue;
    tk_lengths old = tk_lengths_of(g, memref), shape = {0};
    tk_values indices = {0};
    tk_move_before(g->b, load);
    TK_EACH (length, old)
      separate(g, &stage, length, tk_operand(load, 1 + length_at), &shape, &indices);
    if (shape.count == old.count || shape.count > TK_MAX_RANK) continue;
    tk_move_before(g->b, node->op);
    redirect(g->b, load, (tk_element){tk_reshape_view(g, memref, shape), indices});
  }
}
