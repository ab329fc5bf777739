// Writes the elements of the parameters that have tk.constant into the module, each tensor once.
#include "compiler/module/bytecode.h"
#include "passes/analysis/signature.h"

// MLIR keeps one element of a splat, and packs i1 into bits.
static tk_span write_elements(tk_writer *w, MlirAttribute elements) {
  MlirType type = mlirAttributeGetType(elements);
  int64_t count = mlirElementsAttrGetNumElements(elements),
          size = tk_byte_size(tk_scalar_type(type));
  const char *raw = mlirDenseElementsAttrGetRawData(elements);
  bool is_bool = tk_bit_width(type) == 1;
  if (is_bool || mlirDenseElementsAttrIsSplat(elements)) {
    char *spelled = TK_NEW(w->arena, char, count *size);
    for (int64_t i = 0; i < count; i++) {
      if (is_bool)
        spelled[i] = (char)mlirDenseElementsAttrGetBoolValue(elements, i);
      else
        memcpy(spelled + (i * size), raw, (size_t)size);
    }
    raw = spelled;
  }
  return tk_write_records(w, raw, (int)(count * size), 1);
}

bool tk_write_constant(tk_assembly *p, int parameter) {
  enum { MOST_BYTES = 1 << 29 };
  tk_writer *w = p->w;
  MlirValue memref = tk_argument(tk_body(p->function), parameter);
  MlirAttribute elements = tk_argument_attribute(p->function, parameter, "tk.constant");
  int number = 0;
  while (number < w->constants.count && TK_AT(w->constants, number).elements.ptr != elements.ptr)
    number++;
  if (number == w->constants.count) {
    if (number > UINT16_MAX || tk_byte_size(tk_type(memref)) > MOST_BYTES - w->bytes.count)
      return tk_error_at(
          mlirValueGetLocation(memref),
          "a module holds at most %d constants, in %d MiB; make this one a parameter",
          UINT16_MAX + 1, MOST_BYTES >> 20);
    TK_PUSH(w->arena, w->constants, (tk_written_constant){elements, write_elements(w, elements)});
  }
  tk_span bytes = TK_AT(w->constants, number).bytes;
  int buffer = tk_passed_count(p->function) + p->temporaries++;
  tk_put(p, TK_OP_DATA, buffer, number, 0, ((int64_t)bytes.count << 32) | bytes.offset);
  tk_assign(p, memref, buffer);
  return true;
}
