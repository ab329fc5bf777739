// Cuts a CPU's kernels into units that LLVM can compile apart.
#ifndef TK_COMPILER_BACKENDS_CPU_UNITS_H
#define TK_COMPILER_BACKENDS_CPU_UNITS_H

#include "capi/ir.h"

typedef struct {
  tk_ops symbols;  // definitions that refer to one another, and the declarations that they need
  int op_count;
} tk_unit;
typedef TK_LIST(tk_unit) tk_units;

// Each definition in the lowered gpu.module is in one unit. There is at least one.
tk_units tk_find_units(tk_arena *arena, MlirOperation kernels);
TK_GIVE MlirModule tk_copy_unit(MlirOperation kernels, tk_unit unit);

#endif
