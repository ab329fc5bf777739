// Tries the rules from the most ambitious down. Whether stages may run where a rule has placed them
// is for the same checks to say that judge a user's schedule.
#include "passes/auto/rules.h"

#include "base/integers.h"
#include "passes/analysis/arithmetic.h"
#include "passes/auto/cpu_tilings.h"
#include "passes/auto/sweeps.h"

typedef enum { FUSING, CACHING, LOOPS_ONLY } ambition;
enum { MOST_TRIES = 3 };  // at each of those, without the candidates that were refused before

// Elements in one partial result. It is fixed, so that a sum does not depend on the cores.
enum { PART = 16384 };

// A schedule that takes this many times the source's arithmetic is refused like any other. Partial
// results of short rows add some, which matters only in a function with much of it.
enum { MOST_GROWTH = 4, SLACK = 1 << 16 };

int64_t tk_fitted(int64_t factor, int64_t extent) {
  return extent == TK_DYNAMIC ? factor : tk_max(tk_min(factor, extent), 1);
}

void tk_write_cpu_rule(tk_author *a, const tk_structure *s, tk_standing standing) {
  if (s->stage.axis_count == 0 || s->stage.axis_count > TK_MOST_AXES) return;
  if (standing == TK_NESTED) {
    tk_write_inner_nest(a, s, tk_write_loops(a, s->plan));
    return;
  }
  if (tk_write_cpu_product(a, TK_PLANS(s->plan))) return;
  tk_write_cpu_tiling(a, TK_PLANS(s->plan));
}

static void write_for_gpu(tk_author *a, tk_plan *plan) {
  tk_structure s = tk_structure_of(a->arena, a->target, plan);
  if (s.stage.axis_count) tk_write_gpu_rule(a, &s);
}

// On a GPU, a reduction to one value has no spatial loop to share out. Its outermost loop becomes
// one, in a stage of partial results, and both stages then follow the usual rules.
void tk_write_rule(tk_author *a, tk_plan *plan) {
  tk_structure s = tk_structure_of(a->arena, a->target, plan);
  a->writer.loc = tk_loc(plan->op);
  if (tk_write_sweep(a, plan)) return;
  if (a->target->backend == TK_CPU) {
    tk_write_cpu_rule(a, &s, TK_ALONE);
    return;
  }
  if (s.stage.spatial_count == 0 && !s.is_ragged &&
      !tk_is_shorter(tk_reduction_size(&s), PART + 1)) {
    tk_values loops = tk_write_loops(a, plan);
    MlirValue outermost = TK_AT(loops, 0);
    if (loops.count == 1) outermost = tk_write_split(a, outermost, PART).outer;
    write_for_gpu(a, tk_write_rfactor(a, outermost, "parts"));
  }
  write_for_gpu(a, plan);
}

static bool is_left_to_rules(const tk_author *a, const tk_map *named, const tk_plan *plan) {
  TK_EACH (other, a->record.plans)
    if (other->at && other->at->plan == plan) return false;
  return plan->op.ptr && !plan->scheduled && !plan->made_by.ptr && !plan->at &&
         !tk_map_get(named, plan->name) && !tk_find_around(plan->op, tk_is_unordered_loop).ptr;
}

static bool is_invoke(MlirOperation op) { return tk_is(op, "tk.invoke"); }

// Such a tk.loops does not ask that the stage stay serial in the calls that are left to it.
static bool is_only_for_warpgroups(tk_arena *arena, MlirOperation directive) {
  tk_values loops = tk_results(arena, directive);
  int uses = 0;
  TK_EACH (loop, loops) {
    tk_ops users = tk_users(arena, loop);
    TK_EACH (user, users) {
      if (!tk_is(user, "tk.warpgroups")) return false;
      uses++;
    }
  }
  return uses > 0;
}

// True also if the schedule was refused before the rules added to it: that is for its user to see.
static bool write_on_copy(tk_author *a, MlirOperation schedule, ambition level) {
  tk_map named = {0};
  TK_EACH_OP (directive, tk_body(schedule)) {
    if (!tk_record_directive(&a->record, directive)) return true;
    if (!is_only_for_warpgroups(a->arena, directive))
      tk_map_put(a->arena, &named, tk_string_of(directive, "stage"), directive.ptr);
  }
  // Fusing is what computes things twice. A GPU's rules do so on purpose, for each block.
  bool is_counted = level == FUSING && a->target->backend == TK_CPU && a->record.plans.count > 1 &&
                    !tk_find(a->record.function, is_invoke).ptr;
  double source = is_counted ? tk_count_arithmetic(a->record.function) : 0;
  if (level == FUSING) {
    tk_inline_cheap_stages(a);
    tk_write_ordered_groups(a);
    (a->target->backend == TK_CPU ? tk_write_cpu_fusions : tk_write_gpu_fusions)(a);
  }
  tk_plans plans = {0};
  TK_EACH (plan, a->record.plans) TK_PUSH(a->arena, plans, plan);
  TK_EACH (plan, plans)
    if (is_left_to_rules(a, &named, plan)) tk_write_rule(a, plan);
  if (!a->has_placed) return true;
  // The count cannot tell which keys a mask leaves, and an online chain repeats no product.
  TK_EACH (plan, a->record.plans)
    if (plan->online) source = 0;
  if (!tk_generate_nests(&a->record)) return false;
  return (!source || tk_count_arithmetic(a->record.function) <= MOST_GROWTH * source + SLACK) &&
         tk_finish_nests(&a->record);
}

// All that the rules have made by then is the arena's or the copy's, so a jump leaks nothing.
static bool try_on_copy(tk_author *a, MlirOperation schedule, ambition level) {
  if (setjmp(a->refused)) return false;
  return write_on_copy(a, schedule, level);
}

// A candidate that is refused as it is written is to blame. Otherwise those that placed stages are.
static bool attempt(tk_run *run, MlirOperation function, MlirOperation schedule, ambition level,
                    tk_wish *wish, tk_choices *refused) {
  tk_arena *arena = run->builder.arena;
  int given = tk_collect(arena, schedule, NULL).count;
  MlirOperation copy = mlirOperationClone(function);
  tk_author a = {arena,
                 &run->target,
                 run->builder,
                 tk_open_record(run, copy),
                 level != LOOPS_ONLY,
                 .wish = wish,
                 .refused_choices = *refused};
  tk_move_to_end(&a.writer, tk_body(schedule));
  tk_mute_errors(true);
  bool accepted = try_on_copy(&a, schedule, level);
  tk_mute_errors(false);
  mlirOperationDestroy(copy);
  if (accepted) return true;
  tk_ops all = tk_collect(arena, schedule, NULL);
  for (int i = all.count - 1; i >= given; i--) tk_erase(&a.writer, TK_AT(all, i));
  tk_choices blamed = a.writing.stage ? (tk_choices){&a.writing, 1, 0} : a.placing;
  TK_EACH (choice, blamed) TK_PUSH(arena, *refused, choice);
  return false;
}

void tk_write_missing_directives(tk_run *run, MlirOperation function, MlirOperation schedule,
                                 tk_wish *wish) {
  for (ambition level = tk_first(tk_body(schedule)).ptr ? CACHING : FUSING;; level++) {
    assert(level <= LOOPS_ONLY);
    tk_choices refused = {0};
    for (int tries = 0, before = -1; tries < MOST_TRIES && refused.count > before; tries++) {
      before = refused.count;
      if (attempt(run, function, schedule, level, wish, &refused)) return;
    }
  }
}
