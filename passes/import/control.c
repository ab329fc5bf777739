// Loops and branches that give tensors. In tk each access names its buffer, so each such tensor has
// one buffer, made before the op, and a region that yields another copies it there.
//   scf.for iter_args(%x = %a) { %y = f(%x); yield %y }
//     =>  %x = copy of %a;  scf.for { %y = f(%x); copy %y, %x }
#include "passes/analysis/values.h"
#include "passes/import/buffers.h"

static tk_values scalars_of(tk_builder *b, tk_values values) {
  tk_values scalars = {0};
  TK_EACH (value, values)
    if (!tk_is_tensor(value)) TK_PUSH(b->arena, scalars, value);
  return scalars;
}

static void replace_scalars(tk_builder *b, tk_values values, tk_values with) {
  tk_values scalars = scalars_of(b, values);
  TK_EACH (scalar, scalars) mlirValueReplaceAllUsesOfWith(scalar, TK_AT(with, scalar_at));
}

static MlirOperation end_of(MlirOperation op, int region) {
  return mlirBlockGetTerminator(tk_block(op, region));
}

// The same op without its tensors. The old one keeps its terminators, and nothing else.
static void keep_scalars(tk_builder *b, MlirOperation op) {
  tk_op rest = {tk_name(op), scalars_of(b, tk_operands(b->arena, op, 0)),
                tk_types_of(b, scalars_of(b, tk_results(b->arena, op))),
                TK_ATTRIBUTES({"unsignedCmp", tk_attribute(op, "unsignedCmp")}),
                tk_region_count(op)};
  for (int region = 0; region < rest.regions; region++) {
    tk_values arguments = tk_arguments(b->arena, tk_block(op, region), 0);
    rest.blocks[region] = tk_new_block(b, tk_types_of(b, scalars_of(b, arguments)));
    replace_scalars(b, arguments, tk_arguments(b->arena, rest.blocks[region], 0));
  }
  tk_move_before(b, op);
  MlirOperation kept = tk_emit(b, rest);
  for (int region = 0; region < rest.regions; region++) {
    MlirOperation end = end_of(op, region);
    tk_move_to_start(b, rest.blocks[region]);
    tk_take_block(b, tk_block(op, region));
    TK_OP(b, tk_name(end), scalars_of(b, tk_operands(b->arena, end, 0)));
  }
  replace_scalars(b, tk_results(b->arena, op), tk_results(b->arena, kept));
}

// tk_sources would also visit the op's terminators, whose tensors have left their blocks.
static bool is_known_before(tk_arena *arena, MlirOperation op, MlirValue value) {
  tk_values open = {0};
  tk_map seen = {0};
  TK_PUSH(arena, open, value);
  while (open.count) {
    value = open.items[--open.count];
    if (!tk_defined_inside(value, op) || tk_map_get(&seen, value.ptr)) continue;
    MlirOperation step = tk_definer(value);
    if (!tk_host_computes(step)) return false;
    tk_map_put(arena, &seen, value.ptr, step.ptr);
    for (int i = 0; i < tk_operand_count(step); i++) TK_PUSH(arena, open, tk_operand(step, i));
  }
  return true;
}

// Null if it cannot be. Where data inside the op choose between two extents, as an inner branch
// does, both are mostly the same, and this takes the first.
static MlirValue compute_before(tk_builder *b, MlirOperation op, MlirValue extent, tk_map *map) {
  if (tk_map_get(map, extent.ptr) || is_known_before(b->arena, op, extent))
    return tk_recompute(b, extent, op, map);
  MlirOperation step = tk_definer(extent);
  if (tk_is(step, "arith.select") && !is_known_before(b->arena, op, tk_operand(step, 0)))
    return compute_before(b, op, tk_operand(step, 1), map);
  if (!tk_host_computes(step)) return (MlirValue){0};
  tk_values operands = tk_operands(b->arena, step, 0);
  TK_EACH (operand, operands) {
    TK_AT(operands, operand_at) = compute_before(b, op, operand, map);
    if (!TK_AT(operands, operand_at).ptr) return (MlirValue){0};
  }
  MlirValue copy = tk_result(tk_emit_like(b, step, operands, TK_TYPES(tk_type(extent))), 0);
  tk_map_value(b, map, extent, copy);
  return copy;
}

// The extents of a tensor inside `op`, computed before it. False if they cannot be. Before `end`,
// it checks those that it has had to guess.
static bool extents_before(tk_builder *b, MlirOperation op, MlirOperation end, tk_held held,
                           tk_values *extents) {
  tk_map map = {0};
  *extents = TK_NO_VALUES;
  TK_EACH (extent, held.extents) {
    tk_move_before(b, op);
    MlirValue early = extent.ptr ? compute_before(b, op, extent, &map) : extent;
    if (extent.ptr && !early.ptr)
      return tk_error(op, "the extents of the tensors that this %s gives must be known before it",
                      tk_name(op));
    TK_PUSH(b->arena, *extents, early);
    if (!extent.ptr || is_known_before(b->arena, op, extent)) continue;
    tk_move_before(b, end);
    cf_assert(b, arith_cmpi(b, TK_EQ, extent, early),
              "the extents of a tensor that this region gives may not depend on data inside it");
  }
  tk_move_before(b, op);
  return true;
}

// --- Branches ------------------------------------------------------------------------------------

// Holds `result` in a new buffer, which each side of the branch fills at its end.
static bool join(tk_buffers *s, MlirOperation branch, MlirValue result, const tk_held sides[2]) {
  tk_builder *b = s->b;
  tk_values yes, no;
  int first = sides[0].has_any_shape, second = !sides[1].has_any_shape;
  if (!extents_before(b, branch, end_of(branch, first), sides[first], &yes) ||
      !extents_before(b, branch, end_of(branch, second), sides[second], &no))
    return false;
  TK_EACH (extent, yes)
    if (!tk_same(extent, TK_AT(no, extent_at)))
      TK_AT(yes, extent_at) = arith_select(b, tk_operand(branch, 0), extent, TK_AT(no, extent_at));
  tk_held joined = tk_new_buffer(b, tk_type(result), yes);
  for (int side = 0; side < 2; side++) {
    tk_move_before(b, end_of(branch, side));
    if (sides[side].has_any_shape)
      tk_fill_like(s, sides[side], joined.memref);
    else
      tk_copy_buffer(b, sides[side].memref, joined.memref);
  }
  tk_hold(s, result, joined);
  return true;
}

bool tk_import_if(tk_buffers *s, MlirOperation op) {
  for (int side = 0; side < 2; side++) tk_give_buffers_in(s, tk_block(op, side));
  for (int i = 0; i < tk_result_count(op) && !s->has_failed; i++) {
    if (!tk_is_tensor(tk_result(op, i))) continue;
    const tk_held sides[] = {tk_held_of(s, tk_operand(end_of(op, 0), i)),
                             tk_held_of(s, tk_operand(end_of(op, 1), i))};
    if (!join(s, op, tk_result(op, i), sides)) return false;
  }
  keep_scalars(s->b, op);
  return true;
}

bool tk_import_select(tk_buffers *s, MlirOperation op) {
  MlirOperation branch = scf_if(s->b, tk_operand(op, 0), (tk_types){0});
  scf_else(s->b, branch);
  const tk_held sides[] = {tk_held_of(s, tk_operand(op, 1)), tk_held_of(s, tk_operand(op, 2))};
  return join(s, branch, tk_result(op, 0), sides);
}

// --- Loops ---------------------------------------------------------------------------------------

// A buffer for each tensor among the op's operands from `first` on.
static tk_held *carry(tk_buffers *s, MlirOperation op, int first) {
  tk_held *carried = TK_NEW(s->b->arena, tk_held, tk_operand_count(op) - first);
  for (int i = first; i < tk_operand_count(op); i++)
    if (tk_is_tensor(tk_operand(op, i))) carried[i - first] = tk_buffer_to_update(s, op, i);
  return carried;
}

// Each time that a block is entered, no older tensor is left in the buffers.
static void hold_all(tk_buffers *s, tk_values values, const tk_held *carried, bool is_writable) {
  TK_EACH (value, values) {
    if (!tk_is_tensor(value)) continue;
    tk_held held = {carried[value_at].memref, TK_NEW(s->b->arena, tk_storage, 1),
                    carried[value_at].extents};
    held.storage->is_writable = is_writable;
    tk_hold(s, value, held);
  }
}

static void require_same_shape(tk_builder *b, tk_held old, tk_held next) {
  TK_EACH (extent, old.extents)
    if (extent.ptr && !tk_same(extent, TK_AT(next.extents, extent_at)))
      cf_assert(b, arith_cmpi(b, TK_EQ, extent, TK_AT(next.extents, extent_at)),
                "a tensor that a loop carries must keep its shape");
}

// Copies the terminator's tensors into `to` as if all at once: one that is in a buffer that is
// about to change is set aside first.
static void hand_on(tk_buffers *s, MlirOperation end, int first, const tk_held *to) {
  tk_builder *b = s->b;
  tk_values given = tk_operands(b->arena, end, first);
  tk_held *from = TK_NEW(b->arena, tk_held, given.count);
  tk_map changing = {0};
  tk_move_before(b, end);
  TK_EACH (value, given) {
    if (!tk_is_tensor(value)) continue;
    tk_held held = tk_held_of(s, value);
    if (tk_same(held.memref, to[value_at].memref)) continue;
    from[value_at] = held;
    tk_map_put(b->arena, &changing, tk_root_buffer(to[value_at].memref).ptr, value.ptr);
  }
  for (int i = 0; i < given.count; i++)
    if (from[i].memref.ptr && tk_map_get(&changing, tk_root_buffer(from[i].memref).ptr))
      from[i] = tk_copy_of(b, from[i]);
  for (int i = 0; i < given.count; i++) {
    if (from[i].has_any_shape) tk_fill_like(s, from[i], to[i].memref);
    if (from[i].has_any_shape || !from[i].memref.ptr) continue;
    require_same_shape(b, to[i], from[i]);
    if (!tk_has_no_elements(tk_root_buffer(from[i].memref)))
      tk_copy_buffer(b, from[i].memref, to[i].memref);
  }
}

bool tk_import_for(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  tk_held *carried = carry(s, op, 3);
  hold_all(s, tk_arguments(b->arena, tk_body(op), 1), carried, true);
  tk_give_buffers_in(s, tk_body(op));
  if (s->has_failed) return false;
  hand_on(s, tk_last(op), 0, carried);
  hold_all(s, tk_results(b->arena, op), carried, true);
  keep_scalars(b, op);
  return true;
}

// What the condition passes on stays where it is, if that is one of the loop's own buffers.
static bool place_passed(tk_buffers *s, MlirOperation op, const tk_held *carried, tk_held *passed) {
  tk_map unclaimed = {0};
  for (int i = 0; i < tk_operand_count(op); i++)
    if (carried[i].memref.ptr) tk_map_put(s->b->arena, &unclaimed, carried[i].memref.ptr, op.ptr);
  tk_values given = tk_operands(s->b->arena, tk_last(op), 1), extents;
  TK_EACH (value, given) {
    if (!tk_is_tensor(value)) continue;
    passed[value_at] = tk_held_of(s, value);
    if (tk_map_get(&unclaimed, passed[value_at].memref.ptr)) {
      tk_map_put(s->b->arena, &unclaimed, passed[value_at].memref.ptr, NULL);
      continue;
    }
    if (!extents_before(s->b, op, tk_last(op), passed[value_at], &extents)) return false;
    passed[value_at] = tk_new_buffer(s->b, tk_type(value), extents);
  }
  return true;
}

bool tk_import_while(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  tk_held *carried = carry(s, op, 0), *passed = TK_NEW(b->arena, tk_held, tk_result_count(op));
  hold_all(s, tk_arguments(b->arena, tk_body(op), 0), carried, true);
  tk_give_buffers_in(s, tk_body(op));
  if (s->has_failed || !place_passed(s, op, carried, passed)) return false;
  hand_on(s, tk_last(op), 1, passed);
  hold_all(s, tk_arguments(b->arena, tk_block(op, 1), 0), passed, true);
  tk_give_buffers_in(s, tk_block(op, 1));
  if (s->has_failed) return false;
  hand_on(s, end_of(op, 1), 0, carried);
  hold_all(s, tk_results(b->arena, op), passed, true);
  keep_scalars(b, op);
  return true;
}

bool tk_import_forall(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  int next = 0;
  tk_values from = tk_mixed_values(b, op, "staticLowerBound", &next);
  tk_values below = tk_mixed_values(b, op, "staticUpperBound", &next);
  tk_values steps = tk_mixed_values(b, op, "staticStep", &next);
  tk_held *shared = carry(s, op, next);
  hold_all(s, tk_arguments(b->arena, tk_body(op), from.count), shared, false);
  tk_give_buffers_in(s, tk_body(op));
  if (s->has_failed) return false;
  tk_move_before(b, tk_last(op));
  TK_EACH_OP (insertion, tk_body(tk_last(op)))
    tk_insert_slice(s, insertion, tk_memref_of(s, tk_operand(insertion, 1)));
  tk_move_before(b, op);
  TK_EACH (start, from) {
    MlirOperation loop =
        scf_for(b, start, TK_AT(below, start_at), TK_AT(steps, start_at), TK_NO_VALUES);
    tk_set(loop, TK_DECLARED_PARALLEL, mlirUnitAttrGet(b->context));
    mlirValueReplaceAllUsesOfWith(tk_argument(tk_body(op), start_at), tk_loop_index(loop));
  }
  tk_take_block(b, tk_body(op));
  hold_all(s, tk_results(b->arena, op), shared, true);
  return true;
}
