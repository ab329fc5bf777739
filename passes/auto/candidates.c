#include "passes/auto/candidates.h"

#include "base/integers.h"
#include "passes/auto/counters.h"
#include "passes/auto/shapes.h"
#include "passes/auto/variants.h"

#include <math.h>

enum { FRONT_RUNNERS = 8, FINALISTS = 32, MOST_VARIANTS = 8 };
enum { MOST_GPU_VARIANTS = 4 };  // each is compiled twice, for aligned calls and for the others
static const double least_gain = 0.0005;  // in mean speed, for a place in a team

tk_problem *tk_open_problem(tk_author *a, tk_plans stages) {
  tk_problem *p = TK_NEW(a->arena, tk_problem, 1);
  *p = (tk_problem){a, .s = tk_structure_of(a->arena, a->target, TK_AT(stages, 0))};
  p->most_variants = a->target->backend == TK_CPU ? MOST_VARIANTS : MOST_GPU_VARIANTS;
  TK_EACH (plan, stages) TK_PUSH(a->arena, p->stages, plan);
  tk_sample_shapes(p);
  tk_axis_set kinds[2] = {0};
  for (int axis = 0; axis < p->s.stage.axis_count; axis++) {
    TK_PUSH(a->arena, p->deciders, tk_only(axis));
    kinds[axis >= p->s.stage.spatial_count] |= tk_only(axis);
  }
  for (int i = 0; i < 2; i++)
    if (kinds[i] & (kinds[i] - 1)) TK_PUSH(a->arena, p->deciders, kinds[i]);
  return p;
}

// Its number tells it from the others when the rules are run again without it.
void tk_add_candidate(tk_problem *p, tk_candidate candidate) {
  candidate.number = p->candidates.count;
  candidate.probes = NULL;
  TK_PUSH(p->a->arena, p->candidates, candidate);
}

typedef struct {
  const tk_problem *p;
  int first;  // of the candidates
} probing;

// One shape at a time, so that a model can keep what neighbouring candidates have in common.
static void probe_shape(void *data, int shape) {
  const probing *own = data;
  const int64_t *extents = TK_AT(own->p->shapes, shape);
  const tk_candidate *all = own->p->candidates.items;
  for (int i = own->first; i < own->p->candidates.count; i++)
    all[i].probes[shape] = all[i].count(all[i].choices, extents);
}

void tk_probe_candidates(const tk_problem *p) {
  tk_candidate *all = p->candidates.items;
  int probes = (int)tk_min(p->shapes.count, TK_PROBES), first = p->candidates.count;
  while (first > 0 && !all[first - 1].probes)
    all[--first].probes = TK_NEW(p->a->arena, tk_cost, probes);
  tk_count_shapes(p->a->target, probes, (int64_t)probes * (p->candidates.count - first),
                  probe_shape, &(probing){p, first});
}

// For each candidate and each probe, its speed as a share of the best: on one core, then on many.
static double *speeds_of(tk_arena *arena, tk_candidates all, int probes) {
  int count = 2 * probes;
  double *speeds = TK_NEW(arena, double, all.count *count), best[2 * TK_PROBES] = {0};
  double *row = speeds;
  for (int i = 0; i < all.count; i++, row += count)
    for (int at = 0; at < count; at += 2) {
      tk_cost cost = all.items[i].probes[at / 2];
      row[at] = 1 / cost.cycles;
      row[at + 1] = 1 / tk_total(cost);
      best[at] = tk_larger(best[at], row[at]);
      best[at + 1] = tk_larger(best[at + 1], row[at + 1]);
    }
  row = speeds;
  for (int i = 0; i < all.count; i++, row += count)
    for (int at = 0; at < count; at++) row[at] /= best[at];
  return speeds;
}

static double gain_over(const double *reached, const double *speeds, int count) {
  double gains[2] = {0};
  for (int at = 0; at < count; at += 2)
    for (int i = 0; i < 2; i++)
      gains[i] += tk_larger(speeds[at + i], reached[at + i]) - reached[at + i];
  return gains[0] + gains[1];
}

// Each in turn is the one that adds the most to those before it. So the first is an all-rounder,
// and the others mend its weak spots. When none adds more, a second team is picked from the rest.
static tk_candidates best_team(const tk_problem *p, tk_candidates all, int most) {
  tk_arena scratch = {0};
  int count = 2 * (int)tk_min(p->shapes.count, TK_PROBES), teams = 0;
  const double *speeds = speeds_of(&scratch, all, count / 2);
  double reached[2 * TK_PROBES] = {0};
  // What each added when it was last tried. As a team grows, none can add more than before.
  double *gains = TK_NEW(&scratch, double, all.count);
  bool *is_taken = TK_NEW(&scratch, bool, all.count), is_first = true;
  tk_candidates team = {0};
  while (team.count < tk_min(most, all.count) && teams < 2) {
    int best = -1;
    double most_gained = least_gain * count;
    for (int i = 0; i < all.count; i++) {
      if (is_taken[i] || (!is_first && gains[i] <= most_gained)) continue;
      gains[i] = gain_over(reached, speeds + (ptrdiff_t)i * count, count);
      if (gains[i] > most_gained) most_gained = gains[i], best = i;
    }
    for (int at = 0; at < count; at++)
      reached[at] = best < 0 ? 0 : tk_larger(reached[at], speeds[best * count + at]);
    is_first = best < 0;
    teams += best < 0;
    if (best < 0) continue;
    is_taken[best] = true;
    TK_PUSH(p->a->arena, team, TK_AT(all, best));
  }
  tk_arena_free(&scratch);
  return team;
}

tk_candidates tk_front_runners(const tk_problem *p, int first) {
  tk_probe_candidates(p);
  tk_candidates listed = {p->candidates.items + first, p->candidates.count - first};
  return best_team(p, listed, FRONT_RUNNERS);
}

// --- Writing -------------------------------------------------------------------------------------

static void write_candidate(const tk_problem *p, tk_candidate c, tk_plans stages) {
  tk_author *a = p->a;
  bool had_placed = a->has_placed;
  tk_choice outer = a->writing;
  a->writing = (tk_choice){TK_AT(p->stages, 0)->name, c.number};
  a->has_placed = false;
  c.write(c.choices, a, stages);
  if (a->has_placed) TK_PUSH(a->arena, a->placing, a->writing);
  a->has_placed |= had_placed;
  a->writing = outer;
}

static void write_tree(const tk_problem *p, const tk_decision *d, tk_plans stages) {
  if (!d->shorter) {
    write_candidate(p, d->candidate, stages);
    return;
  }
  write_tree(p, d->shorter, tk_write_variant(p->a, stages, d->axes, d->below));
  write_tree(p, d->longer, stages);
}

static tk_candidates not_refused(const tk_problem *p) {
  tk_candidates left = {0};
  TK_EACH (c, p->candidates) {
    bool is_refused = false;
    TK_EACH (refused, p->a->refused_choices)
      is_refused |= refused.number == c.number && refused.stage == TK_AT(p->stages, 0)->name;
    if (!is_refused) TK_PUSH(p->a->arena, left, c);
  }
  return left.count ? left : p->candidates;
}

// The tuner's n-th best, for its one call.
static tk_candidate ranked(const tk_problem *p, tk_candidates all) {
  tk_wish *wish = p->a->wish;
  double *costs = TK_NEW(p->a->arena, double, all.count);
  int found = 0;
  TK_EACH (c, all) costs[c_at] = tk_total(c.probes[0]);
  wish->ranks = (int)tk_max(wish->ranks, all.count);
  for (int rank = 0; rank <= wish->rank % all.count; rank++) {
    for (int i = 0; i < all.count; i++)
      if (costs[i] < costs[found]) found = i;
    costs[found] = INFINITY;
  }
  return TK_AT(all, found);
}

tk_candidate tk_cheapest(const tk_problem *p) {
  tk_probe_candidates(p);
  return tk_grow_tree(p, best_team(p, p->candidates, FRONT_RUNNERS), 1)->candidate;
}

void tk_write_best(tk_problem *p) {
  tk_probe_candidates(p);
  tk_candidates all = not_refused(p);
  if (p->a->wish && !p->a->writing.stage) {
    write_candidate(p, ranked(p, all), p->stages);
    return;
  }
  // Variants within variants would multiply the code.
  bool may_vary = !p->s.is_ragged && !p->a->writing.stage;
  TK_EACH (plan, p->stages) may_vary &= tk_is_untouched(&p->a->record, plan);
  write_tree(p, tk_grow_tree(p, best_team(p, all, FINALISTS), may_vary ? p->most_variants : 1),
             p->stages);
}
