// Sums the counters of each kernel's launches, by buffer, by loop and by source line.
#include "sim/counters.h"
#include "sim/memory.h"
#include "sim/steps.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  int first, last;  // instructions
} span;

// It shares no memory with its kernel, which may be unloaded first.
typedef struct {
  uint64_t serial;
  int *line_of;  // for each instruction; -1 if it counts nothing
  span *spans;   // of each loop
} ledger;

typedef struct {
  tk_sim_profile profile;  // first, so that either leads to the other
  tk_arena arena;
  TK_LIST(tk_sim_kernel_profile) kernels;
  TK_LIST(ledger) ledgers;
} recording;

static recording *current;  // under the lock

bool sim_is_profiling(void) { return current; }

static const char *keep(const char *text) {
  return text ? tk_format(&current->arena, "%s", text) : "";
}

// --- A kernel's first launch ---------------------------------------------------------------------

static bool counts_something(const sim_instruction *in) {
  return in->is_access || in->step == sim_barrier || in->step == sim_named_barrier ||
         in->step == sim_multiply_tiles || in->step == sim_wgmma || in->step == sim_tma_load ||
         in->step == sim_tma_store;
}

static void find_lines(const sim_kernel *kernel, tk_sim_kernel_profile *p, ledger *l) {
  TK_LIST(tk_sim_part) lines = {0};
  l->line_of = TK_NEW(&current->arena, int, kernel->code.count);
  TK_EACH (in, kernel->code) {
    int line = counts_something(&in) ? 0 : -1;
    while (line >= 0 && line < lines.count &&
           strcmp(lines.items[line].place, in.place ? in.place : "") != 0)
      line++;
    if (line == lines.count) TK_PUSH(&current->arena, lines, (tk_sim_part){keep(in.place)});
    l->line_of[in_at] = line;
  }
  p->lines = lines.items;
  p->line_count = (size_t)lines.count;
}

// A loop reaches from an instruction to the last jump back to it.
static void find_loops(const sim_kernel *kernel, tk_sim_kernel_profile *p, ledger *l) {
  int *ends = TK_NEW(&current->arena, int, kernel->code.count);
  TK_EACH (in, kernel->code)
    if ((in.step == sim_jump || in.step == sim_branch) && (int)in.targets[0] <= in_at)
      ends[in.targets[0]] = in_at;
  TK_LIST(tk_sim_part) loops = {0};
  TK_LIST(span) spans = {0};
  for (int first = 0; first < kernel->code.count; first++) {
    if (!ends[first]) continue;
    tk_sim_part loop = {keep(kernel->code.items[ends[first]].place)};
    TK_EACH (outer, spans) loop.depth += outer.last > first;
    TK_PUSH(&current->arena, loops, loop);
    TK_PUSH(&current->arena, spans, (span){first, ends[first]});
  }
  p->loops = loops.items;
  p->loop_count = (size_t)loops.count;
  l->spans = spans.items;
}

static void find_buffers(const sim_kernel *kernel, tk_sim_kernel_profile *p) {
  p->buffers = TK_NEW(&current->arena, tk_sim_buffer, kernel->parameters.count);
  TK_EACH (parameter, kernel->parameters)
    if (parameter.storage)
      p->buffers[p->buffer_count++].name = keep(TK_AT(kernel->storage, parameter.storage).name);
}

static int open_ledger(const sim_launch *launch) {
  const sim_kernel *kernel = launch->kernel;
  TK_EACH (known, current->ledgers)
    if (known.serial == kernel->serial) return known_at;
  tk_sim_kernel_profile p = {keep(kernel->info.name), keep(kernel->chip->name),
                             .code_size = (size_t)kernel->image.count};
  TK_EACH (other, current->kernels)
    if (other.code_size == p.code_size && !memcmp(other.code, kernel->image.items, p.code_size))
      p.code = other.code;
  if (!p.code)
    p.code = memcpy(TK_NEW(&current->arena, char, p.code_size), kernel->image.items, p.code_size);
  memcpy(p.grid, launch->grid, sizeof p.grid);
  memcpy(p.block, launch->block, sizeof p.block);
  ledger l = {kernel->serial};
  find_lines(kernel, &p, &l);
  find_loops(kernel, &p, &l);
  find_buffers(kernel, &p);
  TK_PUSH(&current->arena, current->kernels, p);
  TK_PUSH(&current->arena, current->ledgers, l);
  return current->kernels.count - 1;
}

// --- Every launch --------------------------------------------------------------------------------

static void add_counts(tk_sim_counts *to, const tk_sim_counts *more) {
  to->global_requests += more->global_requests;
  to->sectors += more->sectors;
  to->coalesced_sectors += more->coalesced_sectors;
  to->shared_requests += more->shared_requests;
  to->bank_conflicts += more->bank_conflicts;
  to->barriers += more->barriers;
  to->matrix_instructions += more->matrix_instructions;
}

static void add_traffic(tk_sim_traffic *to, const tk_sim_traffic *more) {
  to->requests += more->requests;
  to->sectors += more->sectors;
  to->coalesced_sectors += more->coalesced_sectors;
  to->block_sectors += more->block_sectors;
  to->fewest_sectors += more->fewest_sectors;
}

void sim_add_to_profile(const sim_launch *launch, uint64_t dynamic_shared_bytes) {
  int number = open_ledger(launch);
  tk_sim_kernel_profile *p = &TK_AT(current->kernels, number);
  const ledger *l = &TK_AT(current->ledgers, number);
  p->launches++;
  p->shared_bytes = launch->kernel->info.static_shared_bytes + dynamic_shared_bytes;
  for (int i = 0; i < launch->kernel->code.count; i++) {
    if (l->line_of[i] < 0) continue;
    const tk_sim_counts *counts = &launch->counters->instructions[i];
    add_counts(&p->counts, counts);
    add_counts(&p->lines[l->line_of[i]].counts, counts);
    for (size_t loop = 0; loop < p->loop_count; loop++)
      if (l->spans[loop].first <= i && i <= l->spans[loop].last)
        add_counts(&p->loops[loop].counts, counts);
  }
  tk_sim_buffer *buffer = p->buffers;
  TK_EACH (parameter, launch->kernel->parameters) {
    if (!parameter.storage) continue;
    const sim_tally *tallies = launch->counters->buffers[parameter.storage];
    add_traffic(&buffer->reads, &tallies[0].traffic);
    add_traffic(&buffer->writes, &tallies[1].traffic);
    p->block_sectors += tallies[0].traffic.block_sectors + tallies[1].traffic.block_sectors;
    p->fewest_sectors += tallies[0].traffic.fewest_sectors + tallies[1].traffic.fewest_sectors;
    buffer++;
  }
}

// --- The interface -------------------------------------------------------------------------------

tk_status tk_sim_profile_start(void) {
  sim_lock();
  if (!current) current = calloc(1, sizeof *current);
  bool started = current;
  sim_unlock();
  return started ? TK_OK : sim_out_of_memory();
}

tk_sim_profile *tk_sim_profile_stop(void) {
  sim_lock();
  recording *r = current;
  current = NULL;
  sim_unlock();
  if (!r) return NULL;
  r->profile = (tk_sim_profile){r->kernels.items, (size_t)r->kernels.count};
  return &r->profile;
}

void tk_sim_profile_free(tk_sim_profile *profile) {
  if (profile) tk_arena_free(&((recording *)profile)->arena);
  free(profile);
}
