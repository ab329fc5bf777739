// Rewrites the ops that a later step of the way to a device is known to get wrong.
#include "passes/targets/vulkan/vulkan_spirv.h"

// Upstream's conversion sets a loop's results only in its body, which may never run.
static void keep_initial_values(tk_builder *b, MlirOperation loop) {
  tk_move_after(b, loop);
  MlirValue runs = arith_cmpi(b, tk_has(loop, "unsignedCmp") ? TK_ULT : TK_SLT, tk_operand(loop, 0),
                              tk_operand(loop, 1));
  tk_values results = tk_results(b->arena, loop);
  TK_EACH (result, results) {
    MlirValue chosen = arith_select(b, runs, result, tk_operand(loop, 3 + result_at));
    mlirValueReplaceAllUsesExcept(result, chosen, 1, &(MlirOperation){tk_definer(chosen).ptr});
  }
}

// SPIRV-Cross writes this as !=, which a NaN satisfies.
static void spell_out_ordered_inequality(tk_builder *b, MlirOperation op) {
  MlirOperation greater = tk_clone(b, op, &(tk_map){0}), less = tk_clone(b, op, &(tk_map){0});
  tk_set(greater, "predicate", tk_i64_attr(b->context, TK_OGT));
  tk_set(less, "predicate", tk_i64_attr(b->context, TK_OLT));
  MlirValue differs = tk_binary(b, "arith.ori", tk_result(greater, 0), tk_result(less, 0));
  tk_replace(b, op, TK_VALUES(differs));
}

static bool is_scalar_op(MlirOperation op, const char *name, int bits) {
  return tk_is(op, name) && mlirTypeIsAInteger(tk_type(tk_result(op, 0))) &&
         tk_bit_width(tk_type(tk_result(op, 0))) == bits;
}

// Metal promotes a ushort to an int, as C++ does, so the product of two could overflow.
static void multiply_as_words(tk_builder *b, MlirOperation op) {
  MlirType word = mlirIntegerTypeGet(b->context, 32);
  MlirValue left = tk_convert(b, "arith.extui", tk_operand(op, 0), word);
  MlirValue right = tk_convert(b, "arith.extui", tk_operand(op, 1), word);
  MlirValue product = tk_binary(b, "arith.muli", left, right);
  tk_replace(b, op, TK_VALUES(tk_convert(b, "arith.trunci", product, tk_type(tk_result(op, 0)))));
}

// SPIRV-Cross writes the low half as a product of two ints, which could overflow too.
static void multiply_as_longs(tk_builder *b, MlirOperation op) {
  MlirType word = tk_type(tk_result(op, 0)), wide = mlirIntegerTypeGet(b->context, 64);
  MlirValue left = tk_convert(b, "arith.extsi", tk_operand(op, 0), wide);
  MlirValue right = tk_convert(b, "arith.extsi", tk_operand(op, 1), wide);
  MlirValue product = tk_binary(b, "arith.muli", left, right);
  MlirValue low = tk_convert(b, "arith.trunci", product, word);
  MlirValue high = tk_binary_int(b, "arith.shrui", product, 32);
  tk_replace(b, op, TK_VALUES(low, tk_convert(b, "arith.trunci", high, word)));
}

static bool widens_a_word(MlirOperation op) {
  return (tk_is(op, "arith.extsi") || tk_is(op, "arith.index_cast")) &&
         tk_bit_width(tk_type(tk_operand(op, 0))) == 32 &&
         tk_bit_width(tk_type(tk_result(op, 0))) == 64;
}

// Mesa 22.3 gets the order wrong between a constant and an i32 that OpSConvert has widened.
static void spell_out_sign_extension(tk_builder *b, MlirOperation op) {
  MlirType wide = tk_type(tk_result(op, 0));
  MlirValue x = tk_binary_int(b, "arith.xori", tk_operand(op, 0), INT32_MIN);
  x = tk_convert(b, mlirTypeIsAIndex(wide) ? "arith.index_castui" : "arith.extui", x, wide);
  tk_replace(b, op, TK_VALUES(tk_binary_int(b, "arith.addi", x, INT32_MIN)));
}

void tk_vulkan_work_around(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  bool is_metal = run->target.backend == TK_METAL;
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops) {
    tk_move_before(b, op);
    if (tk_is(op, "ub.poison"))  // OpUndef may give each of its uses another value
      tk_replace(b, op, TK_VALUES(arith_zero(b, tk_type(tk_result(op, 0)))));
    else if (tk_is(op, "scf.for") && tk_result_count(op))
      keep_initial_values(b, op);
    else if (is_metal && tk_is(op, "arith.cmpf") && tk_integer_of(op, "predicate") == TK_ONE)
      spell_out_ordered_inequality(b, op);
    else if (is_metal && is_scalar_op(op, "arith.muli", 16))
      multiply_as_words(b, op);
    else if (is_metal && is_scalar_op(op, "arith.mulsi_extended", 32))
      multiply_as_longs(b, op);
    else if (!is_metal && widens_a_word(op))
      spell_out_sign_extension(b, op);
  }
}
