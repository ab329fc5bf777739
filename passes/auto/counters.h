// Shares the counting of a problem's shapes among a few threads, its counters.
#ifndef TK_PASSES_AUTO_COUNTERS_H
#define TK_PASSES_AUTO_COUNTERS_H

#include "base/arena.h"
#include "base/target.h"

enum { TK_MOST_COUNTERS = 4 };

// For a CPU, calls for different shapes may run at once. So they must not allocate, or touch the
// IR, or write anything but that shape's results and their own counter's memos.
typedef void tk_shape_counter(void *data, int shape);

// Calls `count` for each shape below `shapes`. Together they count `counts` candidates.
void tk_count_shapes(const tk_target *target, int shapes, int64_t counts, tk_shape_counter *count,
                     void *data);

// The CPU time that other threads have spent counting for this one.
double tk_borrowed_seconds(void);

// The caller's number, below TK_MOST_COUNTERS. It is 0 outside tk_count_shapes.
int tk_counter(void);
// Zeroed room for what one counter remembers, in cache lines of its own.
void *tk_new_memo(tk_arena *arena, size_t size);

#endif
