// What the rules read from a stage: how its loads move, and what its body costs.
#ifndef TK_PASSES_AUTO_STRUCTURE_H
#define TK_PASSES_AUTO_STRUCTURE_H

#include "base/instructions.h"
#include "passes/analysis/invariants.h"
#include "passes/schedule/record.h"

// How the stage's loads move as one of its axes advances.
typedef struct {
  int64_t extent;  // or TK_DYNAMIC
  int adjacent;    // loads that step to the next element
  int scattered;   // loads that step further
  int reused;      // loads that stay put, though they move with some reduction axis
  bool in_window;  // some index is its sum with another axis
  bool shifted;    // some index is it, moved by a number or clamped
} tk_axis_use;

typedef struct {
  tk_plan *plan;
  tk_stage stage;
  tk_axis_use *axes;
  int flat_from;       // the spatial axes from this one on run through every buffer as one would
  int64_t lanes;       // in one of the target's vectors
  int64_t cost;        // of the body, in instructions, roughly
  bool is_ragged;      // an extent is data, so the host cannot size partial results or panels by it
  tk_axis_set uneven;  // the spatial axes that loaded limits vary with
} tk_structure;

tk_structure tk_structure_of(tk_arena *arena, const tk_target *target, tk_plan *plan);
int64_t tk_cost_of(tk_arena *arena, MlirOperation op);

// How many factors each of the stage's tk.pack ops takes; 1 if it has none.
int tk_factors_in_word(const tk_stage *stage);
// The one that the stage's tk.dot will become; NULL if it yields none.
const tk_dot_instruction *tk_instruction_of_sum(const tk_target *target, const tk_stage *stage);
// What a CPU's sum takes for each vector of terms, in multiply-adds, if one instruction or a few do
// the last op of the body with it. That op is then given in `fused`. Otherwise it is 1 and null.
double tk_cost_of_adding(const tk_target *target, const tk_stage *stage, MlirOperation *fused);

static inline bool tk_reduces(const tk_structure *s) {
  return s->stage.axis_count > s->stage.spatial_count;
}
// Whether the extent is static, and below `limit`.
static inline bool tk_is_shorter(int64_t extent, int64_t limit) {
  return extent != TK_DYNAMIC && extent < limit;
}
// The product of the extents from axis `first` below `end`; TK_DYNAMIC if one is.
int64_t tk_extent_product(const tk_structure *s, int first, int end);
int64_t tk_reduction_size(const tk_structure *s);
// The reduction axis that best walks memory in order, if it does so better than the last spatial
// axis; else -1.
int tk_row_axis(const tk_structure *s);
// A spatial axis, other than the last, whose iterations could share loads; or -1.
int tk_reuse_axis(const tk_structure *s);

// A spatial axis, other than the last, whose neighbouring iterations load the same elements; or -1.
int tk_stencil_axis(const tk_structure *s);

// A reduction of two operands, each of which stays the same along some axes that move the other.
typedef struct {
  int column;        // the axis to run lanes along
  tk_axis_set rows;  // those along which the column's operand stays the same
  tk_invariants row_operand, column_operand;
} tk_contraction;

bool tk_is_contraction(tk_arena *arena, const tk_structure *s, tk_contraction *found);
// Whether a CPU packs what the load reads just once, so that its producer may as well run there.
// The rows of a plain matmul are packed again for each block of columns, or not at all.
bool tk_is_packed_once(const tk_structure *s, const tk_contraction *c, MlirOperation load);
// The product of the rows' extents; TK_DYNAMIC if one is.
int64_t tk_row_count(const tk_structure *s, const tk_contraction *c);

#endif
