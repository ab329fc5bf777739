// The nest of a Hopper kernel:
//
//   blocks: one for each SM
//     the first thread sets the mbarriers up, and all meet
//     the last warpgroup gives up its registers, and one of its threads feeds each tile in turn
//     the others take those registers, and compute each tile in turn
#include "passes/schedule/warpgroups/kernel.h"

#include "base/integers.h"
#include "dialect/matrix.h"
#include "passes/gpu/tensor_maps.h"

// A band of this many rows of tiles, or of heads, keeps what the tiles in flight share in L2.
enum { BAND = 16, BARRIER_PAIR_BYTES = 16, WORD_BYTES = 4 };

// --- Shared memory -------------------------------------------------------------------------------

static void add_ring(tk_wg_kernel *k, tk_wg_operand *first, tk_wg_operand *second, int64_t slots) {
  tk_wg_ring ring = {{first, second}, slots, .at = k->staging};
  for (int i = 0; i < 2 && ring.operands[i]; i++) {
    tk_wg_operand *operand = ring.operands[i];
    operand->at = ring.slot_bytes;
    ring.slot_bytes += tk_wg_boxes(k, operand) * k->lengths[operand->map.outer] * TK_BOX_ROW_BYTES;
  }
  k->staging += slots * ring.slot_bytes;
  TK_PUSH(k->b->arena, k->rings, ring);
}

static int64_t shared_bytes(const tk_wg_kernel *k) {
  tk_wg_ring last = TK_AT(k->rings, k->rings.count - 1);
  return last.barriers + last.slots * BARRIER_PAIR_BYTES;
}

// Attention's inputs get the room that is left, up to two blocks' worth. With none, lanes load
// them.
static void add_ring_for_inputs(tk_wg_kernel *k) {
  int64_t box = k->lengths[k->rows] * TK_BOX_ROW_BYTES;
  int64_t room = k->target->shared_bytes - k->staging - tk_wg_consumers(k) * TK_STAGING_BYTES -
                 TK_BARRIER_ROOM;
  int64_t slots = tk_min(tk_min(room / box, 2 * tk_wg_count_input_boxes(k)), TK_MAX_PIPELINE_DEPTH);
  if (slots < 1) {
    k->inputs.count = 0, k->input_of = (tk_map){0};
    return;
  }
  TK_PUSH(k->b->arena, k->rings, (tk_wg_ring){.slots = slots, .slot_bytes = box, .at = k->staging});
  k->staging += slots * box;
}

// The rings, then the boxes for results, then the mbarriers. Gives their end.
static int64_t lay_out_rings(tk_wg_kernel *k) {
  int64_t slots = tk_integer_of(k->directive, "depth");
  if (k->online) {
    add_ring(k, &k->left, NULL, 1);
    add_ring(k, &k->right, NULL, slots);
    add_ring(k, &k->values, NULL, slots);
    TK_AT(k->rings, k->rings.count - 1).keeps_step = true;
    add_ring_for_inputs(k);
  } else {
    add_ring(k, &k->left, &k->right, slots);
  }
  int64_t end = k->staging + tk_wg_consumers(k) * TK_STAGING_BYTES;
  TK_EACH (ring, k->rings) {
    TK_AT(k->rings, ring_at).barriers = end;
    end += ring.slots * BARRIER_PAIR_BYTES;
  }
  return end;
}

bool tk_wg_plan_storage(tk_wg_kernel *k) {
  int64_t bytes = tk_wg_is_by_warps(k) ? tk_wg_shared_bytes_by_warps(k) : lay_out_rings(k);
  return bytes <= k->target->shared_bytes ||
         tk_error(k->directive, "these tiles need %lld bytes of shared storage; %s allows %lld",
                  (long long)bytes, tk_target_name(k->b->arena, k->target),
                  (long long)k->target->shared_bytes);
}

// --- Tiles ---------------------------------------------------------------------------------------

static MlirValue tiles_along(tk_wg_kernel *k, int role) {
  return index_ceildiv(k->b, TK_AT(k->extents, role), arith_index(k->b, k->lengths[role]));
}

MlirValue tk_wg_count_tiles(tk_wg_kernel *k) {
  MlirValue all = arith_index(k->b, 1);
  for (int role = 0; role < k->depth; role++) all = index_mul(k->b, all, tiles_along(k, role));
  return all;
}

// Takes the lowest digit off a number.
static MlirValue take_digit(tk_builder *b, MlirValue *number, MlirValue base) {
  MlirValue digit = index_rem(b, *number, base);
  *number = index_div(b, *number, base);
  return digit;
}

// The minimum changes nothing, but shows how large the origin can be.
static void set_origin(tk_wg_kernel *k, int role, MlirValue tile) {
  tile = index_min(k->b, tile, tiles_along(k, role));
  k->origins[role] = index_mul(k->b, tile, arith_index(k->b, k->lengths[role]));
}

typedef struct {
  MlirValue down, across;
} cell;

// Counts down each column of a band of rows, and then goes on to the next band.
static cell find_in_bands(tk_builder *b, MlirValue number, cell size) {
  MlirValue band = arith_index(b, BAND), one = arith_index(b, 1);
  MlirValue within = take_digit(b, &number, index_mul(b, band, size.across));
  MlirValue top = index_mul(b, number, band), left = index_sub(b, size.down, top);
  MlirValue down = take_digit(b, &within, index_min(b, index_max(b, left, one), band));
  return (cell){index_add(b, top, down), within};
}

static bool is_batch(const tk_wg_kernel *k, int role) {
  return role < k->depth && role != k->rows && role != k->columns;
}

static bool is_uneven(const tk_wg_kernel *k) { return k->online && k->online->limits.stage.ptr; }

// Under a causal mask the last rows have the most keys. They go first, for a band of heads at a
// time, so that short tiles are left for the end.
static MlirValue place_uneven_rows(tk_wg_kernel *k, MlirValue tile) {
  tk_builder *b = k->b;
  cell size = {arith_index(b, 1), tiles_along(k, k->rows)};
  TK_EACH (extent, k->extents)
    if (is_batch(k, extent_at)) size.down = index_mul(b, size.down, extent);
  cell own = find_in_bands(b, tile, size);
  MlirValue last = index_sub(b, size.across, arith_index(b, 1));
  set_origin(k, k->rows, tk_at_least_zero(b, index_sub(b, last, own.across)));
  return own.down;
}

void tk_wg_place_tile(tk_wg_kernel *k, MlirValue tile) {
  tk_builder *b = k->b;
  for (int role = 0; role < k->extents.count; role++) k->origins[role] = arith_index(b, 0);
  if (is_uneven(k)) {
    tile = place_uneven_rows(k, tile);
  } else if (k->online) {
    set_origin(k, k->rows, take_digit(b, &tile, tiles_along(k, k->rows)));
  } else {
    cell size = {tiles_along(k, k->rows), {0}};
    size.across = tiles_along(k, k->columns);
    cell own = find_in_bands(b, take_digit(b, &tile, index_mul(b, size.down, size.across)), size);
    set_origin(k, k->rows, own.down);
    set_origin(k, k->columns, own.across);
  }
  for (int role = k->depth - 1; role >= 0; role--)
    if (is_batch(k, role)) k->origins[role] = take_digit(b, &tile, TK_AT(k->extents, role));
}

tk_map tk_wg_map_origins(tk_wg_kernel *k, const tk_wg_stage *stage) {
  tk_map values = {0};
  for (int axis = 0; axis < stage->stage.axis_count; axis++) {
    int role = stage->roles[axis];
    tk_map_value(k->b, &values, tk_axis_index(&stage->stage, axis),
                 role == TK_NO_ROLE ? arith_index(k->b, 0) : k->origins[role]);
  }
  return values;
}

typedef struct {
  MlirValue first, end, step;
} share;

static void for_each_tile(tk_wg_kernel *k, share tiles, void (*work)(tk_wg_kernel *, MlirValue)) {
  tk_wg_open_rings(k);
  MlirOperation loop = scf_for(k->b, tiles.first, tiles.end, tiles.step, TK_NO_VALUES);
  work(k, tk_loop_index(loop));
  tk_move_after(k->b, loop);
}

// --- Roles ---------------------------------------------------------------------------------------

// With one consumer, every thread can have all the registers that it can name.
static void set_registers(tk_wg_kernel *k, int64_t count) {
  if (tk_wg_consumers(k) > 1) tk_warpgroup_op(k->b, "tk.registers", TK_NO_VALUES, count);
}

static void emit_producer(tk_wg_kernel *k, share tiles, MlirValue warp) {
  tk_builder *b = k->b;
  set_registers(k, tk_producer_registers(tk_wg_consumers(k)));
  scf_if(b, arith_cmpi_int(b, TK_EQ, warp, tk_wg_consumers(k) * TK_WARPGROUP_WARPS), (tk_types){0});
  scf_if(b, TK_VALUE(b, b->bool_type, "tk.elect"), (tk_types){0});
  for_each_tile(k, tiles, k->online ? tk_wg_feed_attention : tk_wg_feed_product);
}

// Shared memory must last until TMA has read the results from it.
static void emit_consumer(tk_wg_kernel *k, share tiles) {
  tk_builder *b = k->b;
  set_registers(k, tk_consumer_registers(tk_wg_consumers(k)));
  k->is_leader = arith_cmpi_int(b, TK_EQ, k->lane, 0);
  for_each_tile(k, tiles, k->online ? tk_wg_run_attention : tk_wg_run_product);
  scf_if(b, k->is_leader, (tk_types){0});
  tk_warpgroup_op(b, "tk.await_stores", TK_NO_VALUES, 0);
}

static void emit_map(tk_builder *b, tk_wg_map *map, int64_t rows) {
  if (!map->parts.buffer.ptr) return;
  TK_AT(map->parts.box, map->parts.box.count - 2) = rows;
  map->map = tk_tensor_map(b, map->parts);
}

static void emit_maps(tk_wg_kernel *k) {
  TK_EACH (ring, k->rings)
    for (int i = 0; i < 2 && ring.operands[i]; i++)
      emit_map(k->b, &ring.operands[i]->map, k->lengths[ring.operands[i]->map.outer]);
  TK_EACH (input, k->inputs) emit_map(k->b, &input->map, k->lengths[k->rows]);
  for (int i = 0; i < k->outputs.count; i++)
    emit_map(k->b, &TK_AT(k->outputs, i).map, TK_WARP_ROWS);
}

// Tiles that a mask makes uneven get a block each, so that the chip deals them out as they end.
void tk_wg_emit_kernel(tk_wg_kernel *k) {
  tk_builder *b = k->b;
  share tiles = {.end = tk_wg_count_tiles(k)};

  tiles.step = is_uneven(k) ? tiles.end : index_min(b, tiles.end, tk_multiprocessors(b, k->target));
  MlirOperation blocks = tk_for(b, tiles.step, TK_BLOCK_X);
  tk_set(blocks, TK_RESIDENT, mlirUnitAttrGet(b->context));
  tiles.first = tk_loop_index(blocks);
  MlirValue words = arith_index(b, shared_bytes(k) / WORD_BYTES);
  k->storage = tk_alloc(b, "shared", tk_integer_type(b, 32), TK_VALUES(words));

  emit_maps(k);

  int64_t warps = tk_wg_consumers(k) * TK_WARPGROUP_WARPS;
  MlirValue threads = arith_index(b, warps * TK_WARP_THREADS + TK_WARPGROUP_THREADS);
  MlirValue thread = tk_loop_index(tk_for(b, threads, TK_THREAD_X));
  k->lane = index_rem(b, thread, arith_index(b, TK_WARP_THREADS));
  MlirValue warp = TK_VALUE(b, tk_integer_type(b, 32), "tk.warp_number");
  // The mask changes nothing, but shows how large the number can be.
  k->warp = tk_convert(b, "arith.index_cast", warp, b->index_type);
  k->warp =
      tk_binary_int(b, "arith.andi", k->warp, (TK_MOST_CONSUMERS + 1) * TK_WARPGROUP_WARPS - 1);
  MlirOperation branch = scf_if(b, arith_cmpi_int(b, TK_EQ, thread, 0), (tk_types){0});
  tk_wg_init_rings(k);
  tk_move_after(b, branch);
  TK_OP(b, "tk.sync_warp", .attributes = TK_ATTRIBUTES({"for_tma", mlirUnitAttrGet(b->context)}));
  TK_OP(b, "tk.barrier");

  branch = scf_if(b, arith_cmpi_int(b, TK_UGE, warp, warps), (tk_types){0});
  emit_producer(k, tiles, warp);
  scf_else(b, branch);
  emit_consumer(k, tiles);
}
