// The form that passes give to host ops: see dialect/host.h.
#include "base/integers.h"
#include "dialect/host.h"
#include "dialect/op_def.h"

#include <tk/abi.h>

static const struct {
  const char *name;
  int operands, results;
} actions[] = {
    [TK_HOST_ADDRESS] = {"tk.address", 0, 1},   [TK_HOST_LOAD] = {"tk.load", 0, 1},
    [TK_HOST_STORE] = {"tk.store", 1, 0},       [TK_HOST_READ] = {"tk.read", 1, 1},
    [TK_HOST_WORKERS] = {"tk.workers", 0, 1},   [TK_HOST_ONCE_BEGIN] = {"tk.once_begin", 0, 1},
    [TK_HOST_ONCE_END] = {"tk.once_end", 0, 0}, [TK_HOST_ALIGNMENT] = {"tk.alignment", 1, 1},
    [TK_HOST_SAME] = {"tk.same", 2, 1},         [TK_HOST_STAY] = {"tk.stay", 0, 0},
    [TK_HOST_MISSING] = {"tk.missing", 1, 0},
};

bool tk_is_host_op(MlirOperation op) {
  return tk_is(op, "tk.once") || tk_is(op, "tk.static_handle") || tk_is(op, "tk.call") ||
         tk_is(op, "tk.invoke");
}

bool tk_holds_host_op(MlirOperation op) { return tk_find(op, tk_is_host_op).ptr; }

bool tk_is_pointer(MlirType type) {
  // Printing a type is slow, and nearly all are built in.
  return !tk_equal(mlirDialectGetNamespace(mlirTypeGetDialect(type)).data, "builtin") &&
         tk_equal(tk_spell(type).text, "!llvm.ptr");
}

const char *tk_host_callee(MlirOperation call) {
  return tk_string_of(call, tk_is(call, "tk.call") ? "callee" : "host_callee");
}

tk_host_action tk_action_of(MlirOperation call) {
  for (int action = TK_HOST_ADDRESS; action < TK_COUNT(actions); action++)
    if (tk_equal(actions[action].name, tk_host_callee(call))) return (tk_host_action)action;
  return TK_HOST_CALLBACK;
}

static bool has_slot(MlirOperation op) {
  return tk_has(op, "slot") && tk_is_attribute_of_kind(tk_attribute(op, "slot"), TK_ATTR_INTEGER) &&
         (uint64_t)tk_integer_of(op, "slot") < TK_MAX_STATICS;
}

// Either each tensor is whole, or each is followed by its offset, extents and strides.
static bool fits_declaration(MlirOperation call) {
  MlirAttribute attribute = tk_attribute(call, "declared");
  if (!attribute.ptr) return true;
  if (!mlirAttributeIsAType(attribute) || !mlirTypeIsAFunction(mlirTypeAttrGetValue(attribute)))
    return false;
  MlirType declared = mlirTypeAttrGetValue(attribute);
  int count = tk_operand_count(call), next = 0;
  bool is_whole = count == mlirFunctionTypeGetNumInputs(declared);
  for (int i = 0; i < mlirFunctionTypeGetNumInputs(declared); i++) {
    MlirType type = mlirFunctionTypeGetInput(declared, i);
    bool is_tensor = mlirTypeIsAMemRef(type);
    if (next >= count || tk_is_memref(tk_operand(call, next)) != is_tensor) return false;
    next += is_tensor && !is_whole ? 2 + 2 * (int)mlirShapedTypeGetRank(type) : 1;
  }
  return next == count && mlirFunctionTypeGetNumResults(declared) == tk_result_count(call);
}

static bool fits_action(MlirOperation call, tk_host_action action) {
  if (tk_result_count(call) != actions[action].results) return false;
  if (action == TK_HOST_MISSING)
    return tk_operand_count(call) == 1 && tk_is_constant(tk_operand(call, 0), &(int64_t){0});
  if (action == TK_HOST_SAME)
    return tk_operand_count(call) == 2 && tk_is_memref(tk_operand(call, 0)) &&
           tk_is_memref(tk_operand(call, 1));
  if (action == TK_HOST_READ || action == TK_HOST_ALIGNMENT)
    return tk_operand_count(call) && tk_is_memref(tk_operand(call, 0));
  return (action == TK_HOST_WORKERS || action == TK_HOST_STAY || has_slot(call)) &&
         tk_operand_count(call) == actions[action].operands;
}

bool tk_check_host_call(MlirOperation call) {
  const char *name = tk_host_callee(call);
  tk_host_action action = tk_action_of(call);
  if (!name[0]) return tk_error(call, "tk.call needs the name of a callback");
  if (action == TK_HOST_CALLBACK ? tk_starts_with(name, "tk.") : !fits_action(call, action))
    return tk_error(
        call, "a callback cannot be named \"%s\": names that start with tk. are tk's own", name);
  return fits_declaration(call) || tk_error(call, "this call does not fit its 'declared' type");
}

MlirType tk_declare_call(tk_arena *arena, MlirOperation call) {
  if (!tk_has(call, "declared")) {
    tk_builder b = tk_builder_open(arena, call);
    tk_types inputs = tk_types_of(&b, tk_operands(arena, call, 0));
    tk_types results = tk_types_of(&b, tk_results(arena, call));
    tk_set(call, "declared",
           mlirTypeAttrGet(mlirFunctionTypeGet(b.context, inputs.count, inputs.items, results.count,
                                               results.items)));
  }
  return mlirTypeAttrGetValue(tk_attribute(call, "declared"));
}

MlirOperation tk_host_call(tk_builder *b, tk_host_action action, MlirAttribute slot,
                           tk_values operands, MlirType result) {
  MlirAttribute callee = tk_string_attr(b->context, actions[action].name);
  return TK_OP(b, "tk.call", operands, (tk_types){&result, result.ptr != NULL, 0},
               TK_ATTRIBUTES({"callee", callee}, {"slot", slot}));
}

int64_t tk_number_statics(tk_arena *arena, MlirOperation module) {
  int64_t count = 0;
  tk_ops ops = tk_collect(arena, module, NULL);
  TK_EACH (op, ops)
    if (has_slot(op)) count = tk_max(count, tk_integer_of(op, "slot") + 1);
  TK_EACH (op, ops)
    if ((tk_is(op, "tk.once") || tk_is(op, "tk.static_handle")) && !has_slot(op))
      tk_set(op, "slot", tk_i64_attr(mlirOperationGetContext(op), count++));
  return count;
}
