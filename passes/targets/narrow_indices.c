// Gives a kernel a copy that counts in 32 bits, and has the host launch that where it is safe. GPUs
// are slow at 64-bit integers, and some have none. Expects launches as calls, and no vectors of
// indices.
//   call @k(%n)  =>  if %n + 128 < 2^31 { call @k_narrow(%n) } else { call @k(%n) }
//
// The low bits of a sum or product depend on its operands' low bits alone, and an address within a
// Vulkan buffer needs no more. So only what is compared, divided or widened must fit, and on other
// targets addresses. The host bounds each such index from the launch's arguments; one that it
// cannot keeps the kernel wide.
//
// On CUDA and ROCm the copy also gets its whole grid, and so does not stride.
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/gpu/align_accesses.h"
#include "passes/gpu/block.h"
#include "passes/gpu/lowering.h"
#include "passes/gpu/shadows.h"
#include "passes/passes.h"
#include "passes/targets/magnitude.h"
#include "passes/targets/vulkan/vulkan_spirv.h"

#include <tk/abi.h>

// --- Addresses -----------------------------------------------------------------------------------

// On an access whose index is a sum with a constant: that is added in 64 bits.
#define OFFSET_APART "offset_apart"

static MlirValue index_of(MlirOperation access) {
  return tk_operand(access, tk_access_of(access).first_index);
}

// An access has room for a constant, so a thread's unrolled steps can share one address. LLVM sees
// to that in loops, but elsewhere widens each term of each step's sum again.
//   load %X[%row + (%t + 1024)]  =>  load %X[(%row + %t) + 1024]
static void set_offsets_apart(tk_builder *b, MlirOperation kernel) {
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops) {
    MlirValue buffer = tk_access_of(op).memref;
    if (!buffer.ptr || tk_static_extent(buffer, 0) != TK_DYNAMIC ||
        tk_find_around(op, tk_is_inner_loop).ptr)
      continue;
    tk_linear form = tk_linear_of(b->arena, index_of(op));
    int64_t offset = form.constant;
    bool are_positive = offset >= 0 && offset <= INT32_MAX && form.terms.count;
    TK_EACH (term, form.terms) are_positive &= term.coefficient > 0;
    if (!are_positive) continue;
    tk_move_before(b, op);
    MlirValue index = arith_index(b, 0);
    TK_EACH (term, form.terms)
      index = index_add(b, index, index_mul(b, term.value, arith_index(b, term.coefficient)));
    index = tk_binary_int(b, "arith.addi", index, offset);
    mlirOperationSetOperand(op, tk_access_of(op).first_index, index);
    tk_set(op, OFFSET_APART, mlirUnitAttrGet(b->context));
  }
}

// --- The condition -------------------------------------------------------------------------------

static bool is_cast(MlirOperation op) { return tk_starts_with(tk_name(op), "arith.index_cast"); }

static bool needs_low_bits_only(MlirOperation op) {
  static const char *const modular[] = {
      "arith.addi",   "arith.subi",     "arith.muli", "arith.andi", "arith.ori", "arith.xori",
      "arith.select", "arith.constant", "scf.if",     "scf.while",  "scf.yield", "scf.condition"};
  for (int i = 0; i < TK_COUNT(modular); i++)
    if (tk_is(op, modular[i])) return true;
  int64_t y;
  if (is_cast(op))
    return tk_is_index(tk_result(op, 0)) || tk_byte_size(tk_type(tk_result(op, 0))) <= 4;
  return tk_is(op, "arith.shli") && tk_is_constant(tk_operand(op, 1), &y) && y >= 0 && y < 32;
}

// Elements of two bytes or more number under 2^31 in any Vulkan binding, but bytes may not.
static bool address_fits(tk_magnitudes *m, MlirOperation op, tk_access access) {
  int64_t count = tk_static_extent(access.memref, 0);
  bool is_small = count != TK_DYNAMIC && count <= TK_NARROW_LIMIT;
  MlirValue index = tk_operand(op, access.first_index);
  if (m->backend != TK_VULKAN) return is_small || tk_fits(m, index);
  return is_small || tk_byte_size(tk_element_type(access.memref)) > 1 || tk_fits(m, index);
}

static bool has_index(tk_builder *b, MlirOperation op) {
  tk_values values = tk_join(b, tk_operands(b->arena, op, 0), tk_results(b->arena, op));
  TK_EACH (value, values)
    if (mlirTypeIsAIndex(tk_scalar_type(tk_type(value)))) return true;
  return false;
}

static bool stays_the_same(tk_magnitudes *m, MlirOperation op) {
  if (!has_index(m->host, op) || needs_low_bits_only(op)) return true;
  if (tk_has(op, OFFSET_APART) && !tk_fits(m, tk_operand(tk_definer(index_of(op)), 0)))
    return false;
  if (tk_access_of(op).memref.ptr) return address_fits(m, op, tk_access_of(op));
  if (tk_is(op, "scf.for")) return !tk_is_index(tk_loop_index(op)) || tk_fits(m, tk_loop_index(op));
  if (is_cast(op)) return tk_fits(m, tk_operand(op, 0));
  if (tk_is(op, "arith.cmpi"))
    return tk_fits(m, tk_operand(op, 0)) && tk_fits(m, tk_operand(op, 1));
  return tk_result_count(op) == 1 && tk_fits(m, tk_result(op, 0));
}

static bool holds_index_vectors(MlirOperation op) {
  if (tk_result_count(op) == 0 || !tk_is_used(tk_result(op, 0))) return false;
  MlirType type = tk_type(tk_result(op, 0));
  return !mlirTypeIsAIndex(type) && mlirTypeIsAIndex(tk_scalar_type(type));
}

static bool is_vendor(const tk_run *run) {
  return run->target.backend == TK_CUDA || run->target.backend == TK_ROCM;
}

// The loops by which a block strides over the grid, if that has a block for each of their
// iterations.
static tk_ops find_strides(tk_run *run, MlirOperation kernel) {
  tk_arena *arena = run->builder.arena;
  tk_ops loops = is_vendor(run) ? tk_collect(arena, kernel, "scf.for") : (tk_ops){0}, strides = {0};
  TK_EACH (loop, loops) {
    if (!tk_is(tk_definer(tk_operand(loop, 2)), "gpu.grid_dim")) continue;
    if (!tk_has(loop, TK_COVERED) || tk_result_count(loop)) return (tk_ops){0};
    TK_PUSH(arena, strides, loop);
  }
  return strides;
}

// That no driver clamps the grid. Along x, CUDA's take what 32 bits can count, and HIP's as many
// threads.
static MlirValue and_grid_is_whole(tk_run *run, MlirValue condition, tk_values grid,
                                   MlirOperation kernel) {
  tk_builder *b = &run->builder;
  tk_ops strides = condition.ptr ? find_strides(run, kernel) : (tk_ops){0};
  TK_EACH (loop, strides) {
    int axis = tk_gpu_axis(b, tk_definer(tk_operand(loop, 2)));
    int64_t most = axis ? TK_PORTABLE_GRID : UINT32_MAX / tk_block_of(kernel).size[0], count;
    if ((axis == 0 && run->target.backend == TK_CUDA) ||
        (tk_is_constant(TK_AT(grid, axis), &count) && count <= most))
      continue;
    condition = tk_and(b, condition, arith_cmpi_int(b, TK_SLE, TK_AT(grid, axis), most));
  }
  return condition;
}

// Built ahead of the call; null if no condition is known.
static MlirValue condition_to_narrow(tk_run *run, MlirOperation call, MlirOperation kernel,
                                     tk_map *exact) {
  tk_builder *b = &run->builder;
  tk_move_before(b, call);
  tk_magnitudes m = {.host = b,
                     .backend = run->target.backend,
                     .kernel = kernel,
                     .grid = tk_operands(b->arena, call, TK_LAUNCH_GRID_X),
                     .arguments = tk_operands(b->arena, call, TK_LAUNCH_ARGUMENTS)};
  if (tk_find(kernel, holds_index_vectors).ptr) return (MlirValue){0};
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops)
    if (!stays_the_same(&m, op)) return (MlirValue){0};
  TK_EACH (op, ops)
    if (tk_has(op, "overflowFlags") && tk_has_fitted(&m, tk_result(op, 0)))
      tk_map_put(b->arena, exact, op.ptr, op.ptr);
  return and_grid_is_whole(run, tk_all_fit(&m), m.grid, kernel);
}

// --- The narrow kernel ---------------------------------------------------------------------------

static void retype(tk_builder *b, tk_values values) {
  TK_EACH (value, values)
    if (tk_is_index(value)) mlirValueSetType(value, tk_integer_type(b, 32));
}

// Its operand is narrow already.
static void narrow_cast(tk_builder *b, MlirOperation op) {
  MlirValue source = tk_operand(op, 0), result = tk_result(op, 0);
  bool zero_fills = tk_is(op, "arith.index_castui") && tk_is_index(result);
  MlirType type = tk_is_index(result) ? tk_integer_type(b, 32) : tk_type(result);
  const char *name = tk_bit_width(tk_type(source)) > tk_bit_width(type) ? "arith.trunci"
                     : zero_fills                                       ? "arith.extui"
                                                                        : "arith.extsi";
  tk_replace(b, op, TK_VALUES(tk_convert(b, name, source, type)));
}

// LLVM folds a constant into an address only if the sum is known not to wrap.
static void narrow_op(tk_builder *b, MlirOperation op, bool is_exact) {
  MlirType i32 = tk_integer_type(b, 32);
  int64_t constant;
  tk_move_before(b, op);
  if (tk_access_of(op).memref.ptr) {
    int at = tk_access_of(op).first_index;
    MlirValue index = tk_operand(op, at);
    if (tk_has(op, OFFSET_APART)) {
      tk_is_constant(tk_operand(tk_definer(index), 1), &constant);
      index = tk_convert(b, "arith.index_cast", tk_operand(tk_definer(index), 0), b->index_type);
      index = index_add(b, index, arith_index(b, constant));
    }
    mlirOperationSetOperand(op, at, tk_convert(b, "arith.index_cast", index, b->index_type));
    tk_unset(op, OFFSET_APART);
  } else if (is_cast(op)) {
    narrow_cast(b, op);
  } else if (tk_is(op, "arith.constant") && tk_is_constant(tk_result(op, 0), &constant)) {
    tk_replace(b, op, TK_VALUES(arith_int(b, i32, constant)));
  } else if (tk_starts_with(tk_name(op), "gpu.")) {
    MlirValue id = tk_result(tk_clone(b, op, &(tk_map){0}), 0);
    tk_replace(b, op, TK_VALUES(tk_convert(b, "arith.index_castui", id, i32)));
  } else {
    if (tk_has(op, "overflowFlags"))
      tk_set(op, "overflowFlags",
             tk_parse_attr(b, is_exact ? "#arith.overflow<nsw>" : "#arith.overflow<none>"));
    retype(b, tk_results(b->arena, op));
    for (int region = 0; region < tk_region_count(op); region++)
      if (tk_block(op, region).ptr) retype(b, tk_arguments(b->arena, tk_block(op, region), 0));
  }
}

// The loop would run once, and hold all that LLVM hoists out of it in registers.
static void drop_stride(tk_builder *b, MlirOperation loop) {
  tk_ops barriers = tk_collect(b->arena, loop, "gpu.barrier");
  TK_EACH (barrier, barriers)
    if (tk_has(barrier, TK_BETWEEN_BLOCKS)) tk_erase(b, barrier);
  mlirValueReplaceAllUsesOfWith(tk_loop_index(loop), tk_operand(loop, 0));
  tk_move_before(b, loop);
  tk_take_block(b, tk_body(loop));
  tk_erase(b, loop);
}

static void narrow_kernel(tk_run *run, MlirOperation kernel, const tk_map *exact) {
  tk_builder *b = &run->builder;
  tk_ops strides = find_strides(run, kernel);
  TK_EACH (loop, strides) drop_stride(b, loop);
  tk_ops ops = tk_collect(b->arena, kernel, NULL), with_indices = {0};
  TK_EACH (op, ops)
    if (has_index(b, op)) TK_PUSH(b->arena, with_indices, op);
  tk_values parameters = tk_arguments(b->arena, tk_body(kernel), 0);
  parameters.count = tk_parameter_count(kernel);
  retype(b, parameters);
  tk_set_function_type(b, kernel, tk_types_of(b, parameters));
  TK_EACH (op, with_indices) narrow_op(b, op, tk_map_get(exact, op.ptr));
  tk_set(kernel, TK_INDEX_BITS, tk_i64_attr(b->context, 32));
}

// --- The choice ----------------------------------------------------------------------------------

static void rename_as_narrow(tk_builder *b, MlirOperation symbol) {
  const char *name = tk_format(b->arena, "%s_narrow", tk_string_of(symbol, "sym_name"));
  tk_set(symbol, "sym_name", tk_string_attr(b->context, name));
}

static void rename_launched_kernel(tk_builder *b, MlirOperation declaration, MlirAttribute name) {
  MlirAttribute facts = tk_attribute(declaration, "tk.launch");
  tk_attributes entries = {0};
  for (intptr_t i = 0; i < mlirDictionaryAttrGetNumElements(facts); i++) {
    MlirNamedAttribute fact = mlirDictionaryAttrGetElement(facts, i);
    const char *key = mlirIdentifierStr(fact.name).data;
    TK_PUSH(b->arena, entries, (tk_named){key, tk_equal(key, "kernel") ? name : fact.attribute});
  }
  tk_set(declaration, "tk.launch", tk_dictionary_attr(b, entries));
}

static void launch_either(tk_builder *b, MlirOperation call, MlirValue condition,
                          MlirOperation narrow_declaration) {
  const char *callee = tk_string_of(narrow_declaration, "sym_name");
  tk_move_before(b, call);
  MlirOperation branch = scf_if(b, condition, (tk_types){0});
  tk_set(tk_clone(b, call, &(tk_map){0}), "callee",
         mlirFlatSymbolRefAttrGet(b->context, tk_ref(callee)));
  scf_else(b, branch);
  tk_take(b, call);
}

// From each callee's interned name to the list of its calls.
static tk_map calls_by_callee(tk_arena *arena, MlirOperation module) {
  tk_map lists = {0};
  tk_ops calls = tk_collect(arena, module, "func.call");
  TK_EACH (call, calls) {
    const char *callee = tk_string_of(call, "callee");
    tk_ops *list = tk_map_get(&lists, callee);
    if (!list) tk_map_put(arena, &lists, callee, list = TK_NEW(arena, tk_ops, 1));
    TK_PUSH(arena, *list, call);
  }
  return lists;
}

static tk_ops launches_of(tk_builder *b, const tk_map *calls, MlirOperation kernel) {
  const char *name = tk_format(b->arena, "tk.launch.%s", tk_string_of(kernel, "sym_name"));
  MlirAttribute interned = tk_string_attr(b->context, name);
  const tk_ops *launches = tk_map_get(calls, mlirStringAttrGetValue(interned).data);
  return launches ? *launches : (tk_ops){0};
}

// Whether the call is on the first side of a branch whose second side can stand in for that.
static bool is_on_shortcut(MlirOperation call) {
  MlirOperation branch = tk_parent(call);
  return tk_has(branch, TK_SHORTCUT) && mlirOperationGetBlock(call).ptr == tk_body(branch).ptr &&
         tk_block(branch, 1).ptr;
}

static bool is_whole_shortcut(MlirOperation call) {
  return is_on_shortcut(call) && tk_sole_effect(mlirOperationGetBlock(call)).ptr == call.ptr;
}

// The condition must not wait for anything else that the shortcut does.
static bool can_narrow_shortcut(tk_arena *arena, MlirOperation call, MlirValue condition) {
  bool can = is_on_shortcut(call);
  tk_values sources = can ? tk_sources(arena, condition) : TK_NO_VALUES;
  TK_EACH (source, sources)
    can &= !tk_defined_inside(source, tk_parent(call)) ||
           (tk_definer(source).ptr && tk_has_no_effects(tk_definer(source)));
  return can;
}

// The shortcut is then taken only where it can be narrow, and so needs no wide copy.
static void narrow_shortcut(tk_builder *b, MlirOperation call, MlirValue condition) {
  MlirOperation branch = tk_parent(call);
  tk_move_before(b, branch);
  condition = tk_recompute(b, condition, branch, &(tk_map){0});
  mlirOperationSetOperand(branch, 0, tk_and(b, tk_operand(branch, 0), condition));
}

// What a shortcut leaves over is rare, and not worth a third copy.
static bool is_left_over(MlirOperation call, MlirOperation kernel) {
  return tk_has(kernel, TK_LEFT_OVER) ||
         (tk_has(tk_parent(call), TK_SHORTCUT) &&
          mlirOperationGetBlock(call).ptr != tk_body(tk_parent(call)).ptr);
}

static void narrow_launches(tk_run *run, MlirOperation module, MlirOperation kernel, tk_ops calls) {
  tk_builder *b = &run->builder;
  tk_values conditions = {0};
  tk_map exact = {0}, others = {0};
  bool in_place = true;
  tk_set(kernel, TK_INDEX_BITS, tk_i64_attr(b->context, 64));
  if (is_vendor(run) && calls.count && is_whole_shortcut(TK_AT(calls, 0)))
    set_offsets_apart(b, kernel);
  TK_EACH (call, calls) {
    if (is_vendor(run) && is_left_over(call, kernel)) return;
    bool has_flags = calls.count == 1 && is_vendor(run);
    MlirValue condition = condition_to_narrow(run, call, kernel, has_flags ? &exact : &others);
    if (!condition.ptr) return;
    in_place &= tk_is(tk_definer(condition), "arith.constant") ||
                can_narrow_shortcut(b->arena, call, condition);
    TK_PUSH(b->arena, conditions, condition);
  }
  if (calls.count == 0) return;
  if (in_place) {
    TK_EACH (call, calls)
      if (is_on_shortcut(call)) narrow_shortcut(b, call, TK_AT(conditions, call_at));
    narrow_kernel(run, kernel, &exact);
    return;
  }
  // The original becomes the narrow one, since `exact` knows its ops.
  tk_move_before(b, kernel);
  tk_clone(b, kernel, &(tk_map){0});
  rename_as_narrow(b, kernel);
  narrow_kernel(run, kernel, &exact);
  MlirOperation wide = tk_lookup(module, tk_string_of(TK_AT(calls, 0), "callee"));
  tk_move_after(b, wide);
  MlirOperation declaration = tk_clone(b, wide, &(tk_map){0});
  rename_as_narrow(b, declaration);
  rename_launched_kernel(b, declaration, tk_attribute(kernel, "sym_name"));
  TK_EACH (call, calls) launch_either(b, call, TK_AT(conditions, call_at), declaration);
}

static bool narrow_indices(tk_run *run, MlirOperation module) {
  tk_builder *b = &run->builder;
  MlirOperation kernels = tk_unlowered_kernels(module);
  if (!kernels.ptr) return true;
  tk_ops all = tk_collect(b->arena, kernels, "gpu.func");
  tk_map calls = calls_by_callee(b->arena, module);
  TK_EACH (kernel, all) {
    if (!tk_check_kernel_buffers(b->arena, kernel)) return false;
    if (!tk_has(kernel, TK_INDEX_BITS))
      narrow_launches(run, module, kernel, launches_of(b, &calls, kernel));
  }
  TK_EACH_OP (function, tk_body(module)) {
    if (!tk_is_host_function(function)) continue;
    tk_erase_dead(b, function);
    if (!tk_run_passes(run, function, "cse")) return false;
  }
  return true;
}

const tk_pass tk_narrow_indices_pass = {
    .name = "tk-narrow-indices",
    .summary = "Launch a copy of each kernel with 32-bit indices, where the call's sizes allow",
    .default_target = "vulkan",
    .on_module = narrow_indices};
