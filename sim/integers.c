// Integer arithmetic. Where LLVM leaves the result open, so does a GPU: nothing here traps.
#include "sim/lanewise.h"

#define BITS (in->type.bits)
#define WRAP(value) ((uint64_t)(value) & UINT64_MAX >> (64 - BITS))
#define SIGNED(value) sim_signed(value, BITS)

static uint64_t quotient(int64_t a, int64_t b) {
  if (b == -1) return -(uint64_t)a;
  return b ? (uint64_t)(a / b) : UINT64_MAX;
}

// The middle of `high` and `low` joined, `shift` bits from the top.
static uint64_t funnel(uint64_t high, uint64_t low, uint64_t shift, int bits) {
  if (shift == 0 || shift == (uint64_t)bits) return shift ? low : high;
  return high << shift | low >> (bits - shift);
}

SIM_LANEWISE(sim_move, a)
SIM_LANEWISE(sim_select, (b & -a) | (c & (a - 1)))
SIM_LANEWISE(sim_index, a + (uint64_t)SIGNED(b) * (uint64_t)in->number)
SIM_LANEWISE(sim_add, WRAP(a + b))
SIM_LANEWISE(sim_sub, WRAP(a - b))
SIM_LANEWISE(sim_mul, WRAP((a) * (b)))
SIM_LANEWISE(sim_umul_high, (uint64_t)((__uint128_t)a * b >> 64))
SIM_LANEWISE(sim_smul_high, (uint64_t)((__int128_t)(int64_t)a * (int64_t)b >> 64))
SIM_LANEWISE(sim_udiv, WRAP(b ? a / b : UINT64_MAX))
SIM_LANEWISE(sim_sdiv, WRAP(quotient(SIGNED(a), SIGNED(b))))
SIM_LANEWISE(sim_urem, b ? a % b : a)
SIM_LANEWISE(sim_srem, WRAP(a - quotient(SIGNED(a), SIGNED(b)) * b))
SIM_LANEWISE(sim_and, (a) & (b))
SIM_LANEWISE(sim_or, a | b)
SIM_LANEWISE(sim_xor, a ^ b)
SIM_LANEWISE(sim_shl, b < BITS ? WRAP(a << b) : 0)
SIM_LANEWISE(sim_lshr, b < BITS ? a >> b : 0)
SIM_LANEWISE(sim_ashr, WRAP(SIGNED(a) >> (b < 63 ? b : 63)))
// The low two bits of `are_signed` are for the bytes of `a` and of `b`.
static uint64_t dot_of_bytes(uint64_t a, uint64_t b, int64_t are_signed) {
  int64_t sum = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    int64_t x = (uint8_t)(a >> shift), y = (uint8_t)(b >> shift);
    sum += (are_signed & 1 ? (x ^ 128) - 128 : x) * (are_signed & 2 ? (y ^ 128) - 128 : y);
  }
  return (uint64_t)sum;
}

SIM_LANEWISE(sim_dp4a, WRAP(c + dot_of_bytes(a, b, in->number)))
SIM_LANEWISE(sim_fshl, WRAP(funnel(a, b, c % BITS, BITS)))
SIM_LANEWISE(sim_fshr, WRAP(funnel(a, b, BITS - c % BITS, BITS)))
SIM_LANEWISE(sim_smin, SIGNED(a) < SIGNED(b) ? a : b)
SIM_LANEWISE(sim_smax, SIGNED(a) > SIGNED(b) ? a : b)
SIM_LANEWISE(sim_umin, a < b ? a : b)
SIM_LANEWISE(sim_umax, a > b ? a : b)
SIM_LANEWISE(sim_abs, SIGNED(a) < 0 ? WRAP(-a) : a)
SIM_LANEWISE(sim_ctlz, (uint64_t)(a ? __builtin_clzll(a) - (64 - BITS) : BITS))
SIM_LANEWISE(sim_cttz, (uint64_t)(a ? __builtin_ctzll(a) : BITS))
SIM_LANEWISE(sim_ctpop, (uint64_t)__builtin_popcountll(a))
SIM_LANEWISE(sim_eq, a == b)
SIM_LANEWISE(sim_ne, a != b)
SIM_LANEWISE(sim_ult, a < b)
SIM_LANEWISE(sim_ule, a <= b)
SIM_LANEWISE(sim_slt, SIGNED(a) < SIGNED(b))
SIM_LANEWISE(sim_sle, SIGNED(a) <= SIGNED(b))
SIM_LANEWISE(sim_trunc, (a)&sim_mask(in->to.bits))
SIM_LANEWISE(sim_sext, (uint64_t)SIGNED(a) & sim_mask(in->to.bits))
