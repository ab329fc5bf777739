// Moves the launches that read only weights out of the host's loops and branches, to where
// --tk-hoist-setup finds them. So a recurrent network packs its weights once, not in each step.
//   scf.for { %t = gpu.alloc;  launch @pack(%W, %t);  launch @step(%t, ...) }
//     =>  %t = gpu.alloc;  launch @pack(%W, %t);  scf.for { launch @step(%t, ...) }
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/graph/setup.h"
#include "passes/passes.h"

typedef struct {
  tk_builder *b;
  MlirOperation kernels;
  tk_map hoisted;  // the buffers that have been
} hoister;

static MlirOperation kernel_of(const hoister *h, MlirOperation launch) {
  MlirAttribute callee = tk_attribute(launch, "kernel");
  if (!tk_is(launch, "gpu.launch_func") || !tk_equal(mlirSymbolRefAttrGetRootReference(callee).data,
                                                     tk_string_of(h->kernels, "sym_name")))
    return (MlirOperation){0};
  return tk_lookup(h->kernels, mlirSymbolRefAttrGetLeafReference(callee).data);
}

static bool is_written_by(const hoister *h, MlirOperation user, MlirValue buffer) {
  if (tk_is_view(user) || tk_is(user, "gpu.dealloc")) return tk_is_view(user);
  MlirOperation kernel = kernel_of(h, user);
  for (int i = TK_LAUNCH_SIZES; kernel.ptr && i < tk_operand_count(user); i++)
    if (tk_same(tk_operand(user, i), buffer) &&
        tk_may_write(h->b->arena, tk_argument(tk_body(kernel), i - TK_LAUNCH_SIZES)))
      return true;
  return !kernel.ptr;
}

// A static temporary of the step's own block, which it alone writes, before any other use.
static bool is_own_output(const hoister *h, MlirOperation step, MlirValue buffer) {
  MlirOperation alloc = tk_definer(buffer);
  MlirBlock block = mlirOperationGetBlock(step);
  if (!tk_is(alloc, "gpu.alloc") || tk_operand_count(alloc) ||
      mlirOperationGetBlock(alloc).ptr != block.ptr)
    return false;
  tk_ops users = tk_users(h->b->arena, buffer);
  TK_EACH (user, users)
    if (!tk_contains(step, user) &&
        (is_written_by(h, user, buffer) ||
         mlirOperationIsBeforeInBlock(tk_ancestor_in(block, user), step)))
      return false;
  return true;
}

static bool is_weight(const hoister *h, MlirValue value) {
  if (tk_is_memref(value) && !tk_is_view(tk_definer(value)))
    return tk_is_fixed_buffer(value) || tk_map_get(&h->hoisted, value.ptr);
  MlirOperation op = tk_definer(value);
  bool is_one = op.ptr && !tk_region_count(op) && tk_is_setup_support(op);
  for (int i = 0; is_one && i < tk_operand_count(op); i++) is_one = is_weight(h, tk_operand(op, i));
  return is_one;
}

static void move_with_inputs(tk_builder *b, MlirOperation op, MlirOperation outer) {
  tk_values inputs = tk_inputs(b->arena, op);
  TK_EACH (input, inputs)
    if (tk_defined_inside(input, outer)) move_with_inputs(b, tk_definer(input), outer);
  mlirOperationMoveBefore(op, outer);
}

// An index from data may be in bounds only where the branch is taken.
static bool can_run_always(const hoister *h, MlirOperation op) {
  MlirOperation kernel = kernel_of(h, op);
  if (kernel.ptr) return !tk_find(kernel, tk_makes_index_of_data).ptr;
  if (!tk_is(op, "scf.if") || tk_result_count(op))
    return tk_is(op, "scf.yield") || tk_is_setup_support(op);
  for (int side = 0; side < 2 && tk_block(op, side).ptr; side++)
    TK_EACH_OP (inner, tk_block(op, side))
      if (!can_run_always(h, inner)) return false;
  return true;
}

// A step is a launch, or a branch that chooses among launches, as by a weight's alignment.
static bool hoist(hoister *h, MlirOperation step, MlirOperation outer) {
  tk_arena *arena = h->b->arena;
  tk_values inputs = tk_inputs(arena, step), outputs = {0};
  TK_EACH (input, inputs) {
    if (is_own_output(h, step, input))
      TK_PUSH(arena, outputs, input);
    else if (!is_weight(h, input))
      return false;
  }
  if (outputs.count == 0 || !can_run_always(h, step)) return false;
  move_with_inputs(h->b, step, outer);
  TK_EACH (output, outputs) {
    tk_map_put(arena, &h->hoisted, output.ptr, output.ptr);
    tk_ops users = tk_users(arena, output);
    TK_EACH (user, users)
      if (tk_is(user, "gpu.dealloc"))
        mlirOperationMoveBefore(user, mlirBlockGetTerminator(mlirOperationGetBlock(outer)));
  }
  return true;
}

static void hoist_around(hoister *h, MlirOperation launch, MlirOperation outer) {
  if (!tk_contains(outer, launch)) return;  // it has left with its branch
  for (MlirOperation step = launch; !hoist(h, step, outer);) {
    step = tk_parent(step);
    if (step.ptr == outer.ptr || !tk_is(step, "scf.if") || !is_weight(h, tk_operand(step, 0)))
      return;
  }
}

static bool hoist_launches(tk_run *run, MlirOperation module) {
  hoister h = {&run->builder, tk_unlowered_kernels(module)};
  if (!h.kernels.ptr) return true;
  TK_EACH_OP (function, tk_body(module)) {
    if (!tk_is_host_function(function)) continue;
    TK_EACH_OP (outer, tk_body(function)) {
      if (tk_has(outer, "tk.setup")) continue;
      tk_ops launches = tk_collect(h.b->arena, outer, "gpu.launch_func");
      TK_EACH (launch, launches) hoist_around(&h, launch, outer);
    }
  }
  return true;
}

const tk_pass tk_hoist_launches_pass = {
    .name = "tk-hoist-launches",
    .summary = "Move launches that read only weights out of the host's loops and branches",
    .on_module = hoist_launches};
