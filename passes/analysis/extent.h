// The one name of each extent, so that equal extents are seen to be equal.
#ifndef TK_PASSES_ANALYSIS_EXTENT_H
#define TK_PASSES_ANALYSIS_EXTENT_H

#include "dialect/dialect.h"
#include "dialect/shape.h"

// A constant if `value` is null; else that index, or with a dimension, an extent of that memref.
typedef struct {
  int64_t constant;
  MlirValue value;
  int dimension;  // or -1
} tk_extent;

// Looks through allocations, subviews, casts and the names in tk.shape.
tk_extent tk_extent_of(tk_arena *arena, MlirValue memref, int dimension);
// Looks through tk.dim as well.
tk_extent tk_extent_of_index(tk_arena *arena, MlirValue index);
tk_extent tk_extent_of_axis(tk_arena *arena, const tk_stage *stage, int axis);
MlirValue tk_emit_extent(tk_builder *b, tk_extent extent);
tk_values tk_emit_extents(tk_builder *b, MlirValue memref);

static inline bool tk_same_extent(tk_extent a, tk_extent b) {
  return tk_same(a.value, b.value) &&
         (a.value.ptr ? a.dimension == b.dimension : a.constant == b.constant);
}

// A parameter's tk.shape, with `_` for each extent if it has none.
tk_shape tk_parameter_shape(tk_arena *arena, MlirOperation function, int parameter);
// The first place where a size stands alone: a static extent, if one has that name; else a dynamic
// one; else an integer parameter of that tk.name. False if there is none.
bool tk_find_size(tk_arena *arena, MlirOperation function, const char *size, tk_extent *extent);

// The offsets, sizes and strides of a memref.subview or reinterpret_cast, by source dimension.
typedef TK_LIST(tk_extent) tk_extents;
typedef struct {
  tk_extents offsets, sizes, strides;
} tk_slice;
tk_slice tk_slice_of(tk_arena *arena, MlirOperation op);
// The dimension of a subview's source that a dimension of its result comes from.
int tk_subview_source_dimension(tk_arena *arena, MlirOperation subview, int dimension);
// The dimension of a memref.transpose's source that a dimension of its result comes from.
int tk_transposed_dimension(MlirOperation transpose, int dimension);
// For a memref.expand_shape or collapse_shape: the dimension of the lower rank that one of the
// higher rank belongs to; -1 if the lower rank is 0.
int tk_reshape_group(MlirOperation reshape, int dimension);
tk_extents tk_expanded_extents(tk_arena *arena, MlirOperation expand_shape);

#endif
