// Lowers each shuffle that is wider than the target's warp to an exchange through shared storage.
//   store %v at this thread's number; barrier; load at the source's number; barrier
// The others are left to the pass that gives kernels the target's calling convention.
#include "passes/gpu/lowering.h"
#include "passes/gpu/shuffle.h"
#include "passes/passes.h"

#include <tk/abi.h>

static bool lower_shuffles(tk_run *run, MlirOperation kernel) {
  tk_shuffler shuffler = {&run->builder, kernel};
  tk_ops shuffles = tk_collect(run->builder.arena, kernel, "gpu.shuffle");
  TK_EACH (op, shuffles) {
    int64_t width = tk_shuffle_width(op);
    if (width < 1 || (width & (width - 1)) || tk_thread_count(tk_block_of(kernel)) % width ||
        tk_is_used(tk_result(op, 1)))
      return tk_error(op, "this is not a shuffle as --tk-to-gpu leaves them");
    if (width > run->target.warp_threads) tk_lower_shuffle(&shuffler, op, tk_exchange_in_storage);
  }
  int64_t bytes;
  if (!shuffler.slots.ptr) return true;
  // Later passes may see the kernel without its launch.
  return tk_check_shared_size(run, kernel, &bytes) &&
         (run->target.backend != TK_CUDA || bytes <= TK_CUDA_STATIC_SHARED_BYTES ||
          tk_check_launch_gives(&run->builder, kernel, bytes));
}

const tk_pass tk_lower_shuffles_pass = {
    .name = "tk-lower-shuffles",
    .summary = "Lower the shuffles that no warp holds to shared storage and barriers",
    .on_kernel = lower_shuffles};
