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
    first = index_max(b, index_min(b, first, all), arith_index(b, 0));
    first = tk_binary_int(b, "arith.andi", first, -KEY_ALIGNMENT);
    // Both are then seen to fit wherever the keys do.
    first = index_min(b, first, all);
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

static MlirValue weight_at(tk_tiles *t, tk_spot at) {
  tk_builder *b = t->k->b;
  MlirValue weight = tk_element_at(t, t->k->product, t->k->weights, at);
  MlirValue inside = tk_is_inside(t, TK_ACROSS, at);
  return inside.ptr ? arith_select(b, inside, weight, arith_zero(b, tk_type(weight))) : weight;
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

// Makes a branch of the ops from `first` to the cursor that its condition does not need. It gives
// true and their `values`, or else false and zeros.
static tk_values guard_rest(tk_builder *b, MlirOperation first, MlirValue condition,
                            tk_values values) {
  values = tk_join(b, TK_VALUES(arith_int(b, b->bool_type, 1)), values);
  if (!condition.ptr) return values;
  condition = tk_all_lanes(b, condition);
  tk_map needed = {0};
  tk_values sources = tk_sources(b->arena, condition);
  TK_EACH (source, sources)
    if (tk_definer(source).ptr) tk_map_put(b->arena, &needed, tk_definer(source).ptr, source.ptr);
  MlirOperation branch = scf_if(b, condition, tk_types_of(b, values));
  for (MlirOperation op = first, next; op.ptr != branch.ptr; op = next) {
    next = tk_next(op);
    if (!tk_map_get(&needed, op.ptr)) tk_take(b, op);
  }
  return scf_close_if(b, branch, values);
}

// The whole block's way comes first, and the plain one runs if any of its conditions has failed.
static tk_values run_either_way(tk_wg_kernel *k, MlirValue scores, tk_values running) {
  tk_builder *b = k->b;
  tk_tiles probe = {k, scores, running, .across = k->depth}, plain = probe, whole = probe;
  whole.is_whole = true;
  MlirValue is_clear = tk_assume_masks(&probe, &whole), is_modest = {0};
  MlirOperation start = tk_definer(arith_index(b, 0));
  tk_values tried = run_block(&whole);
  TK_EACH (condition, whole.conditions) is_modest = tk_and(b, is_modest, condition);
  tried = guard_rest(b, tk_next(start), is_modest, tried);
  if (is_clear.ptr) {
    tk_builder ahead = *b;
    tk_move_before(&ahead, start);
    is_clear = tk_all_lanes(&ahead, is_clear);
    MlirOperation branch = scf_if(b, is_clear, tk_types_of(b, tried));
    while (tk_next(start).ptr != branch.ptr) tk_take(b, tk_next(start));
    tried = scf_close_if(b, branch, tried);
  }
  tk_values results = {tried.items + 1, tried.count - 1, 0};
  MlirOperation branch = scf_if(b, TK_AT(tried, 0), tk_types_of(b, results));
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
  tk_wg_free_slot(k, &rings[VALUES], 0,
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
  tk_store_outputs(k, TK_AT(done, 0), (tk_values){results.items + 1, running.count, 0});
}
