// Finds races in the shared memory of a kernel that has an order (order.h). The two records of
// shadow.h are not enough there: a writer may come after two readers and not after a third.
#ifndef TK_SIM_HISTORY_H
#define TK_SIM_HISTORY_H

#include "sim/shadow.h"

typedef enum { SIM_BY_THREAD, SIM_BY_TMA, SIM_BY_WGMMA } sim_means;

typedef struct {
  sim_warp *warp;
  sim_lanes lanes;  // which all touch the same bytes
  const sim_instruction *in;
  const sim_region *region;
  sim_kind kind;
  sim_means means;
  int agent;       // whose time tells when it is over, unless a thread does it
  int more_warps;  // that follow `warp`, and do it too
  bool repeats;    // it writes what was there
} sim_deed;

typedef struct sim_history sim_history;

sim_history *sim_history_create(const sim_launch *launch);
void sim_history_reset(sim_launch *launch);
// The bytes are within one chunk. False if the launch cannot go on.
bool sim_record(const sim_deed *deed, uint64_t address, uint64_t size);

#endif
