// Gives each tensor a buffer, in one pass over the function.
//
// An op that defines all of its result gets a new buffer, since those are the temporaries that can
// be inlined and fused. Slices and reshapes are views. An op that changes part of a tensor does so
// in place, unless the old value is a parameter or is read later; then it changes a copy.
//   %y = tensor.insert_slice %s into %x[...]  =>  %y = alloc; copy %x, %y; copy %s, subview %y[...]
// "Later" goes by positions in the text, and a use within a loop lasts to the end of that loop.
#include "passes/import/buffers.h"

#include "base/integers.h"
#include "dialect/foreign.h"
#include "passes/analysis/values.h"

#include <mlir-c/AffineMap.h>

// --- Lifetimes -----------------------------------------------------------------------------------

// The positions of an op, and of the last op inside it.
typedef struct {
  int first, last;
} span;

// The positions of the last op that reads a tensor, and of the last that replaces a part of it.
typedef struct {
  int read_until, updated_at;
} life;

static span span_of(const tk_buffers *s, MlirOperation op) {
  return *(span *)tk_map_get(&s->spans, op.ptr);
}

static void number_ops(tk_buffers *s, MlirOperation op, int *next) {
  span *own = TK_NEW(s->b->arena, span, 1);
  own->first = (*next)++;
  for (int region = 0; region < tk_region_count(op); region++)
    TK_EACH_OP (inner, tk_block(op, region)) number_ops(s, inner, next);
  own->last = *next - 1;
  tk_map_put(s->b->arena, &s->spans, op.ptr, own);
}

// Where a use of the value by `user` is over.
static int end_of_use(const tk_buffers *s, MlirValue value, MlirOperation user) {
  MlirOperation home = mlirBlockGetParentOperation(tk_defining_block(value));
  int end = span_of(s, user).first;
  for (MlirOperation outer = tk_parent(user); outer.ptr != home.ptr; outer = tk_parent(outer))
    if (!tk_is(outer, "scf.if")) end = span_of(s, outer).last;
  return end;
}

static bool is_insertion(MlirOperation op) {
  return tk_is(op, "tensor.insert") || tk_is(op, "tensor.insert_slice") ||
         tk_is(op, "tensor.parallel_insert_slice");
}

static void note_uses(tk_buffers *s, MlirOperation op) {
  for (int i = 0; i < tk_operand_count(op) && !tk_is(op, "tensor.dim"); i++) {
    MlirValue tensor = tk_operand(op, i);
    if (!tk_is_tensor(tensor)) continue;
    life *own = tk_map_get(&s->lives, tensor.ptr);
    if (!own) tk_map_put(s->b->arena, &s->lives, tensor.ptr, own = TK_NEW(s->b->arena, life, 1));
    own->read_until = (int)tk_max(own->read_until, end_of_use(s, tensor, op));
    if (is_insertion(op) && i == 1) own->updated_at = span_of(s, op).first;
  }
}

static life life_of(const tk_buffers *s, MlirValue tensor) {
  const life *own = tk_map_get(&s->lives, tensor.ptr);
  return own ? *own : (life){0};
}

bool tk_is_updated_during(const tk_buffers *s, MlirOperation op, MlirValue source,
                          MlirValue slice) {
  int update = life_of(s, source).updated_at;
  return update > span_of(s, op).first && update <= life_of(s, slice).read_until;
}

// --- Buffers -------------------------------------------------------------------------------------

tk_held tk_held_of(const tk_buffers *s, MlirValue tensor) {
  return *(tk_held *)tk_map_get(&s->held, tensor.ptr);
}

void tk_hold(tk_buffers *s, MlirValue tensor, tk_held held) {
  tk_held *kept = TK_NEW(s->b->arena, tk_held, 1);
  *kept = held;
  held.storage->read_until = (int)tk_max(held.storage->read_until, life_of(s, tensor).read_until);
  tk_map_put(s->b->arena, &s->held, tensor.ptr, kept);
}

MlirValue tk_held_extent(tk_builder *b, tk_held held, int dimension) {
  MlirValue extent = TK_AT(held.extents, dimension);
  return extent.ptr ? extent : arith_index(b, tk_static_extent(held.memref, dimension));
}

tk_values tk_held_extents(tk_builder *b, tk_held held) {
  tk_values extents = {0};
  for (int d = 0; d < held.extents.count; d++)
    TK_PUSH(b->arena, extents, tk_held_extent(b, held, d));
  return extents;
}

tk_held tk_view_of(tk_builder *b, tk_held source, MlirValue memref, tk_values extents) {
  tk_held view = {memref, source.storage};
  TK_EACH (extent, extents)
    TK_PUSH(b->arena, view.extents,
            tk_static_extent(memref, extent_at) == TK_DYNAMIC ? extent : (MlirValue){0});
  return view;
}

static tk_held in_new_storage(tk_builder *b, MlirValue memref, tk_values extents, bool writable) {
  tk_storage *storage = TK_NEW(b->arena, tk_storage, 1);
  storage->is_writable = writable;
  return tk_view_of(b, (tk_held){.storage = storage}, memref, extents);
}

tk_held tk_new_buffer(tk_builder *b, MlirType like, tk_values extents) {
  tk_values dynamic = {0};
  TK_EACH (extent, extents)
    if (mlirShapedTypeIsDynamicDim(like, extent_at)) TK_PUSH(b->arena, dynamic, extent);
  return in_new_storage(b, TK_VALUE(b, tk_buffer_type(b->arena, like), "tk.alloc", dynamic),
                        extents, true);
}

void tk_copy_buffer(tk_builder *b, MlirValue from, MlirValue to) {
  if (!tk_same(from, to)) TK_OP(b, "memref.copy", TK_VALUES(from, to));
}

tk_held tk_copy_of(tk_builder *b, tk_held held) {
  tk_held copy = tk_new_buffer(b, tk_type(held.memref), held.extents);
  tk_copy_buffer(b, held.memref, copy.memref);
  return copy;
}

void tk_fill_like(tk_buffers *s, tk_held filled, MlirValue memref) {
  tk_builder *b = s->b;
  MlirLocation own = b->loc;
  b->loc = filled.filled_at;
  MlirOperation stage = tk_begin_stage(s->in, filled.filled_by, TK_VALUES(memref), TK_NO_VALUES);
  tk_end_stage(b, stage, TK_VALUES(filled.filling));
  b->loc = own;
}

static tk_held fill_again(tk_buffers *s, tk_held held) {
  tk_held copy = tk_new_buffer(s->b, tk_type(held.memref), held.extents);
  tk_fill_like(s, held, copy.memref);
  return copy;
}

tk_held tk_buffer_to_update(tk_buffers *s, MlirOperation op, int operand) {
  tk_held held = tk_held_of(s, tk_operand(op, operand));
  if (held.filling.ptr) return fill_again(s, held);
  bool is_free = held.storage->is_writable && held.storage->read_until <= span_of(s, op).first &&
                 tk_is_packed(tk_type(held.memref));
  for (int i = 0; is_free && i < tk_operand_count(op); i++)
    is_free = i == operand || !tk_is_tensor(tk_operand(op, i)) ||
              tk_held_of(s, tk_operand(op, i)).storage != held.storage;
  return is_free ? held : tk_copy_of(s->b, held);
}

// --- linalg --------------------------------------------------------------------------------------

// Whether the op gives each element of this operand a value, whatever it held.
static bool overwrites(MlirOperation op, int operand) {
  return tk_is(op, "linalg.softmax") || (!tk_is_used(tk_argument(tk_body(op), operand)) &&
                                         mlirAffineMapIsPermutation(tk_indexing_map(op, operand)));
}

// The scalar that a generic gives every element, if it does no more; else null.
static MlirValue filling_of(MlirOperation op) {
  if (!tk_is(op, "linalg.generic") || tk_result_count(op) != 1 || tk_operand_count(op) != 2 ||
      tk_first(tk_body(op)).ptr != tk_last(op).ptr || !overwrites(op, 1) ||
      mlirTypeIsAShaped(tk_type(tk_operand(op, 0))) ||
      !tk_same(tk_operand(tk_last(op), 0), tk_argument(tk_body(op), 0)))
    return (MlirValue){0};
  return tk_operand(op, 0);
}

// The same op, on buffers.
static bool import_structured(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  tk_values operands = tk_operands(b->arena, op, 0);
  int first = operands.count - tk_result_count(op);
  tk_held *outputs = TK_NEW(b->arena, tk_held, tk_result_count(op));
  TK_EACH (operand, operands) {
    if (!tk_is_tensor(operand)) continue;
    tk_held held = tk_held_of(s, operand);
    if (operand_at >= first)
      outputs[operand_at - first] = held = overwrites(op, operand_at)
                                               ? tk_new_buffer(b, tk_type(operand), held.extents)
                                               : tk_buffer_to_update(s, op, operand_at);
    TK_AT(operands, operand_at) = held.memref;
  }
  if (filling_of(op).ptr)
    outputs[0].filling = filling_of(op), outputs[0].filled_at = tk_loc(op),
    outputs[0].filled_by = tk_stage_name_for(op);
  MlirBlock body = {0};
  if (tk_region_count(op)) {
    tk_give_buffers_in(s, body = tk_body(op));
    mlirBlockDetach(body);
  }
  tk_move_before(b, op);
  TK_OP(b, tk_name(op), operands, .regions = tk_region_count(op), .blocks = {body},
        .attributes =
            TK_ATTRIBUTES({"indexing_maps", tk_attribute(op, "indexing_maps")},
                          {"iterator_types", tk_attribute(op, "iterator_types")},
                          {"operandSegmentSizes", tk_attribute(op, "operandSegmentSizes")},
                          {"dimension", tk_attribute(op, "dimension")}));
  for (int i = 0; i < tk_result_count(op); i++) tk_hold(s, tk_result(op, i), outputs[i]);
  return true;
}

// --- Between tensors and memrefs -----------------------------------------------------------------

// Whether anything may write the memref after `op`, and before position `until`.
static bool is_written_before(const tk_buffers *s, MlirOperation op, MlirValue memref, int until) {
  tk_ops users = tk_users(s->b->arena, memref);
  TK_EACH (user, users) {
    if (tk_is(user, "bufferization.to_tensor") || tk_is(user, "memref.load") ||
        tk_is(user, "tk.dim"))
      continue;
    const span *at = tk_map_get(&s->spans, user.ptr);
    if (tk_is_view(user) ? is_written_before(s, op, tk_result(user, 0), until)
                         : at && at->first > span_of(s, op).first && at->first < until)
      return true;
  }
  return false;
}

// Where the tensor and its views are last read.
static int last_read(const tk_buffers *s, MlirValue tensor) {
  int until = life_of(s, tensor).read_until;
  tk_ops users = tk_users(s->b->arena, tensor);
  TK_EACH (user, users) {
    bool is_view = tk_is(user, "tensor.cast") || tk_is(user, "tensor.extract_slice") ||
                   tk_is(user, "tensor.expand_shape") || tk_is(user, "tensor.collapse_shape") ||
                   tk_is(user, "tensor.reshape");
    if (is_view) until = (int)tk_max(until, last_read(s, tk_result(user, 0)));
    if (tk_starts_with(tk_name(user), "scf.")) until = INT32_MAX;  // which may hand it on
  }
  return until;
}

static bool import_to_tensor(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  MlirValue memref = tk_operand(op, 0), tensor = tk_result(op, 0);
  tk_values extents = {0};
  for (int d = 0; d < tk_rank(memref); d++)
    TK_PUSH(b->arena, extents,
            tk_static_extent(memref, d) == TK_DYNAMIC ? tk_dim(b, memref, d) : (MlirValue){0});
  tk_held held = in_new_storage(b, memref, extents, tk_has(op, "writable"));
  bool changes = is_written_before(s, op, tk_root_buffer(memref), INT32_MAX) &&
                 is_written_before(s, op, tk_root_buffer(memref), last_read(s, tensor));
  tk_hold(s, tensor, changes ? tk_copy_of(b, held) : held);
  return true;
}

static bool import_to_buffer(tk_buffers *s, MlirOperation op) {
  tk_held held = tk_copy_of(s->b, tk_held_of(s, tk_operand(op, 0)));
  MlirType type = tk_type(tk_result(op, 0));
  if (!tk_same_type(type, tk_type(held.memref)))
    held.memref = TK_VALUE(s->b, type, "memref.cast", TK_VALUES(held.memref));
  mlirValueReplaceAllUsesOfWith(tk_result(op, 0), held.memref);
  return true;
}

static bool import_materialization(tk_buffers *s, MlirOperation op) {
  tk_held source = tk_held_of(s, tk_operand(op, 0));
  MlirValue to = tk_operand(op, 1);
  if (tk_result_count(op)) {
    tk_held destination = tk_buffer_to_update(s, op, 1);
    tk_hold(s, tk_result(op, 0), destination);
    to = destination.memref;
  }
  if (!tk_same(source.memref, to) && tk_same(tk_root_buffer(source.memref), tk_root_buffer(to)))
    source = tk_copy_of(s->b, source);
  tk_copy_buffer(s->b, source.memref, to);
  return true;
}

// --- The whole -----------------------------------------------------------------------------------

static tk_buffer_rule *rule_for(MlirOperation op) {
  static const struct {
    const char *name;
    tk_buffer_rule *rule;
  } rules[] = {
      {"linalg.generic", import_structured},
      {"linalg.softmax", import_structured},
      {"bufferization.to_tensor", import_to_tensor},
      {"bufferization.to_buffer", import_to_buffer},
      {"bufferization.materialize_in_destination", import_materialization},
      {"arith.select", tk_import_select},
      {"scf.if", tk_import_if},
      {"scf.for", tk_import_for},
      {"scf.while", tk_import_while},
      {"scf.forall", tk_import_forall},
  };
  for (int i = 0; i < TK_COUNT(rules); i++)
    if (tk_is(op, rules[i].name)) return rules[i].rule;
  return tk_foreign_kind(op)[0] ? tk_foreign_rule(tk_foreign_kind(op))
                                : tk_tensor_rule(tk_name(op));
}

static bool needs_rule(MlirOperation op) {
  return (tk_has_tensors(op) || tk_is(op, "scf.forall")) && !tk_is(op, "scf.yield") &&
         !tk_is(op, "scf.condition") && !tk_is(op, "tensor.parallel_insert_slice");
}

// It leaves its block now, but its results still name tensors.
static void retire(tk_buffers *s, MlirOperation op) {
  tk_ops inner = tk_collect(s->b->arena, op, NULL);
  TK_EACH (each, inner) mlirOperationSetOperands(each, 0, NULL);
  mlirOperationSetOperands(op, 0, NULL);
  tk_move_after(s->b, op);
  mlirOperationRemoveFromParent(op);
  TK_PUSH(s->b->arena, s->retired, op);
}

void tk_give_buffers_in(tk_buffers *s, MlirBlock block) {
  TK_EACH_OP (op, block) {
    if (s->has_failed) return;
    if (!needs_rule(op)) {
      for (int region = 0; region < tk_region_count(op); region++)
        tk_give_buffers_in(s, tk_block(op, region));
      continue;
    }
    tk_move_before(s->b, op);
    s->has_failed |= !rule_for(op)(s, op);
    if (!s->has_failed) retire(s, op);
  }
}

static bool is_checked_here(MlirValue value) {
  return tk_is_tensor(value) || mlirTypeIsAInteger(tk_type(value)) ||
         mlirTypeIsAFloat(tk_type(value));
}

static bool check_op(MlirOperation op) {
  if (needs_rule(op) && !rule_for(op)) {
    bool is_higher = tk_starts_with(tk_name(op), "tosa.");
    return tk_error(op, "cannot import %s%s", tk_name(op),
                    is_higher ? "; lower it to linalg first" : "");
  }
  for (int i = 0; i < tk_result_count(op); i++)
    if (is_checked_here(tk_result(op, i)) &&
        !tk_check_imported_type(tk_loc(op), tk_type(tk_result(op, i))))
      return false;
  return true;
}

bool tk_give_buffers(tk_import *in) {
  tk_buffers s = {in, in->b};
  int next = 0;
  tk_ops ops = tk_collect(in->b->arena, in->function, NULL);
  TK_EACH (op, ops)
    if (!check_op(op)) return false;
  number_ops(&s, in->function, &next);
  TK_EACH (op, ops) note_uses(&s, op);
  tk_give_buffers_in(&s, tk_body(in->function));
  if (s.has_failed) {  // what is left still uses the retired ops
    ops = tk_collect(in->b->arena, in->function, NULL);
    TK_EACH (op, ops) mlirOperationSetOperands(op, 0, NULL);
  }
  TK_EACH (op, s.retired) mlirOperationDestroy(op);
  return !s.has_failed;
}
