// Gives kernels CUDA's calling convention, and leaves only what upstream converts to NVVM.
#include "passes/passes.h"
#include "passes/targets/vendor_abi.h"

#include <tk/abi.h>

// The width becomes the mask of members, which a block's last warp may not have all of.
static MlirValue exchange(tk_shuffler *s, MlirValue word, MlirValue source) {
  tk_builder *b = s->b;
  int64_t count = tk_thread_count(tk_block_of(s->kernel)), rest = count % s->warp_threads;
  MlirValue members = arith_int(b, tk_type(word), s->warp_threads);
  if (rest) {
    MlirValue is_whole = arith_cmpi_int(b, TK_ULT, tk_own_number(s), count - rest);
    members = arith_select(b, is_whole, members, arith_int(b, tk_type(word), rest));
  }
  MlirValue lane = tk_binary_int(b, "arith.andi", source, s->warp_threads - 1);
  return gpu_shuffle(b, "idx", word, lane, members);
}

static bool lower_kernel(tk_run *run, MlirOperation kernel) {
  static const tk_vendor nvidia = {.static_shared_bytes = TK_CUDA_STATIC_SHARED_BYTES,
                                   .device_scope = "device",
                                   .block_scope = "block",
                                   .exchange = exchange};
  // Without this, ptxas spills a few registers wherever that lets a core run one more block.
  tk_set(kernel, "nvvm.minctasm", mlirIntegerAttrGet(tk_integer_type(&run->builder, 32), 1));
  return tk_lower_vendor_kernel(run, kernel, &nvidia);
}

static bool cuda_abi(tk_run *run, MlirOperation module) {
  return tk_lower_kernels(run, module, TK_CUDA, lower_kernel);
}

const tk_pass tk_cuda_abi_pass = {.name = "tk-cuda-abi",
                                  .summary = "Give kernels CUDA's calling convention",
                                  .default_target = "cuda",
                                  .needs_llvm = true,
                                  .on_module = cuda_abi};
