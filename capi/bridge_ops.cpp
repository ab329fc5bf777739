// The C API makes an op through lists on the heap and a dictionary that the context keeps for good,
// and its walk takes three indirect calls for each op.
#include "capi/bridge_ops.h"

#include <mlir/CAPI/IR.h>

using namespace mlir;

MlirOperation tk_bridge_create(const char *name, MlirLocation location, const MlirValue *operands,
                               int operand_count, const MlirType *results, int result_count,
                               int region_count) {
  SmallVector<Value, 8> values;
  SmallVector<Type, 4> types;
  for (int i = 0; i < operand_count; i++) values.push_back(unwrap(operands[i]));
  for (int i = 0; i < result_count; i++) types.push_back(unwrap(results[i]));
  Location at = unwrap(location);
  return wrap(Operation::create(at, OperationName(name, at.getContext()), types, values,
                                NamedAttrList(), nullptr, {}, static_cast<unsigned>(region_count)));
}

void tk_bridge_set(MlirOperation op, const char *name, MlirAttribute value) {
  Operation *own = unwrap(op);
  StringRef wanted(name);
  if (own->getPropertiesStorageSize())
    for (StringAttr known : own->getName().getAttributeNames())
      if (known.getValue() == wanted) return own->setInherentAttr(known, unwrap(value));
  own->setAttr(wanted, unwrap(value));
}

namespace {
struct Visitor {
  std::optional<OperationName> name;
  bool isInsideOut;
  void (*visit)(MlirOperation, void *);
  void *user;

  void inside(Operation *root) const {
    for (Region &region : root->getRegions())
      for (Block &block : region)
        for (Operation &op : block) {
          bool isWanted = !name || op.getName() == *name;
          if (isWanted && !isInsideOut) visit(wrap(&op), user);
          if (op.getNumRegions()) inside(&op);
          if (isWanted && isInsideOut) visit(wrap(&op), user);
        }
  }
};
}  // namespace

void tk_bridge_visit(MlirOperation root, const char *name, bool inside_out,
                     void (*visit)(MlirOperation op, void *user), void *user) {
  if (!unwrap(root)->getNumRegions()) return;
  Visitor visitor{std::nullopt, inside_out, visit, user};
  if (name) visitor.name.emplace(name, unwrap(root)->getContext());
  visitor.inside(unwrap(root));
}

MlirOperation tk_bridge_find(MlirOperation root, bool (*test)(MlirOperation op)) {
  if (test(root)) return root;
  for (Region &region : unwrap(root)->getRegions())
    for (Block &block : region)
      for (Operation &op : block)
        if (MlirOperation found = tk_bridge_find(wrap(&op), test); found.ptr) return found;
  return {};
}
