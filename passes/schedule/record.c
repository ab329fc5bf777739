// Reads directives into the record. Each is checked before it changes anything. A stage's elements
// are independent and its combiner is associative and commutative, so any order of its loops is
// right; what is left to refuse is a reduction spread over workers that cannot meet. Scans and
// folds have their rules in ordered_loops.c.
#include "passes/schedule/record.h"

#include "passes/schedule/ordered.h"
#include "passes/schedule/where.h"

static int fit_of(tk_run *run, MlirOperation schedule) {
  if (!tk_has(schedule, "for")) return 1;
  tk_target audience;
  tk_target_parse(run->builder.arena, tk_string_of(schedule, "for"), &audience);
  int fit = tk_target_fit(&run->target, &audience);
  return fit ? 1 + fit : 0;
}

bool tk_choose_schedule(tk_run *run, MlirOperation function, MlirOperation *schedule) {
  tk_ops schedules = tk_schedules_of(run->builder.arena, function);
  MlirOperation rival = *schedule = (MlirOperation){0};
  int best = 0;
  TK_EACH (candidate, schedules) {
    int fit = fit_of(run, candidate);
    if (fit > 0 && fit == best) rival = candidate;
    if (fit <= best) continue;
    best = fit;
    *schedule = candidate;
    rival = (MlirOperation){0};
  }
  return !rival.ptr || tk_error_with_note(rival, *schedule, "the other is here",
                                          "@%s has two schedules for the same target",
                                          tk_string_of(function, "sym_name"));
}

static tk_loop *new_loop(tk_arena *arena, tk_plan *plan, bool reduces) {
  tk_loop *loop = TK_NEW(arena, tk_loop, 1);
  *loop = (tk_loop){.plan = plan, .id = plan->loops.count, .reduces = reduces};
  TK_PUSH(arena, plan->loops, loop);
  return loop;
}

tk_plan *tk_add_plan(tk_record *record, MlirOperation compute, const tk_plan *beside, bool after) {
  tk_arena *arena = record->builder->arena;
  tk_stage stage = tk_stage_of(arena, compute);
  tk_plan *plan = TK_NEW(arena, tk_plan, 1);
  *plan = (tk_plan){.op = compute, .name = stage.name, .ordering = tk_order_of(compute)};
  for (int axis = 0; axis < stage.axis_count; axis++) {
    TK_PUSH(arena, plan->axes, new_loop(arena, plan, axis >= stage.spatial_count));
    TK_PUSH(arena, plan->order, TK_AT(plan->axes, axis));
  }
  tk_map_put(arena, &record->by_name, stage.name, plan);

  int place = record->plans.count;
  for (int i = 0; beside && i < record->plans.count; i++)
    if (TK_AT(record->plans, i) == beside) place = i + after;
  TK_PUSH(arena, record->plans, plan);
  for (int i = record->plans.count - 1; i > place; i--)
    TK_AT(record->plans, i) = TK_AT(record->plans, i - 1);
  TK_AT(record->plans, place) = plan;
  return plan;
}

tk_record tk_open_record(tk_run *run, MlirOperation function) {
  tk_record record = {.builder = &run->builder, .target = &run->target, .function = function};
  tk_lower_wheres(&run->builder, function);
  tk_ops stages = tk_collect(run->builder.arena, function, "tk.compute");
  TK_EACH (op, stages) tk_add_plan(&record, op, NULL, false);
  return record;
}

int tk_loop_position(tk_loops loops, const tk_loop *loop) {
  TK_EACH (candidate, loops)
    if (candidate == loop) return candidate_at;
  return -1;
}

tk_axis_set tk_axes_of_loop(const tk_loop *loop) {
  int axis = tk_loop_position(loop->plan->axes, loop);
  if (axis >= 0) return axis < TK_MOST_AXES ? tk_only(axis) : 0;
  TK_EACH (r, loop->plan->relations) {
    if (r.kind == TK_FUSE && r.whole == loop)
      return tk_axes_of_loop(r.outer) | tk_axes_of_loop(r.inner);
    if (r.kind != TK_FUSE && (r.outer == loop || r.inner == loop)) return tk_axes_of_loop(r.whole);
  }
  return 0;
}

static void replace_in_order(tk_arena *arena, tk_loop *first, int count, tk_loops with) {
  tk_plan *plan = first->plan;
  tk_loops order = {0};
  int start = tk_loop_position(plan->order, first);
  TK_EACH (loop, plan->order) {
    if (loop_at == start)
      TK_EACH (added, with) TK_PUSH(arena, order, added);
    if (loop_at < start || loop_at >= start + count) TK_PUSH(arena, order, loop);
  }
  plan->order = order;
}

tk_relation tk_split_loop(tk_arena *arena, tk_loop *whole, tk_relation_kind kind, int64_t factor) {
  tk_relation split = {.kind = kind, .whole = whole, .factor = factor};
  split.outer = new_loop(arena, whole->plan, whole->reduces);
  split.inner = new_loop(arena, whole->plan, whole->reduces);
  split.outer->within_cache = split.inner->within_cache = whole->within_cache;
  TK_PUSH(arena, whole->plan->relations, split);
  replace_in_order(arena, whole, 1, TK_LITERAL(tk_loops, tk_loop *, split.outer, split.inner));
  return split;
}

tk_loop *tk_wrap_loops(tk_arena *arena, tk_plan *plan) {
  tk_loop *once = new_loop(arena, plan, false), *first = TK_AT(plan->order, 0);
  replace_in_order(arena, first, 1, TK_LITERAL(tk_loops, tk_loop *, once, first));
  return once;
}

tk_relation tk_fuse_loops(tk_arena *arena, tk_loop *outer, tk_loop *inner) {
  tk_relation fusion = {TK_FUSE, new_loop(arena, outer->plan, outer->reduces), outer, inner, 0};
  TK_PUSH(arena, outer->plan->relations, fusion);
  replace_in_order(arena, outer, 2, TK_LITERAL(tk_loops, tk_loop *, fusion.whole));
  return fusion;
}

static void give_handle(tk_record *record, MlirOperation op, int result, tk_loop *loop) {
  tk_map_put(record->builder->arena, &record->handles, tk_result(op, result).ptr, loop);
}

tk_plan *tk_find_plan(tk_record *record, MlirOperation directive, const char *attribute) {
  const char *name = tk_string_of(directive, attribute);
  tk_plan *plan = tk_map_get(&record->by_name, name);
  if (plan && plan->op.ptr) return plan;
  if (plan) {
    tk_error_with_note(directive, plan->placed_by, "it was inlined here",
                       "stage \"%s\" no longer exists", name);
    return NULL;
  }
  tk_bytes names = {0};
  TK_EACH (other, record->plans)
    tk_append_format(record->builder->arena, &names, "%s\"%s\"", other_at ? ", " : "; it has ",
                     other->name);
  tk_error(directive, "@%s has no stage \"%s\"%s", tk_string_of(record->function, "sym_name"), name,
           names.count ? names.items : "");
  return NULL;
}

bool tk_check_name_free(tk_record *record, MlirOperation directive) {
  const char *name = tk_string_of(directive, "name");
  if (!name[0]) return tk_error(directive, "a stage's name cannot be empty");
  return !tk_map_get(&record->by_name, name) ||
         tk_error(directive, "there is already a stage named \"%s\"", name);
}

// The directive's operands, which must be distinct loops of one stage that still stand.
static bool find_loops(tk_record *record, MlirOperation op, tk_loops *loops) {
  *loops = (tk_loops){0};
  for (int i = 0; i < tk_operand_count(op); i++) {
    tk_loop *loop = tk_map_get(&record->handles, tk_operand(op, i).ptr);
    if (!loop) return tk_error(op, "this handle does not come from its own schedule");
    if (loop->replaced_by.ptr)
      return tk_error_with_note(op, loop->replaced_by, "it was replaced here",
                                "this loop no longer exists; use the handles that replaced it");
    if (tk_loop_position(*loops, loop) >= 0 && !tk_is(op, "tk.prefetch_next"))
      return tk_error(op, "%s names one loop twice", tk_name(op));
    if (i > 0 && loop->plan != loops->items[0]->plan)
      return tk_error(op, "%s takes loops of one stage, not of \"%s\" and \"%s\"", tk_name(op),
                      loops->items[0]->plan->name, loop->plan->name);
    TK_PUSH(record->builder->arena, *loops, loop);
  }
  return true;
}

bool tk_check_unmarked(MlirOperation directive, const tk_loop *loop) {
  const char *mark = loop->is_warp                         ? "bound to warps"
                     : loop->is_pipelined                  ? "pipelined"
                     : tk_is(loop->marked_by, "tk.online") ? "online"
                     : loop->kind == TK_SERIAL             ? "tensorized"
                                                           : tk_kind_name(loop->kind);
  return !loop->marked_by.ptr ||
         tk_error_with_note(directive, loop->marked_by, "it was marked here",
                            "%s needs a serial loop, and this one is already %s",
                            tk_name(directive), mark);
}

bool tk_check_replaceable(tk_record *record, MlirOperation directive, const tk_loop *loop) {
  TK_EACH (plan, record->plans)
    if (plan->at == loop)
      return tk_error_with_note(directive, plan->placed_by, "it was placed here",
                                "%s would replace the loop where stage \"%s\" is placed",
                                tk_name(directive), plan->name);
  return tk_check_unmarked(directive, loop);
}

static bool record_loops(tk_record *record, MlirOperation op, tk_loops none) {
  (void)none;
  const char *name = tk_string_of(op, "stage");
  tk_plan *plan = tk_find_plan(record, op, "stage");
  if (!plan) return false;
  if (plan->order.count != tk_result_count(op))
    return tk_error(op, "stage \"%s\" has %d loop%s here, not %d", name, plan->order.count,
                    plan->order.count == 1 ? "" : "s", tk_result_count(op));
  TK_EACH (loop, plan->order) give_handle(record, op, loop_at, loop);
  return true;
}

static bool record_split(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_loop *whole = TK_AT(loops, 0);
  if (!tk_check_replaceable(record, op, whole)) return false;
  tk_relation_kind kind = tk_has(op, "into")       ? TK_SPLIT_INTO
                          : tk_has(op, "balanced") ? TK_SPLIT_BALANCED
                          : tk_has(op, "spread")   ? TK_SPLIT_SPREAD
                                                   : TK_SPLIT_BY;
  if (kind == TK_SPLIT_SPREAD && whole->reduces)
    return tk_error(op, "'spread' takes a spatial loop: a sum must not depend on the cores");
  int64_t factor = tk_integer_of(op, kind == TK_SPLIT_INTO ? "into" : "by");
  tk_relation split = tk_split_loop(record->builder->arena, whole, kind, factor);
  whole->replaced_by = op;
  give_handle(record, op, 0, split.outer);
  give_handle(record, op, 1, split.inner);
  return true;
}

static bool record_fuse(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_arena *arena = record->builder->arena;
  tk_loop *outer = TK_AT(loops, 0);
  tk_plan *plan = outer->plan;
  TK_EACH (loop, loops) {
    if (!tk_check_replaceable(record, op, loop)) return false;
    if (loop->reduces != outer->reduces)
      return tk_error(op, "cannot fuse a spatial loop with a reduction loop");
    if (tk_loop_position(plan->order, loop) != tk_loop_position(plan->order, outer) + loop_at)
      return tk_error(op, "tk.fuse takes adjacent loops, outermost first; reorder them first");
  }
  for (int i = 1; i < loops.count; i++) {
    tk_relation fusion = tk_fuse_loops(arena, outer, TK_AT(loops, i));
    fusion.outer->replaced_by = fusion.inner->replaced_by = op;
    outer = fusion.whole;
  }
  give_handle(record, op, 0, outer);
  return true;
}

// The loops trade places among themselves; the others stay where they are.
static bool record_reorder(tk_record *record, MlirOperation op, tk_loops loops) {
  (void)record, (void)op;
  tk_loops order = TK_AT(loops, 0)->plan->order;
  int next = 0;
  for (int i = 0; i < order.count; i++)
    if (tk_loop_position(loops, TK_AT(order, i)) >= 0) TK_AT(order, i) = TK_AT(loops, next++);
  return true;
}

static bool record_kind(tk_record *record, MlirOperation op, tk_loops loops) {
  (void)record;
  tk_loop *loop = TK_AT(loops, 0);
  tk_loop_kind kind =
      tk_kind_named(tk_is(op, "tk.bind") ? tk_string_of(op, "axis") : tk_name(op) + strlen("tk."));
  bool is_warp = kind == TK_LOOP_KINDS;  // its axis is chosen when the others are known
  if (is_warp) kind = TK_THREAD_Y;
  if (!tk_check_unmarked(op, loop)) return false;
  if (loop->reduces && tk_spans_blocks(kind))
    return tk_error(op,
                    "a reduction loop cannot be %s, because its iterations must be combined; bind "
                    "it to threads, vectorize it, or use tk.rfactor",
                    tk_kind_name(kind));
  TK_EACH (other, loop->plan->order)
    if (other->kind == kind && !is_warp && !other->is_warp &&
        (tk_is_bound_kind(kind) || kind == TK_VECTORIZE))
      return tk_error_with_note(op, other->marked_by, "the other is here",
                                "stage \"%s\" already has a %s loop", loop->plan->name,
                                tk_kind_name(kind));
  loop->kind = kind;
  loop->is_warp = is_warp;
  loop->marked_by = op;
  return true;
}

static const struct {
  const char *name;
  bool (*record)(tk_record *record, MlirOperation op, tk_loops operands);
  bool changes_loops;
} directives[] = {
    {"tk.loops", record_loops, false},
    {"tk.split", record_split, true},
    {"tk.fuse", record_fuse, true},
    {"tk.reorder", record_reorder, true},
    {"tk.bind", record_kind, true},
    {"tk.parallel", record_kind, true},
    {"tk.vectorize", record_kind, true},
    {"tk.unroll", record_kind, true},
    {"tk.tensorize", tk_record_tensorize, true},
    {"tk.pipeline", tk_record_pipeline, true},
    {"tk.inline", tk_record_inline, false},
    {"tk.compute_at", tk_record_compute_at, false},
    {"tk.cache_read", tk_record_cache_read, false},
    {"tk.cache_write", tk_record_cache_write, false},
    {"tk.hoist", tk_record_hoist, false},
    {"tk.variant", tk_record_variant, false},
    {"tk.warpgroups", tk_record_warpgroups, false},
    {"tk.layout", tk_record_layout, false},
    {"tk.rfactor", tk_record_rfactor, false},
    {"tk.online", tk_record_online, false},
    {"tk.prefetch", tk_record_prefetch, false},
    {"tk.prefetch_next", tk_record_prefetch_next, false},
};

bool tk_record_directive(tk_record *record, MlirOperation directive) {
  tk_loops operands;
  int i = 0;
  while (i < TK_COUNT(directives) && !tk_is(directive, directives[i].name)) i++;
  assert(i < TK_COUNT(directives));
  if (!find_loops(record, directive, &operands) ||
      !tk_check_keeps_order(record, directive, operands))
    return false;
  if (directives[i].changes_loops) TK_AT(operands, 0)->plan->scheduled = true;
  return directives[i].record(record, directive, operands);
}
