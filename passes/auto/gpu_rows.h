// Stages that take the same rows in turn, as those of a softmax or a normalization do.
#ifndef TK_PASSES_AUTO_GPU_ROWS_H
#define TK_PASSES_AUTO_GPU_ROWS_H

#include "passes/auto/gpu_rules.h"

// The stages' first `row_axes` axes are the same, and pick a row. Their others run along it.
typedef struct {
  tk_plans stages;
  int row_axes;
  bool is_led_by_first;  // the others are placed in the first as consumers, not in the last
} tk_row_group;

// One kernel, or one for each of a few lengths if only the call knows the rows'.
void tk_write_row_kernels(tk_author *a, tk_row_group g);

#endif
