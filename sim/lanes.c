// Steps that tell lanes apart, or pass values between them.
#include "sim/report.h"
#include "sim/steps.h"
#include "sim/taint.h"

static void thread_indices(const sim_warp *warp, int axis, uint64_t *to) {
  const uint32_t *block = warp->launch->block;
  uint32_t stride = (axis > 0 ? block[0] : 1) * (axis > 1 ? block[1] : 1);
  bool is_only_axis = block[axis] == (uint32_t)warp->launch->thread_count;
  SIM_EACH_LANE (lane, warp->active) {
    uint32_t thread = (uint32_t)sim_thread(warp, lane);
    to[lane] = is_only_axis ? thread : thread / stride % block[axis];
  }
}

bool sim_special(sim_warp *warp, const sim_instruction *in) {
  const sim_launch *launch = warp->launch;
  int kind = (int)in->number / 3, axis = (int)in->number % 3;
  const uint32_t uniform[] = {[SIM_BLOCK_SIZE] = launch->block[axis],
                              [SIM_BLOCK_INDEX] = launch->block_index[axis],
                              [SIM_GRID_SIZE] = launch->grid[axis],
                              [SIM_WARP_WIDTH] = (uint32_t)warp->width};
  uint64_t *to = sim_result(warp, in, 0);
  if (kind == SIM_THREAD_INDEX)
    thread_indices(warp, axis, to);
  else
    SIM_EACH_LANE (lane, warp->active) to[lane] = kind == SIM_LANE ? lane : uniform[kind];
  return true;
}

bool sim_mbcnt(sim_warp *warp, const sim_instruction *in) {
  const uint64_t *mask = sim_operand(warp, in, 0), *base = sim_operand(warp, in, 1);
  SIM_EACH_LANE (lane, warp->active) {
    int below = __builtin_popcountll(mask[lane] << in->number & sim_mask((int)lane));
    sim_result(warp, in, 0)[lane] = (uint32_t)(base[lane] + (uint64_t)below);
  }
  return true;
}

bool sim_gather_mask(sim_warp *warp, const sim_instruction *in, const char *what) {
  const uint64_t *mask = sim_operand(warp, in, 0);
  sim_lanes wanted = 0;
  SIM_EACH_LANE (lane, warp->active) wanted |= mask[lane];
  if (!sim_gather(warp, in, wanted)) return false;
  SIM_EACH_LANE (lane, warp->active)
    if (!(mask[lane] >> lane & 1))
      return SIM_FAULT(warp->launch, "undefined %s: %s is not in its own mask%s", what,
                       sim_who_now(warp, lane).text, sim_at(in).text);
  return true;
}

// `allowed` are the lanes that this one may read.
static bool check_source(sim_warp *warp, const sim_instruction *in, uint64_t lane, uint64_t source,
                         sim_lanes allowed) {
  if ((warp->active & allowed) >> source & 1) return true;
  const char *reason = allowed >> source & 1 ? "which is not active" : "which is not in the mask";
  if (!(warp->alive >> source & 1))
    reason = sim_thread(warp, source) < warp->launch->thread_count ? "which has ended"
                                                                   : "which is beyond the block";
  return SIM_FAULT(warp->launch, "undefined shuffle: %s reads lane %d of its warp%s, %s",
                   sim_who_now(warp, lane).text, (int)source, sim_at(in).text, reason);
}

// Gives a lane the second operand of `source`, which its operand `chooser` has picked.
static inline void pass(sim_warp *warp, const sim_instruction *in, uint64_t lane, uint64_t source,
                        int chooser) {
  sim_result(warp, in, 0)[lane] = sim_operand(warp, in, 1)[source];
  if (warp->has_taint)
    sim_taint_result(warp, in, 0, lane,
                     sim_either(sim_smear(sim_operand_taint(warp, in, chooser, lane), 32),
                                sim_operand_taint(warp, in, 1, source)));
}

// As PTX defines it. `control` holds the lane bits that name a segment, and the limit within one.
// Negative if the source is out of range.
static int shuffle_source(int mode, int lane, int b, int control) {
  int segment = control >> 8 & 31, first = lane & segment,
      limit = first | (control & 31 & ~segment);
  if (mode == SIM_SHUFFLE_UP) return lane - b >= limit ? lane - b : -1;
  int source = first | (b & ~segment);
  if (mode != SIM_SHUFFLE_IDX) source = mode == SIM_SHUFFLE_DOWN ? lane + b : lane ^ b;
  return source <= limit ? source : -1;
}

bool sim_shfl(sim_warp *warp, const sim_instruction *in) {
  const uint64_t *mask = sim_operand(warp, in, 0);
  const uint64_t *b = sim_operand(warp, in, 2), *control = sim_operand(warp, in, 3);
  if (!sim_gather_mask(warp, in, "shuffle")) return false;
  SIM_EACH_LANE (lane, warp->active) {
    int found = shuffle_source((int)in->number, (int)lane, (int)(b[lane] & 31), (int)control[lane]);
    uint64_t source = found < 0 ? lane : (uint64_t)found;
    if (!check_source(warp, in, lane, source, mask[lane])) return false;
    pass(warp, in, lane, source, 2);
    if (in->result_count > 1) sim_result(warp, in, 1)[lane] = found >= 0;
  }
  return true;
}

// PTX leaves open which lane it is, but not that it is the same each time.
bool sim_elect(sim_warp *warp, const sim_instruction *in) {
  const uint64_t *mask = sim_operand(warp, in, 0);
  if (!sim_gather_mask(warp, in, "election")) return false;
  SIM_EACH_LANE (lane, warp->active) {
    uint64_t leader = sim_first(mask[lane] & warp->active);
    sim_result(warp, in, 0)[lane] = leader;
    sim_result(warp, in, 1)[lane] = lane == leader;
  }
  return true;
}

bool sim_vote(sim_warp *warp, const sim_instruction *in) {
  const uint64_t *mask = sim_operand(warp, in, 0), *votes = sim_operand(warp, in, 1);
  if (!sim_gather_mask(warp, in, "vote")) return false;
  sim_lanes ayes = 0, tainted = sim_tainted_lanes(warp, in->slots[in->result_count + 1]);
  SIM_EACH_LANE (lane, warp->active) ayes |= votes[lane] << lane;
  SIM_EACH_LANE (lane, warp->active) {
    sim_lanes voters = mask[lane] & warp->active, ballot = ayes & voters;
    const uint64_t outcomes[] = {[SIM_VOTE_ALL] = ballot == voters,
                                 [SIM_VOTE_ANY] = ballot != 0,
                                 [SIM_VOTE_UNI] = !ballot || ballot == voters,
                                 [SIM_VOTE_BALLOT] = ballot};
    sim_result(warp, in, 0)[lane] = outcomes[in->number];
    if (tainted & voters)
      sim_taint_result(warp, in, 0, lane,
                       sim_smear(sim_operand_taint(warp, in, 1, sim_first(tainted & voters)),
                                 in->number == SIM_VOTE_BALLOT ? 32 : 1));
  }
  return true;
}

// A wave has one program counter, so nothing waits here.
bool sim_bpermute(sim_warp *warp, const sim_instruction *in) {
  const uint64_t *byte = sim_operand(warp, in, 0);
  SIM_EACH_LANE (lane, warp->active) {
    uint64_t source = byte[lane] / 4 % (uint64_t)warp->width;
    if (!check_source(warp, in, lane, source, UINT64_MAX)) return false;
    pass(warp, in, lane, source, 0);
  }
  return true;
}

bool sim_readfirstlane(sim_warp *warp, const sim_instruction *in) {
  uint64_t value = sim_operand(warp, in, 0)[sim_first(warp->active)];
  sim_taint taint = sim_operand_taint(warp, in, 0, sim_first(warp->active));
  SIM_EACH_LANE (lane, warp->active) {
    sim_result(warp, in, 0)[lane] = value;
    sim_taint_result(warp, in, 0, lane, taint);
  }
  return true;
}
