// Wraps a tile in its loops, from the innermost out.
#include "passes/auto/cpu_tiling.h"

#include "base/integers.h"

typedef struct {
  tk_arena *arena;
  const tk_space *space;
  TK_LIST(tk_level) levels;       // innermost first
  int64_t covered[TK_MOST_AXES];  // 0 once all of the dimension is
} nesting;

// A loop that reaches the end of a static dimension is its last.
static void wrap(nesting *n, int d, int64_t trips, tk_loop_kind kind) {
  assert(d >= 0 && d < TK_MOST_AXES);
  if (!n->covered[d] || (trips == 1 && kind != TK_VECTORIZE)) return;
  n->covered[d] = tk_saturating_mul(n->covered[d], trips);
  if (tk_is_shorter(tk_extent_along(n->space, d), tk_saturating_add(n->covered[d], 1)))
    n->covered[d] = 0;
  TK_PUSH(n->arena, n->levels, (tk_level){d, kind, n->covered[d] ? trips : 0});
}

static void wrap_reduction(nesting *n, const tk_tiling *t) {
  const tk_space *space = t->space;
  for (int i = space->dimensions.count; i >= space->spatial_count; i--) {
    int d = i == space->dimensions.count ? t->lanes : i;
    if (d < space->spatial_count || (i == t->lanes)) continue;
    if (!t->part || d != t->split)
      wrap(n, d, 0, TK_SERIAL);
    else if (n->covered[d])
      wrap(n, d, tk_ceil_div(t->part, n->covered[d]), TK_SERIAL);
  }
}

// The innermost spatial dimension that the tile leaves something of, other than `but`; or -1.
static int next_spatial(const nesting *n, int wanted, int but) {
  if (wanted >= 0 && wanted != but && n->covered[wanted]) return wanted;
  for (int d = n->space->spatial_count - 1; d >= 0; d--)
    if (n->covered[d] && d != but && tk_extent_along(n->space, d) != 1) return d;
  return -1;
}

// A run's own loop goes outside the second, which is then the loop that needs no division.
static void wrap_spatial(nesting *n, const tk_tiling *t, int inner) {
  int second = next_spatial(n, t->second, inner);
  tk_loop_kind kind = t->is_nested ? TK_SERIAL : TK_PARALLEL;
  if (inner >= 0 && (!t->run || t->is_nested)) wrap(n, inner, 0, kind);
  if (second >= 0) wrap(n, second, t->block, kind);
  if (inner >= 0) wrap(n, inner, 0, kind);
  if (second >= 0) wrap(n, second, 0, kind);
  for (int d = n->space->spatial_count - 1; d >= 0; d--) wrap(n, d, 0, kind);
}

const tk_loop_nest *tk_nest_of(tk_arena *arena, const tk_tiling *t) {
  const tk_space *space = t->space;
  int last = space->dimensions.count - 1;
  nesting n = {arena, space};
  for (int d = 0; d <= last; d++) n.covered[d] = 1;
  wrap(&n, t->lanes, t->width, TK_VECTORIZE);
  for (int i = 1; i >= 0; i--)
    if (t->rows[i].height) wrap(&n, t->rows[i].dimension, t->rows[i].height, TK_UNROLL);
  for (int i = 0; i < t->unrolled; i++) wrap(&n, last - i, 0, TK_UNROLL);
  if (t->unrolled_steps)
    wrap(&n, t->lanes >= space->spatial_count ? t->lanes : last - t->unrolled, t->unrolled_steps,
         TK_UNROLL);
  int inner = next_spatial(&n, t->inner, -1);
  if (t->steps) wrap(&n, last, t->steps, TK_SERIAL);
  if (t->steps && inner >= 0) {
    int64_t tiles = tk_ceil_div(tk_extent_along(space, inner), n.covered[inner]);
    wrap(&n, inner, t->run, TK_SERIAL);
    if (!n.covered[inner]) TK_AT(n.levels, n.levels.count - 1).trips = tiles;
  }
  wrap_reduction(&n, t);
  if (!t->steps && t->run && inner >= 0 && !t->is_nested) wrap(&n, inner, t->run, TK_SERIAL);
  // Parts of a row follow each other.
  if (t->part && t->split == t->lanes) wrap(&n, t->split, 0, TK_PARALLEL);
  wrap_spatial(&n, t, inner);
  if (t->part) wrap(&n, t->split, 0, TK_PARALLEL);
  tk_loop_nest *nest = TK_NEW(arena, tk_loop_nest, 1);
  *nest = (tk_loop_nest){space, .rows_apart = t->rows_apart};
  for (int i = n.levels.count - 1; i >= 0; i--) TK_PUSH(arena, nest->levels, TK_AT(n.levels, i));
  nest->charge_for_code = tk_charge_for_code(nest);
  return nest;
}
