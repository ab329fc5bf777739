// One parallel loop takes each slab of the last stage's result through all the stages, so memory is
// read once. A slab is one element thick along the shared axes, but for the last of them:
//   softmax along rows of 4096       one row, with lanes along it
//   softmax along rows of 5          32 rows, with lanes across them
//   softmax down columns             32 columns
// A candidate is that thickness, and a nest for each stage. Where slabs would be too few for the
// cores or too large for L2, another candidate gives each stage a launch of its own.
#include "passes/auto/cpu_slabs.h"

#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/auto/cpu_tilings.h"
#include "passes/auto/rules.h"

#include <math.h>

enum {
  PROBES = 20,           // shapes whose best nests make candidates
  UNKNOWN_EXTENT = 256,  // of a dynamic axis that the first stage lacks
  USUAL_STAGES = 3,      // more must share the same room for code
  HANDOVER_CYCLES = 20,  // until a stage's last result can be loaded by the next
};

typedef struct {
  tk_structure s;
  tk_axis_set shared;
  int cut;      // its axis along which a slab is thicker
  int *source;  // for each axis, the first stage's that is as long; or -1
} member;

typedef struct {
  tk_problem *p;
  TK_LIST(member) members;
} group;

typedef struct {
  const group *g;
  int64_t thickness;  // 0 for separate launches
  tk_loop_nests nests;
} choices;

static member open_member(const tk_problem *p, tk_plan *plan, const tk_sharer *sharer,
                          tk_axis_set shared) {
  tk_arena *arena = p->a->arena;
  member m = {tk_structure_of(arena, p->a->target, plan)};
  for (int axis = 0; shared >> axis; axis++)
    if (shared & tk_only(axis)) m.shared |= tk_only(m.cut = sharer->axis_for[axis]);
  m.source = TK_NEW(arena, int, m.s.stage.axis_count);
  for (int axis = 0; axis < m.s.stage.axis_count; axis++) {
    tk_extent own = tk_extent_of_axis(arena, &m.s.stage, axis);
    m.source[axis] = p->s.stage.axis_count - 1;
    while (m.source[axis] >= 0 &&
           !tk_same_extent(own, tk_extent_of_axis(arena, &p->s.stage, m.source[axis])))
      m.source[axis]--;
  }
  return m;
}

typedef struct {
  int64_t extents[TK_MOST_AXES], box[TK_MOST_AXES];
  double slabs;
} part;

static void find_part(const member *m, const int64_t *shape, int64_t thickness, part *found) {
  found->slabs = 1;
  for (int axis = 0; axis < m->s.stage.axis_count; axis++) {
    int64_t extent = m->source[axis] >= 0 ? shape[m->source[axis]] : m->s.axes[axis].extent;
    found->extents[axis] = found->box[axis] =
        extent == TK_DYNAMIC ? UNKNOWN_EXTENT : tk_max(extent, 1);
    if (!thickness || !(m->shared & tk_only(axis))) continue;
    found->box[axis] = axis == m->cut ? tk_min(thickness, found->extents[axis]) : 1;
    found->slabs *= (double)tk_ceil_div(found->extents[axis], found->box[axis]);
  }
}

// --- Counting ------------------------------------------------------------------------------------

static tk_footprint footprint_in(const tk_space *space, int walk, const int64_t *extents,
                                 const int64_t *box) {
  tk_strides_in_call strides;
  double covers[TK_MOST_AXES];
  tk_find_strides(space, walk, extents, &strides);
  TK_EACH (d, space->dimensions) {
    covers[d_at] = 1;
    TK_EACH (axis, d.axes) covers[d_at] *= (double)box[axis];
  }
  return tk_footprint_of(&strides, covers);
}

static bool is_first_touch(const choices *c, int stage, MlirValue memref) {
  for (int earlier = 0; earlier < stage; earlier++)
    TK_EACH (walk, TK_AT(c->nests, earlier)->space->walks)
      if (tk_same(walk.memref, memref)) return false;
  return true;
}

// Counts what the group's inputs and results take to pass through the caches, and returns the bytes
// that one slab touches.
static double count_buffers(const choices *c, const int64_t *shape, tk_counts *counts) {
  const tk_target *target = c->g->p->a->target;
  double resident = 0, all = 0;
  tk_counts cold = {0};
  TK_EACH (m, c->g->members) {
    const tk_space *space = TK_AT(c->nests, m_at)->space;
    part own;
    find_part(&m, shape, c->thickness, &own);
    TK_EACH (walk, space->walks) {
      if (!is_first_touch(c, m_at, walk.memref)) continue;
      bool is_temporary = !walk.op.ptr && m_at < c->g->members.count - 1;
      tk_footprint slab = footprint_in(space, walk_at, own.extents, own.box);
      resident += is_temporary ? slab.bytes : slab.pressure;
      if (is_temporary) continue;
      double bytes = footprint_in(space, walk_at, own.extents, own.extents).bytes;
      all += bytes;
      for (int level = 0; level < TK_CACHE_LEVELS; level++)
        tk_count_fills(&cold, level, bytes, slab.runs > 1 ? slab.run_bytes : INFINITY,
                       !walk.op.ptr);
    }
  }
  for (int level = 0; level < TK_CACHE_LEVELS; level++)
    if (all > tk_room_in(target, level)) counts->fills[level] += cold.fills[level];
  return resident;
}

static tk_cost count(const void *own, const int64_t *shape) {
  const choices *c = own;
  const tk_target *target = c->g->p->a->target;
  tk_counts counts = {0};
  tk_cost apart = {0};
  double resident = c->thickness ? count_buffers(c, shape, &counts) : 0, code = 1;
  TK_EACH (m, c->g->members) {
    const tk_loop_nest *nest = TK_AT(c->nests, m_at);
    part p;
    find_part(&m, shape, c->thickness, &p);
    tk_nest_call call = {p.extents, p.box, resident};
    if (!c->thickness) {
      apart = tk_add_costs(apart, tk_cost_of_nest(nest, call));
      continue;
    }
    tk_counts each = tk_count_nest(nest, call);
    each.stalls += HANDOVER_CYCLES;
    tk_add_counts(&counts, &each, p.slabs);
    counts.tasks = p.slabs;
    code += nest->charge_for_code / USUAL_STAGES;
  }
  if (!c->thickness) return apart;
  tk_cost cost = tk_cost_of_launch(target, &counts);
  cost.cycles *= code;
  return cost;
}

// --- Writing -------------------------------------------------------------------------------------

// Returns the parallel loop. Leaves in `loops` what remains of each axis within it.
static MlirValue write_slab_loop(tk_author *a, const member *last, int64_t thickness,
                                 tk_values loops) {
  tk_values outer = {0};
  TK_EACH (loop, loops) {
    if (!(last->shared & tk_only(loop_at))) continue;
    tk_halves halves = {loop};
    if (loop_at == last->cut && thickness > 1) halves = tk_write_split(a, loop, thickness);
    TK_PUSH(a->arena, outer, halves.outer);
    TK_AT(loops, loop_at) = halves.inner;
  }
  tk_write_reorder(a, tk_join(&a->writer, outer, loops));
  MlirValue slab = tk_write_fuse(a, outer);
  tk_write_kind(a, slab, TK_PARALLEL);
  return slab;
}

static void write(const void *own, tk_author *a, tk_plans stages) {
  const choices *c = own;
  int last = stages.count - 1;
  tk_values loops = tk_write_loops(a, TK_AT(stages, last));
  MlirValue slab = {0};
  if (c->thickness) slab = write_slab_loop(a, &TK_AT(c->g->members, last), c->thickness, loops);
  tk_write_nest(a, TK_AT(c->nests, last), TK_AT(stages, last), loops);
  for (int i = 0; i < last; i++) {
    if (slab.ptr) tk_write_compute_at(a, TK_AT(stages, i), slab);
    tk_write_nest(a, TK_AT(c->nests, i), TK_AT(stages, i), tk_write_loops(a, TK_AT(stages, i)));
  }
}

// --- Listing -------------------------------------------------------------------------------------

static void offer(const group *g, int64_t thickness, tk_loop_nests nests) {
  TK_EACH (other, g->p->candidates) {
    const choices *known = other.choices;
    bool is_same = known->thickness == thickness;
    TK_EACH (nest, nests) is_same &= nest == TK_AT(known->nests, nest_at);
    if (is_same) return;
  }
  choices *c = TK_NEW(g->p->a->arena, choices, 1);
  *c = (choices){g, thickness, nests};
  tk_add_candidate(g->p, (tk_candidate){c, count, write});
}

static tk_loop_nests list_nests(const group *g, const member *m, int64_t thickness) {
  tk_author *a = g->p->a;
  tk_structure s = m->s;
  s.axes = TK_NEW(a->arena, tk_axis_use, s.stage.axis_count);
  for (int axis = 0; axis < s.stage.axis_count; axis++) {
    s.axes[axis] = m->s.axes[axis];
    if (m->shared & tk_only(axis)) s.axes[axis].extent = axis == m->cut ? thickness : 1;
  }
  return tk_list_inner_nests(a->arena, tk_open_space(a, &s, ~m->shared));
}

static const tk_loop_nest *cheapest(const group *g, tk_loop_nests nests, tk_nest_call call) {
  const tk_loop_nest *best = NULL;
  double least = INFINITY;
  TK_EACH (nest, nests) {
    tk_counts counts = tk_count_nest(nest, call);
    double cycles = tk_cost_of_launch(nest->space->target, &counts).cycles *
                    (1 + nest->charge_for_code * g->members.count / USUAL_STAGES);
    if (!best || cycles < least) best = nest, least = cycles;
  }
  return best;
}

static void add_slabs(const group *g, int64_t thickness) {
  tk_arena *arena = g->p->a->arena;
  tk_loop_nests *all = TK_NEW(arena, tk_loop_nests, g->members.count);
  choices any = {g, thickness};
  TK_EACH (m, g->members) {
    all[m_at] = list_nests(g, &m, thickness);
    TK_PUSH(arena, any.nests, TK_AT(all[m_at], 0));
  }
  for (int shape = 0; shape < tk_min(g->p->shapes.count, PROBES); shape++) {
    double resident = count_buffers(&any, TK_AT(g->p->shapes, shape), &(tk_counts){0});
    tk_loop_nests nests = {0};
    TK_EACH (m, g->members) {
      part p;
      find_part(&m, TK_AT(g->p->shapes, shape), thickness, &p);
      TK_PUSH(arena, nests, cheapest(g, all[m_at], (tk_nest_call){p.extents, p.box, resident}));
    }
    offer(g, thickness, nests);
  }
}

// Its nests are the best for the shape on which slabs lose the most to idle cores.
static void add_separate_launches(const group *g) {
  const int64_t *worst = NULL;
  double most = 0;
  tk_probe_candidates(g->p);
  for (int shape = 0; shape < tk_min(g->p->shapes.count, TK_PROBES); shape++) {
    tk_cost best = {INFINITY};
    TK_EACH (c, g->p->candidates)
      if (tk_total(c.probes[shape]) < tk_total(best)) best = c.probes[shape];
    double loss = best.idle / sqrt(best.cycles);
    if (loss > most) most = loss, worst = TK_AT(g->p->shapes, shape);
  }
  if (!worst) return;
  tk_loop_nests nests = {0};
  TK_EACH (m, g->members) {
    part p;
    find_part(&m, worst, 0, &p);
    TK_PUSH(g->p->a->arena, nests, tk_best_nest_for(g->p->a, &m.s, p.extents));
  }
  offer(g, 0, nests);
}

void tk_write_cpu_slabs(tk_author *a, tk_plans stages, const tk_shared_axes *set) {
  static const int64_t vectors[] = {1, 2, 4, 16, 128};
  group *g = TK_NEW(a->arena, group, 1);
  g->p = tk_open_problem(a, stages);
  TK_EACH (plan, stages)
    TK_PUSH(a->arena, g->members,
            open_member(g->p, plan, &TK_AT(set->members, stages.count - 1 - plan_at), set->shared));
  const member *last = &TK_AT(g->members, stages.count - 1);
  int64_t extent = last->s.axes[last->cut].extent, done = 1;
  add_slabs(g, 1);
  for (int i = 0; i < TK_COUNT(vectors); i++) {
    int64_t thickness = tk_fitted(vectors[i] * last->s.lanes, extent);
    if (thickness != done) add_slabs(g, done = thickness);
  }
  add_separate_launches(g);
  tk_write_best(g->p);
}
