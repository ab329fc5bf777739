// The CPU's rule for a chain of two products, such as attention. Its scores exist only for one
// block of rows at a time, in L2:
//
//   parallel: the batch, parts of the rows
//     pack the keys and the values
//     blocks of rows: the first product; each row through the stages between; the second product
#include "base/integers.h"
#include "passes/auto/chains.h"
#include "passes/auto/cpu_products.h"
#include "passes/auto/cpu_tilings.h"

enum {
  LEAST_BLOCKS = 2,  // in a core's part: packing for fewer would take much of its time
  LEAST_ROWS = 24,   // in a block, so that a panel is used several times while it is in L1
  MOST_ROWS = 48,
  USUAL_LENGTH = 1024,
};

// A stage, as a product.
typedef struct {
  tk_structure s;
  tk_contraction c;
  tk_product p;
} product;

static product *open_product(tk_author *a, tk_plan *plan) {
  product *it = TK_NEW(a->arena, product, 1);
  it->s = tk_structure_of(a->arena, a->target, plan);
  bool is_one = tk_is_contraction(a->arena, &it->s, &it->c);
  assert(is_one);
  it->p = tk_open_product(a, &it->s, &it->c);
  tk_fit_tile(&it->p);
  return it;
}

// A multiple of both tiles' rows, whose scores fill half of L2 at most.
static int64_t rows_per_block(const tk_product *first, const tk_product *last) {
  int64_t step = first->tile_rows, length = first->s->axes[first->c->column].extent;
  while (step % last->tile_rows) step += first->tile_rows;
  int64_t fitting =
      tk_half_of_l2(first) / (length == TK_DYNAMIC ? USUAL_LENGTH : tk_max(length, 1));
  return tk_ceil_div(tk_min(tk_max(fitting, LEAST_ROWS), MOST_ROWS), step) * step;
}

static void write_first_product(const tk_product *p, MlirValue task, MlirValue block) {
  tk_author *a = p->a;
  bool packs_rows = !tk_reads_rows_in_place(p);
  tk_write_compute_at(a, p->s->plan, block);
  tk_product_loops loops = tk_write_product_loops(p);
  tk_tile_loops tile =
      tk_write_register_tile(p, loops.rows, loops.columns, loops.window, loops.depth);
  tk_write_reorder(a, tk_join(&a->writer, TK_VALUES(tile.panels, tile.strips), tile.inner));
  tk_pack_columns(p, tile.row, task);
  if (!packs_rows) return;
  tk_structure rows =
      tk_structure_of(a->arena, a->target, tk_write_hoist(a, tile.column, block, "rows"));
  tk_write_cpu_rule(a, &rows, TK_NESTED);
}

// The last of them fills the block, and runs the others for each of its rows.
static void write_stages_between(tk_author *a, tk_plans stages, int leading, MlirValue block) {
  MlirValue row = {0};
  TK_EACH (plan, stages) {
    tk_structure s = tk_structure_of(a->arena, a->target, plan);
    tk_write_compute_at(a, plan, plan_at ? row : block);
    for (int axis = 0; axis < leading; axis++) s.axes[axis].extent = 1;
    if (plan_at) {
      tk_write_cpu_rule(a, &s, TK_NESTED);
      continue;
    }
    tk_values loops = tk_write_loops(a, plan);
    row = TK_AT(loops, leading - 1);
    tk_write_inner_nest(a, &s, loops);
  }
}

// `ending` is the last product and its epilogues, and `between` runs from the last stage back.
static void write_chain(tk_author *a, tk_plan *opening, tk_plans between, tk_plans ending,
                        int leading) {
  tk_builder *b = &a->writer;
  const tk_product *first = &open_product(a, opening)->p;
  const tk_product *last = &open_product(a, TK_AT(ending, 0))->p;
  tk_product_loops loops = tk_write_product_loops(last);
  tk_halves blocks = tk_write_split(a, loops.rows, rows_per_block(first, last));
  tk_halves parts = tk_write_split_as(a, blocks.outer, LEAST_BLOCKS, "spread");
  tk_tile_loops tile =
      tk_write_register_tile(last, blocks.inner, loops.columns, loops.window, loops.depth);
  tk_values outer = tk_join(b, loops.others, TK_VALUES(parts.outer));
  tk_values order = tk_join(b, outer, TK_VALUES(parts.inner, tile.panels, tile.strips));
  tk_write_reorder(a, tk_join(b, order, tile.inner));
  MlirValue task = tk_write_fuse(a, outer);
  tk_write_kind(a, task, TK_PARALLEL);
  tk_pack_columns(last, tile.row, task);
  tk_write_tile_epilogues(last, ending, tile.strips);
  write_stages_between(a, between, leading, parts.inner);
  write_first_product(first, task, parts.inner);
}

// A lone row, as in decoding, repays no packing.
static void write_variant(tk_author *a, tk_plans stages, const tk_contraction *first) {
  tk_plans copies = tk_write_variant(a, stages, first->rows, TK_FEW_ROWS);
  TK_EACH (copy, copies) {
    tk_structure s = tk_structure_of(a->arena, a->target, copy);
    tk_contraction c;
    if (tk_is_contraction(a->arena, &s, &c)) tk_write_cpu_few_rows(a, &s, &c);
  }
}

void tk_write_cpu_chain(tk_author *a, tk_plans plans, int last) {
  tk_chain chain;
  if (!tk_open_chain(a->arena, a->target, TK_AT(plans, last)->op, &chain)) return;
  tk_plans between = {0};
  int start = last, opening = -1;
  while (start > 0 && !TK_AT(plans, start - 1)->at && !TK_AT(plans, start - 1)->scheduled &&
         tk_are_neighbours(TK_AT(plans, start - 1), TK_AT(plans, start)) &&
         tk_extend_chain(&chain, TK_AT(plans, start - 1)->op)) {
    tk_plan *plan = TK_AT(plans, --start);
    if (plan->op.ptr == chain.first.ptr)
      opening = start;
    else
      TK_PUSH(a->arena, between, plan);
  }
  if (opening < 0 || !tk_reads_rows_in_place(&open_product(a, TK_AT(plans, last))->p)) return;
  a->writer.loc = tk_loc(TK_AT(plans, last)->op);
  tk_plans ending = tk_with_epilogues(a->arena, plans, last);
  const product *first = open_product(a, TK_AT(plans, opening));
  if (opening == start && tk_row_count(&first->s, &first->c) == TK_DYNAMIC)
    write_variant(a, (tk_plans){plans.items + start, last - start + ending.count, 0}, &first->c);
  write_chain(a, TK_AT(plans, opening), between, ending, chain.leading);
}
