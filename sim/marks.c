#include "sim/marks.h"

#include <stdlib.h>
#include <string.h>

// An origin takes 16 bytes for each byte. Past 64 MiB of them, one stands for all the rest.
enum { PAGE_BYTES = 256, MOST_PAGES = (64 << 20) / (PAGE_BYTES * sizeof(sim_origin)) };

const sim_site *sim_keep_site(sim_sites *sites, const sim_site *site) {
  TK_EACH (kept, sites->all)
    if (kept->element_size == site->element_size && strcmp(kept->place, site->place) == 0 &&
        strcmp(kept->storage, site->storage) == 0)
      return kept;
  sim_site *copy = TK_NEW(&sites->arena, sim_site, 1);
  *copy = (sim_site){tk_format(&sites->arena, "%s", site->storage),
                     tk_format(&sites->arena, "%s", site->place), site->element_size};
  TK_PUSH(&sites->arena, sites->all, copy);
  return copy;
}

bool sim_marks_create(sim_marks *marks, uint64_t size) {
  *marks = (sim_marks){size, .states = calloc(size + 1, 1)};
  return marks->states;
}

void sim_marks_destroy(sim_marks *marks) {
  free(marks->states);
  tk_arena_free(&marks->sites.arena);
}

void sim_marks_reset(sim_marks *marks, uint64_t size) {
  memset(marks->states, SIM_UNWRITTEN, size);
  marks->count = size;
}

void sim_marks_clean(sim_marks *marks, uint64_t at, uint64_t size) {
  uint8_t *states = marks->states + at;
  uint64_t count = 0;
  for (uint64_t byte = 0; byte < size; byte++) count += states[byte] != SIM_CLEAN;
  memset(states, SIM_CLEAN, size);
  marks->count -= count;
}

static sim_origin *origin_at(const sim_marks *marks, uint64_t at) {
  sim_origin *page = marks->pages[at / PAGE_BYTES];
  return page ? &page[at % PAGE_BYTES] : NULL;
}

sim_taint sim_marks_get(const sim_marks *marks, uint64_t at, int size, sim_origin read) {
  sim_taint taint = {0, read};
  for (int byte = 0; byte < size; byte++) {
    uint8_t state = marks->states[at + (uint64_t)byte];
    if (state == SIM_TAINTED && !taint.bits) {
      const sim_origin *origin = origin_at(marks, at + (uint64_t)byte);
      taint.origin = origin ? *origin : marks->spare;
    }
    if (state != SIM_CLEAN) taint.bits |= UINT64_C(0xff) << 8 * byte;
  }
  return taint;
}

static sim_origin *make_origin(sim_marks *marks, uint64_t at) {
  tk_arena *arena = &marks->sites.arena;
  if (!marks->pages) marks->pages = TK_NEW(arena, sim_origin *, marks->size / PAGE_BYTES + 1);
  if (!marks->pages[at / PAGE_BYTES] && marks->page_count < MOST_PAGES) {
    marks->pages[at / PAGE_BYTES] = TK_NEW(arena, sim_origin, PAGE_BYTES);
    marks->page_count++;
  }
  sim_origin *origin = origin_at(marks, at);
  return origin ? origin : &marks->spare;
}

void sim_marks_set(sim_marks *marks, uint64_t at, int size, sim_taint taint) {
  for (uint64_t end = at + (uint64_t)size; at < end; at++, taint.bits >>= 8) {
    bool is_tainted = taint.bits & 0xff;
    marks->count += (uint64_t)is_tainted - (marks->states[at] != SIM_CLEAN);
    marks->states[at] = is_tainted ? SIM_TAINTED : SIM_CLEAN;
    if (is_tainted) *make_origin(marks, at) = taint.origin;
  }
}
