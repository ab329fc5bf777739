// What a target has for products of small matrices, and for copies that run in the background.
#ifndef TK_PASSES_TILES_UNIT_H
#define TK_PASSES_TILES_UNIT_H

#include "base/target.h"

// One instruction adds a product that is this deep to this many rows.
enum { TK_MMA_ROWS = 16, TK_MMA_DEPTH = 16 };
// It leaves each row's results with this many lanes.
enum { TK_LANES_PER_ROW = 4 };

typedef struct {
  const char *shape;  // as tk.mma spells it
  int lanes, columns;
  bool loads_matrices;  // has tk.load_matrix
} tk_matrix_unit;

extern const tk_matrix_unit tk_mma_sync, tk_mfma;

// NULL if the target has none that tk uses.
const tk_matrix_unit *tk_matrix_unit_of(const tk_target *target);
// Whether its instructions for small floats take denormal factors as zero.
bool tk_matrix_unit_flushes(const tk_target *target);
// Whether it can copy from device memory to shared storage without waiting.
bool tk_copies_in_background(const tk_target *target);

#endif
