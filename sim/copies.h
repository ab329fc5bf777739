// cp.async: a copy may land at any time from its start to the wait that covers it.
#ifndef TK_SIM_COPIES_H
#define TK_SIM_COPIES_H

#include "sim/shadow.h"

typedef struct sim_copies sim_copies;

sim_copies *sim_copies_create(tk_arena *arena, const sim_launch *launch);
// Forgets what the last block left under way.
void sim_copies_reset(sim_launch *launch);
// Fails an access to shared memory that a copy is still to land in, or a write to its source.
bool sim_check_landed(const sim_access *access);

#endif
