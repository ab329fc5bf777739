#include "capi/builder.h"

#include "capi/bridge_ops.h"

#include <assert.h>

tk_builder tk_builder_open(tk_arena *arena, MlirOperation root) {
  MlirContext context = mlirOperationGetContext(root);
  return (tk_builder){.arena = arena,
                      .context = context,
                      .index_type = mlirIndexTypeGet(context),
                      .bool_type = mlirIntegerTypeGet(context, 1),
                      .loc = tk_loc(root)};
}

void tk_move_before(tk_builder *b, MlirOperation op) {
  b->at = (tk_cursor){mlirOperationGetBlock(op), op};
  b->loc = tk_loc(op);
}

void tk_move_after(tk_builder *b, MlirOperation op) {
  b->at = (tk_cursor){mlirOperationGetBlock(op), tk_next(op)};
  b->loc = tk_loc(op);
}

void tk_move_after_value(tk_builder *b, MlirValue value) {
  if (tk_definer(value).ptr)
    tk_move_after(b, tk_definer(value));
  else
    tk_move_to_start(b, tk_defining_block(value));
}

void tk_move_to_start(tk_builder *b, MlirBlock block) {
  b->at = (tk_cursor){block, tk_first(block)};
}

void tk_move_to_end(tk_builder *b, MlirBlock block) {
  b->at = (tk_cursor){block, mlirBlockGetTerminator(block)};
}

static MlirOperation insert(tk_builder *b, TK_TAKE MlirOperation op) {
  mlirBlockInsertOwnedOperationBefore(b->at.block, b->at.before, op);
  return op;
}

MlirOperation tk_emit(tk_builder *b, tk_op op) {
  assert(op.regions <= TK_COUNT(op.blocks));
  MlirOperation made = tk_bridge_create(op.name, b->loc, op.operands.items, op.operands.count,
                                        op.results.items, op.results.count, op.regions);
  TK_EACH (entry, op.attributes)
    if (entry.value.ptr) tk_bridge_set(made, entry.name, entry.value);
  for (int i = 0; i < op.regions; i++)
    if (op.blocks[i].ptr) mlirRegionAppendOwnedBlock(mlirOperationGetRegion(made, i), op.blocks[i]);
  return insert(b, made);
}

MlirBlock tk_new_block(tk_builder *b, tk_types arguments) {
  MlirBlock block = mlirBlockCreate(0, NULL, NULL);
  TK_EACH (type, arguments) mlirBlockAddArgument(block, type, b->loc);
  return block;
}

tk_types tk_types_of(tk_builder *b, tk_values values) {
  tk_types types = {0};
  TK_EACH (value, values) TK_PUSH(b->arena, types, tk_type(value));
  return types;
}

tk_values tk_join(tk_builder *b, tk_values first, tk_values second) {
  tk_values joined = {0};
  TK_EACH (value, first) TK_PUSH(b->arena, joined, value);
  TK_EACH (value, second) TK_PUSH(b->arena, joined, value);
  return joined;
}

MlirAttribute tk_parse_attr(tk_builder *b, const char *text) {
  MlirAttribute attribute = mlirAttributeParseGet(b->context, tk_ref(text));
  assert(attribute.ptr);
  return attribute;
}

MlirAttribute tk_dictionary_attr(tk_builder *b, tk_attributes entries) {
  TK_LIST(MlirNamedAttribute) named = {0};
  TK_EACH (entry, entries)
    if (entry.value.ptr)
      TK_PUSH(b->arena, named,
              (MlirNamedAttribute){mlirIdentifierGet(b->context, tk_ref(entry.name)), entry.value});
  return mlirDictionaryAttrGet(b->context, named.count, named.items);
}

MlirAttribute tk_segments_attr(tk_builder *b, int count, const int32_t *sizes) {
  return mlirDenseI32ArrayGet(b->context, count, sizes);
}

MlirOperation tk_emit_like(tk_builder *b, MlirOperation op, tk_values operands, tk_types results) {
  assert(tk_region_count(op) == 0 && tk_result_count(op) == results.count);
  MlirOperation copy = insert(b, mlirOperationClone(op));
  mlirOperationSetOperands(copy, operands.count, operands.items);
  TK_EACH (type, results) mlirValueSetType(tk_result(copy, type_at), type);
  return copy;
}

MlirValue tk_mapped(const tk_map *map, MlirValue value) {
  const void *found = tk_map_get(map, value.ptr);
  return found ? (MlirValue){found} : value;
}

void tk_map_value(tk_builder *b, tk_map *map, MlirValue from, MlirValue to) {
  tk_map_put(b->arena, map, from.ptr, to.ptr);
}

static void map_operands(MlirOperation op, void *map) {
  for (int i = 0, count = tk_operand_count(op); i < count; i++) {
    const void *other = tk_map_get(map, tk_operand(op, i).ptr);
    if (other) mlirOperationSetOperand(op, i, (MlirValue){other});
  }
}

MlirOperation tk_clone(tk_builder *b, MlirOperation op, tk_map *map) {
  MlirOperation copy = insert(b, mlirOperationClone(op));
  map_operands(copy, map);
  tk_bridge_visit(copy, NULL, false, map_operands, map);
  for (int i = 0; i < tk_result_count(op); i++)
    tk_map_value(b, map, tk_result(op, i), tk_result(copy, i));
  return copy;
}

tk_values tk_clone_block(tk_builder *b, MlirBlock block, tk_map *map) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  TK_EACH_OP (op, block)
    if (op.ptr != terminator.ptr) tk_clone(b, op, map);
  tk_values yielded = {0};
  for (int i = 0; terminator.ptr && i < tk_operand_count(terminator); i++)
    TK_PUSH(b->arena, yielded, tk_mapped(map, tk_operand(terminator, i)));
  return yielded;
}

// The cursor stays where it is in the block when the op that it rests on leaves.
static void step_off(tk_builder *b, MlirOperation op) {
  if (b->at.before.ptr == op.ptr) b->at.before = tk_next(op);
}

void tk_take(tk_builder *b, MlirOperation op) {
  step_off(b, op);
  mlirOperationRemoveFromParent(op);
  insert(b, op);
}

void tk_take_block(tk_builder *b, MlirBlock block) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  TK_EACH_OP (op, block)
    if (op.ptr != terminator.ptr) tk_take(b, op);
}

void tk_erase(tk_builder *b, MlirOperation op) {
  for (int i = 0; i < tk_result_count(op); i++) assert(!tk_is_used(tk_result(op, i)));
  step_off(b, op);
  mlirOperationDestroy(op);
}

void tk_replace(tk_builder *b, MlirOperation op, tk_values with) {
  assert(with.count == tk_result_count(op));
  TK_EACH (value, with) mlirValueReplaceAllUsesOfWith(tk_result(op, value_at), value);
  tk_erase(b, op);
}

static bool is_dead(MlirOperation op) {
  for (int i = 0; i < tk_result_count(op); i++)
    if (tk_is_used(tk_result(op, i))) return false;
  return tk_result_count(op) > 0 && tk_has_no_effects(op);
}

void tk_erase_dead(tk_builder *b, MlirOperation root) {
  // Backwards, so that users go before what they use, and inner ops before the op around them.
  tk_ops ops = tk_collect(b->arena, root, NULL);
  for (int i = ops.count - 1; i >= 0; i--)
    if (is_dead(ops.items[i])) tk_erase(b, ops.items[i]);
}
