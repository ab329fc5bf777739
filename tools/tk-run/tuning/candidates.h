// Makes and compiles schedules for --tune, each in a process of its own. So they compile side by
// side, and one that takes the compiler too long or too far costs only its turn.
#ifndef TK_RUN_CANDIDATES_H
#define TK_RUN_CANDIDATES_H

#include "compiler/tuning.h"
#include "tools/common/status.h"

enum { MAX_BATCH = 8 };

typedef struct {
  const char *parent;  // the schedule to change, or NULL for one of the cost model's
  size_t size_limit;   // of its module, in bytes
  int rank;            // among the cost model's
  enum { COMPILED, REFUSED, NOTHING_NEW } outcome;
  char *schedule;  // only if it is compiled, as are:
  size_t size;
  tk_module *module;
} candidate;

typedef struct {
  tk_tuning *tuning;
  uint64_t *tried;  // the hashes of all schedules so far
  size_t tried_count;
  uint64_t next_seed;
} candidate_maker;

// As many as there are cores to compile them on.
int candidates_at_once(void);
// Each starts with just its first three fields set. One that is not ready in time is refused.
tk_status candidates_make(candidate_maker *maker, candidate *batch, int count, double seconds);
void candidate_free(candidate *c);
void candidate_maker_free(candidate_maker *maker);

#endif
