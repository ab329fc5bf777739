// How taint goes from operands to results. Bitwise operations keep its bits apart, since a vector
// of narrow elements travels as words.
#include "sim/taint.h"

#include "sim/report.h"
#include "sim/steps.h"

#include <string.h>

void sim_start_tracking(sim_warp *warp) {
  const sim_launch *launch = warp->launch;
  if (warp->has_taint) memset(warp->tainted, 0, launch->kernel->slot_count * sizeof(sim_lanes));
  warp->has_taint = false;
  if (!launch->kernel->local_span) return;
  uint64_t threads = (uint64_t)__builtin_popcountll(warp->alive);
  for (int n = 0; n < launch->kernel->storage.count; n++) {
    const sim_region *region = &launch->regions[n];
    if (region->thread_stride) sim_marks_reset(sim_marks_of(warp, region), threads * region->size);
  }
}

bool sim_report_taint(sim_warp *warp, uint64_t lane, sim_origin origin, const char *deed) {
  return SIM_FAULT(warp->launch, "%s, and %s %s", sim_unwritten(origin).text,
                   sim_who_now(warp, lane).text, deed);
}

static sim_lanes lanes_of(const sim_warp *warp, const sim_instruction *in, int first, int end) {
  sim_lanes lanes = 0;
  for (int n = first; n < end; n++) lanes |= warp->tainted[in->slots[in->result_count + n]];
  return lanes;
}

static sim_taint any_of(const sim_warp *warp, const sim_instruction *in, int first, int end,
                        uint64_t lane) {
  for (int n = first; n < end; n++) {
    sim_taint taint = sim_operand_taint(warp, in, n, lane);
    if (taint.bits) return taint;
  }
  return (sim_taint){0};
}

// --- What each lane computes ---------------------------------------------------------------------

// A clean 0 decides an `and`, and a clean 1 an `or`.
static sim_taint follow_logic(const sim_warp *warp, const sim_instruction *in, uint64_t lane) {
  sim_taint a = sim_operand_taint(warp, in, 0, lane), b = sim_operand_taint(warp, in, 1, lane);
  uint64_t flip = in->step == sim_or ? UINT64_MAX : 0;
  uint64_t open = (a.bits | (sim_operand(warp, in, 0)[lane] ^ flip)) &
                  (b.bits | (sim_operand(warp, in, 1)[lane] ^ flip));
  if (in->step != sim_xor) a.bits &= open, b.bits &= open;
  return sim_either(a, b);
}

static sim_taint follow(const sim_warp *warp, const sim_instruction *in, uint64_t lane) {
  sim_step *step = in->step;
  sim_taint first = sim_operand_taint(warp, in, 0, lane);
  int bits = in->to.bits ? in->to.bits : in->type.bits ? in->type.bits : 64;
  if (step == sim_move) return first;
  if (step == sim_trunc) return (sim_taint){first.bits & sim_mask(bits), first.origin};
  if (step == sim_and || step == sim_or || step == sim_xor) return follow_logic(warp, in, lane);
  if (step == sim_select && !first.bits)
    return sim_operand_taint(warp, in, sim_operand(warp, in, 0)[lane] ? 1 : 2, lane);
  if ((step == sim_shl || step == sim_lshr) && !sim_operand_taint(warp, in, 1, lane).bits) {
    uint64_t by = sim_operand(warp, in, 1)[lane];
    uint64_t moved = by >= 64 ? 0 : step == sim_shl ? first.bits << by : first.bits >> by;
    return (sim_taint){moved & sim_mask(bits), first.origin};
  }
  return sim_smear(any_of(warp, in, 0, in->operand_count, lane), bits);
}

// These pass values between lanes, and their taint with them.
static bool follows_itself(sim_step *step) {
  return step == sim_shfl || step == sim_vote || step == sim_bpermute ||
         step == sim_readfirstlane || step == sim_multiply_tiles || step == sim_deal_squares ||
         step == sim_collect_squares || step == sim_wgmma;
}

// --- Accesses ------------------------------------------------------------------------------------

// The lanes in which taint decides whether or where the access happens.
static sim_lanes steered_lanes(const sim_warp *warp, const sim_instruction *in, int end) {
  const uint64_t *predicate = sim_operand(warp, in, SIM_PREDICATE);
  sim_lanes undecided = lanes_of(warp, in, SIM_PREDICATE, SIM_PREDICATE + 1), lanes = 0;
  SIM_EACH_LANE (lane, lanes_of(warp, in, 0, end) & warp->active)
    lanes |= (predicate[lane] | (undecided >> lane & 1)) << lane;
  return lanes;
}

// A load from a tainted address only gives a tainted value, unless it fails.
static bool step_access(sim_warp *warp, const sim_instruction *in) {
  int end = SIM_DATA + (in->step == sim_load_prefix);
  sim_lanes steered = steered_lanes(warp, in, end);
  if (!steered) return in->step(warp, in);
  if (in->step == sim_load && in->step(warp, in)) {
    SIM_EACH_LANE (lane, steered)
      for (int n = 0; n < in->result_count; n++)
        sim_taint_result(warp, in, n, lane,
                         sim_smear(any_of(warp, in, 0, end, lane), in->type.bits));
    return true;
  }
  tk_status_free(warp->launch->fault);
  uint64_t lane = sim_first(steered);
  return sim_report_taint(warp, lane, any_of(warp, in, 0, end, lane).origin,
                          sim_say("chooses an address by it%s", sim_at(in).text).text);
}

bool sim_step_with_taint(sim_warp *warp, const sim_instruction *in) {
  for (int n = 0; n < in->result_count; n++) warp->tainted[in->slots[n]] &= ~warp->active;
  sim_lanes lanes = lanes_of(warp, in, 0, in->operand_count) & warp->active;
  if (!lanes || follows_itself(in->step)) return in->step(warp, in);
  if (in->is_access) return step_access(warp, in);
  if (!in->result_count || in->step == sim_mbarrier_arrive)
    return sim_report_taint(
        warp, sim_first(lanes), any_of(warp, in, 0, in->operand_count, sim_first(lanes)).origin,
        sim_say("%s it%s", in->step == sim_branch ? "branches on" : "steers an instruction by",
                sim_at(in).text)
            .text);
  SIM_EACH_LANE (lane, lanes) sim_taint_result(warp, in, 0, lane, follow(warp, in, lane));
  return in->step(warp, in);
}
