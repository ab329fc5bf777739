// Exporters write Python's numbers as f64. Left in a stage, one would halve its lanes.
//   truncf 1e-05 : f64 to f32                   =>  1e-05 : f32
//   cmpf (extf %x : f32 to f64), -inf : f64     =>  cmpf %x, -inf : f32      if that is exact

#include "passes/passes.h"

#include <math.h>

static bool is_number(MlirValue value, double *number) {
  MlirOperation op = tk_definer(value);
  if (!tk_is(op, "arith.constant") || !mlirTypeIsAFloat(tk_type(value))) return false;
  *number = mlirFloatAttrGetValueDouble(tk_attribute(op, "value"));
  return !isnan(*number);  // a NaN's bits would not last through a double
}

static void narrow_comparison(tk_builder *b, MlirOperation op, int side) {
  MlirOperation widening = tk_definer(tk_operand(op, side));
  double wide, narrow;
  if (!tk_is(widening, "arith.extf") || !is_number(tk_operand(op, !side), &wide)) return;
  MlirValue constant = arith_float(b, tk_type(tk_operand(widening, 0)), wide);
  if (!is_number(constant, &narrow) || narrow != wide) return;
  mlirOperationSetOperand(op, side, tk_operand(widening, 0));
  mlirOperationSetOperand(op, !side, constant);
}

static bool narrow_constants(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_ops stages = tk_collect(b->arena, function, "tk.compute");
  TK_EACH (stage, stages) {
    tk_ops ops = tk_collect(b->arena, stage, NULL);
    TK_EACH (op, ops) {
      double number;
      tk_move_before(b, op);
      if (tk_is(op, "arith.cmpf")) {
        narrow_comparison(b, op, 0);
        narrow_comparison(b, op, 1);
      } else if (tk_is(op, "arith.truncf") && !tk_has(op, "roundingmode") &&
                 is_number(tk_operand(op, 0), &number)) {
        tk_replace(b, op, TK_VALUES(arith_float(b, tk_type(tk_result(op, 0)), number)));
      }
    }
    tk_erase_dead(b, stage);
  }
  return true;
}

const tk_pass tk_narrow_constants_pass = {
    .name = "tk-narrow-constants",
    .summary = "Give wide constants the type of the values that they meet",
    .on_function = narrow_constants};
