// The host computes only with integers that it knows. Any other scalar that a host op needs, or a
// loop or branch around one, is left in a temporary by the device, and read from there.
//   %x = load %A[0]; tk.call "f"(%x)
//     =>  %x = load %A[0]; store %x, %t[]; %y = tk.call "tk.read"(%t); tk.call "f"(%y)
#include "dialect/host.h"
#include "passes/analysis/values.h"
#include "passes/host/host.h"
#include "passes/passes.h"

MlirValue tk_fetch_scalar(tk_builder *b, MlirValue value) {
  MlirValue temporary = tk_alloc(b, NULL, tk_type(value), TK_NO_VALUES);
  memref_store(b, value, temporary, TK_NO_VALUES);
  return tk_result(
      tk_host_call(b, TK_HOST_READ, (MlirAttribute){0}, TK_VALUES(temporary), tk_type(value)), 0);
}

static bool fetch_operands(tk_builder *b, MlirOperation op) {
  for (int i = 0; i < tk_operand_count(op); i++) {
    MlirValue value = tk_operand(op, i);
    if (tk_is_memref(value)) {
      if (tk_is_view(tk_definer(value)) && !fetch_operands(b, tk_definer(value))) return false;
    } else if (mlirTypeIsAVector(tk_type(value))) {
      return tk_error(
          op, "a loop or branch around a host op runs on the host, so it cannot carry a vector");
    } else if (!tk_is_host_value(b->arena, value)) {
      tk_move_before(b, op);
      mlirOperationSetOperand(op, i, tk_fetch_scalar(b, value));
    }
  }
  return true;
}

static bool fetch_in(tk_builder *b, MlirBlock block) {
  TK_EACH_OP (op, block) {
    if (!tk_holds_host_op(op)) continue;
    if (!fetch_operands(b, op)) return false;
    for (int region = 0; region < tk_region_count(op); region++) {
      MlirBlock inner = tk_block(op, region);
      MlirOperation terminator = inner.ptr ? mlirBlockGetTerminator(inner) : (MlirOperation){0};
      if (!fetch_in(b, inner) || (terminator.ptr && !fetch_operands(b, terminator))) return false;
    }
  }
  return true;
}

static bool fetch_for_host(tk_run *run, MlirOperation function) {
  return fetch_in(&run->builder, tk_body(function));
}

const tk_pass tk_fetch_for_host_pass = {.name = "tk-fetch-for-host",
                                        .summary =
                                            "Bring the scalars that host ops need from the device",
                                        .on_function = fetch_for_host};
