// The calls that the cost model expects of a stage with dynamic extents.
#ifndef TK_PASSES_AUTO_SHAPES_H
#define TK_PASSES_AUTO_SHAPES_H

#include "passes/auto/candidates.h"

// Fills in `p->shapes`. The same stage always gets the same ones.
void tk_sample_shapes(tk_problem *p);

#endif
