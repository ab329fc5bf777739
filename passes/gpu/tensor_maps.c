// The driver encodes a tensor map from the launch's arguments, by a recipe:
//   gpu.func @k(%A: memref<?xf16>, %n: index) {
//     %m = tk.tensor_map %A[%c0] sizes(%n, %c64) strides(%c64) box [8, 64] swizzle 128
//   =>  gpu.func @k(%A: memref<?xf16>, %n: index, %m: !tk.tensor_map), and
//       {buffer = 0, scalars = [-1, 0, -1, -1], constants = [0, 0, 64, 64], box = [8, 64], ...}
// The two lists cover the offset, the sizes and the strides, and -1 says "the constant".
#include "passes/gpu/tensor_maps.h"

#include "base/gpus.h"
#include "passes/analysis/values.h"
#include "passes/gpu/lowering.h"

#include <stdlib.h>
#include <tk/abi.h>

bool tk_hoist_map_operands(tk_builder *b, MlirOperation nest, tk_values *passed) {
  tk_ops maps = tk_collect(b->arena, nest, "tk.tensor_map");
  tk_map copies = {0};
  tk_move_before(b, nest);
  TK_EACH (map, maps) {
    if (tk_defined_inside(tk_operand(map, 0), nest))
      return tk_error(map, "a tensor map describes global memory, not a kernel's own storage");
    for (int i = 1; i < tk_operand_count(map); i++) {
      MlirValue number = tk_operand(map, i);
      if (tk_is(tk_definer(number), "arith.constant")) continue;
      if (!tk_is_host_value(b->arena, number))
        return tk_error(map, "the host encodes a tensor map, so its offset, sizes and strides must "
                             "follow from extents and scalars");
      mlirOperationSetOperand(map, i, tk_recompute(b, number, nest, &copies));
      TK_PUSH(b->arena, *passed, tk_operand(map, i));
    }
  }
  return true;
}

static bool has_tma(const tk_target *target) {
  enum { FIRST_SM = 90 };
  return target->backend == TK_CUDA &&
         strtol(target->processor + strlen("sm_"), NULL, 10) >= FIRST_SM;
}

bool tk_check_tensor_maps(tk_run *run, MlirOperation kernel) {
  MlirOperation map = tk_find(kernel, tk_is_tensor_map);
  MlirLocation at = map.ptr ? tk_loc(map) : (MlirLocation){0};
  tk_values arguments = tk_arguments(run->builder.arena, tk_body(kernel), 0);
  TK_EACH (argument, arguments)
    if (!at.ptr && tk_has_map_type(argument)) at = mlirValueGetLocation(argument);
  return !at.ptr || has_tma(&run->target) ||
         tk_error_at(at,
                     "%s has no TMA, so it cannot take a tensor map; schedule the source for "
                     "that target",
                     tk_target_name(run->builder.arena, &run->target));
}

// Null if an operand is neither a parameter nor a constant.
static MlirAttribute recipe_of(tk_builder *b, MlirOperation map, tk_values parameters) {
  tk_tensor_map_parts parts = tk_parts_of_tensor_map(b->arena, map);
  tk_values numbers = tk_operands(b->arena, map, 1);
  int64_t *scalars = TK_NEW(b->arena, int64_t, numbers.count);
  int64_t *constants = TK_NEW(b->arena, int64_t, numbers.count);
  int buffer = tk_position(parameters, parts.buffer), buffer_count = 0;
  if (buffer < 0) return (MlirAttribute){0};
  TK_EACH (parameter, parameters) buffer_count += tk_is_memref(parameter);
  TK_EACH (number, numbers) {
    int position = tk_position(parameters, number);
    if (position < 0 && !tk_is_constant(number, &constants[number_at])) return (MlirAttribute){0};
    scalars[number_at] = position < 0 ? -1 : position - buffer_count;
  }
  int64_t element_bytes = tk_byte_size(tk_element_type(parts.buffer));
  return tk_dictionary_attr(
      b,
      TK_ATTRIBUTES({"buffer", tk_i64_attr(b->context, buffer)},
                    {"element_bytes", tk_i64_attr(b->context, element_bytes)},
                    {"scalars", mlirDenseI64ArrayGet(b->context, numbers.count, scalars)},
                    {"constants", mlirDenseI64ArrayGet(b->context, numbers.count, constants)},
                    {"box", tk_attribute(map, "box")}, {"swizzle", tk_attribute(map, "swizzle")}));
}

static void extend_argument_attributes(tk_builder *b, MlirOperation kernel, int count) {
  MlirAttribute old = tk_attribute(kernel, "arg_attrs");
  if (!old.ptr) return;
  MlirAttribute *all = TK_NEW(b->arena, MlirAttribute, count);
  for (int i = 0; i < count; i++)
    all[i] = i < mlirArrayAttrGetNumElements(old) ? mlirArrayAttrGetElement(old, i)
                                                  : mlirDictionaryAttrGet(b->context, 0, NULL);
  tk_set(kernel, "arg_attrs", mlirArrayAttrGet(b->context, count, all));
}

bool tk_make_map_parameters(tk_builder *b, MlirOperation kernel, MlirAttribute *recipes) {
  *recipes = (MlirAttribute){0};
  tk_ops maps = tk_collect(b->arena, kernel, "tk.tensor_map");
  if (maps.count == 0) return true;
  tk_values parameters = tk_arguments(b->arena, tk_body(kernel), 0);
  parameters.count = tk_parameter_count(kernel);
  if (maps.count > TK_MAX_TENSOR_MAPS || parameters.count + maps.count > TK_MAX_KERNEL_ARGUMENTS)
    return tk_error(TK_AT(maps, maps.count - 1),
                    "a kernel takes at most %d tensor maps, and %d arguments with those",
                    TK_MAX_TENSOR_MAPS, TK_MAX_KERNEL_ARGUMENTS);
  MlirAttribute *all = TK_NEW(b->arena, MlirAttribute, maps.count);
  TK_EACH (map, maps) {
    all[map_at] = recipe_of(b, map, parameters);
    if (!all[map_at].ptr)
      return tk_error(map, "each operand of a tensor map must be a parameter of its kernel or a "
                           "constant, as --tk-split-host-device leaves it");
  }
  TK_EACH (map, maps) {
    MlirValue parameter = mlirBlockInsertArgument(tk_body(kernel), parameters.count,
                                                  tk_tensor_map_type(b->context), tk_loc(map));
    TK_PUSH(b->arena, parameters, parameter);
    tk_move_before(b, map);
    tk_replace(b, map, TK_VALUES(parameter));
  }
  tk_set_function_type(b, kernel, tk_types_of(b, parameters));
  extend_argument_attributes(b, kernel, parameters.count);
  tk_erase_dead(b, kernel);
  *recipes = mlirArrayAttrGet(b->context, maps.count, all);
  return true;
}

MlirValue tk_multiprocessors(tk_builder *b, const tk_target *target) {
  enum { WORKER_THREADS = 256 };  // tk.workers counts the blocks of this size that a GPU holds
  MlirValue workers = tk_workers(b);
  return index_ceildiv(b, workers, arith_index(b, target->gpu->threads / WORKER_THREADS));
}
