// Scans and folds in a schedule.
#ifndef TK_PASSES_SCHEDULE_ORDERED_H
#define TK_PASSES_SCHEDULE_ORDERED_H

#include "passes/schedule/nest.h"

// Whether the loop's iterations pass a state on: it comes from the ordered axis, and is no loop
// over blocks that a tk.rfactor has made independent.
bool tk_carries_state(const tk_loop *loop);
// Whether the stage gives the same bits however its elements are grouped.
bool tk_is_exact(tk_arena *arena, const tk_plan *plan);
// Refuses a directive that would not keep a scan's or a fold's order. For before it is recorded.
bool tk_check_keeps_order(tk_record *record, MlirOperation directive, tk_loops loops);
// tk.rfactor, for a scan.
bool tk_record_scan_blocks(tk_record *record, MlirOperation op, tk_loop *blocks);
void tk_generate_ordered(tk_nest *nest);

#endif
