// Copies as loops. Upstream's own call a library, and cannot change the elements' type.
#include "compiler/reference/steps.h"

MlirValue tk_extent_now(tk_builder *b, MlirValue tensor_or_memref, int dimension) {
  return TK_VALUE(b, b->index_type, tk_is_memref(tensor_or_memref) ? "memref.dim" : "tensor.dim",
                  TK_VALUES(tensor_or_memref, arith_index(b, dimension)));
}

// By way of f32, since no library here rounds f64 to a 16-bit type.
MlirValue tk_convert_float(tk_builder *b, MlirValue x, MlirType to) {
  if (tk_same_type(tk_type(x), to)) return x;
  to = tk_scalar_type(to);
  const char *name = tk_bit_width(tk_type(x)) < tk_bit_width(to) ? "arith.extf" : "arith.truncf";
  return tk_convert(b, name, tk_convert(b, name, x, mlirF32TypeGet(b->context)), to);
}

void tk_copy_by_loops(tk_builder *b, MlirValue from, MlirValue to) {
  MlirValue zero = arith_index(b, 0), one = arith_index(b, 1);
  tk_cursor after = b->at;
  tk_values indices = {0};
  for (int d = 0; d < tk_rank(from); d++)
    TK_PUSH(b->arena, indices,
            tk_loop_index(scf_for(b, zero, tk_extent_now(b, from, d), one, TK_NO_VALUES)));
  MlirValue element = tk_convert_float(b, memref_load(b, from, indices), tk_element_type(to));
  memref_store(b, element, to, indices);
  b->at = after;
}
