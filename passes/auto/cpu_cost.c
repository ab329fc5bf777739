#include "passes/auto/cpu_cost.h"

#include <math.h>

enum {
  LAUNCH_CYCLES = 150,
  LEAST_SHARE = 50000,  // cycles: less is done before another core has woken
};

// A module does not know the machine that it will run on, so it should suit each of these. Halving
// the busy share of one costs about `weight` of the time, and further halvings cost more.
static const struct {
  double workers, weight;
} machines[] = {{2, 0.3}, {16, 0.1}, {96, 0.05}};

static const double busy_enough = 0.95;

// As tk_overlapped, but with no loop: a rule counts tens of thousands of launches.
typedef struct {
  double longest, sum;
} units;

static units beside(units u, double time) {
  return (units){tk_larger(u.longest, time), u.sum + time};
}
static double together(units u, double hindrance) {
  return u.longest + hindrance * (u.sum - u.longest);
}

double tk_cycles_of(const tk_core *core, const tk_counts *counts) {
  double all =
      counts->arithmetic + counts->loads + counts->stores + counts->shuffles + counts->scalar;
  units running = {0}, fetching = {0};
  if (all != 0) {
    running = beside(running, counts->arithmetic / core->arithmetic);
    running = beside(running, counts->loads / core->loads);
    running = beside(running, counts->stores / core->stores);
    running = beside(running, counts->shuffles / core->shuffles);
    running = beside(running, all / core->instructions);
  }
  running = beside(running, counts->chain);
  for (int level = 0; level < TK_CACHE_LEVELS; level++)
    fetching = beside(fetching, counts->fills[level] / core->fill_bytes[level]);
  units sides = beside(beside((units){0}, together(running, 0.1)), together(fetching, 0.1));
  return together(sides, 0.6) + counts->stalls;
}

tk_cost tk_cost_of_launch(const tk_target *target, const tk_counts *counts) {
  double cycles = tk_cycles_of(target->cpu.core, counts), idle = 0;
  if (cycles < 2 * LEAST_SHARE) return (tk_cost){cycles + LAUNCH_CYCLES};
  double tasks = tk_larger(counts->tasks, 1), shares = floor(cycles / LEAST_SHARE);
  for (int i = 0; i < TK_COUNT(machines); i++) {
    double workers = tk_smaller(machines[i].workers, shares);
    if (tasks >= busy_enough * (tasks + workers)) continue;  // whatever the last round leaves
    double busy = tasks / (tk_round_up(tasks / workers) * workers), slowdown = busy_enough / busy;
    if (slowdown > 1) idle += cycles * machines[i].weight * (log2(slowdown) + (slowdown - 1) / 4);
  }
  return (tk_cost){cycles + LAUNCH_CYCLES, idle};
}

void tk_add_counts(tk_counts *whole, const tk_counts *part, double times) {
  whole->arithmetic += times * part->arithmetic;
  whole->loads += times * part->loads;
  whole->stores += times * part->stores;
  whole->shuffles += times * part->shuffles;
  whole->scalar += times * part->scalar;
  whole->chain += times * part->chain;
  whole->stalls += times * part->stalls;
  for (int level = 0; level < TK_CACHE_LEVELS; level++)
    whole->fills[level] += times * part->fills[level];
}

void tk_count_stream(const tk_target *target, tk_counts *counts, double bytes, double working_set) {
  for (int level = 0; level < TK_CACHE_LEVELS; level++)
    if (working_set > tk_room_in(target, level)) counts->fills[level] += bytes;
}
