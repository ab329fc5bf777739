// Unasked, a driver may reassociate, and assume that there is no inf or NaN. NoContraction forbids
// the first, but Mesa turns each Fma into a product and a sum for Vega and RDNA1, and may then not
// fuse them again. A driver rewrites only ops of which none has the mark, so an Fma goes without,
// unless it could be regrouped with another:
//   %a = fma(%n, %hi, %x)  %r = fma(%n, %lo, %a)   %r is marked, or it might be %n (%hi + %lo) + %x
//   %s = fma(%a, %b, %sum) %t = fma(%c, %d, %s)    neither is, if %sum is an accumulator
#include "passes/targets/vulkan/vulkan_spirv.h"

#define MARK "no_contraction"

static bool is_free_fma(MlirValue value) {
  return tk_is(tk_definer(value), "spirv.GL.Fma") && !tk_has(tk_definer(value), MARK);
}

static bool is_literal(MlirValue value) { return tk_is(tk_definer(value), "spirv.Constant"); }

// What a loop carries, or a thread's own storage holds.
static bool is_accumulator(MlirValue value) {
  MlirOperation op = tk_definer(value);
  return !op.ptr || (tk_is(op, "spirv.Load") &&
                     strstr(tk_spell(tk_type(tk_operand(op, 0))).text, ", Function>"));
}

// sum * x^2 + (a * x + b), as tk's math has it. That is right however it rounds.
static bool is_step_of_polynomial(MlirOperation fma) {
  MlirOperation square = tk_definer(tk_operand(fma, 1)), line = tk_definer(tk_operand(fma, 2));
  MlirValue x = tk_operand(line, 1);
  return is_literal(tk_operand(line, 0)) && is_literal(tk_operand(line, 2)) &&
         tk_is(square, "spirv.FMul") && tk_same(tk_operand(square, 0), x) &&
         tk_same(tk_operand(square, 1), x);
}

// `sums` has the Fmas so far that add to an accumulator.
static bool could_be_regrouped(tk_arena *arena, MlirOperation fma, tk_map *sums) {
  MlirValue addend = tk_operand(fma, 2);
  bool accumulates = is_accumulator(addend) || tk_map_get(sums, addend.ptr);
  if (accumulates) tk_map_put(arena, sums, tk_result(fma, 0).ptr, fma.ptr);
  for (int i = 0; i < 2; i++)  // a constant might be multiplied out
    if (is_free_fma(tk_operand(fma, i)) && is_literal(tk_operand(fma, !i))) return true;
  return is_free_fma(addend) && !accumulates && !is_step_of_polynomial(fma);
}

static bool rounds(MlirOperation op) {
  return tk_is(op, "spirv.FAdd") || tk_is(op, "spirv.FSub") || tk_is(op, "spirv.FMul") ||
         tk_is(op, "spirv.FDiv");
}

void tk_vulkan_keep_floats_exact(tk_builder *b, MlirOperation function) {
  int widths = 0;  // each a power of two, so a set of bits
  tk_map sums = {0};
  tk_ops ops = tk_collect(b->arena, function, NULL);
  TK_EACH (op, ops) {
    if (rounds(op) || (tk_is(op, "spirv.GL.Fma") && could_be_regrouped(b->arena, op, &sums)))
      tk_set(op, MARK, mlirUnitAttrGet(b->context));
    if (tk_result_count(op) && mlirTypeIsAFloat(tk_type(tk_result(op, 0))))
      widths |= tk_bit_width(tk_type(tk_result(op, 0)));
  }
  MlirAttribute name =
      mlirFlatSymbolRefAttrGet(b->context, tk_ref(tk_string_of(function, "sym_name")));
  MlirAttribute mode = tk_parse_attr(b, "#spirv.execution_mode<SignedZeroInfNanPreserve>");
  tk_move_to_end(b, mlirOperationGetBlock(function));
  for (int bits = 16; bits <= 64; bits *= 2) {
    if (!(widths & bits)) continue;
    MlirAttribute values = tk_parse_attr(b, tk_format(b->arena, "[%d : i32]", bits));
    TK_OP(b, "spirv.ExecutionMode",
          .attributes = TK_ATTRIBUTES({"fn", name}, {"execution_mode", mode}, {"values", values}));
  }
}
