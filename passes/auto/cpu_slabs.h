// The CPU's rule for stages that share axes, as those of a normalization do.
#ifndef TK_PASSES_AUTO_CPU_SLABS_H
#define TK_PASSES_AUTO_CPU_SLABS_H

#include "passes/analysis/shared_axes.h"
#include "passes/auto/author.h"

// `stages` are the set's members in the program's order, and are neighbours.
void tk_write_cpu_slabs(tk_author *a, tk_plans stages, const tk_shared_axes *set);

#endif
