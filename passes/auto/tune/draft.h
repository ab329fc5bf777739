// A schedule that is being changed, with what its directives make of each stage.
#ifndef TK_PASSES_AUTO_TUNE_DRAFT_H
#define TK_PASSES_AUTO_TUNE_DRAFT_H

#include "passes/auto/tune/mutate.h"
#include "passes/schedule/record.h"

typedef struct {
  tk_arena *arena;
  tk_builder writer;
  MlirOperation schedule;
  tk_call_extents call;
  uint64_t *random;
  tk_record record;  // on a copy of the function; a change to the schedule leaves it stale
  // Only those that the call reaches.
  tk_plans plans;
  tk_ops directives;
} tk_draft;

// False if the schedule is refused. Either way, the draft is to be closed.
bool tk_open_draft(tk_run *run, MlirOperation function, MlirOperation schedule,
                   tk_call_extents call, uint64_t *random, tk_draft *draft);
void tk_close_draft(tk_draft *draft);

// From 0 and below `count`, which is positive.
int tk_draw(uint64_t *random, int count);
static inline bool tk_one_in(tk_draft *d, int count) { return tk_draw(d->random, count) == 0; }
#define TK_PICK(d, list) ((list).items[tk_draw((d)->random, (list).count)])
// One of the directives that pass the test; or null.
MlirOperation tk_pick_directive(tk_draft *d, bool (*test)(MlirOperation));

static inline tk_loop *tk_loop_of(const tk_draft *d, MlirValue handle) {
  return tk_map_get(&d->record.handles, handle.ptr);
}
// Of a loop that stands at the schedule's end. Adds a tk.loops there if no directive names it yet.
MlirValue tk_handle_of(tk_draft *d, const tk_loop *loop);
// Writes a directive at the cursor.
MlirOperation tk_write_directive(tk_draft *d, tk_op op, int handles);

// In the call; TK_DYNAMIC if that is not known.
int64_t tk_trips_in_call(const tk_draft *d, const tk_loop *loop);
// False if the stage stands under a condition that the call is known to fail.
bool tk_call_reaches(const tk_draft *d, const tk_plan *plan);

// Each makes one change, or returns false where it finds nothing to change.
bool tk_rescale_factor(tk_draft *d);
bool tk_trade_factors(tk_draft *d);
bool tk_toggle_balance(tk_draft *d);
bool tk_retile_warpgroups(tk_draft *d);
bool tk_move_loop(tk_draft *d);
bool tk_tile_loop(tk_draft *d);
bool tk_mark_loop(tk_draft *d);
bool tk_move_placement(tk_draft *d);
bool tk_add_placement(tk_draft *d);
bool tk_change_layout(tk_draft *d);
bool tk_drop_directive(tk_draft *d);

#endif
