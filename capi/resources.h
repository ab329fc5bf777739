// The part of the bridge that looks at a context's resources.
#ifndef TK_CAPI_RESOURCES_H
#define TK_CAPI_RESOURCES_H

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// Whether any dense_resource has been named in it, with or without data.
bool tk_bridge_has_resources(MlirContext context);

#ifdef __cplusplus
}
#endif

#endif
