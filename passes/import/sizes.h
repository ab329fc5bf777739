// What a function's integers are, in terms of the sizes of its parameters.
#ifndef TK_PASSES_IMPORT_SIZES_H
#define TK_PASSES_IMPORT_SIZES_H

#include "dialect/shape.h"
#include "passes/analysis/extent.h"
#include "passes/import/import.h"
#include "passes/import/polynomial.h"

// A parameter's extent, or with `dimension` -1 an integer parameter.
typedef struct {
  int parameter, dimension;
  const char *name;
  tk_expression written;  // in its tk.shape
  MlirValue equal_to;     // what it has been found to be, if nothing is written
  bool was_read;          // set by tk_size_value
} tk_size;

// What a call must meet for an op to give the value that has been found for it: `low` <= `high`.
typedef struct {
  tk_polynomial low, high;
  MlirOperation op;
  const char *reason;
} tk_assumption;
typedef TK_LIST(tk_assumption) tk_assumptions;

// Starts as {arena, function}.
typedef struct {
  tk_arena *arena;
  MlirOperation function;
  tk_map first_named;  // the first parameter with each name
  tk_map sizes;        // of each parameter that has been asked about
  tk_map settled;  // the operand that a minimum or maximum is in every call, by its interned text
  tk_map known;    // to be emptied when a size changes, or `settled` does
  tk_assumptions assumed;  // by what has been evaluated
} tk_sizes;

static inline tk_sizes tk_sizes_of(tk_arena *arena, MlirOperation function) {
  return (tk_sizes){arena, function};
}
// Of a parameter, or of one of its extents; NULL for any other value.
tk_size *tk_size_at(tk_sizes *s, MlirValue value, int dimension);
tk_polynomial tk_size_value(tk_sizes *s, tk_size *size);
// Of an integer. An i1 is 0 or 1.
tk_polynomial tk_index_value(tk_sizes *s, MlirValue index);
tk_polynomial tk_extent_value(tk_sizes *s, MlirValue memref, int dimension);
tk_polynomial tk_value_of(tk_sizes *s, tk_extent extent);
bool tk_are_equal(tk_sizes *s, tk_polynomial x, tk_polynomial y);
// Whether an extent, a loop's bound, a view or an assertion is computed from the op's result.
bool tk_leads_to_extent(tk_arena *arena, MlirOperation op);
// Whether tk.shape can say it.
bool tk_is_spellable(tk_arena *arena, const char *text);
// The same address for the same text.
const void *tk_key_of(const tk_sizes *s, const char *text);

// Whether two of a view's elements may be one.
// Only a memref.reinterpret_cast can, and not one with the strides of a reshape.
bool tk_may_overlap_itself(tk_arena *arena, MlirValue memref);

#endif
