#include "passes/auto/call_sizes.h"

#include "base/integers.h"

enum { MAX_DEPTH = 12 };

typedef struct {
  tk_arena *arena;
  MlirOperation function;
  tk_call_extents call;
} sizes;

static int64_t value_of(const sizes *d, MlirValue value, int depth);

static int64_t extent_value(const sizes *d, tk_extent extent, int depth) {
  if (!extent.value.ptr) return extent.constant;
  if (tk_argument_owner(extent.value).ptr != d->function.ptr)
    return extent.dimension < 0 ? value_of(d, extent.value, depth + 1) : TK_DYNAMIC;
  const int64_t *given = d->call[mlirBlockArgumentGetArgNumber(extent.value)];
  return given ? given[tk_max(extent.dimension, 0)] : TK_DYNAMIC;
}

static int64_t comparison(MlirOperation op, int64_t x, int64_t y) {
  switch (tk_integer_of(op, "predicate")) {
  case TK_EQ: return x == y;
  case TK_NE: return x != y;
  case TK_SLT: return x < y;
  case TK_SLE: return x <= y;
  case TK_SGT: return x > y;
  case TK_SGE: return x >= y;
  default: return TK_DYNAMIC;
  }
}

static int64_t operation(MlirOperation op, int64_t x, int64_t y) {
  if (tk_is(op, "arith.cmpi")) return comparison(op, x, y);
  if (tk_is(op, "arith.addi")) return tk_saturating_add(x, y);
  if (tk_is(op, "arith.subi")) return tk_saturating_add(x, -y);
  if (tk_is(op, "arith.muli")) return tk_saturating_mul(x, y);
  if (tk_is(op, "arith.andi")) return x & y;
  if (tk_is(op, "arith.ori")) return x | y;
  if (tk_is(op, "arith.divui") && x >= 0 && y > 0) return x / y;
  return TK_DYNAMIC;
}

static int64_t value_of(const sizes *d, MlirValue value, int depth) {
  MlirOperation op = tk_definer(value);
  int64_t constant;
  if (tk_is_constant(value, &constant)) return constant;
  if (depth > MAX_DEPTH) return TK_DYNAMIC;
  if (!op.ptr || tk_is(op, "tk.dim"))
    return extent_value(d, tk_extent_of_index(d->arena, value), depth);
  if (tk_is(op, "arith.index_cast")) return value_of(d, tk_operand(op, 0), depth + 1);
  if (tk_operand_count(op) != 2) return TK_DYNAMIC;
  int64_t x = value_of(d, tk_operand(op, 0), depth + 1);
  int64_t y = value_of(d, tk_operand(op, 1), depth + 1);
  return x == TK_DYNAMIC || y == TK_DYNAMIC ? TK_DYNAMIC : operation(op, x, y);
}

int64_t tk_extent_in_call(tk_arena *arena, MlirOperation function, tk_call_extents call,
                          tk_extent extent) {
  return extent_value(&(sizes){arena, function, call}, extent, 0);
}

int64_t tk_value_in_call(tk_arena *arena, MlirOperation function, tk_call_extents call,
                         MlirValue value) {
  return value_of(&(sizes){arena, function, call}, value, 0);
}
