// Runs stages together on a CPU, so that what they share is read from memory once:
//   a contraction's epilogues follow each strip of its results, and
//   the stages of a normalization take each row in turn.
#include "base/integers.h"
#include "passes/analysis/shared_axes.h"
#include "passes/analysis/values.h"
#include "passes/auto/cpu_products.h"

enum { VECTORS_PER_SLAB = 4, CHUNK = 1024 };

static void write_with_epilogues(tk_author *a, tk_plans plans, int first) {
  tk_structure host = tk_structure_of(a->arena, a->target, TK_AT(plans, first));
  tk_contraction c;
  if (!tk_wants_packing(a, &host, &c) || c.column != host.stage.spatial_count - 1) return;
  a->writer.loc = tk_loc(host.stage.op);
  tk_write_cpu_contraction(a, tk_with_epilogues(a->arena, plans, first));
}

// --- Slabs ---------------------------------------------------------------------------------------

typedef struct {
  tk_shared_axes axes;
  TK_LIST(tk_structure) members;  // as in `axes`: from the last stage back
} group;

static bool can_join_a_group(tk_author *a, const tk_structure *s) {
  tk_contraction c;
  return !s->plan->scheduled && !s->plan->at && s->stage.spatial_count &&
         s->stage.axis_count < TK_MOST_AXES && !tk_is_contraction(a->arena, s, &c) &&
         !s->stage.onto;
}

static bool try_to_join(tk_author *a, group *g, tk_plan *plan) {
  tk_structure joining = tk_structure_of(a->arena, a->target, plan);
  if (g->members.count == TK_MOST_STAGES_TOGETHER || !can_join_a_group(a, &joining)) return false;
  TK_EACH (output, joining.stage.outputs)
    if (!tk_is_own_temporary(a->arena, output, plan->op)) return false;
  tk_touches touches = tk_touches_in(a->arena, plan->op);
  TK_EACH (touch, touches)
    TK_EACH (output, TK_AT(g->members, 0).stage.outputs)
      if (tk_same(tk_root_buffer(touch.memref), tk_root_buffer(output))) return false;
  if (!tk_share_axes(a->arena, &g->axes, plan->op, g->axes.shared)) return false;
  TK_PUSH(a->arena, g->members, joining);
  return true;
}

// A lone reduction ahead of a few results' arithmetic has nothing to share with it.
static bool has_something_to_share(const group *g) {
  int large = 0, shared = __builtin_popcountll(g->axes.shared);
  TK_EACH (m, g->members) large += m.stage.axis_count > shared;
  return g->members.count > 1 && large != 1;
}

// Returns the parallel loop. Leaves in `loops` what remains of each axis within it.
static MlirValue write_slab_loop(tk_author *a, group *g, tk_values *loops) {
  tk_structure *last = &TK_AT(g->members, 0);
  int lanes_axis = last->stage.spatial_count - 1;
  bool is_elementwise = g->axes.shared == tk_only(last->stage.axis_count) - 1;
  tk_values outer = {0};
  for (int axis = 0; axis <= lanes_axis; axis++) {
    if (!(g->axes.shared & tk_only(axis))) continue;
    tk_halves part = {TK_AT(*loops, axis)};
    int64_t length = 1;
    if (axis == lanes_axis && tk_row_axis(last) < 0) {
      length = is_elementwise ? CHUNK : VECTORS_PER_SLAB * last->lanes;
      length = tk_fitted(length, last->axes[axis].extent);
      part = tk_write_split(a, part.outer, length);
    }
    TK_PUSH(a->arena, outer, part.outer);
    TK_AT(*loops, axis) = part.inner;
    TK_EACH (m, g->members) m.axes[TK_AT(g->axes.members, m_at).axis_for[axis]].extent = length;
  }
  tk_write_reorder(a, tk_join(&a->writer, outer, *loops));
  MlirValue slab = tk_write_fuse(a, outer);
  tk_write_kind(a, slab, TK_PARALLEL);
  return slab;
}

static void write_group(tk_author *a, group *g) {
  const tk_structure *last = &TK_AT(g->members, 0);
  a->writer.loc = tk_loc(last->stage.op);
  tk_values loops = tk_write_loops(a, last->plan);
  MlirValue slab = write_slab_loop(a, g, &loops);
  if (tk_reduces(last))
    tk_write_cpu_reduction(a, last, loops, TK_NESTED);
  else
    tk_write_cpu_elementwise(a, last, loops, TK_NESTED);
  for (int i = g->members.count - 1; i > 0; i--) {
    const tk_structure *s = &TK_AT(g->members, i);
    tk_write_compute_at(a, s->plan, slab);
    tk_write_cpu_rule(a, s, TK_NESTED);
  }
}

void tk_write_cpu_fusions(tk_author *a) {
  tk_plans plans = tk_standing_plans(a);
  for (int last = plans.count - 1; last > 0; last--)
    if (!TK_AT(plans, last)->at) tk_write_cpu_chain(a, plans, last);
  TK_EACH (plan, plans)
    if (!plan->at && !plan->scheduled) write_with_epilogues(a, plans, plan_at);
  for (int last = plans.count - 1; last > 0; last--) {
    tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(plans, last));
    if (!can_join_a_group(a, &s)) continue;
    group g = {tk_open_shared_axes(a->arena, s.stage.op)};
    TK_PUSH(a->arena, g.members, s);
    for (int i = last - 1; i >= 0 && tk_are_neighbours(TK_AT(plans, i), TK_AT(plans, i + 1)); i--)
      if (!try_to_join(a, &g, TK_AT(plans, i))) break;
    if (has_something_to_share(&g)) write_group(a, &g);
  }
}
