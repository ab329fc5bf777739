// Finds the work that a host program does in some calls in place of other work.
//   scf.if %few { A } else { B; scf.if %nonempty { C } }; D    =>  A, B and C, but not D
#ifndef TK_COMPILER_LAZY_ALTERNATIVES_H
#define TK_COMPILER_LAZY_ALTERNATIVES_H

#include "capi/ir.h"

typedef struct {
  MlirOperation op;
  bool is_alternative;
} tk_work;
typedef TK_LIST(tk_work) tk_works;

// The outermost ops in the module's functions that pass `is_work`, in order.
tk_works tk_find_work(tk_arena *arena, MlirOperation module, bool (*is_work)(MlirOperation));

#endif
