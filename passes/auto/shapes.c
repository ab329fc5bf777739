// Each dynamic extent is drawn log-uniformly from 1, so short axes are as likely as long ones. Most
// shapes stay within the sizes that models have, some are large along every axis, and some extents
// are powers of two, as real ones often are. A window is short. Shapes with too little work to
// matter, or too much to run, are drawn again.
#include "passes/auto/shapes.h"

#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/auto/accesses.h"

#include <math.h>

enum {
  SHAPES_PER_SIZE = 100,
  MOST_SHAPES = 400,
  MOST_DRAWS = 64,
  LARGE_EVERY = 5,
  // Binary logarithms.
  LONGEST_AXIS = 24,
  USUAL_RANGE = 13,
  SHORTEST_RANGE = 10,
  ALL_AXES = 42,
  LEAST_WORK = 12,
  LARGE_AXIS = 10,
  LARGE_WORK = 29,
  MOST_WORK = 33,
  LARGEST_TENSOR = 26,
  GPU_SCALE = 6,  // a GPU is given this much more work
};

static double uniform(uint64_t *state) {
  *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (double)(*state >> 11) / (double)(UINT64_C(1) << 53);
}

// Of binary logarithms.
typedef struct {
  double low, high;
} range;

static int64_t draw_extent(uint64_t *state, range r) {
  double logarithm = r.low + uniform(state) * (r.high - r.low);
  return (int64_t)exp2(uniform(state) < 0.25 ? round(logarithm) : logarithm);
}

static range range_for(int shape, int sizes, double known_work, double scale) {
  double large =
      fmin(fmax(LARGE_WORK + scale - known_work, 0) / fmax(sizes, 1), LARGE_AXIS + scale / 3);
  double longest = fmin(LONGEST_AXIS, fmax(ALL_AXES / fmax(sizes, 1), SHORTEST_RANGE));
  if (shape % LARGE_EVERY == LARGE_EVERY - 1) return (range){0.8 * large, 1.2 * large};
  return (range){0, shape % 2 && sizes > 1 ? fmin(longest, USUAL_RANGE) : longest};
}

static double work_of(int axis_count, const int64_t *extents, tk_axis_set axes) {
  double product = 1;
  for (int axis = 0; axis < axis_count; axis++)
    if (axes & tk_only(axis)) product *= (double)extents[axis];
  return product;
}

static bool is_plausible(const tk_structure *s, tk_walks walks, const int64_t *extents,
                         double scale) {
  double work = log2(work_of(s->stage.axis_count, extents, ~(tk_axis_set)0));
  TK_EACH (walk, walks)
    if (log2(work_of(s->stage.axis_count, extents, walk.axes)) > LARGEST_TENSOR + scale / 3)
      return false;
  return work >= LEAST_WORK + scale && work <= MOST_WORK + scale;
}

// For each axis, the first that has the same extent. Returns how many dynamic sizes there are.
static int find_sizes(const tk_problem *p, int64_t *known, int *first) {
  tk_arena *arena = p->a->arena;
  const tk_stage *stage = &p->s.stage;
  int count = 0;
  for (int axis = 0; axis < stage->axis_count; axis++) {
    tk_extent extent = tk_extent_of_axis(arena, stage, axis);
    known[axis] = p->s.axes[axis].extent;
    if (known[axis] == TK_DYNAMIC && p->a->wish)
      known[axis] = tk_extent_in_call(arena, p->a->record.function, p->a->wish->call, extent);
    first[axis] = 0;
    while (!tk_same_extent(extent, tk_extent_of_axis(arena, stage, first[axis])) &&
           first[axis] < axis)
      first[axis]++;
    count += known[axis] == TK_DYNAMIC && first[axis] == axis;
  }
  return count;
}

void tk_sample_shapes(tk_problem *p) {
  static const int64_t windows[] = {1, 3, 3, 3, 5, 7};
  const tk_structure *s = &p->s;
  int64_t known[TK_MOST_AXES];
  int first[TK_MOST_AXES], sizes = find_sizes(p, known, first);
  tk_walks walks = sizes ? tk_walks_of(&p->a->record, s) : (tk_walks){0};
  double known_work = 0, scale = p->a->target->backend == TK_CPU ? 0 : GPU_SCALE;
  for (int axis = 0; axis < s->stage.axis_count; axis++)
    if (known[axis] > 1) known_work += log2((double)known[axis]);
  uint64_t state = 0;
  do {
    range r = range_for(p->shapes.count, sizes, known_work, scale);
    int64_t *extents = TK_NEW(p->a->arena, int64_t, s->stage.axis_count);
    for (int draw = 0; draw < MOST_DRAWS && (!draw || !is_plausible(s, walks, extents, scale));
         draw++)
      for (int axis = 0; axis < s->stage.axis_count; axis++) {
        bool is_window = axis >= s->stage.spatial_count && s->axes[axis].in_window;
        extents[axis] = known[axis] != TK_DYNAMIC ? tk_max(known[axis], 1)
                        : first[axis] < axis      ? extents[first[axis]]
                        : is_window ? windows[(int)(uniform(&state) * TK_COUNT(windows))]
                                    : draw_extent(&state, r);
      }
    TK_PUSH(p->a->arena, p->shapes, extents);
  } while (p->shapes.count < tk_min((int64_t)sizes * SHAPES_PER_SIZE, MOST_SHAPES));
}
