// Reads from a contraction what the counts of all its tilings need: how its operands lie in memory,
// what its body and its epilogues cost, and the calls that it may get.
#include "passes/auto/gpu_products.h"

#include "base/integers.h"
#include "passes/auto/accesses.h"

enum {
  VECTOR_BYTES = 16,
  LEAST_USUAL_EXTENT = 12,  // shorter ones are not worth a variant
  MOST_VARIANTS = 3,
};

int64_t tk_extent_of_axes(const tk_structure *s, tk_axis_set axes) {
  int64_t product = 1;
  for (int axis = 0; axis < s->stage.axis_count; axis++) {
    if (!(axes & tk_only(axis))) continue;
    if (s->axes[axis].extent == TK_DYNAMIC) return TK_DYNAMIC;
    product = tk_saturating_mul(product, s->axes[axis].extent);
  }
  return product;
}

static bool is_among(tk_ops ops, MlirOperation op) {
  TK_EACH (outer, ops)
    if (tk_contains(outer, op)) return true;
  return false;
}

// Whether the walk's last dimension is the last of `axes`, in runs of whole vectors.
static bool has_vectors(tk_arena *arena, const tk_structure *s, const tk_walk *walk,
                        tk_axis_set axes) {
  int inner = TK_MOST_AXES - 1 - __builtin_clzll(axes);
  tk_walked_dimension last = TK_AT(walk->dimensions, walk->dimensions.count - 1);
  if (last.axes != tk_only(inner) || walk->guarded & last.axes || walk->irregular & last.axes)
    return false;
  int64_t run = s->axes[inner].extent;
  if (run == TK_DYNAMIC) return true;
  for (; inner && axes & tk_only(inner - 1) && s->axes[inner - 1].extent != TK_DYNAMIC &&
         tk_walks_together(arena, s, walk, inner - 1, inner);
       inner--)
    run = tk_saturating_mul(run, s->axes[inner - 1].extent);
  return last.steps[TK_MOST_AXES - 1 - __builtin_clzll(axes)] > 1 ||
         run % tk_max(VECTOR_BYTES / walk->bytes, 1) == 0;
}

static tk_gpu_operand describe_operand(tk_gpu_product *p, int side, bool is_narrow) {
  tk_author *a = p->problem->a;
  const tk_structure *s = &p->problem->s;
  tk_invariants operand = tk_invariants_of(a->arena, &s->stage, p->sides[!side]);
  tk_gpu_operand found = {0};
  TK_EACH (op, operand.ops) found.cost += (double)tk_cost_of(a->arena, op);
  p->body_cost -= found.cost;
  if (is_narrow) tk_keep_narrow(&operand);
  found.is_plain = true;
  TK_EACH (value, operand.values) {
    MlirOperation op = tk_definer(value);
    found.bytes += (double)tk_byte_size(tk_type(value));
    found.is_plain &= tk_is(op, "memref.load") || tk_is(op, "scf.if") || tk_is(op, "tk.pack");
  }
  found.cost = found.is_plain ? 0 : tk_larger(found.cost - 1, 0);
  tk_walks walks = tk_walks_of(&a->record, s);
  TK_EACH (walk, walks) {
    if (!walk.op.ptr || !is_among(operand.ops, walk.op) || !(walk.axes & p->sides[side]) ||
        !(walk.axes & p->sliced))
      continue;
    tk_axis_set last = TK_AT(walk.dimensions, walk.dimensions.count - 1).axes;
    if (found.source_bytes == 0) {
      found.runs_along_depth = !(last & p->sides[side]);
      found.has_vectors =
          has_vectors(a->arena, s, &walk, found.runs_along_depth ? p->sliced : p->sides[side]);
    }
    found.source_bytes += walk.bytes * walk.count;
  }
  found.source_bytes = tk_larger(found.source_bytes, 1);
  return found;
}

static void describe_results(tk_gpu_product *p) {
  tk_author *a = p->problem->a;
  const tk_stage *stage = &p->problem->s.stage;
  p->sum_bytes = stage->reduction == TK_REDUCE_CUSTOM;
  TK_EACH (output, stage->outputs)
    p->sum_bytes += (double)tk_max(tk_byte_size(tk_element_type(output)), 4);
  TK_EACH (plan, p->problem->stages) {
    tk_values outputs = tk_stage_of(a->arena, plan->op).outputs;
    p->result_bytes = 0;
    TK_EACH (output, outputs) p->result_bytes += (double)tk_byte_size(tk_element_type(output));
    if (plan_at) p->epilogue_cost += (double)tk_cost_of(a->arena, plan->op);
  }
}

// A lone row has a variant of its own, and other slivers are too rare to shape the choice.
static void drop_slivers(tk_gpu_product *p) {
  tk_problem *problem = p->problem;
  tk_axis_set roles[] = {p->sides[0], p->sides[1], tk_reducing_axes(&problem->s)};
  int kept = 0;
  TK_EACH (shape, problem->shapes) {
    bool is_usual = true;
    for (int i = 0; i < TK_COUNT(roles); i++)
      is_usual &= tk_extent_of_axes(&problem->s, roles[i]) != TK_DYNAMIC ||
                  tk_joint_extent(shape, roles[i]) >= LEAST_USUAL_EXTENT;
    if (is_usual) TK_AT(problem->shapes, kept++) = shape;
  }
  if (kept) problem->shapes.count = kept;
}

tk_gpu_product *tk_open_gpu_product(tk_author *a, tk_plans stages, const tk_axis_set sides[2],
                                    tk_axis_set sliced, bool is_narrow, tk_freedom freedom) {
  tk_gpu_product *p = TK_NEW(a->arena, tk_gpu_product, 1);
  *p = (tk_gpu_product){tk_open_problem(a, stages), {sides[0], sides[1]}, sliced};
  const tk_structure *s = &p->problem->s;
  p->body_cost = (double)tk_cost_of(a->arena, s->stage.op);
  for (int side = 0; side < 2; side++) p->operands[side] = describe_operand(p, side, is_narrow);
  p->body_cost = tk_larger(p->body_cost, 1);
  describe_results(p);
  drop_slivers(p);

  // The parts take memory for each result, so a call with many results needs another variant.
  bool may_vary = freedom == TK_ORIGINAL && !s->is_ragged && !a->writing.stage;
  TK_EACH (plan, stages) may_vary &= tk_is_untouched(&a->record, plan);
  p->problem->most_variants = may_vary ? MOST_VARIANTS : 1;
  bool has_static_results = tk_extent_of_axes(s, tk_spatial_axes(s)) != TK_DYNAMIC;
  p->may_split = (may_vary || has_static_results) && !s->is_ragged && !s->stage.combiner.ptr &&
                 !s->plan->tail.ptr && tk_is_untouched(&a->record, s->plan) &&
                 s->stage.axis_count + 1 < TK_MOST_AXES;
  p->problem->deciders.count = 0;
  TK_PUSH(a->arena, p->problem->deciders,
          has_static_results ? tk_reducing_axes(s) : tk_spatial_axes(s));
  TK_PUSH(a->arena, p->problem->deciders, sides[TK_GPU_ROWS]);
  return p;
}
