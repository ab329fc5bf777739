// The part of the bridge that reads bytecode which tk itself has written.
#ifndef TK_CAPI_BYTECODE_H
#define TK_CAPI_BYTECODE_H

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// Gives the one op in it, with no parent, or null. Unlike the C API's parsers, it does not verify.
MlirOperation tk_bridge_read_bytecode(MlirContext context, MlirStringRef bytes);

#ifdef __cplusplus
}
#endif

#endif
