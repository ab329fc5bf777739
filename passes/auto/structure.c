#include "passes/auto/structure.h"

#include "base/integers.h"
#include "dialect/dots.h"
#include "passes/analysis/lanes.h"
#include "passes/analysis/masks.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/math/accumulators.h"

#include <math.h>

enum { MATH_COST = 16, DIVISION_COST = 4 };

typedef enum { STAYS, ADJACENT, SCATTERED } movement;

// Away from the edges, such an index moves as it would with no clamp.
static bool is_clamped(MlirValue index) {
  return tk_is(tk_definer(index), "arith.minsi") || tk_is(tk_definer(index), "arith.maxsi");
}

static movement movement_of(tk_arena *arena, MlirOperation load, MlirValue axis, int word) {
  tk_access access = tk_access_of(load);
  int last = access.first_index + tk_rank(access.memref) - 1;
  movement found = STAYS;
  for (int i = access.first_index; i <= last; i++) {
    tk_linear index = tk_linear_of(arena, tk_operand(load, i));
    TK_EACH (term, index.terms) {
      if (!tk_depends_on(arena, term.value, axis)) continue;
      bool steps = tk_same(term.value, axis) ? term.coefficient == 1 || term.coefficient == word
                                             : is_clamped(term.value);
      if (i != last || !steps) return SCATTERED;
      found = ADJACENT;
    }
  }
  return found;
}

static void count_movements(tk_arena *arena, tk_structure *s, MlirOperation load, int word) {
  bool in_reduction = false;
  for (int axis = s->stage.axis_count - 1; axis >= 0; axis--) {
    movement m = movement_of(arena, load, tk_axis_index(&s->stage, axis), word);
    in_reduction |= axis >= s->stage.spatial_count && m != STAYS;
    s->axes[axis].adjacent += m == ADJACENT;
    s->axes[axis].scattered += m == SCATTERED;
    s->axes[axis].reused += m == STAYS && in_reduction;
  }
}

static void find_windows(tk_arena *arena, tk_structure *s, MlirOperation load) {
  tk_values indices = tk_operands(arena, load, tk_access_of(load).first_index);
  TK_EACH (index, indices) {
    tk_linear form = tk_linear_of(arena, index);
    tk_integers axes = {0};
    TK_EACH (term, form.terms)
      if (tk_axis_number(&s->stage, term.value) >= 0)
        TK_PUSH(arena, axes, tk_axis_number(&s->stage, term.value));
    TK_EACH (axis, axes) s->axes[axis].in_window |= axes.count > 1;
    for (int axis = 0; axis < s->stage.spatial_count; axis++)
      s->axes[axis].shifted |= (form.constant || is_clamped(index)) &&
                               tk_depends_on(arena, index, tk_axis_index(&s->stage, axis));
  }
}

// Whether the spatial axes from `first` on are the last indices of a buffer of their own extents.
static bool runs_flat(tk_arena *arena, const tk_stage *stage, MlirOperation load, int first) {
  if (!tk_is(load, "memref.load")) return false;
  MlirValue memref = tk_operand(load, 0);
  int skipped = tk_rank(memref) - stage->spatial_count;
  if (skipped + first < 0 || !tk_is_packed(tk_type(memref))) return false;
  for (int axis = first; axis < stage->spatial_count; axis++)
    if (!tk_same(tk_operand(load, 1 + skipped + axis), tk_axis_index(stage, axis)) ||
        (axis > first && !tk_same_extent(tk_extent_of(arena, memref, skipped + axis),
                                         tk_extent_of_axis(arena, stage, axis))))
      return false;
  // The axes must appear nowhere else in the load.
  for (int d = 0; d < skipped + first; d++)
    for (int axis = first; axis < stage->spatial_count; axis++)
      if (tk_depends_on(arena, tk_operand(load, 1 + d), tk_axis_index(stage, axis))) return false;
  return true;
}

static bool is_flat_from(tk_arena *arena, const tk_stage *stage, int first) {
  TK_EACH (output, stage->outputs)
    if (!tk_is_packed(tk_type(output))) return false;
  for (int axis = first; axis < stage->spatial_count; axis++) {
    tk_ops users = tk_users(arena, tk_axis_index(stage, axis));
    TK_EACH (user, users)
      if (!runs_flat(arena, stage, user, first)) return false;
  }
  return true;
}

static bool guards_tail(tk_arena *arena, MlirOperation test) {
  tk_ops users = tk_users(arena, tk_result(test, 0));
  return users.count && tk_has(TK_AT(users, 0), TK_TAIL_GUARD);
}

int64_t tk_cost_of(tk_arena *arena, MlirOperation op) {
  int64_t cost = 0;
  tk_ops ops = tk_collect(arena, op, NULL);
  TK_PUSH(arena, ops, op);
  TK_EACH (inner, ops) {
    if (tk_result_count(inner) == 0 || tk_is(inner, "arith.constant") || tk_is(inner, "tk.pack") ||
        tk_has(inner, TK_TAIL_GUARD) ||
        !tk_same(tk_unrounded_term(tk_result(inner, 0)), tk_result(inner, 0)))
      continue;
    if (tk_is(inner, "arith.cmpi") && guards_tail(arena, inner)) continue;
    if (tk_starts_with(tk_name(inner), "math.") || tk_is(inner, "scf.for") ||
        tk_is(inner, "scf.while"))
      cost += MATH_COST;
    else if (!tk_is_index(tk_result(inner, 0)))
      cost += tk_starts_with(tk_name(inner), "arith.div") ? DIVISION_COST : 1;
  }
  return cost;
}

int tk_factors_in_word(const tk_stage *stage) {
  TK_EACH_OP (op, tk_body(stage->op))
    if (tk_is(op, "tk.pack")) return tk_operand_count(op);
  return 1;
}

static MlirOperation last_op(const tk_stage *stage) {
  return tk_definer(tk_unrounded_term(tk_operand(mlirBlockGetTerminator(tk_body(stage->op)), 0)));
}

const tk_dot_instruction *tk_instruction_of_sum(const tk_target *target, const tk_stage *stage) {
  MlirOperation last = last_op(stage);
  return tk_is(last, "tk.dot") ? tk_find_dot_instruction(target, tk_kind_of_dot(last), TK_MAX_LANES)
                               : NULL;
}

// The additions between a dot's multiplications can take any pipe.
double tk_cost_of_adding(const tk_target *target, const tk_stage *stage, MlirOperation *fused) {
  MlirOperation last = last_op(stage);
  const tk_dot_instruction *row = tk_instruction_of_sum(target, stage);
  bool fuses = row || (tk_is(last, "arith.mulf") && target->baseline->has_fma);
  *fused = fuses && stage->reduction == TK_REDUCE_ADD ? last : (MlirOperation){0};
  if (!row || !fused->ptr) return 1;
  const tk_core *core = target->cpu.core;
  int count = tk_dot_instruction_count(row);
  return fmax(fmax(count - 1, 1), count * core->arithmetic / core->pipes);
}

tk_structure tk_structure_of(tk_arena *arena, const tk_target *target, tk_plan *plan) {
  MlirOperation compute = plan->op;
  tk_structure s = {plan, tk_stage_of(arena, compute), .cost = tk_cost_of(arena, compute),
                    .lanes = tk_natural_lanes(arena, target, compute)};
  s.axes = TK_NEW(arena, tk_axis_use, s.stage.axis_count);
  for (int axis = 0; axis < s.stage.axis_count; axis++) {
    tk_extent extent = tk_extent_of_axis(arena, &s.stage, axis);
    s.axes[axis].extent = extent.value.ptr ? TK_DYNAMIC : extent.constant;
    s.is_ragged |= extent.value.ptr && !tk_is_host_value(arena, extent.value);
  }
  s.is_ragged |= tk_has_loaded_limits(arena, &s.stage, &s.uneven);
  // Offsets and indices are often wider than the data, and the same for a whole vector of it.
  int last = s.stage.spatial_count - 1;
  if (s.uneven && !(s.uneven >> last) && s.axes[last].extent != 1)
    s.lanes = tk_natural_lanes_along(arena, target, compute, tk_axis_index(&s.stage, last));
  tk_touches touches = tk_touches_in(arena, compute);
  TK_EACH (touch, touches) {
    if (touch.writes || tk_defined_inside(touch.memref, compute)) continue;
    // A GPU loads a word's neighbouring factors as one element.
    count_movements(arena, &s, touch.op,
                    target->backend == TK_CPU ? 1 : tk_word_length_of(touch.op));
    find_windows(arena, &s, touch.op);
  }
  s.flat_from = s.stage.spatial_count ? s.stage.spatial_count - 1 : 0;
  while (s.flat_from > 0 && is_flat_from(arena, &s.stage, s.flat_from - 1)) s.flat_from--;
  return s;
}

int64_t tk_extent_product(const tk_structure *s, int first, int end) {
  int64_t size = 1;
  for (int axis = first; axis < end; axis++) {
    if (s->axes[axis].extent == TK_DYNAMIC) return TK_DYNAMIC;
    size = tk_saturating_mul(size, tk_max(s->axes[axis].extent, 0));
  }
  return size;
}

int64_t tk_reduction_size(const tk_structure *s) {
  return tk_extent_product(s, s->stage.spatial_count, s->stage.axis_count);
}

// Fewer scattered loads is better. So is an axis long enough to fill a vector.
static int cost_of_walking(const tk_structure *s, int axis) {
  tk_axis_use use = s->axes[axis];
  return 2 * use.scattered + 3 * tk_is_shorter(use.extent, s->lanes);
}

int tk_row_axis(const tk_structure *s) {
  int last = s->stage.spatial_count - 1, best = -1;
  for (int axis = last + 1; axis < s->stage.axis_count; axis++)
    if (best < 0 || cost_of_walking(s, axis) <= cost_of_walking(s, best)) best = axis;
  if (best < 0 || last < 0) return best;
  return cost_of_walking(s, best) < cost_of_walking(s, last) ? best : -1;
}

int tk_reuse_axis(const tk_structure *s) {
  for (int axis = s->stage.spatial_count - 2; axis >= 0; axis--)
    if (s->axes[axis].reused && s->axes[axis].extent != 1) return axis;
  return -1;
}

int tk_stencil_axis(const tk_structure *s) {
  for (int axis = s->stage.spatial_count - 2; axis >= 0; axis--) {
    tk_axis_use use = s->axes[axis];
    if (use.extent != 1 && (use.in_window || (use.shifted && use.scattered > 1))) return axis;
  }
  return -1;
}

static tk_axis_set axes_of(const tk_structure *s, const tk_invariants *operand) {
  tk_axis_set axes = 0;
  TK_EACH (dimension, operand->dimensions)
    TK_EACH (term, dimension.terms) axes |= tk_only(tk_axis_number(&s->stage, term.value));
  return axes;
}

// As a batch's axis does, even if some other load of the columns' operand is the same for all.
static bool moves_columns(tk_arena *arena, const tk_structure *s, const tk_contraction *c,
                          int axis) {
  tk_axis_set both = tk_only(axis) | tk_only(c->column);
  tk_ops loads = tk_collect(arena, s->stage.op, "memref.load");
  TK_EACH (load, loads) {
    tk_axis_set axes = tk_axes_behind(arena, &s->stage, tk_result(load, 0));
    if ((axes & both) == both && axes >> s->stage.spatial_count) return true;
  }
  return false;
}

static bool contracts_with_column(tk_arena *arena, const tk_structure *s, tk_contraction *c) {
  int spatial = s->stage.spatial_count;
  c->row_operand = tk_invariants_of(arena, &s->stage, tk_only(c->column));
  tk_axis_set own = axes_of(s, &c->row_operand);
  for (int axis = 0; axis < spatial; axis++) {
    if (!(own & tk_only(axis)) || s->axes[axis].extent == 1) continue;
    tk_invariants other = tk_invariants_of(arena, &s->stage, tk_only(axis));
    if (axes_of(s, &other) & tk_only(c->column) && !moves_columns(arena, s, c, axis))
      c->rows |= tk_only(axis);
  }
  if (!c->rows) return false;
  c->column_operand = tk_invariants_of(arena, &s->stage, c->rows);
  tk_axis_set other = axes_of(s, &c->column_operand);
  return own >> spatial && other >> spatial && other & tk_only(c->column);
}

// The output's last axis is the best to store along. But an axis that is all of its side's work is
// longer than one of several.
static int merit_of_column(const tk_structure *s, const tk_contraction *c) {
  int spatial = s->stage.spatial_count, beside = 0;
  tk_axis_set own = axes_of(s, &c->column_operand) & ~axes_of(s, &c->row_operand);
  for (int axis = 0; axis < spatial; axis++)
    beside += axis != c->column && own & tk_only(axis) && s->axes[axis].extent != 1;
  return 4 * !tk_is_shorter(s->axes[c->column].extent, s->lanes) + 2 * !beside +
         (c->column == spatial - 1);
}

bool tk_is_contraction(tk_arena *arena, const tk_structure *s, tk_contraction *found) {
  int best = -1;
  if (!tk_reduces(s) || s->stage.axis_count > TK_MOST_AXES || tk_is_ordered(s->stage.op))
    return false;
  for (int axis = 0; axis < s->stage.spatial_count; axis++) {
    tk_contraction c = {axis};
    if (!s->axes[axis].reused || s->axes[axis].extent == 1 || s->axes[axis].in_window ||
        !contracts_with_column(arena, s, &c) || merit_of_column(s, &c) < best)
      continue;
    best = merit_of_column(s, &c);
    *found = c;
  }
  return best >= 0;
}

bool tk_is_packed_once(const tk_structure *s, const tk_contraction *c, MlirOperation load) {
  bool has_windows = false;
  for (int axis = 0; axis < s->stage.axis_count; axis++) has_windows |= s->axes[axis].in_window;
  TK_EACH (op, c->row_operand.ops)
    if (op.ptr == load.ptr) return has_windows;
  TK_EACH (op, c->column_operand.ops)
    if (op.ptr == load.ptr) return true;
  return false;
}

int64_t tk_row_count(const tk_structure *s, const tk_contraction *c) {
  int64_t count = 1;
  for (int axis = 0; axis < s->stage.spatial_count; axis++) {
    if (!(c->rows & tk_only(axis))) continue;
    if (s->axes[axis].extent == TK_DYNAMIC) return TK_DYNAMIC;
    count = tk_saturating_mul(count, s->axes[axis].extent);
  }
  return count;
}
