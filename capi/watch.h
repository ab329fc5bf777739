// The part of the bridge that follows a pass manager as it runs.
#ifndef TK_CAPI_WATCH_H
#define TK_CAPI_WATCH_H

#include <mlir-c/Pass.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  void (*before)(void *user, const char *name);
  // Returning false fails a pass that has succeeded.
  bool (*after)(void *user, const char *name, MlirOperation op, bool succeeded);
  void *user;
} tk_pass_watcher;

// Passes that another runs are left out. The context must not run passes on several threads.
void tk_bridge_watch_passes(MlirPassManager passes, tk_pass_watcher watcher);

#ifdef __cplusplus
}
#endif

#endif
