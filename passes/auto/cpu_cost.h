// The CPU's cost model. A rule counts what a candidate would execute and move, and the chip's rates
// turn that into cycles.
#ifndef TK_PASSES_AUTO_CPU_COST_H
#define TK_PASSES_AUTO_CPU_COST_H

#include "base/target.h"
#include "passes/auto/cost.h"

enum { TK_PAGE_BYTES = 4096 };  // the address bits below it choose a line's set

// Of one launch, over all cores.
typedef struct {
  double arithmetic;     // vector instructions, wasted lanes and all; a multiply-add is one
  double loads, stores;  // instructions
  double shuffles;       // also inserts and extracts
  double scalar;         // addresses, masks, loops and branches
  double chain;          // cycles that accumulators take, one update after another
  double stalls;         // cycles that overlap with nothing: divisions, mispredicted branches
  double fills[TK_CACHE_LEVELS];  // bytes that reach L1 from L2, L2 from L3, and L3 from memory
  double tasks;                   // into how many equal parts the cores can share it at most
} tk_counts;

// On one core, with no charge for a launch.
double tk_cycles_of(const tk_core *core, const tk_counts *counts);
tk_cost tk_cost_of_launch(const tk_target *target, const tk_counts *counts);
// Adds `times` the work of `part`, which runs within the tasks of `whole`.
void tk_add_counts(tk_counts *whole, const tk_counts *part, double times);

// Counts `bytes` that are read or written in order, out of a working set of this size: they pass
// into each cache that cannot hold it.
void tk_count_stream(const tk_target *target, tk_counts *counts, double bytes, double working_set);
// How much of a cache a working set may fill and still stay in it. Lines are not evicted in the
// best order, and sets fill unevenly.
static inline double tk_room_in(const tk_target *target, int level) {
  return 0.75 * (double)target->cpu.cache_bytes[level];
}

// For whole numbers. The C library's fmod takes a step for each bit of the quotient.
static inline bool tk_is_multiple(double a, double b) { return tk_round_up(a / b) * b == a; }

#endif
