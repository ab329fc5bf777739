// Starting a kernel.
#ifndef TK_SIM_LAUNCH_H
#define TK_SIM_LAUNCH_H

#include "sim/code.h"
#include "sim/gaps.h"
#include "sim/tensor_map.h"

typedef struct {
  uint64_t value;  // a scalar's bits, or an address
  // If `is_view`, a buffer is only the bytes from `low` below `high`, counted from the address.
  bool is_view;
  int64_t low, high;
  sim_layout layout;  // of a tensor; all zero for another buffer
  // For a parameter of 128 bytes. Its boxes are held to the buffer argument that it points into.
  const tk_sim_tensor_map *map;
} sim_argument;

typedef struct {
  const sim_kernel *kernel;
  uint32_t grid[3], block[3];
  uint64_t dynamic_shared_bytes;
  sim_argument arguments[TK_MAX_KERNEL_ARGUMENTS];
} sim_request;

// Refuses what can be seen without the arguments.
tk_status sim_check_request(const sim_request *request);
tk_status sim_perform(const sim_request *request);

#endif
