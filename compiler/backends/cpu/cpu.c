// CPU code uses the instructions of the target's baseline, and is tuned for the chip.
#include "compiler/backends/cpu/pin_values.h"

// Vector code has been scheduled already, and needs only tidying, in half the time of -O2.
static const char vector_passes[] =
    "always-inline,function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),loop(loop-unroll-full),sroa,early-cse<memssa>,jump-threading,dse,"
    "simplifycfg)";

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

static void describe_cpu(tk_llvm *llvm, const tk_target *target) {
  char *host = LLVMGetHostCPUName();
  const char *chip = target->chip ? target->chip : host;
  add_attribute(llvm, "target-cpu", target->baseline->llvm_cpu);
  add_attribute(llvm, "tune-cpu", tk_equal(chip, target->baseline->name) ? "generic" : chip);
  // A frame larger than the guard page must fault, not reach past it.
  add_attribute(llvm, "probe-stack", "inline-asm");
  LLVMDisposeMessage(host);
}

static bool is_this_architecture(tk_session *s, const tk_target *target) {
  tk_target host;
  tk_target_parse(&s->arena, "cpu", &host);
  return tk_equal(host.baseline->triple, target->baseline->triple);
}

bool tk_emit_cpu(tk_session *s, MlirOperation kernels, const tk_target *target, tk_code_form form,
                 tk_bytes *code) {
  tk_llvm llvm = {0};
  tk_bytes object = {0};
  bool ok =
      tk_llvm_open(s, kernels, target->baseline->triple, target->baseline->llvm_cpu, "", &llvm);
  if (ok) describe_cpu(&llvm, target);
  ok = ok && tk_llvm_optimize(s, &llvm, choose_passes(llvm.module));
  if (ok) tk_pin_values(&s->arena, &llvm, target);
  ok = ok && tk_llvm_emit(s, &llvm, form, form == TK_FORM_IMAGE ? &object : code);
  tk_llvm_close(&llvm);
  if (!ok || form != TK_FORM_IMAGE) return ok;
  return tk_link_shared(s, object, is_this_architecture(s, target), code);
}
