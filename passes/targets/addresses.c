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
    if (x.moving.ptr && y.moving.ptr) x.moving = tk_binary(b, "arith.addi", x.moving, y.moving);
    return (sum){x.moving.ptr ? x.moving : y.moving, x.fixed + y.fixed};
  }
  if (!tk_is(op, "arith.muli") || !is_modest(tk_operand(op, 1), &constant)) return (sum){value};
  sum x = separate(b, tk_operand(op, 0), depth + 1);
  if (!x.moving.ptr || x.fixed * constant <= -LARGEST || x.fixed * constant >= LARGEST)
    return (sum){value};
  return (sum){tk_binary_int(b, "arith.muli", x.moving, constant), x.fixed * constant};
}

MlirValue tk_shared_address(tk_builder *b, MlirValue buffer, MlirValue index) {
  MlirOperation cast = tk_definer(index);
  if (tk_starts_with(tk_name(cast), "arith.index_cast") &&
      tk_bit_width(tk_type(tk_operand(cast, 0))) == 32)
    index = tk_operand(cast, 0);
  sum parts = separate(b, index, 0);
  MlirValue pointer = tk_pointer_to(b, buffer);
  if (parts.moving.ptr) {
    MlirValue moving = tk_convert(b, "arith.index_cast", parts.moving, b->index_type);
    pointer = llvm_getelementptr(b, pointer, tk_element_type(buffer), moving);
  }
  return llvm_getelementptr(b, pointer, tk_element_type(buffer), arith_index(b, parts.fixed));
}
