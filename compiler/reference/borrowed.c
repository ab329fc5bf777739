// The ops that upstream has no lowering for. Each becomes a function, which tk imports by itself.
//   %y = tm_tensor.sort outs(%x)  =>  call @tk.borrowed.0(to_buffer %x, %m);  %y = to_tensor %m
#include "compiler/reference/steps.h"
#include "dialect/foreign.h"
#include "dialect/host.h"
#include "passes/analysis/values.h"

static bool lower_own_op(tk_builder *b, MlirOperation op) {
  tk_move_before(b, op);
  if (tk_kind(op) == TK_SERIAL) {
    MlirValue zero = arith_index(b, 0);
    tk_lower_to_scf(b, op, zero, arith_index(b, 1));
  } else if (tk_is(op, "tk.dim")) {
    int dimension = (int)tk_integer_of(op, "dimension");
    tk_replace(b, op, TK_VALUES(tk_extent_now(b, tk_operand(op, 0), dimension)));
  } else if (tk_is(op, "tk.alloc")) {
    const int32_t segments[] = {tk_operand_count(op), 0};
    MlirOperation alloc = TK_OP(
        b, "memref.alloc", tk_operands(b->arena, op, 0), TK_TYPES(tk_type(tk_result(op, 0))),
        .attributes = TK_ATTRIBUTES({"operandSegmentSizes", tk_segments_attr(b, 2, segments)}));
    tk_replace(b, op, tk_results(b->arena, alloc));
  } else if (tk_is(op, "tk.call") && tk_action_of(op) == TK_HOST_READ) {
    tk_replace(b, op, TK_VALUES(memref_load(b, tk_operand(op, 0), TK_NO_VALUES)));
  } else if (tk_is(op, "tk.call") && tk_action_of(op) == TK_HOST_STAY) {
    tk_erase(b, op);
  } else {
    return tk_error(op, "it has no lowering for this %s", tk_name(op));
  }
  return true;
}

static bool is_own(MlirOperation op) {
  return tk_starts_with(tk_name(op), "tk.") && !tk_is(op, "tk.yield");
}

static void note_borrowed(tk_lowering *l, const char *name) {
  const char *so_far = l->facts.borrowed;
  if (!so_far)
    l->facts.borrowed = name;
  else if (!strstr(so_far, name))
    l->facts.borrowed = tk_format(l->b->arena, "%s, %s", so_far, name);
}

static bool lower_own_ops(tk_lowering *l, MlirOperation module) {
  if (!tk_find(module, is_own).ptr) return true;
  const char *passes = "tk-inline-calls,tk-expand-sorts,tk-expand-scatters,tk-unschedule";
  if (!tk_run_upstream_pipeline(l->s, module, passes)) return false;
  tk_ops ops = tk_collect_inside_out(l->b->arena, module, NULL);
  TK_EACH (op, ops)
    if (is_own(op) && !lower_own_op(l->b, op)) return false;
  return true;
}

static bool is_packing(MlirOperation op) {
  return tk_is(op, "linalg.pack") || tk_is(op, "linalg.unpack");
}

// Upstream has lowered those packings that it can.
static bool lacks_lowering(MlirOperation op) {
  return tk_result_count(op) && mlirTypeIsATensor(tk_type(tk_result(op, 0))) &&
         (tk_foreign_kind(op)[0] || is_packing(op) || tk_is(op, "tensor.bitcast") ||
          tk_is(op, "builtin.unrealized_conversion_cast"));
}

// The importer wants to see the value of such an operand as an FFT's stage.
static void take_constants(tk_builder *b, tk_values inputs, tk_map *map) {
  TK_EACH (input, inputs)
    if (tk_is(tk_definer(input), "arith.constant") && !mlirTypeIsATensor(tk_type(input)))
      tk_clone(b, tk_definer(input), map);
}

static MlirOperation outline(tk_builder *b, MlirOperation op, tk_values inputs, const char *name) {
  tk_types parameters = tk_types_of(b, inputs), results = tk_types_of(b, tk_results(b->arena, op));
  MlirOperation function = func_func(b, name, parameters, tk_new_block(b, parameters));
  tk_set(function, "function_type",
         mlirTypeAttrGet(mlirFunctionTypeGet(b->context, parameters.count, parameters.items,
                                             results.count, results.items)));
  tk_map map = {0};
  TK_EACH (input, inputs) tk_map_value(b, &map, input, tk_argument(tk_body(function), input_at));
  tk_move_to_start(b, tk_body(function));
  take_constants(b, inputs, &map);
  TK_OP(b, "func.return", tk_results(b->arena, tk_clone(b, op, &map)));
  return function;
}

// tk's function has its own types for unsigned and complex elements.
static void call_instead(tk_builder *b, MlirOperation op, MlirOperation function) {
  tk_values arguments = tk_inputs(b->arena, op), results = tk_results(b->arena, op), made = {0};
  tk_move_before(b, op);
  TK_EACH (input, arguments)
    if (mlirTypeIsATensor(tk_type(input)))
      TK_AT(arguments, input_at) = TK_VALUE(
          b, tk_plain_memref(b, tk_type(input)), "bufferization.to_buffer", TK_VALUES(input),
          .attributes = TK_ATTRIBUTES({"read_only", mlirUnitAttrGet(b->context)}));
  TK_EACH (result, results) {
    MlirValue like = tk_operand(op, is_packing(op) ? 1 : tk_foreign_input_count(op) + result_at);
    TK_PUSH(b->arena, made, tk_allocate_like(b, tk_plain_memref(b, tk_type(result)), like));
  }
  arguments = tk_join(b, arguments, made);
  TK_EACH (argument, arguments) {
    MlirType wanted = tk_type(tk_argument(tk_body(function), argument_at));
    if (!tk_same_type(tk_type(argument), wanted))
      TK_AT(arguments, argument_at) = unrealized_cast(b, argument, wanted);
  }
  MlirStringRef name = tk_ref(tk_string_of(function, "sym_name"));
  TK_OP(b, "func.call", arguments,
        .attributes = TK_ATTRIBUTES({"callee", mlirFlatSymbolRefAttrGet(b->context, name)}));
  TK_EACH (result, results)
    TK_AT(made, result_at) = tk_tensor_on(b, TK_AT(made, result_at), tk_type(result));
  tk_replace(b, op, made);
}

bool tk_borrow_lowerings(tk_lowering *l) {
  tk_builder *b = l->b;
  if (tk_find(l->module, is_own).ptr) note_borrowed(l, "its own ops");
  if (!lower_own_ops(l, l->module)) return false;
  MlirModule box = mlirModuleCreateEmpty(b->loc);
  MlirOperation apart = mlirModuleGetOperation(box);
  tk_ops all = tk_collect_inside_out(b->arena, l->module, NULL), ops = {0}, functions = {0};
  TK_EACH (op, all) {
    if (!lacks_lowering(op)) continue;
    note_borrowed(l, tk_name(op));
    tk_move_to_end(b, tk_body(apart));
    b->loc = tk_loc(op);
    const char *name = tk_format(b->arena, "tk.borrowed.%d", ops.count);
    TK_PUSH(b->arena, functions, outline(b, op, tk_inputs(b->arena, op), name));
    TK_PUSH(b->arena, ops, op);
  }
  bool ok = !ops.count ||
            (tk_run_upstream_pipeline(l->s, apart, "tk-from-linalg") && lower_own_ops(l, apart));
  for (int i = 0; ok && i < ops.count; i++) {
    call_instead(b, TK_AT(ops, i), TK_AT(functions, i));
    tk_move_to_end(b, tk_body(l->module));
    tk_take(b, TK_AT(functions, i));
  }
  mlirModuleDestroy(box);
  return ok;
}
