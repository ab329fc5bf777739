// From MLIR's types to the table of element types.
#ifndef TK_CAPI_ELEMENTS_H
#define TK_CAPI_ELEMENTS_H

#include "base/elements.h"
#include "capi/ir.h"

// The row of a scalar, or of the scalars in a vector or a memref; i64's for index. NULL if tk has
// no such type.
const tk_element *tk_element_of(MlirType type);

static inline bool tk_has_nibbles(MlirType type) { return tk_bit_width(type) == TK_NIBBLE_BITS; }

// The highest or the lowest value of a float type, which is finite in the narrowest ones.
double tk_float_limit(MlirType type, bool is_highest);

// A memref like this one, with other elements.
MlirType tk_memref_with_element(tk_arena *arena, MlirType memref, MlirType element);

#endif
