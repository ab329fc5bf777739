// tk.rfactor: moves a stage's body into a new stage with a partial result for each iteration of one
// reduction loop. The old stage keeps its spatial loops, and that loop, to combine those.
//   C[i] = sum over ko, ki of f  =>  P[i, ko] = sum over ki of f;  C[i] = sum over ko of P
// With a combiner of its own, a stage has no identity. Each partial result then says whether it has
// a value, and the old stage skips those that have none.
//
// With `total` the roles are swapped, which is split-K. The old stage keeps its body and all its
// loops, and the chosen one becomes its first spatial axis. The new stage combines the parts.
//   =>  "C": P[ko, i] = sum over ki of f;  "total": C[i] = sum over ko of P
#include "passes/analysis/extent.h"
#include "passes/analysis/linear.h"
#include "passes/schedule/combiner.h"
#include "passes/schedule/ordered.h"

// Ends the body of a stage, in which the cursor stands under `tail` unless that is null.
static void close_stage(const tk_combiner *c, MlirOperation tail, tk_values values) {
  tk_builder *b = c->b;
  if (tail.ptr) {
    scf_yield(b, values);
    scf_else(b, tail);
    scf_yield(b, tk_empty_tuple(c));
    tk_move_after(b, tail);
    values = tk_results(b->arena, tail);
  }
  tk_yield(b, values);
}

// Returns the scf.if that shuts out the tails, if there are any.
static MlirOperation fill_partial_stage(tk_nest *nest, MlirOperation partial, tk_loops reducing,
                                        const tk_combiner *combiner) {
  tk_builder *b = nest->b;
  tk_point point = tk_start_point(nest);
  tk_values axes = tk_arguments(b->arena, tk_body(partial), 0);
  TK_EACH (axis, axes) {
    int spatial = nest->stage.spatial_count;
    tk_loop *loop =
        axis_at < spatial ? TK_AT(nest->plan->axes, axis_at) : TK_AT(reducing, axis_at - spatial);
    point.index[loop->id] = axis;
  }
  MlirValue inside = tk_inside_tails(nest, point);
  MlirOperation tail = inside.ptr ? scf_if(b, inside, combiner->types) : (MlirOperation){0};
  tk_values tuple = tk_yielded_tuple(combiner, tk_emit_body(nest, point, (MlirOperation){0}));
  // What an earlier rfactor had the stage skip has no value here either.
  if (combiner->flags_presence && nest->plan->tail.ptr)
    TK_AT(tuple, tuple.count - 1) = tk_operand(tk_definer(TK_AT(tuple, 0)), 0);
  close_stage(combiner, tail, tuple);
  return tail;
}

// The partial results keep the accumulator's precision, and so may be wider than the outputs.
static void rewrite_as_total(tk_nest *nest, tk_values partials, tk_loop *factor) {
  tk_builder *b = nest->b;
  MlirOperation old = nest->plan->op, tail = {0};
  tk_combiner plain = {b, &nest->stage, tk_types_of(b, nest->stage.initial)};
  tk_combiner wide = tk_combiner_of(b, &nest->stage, false, 32);
  wide.types.count -= wide.flags_presence;
  wide.flags_presence = false;
  tk_move_before(b, old);
  MlirOperation total = tk_open_combining_stage(&plain, tk_attribute(old, "name"),
                                                nest->stage.outputs, TK_VALUES(factor->extent));
  if (nest->stage.onto) tk_set(total, "onto", tk_attribute(old, "onto"));
  tk_values indices = tk_arguments(b->arena, tk_body(total), 0);
  if (nest->stage.combiner.ptr) {
    assert(partials.items);
    partials.count--;
    tail = scf_if(b, memref_load(b, partials.items[partials.count], indices), wide.types);
  }
  close_stage(&wide, tail, tk_load_each(b, partials, indices));
  tk_erase(b, old);
  nest->plan->op = total;
  nest->plan->tail = tail;
}

static void keep_only(tk_arena *arena, tk_plan *plan, tk_loop *factor, MlirOperation directive) {
  tk_plan old = *plan;
  plan->axes = plan->order = (tk_loops){0};
  plan->relations.count = 0;
  TK_EACH (axis, old.axes)
    if (!axis->reduces) TK_PUSH(arena, plan->axes, axis);
  TK_PUSH(arena, plan->axes, factor);
  TK_EACH (relation, old.relations)
    if (!relation.whole->reduces) TK_PUSH(arena, plan->relations, relation);
  TK_EACH (loop, old.order) {
    if (loop->reduces && loop != factor)
      loop->replaced_by = directive;
    else
      TK_PUSH(arena, plan->order, loop);
  }
}

static bool check_keeps_loops(tk_record *record, MlirOperation op, const tk_nest *nest,
                              const tk_loop *factor) {
  const tk_plan *plan = nest->plan;
  if (nest->stage.combiner.ptr)
    return tk_error(op, "'total' needs a built-in reduction, and \"%s\" has a combiner of its own",
                    plan->name);
  if (tk_loop_position(plan->axes, factor) >= 0)
    return tk_error(op, "'total' takes a loop that was split or fused, and this is a whole axis");
  bool is_involved = plan->at || plan->flush || plan->layout.ptr || plan->tile;
  TK_EACH (other, record->plans) is_involved |= other->at && other->at->plan == plan;
  if (is_involved)
    return tk_error(op, "'total' must come before the directives that place or cache \"%s\"",
                    plan->name);
  return tk_check_unmarked(op, factor) && tk_check_name_free(record, op);
}

// The body never uses the new axis: the reduction's own indices still follow from the loop.
static bool add_total(tk_record *record, MlirOperation op, tk_nest *nest, tk_loop *factor) {
  tk_builder *b = record->builder;
  tk_plan *plan = nest->plan;
  if (!check_keeps_loops(record, op, nest, factor)) return false;
  tk_move_before(b, plan->op);
  tk_set_extents(nest);
  tk_loops axes = {0};
  tk_values shape = {0}, partials = {0};
  TK_PUSH(b->arena, axes, factor);
  TK_EACH (axis, plan->axes) TK_PUSH(b->arena, axes, axis);
  TK_EACH (axis, axes)
    if (axis_at <= nest->stage.spatial_count) TK_PUSH(b->arena, shape, axis->extent);
  tk_combiner combiner = tk_combiner_of(b, &nest->stage, true, 32);
  TK_EACH (type, combiner.types) TK_PUSH(b->arena, partials, tk_alloc(b, NULL, type, shape));

  tk_move_after(b, plan->op);
  MlirOperation total = tk_compute(b, tk_attribute(op, "name"), nest->stage.outputs,
                                   TK_VALUES(factor->extent), plan->op);
  if (nest->stage.onto) tk_set(total, "onto", tk_attribute(plan->op, "onto"));
  tk_values position = tk_arguments(b->arena, tk_body(total), 0);
  MlirValue part = TK_AT(position, position.count - 1);
  position.count--;
  tk_yield(b, tk_load_each(b, partials, tk_join(b, TK_VALUES(part), position)));

  tk_unset(plan->op, "onto");
  TK_EACH (partial, partials) mlirOperationSetOperand(plan->op, partial_at, partial);
  mlirBlockInsertArgument(tk_body(plan->op), 0, b->index_type, b->loc);
  factor->reduces = false;
  plan->axes = axes;
  plan->parted_by = op;
  tk_add_plan(record, total, plan, true)->made_by = op;
  return true;
}

bool tk_record_rfactor(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_builder *b = record->builder;
  tk_loop *factor = TK_AT(loops, 0);
  tk_plan *plan = factor->plan;
  tk_nest nest = tk_open_nest(record, plan);
  if (plan->ordering.kind != TK_ANY_ORDER && !plan->parted_by.ptr)
    return tk_record_scan_blocks(record, op, factor);
  if (!factor->reduces && plan->ordering.kind == TK_ANY_ORDER)
    return tk_error(op, "tk.rfactor takes a reduction loop, and this one is spatial");
  if (plan->online)
    return tk_error(op, "\"%s\" takes its keys in blocks; give tk.online its 'parts'", plan->name);
  if (plan->parted_by.ptr)
    return tk_error_with_note(op, plan->parted_by, "it was done here",
                              "the reduction of \"%s\" is already in parts", plan->name);
  if (tk_has(op, "total")) return add_total(record, op, &nest, factor);
  tk_loops reducing = {0};
  TK_PUSH(b->arena, reducing, factor);
  TK_EACH (loop, plan->order) {
    if (loop->reduces && !tk_check_replaceable(record, op, loop)) return false;
    if (loop->reduces && loop != factor) TK_PUSH(b->arena, reducing, loop);
  }
  if (!tk_check_name_free(record, op)) return false;

  tk_move_before(b, plan->op);
  tk_set_extents(&nest);
  tk_values shape = {0}, rest = {0}, partials = {0};
  TK_EACH (axis, plan->axes)
    if (!axis->reduces) TK_PUSH(b->arena, shape, axis->extent);
  TK_PUSH(b->arena, shape, factor->extent);
  for (int i = 1; i < reducing.count; i++) TK_PUSH(b->arena, rest, TK_AT(reducing, i)->extent);
  tk_combiner combiner = tk_combiner_of(b, &nest.stage, true, 32);
  TK_EACH (type, combiner.types) TK_PUSH(b->arena, partials, tk_alloc(b, NULL, type, shape));

  MlirAttribute name = tk_attribute(op, "name");
  MlirOperation partial = rest.count ? tk_open_combining_stage(&combiner, name, partials, rest)
                                     : tk_compute(b, name, partials, rest, plan->op);
  MlirOperation tail = fill_partial_stage(&nest, partial, reducing, &combiner);
  rewrite_as_total(&nest, partials, factor);
  keep_only(b->arena, plan, factor, op);
  tk_plan *added = tk_add_plan(record, partial, plan, false);
  added->made_by = op;
  added->tail = tail;
  return true;
}
