// Lists, counts and writes the tiles of a quantized product. Each decodes a few vectors of weights,
// and multiplies each by a few rows.
//   parallel: runs of tiles;  rows;  K blocks;  the tiles of the run;  the block's digits;  the
//   tile
// A run's accumulators wait in L1 between K blocks. For [N, K] weights that keeps the rows' block
// in L1 too. [K, N] weights are then read in whole lines, and not down a column.
#include "passes/auto/cpu_quantized.h"

#include "base/integers.h"
#include "passes/auto/cpu_nest.h"
#include "passes/auto/rules.h"
#include "passes/schedule/hoist.h"

#include <math.h>

enum {
  MOST_ROWS = 8,
  MOST_COLUMNS = 4,
  DECODING_REGISTERS = 4,  // for constants and temporaries
  MOST_SELECTED = 16,      // copies of the tile that selectors make
  UNROLLED_VECTORS = 4,    // along the depth
  ROWS_IN_BLOCK = 32,      // of [K, N] weights
  LEAST_DEPTH = 256,
  LEAST_COLUMNS = 64,  // of the calls that variants are made for
  FOLD_CYCLES = 40,    // that a tile takes to start and to end, besides its results
};

typedef struct {
  const tk_quantized *q;
  int64_t height;
  int64_t width;  // columns, or for [K, N] loads of them
  int64_t run;    // of tiles
} choices;

static bool runs_along_depth(const tk_quantized *q) {
  return q->lanes_axis >= q->s.stage.spatial_count;
}

// Those that one row of the tile has.
static int64_t accumulators(const choices *c) {
  return c->width * (runs_along_depth(c->q) ? 1 : c->q->phases);
}

// The vectors of weights that one accumulator takes in a K block. The rows fill half of L1.
static int64_t steps_in_block(const choices *c) {
  if (c->run == 1) return INT64_MAX;
  if (!runs_along_depth(c->q)) return ROWS_IN_BLOCK;
  int64_t steps = c->q->target->cpu.cache_bytes[TK_L1] / 2 / (4 * c->q->lanes * c->height);
  return tk_power_of_two_above(steps + 1) / 2;
}

// --- Counting ------------------------------------------------------------------------------------

static tk_cost count(const void *own, const int64_t *extents) {
  const choices *c = own;
  const tk_quantized *q = c->q;
  const tk_core *core = q->target->cpu.core;
  double rows = 1, depth = 1, batch = 1, columns = (double)extents[q->column];
  for (int axis = 0; axis < q->s.stage.axis_count; axis++)
    if (axis != q->column)
      *(axis >= q->s.stage.spatial_count ? &depth
        : q->rows >> axis & 1            ? &rows
                                         : &batch) *= (double)extents[axis];
  bool along_depth = runs_along_depth(q);
  double height = (double)c->height, held = (double)accumulators(c), lanes = (double)q->lanes;
  double across = held * (along_depth ? 1 : lanes), strips = tk_round_up(rows / height);
  double panels = batch * tk_round_up(columns / across), tiles = panels * strips;
  double steps = tiles * (along_depth ? tk_round_up(depth / lanes) : depth);
  // Only multiplications need the pipes for arithmetic.
  double each = tk_larger(height + 1, (height + q->work + 1) * core->arithmetic / core->pipes);
  tk_counts counts = {.arithmetic = steps * held * each,
                      .loads = steps * (held + height),
                      .scalar = steps * (1 + held),
                      .chain = steps * core->latency,
                      .stalls = tiles * (FOLD_CYCLES + 2 * height * held),
                      .tasks = tk_round_up(panels / (double)c->run)};
  double weights = batch * columns * depth * q->bytes, shared = rows * depth * 4;
  double run = tk_smaller((double)c->run * across, columns);
  double blocks = c->run > 1 ? tk_larger(steps / (double)steps_in_block(c), tiles) : 0;
  counts.stores = blocks * held * height;
  counts.stalls += blocks * FOLD_CYCLES / 2;
  tk_count_stream(q->target, &counts, 2 * counts.stores * q->target->vector_bytes,
                  2 * (double)c->run * held * height * q->target->vector_bytes);
  tk_count_stream(q->target, &counts, counts.tasks * shared, shared);
  double in_order = !along_depth ? run
                    : c->run > 1 ? tk_smaller((double)steps_in_block(c) * lanes, depth)
                                 : depth;
  for (int level = 0; level < TK_CACHE_LEVELS; level++) {
    double room = tk_room_in(q->target, level), times = run * depth * q->bytes > room ? strips : 1;
    if (weights > room) tk_count_fills(&counts, level, times * weights, in_order * q->bytes, false);
  }
  double copied = batch * shared / q->target->vector_bytes;
  tk_counts copy = {.loads = copied, .stores = copied, .shuffles = copied, .tasks = rows};
  tk_count_stream(q->target, &copy, 2 * shared, 2 * shared);
  return tk_add_costs(tk_cost_of_launch(q->target, &counts),
                      q->copies_rows ? tk_cost_of_launch(q->target, &copy) : (tk_cost){0});
}

// --- Writing -------------------------------------------------------------------------------------

// Puts the rows and phases of one K block in different sets of L1.
static int64_t padding_of_rows(const choices *c) {
  const tk_quantized *q = c->q;
  if (c->run == 1 || !runs_along_depth(q)) return 0;
  int64_t block = tk_max(steps_in_block(c) * q->lanes / q->phases, TK_LINE_BYTES / 4);
  int64_t extent = q->s.axes[q->lanes_axis].extent;
  if (tk_is_shorter(extent, block * q->phases)) return 0;  // it is one of several
  return extent != TK_DYNAMIC && (extent / q->phases + block) % (2 * block) == 0 ? 0 : block;
}

// The lanes' axis goes last, after its phase.
static void write_copy_of_rows(tk_author *a, const choices *c, tk_plan *plan, MlirValue column) {
  const tk_quantized *q = c->q;
  tk_stage stage = tk_stage_of(a->arena, plan->op);
  tk_invariants rows = tk_invariants_of(a->arena, &stage, tk_only(q->column));
  if (rows.values.count == 0) return;
  tk_loops dimensions = tk_fused_dimensions(a->arena, plan, &rows);
  int last = tk_loop_position(dimensions, TK_AT(plan->axes, q->lanes_axis));
  tk_plan *copy = tk_write_hoist(a, column, "global", "fused", "rows");
  tk_integers tile = {0}, order = {0};
  for (int64_t d = 0; d < dimensions.count; d++) {
    TK_PUSH(a->arena, tile, d == last ? q->phases : 1);
    if (d != last) TK_PUSH(a->arena, order, 2 * d);
    TK_PUSH(a->arena, order, 2 * d + 1);
  }
  TK_PUSH(a->arena, order, 2 * (int64_t)last);
  if (last < 0 || (q->phases == 1 && last == dimensions.count - 1)) {
    tk_write_rule(a, copy);
    return;
  }
  tk_write_tiled_layout(a, copy, tile, order, padding_of_rows(c));
  tk_values loops = tk_write_loops(a, copy), inner = {0}, outer = {0};
  TK_EACH (loop, loops) {
    int axis = tk_loop_position(plan->axes, TK_AT(dimensions, loop_at));
    bool is_selector = false;
    TK_EACH (d, q->digits) is_selector |= d.axis == axis && d.unit == 1 && d.stride == 0;
    is_selector &= tk_is_shorter(q->s.axes[axis].extent, MOST_SELECTED);
    if (loop_at != last) TK_PUSH(a->arena, *(is_selector ? &inner : &outer), loop);
  }
  tk_halves phases = {TK_AT(loops, last)};
  if (q->phases > 1) phases = tk_write_split(a, phases.outer, q->phases);
  tk_halves lanes = tk_write_split(a, phases.outer, q->lanes);
  TK_PUSH(a->arena, outer, lanes.outer);
  TK_PUSH(a->arena, inner, phases.inner);
  tk_write_reorder(a,
                   tk_join(&a->writer, tk_join(&a->writer, outer, inner), TK_VALUES(lanes.inner)));
  TK_EACH (loop, inner) tk_write_kind(a, loop, TK_UNROLL);
  tk_write_kind(a, lanes.inner, TK_VECTORIZE);
  tk_write_kind(a, TK_AT(outer, 0), TK_PARALLEL);
}

typedef struct {
  tk_digit digit;
  MlirValue loop;
} digit_loop;

// The loops of the reduction, from the outside in.
typedef struct {
  tk_values blocks, steps, unrolled;
  MlirValue lanes;
} depth_loops;

static depth_loops write_digits(tk_author *a, const choices *c, tk_values axes) {
  const tk_quantized *q = c->q;
  depth_loops made = {0};
  TK_LIST(digit_loop) moving = {0};  // by their strides, the least first
  tk_values selectors = {0};
  int64_t copies = 1;
  TK_EACH (d, q->digits) {
    bool is_highest = d_at + 1 == q->digits.count || TK_AT(q->digits, d_at + 1).axis != d.axis;
    tk_halves halves = {.inner = TK_AT(axes, d.axis)};
    if (!is_highest) halves = tk_write_split(a, halves.inner, d.trips);
    TK_AT(axes, d.axis) = halves.outer;
    if (tk_is_lanes_digit(q, d)) {
      made.lanes = halves.inner;
    } else if ((d.stride == 0 || d.trips == 1) &&
               tk_is_shorter(d.trips, MOST_SELECTED / copies + 1)) {
      copies *= d.trips;
      TK_PUSH(a->arena, selectors, halves.inner);
    } else {
      int at = moving.count;
      TK_PUSH(a->arena, moving, (digit_loop){0});
      for (; at > 0 && TK_AT(moving, at - 1).digit.stride > d.stride; at--)
        TK_AT(moving, at) = TK_AT(moving, at - 1);
      TK_AT(moving, at) = (digit_loop){d, halves.inner};
    }
  }
  made.unrolled = selectors;
  TK_EACH (m, moving) {
    int64_t trips = m.digit.trips;
    bool unrolls = !made.steps.count && tk_is_shorter(trips, UNROLLED_VECTORS / copies + 1);
    int64_t room = made.blocks.count ? 0 : steps_in_block(c) / copies;
    tk_halves halves = {.inner = m.loop};
    if (c->run > 1 && !tk_is_shorter(trips, room + 1))
      halves = room > 1 ? tk_write_split(a, m.loop, room) : (tk_halves){m.loop};
    tk_values *list = unrolls ? &made.unrolled : &made.steps;
    if (halves.inner.ptr) *list = tk_join(&a->writer, TK_VALUES(halves.inner), *list);
    if (halves.outer.ptr) made.blocks = tk_join(&a->writer, TK_VALUES(halves.outer), made.blocks);
    if (trips != TK_DYNAMIC) copies = tk_saturating_mul(copies, trips);
  }
  return made;
}

static tk_halves split_unless_one(tk_author *a, MlirValue loop, int64_t factor) {
  return factor > 1 ? tk_write_split(a, loop, factor) : (tk_halves){loop};
}

static void write(const void *own, tk_author *a, tk_plans stages) {
  const choices *c = own;
  const tk_quantized *q = c->q;
  tk_builder *b = &a->writer;
  tk_plan *plan = TK_AT(stages, 0);
  tk_values axes = tk_write_loops(a, plan), batch = {0}, rows = {0};
  if (q->copies_rows && a->may_place) write_copy_of_rows(a, c, plan, TK_AT(axes, q->column));
  for (int axis = 0; axis < q->s.stage.spatial_count; axis++)
    if (axis != q->column)
      TK_PUSH(a->arena, *(q->rows >> axis & 1 ? &rows : &batch), TK_AT(axes, axis));
  tk_halves phases = {TK_AT(axes, q->column)}, lanes = phases, run = {0};
  tk_write_reorder(a, tk_join(b, tk_join(b, batch, TK_VALUES(phases.outer)), rows));
  tk_halves strips = split_unless_one(a, tk_write_fuse(a, rows), c->height);
  depth_loops depth = write_digits(a, c, axes);
  if (!runs_along_depth(q)) {
    phases = split_unless_one(a, phases.outer, q->phases);
    lanes = tk_write_split(a, phases.outer, q->lanes);
    depth.lanes = lanes.inner;
  }
  tk_halves panels = split_unless_one(a, lanes.outer, c->width);
  if (c->run > 1) run = tk_write_split(a, panels.outer, c->run), panels.outer = run.outer;

  // The shorter side of the tile stays in registers while the other passes.
  tk_values tile = c->height <= accumulators(c)
                       ? TK_VALUES(panels.inner, phases.inner, strips.inner)
                       : TK_VALUES(strips.inner, panels.inner, phases.inner);
  tk_values unrolled = tk_join(b, depth.unrolled, tile);
  tk_values order =
      tk_join(b, tk_join(b, batch, TK_VALUES(panels.outer, strips.outer)), depth.blocks);
  order = tk_join(b, tk_join(b, order, TK_VALUES(run.inner)), depth.steps);
  tk_write_reorder(a, tk_join(b, tk_join(b, order, unrolled), TK_VALUES(depth.lanes)));
  tk_write_kind(a, tk_write_fuse(a, batch), TK_PARALLEL);
  tk_write_kind(a, panels.outer, TK_PARALLEL);
  TK_EACH (loop, unrolled) tk_write_kind(a, loop, TK_UNROLL);
  tk_write_kind(a, depth.lanes, TK_VECTORIZE);
  for (int i = 1; i < stages.count; i++) tk_write_rule(a, TK_AT(stages, i));
}

// --- Listing -------------------------------------------------------------------------------------

static void add(tk_problem *p, choices c) {
  choices *kept = TK_NEW(p->a->arena, choices, 1);
  *kept = c;
  tk_add_candidate(p, (tk_candidate){kept, count, write});
}

// Each column also holds a scale.
static bool fits_registers(const choices *c) {
  int64_t held = accumulators(c);
  return (c->height + 1) * held + tk_min(c->height, held) + DECODING_REGISTERS <=
         c->q->target->baseline->vector_registers;
}

// Weights are quantized because they are large, and the commonest call decodes one token.
static void favour_usual_calls(tk_problem *p, const tk_quantized *q) {
  int count = q->s.stage.axis_count;
  TK_EACH (shape, p->shapes) {
    int64_t *usual = TK_NEW(p->a->arena, int64_t, count), depth = 1;
    for (int axis = count - 1; axis >= 0; axis--) {
      bool reduces = axis >= q->s.stage.spatial_count;
      usual[axis] = shape[axis];
      if (q->s.axes[axis].extent == TK_DYNAMIC) {
        if (reduces) usual[axis] = tk_max(shape[axis], LEAST_DEPTH / depth);
        if (axis == q->column) usual[axis] = tk_max(shape[axis], LEAST_COLUMNS);
        if (q->rows >> axis & 1 && shape_at % 3 == 0) usual[axis] = 1;
      }
      if (reduces) depth = tk_saturating_mul(depth, usual[axis]);
    }
    TK_AT(p->shapes, shape_at) = usual;
  }
}

bool tk_add_cpu_quantized(tk_problem *p) {
  const tk_quantized *q = tk_open_quantized(p->a, &p->s);
  if (!q) return false;
  if (!p->a->wish) favour_usual_calls(p, q);
  if (q->rows & (q->rows - 1)) TK_PUSH(p->a->arena, p->deciders, q->rows);
  for (int64_t height = 1; height <= (q->rows ? MOST_ROWS : 1); height++)
    for (int64_t width = 1; width <= MOST_COLUMNS; width++) {
      choices c = {q, height, width, 1};
      if (height * width > 1 && !fits_registers(&c)) continue;
      bool along_depth = runs_along_depth(q);
      if (along_depth) add(p, c);
      int64_t least = along_depth ? 8 : 128,
              across = accumulators(&c) * (along_depth ? 1 : q->lanes);
      for (int64_t columns = least; columns <= (along_depth ? 2 : 16) * least; columns *= 2) {
        c.run = tk_max(columns / across, 2);
        if (columns == least || !tk_is_shorter(q->s.axes[q->column].extent, columns)) add(p, c);
      }
    }
  return true;
}
