// Refuses, at its line, what Metal does not have.
#include "passes/gpu/lowering.h"
#include "passes/passes.h"

enum { BUFFER_SLOTS = 31 };  // of which the scalars take one

static bool is_f64(MlirValue value) { return mlirTypeIsAF64(tk_scalar_type(tk_type(value))); }

// Constants are merged and moved, so the op that uses one has the better location.
static bool works_on_f64(MlirOperation op) {
  if (tk_is(op, "arith.constant")) return false;
  for (int i = 0; i < tk_operand_count(op); i++)
    if (is_f64(tk_operand(op, i))) return true;
  return tk_result_count(op) && is_f64(tk_result(op, 0));
}

static bool is_wide_atomic(MlirOperation op) {
  return tk_is_atomic(op) && tk_bit_width(tk_type(tk_result(op, 0))) == 64;
}

static bool check_kernel(tk_run *run, MlirOperation kernel) {
  MlirOperation op = tk_find(kernel, works_on_f64);
  if (op.ptr) return tk_error(op, "Metal has no f64; compute in f32");
  op = tk_find(kernel, is_wide_atomic);
  if (op.ptr) return tk_error(op, "Metal has no atomic operations on 64-bit integers");
  int buffers = 0;
  tk_values arguments = tk_arguments(run->builder.arena, tk_body(kernel), 0);
  TK_EACH (argument, arguments)
    buffers += argument_at < tk_parameter_count(kernel) && tk_is_memref(argument);
  return buffers < BUFFER_SLOTS ||
         tk_error(kernel, "this nest uses %d buffers, and Metal has room for %d", buffers,
                  BUFFER_SLOTS - 1);
}

const tk_pass tk_metal_check_pass = {.name = "tk-metal-check",
                                     .summary = "Refuse what Metal does not have",
                                     .default_target = "metal",
                                     .on_kernel = check_kernel};
