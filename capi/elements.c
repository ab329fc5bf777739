#include "capi/elements.h"

#include <math.h>

static bool (*const is_float[TK_ELEMENT_COUNT])(MlirType) = {
    [TK_ELEMENT_F4E2M1] = mlirTypeIsAFloat4E2M1FN,
    [TK_ELEMENT_F8E4M3] = mlirTypeIsAFloat8E4M3FN,
    [TK_ELEMENT_F8E5M2] = mlirTypeIsAFloat8E5M2,
    [TK_ELEMENT_F8E8M0] = mlirTypeIsAFloat8E8M0FNU,
    [TK_ELEMENT_F16] = mlirTypeIsAF16,
    [TK_ELEMENT_BF16] = mlirTypeIsABF16,
    [TK_ELEMENT_F32] = mlirTypeIsAF32,
    [TK_ELEMENT_F64] = mlirTypeIsAF64,
};

const tk_element *tk_element_of(MlirType type) {
  type = tk_scalar_type(type);
  bool is_integer =
      mlirTypeIsAIndex(type) || (mlirTypeIsAInteger(type) && mlirIntegerTypeIsSignless(type));
  int bits = tk_bit_width(type);
  if (is_integer && bits == 1) return &tk_elements[TK_ELEMENT_I1];
  for (int id = TK_ELEMENT_COUNT - 1; id > TK_ELEMENT_I1; id--)
    if (tk_elements[id].bits == bits && (is_float[id] ? is_float[id](type) : is_integer))
      return &tk_elements[id];
  return NULL;
}

MlirType tk_memref_with_element(tk_arena *arena, MlirType memref, MlirType element) {
  int rank = (int)mlirShapedTypeGetRank(memref);
  int64_t *shape = TK_NEW(arena, int64_t, rank);
  for (int d = 0; d < rank; d++) shape[d] = mlirShapedTypeGetDimSize(memref, d);
  return mlirMemRefTypeGet(element, rank, shape, mlirMemRefTypeGetLayout(memref),
                           mlirMemRefTypeGetMemorySpace(memref));
}

double tk_float_limit(MlirType type, bool is_highest) {
  const tk_element *e = tk_element_of(type);
  if (!e || e->kind == TK_KIND_IEEE) return is_highest ? INFINITY : -INFINITY;
  if (e->kind == TK_KIND_POWER && !is_highest) return tk_decode_float(e, 0);
  double greatest = tk_decode_float(e, tk_overflow_bits(e) - (e->kind != TK_KIND_FINITE));
  return is_highest ? greatest : -greatest;
}
