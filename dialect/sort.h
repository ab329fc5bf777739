// tk.sort and tk.scatter, which move elements to places that depend on data, and tk.argsort, which
// sorts for both.
#ifndef TK_DIALECT_SORT_H
#define TK_DIALECT_SORT_H

#include "dialect/dialect.h"

// The body's arguments are an index for each dimension of the outputs. The outputs take the last of
// the values that it yields.
typedef struct {
  MlirOperation op;
  tk_values outputs;
  int axis;
  tk_integers literal;  // the length of a row, if it is given; TK_DYNAMIC for:
  MlirValue length;
  bool is_descending, is_unsigned;
  MlirBlock comparator;  // takes two tuples, one after the other; null if the first value decides
} tk_sort;

tk_sort tk_sort_of(tk_arena *arena, MlirOperation op);
// Moves the cursor into the body. `comparator` lacks no tk.yield.
MlirOperation tk_sort_by(tk_builder *b, tk_values outputs, int axis, MlirValue length,
                         TK_TAKE MlirBlock comparator);

// Gives each row of `order` the positions of the first few in that row of the keys. Moves the
// cursor into the comparator.
MlirOperation tk_argsort(tk_builder *b, tk_values keys, MlirValue order);

// The body yields an update, and then its indices.
typedef struct {
  MlirOperation op;
  MlirValue output;
  const char *kind;      // as a reduction's, or ""
  tk_integers literals;  // TK_DYNAMIC where the extent is the next of:
  tk_values values;
  bool is_unique;
  MlirBlock combiner;  // takes the old element and the update; may be null
} tk_scatter;

tk_scatter tk_scatter_of(tk_arena *arena, MlirOperation op);
// Moves the cursor into the body.
MlirOperation tk_scatter_with(tk_builder *b, MlirValue output, tk_values extents, bool is_unique,
                              TK_TAKE MlirBlock combiner);

// An op that must be expanded before the proofs.
static inline bool tk_is_sort_or_scatter(MlirOperation op) {
  return tk_is(op, "tk.sort") || tk_is(op, "tk.scatter");
}

// On each loop of a scatter's nest, from its expansion until it is shared out: the kind, or "".
#define TK_SCATTER_LOOP "scatter"

#endif
