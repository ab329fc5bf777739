// Counts the floating-point operations of a call, before or after scheduling.
#ifndef TK_PASSES_ANALYSIS_ARITHMETIC_H
#define TK_PASSES_ANALYSIS_ARITHMETIC_H

#include "dialect/dialect.h"

// Every dynamic extent of a parameter, and every integer one, is taken to be this.
enum { TK_SAMPLE_EXTENT = 192 };

// Of the function and of the groups that it invokes, on one worker. Where a guard or a trip count
// varies from iteration to iteration, this is an estimate from a fixed sample of those. A branch on
// data counts as its dearer side, and a loop on data as one iteration.
double tk_count_arithmetic(MlirOperation function);

#endif
