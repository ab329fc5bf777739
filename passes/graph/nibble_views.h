// Reads and writes the 4-bit elements of a parameter's view, through the bytes that hold them.
#ifndef TK_PASSES_GRAPH_NIBBLE_VIEWS_H
#define TK_PASSES_GRAPH_NIBBLE_VIEWS_H

#include "passes/analysis/multiples.h"
#include "passes/analysis/strides.h"

typedef struct {
  MlirType element;    // a 4-bit scalar, or a pair of them
  tk_strided scalars;  // in which a pair is one more dimension
  // If each row starts a byte, and has its elements side by side, `bytes` has the view's shape with
  // half the last extent. Otherwise it is the whole parameter, flat.
  bool has_whole_rows;
  MlirValue bytes;
  bool fills_bytes;  // it has whole rows, of an even length
} tk_nibble_view;

// `elements.buffer` is the parameter, as i8, and has `count` of them. It emits at the cursor.
tk_nibble_view tk_view_nibbles(tk_builder *b, MlirType element, tk_strided elements,
                               MlirValue count, const tk_multiples *known);

// With `is_shared`, another thread may be storing the other half of the byte.
MlirValue tk_load_nibbles(tk_builder *b, const tk_nibble_view *v, tk_values indices,
                          bool is_shared);
void tk_store_nibbles(tk_builder *b, const tk_nibble_view *v, MlirValue element, tk_values indices,
                      bool is_shared);

// The byte that holds two 4-bit scalars.
MlirValue tk_join_nibbles(tk_builder *b, MlirValue low, MlirValue high);

#endif
