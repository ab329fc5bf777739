// The rule for sm_90a. It stands ahead of the other rules for a product or an attention, which then
// schedule the same stages for the calls that it leaves. Where extents are dynamic it writes
//   the best tiles for a large call, if the call has enough of them to fill the chip;
//   the best for a modest one, unless that has few results and a long depth, which wants split-K;
//   tiles between those, with copied operands, for a product whose tensors are not aligned.
#include "base/integers.h"
#include "passes/auto/chains.h"
#include "passes/auto/gpu_cost.h"
#include "passes/auto/gpu_rules.h"
#include "passes/schedule/warpgroups/warpgroups.h"
#include "passes/tiles/unit.h"

enum {
  LARGE = 4096,  // stand for a dynamic side or depth
  MIDDLING = 1280,
  MODEST = 1024,
  USUAL_BATCH = 32,
  FEW_ROWS = 8,    // which other rules serve better
  SHALLOW = 2048,  // a depth that is over before a second launch would have begun
  MOST_SLOTS = 8,
  STEP = 16,  // of columns and keys
  USUAL_HEAD = 128,
  SLICE_INSTRUCTIONS = 48,
  BLOCK_INSTRUCTIONS = 64,  // more, for a block of keys
  SCORE_INSTRUCTIONS = 5,
  RESULT_INSTRUCTIONS = 4,
};

typedef struct {
  int64_t rows, columns, by, slots;
} tiling;

typedef struct {
  tk_author *a;
  const tk_structure *s;  // of the last product
  int rows, columns;
  int64_t bytes;  // of a factor in the first product
  int64_t head;   // attention's first depth, in whole boxes; 0 for a plain product
  int64_t loads;  // that a thread makes between the products, for each of its columns
  const char *first, *last;
  bool is_by_warps;
} problem;

static int64_t in_whole(int64_t count, int64_t step) { return tk_ceil_div(count, step) * step; }

static int64_t extent_of(const problem *p, int axis, int64_t guess) {
  int64_t extent = p->s->axes[axis].extent;
  return extent == TK_DYNAMIC ? guess : tk_max(extent, 1);
}

static int64_t slot_bytes(const problem *p, tiling t) {
  if (!p->head) return (t.rows + t.columns) * t.by * p->bytes;
  return t.by * (p->head * p->bytes + in_whole(t.columns * 2, TK_BOX_ROW_BYTES));
}

static int64_t other_bytes(const problem *p, tiling t) {
  int64_t inputs =
      p->loads / 2 * t.rows * in_whole(t.by * (int64_t)sizeof(int16_t), TK_BOX_ROW_BYTES);
  return t.rows * p->head * p->bytes + inputs + t.rows / TK_WGMMA_ROWS * TK_STAGING_BYTES +
         TK_BARRIER_ROOM;
}

// ptxas starts all of a block's loads at once.
static int64_t tile_registers(const problem *p, tiling t) {
  return tk_tile_registers(t.columns, p->bytes == 1, p->head ? t.by : 0) + p->loads * t.by / 4;
}

// Gives it as many slots as fit. False if its tiles do not.
static bool fit(const problem *p, tiling *t) {
  int64_t room = p->a->target->shared_bytes - other_bytes(p, *t);
  t->slots = tk_min(room / slot_bytes(p, *t), MOST_SLOTS);
  // Attention is short of instructions, and a power of two takes the fewest to count to.
  if (p->head) t->slots = tk_power_of_two_above(t->slots + 1) / 2;
  return t->slots >= 2 && tile_registers(p, *t) + TK_SPARE_REGISTERS <=
                              tk_consumer_registers(t->rows / TK_WGMMA_ROWS);
}

static tk_gpu_block block_by_warps(const problem *p, tiling t) {
  int64_t slot = t.by * (p->head + t.columns + (int64_t)2 * TK_ROW_PADDING),
          queries = t.rows * (p->head + TK_ROW_PADDING);
  return (tk_gpu_block){t.rows / TK_WGMMA_ROWS * TK_WARPGROUP_THREADS,
                        tile_registers(p, t) + tk_query_registers(p->head) +
                            TK_SPARE_REGISTERS_BY_WARPS,
                        p->bytes * (slot + tk_max(slot, queries))};
}

static bool fit_by_warps(const problem *p, tiling *t) {
  tk_gpu_block block = block_by_warps(p, *t);
  t->slots = 2;
  return block.registers <= tk_register_budget(p->a->target->gpu, block.threads, 1) &&
         block.shared_bytes <= p->a->target->sure_shared_bytes;
}

static double count_tiles(const problem *p, tiling t, int64_t guess) {
  double tiles = 1;
  for (int axis = 0; axis < p->s->stage.spatial_count; axis++) {
    int64_t length = axis == p->rows ? t.rows : axis == p->columns ? t.columns : 1;
    int64_t usual = length == 1                     ? (p->head ? USUAL_BATCH : 1)
                    : p->head && axis == p->columns ? length
                                                    : guess;
    tiles *= (double)tk_ceil_div(extent_of(p, axis, usual), length);
  }
  return tiles;
}

// A tile counts as a block. The producer's threads issue next to nothing, and are left out.
static double cycles_of(const problem *p, tiling t, int64_t guess) {
  int64_t consumers = t.rows / TK_WGMMA_ROWS, threads = consumers * TK_WARPGROUP_THREADS;
  double slices = (double)tk_ceil_div(extent_of(p, p->s->stage.spatial_count, guess), t.by);
  double each = (double)(threads + TK_WARPGROUP_THREADS), share = (double)t.rows / each;
  double scores = p->head ? share * (double)t.by : 0, sums = share * (double)t.columns;
  double products =
      (double)(p->head ? p->head * p->bytes / 2 + t.columns : t.columns * p->bytes / 2);
  double slot = (double)slot_bytes(p, t) / each;
  // Each warpgroup reads all of the right operand for itself.
  double read = p->head ? slot * (double)consumers
                        : (double)((t.rows + t.columns * consumers) * t.by * p->bytes) / each;
  tk_gpu_counts counts = {
      .block = {(int64_t)each, tk_register_budget(p->a->target->gpu, (int64_t)each, 1),
                t.slots * slot_bytes(p, t) + other_bytes(p, t)},
      .blocks = count_tiles(p, t, guess),
      .instructions = slices * (SLICE_INSTRUCTIONS + scores * SCORE_INSTRUCTIONS +
                                (p->head ? sums + BLOCK_INSTRUCTIONS : 0)) +
                      sums * RESULT_INSTRUCTIONS,
      .special = slices * scores,
      .warpgroup_matrix = slices * share * (double)t.by * products,
      .shared = slices * (slot + read),
      .loaded = slices * slot,
      .stored = 2 * sums,
      .in_flight = (double)(t.slots - 1) * slot,
      .is_pipelined = true};
  return tk_cost_of_gpu_launch(p->a->target, &counts).cycles;
}

// Each warp loads all of a block's keys and values for itself, 16 bytes a lane for two mma.sync.
static double cycles_by_warps(const problem *p, tiling t, int64_t guess) {
  tk_gpu_block block = block_by_warps(p, t);
  double blocks = (double)tk_ceil_div(extent_of(p, p->s->stage.spatial_count, guess), t.by);
  double elements = (double)(t.by * (p->head + t.columns)), scores = (double)t.by / 2;
  double copied = elements * (double)p->bytes / (double)block.threads,
         read = elements * (double)p->bytes / TK_WARP_THREADS;
  tk_gpu_counts counts = {.block = block,
                          .blocks = count_tiles(p, t, guess),
                          .instructions =
                              blocks * (BLOCK_INSTRUCTIONS + scores * SCORE_INSTRUCTIONS +
                                        (double)t.columns / 2 + (3 * read + 4 * copied) / 16),
                          .special = blocks * scores,
                          .matrix = blocks * elements / 2,
                          .shared = blocks * (copied + read),
                          .loaded = blocks * copied,
                          .stored = (double)t.columns,
                          .in_flight = copied,
                          .is_pipelined = true,
                          .barriers = blocks};
  return tk_cost_of_gpu_launch(p->a->target, &counts).cycles;
}

// `rows` is 0 if none fits. Attention's `width` is given.
static tiling choose(const problem *p, int64_t width, int64_t guess) {
  tiling best = {0};
  double least = 0;
  int64_t most_rows = (int64_t)(p->head && !p->is_by_warps ? TK_MOST_CONSUMERS : 2) * TK_WGMMA_ROWS;
  for (int64_t rows = TK_WGMMA_ROWS; rows <= most_rows; rows += TK_WGMMA_ROWS)
    for (int64_t side = p->head ? TK_WGMMA_ROWS / 2 : TK_WGMMA_ROWS; side <= TK_WGMMA_MOST_COLUMNS;
         side += tk_min(side, TK_WGMMA_ROWS)) {
      tiling t =
          p->head ? (tiling){rows, width, side} : (tiling){rows, side, TK_BOX_ROW_BYTES / p->bytes};
      if (!(p->is_by_warps ? fit_by_warps : fit)(p, &t)) continue;
      double cycles = (p->is_by_warps ? cycles_by_warps : cycles_of)(p, t, guess);
      if (!best.rows || cycles < least) best = t, least = cycles;
    }
  return best;
}

typedef struct {
  int64_t least;  // tiles; or 0
  bool takes_shallow, is_copied;
} calls;

static bool write(const problem *p, tiling t, calls which) {
  tk_author *a = p->a;
  MlirContext context = a->writer.context;
  MlirAttribute none = {0}, flag = mlirUnitAttrGet(context);
  if (!t.rows) return false;
  tk_values loops = tk_write_loops(a, p->s->plan);
  return tk_try_warpgroups(
      a, TK_VALUES(TK_AT(loops, p->rows), TK_AT(loops, p->columns), TK_AT(loops, loops.count - 1)),
      TK_ATTRIBUTES({"tile", mlirDenseI64ArrayGet(context, 2, (int64_t[]){t.rows, t.columns})},
                    {"by", tk_i64_attr(context, t.by)}, {"depth", tk_i64_attr(context, t.slots)},
                    {"first", p->first ? tk_string_attr(context, p->first) : none},
                    {"last", p->last != p->s->plan->name ? tk_string_attr(context, p->last) : none},
                    {"rounded", p->head ? flag : none}, {"copied", which.is_copied ? flag : none},
                    {"by_warps", p->is_by_warps ? flag : none},
                    {"least", which.least ? tk_i64_attr(context, which.least) : none},
                    {"shallow", which.takes_shallow ? tk_i64_attr(context, SHALLOW) : none}));
}

// 0 if the stage is no product of 16-bit or 8-bit floats.
static int64_t factor_bytes(tk_arena *arena, const tk_plan *plan, int rows, int columns) {
  tk_product product;
  return rows < 0 || columns < 0 || tk_find_wgmma_product(arena, plan->op, rows, columns, &product)
             ? 0
             : product.bytes;
}

// The later of the two becomes the columns, since the results run along it.
static bool find_sides(tk_arena *arena, problem *p) {
  tk_contraction c;
  if (p->s->stage.axis_count != p->s->stage.spatial_count + 1 ||
      p->s->stage.axis_count >= TK_MOST_AXES || !tk_is_contraction(arena, p->s, &c) || !c.rows)
    return false;
  int longest = -1;
  for (int axis = 0; axis < p->s->stage.spatial_count; axis++)
    if (c.rows & tk_only(axis) &&
        (longest < 0 || extent_of(p, axis, LARGE) >= extent_of(p, longest, LARGE)))
      longest = axis;
  p->rows = (int)tk_min(longest, c.column), p->columns = (int)tk_max(longest, c.column);
  return extent_of(p, p->rows, LARGE) > FEW_ROWS && extent_of(p, p->columns, LARGE) > FEW_ROWS;
}

void tk_write_warpgroup_product(tk_author *a, tk_plans stages) {
  if (!a->target->has_warpgroups) return;
  tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(stages, 0));
  problem p = {a, &s, .last = TK_AT(stages, stages.count - 1)->name};
  if (!find_sides(a->arena, &p)) return;
  p.bytes = factor_bytes(a->arena, s.plan, p.rows, p.columns);
  if (!p.bytes) return;
  int64_t cores = a->target->gpu->cores, depth = tk_reduction_size(&s);
  tiling large = choose(&p, 0, LARGE), modest = choose(&p, 0, MODEST);
  bool has_dynamic_tiles = tk_extent_product(&s, 0, s.stage.spatial_count) == TK_DYNAMIC;
  bool is_sure = tk_is_shorter(depth, SHALLOW + 1) ||
                 (!has_dynamic_tiles && count_tiles(&p, modest, MODEST) >= (double)cores / 4);
  if (!is_sure && !has_dynamic_tiles && depth != TK_DYNAMIC) return;
  calls others = is_sure ? (calls){0} : (calls){cores / 4, true};
  if (has_dynamic_tiles && (large.rows != modest.rows || large.columns != modest.columns) &&
      !write(&p, large, (calls){cores * 3 / 4}))
    return;
  if (!write(&p, modest, others)) return;
  // Rows of a static length are known to be aligned, or have been copied already.
  others.is_copied = true;
  if (depth == TK_DYNAMIC || s.axes[p.columns].extent == TK_DYNAMIC)
    write(&p, choose(&p, 0, MIDDLING), others);
}

// A thread has two rows. More than two loads for each score are taken to follow one another.
static int64_t count_loads(tk_arena *arena, const tk_chain *chain) {
  enum { MOST_AT_ONCE = 4 };
  tk_values results = {0};
  int64_t loads = 0;
  TK_EACH (link, chain->links) {
    TK_EACH (output, link.stage.outputs) TK_PUSH(arena, results, output);
    int key = tk_own_axis(link, chain->key), row = tk_own_axis(link, chain->rows);
    tk_ops ops = link_at && key >= 0 && row >= 0 ? tk_collect(arena, link.stage.op, "memref.load")
                                                 : (tk_ops){0};
    TK_EACH (load, ops) {
      tk_axis_set axes = tk_axes_behind(arena, &link.stage, tk_result(load, 0));
      if (axes & tk_only(key) && tk_position(results, tk_operand(load, 0)) < 0)
        loads += axes & tk_only(row) ? 2 : 1;
    }
  }
  return tk_min(loads, MOST_AT_ONCE);
}

void tk_write_warpgroup_attention(tk_author *a, const tk_chain *chain, const tk_plan *last) {
  tk_link first = TK_AT(chain->links, 0);
  if (!tk_copies_in_background(a->target)) return;
  tk_structure scores = tk_structure_of(a->arena, a->target, tk_plan_of_link(a, first));
  problem p = {a,
               &chain->last,
               chain->rows,
               chain->key - 1,
               .loads = count_loads(a->arena, chain),
               .first = first.stage.name,
               .last = last->name,
               .is_by_warps = !a->target->has_warpgroups};
  p.bytes = factor_bytes(a->arena, scores.plan, tk_own_axis(first, p.rows),
                         tk_own_axis(first, chain->key));
  int64_t head = tk_reduction_size(&scores), width = chain->last.axes[p.columns].extent;
  if (!p.bytes || (p.is_by_warps && p.bytes == 1) ||
      (width != TK_DYNAMIC && width > TK_WGMMA_MOST_COLUMNS))
    return;
  // Dynamic heads get a kernel for up to 64 and one for up to 128.
  for (int64_t most = width == TK_DYNAMIC ? USUAL_HEAD / 2 : USUAL_HEAD; most <= USUAL_HEAD;
       most *= 2) {
    int64_t columns = width == TK_DYNAMIC ? most : in_whole(tk_max(width, 1), STEP);
    p.head = in_whole(head == TK_DYNAMIC ? in_whole(columns, TK_WGMMA_ROWS) : tk_max(head, 1),
                      p.is_by_warps ? STEP : TK_BOX_ROW_BYTES / p.bytes);
    tiling t = choose(&p, columns, LARGE);
    // A mask's rows are as long as the keys, and so are seldom aligned if those are dynamic.
    if (write(&p, t, (calls){0}) && !p.is_by_warps && p.loads > 1 &&
        chain->last.axes[chain->key].extent == TK_DYNAMIC)
      write(&p, t, (calls){.is_copied = true});
  }
}
