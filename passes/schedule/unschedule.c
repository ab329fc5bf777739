// Gives the plain scalar program that results are checked against. It shares no loop generation
// with the schedules: each stage becomes scf.for loops in the order written, with sums and products
// in f64, and every loop that is not bound becomes serial.
#include "dialect/order.h"
#include "passes/analysis/extent.h"
#include "passes/passes.h"
#include "passes/schedule/combiner.h"
#include "passes/schedule/where.h"
#include "passes/sorts/sorts.h"

typedef struct {
  tk_builder *b;
  tk_stage stage;
  tk_order order;
  tk_combiner combiner;
  tk_map axes;
} plain_stage;

static MlirOperation open_axis(plain_stage *s, int axis, tk_values carried) {
  MlirValue zero = arith_index(s->b, 0), one = arith_index(s->b, 1);
  MlirValue extent = tk_emit_extent(s->b, tk_extent_of_axis(s->b->arena, &s->stage, axis));
  MlirOperation loop = scf_for(s->b, zero, extent, one, carried);
  MlirValue index = tk_loop_index(loop);
  if (axis == s->order.axis && s->order.is_reversed)
    index = index_sub(s->b, index_sub(s->b, extent, one), index);
  tk_map_value(s->b, &s->axes, tk_axis_index(&s->stage, axis), index);
  return loop;
}

static tk_values position(plain_stage *s) {
  tk_values indices = {0};
  for (int axis = 0; axis < s->stage.spatial_count; axis++)
    TK_PUSH(s->b->arena, indices, tk_mapped(&s->axes, tk_axis_index(&s->stage, axis)));
  return indices;
}

static void store(plain_stage *s, tk_values tuple) {
  TK_EACH (output, s->stage.outputs) {
    MlirType type = tk_scalar_type(tk_type(output));
    MlirValue element = tk_convert(s->b, "arith.truncf", TK_AT(tuple, output_at), type);
    memref_store(s->b, element, output, position(s));
  }
}

static tk_values take_element(plain_stage *s, tk_values so_far) {
  tk_values yielded = tk_clone_block(s->b, tk_body(s->stage.op), &s->axes);
  MlirValue presence = tk_take_presence(&s->stage, &yielded);
  if (!presence.ptr) return tk_advance(&s->combiner, so_far, yielded);
  MlirOperation branch = scf_if(s->b, presence, s->combiner.types);
  scf_yield(s->b, tk_advance(&s->combiner, so_far, yielded));
  scf_else(s->b, branch);
  scf_yield(s->b, so_far);
  tk_move_after(s->b, branch);
  return tk_results(s->b->arena, branch);
}

static tk_values reduce_from(plain_stage *s, int axis, tk_values so_far) {
  if (axis == s->stage.axis_count) return take_element(s, so_far);
  MlirOperation loop = open_axis(s, axis, so_far);
  scf_yield(s->b, reduce_from(s, axis + 1, tk_arguments(s->b->arena, tk_body(loop), 1)));
  tk_move_after(s->b, loop);
  return tk_results(s->b->arena, loop);
}

// A fold keeps its own precision, since a step may turn on a threshold.
static void carry_state(plain_stage *s) {
  tk_builder *b = s->b;
  tk_values start = s->stage.onto ? TK_NO_VALUES : s->stage.initial;
  TK_EACH (output, s->stage.outputs)
    if (s->stage.onto) TK_PUSH(b->arena, start, memref_load(b, output, position(s)));
  s->combiner = tk_combiner_of(b, &s->stage, !start.count, s->order.kind == TK_FOLD ? 32 : 64);
  start = start.count ? tk_tuple_of(&s->combiner, start) : tk_empty_tuple(&s->combiner);
  MlirOperation loop = open_axis(s, s->order.axis, start);
  tk_values before = tk_arguments(b->arena, tk_body(loop), 1), after = take_element(s, before);
  if (s->order.keeps_all) store(s, s->order.is_exclusive ? before : after);
  scf_yield(b, after);
  tk_move_after(b, loop);
  if (!s->order.keeps_all) store(s, tk_results(b->arena, loop));
}

static void lower_stage(tk_builder *b, MlirOperation op) {
  plain_stage s = {b, tk_stage_of(b->arena, op), tk_order_of(op)};
  tk_move_before(b, op);
  for (int axis = 0; axis < s.stage.spatial_count; axis++)
    if (axis != s.order.axis) open_axis(&s, axis, TK_NO_VALUES);
  if (s.stage.reduction == TK_ELEMENTWISE) {
    store(&s, tk_clone_block(b, tk_body(op), &s.axes));
  } else if (s.order.kind != TK_ANY_ORDER) {
    carry_state(&s);
  } else {
    s.combiner = tk_combiner_of(b, &s.stage, false, 64);
    tk_values total = reduce_from(&s, s.stage.spatial_count, tk_empty_tuple(&s.combiner));
    store(&s, tk_finish(&s.combiner, total, s.stage.outputs, position(&s)));
  }
  tk_erase(b, op);
}

static bool unschedule(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_lower_wheres(b, function);
  tk_ops ops = tk_collect_inside_out(b->arena, function, NULL);
  TK_EACH (op, ops) {
    if (tk_is(op, "tk.compute"))
      lower_stage(b, op);
    else if (tk_is(op, "tk.argsort"))
      tk_lower_argsort_plainly(b, op);
    else if (tk_is(op, "tk.for") && !tk_is_bound_kind(tk_kind(op)) &&
             !(tk_kind(op) == TK_PARALLEL && tk_find(op, tk_needs_block).ptr))
      tk_set_kind(op, TK_SERIAL);
  }
  tk_ops schedules = tk_schedules_of(b->arena, function);
  TK_EACH (schedule, schedules) tk_erase(b, schedule);
  return true;
}

const tk_pass tk_unschedule_pass = {.name = "tk-unschedule",
                                    .summary = "Drop the schedules and give plain scalar loops",
                                    .on_function = unschedule};
