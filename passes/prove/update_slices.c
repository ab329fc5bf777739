// Where a result is a stack of updated slices of an argument, updates them in the result itself.
// That is the form which --tk-skip-copies lets work in place.
//   A = X[0]; B = X[1]; update(A); update(B); Y[0] = A; Y[1] = B
//   =>  Y = X; update(Y[0]); update(Y[1])
#include "passes/analysis/linear.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/passes.h"

#include <stdlib.h>

typedef struct {
  tk_integers strides;
  int64_t offset;
} layout;

// A run of elements of a parameter or a temporary.
typedef struct {
  MlirValue buffer;
  int64_t offset;
} run_start;

typedef struct {
  MlirOperation stage;
  run_start from, to;
  int64_t count;
} flat_copy;

typedef struct {
  flat_copy in, out;
} slice;
typedef TK_LIST(slice) slices;

static int64_t element_count(MlirValue memref) {
  return tk_byte_size(tk_type(memref)) / tk_byte_size(tk_element_type(memref));
}

static bool has_static_layout(tk_arena *arena, MlirValue memref, layout *l) {
  bool is_static = tk_is_memref(memref) && mlirShapedTypeHasStaticShape(tk_type(memref)) &&
                   tk_strides_of(arena, tk_type(memref), &l->strides, &l->offset) &&
                   l->offset != TK_DYNAMIC;
  TK_EACH (stride, l->strides) is_static &= stride != TK_DYNAMIC;
  return is_static;
}

// Whether the stage's iterations, in order, access consecutive elements at these indices.
static bool is_run(tk_arena *arena, const tk_stage *stage, MlirValue memref, tk_values indices,
                   run_start *start) {
  layout l = {0};
  if (!has_static_layout(arena, memref, &l)) return false;
  tk_linear address = {.constant = l.offset};
  TK_EACH (index, indices)
    address = tk_linear_add(arena, address, TK_AT(l.strides, index_at), tk_linear_of(arena, index));
  int64_t step = 1;
  for (int axis = stage->axis_count - 1; axis >= 0; axis--) {
    int64_t extent = tk_static_extent(TK_AT(stage->outputs, 0), axis);
    if (extent != 1 && tk_coefficient(address, tk_axis_index(stage, axis)) != step) return false;
    address = tk_linear_without(arena, address, tk_axis_index(stage, axis));
    step *= extent;
  }
  *start = (run_start){tk_root_buffer(memref), address.constant};
  return address.terms.count == 0;
}

static bool is_flat_copy(tk_arena *arena, MlirOperation op, flat_copy *copy) {
  if (!tk_is(op, "tk.compute") || !tk_is(tk_parent(op), "func.func")) return false;
  tk_stage stage = tk_stage_of(arena, op);
  if (stage.outputs.count != 1 || stage.reduction != TK_ELEMENTWISE) return false;
  MlirValue output = TK_AT(stage.outputs, 0);
  MlirOperation load = tk_definer(tk_operand(mlirBlockGetTerminator(tk_body(op)), 0));
  if (!tk_is(load, "memref.load") || tk_sole_effect(tk_body(op)).ptr != load.ptr ||
      !is_run(arena, &stage, output, tk_arguments(arena, tk_body(op), 0), &copy->to))
    return false;
  copy->stage = op;
  copy->count = element_count(output);
  return is_run(arena, &stage, tk_operand(load, 0), tk_operands(arena, load, 1), &copy->from);
}

// Each view must have a place that is static, or one that already follows its source's.
static bool views_can_move(tk_arena *arena, MlirValue view) {
  tk_ops users = tk_users(arena, view);
  TK_EACH (user, users) {
    if (tk_is(user, "tk.call") || tk_is(user, "memref.extract_strided_metadata")) return false;
    if (!tk_is_view(user)) continue;
    layout l = {0};
    bool follows = tk_strides_of(arena, tk_type(tk_result(user, 0)), &l.strides, &l.offset) &&
                   l.offset == TK_DYNAMIC && !tk_is(user, "memref.reinterpret_cast");
    if ((!follows && !has_static_layout(arena, tk_result(user, 0), &l)) ||
        !views_can_move(arena, tk_result(user, 0)))
      return false;
  }
  return true;
}

// Whether `out` stores a temporary that began as the same run of another buffer, and is now final.
static bool find_slice(tk_arena *arena, MlirOperation out, slice *s) {
  if (!is_flat_copy(arena, out, &s->out) || s->out.count == 0) return false;
  MlirValue temporary = s->out.from.buffer;
  if (!tk_is_alloc_in(tk_definer(temporary), "") || tk_operand_count(tk_definer(temporary)) ||
      element_count(temporary) != s->out.count || !views_can_move(arena, temporary))
    return false;
  MlirOperation first = out;
  tk_touches touches = tk_touches_of(arena, temporary);
  TK_EACH (touch, touches) {
    MlirOperation op = tk_ancestor_in(mlirOperationGetBlock(out), touch.op);
    if (touch.writes && !mlirOperationIsBeforeInBlock(op, out)) return false;
    if (mlirOperationIsBeforeInBlock(op, first)) first = op;
  }
  return is_flat_copy(arena, first, &s->in) && tk_same(s->in.to.buffer, temporary) &&
         s->in.count == s->out.count && s->in.from.offset == s->out.to.offset;
}

static int by_offset(const void *a, const void *b) {
  int64_t x = ((const slice *)a)->out.to.offset, y = ((const slice *)b)->out.to.offset;
  return (x > y) - (x < y);
}

// Empty unless slices of one constant input are all that `result` ever gets, and cover it once.
static slices find_slices(tk_arena *arena, MlirValue result) {
  slices found = {0};
  tk_touches touches = tk_touches_of(arena, result);
  TK_EACH (touch, touches) {
    slice s = {0};
    if (!find_slice(arena, touch.op, &s)) return (slices){0};
    TK_PUSH(arena, found, s);
  }
  if (!found.count) return found;
  qsort(found.items, (size_t)found.count, sizeof *found.items, by_offset);
  MlirValue input = TK_AT(found, 0).in.from.buffer;
  bool fits = tk_argument_owner(input).ptr && tk_same_type(tk_type(input), tk_type(result));
  int64_t covered = 0;
  TK_EACH (s, found) {
    fits &= tk_same(s.in.from.buffer, input) && s.out.to.offset == covered;
    covered += s.out.count;
  }
  touches = tk_touches_of(arena, input);
  TK_EACH (touch, touches) fits &= !touch.writes;
  return fits && covered == element_count(result) ? found : (slices){0};
}

// Replaces a temporary, or a view of one, by the like view of `result`.
static void move_view(tk_builder *b, MlirValue view, MlirValue result, int64_t shift) {
  layout l = {0};
  if (!has_static_layout(b->arena, view, &l)) return;
  tk_ops users = tk_users(b->arena, view);
  TK_EACH (user, users)
    if (tk_is_view(user)) move_view(b, tk_result(user, 0), result, shift);
  int rank = tk_rank(view);
  int64_t offset = l.offset + shift, *shape = TK_NEW(b->arena, int64_t, rank + 1);
  for (int d = 0; d < rank; d++) shape[d] = tk_static_extent(view, d);
  MlirType type = mlirMemRefTypeGet(
      tk_element_type(view), rank, shape,
      mlirStridedLayoutAttrGet(b->context, offset, rank, l.strides.items), (MlirAttribute){0});
  tk_move_before(b, tk_definer(view));
  MlirValue moved =
      TK_VALUE(b, type, "memref.reinterpret_cast", TK_VALUES(result),
               .attributes = TK_ATTRIBUTES(
                   {"operandSegmentSizes", tk_segments_attr(b, 4, (int32_t[]){1, 0, 0, 0})},
                   {"static_offsets", mlirDenseI64ArrayGet(b->context, 1, &offset)},
                   {"static_sizes", mlirDenseI64ArrayGet(b->context, rank, shape)},
                   {"static_strides", mlirDenseI64ArrayGet(b->context, rank, l.strides.items)}));
  tk_replace(b, tk_definer(view), TK_VALUES(moved));
}

static void update_in_result(tk_builder *b, MlirValue result, slices all) {
  MlirOperation first = TK_AT(all, 0).in.stage;
  TK_EACH (s, all)
    if (mlirOperationIsBeforeInBlock(s.in.stage, first)) first = s.in.stage;
  tk_move_before(b, first);
  MlirOperation copy = tk_compute(b, tk_attribute(first, "name"), TK_VALUES(result), TK_NO_VALUES,
                                  (MlirOperation){0});
  tk_values indices = tk_arguments(b->arena, tk_body(copy), 0);
  tk_yield(b, TK_VALUES(memref_load(b, TK_AT(all, 0).in.from.buffer, indices)));
  TK_EACH (s, all) {
    tk_erase(b, s.in.stage);
    tk_erase(b, s.out.stage);
    move_view(b, s.in.to.buffer, result, s.out.to.offset);
  }
}

static bool update_slices(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  // A schedule may name the copies.
  if (tk_has(function, "tk.signature") || tk_schedules_of(b->arena, function).count) return true;
  bool changed = false;
  tk_values parameters = tk_arguments(b->arena, tk_body(function), 0);
  TK_EACH (result, parameters) {
    if (!tk_is_memref(result) || !tk_is_packed(tk_type(result)) ||
        !mlirShapedTypeHasStaticShape(tk_type(result)))
      continue;
    slices all = find_slices(b->arena, result);
    if (all.count) update_in_result(b, result, all);
    changed |= all.count > 0;
  }
  if (changed) tk_erase_dead(b, function);
  return true;
}

const tk_pass tk_update_slices_pass = {
    .name = "tk-update-slices",
    .summary = "Update the slices of a stacked result in that result, not in temporaries",
    .on_function = update_slices};
