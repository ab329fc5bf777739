// Generates the tk.for nest of a stage from its plan.
#ifndef TK_PASSES_SCHEDULE_NEST_H
#define TK_PASSES_SCHEDULE_NEST_H

#include "passes/schedule/record.h"

// The part of an axis from `origin`, `extent` long, less whatever is negative or not below `limit`.
// A null origin stands for the whole axis, and a null limit for none.
typedef struct {
  MlirValue origin, extent, limit;
  bool whole;  // known to be all of the axis
} tk_interval;

typedef struct {
  tk_builder *b;
  tk_record *record;
  tk_plan *plan;
  tk_stage stage;
  tk_interval *box;  // for each axis, the part to compute
  bool pads;         // an elementwise stage writes zeros where the box passes its limits
} tk_nest;

// What is known at one point in a nest.
typedef struct {
  MlirValue *index;       // by loop id; null where it is not known yet
  bool *guarded;          // by loop id: whether its tail has been shut out
  MlirOperation *opened;  // by loop id
} tk_point;

// For the whole stage, until the box is changed.
tk_nest tk_open_nest(tk_record *record, tk_plan *plan);
// Whether the axis's loop ends at its box's limit, and so needs no guard for that.
bool tk_stops_at_limit(const tk_nest *nest, int axis);
// Emits the extents of all the plan's loops.
void tk_set_extents(tk_nest *nest);
// Does that, and gives the loops their final order.
void tk_arrange_loops(tk_nest *nest);
// Emits the nest at the cursor, without its guests, and erases the stage.
void tk_generate_nest(tk_nest *nest);
void tk_generate_reduction(tk_nest *nest);
// Replaces a stage that is placed at no loop by its nest, with all that is placed inside that.
bool tk_generate_with_guests(tk_record *record, tk_plan *plan);
// Gives a schedule to a stage that has none, and that a directive made or placed.
void tk_spread_by_default(tk_nest *nest, const tk_plan *block_owner);
// The same for a copy that feeds a tile or a pipeline. False if the stage is no such copy.
bool tk_spread_wide_copy(tk_nest *nest, const tk_plan *block_owner);
// Gives an axis to each loop that is bound to warps.
bool tk_arrange_warps(tk_nest *nest);
bool tk_apply_layout(tk_record *record, tk_plan *plan);
// For when all the plans have been generated and laid out.
void tk_unguard_tiles(const tk_record *record, tk_plan *plan);
bool tk_apply_prefetch(tk_record *record, tk_prefetch hint);
// Copies and erases the producers' loops, so it comes last, and for inner loops first.
bool tk_apply_pipeline(tk_builder *b, tk_pipelined_loop which);

// A loop whose iterations are a block's threads, or a thread's lanes.
static inline bool tk_divides_block(MlirOperation op) {
  return tk_is_thread_loop(op) || tk_is_vectorized_loop(op);
}
// Whether the guest is computed by all threads of its host's block together.
bool tk_is_cooperative(const tk_plan *guest);
bool tk_has_tail(tk_relation relation);

typedef enum { TK_UNGUARDED, TK_SPATIAL_GUARDS, TK_GUARDED } tk_guarding;

tk_point tk_start_point(tk_nest *nest);
// Opens `loops`, outermost first, and leaves the cursor inside. Guards stand as far out as they
// can, but inside every concurrent loop, so that those stay perfectly nested.
tk_point tk_enter_loops(tk_nest *nest, tk_point from, tk_loops loops, tk_guarding guarding);
// The guards as one condition, for indices that are given; null if there are none.
MlirValue tk_inside_tails(tk_nest *nest, tk_point point);
MlirValue tk_axis_value(tk_nest *nest, tk_point point, int axis);
tk_values tk_indices_at(tk_nest *nest, tk_point point, tk_loops loops);
// Also notes the open loops as those where consumers go.
tk_values tk_output_indices(tk_nest *nest, tk_point point);
// From the stage's axes, as far as they are known, to their values. Also notes the open loops as
// those where producers go.
tk_map tk_map_axes(tk_nest *nest, tk_point point);
// Does that, copies the stage's body to the cursor, and returns what it yields. If that is the
// results of `guard`, an scf.if that may be null, the cursor is left under its condition and only
// that side is copied.
tk_values tk_emit_body(tk_nest *nest, tk_point point, MlirOperation guard);

tk_values tk_load_each(tk_builder *b, tk_values buffers, tk_values indices);
void tk_store_each(tk_builder *b, tk_values values, tk_values buffers, tk_values indices);
// Each element of the stage's outputs is stored so once.
void tk_store_results(tk_nest *nest, tk_values values, tk_values indices);
// The loads and stores of a buffer that has no views.
tk_ops tk_accesses_of(tk_arena *arena, MlirValue buffer);
void tk_redirect(tk_builder *b, MlirOperation access, MlirValue buffer, tk_values indices);

#endif
