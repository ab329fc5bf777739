// A run of bytes that TMA, wgmma or an mbarrier's instruction touches for one lane. It gets the
// checks of any other access.
#ifndef TK_SIM_SPAN_H
#define TK_SIM_SPAN_H

#include "sim/shadow.h"

// TMA and wgmma move shared memory in aligned pieces of this many bytes.
enum { SIM_CHUNK = 16 };

typedef struct {
  sim_warp *warp;
  uint64_t lane;
  const sim_instruction *in;  // raw, and of bytes
  sim_kind kind;
  const sim_region *region;
  uint64_t address, size;
} sim_span;

static inline unsigned char *sim_span_bytes(const sim_span *span) {
  return span->region->bytes + (span->address - span->region->address);
}

// The access lasts as long as `addresses`.
static inline sim_access sim_span_access(const sim_span *span, uint64_t addresses[SIM_MAX_WIDTH]) {
  addresses[span->lane] = span->address;
  return (sim_access){span->warp,
                      span->in,
                      span->kind,
                      (int)span->size,
                      addresses,
                      span->region,
                      UINT64_C(1) << span->lane};
}

// Where a swizzle of 32, 64 or 128 bytes, or of 0, puts a chunk: one, two or three bits of its
// address from bit 4 are flipped by those from bit 7. With 128, 0x180 goes to 0x1b0.
static inline uint64_t sim_swizzle(uint64_t address, uint64_t width) {
  return width ? address ^ (address >> 3 & (width - SIM_CHUNK)) : address;
}

// --- access.c ------------------------------------------------------------------------------------

// The shared storage that holds an address, or the region of SIM_ANY_STORAGE.
const sim_region *sim_shared_region_at(const sim_launch *launch, uint64_t address);
// The span that the pointer in the operands from `first` starts, which must be in shared memory.
sim_span sim_shared_span(sim_warp *warp, const sim_instruction *in, int first, uint64_t lane);
bool sim_check_span(const sim_span *span, int alignment);

// --- shadow.c, counters.c ------------------------------------------------------------------------

// For global memory. With `repeats`, the span writes what was there.
bool sim_touch_span(const sim_span *span, bool repeats);

// A box of TMA is one request. This is what has been counted of it, and starts as zeros.
typedef struct {
  uint64_t bytes, last_sector;
} sim_box_tally;

// Counts the box's next chunk.
void sim_count_span(const sim_span *span, sim_box_tally *box);

// --- taint_accesses.c ----------------------------------------------------------------------------

// Of a scalar that is `offset` bytes into the span.
sim_taint sim_span_taint(const sim_span *span, int offset, int size);
// Moves taint as a copy moves bytes. What `from` is too short for becomes clean.
bool sim_track_copy(const sim_span *to, const sim_span *from);

#endif
