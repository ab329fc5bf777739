// The functions that C code has registered for tk.call.
#ifndef TK_RUNTIME_CALL_CALLBACKS_H
#define TK_RUNTIME_CALL_CALLBACKS_H

#include "runtime/call/interpreter.h"

// The callback stays as it is until it is released, even if it is replaced or removed meanwhile.
tk_status tk_callback_acquire(const char *name, const tk_callback **callback);
void tk_callback_release(const tk_callback *callback);

// Runs a TK_OP_CALL.
tk_status tk_run_callback(const tk_frame *frame, const tk_instruction *call);

#endif
