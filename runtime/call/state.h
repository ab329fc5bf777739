// Calls that use a module's state on a device take turns, in threads and on streams.
#ifndef TK_RUNTIME_CALL_STATE_H
#define TK_RUNTIME_CALL_STATE_H

#include "runtime/module/module.h"

// Waits for any such call of another thread, and orders the current stream after the last. Whatever
// the outcome, the caller ends the turn with tk_end_turn once its own work is submitted.
tk_status tk_take_state(const tk_binding *binding, const void *holder);

#endif
