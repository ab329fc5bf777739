// Copies of inputs: for one call, of those that are misaligned, and for good, of those that are
// bound.
#ifndef TK_RUNTIME_CALL_COPIES_H
#define TK_RUNTIME_CALL_COPIES_H

#include "runtime/call/arguments.h"
#include "runtime/device/temporary.h"

// Copies all the bytes that the buffer covers, so that its strides still hold, and points it there.
// Whatever the outcome, the caller releases `copy` unless that is NULL.
tk_status tk_move_to_copy(tk_device *device, tk_buffer *buffer, bool lasts,
                          TK_GIVE tk_temporary **copy);

// No kernel reads an element that is not aligned. Whatever the outcome of the first, the caller
// calls the second.
tk_status tk_align_inputs(tk_arguments *arguments);
void tk_release_aligned(tk_arguments *arguments);

#endif
