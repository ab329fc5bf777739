// The simulated device's memory.
#ifndef TK_SIM_MEMORY_H
#define TK_SIM_MEMORY_H

#include "sim/marks.h"
#include "sim/sim.h"

typedef struct {
  uint64_t address, size;
  unsigned char *bytes;
  sim_marks *marks;  // while it holds a temporary; other memory counts as written
  bool allows_races;
} sim_allocation;

enum { SIM_GARBAGE = 0xcd };  // fills memory that nothing has written

size_t sim_installed_memory(void);

// The device does one thing at a time.
void sim_lock(void);
void sim_unlock(void);

// Under the lock: the allocation that holds or ends at `address`; all zero if there is none.
sim_allocation sim_allocation_at(uint64_t address);

// From the first of these to the second, the `size` bytes at `address` are a temporary, which
// starts unwritten. An allocation holds one at a time.
tk_status sim_begin_temporary(uint64_t address, uint64_t size);
void sim_end_temporary(uint64_t address);

static inline tk_status sim_out_of_memory(void) {
  return tk_status_create(TK_OUT_OF_MEMORY, "the simulator is out of memory");
}

#endif
