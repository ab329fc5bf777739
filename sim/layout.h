// The shape of a launch's buffer. It has a file of its own, since the runtime's inner headers and
// the arena's cannot be included together.
#ifndef TK_SIM_LAYOUT_H
#define TK_SIM_LAYOUT_H

#include "runtime/drivers/driver.h"

typedef struct {
  int rank;
  const int64_t *shape, *strides;  // strides count elements
  int64_t element_size;
} sim_layout;

// All zero unless the buffer is a tensor with elements.
sim_layout sim_layout_of(const tk_launch *launch, const tk_buffer *buffer);

#endif
