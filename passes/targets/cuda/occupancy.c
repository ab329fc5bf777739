// ptxas takes `.minnctapersm N` as a budget of registers, and spends all of it. Without one, it
// trades registers for occupancy by itself, and may spill a few.
//   streaming with 32-bit indices: elementwise, or a row's reduction   no budget
//   rows in registers                                                  the rows, and a few more
//   loops with a tile, a barrier or 64-bit indices; f64; sin           the occupancy floor
//   anything else                                                      64, or what its loads need
#include "passes/targets/cuda/occupancy.h"

#include "base/gpus.h"
#include "dialect/matrix.h"
#include "passes/analysis/values.h"
#include "passes/gpu/block.h"
#include "passes/gpu/lowering.h"
#include "passes/targets/vulkan/vulkan_spirv.h"

enum {
  WORD_BYTES = 4,
  SCHEDULERS = 4,
  USUAL_REGISTERS = 64,
  LEAST_TILE = 16,       // registers
  OTHER_REGISTERS = 16,  // beside the rows: addresses, and the arithmetic of one vector
  VECTOR_REGISTERS = 4,  // more for each tensor that is read
  WIDE_REGISTERS = 16,   // more for 64-bit indices, or for a guard on each scalar
  LOAD_REGISTERS = 3,    // for a scalar on its way, with its 64-bit address
};

// These take more registers than OTHER_REGISTERS allows for.
static bool is_heavy(MlirOperation op) {
  static const char *const names[] = {"math.sin", "math.cos", "math.tan", "math.powf",
                                      "arith.remf"};
  for (int i = 0; i < TK_COUNT(names); i++)
    if (tk_is(op, names[i])) return true;
  MlirType type = tk_result_count(op) ? tk_type(tk_result(op, 0)) : (MlirType){0};
  return type.ptr && mlirTypeIsAF64(tk_scalar_type(type));
}

static int64_t words_of(MlirValue storage) {
  return tk_ceil_div(tk_byte_size(tk_type(storage)), WORD_BYTES);
}

// The most local storage that is in use where the threads meet, or a loop starts: from each part's
// first access to its last.
static int64_t held_words(tk_arena *arena, MlirOperation kernel) {
  tk_ops ops = tk_collect(arena, kernel, NULL);
  tk_map last = {0}, seen = {0};
  TK_EACH (op, ops)
    if (tk_access_of(op).memref.ptr) tk_map_put(arena, &last, tk_access_of(op).memref.ptr, op.ptr);
  int64_t words = 0, most = 0;
  TK_EACH (op, ops) {
    MlirValue buffer = tk_access_of(op).memref;
    if (tk_is(op, "gpu.barrier") || tk_is(op, "gpu.shuffle") || tk_is_inner_loop(op))
      most = tk_max(most, words);
    if (!buffer.ptr || !tk_is_local(buffer) || tk_static_extent(buffer, 0) == 1) continue;
    if (!tk_map_get(&seen, buffer.ptr)) words += words_of(buffer);
    tk_map_put(arena, &seen, buffer.ptr, op.ptr);
    if (tk_map_get(&last, buffer.ptr) == op.ptr) words -= words_of(buffer);
  }
  return most;
}

static int64_t tensors_read(tk_arena *arena, MlirOperation kernel) {
  int64_t count = 0;
  for (int i = 0; i < tk_parameter_count(kernel); i++) {
    tk_ops users = tk_users(arena, tk_argument(tk_body(kernel), i));
    bool is_read = false;
    TK_EACH (user, users) is_read |= tk_access_of(user).reads;
    count += is_read && tk_is_memref(tk_argument(tk_body(kernel), i));
  }
  return count;
}

static int64_t loads_of_tensors(tk_arena *arena, MlirOperation op) {
  tk_touches touches = tk_touches_in(arena, op);
  int64_t count = 0;
  TK_EACH (touch, touches)
    count += touch.reads && !tk_is_local(touch.memref) &&
             !mlirMemRefTypeGetMemorySpace(tk_type(touch.memref)).ptr;
  return count;
}

static bool is_shuffle(MlirOperation op) { return tk_is(op, "gpu.shuffle"); }

static bool loads_vector(MlirOperation op) {
  return tk_is(op, "vector.load") && !tk_is_local(tk_operand(op, 0)) &&
         !mlirMemRefTypeGetMemorySpace(tk_type(tk_operand(op, 0))).ptr;
}

// As in a scan or in attention, which carry more from turn to turn than a reduction does.
static bool meets_in_loop(MlirOperation op) {
  return (is_shuffle(op) || tk_is(op, "gpu.barrier")) && tk_find_around(op, tk_is_inner_loop).ptr;
}

// What a thread should get by with: 0 to leave that to ptxas, or INT64_MAX for as many as it likes.
static int64_t register_need(tk_arena *arena, MlirOperation kernel) {
  if (tk_find(kernel, is_heavy).ptr || tk_find(kernel, tk_is_warp_op).ptr) return INT64_MAX;
  bool is_narrow = tk_has(kernel, TK_INDEX_BITS) && tk_integer_of(kernel, TK_INDEX_BITS) == 32;
  bool loops = tk_find(kernel, tk_is_inner_loop).ptr;
  int64_t held = held_words(arena, kernel);
  if (loops && (!is_narrow || held >= LEAST_TILE)) return INT64_MAX;
  if (tk_find(kernel, meets_in_loop).ptr) return INT64_MAX;
  if (loops) return tk_find(kernel, is_shuffle).ptr ? 0 : USUAL_REGISTERS;
  if (held < LEAST_TILE)
    return is_narrow ? 0
                     : tk_max(loads_of_tensors(arena, kernel) * LOAD_REGISTERS + OTHER_REGISTERS,
                              USUAL_REGISTERS);
  return held + OTHER_REGISTERS + VECTOR_REGISTERS * tensors_read(arena, kernel) +
         (is_narrow && tk_find(kernel, loads_vector).ptr ? 0 : WIDE_REGISTERS);
}

void tk_ask_for_occupancy(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  if (tk_has(kernel, "nvvm.minctasm") || tk_has(kernel, "nvvm.maxntid")) return;
  int64_t need = register_need(b->arena, kernel);
  if (need == 0) return;
  tk_gpu_block block = {tk_thread_count(tk_block_of(kernel))};
  tk_values shared = tk_arguments(b->arena, tk_body(kernel), tk_parameter_count(kernel));
  TK_EACH (storage, shared) block.shared_bytes += tk_shared_size(storage);
  int64_t least = tk_min(tk_ceil_div(TK_OCCUPANCY_FLOOR, block.threads),
                         tk_resident_blocks(run->target.gpu, block));
  // Each of an SM's four schedulers has a quarter of its registers.
  block.registers = need;
  int64_t each = tk_ceil_div(block.threads, run->target.warp_threads);
  int64_t warps = tk_resident_blocks(run->target.gpu, block) * each / SCHEDULERS * SCHEDULERS;
  int64_t blocks = tk_max(tk_max(warps / each, least), 1);
  tk_set(kernel, "nvvm.minctasm", mlirIntegerAttrGet(tk_integer_type(b, 32), blocks));
}

// LLVM's copies would only be more text for ptxas, which unrolls such loops itself. Where the
// schedule has put enough loads in flight already, that would only cost registers.
void tk_limit_unrolling(tk_builder *b, MlirOperation kernel) {
  enum { ENOUGH_LOADS = 4 };
  tk_ops loops = tk_collect(b->arena, kernel, "scf.for");
  int64_t end;
  TK_EACH (loop, loops) {
    if (tk_has(loop, "loop_annotation") || tk_is_constant(tk_operand(loop, 1), &end)) continue;
    tk_set(loop, "loop_annotation",
           tk_parse_attr(b, loads_of_tensors(b->arena, loop) >= ENOUGH_LOADS &&
                                    !tk_has(loop, TK_COVERED)
                                ? "#llvm.loop_annotation<unroll = <disable = true>>"
                                : "#llvm.loop_annotation<unroll = <runtimeDisable = true>>"));
  }
}
