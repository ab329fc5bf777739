// A schedule, read into a record for each stage. Directives change the record, or add and rewrite
// stages; each nest is generated once, after the last of them.
#ifndef TK_PASSES_SCHEDULE_RECORD_H
#define TK_PASSES_SCHEDULE_RECORD_H

#include "dialect/order.h"
#include "passes/analysis/invariants.h"
#include "passes/analysis/values.h"
#include "passes/pass.h"

typedef struct tk_plan tk_plan;
typedef struct tk_tile tk_tile;
typedef struct tk_online tk_online;

// An axis of a stage, or a loop that came from splitting and fusing those.
typedef struct {
  tk_plan *plan;
  int id;  // its place in the plan's `loops`
  bool reduces;
  tk_loop_kind kind;
  bool is_warp, is_pipelined;
  MlirOperation marked_by, replaced_by;  // directives; null if none has

  // Set when the nest is generated. A reduction opens a spatial loop more than once.
  MlirValue extent;
  MlirValue first, end;  // of the iterations that a mask lets through; null for no limit
  bool within_cache;     // it was written inside the loop of the stage's write cache
  bool loads_fragments;  // a local copy that was placed at it has become a tile's own loads
  bool is_unguarded;     // it runs on past its tail, where its index exceeds `last`
  tk_linear last;
  MlirOperation computing, writing;  // the tk.for around the body, and the one around the results
} tk_loop;
typedef TK_LIST(tk_loop *) tk_loops;

typedef enum {
  TK_SPLIT_BY,
  TK_SPLIT_INTO,
  TK_SPLIT_BALANCED,
  TK_SPLIT_SPREAD,
  TK_FUSE
} tk_relation_kind;

// whole = outer * extent(inner) + inner. A split makes the two parts, and a fusion the whole.
typedef struct {
  tk_relation_kind kind;
  tk_loop *whole, *outer, *inner;
  int64_t factor;
} tk_relation;

typedef TK_LIST(tk_plan *) tk_plans;

// How a consumer follows one axis of its host.
typedef struct {
  int axis;  // its own that keeps step; or negative if it waits for all of the host's, because:
  tk_touch touch;
  const tk_plan *leader;
} tk_step;

struct tk_plan {
  MlirOperation op;  // the tk.compute; null once it is inlined or generated
  const char *name;
  tk_loops axes;
  tk_loops loops;  // every one there has been
  tk_loops order;  // those that stand now, outermost first
  TK_LIST(tk_relation) relations;
  bool scheduled;     // a directive has changed its loops
  bool is_masked;     // some reduction axis has limits
  bool is_pinned;     // it makes the totals of a scan's blocks, and so cannot be placed
  tk_tile *tile;      // null unless it is tensorized
  tk_online *online;  // null unless it runs for each block of such a loop, or has that loop

  // A producer runs at the start of the loop `at`, and a consumer at its end.
  tk_loop *at;
  MlirOperation placed_by;
  bool consumes;
  TK_LIST(tk_step) steps;  // a consumer's, for each spatial axis of its host
  tk_plans awaits;         // the host's other consumers whose results it reads
  MlirOperation site;      // the tk.for in which it has been generated
  tk_plans guests;         // the stages placed at its loops, in the program's order

  MlirOperation made_by;    // the directive, for a cache or a stage of partial results
  const tk_plan *reader;    // of an operand that was hoisted with fused axes
  tk_plan *flush;           // the copy that carries this stage's write cache to its outputs
  bool flushes_last;        // its partial results stay out of the outputs until the last pass
  bool skips_cache;         // it has written to the outputs of its flush by itself
  MlirOperation tail;       // after an rfactor: the scf.if whose other side has nothing to combine
  MlirOperation parted_by;  // the tk.rfactor that made its first axis out of a reduction loop
  MlirOperation layout;
  bool is_padded;     // it has filled the part of its storage that lies past the outputs
  tk_values storage;  // the outputs, or the smaller buffers that have taken their place

  // A scan's or a fold's. After a tk.rfactor, each of the `blocks` but the first starts from one of
  // the `totals`.
  tk_order ordering;
  tk_loop *blocks;
  tk_values totals;
  MlirValue total_count, block_length;

  // A reduction's accumulators, once it is generated, and the loops that index them.
  tk_values cells;
  tk_loops cell_loops;
  uint64_t free_axes;  // a bit for each axis along which its body may run past the end
};

typedef struct {
  MlirOperation directive;
  tk_plan *plan;  // whose result is wanted; or null, for all that the next `ahead` reads
  tk_loop *at, *ahead;
} tk_prefetch;

typedef struct {
  tk_loop *loop;
  MlirOperation mark;  // the first op in it after its producers
} tk_pipelined_loop;

typedef struct {
  tk_builder *builder;
  const tk_target *target;
  MlirOperation function;
  tk_plans plans;  // in the program's order
  tk_map handles;  // from a !tk.loop value to its tk_loop
  tk_map by_name;  // from an interned name to its plan
  tk_map passes;   // the reduction loops, as tk.for ops, that stand around a write cache
  TK_LIST(tk_prefetch) prefetches;
  TK_LIST(tk_pipelined_loop) pipelines;  // as they are generated: outer ones first
} tk_record;

// The schedule that fits the target most specifically, or null. False if two fit equally.
bool tk_choose_schedule(tk_run *run, MlirOperation function, MlirOperation *schedule);

// Starts each of the function's stages as plain loops.
tk_record tk_open_record(tk_run *run, MlirOperation function);
bool tk_record_directive(tk_record *record, MlirOperation directive);
// Refuses a placement that would change what some stage reads. For after the last directive.
bool tk_check_placements(tk_record *record);
// Does that, and replaces every stage by its nest.
bool tk_generate_nests(tk_record *record);
// Then lays out their storage, and gives them their matrix instructions, hints and pipelines.
bool tk_finish_nests(tk_record *record);

// --- For the directives --------------------------------------------------------------------------

// Adds the plan of a new stage, next to another's.
tk_plan *tk_add_plan(tk_record *record, MlirOperation compute, const tk_plan *beside, bool after);
// The plan that the directive's attribute names; null after an error.
tk_plan *tk_find_plan(tk_record *record, MlirOperation directive, const char *attribute);
bool tk_check_name_free(tk_record *record, MlirOperation directive);
// Whether the loop is serial, and neither tensorized nor pipelined.
bool tk_check_unmarked(MlirOperation directive, const tk_loop *loop);
// Whether the loop is serial and has no stage placed at it, and so can be replaced.
bool tk_check_replaceable(tk_record *record, MlirOperation directive, const tk_loop *loop);

// Whether no directive has made or changed the stage, so that a tk.variant can copy it.
bool tk_is_untouched(const tk_record *record, const tk_plan *plan);

static inline bool tk_runs_backward(const tk_plan *plan, int axis) {
  return plan->ordering.is_reversed && axis == plan->ordering.axis;
}

// The stage that writes what were this stage's outputs: the last of its flushes, or itself.
tk_plan *tk_last_flush(tk_plan *plan);
// The stage's flush, if that is placed at one of its loops; else null.
tk_plan *tk_flush_within(const tk_plan *plan);
// Whether the stage computes only what a loop reads, and some of it perhaps twice: it is a placed
// producer, or the flush of one.
bool tk_runs_on_demand(const tk_plan *plan);

// These replace loops in their plan's order.
tk_relation tk_split_loop(tk_arena *arena, tk_loop *whole, tk_relation_kind kind, int64_t factor);
tk_relation tk_fuse_loops(tk_arena *arena, tk_loop *outer, tk_loop *inner);
// Adds an outermost loop that belongs to no axis, and so must get an extent of 1.
tk_loop *tk_wrap_loops(tk_arena *arena, tk_plan *plan);
int tk_loop_position(tk_loops loops, const tk_loop *loop);
// The axes that the loop was split or fused from.
tk_axis_set tk_axes_of_loop(const tk_loop *loop);

// Each has a file of its own; `loops` are the directive's operands.
bool tk_record_inline(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_compute_at(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_cache_read(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_cache_write(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_hoist(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_variant(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_layout(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_rfactor(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_online(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_prefetch(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_prefetch_next(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_tensorize(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_pipeline(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_record_warpgroups(tk_record *record, MlirOperation op, tk_loops loops);
bool tk_place(MlirOperation directive, tk_plan *guest, tk_loop *at);

// Whether the buffer is a temporary that only `writer` writes, and that is read by plain loads.
bool tk_is_own_temporary(tk_arena *arena, MlirValue buffer, MlirOperation writer);

#endif
