// tk.tensorize. A tile's loops are dealt out to a warp's lanes just as the matrix unit holds its
// sums, so to everything else the stage is one whose threads each keep a few accumulators. Only the
// update of those differs, and it is made in steps:
//   tensorize.c  splits the loops;
//   operands.c   stands a plain loop nest in for each operand, which caches and layouts rewrite;
//   fragments.c  replaces those by each lane's loads, and multiplies.
#ifndef TK_PASSES_SCHEDULE_MATRIX_TILE_H
#define TK_PASSES_SCHEDULE_MATRIX_TILE_H

#include "passes/schedule/matrix/product.h"
#include "passes/schedule/nest.h"
#include "passes/tiles/unit.h"

// A run is 16 bytes of an operand along the depth, and 8 elements across it.
enum { TK_RUN_BYTES = 16, TK_RUN = 8 };

// A coordinate in an operand counts runs, and then elements within one. Both are tk.for ops.
typedef struct {
  MlirOperation run, within;
} tk_coordinate;

static inline int64_t tk_run_length(tk_coordinate c) { return tk_static_trips(c.within); }
static inline int64_t tk_full_length(tk_coordinate c) {
  return tk_static_trips(c.run) * tk_run_length(c);
}

// A nest that stores each element of an operand in turn, and skips those past the tails.
typedef struct {
  tk_coordinate across, along;  // the rows or the columns, and the depth
  MlirOperation store;
} tk_stand_in;

struct tk_tile {
  MlirOperation directive;
  tk_loop *sides[2], *depth;  // its operands: rows, columns, depth

  // Set when the nest is generated.
  const tk_matrix_instruction *unit;  // NULL if the lanes do the arithmetic themselves
  tk_product product;
  tk_loop *lane;
  tk_loop *steps[2];  // from one instruction to the next, along each side
  tk_loop *own[2];    // over a lane's sums in one instruction, along each side
  int64_t gathered;   // instructions along the columns whose sums the lanes trade at the end
  tk_point point;     // where the tile stands
  tk_stand_in operands[2];
};

static inline bool tk_uses_matrix_unit(const tk_plan *plan) {
  return plan->tile && plan->tile->unit;
}

// In elements of its operands.
static inline int64_t tk_instruction_depth(const tk_tile *tile) {
  return TK_MMA_DEPTH_BYTES / tile->product.bytes;
}

// Gives the plan's tile its loops. For before the nest is generated.
bool tk_arrange_tile(tk_nest *nest);
// Opens `loops` down to the tile, and leaves the stand-ins there.
void tk_enter_tile(tk_nest *nest, tk_point from, tk_loops loops);
// The stand-in whose elements are just what `load` gives; or NULL.
const tk_stand_in *tk_operand_loaded_by(const tk_plan *plan, MlirOperation load);
// Takes what guards it can out of the stand-in, and limits the box of its cache by them instead.
// That cache must hold zeros past its limits. The cursor is at the start of `site`.
void tk_move_guards_to_box(tk_builder *b, const tk_stand_in *operand, MlirOperation site,
                           tk_interval *box);
// How much of the depth, from `first` on, the lanes load in one go.
int64_t tk_steps_at_once(const tk_tile *tile, int64_t first);
// How many instructions' sums the lanes should trade, so that each has 16 adjacent bytes to store.
// `followers` are the consumers that run on their registers.
int64_t tk_steps_to_gather(const tk_nest *nest, tk_plans followers);
// Has them do so, once the sums are whole. `loops` are the spatial ones within the reduction.
void tk_gather_sums(tk_nest *nest, tk_point from, tk_loops loops);
// For when the plans have been generated and laid out.
void tk_multiply_tile(tk_builder *b, const tk_plan *plan);

#endif
