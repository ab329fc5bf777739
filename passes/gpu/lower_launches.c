// Turns each launch into a call to the runtime, so that the kernel can be lowered on its own.
//   gpu.launch_func @tk_kernels::@k ...  =>  call @tk.launch.k(grid x, y, z, steps, arguments...)
// The callee's declaration carries what the runtime must know of the kernel. `steps` bounds the
// loop iterations of one thread in one block; loops whose length depends on data count once.
#include "base/hash.h"
#include "base/integers.h"
#include "passes/analysis/bounds.h"
#include "passes/analysis/values.h"
#include "passes/analysis/work.h"
#include "passes/gpu/block.h"
#include "passes/gpu/tensor_maps.h"
#include "passes/passes.h"

enum { MATH_COST = 16 };

static MlirValue most_iterations(tk_scope *scope, MlirOperation loop) {
  tk_builder *b = scope->builder;
  if (!tk_is(loop, "scf.for") || tk_has(loop, TK_COVERED)) return arith_index(b, 1);
  tk_bounds limit = tk_bounds_of(scope, tk_operand(loop, 1));
  tk_bounds step = tk_bounds_of(scope, tk_operand(loop, 2));
  tk_bounds first = tk_bounds_of(scope, tk_operand(loop, 0));
  if (!limit.known || !step.known || !first.known) {
    tk_set(scope->op, TK_UNCOUNTED_LOOPS, mlirUnitAttrGet(b->context));
    return arith_index(b, 1);
  }
  // The two ends often move together, as in a window from %i to %i + 3.
  tk_linear length = tk_linear_add(b->arena, tk_linear_of(b->arena, tk_operand(loop, 1)), -1,
                                   tk_linear_of(b->arena, tk_operand(loop, 0)));
  if (length.terms.count) length = tk_linear_add(b->arena, limit.high, -1, first.low);
  MlirValue distance = tk_at_least_zero(b, tk_emit_linear(b, length));
  MlirValue stride = tk_emit_linear(b, step.low);
  return index_ceildiv(b, distance, index_max(b, stride, arith_index(b, 1)));
}

static bool is_loop(MlirOperation op) { return tk_is(op, "scf.for") || tk_is(op, "scf.while"); }

// The test that ends a loop is a step too, and one of each loop within it. Both sides of a branch
// count, because threads that run in lockstep take both.
static MlirValue count_steps(tk_scope *scope, MlirBlock block) {
  tk_builder *b = scope->builder;
  MlirValue total = arith_index(b, 0);
  TK_EACH_OP (op, block) {
    if (!tk_find(op, is_loop).ptr) continue;
    MlirValue steps = arith_index(b, is_loop(op));
    for (int region = 0; region < tk_region_count(op); region++)
      steps = index_add(b, steps, count_steps(scope, tk_block(op, region)));
    if (is_loop(op)) {
      int64_t endings = 1;
      tk_ops inner = tk_collect(b->arena, op, NULL);
      TK_EACH (other, inner) endings += is_loop(other);
      steps = index_mul(b, steps, most_iterations(scope, op));
      steps = index_add(b, steps, arith_index(b, endings));
    }
    total = index_add(b, total, steps);
  }
  return total;
}

// A CPU needs them only to decide whether to share out the blocks, so a lone block, as in the calls
// whose overhead matters most, is spared the arithmetic.
static MlirValue launch_steps(tk_run *run, tk_scope *scope, MlirOperation kernel, tk_values grid) {
  tk_builder *b = &run->builder;
  if (run->target.backend != TK_CPU) return count_steps(scope, tk_body(kernel));
  MlirValue blocks = index_mul(b, TK_AT(grid, 0), index_mul(b, TK_AT(grid, 1), TK_AT(grid, 2)));
  MlirValue are_several = arith_cmpi_int(b, TK_NE, blocks, 1);
  MlirOperation branch = scf_if(b, are_several, TK_TYPES(tk_type(blocks)));
  MlirValue steps = count_steps(scope, tk_body(kernel));
  return scf_close_if(b, branch, TK_VALUES(steps)).items[0];
}

static int64_t op_cost(MlirOperation op, const tk_target *target) {
  int64_t cost = tk_starts_with(tk_name(op), "math.") ? MATH_COST : 1;
  if (tk_result_count(op) == 0 || !tk_lanes(tk_type(tk_result(op, 0)))) return cost;
  return cost * tk_ceil_div(tk_byte_size(tk_type(tk_result(op, 0))), target->vector_bytes);
}

// The cost of the dearest loop body, counting the branches in it but not the loops.
static int64_t straight_cost(MlirBlock block, const tk_target *target, int64_t *dearest) {
  int64_t cost = 0;
  TK_EACH_OP (op, block) {
    cost += op_cost(op, target);
    for (int region = 0; region < tk_region_count(op); region++) {
      int64_t inner = straight_cost(tk_block(op, region), target, dearest);
      if (tk_is(op, "scf.if")) cost += inner;
    }
  }
  *dearest = tk_max(*dearest, cost);
  return cost;
}

static void hash_part(MlirStringRef part, void *hash) {
  *(uint64_t *)hash = tk_hash(*(uint64_t *)hash, part.data, part.length);
}

// Taken here, where host and kernel part, so that it is the same from any later point.
static int64_t hash_of(MlirOperation kernel) {
  uint64_t hash = TK_EMPTY_HASH;
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsUseLocalScope(flags);
  mlirOpPrintingFlagsAssumeVerified(flags);
  mlirOpPrintingFlagsEnableDebugInfo(flags, false, false);  // whatever tk-opt's options say
  mlirOperationPrintWithFlags(kernel, flags, hash_part, &hash);
  mlirOpPrintingFlagsDestroy(flags);
  return (int64_t)hash;
}

// Null after an error.
static MlirAttribute describe_kernel(tk_run *run, MlirOperation kernel, int argument_count) {
  tk_builder *b = &run->builder;
  tk_block_shape block = tk_block_of(kernel);
  int64_t shared_bytes = 0, local_bytes = 0, cost = 0;
  tk_values shared = tk_arguments(b->arena, tk_body(kernel), argument_count);
  TK_EACH (storage, shared) shared_bytes += tk_shared_size(storage);
  tk_ops allocas = tk_collect(b->arena, kernel, "memref.alloca");
  TK_EACH (alloca, allocas) local_bytes += tk_byte_size(tk_type(tk_result(alloca, 0)));
  straight_cost(tk_body(kernel), &run->target, &cost);
  // For the stamp of a GPU's code, and while the kernel says what its maps are.
  int64_t hash = run->target.backend == TK_CPU ? 0 : hash_of(kernel);
  MlirAttribute maps;
  if (!tk_make_map_parameters(b, kernel, &maps)) return (MlirAttribute){0};
  return tk_dictionary_attr(
      b, TK_ATTRIBUTES({"kernel", tk_attribute(kernel, "sym_name")},
                       {"block", mlirDenseI64ArrayGet(b->context, TK_AXES, block.size)},
                       {"text_hash", tk_i64_attr(b->context, hash)}, {"tensor_maps", maps},
                       {"shared_bytes", tk_i64_attr(b->context, shared_bytes)},
                       {"local_bytes", tk_i64_attr(b->context, local_bytes)},
                       {"work", tk_work_of(b, kernel)},
                       {"step_cost", tk_i64_attr(b->context, cost * tk_thread_count(block))}));
}

static bool lower_launch(tk_run *run, MlirOperation launch, MlirOperation kernels) {
  tk_builder *b = &run->builder;
  const char *name = mlirSymbolRefAttrGetLeafReference(tk_attribute(launch, "kernel")).data;
  MlirOperation kernel = tk_lookup(kernels, name);
  tk_values arguments = tk_operands(b->arena, launch, TK_LAUNCH_SIZES);
  tk_scope scope = {b, kernel, {0}};
  TK_EACH (argument, arguments)
    tk_map_value(b, &scope.fixed, tk_argument(tk_body(kernel), argument_at), argument);

  tk_move_before(b, launch);
  tk_values operands = tk_operands(b->arena, launch, 0);
  operands.count = TK_AXES;
  TK_PUSH(b->arena, operands, launch_steps(run, &scope, kernel, operands));
  operands = tk_join(b, operands, arguments);
  const char *callee = tk_format(b->arena, "tk.launch.%s", name);
  TK_OP(b, "func.call", operands,
        .attributes =
            TK_ATTRIBUTES({"callee", mlirFlatSymbolRefAttrGet(b->context, tk_ref(callee))}));
  tk_erase(b, launch);

  if (tk_lookup(tk_parent(kernels), callee).ptr) return true;
  tk_move_before(b, kernels);
  MlirOperation declaration = func_func(b, callee, tk_types_of(b, operands), (MlirBlock){0});
  MlirAttribute facts = describe_kernel(run, kernel, arguments.count);
  if (facts.ptr) tk_set(declaration, "tk.launch", facts);
  return facts.ptr;
}

static bool lower_launches(tk_run *run, MlirOperation module) {
  MlirOperation kernels = tk_kernel_module(module);
  if (!kernels.ptr) return true;
  TK_EACH_OP (function, tk_body(module)) {
    if (!tk_is_host_function(function)) continue;
    tk_ops launches = tk_collect(run->builder.arena, function, "gpu.launch_func");
    TK_EACH (launch, launches) {
      MlirStringRef holder = mlirSymbolRefAttrGetRootReference(tk_attribute(launch, "kernel"));
      if (tk_equal(holder.data, tk_string_of(kernels, "sym_name")) &&
          !lower_launch(run, launch, kernels))
        return false;
    }
    tk_erase_dead(&run->builder, function);
  }
  return true;
}

const tk_pass tk_lower_launches_pass = {.name = "tk-lower-launches",
                                        .summary = "Turn launches into calls to the runtime",
                                        .on_module = lower_launches};
