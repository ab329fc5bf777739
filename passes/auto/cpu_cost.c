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

static double cycles_of(const tk_core *core, const tk_counts *c) {
  double all = c->arithmetic + c->loads + c->stores + c->shuffles + c->scalar;
  double units[] = {c->arithmetic / core->arithmetic, c->loads / core->loads,
                    c->stores / core->stores,         c->shuffles / core->shuffles,
                    all / core->instructions,         c->chain};
  double levels[TK_CACHE_LEVELS];
  for (int level = 0; level < TK_CACHE_LEVELS; level++)
    levels[level] = c->fills[level] / core->fill_bytes[level];
  double sides[] = {tk_overlapped(units, TK_COUNT(units), 0.1),
                    tk_overlapped(levels, TK_CACHE_LEVELS, 0.1)};
  return tk_overlapped(sides, TK_COUNT(sides), 0.6) + c->stalls;
}

tk_cost tk_cost_of_launch(const tk_target *target, const tk_counts *counts) {
  tk_cost cost = {cycles_of(target->cpu.core, counts), 0};
  double tasks = tk_larger(counts->tasks, 1);
  for (int i = 0; i < TK_COUNT(machines); i++) {
    double workers = tk_smaller(machines[i].workers, floor(cost.cycles / LEAST_SHARE));
    double busy = workers > 1 ? tasks / (tk_round_up(tasks / workers) * workers) : 1;
    double slowdown = busy_enough / busy;
    if (slowdown > 1)
      cost.idle += cost.cycles * machines[i].weight * (log2(slowdown) + (slowdown - 1) / 4);
  }
  cost.cycles += LAUNCH_CYCLES;
  return cost;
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

// Lines are not evicted in the best order, and sets fill unevenly.
double tk_room_in(const tk_target *target, int level) {
  return 0.75 * (double)target->cpu.cache_bytes[level];
}

void tk_count_stream(const tk_target *target, tk_counts *counts, double bytes, double working_set) {
  for (int level = 0; level < TK_CACHE_LEVELS; level++)
    if (working_set > tk_room_in(target, level)) counts->fills[level] += bytes;
}
