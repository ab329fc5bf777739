// A function with some of its arguments given.
#ifndef TK_RUNTIME_CALL_BOUND_H
#define TK_RUNTIME_CALL_BOUND_H

#include "runtime/call/setup.h"

typedef struct tk_bound {
  tk_function function;      // as its caller sees it
  const tk_function *whole;  // the module's own
  _Atomic size_t holders;    // its owner, and each that was bound from it
  struct tk_bound *parent;   // holds the arguments that were bound earlier
  tk_device *device;         // NULL if no tensor is bound
  // These three have an entry for each parameter of the whole.
  tk_arg *args;  // TK_ARG_NONE where the caller passes it
  bool *is_absent;
  struct tk_bound_tensor *tensors;
  const tk_kept *kept;  // its own or its parent's; NULL until all marked parameters are bound
  tk_kept own_kept;
} tk_bound;

// Fills `all` from the bound arguments and the caller's, of which there is the right number.
static inline void tk_merge_arguments(const tk_bound *bound, const tk_arg *args, tk_arg *all) {
  for (size_t p = 0; p < bound->whole->signature.parameter_count; p++)
    all[p] = bound->args[p].kind == TK_ARG_NONE ? *args++ : bound->args[p];
}

#endif
