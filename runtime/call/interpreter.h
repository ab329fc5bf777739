// Runs verified host bytecode.
#ifndef TK_RUNTIME_CALL_INTERPRETER_H
#define TK_RUNTIME_CALL_INTERPRETER_H

#include "runtime/call/arguments.h"
#include "runtime/device/faults.h"

// A rehearsal checks each launch in place of making it. It takes its temporaries for real, so that
// running out of memory also comes before the first write.
// A setup whose results last is performed too, but it leaves nothing in the pool or on the device.
typedef enum { TK_REHEARSE, TK_PERFORM, TK_SET_UP } tk_run_mode;

// One run of a program.
typedef struct tk_frame {
  const tk_program *program;
  const tk_binding *binding;
  const tk_arguments *arguments;
  tk_run_mode mode;
  int64_t *registers;
  struct tk_temporary **temporaries;  // NULL where not allocated
  tk_fault_claim *faults;
  bool **wanted;  // what a lazy image lacks
} tk_frame;

// Runs any instruction but those that only compute or jump.
tk_status tk_run_effect(const tk_frame *frame, const tk_instruction *instruction);
tk_status tk_find_buffer(const tk_frame *frame, uint16_t number, const tk_buffer **buffer);
// Starts the work that the program has launched so far, and perhaps waits for it and reports
// its faults.
tk_status tk_flush_launches(const tk_frame *frame, bool wait);

// The same at the end of a program, whose own failure comes first.
tk_status tk_finish_launches(tk_device *device, bool wait, TK_TAKE tk_status status);

// Gives TK_SUPPLIED if it has met what a lazy image lacked, before it wrote anything.
tk_status tk_run_program(const tk_program *program, const tk_binding *binding,
                         const tk_arguments *arguments, tk_run_mode mode);

#endif
