// A function's integers as forms, read on demand, and the facts that hold where an op runs.
#ifndef TK_PASSES_PROVE_INTEGER_FORMS_H
#define TK_PASSES_PROVE_INTEGER_FORMS_H

#include "passes/analysis/extent.h"
#include "passes/prove/forms.h"

// It remembers what it has read, so ops may be added while it is in use, but none erased.
typedef struct {
  tk_atoms atoms;
  MlirOperation function;
  tk_map values, extents, facts, sums;
  bool knows_parameters;
  int depth;
} tk_integer_forms;

static inline tk_integer_forms tk_integer_forms_of(tk_arena *arena, MlirOperation function) {
  return (tk_integer_forms){{arena}, function};
}

// What sums and products would give if they did not wrap. The integer is equal to that modulo 2^64,
// and so is just that where it is shown to be in bounds.
tk_form tk_unwrapped_form(tk_integer_forms *f, MlirValue integer);
tk_form tk_unwrapped_extent(tk_integer_forms *f, tk_extent extent);
// These are exact.
tk_form tk_exact_extent(tk_integer_forms *f, tk_extent extent);
tk_form tk_dimension_form(tk_integer_forms *f, MlirValue memref, int dimension);

// Whether `total` is a sum of parameters' extents, of any length, in which `size` follows those
// that add up to `start`. So it is for each part of a concatenation.
bool tk_is_part_of_sum(tk_integer_forms *f, tk_extent total, tk_extent start, tk_extent size);

// From the branches and the loops around it.
const tk_fact *tk_facts_at(tk_integer_forms *f, MlirOperation op);

#endif
