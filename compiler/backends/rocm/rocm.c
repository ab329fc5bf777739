// A linked code object for one AMD processor, with any setting of xnack and sramecc. A piece of an
// image is an object and its lowering, and a piece of text is optimized bitcode.
#include "compiler/backends/lowering.h"
#include "compiler/backends/math_library.h"
#include "compiler/backends/rocm/join_objects.h"
#include "compiler/backends/tool.h"

#define TRIPLE "amdgcn-amd-amdhsa"

enum { CODE_OBJECT_VERSION = 500 };  // LLVM's default, 6, needs ROCm 6.3

static const char *find_in_prefix(tk_arena *arena, const char *prefix) {
  // AMD's and conda's layouts, then those of Debian 12, later Debians and Fedora.
  static const char *const folders[] = {".",
                                        "lib",
                                        "lib/llvm/lib/clang/*/lib",
                                        "lib/*-linux-gnu",
                                        "lib/llvm-*/lib/clang/*",
                                        "lib64/rocm/llvm/lib/clang/*"};
  const char *path = NULL;
  for (int i = 0; i < TK_COUNT(folders) && !path; i++)
    path = tk_find_below(arena, prefix, tk_format(arena, "%s/amdgcn/bitcode/ocml.bc", folders[i]));
  return path;
}

// An installation that the environment names is the only one tried.
const char *tk_find_ocml(tk_arena *arena) {
  if (tk_setting("ROCM_PATH")) return find_in_prefix(arena, tk_setting("ROCM_PATH"));
  const char *prefixes[] = {"/opt/rocm", tk_setting("CONDA_PREFIX"), "/usr"};
  const char *path = NULL;
  for (int i = 0; i < TK_COUNT(prefixes) && !path; i++) path = find_in_prefix(arena, prefixes[i]);
  return path;
}

static const tk_math_library ocml = {
    "__ocml_",
    {"_f32", "_f64"},
    tk_find_ocml,
    "the ROCm device libraries; install rocm-device-libs, or set ROCM_PATH to the folder that "
    "holds amdgcn/bitcode"};

// The libraries leave these to small files, which old releases lack for new chips.
static void define_controls(LLVMModuleRef module, const tk_target *target) {
  const struct {
    const char *name;
    int value;
  } controls[] = {
      {"__oclc_ABI_version", CODE_OBJECT_VERSION},
      {"__oclc_ISA_version", target->version},
      {"__oclc_wavefrontsize64", target->warp_threads == 64},
      {"__oclc_correctly_rounded_sqrt32", true},
      {"__oclc_daz_opt", false},
      {"__oclc_finite_only_opt", false},
      {"__oclc_unsafe_math_opt", false},
  };
  for (int i = 0; i < TK_COUNT(controls); i++) {
    LLVMValueRef control = LLVMGetNamedGlobal(module, controls[i].name);
    if (!control) continue;
    LLVMTypeRef type = LLVMGlobalGetValueType(control);
    LLVMSetInitializer(control, LLVMConstInt(type, (unsigned)controls[i].value, false));
    LLVMSetLinkage(control, LLVMInternalLinkage);
  }
}

// Upstream asks a library for the grid's size, which the hidden arguments start with: an i32 for
// each axis. With this, a kernel without math needs no library.
static void define_grid_size(tk_llvm *llvm) {
  static const char hidden[] = "llvm.amdgcn.implicitarg.ptr";
  LLVMValueRef function = LLVMGetNamedFunction(llvm->module, "__ockl_get_num_groups");
  if (!function) return;
  LLVMSetLinkage(function, LLVMInternalLinkage);
  LLVMTypeRef i32 = LLVMInt32TypeInContext(llvm->context);
  LLVMBuilderRef b = LLVMCreateBuilderInContext(llvm->context);
  LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(llvm->context, function, ""));
  LLVMValueRef intrinsic = LLVMGetIntrinsicDeclaration(
      llvm->module, LLVMLookupIntrinsicID(hidden, strlen(hidden)), NULL, 0);
  LLVMValueRef sizes = LLVMBuildCall2(b, LLVMGlobalGetValueType(intrinsic), intrinsic, NULL, 0, "");
  LLVMValueRef axis = LLVMGetParam(function, 0);
  LLVMValueRef size = LLVMBuildLoad2(b, i32, LLVMBuildGEP2(b, i32, sizes, &axis, 1, ""), "");
  LLVMBuildRet(b, LLVMBuildZExt(b, size, LLVMGetReturnType(LLVMGlobalGetValueType(function)), ""));
  LLVMDisposeBuilder(b);
}

static bool complete(tk_session *s, tk_llvm *llvm, const tk_target *target) {
  tk_llvm_set_flag(llvm, "amdhsa_code_object_version", CODE_OBJECT_VERSION);
  define_grid_size(llvm);
  if (!tk_link_math_library(s, llvm, &ocml)) return false;
  define_controls(llvm->module, target);
  return true;
}

static const char *waves_of(tk_session *s, const tk_target *target) {
  return tk_format(&s->arena, "+wavefrontsize%d", target->warp_threads);
}

bool tk_emit_rocm(tk_session *s, MlirOperation kernels, const tk_target *target, tk_code_form form,
                  tk_bytes *code) {
  tk_llvm llvm = {0};
  tk_bytes lowering = {0};
  bool ok = tk_open_lowering(s, kernels, TRIPLE, target->processor, waves_of(s, target), &llvm,
                             &lowering) &&
            complete(s, &llvm, target) && tk_llvm_optimize(s, &llvm, "globaldce,default<O3>");
  if (ok && form != TK_FORM_IMAGE) {
    tk_llvm_write_bitcode(&s->arena, &llvm, code);
  } else if (ok) {
    ok = tk_llvm_emit(s, &llvm, form, code);
    tk_pack_lowering(&s->arena, lowering, code);
  }
  tk_llvm_close(&llvm);
  return ok;
}

bool tk_join_rocm(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                  tk_code_form form, tk_bytes *code) {
  if (form != TK_FORM_IMAGE)
    return tk_llvm_join_text(s, pieces, TRIPLE, target->processor, waves_of(s, target), form, code);
  tk_bytes lowering = {0};
  pieces = tk_unpack_lowerings(s, host, pieces, &lowering);
  if (!tk_link_code_object(s, tk_join_amd_objects(&s->arena, pieces), code)) return false;
  tk_attach_lowering(&s->arena, lowering, code);
  return true;
}
