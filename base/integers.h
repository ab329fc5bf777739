// Integer arithmetic that C lacks.
#ifndef TK_BASE_INTEGERS_H
#define TK_BASE_INTEGERS_H

#include <stdint.h>

static inline int64_t tk_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t tk_max(int64_t a, int64_t b) { return a > b ? a : b; }

// Orders int64_t for qsort.
static inline int tk_compare_integers(const void *a, const void *b) {
  int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
  return (x > y) - (x < y);
}

// These two take a positive divisor.
static inline int64_t tk_floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }
static inline int64_t tk_ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0); }

static inline int64_t tk_saturating_add(int64_t a, int64_t b) {
  int64_t sum;
  if (!__builtin_add_overflow(a, b, &sum)) return sum;
  return a < 0 ? INT64_MIN : INT64_MAX;
}

static inline int64_t tk_saturating_mul(int64_t a, int64_t b) {
  int64_t product;
  if (!__builtin_mul_overflow(a, b, &product)) return product;
  return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
}

// The least power of two that is `a` or more, for `a` up to 2^62.
static inline int64_t tk_power_of_two_above(int64_t a) {
  int64_t power = 1;
  while (power < a) power *= 2;
  return power;
}

#endif
