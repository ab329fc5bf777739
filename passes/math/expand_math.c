// Replaces each math op that is not an instruction of the target, and arith.remf, with arithmetic
// that works on whole vectors and calls nothing. Small floats are computed in f32.
//   math.exp %x : vector<8xf32>   =>   a clamp, a range reduction, a polynomial and a scaling
#include "capi/elements.h"
#include "passes/math/functions.h"
#include "passes/passes.h"

static term copy_sign(term x, term y) { return tk_with_sign_of(tk_abs(x), y); }
static term is_nan(term x) { return unordered(x, x); }
static term is_infinite(term x) { return eq(tk_abs(x), INFINITY); }
static term is_finite(term x) { return lt(tk_abs(x), INFINITY); }

static term clamp(term x, term low, term high) {
  return tk_apply("arith.maximumf", TK_TERMS(tk_apply("arith.minimumf", TK_TERMS(x, high)), low));
}

static term unfused(term x, term y, term z) { return add(mul(x, y), z); }

// Where an op is left for the target's own lowering.
enum {
  LIBRARY = 1 << 0,   // a GPU with a math library
  CPU = 1 << 1,       // any CPU
  ROUNDING = 1 << 2,  // a CPU that can round
  FMA = 1 << 3,       // a CPU that can fuse
  SHADER = 1 << 4,    // any other GPU
  ROUGHLY = 1 << 5,   // the same, in f32 and with fastmath<afn>
};

typedef struct {
  const char *op;
  unsigned native;
  term (*unary)(term);
  term (*binary)(term, term);
  term (*ternary)(term, term, term);
} expansion;

static const expansion expansions[] = {
    {"math.exp", LIBRARY | ROUGHLY, tk_exp},
    {"math.exp2", LIBRARY, tk_exp2},
    {"math.expm1", LIBRARY, tk_expm1},
    {"math.sinh", LIBRARY, tk_sinh},
    {"math.cosh", LIBRARY, tk_cosh},
    {"math.tanh", LIBRARY, tk_tanh},
    {"math.log", LIBRARY | ROUGHLY, tk_log},
    {"math.log2", LIBRARY | ROUGHLY, tk_log2},
    {"math.log10", LIBRARY | ROUGHLY, tk_log10},
    {"math.log1p", LIBRARY, tk_log1p},
    {"math.asinh", LIBRARY, tk_asinh},
    {"math.acosh", LIBRARY, tk_acosh},
    {"math.atanh", LIBRARY, tk_atanh},
    {"math.erf", LIBRARY, tk_erf},
    {"math.erfc", LIBRARY, tk_erfc},
    {"math.sin", LIBRARY | ROUGHLY, tk_sin},
    {"math.cos", LIBRARY | ROUGHLY, tk_cos},
    {"math.tan", LIBRARY, tk_tan},
    {"math.asin", LIBRARY, tk_asin},
    {"math.acos", LIBRARY, tk_acos},
    {"math.atan", LIBRARY, tk_atan},
    {"math.atan2", LIBRARY, .binary = tk_atan2},
    {"math.sqrt", LIBRARY | CPU | ROUGHLY, tk_sqrt},
    {"math.rsqrt", LIBRARY | ROUGHLY, tk_rsqrt},
    {"math.cbrt", LIBRARY, tk_cbrt},
    {"math.powf", LIBRARY, .binary = tk_powf},
    {"math.fpowi", 0, .binary = tk_fpowi},
    {"math.floor", LIBRARY | ROUNDING | ROUGHLY, tk_floor},
    {"math.ceil", LIBRARY | ROUNDING | ROUGHLY, tk_ceil},
    {"math.trunc", ROUNDING, tk_trunc},
    {"math.roundeven", LIBRARY | ROUNDING, tk_roundeven},
    {"math.round", LIBRARY, tk_round},
    {"arith.remf", LIBRARY, .binary = tk_remf},
    {"math.fma", LIBRARY | FMA | SHADER, .ternary = unfused},
    {"math.copysign", LIBRARY | CPU, .binary = copy_sign},
    {"math.clampf", 0, .ternary = clamp},
    {"math.isnan", 0, is_nan},
    {"math.isinf", 0, is_infinite},
    {"math.isfinite", 0, is_finite},
    {"math.absi", CPU, tk_absi},
    {"math.ctpop", CPU, tk_ctpop},
    {"math.ctlz", CPU, tk_ctlz},
    {"math.cttz", CPU, tk_cttz},
    {"math.ipowi", 0, .binary = tk_ipowi},
};

static const expansion *find_expansion(MlirOperation op) {
  const char *name = tk_name(op);
  for (int i = 0; i < TK_COUNT(expansions); i++)
    if (name[0] == expansions[i].op[0] && tk_equal(name, expansions[i].op)) return &expansions[i];
  return NULL;
}

// Where a vendor's function breaks a promise of tk's.
static bool has_flaw(const tk_target *target, MlirOperation op) {
  static const struct {
    const char *op;
    tk_backend backend;
    bool in_f32;  // as well as in f64
  } flaws[] = {
      // It shifts by more than the width, which PTX defines and LLVM takes as unreachable.
      {"math.powf", TK_CUDA},
      // In release 5.2, these lose the sign of a zero.
      {"math.expm1", TK_ROCM, true},
      {"math.log1p", TK_ROCM},
      // These are off by hundreds of ULP where a huge argument is nearly a multiple of pi/2.
      {"math.sin", TK_ROCM},
      {"math.cos", TK_ROCM},
      {"math.sincos", TK_ROCM},
      {"math.tan", TK_ROCM},
  };
  for (int i = 0; i < TK_COUNT(flaws); i++)
    if (flaws[i].backend == target->backend && tk_is(op, flaws[i].op))
      return flaws[i].in_f32 || tk_bit_width(tk_type(tk_operand(op, 0))) == 64;
  return false;
}

static bool is_native(const tk_target *target, MlirOperation op, unsigned where) {
  if (tk_has_math_library(target)) return where & LIBRARY && !has_flaw(target, op);
  if (tk_is_shader(target)) {
    bool may_be_rough = tk_bit_width(tk_type(tk_operand(op, 0))) <= 32 && tk_allows(op, "afn");
    return where & (may_be_rough ? SHADER | ROUGHLY : SHADER);
  }
  return where &
         (CPU | (tk_rounds_natively(target) ? ROUNDING : 0) | (tk_has_fma(target) ? FMA : 0));
}

static term widened_operand(tk_run *run, MlirOperation op, int i) {
  return tk_widen_small_float(tk_input(run, tk_operand(op, i)));
}

static void replace_and_narrow(MlirOperation op, tk_terms results) {
  TK_EACH (result, results) {
    MlirType type = tk_scalar_type(tk_type(tk_result(op, result_at)));
    results.items[result_at] = tk_cast("arith.truncf", result, type);
  }
  tk_replace_with_terms(op, results);
}

// The same op, with its flags, on operands that are f32 if they were narrower.
static term native_in_f32(tk_run *run, MlirOperation op) {
  tk_builder *b = &run->builder;
  tk_move_before(b, op);
  tk_values operands = tk_operands(b->arena, op, 0);
  for (int i = 0; i < operands.count; i++)
    operands.items[i] = tk_emit_term(widened_operand(run, op, i));
  MlirType type = tk_type_like(tk_type(tk_result(op, 0)), mlirF32TypeGet(b->context));
  MlirOperation wide = tk_emit_like(b, op, operands, TK_TYPES(type));
  return tk_input(run, tk_result(wide, 0));
}

static void expand(tk_run *run, MlirOperation op, const expansion *how) {
  if (is_native(&run->target, op, how->native)) {
    if (tk_is_small_float(tk_type(tk_operand(op, 0))))
      replace_and_narrow(op, TK_TERMS(native_in_f32(run, op)));
    return;
  }
  term x[3] = {0};
  for (int i = 0; i < tk_operand_count(op); i++) x[i] = widened_operand(run, op, i);
  term (*unary)(term) = how->unary;
  if (tk_has(op, TK_WEIGHT) && (unary == tk_exp || unary == tk_exp2))
    unary = unary == tk_exp ? tk_exp_of_weight : tk_exp2_of_weight;
  term result = unary         ? unary(x[0])
                : how->binary ? how->binary(x[0], x[1])
                              : how->ternary(x[0], x[1], x[2]);
  replace_and_narrow(op, TK_TERMS(result));
}

static void expand_sincos(tk_run *run, MlirOperation op) {
  term x = widened_operand(run, op, 0);
  if (is_native(&run->target, op, LIBRARY | ROUGHLY))
    replace_and_narrow(
        op, TK_TERMS(tk_apply("math.sin", TK_TERMS(x)), tk_apply("math.cos", TK_TERMS(x))));
  else
    replace_and_narrow(op, tk_sincos(x));
}

// What is normal depends on the type from before the widening.
static void expand_isnormal(tk_run *run, MlirOperation op) {
  term x = tk_input(run, tk_operand(op, 0)), a = tk_abs(tk_widen_small_float(x));
  int bias = tk_element_bias(tk_element_of(tk_type_of(x)));
  tk_replace_with_terms(op, TK_TERMS(bit_and(ge(a, ldexp(1, 1 - bias)), lt(a, INFINITY))));
}

static bool expand_math(tk_run *run, MlirOperation kernel) {
  tk_ops ops = tk_collect(run->builder.arena, kernel, NULL);
  TK_EACH (op, ops) {
    const expansion *how = find_expansion(op);
    if (how)
      expand(run, op, how);
    else if (tk_is(op, "math.sincos"))
      expand_sincos(run, op);
    else if (tk_is(op, "math.isnormal"))
      expand_isnormal(run, op);
  }
  return true;
}

const tk_pass tk_expand_math_pass = {.name = "tk-expand-math",
                                     .summary = "Expand math functions into arithmetic",
                                     .on_kernel = expand_math};
