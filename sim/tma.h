// TMA copies boxes between a tensor and shared memory, beside the thread that starts it.
#ifndef TK_SIM_TMA_H
#define TK_SIM_TMA_H

#include "sim/machine.h"
#include "sim/tensor_map.h"

// A launch's tensor map, and the buffer that its boxes are held to.
typedef struct sim_bound_map {
  const tk_sim_tensor_map *map;  // NULL for a parameter that is no encoded map
  const sim_region *region;
} sim_bound_map;

typedef struct sim_tma_stores sim_tma_stores;

sim_tma_stores *sim_tma_stores_create(const sim_launch *launch);
// Fails if a store may still be reading the block's shared memory.
bool sim_tma_stores_finish(sim_launch *launch);

#endif
