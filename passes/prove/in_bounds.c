#include "passes/prove/in_bounds.h"

#include "passes/analysis/extent.h"
#include "passes/analysis/linear.h"

static MlirValue extent_of(tk_builder *b, MlirValue memref, int dimension) {
  return tk_at_least_zero(b, tk_dim(b, memref, dimension));
}

// --- Accesses ------------------------------------------------------------------------------------

MlirValue tk_index_as_loaded(tk_builder *b, MlirValue index) {
  MlirOperation op = tk_definer(index);
  if (tk_is(op, "memref.load"))
    return tk_convert(b, "arith.index_cast", index, tk_integer_type(b, 64));
  bool is_cast = tk_is(op, "arith.index_cast") && tk_bit_width(tk_type(tk_operand(op, 0))) >= 32;
  return is_cast ? tk_operand(op, 0) : index;
}

// As an unsigned number, a negative index is above every extent. That takes an extent of at most
// 2^31 for an i32.
static MlirValue is_below(tk_builder *b, MlirValue index, MlirValue extent) {
  index = tk_index_as_loaded(b, index);
  if (tk_bit_width(tk_type(index)) == 64)
    return arith_cmpi(b, TK_ULT, index, tk_convert(b, "arith.index_cast", extent, tk_type(index)));
  MlirValue last = index_sub(b, extent, arith_index(b, 1));
  last = index_min(b, last, arith_index(b, INT32_MAX));
  last = tk_convert(b, "arith.index_cast", last, tk_type(index));
  return arith_cmpi(b, TK_ULT, index, tk_binary_int(b, "arith.addi", last, 1));
}

// After its indices, a masked access has a mask and its data; a gather or scatter has its offsets
// before those.
static MlirValue lanes_fit(tk_builder *b, MlirOperation op, MlirValue base, MlirValue extent) {
  tk_access access = tk_access_of(op);
  int last = tk_operand_count(op) - 1;
  int extras = last + 1 - access.first_index - tk_rank(access.memref);
  MlirValue data = access.reads ? tk_result(op, 0) : tk_operand(op, extras ? last : 0);
  MlirValue indices = vector_broadcast(b, tk_lanes(tk_type(data)), base);
  MlirValue offsets =
      extras == 3 ? tk_convert(b, "arith.index_cast", tk_operand(op, last - 2), b->index_type)
                  : TK_VALUE(b, tk_type(indices), "vector.step");
  indices = tk_binary(b, "arith.addi", indices, offsets);
  MlirValue fit =
      arith_cmpi(b, TK_ULT, indices, vector_broadcast(b, tk_lanes(tk_type(data)), extent));
  if (extras) fit = arith_select(b, tk_operand(op, last - 1), fit, arith_int(b, tk_type(fit), 1));
  return vector_reduction(b, "and", fit);
}

MlirValue tk_index_fits(tk_builder *b, MlirOperation access, int dimension) {
  tk_access place = tk_access_of(access);
  MlirValue index = tk_operand(access, place.first_index + dimension);
  MlirValue extent = extent_of(b, place.memref, dimension);
  bool has_lanes = tk_starts_with(tk_name(access), "vector.") &&
                   !tk_lanes(tk_element_type(place.memref)) &&
                   dimension == tk_rank(place.memref) - 1;
  return has_lanes ? lanes_fit(b, access, index, extent) : is_below(b, index, extent);
}

// --- Views ---------------------------------------------------------------------------------------

// How far a view can still go on from the elements that it has so far, downwards and upwards.
typedef struct {
  MlirValue fits, below, above;
} room;

static room start_at(tk_builder *b, MlirValue first, MlirValue count) {
  MlirValue fits = arith_cmpi(b, TK_ULT, first, count);
  return (room){fits, first, index_sub(b, index_sub(b, count, arith_index(b, 1)), first)};
}

// Dividing the room cannot overflow, as multiplying the stride could.
static void take_room(tk_builder *b, room *r, MlirValue *side, MlirValue steps, MlirValue stride) {
  if (tk_is_constant_equal(stride, 0)) return;
  MlirValue most = index_div(b, *side, index_max(b, stride, arith_index(b, 1)));
  MlirValue fits = arith_cmpi(b, TK_ULE, steps, most);
  if (tk_range_of(stride).low <= 0)
    fits = tk_binary(b, "arith.ori", fits, arith_cmpi_int(b, TK_EQ, stride, 0));
  r->fits = tk_and(b, r->fits, fits);
  *side = index_sub(b, *side, index_mul(b, steps, stride));
}

static void spread(tk_builder *b, room *r, tk_extent size, tk_extent stride) {
  MlirValue steps = index_sub(b, tk_emit_extent(b, size), arith_index(b, 1));
  MlirValue step = tk_emit_extent(b, stride), zero = arith_index(b, 0);
  take_room(b, r, &r->above, steps, index_max(b, step, zero));
  if (tk_range_of(step).low >= 0) return;
  step = index_max(b, step, arith_index(b, -INT64_MAX));
  take_room(b, r, &r->below, steps, index_max(b, index_sub(b, zero, step), zero));
}

static MlirValue subview_fits(tk_builder *b, MlirOperation op) {
  tk_slice slice = tk_slice_of(b->arena, op);
  MlirValue fits = {0};
  TK_EACH (offset, slice.offsets) {
    MlirValue first = tk_emit_extent(b, offset);
    room r = start_at(b, first, extent_of(b, tk_operand(op, 0), offset_at));
    spread(b, &r, TK_AT(slice.sizes, offset_at), TK_AT(slice.strides, offset_at));
    fits = tk_and(b, fits, r.fits);
  }
  return fits;
}

// From the buffer's lowest element to its highest, gaps included.
static MlirValue reinterpretation_fits(tk_builder *b, MlirOperation op) {
  MlirValue buffer = tk_root_buffer(tk_operand(op, 0)), zero = arith_index(b, 0);
  int rank = tk_rank(buffer);
  tk_types results = {0};  // the base, the offset, the sizes and the strides
  TK_PUSH(b->arena, results, tk_memref_type(tk_element_type(buffer), 0, NULL, (MlirAttribute){0}));
  for (int i = 0; i <= 2 * rank; i++) TK_PUSH(b->arena, results, b->index_type);
  MlirOperation layout = TK_OP(b, "memref.extract_strided_metadata", TK_VALUES(buffer), results);
  MlirValue low = zero, count = arith_index(b, 1), has_some = {0};
  for (int d = 0; d < rank; d++) {
    MlirValue extent = tk_dim(b, buffer, d);
    has_some = tk_and(b, has_some, arith_cmpi_int(b, TK_SGT, extent, 0));
    MlirValue steps = index_sub(b, extent, arith_index(b, 1));
    MlirValue reach = index_mul(b, steps, tk_result(layout, 2 + rank + d));
    low = index_add(b, low, index_min(b, reach, zero));
    count = index_add(b, count, index_max(b, reach, zero));
  }
  tk_slice slice = tk_slice_of(b->arena, op);
  MlirValue first = index_sub(b, tk_emit_extent(b, TK_AT(slice.offsets, 0)), low);
  room r = start_at(b, first, index_sub(b, count, low));
  TK_EACH (size, slice.sizes) spread(b, &r, size, TK_AT(slice.strides, size_at));
  return tk_and(b, has_some, r.fits);
}

// A cast is an expansion with one extent in each group.
static MlirValue expansion_fits(tk_builder *b, MlirOperation op, tk_values extents) {
  MlirValue source = tk_operand(op, 0), fits = {0};
  for (int d = 0; d < tk_rank(source); d++) {
    MlirValue left = extent_of(b, source, d);
    TK_EACH (extent, extents)
      if ((tk_is(op, "memref.cast") ? extent_at : tk_reshape_group(op, extent_at)) == d)
        left = index_div(b, left, index_max(b, extent, arith_index(b, 1)));
    fits = tk_and(b, fits, arith_cmpi_int(b, TK_SGT, left, 0));
  }
  return fits;
}

// They cannot be asked of the view itself, which comes after the cursor.
static tk_values extents_of_view(tk_builder *b, MlirOperation op) {
  tk_values values = {0};
  MlirValue view = tk_result(op, 0);
  for (int d = 0; tk_is(op, "memref.cast") && d < tk_rank(view); d++)
    TK_PUSH(b->arena, values,
            tk_dim(b, tk_static_extent(view, d) == TK_DYNAMIC ? tk_operand(op, 0) : view, d));
  if (tk_is(op, "memref.cast")) return values;
  tk_extents extents = tk_is(op, "memref.expand_shape") ? tk_expanded_extents(b->arena, op)
                                                        : tk_slice_of(b->arena, op).sizes;
  TK_EACH (extent, extents) TK_PUSH(b->arena, values, tk_emit_extent(b, extent));
  return values;
}

MlirValue tk_view_fits(tk_builder *b, MlirOperation view) {
  tk_values extents = extents_of_view(b, view);
  MlirValue fits = tk_is(view, "memref.subview")            ? subview_fits(b, view)
                   : tk_is(view, "memref.reinterpret_cast") ? reinterpretation_fits(b, view)
                                                            : expansion_fits(b, view, extents);
  TK_EACH (extent, extents)
    if (tk_range_of(extent).low <= 0)
      fits = tk_binary(b, "arith.ori", fits, arith_cmpi_int(b, TK_SLE, extent, 0));
  return fits;
}
