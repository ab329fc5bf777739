// The tree grows by the test that saves the most, until none saves enough to pay for its code. A
// matmul might get:
//   N < 4 ? dot products along K : M < 4 ? stream B through the rows : pack panels
#include "passes/auto/variants.h"

#include "base/integers.h"
#include "passes/auto/counters.h"

#include <math.h>

enum {
  CALL_CYCLES = 1500,  // what a call takes whichever candidate runs
  THRESHOLDS = 58,
};
// Of the mean regret, for one more variant, and for each stage that it copies.
static const double saving_for_variant = 0.016, saving_for_stage = 0.004;

typedef struct {
  const tk_problem *p;
  tk_candidates candidates;
  double least_saving;
  double *regrets;  // by shape, then by candidate; a candidate's sum over the shapes is its mean
  double *weights;  // by shape
  int *order;  // of the candidates as they were listed, in which neighbours have the most in common
} table;

typedef struct {
  tk_decision *decision;
  tk_integers shapes;
  double saving;  // by the test in its decision
} leaf;

// A regret is the logarithm of a slowdown, and grows faster than that so that cliffs go first. Long
// calls weigh more than short ones.
static void fill_row(void *data, int shape) {
  const table *t = data;
  int count = t->candidates.count;
  const int64_t *extents = TK_AT(t->p->shapes, shape);
  double *row = t->regrets + (ptrdiff_t)shape * count, least = INFINITY;
  for (int i = 0; i < count; i++) {
    const tk_candidate *c = &t->candidates.items[t->order[i]];
    tk_cost cost = shape < TK_PROBES ? c->probes[shape] : c->count(c->choices, extents);
    row[t->order[i]] = tk_total(cost) + CALL_CYCLES;
    least = tk_smaller(least, row[t->order[i]]);
  }
  double weight = 1 + log2(least / CALL_CYCLES);
  for (int i = 0; i < count; i++) {
    double slowdown = log(row[i] / least);
    row[i] = weight * slowdown * (1 + slowdown);
  }
  t->weights[shape] = weight;
}

static void fill_regrets(table *t) {
  tk_arena *arena = t->p->a->arena;
  int count = t->candidates.count, shapes = t->p->shapes.count;
  t->regrets = TK_NEW(arena, double, shapes *count);
  t->weights = TK_NEW(arena, double, shapes);
  t->order = TK_NEW(arena, int, count);
  TK_EACH (c, t->candidates) {
    int at = c_at;
    for (; at > 0 && TK_AT(t->candidates, t->order[at - 1]).number > c.number; at--)
      t->order[at] = t->order[at - 1];
    t->order[at] = c_at;
  }
  tk_count_shapes(t->p->a->target, shapes, tk_max(shapes - TK_PROBES, 0) * count, fill_row, t);
  double all = 0;
  for (int shape = 0; shape < shapes; shape++) all += t->weights[shape];
  for (int i = 0; i < shapes * count; i++) t->regrets[i] /= all;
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

// The powers of two, and one above each: "4 or fewer" fills half a vector of 8.
static int64_t threshold(int number) { return (INT64_C(2) << number / 2) + number % 2; }

static void try_tests(const table *t, leaf *l, tk_axis_set axes, const double *sums, double now) {
  tk_arena *arena = t->p->a->arena;
  tk_integers first_below[THRESHOLDS + 1] = {0};
  TK_EACH (shape, l->shapes) {
    int64_t extent = joint_extent(t->p, shape, axes);
    int number = 0;
    while (number < THRESHOLDS && extent >= threshold(number)) number++;
    TK_PUSH(arena, first_below[number], shape);
  }
  double *shorter = TK_NEW(arena, double, t->candidates.count);
  for (int number = 0, taken = 0; number < THRESHOLDS; number++) {
    taken += first_below[number].count;
    if (first_below[number].count == 0 || taken == l->shapes.count) continue;
    TK_EACH (shape, first_below[number]) add_regrets(t, shape, shorter);
    double first = INFINITY, second = INFINITY;
    for (int i = 0; i < t->candidates.count; i++) {
      if (shorter[i] < first) first = shorter[i];
      if (sums[i] - shorter[i] < second) second = sums[i] - shorter[i];
    }
    if (now - first - second <= l->saving) continue;
    l->saving = now - first - second;
    l->decision->axes = axes, l->decision->below = threshold(number);
  }
}

static leaf make_leaf(const table *t, tk_integers shapes, bool may_grow) {
  leaf l = {TK_NEW(t->p->a->arena, tk_decision, 1), shapes};
  double *sums = TK_NEW(t->p->a->arena, double, t->candidates.count);
  int best = 0;
  TK_EACH (shape, shapes) add_regrets(t, shape, sums);
  for (int i = 0; i < t->candidates.count; i++)
    if (sums[i] < sums[best]) best = i;
  l.decision->candidate = TK_AT(t->candidates, best);
  if (may_grow && sums[best] >= t->least_saving)
    TK_EACH (axes, t->p->deciders) try_tests(t, &l, axes, sums, sums[best]);
  return l;
}

const tk_decision *tk_grow_tree(const tk_problem *p, tk_candidates candidates, int most_leaves) {
  tk_arena *arena = p->a->arena;
  table t = {p, candidates, saving_for_variant + saving_for_stage * p->stages.count};
  fill_regrets(&t);
  tk_integers shapes = {0};
  while (shapes.count < p->shapes.count) TK_PUSH(arena, shapes, shapes.count);
  TK_LIST(leaf) leaves = {0};
  TK_PUSH(arena, leaves, make_leaf(&t, shapes, most_leaves > 1));
  const tk_decision *root = TK_AT(leaves, 0).decision;
  while (leaves.count < most_leaves) {
    int best = 0;
    TK_EACH (l, leaves)
      if (l.saving > TK_AT(leaves, best).saving) best = l_at;
    leaf l = TK_AT(leaves, best);
    if (l.saving < t.least_saving) break;
    tk_integers sides[2] = {0};
    TK_EACH (shape, l.shapes)
      TK_PUSH(arena, sides[joint_extent(p, shape, l.decision->axes) >= l.decision->below], shape);
    TK_AT(leaves, best) = make_leaf(&t, sides[0], true);
    TK_PUSH(arena, leaves, make_leaf(&t, sides[1], true));
    l.decision->shorter = TK_AT(leaves, best).decision;
    l.decision->longer = TK_AT(leaves, leaves.count - 1).decision;
  }
  return root;
}
