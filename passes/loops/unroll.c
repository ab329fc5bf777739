// Replaces each unroll loop by copies of its body. A long or dynamic one is unrolled in part.
//   tk.for %i in 2 unroll { f(%i) }  =>  f(0); f(1)
#include "passes/analysis/values.h"
#include "passes/loops/guards.h"
#include "passes/loops/strip_mine.h"
#include "passes/passes.h"

enum { MAX_OPS = 100000 };

// The copies share the body's storage, as the iterations of a serial loop do. A thread's own stays
// within its thread loop.
static void hoist_storage(tk_arena *arena, MlirOperation loop) {
  tk_ops allocs = tk_collect(arena, loop, "tk.alloc");
  TK_EACH (alloc, allocs) {
    MlirOperation outer = tk_parent(alloc);
    while (outer.ptr != loop.ptr && !tk_is_concurrent_loop(outer)) outer = tk_parent(outer);
    if (outer.ptr == loop.ptr ? tk_has(alloc, "space")
                              : tk_is_thread_loop(outer) && tk_is_alloc_in(alloc, "shared"))
      mlirOperationMoveBefore(alloc, loop);
  }
}

static bool unroll(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_strip_mine(run, function, TK_UNROLL);
  tk_ops loops = tk_collect_inside_out(b->arena, function, "tk.for");
  TK_EACH (loop, loops) {
    if (tk_kind(loop) != TK_UNROLL) continue;
    int64_t trips = tk_static_trips(loop);
    if (trips * tk_collect(b->arena, loop, NULL).count > MAX_OPS)
      return tk_error(loop, "unrolling this loop gives more than %d ops; unroll less", MAX_OPS);
    hoist_storage(b->arena, loop);
    // A CPU transposes the copies' accesses together only if they stand in one block.
    MlirOperation guard = tk_sole_effect(tk_body(loop));
    if (run->target.backend == TK_CPU && guard.ptr && tk_is_plain_if(guard))
      tk_hoist_guard(b, guard);
    tk_move_before(b, loop);
    for (int64_t i = 0; i < trips; i++) {
      tk_map map = {0};
      tk_map_value(b, &map, tk_loop_index(loop), arith_index(b, i));
      tk_clone_block(b, tk_body(loop), &map);
    }
    tk_erase(b, loop);
  }
  return true;
}

const tk_pass tk_unroll_pass = {
    .name = "tk-unroll", .summary = "Unroll the loops marked so", .on_function = unroll};
