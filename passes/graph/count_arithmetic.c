// Says on standard error how many floating-point operations a call takes, under the schedules that
// there are for the target. It changes nothing. Lanes and rows that only pad a tile do not count.
//   @matmul: 14155776 floating-point operations
#include "passes/analysis/arithmetic.h"
#include "passes/passes.h"
#include "passes/schedule/record.h"

#include <stdio.h>

static bool follow_schedule(tk_run *run, MlirOperation function) {
  MlirOperation schedule;
  if (!tk_choose_schedule(run, function, &schedule)) return false;
  if (!schedule.ptr) return true;
  tk_record record = tk_open_record(run, function);
  TK_EACH_OP (directive, tk_body(schedule))
    if (!tk_record_directive(&record, directive)) return false;
  return tk_generate_nests(&record);
}

static bool count_arithmetic(tk_run *run, MlirOperation module) {
  MlirOperation copy = mlirOperationClone(module);
  bool ok = true;
  TK_EACH_OP (op, tk_body(copy))
    if (tk_is_exported(op) || tk_is_group(op)) ok = ok && follow_schedule(run, op);
  TK_EACH_OP (op, tk_body(copy))
    if (ok && tk_is_exported(op))
      fprintf(stderr, "@%s: %.0f floating-point operations\n", tk_string_of(op, "sym_name"),
              tk_count_arithmetic(op));
  mlirOperationDestroy(copy);
  return ok;
}

const tk_pass tk_count_arithmetic_pass = {.name = "tk-count-arithmetic",
                                          .summary =
                                              "Print the floating-point operations of a call",
                                          .on_module = count_arithmetic};
