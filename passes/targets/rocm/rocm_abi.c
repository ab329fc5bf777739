// Gives kernels ROCm's calling convention, and leaves only what upstream converts to ROCDL.
#include "passes/passes.h"
#include "passes/targets/vendor_abi.h"

static MlirValue exchange(tk_shuffler *s, MlirValue word, MlirValue source) {
  MlirValue lane = tk_binary_int(s->b, "arith.andi", source, s->warp_threads - 1);
  return gpu_shuffle(s->b, "idx", word, lane, arith_int(s->b, tk_type(word), s->warp_threads));
}

// A tensor may be managed or fine-grained memory, so its atomics promise LLVM nothing about that,
// or about denormals. LLVM then loops wherever the chip's instruction could be wrong.
static bool lower_kernel(tk_run *run, MlirOperation kernel) {
  static const tk_vendor amd = {.local_space = 5,
                                .static_shared_bytes = INT64_MAX,
                                .device_scope = "agent",
                                .block_scope = "workgroup",
                                .exchange = exchange};
  return tk_lower_vendor_kernel(run, kernel, &amd);
}

static bool rocm_abi(tk_run *run, MlirOperation module) {
  return tk_lower_kernels(run, module, TK_ROCM, lower_kernel);
}

const tk_pass tk_rocm_abi_pass = {.name = "tk-rocm-abi",
                                  .summary = "Give kernels ROCm's calling convention",
                                  .default_target = "rocm",
                                  .needs_llvm = true,
                                  .on_module = rocm_abi};
