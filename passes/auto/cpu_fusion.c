// Runs stages together on a CPU, so that what they share is read from memory once:
//   a reduction's epilogues follow each tile of its results, and
//   the stages of a normalization take each row in turn.
#include "passes/analysis/shared_axes.h"
#include "passes/analysis/values.h"
#include "passes/auto/chains.h"
#include "passes/auto/cpu_products.h"
#include "passes/auto/cpu_quantized.h"
#include "passes/auto/cpu_slabs.h"
#include "passes/auto/cpu_tilings.h"

static bool is_free(const tk_plan *plan) { return !plan->at && !plan->scheduled; }

// Empty unless the stage is a reduction that has no schedule yet.
static tk_plans reduction_with_epilogues(tk_author *a, tk_plans plans, int first) {
  tk_plan *host = TK_AT(plans, first);
  if (!is_free(host) || !tk_has(host->op, "extents") || host->axes.count > TK_MOST_AXES)
    return (tk_plans){0};
  a->writer.loc = tk_loc(host->op);
  tk_plans stages = tk_with_epilogues(a->arena, plans, first);
  TK_EACH (plan, stages)
    if (!is_free(plan)) stages.count = plan_at;
  return stages;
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
         !s->stage.onto && !tk_open_quantized(a, s);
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

void tk_write_cpu_fusions(tk_author *a) {
  tk_write_chains(a, tk_write_cpu_chain);
  tk_plans plans = tk_standing_plans(a);
  for (int first = 0; first < plans.count; first++) {
    tk_plans stages = reduction_with_epilogues(a, plans, first);
    if (stages.count) tk_write_cpu_product(a, stages);
  }
  for (int last = plans.count - 1; last > 0; last--) {
    tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(plans, last));
    if (!can_join_a_group(a, &s)) continue;
    group g = {tk_open_shared_axes(a->arena, s.stage.op)};
    TK_PUSH(a->arena, g.members, s);
    for (int i = last - 1; i >= 0 && tk_are_neighbours(TK_AT(plans, i), TK_AT(plans, i + 1)); i--)
      if (!try_to_join(a, &g, TK_AT(plans, i))) break;
    if (!has_something_to_share(&g)) continue;
    a->writer.loc = tk_loc(s.stage.op);
    tk_write_cpu_slabs(a, (tk_plans){plans.items + last + 1 - g.members.count, g.members.count, 0},
                       &g.axes);
  }
  for (int first = 0; first < plans.count; first++) {
    tk_plans stages = reduction_with_epilogues(a, plans, first);
    if (stages.count > 1) tk_write_cpu_tiling(a, stages);
  }
}
