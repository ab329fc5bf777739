// tk.hoist: what a stage computes from memory without regard to one of its loops becomes a stage of
// its own. This is a read cache that holds an operand ready for use: padded, scaled or dequantized.
//   C[i, j] = sum over k of f(A[i, k]) * B[k, j]  =>  H[i, k] = f(A[i, k]);  C = sum of H * B
#include "passes/schedule/hoist.h"

#include "passes/analysis/extent.h"
#include "passes/schedule/matrix/product.h"

#include <tk/abi.h>

// A dimension's index is its sum of axes, plus `start`.
typedef struct {
  MlirValue start, extent;
} span;

static span span_of(tk_builder *b, const tk_stage *stage, tk_linear sum, tk_values extents) {
  tk_linear start = {0}, length = {.constant = 1};
  TK_EACH (term, sum.terms) {
    tk_linear last = tk_linear_of(b->arena, TK_AT(extents, tk_axis_number(stage, term.value)));
    last.constant--;
    int64_t step = term.coefficient < 0 ? -term.coefficient : term.coefficient;
    length = tk_linear_add(b->arena, length, step, last);
    if (term.coefficient < 0) start = tk_linear_add(b->arena, start, step, last);
  }
  MlirValue first = tk_emit_linear(b, start);
  return (span){first, tk_at_least_zero(b, tk_emit_linear(b, length))};
}

// Weights must keep their static shape, or they could not be packed ahead of the calls.
static bool is_always_safe(tk_arena *arena, const tk_invariants *operand) {
  TK_EACH (op, operand->ops) {
    tk_touches touches = tk_touches_in(arena, op);
    TK_EACH (touch, touches)
      if (!tk_same(touch.memref, tk_root_buffer(touch.memref)) || !tk_loads_within_bounds(touch.op))
        return false;
  }
  return true;
}

// An empty stage loads nothing, and its call has not been checked for what it would load.
static void empty_with_stage(tk_builder *b, tk_values extents, tk_values shape) {
  int changed = 0;
  int64_t known;
  TK_EACH (extent, shape)
    if (!tk_is_constant(extent, &known)) changed = extent_at;
  TK_EACH (extent, extents) {
    if (tk_is_constant(extent, &known) && known > 0) continue;
    MlirValue has_work = arith_cmpi_int(b, TK_SGT, extent, 0);
    TK_AT(shape, changed) = arith_select(b, has_work, TK_AT(shape, changed), arith_index(b, 0));
  }
}

// Any axes that give a window's sum will do, so the one that steps by 1 takes all of it.
static void map_axes(tk_builder *b, tk_linear sum, MlirValue index, span place, tk_map *map) {
  MlirValue rest = index_sub(b, index, place.start), zero = arith_index(b, 0);
  TK_EACH (term, sum.terms) {
    bool takes = term.coefficient == 1 || term.coefficient == -1;
    tk_map_value(b, map, term.value,
                 !takes                 ? zero
                 : term.coefficient > 0 ? rest
                                        : index_sub(b, zero, rest));
    if (takes) rest = zero;
  }
}

tk_hoisting tk_open_hoisting(tk_builder *b, MlirAttribute name, const tk_invariants *operand,
                             tk_values extents, tk_values shape) {
  tk_hoisting made = {0};
  if (!is_always_safe(b->arena, operand)) empty_with_stage(b, extents, shape);
  TK_EACH (value, operand->values)
    TK_PUSH(b->arena, made.buffers, tk_alloc(b, NULL, tk_type(value), shape));
  made.stage = tk_compute(b, name, made.buffers, TK_NO_VALUES, (MlirOperation){0});
  return made;
}

static tk_hoisting hoist_windows(tk_builder *b, const tk_stage *stage, const tk_invariants *found,
                                 tk_values extents, MlirAttribute name) {
  tk_values shape = {0};
  span *spans = TK_NEW(b->arena, span, found->dimensions.count);
  TK_EACH (sum, found->dimensions) {
    spans[sum_at] = span_of(b, stage, sum, extents);
    TK_PUSH(b->arena, shape, spans[sum_at].extent);
  }
  tk_hoisting made = tk_open_hoisting(b, name, found, extents, shape);
  TK_EACH (sum, found->dimensions)
    map_axes(b, sum, tk_argument(tk_body(made.stage), sum_at), spans[sum_at], &made.axes);
  tk_cursor inside = b->at;
  tk_move_before(b, TK_AT(found->ops, 0));
  TK_EACH (sum, found->dimensions)
    TK_PUSH(b->arena, made.indices, index_add(b, tk_emit_linear(b, sum), spans[sum_at].start));
  b->at = inside;
  return made;
}

static void move_operand(tk_builder *b, const tk_invariants *found, tk_hoisting *made) {
  TK_EACH (op, found->ops) tk_clone(b, op, &made->axes);
  tk_values values = {0}, buffers = made->buffers, indices = made->indices;
  TK_EACH (value, found->values) TK_PUSH(b->arena, values, tk_mapped(&made->axes, value));
  tk_yield(b, values);
  tk_move_before(b, TK_AT(found->ops, 0));
  TK_EACH (value, found->values)
    mlirValueReplaceAllUsesOfWith(value, memref_load(b, TK_AT(buffers, value_at), indices));
  for (int i = found->ops.count - 1; i >= 0; i--) {
    MlirOperation op = TK_AT(found->ops, i);
    bool used = false;
    for (int r = 0; r < tk_result_count(op); r++) used |= tk_is_used(tk_result(op, r));
    if (!used) tk_erase(b, op);
  }
}

bool tk_record_hoist(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_builder *b = record->builder;
  tk_plan *reader = TK_AT(loops, 0)->plan;
  tk_stage stage = tk_stage_of(b->arena, reader->op);
  tk_invariants found = (tk_has(op, "window") ? tk_windows_of : tk_invariants_of)(
      b->arena, &stage, tk_axes_of_loop(TK_AT(loops, 0)));
  if (found.values.count == 0 && tk_has(op, "window"))
    return tk_error(op, "\"%s\" loads nothing through a window of this loop's axes", reader->name);
  if (found.values.count == 0 || found.dimensions.count > TK_MAX_RANK)
    return tk_error(op, "nothing that \"%s\" loads stays the same along this loop's axes",
                    reader->name);
  // On Vulkan, any tile of floats may go to cooperative matrices.
  if (reader->tile ||
      (record->target->backend == TK_VULKAN && mlirTypeIsAFloat(tk_type(TK_AT(found.values, 0)))))
    tk_keep_narrow(&found);
  if (!tk_check_name_free(record, op)) return false;

  tk_move_before(b, reader->op);
  b->loc = tk_loc(op);
  tk_values extents = {0};
  for (int axis = 0; axis < stage.axis_count; axis++)
    TK_PUSH(b->arena, extents, tk_emit_extent(b, tk_extent_of_axis(b->arena, &stage, axis)));
  MlirAttribute name = tk_attribute(op, "name");
  tk_hoisting made = tk_has(op, "fused") ? tk_hoist_fused(b, reader, &found, extents, name)
                                         : hoist_windows(b, &stage, &found, extents, name);
  TK_EACH (moved, found.ops)
    if (moved.ptr == reader->tail.ptr) reader->tail = (MlirOperation){0};
  move_operand(b, &found, &made);
  tk_plan *plan = tk_add_plan(record, made.stage, reader, false);
  plan->made_by = op;
  if (tk_has(op, "fused")) plan->reader = reader;
  return loops.count == 1 || tk_place(op, plan, TK_AT(loops, 1));
}
