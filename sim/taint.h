// Follows what is read from unwritten memory, and reports it once it matters: when it reaches a
// tensor, a branch, or the address of a write. The compiler loads padding on purpose, and copies
// boxes of which the source reads only a part, so the read alone proves nothing.
//
// A warp pays for this only from its first such read on.
#ifndef TK_SIM_TAINT_H
#define TK_SIM_TAINT_H

#include "sim/shadow.h"

static inline sim_lanes sim_tainted_lanes(const sim_warp *warp, sim_slot slot) {
  return warp->has_taint ? warp->tainted[slot] : 0;
}

static inline sim_taint sim_operand_taint(const sim_warp *warp, const sim_instruction *in, int n,
                                          uint64_t lane) {
  sim_slot slot = in->slots[in->result_count + n];
  if (!(sim_tainted_lanes(warp, slot) >> lane & 1)) return (sim_taint){0};
  return warp->taints[(size_t)slot * (size_t)warp->width + lane];
}

// A step's results start clean.
static inline void sim_taint_result(sim_warp *warp, const sim_instruction *in, int n, uint64_t lane,
                                    sim_taint taint) {
  if (!taint.bits) return;
  warp->has_taint = true;
  warp->tainted[in->slots[n]] |= UINT64_C(1) << lane;
  warp->taints[(size_t)in->slots[n] * (size_t)warp->width + lane] = taint;
}

static inline sim_taint sim_either(sim_taint a, sim_taint b) {
  return (sim_taint){a.bits | b.bits, a.bits ? a.origin : b.origin};
}

// What arithmetic makes of it: any bit taints them all.
static inline sim_taint sim_smear(sim_taint taint, int bits) {
  return (sim_taint){taint.bits ? sim_mask(bits) : 0, taint.origin};
}

// --- taint.c -------------------------------------------------------------------------------------

// A warp starts with clean slots and unwritten local storage.
void sim_start_tracking(sim_warp *warp);
// Runs an instruction of a warp that has some taint.
bool sim_step_with_taint(sim_warp *warp, const sim_instruction *in);
// Ends the launch. `deed` is what the lane does with a value that depends on `origin`.
bool sim_report_taint(sim_warp *warp, uint64_t lane, sim_origin origin, const char *deed);

// --- taint_accesses.c ----------------------------------------------------------------------------

// NULL for memory that counts as written, which takes no taint.
static inline sim_marks *sim_marks_of(const sim_warp *warp, const sim_region *region) {
  return region->thread_stride ? &region->marks[warp->number] : region->marks;
}

static inline bool sim_needs_tracking(const sim_access *access) {
  const sim_marks *marks = sim_marks_of(access->warp, access->region);
  return access->warp->has_taint || (marks && marks->count);
}

// Moves taint as the access has moved values. False if the launch cannot go on.
bool sim_track_access(const sim_access *access);
// The same for the one lane of a sim_load_prefix.
void sim_track_prefix(const sim_access *access);

#endif
