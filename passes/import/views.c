// Makes views, and sees through them.
#include "passes/analysis/linear.h"
#include "passes/analysis/signature.h"
#include "passes/import/sizes.h"

// Gives the array of literals, and adds the values that are none to `operands`.
static MlirAttribute mixed(tk_builder *b, tk_values values, int64_t *literals,
                           tk_values *operands) {
  TK_EACH (value, values) {
    if (tk_is_constant(value, &literals[value_at])) continue;
    literals[value_at] = TK_DYNAMIC;
    TK_PUSH(b->arena, *operands, value);
  }
  return mlirDenseI64ArrayGet(b->context, values.count, literals);
}

// x + y * z, as in a layout.
static int64_t multiply_add(int64_t x, int64_t y, int64_t z) {
  if (y == 0 || z == 0) return x;
  return x == TK_DYNAMIC || y == TK_DYNAMIC || z == TK_DYNAMIC ? TK_DYNAMIC : x + (y * z);
}

MlirValue tk_part_of(tk_builder *b, MlirValue memref, tk_values offsets, tk_values sizes,
                     tk_values strides) {
  tk_arena *arena = b->arena;
  bool is_whole = true;
  tk_values extents = {0};
  TK_EACH (size, sizes) {
    tk_extent own = tk_extent_of(arena, memref, size_at);
    TK_PUSH(arena, extents, tk_at_least_zero(b, size));
    is_whole &= tk_is_constant_equal(TK_AT(offsets, size_at), 0) &&
                tk_is_constant_equal(TK_AT(strides, size_at), 1) &&
                (tk_same_extent(own, tk_extent_of_index(arena, size)) ||
                 (own.value.ptr && tk_is(tk_definer(own.value), "arith.maxsi") &&
                  tk_same(tk_operand(tk_definer(own.value), 0), size) &&
                  tk_is_constant_equal(tk_operand(tk_definer(own.value), 1), 0)));
  }
  if (is_whole) return memref;

  const tk_values lists[] = {offsets, extents, strides};
  int rank = sizes.count;
  int64_t *literals[3], offset;
  int32_t segments[4] = {1};
  MlirAttribute arrays[3];
  tk_values operands = tk_join(b, TK_VALUES(memref), TK_NO_VALUES);
  for (int i = 0; i < TK_COUNT(lists); i++) {
    int before = operands.count;
    literals[i] = TK_NEW(arena, int64_t, rank);
    arrays[i] = mixed(b, lists[i], literals[i], &operands);
    segments[1 + i] = operands.count - before;
  }
  tk_integers layout;
  tk_strides_of(arena, tk_type(memref), &layout, &offset);
  TK_EACH (stride, layout) {
    offset = multiply_add(offset, literals[0][stride_at], stride);
    TK_AT(layout, stride_at) = multiply_add(0, literals[2][stride_at], stride);
  }
  MlirType type = mlirMemRefTypeGet(
      tk_element_type(memref), rank, literals[1],
      mlirStridedLayoutAttrGet(b->context, offset, rank, layout.items), (MlirAttribute){0});
  return TK_VALUE(b, type, "memref.subview", operands,
                  .attributes = TK_ATTRIBUTES(
                      {"operandSegmentSizes", tk_segments_attr(b, TK_COUNT(segments), segments)},
                      {"static_offsets", arrays[0]}, {"static_sizes", arrays[1]},
                      {"static_strides", arrays[2]}));
}

MlirValue tk_view_as(tk_builder *b, MlirValue memref, MlirType type, tk_values sizes) {
  MlirValue stride = arith_index(b, 1);
  tk_integers layout;
  int64_t offset, *shape = TK_NEW(b->arena, int64_t, mlirShapedTypeGetRank(type));
  tk_strides_of(b->arena, type, &layout, &offset);
  tk_values strides = {0};
  for (int d = layout.count - 1, next = sizes.count; d >= 0; d--) {
    shape[d] = mlirShapedTypeGetDimSize(type, d);
    if (TK_AT(layout, d) == TK_DYNAMIC) strides = tk_join(b, TK_VALUES(stride), strides);
    MlirValue size = shape[d] == TK_DYNAMIC ? TK_AT(sizes, --next) : arith_index(b, shape[d]);
    stride = index_mul(b, stride, size);
  }
  tk_values first = tk_join(b, TK_VALUES(memref), TK_NO_VALUES);
  if (offset == TK_DYNAMIC) TK_PUSH(b->arena, first, arith_index(b, 0));
  const int32_t segments[] = {1, first.count - 1, sizes.count, strides.count};
  return TK_VALUE(
      b, type, "memref.reinterpret_cast", tk_join(b, first, tk_join(b, sizes, strides)),
      .attributes = TK_ATTRIBUTES(
          {"operandSegmentSizes", tk_segments_attr(b, TK_COUNT(segments), segments)},
          {"static_offsets", mlirDenseI64ArrayGet(b->context, 1, &offset)},
          {"static_sizes", mlirDenseI64ArrayGet(b->context, layout.count, shape)},
          {"static_strides", mlirDenseI64ArrayGet(b->context, layout.count, layout.items)}));
}

MlirValue tk_reshaped_like(tk_builder *b, MlirValue memref, MlirOperation alloc) {
  return tk_view_as(b, memref, tk_type(tk_result(alloc, 0)), tk_operands(b->arena, alloc, 0));
}

MlirValue tk_view_with_extents(tk_builder *b, MlirValue memref, tk_values extents) {
  MlirType type = tk_type_with_extents(b->arena, tk_element_type(memref), extents);
  return tk_view_as(b, memref, type, tk_dynamic_extents(b->arena, type, extents));
}

static bool starts_at_end(tk_sizes *s, MlirOperation subview) {
  tk_slice slice = tk_slice_of(s->arena, subview);
  int64_t start, extent;
  TK_EACH (offset, slice.offsets)
    if (tk_polynomial_is_number(tk_value_of(s, offset), &start) &&
        tk_polynomial_is_number(tk_extent_value(s, tk_operand(subview, 0), offset_at), &extent) &&
        start >= extent)
      return true;
  return false;
}

// Upstream refuses such a slice, even an empty one, once canonicalize has made both numbers static.
void tk_detach_empty_views(tk_import *in) {
  tk_builder *b = in->b;
  tk_sizes sizes = tk_sizes_of(b->arena, in->function);
  tk_ops subviews = tk_collect(b->arena, in->function, "memref.subview"), empty = {0};
  TK_EACH (op, subviews)
    if (starts_at_end(&sizes, op)) TK_PUSH(b->arena, empty, op);
  TK_EACH (op, empty) {
    MlirValue view = tk_result(op, 0);
    tk_move_before(b, op);
    MlirValue nothing = tk_alloc(b, NULL, tk_element_type(view), TK_VALUES(arith_index(b, 0)));
    tk_values extents = tk_dynamic_extents(b->arena, tk_type(view), tk_emit_extents(b, view));
    tk_replace(b, op, TK_VALUES(tk_view_as(b, nothing, tk_type(view), extents)));
  }
}

// --- Loads ---------------------------------------------------------------------------------------

// For a reshape that only adds or drops extents of 1: the dimension of the higher rank that stands
// for each of the lower. NULL for any other.
static const int *kept_dimensions(tk_arena *arena, MlirOperation reshape, MlirValue higher) {
  int *kept = TK_NEW(arena, int, tk_rank(higher) + 1);
  for (int d = 0, last = -1; d < tk_rank(higher); d++) {
    int group = tk_reshape_group(reshape, d);
    if (group < 0 || (group == last && tk_static_extent(higher, d) == 1)) continue;
    if (group == last && tk_static_extent(higher, kept[group]) != 1) return NULL;
    kept[last = group] = d;
  }
  return kept;
}

bool tk_index_source(tk_builder *b, MlirOperation view, tk_values *indices) {
  MlirValue source = tk_operand(view, 0);
  if (tk_is(view, "memref.cast")) return true;
  tk_values found = {0};
  if (tk_is(view, "memref.subview")) {
    tk_slice slice = tk_slice_of(b->arena, view);
    TK_EACH (stride, slice.strides)
      if (stride.value.ptr) return false;
    TK_EACH (offset, slice.offsets) TK_PUSH(b->arena, found, tk_emit_extent(b, offset));
    TK_EACH (index, *indices) {
      int d = tk_subview_source_dimension(b->arena, view, index_at);
      MlirValue step = index_mul(b, index, tk_emit_extent(b, TK_AT(slice.strides, d)));
      TK_AT(found, d) = index_add(b, step, TK_AT(found, d));
    }
  } else if (tk_is(view, "memref.transpose")) {
    found = tk_join(b, *indices, TK_NO_VALUES);
    TK_EACH (index, *indices) TK_AT(found, tk_transposed_dimension(view, index_at)) = index;
  } else if (tk_is(view, "memref.expand_shape")) {
    const int *kept = kept_dimensions(b->arena, view, tk_result(view, 0));
    if (!kept) return false;
    for (int d = 0; d < tk_rank(source); d++) TK_PUSH(b->arena, found, TK_AT(*indices, kept[d]));
  } else if (tk_is(view, "memref.collapse_shape")) {
    const int *kept = kept_dimensions(b->arena, view, source);
    if (!kept) return false;
    for (int d = 0; d < tk_rank(source); d++) TK_PUSH(b->arena, found, arith_index(b, 0));
    TK_EACH (index, *indices) TK_AT(found, kept[index_at]) = index;
  } else {
    return false;
  }
  *indices = found;
  return true;
}

// A stage must still read its own output through the view that it writes.
static bool is_of_own_output(MlirOperation load) {
  MlirOperation stage = tk_enclosing(load, "tk.compute");
  for (int i = 0; stage.ptr && i < tk_integer_of(stage, "outputs"); i++)
    if (tk_same(tk_root_buffer(tk_operand(stage, i)), tk_root_buffer(tk_operand(load, 0))))
      return true;
  return false;
}

void tk_load_past_views(tk_import *in) {
  tk_builder *b = in->b;
  tk_ops loads = tk_collect(b->arena, in->function, "memref.load");
  TK_EACH (load, loads) {
    if (is_of_own_output(load)) continue;
    MlirValue memref = tk_operand(load, 0);
    tk_values indices = tk_operands(b->arena, load, 1);
    tk_move_before(b, load);
    while (tk_is_view(tk_definer(memref)) && tk_index_source(b, tk_definer(memref), &indices))
      memref = tk_operand(tk_definer(memref), 0);
    tk_values operands = tk_join(b, TK_VALUES(memref), indices);
    mlirOperationSetOperands(load, operands.count, operands.items);
  }
}
