// What the directives share that give a run of stages a second form, for some calls.
#ifndef TK_PASSES_SCHEDULE_VARIANT_H
#define TK_PASSES_SCHEDULE_VARIANT_H

#include "passes/schedule/record.h"

// The stages from `first` through the directive's last, which by default is `own`, that of its
// loops. False after an error.
bool tk_find_run(tk_record *record, MlirOperation directive, tk_plan *first, tk_plan *own,
                 tk_plans *run);
// Whether the buffer is a temporary that nothing but the stages reads or writes.
bool tk_is_confined_to(tk_arena *arena, MlirValue buffer, tk_plans run);
// Moves the stages, and the temporaries that only they use, to the second side of an scf.if.
void tk_leave_to_other_calls(tk_builder *b, MlirOperation branch, tk_plans run);
// Whether the stage is the copy of a `tk.variant ... aligned` whose test holds `extent` to `most`.
bool tk_variant_limits(tk_arena *arena, const tk_plan *plan, MlirValue extent, int64_t most);

#endif
