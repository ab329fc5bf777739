// Writes a schedule's directives, and follows each on a copy of the function. So a rule always sees
// the stages as the directives before it have left them.
#ifndef TK_PASSES_AUTO_AUTHOR_H
#define TK_PASSES_AUTO_AUTHOR_H

#include "passes/auto/call_sizes.h"
#include "passes/schedule/record.h"

#include <setjmp.h>

// One of the candidates that the CPU's rules list for a stage.
typedef struct {
  const char *stage;  // interned
  int number;
} tk_choice;
typedef TK_LIST(tk_choice) tk_choices;

// The tuner asks for each stage's candidate of this rank, from 0, for the sizes of one call.
typedef struct {
  tk_call_extents call;
  int rank;
  int ranks;  // an answer: how many candidates the stage with the most has
} tk_wish;

typedef struct {
  tk_arena *arena;
  const tk_target *target;
  tk_builder writer;  // at the schedule's end
  tk_record record;   // of the copy
  bool may_place;     // whether rules may make caches, and place stages inside others
  bool has_placed;
  tk_wish *wish;               // or NULL
  tk_choices refused_choices;  // in earlier attempts
  tk_choice writing;           // the candidate that is being written, if any
  tk_choices placing;          // those written that have placed a stage
  jmp_buf refused;             // a directive that cannot be followed ends the attempt there
} tk_author;

typedef struct {
  MlirValue outer, inner;
} tk_halves;

// The stage's loops as they now stand.
tk_values tk_write_loops(tk_author *a, const tk_plan *plan);
tk_halves tk_write_split(tk_author *a, MlirValue loop, int64_t factor);
tk_halves tk_write_split_into(tk_author *a, MlirValue loop, int64_t parts);
// `manner` is "balanced" or "spread".
tk_halves tk_write_split_as(tk_author *a, MlirValue loop, int64_t factor, const char *manner);
// A lone loop is returned as it is, and none gives null.
MlirValue tk_write_fuse(tk_author *a, tk_values loops);
// Leaves out null loops, and writes nothing if the others stand in this order already.
void tk_write_reorder(tk_author *a, tk_values loops);
// Does nothing to a null loop.
void tk_write_kind(tk_author *a, MlirValue loop, tk_loop_kind kind);
// Binds the loop to warps, unless it is null.
void tk_write_warps(tk_author *a, MlirValue loop);
void tk_write_tensorize(tk_author *a, MlirValue rows, MlirValue columns, MlirValue depth);
typedef struct {
  int64_t keys, parts;
  bool is_rounded;
} tk_blocks_of_keys;
void tk_write_online_loop(tk_author *a, MlirValue loop, tk_blocks_of_keys blocks);
// A tk.warpgroups for those loops. False, with nothing written, if it is refused.
bool tk_try_warpgroups(tk_author *a, tk_values loops, tk_attributes attributes);
void tk_write_pipeline(tk_author *a, MlirValue loop, int64_t depth);

// False, with nothing written, if the stage cannot be inlined.
bool tk_try_inline(tk_author *a, const tk_plan *plan);
void tk_write_compute_at(tk_author *a, const tk_plan *plan, MlirValue at);
void tk_write_prefetch(tk_author *a, const tk_plan *plan, MlirValue at);
// `of` may be NULL.
void tk_write_prefetch_next(tk_author *a, MlirValue loop, MlirValue at, const tk_plan *of);
// `tile` may be empty.
void tk_write_layout(tk_author *a, const tk_plan *plan, tk_integers tile, tk_integers order);
void tk_write_tiled_layout(tk_author *a, const tk_plan *plan, tk_integers tile, tk_integers order,
                           int64_t pad);
void tk_write_swizzle(tk_author *a, const tk_plan *plan);

// Copies neighbouring stages, for calls in which these axes of the first have fewer than `below`
// iterations together. Returns the copies.
tk_plans tk_write_variant(tk_author *a, tk_plans stages, tk_axis_set axes, int64_t below);
// The same, but the copies run only where their vectors are aligned and their indices have 32 bits.
tk_plans tk_write_aligned_variant(tk_author *a, tk_plans stages, tk_axis_set axes, int64_t below);
#define TK_PLANS(...) TK_LITERAL(tk_plans, tk_plan *, __VA_ARGS__)

// These name the stage that they make after the loop's own, with a suffix, and return its plan.
tk_plan *tk_write_rfactor(tk_author *a, MlirValue loop, const char *suffix);
// The loop becomes a spatial one, for split-K, and the new stage adds up the parts.
tk_plan *tk_write_total(tk_author *a, MlirValue loop, const char *suffix);
// `at` may be null.
tk_plan *tk_write_cache_write(tk_author *a, const tk_plan *plan, MlirValue at, const char *suffix);
// `form` is "fused", "window" or "".
tk_plan *tk_write_hoist(tk_author *a, MlirValue loop, const char *space, const char *form,
                        const char *suffix);

#endif
