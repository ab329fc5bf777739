#include "base/integers.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/range_memo.h"

enum { FUEL = 200 };

static const tk_range anything = {INT64_MIN, INT64_MAX};
// No address space holds more elements than this.
static const tk_range any_extent = {0, INT64_C(1) << 56};

static tk_range add(tk_range a, tk_range b) {
  tk_range sum;
  bool wraps = __builtin_add_overflow(a.low, b.low, &sum.low) ||
               __builtin_add_overflow(a.high, b.high, &sum.high);
  return wraps ? anything : sum;
}

tk_range tk_product_of_ranges(tk_range a, tk_range b) {
  tk_range product = {INT64_MAX, INT64_MIN};
  for (int corner = 0; corner < 4; corner++) {
    int64_t value;
    if (__builtin_mul_overflow(corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low, &value))
      return anything;
    product = (tk_range){tk_min(product.low, value), tk_max(product.high, value)};
  }
  return product;
}

static tk_range range(MlirValue value, int *fuel);

// Whatever the loop's body sees; the body of a loop that never runs may be told anything.
static tk_range below(tk_range first, tk_range limit) {
  return (tk_range){first.low, limit.high > first.low ? limit.high - 1 : first.low};
}

static tk_range range_of_axis(MlirOperation stage, int axis) {
  int spatial = tk_rank(tk_operand(stage, 0)), operand = (int)tk_integer_of(stage, "outputs");
  int64_t extent = axis < spatial ? tk_static_extent(tk_operand(stage, 0), axis) : TK_DYNAMIC;
  for (int i = 0; i <= axis - spatial; i++) {
    extent = mlirDenseI64ArrayGetElement(tk_attribute(stage, "extents"), i);
    if (extent == TK_DYNAMIC && !tk_is_constant(tk_operand(stage, operand++), &extent))
      extent = TK_DYNAMIC;
  }
  return extent == TK_DYNAMIC ? any_extent : below((tk_range){0, 0}, (tk_range){0, extent});
}

static tk_range range_of_argument(MlirValue value, int *fuel) {
  MlirOperation owner = tk_argument_owner(value);
  if (tk_is(owner, "tk.for")) {
    int64_t trips = tk_static_trips(owner);
    return below((tk_range){0, 0},
                 trips == TK_DYNAMIC ? range(tk_operand(owner, 0), fuel) : (tk_range){0, trips});
  }
  if (tk_is(owner, "scf.for") && tk_same(value, tk_loop_index(owner)) &&
      !tk_has(owner, "unsignedCmp")) {
    tk_range first = range(tk_operand(owner, 0), fuel);
    return below(first, range(tk_operand(owner, 1), fuel));
  }
  if (tk_is(owner, "tk.compute") && tk_defining_block(value).ptr == tk_body(owner).ptr)
    return range_of_axis(owner, (int)mlirBlockArgumentGetArgNumber(value));
  return anything;
}

static tk_range range_of_cast(MlirOperation op) {
  int bits = tk_bit_width(tk_type(tk_operand(op, 0)));
  if (bits >= 64) return anything;
  int64_t half = INT64_C(1) << (bits - 1);
  return tk_is(op, "arith.index_castui") ? (tk_range){0, half - 1 + half}
                                         : (tk_range){-half, half - 1};
}

// Division by zero is unspecified, so it may as well fall in the range.
static tk_range range_of_binary(MlirOperation op, tk_range x, tk_range y) {
  if (tk_is(op, "arith.addi")) return add(x, y);
  if (tk_is(op, "arith.subi")) return add(x, tk_product_of_ranges(y, (tk_range){-1, -1}));
  if (tk_is(op, "arith.muli")) return tk_product_of_ranges(x, y);
  if (tk_is(op, "arith.minsi")) return (tk_range){tk_min(x.low, y.low), tk_min(x.high, y.high)};
  if (tk_is(op, "arith.maxsi")) return (tk_range){tk_max(x.low, y.low), tk_max(x.high, y.high)};
  if (y.low < 0) return anything;
  if (tk_is(op, "arith.andi")) return (tk_range){0, y.high};
  if (tk_is(op, "arith.remui") || (tk_is(op, "arith.remsi") && x.low >= 0))
    return (tk_range){0, tk_max(0, x.low < 0 ? y.high - 1 : tk_min(x.high, y.high - 1))};
  if (x.low < 0) return anything;
  if (tk_is(op, "arith.ori") || tk_is(op, "arith.xori"))
    return (tk_range){0, (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)(x.high | y.high | 1)))};
  if (tk_is(op, "arith.divui") || tk_is(op, "arith.divsi") || tk_is(op, "arith.floordivsi"))
    return (tk_range){x.low / tk_max(y.high, 1), x.high / tk_max(y.low, 1)};
  if (tk_is(op, "arith.shrui") || tk_is(op, "arith.shrsi"))
    return (tk_range){x.low >> tk_min(y.high, 63), x.high >> tk_min(y.low, 63)};
  return anything;
}

static tk_range range_of_source(MlirOperation op) {
  if (tk_is(op, "tk.dim") || tk_is(op, "memref.dim") || tk_is(op, "tensor.dim")) return any_extent;
  if (tk_is(op, "tk.workers")) return (tk_range){1, INT32_MAX};
  if (tk_is(op, "gpu.thread_id") || tk_is(op, "gpu.block_id"))
    return tk_has(op, "upper_bound") ? (tk_range){0, tk_integer_of(op, "upper_bound") - 1}
                                     : any_extent;
  return anything;
}

static tk_range range_of_index(MlirValue value, int *fuel) {
  MlirOperation op = tk_definer(value);
  if (!op.ptr) return range_of_argument(value, fuel);
  if (!tk_starts_with(tk_name(op), "arith.")) return range_of_source(op);
  int operands = tk_operand_count(op);
  if (operands < 2)
    return tk_starts_with(tk_name(op), "arith.index_cast") ? range_of_cast(op) : anything;
  tk_range x = range(tk_operand(op, operands - 2), fuel);
  tk_range y = range(tk_operand(op, operands - 1), fuel);
  if (operands == 3) return (tk_range){tk_min(x.low, y.low), tk_max(x.high, y.high)};  // a select
  return range_of_binary(op, x, y);
}

static _Thread_local tk_range_memo *current;

void tk_open_range_memo(tk_range_memo *memo, tk_arena *arena) {
  *memo = (tk_range_memo){arena};
  current = memo;
}

void tk_close_range_memo(void) { current = NULL; }

// It holds for any query that has more fuel left than it took.
typedef struct {
  tk_range range;
  int fuel;
} known_range;

static tk_range range(MlirValue value, int *fuel) {
  tk_range_memo *memo = current;
  const known_range *known = memo ? tk_map_get(&memo->ranges, value.ptr) : NULL;
  if (known && known->fuel < *fuel) {
    *fuel -= known->fuel;
    return known->range;
  }
  int64_t constant;
  if (tk_is_constant(value, &constant)) return (tk_range){constant, constant};
  int before = *fuel;
  if (!tk_is_index(value) || --*fuel <= 0) return anything;
  tk_range found = range_of_index(value, fuel);
  if (memo && *fuel > 0) {
    known_range *kept = TK_NEW(memo->arena, known_range, 1);
    *kept = (known_range){found, before - *fuel};
    tk_map_put(memo->arena, &memo->ranges, value.ptr, kept);
  }
  return found;
}

tk_range tk_range_of(MlirValue index) {
  int fuel = FUEL;
  return range(index, &fuel);
}

static tk_range range_of_integer(MlirValue value, int *fuel);

static tk_range either(tk_range x, tk_range y) {
  return (tk_range){tk_min(x.low, y.low), tk_max(x.high, y.high)};
}

// As if the op's type had no ends.
static tk_range range_of_result(MlirValue value, int *fuel) {
  MlirOperation op = tk_definer(value);
  if (tk_is(op, "scf.if")) {
    int number = (int)mlirOpResultGetResultNumber(value);
    tk_range yes = range_of_integer(tk_operand(mlirBlockGetTerminator(tk_body(op)), number), fuel);
    return either(
        yes, range_of_integer(tk_operand(mlirBlockGetTerminator(tk_block(op, 1)), number), fuel));
  }
  if (!tk_starts_with(tk_name(op), "arith.") || tk_result_count(op) != 1) return anything;
  const char *name = tk_name(op) + strlen("arith.");
  if (tk_equal(name, "constant")) {
    MlirAttribute number = tk_attribute(op, "value");
    if (mlirAttributeIsADenseElements(number) && mlirDenseElementsAttrIsSplat(number))
      number = mlirDenseElementsAttrGetSplatValue(number);
    if (!mlirAttributeIsAInteger(number)) return anything;
    return (tk_range){mlirIntegerAttrGetValueInt(number), mlirIntegerAttrGetValueInt(number)};
  }
  int count = tk_operand_count(op), bits = tk_bit_width(tk_type(tk_operand(op, count - 1)));
  MlirValue last = tk_operand(op, count - 1);
  if (!(mlirTypeIsAInteger(tk_scalar_type(tk_type(last))) || tk_is_index(last)) ||
      tk_equal(name, "cmpi"))
    return anything;
  tk_range x = range_of_integer(tk_operand(op, count == 3), fuel);
  bool is_unsigned = tk_equal(name, "extui") || tk_equal(name, "index_castui") ||
                     tk_equal(name, "shrui") || tk_equal(name, "divui");
  if (x.low < 0 && is_unsigned) x = bits < 63 ? (tk_range){0, (INT64_C(1) << bits) - 1} : anything;
  if (count == 1) return x;
  tk_range y = range_of_integer(tk_operand(op, count - 1), fuel);
  if (count == 3) return either(x, y);
  if (tk_equal(name, "andi") && x.low >= 0 && y.low < 0) return (tk_range){0, x.high};
  if (tk_equal(name, "shrsi") && y.low >= 0 && y.low < bits)
    return (tk_range){tk_min(x.low >> y.low, 0), tk_max(x.high >> y.low, 0)};
  return range_of_binary(op, x, y);
}

static tk_range range_of_integer(MlirValue value, int *fuel) {
  int bits = tk_bit_width(tk_type(value));
  if (tk_is_index(value)) return range(value, fuel);
  tk_range all = {INT64_MIN >> (64 - bits), INT64_MAX >> (64 - bits)};
  tk_range found = --*fuel > 0 ? range_of_result(value, fuel) : anything;
  return found.low >= all.low && found.high <= all.high ? found : all;
}

tk_range tk_range_of_integer(MlirValue value) { return range_of_integer(value, &(int){FUEL}); }

tk_range tk_range_of_linear(tk_linear form) {
  tk_range sum = {form.constant, form.constant};
  TK_EACH (term, form.terms) {
    tk_range part = tk_product_of_ranges(tk_range_of(term.value),
                                         (tk_range){term.coefficient, term.coefficient});
    sum = add(sum, part);
  }
  return sum;
}

bool tk_fits_statically(MlirValue index, MlirValue memref, int dimension) {
  tk_range found = tk_range_of(index);
  return found.low >= 0 && found.high < tk_static_extent(memref, dimension);
}

bool tk_loads_within_bounds(MlirOperation op) {
  bool fits = tk_is(op, "memref.load");
  for (int d = 0; fits && d + 1 < tk_operand_count(op); d++)
    fits = tk_fits_statically(tk_operand(op, 1 + d), tk_operand(op, 0), d);
  return fits;
}

MlirValue tk_at_least_zero(tk_builder *b, MlirValue index) {
  return tk_range_of(index).low >= 0 ? index : index_max(b, index, arith_index(b, 0));
}

MlirValue tk_unclamped(MlirValue index) {
  MlirOperation op = tk_definer(index);
  bool clamps = tk_is(op, "arith.maxsi") && tk_is_constant_equal(tk_operand(op, 1), 0);
  return clamps ? tk_operand(op, 0) : index;
}

bool tk_is_loop_index(MlirValue value) {
  MlirOperation owner = tk_argument_owner(value);
  return tk_is(owner, "tk.for") || (tk_is(owner, "tk.compute") && tk_range_of(value).low >= 0) ||
         (tk_is(owner, "scf.for") && tk_range_of(value).low >= -TK_FAR);
}

static bool is_tame(MlirValue value, int *fuel) {
  int64_t constant;
  if (tk_is_constant(value, &constant))
    return constant > -(TK_FAR >> 20) && constant < TK_FAR >> 20;
  MlirOperation op = tk_definer(value);
  // Sums are long, and the range of each partial sum would take quadratic time.
  if (tk_is(op, "arith.addi") && --*fuel > 0 && is_tame(tk_operand(op, 0), fuel) &&
      is_tame(tk_operand(op, 1), fuel))
    return true;
  if (tk_is_loop_index(value)) return true;
  tk_range range = tk_range_of(value);
  if (range.low >= -TK_FAR && range.high <= TK_FAR) return true;
  if (!tk_starts_with(tk_name(op), "arith.") || tk_operand_count(op) < 2 ||
      tk_is(op, "arith.shli") || --*fuel < 0)
    return false;
  for (int i = tk_is(op, "arith.select"); i < tk_operand_count(op); i++)
    if (!is_tame(tk_operand(op, i), fuel)) return false;
  return true;
}

bool tk_is_tame(MlirValue index) { return is_tame(index, &(int){FUEL}); }

static bool is_natural(MlirValue index, int *fuel) {
  MlirOperation op = tk_definer(index);
  if (--*fuel < 0) return false;
  if (tk_is(op, "arith.divui") || tk_is(op, "arith.remui"))
    if (is_natural(tk_operand(op, 0), fuel)) return true;
  if (tk_is(op, "arith.addi") || tk_is(op, "arith.muli"))
    if (is_natural(tk_operand(op, 0), fuel) && is_natural(tk_operand(op, 1), fuel)) return true;
  return tk_range_of(index).low >= 0 && tk_is_tame(index);
}

bool tk_is_natural(MlirValue index) { return is_natural(index, &(int){FUEL}); }
