// Registers passes and pipelines that are written in C.
#include "capi/bridge.h"

#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Support.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/DialectResourceBlobManager.h>
#include <mlir/InitAllPasses.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Pass/PassRegistry.h>

using namespace mlir;

static constexpr const char *targetHelp =
    "cpu[:name], gpu, cuda[:sm_XX], rocm[:gfxXXX], vulkan, opencl or metal";

struct tk_pass_handle final : OperationPass<> {
  const tk_pass_info *info;
  Option<std::string> target{*this, "target", llvm::cl::desc(targetHelp)};

  explicit tk_pass_handle(const tk_pass_info *pass)
      : OperationPass(TypeID::getFromOpaquePointer(pass)), info(pass) {}

  StringRef getName() const override { return info->name; }
  StringRef getArgument() const override { return info->name; }
  StringRef getDescription() const override { return info->summary; }
  std::unique_ptr<Pass> clonePass() const override {
    return std::make_unique<tk_pass_handle>(info);
  }
  bool canScheduleOn(RegisteredOperationName name) const override {
    return name.getStringRef() == "builtin.module";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    info->require_dialects(info->data, wrap(&registry));
  }
  void runOnOperation() override {
    if (!info->run(info->data, this, wrap(getOperation()), target.c_str())) signalPassFailure();
  }

  using OperationPass::runPipeline;
};

namespace {
struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<std::string> target{*this, "target", llvm::cl::desc(targetHelp)};
};
}  // namespace

void tk_bridge_register_pass(const tk_pass_info *info) {
  if (info->run) return registerPass([info] { return std::make_unique<tk_pass_handle>(info); });

  auto build = [info](OpPassManager &passes, StringRef text,
                      function_ref<LogicalResult(const Twine &)>) {
    PipelineOptions options;
    if (failed(options.parseFromString(text))) return failure();
    std::unique_ptr<char, decltype(&free)> pipeline(
        info->expand(info->data, options.target.c_str()), free);
    return pipeline ? parsePassPipeline(pipeline.get(), passes) : failure();
  };
  registerPassPipeline(
      info->name, info->summary, build,
      [](function_ref<void(const detail::PassOptions &)> show) { show(PipelineOptions()); });
}

void tk_bridge_register_upstream_passes() {
  if (!PassInfo::lookup("one-shot-bufferize")) registerAllPasses();
}

void tk_bridge_add_dialects_of(const char *pipeline, MlirDialectRegistry registry) {
  OpPassManager passes("builtin.module");
  if (succeeded(parsePassPipeline(pipeline, passes)))
    passes.getDependentDialects(*unwrap(registry));
}

bool tk_bridge_run_passes(tk_pass_handle *pass, MlirOperation op, const char *pipeline) {
  OpPassManager passes(unwrap(op)->getName());
  return succeeded(parsePassPipeline(pipeline, passes)) &&
         succeeded(pass->runPipeline(passes, unwrap(op)));
}

MlirStringRef tk_bridge_name(MlirOperation op) {
  return op.ptr ? wrap(unwrap(op)->getName().getStringRef()) : MlirStringRef{"", 0};
}

MlirAttribute tk_bridge_constant(MlirValue value) {
  auto constant = unwrap(value).getDefiningOp<arith::ConstantOp>();
  return wrap(constant ? Attribute(constant.getValue()) : Attribute());
}

bool tk_are_equivalent(MlirOperation a, MlirOperation b) {
  return OperationEquivalence::isEquivalentTo(unwrap(a), unwrap(b),
                                              OperationEquivalence::IgnoreLocations);
}

MlirAttribute tk_bridge_dense_elements(MlirAttribute elements) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(unwrap(elements));
  if (!resource) return wrap(dyn_cast<DenseElementsAttr>(unwrap(elements)));
  ShapedType type = resource.getType();
  ArrayRef<char> data = resource.getData();
  if (type.getElementType().isInteger(1)) {  // a resource has a byte for each
    if (static_cast<int64_t>(data.size()) != type.getNumElements()) return {};
    return wrap(DenseElementsAttr::get(type, SmallVector<bool>(data.begin(), data.end())));
  }
  bool isSplat;
  if (!DenseElementsAttr::isValidRawBuffer(type, data, isSplat)) return {};
  return wrap(DenseElementsAttr::getFromRawBuffer(type, data));
}

MlirStringRef tk_bridge_resource_name(MlirAttribute resource) {
  return wrap(cast<DenseResourceElementsAttr>(unwrap(resource)).getRawHandle().getKey());
}

MlirStringRef tk_bridge_resource_data(MlirAttribute resource) {
  ArrayRef<char> data = cast<DenseResourceElementsAttr>(unwrap(resource)).getData();
  return {data.data(), data.size()};
}

MlirAttribute tk_bridge_resource_as(MlirAttribute resource, MlirType type) {
  auto handle = cast<DenseResourceElementsAttr>(unwrap(resource)).getRawHandle();
  return wrap(DenseResourceElementsAttr::get(cast<ShapedType>(unwrap(type)), handle));
}
