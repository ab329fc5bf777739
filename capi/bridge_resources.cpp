#include "capi/resources.h"

#include <mlir/CAPI/IR.h>
#include <mlir/IR/BuiltinDialect.h>
#include <mlir/IR/DialectResourceBlobManager.h>

using namespace mlir;

bool tk_bridge_has_resources(MlirContext context) {
  bool has = false;
  DenseResourceElementsHandle::getManagerInterface(unwrap(context))
      .getBlobManager()
      .getBlobMap([&](const auto &blobs) { has = !blobs.empty(); });
  return has;
}
