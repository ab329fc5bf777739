#include "passes/gpu/thread_tiles.h"

#include "base/integers.h"

bool tk_is_tile_loop(MlirOperation op) {
  return (tk_kind(op) == TK_UNROLL || tk_kind(op) == TK_VECTORIZE) &&
         tk_static_trips(op) != TK_DYNAMIC;
}

tk_ops tk_tile_around(tk_arena *arena, MlirOperation op, MlirOperation limit) {
  MlirOperation around = tk_parent(op);
  if (around.ptr == limit.ptr) return (tk_ops){0};
  tk_ops loops = tk_tile_around(arena, around, limit);
  if (tk_is_tile_loop(around)) TK_PUSH(arena, loops, around);
  return loops;
}

int64_t tk_tile_size(tk_ops tile) {
  int64_t size = 1;
  TK_EACH (loop, tile) size = tk_saturating_mul(size, tk_static_trips(loop));
  return size;
}

MlirValue tk_allocate_for_tile(tk_builder *b, MlirType element, tk_ops tile) {
  return tk_alloc(b, "local", element, TK_VALUES(arith_index(b, tk_tile_size(tile))));
}

MlirValue tk_place_in_tile(tk_builder *b, tk_ops tile) {
  MlirValue place = arith_index(b, 0);
  TK_EACH (loop, tile) {
    place = index_mul(b, place, arith_index(b, tk_static_trips(loop)));
    place = index_add(b, place, tk_loop_index(loop));
  }
  return place;
}
