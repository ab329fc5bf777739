// Starts LLVM's back ends, each when it is first needed.
#ifndef TK_COMPILER_BACKENDS_LLVM_TARGETS_H
#define TK_COMPILER_BACKENDS_LLVM_TARGETS_H

// Does nothing if this LLVM lacks the back end, which then fails to be found.
void tk_load_llvm_target(const char *triple);

#endif
