// The fault words of TK_OP_FAULTS, on devices that a call does not wait for.
#ifndef TK_RUNTIME_DEVICE_FAULTS_H
#define TK_RUNTIME_DEVICE_FAULTS_H

#include "runtime/device/temporary.h"
#include "runtime/module/module.h"
#include "runtime/status.h"

// What one run of a program has for its fault word.
typedef struct {
  tk_temporary lent;
  uint32_t value;              // the word itself, on the CPU
  unsigned reports;            // of `word`, when the run began
  struct tk_fault_word *word;  // on any other device
} tk_fault_claim;

// What a program means by this value of its fault word.
static inline const char *tk_fault_message(const tk_program *program, uint32_t value) {
  return value <= program->faults->b ? program->messages[program->faults->immediate + value - 1]
                                     : "a kernel stored an unknown number in the fault word";
}

// Until a device has one, only tk_claim_fault_word need be called.
static inline bool tk_has_fault_words(const tk_device *device) {
  return TK_HAS_GPUS && device->fault_pages;
}

// For work on this thread's current stream.
tk_status tk_claim_fault_word(const tk_binding *binding, const tk_program *program,
                              const char *function, tk_fault_claim *claim);

// These follow a wait. They report and clear the faults of a stream, or of the whole device.
// `claim` is that of the run that waited, or NULL.
tk_status tk_take_stream_faults(tk_device *device, void *stream, const tk_fault_claim *claim);
tk_status tk_take_device_faults(tk_device *device);
// The same for the current stream. It waits only if a fault can already be seen.
tk_status tk_take_landed_faults(tk_device *device);
// Fails if another thread has taken a fault of the claim's word since the run began.
tk_status tk_check_claim(const tk_fault_claim *claim);

// A wait for `then` now covers work of `first`, and so reports its faults.
void tk_share_faults(tk_device *device, void *first, void *then);
// These wait, and free the words. A fault that one holds is still reported.
void tk_retire_stream_faults(tk_device *device, void *stream);
void tk_retire_binding_faults(const tk_binding *binding);

#endif
