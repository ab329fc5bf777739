// What the cost models of CPUs and of GPUs share.
#ifndef TK_PASSES_AUTO_COST_H
#define TK_PASSES_AUTO_COST_H

#include <stdint.h>

// The models run these in their innermost loops, where the C library's would be calls.
static inline double tk_larger(double a, double b) { return a > b ? a : b; }
static inline double tk_smaller(double a, double b) { return a < b ? a : b; }
static inline double tk_round_up(double a) {
  if (!(a < 0x1p52)) return a;
  int64_t whole = (int64_t)a;
  return (double)(whole + ((double)whole < a));
}

// Units that work side by side take as long as the slowest, and hinder each other a little.
static inline double tk_overlapped(const double *times, int count, double hindrance) {
  double longest = 0, sum = 0;
  for (int i = 0; i < count; i++) longest = tk_larger(longest, times[i]), sum += times[i];
  return longest + hindrance * (sum - longest);
}

// For a CPU, cycles on one core, and a charge in the same unit for the cores that would stand idle.
// A GPU's cores are known, so its cycles are those of the whole launch, and it has no such charge.
typedef struct {
  double cycles, idle;
} tk_cost;

static inline double tk_total(tk_cost cost) { return cost.cycles + cost.idle; }
static inline tk_cost tk_add_costs(tk_cost a, tk_cost b) {
  return (tk_cost){a.cycles + b.cycles, a.idle + b.idle};
}

#endif
