// Removes the stages that nobody would write by hand.
//   T = 0;  T += sum               =>  T = sum
//   T = bias;  T += sum            =>  R = sum;  T = bias + R, which can join what reads T
//   T = 0;  T[:n] = X;  T[n:] = Y  =>  T[:n] = X;  T[n:] = Y
//   T = ...;  Y = T                =>  Y = ...
//   T = X[j, i];  ... T[a, b]      =>  ... X[b, a]              likewise a broadcast or a fill
#include "dialect/order.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"
#include "passes/import/sizes.h"

static bool is_temporary(MlirValue memref) {
  return tk_is(tk_definer(memref), "tk.alloc") && !tk_has(tk_definer(memref), "space");
}

static bool is_simple(const tk_stage *stage) {
  return stage->outputs.count == 1 && stage->reduction == TK_ELEMENTWISE;
}

// Whether an op strictly between the two touches the buffer. They are in one block, and a null
// `last` is its end.
static bool is_touched(tk_arena *arena, MlirValue memref, MlirOperation first, MlirOperation last,
                       bool by_writes_alone) {
  tk_touches touches = tk_touches_of(arena, tk_root_buffer(memref));
  TK_EACH (touch, touches) {
    MlirOperation op = tk_ancestor_in(mlirOperationGetBlock(first), touch.op);
    if (op.ptr && (touch.writes || !by_writes_alone) && mlirOperationIsBeforeInBlock(first, op) &&
        (!last.ptr || mlirOperationIsBeforeInBlock(op, last)))
      return true;
  }
  return false;
}

// Whether the stage would give the same just after `last`, or with null at the block's end.
static bool can_wait(tk_arena *arena, const tk_stage *stage, MlirOperation last) {
  tk_touches touches = tk_touches_in(arena, stage->op);
  TK_EACH (touch, touches)
    if (!touch.writes &&
        (tk_same(tk_root_buffer(touch.memref), tk_root_buffer(TK_AT(stage->outputs, 0))) ||
         is_touched(arena, touch.memref, stage->op, last.ptr ? tk_next(last) : last, true)))
      return false;
  return true;
}

// --- Initial values ------------------------------------------------------------------------------

bool tk_find_initializer(tk_arena *arena, MlirOperation user, MlirValue buffer, tk_stage *found) {
  tk_ops stages = tk_users(arena, buffer);
  TK_EACH (op, stages) {
    if (!tk_is(op, "tk.compute") ||
        mlirOperationGetBlock(op).ptr != mlirOperationGetBlock(user).ptr ||
        !mlirOperationIsBeforeInBlock(op, user) || is_touched(arena, buffer, op, user, false))
      continue;
    *found = tk_stage_of(arena, op);
    return !found->name[0] && is_simple(found) && can_wait(arena, found, user);
  }
  return false;
}

static MlirValue yielded(const tk_stage *stage) { return tk_operand(tk_last(stage->op), 0); }

// What the stage yields for these indices, computed at the cursor.
static MlirValue compute_element(tk_builder *b, const tk_stage *stage, tk_values indices) {
  tk_map map = {0};
  TK_EACH (index, indices) tk_map_value(b, &map, tk_axis_index(stage, index_at), index);
  return tk_recompute(b, yielded(stage), stage->op, &map);
}

static void combine_afterwards(tk_builder *b, const tk_stage *stage, int output,
                               const tk_stage *first, const char *op) {
  MlirValue whole = TK_AT(stage->outputs, output);
  tk_move_before(b, stage->op);
  tk_values extents = tk_emit_extents(b, whole);
  MlirValue part = tk_alloc(b, NULL, tk_element_type(whole), extents);
  mlirOperationSetOperand(stage->op, output, part);
  mlirOperationMoveAfter(first->op, stage->op);
  const char *name = tk_format(b->arena, "%s.onto", tk_string_of(stage->op, "wanted_name"));
  tk_set(first->op, "wanted_name", tk_string_attr(b->context, name));
  tk_move_before(b, tk_last(first->op));
  MlirValue rest = memref_load(b, part, tk_arguments(b->arena, tk_body(first->op), 0));
  mlirOperationSetOperand(tk_last(first->op), 0, tk_binary(b, op, rest, yielded(first)));
}

static void fold_into_reduction(tk_builder *b, const tk_stage *stage) {
  tk_stage *firsts = TK_NEW(b->arena, tk_stage, stage->outputs.count);
  bool is_custom = stage->reduction == TK_REDUCE_CUSTOM;
  TK_EACH (output, stage->outputs)
    if (!tk_find_initializer(b->arena, stage->op, output, &firsts[output_at]) ||
        (is_custom && tk_defined_inside(yielded(&firsts[output_at]), firsts[output_at].op)))
      return;
  tk_unset(stage->op, "onto");
  TK_EACH (output, stage->outputs) {
    const tk_stage *first = &firsts[output_at];
    const char *op = tk_op_of_reduction(tk_string_of(stage->op, "reduce"), tk_type(output));
    if (is_custom)
      mlirOperationSetOperand(stage->op,
                              tk_operand_count(stage->op) - stage->outputs.count + output_at,
                              yielded(first));
    if (is_custom || tk_is_identity_of(op, yielded(first)))
      tk_erase(b, first->op);
    else
      combine_afterwards(b, stage, output_at, first, op);
  }
}

// Whether the body only finds an element, or a value from outside.
static bool only_moves_data(const tk_stage *stage) {
  TK_EACH_OP (op, tk_body(stage->op)) {
    if (!tk_next(op).ptr || tk_is(op, "arith.constant")) continue;
    bool is_element = tk_result_count(op) == 1 && tk_same(tk_result(op, 0), yielded(stage));
    if (!tk_host_computes(op) && !(tk_is(op, "memref.load") && is_element)) return false;
  }
  return is_simple(stage);
}

// A stage that starts from its output's old value takes that from where the output had it.
static void fold_into_update(tk_builder *b, const tk_stage *stage, MlirValue output) {
  tk_stage first;
  if (!tk_find_initializer(b->arena, stage->op, output, &first) || !only_moves_data(&first)) return;
  tk_touches touches = tk_touches_in(b->arena, stage->op);
  TK_EACH (touch, touches)
    if (!tk_same(touch.memref, output) &&
        tk_same(tk_root_buffer(touch.memref), tk_root_buffer(output)))
      return;
  TK_EACH (touch, touches) {
    if (touch.writes || !tk_same(touch.memref, output)) continue;
    if (!tk_is(touch.op, "memref.load")) return;
    tk_move_before(b, touch.op);
    tk_replace(b, touch.op,
               TK_VALUES(compute_element(b, &first, tk_operands(b->arena, touch.op, 1))));
  }
  tk_erase(b, first.op);
}

static void fold_initial_values(tk_builder *b, const tk_stage *stage) {
  if (stage->onto && !tk_is_ordered(stage->op)) fold_into_reduction(b, stage);
  TK_EACH (output, stage->outputs)
    if (stage->reduction == TK_ELEMENTWISE) fold_into_update(b, stage, output);
}

// Whether the stage writes a slice of `whole` that is cut along this dimension alone, and does not
// read `whole`. Gives where the slice starts and ends.
static bool writes_slab(tk_sizes *s, MlirOperation op, MlirValue whole, int along,
                        tk_polynomial ends[2]) {
  MlirOperation view = tk_is(op, "tk.compute") ? tk_definer(tk_operand(op, 0)) : op;
  if (view.ptr == op.ptr || !tk_is(view, "memref.subview") || !tk_same(tk_operand(view, 0), whole))
    return false;
  tk_touches touches = tk_touches_in(s->arena, op);
  TK_EACH (touch, touches)
    if (touch.reads && tk_same(tk_root_buffer(touch.memref), whole)) return false;
  tk_slice slice = tk_slice_of(s->arena, view);
  TK_EACH (size, slice.sizes) {
    tk_extent stride = TK_AT(slice.strides, size_at);
    if (stride.value.ptr || stride.constant != 1 ||
        (size_at != along &&
         !tk_are_equal(s, tk_value_of(s, size), tk_extent_value(s, whole, size_at))))
      return false;
  }
  ends[0] = tk_value_of(s, TK_AT(slice.offsets, along));
  ends[1] = tk_polynomial_add(s->arena, ends[0], 1, tk_value_of(s, TK_AT(slice.sizes, along)));
  return true;
}

// Some front ends concatenate by inserting one part after the other into an empty tensor.
static void erase_if_covered(tk_builder *b, const tk_stage *fill) {
  MlirValue whole = TK_AT(fill->outputs, 0);
  if (!is_simple(fill) || !is_temporary(whole) || tk_defined_inside(yielded(fill), fill->op))
    return;
  tk_sizes s = tk_sizes_of(b->arena, tk_enclosing(fill->op, "func.func"));
  tk_touches touches = tk_touches_of(b->arena, whole);
  tk_ops later = {0};
  TK_EACH (touch, touches) {
    MlirOperation op = tk_ancestor_in(mlirOperationGetBlock(fill->op), touch.op);
    if (op.ptr && mlirOperationIsBeforeInBlock(fill->op, op)) TK_PUSH(b->arena, later, op);
  }
  tk_sort_in_block(later);
  for (int along = 0; along < tk_rank(whole); along++) {
    tk_polynomial covered = tk_polynomial_number(b->arena, 0), ends[2];
    TK_EACH (next, later) {
      if (next_at && next.ptr == TK_AT(later, next_at - 1).ptr) continue;
      if (!writes_slab(&s, next, whole, along, ends) || !tk_are_equal(&s, ends[0], covered)) break;
      covered = ends[1];
      if (!tk_are_equal(&s, covered, tk_extent_value(&s, whole, along))) continue;
      tk_erase(b, fill->op);
      return;
    }
  }
}

// --- Copies --------------------------------------------------------------------------------------

// Only outside branches and loops is an extent that a cast makes static held to that number.
static bool keeps_every_element(MlirOperation view) {
  if (!tk_is(view, "memref.cast"))
    return tk_is(view, "memref.expand_shape") || tk_is(view, "memref.collapse_shape");
  for (int d = 0; d < tk_rank(tk_result(view, 0)) && !tk_is_top_level(view); d++)
    if (tk_static_extent(tk_operand(view, 0), d) == TK_DYNAMIC &&
        tk_static_extent(tk_result(view, 0), d) != TK_DYNAMIC)
      return false;
  return true;
}

// Only one of the two may change after the copy, or else the temporary is not read again.
static void write_in_place_of_copy(tk_builder *b, const tk_stage *copy) {
  tk_arena *arena = b->arena;
  MlirOperation load = tk_definer(yielded(copy)), end = {0};
  if (!is_simple(copy) || tk_parent(load.ptr ? load : copy->op).ptr != copy->op.ptr ||
      !tk_loads_own_position(copy, load))
    return;
  MlirValue source = tk_operand(load, 0), from = source, to = TK_AT(copy->outputs, 0);
  if (tk_same(from, to)) {
    tk_erase(b, copy->op);
    return;
  }
  tk_sizes sizes = tk_sizes_of(arena, tk_enclosing(copy->op, "func.func"));
  for (int d = 0; d < copy->spatial_count; d++)
    if (!tk_are_equal(&sizes, tk_extent_value(&sizes, source, d), tk_extent_value(&sizes, to, d)))
      return;
  while (keeps_every_element(tk_definer(from))) from = tk_operand(tk_definer(from), 0);
  MlirOperation alloc = tk_definer(from);
  if (!is_temporary(from) || tk_parent(alloc).ptr != tk_parent(copy->op).ptr ||
      !tk_is(tk_argument_owner(to), "func.func") || !tk_is_packed(tk_type(to)) ||
      is_touched(arena, to, alloc, copy->op, false) ||
      is_touched(arena, from, copy->op, end, true) ||
      (is_touched(arena, from, copy->op, end, false) && is_touched(arena, to, copy->op, end, true)))
    return;
  tk_erase(b, copy->op);
  tk_move_before(b, alloc);
  bool fits = tk_same(source, from) && tk_same_type(tk_type(from), tk_type(to));
  tk_replace(b, alloc, TK_VALUES(fits ? to : tk_reshaped_like(b, to, alloc)));
}

static void read_in_place_of_copy(tk_builder *b, const tk_stage *stage) {
  MlirValue output = TK_AT(stage->outputs, 0);
  if (!only_moves_data(stage) || !is_temporary(output) ||
      !can_wait(b->arena, stage, (MlirOperation){0}))
    return;
  tk_touches touches = tk_touches_of(b->arena, output);
  TK_EACH (touch, touches) {
    if (touch.op.ptr == stage->op.ptr) continue;
    MlirOperation reader = tk_ancestor_in(mlirOperationGetBlock(stage->op), touch.op);
    if (!tk_is(touch.op, "memref.load") || !tk_same(touch.memref, output) || !reader.ptr ||
        !mlirOperationIsBeforeInBlock(stage->op, reader))
      return;
  }
  TK_EACH (touch, touches) {
    if (touch.op.ptr == stage->op.ptr) continue;
    tk_move_before(b, touch.op);
    tk_replace(b, touch.op,
               TK_VALUES(compute_element(b, stage, tk_operands(b->arena, touch.op, 1))));
  }
  tk_erase(b, stage->op);
}

// The newest use comes first, so a reader is found before the many slices of a concatenation.
static bool is_loaded_outside(MlirValue memref, MlirOperation stage) {
  for (MlirOpOperand use = mlirValueGetFirstUse(memref); use.ptr;
       use = mlirOpOperandGetNextUse(use)) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    if (tk_is_view(user) ? is_loaded_outside(tk_result(user, 0), stage)
                         : tk_is(user, "memref.load") && !tk_contains(stage, user))
      return true;
  }
  return false;
}

static void erase_if_unread(tk_builder *b, const tk_stage *stage) {
  TK_EACH (output, stage->outputs) {
    if (!is_temporary(tk_root_buffer(output)) ||
        is_loaded_outside(tk_root_buffer(output), stage->op))
      return;
    tk_touches touches = tk_touches_of(b->arena, tk_root_buffer(output));
    TK_EACH (touch, touches)
      if (touch.reads && !tk_contains(stage->op, touch.op)) return;
  }
  tk_erase(b, stage->op);
}

// A rewrite may erase the stage, or one that has been visited. tk's own stages may have schedules.
static void rewrite_stages(tk_import *in, void (*rewrite)(tk_builder *, const tk_stage *),
                           bool backwards) {
  tk_ops all = tk_collect(in->b->arena, in->function, "tk.compute");
  for (int i = 0; i < all.count; i++) {
    tk_stage stage = tk_stage_of(in->b->arena, TK_AT(all, backwards ? all.count - 1 - i : i));
    if (!stage.name[0]) rewrite(in->b, &stage);
  }
  tk_erase_unused_values(in->b, in->function);
}

void tk_remove_needless_stages(tk_import *in) {
  tk_erase_unused_values(in->b, in->function);
  rewrite_stages(in, fold_initial_values, false);
  rewrite_stages(in, erase_if_covered, false);
  rewrite_stages(in, write_in_place_of_copy, true);
  tk_load_past_views(in);
  rewrite_stages(in, read_in_place_of_copy, false);
  rewrite_stages(in, erase_if_unread, true);
  rewrite_stages(in, write_in_place_of_copy, true);
}
