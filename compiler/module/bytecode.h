// A host function on its way to the bytecode of <tk/abi.h>. Each value gets a register of its own.
#ifndef TK_COMPILER_MODULE_BYTECODE_H
#define TK_COMPILER_MODULE_BYTECODE_H

#include "base/map.h"
#include "compiler/module/module_writer.h"

typedef struct {
  tk_writer *w;
  tk_arena *arena;
  MlirOperation function;
  tk_ops launches;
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

// --- bytecode_calls.c ----------------------------------------------------------------------------

bool tk_write_host_call(tk_assembly *p, MlirOperation call);

#endif
