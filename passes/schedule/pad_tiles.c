#include "passes/schedule/pad_tiles.h"

#include "passes/analysis/linear.h"
#include "passes/loops/guards.h"
#include "passes/schedule/matrix/tile.h"

bool tk_wants_padding(const tk_nest *nest) {
  const tk_plan *plan = nest->plan;
  if (nest->record->target->backend == TK_CPU || !plan->at || !plan->at->reduces ||
      !plan->made_by.ptr || !tk_equal(tk_string_of(plan->made_by, "space"), "shared") ||
      plan->guests.count || plan->flush || tk_uses_matrix_unit(plan->at->plan))
    return false;
  int64_t extent;
  for (int axis = 0; axis < nest->stage.spatial_count; axis++)
    if (!tk_is_constant(nest->box[axis].extent, &extent)) return false;
  return true;
}

// Past the loop's tail it reads a copy's padding, or else what it reads before the tail.
static bool loads_safely(tk_arena *arena, const tk_plan *plan, MlirOperation op, MlirValue index) {
  if (!tk_is(op, "memref.load")) return false;
  MlirValue buffer = tk_operand(op, 0);
  bool found = tk_is_alloc_in(tk_definer(buffer), "shared") &&
               !tk_depends_on(arena, tk_result(op, 0), index);
  TK_EACH (guest, plan->guests)
    found |= guest->is_padded && tk_position(guest->storage, buffer) >= 0;
  for (int d = 0; found && d < tk_rank(buffer); d++) {
    tk_range range = tk_range_of(tk_operand(op, 1 + d));
    found = range.low >= 0 && range.high < tk_static_extent(buffer, d);
  }
  return found;
}

// A loop on what the padding holds could do anything.
static bool is_harmless(tk_arena *arena, const tk_plan *plan, MlirOperation op, MlirValue index) {
  if (tk_access_of(op).memref.ptr)
    return tk_position(plan->cells, tk_access_of(op).memref) >= 0 ||
           loads_safely(arena, plan, op, index);
  if (tk_is(op, "tk.for")) return tk_static_trips(op) != TK_DYNAMIC;
  return tk_is(op, "scf.if") || (!tk_region_count(op) && tk_has_no_effects(op));
}

static bool can_run_past_tail(tk_arena *arena, const tk_plan *plan, MlirOperation guard) {
  tk_ops ops = tk_collect(arena, guard, NULL);
  TK_EACH (op, ops)
    if (!is_harmless(arena, plan, op, tk_loop_index(tk_parent(guard)))) return false;
  return true;
}

static bool is_spatial_guard(tk_arena *arena, const tk_plan *plan, MlirOperation guard) {
  tk_values sources = tk_sources(arena, tk_operand(guard, 0));
  TK_EACH (loop, plan->order)
    if (loop->reduces && tk_position(sources, tk_loop_index(loop->computing)) >= 0) return false;
  return true;
}

void tk_unguard_padded_tiles(tk_builder *b, const tk_plan *plan) {
  bool has_copies = false;
  if (tk_uses_matrix_unit(plan)) return;
  TK_EACH (guest, plan->guests) has_copies |= guest->is_padded;
  TK_EACH (loop, plan->cell_loops) {
    if (!has_copies || loop->reduces || tk_is_thread_kind(loop->kind)) continue;
    MlirOperation guard = tk_sole_effect(tk_body(loop->computing));
    if (tk_is_plain_if(guard) && is_spatial_guard(b->arena, plan, guard) &&
        can_run_past_tail(b->arena, plan, guard))
      tk_drop_guard(b, guard);
  }
}
