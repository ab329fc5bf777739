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

// A multiple of both tiles' rows, whose scores fill half of L2 at most.
static int64_t rows_per_block(const tk_blocking *first, const tk_blocking *last) {
  const tk_product *p = first->p;
  int64_t rows = first->sides[TK_ROWS].width, step = rows;
  int64_t length = tk_extent_of_group(p, first->sides[TK_COLUMNS].axes);
  while (step % last->sides[TK_ROWS].width) step += rows;
  int64_t fitting = p->target->cpu.cache_bytes[TK_L2] / 2 / p->result.bytes /
                    (length == TK_DYNAMIC ? USUAL_LENGTH : tk_max(length, 1));
  return tk_ceil_div(tk_min(tk_max(fitting, LEAST_ROWS), MOST_ROWS), step) * step;
}

// Returns the loops that a block of `rows` takes, in their order. The second finishes a tile.
static tk_values write_block(tk_author *a, const tk_blocking *c, const tk_product_loops *loops,
                             MlirValue rows) {
  tk_halves steps = tk_write_steps(a, c, loops), slivers[2];
  slivers[TK_ROWS] = tk_write_split(a, rows, c->sides[TK_ROWS].width);
  slivers[TK_COLUMNS] = tk_write_split(a, loops->sides[TK_COLUMNS], c->sides[TK_COLUMNS].width);
  return tk_join(&a->writer, TK_VALUES(slivers[TK_COLUMNS].outer, slivers[TK_ROWS].outer),
                 tk_write_tile(a, c, loops, steps, slivers));
}

static void write_first_product(tk_author *a, const tk_blocking *c, const tk_plan *plan,
                                MlirValue task, MlirValue block) {
  tk_write_compute_at(a, plan, block);
  tk_product_loops loops = tk_write_product_loops(a, c, plan);
  tk_write_compute_at(a, tk_write_packing(a, c, TK_COLUMNS, plan, &loops), task);
  if (c->sides[TK_ROWS].is_copied) {
    tk_plan *rows = tk_write_hoist(a, loops.sides[TK_COLUMNS], "local", "", "rows");
    tk_structure s = tk_structure_of(a->arena, a->target, rows);
    tk_write_compute_at(a, rows, block);
    tk_write_cpu_rule(a, &s, TK_NESTED);
  }
  tk_write_reorder(a, write_block(a, c, &loops, loops.sides[TK_ROWS]));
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
static void write_chain(tk_author *a, const tk_blocking *first, const tk_blocking *last,
                        tk_plans between, tk_plans ending) {
  tk_builder *b = &a->writer;
  tk_product_loops loops = tk_write_product_loops(a, last, TK_AT(ending, 0));
  tk_plan *panels = tk_write_packing(a, last, TK_COLUMNS, TK_AT(ending, 0), &loops);
  tk_halves blocks = tk_write_split(a, loops.sides[TK_ROWS], rows_per_block(first, last));
  tk_halves parts = tk_write_split_as(a, blocks.outer, LEAST_BLOCKS, "spread");
  tk_values inner = write_block(a, last, &loops, blocks.inner);
  tk_values outer = tk_join(b, loops.batch, tk_join(b, loops.others[0], loops.others[1]));
  outer = tk_join(b, outer, TK_VALUES(parts.outer));
  tk_write_reorder(a, tk_join(b, tk_join(b, outer, TK_VALUES(parts.inner)), inner));
  MlirValue task = tk_write_fuse(a, outer);
  tk_write_kind(a, task, TK_PARALLEL);
  tk_write_compute_at(a, panels, task);
  tk_write_tile_epilogues(a, last, ending, TK_AT(inner, 1));
  write_stages_between(a, between, last->p->s.stage.spatial_count - 1, parts.inner);
  write_first_product(a, first, first->p->s.plan, task, parts.inner);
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
  if (opening < 0) return;
  tk_plans ending = tk_with_epilogues(a->arena, plans, last);
  const tk_blocking *first = tk_choose_link(a, TK_PLANS(TK_AT(plans, opening)));
  const tk_blocking *second = tk_choose_link(a, ending);
  if (!first || !second || second->sides[TK_ROWS].is_copied) return;
  a->writer.loc = tk_loc(TK_AT(plans, last)->op);
  // The copies for a lone row, as in decoding, are left to the other rules.
  tk_integers rows = first->sides[TK_ROWS].axes;
  if (opening == start && tk_extent_of_group(first->p, rows) == TK_DYNAMIC)
    tk_write_variant(a, (tk_plans){plans.items + start, last - start + ending.count, 0},
                     tk_set_of_group(rows), TK_FEW_ROWS);
  write_chain(a, first, second, between, ending);
}
