// Which bytes of a temporary are unwritten, and which hold a value that depends on unwritten ones.
#ifndef TK_SIM_MARKS_H
#define TK_SIM_MARKS_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

// An instruction's read of one storage, in words that may outlast its kernel.
typedef struct {
  const char *storage;
  const char *place;  // or ""
  int element_size;   // 0 if it reads bytes
} sim_site;

typedef struct {
  tk_arena arena;
  TK_LIST(const sim_site *) all;
} sim_sites;

// A copy that lasts as long as `sites`.
const sim_site *sim_keep_site(sim_sites *sites, const sim_site *site);

// A read of unwritten memory.
typedef struct {
  const sim_site *site;
  int64_t offset;  // in bytes, from element 0
} sim_origin;

// The bits of a value that depend on unwritten memory, and one of the reads that they come from.
typedef struct {
  uint64_t bits;
  sim_origin origin;
} sim_taint;

enum { SIM_CLEAN, SIM_UNWRITTEN, SIM_TAINTED };

typedef struct sim_marks {
  uint64_t size;
  uint64_t count;   // of the bytes that are not clean
  uint8_t *states;  // for each byte
  sim_sites sites;  // its arena also holds the origins
  sim_origin **pages, spare;
  int page_count;
} sim_marks;

// Every byte starts clean. False if there is no memory.
bool sim_marks_create(sim_marks *marks, uint64_t size);
void sim_marks_destroy(sim_marks *marks);
// The first `size` bytes become unwritten, and the others must be clean or go unused.
void sim_marks_reset(sim_marks *marks, uint64_t size);
void sim_marks_clean(sim_marks *marks, uint64_t at, uint64_t size);

// These two take a scalar of at most 8 bytes. An unwritten byte has the origin `read`.
sim_taint sim_marks_get(const sim_marks *marks, uint64_t at, int size, sim_origin read);
void sim_marks_set(sim_marks *marks, uint64_t at, int size, sim_taint taint);

#endif
