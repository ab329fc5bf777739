// What attention does for each block of keys between its two products, and before and after them
// all. The stages of tk.online run on registers, and leave the weights as a matrix unit takes them.
#include "passes/schedule/warpgroups/tiles.h"

enum { KEY_ALIGNMENT = 16 };  // of a block's first, since the keys may run along memory

tk_wg_keys tk_wg_find_keys(tk_wg_kernel *k) {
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
  return (tk_wg_keys){first, end};
}

MlirOperation tk_wg_open_blocks(tk_wg_kernel *k, tk_wg_keys keys, tk_values carried) {
  tk_builder *b = k->b;
  MlirValue end = index_max(b, keys.end, index_add(b, keys.first, arith_index(b, 1)));
  MlirOperation loop = scf_for(b, keys.first, end, arith_index(b, k->lengths[k->depth]), carried);
  k->origins[k->depth] = tk_loop_index(loop);
  return loop;
}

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

tk_wg_block tk_wg_weigh(tk_wg_kernel *k, MlirValue scores, MlirValue sums, tk_values running) {
  tk_values made = run_either_way(k, scores, running);
  int words = running.count + TK_OWN_ROWS;
  return (tk_wg_block){corrected(k->b, sums, &TK_AT(made, running.count)),
                       {&TK_AT(made, words), made.count - words, 0},
                       {made.items, running.count, 0}};
}

tk_values tk_wg_start_values(tk_wg_kernel *k) {
  tk_builder *b = k->b;
  tk_values values = {0};
  TK_PUSH(b->arena, values,
          arith_zero(b, tk_vector_type(k->lengths[k->columns] / 2, mlirF32TypeGet(b->context))));
  TK_EACH (c, k->online->carried)
    for (int row = 0; row < TK_OWN_ROWS; row++) TK_PUSH(b->arena, values, c.identity);
  return values;
}

tk_values tk_wg_finish_rows(tk_wg_kernel *k, const MlirValue *running) {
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
