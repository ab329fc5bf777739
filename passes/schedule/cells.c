#include "passes/schedule/cells.h"

tk_cells tk_allocate_cells(tk_nest *nest, tk_loops loops, tk_types types, const char *space) {
  tk_builder *b = nest->b;
  tk_cells made = {loops, {0}};
  tk_values extents = {0};
  TK_EACH (loop, loops) TK_PUSH(b->arena, extents, loop->extent);
  TK_EACH (type, types) TK_PUSH(b->arena, made.buffers, tk_alloc(b, space, type, extents));
  return made;
}

tk_values tk_load_cell(tk_nest *nest, tk_cells from, tk_point point) {
  return tk_load_each(nest->b, from.buffers, tk_indices_at(nest, point, from.loops));
}

void tk_store_cell(tk_nest *nest, tk_values tuple, tk_cells to, tk_point point) {
  tk_store_each(nest->b, tuple, to.buffers, tk_indices_at(nest, point, to.loops));
}
