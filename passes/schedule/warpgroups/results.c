// Stores a tile's outputs. A warp puts its 16 rows into shared memory, 128 bytes of each at a time,
// and TMA takes them from there while the warp goes on. TMA drops what lies past the tensor's
// edges. An output that it cannot reach is stored element by element, or by_warps in pairs.
#include "base/integers.h"
#include "passes/loops/guards.h"
#include "passes/schedule/warpgroups/tiles.h"

enum {
  PIECE_BYTES = 16,  // which the swizzle keeps together
  WORD_BYTES = 4,
  BOX_BYTES = TK_WARP_ROWS * TK_BOX_ROW_BYTES,
};

static tk_values indices_at(tk_tiles *t, const tk_wg_stage *stage, tk_spot at) {
  tk_values indices = {0};
  for (int axis = 0; axis < stage->stage.spatial_count; axis++)
    TK_PUSH(t->k->b->arena, indices,
            tk_element_at(t, stage, tk_axis_index(&stage->stage, axis), at));
  return indices;
}

static void store_element(tk_tiles *t, const tk_wg_output *output, MlirValue value, tk_spot at,
                          MlirValue condition) {
  tk_values indices = indices_at(t, output->stage, at);
  tk_builder inside = *t->k->b;
  if (condition.ptr) scf_if(&inside, condition, (tk_types){0});
  memref_store(&inside, value, output->buffer, indices);
}

// A thread's two neighbours in a row are the lanes of a loop, so that --tk-align-accesses makes
// them one access, as it does the operands' copies.
static void store_pair(tk_tiles *t, const tk_wg_output *output, MlirValue first, MlirValue second,
                       tk_spot at) {
  tk_wg_kernel *k = t->k;
  tk_values indices = indices_at(t, output->stage, at);
  MlirValue has_row = tk_is_inside(t, TK_ALONG_ROWS, at);
  bool may_overhang = tk_is_inside(t, TK_ACROSS, at).ptr;
  tk_builder b = *k->b;
  if (has_row.ptr) scf_if(&b, has_row, (tk_types){0});
  MlirValue lane = tk_loop_index(tk_for(&b, arith_index(&b, 2), TK_VECTORIZE));
  MlirValue *column = &TK_AT(indices, tk_wg_axis(output->stage, k->columns));
  *column = index_add(&b, *column, lane);
  if (may_overhang) {
    MlirValue inside = arith_cmpi(&b, TK_SLT, *column, TK_AT(k->extents, k->columns));
    tk_set(tk_definer(inside), TK_SETTLED, mlirUnitAttrGet(b.context));
    scf_if(&b, inside, (tk_types){0});
  }
  MlirValue value = arith_select(&b, arith_cmpi_int(&b, TK_EQ, lane, 0), first, second);
  memref_store(&b, value, output->buffer, indices);
}

MlirValue tk_word_of_pair(tk_wg_kernel *k, int64_t bytes, int64_t start) {
  tk_builder *b = k->b;
  MlirValue lanes = arith_index(b, TK_ROW_LANES), down = index_div(b, k->lane, lanes);
  MlirValue along = index_rem(b, k->lane, lanes);
  along = tk_times_plus(b, along, 2 * bytes, arith_index(b, start));
  along = tk_binary(b, "arith.xori", along, index_mul(b, down, arith_index(b, PIECE_BYTES)));
  along = tk_times_plus(b, down, TK_BOX_ROW_BYTES, along);
  return index_div(b, along, arith_index(b, WORD_BYTES));
}

static void stage_pair(tk_wg_kernel *k, int64_t box, int row, int64_t start,
                       const MlirValue *pair) {
  tk_builder *b = k->b;
  int64_t bytes = 2 * tk_byte_size(tk_type(pair[0]));
  MlirValue index = tk_word_of_pair(k, bytes / 2, start);
  index = tk_times_plus(b, k->warp, (int64_t)TK_STAGING_BOXES * BOX_BYTES / WORD_BYTES, index);
  index = index_add(
      b, index, arith_index(b, (k->staging + box + (int64_t)row * TK_SWIZZLE_BYTES) / WORD_BYTES));
  if (bytes == WORD_BYTES) {
    memref_store(b, tk_pair_of(b, pair[0], pair[1]), k->storage, TK_VALUES(index));
    return;
  }
  MlirValue both = vector_from_elements(b, TK_VALUES(pair[0], pair[1]));
  both = tk_convert(b, "arith.bitcast", both, tk_element_type(k->storage));
  TK_OP(b, "vector.store", TK_VALUES(both, k->storage, index),
        .attributes = TK_ATTRIBUTES({"alignment", tk_i64_attr(b->context, bytes)}));
}

// `values` has both rows of each column from `first` on. The box is the tile's `number`-th.
static void store_box(tk_wg_kernel *k, const tk_wg_output *output, tk_values values, int64_t first,
                      int number) {
  tk_builder *b = k->b, leader = *b;
  int64_t bytes = tk_byte_size(tk_element_type(output->buffer));
  if (number == 0 || number >= TK_STAGING_BOXES) {
    scf_if(&leader, k->is_leader, (tk_types){0});
    tk_warpgroup_op(&leader, "tk.await_stores", TK_NO_VALUES, number ? TK_STAGING_BOXES - 1 : 0);
    TK_OP(b, "tk.sync_warp");
  }
  int64_t box = (int64_t)(number % TK_STAGING_BOXES) * BOX_BYTES;
  for (int c = 0; c < values.count / TK_OWN_ROWS; c += 2)
    for (int row = 0; row < TK_OWN_ROWS; row++) {
      MlirValue pair[] = {TK_AT(values, TK_OWN_ROWS * c + row),
                          TK_AT(values, TK_OWN_ROWS * (c + 1) + row)};
      stage_pair(k, box, row, bytes * TK_ROW_LANES * c, pair);
    }
  TK_OP(b, "tk.sync_warp", .attributes = TK_ATTRIBUTES({"for_tma", mlirUnitAttrGet(b->context)}));
  MlirOperation branch = scf_if(b, k->is_leader, (tk_types){0});
  MlirValue down = index_mul(b, k->warp, arith_index(b, TK_WARP_ROWS));
  tk_values corner = tk_wg_coordinates(k, output->stage, &output->map, down, first);
  MlirValue place = tk_times_plus(b, k->warp, (int64_t)TK_STAGING_BOXES * BOX_BYTES,
                                  arith_index(b, k->staging + box));
  tk_values operands = TK_VALUES(k->storage, tk_wg_as_word(b, place), output->map.map);
  TK_OP(b, "tk.store_box", tk_join(b, operands, corner));
  tk_move_after(b, branch);
}

static bool is_per_row(const tk_wg_kernel *k, const tk_wg_output *output) {
  return tk_wg_axis(output->stage, k->columns) < 0;
}

// All outputs are computed before any is stored, since a stage may read what another overwrites.
static void store_part(tk_tiles *t, int first, int end, int *boxes) {
  tk_wg_kernel *k = t->k;
  if (!k->online)
    tk_wg_pass_inputs(k, TK_WG_CONSUMER, (int64_t)first * TK_ROW_LANES,
                      (int64_t)end * TK_ROW_LANES);
  tk_values *all = TK_NEW(k->b->arena, tk_values, k->outputs.count);
  for (int c = first; c < end; c++)
    for (int row = 0; row < TK_OWN_ROWS; row++)
      TK_EACH (output, k->outputs)
        TK_PUSH(k->b->arena, all[output_at],
                tk_result_at(t, output.stage, output.buffer, (tk_spot){row, c}));
  TK_EACH (output, k->outputs) {
    tk_values values = all[output_at];
    if (is_per_row(k, &output)) continue;
    if (!output.map.map.ptr) {
      TK_EACH (value, values) {
        tk_spot at = {value_at % TK_OWN_ROWS, first + value_at / TK_OWN_ROWS};
        if (!tk_wg_is_by_warps(k))
          store_element(t, &output, value, at, tk_is_inside(t, TK_ALONG_ROWS | TK_ACROSS, at));
        else if (at.c % 2 == 0)
          store_pair(t, &output, value, TK_AT(values, value_at + TK_OWN_ROWS), at);
      }
      continue;
    }
    int own = TK_BOX_ROW_BYTES / TK_ROW_LANES / (int)tk_byte_size(tk_element_type(output.buffer));
    for (int c = first; c < end; c += own) {
      tk_values part = {&TK_AT(values, TK_OWN_ROWS * (c - first)),
                        TK_OWN_ROWS * (int)tk_min(own, end - c), 0};
      store_box(k, &output, part, (int64_t)c * TK_ROW_LANES, (*boxes)++);
    }
  }
}

// The four lanes of a row have all read what the first then overwrites.
static void store_rows(tk_tiles *t, const tk_wg_output *output) {
  tk_builder *b = t->k->b;
  TK_OP(b, "tk.sync_warp");
  MlirValue along = index_rem(b, t->k->lane, arith_index(b, TK_ROW_LANES));
  MlirValue is_first = arith_cmpi_int(b, TK_EQ, along, 0);
  for (tk_spot at = {0, 0}; at.r < TK_OWN_ROWS; at.r++)
    store_element(t, output, tk_result_at(t, output->stage, output->buffer, at), at,
                  tk_and(b, is_first, tk_is_inside(t, TK_ALONG_ROWS, at)));
}

void tk_store_outputs(tk_wg_kernel *k, MlirValue sums, tk_values running) {
  tk_tiles t = {k, sums, running, .across = k->columns};
  int boxes = 0, own = TK_PART_COLUMNS / TK_ROW_LANES;
  for (int first = 0; first < tk_own_columns(&t); first += own)
    store_part(&t, first, (int)tk_min(first + own, tk_own_columns(&t)), &boxes);
  TK_EACH (output, k->outputs)
    if (is_per_row(k, &output)) store_rows(&t, &output);
}
