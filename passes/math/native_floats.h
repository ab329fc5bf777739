// The instructions that some GPUs have for bf16 and the 8-bit floats, where they give the results
// that tk promises. --tk-emulate-small-floats holds those types as bits, and so do these.
#ifndef TK_PASSES_MATH_NATIVE_FLOATS_H
#define TK_PASSES_MATH_NATIVE_FLOATS_H

#include "base/elements.h"
#include "passes/pass.h"

typedef struct {
  tk_run *run;
  tk_map typed;  // the ops whose results really are bf16, for LLVM's sake
} tk_native;

// These emit at the cursor, and give null if the target has no instruction.
MlirValue tk_native_from_f32(tk_native *n, const tk_element *type, MlirValue x);
MlirValue tk_native_to_f32(tk_native *n, const tk_element *type, MlirValue bits);

// Whether the target has the op, on operands that are given as bits.
bool tk_has_native_op(const tk_target *target, MlirOperation op);
MlirValue tk_native_op(tk_native *n, MlirOperation op, MlirValue x, MlirValue y);

#endif
