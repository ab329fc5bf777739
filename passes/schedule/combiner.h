// The arithmetic of a reduction, on tuples of accumulated values.
#ifndef TK_PASSES_SCHEDULE_COMBINER_H
#define TK_PASSES_SCHEDULE_COMBINER_H

#include "dialect/dialect.h"

// A custom reduction's `init` need not be an identity, so it must be combined exactly once. Where
// there are partial results, each therefore starts empty, and ends in an i1: whether it has a
// value.
typedef struct {
  tk_builder *b;
  const tk_stage *stage;
  tk_types types;  // of a tuple
  bool flags_presence;
  int least_bits;
} tk_combiner;

// `least_bits` is the narrowest float to accumulate in.
tk_combiner tk_combiner_of(tk_builder *b, const tk_stage *stage, bool partial, int least_bits);
// Whether a tuple is just the outputs' elements, so that the outputs can hold it.
bool tk_fits_outputs(const tk_combiner *c);

tk_values tk_empty_tuple(const tk_combiner *c);
tk_values tk_tuple_of(const tk_combiner *c, tk_values elements);
// From all that the stage's body yields, which may say that it has no value.
tk_values tk_yielded_tuple(const tk_combiner *c, tk_values yielded);
tk_values tk_combine(const tk_combiner *c, tk_values left, tk_values right);
// The state after the body has yielded these values, for a fold too.
tk_values tk_advance(const tk_combiner *c, tk_values state, tk_values yielded);
// The outputs' elements at `indices`, from the tuple of all that was yielded. `old` are the buffers
// that `onto` starts from.
tk_values tk_finish(const tk_combiner *c, tk_values tuple, tk_values old, tk_values indices);

// A stage whose outputs hold tuples, and that combines them alike. Moves the cursor into its body.
MlirOperation tk_open_combining_stage(const tk_combiner *c, MlirAttribute name, tk_values outputs,
                                      tk_values extents);

#endif
