// Turns each stage into a tk.for nest, as the schedule for the target says, and erases the
// function's schedules. A stage that it says nothing of becomes serial loops.
//   tk.compute "B" %B[%i] {...}  with  tk.split %i by 8
//     =>  tk.for %o in ceil(%n / 8) { tk.for %l in 8 { scf.if 8 * %o + %l < %n {...} } }
#include "passes/gpu/align_accesses.h"
#include "passes/passes.h"
#include "passes/schedule/cooperative.h"
#include "passes/schedule/matrix/tile.h"
#include "passes/schedule/narrow_tails.h"
#include "passes/schedule/pad_tiles.h"
#include "passes/schedule/ragged.h"

static void erase_replaced_storage(tk_builder *b, MlirOperation function) {
  tk_erase_dead(b, function);
  tk_ops allocs = tk_collect(b->arena, function, "tk.alloc");
  TK_EACH (alloc, allocs)
    if (!tk_is_used(tk_result(alloc, 0))) tk_erase(b, alloc);
  tk_erase_dead(b, function);
}

// Any thread may compute any element of a stage that neither reduces nor has others inside it.
static void mark_independent_threads(tk_builder *b, const tk_plan *plan) {
  MlirOperation threads = {0};
  bool has_lanes = false;
  TK_EACH (loop, plan->order) {
    if (loop->reduces || plan->guests.count || plan->ordering.kind != TK_ANY_ORDER) return;
    if (loop->kind == TK_THREAD_X) threads = loop->computing;
    has_lanes |= loop->kind == TK_VECTORIZE;
  }
  if (threads.ptr && has_lanes) tk_set(threads, TK_INDEPENDENT, mlirUnitAttrGet(b->context));
}

bool tk_generate_nests(tk_record *record) {
  if (!tk_check_placements(record)) return false;
  TK_EACH (plan, record->plans)
    if (plan->op.ptr && !plan->at && !tk_generate_with_guests(record, plan)) return false;
  return true;
}

// Such a hint stands in a hot loop, and would keep the guards of its tile from leaving that.
static bool is_stream(tk_prefetch hint) { return hint.ahead && hint.plan; }

bool tk_finish_nests(tk_record *record) {
  TK_EACH (plan, record->plans) tk_narrow_loops(record->builder, plan);
  TK_EACH (plan, record->plans) mark_independent_threads(record->builder, plan);
  TK_EACH (plan, record->plans) tk_unguard_padded_tiles(record->builder, plan);
  TK_EACH (plan, record->plans) tk_keep_rows_whole(record, plan);
  TK_EACH (plan, record->plans)
    if (!tk_apply_layout(record, plan)) return false;
  TK_EACH (plan, record->plans)
    if (tk_uses_matrix_unit(plan)) tk_multiply_tile(record->builder, plan);
  TK_EACH (hint, record->prefetches)
    if (!is_stream(hint) && !tk_apply_prefetch(record, hint)) return false;
  if (record->target->backend == TK_CPU)
    TK_EACH (plan, record->plans) tk_unguard_tiles(record, plan);
  TK_EACH (hint, record->prefetches)
    if (is_stream(hint) && !tk_apply_prefetch(record, hint)) return false;
  if (record->target->backend == TK_CPU && record->pipelines.count == 0)
    TK_EACH (plan, record->plans) tk_narrow_tails(record->builder, record->target, plan);
  for (int i = record->pipelines.count - 1; i >= 0; i--)
    if (!tk_apply_pipeline(record->builder, TK_AT(record->pipelines, i))) return false;
  TK_EACH (plan, record->plans) tk_offer_to_matrices(record, plan);
  return true;
}

static tk_map loops_outside_stages(tk_arena *arena, MlirOperation function) {
  tk_map found = {0};
  tk_ops loops = tk_collect(arena, function, "tk.for");
  TK_EACH (loop, loops)
    if (!tk_enclosing(loop, "tk.compute").ptr) tk_map_put(arena, &found, loop.ptr, loop.ptr);
  return found;
}

// Run on its own, this pass comes before the proofs, which could not always tell as much again.
static void vouch_for_new_loops(tk_builder *b, MlirOperation function, const tk_map *old) {
  tk_ops loops = tk_collect(b->arena, function, "tk.for");
  TK_EACH (loop, loops)
    if (tk_is_unordered_loop(loop) && !tk_map_get(old, loop.ptr))
      tk_set(loop, TK_NO_RACES, mlirUnitAttrGet(b->context));
}

static bool apply_schedule(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  MlirOperation schedule;
  if (!tk_choose_schedule(run, function, &schedule)) return false;
  tk_map old = loops_outside_stages(b->arena, function);
  tk_record record = tk_open_record(run, function);
  if (schedule.ptr)
    TK_EACH_OP (directive, tk_body(schedule))
      if (!tk_record_directive(&record, directive)) return false;
  if (!tk_generate_nests(&record) || !tk_finish_nests(&record)) return false;
  erase_replaced_storage(b, function);
  if (!tk_has(function, "tk.signature")) vouch_for_new_loops(b, function, &old);
  tk_ops schedules = tk_schedules_of(b->arena, function);
  TK_EACH (used, schedules) tk_erase(b, used);
  return true;
}

const tk_pass tk_apply_schedule_pass = {.name = "tk-apply-schedule",
                                        .summary = "Turn stages into tk.for nests",
                                        .on_function = apply_schedule};
