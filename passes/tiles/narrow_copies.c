// A pipeline's wide copy, in a call whose rows are not aligned, loads element by element. So there
// the threads take neighbouring elements, not runs; and the rounds stay a loop, or their addresses
// would crowd out a tile's accumulators.
//   for %t in 32 threadIdx.x { for %r unroll { for %l in 8 vectorize { copy(%r, %t, %l) } } }
//     =>  ... { for %r { for %l in 8 unroll { %e = %t + 32 * %l; copy(%r, %e / 8, %e % 8) } } }
#include "passes/tiles/narrow_copies.h"

#include "passes/analysis/values.h"
#include "passes/gpu/align_accesses.h"

bool tk_narrow_fetched_copy(tk_builder *b, MlirOperation threads) {
  if (!tk_has(threads, TK_INDEPENDENT) || !tk_enclosing(threads, "tk.fetch").ptr) return false;
  tk_ops rounds = {0};
  MlirOperation lanes = tk_sole_effect(tk_body(threads));
  for (; tk_kind(lanes) == TK_SERIAL || tk_kind(lanes) == TK_UNROLL;
       lanes = tk_sole_effect(tk_body(lanes))) {
    if (tk_static_trips(lanes) == TK_DYNAMIC) return false;
    TK_PUSH(b->arena, rounds, lanes);
  }
  if (!tk_is_vectorized_loop(lanes) || tk_static_trips(lanes) < 2 ||
      tk_static_trips(threads) % tk_static_trips(lanes) || tk_static_trips(threads) == TK_DYNAMIC)
    return false;

  tk_map map = {0};
  TK_EACH (round, rounds) {
    tk_map_value(b, &map, tk_loop_index(round), tk_loop_index(round));
    tk_set_kind(round, TK_SERIAL);
  }
  tk_move_before(b, lanes);
  MlirValue thread = tk_loop_index(threads), count = tk_loop_extent(b, lanes);
  MlirValue runs = arith_index(b, tk_static_trips(threads) / tk_static_trips(lanes));
  MlirValue step = index_mul(b, tk_loop_index(tk_for(b, count, TK_UNROLL)), runs);
  tk_map_value(b, &map, thread, index_add(b, index_div(b, thread, count), step));
  tk_map_value(b, &map, tk_loop_index(lanes), index_rem(b, thread, count));
  tk_values inputs = tk_inputs(b->arena, lanes);
  TK_EACH (input, inputs) tk_recompute(b, input, threads, &map);
  tk_clone_block(b, tk_body(lanes), &map);
  tk_erase(b, lanes);
  return true;
}
