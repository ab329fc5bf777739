// What a sort moves. A number becomes a signed integer with the same order, so one code sorts every
// type in either direction:
//   -inf  -1.0  -0.0  0.0  1.0  inf  NaN
//   -0x7f800000  -0x3f800000  0  0  0x3f800000  0x7f800000  0x7fffffff
#include "passes/sorts/sorter.h"

enum { POSITION_BITS = 32 };

MlirType tk_key_type(const tk_sorter *s) {
  return tk_integer_type(s->b, tk_bit_width(tk_type(s->plain.key)) > 32 ? 64 : 32);
}

void tk_choose_items(tk_sorter *s, bool may_pack) {
  tk_builder *b = s->b;
  tk_comparison c = tk_comparison_of(b->arena, tk_body(s->op));
  if (tk_same(c.key, tk_argument(tk_body(s->op), 0))) s->plain = c;
  s->is_packed = may_pack && s->plain.key.ptr && tk_bit_width(tk_key_type(s)) == 32;
  if (s->is_packed) {
    TK_PUSH(b->arena, s->item, tk_integer_type(b, 64));
    return;
  }
  if (s->plain.key.ptr)
    TK_PUSH(b->arena, s->item, tk_key_type(s));
  else
    TK_EACH (keys, s->keys) TK_PUSH(b->arena, s->item, tk_element_type(keys));
  TK_PUSH(b->arena, s->item, tk_integer_type(b, POSITION_BITS));
}

static MlirValue encode_float(tk_builder *b, MlirValue x, MlirType type) {
  bool is_double = tk_bit_width(type) == 64;
  int64_t greatest = is_double ? INT64_MAX : INT32_MAX;
  int64_t infinity = is_double ? INT64_C(0x7ff) << 52 : INT64_C(0xff) << 23;
  if (!is_double) x = tk_convert(b, "arith.extf", x, mlirF32TypeGet(b->context));
  MlirValue bits = tk_convert(b, "arith.bitcast", x, type);
  MlirValue size = tk_binary_int(b, "arith.andi", bits, greatest);
  MlirValue sign = tk_binary_int(b, "arith.shrsi", bits, tk_bit_width(type) - 1);
  MlirValue key = tk_binary(b, "arith.subi", tk_binary(b, "arith.xori", size, sign), sign);
  MlirValue is_nan = arith_cmpi_int(b, TK_SGT, size, infinity);
  return arith_select(b, is_nan, arith_int(b, type, greatest), key);
}

static MlirValue encode_integer(tk_builder *b, MlirValue x, MlirType type, bool is_unsigned) {
  int bits = tk_bit_width(type);
  if (tk_bit_width(tk_type(x)) < bits)
    return tk_convert(b, is_unsigned ? "arith.extui" : "arith.extsi", x, type);
  x = tk_convert(b, "arith.index_cast", x, type);
  return is_unsigned ? tk_binary_int(b, "arith.xori", x, bits == 64 ? INT64_MIN : INT32_MIN) : x;
}

MlirValue tk_read_key(const tk_sorter *s, tk_values row, MlirValue position) {
  tk_builder *b = s->b;
  MlirValue x = memref_load(b, TK_AT(s->keys, 0), tk_join(b, row, TK_VALUES(position)));
  x = mlirTypeIsAFloat(tk_type(x)) ? encode_float(b, x, tk_key_type(s))
                                   : encode_integer(b, x, tk_key_type(s), s->plain.is_unsigned);
  return s->plain.is_descending ? tk_binary_int(b, "arith.xori", x, -1) : x;
}

static tk_item with_position(const tk_sorter *s, tk_values keys, MlirValue position) {
  MlirType type = tk_integer_type(s->b, POSITION_BITS);
  return tk_join(s->b, keys, TK_VALUES(tk_convert(s->b, "arith.index_cast", position, type)));
}

tk_item tk_make_item(const tk_sorter *s, MlirValue key, MlirValue position) {
  tk_builder *b = s->b;
  if (!s->is_packed) return with_position(s, TK_VALUES(key), position);
  MlirValue high = tk_convert(b, "arith.extui", key, TK_AT(s->item, 0));
  high = tk_binary_int(b, "arith.shli", high, POSITION_BITS);
  MlirValue low = tk_convert(b, "arith.index_cast", position, tk_type(high));
  return tk_join(b, TK_VALUES(tk_binary(b, "arith.ori", high, low)), TK_NO_VALUES);
}

tk_item tk_read_item(const tk_sorter *s, tk_values row, MlirValue position) {
  tk_builder *b = s->b;
  if (s->plain.key.ptr) return tk_make_item(s, tk_read_key(s, row, position), position);
  tk_values values = {0};
  TK_EACH (keys, s->keys)
    TK_PUSH(b->arena, values, memref_load(b, keys, tk_join(b, row, TK_VALUES(position))));
  return with_position(s, values, position);
}

MlirValue tk_key_of_item(const tk_sorter *s, tk_item item) {
  if (!s->is_packed) return TK_AT(item, 0);
  MlirValue high = tk_binary_int(s->b, "arith.shrui", TK_AT(item, 0), POSITION_BITS);
  return tk_convert(s->b, "arith.trunci", high, tk_key_type(s));
}

static MlirValue compare_keys(const tk_sorter *s, tk_item x, tk_item y) {
  tk_builder *b = s->b;
  if (s->plain.key.ptr) return arith_cmpi(b, TK_SLT, TK_AT(x, 0), TK_AT(y, 0));
  tk_map map = {0};
  for (int i = 0; i < s->keys.count; i++) {
    tk_map_value(b, &map, tk_argument(tk_body(s->op), i), TK_AT(x, i));
    tk_map_value(b, &map, tk_argument(tk_body(s->op), s->keys.count + i), TK_AT(y, i));
  }
  tk_values yielded = tk_clone_block(b, tk_body(s->op), &map);
  return TK_AT(yielded, 0);
}

// Asking both ways lets a comparator say either "less" or "no greater".
MlirValue tk_is_before(const tk_sorter *s, tk_item x, tk_item y) {
  tk_builder *b = s->b;
  MlirValue forwards = compare_keys(s, x, y);
  if (s->is_packed) return forwards;
  MlirValue is_tie = s->plain.key.ptr ? arith_cmpi(b, TK_EQ, TK_AT(x, 0), TK_AT(y, 0))
                                      : arith_cmpi(b, TK_EQ, forwards, compare_keys(s, y, x));
  MlirValue is_earlier = arith_cmpi(b, TK_SLT, TK_AT(x, x.count - 1), TK_AT(y, y.count - 1));
  return arith_select(b, is_tie, is_earlier, forwards);
}

tk_item tk_select_item(const tk_sorter *s, MlirValue condition, tk_item yes, tk_item no) {
  tk_item chosen = {0};
  TK_EACH (value, yes)
    TK_PUSH(s->b->arena, chosen, arith_select(s->b, condition, value, TK_AT(no, value_at)));
  return chosen;
}

tk_values tk_alloc_items(const tk_sorter *s, const char *space, MlirValue count) {
  tk_values buffers = {0};
  TK_EACH (type, s->item)
    TK_PUSH(s->b->arena, buffers, tk_alloc(s->b, space, type, TK_VALUES(count)));
  return buffers;
}

tk_item tk_load_item(const tk_sorter *s, tk_values buffers, MlirValue at) {
  tk_item item = {0};
  TK_EACH (buffer, buffers) TK_PUSH(s->b->arena, item, memref_load(s->b, buffer, TK_VALUES(at)));
  return item;
}

void tk_store_item(const tk_sorter *s, tk_item item, tk_values buffers, MlirValue at) {
  TK_EACH (buffer, buffers) memref_store(s->b, TK_AT(item, buffer_at), buffer, TK_VALUES(at));
}

void tk_write_position(const tk_sorter *s, tk_item item, tk_values row, MlirValue at) {
  tk_builder *b = s->b;
  MlirValue position =
      tk_convert(b, "arith.trunci", TK_AT(item, item.count - 1), tk_element_type(s->order));
  memref_store(b, position, s->order, tk_join(b, row, TK_VALUES(at)));
}
