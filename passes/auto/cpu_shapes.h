// The calls that the cost model expects of a stage with dynamic extents.
#ifndef TK_PASSES_AUTO_CPU_SHAPES_H
#define TK_PASSES_AUTO_CPU_SHAPES_H

#include "passes/auto/cpu_choice.h"

// Fills in `p->shapes`. The same stage always gets the same ones.
void tk_sample_shapes(tk_problem *p);

#endif
