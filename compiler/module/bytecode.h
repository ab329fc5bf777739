// A host function on its way to the bytecode of <tk/abi.h>. Each value gets a register of its own.
#ifndef TK_COMPILER_MODULE_BYTECODE_H
#define TK_COMPILER_MODULE_BYTECODE_H

#include "base/map.h"
#include "compiler/module/module_writer.h"

// What --tk-hoist-setup has left in a function.
typedef struct {
  MlirOperation regions[TK_SETUP_LEVELS];  // each may be null
  tk_integers sizes[TK_SETUP_LEVELS];      // of the kept buffers
  tk_map kept;                             // from a gpu.alloc to its TK_OP_KEPT
} tk_setups;

typedef struct {
  tk_writer *w;
  tk_arena *arena;
  MlirOperation function;
  tk_ops launches;
  const tk_setups *setups;
  MlirOperation setup;  // the region that the program is made of; null for the function's own
  tk_map last_readers;  // in a setup, of each constant
  TK_LIST(tk_instruction) constants, code;  // the program is the one, then the other
  TK_LIST(tk_instruction) available;        // the arithmetic whose results are at hand here
  TK_LIST(uint16_t) operands;
  TK_LIST(tk_string) messages;
  TK_LIST(tk_callback_record) callbacks;
  tk_map numbers;       // from a value to its register, or from a temporary to its buffer
  tk_map needed;        // the ops whose results matter: a view's sizes do not
  tk_map late;          // the values that a rehearsal cannot know
  bool is_unrehearsed;  // the code being written is passed over in a rehearsal
  int registers, temporaries;
} tk_assembly;

// --- bytecode_values.c ---------------------------------------------------------------------------

void tk_assign(tk_assembly *p, MlirValue value, int number);
int tk_number_of(const tk_assembly *p, MlirValue value);
// Returns the instruction's position.
int tk_put(tk_assembly *p, tk_opcode opcode, int to, int a, int b, int64_t immediate);
// These return the register that holds the result: a new one, unless arithmetic has made it before.
int tk_put_value(tk_assembly *p, tk_opcode opcode, int a, int b, int64_t immediate);
int tk_put_with_constant(tk_assembly *p, tk_opcode opcode, int a, int64_t constant);
// The low bits of `source`, as a register holds that type.
int tk_put_narrowed(tk_assembly *p, int source, MlirType type);
// The op's operand, read as a signed or an unsigned integer.
int tk_put_operand(tk_assembly *p, MlirOperation op, int i, bool is_unsigned);
// Adds the op's operands to the program's, and returns the number of the first.
int tk_put_operand_list(tk_assembly *p, MlirOperation op);
// Arithmetic, extents and strides. False if the host cannot compute this op.
bool tk_write_value(tk_assembly *p, MlirOperation op);

// --- bytecode_buffers.c: constants, state and kept buffers ---------------------------------------

tk_setups tk_find_setups(tk_arena *arena, MlirOperation function);
// Gives a buffer number to a value.
int tk_add_temporary(tk_assembly *p, MlirValue memref);
// False if the op neither allocates nor frees a kept buffer.
bool tk_write_kept(tk_assembly *p, MlirOperation op);
// The first fetches the constants that the op reads and the program lacks. The second frees those
// that the setup has no more use for.
bool tk_fetch_constants(tk_assembly *p, MlirOperation op);
void tk_free_constants(tk_assembly *p, MlirOperation op);
void tk_note_last_readers(tk_assembly *p);

// --- bytecode_calls.c ----------------------------------------------------------------------------

bool tk_write_host_call(tk_assembly *p, MlirOperation call);

#endif
