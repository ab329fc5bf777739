// An access becomes the requests that a warp would make: one for each piece of at most 16 bytes.
#include "sim/counters.h"

#include "sim/span.h"

enum { SECTOR = 32, WIDEST = 16, BANKS = 32, BANK_BYTES = 4 };

sim_counters *sim_counters_create(tk_arena *arena, const sim_launch *launch) {
  const sim_kernel *kernel = launch->kernel;
  sim_counters *counters = TK_NEW(arena, sim_counters, 1);
  counters->instructions = TK_NEW(arena, tk_sim_counts, kernel->code.count);
  counters->buffers = tk_arena_alloc(arena, (size_t)kernel->storage.count, sizeof(sim_tally[2]));
  for (int n = 0; n < kernel->storage.count; n++)
    for (int writes = 0; writes < 2; writes++)
      counters->buffers[n][writes].last_blocks =
          TK_NEW(arena, uint32_t, launch->regions[n].size / SECTOR + 2);
  return counters;
}

// The `size` bytes that are `offset` from each lane's address.
typedef struct {
  const sim_access *access;
  uint64_t offset, size;
} request;

// --- Global memory -------------------------------------------------------------------------------

typedef struct {
  uint64_t numbers[2 * SIM_MAX_WIDTH];
  uint32_t bytes[2 * SIM_MAX_WIDTH];  // a bit for each that is wanted
  int count;
} sector_set;

static void want(sector_set *set, uint64_t number, uint32_t bytes) {
  if (!bytes) return;
  int i = set->count - 1;
  while (i >= 0 && set->numbers[i] != number) i--;
  if (i < 0) {
    i = set->count++;
    set->numbers[i] = number;
    set->bytes[i] = 0;
  }
  set->bytes[i] |= bytes;
}

static void note_sector(const sim_launch *launch, const sim_region *region, sim_tally *tally,
                        uint64_t number) {
  uint32_t *last_block = &tally->last_blocks[number - region->address / SECTOR];
  tally->traffic.fewest_sectors += !*last_block;
  tally->traffic.block_sectors += *last_block != launch->block_epoch;
  *last_block = launch->block_epoch;
}

static void count_sectors(request r, tk_sim_counts *counts) {
  const sim_access *a = r.access;
  const sim_launch *launch = a->warp->launch;
  sector_set set;
  set.count = 0;
  SIM_EACH_LANE (lane, a->lanes) {
    uint64_t address = a->addresses[lane] + r.offset;
    uint64_t bytes = sim_mask((int)(a->sizes ? a->sizes[lane] : r.size)) << address % SECTOR;
    want(&set, address / SECTOR, (uint32_t)bytes);
    want(&set, address / SECTOR + 1, (uint32_t)(bytes >> SECTOR));
  }
  sim_tally *tally = &launch->counters->buffers[a->region - launch->regions][a->kind != SIM_READ];
  uint64_t wanted = 0;
  for (int i = 0; i < set.count; i++) {
    note_sector(launch, a->region, tally, set.numbers[i]);
    wanted += (uint64_t)__builtin_popcount(set.bytes[i]);
  }
  uint64_t coalesced = (wanted + SECTOR - 1) / SECTOR;
  counts->global_requests++;
  counts->sectors += (uint64_t)set.count;
  counts->coalesced_sectors += coalesced;
  tally->traffic.requests++;
  tally->traffic.sectors += (uint64_t)set.count;
  tally->traffic.coalesced_sectors += coalesced;
}

// The bytes fill a sector more whenever their count passes a multiple of its size.
void sim_count_span(const sim_span *span, sim_box_tally *box) {
  const sim_launch *launch = span->warp->launch;
  sim_tally *tally =
      &launch->counters->buffers[span->region - launch->regions][span->kind != SIM_READ];
  uint64_t number = span->address / SECTOR, is_first = !box->bytes,
           is_new = number != box->last_sector;
  uint64_t coalesced =
      (box->bytes + span->size + SECTOR - 1) / SECTOR - (box->bytes + SECTOR - 1) / SECTOR;
  *box = (sim_box_tally){box->bytes + span->size, number};
  note_sector(launch, span->region, tally, number);
  tk_sim_counts *counts = sim_counts_of(launch, span->in);
  counts->global_requests += is_first;
  counts->sectors += is_new;
  counts->coalesced_sectors += coalesced;
  tally->traffic.requests += is_first;
  tally->traffic.sectors += is_new;
  tally->traffic.coalesced_sectors += coalesced;
}

// --- Shared memory -------------------------------------------------------------------------------

// The lanes that are served together: as many as can fill the banks once. On CDNA, a 16-byte read
// pairs lanes 0-3 with 20-23, 4-7 with 16-19, 8-11 with 28-31 and 12-15 with 24-27.
static sim_lanes phase_lanes(request r, int phase, int lanes_each) {
  const sim_access *a = r.access;
  if (r.size < WIDEST || a->kind != SIM_READ || !a->warp->launch->kernel->chip->pairs_wide_reads)
    return sim_mask(lanes_each) << phase * lanes_each;
  int quad = phase % 4;
  return (sim_mask(4) << 4 * quad | sim_mask(4) << (16 + 4 * (quad ^ 1))) << 32 * (phase / 4);
}

// A bank gives one word at a time. Lanes may share that word, unless each updates it atomically.
// Since a piece is aligned to its size, its first word stands for the others.
static int turns_taken(request r, sim_lanes lanes) {
  uint64_t words[BANKS][BANKS];
  int depths[BANKS] = {0}, most = 1;
  SIM_EACH_LANE (lane, lanes) {
    uint64_t word = (r.access->addresses[lane] + r.offset) / BANK_BYTES, bank = word % BANKS;
    int i = r.access->kind == SIM_ATOMIC ? depths[bank] : 0;
    while (i < depths[bank] && words[bank][i] != word) i++;
    if (i == depths[bank]) words[bank][depths[bank]++] = word;
    if (depths[bank] > most) most = depths[bank];
  }
  return most;
}

static void count_conflicts(request r, tk_sim_counts *counts) {
  int lanes_each = r.size > BANK_BYTES ? BANKS * BANK_BYTES / (int)r.size : BANKS;
  counts->shared_requests++;
  for (int phase = 0; phase * lanes_each < r.access->warp->width; phase++)
    counts->bank_conflicts +=
        (uint64_t)turns_taken(r, r.access->lanes & phase_lanes(r, phase, lanes_each)) - 1;
}

// A piece is no wider than the alignment that the IR claims, except in AMD's global memory.
void sim_count_access(const sim_access *a) {
  const sim_launch *launch = a->warp->launch;
  sim_space space = a->region->storage->space;
  if (space == SIM_LOCAL) return;
  uint64_t total = (uint64_t)a->count * (uint64_t)sim_bytes(a->in->type);
  bool needs_alignment = space == SIM_SHARED || !launch->kernel->chip->is_amd;
  request r = {a, 0, needs_alignment && a->in->number < WIDEST ? (uint64_t)a->in->number : WIDEST};
  for (; r.offset < total; r.offset += r.size) {
    while (r.size > total - r.offset) r.size /= 2;
    (space == SIM_SHARED ? count_conflicts : count_sectors)(r, sim_counts_of(launch, a->in));
  }
}
