// tk.tensor_map: what Hopper's copy engine (TMA) knows of a tensor. The driver encodes it at each
// launch, so its operands are the host's, though the op stands in a kernel.
#ifndef TK_DIALECT_TENSOR_MAP_H
#define TK_DIALECT_TENSOR_MAP_H

#include "dialect/dialect.h"

// Lists start with the outermost dimension, and all numbers count the buffer's elements.
typedef struct {
  MlirValue buffer;
  MlirValue offset;   // from the buffer's first element
  tk_values sizes;    // 1 to 5
  tk_values strides;  // of all but the innermost dimension, whose stride is 1
  tk_integers box;    // the extents of one copy
  int64_t swizzle;    // in bytes: 0, 32, 64 or 128
  bool written;       // whether anything is stored through the map
} tk_tensor_map_parts;

MlirValue tk_tensor_map(tk_builder *b, tk_tensor_map_parts parts);
tk_tensor_map_parts tk_parts_of_tensor_map(tk_arena *arena, MlirOperation op);

static inline bool tk_is_tensor_map(MlirOperation op) { return tk_is(op, "tk.tensor_map"); }
static inline MlirType tk_tensor_map_type(MlirContext context) {
  return tk_bridge_named_type(context, "tensor_map");
}

#endif
