// Where the elements of a memref lie in its buffer, as index values that are emitted at the cursor.
#ifndef TK_PASSES_ANALYSIS_STRIDES_H
#define TK_PASSES_ANALYSIS_STRIDES_H

#include "dialect/dialect.h"

// The offset and the strides count the memref's own elements.
typedef struct {
  MlirValue buffer;
  MlirValue offset;
  tk_values sizes, strides;
  bool packed;
} tk_strided;

// Each also gives the number of elements in the buffer, which is `memref` itself.
tk_strided tk_row_major_strides(tk_builder *b, MlirValue memref, MlirValue *count);
tk_strided tk_parameter_strides(tk_builder *b, MlirValue parameter, MlirValue *count);
// For a subview, a cast, a reshape or a transposition.
tk_strided tk_view_strides(tk_builder *b, MlirOperation op, const tk_strided *source);

// The element's distance from the start of the buffer.
MlirValue tk_linearize(tk_builder *b, const tk_strided *v, tk_values indices);

#endif
