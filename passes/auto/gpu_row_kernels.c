// Schedules stages that take the same rows in turn. Every stage deals a row out to the threads in
// the same way, with its loops unrolled, so --tk-keep-in-registers finds that a thread meets the
// same elements in each. For rows of 4096 f32:
//   %o, %row = tk.split %c by 4096        %row = 4 steps (unroll) of 256 threads of 4 lanes
// A row that is too long for that is read by each stage in a loop, and is left to the caches.
#include "base/integers.h"
#include "passes/auto/candidates.h"
#include "passes/auto/gpu_cost.h"
#include "passes/auto/gpu_rows.h"

enum {
  WORD_BYTES = 4,
  SECTOR_BYTES = 32,
  LINE_BYTES = 128,       // that neighbouring threads should read together
  OTHER_REGISTERS = 24,   // addresses, accumulators, and what one element's arithmetic takes
  MOST_HELD = 32,         // registers for the row: with the others, what the largest block allows
  CHEAP = 24,             // instructions for an element: so few that more kernels add little code
  CODE_FOR_A_STAGE = 30,  // its addresses, shuffles and barrier
  ROUNDS_OF_WORK = 1 << 17,  // elements: a few times what a core holds
  LOOPED_BY_WARP = 64,       // elements for each lane
  MOST_UNROLLED = 1024,      // instructions, in each of several variants
  LENGTH_RATIO = 8,          // from one kernel's longest row to the next one's
};

// What the stages do for each element of a row.
typedef struct {
  const tk_target *target;
  tk_row_group group;
  int axis_count;  // of the first stage
  int64_t lanes;
  int64_t held;                           // registers that stay from one stage to a later one
  int64_t reductions, cost;               // of all the stages
  int64_t read, reread, written, widest;  // bytes
} work;

typedef struct {
  const work *w;
  int64_t rows, threads;  // in a block, and for each row
  int64_t steps, lanes;   // of a thread. With no steps, it takes a row of any length in a loop.
} shape;

// --- The work ------------------------------------------------------------------------------------

static bool is_along_row(tk_arena *arena, const tk_stage *stage, MlirOperation load, int row_axes) {
  bool moves[2] = {0};
  for (int axis = 0; axis < stage->axis_count; axis++)
    moves[axis >= row_axes] |= tk_depends_on(arena, tk_result(load, 0), tk_axis_index(stage, axis));
  return moves[0] && moves[1];
}

// `seen` are the buffers that earlier stages have touched, and `again` those that two have.
static void add_stage(tk_author *a, work *w, const tk_structure *s, tk_values *seen,
                      tk_values *again) {
  int last = s->stage.axis_count - 1, earlier = seen->count;
  w->lanes = tk_min(w->lanes, tk_lanes_along(a, s, last));
  while (s->axes[last].extent != TK_DYNAMIC && s->axes[last].extent % w->lanes) w->lanes /= 2;
  w->reductions += tk_reduces(s);
  TK_EACH_OP (op, tk_body(s->stage.op))
    if (tk_result_count(op) &&
        tk_depends_on(a->arena, tk_result(op, 0), tk_axis_index(&s->stage, last)))
      w->cost += tk_cost_of(a->arena, op);
  TK_EACH (output, s->stage.outputs)
    w->written += tk_reduces(s) ? 0 : tk_byte_size(tk_element_type(output));
  tk_ops loads = tk_collect(a->arena, s->stage.op, "memref.load");
  TK_EACH (load, loads) {
    MlirValue buffer = tk_operand(load, 0);
    int64_t bytes = tk_byte_size(tk_element_type(buffer));
    int at = tk_position(*seen, buffer);
    if (at >= earlier || !is_along_row(a->arena, &s->stage, load, w->group.row_axes)) continue;
    w->widest = tk_max(w->widest, bytes);
    *(at < 0 ? &w->read : &w->reread) += bytes;
    if (at >= 0 && tk_position(*again, buffer) < 0) w->held += tk_ceil_div(bytes, WORD_BYTES);
    tk_values *list = at < 0 ? seen : again;
    TK_PUSH(a->arena, *list, buffer);
  }
  TK_EACH (output, s->stage.outputs) TK_PUSH(a->arena, *seen, output);
}

static const work *work_of(tk_author *a, tk_row_group g) {
  work *w = TK_NEW(a->arena, work, 1);
  *w = (work){a->target, g, tk_stage_of(a->arena, TK_AT(g.stages, 0)->op).axis_count, TK_MAX_LANES};
  tk_values seen = {0}, again = {0};
  TK_EACH (plan, g.stages) {
    tk_structure s = tk_structure_of(a->arena, a->target, plan);
    if (s.stage.axis_count > g.row_axes) add_stage(a, w, &s, &seen, &again);
  }
  w->held = tk_max(w->held, 1);
  return w;
}

// --- Counting ------------------------------------------------------------------------------------

static tk_gpu_block block_of(const shape *s) {
  int64_t elements = s->lanes * (s->steps ? s->steps : TK_IN_FLIGHT);
  return (tk_gpu_block){s->rows * s->threads, OTHER_REGISTERS + elements * s->w->held};
}

// `rows` are along the last axis that picks one, which a block may take several of.
static tk_cost cost_of(const shape *s, double others, int64_t rows, int64_t length) {
  const work *w = s->w;
  int64_t steps = s->steps ? s->steps : tk_ceil_div(length, s->threads * s->lanes);
  double elements = (double)(steps * s->lanes), all = others * (double)rows * (double)length;
  double levels = 63 - __builtin_clzll((uint64_t)s->threads), reductions = (double)w->reductions;
  double read = (double)w->read, reread = s->steps ? 0 : (double)w->reread;
  double busy = tk_smaller(elements, (double)length / (double)s->threads);
  tk_gpu_counts counts = {
      .block = block_of(s),
      .blocks = others * (double)tk_ceil_div(rows, s->rows),
      .instructions = elements * (double)w->cost + reductions * (CODE_FOR_A_STAGE + 2 * levels),
      .shared = reductions * levels * WORD_BYTES,
      .loaded = busy * (read + reread),
      .stored = busy * (double)w->written,
      .in_flight = read * (s->steps ? elements : (double)(s->lanes * TK_IN_FLIGHT)),
      .barriers = s->threads > w->target->warp_threads ? reductions : 0,
  };
  double at_once = w->target->gpu->cores * (double)tk_resident_blocks(w->target->gpu, counts.block);
  counts.memory_bytes =
      all * (double)w->written +
      tk_bytes_from_memory(w->target, all * read, 1 + reread / tk_larger(read, 1),
                           tk_smaller(at_once, counts.blocks) * (double)length * read);
  return tk_cost_of_gpu_launch(w->target, &counts);
}

static tk_cost count_shape(const void *choices, const int64_t *extents) {
  const shape *s = choices;
  int last = s->w->group.row_axes - 1;
  double others = 1;
  int64_t length = 1;
  for (int axis = 0; axis < last; axis++) others *= (double)extents[axis];
  for (int axis = last + 1; axis < s->w->axis_count; axis++)
    length = tk_saturating_mul(length, extents[axis]);
  return cost_of(s, others, extents[last], tk_min(length, INT32_MAX));
}

// --- Writing -------------------------------------------------------------------------------------

// Returns the loop over the groups of rows that a block takes.
static MlirValue deal_rows(tk_author *a, const shape *s, const tk_structure *stage) {
  tk_values loops = tk_write_loops(a, stage->plan);
  tk_values rows = tk_slice_of_loops(loops, 0, s->w->group.row_axes);
  if (s->rows > 1) {
    tk_halves down = tk_write_split(a, TK_AT(rows, rows.count - 1), s->rows);
    tk_write_kind(a, down.inner, TK_THREAD_Y);
    TK_AT(rows, rows.count - 1) = down.outer;
  }
  MlirValue row = tk_write_fuse(a, tk_slice_of_loops(loops, rows.count, loops.count));
  if (s->steps) row = tk_write_split(a, row, s->steps * s->threads * s->lanes).inner;
  tk_write_deal(a, row, tk_max(s->steps, 1), s->threads, s->lanes);
  return stage->plan->at ? (MlirValue){0} : tk_write_fuse(a, rows);
}

// For a stage with one element for each row. Spread over all of the block's threads, as it would be
// by default, it would seem to read that many rows, and the stages before it would compute them.
static void deal_results(tk_author *a, const shape *s, const tk_plan *plan) {
  tk_values loops = tk_write_loops(a, plan);
  tk_halves down = tk_write_split(a, TK_AT(loops, loops.count - 1), s->rows);
  tk_write_kind(a, down.inner, TK_THREAD_Y);
}

static void write_shape(const void *choices, tk_author *a, tk_plans stages) {
  const shape *s = choices;
  int leader = s->w->group.is_led_by_first ? 0 : stages.count - 1;
  tk_structure leading = tk_structure_of(a->arena, a->target, TK_AT(stages, leader));
  MlirValue blocks = deal_rows(a, s, &leading);
  tk_write_kind(a, blocks, TK_BLOCK_X);
  for (int i = 0; i < stages.count; i++) {
    if (i == leader) continue;
    tk_write_compute_at(a, TK_AT(stages, i), blocks);
    tk_structure stage = tk_structure_of(a->arena, a->target, TK_AT(stages, i));
    if (stage.stage.axis_count > s->w->group.row_axes)
      deal_rows(a, s, &stage);
    else
      deal_results(a, s, stage.plan);
  }
}

// --- The candidates ------------------------------------------------------------------------------

typedef TK_LIST(shape) shapes;

static int64_t most_threads(const tk_target *target) {
  return target->warp_threads ? target->max_threads : target->block_threads;
}

static bool fills_core(const shape *s) {
  const tk_gpu *gpu = s->w->target->gpu;
  return tk_resident_blocks(gpu, block_of(s)) * block_of(s).threads * 8 >=
         gpu->threads * INT64_C(5);
}

// The shapes that hold rows of this length, with up to `most` elements in a thread. If some leave
// room for five eighths of a core's threads, just those: a block loads, computes and stores in
// turn, and only other blocks can fill its gaps.
static shapes holding(tk_arena *arena, const work *w, int64_t length, int64_t lanes, int64_t most) {
  shapes all = {0}, filling = {0};
  for (int64_t threads = 1; threads <= most_threads(w->target); threads *= 2) {
    int64_t steps = tk_max(tk_ceil_div(length, threads * lanes), 1);
    bool is_coalesced = steps == 1 || threads >= TK_USUAL_WARP ||
                        length * w->widest <= SECTOR_BYTES ||
                        threads * lanes * w->widest >= LINE_BYTES;
    if (steps * lanes > most || !is_coalesced) continue;
    int64_t most_rows = threads <= tk_warp_of(w->target) ? w->target->block_threads / threads : 1;
    for (int64_t rows = 1; rows <= most_rows; rows *= 2) {
      shape s = {w, rows, threads, steps, lanes};
      TK_PUSH(arena, all, s);
      if (fills_core(&s)) TK_PUSH(arena, filling, s);
    }
    if (steps == 1) break;
  }
  return filling.count ? filling : all;
}

static void write_best_of(tk_author *a, tk_plans stages, shapes all) {
  tk_problem *p = tk_open_problem(a, stages);
  p->most_variants = 1;
  for (int i = 0; i < all.count; i++)
    tk_add_candidate(p, (tk_candidate){&TK_AT(all, i), count_shape, write_shape});
  tk_write_best(p);
}

static shapes looping(tk_arena *arena, const work *w, int64_t lanes) {
  shapes all = {0};
  for (int64_t threads = w->target->block_threads; threads <= most_threads(w->target); threads *= 2)
    TK_PUSH(arena, all, (shape){w, 1, threads, 0, lanes});
  return all;
}

// --- Lengths that only the call knows ------------------------------------------------------------

// For rows of that length, and enough of them to give each core a few rounds of blocks.
static shape best_for(shapes all, int64_t length) {
  shape best = TK_AT(all, 0);
  length = tk_min(length, ROUNDS_OF_WORK / 2);
  int64_t rows = best.w->target->gpu->cores * tk_ceil_div(ROUNDS_OF_WORK, length);
  TK_EACH (s, all)
    if (cost_of(&s, 1, rows, length).cycles < cost_of(&best, 1, rows, length).cycles) best = s;
  return best;
}

static void write_variant(tk_author *a, const work *w, shapes all, int64_t length) {
  if (all.count == 0) return;
  shape best = best_for(all, length);
  tk_axis_set along = tk_axes_between(w->group.row_axes, w->axis_count);
  write_shape(&best, a, tk_write_aligned_variant(a, w->group.stages, along, length + 1));
}

// A warp's worth, and then longer rows as far as `most` threads hold them.
static void write_ladder(tk_author *a, const work *w, int64_t lanes, int64_t most) {
  int64_t each = tk_max(MOST_HELD / 2 / w->held / lanes, 1) * lanes;
  while (each >= 2 * lanes && each * w->cost > MOST_UNROLLED) each = each / lanes / 2 * lanes;
  for (int64_t threads = TK_USUAL_WARP;; threads = tk_min(threads * LENGTH_RATIO, most)) {
    shapes all = holding(a->arena, w, threads * each, lanes, each);
    shape halved = {w, 1, 2 * threads, each / lanes / 2, lanes};  // and so half as much code
    if (threads == TK_USUAL_WARP && w->cost > CHEAP && halved.steps) all = (shapes){&halved, 1, 0};
    write_variant(a, w, all, threads * each);
    if (threads == most) break;
  }
  // Where blocks are small, a thread holds more instead.
  if (lanes > 1 && !w->target->warp_threads)
    write_variant(a, w, holding(a->arena, w, 2 * most * each, lanes, 2 * each), 2 * most * each);
}

// Rows that are not aligned pass by the variants with vectors. They get a ladder of their own if
// its code is short, and otherwise loops.
static void write_variants(tk_author *a, const work *w) {
  const tk_target *target = w->target;
  write_ladder(a, w, w->lanes, most_threads(target));
  if (w->lanes > 1) {
    int64_t warp = tk_warp_of(target);
    shape in_warps = {w, target->block_threads / warp, warp, 0, 1};
    write_variant(a, w, looping(a->arena, w, w->lanes), INT32_MAX);
    if (w->cost <= CHEAP)
      write_ladder(a, w, 1, target->block_threads);
    else
      write_variant(a, w, (shapes){&in_warps, 1, 0}, warp * LOOPED_BY_WARP);
  }
  int64_t threads = tk_max(most_threads(target) / 2, target->block_threads);
  write_shape(&(shape){w, 1, threads, 0, 1}, a, w->group.stages);
}

void tk_write_row_kernels(tk_author *a, tk_row_group g) {
  const work *w = work_of(a, g);
  tk_structure first = tk_structure_of(a->arena, a->target, TK_AT(g.stages, 0));
  int64_t length = tk_extent_product(&first, g.row_axes, w->axis_count);
  if (length == TK_DYNAMIC) {
    write_variants(a, w);
    return;
  }
  shapes all = holding(a->arena, w, length, w->lanes, MOST_HELD / w->held);
  write_best_of(a, g.stages, all.count ? all : looping(a->arena, w, w->lanes));
}
