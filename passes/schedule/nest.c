#include "passes/schedule/nest.h"

#include "passes/analysis/linear.h"
#include "passes/schedule/hoist.h"
#include "passes/schedule/online/online.h"
#include "passes/schedule/ordered.h"
#include "passes/schedule/pad_tiles.h"
#include "passes/schedule/ragged.h"

// Works back from the loops that are open to the axes that they settle.
static void derive_indices(tk_nest *nest, MlirValue *index) {
  tk_builder *b = nest->b;
  for (int i = nest->plan->relations.count - 1; i >= 0; i--) {
    tk_relation r = TK_AT(nest->plan->relations, i);
    MlirValue *whole = &index[r.whole->id], *outer = &index[r.outer->id];
    MlirValue *inner = &index[r.inner->id];
    if (r.kind == TK_FUSE && whole->ptr && !outer->ptr &&
        tk_is_constant_equal(r.outer->extent, 1)) {
      *outer = arith_index(b, 0), *inner = *whole;
    } else if (r.kind == TK_FUSE && whole->ptr && !outer->ptr) {
      *outer = index_div(b, *whole, r.inner->extent);
      *inner = index_rem(b, *whole, r.inner->extent);
    } else if (r.kind != TK_FUSE && !whole->ptr && outer->ptr && inner->ptr) {
      *whole = index_add(b, index_mul(b, *outer, r.inner->extent), *inner);
    }
  }
}

bool tk_has_tail(tk_relation r) {
  int64_t whole, outer, inner;
  // The loop over the blocks of keys runs once even for none.
  bool is_online = tk_is_online_host(r.whole->plan) && r.whole == r.whole->plan->online->key;
  if (r.kind == TK_FUSE || (r.factor == 1 && r.kind != TK_SPLIT_SPREAD && !is_online)) return false;
  return !tk_is_constant(r.whole->extent, &whole) || !tk_is_constant(r.outer->extent, &outer) ||
         !tk_is_constant(r.inner->extent, &inner) || outer * inner != whole;
}

MlirValue tk_axis_value(tk_nest *nest, tk_point point, int axis) {
  const tk_loop *loop = TK_AT(nest->plan->axes, axis);
  MlirValue index = point.index[loop->id];
  if (tk_runs_backward(nest->plan, axis))
    return index_sub(nest->b, index_sub(nest->b, loop->extent, arith_index(nest->b, 1)), index);
  MlirValue origin = nest->box[axis].origin;
  return origin.ptr ? index_add(nest->b, origin, index) : index;
}

// An operand with fused axes is read at its reader's own indices. Their ranges would not show as
// much, since products of dynamic extents might wrap.
static bool may_start_below_zero(const tk_plan *plan, MlirValue origin) {
  if (plan->reader && !plan->reader->at) return false;
  return tk_runs_on_demand(plan) && tk_range_of(origin).low < 0 && !tk_is_natural(origin);
}

static void add_box_conditions(tk_nest *nest, tk_point point, int axis, tk_values *conditions) {
  tk_builder *b = nest->b;
  tk_interval part = nest->box[axis];
  if (!part.origin.ptr) return;
  MlirValue value = tk_axis_value(nest, point, axis);
  if (part.limit.ptr && !tk_stops_at_limit(nest, axis))
    TK_PUSH(b->arena, *conditions, arith_cmpi(b, TK_SLT, value, part.limit));
  if (axis < nest->stage.spatial_count && may_start_below_zero(nest->plan, part.origin))
    TK_PUSH(b->arena, *conditions, arith_cmpi_int(b, TK_SGE, value, 0));
}

// Past the end of a split's outer loop lies the tail of the whole, which has a guard of its own.
// That of a reduction does not stand around the outputs.
static bool is_guarded_as_part(const tk_plan *plan, const tk_loop *loop) {
  TK_EACH (r, plan->relations)
    if (r.outer == loop && tk_has_tail(r) && r.whole->reduces == loop->reduces) return true;
  return false;
}

// The conditions that can be tested here, and were not further out.
static tk_values new_conditions(tk_nest *nest, tk_point point, tk_guarding guarding) {
  tk_plan *plan = nest->plan;
  tk_values conditions = {0};
  derive_indices(nest, point.index);
  for (int id = plan->loops.count - 1; id >= 0; id--) {
    tk_loop *loop = TK_AT(plan->loops, id);
    if (point.guarded[id] || !point.index[id].ptr || (loop->reduces && guarding != TK_GUARDED))
      continue;
    point.guarded[id] = true;
    TK_EACH (r, plan->relations)
      if (r.whole == loop && point.index[r.inner->id].ptr && tk_has_tail(r) &&
          !is_guarded_as_part(plan, loop))
        TK_PUSH(nest->b->arena, conditions,
                arith_cmpi(nest->b, TK_SLT, point.index[id], loop->extent));
    int axis = tk_loop_position(plan->axes, loop);
    if (axis >= 0 && !nest->pads) add_box_conditions(nest, point, axis, &conditions);
  }
  return conditions;
}

MlirValue tk_inside_tails(tk_nest *nest, tk_point point) {
  tk_values conditions = new_conditions(nest, point, TK_GUARDED);
  MlirValue all = {0};
  TK_EACH (condition, conditions) all = tk_and(nest->b, all, condition);
  return all;
}

tk_point tk_start_point(tk_nest *nest) {
  tk_arena *arena = nest->b->arena;
  int count = nest->plan->loops.count;
  return (tk_point){TK_NEW(arena, MlirValue, count), TK_NEW(arena, bool, count),
                    TK_NEW(arena, MlirOperation, count)};
}

tk_point tk_enter_loops(tk_nest *nest, tk_point from, tk_loops loops, tk_guarding guarding) {
  tk_point point = tk_start_point(nest);
  for (int id = 0; id < nest->plan->loops.count; id++) {
    point.index[id] = from.index[id];
    point.guarded[id] = from.guarded[id];
    point.opened[id] = from.opened[id];
  }
  int concurrent = 0;
  TK_EACH (loop, loops)
    if (tk_spans_blocks(loop->kind) || tk_is_thread_kind(loop->kind)) concurrent = loop_at + 1;
  for (int open = 0;; open++) {
    if (guarding != TK_UNGUARDED && open >= concurrent) {
      tk_values conditions = new_conditions(nest, point, guarding);
      TK_EACH (condition, conditions) scf_if(nest->b, condition, (tk_types){0});
    }
    if (open == loops.count) {
      derive_indices(nest, point.index);  // here, so that all the loops further in share them
      return point;
    }
    tk_loop *loop = TK_AT(loops, open);
    if (loop->reduces && guarding == TK_GUARDED) tk_find_live_range(nest, point, loop);
    if (tk_is_loop_of_blocks(loop)) tk_open_blocks(nest, point);
    point.opened[loop->id] = tk_for(nest->b, loop->extent, loop->kind);
    point.index[loop->id] = tk_loop_index(point.opened[loop->id]);
    if (tk_is_online_host(nest->plan)) tk_narrow_block(nest, point, loop);
  }
}

tk_values tk_indices_at(tk_nest *nest, tk_point point, tk_loops loops) {
  tk_values indices = {0};
  TK_EACH (loop, loops) TK_PUSH(nest->b->arena, indices, point.index[loop->id]);
  return indices;
}

tk_values tk_output_indices(tk_nest *nest, tk_point point) {
  TK_EACH (loop, nest->plan->order) loop->writing = point.opened[loop->id];
  tk_values indices = {0};
  for (int axis = 0; axis < nest->stage.spatial_count; axis++)
    TK_PUSH(nest->b->arena, indices, tk_axis_value(nest, point, axis));
  return indices;
}

tk_map tk_map_axes(tk_nest *nest, tk_point point) {
  TK_EACH (loop, nest->plan->order) loop->computing = point.opened[loop->id];
  tk_map map = {0};
  for (int axis = 0; axis < nest->stage.axis_count; axis++)
    if (point.index[TK_AT(nest->plan->axes, axis)->id].ptr)
      tk_map_value(nest->b, &map, tk_axis_index(&nest->stage, axis),
                   tk_axis_value(nest, point, axis));
  return map;
}

tk_values tk_emit_body(tk_nest *nest, tk_point point, MlirOperation guard) {
  tk_use_fused_loops(nest, point);
  tk_map map = tk_map_axes(nest, point);
  if (!guard.ptr) return tk_clone_block(nest->b, tk_body(nest->stage.op), &map);
  for (MlirOperation op = tk_first(tk_body(nest->stage.op)); op.ptr != guard.ptr; op = tk_next(op))
    tk_clone(nest->b, op, &map);
  scf_if(nest->b, tk_mapped(&map, tk_operand(guard, 0)), (tk_types){0});
  return tk_clone_block(nest->b, tk_body(guard), &map);
}

tk_values tk_load_each(tk_builder *b, tk_values buffers, tk_values indices) {
  tk_values values = {0};
  TK_EACH (buffer, buffers) TK_PUSH(b->arena, values, memref_load(b, buffer, indices));
  return values;
}

void tk_store_each(tk_builder *b, tk_values values, tk_values buffers, tk_values indices) {
  TK_EACH (buffer, buffers) memref_store(b, TK_AT(values, buffer_at), buffer, indices);
}

// A CPU may then transpose the stores of a tile, which changes their order.
void tk_store_results(tk_nest *nest, tk_values values, tk_values indices) {
  bool unrolls = false, vectorizes = false;
  TK_EACH (loop, nest->plan->order) {
    unrolls |= loop->kind == TK_UNROLL && !loop->reduces;
    vectorizes |= loop->kind == TK_VECTORIZE && !loop->reduces;
  }
  bool marks = unrolls && vectorizes && nest->record->target->backend == TK_CPU;
  MlirAttribute stage = marks ? tk_attribute(nest->stage.op, "name") : (MlirAttribute){0};
  TK_EACH (output, nest->stage.outputs) {
    tk_values place = TK_VALUES(TK_AT(values, output_at), output);
    TK_OP(nest->b, "memref.store", tk_join(nest->b, place, indices),
          .attributes = TK_ATTRIBUTES({TK_DISTINCT, stage}));
  }
}

tk_ops tk_accesses_of(tk_arena *arena, MlirValue buffer) {
  tk_ops users = tk_users(arena, buffer), accesses = {0};
  TK_EACH (user, users)
    if (tk_access_of(user).memref.ptr) TK_PUSH(arena, accesses, user);
  return accesses;
}

void tk_redirect(tk_builder *b, MlirOperation access, MlirValue buffer, tk_values indices) {
  tk_values before = tk_operands(b->arena, access, 0);
  before.count = tk_access_of(access).first_index - 1;
  tk_values operands = tk_join(b, tk_join(b, before, TK_VALUES(buffer)), indices);
  mlirOperationSetOperands(access, operands.count, operands.items);
}

tk_nest tk_open_nest(tk_record *record, tk_plan *plan) {
  tk_builder *b = record->builder;
  tk_stage stage = tk_stage_of(b->arena, plan->op);
  return (tk_nest){b, record, plan, stage, TK_NEW(b->arena, tk_interval, stage.axis_count)};
}

// The body's values inside the box's limits, and zeros outside. Each limit has a branch of its own,
// so that only the last makes a vector's mask.
static tk_values emit_padded_body(tk_nest *nest, tk_point point) {
  tk_builder *b = nest->b;
  tk_values conditions = {0};
  tk_types types = {0};
  tk_ops branches = {0};
  for (int axis = 0; axis < nest->stage.spatial_count; axis++)
    add_box_conditions(nest, point, axis, &conditions);
  TK_EACH (output, nest->stage.outputs) TK_PUSH(b->arena, types, tk_element_type(output));
  TK_EACH (condition, conditions) TK_PUSH(b->arena, branches, scf_if(b, condition, types));
  tk_values values = tk_emit_body(nest, point, (MlirOperation){0});
  for (int i = branches.count - 1; i >= 0; i--)
    values = scf_close_if(b, TK_AT(branches, i), values);
  return values;
}

void tk_generate_nest(tk_nest *nest) {
  tk_plan *plan = nest->plan;
  // What later passes refuse in a placed stage's loops comes of its placement.
  nest->b->loc = tk_loc(plan->at ? plan->placed_by : plan->op);
  tk_arrange_loops(nest);
  if (nest->stage.reduction == TK_ELEMENTWISE) {
    plan->is_padded = nest->pads |= tk_wants_padding(nest);
    tk_point point = tk_enter_loops(nest, tk_start_point(nest), plan->order, TK_GUARDED);
    tk_values values =
        nest->pads ? emit_padded_body(nest, point) : tk_emit_body(nest, point, (MlirOperation){0});
    tk_store_results(nest, values, tk_output_indices(nest, point));
  } else if (plan->ordering.kind != TK_ANY_ORDER) {
    tk_generate_ordered(nest);
  } else {
    tk_generate_reduction(nest);
  }
  plan->storage = tk_join(nest->b, nest->stage.outputs, TK_NO_VALUES);
  tk_erase(nest->b, plan->op);
  plan->op = (MlirOperation){0};
}
