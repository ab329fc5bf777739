// The CPU's rule for contractions. Each core packs a block of the columns' operand into panels that
// stay in its second cache, and runs a tile of registers over them, one strip of rows at a time:
//
//   parallel: other axes, parts of the rows, blocks of columns
//     passes over the reduction: pack the panels
//       strips, panels: a tile of rows by vectors, through the pass
//
// Rows that lie across the reduction are packed too, a large group for many blocks of columns:
//
//   parallel: other axes, parts of the rows, parts of the columns
//     groups of strips, passes: pack the rows
//       blocks of columns: pack the panels
//
// Columns that lie in order and fit in the first cache are read where they are.
#include "base/integers.h"
#include "passes/auto/cpu_products.h"

enum {
  STRIPS_PER_GROUP = 256,  // they wait in the last cache
  LEAST_STRIPS = 8,        // in a core's part: packing for fewer would take much of its time
  BLOCK_COLUMNS = 256,
  UNROLLED_STEPS = 2,
  LEAST_DEPTH = 8,
  IN_PLACE_BYTES = 24 << 10,  // the least first cache, less room for a strip and its results
};

typedef enum { IN_PLACE, BY_STRIP, BY_GROUP, WHOLE } row_packing;

bool tk_wants_packing(tk_author *a, const tk_structure *s, tk_contraction *found) {
  return a->target->backend == TK_CPU && a->may_place && !s->is_ragged &&
         tk_is_contraction(a->arena, s, found) &&
         (!tk_is_shorter(tk_row_count(s, found), TK_FEW_ROWS) ||
          tk_has_fixed_columns(a->arena, s, found)) &&
         !tk_is_shorter(tk_reduction_size(s), LEAST_DEPTH) &&
         found->row_operand.dimensions.count <= TK_MOST_PACKED_RANK &&
         found->column_operand.dimensions.count <= TK_MOST_PACKED_RANK;
}

// One row axis keeps a strip's part of the operand a small box. Several do not, once fused.
static row_packing choose_row_packing(const tk_product *p) {
  const tk_invariants *operand = &p->c->row_operand;
  if (tk_reads_rows_in_place(p)) return IN_PLACE;
  bool in_order = tk_dimension_along(p, operand, p->depth_axis) == operand->dimensions.count - 1;
  int row = __builtin_ctzll(p->c->rows);
  if (p->c->rows != tk_only(row) || p->s->axes[row].in_window) return WHOLE;
  return in_order ? BY_STRIP : BY_GROUP;
}

// The panels have taken with them whatever both operands shared, so the rest is found anew.
static void pack_rows(const tk_product *p, row_packing packing, MlirValue column, MlirValue at) {
  tk_invariants rest = tk_invariants_of(p->a->arena, &p->s->stage, tk_only(p->c->column));
  const tk_invariants *operand = &rest;
  int across = tk_dimension_along(p, operand, __builtin_ctzll(p->c->rows));
  if (packing == IN_PLACE || across < 0) return;
  if (packing == WHOLE) {
    tk_pack_whole_rows(p, column);
    return;
  }
  tk_plan *packed = tk_write_hoist(p->a, column, at, "rows");
  if (packing == BY_GROUP) {
    tk_write_panels(p, packed, operand, across, p->tile_rows);
  } else {
    tk_structure s = tk_structure_of(p->a->arena, p->a->target, packed);
    tk_write_cpu_rule(p->a, &s, TK_NESTED);
  }
}

// Two vectors a row, and as many rows as leave registers for the operands and their addresses.
static void choose_tile(tk_product *p) {
  const tk_structure *s = p->s;
  int outputs = s->stage.outputs.count;
  int64_t rows = tk_min((p->a->target->baseline->vector_registers - 4) / 2 / outputs, 8);
  int64_t columns = 2 * s->lanes, extent = s->axes[p->c->column].extent;
  p->tile_rows = tk_fitted(tk_max(rows, 1), tk_row_count(s, p->c));
  p->tile_columns = tk_is_shorter(extent, s->lanes + 1) ? s->lanes : columns;
}

// Half the second cache holds the panels: as deep as they are wide, or twice that.
static int64_t choose_depth(const tk_product *p, int64_t panels) {
  const tk_structure *s = p->s;
  int64_t bytes = p->tile_columns * panels * p->a->target->vector_bytes / s->lanes;
  int64_t depth = p->a->target->cpu.cache_bytes[TK_L2] / 2 / bytes;
  for (int axis = s->stage.spatial_count; axis < s->stage.axis_count; axis++)
    if (axis != p->depth_axis) depth /= tk_max(tk_min(tk_likely_extent(s, axis), depth), 1);
  return tk_max(depth, LEAST_DEPTH);
}

// Returns the loop that finishes a strip of results.
static MlirValue write_tiles(tk_author *a, const tk_structure *s, const tk_contraction *c,
                             bool packs_columns) {
  tk_builder *b = &a->writer;
  tk_product p = tk_open_product(a, s, c);
  choose_tile(&p);
  row_packing packing = choose_row_packing(&p);
  tk_product_loops loops = tk_write_product_loops(&p);
  tk_halves row = tk_write_split(a, loops.rows, p.tile_rows);
  tk_halves parts = tk_write_split_as(a, row.outer, LEAST_STRIPS, "spread");
  int64_t panels = tk_max(BLOCK_COLUMNS / p.tile_columns, 1);
  tk_halves column = tk_write_split(a, loops.columns, p.tile_columns);
  tk_halves blocks = tk_write_split_as(a, column.outer, panels, "balanced");
  tk_halves strips = {.inner = parts.inner}, shares = {.outer = blocks.outer};
  if (packing == BY_GROUP) {
    strips = tk_write_split_as(a, parts.inner, STRIPS_PER_GROUP, "balanced");
    shares = tk_write_split_as(a, blocks.outer, 1, "spread");
  }
  MlirValue strip = strips.inner;
  tk_halves passes = tk_write_split_as(a, loops.depth, choose_depth(&p, panels), "balanced");
  // Unpacked columns need masked copies of the tile, which unrolling would double.
  tk_halves steps = {passes.inner};
  if (packs_columns) steps = tk_write_split(a, passes.inner, UNROLLED_STEPS);
  tk_values outer = tk_join(b, loops.others, TK_VALUES(parts.outer, shares.outer));
  tk_values order =
      tk_join(b, outer, TK_VALUES(strips.outer, passes.outer, shares.inner, strip, blocks.inner));
  tk_write_reorder(a, tk_join(b, tk_join(b, order, loops.window),
                              TK_VALUES(steps.outer, steps.inner, row.inner, column.inner)));
  tk_write_kind(a, steps.inner, TK_UNROLL);
  tk_write_kind(a, tk_write_fuse(a, outer), TK_PARALLEL);
  tk_write_kind(a, row.inner, TK_UNROLL);
  tk_write_kind(a, column.inner, TK_VECTORIZE);

  bool has_one_row_axis = __builtin_popcountll(c->rows) == 1;
  tk_plan *tile = tk_write_cache_write(a, blocks.inner, "tile");
  if (c->column != s->stage.spatial_count - 1) {
    tk_values flush = tk_write_loops(a, tile);
    tk_write_kind(a, TK_AT(flush, c->column), TK_VECTORIZE);
  } else if (has_one_row_axis && packs_columns) {
    tk_write_prefetch(a, s->plan, blocks.inner);
  }
  if (packs_columns) tk_pack_columns(&p, row.inner, shares.inner.ptr ? shares.inner : passes.outer);
  pack_rows(&p, packing, column.inner, packing == BY_GROUP ? passes.outer : strip);
  if (has_one_row_axis) tk_write_prefetch_next(a, strip, blocks.inner, NULL);
  return strip;
}

static tk_contraction contraction_of(tk_author *a, const tk_structure *s) {
  tk_contraction c;
  bool is_one = tk_is_contraction(a->arena, s, &c);
  assert(is_one);
  return c;
}

static void write_stages(tk_author *a, tk_plans stages, bool packs_columns) {
  tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(stages, 0));
  tk_contraction c = contraction_of(a, &s);
  MlirValue strip = write_tiles(a, &s, &c, packs_columns);
  for (int i = 1; i < stages.count; i++) {
    tk_structure epilogue = tk_structure_of(a->arena, a->target, TK_AT(stages, i));
    tk_write_compute_at(a, epilogue.plan, strip);
    tk_write_cpu_rule(a, &epilogue, TK_NESTED);
  }
}

// Such a product is often called with a lone row, or a small matrix. A convolution is not.
static bool multiplies_by_matrix(const tk_structure *s, const tk_contraction *c) {
  return s->stage.axis_count == s->stage.spatial_count + 1 &&
         c->column == s->stage.spatial_count - 1 && __builtin_popcountll(c->rows) <= 2;
}

// The most elements of the columns' operand that are better left unpacked; 0 if none are.
static int64_t most_in_place(tk_author *a, const tk_structure *s, const tk_contraction *c) {
  tk_product p = tk_open_product(a, s, c);
  if (!multiplies_by_matrix(s, c) || s->axes[c->column].scattered ||
      !tk_is_only_loaded(a, &c->column_operand) || choose_row_packing(&p) != IN_PLACE)
    return 0;
  int64_t most = IN_PLACE_BYTES * s->lanes / a->target->vector_bytes, least = 1;
  for (int axis = c->column; axis < s->stage.axis_count; axis++) {
    int64_t extent = s->axes[axis].extent;
    least = tk_saturating_mul(least, extent == TK_DYNAMIC ? LEAST_DEPTH : extent);
  }
  return least <= most ? most : 0;
}

void tk_write_cpu_contraction(tk_author *a, tk_plans stages) {
  tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(stages, 0));
  tk_contraction c = contraction_of(a, &s);
  if (tk_has_fixed_columns(a->arena, &s, &c)) {
    tk_write_cpu_panels(a, &s, &c, stages);
    return;
  }
  if (multiplies_by_matrix(&s, &c) && tk_row_count(&s, &c) == TK_DYNAMIC) {
    tk_plans copies = tk_write_variant(a, stages, c.rows, TK_FEW_ROWS);
    tk_structure few = tk_structure_of(a->arena, a->target, TK_AT(copies, 0));
    tk_write_cpu_few_rows(a, &few, &c);
  }
  int64_t most = most_in_place(a, &s, &c);
  bool may_vary = tk_extent_product(&s, c.column, s.stage.axis_count) == TK_DYNAMIC;
  if (most && may_vary) {
    tk_axis_set matrix = tk_only(c.column) | tk_only(c.column + 1);
    write_stages(a, tk_write_variant(a, stages, matrix, most + 1), false);
  }
  write_stages(a, stages, !most || may_vary);
}
