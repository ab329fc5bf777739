// A tile of attention. The queries have a ring, and so have the keys and the values. For each block
// of keys a warpgroup
//   starts the scores, and waits for them and for the last block's sums;
//   turns those into weights;
//   corrects its sums, and starts to add the weights times the values.
// While it is between its products, the other warpgroups have the matrix unit.
#include "passes/schedule/warpgroups/tiles.h"

enum { QUERIES, KEYS, VALUES };  // rings

void tk_wg_feed_attention(tk_wg_kernel *k, MlirValue tile) {
  tk_wg_place_tile(k, tile);
  tk_wg_fill_slot(k, &TK_AT(k->rings, QUERIES));
  MlirOperation loop = tk_wg_open_blocks(k, tk_wg_find_keys(k), TK_NO_VALUES);
  tk_wg_fill_slot(k, &TK_AT(k->rings, KEYS));
  tk_wg_pass_inputs(k, TK_WG_PRODUCER, 0, k->lengths[k->depth]);
  tk_wg_fill_slot(k, &TK_AT(k->rings, VALUES));
  tk_move_after(k->b, loop);
}

void tk_wg_run_attention(tk_wg_kernel *k, MlirValue tile) {
  tk_builder *b = k->b;
  const tk_wg_ring *rings = k->rings.items;
  const MlirValue always = {0};
  tk_wg_place_tile(k, tile);
  tk_wgmma_operand queries = tk_wg_operand_at(k, &k->left, tk_wg_take_slot(k, &rings[QUERIES]));
  tk_wg_keys keys = tk_wg_find_keys(k);
  MlirOperation loop = tk_wg_open_blocks(k, keys, tk_wg_start_values(k));
  tk_values running = tk_arguments(b->arena, tk_body(loop), 2);

  MlirValue scores =
      tk_wg_multiply(k, queries, &k->right, tk_wg_take_slot(k, &rings[KEYS]), always);
  tk_wg_pass_inputs(k, TK_WG_CONSUMER, 0, k->lengths[k->depth]);
  tk_values done = tk_await_sums(b, 0, TK_VALUES(scores, tk_argument(tk_body(loop), 1)));
  tk_wg_free_slot(k, &rings[KEYS], 0, always);
  tk_wg_free_slot(k, &rings[VALUES], 1, arith_cmpi(b, TK_NE, tk_loop_index(loop), keys.first));
  tk_wg_block block = tk_wg_weigh(k, TK_AT(done, 0), TK_AT(done, 1), running);
  tk_wgmma_operand weights = {vector_from_elements(b, block.weights), tk_type(k->weights)};
  MlirValue sums =
      tk_wg_multiply(k, weights, &k->values, tk_wg_take_slot(k, &rings[VALUES]), block.sums);
  scf_yield(b, tk_join(b, TK_VALUES(sums), block.running));

  tk_move_after(b, loop);
  tk_wg_free_slot(k, &rings[QUERIES], 0, always);
  tk_values results = tk_results(b->arena, loop);
  done = tk_await_sums(b, 0, TK_VALUES(TK_AT(results, 0)));
  tk_wg_free_slot(k, &rings[VALUES], 0, always);
  tk_store_outputs(k, TK_AT(done, 0), tk_wg_finish_rows(k, results.items + 1));
}
