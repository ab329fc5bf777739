// exp and the functions made of it. Each writes x = n ln 2 + r, so that e^x = 2^n e^r.
#include "passes/math/functions.h"

typedef struct {
  tk_nearest n;
  term head;  // x less the first part of n ln 2, exactly
  term r;
} reduced;

static reduced reduce(term x, int offset) {
  const double *ln2 = tk_constants_for(x)->ln2;
  tk_nearest n = tk_nearest_to_product(x, M_LOG2E, offset);
  term head = mad(n.value, -ln2[0], x);
  return (reduced){n, head, mad(n.value, -ln2[1], head)};
}

// e^r - 1 - r + addend
static term series_plus(term r, term addend) {
  return mad(mul(r, r), tk_evaluate(&tk_constants_for(r)->exp, r), addend);
}

static term small_expm1(term r) { return series_plus(r, r); }

// A scale is n + 2 bias, and is applied as two factors: then the last product overflows, or rounds
// to a denormal, just as the true result does.
static int scale_offset(term x) { return 2 * tk_exponent_bias(x); }
static term first_factor(term scale) { return tk_from_exponent_field(shr(scale, 1)); }
static term second_factor(term scale) { return tk_from_exponent_field(sub(scale, shr(scale, 1))); }

term tk_scale(term x, term scale) { return mul(mul(x, first_factor(scale)), second_factor(scale)); }

// 2^n e^r
static term scaled_exp(term r, term scale) {
  term first = first_factor(scale);
  return mul(mad(small_expm1(r), first, first), second_factor(scale));
}

// At the lower limit the factors are 0. So exp(-inf), which a masked softmax is full of, does not
// underflow, which is slow on some CPUs.
static double exp_limit(term x) { return scale_offset(x) * M_LN2; }
static term within(term x, double limit) { return tk_at_most(tk_at_least(x, -limit), limit); }

term tk_exp(term x) {
  reduced parts = reduce(within(x, exp_limit(x)), scale_offset(x));
  return scaled_exp(parts.r, parts.n.bits);
}

term tk_exp2(term x) {
  x = within(x, scale_offset(x));
  tk_nearest n = tk_nearest_to_product(x, 1, scale_offset(x));
  return scaled_exp(mul(sub(x, n.value), M_LN2), n.bits);
}

// The exponent field runs down to 0, which makes the result 0 and never a denormal.
term tk_exp2_of_weight(term x) {
  int bias = tk_exponent_bias(x);
  x = tk_at_least(x, -bias);
  tk_nearest n = tk_nearest_to_product(x, 1, bias);
  term r = sub(x, n.value), power = tk_from_exponent_field(n.bits);
  const tk_polynomial *p = &tk_constants_for(x)->erf_exp2;
  term sum = tk_real(x, p->coefficients[p->count - 1]);
  for (int i = p->count - 2; i >= 0; i--) sum = mad(sum, r, p->coefficients[i]);
  return mul(mad(sum, r, 1), power);
}

term tk_exp_of_weight(term x) { return tk_exp2_of_weight(mul(x, M_LOG2E)); }

tk_unscaled tk_precise_exp(tk_pair x) {
  double limit = exp_limit(x.hi);
  reduced parts = reduce(within(x.hi, limit), scale_offset(x.hi));
  term lo = pick(lt(tk_abs(x.hi), limit), x.lo, 0);
  tk_pair r = tk_exact_sum(parts.head, mad(parts.n.value, -tk_constants_for(lo)->ln2[1], lo));
  tk_pair linear = tk_ordered_sum(tk_real(lo, 1), r.hi);
  term rest = series_plus(r.hi, mad(r.lo, linear.hi, linear.lo));
  return (tk_unscaled){{linear.hi, rest}, parts.n.bits};
}

// With h = 2^(n - 1), which cannot overflow: e^x - 1 = 2 (h - 1/2 + h r + h (e^r - 1 - r)). Where
// the first terms cancel, their sum is exact.
term tk_expm1(term x) {
  int bits = tk_fraction_bits(x), bias = tk_exponent_bias(x);
  term limited = tk_at_most(tk_at_least(x, -(bits + 4) * M_LN2), (bias + 1.25) * M_LN2);
  reduced parts = reduce(limited, bias - 1);
  term h = tk_from_exponent_field(parts.n.bits);
  term rest = series_plus(parts.r, mul(parts.n.value, -tk_constants_for(x)->ln2[1]));
  term half = mad(h, rest, mad(h, parts.head, sub(h, 0.5)));
  return pick(lt(tk_abs(x), ldexp(1, -bits - 2)), x, add(half, half));
}

// e^|x| / 2, which is finite for a while after e^|x| is not.
static term half_exp(term x) {
  reduced parts = reduce(tk_at_most(tk_abs(x), exp_limit(x)), scale_offset(x) - 1);
  return scaled_exp(parts.r, parts.n.bits);
}

term tk_cosh(term x) {
  term h = half_exp(x);
  return add(h, divide(0.25, h));
}

term tk_sinh(term x) {
  term a = tk_abs(x), h = half_exp(x);
  term small = add(a, tk_odd_tail(&tk_constants_for(x)->sinh, a));
  return tk_with_sign_of(pick(lt(a, 1), small, sub(h, divide(0.25, h))), x);
}

// tanh a = t / (t + 2), where t = e^(2 a) - 1 = 2^n (e^r - 1) + (2^n - 1).
term tk_tanh(term x) {
  double limit = (tk_fraction_bits(x) + 5) * M_LN2 / 2;  // from here on t + 2 rounds to t
  term a = tk_at_most(tk_abs(x), limit);
  reduced parts = reduce(add(a, a), tk_exponent_bias(x));
  term power = tk_from_exponent_field(parts.n.bits);
  term t = mad(power, small_expm1(parts.r), sub(power, 1));
  term result = divide(t, add(t, 2));
  // A shader's quotient could miss 1, or pass it.
  if (tk_is_shader(tk_target_of(x))) result = pick(ge(a, limit), 1, tk_at_most(result, 1));
  return tk_with_sign_of(result, x);
}
