// Sorts a product's loops, and packs its operands in the order that a tile of registers reads them.
#include "base/integers.h"
#include "passes/auto/cpu_products.h"

enum {
  PACKED_ROWS = 8,  // of an operand, which are read side by side
  USUAL_WINDOW = 3,
};

int64_t tk_likely_extent(const tk_structure *s, int axis) {
  tk_axis_use use = s->axes[axis];
  return use.extent != TK_DYNAMIC ? use.extent : use.in_window ? USUAL_WINDOW : INT32_MAX;
}

static int choose_depth_axis(const tk_structure *s) {
  int best = s->stage.spatial_count;
  for (int axis = best; axis < s->stage.axis_count; axis++)
    if (tk_likely_extent(s, axis) >= tk_likely_extent(s, best)) best = axis;
  return best;
}

tk_product tk_open_product(tk_author *a, const tk_structure *s, const tk_contraction *c) {
  return (tk_product){a, s, c, choose_depth_axis(s)};
}

tk_product_loops tk_write_product_loops(const tk_product *p) {
  tk_author *a = p->a;
  tk_values loops = tk_write_loops(a, p->s->plan), rows = {0};
  tk_product_loops sorted = {.columns = TK_AT(loops, p->c->column),
                             .depth = TK_AT(loops, p->depth_axis)};
  TK_EACH (loop, loops) {
    if (loop_at == p->c->column || loop_at == p->depth_axis) continue;
    tk_values *list = loop_at >= p->s->stage.spatial_count ? &sorted.window
                      : p->c->rows & tk_only(loop_at)      ? &rows
                                                           : &sorted.others;
    TK_PUSH(a->arena, *list, loop);
  }
  tk_values spatial = tk_join(&a->writer, sorted.others, rows);
  tk_write_reorder(a, tk_join(&a->writer, spatial, TK_VALUES(sorted.columns)));
  sorted.rows = tk_write_fuse(a, rows);
  return sorted;
}

int tk_dimension_along(const tk_product *p, const tk_invariants *operand, int axis) {
  TK_EACH (dimension, operand->dimensions)
    if (tk_coefficient(dimension, tk_axis_index(&p->s->stage, axis))) return dimension_at;
  return -1;
}

bool tk_is_only_loaded(tk_author *a, const tk_invariants *operand) {
  int64_t cost = 0;
  TK_EACH (op, operand->ops) cost += tk_cost_of(a->arena, op);
  return cost <= operand->values.count;
}

bool tk_reads_rows_in_place(const tk_product *p) {
  const tk_invariants *operand = &p->c->row_operand;
  return tk_dimension_along(p, operand, p->depth_axis) == operand->dimensions.count - 1 &&
         tk_is_only_loaded(p->a, operand);
}

// Orders an operand as the tile reads it: by panels of `across`, then as the reduction runs.
static void lay_out_panels(const tk_product *p, tk_plan *packed, const tk_invariants *operand,
                           int64_t across, int64_t width) {
  tk_arena *arena = p->a->arena;
  int64_t rank = operand->dimensions.count, depth = tk_dimension_along(p, operand, p->depth_axis);
  tk_integers tile = {0}, order = {0};
  TK_PUSH(arena, order, 2 * across);
  for (int64_t d = 0; d < rank; d++) {
    TK_PUSH(arena, tile, d == across ? width : 1);
    if (d != across) TK_PUSH(arena, order, 2 * d + 1);
    if (d != across && d != depth) TK_PUSH(arena, order, 2 * d);
  }
  if (depth >= 0 && depth != across) TK_PUSH(arena, order, 2 * depth);
  TK_PUSH(arena, order, 2 * across + 1);
  tk_write_layout(p->a, packed, tile, order);
}

// Writes a packed operand with lanes along its dimension `across`, however its source is ordered.
static void write_packing(tk_author *a, tk_plan *packed, int across, int64_t width,
                          tk_standing standing) {
  tk_structure s = tk_structure_of(a->arena, a->target, packed);
  tk_values loops = tk_write_loops(a, packed);
  int last = loops.count - 1;
  tk_halves lanes = tk_write_split(a, TK_AT(loops, across), width), rows = {0};
  TK_AT(loops, across) = lanes.outer;
  bool turns = across != last && s.axes[last].adjacent, in_order = across == last && last > 0;
  int along = turns ? last : last - 1;
  if (turns || in_order) {
    rows = tk_write_split(a, TK_AT(loops, along), tk_fitted(PACKED_ROWS, s.axes[along].extent));
    TK_AT(loops, along) = rows.outer;
  }
  if (turns) tk_write_kind(a, rows.inner, TK_UNROLL);
  tk_write_reorder(a, tk_join(&a->writer, loops, TK_VALUES(rows.inner, lanes.inner)));
  tk_write_kind(a, lanes.inner, TK_VECTORIZE);
  if (standing == TK_NESTED && (turns || in_order))
    tk_write_prefetch_next(a, TK_AT(loops, last - 1), TK_AT(loops, last), NULL);
  if (standing == TK_ALONE)
    tk_write_kind(a, tk_write_fuse(a, tk_slice_of_loops(loops, 0, last ? last : 1)), TK_PARALLEL);
}

void tk_write_panels(const tk_product *p, tk_plan *packed, const tk_invariants *operand, int across,
                     int64_t width) {
  lay_out_panels(p, packed, operand, across, width);
  write_packing(p->a, packed, across, width, packed->at ? TK_NESTED : TK_ALONE);
}

tk_plan *tk_pack_columns(const tk_product *p, MlirValue row, MlirValue at) {
  const tk_invariants *operand = &p->c->column_operand;
  tk_plan *packed = tk_write_hoist(p->a, row, at, "panels");
  tk_write_panels(p, packed, operand, tk_dimension_along(p, operand, p->c->column),
                  p->tile_columns);
  return packed;
}

// The panels have taken with them whatever both operands shared, so the rest is found anew.
void tk_pack_whole_rows(const tk_product *p, MlirValue column) {
  tk_invariants rest = tk_invariants_of(p->a->arena, &p->s->stage, tk_only(p->c->column));
  const tk_invariants *operand = &rest;
  if (rest.values.count == 0) return;
  tk_plan *packed = tk_write_hoist(p->a, column, (MlirValue){0}, "rows");
  int rank = operand->dimensions.count, depth = tk_dimension_along(p, operand, p->depth_axis);
  if (depth < 0 || depth == rank - 1) {
    tk_write_rule(p->a, packed);
    return;
  }
  tk_integers order = {0};
  for (int d = 0; d < rank; d++)
    if (d != depth) TK_PUSH(p->a->arena, order, d);
  TK_PUSH(p->a->arena, order, depth);
  tk_write_layout(p->a, packed, (tk_integers){0}, order);
  write_packing(p->a, packed, depth, p->s->lanes, TK_ALONE);
}
