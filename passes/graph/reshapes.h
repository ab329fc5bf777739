// Shapes that hold the same elements in the same order, and the indices that go between them.
#ifndef TK_PASSES_GRAPH_RESHAPES_H
#define TK_PASSES_GRAPH_RESHAPES_H

#include "passes/analysis/extent.h"
#include "passes/graph/graph.h"

// An extent: where to get it, and what it is in terms of the function's sizes.
typedef struct {
  tk_extent extent;
  tk_polynomial value;
} tk_length;
typedef TK_LIST(tk_length) tk_lengths;

tk_length tk_length_of_index(tk_graph *g, MlirValue index);
tk_lengths tk_lengths_of(tk_graph *g, MlirValue memref);
// Built at the cursor.
tk_length tk_multiply_lengths(tk_graph *g, tk_length x, tk_length y);
bool tk_same_length(tk_graph *g, tk_length x, tk_length y);
bool tk_same_lengths(tk_graph *g, tk_lengths x, tk_lengths y);
static inline bool tk_is_unit(tk_length x) {
  int64_t n;
  return !x.value.is_too_large && tk_polynomial_is_number(x.value, &n) && n == 1;
}

// Dimensions of two shapes that span the same elements. Those of extent 1 are in no run.
//   1x128x12x32 and 128x384  =>  {1} and {0}; {2, 3} and {1}
typedef struct {
  tk_integers from, to;
} tk_run_pair;
typedef TK_LIST(tk_run_pair) tk_run_pairs;
// False if the shapes are not known to have equally many elements.
bool tk_pair_runs(tk_graph *g, tk_lengths from, tk_lengths to, tk_run_pairs *pairs);

// The memref that this one is a reshape of, through any number of them; or itself.
MlirValue tk_reshape_base(tk_graph *g, MlirValue memref);
// Whether it is a row-major buffer, or a reshape of one.
bool tk_is_whole_and_packed(tk_graph *g, MlirValue memref);
// The elements of such a memref in another shape, at the cursor.
MlirValue tk_reshape_view(tk_graph *g, MlirValue memref, tk_lengths shape);

// How much arithmetic an index may gain as it passes a reshape.
typedef enum { TK_NO_ARITHMETIC, TK_MULTIPLYING, TK_DIVIDING } tk_arithmetic;

// Changes indices into `from` to those of the same element in `to`. They are built at the cursor,
// which is inside `stage`.
bool tk_reindex(tk_graph *g, MlirOperation stage, tk_lengths from, tk_lengths to,
                tk_arithmetic allowed, tk_values *indices);

typedef struct {
  MlirValue memref;
  tk_values indices;
} tk_element;
// The element that a load in `stage` takes, behind as many views as can be passed.
tk_element tk_find_element(tk_graph *g, MlirOperation stage, MlirOperation load,
                           tk_arithmetic allowed);
// Makes these loads of the stage take their elements from there.
void tk_fold_loads(tk_graph *g, const tk_node *node, tk_ops loads, tk_arithmetic allowed);
// Gives each axis an index of its own, by a view, where several tile one dimension. Otherwise the
// heads of attention, X[t, 64 * h + d], would pass for the windows of a convolution.
void tk_separate_indices(tk_graph *g, const tk_node *node, tk_ops loads);

#endif
