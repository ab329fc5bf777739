// The CPU's rules for reductions that do not repay packing. Lanes run along whichever axis walks
// memory in order, and several vectors of partial results hide the combiner's latency.
#include "base/integers.h"
#include "passes/auto/rules.h"

enum {
  STREAMS = 4,  // rows that are read side by side
  LEAST_ROWS_APART = 64,
  FEW_STEPS = 32,        // a reduction this short is unrolled
  MOST_UNROLLED = 512,   // instructions
  HEAVY = 16,            // a body of this cost needs fewer vectors in flight
  VECTORS_ACROSS = 128,  // of results that stay in the first cache while rows stream past
  LEAST_RUN = 8,         // tiles in a core's share of a row: less would starve the prefetcher
  ROWS_PER_PART = 512,   // fixed, so that a sum does not depend on the cores
};

typedef struct {
  tk_author *a;
  const tk_structure *s;
  tk_values spatial, reducing;
  tk_standing standing;
  MlirValue few;  // a contraction's few rows, which take turns at what is in the cache; or null
} nest;

static int64_t lanes_for(const nest *n, int64_t vectors, int axis) {
  return tk_fitted(tk_min(vectors * n->s->lanes, TK_MAX_LANES), n->s->axes[axis].extent);
}

// `inner` go inside the reduction loops.
static void finish(nest *n, tk_values inner) {
  tk_builder *b = &n->a->writer;
  tk_write_reorder(n->a, tk_join(b, tk_join(b, n->spatial, n->reducing), inner));
  if (n->standing == TK_ALONE) tk_write_kind(n->a, tk_write_fuse(n->a, n->spatial), TK_PARALLEL);
}

static MlirValue take_unrolled_rows(nest *n, int axis, int64_t count) {
  if (axis < 0) return (MlirValue){0};
  tk_halves rows =
      tk_write_split(n->a, TK_AT(n->spatial, axis), tk_fitted(count, n->s->axes[axis].extent));
  TK_AT(n->spatial, axis) = rows.outer;
  tk_write_kind(n->a, rows.inner, TK_UNROLL);
  return rows.inner;
}

// Returns the loop over a few rows that are read side by side, and leaves the rest in `*loop`. The
// processor prefetches long runs best, so where it can, each reads on through its own quarter.
static MlirValue take_streams(nest *n, MlirValue *loop, int axis) {
  int64_t extent = n->s->axes[axis].extent;
  bool apart = n->standing == TK_ALONE && extent != TK_DYNAMIC && extent >= LEAST_ROWS_APART;
  tk_halves rows = apart ? tk_write_split_into(n->a, *loop, STREAMS)
                         : tk_write_split(n->a, *loop, tk_fitted(STREAMS, extent));
  *loop = apart ? rows.inner : rows.outer;
  tk_write_kind(n->a, apart ? rows.outer : rows.inner, TK_UNROLL);
  return apart ? rows.outer : rows.inner;
}

// Rows that share an operand, as in a product with a vector, load it once.
static void write_along_rows(nest *n, int axis) {
  const tk_structure *s = n->s;
  int sharing = s->stage.spatial_count - 1, along = axis - s->stage.spatial_count;
  while (sharing >= 0 && (!s->axes[sharing].reused || s->axes[sharing].extent == 1)) sharing--;
  if (s->cost >= HEAVY) sharing = -1;
  MlirValue rows =
      sharing < 0 ? (MlirValue){0} : take_streams(n, &TK_AT(n->spatial, sharing), sharing);
  int64_t vectors = rows.ptr || s->cost >= INT64_C(4) * HEAVY ? 2 : 4;
  tk_halves steps = tk_write_split(n->a, TK_AT(n->reducing, along), lanes_for(n, vectors, axis));
  for (int i = along; i + 1 < n->reducing.count; i++)
    TK_AT(n->reducing, i) = TK_AT(n->reducing, i + 1);
  TK_AT(n->reducing, n->reducing.count - 1) = steps.outer;
  tk_write_kind(n->a, steps.inner, TK_VECTORIZE);
  n->reducing = tk_join(&n->a->writer, TK_VALUES(n->few), n->reducing);
  finish(n, TK_VALUES(rows, steps.inner));
}

// A tile of results stays in registers through the reduction.
static void write_tile(nest *n, int column) {
  const tk_structure *s = n->s;
  int reuse = tk_reuse_axis(s);
  int64_t size = tk_reduction_size(s), rows = (n->a->target->baseline->vector_registers - 4) / 2;
  bool unrolls = tk_is_shorter(size, FEW_STEPS) && size * s->cost <= MOST_UNROLLED;
  if (unrolls)
    TK_EACH (loop, n->reducing) tk_write_kind(n->a, loop, TK_UNROLL);
  bool shares_taps = unrolls && tk_stencil_axis(s) >= 0 && size * s->cost <= TK_LIGHT_STENCIL;
  if (shares_taps) reuse = tk_stencil_axis(s);
  int64_t vectors = shares_taps ? 1 : reuse >= 0 || unrolls || s->cost >= HEAVY ? 2 : 4;
  tk_halves columns =
      tk_write_split(n->a, TK_AT(n->spatial, column), lanes_for(n, vectors, column));
  TK_AT(n->spatial, column) = (MlirValue){0};
  MlirValue row = take_unrolled_rows(n, reuse,
                                     shares_taps ? TK_STENCIL_ROWS
                                     : unrolls   ? 2
                                                 : tk_min(rows, INT64_C(2) * STREAMS));
  tk_write_kind(n->a, columns.inner, TK_VECTORIZE);
  // Where a result is quickly done, a core takes a whole run of them.
  MlirValue run = {0};
  if (unrolls && n->standing == TK_ALONE) {
    tk_halves runs = tk_write_split(n->a, columns.outer, VECTORS_ACROSS);
    columns.outer = runs.outer;
    run = runs.inner;
  }
  n->spatial = tk_join(&n->a->writer, n->spatial, TK_VALUES(columns.outer));
  n->reducing = tk_join(&n->a->writer, TK_VALUES(run), n->reducing);
  finish(n, TK_VALUES(row, columns.inner));
}

// Long runs of each row are read in order, a few rows at a time, onto results in the first cache.
static void write_across_rows(nest *n, int column) {
  tk_author *a = n->a;
  int last = n->reducing.count - 1;
  tk_halves lanes = tk_write_split(a, TK_AT(n->spatial, column), lanes_for(n, 2, column));
  int64_t extent = n->s->axes[column].extent;
  int64_t tiles = extent == TK_DYNAMIC ? extent : tk_ceil_div(extent, lanes_for(n, 2, column));
  tk_halves shares = tk_write_split_as(a, lanes.outer, LEAST_RUN, "spread");
  tk_halves runs = tk_write_split(a, shares.inner, tk_fitted(VECTORS_ACROSS / 2, tiles));
  bool is_product = n->s->axes[column].reused && n->s->cost < HEAVY && !n->s->plan->made_by.ptr;
  tk_halves rows = {TK_AT(n->reducing, last)};
  if (is_product)
    rows.inner = take_streams(n, &rows.outer, n->s->stage.axis_count - 1);
  else
    rows = tk_write_split(a, rows.outer, n->s->cost < HEAVY ? STREAMS : 1);
  tk_halves few = n->few.ptr ? tk_write_split(a, n->few, TK_FEW_ROWS - 1) : (tk_halves){0};
  TK_AT(n->spatial, column) = (MlirValue){0};
  n->spatial = tk_join(&a->writer, n->spatial, TK_VALUES(shares.outer));
  TK_AT(n->reducing, last) = rows.outer;
  n->reducing = tk_join(&a->writer, TK_VALUES(few.outer, runs.outer), n->reducing);
  if (!is_product) tk_write_kind(a, rows.inner, TK_UNROLL);
  tk_write_kind(a, lanes.inner, TK_VECTORIZE);
  finish(n, TK_VALUES(few.inner, runs.inner, rows.inner, lanes.inner));
}

static nest open_nest(tk_author *a, const tk_structure *s, tk_values loops, tk_standing standing) {
  int spatial = s->stage.spatial_count;
  return (nest){a, s, tk_slice_of_loops(loops, 0, spatial),
                tk_slice_of_loops(loops, spatial, loops.count), standing};
}

// One row of results is too little to share out, so each core sums some rows of its own.
static void write_in_parts(nest *n) {
  tk_author *a = n->a;
  tk_halves rows = tk_write_split(a, TK_AT(n->reducing, 0), ROWS_PER_PART);
  tk_plan *parts = tk_write_rfactor(a, rows.outer, "parts");
  tk_write_layout(a, parts, (tk_integers){0}, TK_LITERAL(tk_integers, int64_t, 1, 0));
  tk_structure s = tk_structure_of(a->arena, a->target, parts);
  nest each = open_nest(a, &s, tk_write_loops(a, parts), TK_ALONE);
  write_across_rows(&each, 0);
  n->reducing = TK_VALUES(rows.outer);
  write_tile(n, 0);
}

static bool streams_through_rows(const tk_structure *s) {
  for (int axis = 0; axis < s->stage.axis_count; axis++)
    if (s->axes[axis].in_window) return false;
  return tk_reuse_axis(s) < 0 && !tk_is_shorter(tk_reduction_size(s), FEW_STEPS);
}

void tk_write_cpu_reduction(tk_author *a, const tk_structure *s, tk_values loops,
                            tk_standing standing) {
  nest n = open_nest(a, s, loops, standing);
  int last = n.spatial.count - 1;
  if (tk_row_axis(s) >= 0)
    write_along_rows(&n, tk_row_axis(s));
  else if (standing == TK_NESTED || !streams_through_rows(s))
    write_tile(&n, last);
  else if (loops.count == 2 && !s->is_ragged &&
           !tk_is_shorter(tk_reduction_size(s), INT64_C(2) * ROWS_PER_PART))
    write_in_parts(&n);
  else
    write_across_rows(&n, last);
}

void tk_write_cpu_few_rows(tk_author *a, const tk_structure *s, const tk_contraction *c) {
  nest n = open_nest(a, s, tk_write_loops(a, s->plan), TK_ALONE);
  tk_values rows = {0};
  TK_EACH (loop, n.spatial) {
    if (!(c->rows & tk_only(loop_at))) continue;
    TK_PUSH(a->arena, rows, loop);
    TK_AT(n.spatial, loop_at) = (MlirValue){0};
    s->axes[loop_at].extent = 1;
  }
  tk_write_reorder(a, tk_join(&a->writer, rows, n.spatial));
  n.few = tk_write_fuse(a, rows);
  if (s->axes[c->column].scattered && tk_row_axis(s) >= 0)
    write_along_rows(&n, tk_row_axis(s));
  else
    write_across_rows(&n, c->column);
}
