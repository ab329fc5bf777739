// Lists the candidates for a blocked product, in three rounds. Each varies the front runners of the
// one before:
//   1. which axes are the rows, the columns and the depth, and what is copied so that they can be;
//   2. the register tile, which side stays in L2, and where each is packed;
//   3. the lengths of the blocks, and split-K.
#include "base/integers.h"
#include "passes/auto/cpu_products.h"
#include "passes/auto/cpu_quantized.h"
#include "passes/auto/cpu_tilings.h"

#include <math.h>

enum {
  MOST_VECTORS = 5,
  MOST_ROWS = 14,
  USUAL_WINDOW = 3,
  USUAL_LENGTH = 8,  // of a dynamic group of the depth, beside the main one
  LEAST_K_BLOCK = 8,
  FEW_STREAMS = 16,  // a K block that the prefetchers can follow through unpacked columns
  MOST_PARTS = 32,
  LEAST_PART = 128,    // steps of split-K
  MOST_LINK_ROWS = 8,  // a chain's blocks are a multiple of both its tiles' rows
};

typedef struct {
  tk_arena *arena;
  const tk_product *p;
  tk_problem round;  // its candidates are this round's
  tk_candidates for_tuner;
} lister;

// --- Blocks --------------------------------------------------------------------------------------

static int64_t likely_length(const tk_product *p, tk_integers group, int64_t usual) {
  int64_t length = 1;
  TK_EACH (axis, group) {
    tk_axis_use use = p->s.axes[axis];
    int64_t guess = use.in_window ? USUAL_WINDOW : usual;
    length = tk_saturating_mul(length, use.extent == TK_DYNAMIC ? guess : tk_max(use.extent, 1));
  }
  return length;
}

static int64_t window_of(const tk_blocking *c) {
  int64_t window = 1;
  TK_EACH (group, c->depth)
    if (group_at != c->main)
      window = tk_saturating_mul(window, likely_length(c->p, group, USUAL_LENGTH));
  return window;
}

// In elements. The other half is for the slivers that pass, and their results.
static int64_t half_of_l2(const tk_blocking *c) {
  return c->p->target->cpu.cache_bytes[TK_L2] / 2 / c->sides[c->blocked].factor->bytes;
}

// Each pass reads and writes the results, and each block reads the other side, which is easier to
// prefetch. So a block is four times as deep as it is wide.
static int64_t balanced_k_block(const tk_blocking *c) {
  return tk_max((int64_t)sqrt(4 * (double)half_of_l2(c)) / window_of(c), LEAST_K_BLOCK);
}

// `steps` of the main group are what the block is sized for. Unpacked windows overlap.
static void set_blocks(tk_blocking *c, int64_t steps, bool has_k_blocks) {
  const tk_side *blocked = &c->sides[c->blocked];
  int64_t depth = likely_length(c->p, TK_AT(c->depth, c->main), INT32_MAX);
  c->k_block = has_k_blocks && depth > steps ? steps : 0;
  steps = tk_ceil_div(depth, tk_ceil_div(depth, steps));
  if (!blocked->factor->has_windows || blocked->packing != TK_UNPACKED)
    steps = tk_saturating_mul(steps, window_of(c));
  c->block = tk_max(half_of_l2(c) / steps / blocked->width, 1);
}

// --- Adding --------------------------------------------------------------------------------------

// Each row in place takes a pointer. It may take a way of one set of L1 too, if a call makes its
// pitch a multiple of a page, and the panels need a way as well.
static int64_t most_in_place(const tk_blocking *c) {
  const tk_product *p = c->p;
  bool is_matrix = !p->factors[0].has_windows && !p->factors[1].has_windows;
  int64_t pointers = p->target->baseline->address_registers;
  if (!p->is_sampled || !is_matrix || c->sides[TK_ROWS].lie.step >= 0) return pointers;
  return tk_min(pointers, p->target->cpu.cache_bytes[TK_L1] / TK_PAGE_BYTES - 1);
}

static bool can_read_in_place(const tk_blocking *c, int side) {
  const tk_side *own = &c->sides[side];
  if ((own->factor->is_guarded && !own->is_copied) || own->lie.depth_breaks) return false;
  if (side == TK_COLUMNS) return !own->lie.breaks && own->lie.step >= 1 && own->lie.step <= 2;
  // With a window inside their run, each step would need a line for every row and every tap.
  bool is_scattered =
      own->lie.along == c->main && c->main < c->depth.count - 1 &&
      !tk_is_shorter(tk_extent_of_group(c->p, TK_AT(c->depth, c->main)), LEAST_K_BLOCK);
  return own->width <= most_in_place(c) && !is_scattered;
}

static void add(lister *l, tk_blocking c) {
  for (int side = 0; side < 2; side++) {
    if (c.sides[side].packing == TK_UNPACKED && !can_read_in_place(&c, side)) return;
    if (c.sides[side].packing == TK_PACKED_WHOLE && c.sides[side].factor->stays_narrow) return;
  }
  const tk_blocking *kept = tk_keep_blocking(l->arena, &c);
  tk_add_candidate(&l->round, (tk_candidate){kept, tk_count_blocking, tk_write_blocking});
}

// The tuner gets them all.
static tk_candidates end_round(lister *l) {
  tk_candidates best = tk_front_runners(&l->round, 0);
  if (l->round.a->wish)
    TK_EACH (candidate, l->round.candidates) TK_PUSH(l->arena, l->for_tuner, candidate);
  l->round.candidates = (tk_candidates){0};
  return best;
}

// --- Tiles ---------------------------------------------------------------------------------------

// One register holds each vector of the panel, and one the row's element. With none to spare, LLVM
// spills wherever the hot loop has copies for tails. With one vector it loads many rows ahead.
static int64_t most_rows(const tk_product *p, int64_t vectors, bool has_tails) {
  const tk_baseline *baseline = p->target->baseline;
  int64_t free =
      baseline->vector_registers - vectors - 1 - (has_tails || !baseline->has_fma || p->adds_apart);
  if (vectors == 1) free = baseline->vector_registers * 5 / 8;
  return tk_min(free / vectors / p->s.stage.outputs.count, MOST_ROWS);
}

static bool has_tails(const tk_blocking *c) {
  for (int side = 0; side < 2; side++) {
    int64_t extent = tk_extent_of_group(c->p, c->sides[side].axes);
    if (extent == TK_DYNAMIC || extent % c->sides[side].width) return true;
  }
  return false;
}

// A static side gets as many slivers as the size would give it, and no more padding than it must.
static bool set_tile(tk_blocking *c, int64_t rows, int64_t vectors) {
  int64_t lanes = c->p->s.lanes, sizes[] = {rows, vectors};
  for (int side = 0; side < 2; side++) {
    int64_t extent = tk_extent_of_group(c->p, c->sides[side].axes), unit = side ? lanes : 1;
    if (sizes[side] < 1) return false;
    if (extent != TK_DYNAMIC) {
      int64_t units = tk_max(tk_ceil_div(extent, unit), 1);
      sizes[side] = tk_ceil_div(units, tk_ceil_div(units, sizes[side]));
    }
    c->sides[side].width = sizes[side] * unit;
  }
  return true;
}

typedef struct {
  int64_t rows, vectors;
} tile;
typedef TK_LIST(tile) tiles;

static tiles list_tiles(tk_arena *arena, tk_blocking c) {
  const tk_product *p = c.p;
  bool is_static = tk_extent_of_group(p, c.sides[TK_ROWS].axes) != TK_DYNAMIC;
  tiles found = {0};
  for (int64_t vectors = 1; vectors <= MOST_VECTORS; vectors++) {
    int64_t most = tk_max(most_rows(p, vectors, !is_static), vectors == 1);
    for (int64_t rows = most; 2 * rows >= most && rows > 0; rows--) {
      bool is_new = is_static || rows == most || rows == most_in_place(&c) || !(rows & (rows - 1));
      set_tile(&c, rows, vectors);
      tile fitted = {c.sides[TK_ROWS].width, c.sides[TK_COLUMNS].width / p->s.lanes};
      is_new &= fitted.rows <= tk_max(most_rows(p, fitted.vectors, has_tails(&c)), 1);
      TK_EACH (other, found) is_new &= other.rows != fitted.rows || other.vectors != fitted.vectors;
      if (is_new) TK_PUSH(arena, found, fitted);
    }
  }
  return found;
}

// --- Axes ----------------------------------------------------------------------------------------

static tk_integers among(tk_arena *arena, tk_integers order, tk_axis_set axes) {
  tk_integers kept = {0};
  TK_EACH (axis, order)
    if (axes & tk_only((int)axis)) TK_PUSH(arena, kept, axis);
  return kept;
}

static bool is_same_group(tk_integers a, tk_integers b) {
  return a.count == b.count && memcmp(a.items, b.items, (size_t)a.count * sizeof *a.items) == 0;
}

static void add_group(tk_arena *arena, tk_groups_of_axes *groups, tk_integers group) {
  TK_EACH (other, *groups)
    if (is_same_group(other, group)) return;
  if (group.count) TK_PUSH(arena, *groups, group);
}

static tk_integers last_run(const lister *l, tk_walks walks, tk_integers order) {
  while (!tk_is_one_run(l->arena, l->p, walks, order)) order.items++, order.count--;
  return order;
}

// All of the operand's own axes, or those that run together in it or in the result.
static tk_groups_of_axes list_groups(const lister *l, const tk_factor *f) {
  tk_integers spatial = {0};
  for (int axis = 0; axis < l->p->s.stage.spatial_count; axis++)
    if (l->p->s.axes[axis].extent != 1) TK_PUSH(l->arena, spatial, axis);
  tk_walk result = l->p->result;
  tk_walks walks[] = {{&result, 1, 0}, f->walks};
  tk_integers orders[] = {among(l->arena, spatial, f->own), among(l->arena, f->order, f->own)};
  tk_groups_of_axes groups = {0};
  for (int i = 0; i < 2; i++) {
    add_group(l->arena, &groups, last_run(l, walks[i], orders[i]));
    add_group(l->arena, &groups, orders[i]);
  }
  return groups;
}

typedef TK_LIST(tk_groups_of_axes) depths;

static void add_depth(tk_arena *arena, depths *all, tk_groups_of_axes depth) {
  TK_EACH (other, *all) {
    bool is_same = other.count == depth.count;
    for (int i = 0; is_same && i < depth.count; i++)
      is_same = is_same_group(TK_AT(other, i), TK_AT(depth, i));
    if (is_same) return;
  }
  TK_PUSH(arena, *all, depth);
}

// In the order of either operand: a loop for each run that both have, or one for all the axes.
static depths list_depths(const lister *l) {
  const tk_product *p = l->p;
  tk_axis_set reducing = 0;
  for (int axis = p->s.stage.spatial_count; axis < p->s.stage.axis_count; axis++)
    if (p->s.axes[axis].extent != 1) reducing |= tk_only(axis);
  depths all = {0};
  for (int i = 0; i < 2 && reducing; i++) {
    tk_integers order = {0}, own = among(l->arena, p->factors[i].order, reducing);
    for (int axis = 0; axis < p->s.stage.axis_count; axis++)
      if (reducing & ~tk_set_of_group(own) & tk_only(axis)) TK_PUSH(l->arena, order, axis);
    TK_EACH (axis, own) TK_PUSH(l->arena, order, axis);
    tk_groups_of_axes runs = {0}, whole = {0};
    TK_EACH (axis, order) {
      tk_integers pair = {order.items + axis_at - (axis_at > 0), 2, 0};
      if (!axis_at || !tk_is_one_run(l->arena, p, p->factors[0].walks, pair) ||
          !tk_is_one_run(l->arena, p, p->factors[1].walks, pair))
        TK_PUSH(l->arena, runs, (tk_integers){0});
      TK_PUSH(l->arena, TK_AT(runs, runs.count - 1), axis);
    }
    add_depth(l->arena, &all, runs);
    TK_PUSH(l->arena, whole, order);
    if (!p->factors[0].has_windows && !p->factors[1].has_windows) add_depth(l->arena, &all, whole);
  }
  return all;
}

static int longest_group(const tk_product *p, tk_groups_of_axes depth) {
  int main = 0;
  TK_EACH (group, depth)
    if (likely_length(p, group, INT16_MAX) >= likely_length(p, TK_AT(depth, main), INT16_MAX))
      main = group_at;
  return main;
}

// --- The rounds ----------------------------------------------------------------------------------

static bool gains_by_copy(const tk_blocking *c, int side) {
  const tk_side *own = &c->sides[side];
  bool is_apart = side == TK_COLUMNS ? own->lie.step != 1 : own->lie.along < 0;
  if (own->factor->is_fixed || own->factor->stays_narrow) return false;
  if (own->factor->is_guarded || own->factor->has_windows)
    return own->factor->is_guarded || own->factor->work || (side == TK_COLUMNS && is_apart);
  bool is_matrix = __builtin_popcountll(own->factor->walks.items[0].axes) <= 2;
  return own->factor->work || own->lie.breaks || own->lie.depth_breaks || (is_apart && !is_matrix);
}

// With a tile of two vectors and one of one, and with each side packed or not.
static void add_plain_tiles(lister *l, tk_blocking c) {
  const tk_product *p = l->p;
  int64_t in_place = most_in_place(&c);
  for (int64_t vectors = 2; vectors >= 1; vectors--) {
    if (!set_tile(&c, tk_max(tk_min(most_rows(p, vectors, true), in_place), vectors == 1), vectors))
      continue;
    if (c.sides[TK_COLUMNS].width != vectors * p->s.lanes) continue;
    for (int packed = 0; packed < 4; packed++) {
      for (int side = 0; side < 2; side++) {
        bool is_whole = c.sides[side].factor->is_fixed || side == TK_ROWS ||
                        c.sides[TK_ROWS].factor->own != tk_set_of_group(c.sides[TK_ROWS].axes);
        c.sides[side].packing = !(packed >> side & 1) ? TK_UNPACKED
                                : is_whole && !c.sides[side].factor->stays_narrow
                                    ? TK_PACKED_WHOLE
                                    : TK_PACKED_IN_TURN;
      }
      if (packed & 1 && (c.sides[TK_ROWS].factor->has_windows || c.sides[TK_ROWS].is_copied))
        continue;
      set_blocks(&c, balanced_k_block(&c), true);
      add(l, c);
    }
  }
}

static void add_copies(lister *l, tk_blocking c) {
  tk_find_lies(l->arena, &c);
  bool is_scattered = c.result[TK_COLUMNS].step != 1 || c.result[TK_COLUMNS].breaks;
  int useful = gains_by_copy(&c, TK_ROWS) | gains_by_copy(&c, TK_COLUMNS) << 1;
  for (int copied = 0; copied < 4; copied++) {
    if (copied & ~useful) continue;
    for (int side = 0; side < 2; side++) c.sides[side].is_copied = copied >> side & 1;
    if (copied) tk_find_lies(l->arena, &c);
    for (int result = 0; result <= (is_scattered || c.result[TK_ROWS].breaks); result++) {
      c.copies_result = result;
      add_plain_tiles(l, c);
    }
  }
}

static void list_axes(lister *l) {
  const tk_product *p = l->p;
  tk_groups_of_axes groups[] = {list_groups(l, &p->factors[0]), list_groups(l, &p->factors[1])};
  depths all = list_depths(l);
  for (int lanes = 1; lanes >= 0; lanes--)
    TK_EACH (columns, groups[lanes])
      TK_EACH (rows, groups[!lanes])
        TK_EACH (depth, all)
          add_copies(l, (tk_blocking){p,
                                      {{&p->factors[!lanes], rows}, {&p->factors[lanes], columns}},
                                      depth,
                                      longest_group(p, depth),
                                      .blocked = TK_COLUMNS,
                                      .parts = 1});
}

// Weights are packed whole, since that costs a call nothing.
static bool is_sensible(const tk_blocking *c, int side) {
  const tk_side *own = &c->sides[side];
  if (own->factor->is_fixed) return own->packing == TK_PACKED_WHOLE;
  if (own->packing == TK_UNPACKED) return true;
  return side == TK_COLUMNS || !own->factor->has_windows;
}

static void list_tiles_and_packings(lister *l, tk_blocking c) {
  tiles all = list_tiles(l->arena, c);
  TK_EACH (t, all)
    for (int choice = 0; choice < 2 * 3 * 3; choice++) {
      set_tile(&c, t.rows, t.vectors);
      c.blocked = choice / 9 ? TK_ROWS : TK_COLUMNS;
      c.sides[TK_ROWS].packing = choice / 3 % 3;
      c.sides[TK_COLUMNS].packing = choice % 3;
      set_blocks(&c, balanced_k_block(&c), true);
      if (is_sensible(&c, TK_ROWS) && is_sensible(&c, TK_COLUMNS)) add(l, c);
    }
}

static bool leaves_cores_idle(const lister *l, tk_candidate candidate) {
  return l->round.shapes.count > 1 || l->round.a->wish || candidate.probes[0].idle > 0;
}

static void list_blocks(lister *l, tk_blocking c) {
  int64_t usual = balanced_k_block(&c), few = tk_max(FEW_STREAMS / window_of(&c), 1);
  int64_t lengths[] = {usual, few, 2 * usual, 4 * few};
  int64_t depth = likely_length(c.p, TK_AT(c.depth, c.main), INT32_MAX);
  bool is_static = tk_extent_of_group(c.p, TK_AT(c.depth, c.main)) != TK_DYNAMIC;
  for (int i = 0; i < TK_COUNT(lengths); i++) {
    if (i && lengths[i] >= depth && usual >= depth) continue;
    set_blocks(&c, lengths[i], true);
    add(l, c);
    set_blocks(&c, lengths[i], false);
    if (!is_static && i < 2) add(l, c);  // for the calls with a short depth
  }
  if (is_static && depth > 2 * usual) {
    set_blocks(&c, depth, false);
    add(l, c);
  }
}

static void list_parts(lister *l, tk_blocking c) {
  int64_t usual = balanced_k_block(&c);
  int64_t depth = likely_length(c.p, TK_AT(c.depth, c.main), INT32_MAX);
  for (c.parts = 2; c.parts <= MOST_PARTS && depth * window_of(&c) >= c.parts * LEAST_PART;
       c.parts *= 2) {
    set_blocks(&c, usual, depth > c.parts * usual);
    if (!c.p->s.stage.combiner.ptr && depth >= c.parts) add(l, c);
  }
}

static void add_blockings(tk_problem *problem, const tk_product *p) {
  tk_author *a = problem->a;
  lister l = {a->arena, p, *problem};
  l.round.candidates = (tk_candidates){0};
  list_axes(&l);
  tk_candidates best = end_round(&l);
  TK_EACH (candidate, best) {
    bool is_new = true;
    for (int i = 0; i < candidate_at; i++)
      is_new &= !tk_have_same_axes(TK_AT(best, i).choices, candidate.choices);
    if (is_new) list_tiles_and_packings(&l, *(const tk_blocking *)candidate.choices);
  }
  best = end_round(&l);
  TK_EACH (candidate, best) {
    list_blocks(&l, *(const tk_blocking *)candidate.choices);
    if (leaves_cores_idle(&l, candidate)) list_parts(&l, *(const tk_blocking *)candidate.choices);
  }
  best = end_round(&l);
  if (a->wish) best = l.for_tuner;
  TK_EACH (candidate, best) tk_add_candidate(problem, candidate);
  for (int i = 0; i < 2; i++) {
    tk_axis_set own = l.p->factors[i].own;
    if (own & (own - 1)) TK_PUSH(a->arena, problem->deciders, own);
  }
}

bool tk_write_cpu_product(tk_author *a, tk_plans stages) {
  const tk_product *p = a->may_place ? tk_open_product(a, stages) : NULL;
  if (!p || p->s.is_ragged) return false;
  tk_problem *problem = tk_open_problem(a, stages);
  if (!tk_add_cpu_quantized(problem)) tk_add_cpu_tilings(problem);
  add_blockings(problem, p);
  tk_write_best(problem);
  return true;
}

// --- Links of chains -----------------------------------------------------------------------------

static tk_problem list_links(tk_author *a, tk_plans stages, int row, int column, int key,
                             int64_t keys) {
  tk_product *p = tk_open_product(a, stages);
  // Blocks of keys have panels of one size, whatever lengths are loaded.
  if (!p || (p->s.is_ragged && !keys) || p->s.stage.axis_count != p->s.stage.spatial_count + 1)
    return (tk_problem){a};
  int columns = (p->factors[1].own & tk_only(column)) != 0, last = p->s.stage.spatial_count;
  const tk_factor *left = &p->factors[!columns], *right = &p->factors[columns];
  if (!(left->own & tk_only(row)) || !(right->own & tk_only(column)) ||
      right->part.dimensions.count > TK_MOST_PACKED_RANK)
    return (tk_problem){a};
  lister l = {a->arena, p, *tk_open_problem(a, stages)};
  if (keys) p->s.axes[key].extent = tk_fitted(keys, p->s.axes[key].extent);
  TK_EACH (shape, l.round.shapes) {
    int64_t *seen = TK_NEW(a->arena, int64_t, last + 1);
    for (int axis = 0; axis <= last; axis++)
      seen[axis] = keys && axis == key ? p->s.axes[key].extent : shape[axis];
    TK_AT(l.round.shapes, shape_at) = seen;
  }
  tk_integers axes[2] = {0}, depth = {0};
  TK_PUSH(a->arena, axes[TK_ROWS], row);
  TK_PUSH(a->arena, axes[TK_COLUMNS], column);
  TK_PUSH(a->arena, depth, last);
  tk_blocking c = {p,
                   {{left, axes[TK_ROWS]}, {right, axes[TK_COLUMNS], .packing = TK_PACKED_IN_TURN}},
                   .blocked = TK_COLUMNS,
                   .block = INT32_MAX,
                   .parts = 1};
  TK_PUSH(a->arena, c.depth, depth);
  c.sides[TK_ROWS].is_copied =
      left->work || left->is_guarded || TK_AT(left->order, left->order.count - 1) != last;
  tk_find_lies(a->arena, &c);
  tiles all = list_tiles(a->arena, c);
  TK_EACH (t, all)
    if (t.rows <= MOST_LINK_ROWS && set_tile(&c, t.rows, t.vectors)) add(&l, c);
  return l.round;
}

bool tk_can_be_link(tk_author *a, tk_plans stages, int row, int column, int key, int64_t keys) {
  return list_links(a, stages, row, column, key, keys).candidates.count > 0;
}

typedef struct {
  tk_problem p;
  double *roots;  // of the cycles: by shape, then by candidate
} link_costs;

static void count_links(void *data, int shape) {
  const link_costs *costs = data;
  double *row = costs->roots + (ptrdiff_t)shape * costs->p.candidates.count;
  TK_EACH (candidate, costs->p.candidates)
    row[candidate_at] =
        sqrt(tk_count_blocking(candidate.choices, TK_AT(costs->p.shapes, shape)).cycles);
}

const tk_blocking *tk_choose_link(tk_author *a, tk_plans stages, int row, int column, int key,
                                  int64_t keys) {
  link_costs costs = {list_links(a, stages, row, column, key, keys)};
  int shapes = costs.p.shapes.count, count = costs.p.candidates.count;
  costs.roots = TK_NEW(a->arena, double, shapes *count);
  tk_count_shapes(a->target, shapes, (int64_t)shapes * count, count_links, &costs);
  const tk_blocking *best = NULL;
  double least = INFINITY;
  TK_EACH (candidate, costs.p.candidates) {
    double sum = 0;
    for (int shape = 0; shape < shapes; shape++) sum += costs.roots[shape * count + candidate_at];
    if (sum < least) least = sum, best = candidate.choices;
  }
  return best;
}
