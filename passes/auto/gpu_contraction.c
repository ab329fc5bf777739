// Finds the contractions that a GPU takes in tiles. The axes are fused into rows, columns and
// depth, so a convolution is a matrix product too. Matrix units take it if they can, and else each
// thread multiplies a tile of registers.
#include "passes/auto/gpu_products.h"

#include <tk/abi.h>

enum {
  LEAST_SIDE = 8,         // of the columns and of the depth
  FEW_ROWS = 9,           // with fewer, reading the other operand is all the work
  FEW_ROWS_ON_UNITS = 3,  // which multiply 16 rows in less time than that reading takes
  // For one step of the depth: the least tile of more would crowd out shared storage.
  MOST_OPERAND_BYTES = 32,
};

static tk_axis_set axes_of(tk_arena *arena, const tk_structure *s, const tk_invariants *operand) {
  tk_axis_set axes = 0;
  TK_EACH (value, operand->values) axes |= tk_axes_behind(arena, &s->stage, value);
  return axes;
}

// The columns are the side that has the output's last axis.
static bool find_sides(tk_arena *arena, const tk_structure *s, const tk_contraction *c,
                       tk_axis_set sides[2]) {
  int spatial = s->stage.spatial_count;
  tk_axis_set others = axes_of(arena, s, &c->column_operand) & ~axes_of(arena, s, &c->row_operand);
  others &= tk_axes_between(0, spatial);
  bool swaps = c->rows & tk_only(spatial - 1);
  sides[swaps] = c->rows;
  sides[!swaps] = others;
  int64_t bytes = 0;
  for (int side = 0; side < 2; side++) {
    tk_invariants operand = tk_invariants_of(arena, &s->stage, sides[!side]);
    tk_axis_set axes = axes_of(arena, s, &operand);
    if (!(axes & sides[side]) || !(axes >> spatial) || operand.dimensions.count > TK_MAX_RANK ||
        (side && tk_is_shorter(tk_extent_of_axes(s, sides[side]), LEAST_SIDE)))
      return false;
    TK_EACH (value, operand.values) bytes += tk_byte_size(tk_type(value));
  }
  return bytes <= MOST_OPERAND_BYTES && !tk_is_shorter(tk_reduction_size(s), LEAST_SIDE);
}

// A product with a matrix is often called with a lone row. A convolution is not.
static void write_few_rows(tk_author *a, tk_plans stages, const tk_structure *s, tk_axis_set rows,
                           int64_t few_rows) {
  if (tk_extent_of_axes(s, rows) != TK_DYNAMIC || s->stage.axis_count != s->stage.spatial_count + 1)
    return;
  tk_plans copies = tk_write_variant(a, stages, rows, few_rows);
  TK_EACH (copy, copies) {
    tk_structure few = tk_structure_of(a->arena, a->target, copy);
    if (copy_at)
      tk_write_gpu_elementwise(a, &few);
    else
      tk_write_gpu_reduction(a, &few, TK_SETTLED);
  }
}

bool tk_write_gpu_contraction(tk_author *a, tk_plans stages, tk_freedom freedom) {
  tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(stages, 0));
  tk_contraction c;
  tk_axis_set sides[2];
  if (!a->may_place || s.plan->scheduled || s.plan->made_by.ptr || s.plan->flush ||
      s.stage.axis_count >= TK_MOST_AXES || !tk_is_contraction(a->arena, &s, &c) ||
      !find_sides(a->arena, &s, &c, sides))
    return false;
  int64_t few_rows = tk_multiplies_halves_on_units(a, &s, sides) ? FEW_ROWS_ON_UNITS : FEW_ROWS;
  if (tk_is_shorter(tk_extent_of_axes(&s, sides[TK_GPU_ROWS]), few_rows)) return false;
  if (freedom == TK_ORIGINAL) write_few_rows(a, stages, &s, sides[TK_GPU_ROWS], few_rows);
  return tk_write_gpu_matrix(a, stages, sides[TK_GPU_ROWS], sides[TK_GPU_COLUMNS], freedom) ||
         tk_write_gpu_cooperative(a, stages, sides, freedom) ||
         tk_write_gpu_register_tiles(a, stages, sides, freedom);
}
