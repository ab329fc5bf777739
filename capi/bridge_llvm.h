// What LLVM's C API lacks: a code generator that leaves out some of its passes.
#ifndef TK_CAPI_BRIDGE_LLVM_H
#define TK_CAPI_BRIDGE_LLVM_H

#include <llvm-c/TargetMachine.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// An optional pass of the code generator leaves a function alone that has an attribute called this
// and the pass's name.
#define TK_SKIPS "tk-skips-"

// As LLVMTargetMachineEmitToMemoryBuffer, but without the passes that `is_left_out` accepts. It is
// given the names that `llc -debug-pass=Arguments` prints, and may be null. The caller owns the
// result, which is null if the machine cannot write that kind of file.
LLVMMemoryBufferRef tk_bridge_generate(LLVMTargetMachineRef machine, LLVMModuleRef module,
                                       LLVMCodeGenFileType kind,
                                       bool (*is_left_out)(const char *pass));

#ifdef __cplusplus
}
#endif

#endif
