#include "compiler/backends/math_library.h"

#include <glob.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <unistd.h>

const char *tk_find_below(tk_arena *arena, const char *root, const char *pattern) {
  if (!root) return NULL;
  tk_bytes whole = {0};
  for (const char *c = root; *c; c++)
    tk_append_format(arena, &whole, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
  tk_append_format(arena, &whole, "/%s", pattern);
  glob_t matches = {0};
  const char *found = NULL;
  if (glob(whole.items, 0, NULL, &matches) == 0)
    for (size_t i = 0; i < matches.gl_pathc && !found; i++)
      if (access(matches.gl_pathv[i], R_OK) == 0)
        found = tk_format(arena, "%s", matches.gl_pathv[i]);
  globfree(&matches);
  return found;
}

// Upstream calls the library even for these, which LLVM does exactly.
static const struct {
  const char *function, *intrinsic;
} instructions[] = {
    {"sqrt", "llvm.sqrt"},   {"fma", "llvm.fma"},           {"fabs", "llvm.fabs"},
    {"floor", "llvm.floor"}, {"ceil", "llvm.ceil"},         {"fmax", "llvm.maxnum"},
    {"fmin", "llvm.minnum"}, {"copysign", "llvm.copysign"}, {"rint", "llvm.roundeven"},
};

static void use_intrinsic(LLVMModuleRef module, const char *name, const char *intrinsic) {
  LLVMValueRef function = LLVMGetNamedFunction(module, name);
  if (!function) return;
  LLVMTypeRef type = LLVMGetReturnType(LLVMGlobalGetValueType(function));
  unsigned id = LLVMLookupIntrinsicID(intrinsic, strlen(intrinsic));
  LLVMReplaceAllUsesWith(function, LLVMGetIntrinsicDeclaration(module, id, &type, 1));
}

static void use_instructions(tk_arena *arena, LLVMModuleRef module,
                             const tk_math_library *library) {
  for (int i = 0; i < TK_COUNT(instructions); i++)
    for (int type = 0; type < TK_COUNT(library->suffixes); type++)
      use_intrinsic(module,
                    tk_format(arena, "%s%s%s", library->prefix, instructions[i].function,
                              library->suffixes[type]),
                    instructions[i].intrinsic);
}

static const char *first_missing(LLVMModuleRef module, const char *prefix) {
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    if (LLVMIsDeclaration(f) && LLVMGetFirstUse(f) && tk_starts_with(tk_llvm_name(f), prefix))
      return tk_llvm_name(f);
  return NULL;
}

// The linker reads and takes a function with this linkage only if something calls it.
static void offer_on_demand(LLVMModuleRef library) {
  for (LLVMValueRef f = LLVMGetFirstFunction(library); f; f = LLVMGetNextFunction(f))
    if (!LLVMIsDeclaration(f) && LLVMGetLinkage(f) == LLVMExternalLinkage)
      LLVMSetLinkage(f, LLVMLinkOnceODRLinkage);
}

static bool link_file(tk_session *s, tk_llvm *llvm, const char *path) {
  LLVMMemoryBufferRef buffer;
  LLVMModuleRef library;
  if (!LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &llvm->problem)) {
    if (LLVMGetBitcodeModuleInContext2(llvm->context, buffer, &library)) {
      LLVMDisposeMemoryBuffer(buffer);  // else the module owns it
    } else {
      LLVMSetTarget(library, LLVMGetTarget(llvm->module));
      LLVMSetDataLayout(library, LLVMGetDataLayoutStr(llvm->module));
      offer_on_demand(library);
      if (!LLVMLinkModules2(llvm->module, library)) return true;
    }
  }
  return tk_fail(s, "cannot read %s as LLVM bitcode: %s", path,
                 llvm->problem ? llvm->problem : "it is damaged");
}

static bool is_kernel(LLVMValueRef function) {
  unsigned convention = LLVMGetFunctionCallConv(function);
  return convention == LLVMPTXKernelCallConv || convention == LLVMAMDGPUKERNELCallConv;
}

static void hide_all_but_kernels(LLVMModuleRef module) {
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    if (!LLVMIsDeclaration(f) && !is_kernel(f)) LLVMSetLinkage(f, LLVMInternalLinkage);
  for (LLVMValueRef g = LLVMGetFirstGlobal(module); g; g = LLVMGetNextGlobal(g))
    if (!LLVMIsDeclaration(g) && LLVMGetLinkage(g) != LLVMAppendingLinkage)
      LLVMSetLinkage(g, LLVMInternalLinkage);
}

static void name_after(tk_arena *arena, const char *kernel, LLVMValueRef symbol) {
  LLVMLinkage linkage = LLVMGetLinkage(symbol);
  if ((linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage) ||
      tk_starts_with(tk_llvm_name(symbol), kernel))
    return;
  const char *name = tk_format(arena, "%s$%s", kernel, tk_llvm_name(symbol));
  LLVMSetValueName2(symbol, name, strlen(name));
}

void tk_name_helpers_after_kernel(tk_arena *arena, LLVMModuleRef module) {
  LLVMValueRef kernel = LLVMGetFirstFunction(module);
  while (kernel && !is_kernel(kernel)) kernel = LLVMGetNextFunction(kernel);
  if (!kernel) return;
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    name_after(arena, tk_llvm_name(kernel), f);
  for (LLVMValueRef g = LLVMGetFirstGlobal(module); g; g = LLVMGetNextGlobal(g))
    name_after(arena, tk_llvm_name(kernel), g);
}

bool tk_link_math_library(tk_session *s, tk_llvm *llvm, const tk_math_library *library) {
  use_instructions(&s->arena, llvm->module, library);
  const char *needed = first_missing(llvm->module, library->prefix);
  if (!needed) return true;
  const char *path = library->find(&s->arena);
  if (!path) return tk_fail(s, "this kernel's math (%s) needs %s", needed, library->advice);
  if (!link_file(s, llvm, path)) return false;
  hide_all_but_kernels(llvm->module);
  needed = first_missing(llvm->module, library->prefix);
  return !needed || tk_fail(s, "%s does not define %s", path, needed);
}
