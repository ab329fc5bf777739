// Whether writing one element could change another. Both checks err on the side of refusing.
#ifndef TK_RUNTIME_CALL_OVERLAP_H
#define TK_RUNTIME_CALL_OVERLAP_H

#include "runtime/call/arguments.h"

// Where the element at index 0 lies: its address, or else its offset in its allocation.
static inline uint64_t tk_buffer_position(const tk_driver *driver, const tk_buffer *buffer) {
  return (driver->handles_are_addresses ? (uintptr_t)buffer->handle : 0) + buffer->offset;
}

bool tk_buffers_overlap(const tk_driver *driver, const tk_buffer *a, const tk_buffer *b);

// With no more written tensors than this, each is compared with every other tensor.
enum { TK_FEW_WRITTEN = 8 };

// For a written view that is not empty.
tk_status tk_check_self_overlap(const tk_view *view, int32_t rank);
tk_status tk_check_overlap(const tk_arguments *arguments);

#endif
