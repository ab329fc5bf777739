// Decides whether a sweep's lanes run along its rows or across them, and whether a scan is cut into
// blocks. Where rounding could differ, that follows from the extents alone, and not from the cores.
#include "passes/auto/sweeps.h"

#include "base/integers.h"
#include "passes/auto/neighbours.h"

// A shorter row is not worth scanning in lanes.
enum { SHORT_ROW = 8 };
// On a CPU, a cheap body does better without lanes than in a masked vector or two.
enum { CHEAP = 8, SHORT_DYNAMIC_ROW = 16 };

static bool is_row_axis(const tk_sweep *w, int axis) {
  return axis != w->axis && !(w->followers.whole & tk_only(axis));
}

tk_values tk_row_loops(const tk_sweep *w) {
  tk_values rows = {0};
  for (int axis = 0; axis < w->s.stage.spatial_count; axis++) {
    MlirValue loop = axis == w->axis ? w->blocks : TK_AT(w->loops, axis);
    if (loop.ptr && !(w->followers.whole & tk_only(axis))) TK_PUSH(w->a->arena, rows, loop);
  }
  return rows;
}

tk_values tk_whole_loops(const tk_sweep *w) {
  tk_values whole = {0};
  TK_EACH (loop, w->loops)
    if (loop.ptr && w->followers.whole & tk_only(loop_at)) TK_PUSH(w->a->arena, whole, loop);
  return whole;
}

static bool reads_result(tk_arena *arena, const tk_plan *reader, const tk_plan *writer) {
  tk_values outputs = tk_stage_of(arena, writer->op).outputs;
  tk_touches touches = tk_touches_in(arena, reader->op);
  TK_EACH (touch, touches)
    if (tk_position(outputs, touch.memref) >= 0) return true;
  return false;
}

// A last one that is an epilogue of the follower before it goes inside that, whose result then
// shrinks too.
void tk_place_follower(const tk_sweep *w, int position, MlirValue site) {
  tk_arena *arena = w->a->arena;
  const tk_plan *plan = TK_AT(w->stages, position), *before = TK_AT(w->stages, position - 1);
  bool is_nested = position > 1 && position == w->stages.count - 1 &&
                   tk_with_epilogues(arena, w->stages, position - 1).count > 1 &&
                   !TK_AT(before->order, 0)->reduces && TK_AT(before->order, 0)->kind == TK_SERIAL;
  for (int i = 0; i < position - 1; i++)
    is_nested &= !reads_result(arena, plan, TK_AT(w->stages, i));
  tk_write_compute_at(w->a, plan, is_nested ? TK_AT(tk_write_loops(w->a, before), 0) : site);
}

static bool goes_along(const tk_sweep *w) {
  tk_order order = w->s.plan->ordering;
  tk_axis_use own = w->s.axes[w->axis];
  if (order.kind == TK_FOLD) return false;
  if (w->across < 0) return true;
  if (tk_is_shorter(own.extent, SHORT_ROW)) return false;
  return order.keeps_all ? w->across < w->axis : own.scattered < w->s.axes[w->across].scattered;
}

static tk_sweep open_sweep(tk_author *a, tk_plans stages) {
  tk_plan *plan = TK_AT(stages, 0);
  tk_sweep w = {a, tk_structure_of(a->arena, a->target, plan), .across = -1, .stages = stages};
  w.axis = plan->ordering.keeps_all ? plan->ordering.axis : w.s.stage.spatial_count;
  w.followers = tk_open_followers(a->arena, plan->op);
  for (int i = 1; i < stages.count; i++)
    tk_add_follower(a->arena, a->target, &w.followers, TK_AT(stages, i)->op);
  w.is_uneven = w.s.uneven != 0;
  for (int axis = 0; axis < w.s.stage.spatial_count; axis++)
    if (axis != w.axis && w.s.axes[axis].extent != 1)
      w.across = w.s.uneven & tk_only(axis) ? -1 : axis;  // lanes would wait for the longest row
  w.is_along = goes_along(&w);
  return w;
}

static void write_loops(tk_sweep *w) {
  if (!w->loops.count) w->loops = tk_write_loops(w->a, w->s.plan);
  (w->a->target->backend == TK_CPU ? tk_write_cpu_sweep : tk_write_gpu_sweep)(w);
}

// The totals are swept as the scan is. There are few of them, so on a GPU threads share each row.
static void write_in_blocks(tk_sweep *w, tk_blocking how) {
  tk_author *a = w->a;
  w->loops = tk_write_loops(a, w->s.plan);
  for (int axis = 0; axis < w->axis && how.spreads; axis++) {  // so that the spread counts them
    tk_write_kind(a, TK_AT(w->loops, axis), TK_PARALLEL);
    TK_AT(w->loops, axis) = (MlirValue){0};
  }
  tk_halves halves =
      tk_write_split_as(a, TK_AT(w->loops, w->axis), how.length, how.spreads ? "spread" : "");
  w->blocks = halves.outer;
  w->is_cut = true;
  TK_AT(w->loops, w->axis) = halves.inner;
  w->s.axes[w->axis].extent = how.spreads ? TK_DYNAMIC : how.length;
  tk_plan *totals = tk_write_rfactor(a, w->blocks, "totals"), *scan = NULL;
  TK_EACH (plan, a->record.plans)
    if (plan_at && TK_AT(a->record.plans, plan_at - 1) == totals) scan = plan;
  write_loops(w);

  tk_sweep first = open_sweep(a, TK_PLANS(totals));
  first.is_along = w->is_along;
  first.across = w->across;
  first.is_cut = true;
  write_loops(&first);
  tk_sweep second = open_sweep(a, TK_PLANS(scan));
  second.is_along |= a->target->backend != TK_CPU;
  write_loops(&second);
}

// For calls in which the axes have fewer than `below` iterations together.
static tk_sweep open_variant(const tk_sweep *w, tk_axis_set axes, int64_t below) {
  return open_sweep(w->a, tk_write_variant(w->a, w->stages, axes, below));
}

// A CPU's masks cost more than a few scalars do: with a short row, or with few rows side by side.
static void write_narrow_variant(const tk_sweep *w) {
  int lanes = w->is_along ? w->axis : w->across;
  if (w->a->target->backend != TK_CPU || w->s.plan->ordering.kind != TK_SCAN ||
      !w->s.plan->ordering.keeps_all || w->across < 0 || w->s.cost > CHEAP || w->s.is_ragged ||
      w->stages.count > 1 || w->s.axes[lanes].extent != TK_DYNAMIC)
    return;
  tk_axis_set axes = w->is_along ? tk_only(lanes) : tk_only(lanes + 1) - tk_only(w->axis + 1);
  tk_sweep narrow = open_variant(w, axes, w->is_along ? SHORT_DYNAMIC_ROW : SHORT_ROW);
  narrow.is_short = true;
  write_loops(&narrow);
}

static void write_stages(tk_author *a, tk_plans stages) {
  tk_sweep w = open_sweep(a, stages);
  write_narrow_variant(&w);
  const tk_plan *plan = w.s.plan;
  tk_blocking wanted = (a->target->backend == TK_CPU ? tk_cpu_blocking : tk_gpu_blocking)(&w);
  int64_t fixed = 1;
  tk_axis_set varying = 0;
  for (int axis = 0; axis < w.s.stage.spatial_count; axis++) {
    if (!is_row_axis(&w, axis)) continue;
    if (w.s.axes[axis].extent == TK_DYNAMIC)
      varying |= tk_only(axis);
    else
      fixed = tk_saturating_mul(fixed, tk_max(w.s.axes[axis].extent, 1));
  }
  bool has_blocks = plan->ordering.kind == TK_SCAN && plan->ordering.keeps_all &&
                    !w.followers.whole && !w.s.is_ragged && fixed < wanted.rows &&
                    !tk_is_shorter(w.s.axes[w.axis].extent, 2 * wanted.length);
  if (has_blocks && varying) {
    int64_t below = tk_max(tk_ceil_div(wanted.rows, fixed), 3);
    tk_sweep few = open_variant(&w, varying, below);
    write_in_blocks(&few, wanted);
  }
  if (has_blocks && !varying)
    write_in_blocks(&w, wanted);
  else
    write_loops(&w);
}

// Where rows of one length share their loads, as in a product, the usual tiles serve better.
static bool is_uneven_reduction(tk_author *a, tk_plan *plan) {
  tk_structure s = tk_structure_of(a->arena, a->target, plan);
  if (s.stage.axis_count != s.stage.spatial_count + 1 || !s.uneven) return false;
  for (int axis = 0; axis < s.stage.spatial_count - 1; axis++)
    if (!(s.uneven >> axis) && s.axes[axis].reused && s.axes[axis].extent != 1) return false;
  return true;
}

bool tk_write_sweep(tk_author *a, tk_plan *plan) {
  if (plan->scheduled || (!tk_is_ordered(plan->op) && !is_uneven_reduction(a, plan))) return false;
  write_stages(a, TK_PLANS(plan));
  return true;
}

void tk_write_ordered_groups(tk_author *a) {
  tk_plans plans = {0};
  TK_EACH (plan, a->record.plans)
    if (plan->op.ptr && !tk_find_around(plan->op, tk_is_unordered_loop).ptr)
      TK_PUSH(a->arena, plans, plan);
  TK_EACH (plan, plans) {
    if (!tk_is_ordered(plan->op)) continue;
    tk_followers set = tk_open_followers(a->arena, plan->op);
    int end = plan_at + 1;
    while (end < plans.count && !TK_AT(plans, end)->at &&
           tk_are_neighbours(TK_AT(plans, end - 1), TK_AT(plans, end)) &&
           tk_add_follower(a->arena, a->target, &set, TK_AT(plans, end)->op))
      end++;
    a->writer.loc = tk_loc(plan->op);
    if (end > plan_at + 1) write_stages(a, (tk_plans){plans.items + plan_at, end - plan_at, 0});
  }
}
