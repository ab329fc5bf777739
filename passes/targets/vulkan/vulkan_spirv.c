#include "passes/targets/vulkan/vulkan_spirv.h"

MlirType spirv_type(tk_builder *b, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = tk_vformat(b->arena, format, arguments);
  va_end(arguments);
  return mlirTypeParseGet(b->context, tk_ref(text));
}

// Declares the symbol ahead of the kernel at the cursor, unless an earlier kernel has.
static MlirAttribute declare(tk_builder *b, const char *op, const char *name,
                             tk_attributes attributes) {
  MlirOperation inside = mlirBlockGetParentOperation(b->at.block);
  MlirOperation kernel = tk_is(inside, "gpu.func") ? inside : tk_enclosing(inside, "gpu.func");
  if (!tk_lookup(tk_parent(kernel), name).ptr) {
    tk_builder outside = *b;
    tk_move_before(&outside, kernel);
    tk_set(TK_OP(&outside, op, .attributes = attributes), "sym_name",
           tk_string_attr(b->context, name));
  }
  return mlirFlatSymbolRefAttrGet(b->context, tk_ref(name));
}

MlirValue spirv_global(tk_builder *b, const char *name, MlirType pointer,
                       tk_attributes decorations) {
  tk_attributes attributes = {0};
  TK_PUSH(b->arena, attributes, (tk_named){"type", mlirTypeAttrGet(pointer)});
  TK_EACH (decoration, decorations) TK_PUSH(b->arena, attributes, decoration);
  MlirAttribute symbol = declare(b, "spirv.GlobalVariable", name, attributes);
  return TK_VALUE(b, pointer, "spirv.mlir.addressof",
                  .attributes = TK_ATTRIBUTES({"variable", symbol}));
}

MlirValue spirv_specialization(tk_builder *b, const char *name, int id) {
  MlirType i32 = tk_integer_type(b, 32);
  MlirAttribute symbol = declare(b, "spirv.SpecConstant", name,
                                 TK_ATTRIBUTES({"spec_id", mlirIntegerAttrGet(i32, id)},
                                               {"default_value", mlirIntegerAttrGet(i32, 0)}));
  return TK_VALUE(b, i32, "spirv.mlir.referenceof",
                  .attributes = TK_ATTRIBUTES({"spec_const", symbol}));
}

MlirValue spirv_element(tk_builder *b, MlirValue array, MlirValue index, MlirType element,
                        const char *storage) {
  MlirType i32 = tk_integer_type(b, 32);
  MlirType pointer = spirv_type(b, "!spirv.ptr<%s, %s>", tk_spell(element).text, storage);
  if (tk_equal(storage, "Workgroup") || tk_equal(storage, "Function"))
    return TK_VALUE(b, pointer, "spirv.AccessChain", TK_VALUES(array, index));
  MlirValue member = TK_VALUE(b, i32, "spirv.Constant",
                              .attributes = TK_ATTRIBUTES({"value", mlirIntegerAttrGet(i32, 0)}));
  return TK_VALUE(b, pointer, "spirv.AccessChain", TK_VALUES(array, member, index));
}

MlirValue spirv_load(tk_builder *b, MlirValue pointer, MlirType type) {
  return TK_VALUE(b, type, "spirv.Load", TK_VALUES(pointer));
}

MlirValue spirv_vector(tk_builder *b, tk_values lanes) {
  return TK_VALUE(b, tk_vector_type(lanes.count, tk_type(TK_AT(lanes, 0))),
                  "spirv.CompositeConstruct", lanes);
}

MlirValue tk_index_as_integer(tk_builder *b, MlirValue index, int bits) {
  MlirOperation cast = tk_definer(index);
  MlirType type = tk_integer_type(b, bits);
  if (!tk_starts_with(tk_name(cast), "arith.index_cast"))
    return tk_convert(b, "arith.index_cast", index, type);
  MlirValue source = tk_operand(cast, 0);
  const char *extension = tk_is(cast, "arith.index_cast") ? "arith.extsi" : "arith.extui";
  return tk_convert(b, tk_bit_width(tk_type(source)) > bits ? "arith.trunci" : extension, source,
                    type);
}
