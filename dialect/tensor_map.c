// tk.tensor_map. Its operands are the buffer, the offset, the sizes and then the strides.
#include "dialect/tensor_map.h"

#include "dialect/op_def.h"

#include <tk/abi.h>

MlirValue tk_tensor_map(tk_builder *b, tk_tensor_map_parts parts) {
  tk_values operands =
      tk_join(b, TK_VALUES(parts.buffer, parts.offset), tk_join(b, parts.sizes, parts.strides));
  MlirAttribute written = parts.written ? mlirUnitAttrGet(b->context) : (MlirAttribute){0};
  return TK_VALUE(b, tk_tensor_map_type(b->context), "tk.tensor_map", operands,
                  .attributes = TK_ATTRIBUTES(
                      {"box", mlirDenseI64ArrayGet(b->context, parts.box.count, parts.box.items)},
                      {"swizzle", tk_i64_attr(b->context, parts.swizzle)}, {"written", written}));
}

tk_tensor_map_parts tk_parts_of_tensor_map(tk_arena *arena, MlirOperation op) {
  tk_tensor_map_parts parts = {.buffer = tk_operand(op, 0),
                               .offset = tk_operand(op, 1),
                               .box = tk_integers_of(arena, op, "box"),
                               .swizzle = tk_integer_of(op, "swizzle"),
                               .written = tk_has(op, "written")};
  for (int i = 2; i < tk_operand_count(op); i++) {
    tk_values *list = parts.sizes.count < parts.box.count ? &parts.sizes : &parts.strides;
    TK_PUSH(arena, *list, tk_operand(op, i));
  }
  return parts;
}

static tk_ssa_names parse_list(tk_parser *p, tk_arena *arena, const char *keyword) {
  tk_expect(p, keyword);
  tk_expect(p, "(");
  tk_ssa_names names = tk_parse_names(p, arena);
  tk_expect(p, ")");
  return names;
}

// tk.tensor_map %A[%offset] sizes(%m, %k) strides(%k) box [128, 64] swizzle 128 [written] : T
void tk_parse_tensor_map(tk_parser *p, tk_arena *arena) {
  MlirContext context = tk_parser_context(p);
  tk_ssa_name buffer = tk_expect_name(p, "a memref, as in %A[%offset]");
  tk_expect(p, "[");
  tk_ssa_name offset = tk_expect_name(p, "an offset");
  tk_expect(p, "]");
  tk_ssa_names sizes = parse_list(p, arena, "sizes");
  tk_ssa_names strides = parse_list(p, arena, "strides");
  tk_expect(p, "box");
  tk_expect(p, "[");
  tk_integers box = {0};
  do TK_PUSH(arena, box, tk_expect_integer(p, "an integer"));
  while (tk_accept(p, ","));
  tk_expect(p, "]");
  if (box.count != sizes.count) tk_parser_fail(p, "expected an extent of the box for each size");
  tk_parsed_attribute(p, "box", mlirDenseI64ArrayGet(context, box.count, box.items));
  tk_expect(p, "swizzle");
  tk_parsed_attribute(p, "swizzle", tk_i64_attr(context, tk_expect_integer(p, "an integer")));
  if (tk_accept(p, "written")) tk_parsed_attribute(p, "written", mlirUnitAttrGet(context));
  tk_expect(p, ":");
  tk_parsed_operand(p, buffer, tk_parse_type(p));
  tk_parsed_operand(p, offset, mlirIndexTypeGet(context));
  TK_EACH (size, sizes) tk_parsed_operand(p, size, mlirIndexTypeGet(context));
  TK_EACH (stride, strides) tk_parsed_operand(p, stride, mlirIndexTypeGet(context));
  tk_parsed_result(p, tk_tensor_map_type(context));
}

void tk_print_tensor_map(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_tensor_map_parts parts = tk_parts_of_tensor_map(arena, op);
  tk_print_text(p, " ");
  tk_print_value(p, parts.buffer);
  tk_print_text(p, "[");
  tk_print_value(p, parts.offset);
  tk_print_text(p, "] sizes(");
  tk_print_values(p, parts.sizes);
  tk_print_text(p, ") strides(");
  tk_print_values(p, parts.strides);
  TK_EACH (extent, parts.box) {
    tk_print_text(p, extent_at ? ", " : ") box [");
    tk_print_integer(p, extent);
  }
  tk_print_text(p, "] swizzle ");
  tk_print_integer(p, parts.swizzle);
  tk_print_text(p, parts.written ? " written : " : " : ");
  tk_print_type(p, tk_type(parts.buffer));
}

// What cuTensorMapEncodeTiled asks of the arguments that are known here.
static bool verify_box(MlirOperation op, const tk_tensor_map_parts *parts) {
  MlirType element = tk_element_type(parts->buffer);
  int bits = mlirTypeIsAInteger(element) || mlirTypeIsAFloat(element) ? tk_bit_width(element) : 0;
  if (bits != 1 && bits != 8 && bits != 16 && bits != 32)  // an i1 is stored in a byte
    return tk_error(op, "a tensor map's elements take 1, 2 or 4 bytes, which %s does not",
                    tk_spell(element).text);
  TK_EACH (extent, parts->box)
    if (extent < 1 || extent > TK_MAX_BOX_EXTENT)
      return tk_error(op, "each extent of a tensor map's box is from 1 to %d", TK_MAX_BOX_EXTENT);
  int64_t swizzle = parts->swizzle, row = TK_AT(parts->box, parts->box.count - 1) * bits / 8;
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
    return tk_error(op, "a tensor map's swizzle is 0, 32, 64 or 128");
  return (row % TK_MAP_GRAIN == 0 && (!swizzle || row <= swizzle)) ||
         tk_error(op,
                  "a row of this box has %lld bytes; it must have a multiple of %d, and no more "
                  "than its swizzle if it has one",
                  (long long)row, TK_MAP_GRAIN);
}

bool tk_verify_tensor_map(MlirOperation op, tk_arena *arena) {
  tk_tensor_map_parts parts = tk_parts_of_tensor_map(arena, op);
  bool valid =
      tk_is_memref(parts.buffer) && parts.box.count <= TK_MAX_MAP_RANK &&
      parts.sizes.count == parts.box.count && parts.strides.count == parts.box.count - 1 &&
      tk_same_type(tk_type(tk_result(op, 0)), tk_tensor_map_type(mlirOperationGetContext(op)));
  for (int i = 1; i < tk_operand_count(op); i++) valid &= tk_is_index(tk_operand(op, i));
  if (!valid)
    return tk_error(op,
                    "tk.tensor_map takes a memref, an offset, 1 to %d sizes and a stride for all "
                    "but the last, and gives a !tk.tensor_map",
                    TK_MAX_MAP_RANK);
  if (!tk_find_around(op, tk_is_block_loop).ptr && !tk_enclosing(op, "gpu.func").ptr)
    return tk_error(op, "tk.tensor_map must stand in a loop that is bound to blocks");
  if (tk_enclosing(op, "tk.compute").ptr || tk_find_around(op, tk_is_vectorized_loop).ptr)
    return tk_error(op, "tk.tensor_map must stand outside stages and vectorized loops");
  return verify_box(op, &parts);
}
