// What a rule must know of tk.warpgroups before it writes one.
#ifndef TK_PASSES_SCHEDULE_WARPGROUPS_WARPGROUPS_H
#define TK_PASSES_SCHEDULE_WARPGROUPS_WARPGROUPS_H

#include "dialect/warpgroups.h"

enum {
  TK_WARP_ROWS = TK_WGMMA_ROWS / TK_WARPGROUP_WARPS,
  // Each of their warps stores results through two boxes in turn.
  TK_STAGING_BOXES = 2,
  TK_STAGING_BYTES = TK_STAGING_BOXES * TK_WGMMA_ROWS * TK_BOX_ROW_BYTES,  // for a warpgroup
  TK_BARRIER_ROOM = 1024,                                                  // bytes
  TK_SPARE_REGISTERS = 32,           // that a thread needs beside its tiles
  TK_SPARE_REGISTERS_BY_WARPS = 48,  // also for fragments, and the addresses of copies
  TK_ROW_PADDING = 8,  // elements, which put the rows of a fragment in different banks
};

// The registers of each thread that multiplies. The producer's warpgroup gives up most of its own.
static inline int64_t tk_consumer_registers(int64_t consumers) {
  return consumers == TK_MOST_CONSUMERS ? 160 : 232;
}
static inline int64_t tk_producer_registers(int64_t consumers) {
  return consumers == TK_MOST_CONSUMERS ? 32 : 40;
}

// What a thread's tiles take of those: the sums; for 8-bit floats, a slice's own sums too; and in
// attention, a block's scores and weights.
static inline int64_t tk_tile_registers(int64_t columns, bool has_bytes, int64_t keys) {
  return columns / 2 * (has_bytes && !keys ? 2 : 1) + keys / 2 + keys / 4;
}

// `by_warps` holds its queries too.
static inline int64_t tk_query_registers(int64_t head) { return head / 4; }

#endif
