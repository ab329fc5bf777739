// The CPU's rule for products that are blocked for the caches. Any contraction or convolution is a
// matrix product once its axes are sorted: one operand's own axes are the columns, which run in the
// lanes; the other's are the rows; the reducing ones are the depth.
//
// A register tile multiplies a strip of rows by a panel of columns. Strips and panels are slivers.
// A block of one side's slivers stays in L2, and each sliver of the other passes over it in L1:
//
//   parallel: parts of split-K, the other axes, blocks, the cores' shares of both sides
//     K blocks: [pack the block]
//       slivers of the other side: [pack the sliver]
//         slivers of the block: one tile through the K block, then its epilogues
#ifndef TK_PASSES_AUTO_CPU_PRODUCTS_H
#define TK_PASSES_AUTO_CPU_PRODUCTS_H

#include "passes/auto/accesses.h"
#include "passes/auto/candidates.h"
#include "passes/auto/counters.h"
#include "passes/auto/cpu_cost.h"
#include "passes/auto/neighbours.h"
#include "passes/auto/rules.h"

enum { TK_MOST_PACKED_RANK = 8 };  // of an operand, which a layout doubles

// --- cpu_factors.c -------------------------------------------------------------------------------

// One of the two operands, with all that is computed from it alone.
typedef struct {
  tk_axis_set own;  // the spatial axes that move only it
  tk_invariants part;
  tk_walks walks;     // the first moves with the most axes
  tk_integers order;  // of those axes in its memory
  int64_t work;       // instructions for each element, besides the loads
  int bytes;          // of an element, once it is computed
  bool is_fixed;      // it is the same in every call, and so is packed only once
  bool stays_narrow;  // it is too, but packed it would take four times the memory or more
  bool is_guarded, has_windows;
} tk_factor;

typedef struct {
  const tk_target *target;
  tk_structure s;
  tk_factor factors[2];
  tk_walk result;
  double work;           // instructions for each update of the accumulators
  double epilogue_work;  // and for each vector of results
  int epilogues;
  bool adds_apart;  // each update is a dot instruction and then an addition
  bool is_sampled;  // its extents are dynamic, and no call is known
  struct tk_product_call *last[TK_MOST_COUNTERS];  // that each counted a candidate on
} tk_product;

// The first stage is the product, and the others are its epilogues. NULL if it is no contraction.
tk_product *tk_open_product(tk_author *a, tk_plans stages);
// Whether the operand that `rows` leave alone is the same in every call.
bool tk_has_fixed_columns(tk_arena *arena, const tk_structure *s, const tk_contraction *c);
// Whether the axes of the group, outermost first, could be one axis for all of the walks.
bool tk_is_one_run(tk_arena *arena, const tk_product *p, tk_walks walks, tk_integers group);

// --- A candidate ---------------------------------------------------------------------------------

enum { TK_ROWS, TK_COLUMNS };
typedef TK_LIST(tk_integers) tk_groups_of_axes;

typedef enum {
  TK_UNPACKED,
  TK_PACKED_IN_TURN,  // a block or a sliver at a time, by the core that uses it
  TK_PACKED_WHOLE,    // ahead of the product, for all cores
} tk_packing;

// How an operand, or its copy, lies along the axes of a candidate.
typedef struct {
  tk_walk walk;
  double step;       // between neighbouring rows or columns; -1 if that varies
  int breaks;        // places in its fused axes where they do not run together
  int depth_breaks;  // the same, within the groups of the depth
  // The groups of the depth from `run_from` through `along` are one run with a stride of 1. Both
  // are -1 if there is none.
  int run_from, along;
} tk_lie;

typedef struct {
  const tk_factor *factor;
  tk_integers axes;  // that are fused into the rows or the columns
  int64_t width;     // of the tile
  bool is_copied;    // whole, with its padding, into an order in which its groups run together
  tk_packing packing;
  tk_lie lie;
} tk_side;

typedef struct tk_tile_costs tk_tile_costs;

typedef struct {
  const tk_product *p;
  tk_side sides[2];
  tk_groups_of_axes depth;  // a loop for each group, outermost first
  int main;                 // the group that K blocks and split-K cut
  bool copies_result;       // through a whole write cache, in the order of the tile
  tk_lie result[2];         // along each side
  int blocked;              // the side whose block stays in L2
  int64_t block;            // its slivers
  int64_t k_block;          // 0 for none
  int64_t parts;            // of split-K
  const tk_tile_costs *costs;
} tk_blocking;

// Fills in how the operands and the result lie, from the groups of axes and the copies.
void tk_find_lies(tk_arena *arena, tk_blocking *c);
// The order of the dimensions in the side's copy.
tk_integers tk_order_of_copy(tk_arena *arena, const tk_blocking *c, int side, const tk_stage *stage,
                             const tk_invariants *part);
// The product of the extents; TK_DYNAMIC if one is.
int64_t tk_extent_of_group(const tk_product *p, tk_integers group);
tk_axis_set tk_set_of_group(tk_integers group);

// --- cpu_contraction.c ---------------------------------------------------------------------------

// The best tile for a product that runs in a chain, with the axis `column` in the lanes. It sees
// `keys` iterations of the axis `key` at a time, unless that is 0. NULL if no tile suits it.
const tk_blocking *tk_choose_link(tk_author *a, tk_plans stages, int row, int column, int key,
                                  int64_t keys);
// Whether that would find one.
bool tk_can_be_link(tk_author *a, tk_plans stages, int row, int column, int key, int64_t keys);

// --- cpu_tile_costs.c ----------------------------------------------------------------------------

// A copy that can be counted, with the costs that are the same in every call.
const tk_blocking *tk_keep_blocking(tk_arena *arena, const tk_blocking *c);

// --- cpu_product_counts.c ------------------------------------------------------------------------

// Whether the two differ only in their tiles, packings and blocks.
bool tk_have_same_axes(const tk_blocking *a, const tk_blocking *b);
// `extents` is one of a problem's shapes.
tk_cost tk_count_blocking(const void *blocking, const int64_t *extents);
// The fewest slivers of the side that a core is given.
int64_t tk_least_share(const tk_blocking *c, int side);

// --- cpu_product_loops.c -------------------------------------------------------------------------

void tk_write_blocking(const void *blocking, tk_author *a, tk_plans stages);

typedef struct {
  tk_values batch;      // the spatial loops that move both operands, or neither
  tk_values others[2];  // those of each side's own that are not in the tile
  MlirValue sides[2];
  MlirValue blocks;       // of an online product; or null
  tk_values once, depth;  // the reducing loops of one iteration, and those of the groups
} tk_product_loops;
// Fuses each group of axes into one loop.
tk_product_loops tk_write_product_loops(tk_author *a, const tk_blocking *c, const tk_plan *plan);

enum { TK_LOOP_INSTRUCTIONS = 3 };  // of each iteration of the hot loop, besides its steps
// How many steps of the main group are unrolled.
int64_t tk_unrolled_steps(const tk_blocking *c);
// The first group of the depth from which on all are unrolled whole.
int tk_first_unrolled_group(const tk_blocking *c);
// The steps that one iteration of the hot loop takes, with those of both kinds.
int64_t tk_steps_at_a_time(const tk_blocking *c);
// `steps` are what is left of the main group. Returns the tile's loops, in the order that they are
// to have.
tk_values tk_write_tile(tk_author *a, const tk_blocking *c, const tk_product_loops *loops,
                        tk_halves steps, const tk_halves *slivers);
tk_halves tk_write_steps(tk_author *a, const tk_blocking *c, const tk_product_loops *loops);
// Runs the stages after the first on each tile, in the loop `at`.
void tk_write_tile_epilogues(tk_author *a, const tk_blocking *c, tk_plans stages, MlirValue at);

// --- cpu_packing.c -------------------------------------------------------------------------------

typedef enum {
  TK_BY_VECTORS,  // the source runs along the sliver's width
  TK_BY_TURNS,    // it runs along the depth, and squares of it are transposed in registers
  TK_BY_ROWS,     // the same for strips that are computed, whose rows each stay one run
  TK_BY_ELEMENTS,
} tk_packer;
tk_packer tk_packer_of(const tk_blocking *c, int side);
enum { TK_PACKED_ROWS = 8 };  // of the source, which are read side by side
// How many steps of the depth a packing transposes at once.
int64_t tk_turned_rows(const tk_blocking *c, int side);

// Both come before the loops of the groups are split.
void tk_write_copy(tk_author *a, const tk_blocking *c, int side, const tk_plan *plan,
                   const tk_product_loops *loops);
// Returns the packing's stage, which is left to be placed unless it is whole; or NULL if the other
// side's has taken all that there was.
tk_plan *tk_write_packing(tk_author *a, const tk_blocking *c, int side, const tk_plan *plan,
                          const tk_product_loops *loops);

#endif
