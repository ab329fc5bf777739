// Runs stages on a warpgroup's registers. Every value in a stage's body is a tile, laid out as
// wgmma leaves its sums: a thread has two rows, eight apart, and in each two of every eight
// columns.
//   row = 16 * warp + lane / 4 + 8 * r        column = 8 * (c / 2) + 2 * (lane % 4) + c % 2
// A value that stays the same along a side is computed once for it, and only when it is asked for.
#ifndef TK_PASSES_SCHEDULE_WARPGROUPS_TILES_H
#define TK_PASSES_SCHEDULE_WARPGROUPS_TILES_H

#include "passes/schedule/warpgroups/kernel.h"

enum { TK_OWN_ROWS = 2, TK_ROW_LANES = 4, TK_COLUMN_GROUP = 8 };
enum { TK_ALONG_ROWS = 1, TK_ACROSS = 2 };  // what a value varies with

typedef struct {
  int r, c;
} tk_spot;

// The values that stand in one place of the kernel.
typedef struct {
  tk_wg_kernel *k;
  MlirValue sums;     // of the product that has just finished
  tk_values running;  // attention's results so far: two rows of each
  tk_map elements, shapes;
  tk_map varying;  // the elements that differ from column to column

  // For a block that lies within the keys, and that no mask cuts into.
  tk_map outcomes;       // from a condition to its constant
  tk_values conditions;  // on which the faster arithmetic is right
  bool is_whole;

  int across;  // the role of the columns: the keys, or the results' columns
} tk_tiles;

static inline int tk_own_columns(const tk_tiles *t) {
  return (int)(t->k->lengths[t->across] / TK_ROW_LANES);
}

unsigned tk_shape_in(tk_tiles *t, const tk_wg_stage *stage, MlirValue value);
MlirValue tk_element_at(tk_tiles *t, const tk_wg_stage *stage, MlirValue value, tk_spot at);
// What the stage has written to the buffer.
MlirValue tk_result_at(tk_tiles *t, const tk_wg_stage *stage, MlirValue buffer, tk_spot at);
// What an elementwise stage yields for the buffer; null for other stages.
MlirValue tk_yielded_for(const tk_wg_stage *stage, MlirValue buffer);
// Whether the spot lies within the stages' extents along those sides; null if it must.
MlirValue tk_is_inside(tk_tiles *t, unsigned shape, tk_spot at);
// The same along the keys, where a whole block takes it for granted. Its loads may not.
MlirValue tk_is_key(tk_tiles *t, tk_spot at);
// Combines what the four lanes of a row have of a reduction. They end with the same bits.
MlirValue tk_join_lanes(tk_builder *b, const tk_wg_stage *reduction, MlirValue part);
// Whether only the running results read the reduction, so that each lane can keep its own part
// until the last block.
bool tk_stays_in_lanes(const tk_wg_kernel *k, const tk_wg_stage *reduction);
// Two 16-bit floats as an i32, with the first in its low half.
MlirValue tk_pair_of(tk_builder *b, MlirValue first, MlirValue second);

// --- whole_blocks.c ------------------------------------------------------------------------------

// Has `whole` take each mask that it can as letting everything through. Gives the condition for
// that, which `plain` computes; null for none.
MlirValue tk_assume_masks(tk_tiles *plain, tk_tiles *whole);
// For a row's maximum: takes a factor that all the terms share out of them, and gives it; or null.
MlirValue tk_take_scale(tk_tiles *t, tk_values terms);
// A softmax's weight, as a power of two. `op` is the exponential, and `x` its operand.
MlirValue tk_weight_at(tk_tiles *t, MlirOperation op, MlirValue x, tk_spot at, bool is_per_key);

// --- softmax.c -----------------------------------------------------------------------------------

// Those that the present tile's rows need.
typedef struct {
  MlirValue first, end;
} tk_wg_keys;
tk_wg_keys tk_wg_find_keys(tk_wg_kernel *k);
// The loop over their blocks, which runs at least once.
MlirOperation tk_wg_open_blocks(tk_wg_kernel *k, tk_wg_keys keys, tk_values carried);
// What it carries at first: the sums, and then the running results.
tk_values tk_wg_start_values(tk_wg_kernel *k);

typedef struct {
  MlirValue sums;     // corrected, and without this block's terms
  tk_values weights;  // a word for each two, in the order of the scores
  tk_values running;
} tk_wg_block;
tk_wg_block tk_wg_weigh(tk_wg_kernel *k, MlirValue scores, MlirValue sums, tk_values running);
// The whole rows' results, from each lane's after the last block.
tk_values tk_wg_finish_rows(tk_wg_kernel *k, const MlirValue *running);

// --- results.c -----------------------------------------------------------------------------------

enum { TK_PART_COLUMNS = 64 };  // of results that are computed together: a box of 16-bit elements

// In a box of a warp's rows: the word with the lane's first pair of elements of that size, in its
// upper row and in the group of columns that starts `start` bytes in.
MlirValue tk_word_of_pair(tk_wg_kernel *k, int64_t bytes, int64_t start);
// Runs the stages that follow the last product, and stores the outputs.
void tk_store_outputs(tk_wg_kernel *k, MlirValue sums, tk_values running);

#endif
