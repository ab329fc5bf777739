// Only the driver knows whether a device has cooperative matrices, their shape, and the size of its
// subgroups. So a block's product keeps its threads' own arithmetic, and offers the driver the same
// work as a whole. The sums come back to the threads' cells, where the epilogues find them:
//                                         if present { clear }
//   for %slice {                          for %slice {
//     copies                                copies
//     threads { cells += A * B }    =>      if present { multiply A, B } else { threads { ... } }
//   }                                     }
//                                         if present { for each 16 rows {
//                                           spill; barrier; threads { cells += sum }; barrier } }
#include "passes/schedule/cooperative.h"

#include "base/instructions.h"
#include "dialect/cooperative.h"
#include "passes/schedule/block_product.h"
#include "passes/schedule/nest.h"

#define SIZES(...) TK_LITERAL(tk_integers, int64_t, __VA_ARGS__)

// A kernel has one set of matrices.
static bool find_product(const tk_record *record, const tk_plan *plan, tk_block_product *p) {
  const tk_cooperative_instruction *unit =
      tk_find_cooperative_instruction(record->target, (tk_dot_kind){TK_DOT_F16, TK_DOT_F16});
  if (!unit || !tk_find_block_product(record->builder->arena, plan, unit->side, p)) return false;
  MlirOperation blocks = tk_find_around(p->slices, tk_is_block_loop);
  return blocks.ptr && !tk_find(blocks, tk_is_cooperative_step).ptr;
}

static tk_plan *copy_of(const tk_plan *plan, tk_block_factor factor) {
  TK_EACH (guest, plan->guests)
    if (tk_position(guest->storage, tk_operand(factor.load, 0)) >= 0) return guest;
  return NULL;
}

void tk_keep_rows_whole(const tk_record *record, const tk_plan *plan) {
  tk_block_product p;
  if (!find_product(record, plan, &p)) return;
  for (int i = 0; i < 2; i++) {
    tk_plan *copy = copy_of(plan, p.factors[i]);
    if (copy && copy->layout.ptr && !tk_has(copy->layout, "tile"))
      tk_unset(copy->layout, "swizzle");
  }
}

// --- Multiplying ---------------------------------------------------------------------------------

static MlirValue emit_again(tk_builder *b, tk_linear form, MlirOperation scope, tk_map *map) {
  TK_EACH (term, form.terms)
    TK_AT(form.terms, term_at).value = tk_recompute(b, term.value, scope, map);
  return tk_emit_linear(b, form);
}

static MlirValue load_first(tk_builder *b, const tk_block_product *p, tk_block_factor factor) {
  MlirValue buffer = tk_operand(factor.load, 0);
  tk_values indices = {0};
  for (int d = 0; d < tk_rank(buffer); d++) {
    tk_linear index = tk_index_of_factor(b->arena, factor, d);
    if (d == factor.across || d == factor.along) index = (tk_linear){0};
    TK_PUSH(b->arena, indices, emit_again(b, index, p->threads, &(tk_map){0}));
  }
  return memref_load(b, buffer, indices);
}

static int64_t stride_of(tk_block_factor factor, int dimension) {
  MlirValue buffer = tk_operand(factor.load, 0);
  int64_t stride = 1;
  for (int d = dimension + 1; d < tk_rank(buffer); d++) stride *= tk_static_extent(buffer, d);
  return stride;
}

static void multiply(tk_builder *b, const tk_block_product *p) {
  tk_block_factor left = p->factors[0], right = p->factors[1];
  MlirValue x = load_first(b, p, left), y = load_first(b, p, right);
  tk_cooperative(b, TK_MATRICES_MULTIPLY, TK_VALUES(x, y),
                 SIZES(p->depth, stride_of(left, left.across), stride_of(left, left.along),
                       stride_of(right, right.across), stride_of(right, right.along)));
}

// --- Handing the sums back -----------------------------------------------------------------------

static MlirValue as_word(tk_builder *b, MlirValue index) {
  return tk_convert(b, "arith.index_cast", index, tk_integer_type(b, 32));
}

// Opens the threads' spatial loops and guards again, and a test of the row as soon as it is known.
// Returns the row's number within `part`.
static MlirValue enter_cells(tk_builder *b, const tk_block_product *p, MlirValue part,
                             tk_map *map) {
  tk_linear form = tk_index_of_factor(b->arena, p->factors[0], p->factors[0].across);
  MlirValue row = {0}, count = arith_index(b, TK_VULKAN_MATRIX_SIDE);
  TK_EACH (op, p->path) {
    if (tk_is(op, "scf.if")) {
      scf_if(b, tk_recompute(b, tk_operand(op, 0), p->slices, map), (tk_types){0});
    } else if (tk_is(op, "tk.for") && !tk_is_among(p->steps, op)) {
      tk_loop_kind kind = tk_kind(op) == TK_VECTORIZE ? TK_UNROLL : tk_kind(op);
      MlirOperation loop = tk_for(b, arith_index(b, tk_static_trips(op)), kind);
      tk_map_value(b, map, tk_loop_index(op), tk_loop_index(loop));
    }
    tk_ops rest = {p->path.items + op_at + 1, p->path.count - op_at - 1, 0};
    if (row.ptr || tk_moves_with(b->arena, form, rest) ||
        (rest.count && tk_find(TK_AT(rest, 0), tk_is_thread_loop).ptr))
      continue;
    row = emit_again(b, form, p->slices, map);
    scf_if(b, arith_cmpi(b, TK_EQ, index_div(b, row, count), part), (tk_types){0});
  }
  return index_rem(b, row, count);
}

static void add_sums_to_cells(tk_builder *b, const tk_block_product *p, MlirValue part) {
  tk_map map = {0};
  tk_block_factor right = p->factors[1];
  MlirValue row = enter_cells(b, p, part, &map);
  MlirValue column =
      emit_again(b, tk_index_of_factor(b->arena, right, right.across), p->slices, &map);
  MlirValue place = index_add(b, index_mul(b, row, arith_index(b, right.length)), column);
  MlirValue sum =
      tk_cooperative(b, TK_MATRICES_SUM, TK_VALUES(as_word(b, place)), (tk_integers){0});
  MlirValue cells = tk_operand(p->update, 1);
  tk_values indices = tk_operands(b->arena, p->update, 2);
  TK_EACH (index, indices) TK_AT(indices, index_at) = tk_recompute(b, index, p->slices, &map);
  sum = tk_binary(b, "arith.addf", memref_load(b, cells, indices), sum);
  memref_store(b, sum, cells, indices);
}

static void hand_back(tk_builder *b, const tk_block_product *p) {
  MlirValue parts = arith_index(b, p->factors[0].length / TK_VULKAN_MATRIX_SIDE);
  MlirValue part = tk_loop_index(tk_for(b, parts, TK_SERIAL));
  tk_cooperative(b, TK_MATRICES_SPILL, TK_VALUES(as_word(b, part)), (tk_integers){0});
  TK_OP(b, "tk.barrier");
  tk_move_before(b, TK_OP(b, "tk.barrier"));
  add_sums_to_cells(b, p, part);
}

void tk_offer_to_matrices(const tk_record *record, const tk_plan *plan) {
  tk_builder *b = record->builder;
  tk_block_product p;
  if (!find_product(record, plan, &p)) return;
  tk_move_before(b, p.slices);
  MlirValue present = tk_cooperative(b, TK_MATRICES_PRESENT, TK_NO_VALUES, (tk_integers){0});
  scf_if(b, present, (tk_types){0});
  tk_cooperative(b, TK_MATRICES_CLEAR, TK_NO_VALUES,
                 SIZES(p.factors[0].length, p.factors[1].length));
  tk_move_after(b, p.slices);
  scf_if(b, present, (tk_types){0});
  hand_back(b, &p);

  tk_move_before(b, p.threads);
  MlirOperation branch = scf_if(b, present, (tk_types){0});
  multiply(b, &p);
  scf_else(b, branch);
  tk_take(b, p.threads);
}
