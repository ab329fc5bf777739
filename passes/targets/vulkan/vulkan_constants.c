// Mesa's llvmpipe folds x * 0, 0 / x, x / 0 and x + 0 whatever the shader asks for, and also where
// it finds the zero itself, by unrolling a loop or forwarding a store. So a float that could turn
// out constant is chosen by a condition that is always true, which Mesa cannot tell:
//   %zero = arith.constant 0.0  =>  %zero = arith.select %always, 0.0, 3.0
// Constants are chosen once, at the kernel's start. Other floats need it only where they are made
// from an integer that may not come from data.
#include "passes/gpu/lowering.h"
#include "passes/targets/vulkan/vulkan_spirv.h"

typedef struct {
  tk_builder *b;
  MlirOperation kernel;
  MlirValue always;
  tk_map unknown;  // the integers that no driver can work out
  tk_map hidden;   // from a constant to what stands for it
} hider;

static bool is_float(MlirValue value) {
  return !tk_is_memref(value) && mlirTypeIsAFloat(tk_scalar_type(tk_type(value)));
}

static bool is_literal(MlirValue value) { return tk_is(tk_definer(value), "arith.constant"); }

static bool is_unknown(const hider *h, MlirValue value) {
  return tk_map_get(&h->unknown, value.ptr) || (is_float(value) && !is_literal(value));
}

// A product with a loop's index is known where that index is 0, so one unknown operand is too few.
static bool gives_unknown(const hider *h, MlirOperation op) {
  if (tk_access_of(op).memref.ptr) return is_unknown(h, tk_access_of(op).memref);
  if (tk_region_count(op)) return false;
  bool has_unknown = false;
  for (int i = 0; i < tk_operand_count(op); i++) {
    has_unknown |= is_unknown(h, tk_operand(op, i));
    if (!is_unknown(h, tk_operand(op, i)) && !is_literal(tk_operand(op, i))) return false;
  }
  return has_unknown;
}

// No square leaves 2 when divided by 4.
static MlirValue always(hider *h) {
  if (h->always.ptr) return h->always;
  tk_builder start = *h->b;
  tk_move_before(&start, tk_first(tk_body(h->kernel)));
  MlirValue group = tk_vulkan_workgroup_id(&start, 0);
  MlirValue bit =
      tk_binary_int(&start, "arith.andi", tk_binary(&start, "arith.muli", group, group), 2);
  return h->always = arith_cmpi_int(&start, TK_EQ, bit, 0);
}

// The constant's one value, or NULL if its lanes differ.
static MlirAttribute scalar_of(MlirValue literal) {
  MlirAttribute value = tk_attribute(tk_definer(literal), "value");
  if (!tk_lanes(tk_type(literal))) return value;
  return mlirDenseElementsAttrIsSplat(value) ? mlirDenseElementsAttrGetSplatValue(value)
                                             : (MlirAttribute){0};
}

static bool is_literal_equal(MlirValue value, double number) {
  return is_literal(value) && scalar_of(value).ptr &&
         mlirFloatAttrGetValueDouble(scalar_of(value)) == number;
}

// SPIR-V 1.3 cannot choose between vectors by one condition.
static MlirValue hide(hider *h, MlirValue value) {
  tk_builder *b = h->b;
  MlirType type = tk_type(value);
  MlirValue other = arith_float(b, tk_scalar_type(type), is_literal_equal(value, 3) ? 5 : 3);
  if (!tk_lanes(type)) return arith_select(b, always(h), value, other);
  tk_values lanes = {0};
  for (int64_t i = 0; i < tk_lanes(type); i++)
    TK_PUSH(b->arena, lanes, arith_select(b, always(h), vector_extract(b, value, i), other));
  return vector_from_elements(b, lanes);
}

static MlirValue hide_literal(hider *h, MlirValue literal) {
  MlirValue hidden = {tk_map_get(&h->hidden, literal.ptr)};
  if (hidden.ptr) return hidden;
  tk_move_after_value(h->b, always(h));
  hidden = hide(h, tk_result(tk_clone(h->b, tk_definer(literal), &(tk_map){0}), 0));
  tk_map_put(h->b->arena, &h->hidden, literal.ptr, (void *)hidden.ptr);
  return hidden;
}

// Any other constant is harmless, unless it may become all of a value that is computed with.
static bool must_hide(const hider *h, MlirOperation user, MlirValue literal) {
  if (tk_is(user, "arith.cmpf")) return false;
  if (is_literal_equal(literal, 0)) return true;
  if (tk_is(user, "arith.select")) return !is_unknown(h, tk_operand(user, 0));
  return !tk_starts_with(tk_name(user), "arith.") && !tk_starts_with(tk_name(user), "math.");
}

static bool makes_float_of_integer(MlirOperation op) {
  return (tk_is(op, "arith.sitofp") || tk_is(op, "arith.uitofp") || tk_is(op, "arith.bitcast")) &&
         is_float(tk_result(op, 0)) && !is_float(tk_operand(op, 0));
}

static void visit(hider *h, MlirOperation op) {
  if (gives_unknown(h, op)) {
    for (int i = 0; i < tk_result_count(op); i++)
      tk_map_put(h->b->arena, &h->unknown, tk_result(op, i).ptr, op.ptr);
  } else if (makes_float_of_integer(op)) {
    tk_move_after(h->b, op);
    MlirValue hidden = hide(h, tk_result(op, 0));
    mlirValueReplaceAllUsesExcept(tk_result(op, 0), hidden, 1,
                                  (MlirOperation[]){tk_definer(hidden)});
  }
  for (int i = 0; i < tk_operand_count(op); i++) {
    MlirValue operand = tk_operand(op, i);
    if (is_float(operand) && is_literal(operand) && must_hide(h, op, operand))
      mlirOperationSetOperand(op, i, hide_literal(h, operand));
  }
}

void tk_vulkan_hide_constants(tk_builder *b, MlirOperation kernel) {
  hider h = {b, kernel};
  for (int i = 0; i < tk_parameter_count(kernel); i++) {
    MlirValue parameter = tk_argument(tk_body(kernel), i);
    if (!tk_is_memref(parameter) || !tk_vulkan_is_written(b->arena, parameter))
      tk_map_put(b->arena, &h.unknown, parameter.ptr, kernel.ptr);
  }
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops) visit(&h, op);
}
