// The proved loops of a scatter, which --tk-share-scatters replaces.
//
// An axis is free if it is itself an index of the output, so that updates which differ in it never
// meet. The others are ordered. The output's remaining indices are an update's destination, and an
// axis steers if that depends on it.
//   Y[I[i], j] += X[i, j]       i is ordered, and j is free
//   Y[b, I[b, i]] += X[b, i]    i is ordered, and b is free and steers
#ifndef TK_PASSES_SORTS_SCATTER_NEST_H
#define TK_PASSES_SORTS_SCATTER_NEST_H

#include "passes/sorts/sorts.h"

typedef struct {
  MlirValue index, extent;
  bool is_free, steers;
} tk_scatter_axis;
typedef TK_LIST(tk_scatter_axis) tk_scatter_axes;

typedef struct {
  tk_builder *b;
  MlirOperation root, store;
  MlirBlock body;
  MlirValue output;
  const char *kind;
  tk_scatter_axes axes;
  tk_integers steered;  // the dimensions of the output that are no free axis
  MlirValue has_work;   // 0 if any extent is, and otherwise 1
} tk_scatter_nest;

tk_values tk_extents_of_axes(const tk_scatter_nest *n, tk_scatter_axes axes);
// These note in `at` what stands for each axis. The first moves the cursor into new loops.
void tk_loop_over_axes(const tk_scatter_nest *n, tk_scatter_axes axes, tk_loop_kind kind,
                       tk_map *at);
void tk_set_axes(const tk_scatter_nest *n, tk_scatter_axes axes, tk_values indices, tk_map *at);
// An i64 that is the same for all updates of one element. It is below the product of the steered
// extents, unless an index is out of range. `at` has the axes that steer.
MlirValue tk_destination_of(const tk_scatter_nest *n, const tk_map *at);

// Each puts its own loops at the cursor.
void tk_share_scatter_on_cpu(const tk_scatter_nest *n);
void tk_share_scatter_on_gpu(const tk_scatter_nest *n, const tk_target *target);

#endif
