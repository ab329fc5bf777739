// The GPU's rules for reductions that read each element about once. Threads share a reduction that
// walks memory in order, and otherwise take neighbouring outputs. Where the outputs are too few to
// fill the chip, a first kernel reduces parts of fixed length, and a second combines those.
#include "base/integers.h"
#include "passes/auto/gpu_cost.h"
#include "passes/auto/gpu_rules.h"

enum {
  LONGEST_SERIAL = 8,  // a row that one thread reads: about a sector
  SHORT_COLUMN = 128,  // not worth a second kernel
  ROW_PART = 16384,    // elements
  COLUMN_PART = 64,    // rows: its results are a thirty-second of the traffic
  SECTOR_COLUMNS = 8,
  LINE_VECTORS = 8,
  ROWS_PER_CORE = 8,  // taken for granted where only the call knows
  SHARING_ROWS = 4,   // that load a common operand once
  HEAVY = 8,          // a body of this cost gains little from sharing
  THREADS_PER_CORE = 512,
};

typedef struct {
  tk_author *a;
  const tk_structure *s;
  tk_values spatial, reducing;
} nest;

static nest open_nest(tk_author *a, const tk_structure *s) {
  tk_values loops = tk_write_loops(a, s->plan);
  int spatial = s->stage.spatial_count;
  return (nest){a, s, tk_slice_of_loops(loops, 0, spatial),
                tk_slice_of_loops(loops, spatial, loops.count)};
}

static tk_structure copy_for(tk_author *a, const tk_structure *s, int first, int end,
                             int64_t limit) {
  tk_plans copies = tk_write_variant(a, TK_PLANS(s->plan), tk_axes_between(first, end), limit);
  return tk_structure_of(a->arena, a->target, TK_AT(copies, 0));
}

static int64_t output_count(const tk_structure *s) {
  return tk_extent_product(s, 0, s->stage.spatial_count);
}

// --- Along rows ----------------------------------------------------------------------------------

// The reduction as one loop, with `axis` innermost.
static MlirValue fuse_row(nest *n, int axis) {
  int along = axis - n->spatial.count;
  MlirValue row = TK_AT(n->reducing, along);
  TK_AT(n->reducing, along) = (MlirValue){0};
  n->reducing = tk_join(&n->a->writer, n->reducing, TK_VALUES(row));
  tk_write_reorder(n->a, n->reducing);
  return tk_write_fuse(n->a, n->reducing);
}

// The last spatial axis along which some operand stays the same, as a product's vector does; or -1.
static int sharing_axis(const tk_structure *s) {
  int axis = s->stage.spatial_count - 1;
  while (axis >= 0 && (!s->axes[axis].reused || s->axes[axis].extent == 1)) axis--;
  return s->cost < HEAVY ? axis : -1;
}

// `threads` take each row, and a block as many rows as it has room for. Rows that share an operand
// are the loads in flight.
static void write_rows(tk_author *a, const tk_structure *s, int axis, int64_t lanes,
                       int64_t threads) {
  nest n = open_nest(a, s);
  int sharing = threads == a->target->block_threads ? sharing_axis(s) : -1;
  int64_t size = tk_reduction_size(s), steps = sharing < 0 ? tk_steps_for(s, lanes) : 1;
  if (size != TK_DYNAMIC) steps = tk_fitted(steps, size / (threads * lanes));
  tk_halves rows = {0};
  if (sharing >= 0) {
    rows = tk_write_split(a, TK_AT(n.spatial, sharing),
                          tk_fitted(SHARING_ROWS, s->axes[sharing].extent));
    TK_AT(n.spatial, sharing) = rows.outer;
    tk_write_kind(a, rows.inner, TK_UNROLL);
  }
  tk_deal deal = tk_write_deal(a, fuse_row(&n, axis), steps, threads, lanes);
  tk_values inner = TK_VALUES(deal.threads, deal.rounds, deal.steps, rows.inner, deal.lanes);
  tk_write_reorder(a, tk_join(&a->writer, n.spatial, inner));
  MlirValue blocks = tk_write_fuse(a, n.spatial);
  if (blocks.ptr && threads < a->target->block_threads) {
    tk_halves down = tk_write_split(a, blocks, a->target->block_threads / threads);
    tk_write_kind(a, down.inner, TK_THREAD_Y);
    blocks = down.outer;
  }
  tk_write_kind(a, blocks, TK_BLOCK_X);
}

// Cycles for write_rows, with rows of `size` elements.
static double cost_of_rows(tk_author *a, const tk_structure *s, int64_t lanes, int64_t threads,
                           int64_t size) {
  enum { SETUP_INSTRUCTIONS = 30, REGISTERS = 32, WORD_BYTES = 4 };
  const tk_target *target = a->target;
  int64_t rows = output_count(s), block = target->block_threads;
  if (rows == TK_DYNAMIC) rows = (int64_t)ROWS_PER_CORE * target->gpu->cores;
  int sharing = threads == block ? sharing_axis(s) : -1;
  int64_t together = sharing < 0 ? 1 : tk_fitted(SHARING_ROWS, s->axes[sharing].extent);
  double rounds = (double)tk_ceil_div(size, threads * lanes), vectors = (double)together * rounds;
  double bytes = (double)(lanes > 1 ? target->vector_bytes : WORD_BYTES);
  double levels = (double)(together * (63 - __builtin_clzll((uint64_t)threads)));
  tk_gpu_counts c = {
      .block = {block, REGISTERS},
      .blocks = (double)tk_ceil_div(rows, block / threads * together),
      .instructions = SETUP_INSTRUCTIONS + vectors * (double)(lanes * s->cost) + 2 * levels,
      .shared = levels * WORD_BYTES,
      .loaded = vectors * tk_in_whole_sectors(bytes * (double)threads) / (double)threads,
      .in_flight = bytes * (double)(sharing < 0 ? tk_steps_for(s, lanes) : together),
      .barriers = threads > target->warp_threads,
      .memory_bytes = (double)rows * (double)size * bytes / (double)lanes,
  };
  return tk_cost_of_gpu_launch(target, &c).cycles;
}

// Threads for each row: enough for a line of the cache, or for the whole row, and up to a block.
static int64_t best_threads(tk_author *a, const tk_structure *s, int64_t lanes, int64_t size) {
  int64_t most = tk_min(tk_power_of_two_above(tk_ceil_div(size, lanes)), a->target->block_threads);
  int64_t best = tk_min(lanes > 1 ? LINE_VECTORS : TK_USUAL_WARP, most);
  for (int64_t threads = 2 * best; threads <= most; threads *= 2)
    if (cost_of_rows(a, s, lanes, threads, size) < cost_of_rows(a, s, lanes, best, size))
      best = threads;
  return best;
}

// The longest row that a warp takes sooner than a block.
static int64_t longest_for_warp(tk_author *a, const tk_structure *s, int64_t lanes) {
  int64_t warp = tk_warp_of(a->target), size = warp * lanes * TK_IN_FLIGHT;
  while (size < ROW_PART / 8 && cost_of_rows(a, s, lanes, warp, 2 * size) <=
                                    cost_of_rows(a, s, lanes, a->target->block_threads, 2 * size))
    size *= 2;
  return size;
}

static void write_row_parts(tk_author *a, const tk_structure *s, int axis, int64_t lanes) {
  nest n = open_nest(a, s);
  tk_plan *parts =
      tk_write_rfactor(a, tk_write_split(a, fuse_row(&n, axis), ROW_PART).outer, "parts");
  tk_structure each = tk_structure_of(a->arena, a->target, parts);
  for (int spatial = 0; spatial < each.stage.spatial_count; spatial++)
    each.axes[spatial].reused = 0;
  write_rows(a, &each, each.stage.axis_count - 1, lanes, a->target->block_threads);
  tk_structure total = tk_structure_of(a->arena, a->target, s->plan);
  write_rows(a, &total, total.stage.axis_count - 1, 1, tk_warp_of(a->target));
}

static void write_along_rows(tk_author *a, const tk_structure *s, int axis, tk_freedom freedom) {
  int spatial = s->stage.spatial_count;
  int64_t lanes = tk_lanes_along(a, s, axis), warp = tk_warp_of(a->target);
  int64_t size = tk_reduction_size(s);
  bool may_vary = freedom == TK_ORIGINAL && spatial;
  if (may_vary && size == TK_DYNAMIC) {
    tk_structure narrow =
        copy_for(a, s, spatial, s->stage.axis_count, longest_for_warp(a, s, lanes) + 1);
    write_rows(a, &narrow, axis, lanes, warp);
  }
  bool may_split = may_vary && !tk_is_shorter(size, ROW_PART + 1);
  if (may_split && tk_is_shorter(output_count(s), a->target->gpu->cores)) {
    write_row_parts(a, s, axis, lanes);
    return;
  }
  if (may_split && output_count(s) == TK_DYNAMIC) {
    tk_structure few = copy_for(a, s, 0, spatial, a->target->gpu->cores);
    write_row_parts(a, &few, axis, lanes);
  }
  bool is_long = !tk_is_shorter(size, ROW_PART + 1);
  write_rows(a, s, axis, lanes,
             is_long ? a->target->block_threads : best_threads(a, s, lanes, size));
}

// --- Across rows ---------------------------------------------------------------------------------

static void write_columns(nest *n, int64_t lanes) {
  tk_deal deal = tk_write_deal(n->a, TK_AT(n->reducing, n->reducing.count - 1),
                               tk_steps_for(n->s, lanes), 1, 1);
  TK_AT(n->reducing, n->reducing.count - 1) = deal.rounds;
  tk_write_thread_per_output(n->a, n->spatial,
                             tk_join(&n->a->writer, n->reducing, TK_VALUES(deal.steps)), lanes);
}

// Threads along x take neighbouring outputs, and threads along y share each one's reduction.
static void write_shared_columns(tk_author *a, const tk_structure *s) {
  nest n = open_nest(a, s);
  tk_deal columns = tk_write_deal(a, tk_write_fuse(a, n.spatial), 1, SECTOR_COLUMNS, 1);
  tk_write_kind(a, columns.rounds, TK_BLOCK_X);
  tk_halves rows =
      tk_write_split(a, tk_write_fuse(a, n.reducing), a->target->block_threads / SECTOR_COLUMNS);
  tk_write_kind(a, rows.inner, TK_THREAD_Y);
}

static void write_column_parts(tk_author *a, const tk_structure *s, int64_t lanes) {
  nest n = open_nest(a, s);
  tk_halves rows = tk_write_split(a, tk_write_fuse(a, n.reducing), COLUMN_PART);
  tk_plan *parts = tk_write_rfactor(a, rows.outer, "parts");
  tk_structure each = tk_structure_of(a->arena, a->target, parts);
  nest within = open_nest(a, &each);
  tk_integers order = {0};
  tk_values spatial = {0};
  for (int i = 0; i < within.spatial.count; i++) {
    int axis = i ? i - 1 : within.spatial.count - 1;
    TK_PUSH(a->arena, order, axis);
    TK_PUSH(a->arena, spatial, TK_AT(within.spatial, axis));
  }
  tk_write_layout(a, parts, (tk_integers){0}, order);
  tk_write_reorder(a, within.spatial = spatial);
  write_columns(&within, lanes);
  tk_structure total = tk_structure_of(a->arena, a->target, s->plan);
  write_shared_columns(a, &total);
}

static void write_across_rows(tk_author *a, const tk_structure *s, tk_freedom freedom) {
  int spatial = s->stage.spatial_count;
  int64_t lanes = tk_lanes_along(a, s, spatial - 1);
  int64_t plenty = lanes * THREADS_PER_CORE * a->target->gpu->cores, outputs = output_count(s);
  if (outputs == TK_DYNAMIC ? freedom == TK_SETTLED : outputs < plenty) {
    if (s->plan->scheduled || s->plan->made_by.ptr || s->is_ragged)
      write_shared_columns(a, s);
    else
      write_column_parts(a, s, lanes);
    return;
  }
  if (outputs == TK_DYNAMIC) {
    tk_structure few = copy_for(a, s, 0, spatial, plenty);
    write_column_parts(a, &few, lanes);
  }
  nest n = open_nest(a, s);
  write_columns(&n, lanes);
}

static bool has_window(const tk_structure *s) {
  for (int axis = 0; axis < s->stage.spatial_count; axis++)
    if (s->axes[axis].in_window) return true;
  return false;
}

void tk_write_gpu_reduction(tk_author *a, const tk_structure *s, tk_freedom freedom) {
  int axis = tk_row_axis(s);
  int64_t size = tk_reduction_size(s);
  bool is_window = has_window(s) && !s->plan->made_by.ptr && (axis < 0 || s->axes[axis].in_window);
  if (is_window || tk_is_shorter(size, (axis < 0 ? SHORT_COLUMN : LONGEST_SERIAL) + 1))
    tk_write_gpu_elementwise(a, s);
  else if (axis < 0)
    write_across_rows(a, s, freedom);
  else
    write_along_rows(a, s, axis, freedom);
}
