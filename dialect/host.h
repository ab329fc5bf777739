// The ops that run on the host, as passes see them.
//
// Passes bring all but tk.once to one form, a tk.call: of a callback, or of a name that starts with
// "tk." and that the runtime carries out itself. It has these attributes, as has the func.call that
// it ends as:
//   declared  a callback's type as written, since pointers become i64 and tensors are taken apart
//   slot      the number of the module's static slot that it works on; tk.once has one too
#ifndef TK_DIALECT_HOST_H
#define TK_DIALECT_HOST_H

#include "capi/ops.h"

typedef enum {
  TK_HOST_CALLBACK,
  TK_HOST_ADDRESS,     // () -> the slot's address
  TK_HOST_LOAD,        // () -> what the slot holds
  TK_HOST_STORE,       // (value)
  TK_HOST_READ,        // (temporary) -> its one element
  TK_HOST_WORKERS,     // () -> tk.workers. From here on, a rehearsal knows the results
  TK_HOST_ALIGNMENT,   // (buffer) -> the bytes that its address is a multiple of
  TK_HOST_SAME,        // (buffer, buffer) -> whether they start at one address; touches neither
  TK_HOST_ONCE_BEGIN,  // () -> whether to run the body
  TK_HOST_ONCE_END,
  TK_HOST_STAY,     // does nothing, but keeps the loops and branches around it on the host
  TK_HOST_MISSING,  // (constant) stands for a nest that a lazy image leaves out
} tk_host_action;

bool tk_is_host_op(MlirOperation op);
// Whether `op` is a host op or has one inside, and so must stay on the host.
bool tk_holds_host_op(MlirOperation op);
// Reports an op that stands where only a device's code can.
bool tk_check_on_host(MlirOperation op);
bool tk_is_pointer(MlirType type);

// These take a tk.call, or the func.call that stands for one.
const char *tk_host_callee(MlirOperation call);
tk_host_action tk_action_of(MlirOperation call);
bool tk_check_host_call(MlirOperation call);
// The `declared` attribute, which it sets to the call's own type if there is none.
MlirType tk_declare_call(tk_arena *arena, MlirOperation call);

// `slot` and `result` may be null.
MlirOperation tk_host_call(tk_builder *b, tk_host_action action, MlirAttribute slot,
                           tk_values operands, MlirType result);

// Gives a slot to each tk.once and tk.static_handle that has none, and returns how many there are.
int64_t tk_number_statics(tk_arena *arena, MlirOperation module);

#endif
