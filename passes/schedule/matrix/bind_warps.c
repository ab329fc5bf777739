// tk.bind to warp. A warp is a row of threads along x, so such a loop takes y or z. Its lanes are
// the stage's tile or its threadIdx.x loop; with neither, they share a loop further in.
#include "passes/schedule/nest.h"

enum { USUAL_LANES = 32 };

static bool has_kind(const tk_plan *plan, tk_loop_kind kind) {
  TK_EACH (loop, plan->order)
    if (loop->kind == kind && !loop->is_warp) return true;
  return false;
}

// The innermost plain loop within the warp's, and a spatial one if there is any.
static tk_loop *loop_for_lanes(const tk_plan *plan, const tk_loop *warp) {
  tk_loop *best = NULL;
  TK_EACH (loop, plan->order) {
    bool is_free = loop_at > tk_loop_position(plan->order, warp) && !loop->marked_by.ptr;
    TK_EACH (guest, plan->guests) is_free &= guest->at != loop;
    if (is_free && (!best || best->reduces || !loop->reduces)) best = loop;
  }
  return best;
}

bool tk_arrange_warps(tk_nest *nest) {
  tk_plan *plan = nest->plan;
  const tk_target *target = nest->record->target;
  tk_loop *innermost = NULL;
  tk_loop_kind kind = TK_THREAD_Y;
  for (int i = plan->order.count - 1; i >= 0; i--) {
    tk_loop *loop = TK_AT(plan->order, i);
    if (!loop->is_warp) continue;
    while (kind <= TK_THREAD_Z && has_kind(plan, kind)) kind++;
    if (kind > TK_THREAD_Z)
      return tk_error(
          loop->marked_by,
          "warps take threadIdx.y and z, and \"%s\" has no more of those; fuse its loops",
          plan->name);
    loop->kind = kind++;
    if (!innermost) innermost = loop;
  }
  if (!innermost || plan->tile || has_kind(plan, TK_THREAD_X) || target->backend == TK_CPU)
    return true;
  tk_loop *shared = loop_for_lanes(plan, innermost);
  int lanes = target->warp_threads ? target->warp_threads : USUAL_LANES;
  if (shared) tk_split_loop(nest->b->arena, shared, TK_SPLIT_BY, lanes).inner->kind = TK_THREAD_X;
  return true;
}
