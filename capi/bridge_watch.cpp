#include "capi/watch.h"

#include <mlir/CAPI/Pass.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassInstrumentation.h>

using namespace mlir;

namespace {
struct Watcher final : PassInstrumentation {
  void (*before)(void *, const char *);
  void (*after)(void *);
  void *user;
  int depth = 0;

  // What runs a nested pipeline has no name, and its passes count as outermost.
  void runBeforePass(Pass *pass, Operation *) override {
    if (!pass->getArgument().empty() && depth++ == 0) before(user, pass->getArgument().str().c_str());
  }
  void runAfterPass(Pass *pass, Operation *) override {
    if (!pass->getArgument().empty() && --depth == 0) after(user);
  }
  void runAfterPassFailed(Pass *pass, Operation *op) override { runAfterPass(pass, op); }
};
}  // namespace

void tk_bridge_watch_passes(MlirPassManager passes, void (*before)(void *user, const char *name),
                            void (*after)(void *user), void *user) {
  auto watcher = std::make_unique<Watcher>();
  watcher->before = before;
  watcher->after = after;
  watcher->user = user;
  unwrap(passes)->addInstrumentation(std::move(watcher));
}
