#include "sim/shadow.h"

#include "sim/history.h"
#include "sim/memory.h"
#include "sim/order.h"
#include "sim/report.h"
#include "sim/span.h"
#include "sim/steps.h"

#include <assert.h>
#include <stdlib.h>

// From the top: an epoch, an instruction's number and a thread's. 0 stands for none.
typedef uint64_t record;

static inline record start_of(uint32_t epoch) { return (record)epoch << 32; }
static inline uint32_t epoch_of(record r) { return (uint32_t)(r >> 32); }
static inline int thread_of(record r) { return (int)(r & sim_mask(SIM_THREAD_BITS)); }

static const sim_instruction *instruction_of(const sim_launch *launch, record r) {
  return &launch->kernel->code.items[(uint32_t)r >> SIM_THREAD_BITS];
}

enum { PAGE_UNITS = 1024, PLANE_BYTES = PAGE_UNITS * sizeof(record), THRIFT_FROM = 128 << 20 };

// Two records of each kind are enough: whoever comes next differs from one of their threads. Each
// plane is made when it is first needed, so memory that is only written costs one.
typedef struct {
  record *planes[SIM_KIND_COUNT][2];
} page;

struct sim_shadow {
  uint64_t origin;
  int unit_shift;
  size_t page_count, plane_bytes, budget;
  // Stands for each plane that earlier blocks filled, once the planes have passed their budget. The
  // verdicts stay the same, but who it was is forgotten.
  record *full;
  page pages[];
};

sim_shadow *sim_shadow_create(uint64_t address, uint64_t size, int unit) {
  size_t page_count = (size / (uint64_t)unit + 1) / PAGE_UNITS + 1;
  sim_shadow *shadow = calloc(1, sizeof *shadow + page_count * sizeof(page));
  if (shadow)
    *shadow = (sim_shadow){address & -(uint64_t)unit, __builtin_ctz((unsigned)unit), page_count,
                           .budget = THRIFT_FROM};
  return shadow;
}

void sim_shadow_destroy(sim_shadow *shadow) {
  if (!shadow) return;
  for (page *p = shadow->pages; p < shadow->pages + shadow->page_count; p++)
    for (int kind = 0; kind < SIM_KIND_COUNT; kind++)
      for (int i = 0; i < 2; i++)
        if (p->planes[kind][i] != shadow->full) free(p->planes[kind][i]);
  free(shadow->full);
  free(shadow);
}

// Records below `strangers` are other blocks'. Shared storage is each block's own, so it has none.
static inline bool is_strangers(record old, record strangers) { return old - 1 < strangers - 1; }

static void forget_if_full(sim_shadow *shadow, record *planes[2], record strangers) {
  if (!planes[0] || planes[0] == shadow->full) return;
  for (int unit = 0; unit < PAGE_UNITS; unit++)
    if (!is_strangers(planes[0][unit], strangers)) return;
  shadow->plane_bytes -= planes[1] ? 2 * PLANE_BYTES : PLANE_BYTES;
  free(planes[0]);
  free(planes[1]);
  planes[0] = shadow->full;
  planes[1] = NULL;
}

static bool make_room(sim_shadow *shadow, record strangers) {
  if (!shadow->full) shadow->full = malloc(PLANE_BYTES);
  if (!shadow->full) return false;
  for (int unit = 0; unit < PAGE_UNITS; unit++) shadow->full[unit] = start_of(1);
  for (page *p = shadow->pages; p < shadow->pages + shadow->page_count; p++)
    for (int kind = 0; kind < SIM_KIND_COUNT; kind++)
      forget_if_full(shadow, p->planes[kind], strangers);
  shadow->budget = THRIFT_FROM + shadow->plane_bytes + shadow->plane_bytes / 2;
  return shadow->budget < sim_installed_memory() / 4;
}

// --- Verdicts ------------------------------------------------------------------------------------

// No barrier has followed the records from `horizon` on.
typedef struct {
  record strangers, horizon;
} order;

static inline bool is_unordered(record old, record now, order o) {
  return is_strangers(old, o.strangers) || (old >= o.horizon && thread_of(old ^ now));
}

// One unit, as one thread touches it.
typedef struct {
  const sim_access *access;
  page *page;
  size_t unit;
  uint64_t address;
  record now;
  order order;
} touch;

// Whether an earlier access came through another parameter, and one of the two is noalias.
static bool breaks_noalias(const sim_access *a, record old) {
  const sim_region *regions = a->warp->launch->regions;
  int other = instruction_of(a->warp->launch, old)->storage;
  if (!old || other == SIM_ANY_STORAGE || &regions[other] == a->region) return false;
  return regions[other].storage->no_alias || a->region->storage->no_alias;
}

// Whether something less than a barrier of the whole block orders the two.
static bool comes_after(const touch *t, record old) {
  const sim_warp *warp = t->access->warp;
  if (!warp->launch->order || is_strangers(old, t->order.strangers)) return false;
  sim_lanes lane = UINT64_C(1) << (thread_of(t->now) - warp->first_thread);
  return !sim_unaware(warp, lane, sim_thread_agent(thread_of(old)), epoch_of(old));
}

static sim_words describe(const sim_launch *launch, record r, sim_kind kind) {
  const sim_instruction *in = instruction_of(launch, r);
  return sim_say("%s %s it%s%s", sim_who(launch, thread_of(r), epoch_of(r)).text, sim_verb(kind),
                 in->step == sim_tma_load || in->step == sim_tma_store ? " by TMA" : "",
                 sim_at(in).text);
}

static void report(const touch *t, sim_kind kind, const record *plane) {
  const sim_access *a = t->access;
  sim_launch *launch = a->warp->launch;
  record old = plane[t->unit];
  const char *title = "broken noalias", *reason = ", through another parameter";
  if (is_strangers(old, t->order.strangers)) {
    title = "race between blocks";
    reason = kind == SIM_ATOMIC && a->kind == kind ? "; the scope of one is a single block" : "";
  } else if (is_unordered(old, t->now, t->order) && epoch_of(old) >= launch->barrier_epoch &&
             !comes_after(t, old)) {
    title = "race";
    reason = ", with no barrier between";
  } else if (is_unordered(old, t->now, t->order)) {
    reason = "; a barrier does not order a noalias buffer";
  }
  sim_words first = plane == a->region->shadow->full
                        ? sim_say("an earlier block %s it", sim_verb(kind))
                        : describe(launch, old, kind);
  tk_status_free(launch->suspicion);
  launch->suspicion = sim_describe(launch, "%s on %s: %s, and %s%s", title,
                                   sim_what(a->region, t->address, a->in).text, first.text,
                                   describe(launch, t->now, a->kind).text, reason);
  launch->has_race = true;
}

// No barrier waits for a TMA store.
static void check_stores(const touch *t) {
  const sim_access *a = t->access;
  sim_launch *launch = a->warp->launch;
  sim_lanes lane = UINT64_C(1) << (thread_of(t->now) - a->warp->first_thread);
  for (int i = 0; i < 2 && t->page->planes[SIM_WRITE][i] && !launch->has_race; i++) {
    record old = t->page->planes[SIM_WRITE][i][t->unit];
    if (old < t->order.strangers || instruction_of(launch, old)->step != sim_tma_store ||
        !sim_unaware(a->warp, lane, sim_store_writing_agent(thread_of(old)), epoch_of(old)))
      continue;
    tk_status_free(launch->suspicion);
    launch->suspicion = sim_describe(
        launch, "unfinished copy on %s: %s, and %s, with no wait for the store between",
        sim_what(a->region, t->address, a->in).text, describe(launch, old, SIM_WRITE).text,
        describe(launch, t->now, a->kind).text);
    launch->has_race = true;
  }
}

static void check_against(const touch *t, sim_kind kind) {
  for (int i = 0; i < 2 && t->page->planes[kind][i] && !t->access->warp->launch->has_race; i++) {
    const record *plane = t->page->planes[kind][i];
    if ((is_unordered(plane[t->unit], t->now, t->order) &&
         (t->access->region->storage->no_alias || !comes_after(t, plane[t->unit]))) ||
        (t->access->region->overlaps && breaks_noalias(t->access, plane[t->unit])))
      report(t, kind, plane);
  }
}

static void check_scopes(const touch *t) {
  const sim_launch *launch = t->access->warp->launch;
  const record *plane = t->page->planes[SIM_ATOMIC][0];
  if (launch->has_race || !plane || !is_strangers(plane[t->unit], t->order.strangers)) return;
  if (t->access->in->is_narrow || instruction_of(launch, plane[t->unit])->is_narrow)
    report(t, SIM_ATOMIC, plane);
}

void sim_suspect_unwritten(const sim_warp *warp, uint64_t lane, const sim_instruction *in,
                           sim_kind kind, const sim_region *region, uint64_t address) {
  sim_launch *launch = warp->launch;
  if (launch->suspicion) return;
  launch->suspicion = sim_describe(
      launch, "unwritten shared memory: %s %s %s%s, which no thread of the block has written",
      sim_who_now(warp, lane).text, sim_verb(kind), sim_what(region, address, in).text,
      sim_at(in).text);
}

static void check_written(const touch *t) {
  const sim_access *a = t->access;
  const record *writes = t->page->planes[SIM_WRITE][0];
  if (!writes || epoch_of(writes[t->unit]) < a->warp->launch->block_epoch)
    sim_suspect_unwritten(a->warp, (uint64_t)(thread_of(t->now) - a->warp->first_thread), a->in,
                          a->kind, a->region, t->address);
}

// Where `now` is to be kept; NULL if a stranger's record is there, which says all that matters.
static inline record **plane_for(record *planes[2], size_t unit, record now, order o) {
  if (!planes[0]) return planes;
  if (is_strangers(planes[0][unit], o.strangers)) return NULL;
  return is_unordered(planes[0][unit], now, o) ? &planes[1] : &planes[0];
}

__attribute__((noinline)) static bool touch_with_care(const touch *t, bool repeats) {
  const sim_access *a = t->access;
  sim_shadow *shadow = a->region->shadow;
  assert(a->kind < SIM_KIND_COUNT);
  if (!repeats && a->region->has_tma_stores) check_stores(t);
  if (!repeats) check_against(t, SIM_WRITE);
  if (a->kind != SIM_READ) check_against(t, SIM_READ);
  if (a->kind != SIM_ATOMIC) check_against(t, SIM_ATOMIC);
  if (a->kind == SIM_ATOMIC) check_scopes(t);
  if (a->kind != SIM_WRITE && a->region->storage->space == SIM_SHARED) check_written(t);
  record **plane = plane_for(t->page->planes[a->kind], t->unit, t->now, t->order);
  if (!plane) return true;
  if (!*plane) {
    shadow->plane_bytes += PLANE_BYTES;
    if (shadow->plane_bytes < shadow->budget || make_room(shadow, t->order.strangers))
      *plane = calloc(1, PLANE_BYTES);
    if (!*plane) return sim_fail(a->warp->launch, sim_out_of_memory());
  }
  (*plane)[t->unit] = t->now;
  return true;
}

// --- The usual case ------------------------------------------------------------------------------

static inline bool is_clear(record *const planes[2], size_t unit, record now, order o) {
  return !planes[0] || (!is_unordered(planes[0][unit], now, o) &&
                        (!planes[1] || !is_unordered(planes[1][unit], now, o)));
}

// False, having done nothing, where there may be something to report or to allocate.
static inline bool touch_quickly(page *p, size_t unit, sim_kind kind, record now, order o,
                                 record written_from) {
  const record *writes = p->planes[SIM_WRITE][0];
  if (written_from && (!writes || writes[unit] < written_from)) return false;
  if (!is_clear(p->planes[SIM_WRITE], unit, now, o) ||
      (kind != SIM_READ && !is_clear(p->planes[SIM_READ], unit, now, o)) ||
      (kind != SIM_ATOMIC && !is_clear(p->planes[SIM_ATOMIC], unit, now, o)))
    return false;
  record **plane = plane_for(p->planes[kind], unit, now, o);
  if (!plane || !*plane) return !plane;
  (*plane)[unit] = now;
  return true;
}

// The unit is `within` bytes of the scalar that is `offset` bytes from each lane's address.
static inline bool touch_lanes(const sim_access *a, uint64_t offset, uint64_t within,
                               sim_lanes repeats) {
  const sim_launch *launch = a->warp->launch;
  sim_shadow *shadow = a->region->shadow;
  const sim_kind kind = a->kind;
  const bool is_shared = a->region->storage->space == SIM_SHARED;
  const bool is_usual =
      !a->region->overlaps && !a->region->has_tma_stores && !a->region->storage->has_narrow_atomics;
  const record block = start_of(launch->block_epoch), epoch = start_of(launch->epoch);
  const record barrier = start_of(launch->barrier_epoch);
  const record written_from = is_shared && kind != SIM_WRITE ? block : 0;
  const record first = epoch | (record)(a->in - launch->kernel->code.items) << SIM_THREAD_BITS |
                       (record)a->warp->first_thread;
  const order o = {is_shared ? 1 : block, a->region->storage->no_alias ? block : barrier};
  const uint64_t origin = shadow->origin - offset - within, *addresses = a->addresses;
  const int shift = shadow->unit_shift;
  SIM_EACH_LANE (lane, a->lanes) {
    size_t unit = (addresses[lane] - origin) >> shift;
    page *p = &shadow->pages[unit / PAGE_UNITS];
    if (is_usual && touch_quickly(p, unit % PAGE_UNITS, kind, first + lane, o, written_from))
      continue;
    touch t = {a, p, unit % PAGE_UNITS, addresses[lane] + offset, first + lane, o};
    if (!touch_with_care(&t, repeats >> lane & 1)) return false;
  }
  return true;
}

static bool record_lanes(const sim_access *a, int element, sim_lanes repeats) {
  uint64_t size = (uint64_t)sim_bytes(a->in->type);
  SIM_EACH_LANE (lane, a->lanes) {
    sim_deed deed = {a->warp, UINT64_C(1) << lane,           a->in, a->region,
                     a->kind, .repeats = repeats >> lane & 1};
    if (!sim_record(&deed, a->addresses[lane] + (uint64_t)element * size, size)) return false;
  }
  return true;
}

bool sim_touch(const sim_access *a, int element, sim_lanes repeats) {
  if (a->warp->launch->history && a->region->storage->space == SIM_SHARED)
    return record_lanes(a, element, repeats);
  uint64_t size = (uint64_t)sim_bytes(a->in->type), unit = UINT64_C(1)
                                                           << a->region->shadow->unit_shift;
  for (uint64_t within = 0; within < size; within += unit)
    if (!touch_lanes(a, (uint64_t)element * size, within, repeats)) return false;
  return true;
}

bool sim_touch_span(const sim_span *span, bool repeats) {
  uint64_t addresses[SIM_MAX_WIDTH];
  sim_access a = sim_span_access(span, addresses);
  for (int byte = 0; byte < a.count; byte += 1 << a.region->shadow->unit_shift)
    if (!sim_touch(&a, byte, repeats ? a.lanes : 0)) return false;
  return true;
}
