#include "capi/watch.h"

#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Pass.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassInstrumentation.h>

using namespace mlir;

namespace {
struct Watcher final : PassInstrumentation {
  tk_pass_watcher hooks;
  int depth = 0;

  explicit Watcher(tk_pass_watcher watcher) : hooks(watcher) {}

  // What runs a nested pipeline has no name, and its passes count as outermost.
  void runBeforePass(Pass *pass, Operation *) override {
    if (!pass->getArgument().empty() && depth++ == 0)
      hooks.before(hooks.user, pass->getArgument().str().c_str());
  }
  bool end(Pass *pass, Operation *op, bool succeeded) {
    return pass->getArgument().empty() || --depth > 0 ||
           hooks.after(hooks.user, pass->getArgument().str().c_str(), wrap(op), succeeded);
  }
  void runAfterPass(Pass *pass, Operation *op) override {
    if (!end(pass, op, true)) signalPassFailure(pass);
  }
  void runAfterPassFailed(Pass *pass, Operation *op) override { end(pass, op, false); }
};
}  // namespace

void tk_bridge_watch_passes(MlirPassManager passes, tk_pass_watcher watcher) {
  unwrap(passes)->addInstrumentation(std::make_unique<Watcher>(watcher));
}
