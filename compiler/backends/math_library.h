// A vendor's math functions, which come as a file of LLVM bitcode.
#ifndef TK_COMPILER_BACKENDS_MATH_LIBRARY_H
#define TK_COMPILER_BACKENDS_MATH_LIBRARY_H

#include "compiler/backends/llvm.h"

typedef struct {
  const char *prefix;                    // of its functions' names
  const char *suffixes[2];               // for f32 and f64
  const char *(*find)(tk_arena *arena);  // its path, or NULL
  const char *advice;                    // what a kernel that calls it needs, and how to get that
} tk_math_library;

// Links in what the kernels call, and looks for the library only if they call something.
bool tk_link_math_library(tk_session *s, tk_llvm *llvm, const tk_math_library *library);

// The first readable file that `pattern` matches, as in a shell, below `root`; or NULL. A NULL root
// holds nothing.
const char *tk_find_below(tk_arena *arena, const char *root, const char *pattern);

// The vendors' files that code is made with; or NULL. A ptxas that is not found may be on the PATH.
const char *tk_find_libdevice(tk_arena *arena);
const char *tk_find_ptxas(tk_arena *arena);
const char *tk_find_ocml(tk_arena *arena);
// What is left of a library in one piece then cannot clash with what is left in another.
void tk_name_helpers_after_kernel(tk_arena *arena, LLVMModuleRef module);

#endif
