// Turns linalg's ops on buffers into stages. The loops that index the output are the stage's
// spatial axes, and it reduces over the others. An op that writes in any other way becomes a nest
// of loops.
#include "dialect/foreign.h"
#include "passes/analysis/values.h"
#include "passes/host/host.h"
#include "passes/import/import.h"

#include <mlir-c/AffineMap.h>

bool tk_is_label(const char *name) {
  return tk_starts_with(name, "linalg.") || tk_starts_with(name, "tensor.") ||
         tk_equal(name, "memref.copy") || tk_is_foreign_name(name);
}

void tk_label_op(MlirOperation op, const char *name) {
  MlirContext context = mlirOperationGetContext(op);
  mlirOperationSetLocation(op, mlirLocationNameGet(context, tk_ref(name), tk_loc(op)));
}

// What the op was in the source, in full; or NULL.
static const char *label_of(MlirOperation op) {
  if (!mlirLocationIsAName(tk_loc(op))) return NULL;
  const char *label = mlirIdentifierStr(mlirLocationNameGetName(tk_loc(op))).data;
  return tk_is_label(label) ? label : NULL;
}

const char *tk_stage_name_for(MlirOperation op) {
  return label_of(op) ? strchr(label_of(op), '.') + 1 : "generic";
}

MlirOperation tk_begin_stage(tk_import *in, const char *name, tk_values outputs,
                             tk_values extents) {
  tk_builder *b = in->b;
  MlirOperation stage =
      tk_compute(b, tk_string_attr(b->context, ""), outputs, extents, in->function);
  tk_set(stage, "wanted_name", tk_string_attr(b->context, name));
  return stage;
}

void tk_end_stage(tk_builder *b, MlirOperation stage, tk_values yielded) {
  tk_yield(b, yielded);
  tk_move_after(b, stage);
}

void tk_name_stages(tk_builder *b, MlirOperation function) {
  tk_map taken = {0}, counts = {0};  // names are interned
  tk_ops stages = tk_collect(b->arena, function, "tk.compute");
  TK_EACH (stage, stages) tk_map_put(b->arena, &taken, tk_attribute(stage, "name").ptr, stage.ptr);
  TK_EACH (stage, stages) {
    MlirAttribute wanted = tk_attribute(stage, "wanted_name"), name = wanted;
    if (!wanted.ptr) continue;
    if (!tk_map_get(&counts, wanted.ptr))
      tk_map_put(b->arena, &counts, wanted.ptr, TK_NEW(b->arena, int, 1));
    for (int *count = tk_map_get(&counts, wanted.ptr); tk_map_get(&taken, name.ptr); ++*count)
      name = tk_string_attr(b->context, tk_format(b->arena, "%s.%d", tk_text(wanted), *count + 2));
    tk_map_put(b->arena, &taken, name.ptr, stage.ptr);
    tk_set(stage, "name", name);
    tk_unset(stage, "wanted_name");
  }
}

void tk_require_equal(tk_import *in, MlirOperation op, MlirValue left, MlirValue right) {
  if (tk_is_top_level(op) && !tk_same(left, right))
    TK_PUSH(in->b->arena, in->equations,
            (tk_equation){left, right, tk_loc(op), label_of(op) ? label_of(op) : "op"});
}

static void require_same_shape(tk_import *in, MlirOperation op, MlirValue x, MlirValue y) {
  for (int d = 0; d < tk_rank(x); d++) {
    if (tk_static_extent(x, d) != TK_DYNAMIC && tk_static_extent(x, d) == tk_static_extent(y, d))
      continue;
    MlirValue extent = tk_dim(in->b, x, d);
    tk_require_equal(in, op, extent, tk_dim(in->b, y, d));
  }
}

// --- linalg.generic ------------------------------------------------------------------------------

typedef struct {
  MlirOperation op;
  tk_values inputs, outputs;
  tk_values extents;  // of its loops
} generic;

static MlirAffineMap map_of(const generic *g, int operand) {
  return tk_indexing_map(g->op, operand);
}

// The loop whose index is, by itself, this index of the operand; or -1.
static int loop_at(const generic *g, int operand, int dimension) {
  MlirAffineExpr index = mlirAffineMapGetResult(map_of(g, operand), dimension);
  return mlirAffineExprIsADim(index) ? (int)mlirAffineDimExprGetPosition(index) : -1;
}

// The first dimension of the operand that the loop indexes by itself; or -1.
static int dimension_for(const generic *g, int operand, int loop) {
  for (int d = 0; d < mlirAffineMapGetNumResults(map_of(g, operand)); d++)
    if (loop_at(g, operand, d) == loop) return d;
  return -1;
}

static generic read_generic(tk_import *in, MlirOperation op) {
  tk_builder *b = in->b;
  generic g = {op, tk_operands(b->arena, op, 0)};
  g.inputs.count = mlirDenseI32ArrayGetElement(tk_attribute(op, "operandSegmentSizes"), 0);
  g.outputs = tk_operands(b->arena, op, g.inputs.count);
  g.extents.count = (int)mlirArrayAttrGetNumElements(tk_attribute(op, "iterator_types"));
  g.extents.items = TK_NEW(b->arena, MlirValue, g.extents.count);
  for (int i = 0; i < tk_operand_count(op); i++)
    for (int d = 0; tk_is_memref(tk_operand(op, i)) && d < tk_rank(tk_operand(op, i)); d++) {
      int loop = loop_at(&g, i, d);
      if (loop < 0) continue;
      MlirValue *known = &TK_AT(g.extents, loop);
      if (tk_is_constant_equal(*known, tk_static_extent(tk_operand(op, i), d))) continue;
      MlirValue extent = tk_dim(b, tk_operand(op, i), d);
      if (known->ptr) tk_require_equal(in, op, *known, extent);
      if (!known->ptr || tk_static_extent(tk_operand(op, i), d) != TK_DYNAMIC) *known = extent;
    }
  return g;
}

static MlirValue load_operand(tk_builder *b, const generic *g, int operand, tk_values indices) {
  MlirValue value = tk_operand(g->op, operand);
  if (!tk_is_memref(value)) return value;
  return memref_load(b, value, tk_apply_map(b, map_of(g, operand), indices));
}

// Moves the body to the cursor, and gives what it yields. `old` may be empty.
static tk_values take_body(tk_builder *b, const generic *g, tk_values indices, tk_values old) {
  tk_values arguments = tk_arguments(b->arena, tk_body(g->op), 0);
  TK_EACH (argument, arguments) {
    if (!tk_is_used(argument)) continue;
    int output = argument_at - g->inputs.count;
    mlirValueReplaceAllUsesOfWith(argument, output >= 0 && old.count
                                                ? TK_AT(old, output)
                                                : load_operand(b, g, argument_at, indices));
  }
  tk_ops queries = tk_collect(b->arena, g->op, "linalg.index");
  TK_EACH (query, queries)
    tk_replace(b, query, TK_VALUES(TK_AT(indices, (int)tk_integer_of(query, "dim"))));
  tk_take_block(b, tk_body(g->op));
  tk_values yielded = tk_operands(b->arena, tk_last(g->op), 0);
  mlirOperationSetOperands(tk_last(g->op), 0, NULL);  // so that it is no user
  return yielded;
}

static bool has_effects(MlirOperation op) {
  return !tk_has_no_effects(op) && tk_region_count(op) == 0 && !tk_is(op, "memref.load") &&
         !tk_is_assertion(op);
}

static bool reads_output_elsewhere(tk_arena *arena, const generic *g) {
  TK_EACH (input, g->inputs) {
    int output = tk_position(g->outputs, input);
    if (output >= 0 &&
        (!mlirAffineMapIsPermutation(map_of(g, input_at)) ||
         !mlirAffineMapEqual(map_of(g, input_at), map_of(g, g->inputs.count + output))))
      return true;
  }
  tk_ops loads = tk_collect(arena, g->op, "memref.load");
  TK_EACH (load, loads)
    if (tk_position(g->outputs, tk_operand(load, 0)) >= 0) return true;
  return false;
}

// Whether it defines every element of its outputs, and each at the same indices.
static bool is_stage(const generic *g) {
  int first = g->inputs.count;
  TK_EACH (output, g->outputs) {
    if (!mlirAffineMapEqual(map_of(g, first), map_of(g, first + output_at)) ||
        tk_position(g->outputs, output) != output_at)
      return false;
    for (int d = 0; d < tk_rank(output); d++) {
      int loop = loop_at(g, first, d);
      bool is_lone_element =
          mlirAffineExprIsAConstant(mlirAffineMapGetResult(map_of(g, first), d)) &&
          tk_static_extent(output, d) == 1;
      if (loop < 0 ? !is_lone_element : dimension_for(g, first, loop) != d) return false;
    }
  }
  return g->outputs.count > 0;
}

// Front ends often want only the value of a maximum that comes with its place.
static bool is_wanted(tk_arena *arena, const generic *g, int output) {
  MlirValue buffer = TK_AT(g->outputs, output);
  if (!tk_is_top_level(g->op) || !tk_is(tk_definer(buffer), "tk.alloc")) return true;
  tk_ops users = tk_users(arena, buffer);
  TK_EACH (user, users)
    if (user.ptr != g->op.ptr && !tk_is(user, "tk.dim") &&
        !(tk_is(user, "tk.compute") && tk_is_top_level(user) &&
          mlirOperationIsBeforeInBlock(user, g->op)))
      return true;
  MlirValue old = tk_argument(tk_body(g->op), g->inputs.count + output);
  for (int other = 0; other < g->outputs.count; other++)
    if (other != output && tk_depends_on(arena, tk_operand(tk_last(g->op), other), old))
      return true;
  return false;
}

// The items that stand where `all` has one of `some`.
static tk_values those_of(tk_arena *arena, tk_values items, tk_values all, tk_values some) {
  tk_values kept = {0};
  TK_EACH (item, items)
    if (tk_position(some, TK_AT(all, item_at)) >= 0) TK_PUSH(arena, kept, item);
  return kept;
}

static void emit_stage(tk_import *in, const generic *g) {
  tk_builder *b = in->b;
  int first = g->inputs.count, rank = tk_rank(TK_AT(g->outputs, 0)), next = rank;
  tk_values reduced = {0}, indices = {0}, old = {0}, wanted = {0};
  TK_EACH (extent, g->extents)
    if (dimension_for(g, first, extent_at) < 0 && !tk_is_constant_equal(extent, 1))
      TK_PUSH(b->arena, reduced, extent);
  TK_EACH (output, g->outputs)
    if (is_wanted(b->arena, g, output_at)) TK_PUSH(b->arena, wanted, output);
  if (!wanted.count && !tk_find(g->op, tk_is_assertion).ptr) return;
  if (!wanted.count) wanted = g->outputs;
  MlirOperation stage = tk_begin_stage(in, tk_stage_name_for(g->op), wanted, reduced);
  tk_values axes = tk_arguments(b->arena, tk_body(stage), 0), own = {axes.items, rank, 0};
  TK_EACH (output, g->outputs)
    TK_PUSH(b->arena, old,
            tk_position(wanted, output) >= 0 ? memref_load(b, output, own)
                                             : arith_zero(b, tk_element_type(output)));
  TK_EACH (extent, g->extents) {
    int d = dimension_for(g, first, extent_at);
    TK_PUSH(b->arena, indices,
            d >= 0                            ? TK_AT(axes, d)
            : tk_is_constant_equal(extent, 1) ? arith_index(b, 0)
                                              : TK_AT(axes, next++));
  }
  tk_yield(b, those_of(b->arena, take_body(b, g, indices, old), g->outputs, wanted));
  old = those_of(b->arena, old, g->outputs, wanted);
  tk_erase_dead(b, stage);
  tk_settle_reduction(b, stage, old);
}

static void emit_loops(tk_builder *b, const generic *g, bool keeps_order) {
  tk_values indices = tk_join(b, g->extents, TK_NO_VALUES);
  bool *is_parallel = TK_NEW(b->arena, bool, g->extents.count);
  TK_EACH (extent, g->extents) {
    is_parallel[extent_at] = !keeps_order;
    TK_EACH (output, g->outputs)
      is_parallel[extent_at] &= dimension_for(g, g->inputs.count + output_at, extent_at) >= 0 &&
                                tk_position(g->outputs, output) == output_at;
    if (is_parallel[extent_at])
      TK_AT(indices, extent_at) = tk_loop_index(tk_for(b, extent, TK_PARALLEL));
  }
  TK_EACH (extent, g->extents)
    if (!is_parallel[extent_at])
      TK_AT(indices, extent_at) = tk_loop_index(tk_for(b, extent, TK_SERIAL));
  tk_values yielded = take_body(b, g, indices, TK_NO_VALUES);
  TK_EACH (output, g->outputs)
    memref_store(b, TK_AT(yielded, output_at), output,
                 tk_apply_map(b, map_of(g, g->inputs.count + output_at), indices));
}

static void import_generic(tk_import *in, MlirOperation op) {
  generic g = read_generic(in, op);
  bool keeps_order = tk_find(op, has_effects).ptr || reads_output_elsewhere(in->b->arena, &g);
  if (!keeps_order && is_stage(&g))
    emit_stage(in, &g);
  else
    emit_loops(in->b, &g, keeps_order);
}

// --- The ops that upstream does not generalize ---------------------------------------------------

static void emit_copy(tk_import *in, MlirValue from, MlirValue to) {
  tk_builder *b = in->b;
  MlirOperation stage = tk_begin_stage(in, "copy", TK_VALUES(to), TK_NO_VALUES);
  tk_yield(b, TK_VALUES(memref_load(b, from, tk_arguments(b->arena, tk_body(stage), 0))));
}

static void import_copy(tk_import *in, MlirOperation op) {
  require_same_shape(in, op, tk_operand(op, 0), tk_operand(op, 1));
  emit_copy(in, tk_operand(op, 0), tk_operand(op, 1));
}

// The indices of a row and of an element in it, in a stage over the rows or over all elements.
typedef struct {
  tk_values row, element;
} softmax_place;

static softmax_place place_in(tk_arena *arena, MlirOperation stage, int along) {
  tk_values axes = tk_arguments(arena, tk_body(stage), 0);
  int moving = tk_has(stage, "extents") ? axes.count - 1 : along;
  softmax_place at = {0};
  TK_EACH (axis, axes)
    if (axis_at != moving) TK_PUSH(arena, at.row, axis);
  for (int d = 0; d < axes.count; d++)
    TK_PUSH(arena, at.element, d == along ? TK_AT(axes, moving) : TK_AT(at.row, d - (d > along)));
  return at;
}

static MlirValue emit_exponential(tk_builder *b, MlirValue input, MlirValue top, softmax_place at) {
  MlirType wide = tk_sum_type(tk_element_type(input));
  MlirValue x = tk_convert(b, "arith.extf", memref_load(b, input, at.element), wide);
  x = tk_binary(b, "arith.subf", x, tk_convert(b, "arith.extf", memref_load(b, top, at.row), wide));
  return TK_VALUE(b, tk_type(x), "math.exp", TK_VALUES(x));
}

static void import_softmax(tk_import *in, MlirOperation op) {
  tk_builder *b = in->b;
  MlirValue input = tk_operand(op, 0), output = tk_operand(op, 1);
  int along = (int)tk_integer_of(op, "dimension");
  require_same_shape(in, op, input, output);
  tk_values rows = {0}, length = TK_VALUES(tk_dim(b, input, along));
  for (int d = 0; d < tk_rank(input); d++)
    if (d != along) TK_PUSH(b->arena, rows, tk_dim(b, input, d));
  MlirValue top = tk_alloc(b, NULL, tk_element_type(input), rows);
  MlirValue sum = tk_alloc(b, NULL, tk_sum_type(tk_element_type(input)), rows);

  MlirOperation stage = tk_begin_stage(in, "softmax.max", TK_VALUES(top), length);
  tk_set(stage, "reduce", tk_string_attr(b->context, "max"));
  tk_yield(b, TK_VALUES(memref_load(b, input, place_in(b->arena, stage, along).element)));

  tk_move_before(b, op);
  stage = tk_begin_stage(in, "softmax.sum", TK_VALUES(sum), length);
  tk_set(stage, "reduce", tk_string_attr(b->context, "add"));
  tk_yield(b, TK_VALUES(emit_exponential(b, input, top, place_in(b->arena, stage, along))));

  tk_move_before(b, op);
  stage = tk_begin_stage(in, "softmax", TK_VALUES(output), TK_NO_VALUES);
  softmax_place at = place_in(b->arena, stage, along);
  MlirValue exponential = emit_exponential(b, input, top, at);
  MlirValue share = tk_binary(b, "arith.divf", exponential, memref_load(b, sum, at.row));
  tk_yield(b, TK_VALUES(tk_convert(b, "arith.truncf", share, tk_element_type(output))));
}

static bool is_on_buffers(MlirOperation op) {
  for (int i = 0; i < tk_operand_count(op); i++)
    if (tk_is_tensor(tk_operand(op, i)) || mlirTypeIsAUnrankedMemRef(tk_type(tk_operand(op, i))))
      return false;
  return true;
}

static bool is_float_softmax(MlirOperation op) {
  return tk_is(op, "linalg.softmax") && mlirTypeIsAFloat(tk_element_type(tk_operand(op, 0))) &&
         tk_same_type(tk_element_type(tk_operand(op, 0)), tk_element_type(tk_operand(op, 1)));
}

void tk_import_structured_ops(tk_import *in) {
  tk_ops ops = tk_collect_inside_out(in->b->arena, in->function, NULL), found = {0};
  TK_EACH (op, ops)
    if (is_on_buffers(op) &&
        (tk_is(op, "linalg.generic") || tk_is(op, "memref.copy") || is_float_softmax(op)))
      TK_PUSH(in->b->arena, found, op);
  TK_EACH (op, found) {
    tk_move_before(in->b, op);
    if (tk_is(op, "linalg.generic"))
      import_generic(in, op);
    else if (tk_is(op, "memref.copy"))
      import_copy(in, op);
    else
      import_softmax(in, op);
    tk_erase(in->b, op);
  }
}
