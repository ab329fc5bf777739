// With dynamic extents, every candidate is counted on sampled shapes, and the shapes are sorted
// into a small decision tree whose tests are those of tk.variant. A matmul might get:
//   N < 4 ? dot products along K : M < 4 ? stream B through the rows : pack panels
// The tree grows by the test that saves the most, until none saves enough to pay for its code.
#include "passes/auto/cpu_choice.h"

#include "base/integers.h"
#include "passes/auto/cpu_shapes.h"

#include <math.h>
#include <stdlib.h>

enum {
  MOST_VARIANTS = 6,
  PROBES = 40,         // shapes on which every candidate is counted
  CALL_CYCLES = 1500,  // what a call takes whichever candidate runs
};
static const double least_saving = 0.025;  // of the mean regret, for one more variant
static const double nearly = 1.03;

tk_problem *tk_open_problem(tk_author *a, tk_plans stages) {
  tk_problem *p = TK_NEW(a->arena, tk_problem, 1);
  *p = (tk_problem){a, .s = tk_structure_of(a->arena, a->target, TK_AT(stages, 0))};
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
  tk_cost *probes = TK_NEW(p->a->arena, tk_cost, tk_min(p->shapes.count, PROBES));
  for (int shape = 0; shape < tk_min(p->shapes.count, PROBES); shape++)
    probes[shape] = candidate.count(candidate.choices, TK_AT(p->shapes, shape));
  candidate.number = p->candidates.count;
  candidate.probes = probes;
  TK_PUSH(p->a->arena, p->candidates, candidate);
}

static double total(tk_cost cost) { return cost.cycles + cost.idle; }

// Keeps the cheapest on one core and the cheapest on many, and a runner-up that is nearly as good.
static void mark_winners(const tk_cost *costs, int count, bool *wins) {
  int alone = 0, best = 0, second = -1;
  for (int i = 1; i < count; i++) {
    if (costs[i].cycles < costs[alone].cycles) alone = i;
    if (total(costs[i]) < total(costs[best]))
      second = best, best = i;
    else if (second < 0 || total(costs[i]) < total(costs[second]))
      second = i;
  }
  wins[alone] = wins[best] = true;
  if (second >= 0 && total(costs[second]) <= nearly * total(costs[best])) wins[second] = true;
}

// One that wins nowhere may still be the best for all shapes together.
static tk_candidates winners_among(const tk_problem *p, tk_candidates all) {
  tk_arena *arena = p->a->arena;
  tk_candidates kept = {0};
  if (all.count == 0) return kept;
  bool *wins = TK_NEW(arena, bool, all.count);
  tk_cost *costs = TK_NEW(arena, tk_cost, all.count), *means = TK_NEW(arena, tk_cost, all.count);
  for (int shape = 0; shape < tk_min(p->shapes.count, PROBES); shape++) {
    TK_EACH (c, all) {
      costs[c_at] = c.probes[shape];
      means[c_at].cycles += log(total(costs[c_at]));
    }
    mark_winners(costs, all.count, wins);
  }
  mark_winners(means, all.count, wins);
  TK_EACH (c, all)
    if (wins[c_at]) TK_PUSH(arena, kept, c);
  return kept;
}

tk_candidates tk_front_runners(const tk_problem *p, int first) {
  return winners_among(p,
                       (tk_candidates){p->candidates.items + first, p->candidates.count - first});
}

// --- The tree ------------------------------------------------------------------------------------

typedef struct node node;
struct node {
  tk_integers shapes;
  int candidate;
  tk_axis_set axes;  // the best test of these shapes, and what it would save
  int64_t below;
  double saving;
  node *shorter, *longer;  // null in a leaf
};

typedef struct {
  const tk_problem *p;
  tk_candidates candidates;
  double *regrets;  // by shape, then by candidate; their mean over the shapes sums to its regret
} table;

// A regret is the logarithm of a slowdown, and grows faster than that so that cliffs go first. Long
// calls weigh more than short ones.
static void fill_regrets(table *t) {
  int count = t->candidates.count;
  double weights = 0;
  t->regrets = TK_NEW(t->p->a->arena, double, (size_t)t->p->shapes.count *(size_t)count);
  TK_EACH (shape, t->p->shapes) {
    double *row = t->regrets + (ptrdiff_t)shape_at * count, least = INFINITY;
    TK_EACH (c, t->candidates) {
      row[c_at] =
          total(shape_at < PROBES ? c.probes[shape_at] : c.count(c.choices, shape)) + CALL_CYCLES;
      least = fmin(least, row[c_at]);
    }
    double weight = 1 + log2(least / CALL_CYCLES);
    for (int i = 0; i < count; i++) {
      double slowdown = log(row[i] / least);
      row[i] = weight * slowdown * (1 + slowdown);
    }
    weights += weight;
  }
  for (int i = 0; i < t->p->shapes.count * count; i++) t->regrets[i] /= weights;
}

static int64_t joint_extent(const tk_problem *p, int64_t shape, tk_axis_set axes) {
  int64_t product = 1;
  for (int axis = 0; axis < p->s.stage.axis_count; axis++)
    if (axes & tk_only(axis)) product = tk_saturating_mul(product, TK_AT(p->shapes, shape)[axis]);
  return product;
}

static void add_regrets(const table *t, int64_t shape, double *sums) {
  for (int i = 0; i < t->candidates.count; i++)
    sums[i] += t->regrets[shape * t->candidates.count + i];
}

// Thresholds are powers of two, and one above each: "4 or fewer" fills half a vector of 8.
static void try_tests(const table *t, node *n, tk_axis_set axes, const double *sums) {
  int count = t->candidates.count, taken = 0;
  double *shorter = TK_NEW(t->p->a->arena, double, count);
  for (int64_t below = 2, from = 0; taken < n->shapes.count && below <= INT32_MAX;
       from = below, below = below & 1 ? 2 * (below - 1) : below + 1) {
    int before = taken;
    TK_EACH (shape, n->shapes) {
      int64_t extent = joint_extent(t->p, shape, axes);
      if (extent >= from && extent < below) add_regrets(t, shape, shorter), taken++;
    }
    if (taken == before || taken == n->shapes.count) continue;
    double first = INFINITY, second = INFINITY;
    for (int i = 0; i < count; i++)
      first = fmin(first, shorter[i]), second = fmin(second, sums[i] - shorter[i]);
    double saving = sums[n->candidate] - first - second;
    if (saving > n->saving) n->saving = saving, n->axes = axes, n->below = below;
  }
}

static node *make_leaf(const table *t, tk_integers shapes) {
  node *n = TK_NEW(t->p->a->arena, node, 1);
  double *sums = TK_NEW(t->p->a->arena, double, t->candidates.count);
  n->shapes = shapes;
  TK_EACH (shape, shapes) add_regrets(t, shape, sums);
  for (int i = 0; i < t->candidates.count; i++)
    if (sums[i] < sums[n->candidate]) n->candidate = i;
  TK_EACH (axes, t->p->deciders) try_tests(t, n, axes, sums);
  return n;
}

static node *best_leaf(node *n) {
  if (!n->shorter) return n;
  node *first = best_leaf(n->shorter), *second = best_leaf(n->longer);
  return first->saving >= second->saving ? first : second;
}

static void split_leaf(const table *t, node *n) {
  tk_integers sides[2] = {0};
  TK_EACH (shape, n->shapes)
    TK_PUSH(t->p->a->arena, sides[joint_extent(t->p, shape, n->axes) >= n->below], shape);
  n->shorter = make_leaf(t, sides[0]);
  n->longer = make_leaf(t, sides[1]);
}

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

static void write_tree(const table *t, const node *n, tk_plans stages) {
  if (!n->shorter) {
    write_candidate(t->p, TK_AT(t->candidates, n->candidate), stages);
    return;
  }
  write_tree(t, n->shorter, tk_write_variant(t->p->a, stages, n->axes, n->below));
  write_tree(t, n->longer, stages);
}

// --- Choosing ------------------------------------------------------------------------------------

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
  TK_EACH (c, all) costs[c_at] = total(c.probes[0]);
  wish->ranks = (int)tk_max(wish->ranks, all.count);
  for (int rank = 0; rank <= wish->rank % all.count; rank++) {
    for (int i = 0; i < all.count; i++)
      if (costs[i] < costs[found]) found = i;
    costs[found] = INFINITY;
  }
  return TK_AT(all, found);
}

static node *open_tree(table *t) {
  fill_regrets(t);
  tk_integers shapes = {0};
  while (shapes.count < t->p->shapes.count) TK_PUSH(t->p->a->arena, shapes, shapes.count);
  return make_leaf(t, shapes);
}

tk_candidate tk_cheapest(const tk_problem *p) {
  table t = {p, winners_among(p, p->candidates)};
  int best = open_tree(&t)->candidate;
  return TK_AT(t.candidates, best);
}

void tk_write_best(tk_problem *p) {
  tk_candidates all = not_refused(p);
  if (p->a->wish && !p->a->writing.stage) {
    write_candidate(p, ranked(p, all), p->stages);
    return;
  }
  table t = {p, winners_among(p, all)};
  node *root = open_tree(&t);
  // Variants within variants would multiply the code.
  bool may_vary = !p->s.is_ragged && !p->a->writing.stage;
  TK_EACH (plan, p->stages) may_vary &= tk_is_untouched(&p->a->record, plan);
  for (int leaves = 1; may_vary && leaves < MOST_VARIANTS; leaves++)
    if (best_leaf(root)->saving >= least_saving) split_leaf(&t, best_leaf(root));
  write_tree(&t, root, p->stages);
}
