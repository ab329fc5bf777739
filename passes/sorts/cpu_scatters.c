// Shares a scatter among cores. The free axes before the first ordered one are parallel loops.
// Where those leave cores idle, the rest is shared out too:
//   Y[I[i], j] += X[i, j]       each core owns a range of Y's rows, and skips the other updates
//   Y[I[i, j], j] += X[i, j]    each core takes a range of j
//   Y[I[i]] += X[i]             if Y is small, each part of i has a copy of Y, and those are added
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"
#include "passes/import/import.h"
#include "passes/schedule/combiner.h"
#include "passes/sorts/scatter_nest.h"

enum {
  LEAST_SHARE =
      16,  // elements of a row for each core: a cache line, which pays for reading its index
  MOST_COPIES = 64,
  UPDATES_PER_ELEMENT = 8,  // of a copy, so that clearing and adding it cost little
  LEAST_UPDATES = 16384,    // of a copy
};

typedef struct {
  const tk_scatter_nest *n;
  tk_scatter_axes outer, ordered, inner;
  tk_map at, hoisted;
} sharing;

static MlirValue count_of(const sharing *s, tk_scatter_axes axes) {
  return tk_product_of(s->n->b, tk_extents_of_axes(s->n, axes));
}

// Opens the inner axes, and copies the body. Those that steer would scatter their lanes.
static void update_rows(sharing *s) {
  const tk_scatter_nest *n = s->n;
  MlirValue last = tk_operand(n->store, tk_operand_count(n->store) - 1);
  TK_EACH (axis, s->inner) {
    bool is_vector = axis_at == s->inner.count - 1 && !axis.steers && tk_same(axis.index, last);
    MlirValue first = tk_mapped(&s->at, axis.index);
    MlirValue index =
        tk_loop_index(tk_for(n->b, axis.extent, is_vector ? TK_VECTORIZE : TK_SERIAL));
    tk_map_value(n->b, &s->at, axis.index,
                 tk_same(first, axis.index) ? index : index_add(n->b, first, index));
  }
  TK_EACH_OP (op, n->body)
    if (!tk_map_get(&s->hoisted, op.ptr)) tk_clone(n->b, op, &s->at);
}

// Copies what is the same for a whole row ahead of it. Otherwise the width of the row's index would
// narrow its vectors.
static void start_row(sharing *s) {
  const tk_scatter_nest *n = s->n;
  TK_EACH_OP (op, n->body) {
    bool is_same = tk_result_count(op) && !tk_contains(op, n->store);
    tk_values inputs = tk_inputs(n->b->arena, op);
    TK_EACH (input, inputs)
      is_same &= (!tk_same(input, n->output) || tk_is(op, "tk.dim")) &&
                 (!tk_defined_inside(input, n->root) || tk_map_get(&s->at, input.ptr));
    if (!is_same) continue;
    tk_clone(n->b, op, &s->at);
    tk_map_put(n->b->arena, &s->hoisted, op.ptr, op.ptr);
  }
}

// Enough for all cores, but none if there is no update, whose index could then not be read.
static MlirValue count_shares(const sharing *s, MlirValue row_length) {
  tk_builder *b = s->n->b;
  MlirValue one = arith_index(b, 1), outer = index_max(b, count_of(s, s->outer), one);
  MlirValue most = index_max(b, index_div(b, row_length, arith_index(b, LEAST_SHARE)), one);
  if (!tk_is_constant_equal(most, 1))
    most = index_min(b, most, index_ceildiv(b, tk_workers(b), outer));
  return index_mul(b, most, s->n->has_work);
}

// An index out of range has an owner too, whose test fails the call.
static void share_by_owner(sharing *s) {
  const tk_scatter_nest *n = s->n;
  tk_builder *b = n->b;
  MlirValue one = arith_index(b, 1), total = one, shares = count_shares(s, count_of(s, s->inner));
  TK_EACH (d, n->steered) total = index_mul(b, total, tk_dim(b, n->output, (int)d));
  total = index_max(b, total, one);
  MlirType i64 = tk_integer_type(b, 64);
  MlirValue last = tk_convert(b, "arith.index_cast", index_sub(b, total, one), i64);
  MlirValue owned = index_ceildiv(b, total, index_max(b, shares, one));
  tk_loop_over_axes(n, s->outer, TK_PARALLEL, &s->at);
  MlirValue first = index_mul(b, tk_loop_index(tk_for(b, shares, TK_PARALLEL)), owned);
  first = tk_convert(b, "arith.index_cast", first, i64);
  owned = tk_convert(b, "arith.index_cast", owned, i64);
  tk_loop_over_axes(n, s->ordered, TK_SERIAL, &s->at);
  MlirValue row = tk_binary(b, "arith.minui", tk_destination_of(n, &s->at), last);
  scf_if(b, arith_cmpi(b, TK_ULT, tk_binary(b, "arith.subi", row, first), owned), (tk_types){0});
  start_row(s);
  update_rows(s);
}

static void share_by_columns(sharing *s) {
  tk_builder *b = s->n->b;
  tk_scatter_axis *columns = &TK_AT(s->inner, 0);
  MlirValue shares = index_min(b, columns->extent, count_shares(s, count_of(s, s->inner)));
  MlirValue each = index_ceildiv(b, columns->extent, index_max(b, shares, arith_index(b, 1)));
  tk_loop_over_axes(s->n, s->outer, TK_PARALLEL, &s->at);
  MlirValue first = index_mul(b, tk_loop_index(tk_for(b, shares, TK_PARALLEL)), each);
  tk_map_value(b, &s->at, columns->index, first);
  columns->extent = index_min(b, each, index_sub(b, columns->extent, first));
  tk_loop_over_axes(s->n, s->ordered, TK_SERIAL, &s->at);
  update_rows(s);
}

static void update_in_order(sharing *s) {
  tk_loop_over_axes(s->n, s->outer, TK_PARALLEL, &s->at);
  tk_loop_over_axes(s->n, s->ordered, TK_SERIAL, &s->at);
  update_rows(s);
}

// The copies lie one after the other along the first dimension, `pitch` apart. Gives the stage.
static MlirOperation add_up_copies(const tk_scatter_nest *n, MlirValue copies, MlirValue count,
                                   MlirValue pitch) {
  tk_builder *b = n->b;
  tk_import in = {b, tk_enclosing(n->root, "func.func")};
  MlirOperation stage = tk_begin_stage(&in, "scatter.sum", TK_VALUES(n->output), TK_VALUES(count));
  tk_set(stage, "reduce", tk_string_attr(b->context, n->kind));
  tk_set(stage, "onto", mlirUnitAttrGet(b->context));
  tk_values indices = tk_arguments(b->arena, tk_body(stage), 0);
  MlirValue start = index_mul(b, TK_AT(indices, indices.count - 1), pitch);
  indices.count--;
  TK_AT(indices, 0) = index_add(b, start, TK_AT(indices, 0));
  tk_end_stage(b, stage, TK_VALUES(memref_load(b, copies, indices)));
  return stage;
}

static void update_copies(sharing *s, MlirValue count) {
  const tk_scatter_nest *n = s->n;
  tk_builder *b = n->b;
  tk_values shape = tk_emit_extents(b, n->output), all = tk_join(b, shape, TK_NO_VALUES);
  // Two cores should not write one cache line.
  MlirValue pitch =
      index_add(b, TK_AT(shape, 0), arith_index(b, shape.count > 1 ? 1 : LEAST_SHARE));
  TK_AT(all, 0) = index_mul(b, count, pitch);
  MlirValue copies = tk_alloc(b, NULL, tk_element_type(n->output), all);
  tk_stage sum = tk_stage_of(b->arena, add_up_copies(n, copies, count, pitch));
  tk_move_before(b, sum.op);
  tk_import in = {b, tk_enclosing(n->root, "func.func")};
  MlirOperation clear = tk_begin_stage(&in, "scatter.clear", TK_VALUES(copies), TK_NO_VALUES);
  tk_combiner combiner = tk_combiner_of(b, &sum, false, 0);
  tk_end_stage(b, clear, tk_empty_tuple(&combiner));

  tk_scatter_axes rest = s->ordered;
  tk_scatter_axis cut = TK_AT(rest, 0);
  rest.items++, rest.count--;
  MlirValue each = index_ceildiv(b, cut.extent, count);
  MlirValue copy = tk_loop_index(tk_for(b, count, TK_PARALLEL)), first = index_mul(b, copy, each);
  tk_values offsets = {0}, strides = {0};
  for (int d = 0; d < shape.count; d++) {
    TK_PUSH(b->arena, offsets, d ? arith_index(b, 0) : index_mul(b, copy, pitch));
    TK_PUSH(b->arena, strides, arith_index(b, 1));
  }
  tk_map at = {0};
  tk_map_value(b, &at, n->output, tk_part_of(b, copies, offsets, shape, strides));
  MlirOperation loop = tk_for(b, index_min(b, each, index_sub(b, cut.extent, first)), TK_SERIAL);
  tk_map_value(b, &at, cut.index, index_add(b, first, tk_loop_index(loop)));
  tk_loop_over_axes(n, rest, TK_SERIAL, &at);
  tk_clone_block(b, n->body, &at);
}

// The extents alone say how many copies there are, since that shows in a sum of floats.
static void share_by_copies(sharing *s) {
  tk_builder *b = s->n->b;
  MlirValue size = tk_product_of(b, tk_emit_extents(b, s->n->output));
  MlirValue each = index_mul(b, size, arith_index(b, UPDATES_PER_ELEMENT));
  each = index_max(b, each, arith_index(b, LEAST_UPDATES));
  MlirValue count =
      index_min(b, index_div(b, count_of(s, s->ordered), each), TK_AT(s->ordered, 0).extent);
  count = index_min(b, count, arith_index(b, MOST_COPIES));
  int64_t known = 0;
  bool is_known = tk_is_constant(count, &known);
  MlirOperation branch = {0};
  if (!is_known) branch = scf_if(b, arith_cmpi_int(b, TK_SGT, count, 1), (tk_types){0});
  if (!is_known || known > 1) update_copies(s, count);
  if (!is_known) scf_else(b, branch);
  if (known <= 1) update_in_order(s);
}

static bool can_copy_output(const tk_scatter_nest *n) {
  if (!n->kind[0] || !tk_op_of_reduction(n->kind, tk_type(n->output)) || !tk_rank(n->output))
    return false;
  return tk_is_host_value(n->b->arena, n->output);
}

void tk_share_scatter_on_cpu(const tk_scatter_nest *n) {
  tk_arena *arena = n->b->arena;
  sharing s = {n};
  bool inner_steers = false;
  TK_EACH (axis, n->axes) {
    bool is_inner = axis.is_free && (s.ordered.count || (axis_at && axis_at == n->axes.count - 1));
    tk_scatter_axes *list = is_inner ? &s.inner : axis.is_free ? &s.outer : &s.ordered;
    TK_PUSH(arena, *list, axis);
    inner_steers |= is_inner && axis.steers;
  }
  if (inner_steers)
    share_by_columns(&s);
  else if (s.inner.count && s.ordered.count)
    share_by_owner(&s);
  else if (!s.outer.count && can_copy_output(n))
    share_by_copies(&s);
  else
    update_in_order(&s);
}
