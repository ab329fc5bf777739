// The bytes are stored at once, and nobody may touch them until the wait. The wait counts as a
// second write, so other threads need a barrier after it. Likewise nobody may write the source
// until the wait, which counts as a second read.
#include "sim/copies.h"

#include "sim/report.h"
#include "sim/steps.h"

enum { WORD = 4 };  // a copy's size and address are multiples of this

typedef struct {
  const sim_instruction *in;
  const sim_region *region;
  uint64_t address, group;
  const sim_region *source;  // NULL if the kernel cannot write it
  uint64_t source_address, source_size;
} copy;

typedef struct {
  TK_LIST(copy) under_way;  // oldest first
  uint64_t open_group;
} queue;

struct sim_copies {
  tk_arena *arena;
  queue *queues;     // for each thread
  int source_count;  // of the copies under way that have a `source`
  // For each word of each shared storage: the instruction and thread of its copy, or 0.
  uint32_t **claims;
};

sim_copies *sim_copies_create(tk_arena *arena, const sim_launch *launch) {
  sim_copies *copies = TK_NEW(arena, sim_copies, 1);
  copies->arena = arena;
  copies->queues = TK_NEW(arena, queue, launch->thread_count);
  copies->claims = TK_NEW(arena, uint32_t *, launch->kernel->storage.count);
  TK_EACH (storage, launch->kernel->storage)
    if (storage.space == SIM_SHARED)
      copies->claims[storage_at] =
          TK_NEW(arena, uint32_t, launch->regions[storage_at].size / WORD + 2);
  return copies;
}

static uint32_t *claim_at(const sim_launch *launch, const sim_region *region, uint64_t address) {
  return launch->copies->claims[region - launch->regions] +
         (address / WORD - region->address / WORD);
}

static int word_count(const copy *c) { return c->in->operand_count - SIM_DATA; }

static void set_claims(const sim_launch *launch, const copy *c, uint32_t claim) {
  uint32_t *claims = claim_at(launch, c->region, c->address);
  for (int word = 0; word < word_count(c); word++) claims[word] = claim;
}

void sim_copies_reset(sim_launch *launch) {
  launch->copies->source_count = 0;
  for (int thread = 0; thread < launch->thread_count; thread++) {
    queue *q = &launch->copies->queues[thread];
    TK_EACH (left, q->under_way) set_claims(launch, &left, 0);
    q->under_way.count = 0;
  }
}

static uint32_t claim_of(const sim_launch *launch, const copy *c, int thread) {
  return (uint32_t)(c->in - launch->kernel->code.items) << SIM_THREAD_BITS | (uint32_t)thread;
}

static bool report(const sim_access *a, uint64_t lane, uint64_t address, uint32_t claim) {
  sim_launch *launch = a->warp->launch;
  int thread = (int)(claim & sim_mask(SIM_THREAD_BITS));
  return SIM_FAULT(launch,
                   "unfinished copy: %s %s %s%s, but %s has not waited for the copy %s it that it "
                   "began%s",
                   sim_who_now(a->warp, lane).text, sim_verb(a->kind),
                   sim_what(a->region, address, a->in).text, sim_at(a->in).text,
                   sim_who(launch, thread, launch->epoch).text,
                   a->region->storage->space == SIM_SHARED ? "to" : "from",
                   sim_at(&launch->kernel->code.items[claim >> SIM_THREAD_BITS]).text);
}

static bool check_source(const sim_access *a, const copy *c, int thread) {
  uint64_t size = (uint64_t)a->count * (uint64_t)sim_bytes(a->in->type);
  SIM_EACH_LANE (lane, a->lanes) {
    uint64_t start = a->addresses[lane];
    if (start < c->source_address + c->source_size && c->source_address < start + size)
      return report(a, lane, start > c->source_address ? start : c->source_address,
                    claim_of(a->warp->launch, c, thread));
  }
  return true;
}

// Few kernels copy from what they write, so a search will do.
static bool check_sources(const sim_access *a) {
  const sim_launch *launch = a->warp->launch;
  for (int thread = 0; thread < launch->thread_count; thread++)
    TK_EACH (c, launch->copies->queues[thread].under_way)
      if (c.source && c.source->shadow == a->region->shadow && !check_source(a, &c, thread))
        return false;
  return true;
}

static bool check_lane(const sim_access *a, uint64_t lane) {
  uint64_t start = a->addresses[lane];
  uint64_t end = start + (uint64_t)a->count * (uint64_t)sim_bytes(a->in->type);
  for (uint64_t address = start; address < end; address = (address / WORD + 1) * WORD) {
    uint32_t claim = *claim_at(a->warp->launch, a->region, address);
    if (claim) return report(a, lane, address, claim);
  }
  return true;
}

bool sim_check_landed(const sim_access *a) {
  if (a->region->storage->space != SIM_SHARED)
    return a->kind == SIM_READ || !a->region->shadow || !a->warp->launch->copies->source_count ||
           check_sources(a);
  SIM_EACH_LANE (lane, a->lanes)
    if (!check_lane(a, lane)) return false;
  return true;
}

static void note_source(sim_warp *warp, uint64_t lane, copy *c) {
  const sim_instruction *load = c->in - 1;
  sim_access a = {warp, load, SIM_READ, .addresses = sim_operand(warp, load, SIM_ADDRESS)};
  const sim_region *region = sim_region_of(&a, lane);
  c->source_address = a.addresses[lane];
  c->source_size = sim_operand(warp, load, SIM_DATA)[lane];
  if (!region->shadow || !c->source_size) return;
  c->source = region;
  warp->launch->copies->source_count++;
}

bool sim_start_copy(sim_warp *warp, const sim_instruction *in) {
  if (!sim_store(warp, in)) return false;
  sim_launch *launch = warp->launch;
  sim_access a = {warp, in, SIM_WRITE, in->operand_count - SIM_DATA,
                  sim_operand(warp, in, SIM_ADDRESS)};
  SIM_EACH_LANE (lane, warp->active) {
    a.region = sim_region_of(&a, lane);
    if (a.region->storage->space != SIM_SHARED)
      return SIM_FAULT(launch, "bad copy: %s copies to %s%s, which is not shared memory",
                       sim_who_now(warp, lane).text, a.region->storage->name, sim_at(in).text);
    if (!check_lane(&a, lane)) return false;
    queue *q = &launch->copies->queues[sim_thread(warp, lane)];
    copy c = {in, a.region, a.addresses[lane], q->open_group};
    set_claims(launch, &c, claim_of(launch, &c, sim_thread(warp, lane)));
    note_source(warp, lane, &c);
    TK_PUSH(launch->copies->arena, q->under_way, c);
  }
  return true;
}

bool sim_commit_copies(sim_warp *warp, const sim_instruction *in) {
  (void)in;
  SIM_EACH_LANE (lane, warp->active)
    warp->launch->copies->queues[sim_thread(warp, lane)].open_group++;
  return true;
}

static bool land(sim_warp *warp, uint64_t lane, const copy *c) {
  uint64_t addresses[SIM_MAX_WIDTH];
  addresses[lane] = c->address;
  sim_access a = {warp, c->in, SIM_WRITE, word_count(c), addresses, c->region, UINT64_C(1) << lane};
  set_claims(warp->launch, c, 0);
  for (int word = 0; word < a.count; word++)
    if (!sim_touch(&a, word, 0)) return false;
  if (!c->source) return true;
  warp->launch->copies->source_count--;
  addresses[lane] = c->source_address;
  a = (sim_access){warp, c->in - 1, SIM_READ, (int)c->source_size, addresses, c->source, a.lanes};
  for (int byte = 0; byte < a.count; byte++)
    if (!sim_touch(&a, byte, 0)) return false;
  return true;
}

bool sim_await_copies(sim_warp *warp, const sim_instruction *in) {
  const uint64_t *groups_left = sim_operand(warp, in, 0);
  SIM_EACH_LANE (lane, warp->active) {
    queue *q = &warp->launch->copies->queues[sim_thread(warp, lane)];
    int kept = 0;
    TK_EACH (c, q->under_way) {
      if (c.group + groups_left[lane] >= q->open_group)
        q->under_way.items[kept++] = c;
      else if (!land(warp, lane, &c))
        return false;
    }
    q->under_way.count = kept;
  }
  return true;
}
