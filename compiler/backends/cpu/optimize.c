#include "compiler/backends/cpu/optimize.h"

#include "compiler/backends/cpu/instruction_order.h"
#include "compiler/backends/cpu/keep_rolled.h"
#include "compiler/backends/cpu/pin_values.h"
#include "compiler/backends/cpu/step_addresses.h"

// Vector code has been scheduled already, and needs only tidying. A kernel's buffers are noalias
// parameters until the end, when there is least to inline.
#define VECTOR_PASSES                                                                         \
  "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"                      \
  "loop-mssa(loop-rotate,licm),loop(loop-unroll-full),sroa,early-cse<memssa>,jump-threading," \
  "dse,adce,simplifycfg),always-inline"

static bool has_vectors(LLVMValueRef function) {
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
    for (LLVMValueRef op = LLVMGetFirstInstruction(b); op; op = LLVMGetNextInstruction(op))
      if (LLVMGetTypeKind(LLVMTypeOf(op)) == LLVMVectorTypeKind) return true;
  return false;
}

static bool is_vector_code(LLVMModuleRef module) {
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    if (LLVMCountBasicBlocks(f) > 1 && !has_vectors(f)) return false;
  return true;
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

static bool is_for_x86(const tk_llvm *llvm) {
  return tk_starts_with(LLVMGetTarget(llvm->module), "x86");
}

static bool optimize_vectors_for_x86(tk_session *s, tk_llvm *llvm, const tk_target *target) {
  if (!tk_llvm_optimize(s, llvm, VECTOR_PASSES ",function(loop-simplify)")) return false;
  tk_step_addresses(llvm, target->baseline);
  tk_pin_masks(&s->arena, llvm, target);
  tk_keep_instruction_order(&s->arena, llvm, target->baseline);
  return true;
}

bool tk_optimize_cpu(tk_session *s, tk_llvm *llvm, const tk_target *target) {
  bool is_scheduled = is_vector_code(llvm->module);
  if (is_scheduled) tk_keep_loops_rolled(&s->arena, llvm);
  if (is_scheduled && is_for_x86(llvm)) return optimize_vectors_for_x86(s, llvm, target);
  if (!tk_llvm_optimize(s, llvm, is_scheduled ? VECTOR_PASSES : "default<O2>")) return false;
  tk_pin_indices(&s->arena, llvm);
  tk_pin_masks(&s->arena, llvm, target);
  // Text is generated from all kernels at once, so x86's code generator cannot do this for some.
  return !is_for_x86(llvm) || tk_llvm_optimize(s, llvm, "function(loop(canon-freeze,loop-reduce))");
}

static bool is_among(const char *pass, const char *names) {
  size_t length = strlen(pass);
  for (const char *at = strstr(names, pass); length && at; at = strstr(at + 1, pass))
    if (at[-1] == ' ' && at[length] == ' ') return true;
  return false;
}

static bool is_needless_on_x86(const char *pass) {
  static const char done_already[] = " loop-simplify canon-freeze loop-reduce ";
  // These find nothing in a kernel, but they and their analyses take time to set up and to run.
  static const char idle[] =
      " mergeicmps expand-memcmp gc-lowering shadow-stack-gc-lowering replace-with-veclib "
      "post-inline-ee-instrument indirectbr-expand dwarf-eh-prepare objc-arc-contract "
      "callbrprepare safe-stack x86-lower-amx-intrinsics x86-lower-amx-type tilepreconfig "
      "x86-lower-tile-copy x86-slh x86-lvi-load x86-lvi-ret x86-seses x86-return-thunks kcfi "
      "fixup-statepoint-caller-saved gc-analysis fentry-insert xray-instrumentation "
      "patchable-function funclet-layout remove-loads-into-fake-uses stackmap-liveness "
      "machine-sanmd stack-frame-layout pseudo-probe-inserter regallocscoringpass ";
  if (!tk_equal(pass, "verify")) return is_among(pass, done_already) || is_among(pass, idle);
  return !tk_verifies_all();
}

bool tk_generate_cpu(tk_session *s, tk_llvm *llvm, tk_code_form form, tk_bytes *code) {
  if (is_for_x86(llvm)) llvm->is_left_out = is_needless_on_x86;
  return tk_llvm_emit(s, llvm, form, code);
}
