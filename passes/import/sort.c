// Sorts with a bitonic network, in O(n log^2 n). Each of its steps is one parallel loop over pairs,
// which only ever swaps, so the result is a permutation whatever the comparator does. Elements that
// it cannot tell apart keep their order.
//
// Round r merges runs of 2^r. Its first step compares mirrored places, so that every comparison
// puts the lesser first, and a pair that reaches past the end can be left out. For n = 4:
//   round 0: (0 1) (2 3)      round 1: (0 3) (1 2), then (0 1) (2 3)
#include "dialect/foreign.h"
#include "passes/import/buffers.h"

enum { MOST_ROUNDS = 56 };

typedef struct {
  tk_builder *b;
  MlirOperation op;
  tk_values rows;  // the buffers that are sorted together; the last holds the original positions
  int compared;    // how many of those the op's region takes, two elements of each
  int along;
} sorting;

// 1 or -1 if the region only says whether one float is less, or greater, than the other; else 0.
static int direction_of(MlirOperation op) {
  MlirOperation test = tk_definer(tk_operand(tk_last(op), 0));
  if (!tk_is(test, "arith.cmpf") || !tk_same(tk_operand(test, 0), tk_argument(tk_body(op), 0)) ||
      !tk_same(tk_operand(test, 1), tk_argument(tk_body(op), 1)))
    return 0;
  int64_t predicate = tk_integer_of(test, "predicate");
  return (predicate == TK_OLT || predicate == TK_OLE) -
         (predicate == TK_OGT || predicate == TK_OGE);
}

// A plain comparison gives a NaN no place. It counts as the greatest, as in PyTorch and NumPy.
static MlirValue comes_before(const sorting *s, tk_values x, tk_values y) {
  tk_builder *b = s->b;
  int direction = direction_of(s->op);
  if (direction) {
    MlirValue first = TK_AT(x, 0), second = TK_AT(y, 0);
    MlirValue low = direction > 0 ? first : second, high = direction > 0 ? second : first;
    MlirValue is_less = arith_cmpf(b, TK_OLE, low, high);
    return tk_binary(b, "arith.ori", is_less, arith_cmpf(b, TK_UNO, high, high));
  }
  tk_values arguments = {0};
  for (int i = 0; i < s->compared; i++) {
    TK_PUSH(b->arena, arguments, TK_AT(x, i));
    TK_PUSH(b->arena, arguments, TK_AT(y, i));
  }
  return tk_apply_region(b, s->op, arguments);
}

static void order_pair(const sorting *s, tk_values low, tk_values high) {
  tk_builder *b = s->b;
  tk_values x = {0}, y = {0};
  assert(s->rows.count > 0);
  TK_EACH (row, s->rows) {
    TK_PUSH(b->arena, x, memref_load(b, row, low));
    TK_PUSH(b->arena, y, memref_load(b, row, high));
  }
  MlirValue forwards = comes_before(s, x, y), backwards = comes_before(s, y, x);
  MlirValue is_later = arith_cmpi(b, TK_SGT, TK_AT(x, x.count - 1), TK_AT(y, y.count - 1));
  MlirValue swaps = arith_select(b, arith_cmpi(b, TK_EQ, forwards, backwards), is_later, backwards);
  TK_EACH (row, s->rows) {
    memref_store(b, arith_select(b, swaps, TK_AT(y, row_at), TK_AT(x, row_at)), row, low);
    memref_store(b, arith_select(b, swaps, TK_AT(x, row_at), TK_AT(y, row_at)), row, high);
  }
}

static void emit_network(const sorting *s, tk_values extents) {
  tk_builder *b = s->b;
  MlirValue length = TK_AT(extents, s->along), zero = arith_index(b, 0), one = arith_index(b, 1);
  int64_t known, rounds = MOST_ROUNDS;
  while (tk_is_constant(length, &known) && rounds && INT64_C(1) << (rounds - 1) >= known) rounds--;
  if (rounds == 0) return;
  MlirValue round = tk_loop_index(tk_for(b, arith_index(b, rounds), TK_SERIAL));
  MlirValue run = tk_binary(b, "arith.shli", one, round);
  if (rounds == MOST_ROUNDS) scf_if(b, arith_cmpi(b, TK_SLT, run, length), (tk_types){0});
  MlirValue step = tk_loop_index(tk_for(b, index_add(b, round, one), TK_SERIAL));
  MlirValue half = tk_binary(b, "arith.shrui", run, step), block = index_add(b, half, half);
  MlirValue mirror = index_sub(b, block, one), within = index_sub(b, half, one);
  MlirValue partner = arith_select(b, arith_cmpi(b, TK_EQ, step, zero), mirror, half);
  MlirValue pairs = index_mul(b, index_div(b, index_add(b, length, mirror), block), half);

  tk_values at = tk_open_loops(b, tk_with(b, extents, s->along, pairs), -1);
  MlirValue pair = TK_AT(at, s->along), twice = index_add(b, pair, pair);
  MlirValue low = index_sub(b, twice, tk_binary(b, "arith.andi", pair, within));
  MlirValue high = tk_binary(b, "arith.xori", low, partner);
  scf_if(b, arith_cmpi(b, TK_SLT, high, length), (tk_types){0});
  order_pair(s, tk_with(b, at, s->along, low), tk_with(b, at, s->along, high));
}

static void sort_rows(tk_buffers *buffers, sorting s, tk_values extents) {
  tk_builder *b = s.b;
  int64_t length;
  bool is_short = tk_is_constant(TK_AT(extents, s.along), &length) && length <= INT32_MAX;
  MlirValue positions = tk_alloc(b, NULL, tk_integer_type(b, is_short ? 32 : 64), extents);
  MlirOperation stage =
      tk_begin_stage(buffers->in, "sort.positions", TK_VALUES(positions), TK_NO_VALUES);
  MlirValue position = tk_argument(tk_body(stage), s.along);
  tk_end_stage(b, stage,
               TK_VALUES(tk_convert(b, "arith.index_cast", position, tk_element_type(positions))));
  TK_PUSH(b->arena, s.rows, positions);
  emit_network(&s, extents);
  tk_move_before(b, s.op);
}

bool tk_import_sort(tk_buffers *buffers, MlirOperation op) {
  tk_builder *b = buffers->b;
  sorting s = {b, op, .compared = tk_result_count(op), tk_dimension_of(op, tk_result(op, 0))};
  // What is sorted stands in `ins`, or in older versions in `outs`.
  int inputs = tk_foreign_input_count(op) ? s.compared : 0;
  bool fits = tk_takes_tensors(op, inputs, inputs, s.compared) && s.along >= 0;
  tk_types arguments = {0};
  for (int i = 0; i < 2 * s.compared; i++) {
    fits = fits && tk_rank(tk_result(op, i / 2)) == tk_rank(tk_result(op, 0)) &&
           tk_same_type(tk_type(tk_operand(op, i / 2)), tk_type(tk_result(op, i / 2)));
    TK_PUSH(b->arena, arguments, tk_element_type(tk_result(op, i / 2)));
  }
  if (!fits || !tk_has_region(op, arguments, b->bool_type)) return tk_refuse_form(op);
  tk_give_buffers_in(buffers, tk_body(op));
  tk_move_before(b, op);
  tk_held *rows = TK_NEW(b->arena, tk_held, s.compared);
  for (int i = 0; i < s.compared; i++) {
    if (i) tk_require_alike(buffers, op, 0, i, -1);
    rows[i] = tk_buffer_to_update(buffers, op, i);
    TK_PUSH(b->arena, s.rows, rows[i].memref);
  }
  sort_rows(buffers, s, tk_held_extents(b, rows[0]));
  for (int i = 0; i < s.compared; i++) tk_hold(buffers, tk_result(op, i), rows[i]);
  return true;
}

// --- The greatest few ----------------------------------------------------------------------------

static bool is_top_k(MlirOperation op, MlirType truth) {
  if (!tk_takes_tensors(op, 1, 2, 2)) return false;
  MlirValue values = tk_operand(op, 0);
  MlirType element = tk_element_type(values), index = tk_element_type(tk_result(op, 1));
  bool fits =
      tk_dimension_of(op, values) >= 0 && mlirTypeIsAInteger(index) &&
      tk_same_type(tk_element_type(tk_result(op, 0)), element) &&
      (tk_operand_count(op) == 3 || tk_same_type(tk_element_type(tk_operand(op, 1)), index));
  for (int i = 1; i < tk_operand_count(op); i++)
    fits &= tk_rank(tk_operand(op, i)) == tk_rank(values);
  return fits && tk_has_region(op, TK_TYPES(element, element), truth);
}

// The values, or the indices, of the input and then of what the op starts from.
static MlirValue emit_candidates(tk_buffers *buffers, const sorting *s, int part,
                                 tk_values extents) {
  tk_builder *b = s->b;
  int inputs = tk_foreign_input_count(s->op);
  MlirValue start = tk_memref_of(buffers, tk_operand(s->op, inputs + part));
  MlirValue length = tk_held_extent(b, tk_held_of(buffers, tk_operand(s->op, 0)), s->along);
  MlirValue all = tk_alloc(b, NULL, tk_element_type(start), extents);
  MlirOperation stage = tk_begin_stage(buffers->in, "topk.all", TK_VALUES(all), TK_NO_VALUES);
  tk_values at = tk_arguments(b->arena, tk_body(stage), 0);
  MlirValue i = TK_AT(at, s->along);
  MlirOperation branch =
      scf_if(b, arith_cmpi(b, TK_SLT, i, length), TK_TYPES(tk_element_type(all)));
  scf_yield(b, TK_VALUES(part < inputs
                             ? memref_load(b, tk_memref_of(buffers, tk_operand(s->op, part)), at)
                             : tk_convert(b, "arith.index_cast", i, tk_element_type(all))));
  scf_else(b, branch);
  scf_yield(b, TK_VALUES(memref_load(b, start, tk_with(b, at, s->along, index_sub(b, i, length)))));
  tk_move_after(b, branch);
  tk_end_stage(b, stage, TK_VALUES(tk_result(branch, 0)));
  return all;
}

bool tk_import_top_k(tk_buffers *buffers, MlirOperation op) {
  tk_builder *b = buffers->b;
  if (!is_top_k(op, b->bool_type)) return tk_refuse_form(op);
  tk_give_buffers_in(buffers, tk_body(op));
  tk_move_before(b, op);
  sorting s = {b, op, .compared = 1, tk_dimension_of(op, tk_operand(op, 0))};
  for (int i = 1; i < tk_operand_count(op); i++) tk_require_alike(buffers, op, 0, i, s.along);
  tk_values extents = tk_held_extents(b, tk_held_of(buffers, tk_operand(op, 0)));
  tk_values kept =
      tk_held_extents(b, tk_held_of(buffers, tk_operand(op, tk_foreign_input_count(op))));
  TK_AT(extents, s.along) = index_add(b, TK_AT(extents, s.along), TK_AT(kept, s.along));
  for (int part = 0; part < 2; part++)
    TK_PUSH(b->arena, s.rows, emit_candidates(buffers, &s, part, extents));
  sort_rows(buffers, s, extents);
  TK_EACH (row, s.rows) {
    tk_held best = tk_new_buffer(b, tk_type(tk_result(op, row_at)), kept);
    MlirOperation stage = tk_begin_stage(buffers->in, "topk", TK_VALUES(best.memref), TK_NO_VALUES);
    tk_end_stage(b, stage,
                 TK_VALUES(memref_load(b, row, tk_arguments(b->arena, tk_body(stage), 0))));
    tk_hold(buffers, tk_result(op, row_at), best);
  }
  return true;
}
