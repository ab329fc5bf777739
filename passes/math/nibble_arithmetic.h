// Arithmetic on i4, which no target has.
#ifndef TK_PASSES_MATH_NIBBLE_ARITHMETIC_H
#define TK_PASSES_MATH_NIBBLE_ARITHMETIC_H

#include "passes/pass.h"

// Replaces an op that takes or gives an i4 by one on i8, between unrealized casts. Those are idle
// once each i4 is retyped as an i8 whose high half means nothing. It leaves other ops as they are.
void tk_widen_nibble_arithmetic(tk_run *run, MlirOperation op);

#endif
