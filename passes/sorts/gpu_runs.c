// Makes runs in shared memory, with a bitonic network. A block takes one part of a long row, or
// several short rows, each in a tile of a power of two slots.
//
// Round r merges runs of 2^r. Its first step compares mirrored slots, so that every comparison puts
// the lesser first, and a pair that reaches past the end can be left out. For a tile of 4:
//   round 0: (0 1) (2 3)      round 1: (0 3) (1 2), then (0 1) (2 3)
#include "base/integers.h"
#include "passes/analysis/linear.h"
#include "passes/sorts/sorter.h"

// More slots would leave an SM too few blocks.
enum { MOST_SLOT_BITS = 11 };

typedef struct {
  const tk_sorter *s;
  int64_t slots, threads;
  MlirValue tile_bits;  // a tile has `part_length` slots
  tk_values shared;
  MlirValue first_tile, part;
  MlirValue filled, live;  // the slots that hold items: of each tile, and an end to all
} block;

static int choose_slot_bits(const tk_sorter *s, const tk_target *target) {
  int64_t item_bytes = 0;
  TK_EACH (type, s->item) item_bytes += tk_max(tk_byte_size(type), sizeof(int32_t));
  // Rounding each row up to a tile at most doubles it.
  int64_t items = tk_saturating_mul(tk_range_of(s->rows).high, tk_range_of(s->length).high);
  int bits = MOST_SLOT_BITS;
  while (bits > 1 &&
         (item_bytes << bits > target->sure_shared_bytes || INT64_C(1) << (bits - 2) >= items))
    bits--;
  return bits;
}

// The least power of two that holds a row, up to a block's slots.
static MlirValue choose_tile_bits(const tk_sorter *s, int slot_bits) {
  tk_builder *b = s->b;
  MlirValue bits = arith_index(b, 0);
  int64_t length;
  for (int bit = 0; bit < slot_bits; bit++) {
    MlirValue is_longer =
        tk_is_constant(s->length, &length)
            ? arith_index(b, length > INT64_C(1) << bit)
            : tk_convert(b, "arith.index_castui",
                         arith_cmpi_int(b, TK_SGT, s->length, INT64_C(1) << bit), b->index_type);
    bits = index_add(b, bits, is_longer);
  }
  return bits;
}

// Moves the cursor into a phase of the block, and gives each thread's share of `count` indices.
static MlirValue open_phase(const block *k, int64_t count, MlirOperation *phase) {
  tk_builder *b = k->s->b;
  MlirValue threads = arith_index(b, k->threads);
  *phase = tk_for(b, threads, TK_THREAD_X);
  MlirValue turn = tk_loop_index(tk_for(b, arith_index(b, count / k->threads), TK_SERIAL));
  return index_add(b, index_mul(b, turn, threads), tk_loop_index(*phase));
}

// Moves the cursor into a branch, for the first `count` slots of each tile. Gives the slot's number
// in its tile.
static MlirValue if_among_first(const block *k, MlirValue slot, MlirValue count) {
  tk_builder *b = k->s->b;
  MlirValue last = index_sub(b, k->s->part_length, arith_index(b, 1));
  MlirValue at = tk_binary(b, "arith.andi", slot, last);
  MlirValue is_live = arith_cmpi(b, TK_SLT, slot, k->live);
  scf_if(b, tk_and(b, is_live, arith_cmpi(b, TK_SLT, at, count)), (tk_types){0});
  return at;
}

static MlirValue row_of(const block *k, MlirValue slot) {
  tk_builder *b = k->s->b;
  MlirValue tile = index_add(b, k->first_tile, tk_binary(b, "arith.shrui", slot, k->tile_bits));
  return index_div(b, tile, k->s->parts);
}

static void read_tiles(const block *k) {
  const tk_sorter *s = k->s;
  tk_builder *b = s->b;
  MlirOperation phase;
  MlirValue slot = open_phase(k, k->slots, &phase), at = if_among_first(k, slot, k->filled);
  MlirValue position = index_add(b, index_mul(b, k->part, s->part_length), at);
  tk_values row = tk_unflatten(b, row_of(k, slot), s->row_extents);
  tk_store_item(s, tk_read_item(s, row, position), k->shared, slot);
  tk_move_after(b, phase);
}

// One step of the round that merges runs of `run`, within spans of twice `half`.
static void order_pairs(const block *k, MlirValue run, MlirValue half) {
  const tk_sorter *s = k->s;
  tk_builder *b = s->b;
  MlirValue within = index_sub(b, half, arith_index(b, 1)), mirror = index_add(b, half, within);
  MlirValue partner = arith_select(b, arith_cmpi(b, TK_EQ, half, run), mirror, half);
  MlirOperation phase;
  MlirValue pair = open_phase(k, k->slots / 2, &phase), twice = index_add(b, pair, pair);
  MlirValue low = index_sub(b, twice, tk_binary(b, "arith.andi", pair, within));
  MlirValue high = tk_binary(b, "arith.xori", low, partner);
  if_among_first(k, high, k->filled);
  tk_item x = tk_load_item(s, k->shared, low), y = tk_load_item(s, k->shared, high);
  scf_if(b, tk_is_before(s, y, x), (tk_types){0});
  tk_store_item(s, y, k->shared, low);
  tk_store_item(s, x, k->shared, high);
  tk_move_after(b, phase);
}

static void sort_tiles(const block *k) {
  tk_builder *b = k->s->b;
  MlirValue one = arith_index(b, 1), two = arith_index(b, 2);
  MlirValue steps = index_div(b, index_mul(b, k->tile_bits, index_add(b, k->tile_bits, one)), two);
  MlirOperation loop = tk_count_up(b, arith_index(b, 0), steps, TK_VALUES(one, one));
  MlirValue run = tk_argument(tk_body(loop), 1), half = tk_argument(tk_body(loop), 2);
  order_pairs(k, run, half);
  MlirValue ends_round = arith_cmpi(b, TK_EQ, half, one);
  run = arith_select(b, ends_round, index_add(b, run, run), run);
  half = arith_select(b, ends_round, run, index_div(b, half, two));
  scf_yield(b, TK_VALUES(run, half));
  tk_move_after(b, loop);
}

static void write_tiles(const block *k) {
  const tk_sorter *s = k->s;
  MlirValue count = index_min(s->b, k->filled, s->kept);
  MlirOperation phase;
  MlirValue slot = open_phase(k, k->slots, &phase), at = if_among_first(k, slot, count);
  tk_item item = tk_load_item(s, k->shared, slot);
  tk_put_in_run(s, item, row_of(k, slot), k->part, at);
}

void tk_make_runs_on_gpu(tk_sorter *s, const tk_target *target) {
  tk_builder *b = s->b;
  int slot_bits = choose_slot_bits(s, target);
  block k = {s, INT64_C(1) << slot_bits};
  k.threads = tk_max(tk_min(target->block_threads, k.slots / 2), 1);
  k.tile_bits = choose_tile_bits(s, slot_bits);
  int64_t bits;
  tk_cut_rows(s, tk_is_constant(k.tile_bits, &bits)
                     ? arith_index(b, INT64_C(1) << bits)
                     : tk_binary(b, "arith.shli", arith_index(b, 1), k.tile_bits));
  MlirValue slots = arith_index(b, k.slots), tiles = index_mul(b, s->rows, s->parts);
  MlirValue each = index_div(b, slots, s->part_length);
  MlirValue number = tk_loop_index(tk_for(b, index_ceildiv(b, tiles, each), TK_BLOCK_X));
  k.shared = tk_alloc_items(s, "shared", slots);
  k.first_tile = index_mul(b, number, each);
  k.part = index_rem(b, k.first_tile, s->parts);
  k.filled = tk_length_of_part(s, k.part);
  k.live = index_mul(b, index_min(b, each, index_sub(b, tiles, k.first_tile)), s->part_length);
  read_tiles(&k);
  sort_tiles(&k);
  write_tiles(&k);
}
