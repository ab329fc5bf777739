// A parameter of 4-bit elements, once --tk-lower-nibbles has given it the type of its bytes.
//   %W: memref<8x6xi8> {tk.nibbles = {element = i4}}
// Its extents and strides still count the 4-bit elements, so only its views are ever accessed.
#ifndef TK_DIALECT_NIBBLES_H
#define TK_DIALECT_NIBBLES_H

#include "capi/elements.h"

#define TK_NIBBLES "tk.nibbles"

// The type that the caller passes.
MlirType tk_declared_type(tk_arena *arena, MlirOperation function, int parameter);

#endif
