// Finds a quantized product's weights, and the digits of its axes. It runs the body's index
// arithmetic along each axis, so k / 32, k >> 5 and (k - k % 32) / 32 all show a step at 32.
#include "base/integers.h"
#include "passes/analysis/evaluate.h"
#include "passes/analysis/values.h"
#include "passes/auto/accesses.h"
#include "passes/auto/cpu_quantized.h"
#include "passes/math/accumulators.h"

#include <math.h>
#include <stdlib.h>

enum {
  USUAL_EXTENT = 4096,  // stands for any that is dynamic
  MOST_PHASES = 8,
  MOST_CODEBOOK = 256,
  MOST_WORK = 5,  // --tk-decode-lanes makes longer arithmetic a lookup
};

typedef struct {
  tk_arena *arena;
  const tk_structure *s;
  tk_ops ops;
  tk_map *samples;  // for each axis, as it runs from 0 and the others stay there
} study;

static void sample_axis(study *t, int axis) {
  tk_samples *steps = TK_NEW(t->arena, tk_samples, 3), *zeros = steps + 1, *usual = steps + 2;
  for (int i = 0; i < TK_SAMPLES; i++) steps->at[i] = i, usual->at[i] = USUAL_EXTENT;
  tk_map *known = &t->samples[axis];
  tk_values inputs = tk_inputs(t->arena, t->s->stage.op);
  TK_EACH (input, inputs)
    if (tk_is_index(input) && !tk_is_splat_constant(input))
      tk_map_put(t->arena, known, input.ptr, usual);
  for (int other = 0; other < t->s->stage.axis_count; other++)
    tk_map_put(t->arena, known, tk_axis_index(&t->s->stage, other).ptr,
               other == axis ? steps : zeros);
  TK_EACH (op, t->ops) {
    const tk_samples *result = tk_run_on_samples(t->arena, op, known);
    if (result) tk_map_put(t->arena, known, tk_result(op, 0).ptr, (void *)result);
  }
}

// How far the load has moved, in elements, after `steps` along the axis.
static double distance_of(const study *t, MlirOperation load, int axis, int64_t steps) {
  if (steps >= TK_SAMPLES) return distance_of(t, load, axis, TK_SAMPLES / 2) * (double)steps / 128;
  double distance = 0;
  for (int d = 0; d < tk_rank(tk_operand(load, 0)); d++) {
    const tk_samples *index = tk_map_get(&t->samples[axis], tk_operand(load, 1 + d).ptr);
    int64_t extent = tk_static_extent(tk_operand(load, 0), d);
    distance *= (double)(extent == TK_DYNAMIC ? USUAL_EXTENT : extent);
    if (index) distance += (double)index->at[steps] - (double)index->at[0];
  }
  return distance;
}

static int64_t sampled_extent(const study *t, int axis) {
  int64_t extent = t->s->axes[axis].extent;
  return extent == TK_DYNAMIC ? TK_SAMPLES : tk_min(extent, TK_SAMPLES);
}

// --- The weights ---------------------------------------------------------------------------------

// The elements that the load reads, for each iteration of the axes that move it.
static double density_of(const study *t, const tk_walk *walk) {
  double density = 1;
  for (int axis = 0; axis < t->s->stage.axis_count; axis++) {
    if (t->s->axes[axis].extent == 1) continue;
    int64_t extent = sampled_extent(t, axis), places = 1;
    double farthest = 0;
    for (int64_t step = 1; step < extent; step++) {
      double distance = fabs(distance_of(t, walk->op, axis, step));
      places += distance > farthest;
      farthest = tk_larger(farthest, distance);
    }
    if (axis >= t->s->stage.spatial_count || walk->axes & tk_only(axis))
      density *= (double)places / (double)extent;
  }
  return density;
}

static bool is_indexed_by_data(tk_arena *arena, MlirOperation load) {
  tk_values sources = tk_sources(arena, tk_result(load, 0));
  TK_EACH (source, sources)
    if (tk_is(tk_definer(source), "memref.load") && tk_definer(source).ptr != load.ptr &&
        tk_parent(tk_definer(source)).ptr == tk_parent(load).ptr)
      return true;
  return false;
}

static bool could_be_codes(const tk_structure *s, const tk_walk *walk) {
  MlirType type = tk_element_type(walk->memref);
  return walk->op.ptr && !tk_lanes(type) && walk->axes >> s->stage.spatial_count &&
         walk->axes & (tk_only(s->stage.spatial_count) - 1) &&
         tk_bit_width(type) <= (mlirTypeIsAInteger(type) ? 32 : 8) && tk_bit_width(type) > 1;
}

// The densest load of codes, with 8 bits or fewer for each. A codebook is the one gather allowed.
static const tk_walk *find_weights(const study *t, tk_walks walks, tk_quantized *q) {
  const tk_walk *found = NULL;
  TK_EACH (walk, walks) {
    if (walk.op.ptr && is_indexed_by_data(t->arena, walk.op)) {
      if (!tk_is_shorter(tk_static_extent(walk.memref, tk_rank(walk.memref) - 1),
                         MOST_CODEBOOK + 1))
        return NULL;
    } else if (could_be_codes(t->s, &walk)) {
      double bytes = walk.bytes * density_of(t, &walk);
      if (bytes <= 1 && bytes >= q->bytes) q->bytes = bytes, found = &TK_AT(walks, walk_at);
    }
  }
  return found;
}

// Lanes take consecutive elements, each every `phases` steps.
static void find_lanes(const study *t, const tk_walk *weights, tk_quantized *q) {
  for (int axis = 0; axis < t->s->stage.axis_count; axis++)
    for (int64_t phases = 1; phases <= MOST_PHASES; phases *= 2) {
      int64_t run = 0;
      while (run < t->s->lanes && run * phases < sampled_extent(t, axis) &&
             distance_of(t, weights->op, axis, run * phases) == (double)run)
        run++;
      if (run > q->lanes && !(run & (run - 1)))
        q->lanes = run, q->lanes_axis = axis, q->phases = phases;
    }
}

static double work_of_decoding(const study *t, const tk_walk *weights) {
  int64_t work = 0;  // the product with the rows stands for the widening
  TK_EACH (op, t->ops)
    if (tk_result_count(op) == 1 && op.ptr != weights->op.ptr &&
        tk_depends_on(t->arena, tk_result(op, 0), tk_result(weights->op, 0)))
      work += tk_cost_of(t->arena, op);
  return (double)tk_min(work, MOST_WORK);
}

// --- Digits --------------------------------------------------------------------------------------

// Where an index first leaves its straight line, and where it next does so in another way.
static void add_breaks(tk_arena *arena, const tk_samples *index, int64_t extent,
                       tk_integers *cuts) {
  uint64_t usual = (uint64_t)index->at[1] - (uint64_t)index->at[0], first = usual;
  for (int64_t i = 2; i < extent; i++) {
    uint64_t step = (uint64_t)index->at[i] - (uint64_t)index->at[i - 1];
    if (step == usual || step == first) continue;
    TK_PUSH(arena, *cuts, i);
    if (first != usual) return;
    first = step;
  }
}

static tk_integers list_cuts(const study *t, int axis) {
  tk_integers cuts = {0};
  TK_EACH (op, t->ops) {
    if (tk_result_count(op) != 1) continue;
    const tk_samples *index = tk_map_get(&t->samples[axis], tk_result(op, 0).ptr);
    if (index) add_breaks(t->arena, index, sampled_extent(t, axis), &cuts);
    int64_t divisor;  // too large for the samples
    if (strstr(tk_name(op), "div") &&
        tk_same(tk_operand(op, 0), tk_axis_index(&t->s->stage, axis)) &&
        tk_is_constant(tk_operand(op, 1), &divisor) && divisor >= TK_SAMPLES && divisor < INT32_MAX)
      TK_PUSH(t->arena, cuts, divisor);
  }
  if (cuts.count) qsort(cuts.items, (size_t)cuts.count, sizeof(int64_t), tk_compare_integers);
  return cuts;
}

static void add_digit(const study *t, const tk_walk *weights, tk_quantized *q, int axis,
                      int64_t unit, int64_t trips) {
  bool picks_branch = trips == 2 && unit > 1 && weights->guarded & tk_only(axis);
  double stride = picks_branch ? 0 : fabs(distance_of(t, weights->op, axis, unit));
  TK_PUSH(t->arena, q->digits, (tk_digit){axis, unit, trips, stride});
}

static void add_digits(const study *t, const tk_walk *weights, tk_quantized *q, int axis) {
  int64_t extent = t->s->axes[axis].extent, unit = 1;
  if (axis == q->lanes_axis) {
    if (q->phases > 1) add_digit(t, weights, q, axis, 1, q->phases);
    add_digit(t, weights, q, axis, q->phases, q->lanes);
    unit = q->phases * q->lanes;
  }
  tk_integers cuts = list_cuts(t, axis);
  TK_EACH (cut, cuts) {
    if (cut == unit || cut % unit || tk_is_shorter(extent, cut + 1)) continue;
    add_digit(t, weights, q, axis, unit, cut / unit);
    unit = cut;
  }
  add_digit(t, weights, q, axis, unit, extent == TK_DYNAMIC ? extent : tk_ceil_div(extent, unit));
}

// --- The rows ------------------------------------------------------------------------------------

// False if nothing is shared by the columns.
static bool find_rows(const study *t, tk_walks walks, tk_quantized *q) {
  const tk_stage *stage = &t->s->stage;
  bool is_shared = false, along_depth = q->lanes_axis >= stage->spatial_count;
  TK_EACH (walk, walks) {
    if (!walk.op.ptr || walk.axes & tk_only(q->column) || !(walk.axes >> stage->spatial_count))
      continue;
    is_shared = true;
    q->copies_rows |= along_depth && distance_of(t, walk.op, q->lanes_axis, q->phases) > 1;
  }
  tk_invariants rows = tk_invariants_of(t->arena, stage, tk_only(q->column));
  int64_t work = 0;
  TK_EACH (op, rows.ops)
    if (!tk_is(op, "memref.load")) work += tk_cost_of(t->arena, op);
  q->copies_rows = q->copies_rows || work;
  return is_shared;
}

static bool is_sum_of_products(const tk_structure *s) {
  if (s->stage.reduction != TK_REDUCE_ADD || s->stage.outputs.count != 1 || s->is_ragged ||
      s->plan->scheduled || s->stage.axis_count >= TK_MOST_AXES ||
      tk_is_shorter(tk_reduction_size(s), 2 * s->lanes))
    return false;
  for (int axis = 0; axis < s->stage.axis_count; axis++)
    if ((axis < s->stage.spatial_count && s->axes[axis].in_window) ||
        tk_is_shorter(s->axes[axis].extent, 1))
      return false;
  MlirValue term = tk_operand(mlirBlockGetTerminator(tk_body(s->stage.op)), 0);
  return tk_is(tk_definer(tk_unrounded_term(term)), "arith.mulf");
}

const tk_quantized *tk_open_quantized(tk_author *a, const tk_structure *s) {
  if (!is_sum_of_products(s)) return NULL;
  tk_walks walks = tk_walks_of(&a->record, s);
  bool has_codes = false;
  TK_EACH (walk, walks) has_codes |= could_be_codes(s, &walk);
  if (!has_codes) return NULL;
  study t = {a->arena, s, tk_collect(a->arena, s->stage.op, NULL),
             TK_NEW(a->arena, tk_map, s->stage.axis_count)};
  for (int axis = 0; axis < s->stage.axis_count; axis++) sample_axis(&t, axis);
  tk_quantized *q = TK_NEW(a->arena, tk_quantized, 1);
  *q = (tk_quantized){a->target, *s, .column = -1};
  const tk_walk *weights = find_weights(&t, walks, q);
  if (weights) find_lanes(&t, weights, q);
  if (!weights || 2 * q->lanes < s->lanes || q->lanes < 2) return NULL;
  for (int axis = 0; axis < s->stage.spatial_count; axis++) {
    if (s->axes[axis].extent == 1) continue;
    if (!(weights->axes & tk_only(axis)))
      q->rows |= tk_only(axis);
    else if (q->column != q->lanes_axis)
      q->column = axis;
  }
  if (q->column < 0 || !find_rows(&t, walks, q)) return NULL;
  for (int axis = s->stage.spatial_count; axis < s->stage.axis_count; axis++)
    add_digits(&t, weights, q, axis);
  q->work = work_of_decoding(&t, weights);
  return q;
}
