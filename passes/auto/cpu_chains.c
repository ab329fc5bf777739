// The CPU's rules for a chain of two products, such as attention. With many rows, both are tiled:
//
//   parallel: the batch, blocks of rows
//     blocks of keys: pack them and their values
//       a few rows: the first product; the stages between; the second product
//
// With few rows, as in decoding, packing would not pay, and memory sets the pace:
//
//   parallel: parts of the keys, the batch
//     blocks of keys: each stage in turn, for all the heads that share them
#include "base/integers.h"
#include "passes/auto/chains.h"
#include "passes/auto/cpu_products.h"
#include "passes/auto/cpu_tilings.h"
#include "passes/schedule/online/online.h"

enum {
  PACKED_ROWS = 8,  // fewer do not repay it
  MOST_ROWS = 768,  // of a task
  WINDOW_ROWS = 72,
  DEALT_TASKS = 2,
  LEAST_KEYS = 64,
  MOST_KEYS = 256,
  FEW_ROWS = 24,  // so that a panel is used several times while it is in L1
  STREAMED_KEYS = 128,
  STREAMED_ROWS = 8,  // of the values, side by side
  USUAL_WIDTH = 128,
  MOST_PARTS = 16,
  LEAST_PART = 256,  // keys
  MOST_WORKERS = 96,
};

static tk_structure structure_within(tk_author *a, tk_link link, const tk_portion *p) {
  tk_structure s = tk_structure_of(a->arena, a->target, tk_plan_of_link(a, link));
  TK_EACH (axis, link.axes) {
    int64_t most = axis == TK_PART_AXIS ? 1 : axis < 0 ? 0 : p->of[axis];
    if (most) s.axes[axis_at].extent = tk_fitted(most, s.axes[axis_at].extent);
  }
  return s;
}

static void write_within(tk_author *a, tk_link link, const tk_portion *p, MlirValue at) {
  tk_write_compute_at(a, tk_plan_of_link(a, link), at);
  tk_structure s = structure_within(a, link, p);
  tk_write_cpu_rule(a, &s, TK_NESTED);
}

// --- Few rows ------------------------------------------------------------------------------------

static bool is_branch(MlirOperation op) { return tk_is(op, "scf.if"); }

// Where lengths or page numbers are tested, a key's whole row is one vector, so that it is tested
// once. Gives that vector's lanes; or 0.
static int64_t lanes_under_tests(const tk_structure *s, int axis) {
  int64_t extent = s->axes[axis].extent;
  if (!tk_find(s->stage.op, is_branch).ptr) return 0;
  return extent == TK_DYNAMIC ? USUAL_WIDTH / 2 : tk_fitted(USUAL_WIDTH, extent);
}

// The values come from memory, so a few of their rows are read from end to end, as a prefetcher
// expects. The sums wait in L1.
static void write_row_by_row(tk_author *a, const tk_structure *s, tk_values loops) {
  tk_builder *b = &a->writer;
  int width = s->stage.spatial_count - 1;
  tk_values rows = tk_slice_of_loops(loops, 0, width);
  tk_values keys = tk_slice_of_loops(loops, width + 1, loops.count - 1);
  int64_t count = tk_extent_product(s, 0, width), tested = lanes_under_tests(s, width);
  int64_t lanes = tk_fitted((count > 4 ? 1 : count > 2 ? 2 : 4) * s->lanes, s->axes[width].extent);
  tk_halves columns = tk_write_split(a, TK_AT(loops, width), tested ? tested : lanes);
  tk_halves steps = tk_write_split(a, TK_AT(loops, loops.count - 1), tested ? 1 : STREAMED_ROWS);
  tk_values order = tk_join(b, keys, TK_VALUES(steps.outer, columns.outer, steps.inner));
  tk_write_reorder(a, tk_join(b, tk_join(b, order, rows), TK_VALUES(columns.inner)));
  tk_write_kind(a, steps.inner, TK_UNROLL);
  TK_EACH (loop, rows) tk_write_kind(a, loop, TK_UNROLL);
  tk_write_kind(a, columns.inner, TK_VECTORIZE);
}

// False, with nothing written, if the product tests nothing.
static bool write_key_by_key(tk_author *a, const tk_chain *chain, tk_link link, MlirValue at) {
  tk_structure s = tk_structure_of(a->arena, a->target, tk_plan_of_link(a, link));
  int64_t lanes = lanes_under_tests(&s, s.stage.axis_count - 1);
  if (!lanes || !s.axes[s.stage.axis_count - 1].adjacent) return false;
  tk_write_compute_at(a, s.plan, at);
  tk_values loops = tk_write_loops(a, s.plan), rows = {0}, others = {0};
  TK_EACH (axis, link.axes)
    TK_PUSH(a->arena, *(axis >= 0 && axis < chain->key ? &rows : &others), TK_AT(loops, axis_at));
  tk_halves depth = tk_write_split(a, TK_AT(others, others.count - 1), lanes);
  TK_AT(others, others.count - 1) = depth.outer;
  tk_write_reorder(a,
                   tk_join(&a->writer, tk_join(&a->writer, others, rows), TK_VALUES(depth.inner)));
  TK_EACH (loop, rows) tk_write_kind(a, loop, TK_UNROLL);
  tk_write_kind(a, depth.inner, TK_VECTORIZE);
  return true;
}

static void write_streamed(tk_author *a, tk_chain *chain) {
  tk_builder *b = &a->writer;
  int key = chain->key;
  tk_portion p = tk_few_rows(a->arena, chain, PACKED_ROWS,
                             tk_fitted(STREAMED_KEYS, tk_reduction_size(&chain->last)));
  int64_t parts = tk_min(tk_count_parts(chain, &p, MOST_WORKERS, LEAST_PART), MOST_PARTS);
  tk_plans ending = tk_write_online(a, chain, (tk_blocks_of_keys){p.of[key], parts});
  tk_portion_loops loops = tk_write_portion(a, chain, &p, parts);
  tk_write_reorder(a, tk_join(b, tk_join(b, loops.outer, TK_VALUES(loops.blocks)), loops.inner));
  MlirValue task = tk_write_fuse(a, loops.outer);
  tk_write_kind(a, task, TK_PARALLEL);
  tk_structure s = structure_within(a, loops.link, &p);
  write_row_by_row(a, &s, loops.inner);
  TK_EACH (link, chain->links)
    if (!tk_is_first_product(link) || !write_key_by_key(a, chain, link, loops.blocks))
      write_within(a, link, &p, loops.blocks);
  for (int i = 1; i < ending.count && task.ptr; i++)
    write_within(a, tk_own_link(a->arena, TK_AT(ending, i)->op), &(tk_portion){0}, task);
}

// --- Many rows -----------------------------------------------------------------------------------

// The loops of the last product at which the others stand.
typedef struct {
  MlirValue task, keys, rows;
} sites;

static const tk_blocking *tile_for(tk_author *a, const tk_chain *chain, tk_link link,
                                   int64_t keys) {
  int key = chain->key;
  if (!tk_is_first_product(link) || chain->last.stage.axis_count != key + 1) return NULL;
  return tk_choose_link(a, TK_PLANS(tk_plan_of_link(a, link)), tk_own_axis(link, chain->rows),
                        tk_own_axis(link, key), tk_own_axis(link, key), keys);
}

static void write_operands(tk_author *a, const tk_blocking *c, const tk_product_loops *loops,
                           tk_plan **rows, tk_plan **columns) {
  *columns = tk_write_packing(a, c, TK_COLUMNS, c->p->s.plan, loops);
  *rows = NULL;
  if (!c->sides[TK_ROWS].is_copied) return;
  *rows = tk_write_hoist(a, loops->sides[TK_COLUMNS], "local", "", "rows");
  tk_structure s = tk_structure_of(a->arena, a->target, *rows);
  tk_write_cpu_rule(a, &s, TK_NESTED);
}

// Returns the loops that a few `rows` take, in their order. The second finishes a tile.
static tk_values write_tiles(tk_author *a, const tk_blocking *c, const tk_product_loops *loops,
                             MlirValue rows) {
  tk_halves steps = tk_write_steps(a, c, loops), slivers[2];
  slivers[TK_ROWS] = tk_write_split(a, rows, c->sides[TK_ROWS].width);
  slivers[TK_COLUMNS] = tk_write_split(a, loops->sides[TK_COLUMNS], c->sides[TK_COLUMNS].width);
  return tk_join(&a->writer, TK_VALUES(slivers[TK_COLUMNS].outer, slivers[TK_ROWS].outer),
                 tk_write_tile(a, c, loops, steps, slivers));
}

// Scales and masks are applied as a tile of scores leaves the registers. Returns that tile's loop.
static MlirValue write_score_epilogue(tk_author *a, const tk_chain *chain, const tk_blocking *c,
                                      tk_link link, MlirValue at) {
  tk_plan *plan = tk_plan_of_link(a, link);
  tk_write_compute_at(a, plan, at);
  tk_values loops = tk_write_loops(a, plan);
  MlirValue keys = TK_AT(loops, tk_own_axis(link, chain->key));
  tk_halves i =
      tk_write_split(a, TK_AT(loops, tk_own_axis(link, chain->rows)), c->sides[TK_ROWS].width);
  tk_halves j = tk_write_split(a, keys, c->sides[TK_COLUMNS].width);
  tk_values order = {0};
  TK_EACH (loop, loops)
    if (loop_at != tk_own_axis(link, chain->rows) && !tk_same(loop, keys))
      TK_PUSH(a->arena, order, loop);
  tk_write_reorder(a, tk_join(&a->writer, order, TK_VALUES(j.outer, i.outer, i.inner, j.inner)));
  tk_write_kind(a, i.inner, TK_UNROLL);
  tk_write_kind(a, j.inner, TK_VECTORIZE);
  return i.outer;
}

static bool is_sole_reader(tk_arena *arena, tk_link reader, tk_link source) {
  TK_EACH (output, source.stage.outputs) {
    tk_ops loads = tk_accesses_of(arena, output);
    TK_EACH (load, loads)
      if (!tk_contains(reader.stage.op, load)) return false;
  }
  return true;
}

static void write_links(tk_author *a, const tk_chain *chain, const tk_portion *p, sites at) {
  int64_t keys = p->of[chain->key];
  for (int i = 0; i < chain->links.count; i++) {
    tk_link link = TK_AT(chain->links, i);
    const tk_blocking *c = tile_for(a, chain, link, keys);
    if (!c) {
      write_within(a, link, p, at.rows);
      continue;
    }
    tk_link next = TK_AT(chain->links, i + (i + 1 < chain->links.count));
    bool has_epilogue = next.stage.reduction == TK_ELEMENTWISE &&
                        next.stage.spatial_count == link.stage.spatial_count &&
                        is_sole_reader(a->arena, next, link);
    i += has_epilogue;
    tk_write_compute_at(a, c->p->s.plan,
                        has_epilogue ? write_score_epilogue(a, chain, c, next, at.rows) : at.rows);
    tk_product_loops loops = tk_write_product_loops(a, c, c->p->s.plan);
    tk_plan *queries, *panels;
    write_operands(a, c, &loops, &queries, &panels);
    if (panels) tk_write_compute_at(a, panels, at.keys);
    if (queries) tk_write_compute_at(a, queries, keys ? at.task : at.rows);
    tk_write_reorder(a, write_tiles(a, c, &loops, loops.sides[TK_ROWS]));
  }
}

static int64_t common_multiple(int64_t x, int64_t y) {
  int64_t multiple = x;
  while (multiple % y) multiple += x;
  return multiple;
}

// The rows' loop as tasks, and the passes through the stages within one. More rows share one
// packing of the keys, but under a sliding window all start at the first key that any needs.
static tk_values write_tasks(tk_author *a, const tk_chain *chain, MlirValue loop, int64_t rows,
                             MlirValue *passes) {
  const tk_online *online = chain->last.plan->online;
  bool is_masked = online && online->limits.stage.ptr, is_window = online && online->limits.firsts;
  tk_halves blocks = {.inner = loop}, dealt = {0};
  int64_t most = is_window ? WINDOW_ROWS : MOST_ROWS >> is_masked;
  if (online) blocks = tk_write_split_as(a, loop, tk_ceil_div(most, rows), "balanced");
  // A core takes a run of tasks, and under a causal mask each costs more than the one before.
  dealt.outer = blocks.outer;
  if (is_masked && !is_window) dealt = tk_write_split(a, blocks.outer, DEALT_TASKS);
  tk_halves shares = is_window ? (tk_halves){.inner = blocks.inner}
                               : tk_write_split_as(a, blocks.inner, 2, "spread");
  *passes = shares.inner;
  return tk_join(&a->writer, TK_VALUES(dealt.inner, dealt.outer, shares.outer), TK_NO_VALUES);
}

// The packed keys and values fill half of L2 at most.
static int64_t keys_in_block(tk_author *a, const tk_chain *chain) {
  int64_t width = chain->last.axes[chain->key - 1].extent, keys = MOST_KEYS;
  int64_t bytes = 2 * (width == TK_DYNAMIC ? USUAL_WIDTH : width) *
                  (a->target->vector_bytes / chain->last.lanes);
  while (keys > LEAST_KEYS && keys * bytes > a->target->cpu.cache_bytes[TK_L2] / 2) keys /= 2;
  return tk_fitted(keys, chain->last.axes[chain->key].extent);
}

static void write_tiled(tk_author *a, tk_chain *chain, const tk_blocking *first, int64_t keys) {
  tk_builder *b = &a->writer;
  int width = chain->key - 1;
  tk_plans ending =
      keys ? tk_write_online(a, chain, (tk_blocks_of_keys){keys, 1}) : tk_ending_of(a, chain);
  const tk_blocking *c =
      tk_choose_link(a, TK_PLANS(chain->last.plan), chain->rows, width, width + 1, keys);
  if (!c) longjmp(a->refused, 1);
  tk_portion p = {0};
  for (int axis = 0; axis < width; axis++) p.of[axis] = 1;
  int64_t step = common_multiple(first->sides[TK_ROWS].width, c->sides[TK_ROWS].width);
  p.of[chain->rows] = tk_ceil_div(FEW_ROWS, step) * step;
  p.of[width + 1] = keys;

  tk_product_loops loops = tk_write_product_loops(a, c, chain->last.plan);
  tk_plan *weights, *panels;
  write_operands(a, c, &loops, &weights, &panels);
  tk_halves few = tk_write_split(a, loops.sides[TK_ROWS], p.of[chain->rows]);
  MlirValue passes;
  tk_values tasks = write_tasks(a, chain, few.outer, p.of[chain->rows], &passes);
  tk_values inner = write_tiles(a, c, &loops, few.inner);
  tk_values outer = tk_join(b, loops.batch, tk_join(b, loops.others[0], loops.others[1]));
  outer = tk_join(b, outer, tasks);
  tk_write_reorder(a, tk_join(b, tk_join(b, outer, TK_VALUES(loops.blocks, passes)), inner));
  sites at = {tk_write_fuse(a, outer), loops.blocks, passes};
  if (!keys) at.keys = at.task;
  tk_write_kind(a, at.task, TK_PARALLEL);
  if (keys) tk_write_cache_write(a, chain->last.plan, TK_AT(inner, 1), "tile");
  if (panels) tk_write_compute_at(a, panels, at.keys);
  if (weights) tk_write_compute_at(a, weights, at.rows);
  if (keys)
    for (int i = 1; i < ending.count; i++)
      write_within(a, tk_own_link(a->arena, TK_AT(ending, i)->op), &(tk_portion){0}, at.task);
  else
    tk_write_tile_epilogues(a, c, ending, TK_AT(inner, 1));
  write_links(a, chain, &p, at);
}

void tk_write_cpu_chain(tk_author *a, tk_chain *chain) {
  int width = chain->key - 1;
  int64_t rows = chain->rows < 0 ? 1 : chain->last.axes[chain->rows].extent;
  int64_t keys = chain->can_run_online ? keys_in_block(a, chain) : 0;
  int64_t few = chain->has_softmax ? PACKED_ROWS : TK_FEW_ROWS;
  const tk_blocking *first =
      tk_is_shorter(rows, few) ? NULL : tile_for(a, chain, TK_AT(chain->links, 0), keys);
  if (!first ||
      !tk_can_be_link(a, TK_PLANS(chain->last.plan), chain->rows, width, width + 1, keys)) {
    if (chain->has_softmax) write_streamed(a, chain);
    return;
  }
  tk_chain copy;
  if (rows == TK_DYNAMIC && tk_write_chain_variant(a, chain, chain->has_softmax ? 2 : few, &copy) &&
      copy.has_softmax)
    write_streamed(a, &copy);
  write_tiled(a, chain, first, keys);
}
