// Has tk_range_of work out the range of each value once. Its answers stay the same.
#ifndef TK_PASSES_ANALYSIS_RANGE_MEMO_H
#define TK_PASSES_ANALYSIS_RANGE_MEMO_H

#include "base/map.h"

typedef struct {
  tk_arena *arena;
  tk_map ranges;
} tk_range_memo;

// Between these, this thread's queries share the memo. Meanwhile no value that a query has reached
// may be erased, or be computed in another way.
void tk_open_range_memo(tk_range_memo *memo, tk_arena *arena);
void tk_close_range_memo(void);

#endif
