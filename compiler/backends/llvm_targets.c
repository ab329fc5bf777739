// Only these four are named, so a static link leaves out the others.
#include "compiler/backends/llvm_targets.h"

#include "capi/ir.h"

#include <llvm-c/Target.h>
#include <llvm/Config/Targets.h>
#include <pthread.h>

typedef struct {
  const char *architecture;
  void (*list)(void), (*parts[3])(void);
} back_end;

#define BACK_END(architecture, name)                                \
  {                                                                 \
    architecture, LLVMInitialize##name##TargetInfo, {               \
      LLVMInitialize##name##Target, LLVMInitialize##name##TargetMC, \
          LLVMInitialize##name##AsmPrinter                          \
    }                                                               \
  }

static const back_end back_ends[] = {
#if LLVM_HAS_X86_TARGET
    BACK_END("x86_64", X86),
#endif
#if LLVM_HAS_AARCH64_TARGET
    BACK_END("aarch64", AArch64),
#endif
#if LLVM_HAS_NVPTX_TARGET
    BACK_END("nvptx", NVPTX),
#endif
#if LLVM_HAS_AMDGPU_TARGET
    BACK_END("amdgcn", AMDGPU),
#endif
};

void tk_load_llvm_target(const char *triple) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static bool are_listed, is_loaded[TK_COUNT(back_ends)];
  pthread_mutex_lock(&lock);
  // All at once, since other threads will search LLVM's list with no lock.
  for (int i = 0; !are_listed && i < TK_COUNT(back_ends); i++) back_ends[i].list();
  are_listed = true;
  for (int i = 0; i < TK_COUNT(back_ends); i++) {
    if (is_loaded[i] || !tk_starts_with(triple, back_ends[i].architecture)) continue;
    for (int part = 0; part < TK_COUNT(back_ends[i].parts); part++) back_ends[i].parts[part]();
    is_loaded[i] = true;
  }
  pthread_mutex_unlock(&lock);
}
