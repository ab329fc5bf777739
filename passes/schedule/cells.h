// Storage for a tuple, with a dimension for each of some loops: a reduction's partial results, or
// the state of a scan or a fold.
#ifndef TK_PASSES_SCHEDULE_CELLS_H
#define TK_PASSES_SCHEDULE_CELLS_H

#include "passes/schedule/nest.h"

typedef struct {
  tk_loops loops;
  tk_values buffers;
} tk_cells;

// `space` may be NULL.
tk_cells tk_allocate_cells(tk_nest *nest, tk_loops loops, tk_types types, const char *space);
tk_values tk_load_cell(tk_nest *nest, tk_cells from, tk_point point);
void tk_store_cell(tk_nest *nest, tk_values tuple, tk_cells to, tk_point point);

#endif
