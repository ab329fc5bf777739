// How a stage's loads and stores move through memory as its axes advance.
//   Y[i, j] = sum over k of X[2 * i + k, j]   X moves by (2, 0) along i, (0, 1) along j, (1, 0)
//   along k. With 10 columns its strides are then 20, 1 and 10.
#ifndef TK_PASSES_AUTO_ACCESSES_H
#define TK_PASSES_AUTO_ACCESSES_H

#include "passes/auto/structure.h"

typedef struct {
  int64_t extent;  // or TK_DYNAMIC
  double *steps;  // by axis: how far the index moves. A quotient such as i / 4 moves by a fraction.
  int64_t low, high;  // the least and the greatest constant that is added to it
  tk_axis_set axes;   // whose steps are not 0
} tk_walked_dimension;

// The loads of one buffer that move alike, such as a stencil's taps; or one output.
typedef struct {
  MlirValue memref;
  MlirOperation op;                         // the first load; null for an output
  int count;                                // of loads
  int bytes;                                // of an element
  tk_axis_set axes;                         // that move it
  tk_axis_set irregular;                    // those that move it by data, or by a remainder
  tk_axis_set guarded;                      // those that decide whether it is loaded at all
  TK_LIST(tk_walked_dimension) dimensions;  // in the order of memory, after any tk.layout
} tk_walk;
typedef TK_LIST(tk_walk) tk_walks;

// The loads, then the outputs. The stage has at most TK_MOST_AXES.
tk_walks tk_walks_of(const tk_record *record, const tk_structure *s);

// Writes the stride along each axis, in elements, for a call in which the axes have `extents`.
void tk_walk_strides(const tk_walk *walk, int axis_count, const int64_t *extents, double *strides);
// The stride along the axis if it is the same in every call; else -1.
double tk_static_stride(const tk_walk *walk, int axis);

// Whether the two axes could be one, `outer * extent + inner`, for the walk; or for all of the
// body.
bool tk_walks_together(tk_arena *arena, const tk_structure *s, const tk_walk *walk, int outer,
                       int inner);
bool tk_are_one_axis(tk_arena *arena, const tk_structure *s, tk_walks walks, int outer, int inner);

#endif
