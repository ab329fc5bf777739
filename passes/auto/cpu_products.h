// What the CPU's rules for products share: their loops, their tile of registers, and packing.
#ifndef TK_PASSES_AUTO_CPU_PRODUCTS_H
#define TK_PASSES_AUTO_CPU_PRODUCTS_H

#include "passes/auto/neighbours.h"
#include "passes/auto/rules.h"

enum { TK_MOST_PACKED_RANK = 8 };  // of an operand, which a layout doubles

typedef struct {
  tk_author *a;
  const tk_structure *s;
  const tk_contraction *c;
  int depth_axis;  // the reduction axis that is cut into passes, and runs innermost
  int64_t tile_rows, tile_columns;
} tk_product;

// --- cpu_packing.c -------------------------------------------------------------------------------

// Leaves the tile to be chosen.
tk_product tk_open_product(tk_author *a, const tk_structure *s, const tk_contraction *c);
// The extent, or a guess at a dynamic one.
int64_t tk_likely_extent(const tk_structure *s, int axis);

typedef struct {
  tk_values others, window;  // the other spatial loops, and the other reducing ones
  MlirValue rows, columns, depth;
} tk_product_loops;
// Fuses the rows' loops into one.
tk_product_loops tk_write_product_loops(const tk_product *p);

bool tk_is_only_loaded(tk_author *a, const tk_invariants *operand);
// Whether the rows' operand is a plain load that runs along the depth.
bool tk_reads_rows_in_place(const tk_product *p);
// The operand's dimension that moves with the axis, or -1.
int tk_dimension_along(const tk_product *p, const tk_invariants *operand, int axis);
// Lays a packed operand out in panels along its dimension `across`, and schedules its stage.
void tk_write_panels(const tk_product *p, tk_plan *packed, const tk_invariants *operand, int across,
                     int64_t width);
// `row` and `column` are the tile's loops. With no `at`, all is packed ahead of the product.
tk_plan *tk_pack_columns(const tk_product *p, MlirValue row, MlirValue at);
void tk_pack_whole_rows(const tk_product *p, MlirValue column);

// --- cpu_panels.c --------------------------------------------------------------------------------

// Whether the columns' operand is the same in every call.
bool tk_has_fixed_columns(tk_arena *arena, const tk_structure *s, const tk_contraction *c);
// The first stage is the product, and the others are its epilogues.
void tk_write_cpu_panels(tk_author *a, const tk_structure *s, const tk_contraction *c,
                         tk_plans stages);

// In the product's elements.
int64_t tk_half_of_l2(const tk_product *p);
// Chooses the tile that takes the fewest cycles over the product's extents.
void tk_fit_tile(tk_product *p);

typedef struct {
  MlirValue strips, panels;  // over the tiles
  MlirValue row, column;     // within one
  MlirValue step;            // its innermost loop that stays one
  tk_values inner;           // all the loops of one tile, in the order that they are to have
} tk_tile_loops;
tk_tile_loops tk_write_register_tile(const tk_product *p, MlirValue rows, MlirValue columns,
                                     tk_values window, MlirValue depth);
// Runs the stages after the first on each tile, in the loop `at`.
void tk_write_tile_epilogues(const tk_product *p, tk_plans stages, MlirValue at);

// --- cpu_chains.c --------------------------------------------------------------------------------

// Schedules the chain that ends in this one of the plans, if there is one.
void tk_write_cpu_chain(tk_author *a, tk_plans plans, int last);

#endif
