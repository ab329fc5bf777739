#include "compiler/backends/cpu/optimize.h"

#include "compiler/backends/cpu/pin_values.h"

// Vector code has been scheduled already, and needs only tidying, in half the time of -O2. Inlining
// keeps a parameter's noalias only for accesses that plainly use it, so descriptors are folded
// first.
static const char vector_passes[] =
    "function(instsimplify),always-inline,function(sroa,early-cse<memssa>,simplifycfg,"
    "instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate,licm),loop(loop-unroll-full),sroa,"
    "early-cse<memssa>,jump-threading,dse,simplifycfg)";

static bool has_vectors(LLVMValueRef function) {
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
    for (LLVMValueRef op = LLVMGetFirstInstruction(b); op; op = LLVMGetNextInstruction(op))
      if (LLVMGetTypeKind(LLVMTypeOf(op)) == LLVMVectorTypeKind) return true;
  return false;
}

static const char *choose_passes(LLVMModuleRef module) {
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    if (LLVMCountBasicBlocks(f) > 1 && !has_vectors(f)) return "default<O2>";
  return vector_passes;
}

static void add_attribute(tk_llvm *llvm, const char *key, const char *value) {
  LLVMAttributeRef attribute = LLVMCreateStringAttribute(llvm->context, key, (unsigned)strlen(key),
                                                         value, (unsigned)strlen(value));
  for (LLVMValueRef f = LLVMGetFirstFunction(llvm->module); f; f = LLVMGetNextFunction(f))
    if (!LLVMIsDeclaration(f)) LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, attribute);
}

void tk_describe_cpu(tk_llvm *llvm, const tk_target *target, const char *features) {
  char *host = LLVMGetHostCPUName();
  const char *chip = target->chip ? target->chip : host;
  add_attribute(llvm, "target-cpu", target->baseline->llvm_cpu);
  if (*features) add_attribute(llvm, "target-features", features);
  add_attribute(llvm, "tune-cpu", tk_equal(chip, target->baseline->name) ? "generic" : chip);
  // A frame larger than the guard page must fault, not reach past it.
  add_attribute(llvm, "probe-stack", "inline-asm");
  LLVMDisposeMessage(host);
}

bool tk_optimize_cpu(tk_session *s, tk_llvm *llvm, const tk_target *target) {
  if (!tk_llvm_optimize(s, llvm, choose_passes(llvm->module))) return false;
  tk_pin_values(&s->arena, llvm, target);
  return true;
}

bool tk_generate_cpu(tk_session *s, tk_llvm *llvm, tk_code_form form, tk_bytes *code) {
  return tk_llvm_emit(s, llvm, form, code);
}
