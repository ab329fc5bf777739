// PTX, at the lowest version that the chip allows, so that old drivers take it; or a cubin. A
// piece is PTX and its lowering, or optimized bitcode for LLVM IR.
#include "compiler/backends/cuda/join_ptx.h"
#include "compiler/backends/lowering.h"
#include "compiler/backends/math_library.h"
#include "compiler/backends/tool.h"

#define TRIPLE "nvptx64-nvidia-cuda"

static const char *named_toolkit(void) {
  return tk_setting("CUDA_HOME") ? tk_setting("CUDA_HOME") : tk_setting("CUDA_PATH");
}

// A toolkit that the environment names is the only one tried.
static const char *find_in_toolkit(tk_arena *arena, const char *file) {
  if (named_toolkit()) return tk_find_below(arena, named_toolkit(), file);
  const char *roots[] = {"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda",
                         tk_setting("CONDA_PREFIX")};
  const char *path = NULL;
  for (int i = 0; i < TK_COUNT(roots) && !path; i++) path = tk_find_below(arena, roots[i], file);
  return path;
}

const char *tk_find_ptxas(tk_arena *arena) { return find_in_toolkit(arena, "bin/ptxas"); }

const char *tk_find_libdevice(tk_arena *arena) {
  return find_in_toolkit(arena, "nvvm/libdevice/libdevice.10.bc");
}

static const tk_math_library libdevice = {
    "__nv_",
    {"f", ""},
    tk_find_libdevice,
    "libdevice on CUDA; install the CUDA toolkit, or set CUDA_HOME to the folder that holds "
    "nvvm/libdevice"};

// PATH is the last resort. The files have names that ptxas cannot remove, as it may a failed
// output.
static bool assemble(tk_session *s, const tk_target *target, tk_bytes ptx, tk_bytes *cubin) {
  static const tk_tool ptxas = {
      "ptxas", "makes a cubin",
      "install the CUDA toolkit or set CUDA_HOME to it; or write ptx, which needs neither"};
  const char *path = tk_find_ptxas(&s->arena);
  return tk_run_tool(s, &ptxas,
                     TK_COMMAND(path ? path : ptxas.name, "--gpu-name", target->processor, "-o",
                                "/proc/self/fd/1", "/proc/self/fd/0"),
                     ptx, cubin);
}

// NVPTX makes one load of an aligned vector with a constant mask. It then drops what the other
// lanes should hold, or aborts if there are three. With less alignment, it loads lane by lane.
static void unalign_masked_loads(LLVMModuleRef module) {
  unsigned align = LLVMGetEnumAttributeKindForName("align", strlen("align"));
  unsigned masked_load = LLVMLookupIntrinsicID("llvm.masked.load", strlen("llvm.masked.load"));
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
    if (LLVMGetIntrinsicID(f) != masked_load) continue;
    LLVMTypeRef lane = LLVMGetElementType(LLVMGetReturnType(LLVMGlobalGetValueType(f)));
    unsigned bytes = LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(module), lane);
    LLVMAttributeRef own = LLVMCreateEnumAttribute(LLVMGetModuleContext(module), align, bytes);
    for (LLVMUseRef use = LLVMGetFirstUse(f); use; use = LLVMGetNextUse(use))
      LLVMAddCallSiteAttribute(LLVMGetUser(use), 1, own);
  }
}

static const char *version_of(tk_session *s, const tk_target *target) {
  return tk_format(&s->arena, "+ptx%d", target->version);
}

bool tk_emit_cuda(tk_session *s, MlirOperation kernels, const tk_target *target, tk_code_form form,
                  tk_bytes *code) {
  tk_llvm llvm = {0};
  tk_bytes lowering = {0};
  bool ok = tk_open_lowering(s, kernels, TRIPLE, target->processor, version_of(s, target), &llvm,
                             &lowering);
  // As nvcc does: libdevice's bounds rest on a rounded square root.
  if (ok) tk_llvm_set_flag(&llvm, "nvvm-reflect-prec-sqrt", 1);
  ok = ok && tk_link_math_library(s, &llvm, &libdevice) &&
       tk_llvm_optimize(s, &llvm, "globaldce,default<O3>");
  if (ok) unalign_masked_loads(llvm.module);
  if (ok && form == TK_FORM_LLVM_IR) {
    tk_llvm_write_bitcode(&s->arena, &llvm, code);
  } else if (ok) {
    tk_name_helpers_after_kernel(&s->arena, llvm.module);
    ok = tk_llvm_emit(s, &llvm, TK_FORM_ASSEMBLY, code);
    tk_pack_lowering(&s->arena, lowering, code);
  }
  tk_llvm_close(&llvm);
  return ok;
}

bool tk_join_cuda(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                  tk_code_form form, tk_bytes *code) {
  if (form == TK_FORM_LLVM_IR)
    return tk_llvm_join_text(s, pieces, TRIPLE, target->processor, version_of(s, target), form,
                             code);
  tk_bytes ptx = {0}, lowering = {0};
  pieces = tk_unpack_lowerings(s, host, pieces, &lowering);
  tk_join_ptx(&s->arena, pieces, form == TK_FORM_CUBIN ? &ptx : code);
  tk_attach_lowering(&s->arena, lowering, code);
  return form != TK_FORM_CUBIN || assemble(s, target, ptx, code);
}
