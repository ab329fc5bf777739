// The CPU's rule for a product whose columns are weights. They are packed whole, into panels as
// wide as a tile of registers, and that happens once for all calls. Each panel is then read from
// memory once for a block of rows, which stays in L2:
//
//   parallel: other axes, blocks of rows, panels
//     strips of the block: a tile of rows by vectors through the whole reduction, then its
//     epilogues
#include "base/integers.h"
#include "passes/analysis/signature.h"
#include "passes/auto/cpu_products.h"

enum {
  MOST_ROWS = 8,  // each needs a register for its address
  MOST_VECTORS = 4,
  IN_FLIGHT = 8,     // independent multiply-adds that keep two pipes of four cycles busy
  MOST_STRIPS = 32,  // in a block: more would save little, and leave fewer blocks for the cores
  MANY_ROWS = 840,   // stands for a dynamic count, and suits every tile alike
  UNROLLED_STEPS = 4,
  MOST_UNROLLED = 8,  // steps of a short reduction
};

bool tk_has_fixed_columns(tk_arena *arena, const tk_structure *s, const tk_contraction *c) {
  TK_EACH (op, c->column_operand.ops) {
    tk_values inputs = tk_inputs(arena, op);
    TK_EACH (input, inputs)
      if (tk_is_memref(input) ? !tk_is_fixed_buffer(input)
                              : !tk_defined_inside(input, s->stage.op) &&
                                    !tk_is(tk_definer(input), "arith.constant"))
        return false;
  }
  TK_EACH (dimension, c->column_operand.dimensions)
    TK_EACH (term, dimension.terms)
      if (s->axes[tk_axis_number(&s->stage, term.value)].extent == TK_DYNAMIC) return false;
  return true;
}

// Counts the multiply-adds and loads of all tiles, the padding of the last ones included. Both run
// two to a cycle. Among equals, the tile that streams the fewest bytes of the panel wins.
void tk_fit_tile(tk_product *p) {
  const tk_structure *s = p->s;
  int64_t row_count = tk_row_count(s, p->c), columns = s->axes[p->c->column].extent;
  if (row_count == TK_DYNAMIC) row_count = MANY_ROWS;
  if (columns == TK_DYNAMIC) columns = MANY_ROWS * s->lanes;
  double best = 0;
  p->tile_rows = 1, p->tile_columns = s->lanes;
  for (int64_t vectors = 1; vectors <= MOST_VECTORS; vectors++)
    for (int64_t rows = 1; rows <= MOST_ROWS; rows++) {
      int64_t accumulators = rows * vectors * s->stage.outputs.count;
      if (accumulators + vectors + 1 > p->a->target->baseline->vector_registers) continue;
      double step = (double)tk_max(tk_max(accumulators, rows + vectors), IN_FLIGHT);
      step += (double)(rows + 2 * vectors) / 16;
      double cost = step * (double)tk_ceil_div(row_count, rows) *
                    (double)tk_ceil_div(columns, vectors * s->lanes);
      if (best && cost >= best) continue;
      best = cost;
      p->tile_rows = rows, p->tile_columns = vectors * s->lanes;
    }
}

int64_t tk_half_of_l2(const tk_product *p) {
  int64_t element_bytes = p->a->target->vector_bytes / p->s->lanes;
  return p->a->target->cpu.cache_bytes[TK_L2] / 2 / element_bytes;
}

// The rows of a window overlap, so only the depth counts.
static int64_t strips_per_block(const tk_product *p, int64_t depth) {
  int64_t fitting = tk_half_of_l2(p) / depth / p->tile_rows;
  return tk_max(tk_min(fitting, MOST_STRIPS), 1);
}

void tk_write_tile_epilogues(const tk_product *p, tk_plans stages, MlirValue at) {
  for (int i = 1; i < stages.count; i++) {
    tk_plan *epilogue = TK_AT(stages, i);
    tk_write_compute_at(p->a, epilogue, at);
    tk_values loops = tk_write_loops(p->a, epilogue);
    tk_write_kind(p->a, TK_AT(loops, p->c->column), TK_VECTORIZE);
  }
}

tk_tile_loops tk_write_register_tile(const tk_product *p, MlirValue rows, MlirValue columns,
                                     tk_values window, MlirValue depth) {
  tk_author *a = p->a;
  tk_halves row = tk_write_split(a, rows, p->tile_rows);
  tk_halves column = tk_write_split(a, columns, p->tile_columns);
  int64_t extent = p->s->axes[p->depth_axis].extent, unrolled = UNROLLED_STEPS;
  if (tk_is_shorter(extent, MOST_UNROLLED + 1)) unrolled = tk_max(extent, 1);
  while (extent != TK_DYNAMIC && extent % unrolled) unrolled--;
  tk_halves steps = tk_write_split(a, depth, extent == TK_DYNAMIC ? 2 : unrolled);
  tk_write_kind(a, steps.inner, TK_UNROLL);
  tk_write_kind(a, row.inner, TK_UNROLL);
  tk_write_kind(a, column.inner, TK_VECTORIZE);
  tk_values inner =
      tk_join(&a->writer, window, TK_VALUES(steps.outer, steps.inner, row.inner, column.inner));
  return (tk_tile_loops){row.outer, column.outer, row.inner, column.inner, steps.outer, inner};
}

void tk_write_cpu_panels(tk_author *a, const tk_structure *s, const tk_contraction *c,
                         tk_plans stages) {
  tk_builder *b = &a->writer;
  tk_product p = tk_open_product(a, s, c);
  tk_fit_tile(&p);
  bool packs_rows = !tk_reads_rows_in_place(&p);
  tk_product_loops loops = tk_write_product_loops(&p);

  // A panel that would not stay in L2 is cut into passes, each of which adds to the output.
  int64_t depth = tk_max(s->axes[p.depth_axis].extent, 1);
  int64_t window = tk_max(tk_reduction_size(s) / depth, 1);
  int64_t most = tk_max(tk_half_of_l2(&p) * 3 / 2 / p.tile_columns / window, MOST_UNROLLED);
  tk_halves passes = {.inner = loops.depth};
  if (depth > most) {
    depth =
        tk_ceil_div(tk_ceil_div(depth, tk_ceil_div(depth, most)), UNROLLED_STEPS) * UNROLLED_STEPS;
    passes = tk_write_split(a, loops.depth, depth);
  }
  tk_tile_loops tile =
      tk_write_register_tile(&p, loops.rows, loops.columns, loops.window, passes.inner);
  tk_halves blocks = tk_write_split_as(a, tile.strips, strips_per_block(&p, depth), "balanced");
  tk_values outer = tk_join(b, loops.others, TK_VALUES(blocks.outer, tile.panels));
  tk_write_reorder(
      a, tk_join(b, tk_join(b, outer, TK_VALUES(passes.outer, blocks.inner)), tile.inner));
  MlirValue task = tk_write_fuse(a, outer);
  tk_write_kind(a, task, TK_PARALLEL);
  if (passes.outer.ptr) tk_write_cache_write(a, blocks.inner, "tile");
  tk_plan *panels = tk_pack_columns(&p, tile.row, (MlirValue){0});
  if (packs_rows) tk_pack_whole_rows(&p, tile.column);
  tk_write_tile_epilogues(&p, stages, blocks.inner);
  tk_write_prefetch_next(a, passes.outer.ptr ? passes.outer : task, tile.step, panels);
}
