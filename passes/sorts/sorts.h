// What the passes on sorts and scatters offer to the importer, and to one another.
#ifndef TK_PASSES_SORTS_SORTS_H
#define TK_PASSES_SORTS_SORTS_H

#include "dialect/sort.h"
#include "passes/pass.h"

// Each replaces one op, and leaves its new stages for tk_name_stages to name.
void tk_expand_sort(tk_builder *b, MlirOperation op);
void tk_expand_scatter(tk_builder *b, MlirOperation op);

// Replaces a tk.argsort by a merge sort in serial loops, which needs nothing of its target.
void tk_lower_argsort_plainly(tk_builder *b, MlirOperation op);

// A comparator that only compares the same function of each of its two elements.
typedef struct {
  MlirValue key;  // that function of the first element; null if the comparator does anything else
  bool is_descending, is_unsigned;
} tk_comparison;
tk_comparison tk_comparison_of(tk_arena *arena, MlirBlock comparator);
// Fills in the comparator at the cursor, which takes two keys.
void tk_yield_comparison(tk_builder *b, bool is_descending, bool is_unsigned);

// --- loops.c -------------------------------------------------------------------------------------

MlirValue tk_product_of(tk_builder *b, tk_values extents);
// The indices of the element at a row-major position.
tk_values tk_unflatten(tk_builder *b, MlirValue position, tk_values extents);
// Moves the cursor into a nest of parallel loops, and gives their indices.
tk_values tk_open_parallel(tk_builder *b, tk_values extents);
// Moves the cursor into an scf.for by steps of 1.
MlirOperation tk_count_up(tk_builder *b, MlirValue from, MlirValue below, tk_values initial);
// Ends an scf.for or the else block of an scf.if, and gives its one result.
MlirValue tk_close_with(tk_builder *b, MlirOperation op, MlirValue value);

// An scf.while. The first moves the cursor into its test, and the second into its body, which ends
// with scf_yield. Each gives the values that the loop carries there.
MlirOperation tk_begin_while(tk_builder *b, tk_values initial, tk_values *seen);
tk_values tk_while_holds(tk_builder *b, MlirOperation loop, MlirValue condition);

#endif
