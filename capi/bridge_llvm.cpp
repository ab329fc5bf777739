// LLVM's own switches for its passes are global, and other libraries in the process may share them.
#include "capi/bridge_llvm.h"

#include <llvm-c/Core.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace {
struct FilteredPasses final : legacy::PassManager {
  bool (*is_left_out)(const char *) = nullptr;

  void add(Pass *pass) override {
    const PassInfo *info = is_left_out ? Pass::lookupPassInfo(pass->getPassID()) : nullptr;
    if (info && is_left_out(info->getPassArgument().str().c_str()))
      delete pass;
    else
      legacy::PassManager::add(pass);
  }
};

// Stands in for the context's own gate while it lasts.
struct AttributeGate final : OptPassGate {
  Module &module;
  OptPassGate &outer;

  explicit AttributeGate(Module &gated)
      : module(gated), outer(gated.getContext().getOptPassGate()) {
    module.getContext().setOptPassGate(*this);
  }
  ~AttributeGate() override { module.getContext().setOptPassGate(outer); }

  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef pass, StringRef unit) const override {
    const Function *function = unit.consume_front("function (") && unit.consume_back(")")
                                   ? module.getFunction(unit)
                                   : nullptr;
    return !function || !function->hasFnAttribute(SmallString<64>({TK_SKIPS, pass}));
  }
};
}  // namespace

LLVMMemoryBufferRef tk_bridge_generate(LLVMTargetMachineRef machine, LLVMModuleRef module,
                                       LLVMCodeGenFileType kind,
                                       bool (*is_left_out)(const char *pass)) {
  auto *target = reinterpret_cast<TargetMachine *>(machine);
  SmallString<0> code;
  raw_svector_ostream stream(code);
  FilteredPasses passes;
  passes.is_left_out = is_left_out;
  unwrap(module)->setDataLayout(target->createDataLayout());
  auto type = kind == LLVMObjectFile ? CodeGenFileType::ObjectFile : CodeGenFileType::AssemblyFile;
  if (target->addPassesToEmitFile(passes, stream, nullptr, type, /*DisableVerify=*/false))
    return nullptr;
  AttributeGate gate(*unwrap(module));
  passes.run(*unwrap(module));
  return LLVMCreateMemoryBufferWithMemoryRangeCopy(code.data(), code.size(), "");
}
