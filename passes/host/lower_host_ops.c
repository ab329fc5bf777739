// Puts the host ops of split functions into upstream's dialects.
//   tk.call "f"(%x)  =>  func.call @tk.call.0(%x) {host_callee = "f"}
//   tk.once {...}    =>  scf.if (call "tk.once_begin") { ...; call "tk.once_end" }
#include "dialect/host.h"
#include "passes/passes.h"

static void lower_once(tk_builder *b, MlirOperation once) {
  MlirAttribute slot = tk_attribute(once, "slot");
  tk_move_before(b, once);
  MlirOperation begin = tk_host_call(b, TK_HOST_ONCE_BEGIN, slot, TK_NO_VALUES, b->bool_type);
  scf_if(b, tk_result(begin, 0), (tk_types){0});
  tk_take_block(b, tk_body(once));
  tk_host_call(b, TK_HOST_ONCE_END, slot, TK_NO_VALUES, (MlirType){0});
  tk_erase(b, once);
}

static void lower_workers(tk_builder *b, MlirOperation op) {
  tk_move_before(b, op);
  MlirOperation call =
      tk_host_call(b, TK_HOST_WORKERS, (MlirAttribute){0}, TK_NO_VALUES, b->index_type);
  tk_replace(b, op, tk_results(b->arena, call));
}

static void lower_call(tk_builder *b, MlirOperation function, MlirOperation call,
                       const char *name) {
  tk_values operands = tk_operands(b->arena, call, 0);
  tk_types inputs = tk_types_of(b, operands), results = tk_types_of(b, tk_results(b->arena, call));
  tk_move_before(b, function);
  MlirOperation declaration = func_func(b, name, inputs, (MlirBlock){0});
  tk_set(declaration, "function_type",
         mlirTypeAttrGet(mlirFunctionTypeGet(b->context, inputs.count, inputs.items, results.count,
                                             results.items)));
  tk_move_before(b, call);
  MlirOperation lowered =
      TK_OP(b, "func.call", operands, results,
            TK_ATTRIBUTES({"callee", mlirFlatSymbolRefAttrGet(b->context, tk_ref(name))},
                          {"host_callee", tk_attribute(call, "callee")},
                          {"declared", tk_attribute(call, "declared")},
                          {"slot", tk_attribute(call, "slot")}));
  tk_replace(b, call, tk_results(b->arena, lowered));
}

static bool lower_host_ops(tk_run *run, MlirOperation module) {
  tk_builder *b = &run->builder;
  int number = 0;
  tk_number_statics(b->arena, module);
  TK_EACH_OP (function, tk_body(module)) {
    if (!tk_is_host_function(function)) continue;
    tk_ops counts = tk_collect(b->arena, function, "tk.workers");
    TK_EACH (count, counts) lower_workers(b, count);
    tk_ops onces = tk_collect(b->arena, function, "tk.once");
    TK_EACH (once, onces) lower_once(b, once);
    tk_ops calls = tk_collect(b->arena, function, "tk.call");
    TK_EACH (call, calls) {
      if (tk_action_of(call) == TK_HOST_STAY) {
        tk_erase(b, call);
        continue;
      }
      const char *name;
      do name = tk_format(b->arena, "tk.call.%d", number++);
      while (tk_lookup(module, name).ptr);
      lower_call(b, function, call, name);
    }
  }
  return true;
}

const tk_pass tk_lower_host_ops_pass = {.name = "tk-lower-host-ops",
                                        .summary = "Turn host ops into calls to the runtime",
                                        .on_module = lower_host_ops};
