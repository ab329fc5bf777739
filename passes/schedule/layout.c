// tk.layout: the storage order of a temporary. It is applied last, to whatever part of the
// temporary is kept.
//   tile [6, 1]         [i, k] => [i / 6, i % 6, k / 1, k % 1]
//   order [0, 2, 1, 3]  permutes those
//   pad 4               lengthens the last dimension
//   swizzle             xors the last index with the one before it, and keeps vectors whole
#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/linear.h"
#include "passes/schedule/matrix/tile.h"

enum { BANKS = 32, ALL_BANKS_BYTES = 128 };

// A row is cut into pieces. Piece p of row r goes to p xor (r / `rows` % `turns`).
typedef struct {
  int64_t piece, rows, turns;
} swizzle;

static bool is_permutation(tk_integers order, int count) {
  uint64_t seen = 0;
  TK_EACH (position, order)
    if (position >= 0 && position < count) seen |= UINT64_C(1) << position;
  return order.count == count && __builtin_popcountll(seen) == count;
}

// The directive names the cache, but a write cache is written by the stage that it serves.
static tk_plan *writer_of(tk_record *record, tk_plan *named) {
  TK_EACH (plan, record->plans)
    if (plan->flush == named) return plan;
  return named;
}

bool tk_record_layout(tk_record *record, MlirOperation op, tk_loops loops) {
  (void)loops;
  tk_arena *arena = record->builder->arena;
  tk_plan *named = tk_find_plan(record, op, "stage");
  if (!named) return false;
  tk_plan *plan = writer_of(record, named);
  tk_stage stage = tk_stage_of(arena, plan->op);
  if (plan->layout.ptr) return tk_error(op, "\"%s\" already has a layout", named->name);
  TK_EACH (output, stage.outputs)
    if (!tk_is_own_temporary(arena, output, plan->op))
      return tk_error(op, "only a cache, or a temporary that one stage writes, can have a layout");

  tk_integers tile = tk_integers_of(arena, op, "tile");
  bool fits = !tk_has(op, "tile") || tile.count == stage.spatial_count;
  TK_EACH (size, tile) fits &= size >= 1 && size <= INT32_MAX;
  if (!fits)
    return tk_error(op, "'tile' takes a positive size for each of the %d dimensions",
                    stage.spatial_count);
  int rank = stage.spatial_count + tile.count;
  if (tk_has(op, "order") && !is_permutation(tk_integers_of(arena, op, "order"), rank))
    return tk_error(op, "'order' must name each of the %d dimensions once, from 0", rank);
  if (tk_has(op, "pad") &&
      (rank == 0 || tk_integer_of(op, "pad") < 0 || tk_integer_of(op, "pad") > INT32_MAX))
    return tk_error(op, "'pad' takes a count of elements to add to the last dimension");
  if (tk_has(op, "swizzle") && rank < 2) return tk_error(op, "'swizzle' needs two dimensions");
  plan->layout = op;
  return true;
}

static tk_values in_order(tk_builder *b, MlirOperation layout, tk_values values) {
  if (!tk_has(layout, "order")) return values;
  tk_integers order = tk_integers_of(b->arena, layout, "order");
  tk_values ordered = {0};
  TK_EACH (position, order) TK_PUSH(b->arena, ordered, TK_AT(values, (int)position));
  return ordered;
}

static tk_values laid_out_extents(tk_builder *b, MlirOperation layout, MlirValue buffer) {
  tk_integers tile = tk_integers_of(b->arena, layout, "tile");
  tk_values extents = {0};
  for (int d = 0; d < tk_rank(buffer); d++) {
    MlirValue extent = tk_at_least_zero(b, tk_emit_extent(b, tk_extent_of(b->arena, buffer, d)));
    MlirValue size = arith_index(b, tile.count ? TK_AT(tile, d) : 1);
    TK_PUSH(b->arena, extents, index_ceildiv(b, extent, size));
    if (tile.count) TK_PUSH(b->arena, extents, size);
  }
  return in_order(b, layout, extents);
}

// Exact where it can be, so that the index stays linear in the loops that make the remainder.
static void divide(tk_builder *b, MlirValue index, int64_t size, tk_values *parts) {
  MlirValue divisor = arith_index(b, size);
  tk_linear outer, inner;
  bool exact = tk_divide_linear(b->arena, tk_linear_of(b->arena, index), size, &outer, &inner);
  TK_PUSH(b->arena, *parts, exact ? tk_emit_linear(b, outer) : index_div(b, index, divisor));
  TK_PUSH(b->arena, *parts, exact ? tk_emit_linear(b, inner) : index_rem(b, index, divisor));
}

static tk_values laid_out_indices(tk_builder *b, MlirOperation layout, tk_values old) {
  tk_integers tile = tk_integers_of(b->arena, layout, "tile");
  tk_values indices = tile.count ? TK_NO_VALUES : old;
  TK_EACH (size, tile) divide(b, TK_AT(old, size_at), size, &indices);
  return in_order(b, layout, indices);
}

// Widens the pieces to hold what one access takes of a row. A matrix unit that cannot transpose as
// it loads reads 16 elements from each of four rows, spread over the steps that it takes at once.
static void fit_access(const tk_record *record, MlirValue index, swizzle *s) {
  tk_linear form = tk_linear_of(record->builder->arena, index);
  TK_EACH (term, form.terms) {
    MlirOperation loop = tk_argument_owner(term.value);
    int64_t lanes =
        term.coefficient == 1 && tk_is_vectorized_loop(loop) ? tk_static_trips(loop) : 0;
    if (lanes > 0) s->piece = tk_max(s->piece, lanes & -lanes);
  }
  TK_EACH (plan, record->plans)
    for (int side = 0; side < 2 && tk_uses_matrix_unit(plan); side++) {
      const tk_stand_in *operand = &plan->tile->operands[side];
      bool across = tk_coefficient(form, tk_loop_index(operand->across.within));
      if (across || tk_coefficient(form, tk_loop_index(operand->along.within)))
        s->piece = tk_max(s->piece, tk_run_length(across ? operand->across : operand->along));
      if (across && !plan->tile->unit->loads_matrices)
        *s = (swizzle){tk_max(s->piece, TK_MMA_ROWS),
                       tk_steps_at_once(plan->tile, 0) / TK_LANES_PER_ROW};
    }
}

static swizzle choose_swizzle(const tk_record *record, MlirValue buffer, int64_t length) {
  tk_ops accesses = tk_accesses_of(record->builder->arena, buffer);
  swizzle s = {.piece = 1};
  TK_EACH (access, accesses)
    fit_access(record, tk_operand(access, tk_operand_count(access) - 1), &s);
  int64_t span = length & -length;
  if (s.piece == 1) return (swizzle){1, 1, tk_min(span, BANKS)};
  // Rows that together span the banks once can share a turn.
  int64_t all_banks =
      tk_power_of_two_above(ALL_BANKS_BYTES / tk_byte_size(tk_element_type(buffer)));
  span = tk_min(span, all_banks);
  return (swizzle){s.piece, s.rows ? s.rows : all_banks / span, tk_max(span / s.piece, 1)};
}

static void swizzle_access(tk_builder *b, MlirOperation access, swizzle s) {
  int last = tk_operand_count(access) - 1;
  tk_move_before(b, access);
  // Whole periods are left out, so that rows a period apart are seen to be a constant apart.
  tk_linear periods, rest;
  tk_divide_linear(b->arena, tk_linear_of(b->arena, tk_operand(access, last - 1)), s.rows * s.turns,
                   &periods, &rest);
  MlirValue turn = index_div(b, tk_emit_linear(b, rest), arith_index(b, s.rows));
  turn = tk_binary_int(b, "arith.andi", turn, s.turns - 1);
  tk_values parts = {0};
  divide(b, tk_operand(access, last), s.piece, &parts);
  MlirValue piece = tk_binary(b, "arith.xori", TK_AT(parts, 0), turn);
  piece = index_mul(b, piece, arith_index(b, s.piece));
  mlirOperationSetOperand(access, last, index_add(b, piece, TK_AT(parts, 1)));
}

static bool lay_out(const tk_record *record, MlirOperation layout, MlirValue *storage) {
  tk_builder *b = record->builder;
  MlirValue old = *storage;
  tk_move_after_value(b, old);
  tk_values extents = laid_out_extents(b, layout, old);
  int64_t length = 0;
  if (tk_has(layout, "swizzle") &&
      (!tk_is_constant(TK_AT(extents, extents.count - 1), &length) || length % 2))
    return tk_error(layout, "'swizzle' needs a last dimension of static, even length");
  if (tk_has(layout, "pad")) {
    MlirValue *last = &TK_AT(extents, extents.count - 1);
    *last = index_add(b, *last, arith_index(b, tk_integer_of(layout, "pad")));
  }
  MlirValue buffer =
      tk_alloc(b, tk_string_of(tk_definer(old), "space"), tk_element_type(old), extents);
  tk_ops accesses = tk_accesses_of(b->arena, old);
  TK_EACH (access, accesses) {
    tk_move_before(b, access);
    tk_values indices = tk_operands(b->arena, access, tk_access_of(access).first_index);
    tk_redirect(b, access, buffer, laid_out_indices(b, layout, indices));
  }
  if (length) {
    swizzle s = choose_swizzle(record, buffer, length);
    TK_EACH (access, accesses)
      if (s.turns > 1) swizzle_access(b, access, s);
  }
  *storage = buffer;
  return true;
}

bool tk_apply_layout(tk_record *record, tk_plan *plan) {
  for (int i = 0; plan->layout.ptr && i < plan->storage.count; i++)
    if (!lay_out(record, plan->layout, &TK_AT(plan->storage, i))) return false;
  return true;
}
