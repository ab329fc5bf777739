// The candidates of the CPU's general rule. The tiles are listed first. The order of the loops,
// their runs and split-K are then varied for the front runners alone.
#include "passes/auto/cpu_tilings.h"

#include "base/integers.h"
#include "passes/auto/cpu_quantized.h"
#include "passes/auto/cpu_tiling.h"
#include "passes/auto/cpu_windows.h"
#include "passes/auto/rules.h"
#include "passes/auto/shapes.h"

// Among nests that cost much the same, the plainest is the least likely to hold a surprise.
static const double oddity = 1.02;

typedef struct {
  tk_tiling t;
  const tk_loop_nest *nest;
  int oddities;           // choices that depart from the plainest order
  int64_t epilogue_cost;  // of the later stages together
  bool runs_epilogues;    // on the tile's registers
} choices;

// Apart, they read the results again and write as many. Behind lanes that reduce, they are scalar.
static tk_cost cost_of_epilogues(const choices *c, const int64_t *extents) {
  const tk_space *space = c->t.space;
  bool is_scalar = c->runs_epilogues && c->t.lanes >= space->spatial_count;
  double vectors = is_scalar ? 1 : 1 / (double)space->s.lanes;
  for (int axis = 0; axis < space->s.stage.spatial_count; axis++) vectors *= (double)extents[axis];
  tk_counts pass = {.arithmetic = vectors * (double)c->epilogue_cost, .tasks = vectors};
  if (!c->runs_epilogues) {
    double bytes = 2 * vectors * space->target->vector_bytes;
    pass.loads = pass.stores = vectors;
    tk_count_stream(space->target, &pass, bytes, bytes);
  }
  return tk_cost_of_launch(space->target, &pass);
}

static tk_cost count(const void *own, const int64_t *extents) {
  const choices *c = own;
  tk_space_memo *last = c->t.space->memos[tk_counter()];
  if (last->nest != c->nest || last->shape != extents)
    last->cost = tk_cost_of_nest(c->nest, (tk_nest_call){extents, extents});
  last->nest = c->nest, last->shape = extents;
  tk_cost cost = last->cost;
  for (int i = 0; i < c->oddities; i++) cost.cycles *= oddity;
  if (c->t.is_nested) cost.idle = 0;
  return c->epilogue_cost ? tk_add_costs(cost, cost_of_epilogues(c, extents)) : cost;
}

// What a tile costs if its loops were so ordered that memory kept up.
static tk_cost count_instructions(const void *own, const int64_t *extents) {
  const choices *c = own;
  tk_counts counts = tk_count_instructions(c->nest, (tk_nest_call){extents, extents});
  return (tk_cost){tk_cost_of_launch(c->t.space->target, &counts).cycles};
}

static void write(const void *own, tk_author *a, tk_plans stages) {
  const choices *c = own;
  tk_values loops =
      tk_write_nest(a, c->nest, TK_AT(stages, 0), tk_write_loops(a, TK_AT(stages, 0)));
  MlirValue innermost = {0};
  TK_EACH (l, c->nest->levels)
    if (l.dimension < c->t.space->spatial_count) innermost = TK_AT(loops, l_at);
  for (int i = 1; i < stages.count; i++) {
    if (c->runs_epilogues)
      tk_write_compute_at(a, TK_AT(stages, i), innermost);
    else
      tk_write_rule(a, TK_AT(stages, i));
  }
}

static bool is_same_nest(const tk_loop_nest *x, const tk_loop_nest *y) {
  if (x->space != y->space || x->rows_apart != y->rows_apart || x->levels.count != y->levels.count)
    return false;
  TK_EACH (l, x->levels) {
    tk_level other = y->levels.items[l_at];
    if (l.dimension != other.dimension || l.kind != other.kind || l.trips != other.trips)
      return false;
  }
  return true;
}

static choices *choices_for(const tk_problem *p, tk_tiling t) {
  choices *c = TK_NEW(p->a->arena, choices, 1);
  *c = (choices){t, tk_nest_of(p->a->arena, &t), (t.inner >= 0 && !t.steps) + (t.second >= 0)};
  c->oddities += (t.block > 0) + (t.part > 0) + (t.rows[1].height > 0 && !tk_reduces(&t.space->s));
  for (int i = 1; i < p->stages.count; i++)
    c->epilogue_cost += 1 + tk_cost_of(p->a->arena, TK_AT(p->stages, i)->op);
  return c;
}

static void offer(tk_problem *p, tk_tiling t) {
  choices *c = choices_for(p, t);
  TK_EACH (other, p->candidates)
    if (other.count == count && is_same_nest(((const choices *)other.choices)->nest, c->nest))
      return;
  tk_add_candidate(p, (tk_candidate){c, count, write});
  if (!c->epilogue_cost || t.part || !t.space->spatial_count || !p->a->may_place) return;
  choices *fused = TK_NEW(p->a->arena, choices, 1);
  *fused = *c;
  fused->runs_epilogues = true;
  tk_add_candidate(p, (tk_candidate){fused, count, write});
}

// Any loop may be the innermost, or the one around that.
static void vary_order(tk_problem *p, tk_tiling t) {
  for (int d = 0; d < t.space->spatial_count; d++) {
    tk_tiling other = t;
    other.second = d;
    offer(p, other);
    other = t, other.inner = d;
    if (!t.steps) offer(p, other);
  }
}

// Short runs, and blocks of them, keep lines in the cache for the next rows to use.
static void vary_runs(tk_problem *p, tk_tiling t) {
  const tk_space *space = t.space;
  tk_tiling other = t;
  other.rows_apart = t.lanes >= space->spatial_count && !t.rows[0].height && !t.unrolled &&
                     t.rows[1].height &&
                     tk_extent_along(space, t.rows[1].dimension) >= 16 * t.rows[1].height;
  offer(p, other);
  if (t.steps) {
    other = t, other.run = tk_max(t.run / 4, 1);
    offer(p, other);
    other.run = t.run * 4;
    offer(p, other);
    return;
  }
  for (int64_t run = 2; run <= 128 && space->spatial_count > 1; run *= 4) {
    other = t, other.run = run;
    offer(p, other);
    other.block = 2 * run;
    offer(p, other);
  }
}

// The parts have a fixed size, so that a sum does not depend on the cores.
static void vary_split_k(tk_problem *p, tk_tiling t) {
  const tk_space *space = t.space;
  for (t.split = space->spatial_count; t.split < space->dimensions.count - t.unrolled; t.split++) {
    bool is_last = t.split == space->dimensions.count - 1 || t.split == t.lanes;
    int64_t extent = tk_extent_along(space, t.split), growth = extent == TK_DYNAMIC ? 4 : 2;
    for (t.part = is_last ? 64 : 1; t.part <= 1 << 15 && !tk_is_shorter(extent, 2 * t.part);
         t.part *= growth)
      offer(p, t);
  }
}

static void vary(tk_problem *p, tk_candidates runners, void (*how)(tk_problem *, tk_tiling)) {
  TK_EACH (c, runners) how(p, ((const choices *)c.choices)->t);
}

// A good tile may lose at first, only because its loops are in a bad order.
static tk_candidates leanest_tiles(const tk_problem *p, tk_tilings tiles) {
  tk_problem alone = *p;
  alone.candidates = (tk_candidates){0};
  TK_EACH (t, tiles)
    tk_add_candidate(&alone, (tk_candidate){choices_for(p, t), count_instructions, write});
  return tk_front_runners(&alone, 0);
}

void tk_add_cpu_tilings(tk_problem *p) {
  tk_author *a = p->a;
  int first = p->candidates.count;
  const tk_space *space = tk_open_space(a, &p->s, ~(tk_axis_set)0);
  TK_EACH (d, space->dimensions) {
    tk_axis_set axes = 0;
    TK_EACH (axis, d.axes) axes |= tk_only((int)axis);
    if (d.axes.count > 1) TK_PUSH(a->arena, p->deciders, axes);
  }
  tk_tilings tiles = tk_list_tiles(a->arena, space, false);
  TK_EACH (t, tiles) offer(p, t);
  tk_candidates leanest = leanest_tiles(p, tiles);
  vary(p, leanest, vary_order);
  vary(p, leanest, vary_runs);
  vary(p, tk_front_runners(p, first), vary_order);
  vary(p, tk_front_runners(p, first), vary_runs);
  if (p->s.is_ragged || p->s.plan->scheduled) return;
  vary(p, leanest, vary_split_k);
  vary(p, tk_front_runners(p, first), vary_split_k);
}

void tk_write_cpu_tiling(tk_author *a, tk_plans stages) {
  tk_problem *p = tk_open_problem(a, stages);
  if (!tk_add_cpu_quantized(p)) tk_add_cpu_tilings(p);
  tk_add_cpu_windows(p);
  tk_write_best(p);
}

const tk_loop_nest *tk_best_nest_for(tk_author *a, const tk_structure *s, const int64_t *extents) {
  tk_problem p = {a, TK_PLANS(s->plan), *s};
  TK_PUSH(a->arena, p.shapes, extents);
  tk_add_cpu_tilings(&p);
  return ((const choices *)tk_cheapest(&p).choices)->nest;
}

void tk_write_inner_nest(tk_author *a, const tk_structure *s, tk_values loops) {
  tk_problem p = {a, TK_PLANS(s->plan), *s};
  tk_sample_shapes(&p);
  tk_tilings tiles = tk_list_tiles(a->arena, tk_open_space(a, s, 0), true);
  TK_EACH (t, tiles) offer(&p, t);
  tk_write_nest(a, ((const choices *)tk_cheapest(&p).choices)->nest, s->plan, loops);
}

tk_loop_nests tk_list_inner_nests(tk_arena *arena, const tk_space *space) {
  tk_loop_nests nests = {0};
  tk_tilings all = tk_list_tiles(arena, space, true);
  TK_EACH (t, all) TK_PUSH(arena, nests, tk_nest_of(arena, &t));
  return nests;
}
