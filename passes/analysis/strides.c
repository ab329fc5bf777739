#include "passes/analysis/strides.h"

#include "passes/analysis/extent.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/signature.h"

static tk_values emit_extents(tk_builder *b, tk_extents extents) {
  tk_values values = {0};
  TK_EACH (extent, extents) TK_PUSH(b->arena, values, tk_emit_extent(b, extent));
  return values;
}

tk_strided tk_row_major_strides(tk_builder *b, MlirValue memref, MlirValue *count) {
  tk_strided v = {.buffer = memref, .offset = arith_index(b, 0), .packed = true};
  for (int d = 0; d < tk_rank(memref); d++)
    TK_PUSH(b->arena, v.sizes, tk_emit_extent(b, tk_extent_of(b->arena, memref, d)));
  v.strides = tk_join(b, v.sizes, TK_NO_VALUES);
  *count = arith_index(b, 1);
  for (int d = v.sizes.count - 1; d >= 0; d--) {
    TK_AT(v.strides, d) = *count;
    *count = index_mul(b, *count, tk_at_least_zero(b, TK_AT(v.sizes, d)));
  }
  return v;
}

tk_strided tk_parameter_strides(tk_builder *b, MlirValue parameter, MlirValue *count) {
  tk_strided v = tk_row_major_strides(b, parameter, count);
  if (tk_is_packed(tk_type(parameter))) return v;
  // The results are the base, the offset, the sizes and the strides.
  tk_types results = {0};
  TK_PUSH(b->arena, results,
          tk_memref_type(tk_element_type(parameter), 0, NULL, (MlirAttribute){0}));
  for (int i = 0; i < 1 + 2 * v.sizes.count; i++) TK_PUSH(b->arena, results, b->index_type);
  MlirOperation layout = TK_OP(b, "memref.extract_strided_metadata",
                               .operands = TK_VALUES(parameter), .results = results);
  v.packed = false;
  // A count that only later turned out constant would give the flat buffer a layout.
  tk_integers known;
  int64_t offset;
  tk_strides_of(b->arena, tk_type(parameter), &known, &offset);
  v.offset = offset == TK_DYNAMIC ? tk_result(layout, 1) : arith_index(b, offset);
  *count = index_add(b, v.offset, arith_index(b, 1));
  TK_EACH (size, v.sizes) {
    int64_t stride = TK_AT(known, size_at);
    TK_AT(v.strides, size_at) = stride == TK_DYNAMIC
                                    ? tk_result(layout, 2 + v.sizes.count + size_at)
                                    : arith_index(b, stride);
    MlirValue last = index_sub(b, size, arith_index(b, 1));
    *count = index_add(b, *count, index_mul(b, last, TK_AT(v.strides, size_at)));
  }
  return v;
}

MlirValue tk_linearize(tk_builder *b, const tk_strided *v, tk_values indices) {
  // Horner's form keeps a fused loop's quotient and remainder where simplify can rejoin them.
  MlirValue index = v->offset;
  for (int d = 0; d < v->sizes.count; d++) {
    if (v->packed)
      index = index_add(b, index_mul(b, index, TK_AT(v->sizes, d)), TK_AT(indices, d));
    else
      index = index_add(b, index, index_mul(b, TK_AT(indices, d), TK_AT(v->strides, d)));
  }
  return index;
}

static tk_strided view_of_subview(tk_builder *b, MlirOperation op, const tk_strided *source) {
  tk_slice slice = tk_slice_of(b->arena, op);
  tk_strided v = {source->buffer, tk_linearize(b, source, emit_extents(b, slice.offsets))};
  for (int d = 0; d < tk_rank(tk_result(op, 0)); d++) {
    int from = tk_subview_source_dimension(b->arena, op, d);
    TK_PUSH(b->arena, v.sizes, tk_emit_extent(b, TK_AT(slice.sizes, from)));
    MlirValue step = tk_emit_extent(b, TK_AT(slice.strides, from));
    TK_PUSH(b->arena, v.strides, index_mul(b, TK_AT(source->strides, from), step));
  }
  return v;
}

static bool is_same_product(MlirValue x, MlirValue y) {
  int64_t constant;
  if (tk_is_constant(x, &constant)) return tk_is_constant_equal(y, constant);
  MlirOperation p = tk_definer(x), q = tk_definer(y);
  if (!tk_is(p, "arith.muli") || !tk_is(q, "arith.muli")) return tk_same(x, y);
  for (int side = 0; side < 2; side++)
    if (is_same_product(tk_operand(p, 0), tk_operand(q, side)) &&
        is_same_product(tk_operand(p, 1), tk_operand(q, 1 - side)))
      return true;
  return false;
}

static tk_strided view_of_reinterpretation(tk_builder *b, MlirOperation op,
                                           const tk_strided *source) {
  tk_slice slice = tk_slice_of(b->arena, op);
  tk_strided v = {source->buffer, tk_emit_extent(b, TK_AT(slice.offsets, 0))};
  v.sizes = emit_extents(b, slice.sizes);
  v.strides = emit_extents(b, slice.strides);
  v.packed = tk_is_constant_equal(v.offset, 0);
  MlirValue step = arith_index(b, 1);
  for (int d = v.sizes.count - 1; d >= 0; d--) {
    v.packed &= is_same_product(TK_AT(v.strides, d), step);
    step = index_mul(b, step, TK_AT(v.sizes, d));
  }
  return v;
}

static tk_strided view_of_expansion(tk_builder *b, MlirOperation op, const tk_strided *source) {
  tk_strided v = {source->buffer, source->offset, .packed = source->packed};
  v.sizes = emit_extents(b, tk_expanded_extents(b->arena, op));
  v.strides = tk_join(b, v.sizes, TK_NO_VALUES);
  MlirValue stride = arith_index(b, 1);
  for (int d = v.sizes.count - 1, group = -1; d >= 0; d--) {
    int own = tk_reshape_group(op, d);
    if (own != group) stride = TK_AT(source->strides, group = own);
    TK_AT(v.strides, d) = stride;
    stride = index_mul(b, stride, TK_AT(v.sizes, d));
  }
  return v;
}

static MlirValue stride_unless_unit(tk_builder *b, MlirValue size, MlirValue own, MlirValue other) {
  int64_t known;
  if (tk_is_constant(size, &known)) return known == 1 ? other : own;
  return arith_select(b, arith_cmpi_int(b, TK_EQ, size, 1), other, own);
}

// A group's stride is that of its innermost dimension that is more than one long.
static tk_strided view_of_collapse(tk_builder *b, MlirOperation op, const tk_strided *source) {
  tk_strided v = {source->buffer, source->offset, .packed = source->packed};
  TK_EACH (size, source->sizes) {
    int group = tk_reshape_group(op, size_at);
    if (group < 0) break;
    if (group == v.sizes.count) {
      TK_PUSH(b->arena, v.sizes, size);
      TK_PUSH(b->arena, v.strides, TK_AT(source->strides, size_at));
      continue;
    }
    MlirValue outer = TK_AT(v.strides, group), inner = TK_AT(source->strides, size_at);
    if (!v.packed && !is_same_product(outer, index_mul(b, inner, size)))
      inner = stride_unless_unit(b, size, inner, outer);
    TK_AT(v.strides, group) = inner;
    TK_AT(v.sizes, group) = index_mul(b, TK_AT(v.sizes, group), size);
  }
  return v;
}

static tk_strided view_of_transpose(tk_builder *b, MlirOperation op, const tk_strided *source) {
  tk_strided v = {source->buffer, source->offset};
  for (int d = 0; d < source->sizes.count; d++) {
    TK_PUSH(b->arena, v.sizes, TK_AT(source->sizes, tk_transposed_dimension(op, d)));
    TK_PUSH(b->arena, v.strides, TK_AT(source->strides, tk_transposed_dimension(op, d)));
  }
  return v;
}

tk_strided tk_view_strides(tk_builder *b, MlirOperation op, const tk_strided *source) {
  if (tk_is(op, "memref.subview")) return view_of_subview(b, op, source);
  if (tk_is(op, "memref.reinterpret_cast")) return view_of_reinterpretation(b, op, source);
  if (tk_is(op, "memref.expand_shape")) return view_of_expansion(b, op, source);
  if (tk_is(op, "memref.collapse_shape")) return view_of_collapse(b, op, source);
  if (tk_is(op, "memref.transpose")) return view_of_transpose(b, op, source);
  return *source;
}
