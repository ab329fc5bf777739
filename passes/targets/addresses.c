#include "passes/targets/addresses.h"

#include "passes/gpu/lowering.h"

// Within shared storage, no real offset or step is larger.
enum { LARGEST = 1 << 20, DEEPEST = 12 };

typedef struct {
  MlirValue moving;  // null for 0
  int64_t fixed;
} sum;

static bool is_modest(MlirValue value, int64_t *constant) {
  return tk_is_constant(value, constant) && *constant > -LARGEST && *constant < LARGEST;
}

// tk_linear_of would do, but the index may have been narrowed to an i32.
static sum separate(tk_builder *b, MlirValue value, int depth) {
  MlirOperation op = depth < DEEPEST ? tk_definer(value) : (MlirOperation){0};
  int64_t constant;
  if (is_modest(value, &constant)) return (sum){.fixed = constant};
  if (tk_is(op, "arith.addi")) {
    sum x = separate(b, tk_operand(op, 0), depth + 1),
        y = separate(b, tk_operand(op, 1), depth + 1);
    if (x.fixed == 0 && y.fixed == 0) return (sum){value};
    if (x.moving.ptr && y.moving.ptr) x.moving = tk_binary(b, "arith.addi", x.moving, y.moving);
    return (sum){x.moving.ptr ? x.moving : y.moving, x.fixed + y.fixed};
  }
  if (!tk_is(op, "arith.muli") || !is_modest(tk_operand(op, 1), &constant)) return (sum){value};
  sum x = separate(b, tk_operand(op, 0), depth + 1);
  if (!x.moving.ptr || x.fixed == 0 || x.fixed * constant <= -LARGEST ||
      x.fixed * constant >= LARGEST)
    return (sum){value};
  return (sum){tk_binary_int(b, "arith.muli", x.moving, constant), x.fixed * constant};
}

static MlirValue before_widening(MlirValue index) {
  MlirOperation cast = tk_definer(index);
  bool widens = tk_starts_with(tk_name(cast), "arith.index_cast") &&
                tk_bit_width(tk_type(tk_operand(cast, 0))) == 32;
  return widens ? tk_operand(cast, 0) : index;
}

static MlirValue advance(tk_builder *b, MlirValue pointer, MlirValue buffer, MlirValue count) {
  count = tk_convert(b, "arith.index_cast", count, b->index_type);
  return llvm_getelementptr(b, pointer, tk_element_type(buffer), count);
}

// The operand of a sum that is computed before the loop around the cursor, if just one is; or -1.
static int operand_from_before(tk_builder *b, MlirOperation op) {
  MlirOperation loop = mlirBlockGetParentOperation(b->at.block);
  if (!tk_is(loop, "scf.for")) loop = tk_enclosing(loop, "scf.for");
  if (!loop.ptr || !tk_is(op, "arith.addi")) return -1;
  bool first_moves = tk_defined_inside(tk_operand(op, 0), loop);
  return first_moves == tk_defined_inside(tk_operand(op, 1), loop) ? -1 : first_moves;
}

// A pointer to the first part of such a sum stays in registers, and the loop adds the rest to it.
static MlirValue advance_by_parts(tk_builder *b, MlirValue buffer, MlirValue count, bool may_part) {
  MlirValue pointer = tk_pointer_to(b, buffer);
  MlirOperation op = tk_definer(count);
  int first = may_part ? operand_from_before(b, op) : -1;
  if (first < 0) return advance(b, pointer, buffer, count);
  pointer = advance(b, pointer, buffer, tk_operand(op, first));
  return advance(b, pointer, buffer, tk_operand(op, !first));
}

MlirValue tk_shared_address(tk_builder *b, MlirValue buffer, MlirValue index) {
  sum parts = separate(b, before_widening(index), 0);
  MlirValue pointer =
      parts.moving.ptr ? advance_by_parts(b, buffer, parts.moving, true) : tk_pointer_to(b, buffer);
  return advance(b, pointer, buffer, arith_index(b, parts.fixed));
}

// Only then is the widened sum the sum of its widened operands.
static bool is_exact_sum(tk_builder *b, MlirValue value) {
  MlirOperation op = tk_definer(value);
  return tk_is(op, "arith.addi") &&
         (tk_is_index(value) ||
          tk_attribute(op, "overflowFlags").ptr == tk_parse_attr(b, "#arith.overflow<nsw>").ptr);
}

MlirValue tk_global_address(tk_builder *b, MlirValue buffer, MlirValue index) {
  int64_t constant = 0;
  if (tk_is(tk_definer(index), "arith.index_cast")) index = before_widening(index);
  if (is_exact_sum(b, index) && tk_is_constant(tk_operand(tk_definer(index), 1), &constant))
    index = tk_operand(tk_definer(index), 0);
  MlirValue pointer = advance_by_parts(b, buffer, index, is_exact_sum(b, index));
  return advance(b, pointer, buffer, arith_index(b, constant));
}
