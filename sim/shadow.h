// Remembers who touched each unit of memory and in which epoch, and so finds a race in whatever
// order its two halves ran.
#ifndef TK_SIM_SHADOW_H
#define TK_SIM_SHADOW_H

#include "sim/machine.h"

typedef enum { SIM_READ, SIM_WRITE, SIM_ATOMIC, SIM_KIND_COUNT } sim_kind;

static inline const char *sim_verb(sim_kind kind) {
  return (const char *[]){"reads", "writes", "atomically updates"}[kind];
}

// What one instruction does to one region.
typedef struct {
  sim_warp *warp;
  const sim_instruction *in;
  sim_kind kind;
  int count;  // of scalars, for each lane
  const uint64_t *addresses;
  const sim_region *region;
  sim_lanes lanes;
  const uint64_t *sizes;  // each lane's bytes, if it may have fewer than `count`
} sim_access;

// The region that a lane's pointer is into.
const sim_region *sim_region_of(const sim_access *access, uint64_t lane);

// Notes a read of shared memory that nothing has written, which may yet prove half of a race.
void sim_suspect_unwritten(const sim_warp *warp, uint64_t lane, const sim_instruction *in,
                           sim_kind kind, const sim_region *region, uint64_t address);

typedef struct sim_shadow sim_shadow;

// Covers `size` bytes from `address`, in units of `unit` bytes. NULL if there is no memory for it.
TK_GIVE sim_shadow *sim_shadow_create(uint64_t address, uint64_t size, int unit);
void sim_shadow_destroy(TK_TAKE sim_shadow *shadow);

// Notes one of each lane's scalars. The lanes in `repeats` write what was there. False if the
// launch cannot go on.
bool sim_touch(const sim_access *access, int element, sim_lanes repeats);

#endif
