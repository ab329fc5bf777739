// The part of the bridge that follows a pass manager as it runs.
#ifndef TK_CAPI_WATCH_H
#define TK_CAPI_WATCH_H

#include <mlir-c/Pass.h>

#ifdef __cplusplus
extern "C" {
#endif

// Calls `before` with each pass's name, and `after` once it has ended or failed. Passes that
// another runs are left out. The context must not run passes on several threads.
void tk_bridge_watch_passes(MlirPassManager passes, void (*before)(void *user, const char *name),
                            void (*after)(void *user), void *user);

#ifdef __cplusplus
}
#endif

#endif
