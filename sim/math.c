// The functions of libdevice, of OCML and of LLVM's float intrinsics, from the C library.
#include "sim/translate.h"

#include <math.h>

static double reciprocal(double x) { return 1 / x; }
static double rsqrt_of(double x) { return 1 / sqrt(x); }
static double quotient(double a, double b) { return a / b; }
static double is_nan(double x) { return isnan(x) != 0; }
static double is_infinite(double x) { return isinf(x) != 0; }
static double is_finite(double x) { return isfinite(x) != 0; }
static double has_sign(double x) { return signbit(x) != 0; }
static double scale(double x, double power) { return ldexp(x, (int)fmax(fmin(power, 1e4), -1e4)); }

// The C library's double forms of these can be several ULP off.
static double sine(double x) { return (double)sinl(x); }
static double cosine(double x) { return (double)cosl(x); }
static double tangent(double x) { return (double)tanl(x); }
static double cube_root(double x) { return (double)cbrtl(x); }

// A signaling NaN counts as any other.
static double max_number(double a, double b) {
  return isnan(a) ? b : isnan(b) ? a : sim_maximum(a, b);
}
static double min_number(double a, double b) { return -max_number(-a, -b); }

static const struct {
  const char *name;
  double (*function)(double);
} unary[] = {
    {"acos", acos},        {"acosh", acosh},       {"asin", asin},
    {"asinh", asinh},      {"atan", atan},         {"atanh", atanh},
    {"cbrt", cube_root},   {"ceil", ceil},         {"cos", cosine},
    {"cosh", cosh},        {"erf", erf},           {"erfc", erfc},
    {"exp", exp},          {"exp10", exp10},       {"exp2", exp2},
    {"ex2", exp2},         {"expm1", expm1},       {"floor", floor},
    {"log", log},          {"log10", log10},       {"log1p", log1p},
    {"log2", log2},        {"lg2", log2},          {"rint", rint},
    {"nearbyint", rint},   {"roundeven", rint},    {"round", round},
    {"rsqrt", rsqrt_of},   {"rsq", rsqrt_of},      {"rcp", reciprocal},
    {"sin", sine},         {"sinh", sinh},         {"sqrt", sqrt},
    {"tan", tangent},      {"tanh", tanh},         {"trunc", trunc},
    {"isnan", is_nan},     {"isinf", is_infinite}, {"isfinite", is_finite},
    {"finite", is_finite}, {"signbit", has_sign},
};

static const struct {
  const char *name;
  double (*function)(double, double);
} binary[] = {
    {"atan2", atan2},
    {"fmod", fmod},
    {"remainder", remainder},
    {"hypot", hypot},
    {"pow", pow},
    {"powi", pow},
    {"pown", pow},
    {"ldexp", scale},
    {"fdivide", quotient},
    {"div", quotient},
    {"fmax", max_number},
    {"maxnum", max_number},
    {"maximumnum", max_number},
    {"maximum", sim_maximum},
    {"fmin", min_number},
    {"minnum", min_number},
    {"minimumnum", min_number},
    {"minimum", sim_minimum},
};

static const struct {
  const char *name;
  int operand_count;
  sim_step *step;
} direct[] = {{"fabs", 1, sim_fabs}, {"copysign", 2, sim_copysign}, {"fadd", 2, sim_fadd},
              {"fmul", 2, sim_fmul}, {"fma", 3, sim_fma},           {"fmuladd", 3, sim_fma}};

bool sim_find_math(const char *name, int operand_count, sim_instruction *in) {
  *in = (sim_instruction){0};
  for (int i = 0; i < TK_COUNT(unary) && operand_count == 1; i++)
    if (strcmp(unary[i].name, name) == 0)
      *in = (sim_instruction){sim_unary, .unary = unary[i].function};
  for (int i = 0; i < TK_COUNT(binary) && operand_count == 2; i++)
    if (strcmp(binary[i].name, name) == 0)
      *in = (sim_instruction){sim_binary, .binary = binary[i].function};
  for (int i = 0; i < TK_COUNT(direct); i++)
    if (direct[i].operand_count == operand_count && strcmp(direct[i].name, name) == 0)
      in->step = direct[i].step;
  return in->step;
}
