// What a stage is, and the rules that let its elements be computed in any order.
#include "dialect/op_def.h"
#include "dialect/order.h"

static const char *const reduction_names[TK_REDUCE_CUSTOM] = {
    [TK_REDUCE_ADD] = "add", [TK_REDUCE_MUL] = "mul",   [TK_REDUCE_MAX] = "max",
    [TK_REDUCE_MIN] = "min", [TK_REDUCE_UMAX] = "umax", [TK_REDUCE_UMIN] = "umin",
    [TK_REDUCE_AND] = "and", [TK_REDUCE_OR] = "or",
};

static tk_reduction reduction_named(const char *name) {
  for (tk_reduction kind = TK_REDUCE_ADD; kind < TK_REDUCE_CUSTOM; kind++)
    if (tk_equal(reduction_names[kind], name)) return kind;
  return TK_ELEMENTWISE;
}

// The operands are the outputs, then the extents that are values, then the initial values.
tk_stage tk_stage_of(tk_arena *arena, MlirOperation compute) {
  tk_stage stage = {.op = compute,
                    .name = tk_string_of(compute, "name"),
                    .onto = tk_has(compute, "onto"),
                    .reduction_literals = tk_integers_of(arena, compute, "extents"),
                    .combiner = tk_block(compute, 1)};
  stage.reduction =
      stage.combiner.ptr ? TK_REDUCE_CUSTOM : reduction_named(tk_string_of(compute, "reduce"));
  int next = 0;
  while (next < tk_integer_of(compute, "outputs"))
    TK_PUSH(arena, stage.outputs, tk_operand(compute, next++));
  TK_EACH (literal, stage.reduction_literals)
    if (literal == TK_DYNAMIC) TK_PUSH(arena, stage.reduction_values, tk_operand(compute, next++));
  stage.initial = tk_operands(arena, compute, next);
  stage.spatial_count = tk_rank(tk_operand(compute, 0));
  stage.axis_count = stage.spatial_count + stage.reduction_literals.count;
  return stage;
}

MlirOperation tk_compute(tk_builder *b, MlirAttribute name, tk_values outputs, tk_values extents,
                         MlirOperation like) {
  tk_types axes = {0};
  tk_integers literals = {0};
  for (int i = 0; i < tk_rank(TK_AT(outputs, 0)) + extents.count; i++)
    TK_PUSH(b->arena, axes, b->index_type);
  while (literals.count < extents.count) TK_PUSH(b->arena, literals, TK_DYNAMIC);
  MlirOperation op =
      TK_OP(b, "tk.compute", tk_join(b, outputs, extents), .regions = 2,
            .blocks = {tk_new_block(b, axes)},
            .attributes =
                TK_ATTRIBUTES({"name", name}, {"outputs", tk_i64_attr(b->context, outputs.count)}));
  if (extents.count) {
    tk_set(op, "extents", mlirDenseI64ArrayGet(b->context, literals.count, literals.items));
    if (tk_has(like, "reduce")) tk_set(op, "reduce", tk_attribute(like, "reduce"));
  }
  tk_move_to_start(b, tk_body(op));
  return op;
}

void tk_yield(tk_builder *b, tk_values values) { TK_OP(b, "tk.yield", values); }

bool tk_loads_own_position(const tk_stage *stage, MlirOperation op) {
  if (!tk_is(op, "memref.load") || tk_operand_count(op) != 1 + stage->spatial_count) return false;
  for (int axis = 0; axis < stage->spatial_count; axis++)
    if (!tk_same(tk_operand(op, 1 + axis), tk_axis_index(stage, axis))) return false;
  return true;
}

// What tk_stage_of counts on. Only the generic form can get this wrong.
static bool operands_fit(MlirOperation op, tk_arena *arena) {
  int64_t outputs = tk_integer_of(op, "outputs");
  if (outputs < 1 || outputs > tk_operand_count(op)) return false;
  for (int i = 0; i < outputs; i++)
    if (!tk_is_memref(tk_operand(op, i))) return false;

  int next = (int)outputs;
  tk_integers literals = tk_integers_of(arena, op, "extents");
  TK_EACH (literal, literals) {
    if (literal != TK_DYNAMIC && literal < 0) return false;
    if (literal != TK_DYNAMIC) continue;
    if (next == tk_operand_count(op) || !tk_is_index(tk_operand(op, next))) return false;
    next++;
  }
  bool custom = tk_block(op, 1).ptr;
  bool has_init = custom && (!tk_is_ordered(op) || tk_operand_count(op) > next);
  if (tk_operand_count(op) != next + (has_init ? outputs : 0)) return false;
  for (int i = 0; has_init && i < outputs; i++)
    if (!tk_same_type(tk_type(tk_operand(op, next + i)), tk_element_type(tk_operand(op, i))))
      return false;
  if (literals.count == 0 && !tk_is_ordered(op))
    return !custom && !tk_has(op, "reduce") && !tk_has(op, "onto");
  return custom != tk_has(op, "reduce");
}

static bool verify_outputs(const tk_stage *stage) {
  MlirValue first = TK_AT(stage->outputs, 0);
  int indices = tk_argument_count(tk_body(stage->op)) - stage->reduction_literals.count;
  TK_EACH (output, stage->outputs) {
    if (tk_rank(output) != indices)
      return tk_error(stage->op, "stage \"%s\" has an output of rank %d, but names %d %s",
                      stage->name, tk_rank(output), indices, indices == 1 ? "index" : "indices");
    for (int d = 0; d < indices; d++) {
      int64_t a = tk_static_extent(first, d), b = tk_static_extent(output, d);
      if (a != b && a != TK_DYNAMIC && b != TK_DYNAMIC)
        return tk_error(stage->op, "the outputs of stage \"%s\" differ in shape", stage->name);
    }
    if (tk_position(stage->outputs, output) != output_at)
      return tk_error(stage->op, "stage \"%s\" names one output twice", stage->name);
  }
  for (int axis = 0; axis < stage->axis_count; axis++)
    if (!tk_is_index(tk_axis_index(stage, axis)))
      return tk_error(stage->op, "the axes of stage \"%s\" must have type index", stage->name);
  return true;
}

bool tk_verify_kind(MlirOperation op, MlirType element) {
  const char *kind = tk_string_of(op, "reduce");
  tk_reduction reduction = reduction_named(kind);
  if (reduction == TK_ELEMENTWISE)
    return tk_error(
        op, "unknown reduction '%s'; expected add, mul, max, min, umax, umin, and or or", kind);
  const char *word = tk_is(op, "tk.scatter") ? "scatter"
                     : tk_has(op, "ordered") ? "scan"
                                             : "reduce";
  return reduction < TK_REDUCE_UMAX || !mlirTypeIsAFloat(tk_scalar_type(element)) ||
         tk_error(op, "'%s %s' works on integers, not on %s", word, kind, tk_spell(element).text);
}

static bool verify_reduction(const tk_stage *stage) {
  TK_EACH (output, stage->outputs)
    if (tk_has(stage->op, "reduce") && !tk_verify_kind(stage->op, tk_element_type(output)))
      return false;
  return true;
}

// What the block yields, without the i1 by which a body says that it has nothing to combine.
static bool find_yielded(tk_arena *arena, const tk_stage *stage, MlirBlock block,
                         tk_values *values) {
  MlirOperation yield = mlirBlockGetTerminator(block);
  if (!tk_is(yield, "tk.yield"))
    return tk_error(stage->op, "stage \"%s\" must end in tk.yield", stage->name);
  *values = tk_operands(arena, yield, 0);
  if (stage->initial.count && block.ptr == tk_body(stage->op).ptr && values->count > 0 &&
      values->count == tk_yield_count(stage) + 1 &&
      tk_same_type(tk_type(TK_AT(*values, values->count - 1)),
                   mlirIntegerTypeGet(mlirOperationGetContext(yield), 1)))
    values->count--;
  return true;
}

static bool verify_yielded(tk_arena *arena, const tk_stage *stage, MlirBlock block) {
  MlirOperation yield = mlirBlockGetTerminator(block);
  tk_values values = {0};
  if (!find_yielded(arena, stage, block, &values)) return false;
  if (values.count != stage->outputs.count)
    return tk_error(yield, "stage \"%s\" must yield %d value%s, one for each output, not %d",
                    stage->name, stage->outputs.count, stage->outputs.count == 1 ? "" : "s",
                    values.count);
  TK_EACH (output, stage->outputs) {
    MlirType type = tk_type(TK_AT(values, output_at));
    if (!tk_same_type(type, tk_element_type(output)))
      return tk_error(yield, "stage \"%s\" yields %s, but its output holds %s", stage->name,
                      tk_spell(type).text, tk_spell(tk_element_type(output)).text);
  }
  return true;
}

static bool verify_step(tk_arena *arena, const tk_stage *stage) {
  tk_values values = {0}, arguments = tk_arguments(arena, stage->combiner, 0);
  if (!find_yielded(arena, stage, tk_body(stage->op), &values)) return false;
  TK_EACH (value, values)
    if (mlirTypeIsAMemRef(tk_type(value)))
      return tk_error(stage->op, "stage \"%s\" cannot yield a memref", stage->name);
  int count = stage->outputs.count;
  bool fits = arguments.count == count + values.count;
  TK_EACH (argument, arguments)
    fits = fits &&
           tk_same_type(tk_type(argument), argument_at < count
                                               ? tk_element_type(TK_AT(stage->outputs, argument_at))
                                               : tk_type(TK_AT(values, argument_at - count)));
  if (!fits)
    return tk_error(stage->op,
                    "the step of stage \"%s\" must take %d argument%s: the state, with a value for "
                    "each output, then all that the body yields",
                    stage->name, count + values.count, count + values.count == 1 ? "" : "s");
  return verify_yielded(arena, stage, stage->combiner);
}

static bool verify_combiner(tk_arena *arena, const tk_stage *stage) {
  int count = stage->outputs.count;
  bool fits = tk_argument_count(stage->combiner) == 2 * count;
  for (int i = 0; fits && i < 2 * count; i++)
    fits = tk_same_type(tk_type(tk_argument(stage->combiner, i)),
                        tk_element_type(TK_AT(stage->outputs, i % count)));
  if (!fits)
    return tk_error(stage->op,
                    "the combiner of stage \"%s\" must take %d arguments: a value for each output, "
                    "then another for each",
                    stage->name, 2 * count);
  return verify_yielded(arena, stage, stage->combiner);
}

static bool verify_regions(tk_arena *arena, const tk_stage *stage) {
  if (tk_order_of(stage->op).kind == TK_FOLD) return verify_step(arena, stage);
  return verify_yielded(arena, stage, tk_body(stage->op)) &&
         (!stage->combiner.ptr || verify_combiner(arena, stage));
}

static bool verify_inner_op(const tk_stage *stage, MlirOperation op) {
  if (tk_is(op, "tk.compute") || tk_is_concurrent_loop(op) || tk_is_collective(op))
    return tk_error(op, "stage \"%s\" computes one element, so it cannot hold %s", stage->name,
                    tk_is(op, "tk.for") ? "a parallel or bound loop" : tk_name(op));
  tk_access access = tk_access_of(op);
  if (!access.memref.ptr) return true;
  if (access.writes && !tk_defined_inside(tk_root_buffer(access.memref), stage->op))
    return tk_error(op, "stage \"%s\" may write only by yielding; use tk.for to store elsewhere",
                    stage->name);
  if (tk_position(stage->outputs, access.memref) >= 0 && !tk_loads_own_position(stage, op))
    return tk_error(op, "of its output, stage \"%s\" may read only the element that it defines",
                    stage->name);
  return true;
}

bool tk_verify_compute(MlirOperation op, tk_arena *arena) {
  if (!operands_fit(op, arena))
    return tk_error(op, "the operands of tk.compute do not fit its attributes");
  tk_stage stage = tk_stage_of(arena, op);
  if (!stage.name[0]) return tk_error(op, "a stage's name cannot be empty");
  if (!verify_outputs(&stage) || !verify_reduction(&stage) || !tk_verify_order(&stage) ||
      !verify_regions(arena, &stage))
    return false;
  tk_ops inner = tk_collect(arena, op, NULL);
  TK_EACH (inner_op, inner)
    if (!verify_inner_op(&stage, inner_op)) return false;
  return true;
}

bool tk_verify_yield(MlirOperation op, tk_arena *arena) {
  (void)arena;
  MlirOperation parent = tk_parent(op);
  if (!tk_is(parent, "tk.compute") && !tk_is(parent, "tk.sort") && !tk_is(parent, "tk.argsort") &&
      !tk_is(parent, "tk.scatter"))
    return tk_error(op, "tk.yield belongs at the end of a tk.compute, a sort or a scatter");
  return !tk_next(op).ptr || tk_error(op, "nothing may follow tk.yield");
}
