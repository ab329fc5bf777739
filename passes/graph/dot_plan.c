#include "passes/graph/dot_plan.h"

#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"
#include "passes/math/accumulators.h"

#include <math.h>

enum {
  USUAL_SIDE = 32,    // of a dynamic spatial axis
  USUAL_DEPTH = 512,  // of a reducing one
  // The rest are in instructions for one lane.
  CORRECTION = 4,  // of one result
  LAUNCH = 4096,
};

typedef struct {
  tk_graph *g;
  tk_stage stage;
  bool is_block;
  MlirValue factors[2];
  bool wraps;  // the product is computed in the sum's own type
} matcher;

static tk_axis_set axes_behind(const matcher *m, MlirValue value) {
  return tk_axes_behind(m->g->arena, &m->stage, value);
}

static int64_t likely_extent(const matcher *m, int axis) {
  tk_extent extent = tk_extent_of_axis(m->g->arena, &m->stage, axis);
  if (!extent.value.ptr) return extent.constant;
  return axis < m->stage.spatial_count ? USUAL_SIDE : USUAL_DEPTH;
}

static double likely_size(const matcher *m, tk_axis_set axes) {
  double size = 1;
  for (int axis = 0; axis < m->stage.axis_count; axis++)
    if (axes & tk_only(axis)) size *= (double)tk_max(likely_extent(m, axis), 0);
  return size;
}

// --- The axis ------------------------------------------------------------------------------------

// How many loads step to their next element along the axis. Negative if it moves a window, whose
// neighbouring results would each need other words.
static int merit_of_axis(const matcher *m, int axis) {
  tk_arena *arena = m->g->arena;
  tk_ops loads = tk_collect(arena, m->stage.op, "memref.load");
  int merit = 0;
  TK_EACH (load, loads) {
    tk_values indices = tk_operands(arena, load, 1);
    TK_EACH (index, indices) {
      tk_axis_set axes = axes_behind(m, index);
      if (!(axes & tk_only(axis))) continue;
      if (!m->is_block && axes & (tk_only(m->stage.spatial_count) - 1)) return -1;
      merit += index_at == indices.count - 1;
    }
  }
  return merit;
}

// -1 if there is none. A short axis wastes a part of its last word.
static int choose_axis(const matcher *m, int depth, double *filled) {
  int best = -1;
  double most = 0;
  tk_axis_set both = axes_behind(m, m->factors[0]) & axes_behind(m, m->factors[1]);
  for (int axis = m->stage.spatial_count; axis < m->stage.axis_count; axis++) {
    int64_t extent = likely_extent(m, axis);
    int merit = merit_of_axis(m, axis);
    if (extent < 2 || merit < 0 || !(both & tk_only(axis))) continue;
    double own = (double)extent / ((double)tk_ceil_div(extent, depth) * depth);
    if (own * (8 + merit) >= most) most = own * (8 + merit), best = axis, *filled = own;
  }
  return best;
}

// --- Integers ------------------------------------------------------------------------------------

static bool varies_in_sum(const matcher *m, MlirValue value) {
  return axes_behind(m, value) >> m->stage.spatial_count;
}

static bool can_shift_into(tk_range range, tk_dot_type type) {
  return (uint64_t)range.high - (uint64_t)range.low <=
         (uint64_t)(tk_dot_types[type].high - tk_dot_types[type].low);
}

// Takes off one term that the sum does not change.
static bool peel_offset(const matcher *m, tk_dot_factor *f) {
  MlirOperation op = tk_definer(f->core);
  bool adds = tk_is(op, "arith.addi");
  if (!m->wraps || (!adds && !tk_is(op, "arith.subi"))) return false;
  int side = adds && varies_in_sum(m, tk_operand(op, 1)) ? 0 : 1;
  if (varies_in_sum(m, tk_operand(op, side))) return false;
  TK_PUSH(m->g->arena, *(adds ? &f->added : &f->subtracted), tk_operand(op, side));
  f->core = tk_operand(op, !side);
  return true;
}

// Gives the greatest magnitude that the instruction may see, or -1 if the factor cannot fit.
static int64_t fit(const matcher *m, MlirValue value, tk_dot_type type, tk_dot_factor *f) {
  *f = (tk_dot_factor){value};
  while (!can_shift_into(tk_range_of_integer(f->core), type))
    if (!peel_offset(m, f)) return -1;
  tk_range range = tk_range_of_integer(f->core);
  if (range.low < tk_dot_types[type].low || range.high > tk_dot_types[type].high)
    f->shift = tk_dot_types[type].low - range.low;
  return tk_max(-(range.low + f->shift), range.high + f->shift);
}

static bool is_fixed(const matcher *m, MlirValue value) {
  tk_values sources = tk_sources(m->g->arena, value);
  TK_EACH (source, sources)
    if (tk_is_memref(source) && !tk_edge_of(m->g, source)->is_fixed) return false;
  return true;
}

// An offset takes the sums of the other factor, and a pass over the results.
static double cost_of_offsets(const matcher *m, const tk_dot_plan *plan) {
  tk_axis_set spatial = tk_only(m->stage.spatial_count) - 1;
  double cost = 0;
  for (int i = 0; i < 2; i++) {
    MlirValue other = plan->factors[!i].core;
    if (!tk_has_offset(&plan->factors[i])) continue;
    if (m->is_block) return INFINITY;
    cost += CORRECTION * likely_size(m, spatial);
    if (!is_fixed(m, other)) cost += LAUNCH + likely_size(m, axes_behind(m, other) | ~spatial) / 2;
  }
  return cost;
}

// In instructions for one lane. Infinite if the target has none for such factors.
static double try_types(const matcher *m, int first, tk_dot_plan *plan) {
  int64_t left = fit(m, m->factors[first], plan->kind.left, &plan->factors[0]);
  int64_t right = fit(m, m->factors[!first], plan->kind.right, &plan->factors[1]);
  plan->kind.has_small_pairs = 2 * left * right <= INT16_MAX;
  const tk_dot_instruction *row = tk_find_dot_instruction(m->g->target, plan->kind, TK_MAX_LANES);
  if (left < 0 || right < 0 || !row) return INFINITY;
  double filled = 1;
  plan->kind = row->kind;
  plan->axis = choose_axis(m, tk_dot_depth(row->kind), &filled);
  if (plan->axis < 0) return INFINITY;
  double words = likely_size(m, ~(tk_axis_set)0) / tk_dot_depth(row->kind) / filled;
  return words * tk_dot_instruction_count(row) + cost_of_offsets(m, plan);
}

// A product in a narrower type counts if it cannot overflow that.
static MlirOperation integer_product(matcher *m, MlirValue term) {
  MlirOperation op = tk_definer(term);
  m->wraps = tk_is(op, "arith.muli");
  if (m->wraps) return op;
  bool is_signed = tk_is(op, "arith.extsi");
  if (!is_signed && !tk_is(op, "arith.extui")) return (MlirOperation){0};
  op = tk_definer(tk_operand(op, 0));
  if (!tk_is(op, "arith.muli")) return (MlirOperation){0};
  tk_range range = tk_product_of_ranges(tk_range_of_integer(tk_operand(op, 0)),
                                        tk_range_of_integer(tk_operand(op, 1)));
  int64_t half = INT64_C(1) << (tk_bit_width(tk_type(tk_result(op, 0))) - 1);
  bool fits =
      is_signed ? range.low >= -half && range.high < half : range.low >= 0 && range.high < 2 * half;
  return fits ? op : (MlirOperation){0};
}

static bool plan_integers(matcher *m, MlirValue term, tk_dot_plan *best) {
  MlirOperation product = integer_product(m, term);
  if (!product.ptr) return false;
  for (int i = 0; i < 2; i++) m->factors[i] = tk_operand(product, i);
  double plain = 2 * likely_size(m, ~(tk_axis_set)0), least = plain;
  for (tk_dot_type left = 0; left < TK_DOT_BF16; left++)
    for (tk_dot_type right = 0; right < TK_DOT_BF16; right++)
      for (int first = 0; first < 2; first++) {
        tk_dot_plan plan = {{left, right}};
        double cost = try_types(m, first, &plan);
        if (cost < least) least = cost, *best = plan;
      }
  return least < plain;
}

// --- Floats --------------------------------------------------------------------------------------

static bool is_math(MlirOperation op) { return tk_starts_with(tk_name(op), "math."); }

// The weights of a softmax stay single, so that attention can be fused across them.
static bool reads_math(const matcher *m, const tk_node *node, int depth) {
  if (node->is_fixed) return false;
  if (tk_find(node->op, is_math).ptr && !node->is_epilogue) return true;
  TK_EACH (edge, node->reads) {
    const tk_node *producer = depth ? tk_producer_of(m->g, edge) : NULL;
    if (producer && !producer->is_product && reads_math(m, producer, depth - 1)) return true;
  }
  return false;
}

static bool plan_floats(matcher *m, const tk_node *node, MlirValue term, tk_dot_plan *plan) {
  *plan = (tk_dot_plan){{TK_DOT_BF16, TK_DOT_BF16}};
  MlirOperation product = tk_definer(term);
  if (!tk_is(product, "arith.mulf") || !tk_find_dot_instruction(m->g->target, plan->kind, 1) ||
      reads_math(m, node, 2))
    return false;
  for (int i = 0; i < 2; i++) {
    MlirOperation widening = tk_definer(tk_operand(product, i));
    if (!tk_is(widening, "arith.extf") || !mlirTypeIsABF16(tk_type(tk_operand(widening, 0))))
      return false;
    plan->factors[i].core = m->factors[i] = tk_operand(widening, 0);
  }
  double filled = 1;
  plan->axis = choose_axis(m, tk_dot_depth(plan->kind), &filled);
  return plan->axis >= 0;
}

// The body is copied for each factor of a word.
static bool cannot_be_copied(MlirOperation op) {
  return tk_is(op, "tk.alloc") || tk_is(op, "memref.alloca") || tk_access_of(op).writes;
}

bool tk_plan_dots(tk_graph *g, const tk_node *node, bool is_block, tk_dot_plan *plan) {
  matcher m = {g, tk_stage_of(g->arena, node->op), is_block};
  if (m.stage.reduction != TK_REDUCE_ADD || m.stage.outputs.count != 1 ||
      m.stage.axis_count == m.stage.spatial_count || m.stage.axis_count >= TK_MOST_AXES ||
      tk_find(node->op, cannot_be_copied).ptr || likely_size(&m, ~(tk_axis_set)0) == 0)
    return false;
  MlirValue term = tk_unrounded_term(tk_operand(mlirBlockGetTerminator(tk_body(node->op)), 0));
  if (tk_same_type(tk_type(term), tk_integer_type(g->b, 32))) return plan_integers(&m, term, plan);
  return mlirTypeIsAF32(tk_type(term)) && plan_floats(&m, node, term, plan);
}
