// Takes a product apart into its two operands, and finds how each lies along a candidate's axes.
//   Y[n, f, y, x] = sum of X[n, c, y + r, x + s] * W[f, c, r, s]
//   X owns n, y and x, and steps by 1 along x. W owns f, and c, r and s are one run in it.
#include "base/integers.h"
#include "passes/analysis/signature.h"
#include "passes/auto/cpu_product_call.h"

static tk_axis_set axes_of(const tk_stage *stage, tk_linear dimension) {
  tk_axis_set axes = 0;
  TK_EACH (term, dimension.terms) axes |= tk_only(tk_axis_number(stage, term.value));
  return axes;
}

static bool is_fixed(tk_arena *arena, const tk_structure *s, const tk_invariants *part) {
  TK_EACH (op, part->ops) {
    tk_values inputs = tk_inputs(arena, op);
    TK_EACH (input, inputs)
      if (tk_is_memref(input) ? !tk_is_fixed_buffer(input)
                              : !tk_defined_inside(input, s->stage.op) &&
                                    !tk_is(tk_definer(input), "arith.constant"))
        return false;
  }
  TK_EACH (dimension, part->dimensions)
    TK_EACH (term, dimension.terms)
      if (s->axes[tk_axis_number(&s->stage, term.value)].extent == TK_DYNAMIC) return false;
  return true;
}

bool tk_has_fixed_columns(tk_arena *arena, const tk_structure *s, const tk_contraction *c) {
  return is_fixed(arena, s, &c->column_operand);
}

int64_t tk_extent_of_group(const tk_product *p, tk_integers group) {
  int64_t size = 1;
  TK_EACH (axis, group) {
    if (p->s.axes[axis].extent == TK_DYNAMIC) return TK_DYNAMIC;
    size = tk_saturating_mul(size, tk_max(p->s.axes[axis].extent, 0));
  }
  return size;
}

tk_axis_set tk_set_of_group(tk_integers group) {
  tk_axis_set axes = 0;
  TK_EACH (axis, group) axes |= tk_only((int)axis);
  return axes;
}

// --- The operands --------------------------------------------------------------------------------

static void find_walks(tk_arena *arena, tk_walks all, int depth, tk_factor *f) {
  TK_EACH (walk, all) {
    bool is_own = false;
    TK_EACH (op, f->part.ops) is_own |= walk.op.ptr && tk_contains(op, walk.op);
    if (!is_own) continue;
    TK_PUSH(arena, f->walks, walk);
    f->work -=
        depth > 1 ? 1 - (walk.count > 1) * walk.count : walk.count;  // apart, they are shuffled
    f->is_guarded |= walk.guarded != 0;
    if (__builtin_popcountll(walk.axes) <= __builtin_popcountll(TK_AT(f->walks, 0).axes)) continue;
    TK_AT(f->walks, f->walks.count - 1) = TK_AT(f->walks, 0);
    TK_AT(f->walks, 0) = walk;
  }
}

static bool has_spatial_windows(const tk_structure *s) {
  for (int axis = 0; axis < s->stage.spatial_count; axis++)
    if (s->axes[axis].in_window) return true;
  return false;
}

// `others` are the other operand's own axes. False if the operand is nothing that can be packed.
static bool open_factor(tk_arena *arena, const tk_product *p, tk_walks walks, tk_axis_set others,
                        tk_factor *f) {
  const tk_stage *stage = &p->s.stage;
  f->part = tk_invariants_of(arena, stage, others);
  TK_EACH (op, f->part.ops) f->work += tk_cost_of(arena, op);
  TK_EACH (value, f->part.values) f->bytes += (int)tk_byte_size(tk_type(value));
  f->work /= tk_factors_in_word(stage);  // which are computed side by side
  find_walks(arena, walks, tk_factors_in_word(stage), f);
  f->work = tk_max(f->work, 0);
  f->is_fixed = is_fixed(arena, &p->s, &f->part);
  if (f->is_fixed && f->walks.count && !has_spatial_windows(&p->s)) {
    MlirType stored = tk_element_type(TK_AT(f->walks, 0).memref);
    MlirType computed = tk_type(TK_AT(f->part.values, 0));
    f->stays_narrow = mlirTypeIsAFloat(computed) && f->bytes >= 4 &&
                      (mlirTypeIsAInteger(stored) || tk_bit_width(stored) <= 8);
    f->is_fixed = !f->stays_narrow;
  }
  tk_axis_set all = 0;
  TK_EACH (dimension, f->part.dimensions) {
    tk_axis_set axes = axes_of(stage, dimension);
    f->has_windows |= dimension.terms.count > 1;
    all |= axes;
    for (int axis = 0; axis < stage->axis_count; axis++)
      if (axes & tk_only(axis) && p->s.axes[axis].extent != 1) TK_PUSH(arena, f->order, axis);
  }
  f->own &= all;
  return f->own && f->walks.count && __builtin_popcountll(all) <= TK_MOST_PACKED_RANK;
}

// The spatial axes that some load shares with the reduction and with one of `axes`.
static tk_axis_set axes_beside(const tk_structure *s, tk_walks walks, tk_axis_set axes) {
  tk_axis_set found = 0;
  TK_EACH (walk, walks)
    if (walk.axes & axes && walk.axes >> s->stage.spatial_count) found |= walk.axes;
  return found;
}

// A multiplication and the addition that takes it are one instruction.
static double work_of_update(tk_arena *arena, const tk_product *p) {
  tk_map counted = {0};
  MlirOperation fused;
  double work = p->s.stage.outputs.count * tk_cost_of_adding(p->target, &p->s.stage, &fused);
  for (int i = 0; i < 2; i++)
    TK_EACH (op, p->factors[i].part.ops) tk_map_put(arena, &counted, op.ptr, op.ptr);
  TK_EACH_OP (op, tk_body(p->s.stage.op)) {
    bool fuses = op.ptr == fused.ptr || (tk_is(op, "arith.mulf") && p->target->baseline->has_fma &&
                                         p->s.stage.reduction == TK_REDUCE_ADD);
    if (!tk_map_get(&counted, op.ptr) && !fuses) work += (double)tk_cost_of(arena, op);
  }
  return work;
}

tk_product *tk_open_product(tk_author *a, tk_plans stages) {
  tk_arena *arena = a->arena;
  tk_product *p = TK_NEW(arena, tk_product, 1);
  *p = (tk_product){a->target, tk_structure_of(arena, a->target, TK_AT(stages, 0))};
  const tk_structure *s = &p->s;
  tk_contraction c;
  if (s->stage.axis_count >= TK_MOST_AXES || !tk_is_contraction(arena, s, &c)) return NULL;
  tk_walks walks = tk_walks_of(&a->record, s);
  tk_axis_set columns = tk_only(c.column);
  tk_axis_set beside = axes_beside(s, walks, columns) & ~axes_beside(s, walks, c.rows) & ~c.rows;
  for (int axis = 0; axis < s->stage.spatial_count; axis++)
    if (s->axes[axis].extent != 1) columns |= beside & tk_only(axis);
  p->factors[0].own = c.rows;
  p->factors[1].own = columns;
  if (!open_factor(arena, p, walks, columns, &p->factors[0]) ||
      !open_factor(arena, p, walks, c.rows, &p->factors[1]))
    return NULL;
  p->result = TK_AT(walks, walks.count - 1);
  p->work = work_of_update(arena, p);
  p->adds_apart = tk_instruction_of_sum(p->target, &s->stage) &&
                  tk_dot_instruction_count(tk_instruction_of_sum(p->target, &s->stage)) > 1;
  p->is_sampled = !a->wish && tk_extent_product(s, 0, s->stage.axis_count) == TK_DYNAMIC;
  for (int i = 0; i < TK_MOST_COUNTERS; i++) {
    p->last[i] = tk_new_memo(arena, sizeof(tk_product_call));
    p->last[i]->memo = tk_new_memo(arena, sizeof(tk_product_memo));
  }
  p->epilogues = stages.count - 1;
  for (int i = 1; i < stages.count; i++)
    p->epilogue_work += (double)tk_cost_of(arena, TK_AT(stages, i)->op);
  return p;
}

// --- How they lie --------------------------------------------------------------------------------

// The dimension of a copy that has the axis to itself, or -1.
static int own_dimension(const tk_walk *walk, int64_t axis) {
  TK_EACH (d, walk->dimensions)
    if (d.axes == tk_only((int)axis)) return d_at;
  return -1;
}

// The walk of a copy has no buffer yet.
static bool run_together(tk_arena *arena, const tk_product *p, tk_walks walks, int64_t outer,
                         int64_t inner) {
  TK_EACH (walk, walks) {
    int first = walk.memref.ptr ? 0 : own_dimension(&walk, outer);
    if (walk.memref.ptr ? !tk_walks_together(arena, &p->s, &walk, (int)outer, (int)inner)
                        : first < 0 || own_dimension(&walk, inner) != first + 1)
      return false;
  }
  return true;
}

static int count_breaks(tk_arena *arena, const tk_product *p, tk_walks walks, tk_integers group) {
  int breaks = 0;
  for (int i = 1; i < group.count; i++)
    breaks += !run_together(arena, p, walks, TK_AT(group, i - 1), TK_AT(group, i));
  return breaks;
}

bool tk_is_one_run(tk_arena *arena, const tk_product *p, tk_walks walks, tk_integers group) {
  return count_breaks(arena, p, walks, group) == 0;
}

static int64_t last_of(tk_integers group) { return TK_AT(group, group.count - 1); }

// Columns end a copy, and the depth ends one of rows. The other axes come first.
static int place_in_copy(const tk_blocking *c, int side, tk_axis_set axes) {
  int place = 0, next = 0;
  for (int turn = 0; turn < 2; turn++) {
    tk_groups_of_axes across = {(tk_integers *)&c->sides[side].axes, 1, 0};
    tk_groups_of_axes groups = turn == side ? across : c->depth;
    TK_EACH (group, groups)
      TK_EACH (axis, group) {
        next++;
        if (axes & tk_only((int)axis)) place = next;
      }
  }
  return place;
}

// Rows with windows cannot run together in any order, so they keep theirs.
tk_integers tk_order_of_copy(tk_arena *arena, const tk_blocking *c, int side, const tk_stage *stage,
                             const tk_invariants *part) {
  bool keeps_order = side == TK_ROWS && c->sides[side].factor->has_windows;
  tk_integers order = {0};
  for (int place = 0; order.count < part->dimensions.count; place++)
    TK_EACH (dimension, part->dimensions)
      if (keeps_order || place_in_copy(c, side, axes_of(stage, dimension)) == place)
        TK_PUSH(arena, order, dimension_at);
  return order;
}

static tk_walk walk_of_copy(tk_arena *arena, const tk_blocking *c, int side) {
  const tk_factor *f = c->sides[side].factor;
  const tk_structure *s = &c->p->s;
  tk_walk walk = {.count = f->part.values.count, .bytes = f->bytes};
  tk_integers order = tk_order_of_copy(arena, c, side, &s->stage, &f->part);
  TK_EACH (position, order) {
    tk_walked_dimension d = {1, TK_NEW(arena, double, s->stage.axis_count)};
    tk_linear sum = TK_AT(f->part.dimensions, (int)position);
    TK_EACH (term, sum.terms) {
      int axis = tk_axis_number(&s->stage, term.value);
      int64_t step = tk_max(term.coefficient, -term.coefficient), extent = s->axes[axis].extent;
      d.steps[axis] = (double)step;
      d.axes |= tk_only(axis);
      d.extent = extent == TK_DYNAMIC || d.extent == TK_DYNAMIC
                     ? TK_DYNAMIC
                     : tk_saturating_add(d.extent, tk_saturating_mul(step, tk_max(extent - 1, 0)));
    }
    walk.axes |= d.axes;
    TK_PUSH(arena, walk.dimensions, d);
  }
  return walk;
}

static tk_lie lie_across(tk_arena *arena, const tk_product *p, tk_walks walks, tk_integers axes) {
  tk_lie lie = {TK_AT(walks, 0), .run_from = -1, .along = -1};
  lie.breaks = count_breaks(arena, p, walks, axes);
  TK_EACH (walk, walks) {
    double step = tk_static_stride(&walk, (int)last_of(axes));
    if (lie.step >= 0 && (step < 0 || step > lie.step)) lie.step = step;
  }
  return lie;
}

static tk_lie lie_of(tk_arena *arena, const tk_blocking *c, int side) {
  const tk_product *p = c->p;
  tk_walks walks = c->sides[side].factor->walks;
  if (c->sides[side].is_copied) {
    walks = (tk_walks){0};
    TK_PUSH(arena, walks, walk_of_copy(arena, c, side));
  }
  tk_lie lie = lie_across(arena, p, walks, c->sides[side].axes);
  TK_EACH (group, c->depth) {
    int breaks = count_breaks(arena, p, walks, group);
    lie.depth_breaks += breaks;
    if (!breaks && tk_static_stride(&lie.walk, (int)last_of(group)) == 1)
      lie.run_from = lie.along = group_at;
  }
  for (; lie.run_from > 0; lie.run_from--) {
    tk_integers outer = TK_AT(c->depth, lie.run_from - 1), inner = TK_AT(c->depth, lie.run_from);
    if (tk_extent_of_group(p, inner) == TK_DYNAMIC || count_breaks(arena, p, walks, outer) ||
        !run_together(arena, p, walks, last_of(outer), TK_AT(inner, 0)))
      break;
  }
  return lie;
}

void tk_find_lies(tk_arena *arena, tk_blocking *c) {
  tk_walk result = c->p->result;
  for (int side = 0; side < 2; side++) {
    c->sides[side].lie = lie_of(arena, c, side);
    c->result[side] = lie_across(arena, c->p, (tk_walks){&result, 1, 0}, c->sides[side].axes);
  }
}
