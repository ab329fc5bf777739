// A block's gathers and scatters, sorted into families whose places are constants apart.
#ifndef TK_PASSES_LOOPS_LANES_SCATTERED_H
#define TK_PASSES_LOOPS_LANES_SCATTERED_H

#include "passes/loops/lanes/masks.h"
#include "passes/pass.h"

// A gather or a scatter of whole bytes, in a flat buffer.
bool tk_is_scattered(MlirOperation op);

typedef struct {
  MlirOperation op;
  int order;  // in the block
  bool reads;
  MlirValue buffer;
  tk_lane_index index;  // whose base is the family's
  int64_t distance;     // of the first lane from that base
  MlirValue live;
  tk_lane_mask mask;  // the form of `live`
} tk_scattered;

// All read or all write one buffer, in the block's order. The reads may move up as far as the
// first, and the writes down as far as the last.
typedef TK_LIST(tk_scattered) tk_family;

typedef struct {
  tk_builder *b;
  const tk_target *target;
  tk_ops replaced;  // which are erased at the end
} tk_family_visit;

// Visits the families that read, or that write, or both, if the function is for a CPU.
enum { TK_GATHERS = 1, TK_SCATTERS = 2 };
void tk_visit_families(tk_run *run, MlirOperation function, int which,
                       void (*visit)(tk_family_visit *v, tk_family family));

// What a scatter writes, or what a gather gives in its dead lanes.
static inline MlirValue tk_data_of(tk_scattered access) { return tk_operand(access.op, 4); }
// From the family's base, if the index has no terms.
static inline int64_t tk_element_of(tk_scattered access, int lane) {
  return access.distance + TK_AT(access.index.offsets, lane);
}
// Whether they differ in their distance alone.
bool tk_are_parallel(tk_scattered x, tk_scattered y);
// Takes the first member from the family, with those like it, by distance and then by order.
tk_family tk_take_alike(tk_arena *arena, tk_family *family,
                        bool (*are_alike)(tk_scattered x, tk_scattered y));

// The family's base plus `distance`.
MlirValue tk_emit_place(tk_builder *b, tk_scattered access, int64_t distance);
// Replaces the gather by `loaded`, with what the gather gives in its dead lanes.
void tk_finish_gather(tk_family_visit *v, tk_scattered gather, MlirValue loaded);

// These two let the mask's leading lane stand in for the dead ones, so that no lane needs a branch.
// Opens a branch on whether any lane is live; null if one always is.
MlirOperation tk_open_if_any(tk_builder *b, tk_lane_mask mask, tk_types results);
// Where each lane points, less the base and the distance.
tk_values tk_emit_safe_offsets(tk_builder *b, tk_scattered access);

#endif
