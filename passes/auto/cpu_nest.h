// A loop nest as a plain struct: what the CPU's general rule lists, counts and writes.
//
// Its loops run over dimensions. A dimension is one axis of the stage, or several that run through
// every buffer as one would. Y[i, j] = sum of X[i, j, k] has two, ij and k, and might get:
//   ij parallel;  k serial;  ij unroll 4;  k vectorize 16
#ifndef TK_PASSES_AUTO_CPU_NEST_H
#define TK_PASSES_AUTO_CPU_NEST_H

#include "passes/auto/accesses.h"
#include "passes/auto/author.h"
#include "passes/auto/counters.h"
#include "passes/auto/cpu_cost.h"

enum { TK_MOST_LEVELS = TK_MOST_AXES + 8 };

typedef struct {
  tk_integers axes;  // outermost first
  bool reduces;
  int64_t extent;  // or TK_DYNAMIC
} tk_dimension;

// How one of the stage's walks moves along one dimension.
typedef struct {
  bool moves, is_guarded;
  bool is_pattern;  // the dimension's axes do not run together for it
  double stride;    // if that is the same in every call; else -1
} tk_motion;

// The body's arithmetic that varies along just these dimensions, a bit for each.
typedef struct {
  uint64_t dimensions;
  double instructions;
} tk_work;

// A walk's strides in one call, in bytes.
typedef struct {
  int count, bytes;
  double strides[TK_MOST_AXES];  // by dimension
  int order[TK_MOST_AXES];       // the `count` dimensions that move it, least stride first
} tk_strides_in_call;

// Of the call that a counter had last. The next nest is likely to be counted on the same.
typedef struct {
  int64_t extents[TK_MOST_AXES];  // by axis
  // A nest is offered with its epilogues and without, and is counted once for both.
  const struct tk_loop_nest *nest;
  const int64_t *shape;
  tk_cost cost;
  tk_strides_in_call walks[];
} tk_space_memo;

typedef struct {
  const tk_target *target;
  tk_structure s;
  tk_walks walks;
  TK_LIST(tk_dimension) dimensions;  // the spatial ones first, each kind in the order of memory
  int spatial_count;
  tk_motion *motions;     // by walk, then by dimension
  TK_LIST(tk_work) work;  // the combiner's included
  double latency;         // of the combiner, in cycles
  bool merges_steps;      // the combiner takes fewer instructions for several steps at once
  tk_space_memo *memos[TK_MOST_COUNTERS];
} tk_space;

// Only the axes in `whole` are joined.
tk_space *tk_open_space(tk_author *a, const tk_structure *s, tk_axis_set whole);
// The same stage, as if it made other accesses.
tk_space *tk_space_with_walks(tk_arena *arena, const tk_space *space, tk_walks walks);
// The same stage with its last two spatial dimensions as one, although some loads take them apart.
tk_space *tk_join_last_dimensions(tk_arena *arena, const tk_space *space);

static inline tk_motion tk_motion_of(const tk_space *space, int walk, int dimension) {
  return space->motions[walk * space->dimensions.count + dimension];
}

typedef struct {
  int dimension;
  tk_loop_kind kind;
  int64_t trips;  // 0 in a dimension's outermost loop, which takes what the others leave
} tk_level;

// The parallel loops come first, and the tile last: unrolled loops, then the lanes. A parallel
// loop over a reducing dimension is split-K.
typedef struct tk_loop_nest {
  const tk_space *space;
  TK_LIST(tk_level) levels;  // outermost first
  bool rows_apart;         // the unrolled rows each read on through their own part of the dimension
  double charge_for_code;  // a share of its time, by which a smaller tile wins among equals
} tk_loop_nest;

// -1 if it has none.
static inline int tk_split_k_level(const tk_loop_nest *nest) {
  TK_EACH (l, nest->levels)
    if (l.kind == TK_PARALLEL && nest->space->dimensions.items[l.dimension].reduces) return l_at;
  return -1;
}

// One call of a nest. A stage that is placed in another computes a box of its extents at a time.
typedef struct {
  const int64_t *extents, *box;  // by axis
  double resident;               // bytes that are touched before the same ones are again
} tk_nest_call;

tk_counts tk_count_nest(const tk_loop_nest *nest, tk_nest_call call);
// The same, but for the bytes that reach the caches.
tk_counts tk_count_instructions(const tk_loop_nest *nest, tk_nest_call call);
// With the launch that combines split-K's parts, and a charge for the size of the code.
tk_cost tk_cost_of_nest(const tk_loop_nest *nest, tk_nest_call call);
// For the field of that name.
double tk_charge_for_code(const tk_loop_nest *nest);
// `loops` has one for each axis. It is null for an axis that has no loop left to write. Returns the
// loop of each level.
tk_values tk_write_nest(tk_author *a, const tk_loop_nest *nest, tk_plan *plan, tk_values loops);

// --- cpu_traffic.c -------------------------------------------------------------------------------

// What a walk touches while each dimension covers some iterations.
typedef struct {
  double bytes;     // in whole lines
  double pressure;  // the room that those take in a cache, where strides make them share its sets
  double runs;
  double run_bytes;  // that a prefetcher can follow at a time
} tk_footprint;

void tk_find_strides(const tk_space *space, int walk, const int64_t *extents,
                     tk_strides_in_call *found);
// Those of all walks. They last until this counter asks the space again.
const tk_strides_in_call *tk_strides_of_walks(const tk_space *space, const int64_t *extents);
tk_footprint tk_footprint_of(const tk_strides_in_call *strides, const double *covers);
// Adds what it takes to bring `bytes` into a cache, in runs of this length.
static inline void tk_count_fills(tk_counts *counts, int level, double bytes, double run_bytes,
                                  bool writes) {
  // A run of memory is slow until the prefetcher has found it. That costs about this many bytes.
  static const double startup_bytes[TK_CACHE_LEVELS] = {24, 128, 192};
  double startups = startup_bytes[level] / run_bytes;
  // A line that is written is read first, and written back later. Scattered stores also block the
  // core sooner than loads do.
  counts->fills[level] += bytes * (writes ? 1.5 + 3 * startups : 1 + startups);
}

// The loops of a nest in one call.
typedef struct {
  double extents[TK_MOST_AXES];        // by dimension
  double covers[TK_MOST_LEVELS];       // iterations of its dimension that one run of the loop takes
  double steps[TK_MOST_LEVELS];        // the same for one iteration of it
  double entries[TK_MOST_LEVELS + 1];  // how often it starts in all; at the end, the body's runs
} tk_trips;

void tk_count_traffic(const tk_loop_nest *nest, tk_nest_call call, const tk_trips *trips,
                      const tk_strides_in_call *strides, tk_counts *counts);

// The walks past these are counted as the others' average.
enum { TK_MOST_WALKS = 12 };

#endif
