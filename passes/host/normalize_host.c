// Leaves later passes two host ops to know, tk.once and tk.call, and no pointers: those become i64.
//   tk.static_handle              =>  tk.call "tk.address"() {slot = 0}
//   llvm.load, llvm.store of one  =>  tk.call "tk.load"() {slot = 0}, tk.call "tk.store"(%v) ...
//   llvm.mlir.zero, llvm.icmp, llvm.ptrtoint, llvm.inttoptr  =>  arith
#include "dialect/host.h"
#include "passes/analysis/signature.h"
#include "passes/passes.h"

#include <tk/abi.h>

static bool is_scalar_or_pointer(MlirType type) {
  return tk_is_pointer(type) || (tk_is_supported_type(type) && !mlirTypeIsAShaped(type));
}

static bool check_callback(MlirOperation call) {
  if (tk_operand_count(call) > TK_MAX_CALLBACK_ARGUMENTS)
    return tk_error(call, "a callback takes at most %d arguments", TK_MAX_CALLBACK_ARGUMENTS);
  for (int i = 0; i < tk_operand_count(call); i++) {
    MlirValue argument = tk_operand(call, i);
    if (!tk_is_memref(argument) && !is_scalar_or_pointer(tk_type(argument)))
      return tk_error(call, "a callback takes memrefs, scalars and pointers, not %s",
                      tk_spell(tk_type(argument)).text);
    MlirOperation storage = tk_definer(tk_root_buffer(argument));
    if (tk_is(storage, "tk.alloc") && tk_has(storage, "space"))
      return tk_error(call, "a callback cannot reach %s storage, which lasts only within a kernel",
                      tk_string_of(storage, "space"));
  }
  return true;
}

static bool is_slot_access(MlirOperation op) {
  return tk_is(op, "llvm.load") || tk_is(op, "llvm.store");
}

static bool normalize_slot_access(tk_builder *b, MlirOperation op) {
  bool loads = tk_is(op, "llvm.load");
  MlirOperation handle = tk_definer(tk_operand(op, loads ? 0 : 1));
  MlirValue value = loads ? tk_result(op, 0) : tk_operand(op, 0);
  if (!tk_is(handle, "tk.static_handle"))
    return tk_error(op, "%s works only on a tk.static_handle; a callback can follow other pointers",
                    tk_name(op));
  if (!is_scalar_or_pointer(tk_type(value)))
    return tk_error(op, "a static handle holds a scalar or a pointer, not %s",
                    tk_spell(tk_type(value)).text);
  if (!tk_check_on_host(op)) return false;
  MlirAttribute slot = tk_attribute(handle, "slot");
  MlirOperation call = loads
                           ? tk_host_call(b, TK_HOST_LOAD, slot, TK_NO_VALUES, tk_type(value))
                           : tk_host_call(b, TK_HOST_STORE, slot, TK_VALUES(value), (MlirType){0});
  tk_replace(b, op, tk_results(b->arena, call));
  return true;
}

// What stands for an op on pointers, whose operands are integers by now; null for any other op.
static MlirValue on_integers(tk_builder *b, MlirOperation op) {
  if (tk_result_count(op) != 1 || !mlirTypeIsAInteger(tk_type(tk_result(op, 0))))
    return (MlirValue){0};
  MlirType type = tk_type(tk_result(op, 0));
  if (tk_is(op, "tk.static_handle"))
    return tk_result(tk_host_call(b, TK_HOST_ADDRESS, tk_attribute(op, "slot"), TK_NO_VALUES, type),
                     0);
  if (tk_is(op, "llvm.mlir.zero")) return arith_zero(b, type);
  if (tk_is(op, "llvm.icmp"))  // numbers its predicates as arith does
    return arith_cmpi(b, (tk_int_predicate)tk_integer_of(op, "predicate"), tk_operand(op, 0),
                      tk_operand(op, 1));
  if (!tk_is(op, "llvm.ptrtoint") && !tk_is(op, "llvm.inttoptr")) return (MlirValue){0};
  bool narrows = tk_bit_width(type) < tk_bit_width(tk_type(tk_operand(op, 0)));
  return tk_convert(b, narrows ? "arith.trunci" : "arith.extui", tk_operand(op, 0), type);
}

static void retype_pointers(tk_builder *b, MlirOperation op) {
  tk_values values = tk_results(b->arena, op);
  for (int region = 0; region < tk_region_count(op); region++)
    if (tk_block(op, region).ptr)
      values = tk_join(b, values, tk_arguments(b->arena, tk_block(op, region), 0));
  TK_EACH (value, values)
    if (tk_is_pointer(tk_type(value))) mlirValueSetType(value, tk_integer_type(b, 64));
}

static bool concerns_host(MlirOperation op) { return tk_is_host_op(op) || is_slot_access(op); }

// A pointer comes from the host's ops alone. --tk-check would say so too, but only afterwards.
static bool check_pointer_sources(tk_arena *arena, MlirOperation function) {
  static const char *const known[] = {"llvm.load", "llvm.store",    "llvm.mlir.zero",
                                      "llvm.icmp", "llvm.ptrtoint", "llvm.inttoptr"};
  tk_values parameters = tk_arguments(arena, tk_body(function), 0);
  TK_EACH (parameter, parameters)
    if (tk_is_pointer(tk_type(parameter)))
      return tk_error_at(mlirValueGetLocation(parameter),
                         "a parameter is a memref or a scalar; pass this pointer as an i64");
  tk_ops ops = tk_collect(arena, function, NULL);
  TK_EACH (op, ops) {
    bool is_known = !tk_starts_with(tk_name(op), "llvm.");
    for (int i = 0; i < TK_COUNT(known); i++) is_known |= tk_is(op, known[i]);
    if (!is_known) return tk_error(op, "tk does not support %s", tk_name(op));
  }
  return true;
}

static bool normalize_host(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (!tk_find(function, concerns_host).ptr) return true;
  if (!check_pointer_sources(b->arena, function)) return false;
  if (tk_number_statics(b->arena, tk_parent(function)) > TK_MAX_STATICS)
    return tk_error(function, "a module may have at most %d of tk.once and tk.static_handle",
                    TK_MAX_STATICS);
  tk_ops ops = tk_collect(b->arena, function, NULL);
  TK_EACH (op, ops) {
    tk_move_before(b, op);
    if (tk_is(op, "tk.call") && !tk_has(op, "declared") && tk_action_of(op) == TK_HOST_CALLBACK) {
      if (!check_callback(op)) return false;
      tk_declare_call(b->arena, op);
    } else if (is_slot_access(op) && !normalize_slot_access(b, op)) {
      return false;
    }
  }
  ops = tk_collect(b->arena, function, NULL);
  TK_EACH (op, ops) {
    retype_pointers(b, op);
    tk_move_before(b, op);
    MlirValue integer = on_integers(b, op);
    if (integer.ptr) tk_replace(b, op, TK_VALUES(integer));
  }
  return true;
}

const tk_pass tk_normalize_host_pass = {
    .name = "tk-normalize-host",
    .summary = "Rewrite static handles and pointers as calls and integers",
    .on_function = normalize_host};
