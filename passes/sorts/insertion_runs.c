// Makes short runs by insertion, which takes any comparator and any target.
#include "passes/sorts/sorter.h"

enum { PART_LENGTH = 16 };

// Moves the items that `item` comes before one place up, and gives the place that this frees.
static MlirValue make_room(const tk_sorter *s, tk_values sorted, MlirValue count, tk_item item) {
  tk_builder *b = s->b;
  MlirValue one = arith_index(b, 1);
  tk_values hole;
  MlirOperation loop = tk_begin_while(b, TK_VALUES(count), &hole);
  MlirOperation has_more =
      scf_if(b, arith_cmpi_int(b, TK_SGT, TK_AT(hole, 0), 0), TK_TYPES(b->bool_type));
  MlirValue is_before =
      tk_is_before(s, item, tk_load_item(s, sorted, index_sub(b, TK_AT(hole, 0), one)));
  scf_close_if(b, has_more, TK_VALUES(is_before));
  hole = tk_while_holds(b, loop, tk_result(has_more, 0));
  MlirValue below = index_sub(b, TK_AT(hole, 0), one);
  tk_store_item(s, tk_load_item(s, sorted, below), sorted, TK_AT(hole, 0));
  return tk_close_with(b, loop, below);
}

void tk_make_runs_by_insertion(tk_sorter *s) {
  tk_builder *b = s->b;
  tk_cut_rows(s, arith_index(b, PART_LENGTH));
  tk_values at = tk_open_parallel(b, TK_VALUES(s->rows, s->parts));
  MlirValue part = TK_AT(at, 1), first = index_mul(b, part, s->part_length);
  tk_values row = tk_unflatten(b, TK_AT(at, 0), s->row_extents);
  tk_values sorted = tk_alloc_items(s, NULL, s->part_length);
  MlirOperation loop = tk_for(b, tk_length_of_part(s, part), TK_SERIAL);
  tk_item item = tk_read_item(s, row, index_add(b, first, tk_loop_index(loop)));
  tk_store_item(s, item, sorted, make_room(s, sorted, tk_loop_index(loop), item));
  tk_move_after(b, loop);
  tk_put_run(s, sorted, arith_index(b, 0), TK_AT(at, 0), part);
}
