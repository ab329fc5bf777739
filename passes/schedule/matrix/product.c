#include "passes/schedule/matrix/product.h"

#include "dialect/dots.h"

static bool is_half(MlirType type) { return mlirTypeIsAF16(type) || mlirTypeIsABF16(type); }

static bool widens_byte(MlirOperation op) {
  return (tk_is(op, "arith.extsi") || tk_is(op, "arith.extui")) &&
         tk_byte_size(tk_type(tk_operand(op, 0))) == 1 &&
         tk_bit_width(tk_type(tk_operand(op, 0))) == 8;
}

static MlirValue before_widening(MlirValue value) {
  if (widens_byte(tk_definer(value))) return tk_operand(tk_definer(value), 0);
  while (tk_is(tk_definer(value), "arith.extf") && !is_half(tk_type(value)))
    value = tk_operand(tk_definer(value), 0);
  return value;
}

// Like any fused multiply-add, a matrix unit does not round the product.
static MlirValue before_rounding(MlirValue value) {
  while (tk_is(tk_definer(value), "arith.extf") || tk_is(tk_definer(value), "arith.truncf"))
    value = tk_operand(tk_definer(value), 0);
  return value;
}

#define NO_PRODUCT "what it yields is not a product"

// The 8-bit float that the value was widened from, if wgmma has such; else null.
static MlirValue byte_in(MlirValue value) {
  while (tk_is(tk_definer(value), "arith.extf")) value = tk_operand(tk_definer(value), 0);
  bool fits = mlirTypeIsAFloat8E4M3FN(tk_type(value)) || mlirTypeIsAFloat8E5M2(tk_type(value));
  return fits ? value : (MlirValue){0};
}

static const char *match_floats(tk_arena *arena, MlirValue term, bool takes_bytes,
                                tk_product *found) {
  MlirOperation product = tk_definer(before_rounding(term));
  if (!tk_is(product, "arith.mulf")) return NO_PRODUCT;
  MlirValue x = before_widening(tk_operand(product, 0));
  MlirValue y = before_widening(tk_operand(product, 1));
  if (takes_bytes && byte_in(x).ptr && byte_in(y).ptr) {
    *found = (tk_product){{byte_in(x), byte_in(y)}};
    return NULL;
  }
  if (!is_half(tk_type(x)) || !tk_same_type(tk_type(x), tk_type(y)))
    return tk_format(arena, "it multiplies %s by %s, and matrix units take two f16 or two bf16",
                     tk_spell(tk_type(x)).text, tk_spell(tk_type(y)).text);
  tk_dot_type type = mlirTypeIsAF16(tk_type(x)) ? TK_DOT_F16 : TK_DOT_BF16;
  *found = (tk_product){{x, y}, {type, type}};
  return NULL;
}

static const char *match_bytes(MlirValue term, tk_product *found) {
  MlirOperation product = tk_definer(term);
  if (tk_is(product, "tk.dot")) {
    *found =
        (tk_product){{tk_operand(product, 0), tk_operand(product, 1)}, tk_kind_of_dot(product)};
    return NULL;
  }
  if (!tk_is(product, "arith.muli")) return NO_PRODUCT;
  for (int i = 0; i < 2; i++) {
    MlirOperation widening = tk_definer(tk_operand(product, i));
    if (!widens_byte(widening)) return "matrix units take integers that are widened from i8";
    found->factors[i] = tk_operand(widening, 0);
    *(i ? &found->kind.right : &found->kind.left) =
        tk_is(widening, "arith.extsi") ? TK_DOT_S8 : TK_DOT_U8;
  }
  return NULL;
}

static const char *find_product(tk_arena *arena, const tk_plan *plan, tk_axis_set rows,
                                tk_axis_set columns, bool is_for_wgmma, tk_product *found) {
  tk_stage stage = tk_stage_of(arena, plan->op);
  if (stage.reduction != TK_REDUCE_ADD || stage.outputs.count != 1)
    return "it is not a 'reduce add' with one output";
  MlirType sum = tk_element_type(TK_AT(stage.outputs, 0));
  bool is_integer = mlirTypeIsAInteger(sum) && !is_for_wgmma;
  if (is_integer ? tk_bit_width(sum) != 32 : !is_half(sum) && !mlirTypeIsAF32(sum))
    return tk_format(arena, "it sums in %s, and matrix units sum in %s", tk_spell(sum).text,
                     is_integer ? "i32" : "f32");
  if (stage.axis_count > TK_MOST_AXES || tk_collect(arena, plan->op, "tk.alloc").count)
    return "its body has storage of its own, or too many axes";

  MlirOperation yield = mlirBlockGetTerminator(tk_body(plan->tail.ptr ? plan->tail : plan->op));
  *found = (tk_product){0};
  const char *problem = is_integer ? match_bytes(tk_operand(yield, 0), found)
                                   : match_floats(arena, tk_operand(yield, 0), is_for_wgmma, found);
  if (problem) return problem;
  MlirValue x = found->factors[0], y = found->factors[1];

  tk_axis_set of_tail =
      plan->tail.ptr ? tk_axes_behind(arena, &stage, tk_operand(plan->tail, 0)) : 0;
  tk_axis_set of_x = tk_axes_behind(arena, &stage, x) | of_tail;
  tk_axis_set of_y = tk_axes_behind(arena, &stage, y) | of_tail;
  bool in_order = !(of_x & columns) && !(of_y & rows);
  if (!in_order && (of_x & rows || of_y & columns))
    return "one factor must stay the same along the first loop, and the other along the second";
  if (!in_order) *found = (tk_product){{y, x}, {found->kind.right, found->kind.left}};
  found->bytes = tk_byte_size(tk_type(x));
  return NULL;
}

const char *tk_find_product(tk_arena *arena, const tk_plan *plan, tk_axis_set rows,
                            tk_axis_set columns, tk_product *found) {
  return find_product(arena, plan, rows, columns, false, found);
}

const char *tk_find_wgmma_product(tk_arena *arena, MlirOperation stage, int row, int column,
                                  tk_product *found) {
  return find_product(arena, &(tk_plan){.op = stage}, tk_only(row), tk_only(column), true, found);
}

void tk_keep_narrow(tk_invariants *operand) {
  TK_EACH (value, operand->values) TK_AT(operand->values, value_at) = before_widening(value);
}
