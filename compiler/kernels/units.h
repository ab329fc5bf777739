// Cuts a gpu.module into units that can be compiled apart.
#ifndef TK_COMPILER_KERNELS_UNITS_H
#define TK_COMPILER_KERNELS_UNITS_H

#include "capi/ir.h"

typedef struct {
  MlirOperation kernel;  // its first definition
  tk_ops symbols;  // definitions that refer to one another, and the declarations that they need
} tk_unit;
typedef TK_LIST(tk_unit) tk_units;

// Each definition in the gpu.module is in one unit.
tk_units tk_find_units(tk_arena *arena, MlirOperation kernels);
// A module with a gpu.module like the unit's own, which holds only that unit.
TK_GIVE MlirModule tk_copy_unit(tk_unit unit);

static inline const char *tk_unit_name(tk_unit unit) {
  return tk_string_of(unit.kernel, "sym_name");
}

#endif
