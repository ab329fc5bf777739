#include "sim/gaps.h"

#include <stdlib.h>

typedef struct {
  uint64_t stride, extent;  // the stride in bytes, and positive
} level;

struct sim_gaps {
  uint64_t run;  // the bytes that lie side by side
  int count;
  level *levels;  // around the run, innermost first; each steps over all those before it
};

static int by_stride(const void *a, const void *b) {
  uint64_t x = ((const level *)a)->stride, y = ((const level *)b)->stride;
  return (x > y) - (x < y);
}

const sim_gaps *sim_find_gaps(tk_arena *arena, sim_layout layout) {
  sim_gaps *gaps = TK_NEW(arena, sim_gaps, 1);
  *gaps = (sim_gaps){(uint64_t)layout.element_size, 0, TK_NEW(arena, level, layout.rank + 1)};
  for (int d = 0; d < layout.rank; d++)
    if (layout.shape[d] > 1 && layout.strides[d])
      gaps->levels[gaps->count++] =
          (level){(uint64_t)llabs(layout.strides[d]) * gaps->run, (uint64_t)layout.shape[d]};
  qsort(gaps->levels, (size_t)gaps->count, sizeof(level), by_stride);
  for (; gaps->count && gaps->levels->stride <= gaps->run; gaps->levels++, gaps->count--)
    gaps->run += gaps->levels->stride * (gaps->levels->extent - 1);
  uint64_t span = gaps->run;
  for (int n = 0; n < gaps->count; n++) {
    if (gaps->levels[n].stride < span) return NULL;
    span += gaps->levels[n].stride * (gaps->levels[n].extent - 1);
  }
  return gaps->count ? gaps : NULL;
}

// The bytes from `offset` to the end of its run; 0 in a gap.
static uint64_t room_at(const sim_gaps *gaps, uint64_t offset) {
  for (int n = gaps->count; n-- > 0;) {
    if (offset / gaps->levels[n].stride >= gaps->levels[n].extent) return 0;
    offset %= gaps->levels[n].stride;
  }
  return offset < gaps->run ? gaps->run - offset : 0;
}

// One run may end where the next begins.
bool sim_meets_gap(const sim_gaps *gaps, uint64_t offset, uint64_t size) {
  for (uint64_t end = offset + size, room; offset < end; offset += room) {
    room = room_at(gaps, offset);
    if (!room) return true;
  }
  return false;
}
