// A sweep on a GPU. Where rows lie side by side in memory, each thread walks one. Otherwise a warp
// takes each row, and a block several. A follower runs in the thread that made its states.
#include "base/integers.h"
#include "passes/auto/gpu_rules.h"
#include "passes/auto/sweeps.h"

enum {
  WARP_BLOCK = 2048,   // of a scan: the elements that one warp takes,
  THREAD_BLOCK = 256,  // and one thread
  WARPS_PER_CORE = 4,  // fewer rows than fill these leave memory idle
  MOST_UNROLLED = 32,  // states that a thread keeps in registers
};

tk_blocking tk_gpu_blocking(const tk_sweep *w) {
  int64_t warps = (int64_t)w->a->target->gpu->cores * WARPS_PER_CORE;
  if (w->is_along) return (tk_blocking){warps, WARP_BLOCK};
  return (tk_blocking){warps * tk_warp_of(w->a->target), THREAD_BLOCK};
}

static void unroll_short_axes(tk_author *a, const tk_structure *s, tk_values loops,
                              tk_axis_set axes) {
  int64_t copies = 1;
  for (int axis = loops.count - 1; axis >= 0; axis--) {
    if (!(axes & tk_only(axis)) || s->axes[axis].extent == TK_DYNAMIC) continue;
    copies = tk_saturating_mul(copies, s->axes[axis].extent);
    if (copies <= MOST_UNROLLED) tk_write_kind(a, TK_AT(loops, axis), TK_UNROLL);
  }
}

static void write_followers(const tk_sweep *w, MlirValue site) {
  for (int i = 1; i < w->stages.count; i++) {
    tk_plan *plan = TK_AT(w->stages, i);
    tk_structure s = tk_structure_of(w->a->arena, w->a->target, plan);
    tk_place_follower(w, i, site);
    if (tk_reduces(&s))
      unroll_short_axes(w->a, &s, tk_write_loops(w->a, plan),
                        tk_axes_between(s.stage.spatial_count, s.stage.axis_count));
  }
}

// Unrolled steps let a thread load the next elements while it waits for its state.
static tk_halves split_steps(const tk_sweep *w, MlirValue loop, int64_t trips) {
  int64_t steps = w->is_uneven || w->followers.whole ? 1 : tk_fitted(tk_steps_for(&w->s, 1), trips);
  if (steps == 1) return (tk_halves){.inner = loop};
  tk_halves halves = tk_write_split(w->a, loop, steps);
  tk_write_kind(w->a, halves.inner, TK_UNROLL);
  return halves;
}

static void bind_rows(tk_author *a, tk_values rows, int64_t count, tk_loop_kind kind) {
  if (rows.count == 0) return;
  tk_halves halves = tk_write_split(a, tk_write_fuse(a, rows), count);
  tk_write_kind(a, halves.outer, TK_BLOCK_X);
  tk_write_kind(a, halves.inner, kind);
}

static MlirValue write_along(tk_sweep *w, tk_values rows) {
  tk_author *a = w->a;
  int64_t extent = w->s.axes[w->axis].extent, block = a->target->block_threads;
  int64_t threads = rows.count ? tk_warp_of(a->target) : block;
  if (extent != TK_DYNAMIC) threads = tk_min(threads, tk_power_of_two_above(tk_max(extent, 1)));
  tk_halves round = tk_write_split(a, TK_AT(w->loops, w->axis), threads);
  tk_write_kind(a, round.inner, TK_THREAD_X);
  tk_halves steps =
      split_steps(w, round.outer, extent == TK_DYNAMIC ? extent : tk_ceil_div(extent, threads));
  tk_write_reorder(a, tk_join(&a->writer, rows, TK_VALUES(steps.outer, steps.inner, round.inner)));
  bind_rows(a, rows, block / threads, TK_THREAD_Y);
  return round.inner;
}

// Small blocks spread few rows over more cores.
static MlirValue write_across(tk_sweep *w, tk_values rows) {
  tk_author *a = w->a;
  tk_halves steps = split_steps(w, TK_AT(w->loops, w->axis), w->s.axes[w->axis].extent);
  tk_values outer = tk_join(&a->writer, rows, TK_VALUES(steps.outer, steps.inner));
  tk_write_reorder(a, tk_join(&a->writer, outer, tk_whole_loops(w)));
  unroll_short_axes(a, &w->s, w->loops, w->followers.whole);
  bind_rows(a, rows, 2 * tk_warp_of(a->target), TK_THREAD_X);
  return steps.inner;
}

void tk_write_gpu_sweep(tk_sweep *w) {
  tk_values rows = tk_row_loops(w);
  bool is_along = w->is_along && !w->followers.whole;
  write_followers(w, is_along ? write_along(w, rows) : write_across(w, rows));
}
