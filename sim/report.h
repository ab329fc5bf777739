// The words of a fault.
#ifndef TK_SIM_REPORT_H
#define TK_SIM_REPORT_H

#include "sim/machine.h"

// For messages: sim_at(...).text lasts to the end of the statement.
typedef struct {
  char text[1024];
} sim_words;

sim_words sim_say(const char *format, ...) TK_PRINTF(1, 2);
// "thread (1, 2) of block 7", for the block that ran in `epoch`.
sim_words sim_who(const sim_launch *launch, int thread, uint32_t epoch);
// The same, of the block that is running.
sim_words sim_who_now(const sim_warp *warp, uint64_t lane);
// " at k.mlir:12:5", or nothing.
sim_words sim_at(const sim_instruction *in);
// "element 3 of shared storage 0"
sim_words sim_what(const sim_region *region, uint64_t address, const sim_instruction *access);
// "unwritten memory: element 3 of local storage 0 is read at k.mlir:12:5 before it is written"
sim_words sim_unwritten(sim_origin origin);

TK_GIVE tk_status sim_describe(const sim_launch *launch, const char *format, ...) TK_PRINTF(2, 3);
// Ends the launch, and returns false. An earlier suspicion is taken for the cause.
bool sim_fail(sim_launch *launch, TK_TAKE tk_status fault);

#define SIM_FAULT(launch, ...) sim_fail(launch, sim_describe(launch, __VA_ARGS__))

#endif
