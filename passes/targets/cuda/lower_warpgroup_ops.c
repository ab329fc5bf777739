// Lowers the ops of Hopper's kernels to LLVM's intrinsics, and wgmma, which has none, to inline
// assembly. Expects CUDA's calling convention.
#include "base/gpus.h"
#include "dialect/warpgroups.h"
#include "passes/gpu/block.h"
#include "passes/gpu/lowering.h"
#include "passes/passes.h"

#include <mlir-c/Dialect/LLVM.h>

enum { CLUSTER_SPACE = 7, ALL_LANES = -1, LAST_LANE = TK_WARP_THREADS - 1 };

static MlirValue word(tk_builder *b, int64_t value) {
  return arith_int(b, tk_integer_type(b, 32), value);
}

static void call(tk_builder *b, const char *name, tk_values operands) {
  llvm_call_intrinsic(b, tk_format(b->arena, "llvm.nvvm.%s", name), operands, (tk_types){0});
}

static MlirValue call_for(tk_builder *b, MlirType type, const char *name, tk_values operands) {
  const char *whole = tk_format(b->arena, "llvm.nvvm.%s", name);
  return tk_result(llvm_call_intrinsic(b, whole, operands, TK_TYPES(type)), 0);
}

static MlirValue shared_pointer(tk_builder *b, MlirValue storage, MlirValue place) {
  MlirValue start = tk_pointer_to(b, storage);
  MlirValue offset = tk_convert(b, "arith.extui", place, tk_integer_type(b, 64));
  return llvm_getelementptr(b, start, tk_integer_type(b, 8), offset);
}

static MlirValue place_of(tk_builder *b, MlirOperation op, int operand) {
  return shared_pointer(b, tk_operand(op, 0), tk_operand(op, operand));
}

// --- Lanes ---------------------------------------------------------------------------------------

static MlirValue shuffle(tk_builder *b, const char *name, MlirValue value, int64_t lane) {
  MlirValue all = word(b, ALL_LANES), other = word(b, lane), last = word(b, LAST_LANE);
  MlirValue bits = tk_convert(b, "arith.bitcast", value, tk_type(all));
  bits = call_for(b, tk_type(all), name, TK_VALUES(all, bits, other, last));
  return tk_convert(b, "arith.bitcast", bits, tk_type(value));
}

// The shuffle shows ptxas that all lanes agree, so that it uses uniform registers.
static MlirValue lower_warp_number(tk_builder *b, MlirOperation op) {
  MlirValue thread = tk_thread_number(b, tk_block_of(tk_enclosing(op, "gpu.func")), 0);
  thread = tk_convert(b, "arith.index_cast", thread, tk_integer_type(b, 32));
  return shuffle(b, "shfl.sync.idx.i32", tk_binary_int(b, "arith.divui", thread, TK_WARP_THREADS),
                 0);
}

static MlirValue lower_elect(tk_builder *b) {
  MlirValue all = word(b, ALL_LANES);
  MlirType both = llvm_struct_type(b, TK_TYPES(tk_type(all), b->bool_type));
  return llvm_extractvalue(b, call_for(b, both, "elect.sync", TK_VALUES(all)), 1);
}

static void lower_registers(tk_run *run, MlirOperation op) {
  tk_builder *b = &run->builder;
  int64_t count = tk_integer_of(op, "count");
  int64_t threads = tk_thread_count(tk_block_of(tk_enclosing(op, "gpu.func")));
  bool raises = count > tk_register_budget(run->target.gpu, threads, 1);
  call(b, raises ? "setmaxnreg.inc.sync.aligned.u32" : "setmaxnreg.dec.sync.aligned.u32",
       TK_VALUES(word(b, count)));
}

// --- mbarriers and TMA ---------------------------------------------------------------------------

static void lower_arrival(tk_builder *b, MlirOperation op) {
  bool has_bytes = tk_has(op, "count");
  MlirValue barrier = place_of(b, op, 1),
            count = word(b, has_bytes ? tk_integer_of(op, "count") : 1);
  call_for(b, tk_integer_type(b, 64),
           has_bytes ? "mbarrier.arrive.expect.tx.scope.cta.space.cta"
                     : "mbarrier.arrive.scope.cta.space.cta",
           TK_VALUES(barrier, count));
}

// A try may time out.
static void lower_wait(tk_builder *b, MlirOperation op) {
  MlirValue barrier = place_of(b, op, 1);
  MlirBlock test = tk_new_block(b, (tk_types){0}), again = tk_new_block(b, (tk_types){0});
  TK_OP(b, "scf.while", .regions = 2, .blocks = {test, again});
  tk_move_to_start(b, test);
  MlirValue is_over = call_for(b, b->bool_type, "mbarrier.try.wait.parity.scope.cta.space.cta",
                               TK_VALUES(barrier, tk_operand(op, 2)));
  MlirValue waits = tk_binary_int(b, "arith.xori", is_over, 1);
  TK_OP(b, "scf.condition", TK_VALUES(waits));
  tk_move_to_start(b, again);
  scf_yield(b, TK_NO_VALUES);
}

// The map's address, and then the coordinates with the innermost first.
static tk_values box_of(tk_builder *b, MlirOperation op, int map) {
  tk_values operands = {0};
  TK_PUSH(b->arena, operands, unrealized_cast(b, tk_operand(op, map), llvm_pointer_type(b)));
  for (int i = tk_operand_count(op) - 1; i > map; i--)
    TK_PUSH(b->arena, operands, tk_operand(op, i));
  return operands;
}

// PTX 8.0 has only the form for a cluster's shared memory, of which a block's own is a part.
static void lower_load(tk_builder *b, MlirOperation op) {
  MlirValue own = place_of(b, op, 1), barrier = place_of(b, op, 2);
  MlirValue target = TK_VALUE(b, mlirLLVMPointerTypeGet(b->context, CLUSTER_SPACE),
                              "llvm.addrspacecast", TK_VALUES(own));
  tk_values box = box_of(b, op, 3);
  MlirValue mask = arith_int(b, tk_integer_type(b, 16), 0), no = arith_int(b, b->bool_type, 0);
  MlirValue hint = arith_int(b, tk_integer_type(b, 64), 0), group = word(b, 0);
  call(b, tk_format(b->arena, "cp.async.bulk.tensor.g2s.tile.%dd", box.count - 1),
       tk_join(b, tk_join(b, TK_VALUES(target, barrier), box),
               TK_VALUES(mask, hint, no, no, group)));
}

static void lower_store(tk_builder *b, MlirOperation op) {
  MlirValue source = place_of(b, op, 1);
  tk_values box = box_of(b, op, 2);
  MlirValue hint = arith_int(b, tk_integer_type(b, 64), 0), no = arith_int(b, b->bool_type, 0);
  call(b, tk_format(b->arena, "cp.async.bulk.tensor.s2g.tile.%dd", box.count - 1),
       tk_join(b, tk_join(b, TK_VALUES(source), box), TK_VALUES(hint, no)));
  call(b, "cp.async.bulk.commit.group", TK_NO_VALUES);
}

// --- wgmma ---------------------------------------------------------------------------------------

static tk_values lanes_of(tk_builder *b, MlirValue vector) {
  if (tk_is(tk_definer(vector), "vector.from_elements"))
    return tk_operands(b->arena, tk_definer(vector), 0);
  tk_values lanes = {0};
  while (lanes.count < tk_lanes(tk_type(vector)))
    TK_PUSH(b->arena, lanes, vector_extract(b, vector, lanes.count));
  return lanes;
}

// LLVM would take a time to see through so long a vector that grows with its square.
static void replace_by_lanes(tk_builder *b, MlirValue vector, tk_values lanes) {
  assert(lanes.items);
  tk_ops users = tk_users(b->arena, vector);
  TK_EACH (user, users)
    if (tk_is(user, "vector.extract") && tk_operand_count(user) == 1) {
      tk_integers position = tk_integers_of(b->arena, user, "static_position");
      tk_replace(b, user, TK_VALUES(TK_AT(lanes, (int)TK_AT(position, 0))));
    }
  mlirValueReplaceAllUsesOfWith(vector, vector_from_elements(b, lanes));
}

// Assembly whose first operands are the sums, which it changes in place.
static tk_values update_sums(tk_builder *b, const char *text, tk_values sums, tk_values inputs) {
  tk_bytes constraints = {0};
  for (int i = 0; i < sums.count; i++) tk_append_format(b->arena, &constraints, "=f,");
  for (int i = 0; i < sums.count; i++) tk_append_format(b->arena, &constraints, "%d,", i);
  TK_EACH (input, inputs)
    tk_append_format(b->arena, &constraints, tk_bit_width(tk_type(input)) == 64 ? "l," : "r,");
  tk_append_format(b->arena, &constraints, "~{memory}");
  MlirValue all = TK_VALUE(
      b, llvm_struct_type(b, tk_types_of(b, sums)), "llvm.inline_asm", tk_join(b, sums, inputs),
      .attributes = TK_ATTRIBUTES({"asm_string", tk_string_attr(b->context, text)},
                                  {"constraints", tk_string_attr(b->context, constraints.items)},
                                  {"has_side_effects", mlirUnitAttrGet(b->context)}));
  tk_values updated = {0};
  while (updated.count < sums.count)
    TK_PUSH(b->arena, updated, llvm_extractvalue(b, all, updated.count));
  return updated;
}

// A descriptor counts in 16 bytes. It holds the address, the distances from box to box and from
// eight rows to the next, and the swizzle's code.
enum { UNIT = 16, ADDRESS_BITS = 14, BOX_SHIFT = 16, ROWS_SHIFT = 32, SWIZZLE_SHIFT = 62 };

static MlirValue first_address(tk_builder *b, MlirValue storage, tk_wgmma_operand operand) {
  MlirValue start = tk_pointer_to(b, storage);
  start = TK_VALUE(b, tk_integer_type(b, 32), "llvm.ptrtoint", TK_VALUES(start));
  start = tk_binary_int(b, "arith.andi", start, (UNIT << ADDRESS_BITS) - 1);
  return tk_binary_int(b, "arith.divui", tk_binary(b, "arith.addi", start, operand.value), UNIT);
}

static MlirValue descriptor(tk_builder *b, MlirValue first, tk_wgmma_operand operand,
                            int64_t step) {
  int64_t along = step * TK_WGMMA_DEPTH_BYTES;
  int64_t offset = operand.is_transposed
                       ? along / tk_byte_size(operand.element) * TK_BOX_ROW_BYTES
                       : along / TK_BOX_ROW_BYTES * operand.box_bytes + along % TK_BOX_ROW_BYTES;
  int64_t boxes = operand.is_transposed ? operand.box_bytes / UNIT : 1;
  MlirValue low = tk_binary_int(b, "arith.addi", first, offset / UNIT + (boxes << BOX_SHIFT));
  low = tk_convert(b, "arith.extui", low, tk_integer_type(b, 64));
  int64_t high = (int64_t)(TK_SWIZZLE_BYTES / UNIT) << ROWS_SHIFT | INT64_C(1) << SWIZZLE_SHIFT;
  return tk_binary_int(b, "arith.ori", low, high);
}

static const char *ptx_type(MlirType type) {
  return mlirTypeIsAF16(type)          ? "f16"
         : mlirTypeIsABF16(type)       ? "bf16"
         : mlirTypeIsAFloat8E5M2(type) ? "e5m2"
                                       : "e4m3";
}

static void append_registers(tk_arena *arena, tk_bytes *text, int first, int count) {
  for (int i = 0; i < count; i++) tk_append_format(arena, text, "%s$%d", i ? "," : "{", first + i);
  tk_append_format(arena, text, "}, ");
}

// Its inputs are the left operand, the right one, and whether to add to the sums.
static const char *spell_wgmma(tk_arena *arena, const tk_wgmma_operand operands[2], int sums) {
  bool in_registers = tk_lanes(tk_type(operands[0].value));
  int left = 2 * sums, right = left + (in_registers ? 4 : 1);
  int64_t bytes = tk_byte_size(operands[0].element);
  tk_bytes text = {0};
  tk_append_format(arena, &text,
                   "{ .reg .pred p; setp.ne.b32 p, $%d, 0; "
                   "wgmma.mma_async.sync.aligned.m64n%dk%d.f32.%s.%s ",
                   right + 1, 2 * sums, (int)(TK_WGMMA_DEPTH_BYTES / bytes),
                   ptx_type(operands[0].element), ptx_type(operands[1].element));
  append_registers(arena, &text, 0, sums);
  if (in_registers)
    append_registers(arena, &text, left, 4);
  else
    tk_append_format(arena, &text, "$%d, ", left);
  tk_append_format(arena, &text, "$%d, p, 1, 1", right);
  for (int side = in_registers; side < 2 && bytes == 2; side++)
    tk_append_format(arena, &text, ", %d", operands[side].is_transposed);
  tk_append_format(arena, &text, "; }");
  return text.items;
}

static void lower_wgmma(tk_builder *b, MlirOperation op) {
  tk_wgmma_operand operands[] = {tk_operand_of_wgmma(op, 0), tk_operand_of_wgmma(op, 1)};
  MlirValue storage = tk_operand(op, 0), result = tk_result(op, 0), firsts[2] = {0};
  bool adds = tk_operand_count(op) > 3, in_registers = tk_lanes(tk_type(operands[0].value));
  tk_values sums = adds ? lanes_of(b, tk_operand(op, 3)) : TK_NO_VALUES;
  while (sums.count < tk_lanes(tk_type(result)))
    TK_PUSH(b->arena, sums, TK_VALUE(b, tk_element_type(result), "llvm.mlir.undef"));
  tk_values words = in_registers ? lanes_of(b, operands[0].value) : TK_NO_VALUES;
  for (int side = in_registers; side < 2; side++)
    firsts[side] = first_address(b, storage, operands[side]);
  const char *text = spell_wgmma(b->arena, operands, sums.count);
  // LLVM may sink arithmetic past the fence, but not past assembly that takes its result.
  if (adds && !tk_is(tk_definer(tk_operand(op, 3)), "tk.wgmma") && in_registers)
    sums = update_sums(b, "", sums, words);
  call(b, "wgmma.fence.sync.aligned", TK_NO_VALUES);
  for (int step = 0; step < tk_integer_of(op, "steps"); step++) {
    tk_values inputs = {0};
    for (int i = 0; in_registers && i < 4; i++)
      TK_PUSH(b->arena, inputs, TK_AT(words, 4 * step + i));
    for (int side = in_registers; side < 2; side++)
      TK_PUSH(b->arena, inputs, descriptor(b, firsts[side], operands[side], step));
    TK_PUSH(b->arena, inputs, word(b, adds || step));
    sums = update_sums(b, text, sums, inputs);
  }
  call(b, "wgmma.commit_group.sync.aligned", TK_NO_VALUES);
  replace_by_lanes(b, result, sums);
}

// The empty assembly keeps LLVM from moving a use of the sums ahead of the wait.
static void lower_await_sums(tk_builder *b, MlirOperation op) {
  MlirValue pending = arith_int(b, tk_integer_type(b, 64), tk_integer_of(op, "count"));
  call(b, "wgmma.wait_group.sync.aligned", TK_VALUES(pending));
  for (int i = 0; i < tk_operand_count(op); i++)
    replace_by_lanes(b, tk_result(op, i),
                     update_sums(b, "", lanes_of(b, tk_operand(op, i)), TK_NO_VALUES));
}

// --- The pass ------------------------------------------------------------------------------------

// Returns what stands for its result, unless that has been replaced already.
static MlirValue lower_op(tk_run *run, MlirOperation op) {
  tk_builder *b = &run->builder;
  int64_t count = tk_has(op, "count") ? tk_integer_of(op, "count") : 0;
  if (tk_is(op, "tk.warp_number")) return lower_warp_number(b, op);
  if (tk_is(op, "tk.elect")) return lower_elect(b);
  if (tk_is(op, "tk.swap_lanes")) return shuffle(b, "shfl.sync.bfly.i32", tk_operand(op, 0), count);
  if (tk_is(op, "tk.all_lanes"))
    return call_for(b, b->bool_type, "vote.all.sync",
                    TK_VALUES(word(b, ALL_LANES), tk_operand(op, 0)));
  if (tk_is(op, "tk.mbarrier_init")) {
    MlirValue barrier = place_of(b, op, 1);
    call(b, "mbarrier.init.shared", TK_VALUES(barrier, word(b, count)));
  } else if (tk_is(op, "tk.sync_warp")) {
    if (tk_has(op, "for_tma")) call(b, "fence.proxy.async.shared_cta", TK_NO_VALUES);
    call(b, "bar.warp.sync", TK_VALUES(word(b, ALL_LANES)));
  }
  if (tk_is(op, "tk.registers")) lower_registers(run, op);
  if (tk_is(op, "tk.mbarrier_arrive")) lower_arrival(b, op);
  if (tk_is(op, "tk.mbarrier_wait")) lower_wait(b, op);
  if (tk_is(op, "tk.load_box")) lower_load(b, op);
  if (tk_is(op, "tk.store_box")) lower_store(b, op);
  if (tk_is(op, "tk.await_stores"))
    call(b, "cp.async.bulk.wait.group.read", TK_VALUES(word(b, count)));
  if (tk_is(op, "tk.wgmma")) lower_wgmma(b, op);
  if (tk_is(op, "tk.await_sums")) lower_await_sums(b, op);
  return (MlirValue){0};
}

// A softmax's weight may be 0 below 2^-126, which leaves one instruction.
static bool is_weight(MlirOperation op) {
  return tk_is(op, "math.exp2") && tk_has(op, TK_WEIGHT) &&
         mlirTypeIsAF32(tk_type(tk_result(op, 0)));
}

static void lower_kernel(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  bool is_for_hopper = tk_find(kernel, tk_needs_hopper).ptr;
  tk_ops ops = tk_collect(b->arena, kernel, NULL), own = {0};
  TK_EACH (op, ops)
    if (tk_is_warpgroup_op(op) || is_weight(op)) TK_PUSH(b->arena, own, op);
  TK_EACH (op, own) {
    tk_move_before(b, op);
    MlirValue value = is_weight(op) ? call_for(b, tk_type(tk_result(op, 0)), "ex2.approx.ftz",
                                               tk_operands(b->arena, op, 0))
                                    : lower_op(run, op);
    if (value.ptr) mlirValueReplaceAllUsesOfWith(tk_result(op, 0), value);
    tk_erase(b, op);
  }
  tk_erase_dead(b, kernel);
  if (!is_for_hopper) return;
  // ptxas ignores setmaxnreg unless it is told how many blocks share the registers.
  tk_set(kernel, "nvvm.minctasm", mlirIntegerAttrGet(tk_integer_type(b, 32), 1));
  ops = tk_collect(b->arena, kernel, "llvm.mlir.addressof");
  TK_EACH (op, ops)
    tk_set(tk_lookup(tk_parent(kernel), tk_string_of(op, "global_name")), "alignment",
           tk_i64_attr(b->context, TK_SWIZZLE_BYTES));
}

static bool lower_warpgroup_ops(tk_run *run, MlirOperation module) {
  MlirOperation kernels = tk_kernel_module(module);
  TK_EACH_OP (kernel, kernels.ptr ? tk_body(kernels) : (MlirBlock){0}) {
    MlirOperation first = tk_find(kernel, tk_is_warpgroup_op);
    if (!first.ptr) continue;
    if (!tk_string_of(kernels, "tk.target")[0])
      return tk_error(first, "%s is lowered last; run --tk-to-nvvm", tk_name(first));
    lower_kernel(run, kernel);
  }
  return true;
}

const tk_pass tk_lower_warpgroup_ops_pass = {
    .name = "tk-lower-warpgroup-ops",
    .summary = "Lower wgmma, TMA and mbarriers to LLVM's intrinsics and assembly",
    .default_target = "cuda:sm_90a",
    .needs_llvm = true,
    .on_module = lower_warpgroup_ops};
