#include "sim/fp8.h"

#include "sim/lanewise.h"

#include <math.h>

enum { SIGN = 0x80, NOT_A_NUMBER = 0x7f, E4M3_MOST = 0x7e, E5M2_MOST = 0x7b };
static const sim_type half = {16, 10}, single = {32, 23};

static double decoded(uint64_t code, bool is_e4m3) {
  if (!is_e4m3) return sim_to_double(code << 8, half);
  if ((code & NOT_A_NUMBER) == NOT_A_NUMBER) return NAN;
  return 256 * sim_to_double((code & SIGN) << 8 | (code & NOT_A_NUMBER) << 7, half);
}

// To nearest even, and to the largest number if there is none nearer.
static uint64_t saturated(uint64_t bits, bool is_e4m3) {
  double x = sim_to_double(bits, single);
  if (isnan(x)) return NOT_A_NUMBER;
  uint64_t code = 0, most = is_e4m3 ? E4M3_MOST : E5M2_MOST;
  for (uint64_t step = SIGN / 2; step; step /= 2)
    if (code + step <= most && decoded(code + step, is_e4m3) <= fabs(x)) code += step;
  double tie = code < most ? (decoded(code, is_e4m3) + decoded(code + 1, is_e4m3)) / 2 : NAN;
  code += fabs(x) > tie || (fabs(x) == tie && code % 2);
  return signbit(x) ? code | SIGN : code;
}

static sim_step to_pair, from_pair;
SIM_LANEWISE(to_pair, saturated(a, in->number) << 8 | saturated(b, in->number))
SIM_LANEWISE(from_pair, sim_from_double(decoded(a >> in->number & UINT8_MAX, true), half))

bool sim_translate_fp8_call(sim_translator *t, const char *name, const sim_value *arguments,
                            sim_value *result) {
  bool is_e4m3 = strcmp(name, "llvm.nvvm.ff.to.e4m3x2.rn") == 0;
  if (is_e4m3 || strcmp(name, "llvm.nvvm.ff.to.e5m2x2.rn") == 0) {
    *result = sim_emit_each(t, (sim_instruction){to_pair, .number = is_e4m3}, arguments, 2);
    return true;
  }
  if (strcmp(name, "llvm.nvvm.e4m3x2.to.f16x2.rn") != 0) return false;
  *result = (sim_value){0};
  for (int shift = 0; shift <= 8; shift += 8)
    sim_append(t, result,
               sim_emit_each(t, (sim_instruction){from_pair, .number = shift}, arguments, 1));
  return true;
}
