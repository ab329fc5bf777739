// A tile of a plain product. One ring holds slices of both operands, and then the inputs. A
// warpgroup starts a slice's wgmma before it waits for the slice before, so the matrix unit always
// has work.
#include "passes/schedule/warpgroups/tiles.h"

static MlirOperation open_slices(tk_wg_kernel *k, tk_values carried) {
  tk_builder *b = k->b;
  // The host has seen to it that there is one. LLVM would else copy sums that are not yet there.
  MlirValue zero = arith_index(b, 0),
            end = index_max(b, TK_AT(k->extents, k->depth), arith_index(b, 1));
  MlirOperation loop = scf_for(b, zero, end, arith_index(b, k->lengths[k->depth]), carried);
  k->origins[k->depth] = tk_loop_index(loop);
  return loop;
}

void tk_wg_feed_product(tk_wg_kernel *k, MlirValue tile) {
  tk_wg_place_tile(k, tile);
  MlirOperation loop = open_slices(k, TK_NO_VALUES);
  tk_wg_fill_slot(k, &TK_AT(k->rings, 0));
  tk_move_after(k->b, loop);
  for (int64_t first = 0; first < k->lengths[k->columns]; first += TK_PART_COLUMNS)
    tk_wg_pass_inputs(k, TK_WG_PRODUCER, first, first + TK_PART_COLUMNS);
}

static MlirValue finished(tk_builder *b, MlirValue sums) {
  tk_values done = tk_await_sums(b, 0, TK_VALUES(sums));
  return TK_AT(done, 0);
}

// The unit sums 8-bit floats with some 14 bits, so each slice starts afresh, and is added in f32.
void tk_wg_run_product(tk_wg_kernel *k, MlirValue tile) {
  tk_builder *b = k->b;
  const tk_wg_ring *ring = &TK_AT(k->rings, 0);
  bool has_bytes = tk_byte_size(tk_type(k->left.factor)) == 1;
  MlirType type = tk_vector_type(k->lengths[k->columns] / 2, mlirF32TypeGet(b->context));
  MlirOperation loop = open_slices(k, TK_VALUES(finished(b, arith_zero(b, type))));
  MlirValue sums = tk_argument(tk_body(loop), 1), slot = tk_wg_take_slot(k, ring);
  MlirValue next = tk_wg_multiply(k, tk_wg_operand_at(k, &k->left, slot), &k->right, slot,
                                  has_bytes ? (MlirValue){0} : sums);
  if (has_bytes) {
    next = finished(b, next);
    tk_wg_free_slot(k, ring, 0, (MlirValue){0});
    next = tk_binary(b, "arith.addf", sums, next);
  } else {
    tk_await_sums(b, 1, TK_NO_VALUES);
    tk_wg_free_slot(k, ring, 1, arith_cmpi_int(b, TK_SGT, tk_loop_index(loop), 0));
  }
  scf_yield(b, TK_VALUES(next));
  tk_move_after(b, loop);
  sums = tk_result(loop, 0);
  if (!has_bytes) {
    sums = finished(b, sums);
    tk_wg_free_slot(k, ring, 0, (MlirValue){0});
  }
  // Only now: ptxas serializes every wgmma if anything stands between the loop and its last wait,
  // and that is where LLVM would sink this.
  tk_wg_place_tile(k, tile);
  tk_store_outputs(k, sums, TK_NO_VALUES);
}
