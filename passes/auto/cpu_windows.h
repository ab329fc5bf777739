#ifndef TK_PASSES_AUTO_CPU_WINDOWS_H
#define TK_PASSES_AUTO_CPU_WINDOWS_H

#include "passes/auto/candidates.h"
#include "passes/auto/cpu_cost.h"

// Adds nothing unless the problem's first stage reads one tensor through sliding windows. The other
// stages are its epilogues.
void tk_add_cpu_windows(tk_problem *p);

#endif
