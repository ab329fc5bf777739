// How taint goes into memory and comes out of it.
#include "sim/report.h"
#include "sim/span.h"
#include "sim/steps.h"
#include "sim/taint.h"

#include <llvm-c/Core.h>
#include <string.h>

typedef struct {
  const sim_access *access;
  sim_marks *marks;
  uint64_t base, stride;  // a lane's address less `base`, and `stride` for each lane before it
  const sim_site *site;   // once it is needed
} tracker;

static tracker track(const sim_access *a) {
  const sim_region *region = a->region;
  return (tracker){a, sim_marks_of(a->warp, region), region->marks_address,
                   region->thread_stride ? region->size : 0};
}

static inline uint64_t position(const tracker *t, uint64_t lane) {
  return t->access->addresses[lane] - t->base + t->stride * lane;
}

static inline bool is_clean(const uint8_t *states, int size) {
  uint8_t any = SIM_CLEAN;
  for (int byte = 0; byte < size; byte++) any |= states[byte];
  return any == SIM_CLEAN;
}

static sim_taint get(tracker *t, uint64_t lane, int offset, int size) {
  const sim_access *a = t->access;
  uint64_t at = position(t, lane) + (uint64_t)offset;
  if (!t->marks || is_clean(t->marks->states + at, size)) return (sim_taint){0};
  if (!t->site)
    t->site = sim_keep_site(&a->warp->launch->sites,
                            &(sim_site){a->region->storage->name, a->in->place ? a->in->place : "",
                                        a->in->is_raw ? 0 : size});
  sim_origin read = {t->site, (int64_t)(a->addresses[lane] - a->region->start) + offset};
  sim_taint taint = sim_marks_get(t->marks, at, size, read);
  if (a->in->type.bits == 1) taint.bits &= 1;
  return taint;
}

static bool set(const tracker *t, uint64_t lane, int offset, int size, sim_taint taint) {
  const sim_access *a = t->access;
  taint.bits &= sim_mask(8 * size);
  if (t->marks) {
    if (taint.bits && a->region->storage->space == SIM_GLOBAL)  // which outlasts the launch
      taint.origin.site = sim_keep_site(&t->marks->sites, taint.origin.site);
    sim_marks_set(t->marks, position(t, lane) + (uint64_t)offset, size, taint);
  }
  if (t->marks || !taint.bits) return true;
  sim_words where = sim_what(a->region, a->addresses[lane] + (uint64_t)offset, a->in);
  return sim_report_taint(
      a->warp, lane, taint.origin,
      sim_say("writes what depends on it to %s%s", where.text, sim_at(a->in).text).text);
}

static void track_load(tracker *t) {
  const sim_access *a = t->access;
  int size = sim_bytes(a->in->type);
  if (!t->marks || !t->marks->count) return;
  SIM_EACH_LANE (lane, a->lanes) {
    if (is_clean(t->marks->states + position(t, lane), a->count * size)) continue;
    for (int element = 0; element < a->count; element++)
      sim_taint_result(a->warp, a->in, element, lane, get(t, lane, element * size, size));
  }
}

static bool track_store(tracker *t) {
  const sim_access *a = t->access;
  int size = sim_bytes(a->in->type);
  sim_lanes tainted = 0;
  for (int element = 0; element < a->count; element++)
    tainted |= sim_tainted_lanes(a->warp, a->in->slots[SIM_DATA + element]);
  if (t->marks && t->marks->count)
    SIM_EACH_LANE (lane, a->lanes & ~tainted)
      sim_marks_clean(t->marks, position(t, lane), (uint64_t)a->count * (uint64_t)size);
  SIM_EACH_LANE (lane, a->lanes & tainted)
    for (int element = 0; element < a->count; element++)
      if (!set(t, lane, element * size, size,
               sim_operand_taint(a->warp, a->in, SIM_DATA + element, lane)))
        return false;
  return true;
}

static bool track_update(tracker *t, uint64_t lane, int element) {
  const sim_access *a = t->access;
  int size = sim_bytes(a->in->type);
  sim_taint old = get(t, lane, element * size, size);
  sim_taint given = sim_operand_taint(a->warp, a->in, SIM_DATA + element, lane);
  sim_taint_result(a->warp, a->in, element, lane, old);
  if (a->in->step == sim_cmpxchg) {
    sim_taint_result(a->warp, a->in, 1, lane, sim_smear(sim_either(old, given), 1));
    given = sim_either(given, sim_operand_taint(a->warp, a->in, SIM_DATA + 1, lane));
  } else if (sim_operand(a->warp, a->in, SIM_DATA + a->count)[lane] == LLVMAtomicRMWBinOpXchg) {
    return set(t, lane, element * size, size, given);
  }
  return set(t, lane, element * size, size, sim_smear(sim_either(old, given), 8 * size));
}

bool sim_track_access(const sim_access *a) {
  tracker t = track(a);
  if (a->in->result_count == 0) return track_store(&t);
  if (a->in->operand_count == SIM_DATA) {
    track_load(&t);
    return true;
  }
  SIM_EACH_LANE (lane, a->lanes)
    for (int element = 0; element < a->count; element++)
      if (!track_update(&t, lane, element)) return false;
  return true;
}

void sim_track_prefix(const sim_access *a) {
  tracker t = track(a);
  uint64_t lane = sim_first(a->lanes);
  for (int byte = 0; byte < a->count; byte += 4)
    sim_taint_result(a->warp, a->in, byte / 4, lane,
                     get(&t, lane, byte, a->count - byte < 4 ? a->count - byte : 4));
}

sim_taint sim_span_taint(const sim_span *span, int offset, int size) {
  uint64_t addresses[SIM_MAX_WIDTH];
  sim_access a = sim_span_access(span, addresses);
  tracker t = track(&a);
  return get(&t, span->lane, offset, size);
}

static bool has_marks(const sim_span *span) {
  return span->region->marks && span->region->marks->count;
}

bool sim_track_copy(const sim_span *to, const sim_span *from) {
  if (!has_marks(to) && !has_marks(from)) return true;
  uint64_t addresses[SIM_MAX_WIDTH];
  sim_access a = sim_span_access(to, addresses);
  tracker t = track(&a);
  for (int byte = 0; byte < a.count; byte++)
    if (!set(&t, to->lane, byte, 1,
             byte < (int)from->size ? sim_span_taint(from, byte, 1) : (sim_taint){0}))
      return false;
  return true;
}
