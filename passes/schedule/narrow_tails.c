#include "passes/schedule/narrow_tails.h"

#include "base/integers.h"
#include "passes/loops/guards.h"

enum { MOST_TILES = 32 };  // along a static extent: the tail of more is too small a share

int64_t tk_narrowed_size(const tk_target *target, int64_t size, int64_t across, int64_t extent) {
  // Fewer accumulators than this take no less time, as each waits for its last update.
  const tk_core *core = target->cpu.core;
  int64_t in_flight = (int64_t)(core->arithmetic * core->latency), narrowed = tk_ceil_div(size, 2);
  while (narrowed + 1 < size && (narrowed + 1) * across <= in_flight) narrowed++;
  if (extent != TK_DYNAMIC) narrowed = extent > MOST_TILES * size ? 0 : extent % size;
  return narrowed && 4 * tk_max(narrowed * across, in_flight) <= 3 * size * across ? narrowed
                                                                                   : size;
}

static int64_t extent_of_whole(const tk_loop *loop) {
  int64_t extent;
  TK_EACH (r, loop->plan->relations)
    if (r.kind != TK_FUSE && r.inner == loop && tk_is_constant(r.whole->extent, &extent))
      return extent;
  return TK_DYNAMIC;
}

// The outermost loop that updates the accumulators.
static MlirOperation hot_loop_of(const tk_plan *plan) {
  MlirOperation home = tk_parent(tk_definer(TK_AT(plan->cells, 0)));
  TK_EACH (loop, plan->order)
    if (loop->reduces && !tk_contains(loop->computing, home)) return loop->computing;
  return (MlirOperation){0};
}

static void add_copy(tk_builder *b, MlirOperation hot, const tk_loop *loop, int64_t trips) {
  tk_move_before(b, hot);
  MlirOperation branch =
      scf_if(b, arith_cmpi_int(b, TK_SLT, tk_emit_linear(b, loop->last), trips), (tk_types){0});
  tk_map map = {0};
  tk_ops loops = tk_collect(b->arena, hot, "tk.for");
  tk_ops copies = tk_collect(b->arena, tk_clone(b, hot, &map), "tk.for");
  TK_EACH (own, loops)
    if (own.ptr == loop->computing.ptr)
      tk_set_loop_extent(b, TK_AT(copies, own_at), arith_index(b, trips));
  scf_else(b, branch);
  tk_take(b, hot);
}

void tk_narrow_tails(tk_builder *b, const tk_target *target, const tk_plan *plan) {
  if (plan->cell_loops.count != 2) return;
  int64_t lanes = target->vector_bytes / tk_byte_size(tk_element_type(TK_AT(plan->cells, 0)));
  int64_t units[2], sizes[2];
  TK_EACH (loop, plan->cell_loops) {
    int64_t trips = tk_static_trips(loop->computing);
    if (loop->kind != (loop_at ? TK_VECTORIZE : TK_UNROLL) || trips < 1 || lanes < 1) return;
    units[loop_at] = loop_at ? lanes : 1;
    sizes[loop_at] = tk_ceil_div(trips, units[loop_at]);
  }
  MlirOperation hot = hot_loop_of(plan);
  TK_EACH (loop, plan->cell_loops) {
    if (!loop->is_unguarded || !hot.ptr || !tk_is_invariant(loop->last, hot)) continue;
    int64_t extent = extent_of_whole(loop), size = sizes[loop_at], unit = units[loop_at];
    int64_t narrowed = tk_narrowed_size(target, size, sizes[!loop_at] * plan->cells.count,
                                        extent == TK_DYNAMIC ? extent : tk_ceil_div(extent, unit));
    if (narrowed < size) add_copy(b, hot, loop, narrowed * unit);
  }
}
