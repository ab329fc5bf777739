// Gives kernels CUDA's calling convention, and leaves only what upstream converts to NVVM.
#include "passes/gpu/atomics.h"
#include "passes/passes.h"
#include "passes/targets/cuda/map_parameters.h"
#include "passes/targets/cuda/occupancy.h"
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
  if (s->butterfly)
    return gpu_shuffle(b, "xor", word, arith_int(b, tk_type(word), s->butterfly), members);
  MlirValue lane = tk_binary_int(b, "arith.andi", source, s->warp_threads - 1);
  return gpu_shuffle(b, "idx", word, lane, members);
}

static bool adds_f32_in_tensor(MlirOperation op) {
  return tk_equal(tk_atomic_kind(op), "addf") && mlirTypeIsAF32(tk_type(tk_result(op, 0))) &&
         !mlirMemRefTypeGetMemorySpace(tk_type(tk_access_of(op).memref)).ptr;
}

// In global memory, atom.add.f32 flushes denormals. That cannot show if the addend is 2^-101 or
// more: a denormal is under half its ULP, and a sum is a multiple of 2^-125. Smaller ones loop.
static void keep_denormals(tk_builder *b, MlirOperation atomic) {
  enum { LEAST_SAFE_BITS = (127 - 101) << 23 };
  tk_move_before(b, atomic);
  MlirValue bits = tk_convert(b, "arith.bitcast", tk_operand(atomic, 0), tk_integer_type(b, 32));
  bits = tk_binary_int(b, "arith.andi", bits, INT32_MAX);
  MlirValue is_safe = arith_cmpi_int(b, TK_UGE, bits, LEAST_SAFE_BITS);
  MlirOperation branch = scf_if(b, is_safe, TK_TYPES(tk_type(tk_result(atomic, 0))));
  scf_yield(b, TK_VALUES(tk_result(tk_clone(b, atomic, &(tk_map){0}), 0)));
  scf_else(b, branch);
  MlirOperation looping = tk_clone(b, atomic, &(tk_map){0});
  scf_yield(b, TK_VALUES(tk_result(looping, 0)));
  tk_make_generic(b, looping);
  tk_replace(b, atomic, TK_VALUES(tk_result(branch, 0)));
}

static bool lower_kernel(tk_run *run, MlirOperation kernel) {
  static const tk_vendor nvidia = {.static_shared_bytes = TK_CUDA_STATIC_SHARED_BYTES,
                                   .device_scope = "device",
                                   .block_scope = "block",
                                   .exchange = exchange};
  tk_ask_for_occupancy(run, kernel);
  tk_limit_unrolling(&run->builder, kernel);
  tk_ops atomics = tk_collect(run->builder.arena, kernel, "memref.atomic_rmw");
  TK_EACH (atomic, atomics)
    if (adds_f32_in_tensor(atomic)) keep_denormals(&run->builder, atomic);
  tk_lower_map_parameters(&run->builder, kernel);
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
