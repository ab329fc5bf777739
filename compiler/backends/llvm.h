// The steps that every LLVM backend takes, through LLVM's C API.
#ifndef TK_COMPILER_BACKENDS_LLVM_H
#define TK_COMPILER_BACKENDS_LLVM_H

#include "compiler/backends/image.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

// Starts zeroed, stays where it is, and is closed whether or not it opened.
typedef struct {
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMTargetMachineRef machine;
  bool (*is_left_out)(const char *pass);  // of the code generator; may be null
  char *problem;                          // the first error that LLVM has reported
} tk_llvm;

bool tk_llvm_open(tk_session *s, MlirOperation kernels, const char *triple, const char *cpu,
                  const char *features, tk_llvm *llvm);
void tk_llvm_close(tk_llvm *llvm);

static inline const char *tk_llvm_name(LLVMValueRef value) {
  size_t length;
  return LLVMGetValueName2(value, &length);
}
// Sets a module flag, unless the module has it.
void tk_llvm_set_flag(tk_llvm *llvm, const char *name, unsigned value);

void tk_llvm_write_bitcode(tk_arena *arena, const tk_llvm *llvm, tk_bytes *bitcode);
// Adds what a piece of bitcode defines, with the kernel under its name.
bool tk_llvm_add_piece(tk_session *s, tk_llvm *llvm, tk_piece piece);
bool tk_llvm_optimize(tk_session *s, tk_llvm *llvm, const char *passes);
// TK_FORM_IMAGE gives an object file.
bool tk_llvm_emit(tk_session *s, tk_llvm *llvm, tk_code_form form, tk_bytes *code);
// LLVM IR or assembly, from pieces of optimized bitcode.
bool tk_llvm_join_text(tk_session *s, tk_pieces pieces, const char *triple, const char *cpu,
                       const char *features, tk_code_form form, tk_bytes *text);

#endif
