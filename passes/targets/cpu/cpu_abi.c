// Turns each kernel into an llvm.func of type tk_cpu_kernel, which runs a range of the grid's
// blocks. Expects one thread to a block.
#include "base/integers.h"
#include "passes/gpu/block.h"
#include "passes/gpu/lowering.h"
#include "passes/passes.h"
#include "passes/targets/cpu/stream_stores.h"

#include <mlir-c/Dialect/LLVM.h>
#include <tk/abi.h>

enum { SLOTS, GRID, FIRST, LAST, CACHE_LINE = 64 };

// The stack that a caller of tk_call must have to spare, and the pool's threads do.
static const int64_t max_stack_bytes = INT64_C(4) << 20;

static MlirValue load_slot(tk_builder *b, MlirValue array, int32_t slot, MlirType type) {
  MlirValue address =
      TK_VALUE(b, llvm_pointer_type(b), "llvm.getelementptr", TK_VALUES(array),
               .attributes =
                   TK_ATTRIBUTES({"rawConstantIndices", mlirDenseI32ArrayGet(b->context, 1, &slot)},
                                 {"elem_type", mlirTypeAttrGet(tk_integer_type(b, 64))}));
  return TK_VALUE(b, type, "llvm.load", TK_VALUES(address));
}

static MlirValue load_scalar(tk_builder *b, MlirValue array, int slot, MlirType type) {
  return tk_scalar_from_bits(b, load_slot(b, array, slot, tk_integer_type(b, 64)), type);
}

static bool move_storage(tk_builder *b, MlirOperation kernel) {
  tk_values storage = tk_arguments(b->arena, tk_body(kernel), tk_parameter_count(kernel));
  tk_ops allocas = tk_collect(b->arena, kernel, "memref.alloca");
  TK_EACH (alloca, allocas) TK_PUSH(b->arena, storage, tk_result(alloca, 0));
  int64_t bytes = 0;
  TK_EACH (old, storage) {
    int64_t count = tk_static_extent(old, 0);
    MlirValue own =
        memref_alloca(b, tk_memref_type(tk_element_type(old), 1, &count, (MlirAttribute){0}));
    tk_set(tk_definer(own), "alignment", tk_i64_attr(b->context, CACHE_LINE));
    mlirValueReplaceAllUsesOfWith(old, own);
    bytes = tk_saturating_add(bytes, tk_byte_size(tk_type(own)));
  }
  TK_EACH (alloca, allocas) tk_erase(b, alloca);
  return bytes <= max_stack_bytes ||
         tk_error(kernel, "a block of this kernel needs %lld bytes of storage; cpu allows %lld",
                  (long long)bytes, (long long)max_stack_bytes);
}

// The blocks go row by row, so that only the step from one row to the next divides.
static void open_block_loops(tk_builder *b, MlirBlock entry, const MlirValue grid[TK_AXES],
                             MlirValue id[TK_AXES]) {
  MlirValue first = tk_scalar_from_bits(b, tk_argument(entry, FIRST), b->index_type);
  MlirValue last = tk_scalar_from_bits(b, tk_argument(entry, LAST), b->index_type);
  MlirValue zero = arith_index(b, 0), one = arith_index(b, 1);
  MlirValue first_row = index_div(b, first, grid[0]);
  MlirValue row =
      tk_loop_index(scf_for(b, first_row, index_ceildiv(b, last, grid[0]), one, TK_NO_VALUES));
  id[1] = index_rem(b, row, grid[1]);
  id[2] = index_div(b, row, grid[1]);
  MlirValue start = index_mul(b, row, grid[0]);
  MlirValue from = index_max(b, index_sub(b, first, start), zero);
  MlirValue below = index_min(b, index_sub(b, last, start), grid[0]);
  id[0] = tk_loop_index(scf_for(b, from, below, one, TK_NO_VALUES));
}

static void replace_grid_ops(tk_builder *b, MlirOperation kernel, const MlirValue grid[TK_AXES],
                             const MlirValue id[TK_AXES]) {
  tk_ops ops = tk_collect_inside_out(b->arena, kernel, NULL);
  TK_EACH (op, ops) {
    if (tk_is(op, "gpu.block_id")) {
      tk_replace(b, op, TK_VALUES(id[tk_gpu_axis(b, op)]));
    } else if (tk_is(op, "gpu.grid_dim")) {
      tk_replace(b, op, TK_VALUES(grid[tk_gpu_axis(b, op)]));
    } else if (tk_has(op, TK_COVERED) && tk_result_count(op) == 0) {
      // A CPU's grid has no limit, so this loop runs once.
      tk_move_before(b, op);
      mlirValueReplaceAllUsesOfWith(tk_loop_index(op), tk_operand(op, 0));
      tk_take_block(b, tk_body(op));
      tk_erase(b, op);
    }
  }
}

// It takes what a tk_cpu_kernel does, then values like `more`. Moves the cursor into it.
static MlirOperation open_function(tk_builder *b, MlirAttribute name, tk_values more) {
  MlirType pointer = llvm_pointer_type(b), i64 = tk_integer_type(b, 64);
  tk_types inputs = TK_TYPES(pointer, pointer, i64, i64);
  TK_EACH (value, more) TK_PUSH(b->arena, inputs, tk_type(value));
  MlirType type =
      mlirLLVMFunctionTypeGet(mlirLLVMVoidTypeGet(b->context), inputs.count, inputs.items, false);
  MlirOperation function = TK_OP(
      b, "llvm.func", .regions = 1, .blocks = {tk_new_block(b, inputs)},
      .attributes = TK_ATTRIBUTES({"sym_name", name}, {"function_type", mlirTypeAttrGet(type)}));
  tk_move_to_end(b, tk_body(function));
  tk_move_before(b, TK_OP(b, "llvm.return"));
  return function;
}

// LLVM takes a promise that a buffer does not change only of a parameter, and best against other
// parameters. So the entry passes its buffers on to a second function, whose block this returns.
static MlirBlock pass_buffers(tk_builder *b, MlirOperation kernel, MlirBlock entry) {
  tk_values buffers = {0}, pointers = {0};
  for (int i = 0; i < tk_parameter_count(kernel); i++) {
    if (!tk_is_memref(tk_argument(tk_body(kernel), i))) continue;
    TK_PUSH(b->arena, buffers, tk_argument(tk_body(kernel), i));
    TK_PUSH(b->arena, pointers, load_slot(b, tk_argument(entry, SLOTS), i, llvm_pointer_type(b)));
  }
  if (buffers.count == 0) return entry;
  const char *name = tk_format(b->arena, "%s.blocks", tk_string_of(kernel, "sym_name"));
  tk_values operands = tk_join(b, tk_arguments(b->arena, entry, 0), pointers);
  TK_OP(b, "llvm.call", operands,
        .attributes = TK_ATTRIBUTES(
            {"callee", mlirFlatSymbolRefAttrGet(b->context, tk_ref(name))},
            {"operandSegmentSizes", tk_segments_attr(b, 2, (int32_t[]){operands.count, 0})},
            {"op_bundle_sizes", tk_segments_attr(b, 0, NULL)}));
  tk_move_before(b, kernel);
  MlirOperation inner = open_function(b, tk_string_attr(b->context, name), pointers);
  tk_set(inner, "linkage", tk_parse_attr(b, "#llvm.linkage<internal>"));
  tk_set(inner, "always_inline", mlirUnitAttrGet(b->context));
  TK_EACH (buffer, buffers) {
    int number = LAST + 1 + buffer_at;
    if (tk_argument_attribute(kernel, (int)mlirBlockArgumentGetArgNumber(buffer), "llvm.noalias")
            .ptr)
      tk_set_argument_attribute(inner, number, "llvm.noalias", mlirUnitAttrGet(b->context));
  }
  return tk_body(inner);
}

// Other threads see a streaming store only after a fence, which this leaves behind the cursor.
static void stream_stores(tk_builder *b, MlirOperation kernel, MlirBlock entry) {
  MlirValue huge = load_slot(b, tk_argument(entry, GRID), TK_CPU_HUGE, tk_integer_type(b, 64));
  MlirValue has_streamed = tk_stream_stores(b, kernel, huge);
  if (!has_streamed.ptr) return;
  MlirOperation branch = scf_if(b, has_streamed, (tk_types){0});
  llvm_call_intrinsic(b, "llvm.x86.sse.sfence", TK_NO_VALUES, (tk_types){0});
  tk_move_before(b, branch);
}

static bool rounds_to(MlirOperation op, int width) {
  return tk_is(op, "arith.truncf") && tk_bit_width(tk_type(tk_result(op, 0))) == width;
}

static bool rounds_to_half(MlirOperation op) { return rounds_to(op, 16); }

// LLVM sees a copysign in its bit ops, takes its sign from before the roundings, and on x86 then
// calls a library to round that from f64 to f16. So it may not look past the first rounding.
static void fence_roundings(tk_builder *b, MlirOperation kernel) {
  tk_ops ops = tk_collect(b->arena, kernel, "arith.truncf");
  TK_EACH (op, ops) {
    if (!rounds_to(op, 32)) continue;
    tk_move_before(b, op);
    tk_types types = tk_types_of(b, tk_results(b->arena, op));
    MlirValue rounded = tk_result(tk_emit_like(b, op, tk_operands(b->arena, op, 0), types), 0);
    MlirOperation fence =
        llvm_call_intrinsic(b, "llvm.arithmetic.fence", TK_VALUES(rounded), types);
    tk_replace(b, op, tk_results(b->arena, fence));
  }
}

static bool lower_kernel(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  if (tk_thread_count(tk_block_of(kernel)) > 1)
    return tk_error(kernel, "a CPU runs one thread to a block; run --tk-serialize-threads");
  tk_ops ops = tk_collect_inside_out(b->arena, kernel, NULL);
  TK_EACH (op, ops)
    if (tk_is_atomic(op)) tk_lower_atomic(b, op, NULL);
  bool is_x86 = tk_starts_with(run->target.baseline->triple, "x86");
  if (is_x86 && tk_find(kernel, rounds_to_half).ptr) fence_roundings(b, kernel);
  tk_move_before(b, kernel);
  MlirBlock entry = tk_body(open_function(b, tk_attribute(kernel, "sym_name"), TK_NO_VALUES));
  entry = pass_buffers(b, kernel, entry);
  if (is_x86) stream_stores(b, kernel, entry);
  for (int i = 0, next = LAST + 1; i < tk_parameter_count(kernel); i++) {
    MlirValue old = tk_argument(tk_body(kernel), i);
    mlirValueReplaceAllUsesOfWith(
        old, tk_is_memref(old) ? tk_buffer_at(b, tk_argument(entry, next++), tk_type(old))
                               : load_scalar(b, tk_argument(entry, SLOTS), i, tk_type(old)));
  }
  bool fits = move_storage(b, kernel);
  MlirValue grid[TK_AXES], id[TK_AXES];
  for (int axis = 0; axis < TK_AXES; axis++)
    grid[axis] = load_scalar(b, tk_argument(entry, GRID), axis, b->index_type);
  open_block_loops(b, entry, grid, id);
  tk_cursor inside = b->at;
  replace_grid_ops(b, kernel, grid, id);
  b->at = inside;
  tk_take_block(b, tk_body(kernel));
  tk_erase(b, kernel);
  return fits;
}

static bool cpu_abi(tk_run *run, MlirOperation module) {
  return tk_lower_kernels(run, module, TK_CPU, lower_kernel);
}

const tk_pass tk_cpu_abi_pass = {.name = "tk-cpu-abi",
                                 .summary = "Give kernels the CPU's calling convention",
                                 .default_target = "cpu",
                                 .needs_llvm = true,
                                 .on_module = cpu_abi};
