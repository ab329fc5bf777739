#include "passes/graph/nibble_views.h"

#include "capi/elements.h"

static bool is_even(tk_builder *b, const tk_multiples *known, MlirValue index) {
  return tk_is_multiple(known, tk_linear_of(b->arena, index), 2);
}

static MlirValue halved(tk_builder *b, MlirValue count) {
  return index_div(b, count, arith_index(b, 2));
}

static MlirValue bytes_for(tk_builder *b, MlirValue count) {
  return halved(b, index_add(b, tk_at_least_zero(b, count), arith_index(b, 1)));
}

// Moves the values that are not constants to `operands`.
static MlirAttribute static_part(tk_builder *b, tk_values values, tk_values *operands,
                                 int32_t *dynamic_count) {
  int64_t *numbers = TK_NEW(b->arena, int64_t, values.count);
  TK_EACH (value, values) {
    if (tk_is_constant(value, &numbers[value_at])) continue;
    numbers[value_at] = TK_DYNAMIC;
    TK_PUSH(b->arena, *operands, value);
    ++*dynamic_count;
  }
  return mlirDenseI64ArrayGet(b->context, values.count, numbers);
}

static MlirValue reinterpret(tk_builder *b, tk_strided v) {
  tk_values operands = tk_join(b, TK_VALUES(v.buffer), TK_NO_VALUES);
  int32_t segments[] = {1, 0, 0, 0};
  MlirAttribute offset = static_part(b, TK_VALUES(v.offset), &operands, &segments[1]);
  MlirAttribute sizes = static_part(b, v.sizes, &operands, &segments[2]);
  MlirAttribute strides = static_part(b, v.strides, &operands, &segments[3]);
  int rank = v.sizes.count;
  int64_t *shape = TK_NEW(b->arena, int64_t, rank), *steps = TK_NEW(b->arena, int64_t, rank);
  for (int d = 0; d < rank; d++) {
    shape[d] = mlirDenseI64ArrayGetElement(sizes, d);
    steps[d] = mlirDenseI64ArrayGetElement(strides, d);
  }
  MlirAttribute none = {0};
  MlirAttribute layout =
      v.packed ? none
               : mlirStridedLayoutAttrGet(b->context, mlirDenseI64ArrayGetElement(offset, 0), rank,
                                          steps);
  return TK_VALUE(b, mlirMemRefTypeGet(tk_element_type(v.buffer), rank, shape, layout, none),
                  "memref.reinterpret_cast", .operands = operands,
                  .attributes = TK_ATTRIBUTES(
                      {"operandSegmentSizes", tk_segments_attr(b, TK_COUNT(segments), segments)},
                      {"static_offsets", offset}, {"static_sizes", sizes},
                      {"static_strides", strides}));
}

static tk_strided with_pairs_apart(tk_builder *b, tk_strided v) {
  MlirValue two = arith_index(b, 2);
  v.offset = index_mul(b, v.offset, two);
  v.sizes = tk_join(b, v.sizes, TK_VALUES(two));
  v.strides = tk_join(b, v.strides, TK_VALUES(arith_index(b, 1)));
  for (int d = 0; d + 1 < v.strides.count; d++)
    TK_AT(v.strides, d) = index_mul(b, TK_AT(v.strides, d), two);
  return v;
}

static bool has_whole_rows(tk_builder *b, const tk_strided *v, const tk_multiples *known) {
  int last = v->sizes.count - 1;
  if (last < 0 || !tk_is_constant_equal(TK_AT(v->strides, last), 1)) return false;
  for (int d = 0; d < last; d++)
    if (!is_even(b, known, TK_AT(v->strides, d))) return false;
  return is_even(b, known, v->offset);
}

static tk_strided rows_of_bytes(tk_builder *b, const tk_strided *v, bool fills_bytes) {
  tk_strided bytes = {v->buffer, halved(b, v->offset), tk_join(b, v->sizes, TK_NO_VALUES),
                      tk_join(b, v->strides, TK_NO_VALUES)};
  int last = v->sizes.count - 1;
  TK_AT(bytes.sizes, last) = bytes_for(b, TK_AT(v->sizes, last));
  bytes.packed = v->packed && (fills_bytes || !last) && tk_is_constant_equal(bytes.offset, 0);
  for (int d = last - 1; d >= 0; d--)
    TK_AT(bytes.strides, d) =
        bytes.packed ? index_mul(b, TK_AT(bytes.strides, d + 1), TK_AT(bytes.sizes, d + 1))
                     : halved(b, TK_AT(v->strides, d));
  return bytes;
}

tk_nibble_view tk_view_nibbles(tk_builder *b, MlirType element, tk_strided elements,
                               MlirValue count, const tk_multiples *known) {
  tk_nibble_view v = {element, tk_lanes(element) ? with_pairs_apart(b, elements) : elements};
  v.has_whole_rows = has_whole_rows(b, &v.scalars, known);
  if (v.has_whole_rows) {
    v.fills_bytes = is_even(b, known, TK_AT(v.scalars.sizes, v.scalars.sizes.count - 1));
    v.bytes = reinterpret(b, rows_of_bytes(b, &v.scalars, v.fills_bytes));
    return v;
  }
  MlirValue zero = arith_index(b, 0), one = arith_index(b, 1);
  MlirValue size = tk_lanes(element) ? count : bytes_for(b, count);
  v.bytes =
      reinterpret(b, (tk_strided){elements.buffer, zero, TK_VALUES(size), TK_VALUES(one), true});
  return v;
}

// --- Elements ------------------------------------------------------------------------------------

typedef struct {
  tk_values indices;  // of a byte
  MlirValue shift;    // an i8
} place;

static place place_of(tk_builder *b, const tk_nibble_view *v, tk_values indices) {
  place p = {tk_join(b, indices, TK_NO_VALUES)};
  if (tk_lanes(v->element)) TK_PUSH(b->arena, p.indices, arith_index(b, 0));
  if (!v->has_whole_rows)
    p.indices = tk_join(b, TK_VALUES(tk_linearize(b, &v->scalars, p.indices)), TK_NO_VALUES);
  MlirValue *last = &TK_AT(p.indices, p.indices.count - 1), scalar = *last;
  *last = tk_binary_int(b, "arith.floordivsi", scalar, 2);
  MlirValue half = tk_binary(b, "arith.subi", scalar, tk_binary_int(b, "arith.muli", *last, 2));
  p.shift = tk_convert(b, "arith.index_cast", tk_binary_int(b, "arith.muli", half, TK_NIBBLE_BITS),
                       tk_integer_type(b, 8));
  return p;
}

static MlirValue low_half(tk_builder *b, MlirValue byte, MlirType scalar) {
  MlirValue bits = tk_binary_int(b, "arith.andi", byte, TK_NIBBLE_MASK);
  bits = tk_convert(b, "arith.trunci", bits, tk_integer_type(b, TK_NIBBLE_BITS));
  return tk_convert(b, "arith.bitcast", bits, scalar);
}

static MlirValue in_byte(tk_builder *b, MlirValue scalar) {
  MlirValue bits = tk_convert(b, "arith.bitcast", scalar, tk_integer_type(b, TK_NIBBLE_BITS));
  return tk_convert(b, "arith.extui", bits, tk_integer_type(b, 8));
}

MlirValue tk_join_nibbles(tk_builder *b, MlirValue low, MlirValue high) {
  low = in_byte(b, low);
  high = tk_binary_int(b, "arith.shli", in_byte(b, high), TK_NIBBLE_BITS);
  return tk_binary(b, "arith.ori", low, high);
}

// Sets the byte to (old & kept) | added, and gives the old one.
static MlirValue update_atomically(tk_builder *b, MlirValue bytes, tk_values indices,
                                   MlirValue kept, MlirValue added) {
  MlirType byte = tk_element_type(bytes);
  MlirBlock body = tk_new_block(b, TK_TYPES(byte));
  MlirOperation atomic =
      TK_OP(b, "memref.generic_atomic_rmw", tk_join(b, TK_VALUES(bytes), indices), TK_TYPES(byte),
            .regions = 1, .blocks = {body});
  tk_builder inside = *b;
  tk_move_to_start(&inside, body);
  MlirValue rest = tk_binary(&inside, "arith.andi", tk_argument(body, 0), kept);
  TK_OP(&inside, "memref.atomic_yield", TK_VALUES(tk_binary(&inside, "arith.ori", rest, added)));
  return tk_result(atomic, 0);
}

MlirValue tk_load_nibbles(tk_builder *b, const tk_nibble_view *v, tk_values indices,
                          bool is_shared) {
  place p = place_of(b, v, indices);
  MlirType scalar = tk_scalar_type(v->element);
  MlirValue byte;
  if (is_shared && !tk_lanes(v->element)) {
    MlirValue all = arith_int(b, tk_element_type(v->bytes), -1);
    byte = update_atomically(b, v->bytes, p.indices, all, arith_zero(b, tk_type(all)));
  } else {
    byte = memref_load(b, v->bytes, p.indices);
  }
  if (!tk_lanes(v->element)) return low_half(b, tk_binary(b, "arith.shrui", byte, p.shift), scalar);
  MlirValue low = low_half(b, byte, scalar);
  MlirValue high = low_half(b, tk_binary_int(b, "arith.shrui", byte, TK_NIBBLE_BITS), scalar);
  return vector_from_elements(b, TK_VALUES(low, high));
}

void tk_store_nibbles(tk_builder *b, const tk_nibble_view *v, MlirValue element, tk_values indices,
                      bool is_shared) {
  place p = place_of(b, v, indices);
  if (tk_lanes(v->element)) {
    MlirValue low = vector_extract(b, element, 0), high = vector_extract(b, element, 1);
    memref_store(b, tk_join_nibbles(b, low, high), v->bytes, p.indices);
    return;
  }
  MlirValue added = tk_binary(b, "arith.shli", in_byte(b, element), p.shift);
  MlirValue high_half = arith_int(b, tk_type(added), TK_NIBBLE_MASK << TK_NIBBLE_BITS);
  MlirValue kept = tk_binary(b, "arith.shrui", high_half, p.shift);
  if (is_shared) {
    update_atomically(b, v->bytes, p.indices, kept, added);
    return;
  }
  MlirValue rest = tk_binary(b, "arith.andi", memref_load(b, v->bytes, p.indices), kept);
  memref_store(b, tk_binary(b, "arith.ori", rest, added), v->bytes, p.indices);
}
