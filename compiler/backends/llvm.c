#include "compiler/backends/llvm.h"

#include "capi/bridge_llvm.h"
#include "compiler/backends/llvm_targets.h"
#include "compiler/backends/target_machines.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Error.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <mlir-c/Target/LLVMIR.h>

static bool fail_with(tk_session *s, const char *doing, TK_TAKE char *message) {
  tk_fail(s, "LLVM failed %s: %s", doing, message);
  LLVMDisposeMessage(message);
  return false;
}

// Without a handler, LLVM prints its warnings and ends the process on an error.
static void note_problem(LLVMDiagnosticInfoRef info, void *data) {
  tk_llvm *llvm = data;
  if (LLVMGetDiagInfoSeverity(info) == LLVMDSError && !llvm->problem)
    llvm->problem = LLVMGetDiagInfoDescription(info);
}

// Upstream promises that no index is negative, but a tensor with a negative stride has such
// indices.
static void allow_negative_indices(LLVMModuleRef module) {
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(f); block;
         block = LLVMGetNextBasicBlock(block))
      for (LLVMValueRef op = LLVMGetFirstInstruction(block); op; op = LLVMGetNextInstruction(op))
        if (LLVMIsAGetElementPtrInst(op))
          LLVMGEPSetNoWrapFlags(op, LLVMGEPGetNoWrapFlags(op) & ~(unsigned)LLVMGEPFlagNUW);
}

static bool translate(tk_session *s, MlirOperation kernels, const char *triple, const char *cpu,
                      const char *features, tk_llvm *llvm) {
  tk_load_llvm_target(triple);
  LLVMTargetRef target;
  char *problem;
  if (LLVMGetTargetFromTriple(triple, &target, &problem))
    return fail_with(s, "to find the target", problem);
  llvm->machine = tk_take_machine(target, triple, cpu, features);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(llvm->machine);
  char *layout_text = LLVMCopyStringRepOfTargetData(layout);
  // The translation takes each type's alignment from this.
  tk_set(kernels, "llvm.data_layout", tk_string_attr(s->context, layout_text));
  LLVMDisposeMessage(layout_text);
  LLVMDisposeTargetData(layout);

  llvm->context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(llvm->context, note_problem, llvm);
  llvm->module = mlirTranslateModuleToLLVMIR(kernels, llvm->context);
  if (!llvm->module) return false;
  LLVMSetTarget(llvm->module, triple);
  allow_negative_indices(llvm->module);
  return true;
}

bool tk_llvm_open(tk_session *s, MlirOperation kernels, const char *triple, const char *cpu,
                  const char *features, tk_llvm *llvm) {
  tk_lap lap = tk_begin_phase(s->meter, TK_PHASE_LLVM);
  bool ok = translate(s, kernels, triple, cpu, features, llvm);
  tk_end_lap(lap);
  return ok;
}

void tk_llvm_close(tk_llvm *llvm) {
  LLVMDisposeMessage(llvm->problem);
  if (llvm->module) LLVMDisposeModule(llvm->module);
  if (llvm->context) LLVMContextDispose(llvm->context);
  if (llvm->machine) tk_give_back_machine(llvm->machine);
}

void tk_llvm_set_flag(tk_llvm *llvm, const char *name, unsigned value) {
  if (LLVMGetModuleFlag(llvm->module, name, strlen(name))) return;
  LLVMValueRef constant = LLVMConstInt(LLVMInt32TypeInContext(llvm->context), value, false);
  LLVMAddModuleFlag(llvm->module, LLVMModuleFlagBehaviorOverride, name, strlen(name),
                    LLVMValueAsMetadata(constant));
}

void tk_llvm_write_bitcode(tk_arena *arena, const tk_llvm *llvm, tk_bytes *bitcode) {
  LLVMMemoryBufferRef buffer = LLVMWriteBitcodeToMemoryBuffer(llvm->module);
  tk_append(arena, bitcode, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
}

static void give_true_name(tk_arena *arena, tk_piece piece, LLVMValueRef symbol) {
  const char *old = tk_llvm_name(symbol), *name = tk_true_name(arena, piece, old);
  if (name != old) LLVMSetValueName2(symbol, name, strlen(name));
}

static void give_true_names(tk_arena *arena, tk_piece piece, LLVMModuleRef module) {
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    give_true_name(arena, piece, f);
  for (LLVMValueRef g = LLVMGetFirstGlobal(module); g; g = LLVMGetNextGlobal(g))
    give_true_name(arena, piece, g);
}

bool tk_llvm_add_piece(tk_session *s, tk_llvm *llvm, tk_piece piece) {
  LLVMMemoryBufferRef bitcode = LLVMCreateMemoryBufferWithMemoryRange(
      piece.code.items, (size_t)piece.code.count, piece.name, false);
  LLVMModuleRef copy;
  bool failed = LLVMParseBitcodeInContext2(llvm->context, bitcode, &copy);
  if (!failed) give_true_names(&s->arena, piece, copy);
  failed = failed || LLVMLinkModules2(llvm->module, copy);  // takes the copy
  LLVMDisposeMemoryBuffer(bitcode);
  return !failed || tk_fail(s, "LLVM failed to link: %s", llvm->problem);
}

bool tk_llvm_optimize(tk_session *s, tk_llvm *llvm, const char *passes) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  tk_lap lap = tk_begin_phase(s->meter, TK_PHASE_LLVM);
  LLVMErrorRef error = LLVMRunPasses(llvm->module, passes, llvm->machine, options);
  tk_end_lap(lap);
  LLVMDisposePassBuilderOptions(options);
  if (!error) return true;
  char *message = LLVMGetErrorMessage(error);
  tk_fail(s, "LLVM failed to optimize: %s", message);
  LLVMDisposeErrorMessage(message);
  return false;
}

bool tk_llvm_emit(tk_session *s, tk_llvm *llvm, tk_code_form form, tk_bytes *code) {
  if (form == TK_FORM_LLVM_IR) {
    char *text = LLVMPrintModuleToString(llvm->module);
    tk_append(&s->arena, code, text, strlen(text));
    LLVMDisposeMessage(text);
    return true;
  }
  tk_lap lap = tk_begin_phase(s->meter, TK_PHASE_LLVM);
  LLVMMemoryBufferRef buffer = tk_bridge_generate(
      llvm->machine, llvm->module, form == TK_FORM_IMAGE ? LLVMObjectFile : LLVMAssemblyFile,
      llvm->is_left_out);
  tk_end_lap(lap);
  if (!buffer) return tk_fail(s, "LLVM failed to generate code: it cannot write that kind of file");
  tk_append(&s->arena, code, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  return !llvm->problem || tk_fail(s, "LLVM failed to generate code: %s", llvm->problem);
}

bool tk_llvm_join_text(tk_session *s, tk_pieces pieces, const char *triple, const char *cpu,
                       const char *features, tk_code_form form, tk_bytes *text) {
  tk_llvm whole = {0};
  MlirModule empty = mlirModuleCreateEmpty(mlirLocationUnknownGet(s->context));
  bool ok = tk_llvm_open(s, mlirModuleGetOperation(empty), triple, cpu, features, &whole);
  mlirModuleDestroy(empty);
  TK_EACH (piece, pieces) ok = ok && tk_llvm_add_piece(s, &whole, piece);
  ok = ok && tk_llvm_emit(s, &whole, form, text);
  tk_llvm_close(&whole);
  return ok;
}
