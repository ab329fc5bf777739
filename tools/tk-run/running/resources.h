// What a kernel takes of its chip, as the vendor's back end reports it.
#ifndef TK_RUN_RESOURCES_H
#define TK_RUN_RESOURCES_H

#include "sim/sim.h"

// All are for one thread.
typedef struct {
  bool is_known;  // false for PTX, on a machine without ptxas
  uint64_t registers, spill_bytes;
  uint64_t stack_bytes;  // spills, and local storage that is not kept in registers
} resources;

tk_status resources_find(const tk_sim_kernel_profile *kernel, resources *r);

#endif
