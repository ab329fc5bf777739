// mma.sync leaves a lane two adjacent sums from each instruction, which make a store of 4 bytes of
// f16. Once the sums are whole, the four lanes of a row trade those pairs by shuffles, so that each
// has 16 adjacent bytes. With the pairs of one row numbered from the left:
//   lane 0: 0 4  8 12        lane 0:  0  1  2  3
//   lane 1: 1 5  9 13   =>   lane 1:  4  5  6  7
//   lane 2: 2 6 10 14        lane 2:  8  9 10 11
//   lane 3: 3 7 11 15        lane 3: 12 13 14 15
// Each of two rounds swaps one bit of the lane's number with one of the pair's place. Results of 4
// bytes take only the first. The tile's loops say who has which column at the end, so the epilogues
// load and store whole vectors too.
#include "base/integers.h"
#include "passes/schedule/matrix/tile.h"

enum { PAIR = 2, WIDEST_BYTES = 16 };

// Every lane must get to the shuffles. So the threads must stand inside the reduction, as they do
// where the block copies operands, and the sums must be final when that ends.
static bool can_trade(const tk_plan *plan, tk_plans followers) {
  int copies = 0;
  TK_EACH (guest, plan->guests)
    copies += !guest->consumes && guest->at->reduces && tk_is_cooperative(guest);
  TK_EACH (loop, plan->order)
    if (loop->reduces && tk_is_thread_kind(loop->kind)) return false;
  return copies && copies + followers.count == plan->guests.count && !plan->flush && !plan->at &&
         !plan->online && !plan->layout.ptr;
}

// A length that only the call knows is taken to be a multiple, as a matrix's rows mostly are. An
// image's are too often not, and such a call would lose its wide loads as well.
static bool has_whole_runs(const tk_nest *nest, int64_t run) {
  int last = nest->stage.spatial_count - 1;
  tk_axis_set columns = tk_axes_of_loop(nest->plan->tile->sides[1]);
  int64_t extent;
  if (!(columns & tk_only(last))) return false;
  if (tk_is_constant(TK_AT(nest->plan->axes, last)->extent, &extent)) return extent % run == 0;
  return columns == tk_only(last);
}

int64_t tk_steps_to_gather(const tk_nest *nest, tk_plans followers) {
  const tk_tile *tile = nest->plan->tile;
  if (!tile->unit || !tile->unit->loads_matrices || !can_trade(nest->plan, followers)) return 1;
  const tk_plan *writer = followers.count ? TK_AT(followers, followers.count - 1) : nest->plan;
  MlirValue output = TK_AT(tk_stage_of(nest->b->arena, writer->op).outputs, 0);
  int64_t pair_bytes = PAIR * tk_byte_size(tk_element_type(output)), columns = 0;
  int64_t steps = tk_min(tk_max(WIDEST_BYTES / pair_bytes, 1), TK_LANES_PER_ROW);
  tk_is_constant(tile->sides[1]->extent, &columns);
  while (steps > 1 &&
         (columns % (steps * tile->unit->columns) || !has_whole_runs(nest, steps * PAIR)))
    steps /= 2;
  return steps;
}

// Of `low` and `high`, a lane keeps the one that its own bit names, and trades the other.
static void trade(tk_builder *b, MlirValue is_odd, int64_t bit, MlirValue *low, MlirValue *high) {
  MlirValue given = arith_select(b, is_odd, *low, *high);
  MlirValue distance = arith_int(b, tk_integer_type(b, 32), bit);
  MlirValue taken =
      TK_VALUE(b, tk_type(given), "tk.shuffle", TK_VALUES(given, distance),
               .attributes = TK_ATTRIBUTES({"mode", tk_string_attr(b->context, "xor")},
                                           {"width", tk_i64_attr(b->context, TK_LANES_PER_ROW)}));
  *low = arith_select(b, is_odd, taken, *low);
  *high = arith_select(b, is_odd, *high, taken);
}

void tk_gather_sums(tk_nest *nest, tk_point from, tk_loops loops) {
  tk_builder *b = nest->b;
  const tk_plan *plan = nest->plan;
  const tk_tile *tile = plan->tile;
  if (tile->gathered == 1) return;
  tk_cursor start = b->at;
  loops.count--;  // the last is the one over a lane's run of columns
  tk_point point = tk_enter_loops(nest, from, loops, TK_UNGUARDED);
  MlirValue cells = TK_AT(plan->cells, 0), sums[TK_LANES_PER_ROW * PAIR];
  tk_values places[TK_LANES_PER_ROW * PAIR];
  int64_t count = tile->gathered * PAIR;
  for (int i = 0; i < count; i++) {
    point.index[tile->own[1]->id] = arith_index(b, i);
    places[i] = tk_indices_at(nest, point, plan->cell_loops);
    sums[i] = memref_load(b, cells, places[i]);
  }
  for (int64_t bit = 1; bit < tile->gathered; bit *= 2) {
    MlirValue own = tk_binary_int(b, "arith.andi", point.index[tile->lane->id], bit);
    MlirValue is_odd = arith_cmpi_int(b, TK_NE, own, 0);
    for (int i = 0; i + PAIR * bit < count; i++)
      if (!(i / PAIR & bit)) trade(b, is_odd, bit, &sums[i], &sums[i + PAIR * bit]);
  }
  for (int i = 0; i < count; i++) memref_store(b, sums[i], cells, places[i]);
  b->at = start;
}
