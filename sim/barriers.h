// Where parts of a block wait for each other: named barriers, warpgroups and mbarriers.
#ifndef TK_SIM_BARRIERS_H
#define TK_SIM_BARRIERS_H

#include "sim/report.h"
#include "sim/span.h"

// Each sim_describe_ function says what the lanes of a group wait for: "barrier 1, which ...".

// --- named_barriers.c ----------------------------------------------------------------------------

typedef struct sim_named_barriers sim_named_barriers;

sim_named_barriers *sim_named_barriers_create(const sim_launch *launch);
void sim_named_barriers_reset(sim_launch *launch);
sim_words sim_describe_named_barrier(const sim_warp *warp, const sim_group *group);

// --- warpgroups.c --------------------------------------------------------------------------------

typedef struct sim_warpgroups sim_warpgroups;

sim_warpgroups *sim_warpgroups_create(const sim_launch *launch);
void sim_warpgroups_reset(sim_launch *launch);
// True for the last of a warpgroup's warps to come, which does the instruction for all. The others
// go on after it.
bool sim_gather_warpgroup(sim_warp *warp, const sim_instruction *in);
sim_words sim_describe_warpgroup(const sim_warp *warp, const sim_group *group);

// --- mbarriers.c ---------------------------------------------------------------------------------

typedef struct sim_mbarriers sim_mbarriers;

sim_mbarriers *sim_mbarriers_create(const sim_launch *launch);
// Fails if a TMA load is pending, and forgets the block's mbarriers.
bool sim_mbarriers_finish(sim_launch *launch);
// The agent of the TMA loads that signal the mbarrier at `place`. Negative after a fault.
int sim_mbarrier_agent(sim_span place);
// After sim_mbarrier_agent: a TMA load has brought its bytes.
bool sim_mbarrier_receive(sim_span place, uint64_t bytes);
sim_words sim_describe_mbarrier(sim_warp *warp, const sim_group *group);

// --- deadlock.c ----------------------------------------------------------------------------------

// Fails, and says who waits for what.
bool sim_report_deadlock(sim_launch *launch);

#endif
