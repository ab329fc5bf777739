// A tile of attention. The queries have a ring, and so have the keys and the values. For each block
// of keys a warpgroup
//   starts the scores, and waits for them and for the last block's sums;
//   runs the stages of tk.online on registers, which leaves the weights as wgmma takes them;
//   corrects its sums, and starts to add the weights times the values.
// While it is between its products, the other warpgroups have the matrix unit.
#include "passes/schedule/warpgroups/tiles.h"

enum { QUERIES, KEYS, VALUES };  // rings
enum { KEY_ALIGNMENT = 16 };     // of a box's corner, since the keys may run along its rows

// From the first key that the tile's rows need to the last. It runs at least once.
static MlirOperation open_blocks(tk_wg_kernel *k, tk_values carried) {
  tk_builder *b = k->b;
  const tk_online *online = k->online;
  MlirValue all = TK_AT(k->extents, k->depth), first = arith_index(b, 0), end = all;
  MlirValue one = arith_index(b, 1);
  if (online->limits.stage.ptr) {
    tk_span_of_rows *spans = TK_NEW(b->arena, tk_span_of_rows, online->rows.count);
    TK_EACH (role, online->rows) {
      MlirValue low = k->origins[role], length = arith_index(b, k->lengths[role]);
      spans[role_at] = (tk_span_of_rows){
          low, index_min(b, index_add(b, low, length), TK_AT(k->extents, (int)role)),
          role != k->rows};
    }
    tk_narrow_keys(b, online, all, spans, &first, &end);
    // These bounds also show that both fit wherever the keys do.
    MlirValue alignment = arith_index(b, KEY_ALIGNMENT);
    first = index_min(b, index_max(b, first, arith_index(b, 0)), all);
    first = index_mul(b, index_div(b, first, alignment), alignment);
    end = index_min(b, index_max(b, end, one), all);
  }
  end = index_max(b, end, index_add(b, first, one));
  MlirOperation loop = scf_for(b, first, end, arith_index(b, k->lengths[k->depth]), carried);
  k->origins[k->depth] = tk_loop_index(loop);
  return loop;
}

void tk_wg_feed_attention(tk_wg_kernel *k) {
  tk_wg_fill_slot(k, &TK_AT(k->rings, QUERIES));
  MlirOperation loop = open_blocks(k, TK_NO_VALUES);
  tk_wg_fill_slot(k, &TK_AT(k->rings, KEYS));
  tk_wg_fill_slot(k, &TK_AT(k->rings, VALUES));
  tk_move_after(k->b, loop);
}

// --- Between the products ------------------------------------------------------------------------

static void add_rows(tk_tiles *t, MlirValue buffer, tk_values *values) {
  const tk_wg_stage *writer = tk_wg_writer(t->k, t->k->product, buffer);
  for (tk_spot at = {0, 0}; at.r < TK_OWN_ROWS; at.r++)
    TK_PUSH(t->k->b->arena, *values, tk_result_at(t, writer, buffer, at));
}

// It is 0 past the last key. That is chosen before the rounding, which can then take two at once.
static MlirValue weight_at(tk_tiles *t, tk_spot at) {
  tk_builder *b = t->k->b;
  MlirValue weight = tk_element_at(t, t->k->product, t->k->weights, at);
  MlirValue counts = tk_is_key(t, at);
  if (!counts.ptr) return weight;
  MlirOperation rounding = tk_definer(weight);
  MlirValue wide = tk_is(rounding, "arith.truncf") ? tk_operand(rounding, 0) : weight;
  wide = arith_select(b, counts, wide, arith_zero(b, tk_type(wide)));
  return tk_as_float(b, wide, tk_type(weight));
}

// Gives the running results, the corrections, and then a word for each two weights. Those are in
// the order of the scores, which is the one that wgmma wants.
static tk_values run_block(tk_tiles *t) {
  tk_builder *b = t->k->b;
  tk_values values = {0};
  TK_EACH (c, t->k->online->carried) add_rows(t, c.now, &values);
  add_rows(t, t->k->online->correction, &values);
  for (int c = 0; c < tk_own_columns(t); c += 2)
    for (int row = 0; row < TK_OWN_ROWS; row++) {
      MlirValue first = weight_at(t, (tk_spot){row, c});
      TK_PUSH(b->arena, values, tk_pair_of(b, first, weight_at(t, (tk_spot){row, c + 1})));
    }
  return values;
}

// Moves to the cursor the ops from `first` up to `branch` that its condition does not need.
static void take_unneeded(tk_builder *b, MlirOperation first, MlirOperation branch) {
  tk_map needed = {0};
  tk_values sources = tk_sources(b->arena, tk_operand(branch, 0));
  TK_EACH (source, sources)
    if (tk_definer(source).ptr) tk_map_put(b->arena, &needed, tk_definer(source).ptr, source.ptr);
  for (MlirOperation op = first, next; op.ptr != branch.ptr; op = next) {
    next = tk_next(op);
    if (!tk_map_get(&needed, op.ptr)) tk_take(b, op);
  }
}

// A warp starts on the way of a whole block, as far as the maximum. If a condition of that way
// then fails in any lane, it starts again on the plain one.
static tk_values run_either_way(tk_wg_kernel *k, MlirValue scores, tk_values running) {
  tk_builder *b = k->b;
  tk_tiles probe = {k, scores, running, .across = k->depth}, plain = probe, whole = probe;
  whole.is_whole = true;
  MlirValue holds = tk_assume_masks(&probe, &whole);
  MlirOperation start = tk_definer(arith_index(b, 0));
  tk_values results = run_block(&whole);
  TK_EACH (condition, whole.conditions) holds = tk_and(b, holds, condition);
  if (!holds.ptr) return results;
  MlirOperation branch = scf_if(b, tk_all_lanes(b, holds), tk_types_of(b, results));
  take_unneeded(b, tk_next(start), branch);
  scf_yield(b, results);
  scf_else(b, branch);
  scf_yield(b, run_block(&plain));
  tk_move_after(b, branch);
  return tk_results(b->arena, branch);
}

static MlirValue corrected(tk_builder *b, MlirValue sums, const MlirValue *corrections) {
  tk_values lanes = {0};
  for (int i = 0; i < tk_lanes(tk_type(sums)); i++) {
    MlirValue factor = tk_as_float(b, corrections[i / 2 % TK_OWN_ROWS], tk_element_type(sums));
    TK_PUSH(b->arena, lanes, tk_binary(b, "arith.mulf", vector_extract(b, sums, i), factor));
  }
  return vector_from_elements(b, lanes);
}

// --- The tile ------------------------------------------------------------------------------------

static tk_values start_values(tk_wg_kernel *k) {
  tk_builder *b = k->b;
  tk_values values = {0};
  TK_PUSH(b->arena, values,
          arith_zero(b, tk_vector_type(k->lengths[k->columns] / 2, mlirF32TypeGet(b->context))));
  TK_EACH (c, k->online->carried)
    for (int row = 0; row < TK_OWN_ROWS; row++) TK_PUSH(b->arena, values, c.identity);
  return values;
}

static tk_values finish_rows(tk_wg_kernel *k, const MlirValue *running) {
  tk_values whole = {0};
  TK_EACH (c, k->online->carried) {
    const tk_wg_stage *reduction = tk_wg_writer(k, k->product, c.of_block);
    for (int row = 0; row < TK_OWN_ROWS; row++) {
      MlirValue own = running[whole.count];
      TK_PUSH(k->b->arena, whole,
              tk_stays_in_lanes(k, reduction) ? tk_join_lanes(k->b, reduction, own) : own);
    }
  }
  return whole;
}

void tk_wg_run_attention(tk_wg_kernel *k) {
  tk_builder *b = k->b;
  const tk_wg_ring *rings = k->rings.items;
  const MlirValue always = {0};
  tk_wgmma_operand queries = tk_wg_operand_at(k, &k->left, tk_wg_take_slot(k, &rings[QUERIES]));
  MlirOperation loop = open_blocks(k, start_values(k));
  tk_values running = tk_arguments(b->arena, tk_body(loop), 2);

  MlirValue scores =
      tk_wg_multiply(k, queries, &k->right, tk_wg_take_slot(k, &rings[KEYS]), always);
  tk_values done = tk_await_sums(b, 0, TK_VALUES(scores, tk_argument(tk_body(loop), 1)));
  tk_wg_free_slot(k, &rings[KEYS], 0, always);
  tk_wg_free_slot(k, &rings[VALUES], 1,
                  arith_cmpi(b, TK_NE, tk_loop_index(loop), tk_operand(loop, 0)));
  tk_values made = run_either_way(k, TK_AT(done, 0), running);
  int words = running.count + TK_OWN_ROWS;
  MlirValue sums = corrected(b, TK_AT(done, 1), &TK_AT(made, running.count));
  MlirValue weights =
      vector_from_elements(b, (tk_values){&TK_AT(made, words), made.count - words, 0});
  sums = tk_wg_multiply(k, (tk_wgmma_operand){weights, tk_type(k->weights)}, &k->values,
                        tk_wg_take_slot(k, &rings[VALUES]), sums);
  scf_yield(b, tk_join(b, TK_VALUES(sums), (tk_values){made.items, running.count, 0}));

  tk_move_after(b, loop);
  tk_wg_free_slot(k, &rings[QUERIES], 0, always);
  tk_values results = tk_results(b->arena, loop);
  done = tk_await_sums(b, 0, TK_VALUES(TK_AT(results, 0)));
  tk_wg_free_slot(k, &rings[VALUES], 0, always);
  tk_store_outputs(k, TK_AT(done, 0), finish_rows(k, results.items + 1));
}
