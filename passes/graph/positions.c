#include "passes/graph/positions.h"

#include "passes/analysis/linear.h"

static bool is_cast_of_index(MlirValue value) {
  MlirOperation cast = tk_definer(value);
  return tk_is(cast, "arith.index_cast") && tk_is_index(tk_operand(cast, 0)) &&
         tk_bit_width(tk_type(value)) == 64;
}

static bool is_modest_constant(MlirValue value, int64_t *constant) {
  return tk_is_constant(value, constant) && *constant >= INT32_MIN && *constant <= INT32_MAX;
}

// The op's two operands as indices that are too small to wrap; or none.
static tk_values as_indices(tk_builder *b, MlirOperation op) {
  tk_values operands = tk_operands(b->arena, op, 0);
  int64_t constant;
  bool has_position = false;
  TK_EACH (operand, operands) {
    bool is_position = is_cast_of_index(operand) && tk_is_tame(tk_operand(tk_definer(operand), 0));
    if (!is_position && !is_modest_constant(operand, &constant)) return TK_NO_VALUES;
    has_position |= is_position;
  }
  if (!has_position) return TK_NO_VALUES;
  TK_EACH (operand, operands)
    TK_AT(operands, operand_at) = is_modest_constant(operand, &constant)
                                      ? arith_index(b, constant)
                                      : tk_operand(tk_definer(operand), 0);
  return operands;
}

static MlirValue decided(tk_builder *b, MlirValue condition) {
  tk_linear margin;
  if (!tk_inequality_of(b->arena, condition, &margin)) return condition;
  tk_range range = tk_range_of_linear(margin);
  return range.low >= 0 || range.high < 0 ? arith_int(b, b->bool_type, range.low >= 0) : condition;
}

// Null if the op stays as it is.
static MlirValue rewritten(tk_builder *b, MlirOperation op) {
  int64_t constant;
  if (tk_is(op, "arith.index_cast") && tk_is_index(tk_result(op, 0)) &&
      is_cast_of_index(tk_operand(op, 0)))
    return tk_operand(tk_definer(tk_operand(op, 0)), 0);
  if (tk_is(op, "arith.select") && tk_is_constant(tk_operand(op, 0), &constant))
    return tk_operand(op, constant ? 1 : 2);
  bool compares = tk_is(op, "arith.cmpi");
  if (!compares && !tk_is(op, "arith.addi") && !tk_is(op, "arith.subi")) return (MlirValue){0};
  tk_move_before(b, op);
  tk_values indices = as_indices(b, op);
  if (indices.count == 0) return (MlirValue){0};
  MlirOperation copy =
      tk_emit_like(b, op, indices, TK_TYPES(compares ? b->bool_type : b->index_type));
  return compares ? decided(b, tk_result(copy, 0))
                  : tk_convert(b, "arith.index_cast", tk_result(copy, 0), tk_integer_type(b, 64));
}

// Sums and products wrap alike in both types. Null if the integer is not made of indices.
static MlirValue as_extent(tk_builder *b, MlirValue integer, int depth) {
  MlirOperation op = tk_definer(integer);
  int64_t constant;
  if (is_cast_of_index(integer)) return tk_operand(op, 0);
  if (tk_is_constant(integer, &constant)) return arith_index(b, constant);
  if (!depth || !(tk_is(op, "arith.muli") || tk_is(op, "arith.addi") || tk_is(op, "arith.subi")))
    return (MlirValue){0};
  MlirValue x = as_extent(b, tk_operand(op, 0), depth - 1);
  MlirValue y = x.ptr ? as_extent(b, tk_operand(op, 1), depth - 1) : x;
  return y.ptr ? tk_binary(b, tk_name(op), x, y) : y;
}

static void count_extents(tk_builder *b, MlirOperation function) {
  enum { DEEPEST = 4 };
  TK_EACH_OP (op, tk_body(function)) {
    if (!tk_is(op, "arith.index_cast") || !tk_is_index(tk_result(op, 0)) ||
        tk_bit_width(tk_type(tk_operand(op, 0))) != 64)
      continue;
    tk_move_before(b, op);
    MlirValue extent = as_extent(b, tk_operand(op, 0), DEEPEST);
    if (extent.ptr) mlirValueReplaceAllUsesOfWith(tk_result(op, 0), extent);
  }
}

void tk_count_in_indices(tk_builder *b, MlirOperation function) {
  count_extents(b, function);
  tk_ops stages = tk_collect(b->arena, function, "tk.compute");
  TK_EACH (stage, stages) {
    tk_ops ops = tk_collect(b->arena, stage, NULL);
    TK_EACH (op, ops) {
      MlirValue value = rewritten(b, op);
      if (value.ptr) mlirValueReplaceAllUsesOfWith(tk_result(op, 0), value);
    }
  }
}
