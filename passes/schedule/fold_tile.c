#include "passes/schedule/fold_tile.h"

#include "base/integers.h"
#include "passes/schedule/nest.h"

static tk_values allocate(const tk_combiner *c, tk_values extents) {
  tk_values buffers = {0};
  TK_EACH (type, c->types) TK_PUSH(c->b->arena, buffers, tk_alloc(c->b, NULL, type, extents));
  return buffers;
}

// The indices of one lane of the accumulator with this number. Past the last, the first come again.
static tk_values place_of(tk_builder *b, tk_values buffers, MlirValue number, MlirValue lane) {
  MlirValue buffer = TK_AT(buffers, 0);
  tk_values indices = tk_join(b, TK_VALUES(lane), TK_NO_VALUES);
  for (int d = tk_rank(buffer) - 2; d >= 0; d--) {
    MlirValue extent = arith_index(b, tk_static_extent(buffer, d));
    indices = tk_join(b, TK_VALUES(index_rem(b, number, extent)), indices);
    number = index_div(b, number, extent);
  }
  return indices;
}

static tk_values halve(const tk_combiner *c, tk_values from, int64_t count, int64_t lanes) {
  tk_builder *b = c->b;
  MlirValue half = arith_index(b, lanes / 2);
  tk_values to = allocate(c, TK_VALUES(arith_index(b, count), half));
  MlirOperation loop = tk_for(b, arith_index(b, count * lanes / 2), TK_VECTORIZE);
  MlirValue number = index_div(b, tk_loop_index(loop), half);
  MlirValue lane = index_rem(b, tk_loop_index(loop), half);
  tk_values low = tk_load_each(b, from, place_of(b, from, number, lane));
  tk_values high = tk_load_each(b, from, place_of(b, from, number, index_add(b, lane, half)));
  tk_store_each(b, tk_combine(c, low, high), to, TK_VALUES(number, lane));
  tk_move_after(b, loop);
  return to;
}

// A power of two of accumulators keeps each load within one store, and so both in registers.
tk_values tk_fold_tile(const tk_combiner *c, tk_values buffers, int64_t lanes) {
  tk_builder *b = c->b;
  tk_values extents = {0};
  int64_t count = 1;
  for (int d = 0; d + 1 < tk_rank(TK_AT(buffers, 0)); d++) {
    TK_PUSH(b->arena, extents, arith_index(b, tk_static_extent(TK_AT(buffers, 0), d)));
    count *= tk_static_extent(TK_AT(buffers, 0), d);
  }
  for (; lanes > 1; lanes /= 2) buffers = halve(c, buffers, tk_power_of_two_above(count), lanes);

  MlirValue zero = arith_index(b, 0);
  tk_values results = allocate(c, tk_join(b, extents, TK_VALUES(arith_index(b, 1))));
  MlirOperation loop = tk_for(b, arith_index(b, count), TK_VECTORIZE);
  tk_values tuple = tk_load_each(b, buffers, TK_VALUES(tk_loop_index(loop), zero));
  tk_store_each(b, tuple, results, place_of(b, results, tk_loop_index(loop), zero));
  tk_move_after(b, loop);
  return results;
}
