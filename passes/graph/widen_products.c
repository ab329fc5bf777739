// A product that goes into a sum may be fused with it, and so need not be rounded. On a CPU, which
// computes 16-bit floats in f32, that rounding would cost ten times the multiply-add. On a GPU
// with no matrix unit, it would take three instructions instead of one.
//   tk.yield (arith.mulf %a, %b : bf16)
//     =>  tk.yield (arith.truncf (arith.mulf (extf %a), (extf %b) : f32) fastmath<contract>)
// The sum runs in f32, and takes the product from before such a conversion.
#include "passes/math/accumulators.h"
#include "passes/passes.h"
#include "passes/schedule/record.h"
#include "passes/tiles/unit.h"

static bool is_half(MlirValue value) {
  return mlirTypeIsAF16(tk_type(value)) || mlirTypeIsABF16(tk_type(value));
}

static MlirValue without(const char *conversion, MlirValue value) {
  return tk_is(tk_definer(value), conversion) ? tk_operand(tk_definer(value), 0) : value;
}

static bool widen(tk_builder *b, MlirOperation yield) {
  MlirValue term = tk_operand(yield, 0);
  MlirOperation product = tk_definer(without("arith.extf", without("arith.truncf", term)));
  if (!tk_is(product, "arith.mulf") || !tk_same(tk_unrounded_term(term), term) ||
      !(is_half(term) || (is_half(tk_result(product, 0)) && mlirTypeIsAF32(tk_type(term)))))
    return false;
  tk_values factors = tk_operands(b->arena, product, 0);
  TK_EACH (factor, factors)
    if (!is_half(without("arith.extf", factor))) return false;
  tk_move_before(b, yield);
  TK_EACH (factor, factors)
    TK_AT(factors, factor_at) =
        tk_convert(b, "arith.extf", without("arith.extf", factor), mlirF32TypeGet(b->context));
  MlirValue wide = tk_binary(b, "arith.mulf", TK_AT(factors, 0), TK_AT(factors, 1));
  mlirOperationSetOperand(yield, 0, tk_fused_term(b, wide, tk_type(term)));
  return true;
}

static bool widen_products(tk_run *run, MlirOperation function) {
  bool is_cpu = run->target.backend == TK_CPU;
  if (tk_matrix_unit_of(&run->target)) return true;
  tk_builder *b = &run->builder;
  MlirOperation schedule = {0};
  if (!tk_choose_schedule(run, function, &schedule)) return false;
  // A tensorized tile widens its own operands, and refuses those that were stored wide. On Vulkan
  // none are.
  if (is_cpu && schedule.ptr && tk_collect(b->arena, schedule, "tk.tensorize").count) return true;
  // Elsewhere a user's shared copies would be stored wide, and might no longer fit.
  if (!is_cpu && run->target.backend != TK_VULKAN && schedule.ptr) return true;
  tk_ops stages = tk_collect(b->arena, function, "tk.compute");
  bool changed = false;
  TK_EACH (op, stages) {
    tk_stage stage = tk_stage_of(b->arena, op);
    if (stage.reduction == TK_REDUCE_ADD && stage.outputs.count == 1)
      changed |= widen(b, mlirBlockGetTerminator(tk_body(op)));
  }
  if (changed) tk_erase_dead(b, function);
  return true;
}

const tk_pass tk_widen_products_pass = {
    .name = "tk-widen-products",
    .summary = "Multiply 16-bit floats in f32 where a sum takes the product",
    .on_function = widen_products};
