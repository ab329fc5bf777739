// From a kernel's LLVM IR to the simulator's code.
#ifndef TK_SIM_TRANSLATE_H
#define TK_SIM_TRANSLATE_H

#include "base/map.h"
#include "sim/steps.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <string.h>

// What it cannot translate becomes the kernel's `problem`.
sim_kernel sim_translate(tk_arena *arena, LLVMValueRef function, const sim_chip *chip);

// The slots of an LLVM value. Values may share them, so rearranging a vector costs nothing.
typedef TK_LIST(sim_slot) sim_value;

#define SIM_SLOTS(...)                    \
  ((sim_value){(sim_slot[]){__VA_ARGS__}, \
               (int)(sizeof((sim_slot[]){__VA_ARGS__}) / sizeof(sim_slot))})

typedef struct {
  sim_kernel *kernel;
  tk_arena *lasting, scratch;
  LLVMTargetDataRef layout;
  LLVMValueRef function;
  LLVMValueRef current;  // the instruction being translated
  tk_map values;         // to a sim_value
  tk_map constants;      // from a number to its slot
  LLVMValueRef placed;   // the instruction that `place` is of
  const char *place;
  // Of the shared memory that the launch gives. The alignment is 0 until it is used.
  uint64_t dynamic_alignment;
  sim_slot dynamic_address;
} sim_translator;

// --- values.c ------------------------------------------------------------------------------------

// Notes that the kernel cannot be run, and gives a result of no slots. Translation then stops after
// the current instruction.
sim_value sim_refuse(sim_translator *t, const char *format, ...) TK_PRINTF(2, 3);
// Empty if the kernel lacks it.
const char *sim_kernel_attribute(sim_translator *t, const char *key);

// Of a scalar, or of a vector's element. A pointer counts as its address.
sim_type sim_type_of(LLVMTypeRef type);
int sim_element_count(LLVMTypeRef type);
// Refuses a type that the simulator lacks.
int sim_slot_count(sim_translator *t, LLVMTypeRef type);

sim_value sim_fresh(sim_translator *t, int count);
sim_slot sim_number(sim_translator *t, uint64_t value);
void sim_append(sim_translator *t, sim_value *to, sim_value more);
sim_value sim_copy(sim_translator *t, sim_value value);
static inline sim_value sim_part(sim_value value, int index, int size) {
  return (sim_value){value.items + (ptrdiff_t)index * size, size};
}

sim_value sim_value_of(sim_translator *t, LLVMValueRef value);
static inline sim_value sim_operand_of(sim_translator *t, LLVMValueRef user, int n) {
  return sim_value_of(t, LLVMGetOperand(user, (unsigned)n));
}
static inline LLVMTypeRef sim_operand_type(LLVMValueRef user, int n) {
  return LLVMTypeOf(LLVMGetOperand(user, (unsigned)n));
}
void sim_define(sim_translator *t, LLVMValueRef value, sim_value slots);

void sim_emit_to(sim_translator *t, sim_instruction in, sim_value results, sim_value operands);
// These make the results.
sim_slot sim_emit(sim_translator *t, sim_instruction in, sim_value operands);
sim_value sim_emit_each(sim_translator *t, sim_instruction in, const sim_value *operands,
                        int count);

// --- storage.c -----------------------------------------------------------------------------------

void sim_declare_parameters(sim_translator *t, LLVMValueRef function);
sim_value sim_declare_global(sim_translator *t, LLVMValueRef global);
// The number of the buffer that is `offset` bytes into the shared memory that the launch gives.
sim_slot sim_dynamic_part(sim_translator *t, int64_t offset);
sim_value sim_declare_alloca(sim_translator *t, LLVMValueRef alloca);
// Puts the launch's shared memory after the static storage, once all of that is known.
void sim_place_dynamic(sim_translator *t);
// Finds out from the finished code how each storage is used.
void sim_note_accesses(sim_kernel *kernel);

// --- addresses.c ---------------------------------------------------------------------------------

sim_value sim_translate_address(sim_translator *t, LLVMValueRef gep);
sim_value sim_translate_access(sim_translator *t, LLVMValueRef op);
sim_value sim_translate_masked(sim_translator *t, LLVMValueRef call, bool stores);

// --- wide_products.c -----------------------------------------------------------------------------

bool sim_is_wide(LLVMValueRef value);
sim_value sim_translate_wide_product(sim_translator *t, LLVMValueRef trunc);

// --- operations.c, calls.c, matrix_calls.c, math.c -----------------------------------------------

// An instruction that does not end its block, or a constant expression.
sim_value sim_translate_operation(sim_translator *t, LLVMValueRef operation, LLVMOpcode opcode);
// A bitcast of elements of `from` bits.
sim_value sim_pack(sim_translator *t, sim_value source, int from, sim_type to);
sim_value sim_translate_call(sim_translator *t, LLVMValueRef op);
// False if `name` is none of the matrix units' intrinsics.
bool sim_translate_matrix_call(sim_translator *t, LLVMValueRef call, const char *name,
                               sim_value *result);
// Finds a function by its name in C, without a suffix for the type.
bool sim_find_math(const char *name, int operand_count, sim_instruction *in);

// --- hopper_calls.c, assembly.c ------------------------------------------------------------------

// False if `name` is none of theirs.
bool sim_translate_hopper_call(sim_translator *t, LLVMValueRef call, const char *name,
                               sim_value *result);
sim_value sim_translate_assembly(sim_translator *t, LLVMValueRef call);
// For an instruction that gives the kernel an order.
void sim_emit_ordered(sim_translator *t, sim_instruction in, sim_value results, sim_value operands);
// Refuses `what` unless the chip is sm_90a.
void sim_require_hopper(sim_translator *t, const char *what);

static inline const char *sim_name(LLVMValueRef value) {
  size_t length;
  return LLVMGetValueName2(value, &length);
}

// What follows `prefix` in `text`, or NULL.
static inline const char *sim_after(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

#endif
