// Divides the lanes of a vector by one scalar in three instructions each, where a GPU's IEEE
// division takes ten. The results are the same, bit for bit.
//   %x / broadcast(%y)  =>  %r = 1 / %y;  %q = %x * %r;  fma(fma(%q, -%y, %x), %r, %q)
// With a correctly rounded %r, that one correction gives the correctly rounded quotient, as long as
// nothing leaves the normal range on the way. An overflow or an infinity ends in NaN, and an
// underflow in a result that is too small, so one test of the results finds both. A vector that
// fails it is divided as before.
#include "passes/passes.h"

// On the division that is left, so that a second run passes it by.
#define SLOW_PATH "slow_path"

enum { FEWEST_LANES = 4, FEWEST_QUOTIENTS = 16 };  // that repay the test, and the reciprocal

// A quotient passes if it is at least `least_dividend / |y| + |y| / most_divisor`. By the first
// term the remainder is exact. By the second, none passes where 1 / y is a denormal. And the sum is
// never below 2^-110, so the quotient is normal.
static const double least_dividend = 0x1p-100, most_divisor = 0x1p122;

typedef struct {
  MlirValue negated, reciprocal, least;
} divisor;

static MlirValue fused(tk_builder *b, MlirValue x, MlirValue y, MlirValue z) {
  return TK_VALUE(b, tk_type(x), "math.fma", TK_VALUES(x, y, z));
}

static MlirValue unary(tk_builder *b, const char *name, MlirValue x) {
  return TK_VALUE(b, tk_type(x), name, TK_VALUES(x));
}

// Where the scalar is made, so that all the vectors which it divides share this.
static divisor prepare(tk_builder *b, MlirValue scalar) {
  MlirType f32 = mlirF32TypeGet(b->context);
  tk_move_after_value(b, scalar);
  MlirValue y = tk_as_float(b, scalar, f32), one = arith_float(b, f32, 1);
  divisor d = {unary(b, "arith.negf", y)};
  d.reciprocal = tk_binary(b, "arith.divf", one, y);
  MlirValue size = unary(b, "math.absf", y);
  MlirValue floor = tk_binary(b, "arith.mulf", size, arith_float(b, f32, 1 / most_divisor));
  size = unary(b, "math.absf", d.reciprocal);
  d.least = fused(b, size, arith_float(b, f32, least_dividend), floor);
  return d;
}

// Chips with a minimum that keeps NaN need only one comparison.
static MlirValue are_large_enough(tk_run *run, MlirValue quotients, MlirValue least) {
  tk_builder *b = &run->builder;
  bool has_minimum = run->target.backend == TK_CUDA && run->target.version >= 70;
  MlirValue sizes = unary(b, "math.absf", quotients), smallest = {0}, all = {0};
  for (int64_t lane = 0; lane < tk_lanes(tk_type(sizes)); lane++) {
    MlirValue size = vector_extract(b, sizes, lane);
    if (has_minimum)
      smallest = lane ? tk_binary(b, "arith.minimumf", smallest, size) : size;
    else
      all = tk_and(b, all, arith_cmpf(b, TK_OGE, size, least));
  }
  return has_minimum ? arith_cmpf(b, TK_OGE, smallest, least) : all;
}

// f16 and bf16 are divided in f32 anyway.
static void share(tk_run *run, MlirOperation op, MlirValue scalar) {
  tk_builder *b = &run->builder;
  MlirType type = tk_type(tk_result(op, 0));
  divisor d = prepare(b, scalar);
  tk_move_before(b, op);
  MlirValue x = tk_as_float(b, tk_operand(op, 0), tk_type(d.reciprocal));
  MlirValue reciprocal = vector_broadcast(b, tk_lanes(type), d.reciprocal);
  MlirValue negated = vector_broadcast(b, tk_lanes(type), d.negated);
  MlirValue guess = tk_binary(b, "arith.mulf", x, reciprocal);
  MlirValue quotients = fused(b, fused(b, guess, negated, x), reciprocal, guess);
  MlirOperation branch = scf_if(b, are_large_enough(run, quotients, d.least), TK_TYPES(tk_type(x)));
  scf_yield(b, TK_VALUES(quotients));
  scf_else(b, branch);
  MlirValue divisors = vector_broadcast(b, tk_lanes(type), tk_operand(tk_definer(d.negated), 0));
  MlirValue slow = tk_binary(b, "arith.divf", x, divisors);
  tk_set(tk_definer(slow), SLOW_PATH, mlirUnitAttrGet(b->context));
  scf_yield(b, TK_VALUES(slow));
  tk_move_after(b, branch);
  tk_replace(b, op, TK_VALUES(tk_as_float(b, tk_result(branch, 0), tk_scalar_type(type))));
}

// The scalar by which the op divides a vector of floats, if it must do so exactly; else null.
static MlirValue scalar_divisor(tk_builder *b, MlirOperation op) {
  MlirType type = tk_type(tk_result(op, 0));
  MlirOperation spread = tk_definer(tk_operand(op, 1));
  bool suits = tk_is(spread, "vector.broadcast") && !tk_lanes(tk_type(tk_operand(spread, 0))) &&
               tk_lanes(type) >= FEWEST_LANES &&
               (tk_bit_width(type) == 16 || tk_bit_width(type) == 32) && !tk_has(op, SLOW_PATH) &&
               tk_attribute(op, "fastmath").ptr == tk_parse_attr(b, "#arith.fastmath<none>").ptr;
  return suits ? tk_operand(spread, 0) : (MlirValue){0};
}

static bool share_reciprocals(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  if (run->target.backend != TK_CUDA && run->target.backend != TK_ROCM) return true;
  tk_ops divisions = tk_collect(b->arena, kernel, "arith.divf");
  tk_values divisors = {0};
  int64_t *quotients = TK_NEW(b->arena, int64_t, divisions.count);
  TK_EACH (op, divisions) {
    TK_PUSH(b->arena, divisors, scalar_divisor(b, op));
    quotients[tk_position(divisors, TK_AT(divisors, op_at))] += tk_lanes(tk_type(tk_result(op, 0)));
  }
  for (int i = 0; i < divisions.count; i++)
    if (TK_AT(divisors, i).ptr &&
        quotients[tk_position(divisors, TK_AT(divisors, i))] >= FEWEST_QUOTIENTS)
      share(run, TK_AT(divisions, i), TK_AT(divisors, i));
  return true;
}

const tk_pass tk_share_reciprocals_pass = {
    .name = "tk-share-reciprocals",
    .summary = "Divide a vector by one scalar through its reciprocal, with the same results",
    .default_target = "cuda",
    .on_kernel = share_reciprocals};
