// What LLVM does with a CPU's kernels: which of its passes run, and how the code is tuned.
#ifndef TK_COMPILER_BACKENDS_CPU_OPTIMIZE_H
#define TK_COMPILER_BACKENDS_CPU_OPTIMIZE_H

#include "compiler/backends/llvm.h"

// These three run in this order on an open module.
void tk_describe_cpu(tk_llvm *llvm, const tk_target *target, const char *features);
bool tk_optimize_cpu(tk_session *s, tk_llvm *llvm, const tk_target *target);
// TK_FORM_IMAGE gives an object file.
bool tk_generate_cpu(tk_session *s, tk_llvm *llvm, tk_code_form form, tk_bytes *code);

#endif
