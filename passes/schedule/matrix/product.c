#include "passes/schedule/matrix/product.h"

static bool is_half(MlirType type) { return mlirTypeIsAF16(type) || mlirTypeIsABF16(type); }

static MlirValue before_widening(MlirValue value) {
  while (tk_is(tk_definer(value), "arith.extf")) value = tk_operand(tk_definer(value), 0);
  return value;
}

// Like any fused multiply-add, a matrix unit does not round the product.
static MlirValue before_rounding(MlirValue value) {
  while (tk_is(tk_definer(value), "arith.extf") || tk_is(tk_definer(value), "arith.truncf"))
    value = tk_operand(tk_definer(value), 0);
  return value;
}

const char *tk_find_product(tk_arena *arena, const tk_plan *plan, tk_axis_set rows,
                            tk_axis_set columns, tk_product *found) {
  tk_stage stage = tk_stage_of(arena, plan->op);
  if (stage.reduction != TK_REDUCE_ADD || stage.outputs.count != 1)
    return "it is not a 'reduce add' with one output";
  MlirType sum = tk_element_type(TK_AT(stage.outputs, 0));
  if (!is_half(sum) && !mlirTypeIsAF32(sum))
    return tk_format(arena, "it sums in %s, and matrix units sum in f32", tk_spell(sum).text);
  if (stage.axis_count > TK_MOST_AXES || tk_collect(arena, plan->op, "tk.alloc").count)
    return "its body has storage of its own, or too many axes";

  MlirOperation yield = mlirBlockGetTerminator(tk_body(plan->tail.ptr ? plan->tail : plan->op));
  MlirOperation product = tk_definer(before_rounding(tk_operand(yield, 0)));
  if (!tk_is(product, "arith.mulf")) return "what it yields is not a product";
  MlirValue x = before_widening(tk_operand(product, 0));
  MlirValue y = before_widening(tk_operand(product, 1));
  if (!is_half(tk_type(x)) || !tk_same_type(tk_type(x), tk_type(y)))
    return tk_format(arena, "it multiplies %s by %s, and matrix units take two f16 or two bf16",
                     tk_spell(tk_type(x)).text, tk_spell(tk_type(y)).text);

  tk_axis_set of_tail =
      plan->tail.ptr ? tk_axes_behind(arena, &stage, tk_operand(plan->tail, 0)) : 0;
  tk_axis_set of_x = tk_axes_behind(arena, &stage, x) | of_tail;
  tk_axis_set of_y = tk_axes_behind(arena, &stage, y) | of_tail;
  bool in_order = !(of_x & columns) && !(of_y & rows);
  if (!in_order && (of_x & rows || of_y & columns))
    return "one factor must stay the same along the first loop, and the other along the second";
  *found = in_order ? (tk_product){{x, y}} : (tk_product){{y, x}};
  return NULL;
}

void tk_keep_narrow(tk_invariants *operand) {
  TK_EACH (value, operand->values) TK_AT(operand->values, value_at) = before_widening(value);
}
