// Puts each group's host code where it is invoked, once its kernels have been split off. All those
// places then launch the same kernels.
//   tk.invoke @main.0 outs(%Y) ins(%X)  =>  gpu.launch_func @tk_kernels::@tk_main_0 args(%X, %Y)
#include "passes/analysis/extent.h"
#include "passes/passes.h"

// The two are flat, and may differ in whether their length is static.
static MlirValue cast_to(tk_builder *b, MlirValue buffer, MlirType type) {
  if (tk_bit_width(tk_type(buffer)) == 8 && tk_bit_width(type) == 32)  // as words
    return unrealized_cast(b, buffer, type);
  return tk_same_type(tk_type(buffer), type) ? buffer
                                             : TK_VALUE(b, type, "memref.cast", TK_VALUES(buffer));
}

static MlirValue extent_at(tk_builder *b, MlirOperation invoke, MlirOperation group, int parameter,
                           int dimension) {
  int64_t known = tk_static_extent(tk_argument(tk_body(group), parameter), dimension);
  if (known != TK_DYNAMIC) return arith_index(b, known);
  const char *size = tk_parameter_shape(b->arena, group, parameter).items[dimension].text;
  for (int i = 0; i < tk_operand_count(invoke); i++)
    if (tk_equal(tk_text(tk_argument_attribute(group, i, "tk.name")), size))
      return tk_operand(invoke, i);
  return (MlirValue){0};
}

// --tk-flatten has left the group asking its parameter for extents, and for itself as a flat
// buffer.
static bool resolve(tk_builder *b, MlirOperation invoke, MlirOperation group, int parameter,
                    MlirValue stand_in) {
  MlirValue buffer = tk_operand(invoke, parameter);
  tk_ops users = tk_users(b->arena, stand_in);
  TK_EACH (user, users) {
    int64_t dimension;
    tk_move_before(b, user);
    if (tk_is(user, "memref.dim") && tk_is_constant(tk_operand(user, 1), &dimension)) {
      MlirValue extent = extent_at(b, invoke, group, parameter, (int)dimension);
      if (!extent.ptr)
        return tk_error_at(tk_loc(group), "each dynamic extent of a group's buffers must be the "
                                          "tk.name of one of its scalars");
      tk_replace(b, user, TK_VALUES(extent));
    } else if (tk_is_view(user)) {
      MlirValue flat = tk_result(user, 0);
      tk_ops casts = tk_users(b->arena, flat);
      TK_EACH (cast, casts)
        if (tk_is(cast, "builtin.unrealized_conversion_cast"))
          tk_replace(b, cast, TK_VALUES(cast_to(b, buffer, tk_type(tk_result(cast, 0)))));
      if (tk_is_used(flat)) mlirValueReplaceAllUsesOfWith(flat, cast_to(b, buffer, tk_type(flat)));
      tk_erase(b, user);
    } else {
      mlirOperationReplaceUsesOfWith(user, stand_in, cast_to(b, buffer, tk_type(stand_in)));
    }
  }
  tk_erase(b, tk_definer(stand_in));
  return true;
}

static bool inline_group(tk_builder *b, MlirOperation invoke, MlirOperation group) {
  if (!tk_has(group, "tk.host"))
    return tk_error(invoke, "a group must become kernels first; run --tk-split-host-device");
  tk_values parameters = tk_arguments(b->arena, tk_body(group), 0);
  tk_map map = {0};
  tk_move_before(b, invoke);
  TK_EACH (parameter, parameters) {
    MlirValue operand = tk_operand(invoke, parameter_at);
    bool is_flattened = tk_is_memref(parameter) && tk_is_packed(tk_type(parameter));
    tk_map_value(b, &map, parameter,
                 is_flattened ? unrealized_cast(b, operand, tk_type(parameter)) : operand);
  }
  tk_clone_block(b, tk_body(group), &map);
  TK_EACH (parameter, parameters) {
    MlirValue given = tk_mapped(&map, parameter);
    if (!tk_same(given, tk_operand(invoke, parameter_at)) &&
        !resolve(b, invoke, group, parameter_at, given))
      return false;
  }
  tk_erase(b, invoke);
  return true;
}

static bool inline_groups(tk_run *run, MlirOperation module) {
  tk_builder *b = &run->builder;
  TK_EACH_OP (function, tk_body(module)) {
    tk_ops invokes = tk_collect(b->arena, function, "tk.invoke");
    TK_EACH (invoke, invokes)
      if (!inline_group(b, invoke, tk_lookup(module, tk_string_of(invoke, "group")))) return false;
    if (invokes.count == 0) continue;
    tk_erase_dead(b, function);
    if (!tk_run_passes(run, function, "cse")) return false;
  }
  TK_EACH_OP (op, tk_body(module))
    if (tk_is_group(op)) tk_erase(b, op);
  return true;
}

const tk_pass tk_inline_groups_pass = {.name = "tk-inline-groups",
                                       .summary = "Put each group's launches where it is invoked",
                                       .on_module = inline_groups};
