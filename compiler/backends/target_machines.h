// LLVM's target machines. Each builds its tables on first use, in the time of a small kernel, so
// the process keeps a few for later kernels. A machine serves one thread at a time.
#ifndef TK_COMPILER_BACKENDS_TARGET_MACHINES_H
#define TK_COMPILER_BACKENDS_TARGET_MACHINES_H

#include <llvm-c/TargetMachine.h>

LLVMTargetMachineRef tk_take_machine(LLVMTargetRef target, const char *triple, const char *cpu,
                                     const char *features);
void tk_give_back_machine(LLVMTargetMachineRef machine);

#endif
