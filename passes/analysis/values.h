// Where values come from, and what ops do to memory.
#ifndef TK_PASSES_ANALYSIS_VALUES_H
#define TK_PASSES_ANALYSIS_VALUES_H

#include "dialect/dialect.h"

// The values that `op` and the ops inside it use but do not define, in order of first use.
tk_values tk_inputs(tk_arena *arena, MlirOperation op);

// `value` and all that it is computed from. What a loop carries comes from all that the loop uses.
tk_values tk_sources(tk_arena *arena, MlirValue value);
bool tk_depends_on(tk_arena *arena, MlirValue value, MlirValue source);

// Computes `value` again at the cursor, copying the ops inside `scope` that `map` lacks.
MlirValue tk_recompute(tk_builder *b, MlirValue value, MlirOperation scope, tk_map *map);

// Integer arithmetic and extents: what the host's bytecode can compute.
bool tk_host_computes(MlirOperation op);
// Whether the host can compute `value` from the call's extents and scalars, from its own loops, and
// from what host ops give.
bool tk_is_host_value(tk_arena *arena, MlirValue value);
// For many questions in a row: `known` collects the host's values, none of which may be erased.
bool tk_is_host_value_given(tk_arena *arena, MlirValue value, tk_map *known);
// The same, without host ops.
bool tk_is_known_at_call(tk_arena *arena, MlirValue value);

// One use of a buffer's memory: an access, a stage's output, or a callback's argument.
typedef struct {
  MlirOperation op;
  MlirValue memref;  // the buffer, or a view of it
  bool reads, writes;
} tk_touch;
typedef TK_LIST(tk_touch) tk_touches;

// All that touches the buffer, also through views.
tk_touches tk_touches_of(tk_arena *arena, MlirValue buffer);
// All that `op` and the ops inside it touch.
tk_touches tk_touches_in(tk_arena *arena, MlirOperation op);
// Whether any of that writes the buffer, also through views.
bool tk_is_written_in(tk_arena *arena, MlirOperation op, MlirValue buffer);

// The op in `block` that is `op` or holds it; null if there is none.
MlirOperation tk_ancestor_in(MlirBlock block, MlirOperation op);
// Puts ops of one block in the order in which they stand.
void tk_sort_in_block(tk_ops ops);
// The block's only op that has effects; null if it has none or several.
MlirOperation tk_sole_effect(MlirBlock block);

// Erases the loads, allocations and ops without effects whose one result nothing uses.
void tk_erase_unused_values(tk_builder *b, MlirOperation function);

// Moves integer arithmetic and extents out of every loop and branch that they do not depend on.
void tk_hoist_invariants(tk_builder *b, MlirOperation function);

#endif
