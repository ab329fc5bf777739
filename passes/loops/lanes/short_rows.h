// Lets --tk-transpose-tiles take a tile that lacks its last rows. Their guards become masks:
//   for %u unroll { if %u < %m { gather X[%n * lane + %u], %live } }
//     =>  for %u unroll { gather X[%n * lane + %u], %live & %u < %m;  if %u < %m { ... } }
// and each lane then loads its run of rows under one mask, for the first %m.
#ifndef TK_PASSES_LOOPS_LANES_SHORT_ROWS_H
#define TK_PASSES_LOOPS_LANES_SHORT_ROWS_H

#include "passes/loops/lanes/scattered.h"

void tk_unguard_rows(tk_run *run, MlirOperation function);

// The rows that are there have a distance below `sure`, or below `end`.
typedef struct {
  int64_t sure;
  tk_linear end;
} tk_row_limit;

// False unless the uniform parts of these gathers' masks, by distance, are such a limit, which can
// be computed at each of them.
bool tk_find_row_limit(tk_arena *arena, tk_family rows, tk_row_limit *limit);
// How many rows are there from this distance on. It may be negative.
MlirValue tk_emit_row_count(tk_builder *b, tk_row_limit limit, int64_t first);

#endif
