// Where each size and each expression of a function's tk.shapes first appears. A function may have
// thousands of parameters, so a pass works this out once, and again only if their attributes
// change.
#ifndef TK_PASSES_ANALYSIS_SIZE_INDEX_H
#define TK_PASSES_ANALYSIS_SIZE_INDEX_H

#include "base/map.h"
#include "capi/ir.h"
#include "dialect/shape.h"

typedef struct tk_size_index {
  tk_arena *arena;
  struct tk_size_index *outer;
  MlirAttribute type, attributes;  // of the function that it describes
  tk_map places;
  tk_map shapes;  // by their text, which is interned
} tk_size_index;

// Between these, this thread's queries share the index.
void tk_open_size_index(tk_size_index *index, tk_arena *arena);
void tk_close_size_index(const tk_size_index *index);

// What a tk.shape says, or nothing for a null attribute. Its items are shared, so leave them alone.
tk_shape tk_parsed_shape(tk_arena *arena, MlirAttribute text);

typedef struct {
  int parameter, dimension;  // -1 for an integer parameter of that name
  bool is_static;
} tk_size_place;

// `text` is a size's name, or an extent as it is written. NULL if it stands nowhere. A size is best
// known by a static extent, then by a dynamic one; any other expression only by a dynamic one.
const tk_size_place *tk_place_of_size(tk_arena *arena, MlirOperation function, const char *text);

#endif
