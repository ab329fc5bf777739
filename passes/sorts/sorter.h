// The parts of --tk-lower-sorts. Each row is cut into parts, each part becomes a sorted run of its
// first few items, and the runs are merged.
#ifndef TK_PASSES_SORTS_SORTER_H
#define TK_PASSES_SORTS_SORTER_H

#include "passes/sorts/sorts.h"

// An element's keys, then its position as an i32. No two items of a row are equal, so every way to
// sort them is stable, and gives the same result.
typedef tk_values tk_item;

typedef struct {
  tk_builder *b;
  MlirOperation op;
  tk_values keys;
  MlirValue order;
  tk_comparison plain;  // if it has a key, an item has a signed integer that ascends in its place
  bool is_packed;       // that integer and the position are the halves of one i64
  tk_types item;
  tk_values row_extents;
  MlirValue rows, length, kept;  // `kept` is the same value as `length` in a whole sort
  MlirValue part_length, parts;
  MlirValue run_length;  // the lesser of `kept` and `part_length`
  tk_values runs;        // a buffer for each value of an item, with two halves
} tk_sorter;

// --- items.c -------------------------------------------------------------------------------------

// Sets `plain`, `is_packed` and `item`.
void tk_choose_items(tk_sorter *s, bool may_pack);
// The type of a plain comparison's integers.
MlirType tk_key_type(const tk_sorter *s);

// `row` has an index for each of `row_extents`. These two read the op's keys.
MlirValue tk_read_key(const tk_sorter *s, tk_values row, MlirValue position);
tk_item tk_read_item(const tk_sorter *s, tk_values row, MlirValue position);
tk_item tk_make_item(const tk_sorter *s, MlirValue key, MlirValue position);
MlirValue tk_key_of_item(const tk_sorter *s, tk_item item);
MlirValue tk_is_before(const tk_sorter *s, tk_item x, tk_item y);
tk_item tk_select_item(const tk_sorter *s, MlirValue condition, tk_item yes, tk_item no);

tk_values tk_alloc_items(const tk_sorter *s, const char *space, MlirValue count);
tk_item tk_load_item(const tk_sorter *s, tk_values buffers, MlirValue at);
void tk_store_item(const tk_sorter *s, tk_item item, tk_values buffers, MlirValue at);
// Writes the item's position to the op's result.
void tk_write_position(const tk_sorter *s, tk_item item, tk_values row, MlirValue at);

// --- merges.c ------------------------------------------------------------------------------------

// Sets `part_length` and all that follows it.
void tk_cut_rows(tk_sorter *s, MlirValue part_length);
// How many elements a part has.
MlirValue tk_length_of_part(const tk_sorter *s, MlirValue part);
// Makes the item number `at` of a part's run, which may be the result itself.
void tk_put_in_run(const tk_sorter *s, tk_item item, MlirValue row, MlirValue part, MlirValue at);
// The same for all the items of the run, which stand in `buffers` from `first` on.
void tk_put_run(const tk_sorter *s, tk_values buffers, MlirValue first, MlirValue row,
                MlirValue part);
// Each iteration of a parallel loop gives `span` items.
void tk_merge_runs(const tk_sorter *s, int64_t span);

// --- The first runs, a file each. Each calls tk_cut_rows. ----------------------------------------

void tk_make_runs_by_insertion(tk_sorter *s);
// For a plain comparison.
void tk_make_runs_on_cpu(tk_sorter *s);
void tk_make_runs_on_gpu(tk_sorter *s, const tk_target *target);

// --- cpu_sorts.c ---------------------------------------------------------------------------------

enum { TK_SORT_LANES = 16 };

// Sorts the `count` items at the start of `buffers`, whose positions ascend. Those have two halves,
// each with TK_SORT_LANES to spare. Gives where the result starts: 0 or `half`.
MlirValue tk_sort_on_core(const tk_sorter *s, tk_values buffers, MlirValue half, MlirValue count);

#endif
