// Each chunk of 16 bytes lists the accesses that a later one could race with. A write takes the
// place of all that it comes after, and any access that of the same thread's last of its kind.
#include "sim/history.h"

#include "sim/order.h"
#include "sim/report.h"
#include "sim/span.h"

#include <string.h>

// Each of the lanes touched each of the bytes.
typedef struct {
  const sim_instruction *in;
  sim_lanes lanes;
  uint32_t epoch;
  int next;  // 0 ends a list
  uint16_t bytes, first_thread, agent;
  uint8_t kind, means;
} entry;

struct sim_history {
  int *heads;
  size_t chunk_count;
  TK_LIST(entry) entries;
  int spare;  // the list of those that are free
};

sim_history *sim_history_create(const sim_launch *launch) {
  sim_history *history = TK_NEW(launch->arena, sim_history, 1);
  TK_EACH (storage, launch->kernel->storage) {
    const sim_region *region = &launch->regions[storage_at];
    size_t end = (region->address + region->size) / SIM_CHUNK + 1;
    if (storage.space == SIM_SHARED && end > history->chunk_count) history->chunk_count = end;
  }
  history->heads = TK_NEW(launch->arena, int, history->chunk_count + 1);
  TK_PUSH(launch->arena, history->entries, (entry){0});
  return history;
}

void sim_history_reset(sim_launch *launch) {
  sim_history *history = launch->history;
  memset(history->heads, 0, history->chunk_count * sizeof *history->heads);
  history->entries.count = 1;
  history->spare = 0;
}

// --- Verdicts ------------------------------------------------------------------------------------

// An earlier access, and the lanes of a later one that may overtake it.
typedef struct {
  int old_thread;
  const sim_warp *warp;
  sim_lanes lanes;
  bool lacks_fence;
} hazard;

static const char *by(int means) {
  return means == SIM_BY_TMA ? " by TMA" : means == SIM_BY_WGMMA ? " by wgmma" : "";
}

static bool report(const sim_deed *d, const entry *old, hazard h, uint64_t address) {
  const char *title = "race", *lack = "barrier";
  if (h.lacks_fence) title = "missing fence", lack = "fence.proxy.async";
  if (old->means == SIM_BY_WGMMA) title = "unfinished wgmma", lack = "wait for the wgmma";
  if (old->means == SIM_BY_TMA) {
    title = "unfinished copy";
    lack = old->kind == SIM_READ ? "wait for the store" : "wait for the load's mbarrier";
  }
  sim_launch *launch = d->warp->launch;
  // A read of unwritten bytes is the usual first half of a race.
  if (!launch->has_race) {
    tk_status_free(launch->suspicion);
    launch->suspicion = TK_OK;
  }
  return SIM_FAULT(launch, "%s on %s: %s %s it%s%s, and %s %s it%s%s, with no %s between", title,
                   sim_what(d->region, address, d->in).text,
                   sim_who(launch, h.old_thread, old->epoch).text, sim_verb(old->kind),
                   by(old->means), sim_at(old->in).text,
                   sim_who_now(h.warp, sim_first(h.lanes)).text, sim_verb(d->kind), by(d->means),
                   sim_at(d->in).text, lack);
}

// A wgmma cannot end before its whole warpgroup has begun it, so one thread's wait tells that the
// others have done their earlier reads. That lets one thread free a stage for all.
static hazard overtake_thread(const sim_deed *d, const sim_warp *warp, const entry *old,
                              int thread) {
  sim_lanes lanes = d->lanes;
  if (warp->first_thread == old->first_thread)
    lanes &= ~(UINT64_C(1) << (thread - old->first_thread));
  lanes = sim_unaware(warp, lanes, sim_thread_agent(thread), old->epoch);
  if (lanes && old->kind == SIM_READ)
    lanes = sim_unaware(warp, lanes, sim_wgmma_agent(thread), old->epoch);
  if (lanes || d->means == SIM_BY_THREAD || old->kind == SIM_READ)
    return (hazard){thread, warp, lanes};
  return (hazard){thread, warp, sim_unaware(warp, d->lanes, sim_fenced_agent(thread), old->epoch),
                  true};
}

static hazard find_hazard(const sim_deed *d, const entry *old) {
  hazard h = {0};
  for (const sim_warp *warp = d->warp; warp <= d->warp + d->more_warps && !h.lanes; warp++) {
    if (old->means != SIM_BY_THREAD)
      h = (hazard){old->first_thread + (int)sim_first(old->lanes), warp,
                   sim_unaware(warp, d->lanes, old->agent, old->epoch)};
    else
      for (sim_lanes left = old->lanes; left && !h.lanes; left &= left - 1)
        h = overtake_thread(d, warp, old, old->first_thread + (int)sim_first(left));
  }
  return h;
}

static bool conflicts(const sim_deed *d, const entry *old) {
  if (d->kind != old->kind) return true;
  return d->kind == SIM_WRITE && !(d->repeats && old->means == SIM_BY_THREAD);
}

// --- Keeping the lists short ---------------------------------------------------------------------

static bool is_alike(const entry *a, const entry *b) {
  return a->first_thread == b->first_thread && a->kind == b->kind && a->means == b->means &&
         a->agent == b->agent;
}

static void supersede(entry *old, const entry *now) {
  if (!(old->lanes & ~now->lanes))
    old->bytes &= (uint16_t)~now->bytes;
  else if (!(old->bytes & ~now->bytes))
    old->lanes &= ~now->lanes;
}

static bool merge(entry *old, const entry *now) {
  if (!is_alike(old, now) || old->epoch != now->epoch || old->in != now->in) return false;
  if (old->lanes != now->lanes && old->bytes != now->bytes) return false;
  old->lanes |= now->lanes;
  old->bytes |= now->bytes;
  return true;
}

static void add(sim_launch *launch, int *head, entry now) {
  sim_history *history = launch->history;
  if (*head && merge(&history->entries.items[*head], &now)) return;
  if (!history->spare) {
    history->spare = history->entries.count;
    TK_PUSH(launch->arena, history->entries, (entry){0});
  }
  int number = history->spare;
  history->spare = history->entries.items[number].next;
  now.next = *head;
  history->entries.items[ *head = number] = now;
}

static uint64_t first_byte(uint64_t address, unsigned bytes) {
  return address / SIM_CHUNK * SIM_CHUNK + sim_first(bytes);
}

bool sim_record(const sim_deed *d, uint64_t address, uint64_t size) {
  sim_launch *launch = d->warp->launch;
  sim_history *history = launch->history;
  const entry now = {d->in,
                     d->lanes,
                     launch->epoch,
                     .bytes = (uint16_t)(sim_mask((int)size) << address % SIM_CHUNK),
                     .first_thread = (uint16_t)d->warp->first_thread,
                     .agent = (uint16_t)d->agent,
                     .kind = (uint8_t)d->kind,
                     .means = (uint8_t)d->means};
  unsigned unwritten = d->kind == SIM_WRITE ? 0 : now.bytes;
  int *head = &history->heads[address / SIM_CHUNK];
  for (int *link = head; *link;) {
    int number = *link;
    entry *old = &history->entries.items[number];
    if (old->kind == SIM_WRITE) unwritten &= ~(unsigned)old->bytes;
    if (old->bytes & now.bytes && conflicts(d, old)) {
      hazard h = find_hazard(d, old);
      if (h.lanes) return report(d, old, h, first_byte(address, old->bytes & now.bytes));
      if (d->kind == SIM_WRITE) old->bytes &= (uint16_t)~now.bytes;
    } else if (is_alike(old, &now)) {
      supersede(old, &now);
    }
    if (old->bytes && old->lanes) {
      link = &old->next;
      continue;
    }
    *link = old->next;
    old->next = history->spare;
    history->spare = number;
  }
  if (unwritten)
    sim_suspect_unwritten(d->warp, sim_first(d->lanes), d->in, d->kind, d->region,
                          first_byte(address, unwritten));
  add(launch, head, now);
  return true;
}
