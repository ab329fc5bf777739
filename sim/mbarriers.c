// An mbarrier's phase ends when it lacks neither arrivals nor bytes. A wait names a phase only by
// its parity, so a kernel is right in every order only if the phases cannot run away from it:
//
//   - whoever signals phase n + 1, or waits for it, comes after the end of phase n;
//   - the end of phase n + 1 comes after every wait for phase n.
//
// Lanes that wait together count as one in these two rules.
#include "sim/barriers.h"
#include "sim/history.h"
#include "sim/order.h"
#include "sim/steps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MBARRIER_BYTES = 8, MOST = (1 << 20) - 1 };

// An mbarrier's state is kept apart, and its bytes hold this.
static const char seal[] = "mbarrier";

typedef struct {
  const sim_instruction *in;  // NULL if there was none
  const sim_warp *warp;
  sim_lanes lanes;
  uint32_t epoch;
} event;

typedef struct {
  uint64_t address;
  bool is_valid;
  int64_t expected, arrivals_due, bytes_due;
  uint64_t phase;
  uint32_t ends[2];  // the times of the last two phases' ends, the latest first; or 0
  uint32_t seen;     // the latest of them that a wait has seen
  uint32_t *open_clock, *ended_clock;
  event load;    // the last that TMA began
  event *waits;  // each warp's last, since the last phase ended
} mbarrier;

struct sim_mbarriers {
  mbarrier all[SIM_MAX_MBARRIERS];
  int count;
};

sim_mbarriers *sim_mbarriers_create(const sim_launch *launch) {
  return TK_NEW(launch->arena, sim_mbarriers, 1);
}

static int agent_of(const sim_launch *launch, const mbarrier *m) {
  return SIM_MBARRIER_AGENTS + (int)(m - launch->mbarriers->all);
}

static mbarrier *find(const sim_span *place) {
  sim_mbarriers *mbarriers = place->warp->launch->mbarriers;
  for (int n = 0; n < mbarriers->count; n++)
    if (mbarriers->all[n].address == place->address) return &mbarriers->all[n];
  return NULL;
}

static sim_words name_of(const sim_span *place) {
  return sim_say("the mbarrier at %s", sim_what(place->region, place->address, place->in).text);
}

static bool refuse(const sim_span *place, const char *verb, sim_words reason) {
  return SIM_FAULT(place->warp->launch, "bad mbarrier: %s %s %s%s%s",
                   sim_who_now(place->warp, place->lane).text, verb, name_of(place).text,
                   sim_at(place->in).text, reason.text);
}

static bool touch(sim_span place, sim_lanes lanes, sim_kind kind) {
  place.size = MBARRIER_BYTES;
  place.kind = kind;
  return sim_check_span(&place, MBARRIER_BYTES) &&
         sim_record(&(sim_deed){place.warp, lanes, place.in, place.region, kind}, place.address,
                    place.size);
}

// NULL after a fault.
static mbarrier *use(const sim_span *place, sim_lanes lanes) {
  sim_span whole = *place;
  whole.size = MBARRIER_BYTES;
  if (!sim_check_span(&whole, MBARRIER_BYTES)) return NULL;
  mbarrier *m = find(place);
  if (!m || !m->is_valid) {
    refuse(place, "uses", sim_say(", which is not initialized"));
    return NULL;
  }
  if (!touch(*place, lanes, SIM_ATOMIC)) return NULL;
  if (memcmp(sim_span_bytes(place), seal, MBARRIER_BYTES) == 0) return m;
  refuse(place, "uses", sim_say(", which has been overwritten"));
  return NULL;
}

// --- Beginning and ending ------------------------------------------------------------------------

static bool check_loads(sim_launch *launch, const mbarrier *m, sim_words deed) {
  if (!m->is_valid || !m->load.in || m->load.epoch < m->seen) return true;
  return SIM_FAULT(
      launch, "unfinished copy: %s, but no thread has waited for the TMA load that %s began%s",
      deed.text, sim_who_now(m->load.warp, sim_first(m->load.lanes)).text, sim_at(m->load.in).text);
}

bool sim_mbarriers_finish(sim_launch *launch) {
  sim_mbarriers *mbarriers = launch->mbarriers;
  for (int n = 0; n < mbarriers->count; n++)
    if (!check_loads(launch, &mbarriers->all[n], sim_say("the block ends"))) return false;
  mbarriers->count = 0;
  return true;
}

static bool invalidate(const sim_span *place, mbarrier *m) {
  sim_words deed = sim_say("%s ends %s%s", sim_who_now(place->warp, place->lane).text,
                           name_of(place).text, sim_at(place->in).text);
  if (!check_loads(place->warp->launch, m, deed)) return false;
  m->is_valid = false;
  return true;
}

static bool initialize(const sim_span *place, int64_t count) {
  sim_launch *launch = place->warp->launch;
  if (count < 1 || count > MOST)
    return refuse(place, "initializes",
                  sim_say(" for %" PRId64 " arrivals, which is not from 1 to 2^20 - 1", count));
  mbarrier *m = find(place);
  if (m && !invalidate(place, m)) return false;
  if (!m && launch->mbarriers->count == SIM_MAX_MBARRIERS)
    return SIM_FAULT(launch, "the simulator cannot run a block with more than %d mbarriers%s",
                     SIM_MAX_MBARRIERS, sim_at(place->in).text);
  if (!m) m = &launch->mbarriers->all[launch->mbarriers->count++];
  if (!m->waits)
    *m = (mbarrier){.open_clock = sim_clock_create(launch),
                    .ended_clock = sim_clock_create(launch),
                    .waits = TK_NEW(launch->arena, event, launch->warp_count)};
  *m = (mbarrier){place->address,
                  true,
                  count,
                  count,
                  .open_clock = m->open_clock,
                  .ended_clock = m->ended_clock,
                  .waits = m->waits};
  memcpy(sim_span_bytes(place), seal, MBARRIER_BYTES);
  sim_clock_clear(launch, m->open_clock);
  sim_clock_clear(launch, m->ended_clock);
  memset(m->waits, 0, (size_t)launch->warp_count * sizeof *m->waits);
  return true;
}

bool sim_mbarrier_init(sim_warp *warp, const sim_instruction *in) {
  SIM_EACH_LANE (lane, warp->active) {
    sim_span place = sim_shared_span(warp, in, 0, lane);
    if (!touch(place, UINT64_C(1) << lane, SIM_WRITE) ||
        !initialize(&place, (int64_t)sim_operand(warp, in, 2)[lane]))
      return false;
  }
  return true;
}

bool sim_mbarrier_inval(sim_warp *warp, const sim_instruction *in) {
  SIM_EACH_LANE (lane, warp->active) {
    sim_span place = sim_shared_span(warp, in, 0, lane);
    mbarrier *m = use(&place, UINT64_C(1) << lane);
    if (!m || !touch(place, UINT64_C(1) << lane, SIM_WRITE) || !invalidate(&place, m)) return false;
  }
  return true;
}

// --- Phases --------------------------------------------------------------------------------------

// That the lanes come after the end of the phase before `phase`.
static bool check_turn(const sim_span *place, sim_lanes lanes, const mbarrier *m, uint64_t phase,
                       const char *verb) {
  sim_launch *launch = place->warp->launch;
  uint32_t end = m->ends[m->phase - phase];
  if (!end || sim_unaware(place->warp, lanes, agent_of(launch, m), end - 1) != lanes) return true;
  return SIM_FAULT(launch,
                   "race on %s: %s %s phase %" PRIu64 "%s, but could do so before phase %" PRIu64
                   " has ended",
                   name_of(place).text, sim_who_now(place->warp, place->lane).text, verb, phase,
                   sim_at(place->in).text, phase - 1);
}

// As for a read (history.c), a wgmma's end tells that its warpgroup is past the wait.
static bool is_behind(const uint32_t *clock, const event *wait) {
  SIM_EACH_LANE (lane, wait->lanes)
    if (wait->epoch < clock[sim_thread_agent(sim_thread(wait->warp, lane))]) return true;
  return wait->epoch < clock[sim_wgmma_agent(wait->warp->first_thread)];
}

static bool end_phase(const sim_span *place, mbarrier *m) {
  sim_launch *launch = place->warp->launch;
  for (event *wait = m->waits; wait < m->waits + launch->warp_count; wait++) {
    if (wait->in && !is_behind(m->open_clock, wait))
      return SIM_FAULT(launch,
                       "race on %s: %s ends phase %" PRIu64 "%s, and could do so before %s has "
                       "passed its wait%s",
                       name_of(place).text, sim_who_now(place->warp, place->lane).text, m->phase,
                       sim_at(place->in).text, sim_who_now(wait->warp, sim_first(wait->lanes)).text,
                       sim_at(wait->in).text);
    wait->in = NULL;
  }
  m->phase++;
  m->arrivals_due = m->expected;
  m->ends[1] = m->ends[0];
  m->open_clock[agent_of(launch, m)] = m->ends[0] = sim_tick(launch);
  sim_clock_join(launch, m->ended_clock, m->open_clock);
  launch->has_news = true;
  return true;
}

// The lane announces `bytes`, or brings them if they are negative.
static bool signal_phase(const sim_span *place, mbarrier *m, int64_t arrivals, int64_t bytes) {
  sim_lanes lane = UINT64_C(1) << place->lane;
  if (!check_turn(place, lane, m, m->phase, "signals")) return false;
  if (arrivals > m->arrivals_due)
    return refuse(place, "arrives at",
                  sim_say(" with a count of %" PRId64 ", but its phase lacks only %" PRId64,
                          arrivals, m->arrivals_due));
  m->arrivals_due -= arrivals;
  m->bytes_due += bytes;
  if (llabs(m->bytes_due) > MOST)
    return refuse(place, "signals",
                  sim_say(", and its count of bytes overflows to %" PRId64, m->bytes_due));
  if (arrivals || bytes < 0) sim_release(place->warp, lane, m->open_clock);
  return m->arrivals_due || m->bytes_due || end_phase(place, m);
}

bool sim_mbarrier_arrive(sim_warp *warp, const sim_instruction *in) {
  const uint64_t *arrivals = sim_operand(warp, in, 2), *bytes = sim_operand(warp, in, 3);
  SIM_EACH_LANE (lane, warp->active) {
    sim_span place = sim_shared_span(warp, in, 0, lane);
    mbarrier *m = use(&place, UINT64_C(1) << lane);
    if (!m) return false;
    if (in->result_count) sim_result(warp, in, 0)[lane] = m->phase;
    if (!signal_phase(&place, m, (int64_t)arrivals[lane], (int64_t)bytes[lane])) return false;
  }
  return true;
}

int sim_mbarrier_agent(sim_span place) {
  const mbarrier *m = use(&place, UINT64_C(1) << place.lane);
  return m ? agent_of(place.warp->launch, m) : -1;
}

bool sim_mbarrier_receive(sim_span place, uint64_t bytes) {
  mbarrier *m = find(&place);
  assert(m);
  m->load = (event){place.in, place.warp, UINT64_C(1) << place.lane, place.warp->launch->epoch};
  return signal_phase(&place, m, 0, -(int64_t)bytes);
}

// --- Waiting -------------------------------------------------------------------------------------

// The lanes whose phase has not ended. One whose mbarrier is invalid goes on, to its fault.
static sim_lanes unserved(sim_warp *warp, const sim_instruction *in, sim_lanes lanes) {
  const uint64_t *addresses = sim_operand(warp, in, 0), *phases = sim_operand(warp, in, 2);
  sim_lanes found = 0;
  for (sim_lanes left = lanes, alike; left; left &= ~alike) {
    alike = sim_lanes_like(phases, sim_lanes_like(addresses, left));
    sim_span place = sim_shared_span(warp, in, 0, sim_first(alike));
    const mbarrier *m = find(&place);
    if (m && m->is_valid && (m->phase ^ phases[place.lane]) % 2 == 0) found |= alike;
  }
  return found;
}

static bool observe(sim_warp *warp, const sim_instruction *in, sim_lanes lanes) {
  sim_span place = sim_shared_span(warp, in, 0, sim_first(lanes));
  mbarrier *m = use(&place, lanes);
  if (!m || (m->phase && !check_turn(&place, lanes, m, m->phase - 1, "waits for"))) return false;
  sim_acquire(warp, lanes, m->ended_clock);
  m->seen = m->ends[0];
  m->waits[warp->number] = (event){in, warp, lanes, warp->launch->epoch};
  return true;
}

// A try may take as long as it likes, so it fails only when nothing else can run.
bool sim_mbarrier_wait(sim_warp *warp, const sim_instruction *in) {
  sim_lanes failed = unserved(warp, in, warp->active);
  if (failed & ~warp->gives_up) return sim_suspend(warp, in, SIM_POLLING);
  warp->gives_up &= ~warp->active;
  SIM_EACH_LANE (lane, warp->active) sim_result(warp, in, 0)[lane] = !(failed >> lane & 1);
  for (sim_lanes left = warp->active & ~failed, alike; left; left &= ~alike) {
    alike = sim_lanes_like(sim_operand(warp, in, 0), left);
    if (!observe(warp, in, alike)) return false;
  }
  return true;
}

sim_words sim_describe_mbarrier(sim_warp *warp, const sim_group *group) {
  sim_lanes lanes = unserved(warp, group->at, group->lanes);
  sim_span place = sim_shared_span(warp, group->at, 0, sim_first(lanes ? lanes : group->lanes));
  const mbarrier *m = find(&place);
  if (!m) return name_of(&place);
  return sim_say("phase %" PRIu64 " of %s, which lacks %" PRId64 " of its %" PRId64
                 " arrivals and %s %" PRId64 " bytes",
                 m->phase, name_of(&place).text, m->arrivals_due, m->expected,
                 m->bytes_due < 0 ? "was not told of" : "expects", (int64_t)llabs(m->bytes_due));
}
