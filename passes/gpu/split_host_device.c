// Moves each bound nest into a gpu.func, and leaves the host in upstream's dialects.
//   tk.for %b in %n blockIdx.x {...}  =>  gpu.launch_func @tk_kernels::@tk_f_0 blocks in (%n, 1, 1)
// A kernel takes flat buffers, then extents and scalars, and works out the rest for itself.
#include "passes/analysis/values.h"
#include "passes/gpu/block.h"
#include "passes/gpu/shadows.h"
#include "passes/gpu/tensor_maps.h"
#include "passes/passes.h"

#include <ctype.h>
#include <tk/abi.h>

enum { BLOCKS_FOR_UNKNOWN_EXTENT = 256 };

typedef struct {
  tk_values buffers, scalars;
  tk_ops repeated;    // host ops that the kernel runs again, each after those that it uses
  tk_values of_maps;  // what the driver needs to encode the tensor maps
  tk_map seen;
} captures;

// The host reads the shapes, makes the calls, and divides once rather than in every thread.
static bool is_passed(tk_arena *arena, MlirValue value) {
  MlirOperation op = tk_definer(value);
  if (!op.ptr || tk_is(op, "tk.dim") || tk_is(op, "memref.extract_strided_metadata")) return true;
  if (tk_is(op, "tk.call") || tk_is(op, "tk.workers") || tk_is(op, "tk.sites") ||
      (tk_region_count(op) && !tk_has_no_effects(op)))
    return true;
  bool divides = strstr(tk_name(op), "div") || strstr(tk_name(op), "rem");
  return divides && tk_is_host_value(arena, value);
}

static void capture_inputs(tk_arena *arena, captures *c, MlirOperation op) {
  tk_values inputs = tk_inputs(arena, op);
  TK_EACH (input, inputs) {
    bool passed =
        tk_is_memref(input) || is_passed(arena, input) || tk_position(c->of_maps, input) >= 0;
    const void *key = passed ? input.ptr : tk_definer(input).ptr;
    if (tk_map_get(&c->seen, key)) continue;
    tk_map_put(arena, &c->seen, key, key);
    if (tk_is_memref(input)) {
      TK_PUSH(arena, c->buffers, input);
    } else if (passed) {
      TK_PUSH(arena, c->scalars, input);
    } else {
      capture_inputs(arena, c, tk_definer(input));
      TK_PUSH(arena, c->repeated, tk_definer(input));
    }
  }
}

static MlirOperation open_kernel_module(tk_builder *b, MlirOperation module) {
  MlirOperation kernels = tk_kernel_module(module);
  if (kernels.ptr) return kernels;
  const char *name = "tk_kernels";
  while (tk_lookup(module, name).ptr) name = tk_format(b->arena, "%s_", name);
  tk_set(module, "gpu.container_module", mlirUnitAttrGet(b->context));
  tk_move_to_end(b, tk_body(module));
  return TK_OP(b, "gpu.module", .regions = 1, .blocks = {tk_new_block(b, (tk_types){0})},
               .attributes = TK_ATTRIBUTES({"sym_name", tk_string_attr(b->context, name)},
                                           {"tk.target", tk_string_attr(b->context, "")}));
}

// A name that every target's assembler takes, whatever the function is called.
static const char *kernel_name(tk_builder *b, MlirOperation function, MlirOperation kernels) {
  int number = 0;
  TK_EACH_OP (op, tk_body(kernels)) number++;
  const char *owner = tk_string_of(function, tk_is_group(function) ? "tk.group" : "sym_name");
  char *name = tk_format(b->arena, "tk_%.64s_%d", owner, number);
  for (char *c = name; *c; c++)
    if (!isascii(*c) || !isalnum(*c)) *c = '_';
  return name;
}

static void choose_grid(tk_builder *b, MlirOperation nest, MlirValue grid[TK_AXES]) {
  for (int axis = 0; axis < TK_AXES; axis++) grid[axis] = arith_index(b, 1);
  tk_ops loops = tk_collect(b->arena, nest, "tk.for");
  TK_PUSH(b->arena, loops, nest);
  TK_EACH (loop, loops) {
    if (!tk_is_block_loop(loop)) continue;
    MlirValue extent = tk_loop_extent(b, loop);
    if (tk_is_host_value(b->arena, extent))
      tk_set(loop, TK_COVERED, mlirUnitAttrGet(b->context));
    else
      extent = arith_index(b, tk_kind(loop) == tk_kind(nest) ? BLOCKS_FOR_UNKNOWN_EXTENT : 1);
    grid[tk_axis(tk_kind(loop))] = extent;
  }
}

static void emit_kernel(tk_builder *b, MlirOperation nest, const char *name, const captures *c,
                        tk_block_shape block) {
  tk_values arguments = tk_join(b, c->buffers, c->scalars);
  MlirBlock body = tk_new_block(b, tk_types_of(b, arguments));
  int32_t sizes[TK_AXES] = {(int32_t)block.size[0], (int32_t)block.size[1], (int32_t)block.size[2]};
  MlirOperation kernel =
      TK_OP(b, "gpu.func", .regions = 1, .blocks = {body},
            .attributes = TK_ATTRIBUTES(
                {"sym_name", tk_string_attr(b->context, name)},
                {"gpu.kernel", mlirUnitAttrGet(b->context)},
                {TK_LEFT_OVER, tk_attribute(nest, TK_LEFT_OVER)},
                {"known_block_size", mlirDenseI32ArrayGet(b->context, TK_AXES, sizes)}));
  tk_set_function_type(b, kernel, tk_types_of(b, arguments));
  tk_map map = {0};
  TK_EACH (argument, arguments) tk_map_value(b, &map, argument, tk_argument(body, argument_at));
  tk_move_to_end(b, body);
  TK_EACH (op, c->repeated) tk_clone(b, op, &map);
  tk_clone(b, nest, &map);
  TK_OP(b, "gpu.return");
}

static bool check_flat(tk_builder *b, MlirOperation nest, const captures *c) {
  bool ready = true;
  TK_EACH (buffer, c->buffers) ready &= tk_is_flat(buffer);
  tk_ops ops = tk_collect(b->arena, nest, NULL);
  TK_EACH (op, ops) {
    if (tk_is(op, "tk.alloc")) ready &= tk_has(op, "space") && tk_is_flat(tk_result(op, 0));
    ready &= !tk_is_view(op) && !tk_is(op, "tk.dim");
  }
  if (!ready)
    return tk_error(nest, "a kernel's buffers must be flat and placed; run --tk-flatten and "
                          "--tk-place-temporaries");
  if (c->buffers.count + c->scalars.count > TK_MAX_KERNEL_ARGUMENTS)
    return tk_error(nest, "this nest uses more than %d buffers, extents and scalars",
                    TK_MAX_KERNEL_ARGUMENTS);
  return true;
}

static bool outline(tk_run *run, MlirOperation function, MlirOperation nest) {
  tk_builder *b = &run->builder;
  captures c = {0};
  if (!tk_hoist_map_operands(b, nest, &c.of_maps)) return false;
  capture_inputs(b->arena, &c, nest);
  tk_block_shape block;
  tk_move_before(b, nest);
  if (!check_flat(b, nest, &c) || !tk_choose_block(run, nest, &block)) return false;
  MlirValue sizes[TK_LAUNCH_SIZES];
  choose_grid(b, nest, sizes);
  for (int axis = 0; axis < TK_AXES; axis++)
    sizes[TK_AXES + axis] = arith_index(b, block.size[axis]);

  MlirOperation kernels = open_kernel_module(b, tk_parent(function));
  const char *name = kernel_name(b, function, kernels);
  tk_move_to_end(b, tk_body(kernels));
  emit_kernel(b, nest, name, &c, block);

  tk_move_before(b, nest);
  tk_values arguments = tk_join(b, c.buffers, c.scalars);
  MlirAttribute inner = mlirFlatSymbolRefAttrGet(b->context, tk_ref(name));
  MlirAttribute callee =
      mlirSymbolRefAttrGet(b->context, tk_ref(tk_string_of(kernels, "sym_name")), 1, &inner);
  TK_OP(b, "gpu.launch_func", tk_join(b, (tk_values){sizes, TK_COUNT(sizes), 0}, arguments),
        .attributes = TK_ATTRIBUTES(
            {"kernel", callee}, {"operandSegmentSizes", tk_launch_segments(b, arguments.count)}));
  tk_erase(b, nest);
  return true;
}

static bool outline_all(tk_run *run, MlirOperation function, MlirBlock block) {
  TK_EACH_OP (op, block) {
    if (tk_is_block_loop(op)) {
      if (!outline(run, function, op)) return false;
      continue;
    }
    if (tk_access_of(op).writes || tk_is_unordered_loop(op) || tk_needs_block(op) ||
        tk_is(op, "tk.compute"))
      return tk_error(op, "this stands in no nest that is bound to blocks; run --tk-bind-threads");
    for (int region = 0; region < tk_region_count(op); region++)
      if (!outline_all(run, function, tk_block(op, region))) return false;
  }
  return true;
}

static void lower_alloc(tk_builder *b, MlirOperation op) {
  MlirAttribute segments = tk_segments_attr(b, 3, (int32_t[]){0, tk_operand_count(op), 0});
  MlirValue buffer =
      TK_VALUE(b, tk_type(tk_result(op, 0)), "gpu.alloc", tk_operands(b->arena, op, 0),
               .attributes = TK_ATTRIBUTES({"operandSegmentSizes", segments}));
  tk_replace(b, op, TK_VALUES(buffer));
  tk_move_to_end(b, b->at.block);
  TK_OP(b, "gpu.dealloc", TK_VALUES(buffer));
}

// The loads that kernels have repeated go, with all else that only kernels needed.
static void erase_unused(tk_builder *b, MlirOperation function) {
  tk_ops ops = tk_collect(b->arena, function, NULL);
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = TK_AT(ops, i);
    bool unused = tk_result_count(op) > 0;
    for (int r = 0; r < tk_result_count(op); r++) unused &= !tk_is_used(tk_result(op, r));
    if (unused && (tk_region_count(op) ? tk_has_no_effects(op) : !tk_is(op, "tk.call")))
      tk_erase(b, op);
  }
  tk_erase_dead(b, function);
}

static bool split_host_device(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  MlirOperation kernels = tk_kernel_module(tk_parent(function));
  if (kernels.ptr && tk_string_of(kernels, "tk.target")[0])
    return tk_error(function, "the module's other kernels are lowered already, without this one");
  if (!outline_all(run, function, tk_body(function))) return false;
  erase_unused(b, function);
  tk_ops ops = tk_collect_inside_out(b->arena, function, NULL);
  TK_EACH (op, ops) {
    tk_move_before(b, op);
    if (tk_is(op, "tk.for")) {
      MlirValue zero = arith_index(b, 0);
      tk_lower_to_scf(b, op, zero, arith_index(b, 1));
    } else if (tk_is(op, "tk.alloc")) {
      lower_alloc(b, op);
    } else if (tk_is(op, "tk.dim")) {
      MlirValue dimension = arith_index(b, tk_integer_of(op, "dimension"));
      tk_replace(b, op,
                 TK_VALUES(TK_VALUE(b, b->index_type, "memref.dim",
                                    TK_VALUES(tk_operand(op, 0), dimension))));
    }
  }
  tk_set(function, "tk.host", mlirUnitAttrGet(b->context));
  return tk_run_passes(run, function, "cse");
}

const tk_pass tk_split_host_device_pass = {.name = "tk-split-host-device",
                                           .summary = "Move each bound nest into a gpu.func",
                                           .on_function = split_host_device};
