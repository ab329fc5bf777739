// Runs arithmetic at compile time, on many inputs at once. It tells what an expression does however
// it is spelled: on all 256 bytes, (b >> 4) & 15 and b / 16 give the same table.
#ifndef TK_PASSES_ANALYSIS_EVALUATE_H
#define TK_PASSES_ANALYSIS_EVALUATE_H

#include "dialect/dialect.h"

enum { TK_SAMPLES = 256 };

// A value in each of the runs; of a vector, any one lane. An integer is sign-extended, and a float
// of any type is the bits of an equal f32.
typedef struct {
  int64_t at[TK_SAMPLES];
} tk_samples;

// The op's result, if `known` maps each operand to its samples or it is a constant. NULL for an op
// that this cannot compute exactly.
const tk_samples *tk_run_on_samples(tk_arena *arena, MlirOperation op, const tk_map *known);
// Whether the value is a constant, with the same number in all its lanes.
bool tk_is_splat_constant(MlirValue value);

int64_t tk_sample_of_float(float number);

#endif
