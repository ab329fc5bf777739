#include "passes/analysis/invariants.h"

#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"

typedef TK_LIST(tk_linear) forms;

int tk_axis_number(const tk_stage *stage, MlirValue value) {
  bool is_axis = !tk_definer(value).ptr && tk_defining_block(value).ptr == tk_body(stage->op).ptr;
  return is_axis ? (int)mlirBlockArgumentGetArgNumber(value) : -1;
}

tk_axis_set tk_axes_behind(tk_arena *arena, const tk_stage *stage, MlirValue value) {
  tk_axis_set axes = 0;
  tk_values sources = tk_sources(arena, value);
  TK_EACH (source, sources)
    if (tk_axis_number(stage, source) >= 0) axes |= tk_only(tk_axis_number(stage, source));
  return axes;
}

typedef struct {
  tk_axis_set axes;
  bool reads, wanted;
} facts;

static facts *facts_of(const tk_map *known, MlirValue value) {
  return tk_definer(value).ptr ? tk_map_get(known, tk_definer(value).ptr) : NULL;
}

static bool is_read(MlirOperation op) { return tk_access_of(op).reads; }

static void find_values(tk_arena *arena, const tk_stage *stage, tk_axis_set along,
                        tk_invariants *found) {
  tk_map known = {0};
  tk_ops ops = {0};
  TK_EACH_OP (op, tk_body(stage->op)) {
    facts *own = TK_NEW(arena, facts, 1);
    own->reads = tk_find(op, is_read).ptr;
    if (tk_is(op, "tk.alloc")) own->axes = along;  // what is stored in it may vary with any axis
    tk_values inputs = tk_inputs(arena, op);
    TK_EACH (input, inputs) {
      const facts *source = facts_of(&known, input);
      int axis = tk_axis_number(stage, input);
      if (axis >= 0) own->axes |= tk_only(axis);
      if (source) *own = (facts){own->axes | source->axes, own->reads || source->reads};
    }
    tk_map_put(arena, &known, op.ptr, own);
    TK_PUSH(arena, ops, op);
    if (!(own->axes & along) && !tk_is(op, "tk.yield")) continue;
    TK_EACH (input, inputs) {
      facts *source = facts_of(&known, input);
      if (!source || !source->reads || !source->axes || (source->axes & along) ||
          tk_is_memref(input) || tk_position(found->values, input) >= 0)
        continue;
      source->wanted = true;
      TK_PUSH(arena, found->values, input);
    }
  }
  for (int i = ops.count - 1; i >= 0; i--) {
    if (!((facts *)tk_map_get(&known, TK_AT(ops, i).ptr))->wanted) continue;
    tk_values inputs = tk_inputs(arena, TK_AT(ops, i));
    TK_EACH (input, inputs)
      if (facts_of(&known, input)) facts_of(&known, input)->wanted = true;
  }
  TK_EACH (op, ops)
    if (((facts *)tk_map_get(&known, op.ptr))->wanted) TK_PUSH(arena, found->ops, op);
}

// The terms of an index that are axes.
static tk_linear axis_terms(tk_arena *arena, const tk_stage *stage, MlirValue index) {
  tk_linear form = tk_linear_of(arena, index), part = {0};
  TK_EACH (term, form.terms)
    if (tk_axis_number(stage, term.value) >= 0) TK_PUSH(arena, part.terms, term);
  return part;
}

// Whether tk_linear_of looks through the op.
static bool is_linear(tk_arena *arena, MlirOperation op) {
  return tk_result_count(op) == 1 && tk_is_index(tk_result(op, 0)) &&
         !tk_coefficient(tk_linear_of(arena, tk_result(op, 0)), tk_result(op, 0));
}

static bool is_among(tk_arena *arena, forms list, tk_linear form) {
  TK_EACH (other, list)
    if (tk_linear_add(arena, form, -1, other).terms.count == 0) return true;
  return false;
}

// The sums of axes on which the ops depend.
static forms find_sums(tk_arena *arena, const tk_stage *stage, tk_ops outer_ops) {
  forms sums = {0};
  TK_EACH (outer, outer_ops) {
    tk_ops ops = tk_collect(arena, outer, NULL);
    TK_PUSH(arena, ops, outer);
    TK_EACH (op, ops)
      for (int i = 0; i < tk_operand_count(op) && !is_linear(arena, op); i++) {
        tk_linear sum = axis_terms(arena, stage, tk_operand(op, i));
        if (sum.terms.count && !is_among(arena, sums, sum)) TK_PUSH(arena, sums, sum);
      }
  }
  return sums;
}

// Taking the terms from the smallest step up, no step may jump past what the others have reached.
static bool has_no_gaps(tk_arena *arena, const tk_stage *stage, tk_linear sum) {
  int64_t reach = 0;
  for (bool grew = true; grew;) {
    grew = false;
    TK_EACH (term, sum.terms) {
      if (term.coefficient > reach + 1 || term.coefficient < -reach - 1) continue;
      tk_extent extent = tk_extent_of_axis(arena, stage, tk_axis_number(stage, term.value));
      int64_t steps = extent.value.ptr ? 0 : tk_min(tk_max(extent.constant - 1, 0), INT16_MAX);
      reach = tk_min(reach + steps * tk_max(term.coefficient, -term.coefficient), INT32_MAX);
      sum = tk_linear_without(arena, sum, term.value);
      grew = true;
      break;
    }
  }
  return sum.terms.count == 0;
}

static bool is_window(tk_arena *arena, const tk_stage *stage, forms sums, int which) {
  tk_linear sum = TK_AT(sums, which);
  TK_EACH (other, sums)
    TK_EACH (term, other.terms)
      if (other_at != which && tk_coefficient(sum, term.value)) return false;
  return sum.terms.count > 1 && has_no_gaps(arena, stage, sum);
}

// How many indices follow the one that the axis moves, in the first load that has the most indices.
static int depth_in_memory(tk_arena *arena, tk_ops outer_ops, MlirValue axis) {
  int depth = TK_MOST_AXES, rank = 0;
  TK_EACH (outer, outer_ops) {
    tk_touches touches = tk_touches_in(arena, outer);
    TK_EACH (touch, touches) {
      int first = tk_access_of(touch.op).first_index, own = tk_rank(touch.memref);
      for (int d = own - 1; d >= 0 && own > rank; d--)
        if (tk_depends_on(arena, tk_operand(touch.op, first + d), axis)) {
          depth = own - 1 - d;
          rank = own;
        }
    }
  }
  return depth;
}

static void sort_by_memory(tk_arena *arena, tk_invariants *found) {
  tk_integers depths = {0};
  TK_EACH (dimension, found->dimensions) {
    int depth = depth_in_memory(arena, found->ops, TK_AT(dimension.terms, 0).value),
        at = depths.count;
    TK_PUSH(arena, depths, depth);
    for (; at > 0 && TK_AT(depths, at - 1) < depth; at--) {
      TK_AT(depths, at) = TK_AT(depths, at - 1);
      TK_AT(found->dimensions, at) = TK_AT(found->dimensions, at - 1);
    }
    TK_AT(depths, at) = depth;
    TK_AT(found->dimensions, at) = dimension;
  }
}

static bool reads_through_window(tk_arena *arena, const tk_stage *stage, MlirOperation op,
                                 tk_axis_set axes) {
  tk_touches touches = tk_touches_in(arena, op);
  TK_EACH (touch, touches)
    if (touch.writes || tk_defined_inside(touch.memref, stage->op)) return false;
  TK_EACH (touch, touches) {
    tk_values indices = tk_operands(arena, touch.op, tk_access_of(touch.op).first_index);
    TK_EACH (index, indices) {
      tk_linear sum = axis_terms(arena, stage, index);
      TK_EACH (term, sum.terms)
        if (sum.terms.count > 1 && axes & tk_only(tk_axis_number(stage, term.value))) return true;
    }
  }
  return false;
}

static tk_invariants with_dimensions(tk_arena *arena, const tk_stage *stage, tk_invariants found) {
  forms sums = find_sums(arena, stage, found.ops);
  tk_axis_set left = 0;
  TK_EACH (value, found.values) left |= tk_axes_behind(arena, stage, value);
  TK_EACH (sum, sums) {
    if (!is_window(arena, stage, sums, sum_at)) continue;
    TK_PUSH(arena, found.dimensions, sum);
    TK_EACH (term, sum.terms) left &= ~tk_only(tk_axis_number(stage, term.value));
  }
  for (int axis = 0; axis < stage->axis_count; axis++)
    if (left & tk_only(axis))
      TK_PUSH(arena, found.dimensions, tk_linear_of(arena, tk_axis_index(stage, axis)));
  sort_by_memory(arena, &found);
  return found;
}

tk_invariants tk_invariants_of(tk_arena *arena, const tk_stage *stage, tk_axis_set along) {
  tk_invariants found = {0};
  if (stage->axis_count > TK_MOST_AXES) return found;
  find_values(arena, stage, along, &found);
  return with_dimensions(arena, stage, found);
}

tk_invariants tk_windows_of(tk_arena *arena, const tk_stage *stage, tk_axis_set axes) {
  tk_invariants found = {0};
  if (stage->axis_count > TK_MOST_AXES || tk_collect(arena, stage->op, "tk.alloc").count)
    return found;
  tk_map needed = {0};
  TK_EACH_OP (op, tk_body(stage->op)) {
    if (!reads_through_window(arena, stage, op, axes)) continue;
    tk_values results = tk_results(arena, op);
    TK_EACH (result, results) TK_PUSH(arena, found.values, result);
    tk_map_put(arena, &needed, op.ptr, op.ptr);
  }
  tk_ops all = {0};
  TK_EACH_OP (op, tk_body(stage->op)) TK_PUSH(arena, all, op);
  for (int i = all.count - 1; i >= 0; i--) {
    tk_values inputs =
        tk_map_get(&needed, TK_AT(all, i).ptr) ? tk_inputs(arena, TK_AT(all, i)) : TK_NO_VALUES;
    TK_EACH (input, inputs)
      if (tk_definer(input).ptr) tk_map_put(arena, &needed, tk_definer(input).ptr, input.ptr);
  }
  TK_EACH (op, all)
    if (tk_map_get(&needed, op.ptr)) TK_PUSH(arena, found.ops, op);
  return with_dimensions(arena, stage, found);
}
