#include "passes/auto/accesses.h"

#include "base/integers.h"
#include "dialect/dots.h"
#include "passes/analysis/extent.h"

#include <math.h>

// An index from data is taken to land in another line each time.
enum { FAR = 64, MOST_DEPTH = 8 };

static double step_of(tk_arena *arena, MlirValue index, MlirValue axis, int depth, bool *irregular);

static double step_of_term(tk_arena *arena, MlirValue term, MlirValue axis, int depth,
                           bool *irregular) {
  if (tk_same(term, axis)) return 1;
  if (!tk_depends_on(arena, term, axis)) return 0;
  MlirOperation op = tk_definer(term);
  if (depth < MOST_DEPTH && op.ptr && tk_operand_count(op) == 2 && tk_is_index(tk_operand(op, 0))) {
    double first = step_of(arena, tk_operand(op, 0), axis, depth + 1, irregular);
    int64_t divisor;
    if (tk_is(op, "arith.minsi") || tk_is(op, "arith.maxsi"))
      return first ? first : step_of(arena, tk_operand(op, 1), axis, depth + 1, irregular);
    if (tk_is_constant(tk_operand(op, 1), &divisor) && divisor > 0) {
      if (tk_is(op, "arith.divui") || tk_is(op, "arith.divsi") || tk_is(op, "arith.floordivsi"))
        return first / (double)divisor;
      if (tk_is(op, "arith.remui") || tk_is(op, "arith.remsi")) return first;
    }
  }
  *irregular = true;
  return FAR;
}

static double step_of(tk_arena *arena, MlirValue index, MlirValue axis, int depth,
                      bool *irregular) {
  double step = 0;
  tk_linear form = tk_linear_of(arena, index);
  TK_EACH (term, form.terms)
    step += (double)term.coefficient * step_of_term(arena, term.value, axis, depth, irregular);
  return step;
}

static tk_walk open_walk(tk_arena *arena, const tk_stage *stage, MlirValue memref,
                         tk_values indices) {
  tk_walk walk = {memref, .count = 1, .bytes = (int)tk_byte_size(tk_element_type(memref))};
  TK_EACH (index, indices) {
    int64_t offset = tk_linear_of(arena, index).constant;
    tk_walked_dimension d = {tk_static_extent(memref, index_at),
                             TK_NEW(arena, double, stage->axis_count), offset, offset};
    for (int axis = 0; axis < stage->axis_count; axis++) {
      bool irregular = false;
      d.steps[axis] = fabs(step_of(arena, index, tk_axis_index(stage, axis), 0, &irregular));
      if (d.steps[axis]) d.axes |= tk_only(axis);
      if (irregular) walk.irregular |= tk_only(axis);
    }
    walk.axes |= d.axes;
    TK_PUSH(arena, walk.dimensions, d);
  }
  return walk;
}

static bool join_walk(const tk_stage *stage, tk_walk *known, const tk_walk *walk) {
  if (!tk_same(known->memref, walk->memref) || walk->irregular) return false;
  TK_EACH (d, walk->dimensions)
    for (int axis = 0; axis < stage->axis_count; axis++)
      if (d.steps[axis] != TK_AT(known->dimensions, d_at).steps[axis]) return false;
  TK_EACH (d, walk->dimensions) {
    tk_walked_dimension *own = &TK_AT(known->dimensions, d_at);
    own->low = tk_min(own->low, d.low);
    own->high = tk_max(own->high, d.high);
  }
  known->guarded |= walk->guarded;
  known->count++;
  return true;
}

// The order that a tk.layout gives the buffer's dimensions; empty if it has none, or tiles them.
static tk_integers order_of(const tk_record *record, MlirValue memref) {
  tk_arena *arena = record->builder->arena;
  TK_EACH (plan, record->plans)
    if (plan->op.ptr && plan->layout.ptr && !tk_has(plan->layout, "tile") &&
        tk_position(tk_stage_of(arena, plan->op).outputs, memref) >= 0)
      return tk_integers_of(arena, plan->layout, "order");
  return (tk_integers){0};
}

static void apply_layout(const tk_record *record, tk_walk *walk) {
  tk_integers order = order_of(record, walk->memref);
  if (order.count == 0) return;
  tk_walk old = *walk;
  walk->dimensions = (__typeof__(walk->dimensions)){0};
  TK_EACH (d, order) TK_PUSH(record->builder->arena, walk->dimensions, TK_AT(old.dimensions, d));
}

// The neighbours that one tk.pack takes are loaded at once, and so count as one element.
static void join_factors(const tk_stage *stage, tk_walk *walk, int depth) {
  if (walk->count != depth || walk->dimensions.count == 0) return;
  tk_walked_dimension *last = &TK_AT(walk->dimensions, walk->dimensions.count - 1);
  if (last->high - last->low != depth - 1) return;
  for (int axis = 0; axis < stage->axis_count; axis++) last->steps[axis] /= depth;
  if (last->extent != TK_DYNAMIC) last->extent = tk_ceil_div(last->extent, depth);
  last->low = last->high = last->low / depth;
  walk->count = 1;
  walk->bytes *= depth;
}

tk_walks tk_walks_of(const tk_record *record, const tk_structure *s) {
  tk_arena *arena = record->builder->arena;
  const tk_stage *stage = &s->stage;
  tk_walks walks = {0};
  tk_ops loads = tk_collect(arena, stage->op, "memref.load");
  TK_EACH (load, loads) {
    if (tk_defined_inside(tk_operand(load, 0), stage->op)) continue;
    tk_walk walk = open_walk(arena, stage, tk_operand(load, 0), tk_operands(arena, load, 1));
    walk.op = load;
    for (MlirOperation op = tk_parent(load); op.ptr != stage->op.ptr; op = tk_parent(op))
      if (tk_is(op, "scf.if") && !tk_has(op, TK_TAIL_GUARD))
        walk.guarded |= tk_axes_behind(arena, stage, tk_operand(op, 0));
    int known = 0;
    while (known < walks.count && !join_walk(stage, &TK_AT(walks, known), &walk)) known++;
    if (known == walks.count) TK_PUSH(arena, walks, walk);
  }
  int depth = tk_factors_in_word(stage);
  for (int i = 0; depth > 1 && i < walks.count; i++) join_factors(stage, &TK_AT(walks, i), depth);
  tk_values position = tk_arguments(arena, tk_body(stage->op), 0);
  position.count = stage->spatial_count;
  TK_EACH (output, stage->outputs) TK_PUSH(arena, walks, open_walk(arena, stage, output, position));
  for (int i = 0; i < walks.count; i++) apply_layout(record, &TK_AT(walks, i));
  return walks;
}

// A dynamic dimension is taken to be as long as what the axes reach of it.
void tk_walk_strides(const tk_walk *walk, int axis_count, const int64_t *extents, double *strides) {
  double pitch = 1;
  for (int axis = 0; axis < axis_count; axis++) strides[axis] = 0;
  for (int i = walk->dimensions.count - 1; i >= 0; i--) {
    const tk_walked_dimension *d = &walk->dimensions.items[i];
    double reach = 1 + (double)d->high - (double)d->low;
    for (tk_axis_set left = d->axes; left; left &= left - 1) {
      int axis = __builtin_ctzll(left);
      strides[axis] += d->steps[axis] * pitch;
      reach += d->steps[axis] * (double)(extents[axis] - 1);
    }
    pitch *= d->extent == TK_DYNAMIC ? reach : (double)tk_max(d->extent, 1);
  }
}

double tk_static_stride(const tk_walk *walk, int axis) {
  if (walk->irregular & tk_only(axis)) return -1;
  double stride = 0, pitch = 1;
  for (int i = walk->dimensions.count - 1; i >= 0; i--) {
    const tk_walked_dimension *d = &walk->dimensions.items[i];
    if (d->steps[axis] && pitch < 0) return -1;
    if (d->steps[axis]) stride += d->steps[axis] * pitch;
    pitch = d->extent == TK_DYNAMIC || pitch < 0 ? -1 : pitch * (double)d->extent;
  }
  return stride;
}

// The dimension whose index is the axis and nothing else, if the axis moves no other; or -1.
static int own_dimension(const tk_structure *s, const tk_walk *walk, int axis) {
  int found = -1;
  TK_EACH (d, walk->dimensions) {
    if (!d.steps[axis]) continue;
    if (found >= 0 || d.steps[axis] != 1 || d.low || d.high) return -1;
    for (int other = 0; other < s->stage.axis_count; other++)
      if (other != axis && d.steps[other]) return -1;
    found = d_at;
  }
  return found;
}

static bool sweeps_its_dimension(tk_arena *arena, const tk_structure *s, const tk_walk *walk,
                                 int axis) {
  if (!walk->op.ptr) return true;
  int d = tk_position(tk_operands(arena, walk->op, 1), tk_axis_index(&s->stage, axis));
  return d >= 0 && tk_same_extent(tk_extent_of(arena, walk->memref, d),
                                  tk_extent_of_axis(arena, &s->stage, axis));
}

bool tk_walks_together(tk_arena *arena, const tk_structure *s, const tk_walk *walk, int outer,
                       int inner) {
  if (!(walk->axes & (tk_only(outer) | tk_only(inner)))) return true;
  int first = own_dimension(s, walk, outer), next = first + 1;
  while (next < walk->dimensions.count && TK_AT(walk->dimensions, next).extent == 1 &&
         next != own_dimension(s, walk, inner))
    next++;
  return first >= 0 && next == own_dimension(s, walk, inner) &&
         tk_is_packed(tk_type(walk->memref)) && sweeps_its_dimension(arena, s, walk, inner);
}

static bool is_only_an_index(tk_arena *arena, const tk_structure *s, int axis) {
  tk_ops users = tk_users(arena, tk_axis_index(&s->stage, axis));
  TK_EACH (user, users)
    if (!tk_is(user, "memref.load")) return false;
  return true;
}

bool tk_are_one_axis(tk_arena *arena, const tk_structure *s, tk_walks walks, int outer, int inner) {
  if ((outer < s->stage.spatial_count) != (inner < s->stage.spatial_count)) return false;
  tk_axis_set moving = 0;
  TK_EACH (walk, walks) {
    if (!tk_walks_together(arena, s, &walk, outer, inner)) return false;
    moving |= walk.axes;
  }
  return moving & tk_only(inner) && is_only_an_index(arena, s, outer) &&
         is_only_an_index(arena, s, inner);
}
