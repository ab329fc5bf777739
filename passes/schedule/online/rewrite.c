// Reads tk.online, and replaces the members by the stages of the loop and those after it.
#include "passes/schedule/online/rewrite.h"

#include "passes/analysis/extent.h"
#include "passes/schedule/combiner.h"

static tk_running *add_running(tk_rewrite *w, tk_running r) {
  tk_running *added = TK_NEW(w->b->arena, tk_running, 1);
  *added = r;
  TK_PUSH(w->b->arena, w->running, added);
  return added;
}

static bool has_all(tk_masks masks, tk_masks wanted) {
  TK_EACH (mask, wanted)
    if (!tk_has_mask(masks, mask)) return false;
  return true;
}

static tk_running *presence_for(tk_rewrite *w, tk_member *member) {
  tk_masks masks = tk_masks_of_steps(w->b->arena, member);
  if (masks.count == 0) return NULL;
  TK_EACH (r, w->running) {
    tk_masks others = tk_masks_of_steps(w->b->arena, r->member);
    if (r->is_presence && has_all(masks, others) && has_all(others, masks)) return r;
  }
  return add_running(w, (tk_running){member, tk_served_name(w, member->stage.name, "any"), "max",
                                     mlirF32TypeGet(w->b->context), .is_presence = true});
}

static void list_running(tk_rewrite *w) {
  TK_EACH (member, w->m.all) {
    tk_types types = tk_combiner_of(w->b, &member->stage, false, 32).types;
    tk_running *r = add_running(
        w, (tk_running){member, member->stage.name, tk_string_of(member->stage.op, "reduce"),
                        TK_AT(types, 0), .presence = presence_for(w, member)});
    if (member == w->m.top) w->top = r;
  }
}

static tk_plan *plan_of(const tk_record *record, MlirOperation op) {
  return tk_map_get(&record->by_name, tk_string_of(op, "name"));
}

static bool check_untouched(tk_record *record, MlirOperation directive, MlirOperation stage) {
  const tk_plan *plan = plan_of(record, stage);
  return (plan && tk_is_untouched(record, plan)) ||
         tk_error(directive, "tk.online must come before the directives that change \"%s\"",
                  tk_string_of(stage, "name"));
}

static bool check_members(tk_rewrite *w, MlirOperation op, const tk_loop *key) {
  const tk_plan *host = key->plan;
  if (!key->reduces)
    return tk_error(op, "tk.online takes a reduction loop, and this one is spatial");
  if (!check_untouched(w->record, op, host->op)) return false;
  if (!tk_find_members(w->b->arena, host->op, &w->m)) {
    const char *name = tk_string_of(w->m.culprit, "name");
    return tk_error_with_note(
        op, w->m.culprit, "it is here", "\"%s\" cannot take its keys in blocks: %s %s", host->name,
        tk_is(w->m.culprit, "tk.compute") ? tk_format(w->b->arena, "\"%s\"", name)
                                          : tk_name(w->m.culprit),
        w->m.problem);
  }
  TK_EACH (member, w->m.all)
    if (!check_untouched(w->record, op, member->stage.op)) return false;
  TK_EACH (stage, w->m.delayed)
    if (!check_untouched(w->record, op, stage)) return false;
  return true;
}

static void retire(tk_rewrite *w, tk_plan *plan) {
  tk_erase(w->b, plan->op);
  plan->op = (MlirOperation){0};
  plan->placed_by = w->online->directive;
  TK_EACH (loop, plan->order) loop->replaced_by = w->online->directive;
}

static bool is_unread(tk_arena *arena, MlirOperation stage) {
  tk_values outputs = tk_stage_of(arena, stage).outputs;
  TK_EACH (output, outputs)
    if (!tk_is_own_temporary(arena, output, stage) || tk_accesses_of(arena, output).count)
      return false;
  return true;
}

// The source's weights and probabilities are left only if something else reads them.
static void retire_unread(tk_rewrite *w) {
  tk_arena *arena = w->b->arena;
  for (int i = w->m.delayed.count - 1; i >= 0; i--)
    if (is_unread(arena, TK_AT(w->m.delayed, i)))
      retire(w, plan_of(w->record, TK_AT(w->m.delayed, i)));
  tk_plans *results = &w->online->results, kept = {0};
  for (int i = results->count - 1; i >= 0; i--)
    if (is_unread(arena, TK_AT(*results, i)->op)) retire(w, TK_AT(*results, i));
  TK_EACH (plan, *results)
    if (plan->op.ptr) TK_PUSH(arena, kept, plan);
  *results = kept;
}

static void put_plans_in_order(tk_record *record) {
  tk_ops stages = tk_collect(record->builder->arena, record->function, "tk.compute");
  record->plans = (tk_plans){0};
  TK_EACH (stage, stages)
    if (plan_of(record, stage) && plan_of(record, stage)->op.ptr == stage.ptr)
      TK_PUSH(record->builder->arena, record->plans, plan_of(record, stage));
}

static bool make_loop(tk_rewrite *w, int key) {
  tk_online *online = w->online;
  tk_plan *host = online->host;
  int shift = w->parts.ptr != NULL;
  if (shift) online->part = TK_AT(host->axes, 0);
  for (int axis = -shift; axis < w->m.host->stage.spatial_count; axis++)
    if (axis < 0 || w->m.rows & tk_only(axis)) TK_PUSH(w->b->arena, online->rows, axis + shift);
  online->key = TK_AT(host->axes, key + shift);
  online->blocks = tk_split_loop(w->b->arena, online->key, TK_SPLIT_BY, online->block).outer;
  online->blocks->marked_by = online->directive;
  host->scheduled = true;
  TK_EACH (plan, w->record->plans)
    if (plan->online == online && plan != host &&
        !tk_place(online->directive, plan, online->blocks))
      return false;
  return true;
}

bool tk_record_online(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_builder *b = record->builder;
  tk_rewrite w = {record, b};
  if (!check_members(&w, op, TK_AT(loops, 0))) return false;
  int key = tk_loop_position(TK_AT(loops, 0)->plan->axes, TK_AT(loops, 0));
  w.online = TK_NEW(b->arena, tk_online, 1);
  *w.online = (tk_online){op, .block = tk_integer_of(op, "by")};
  tk_plans old = {0};
  TK_EACH (member, w.m.all) TK_PUSH(b->arena, old, plan_of(record, member->stage.op));

  tk_move_after(b, TK_AT(old, old.count - 1)->op);
  for (int axis = 0; axis < w.m.host->stage.axis_count; axis++)
    TK_PUSH(b->arena, w.extents,
            tk_emit_extent(b, tk_extent_of_axis(b->arena, &w.m.host->stage, axis)));
  if (tk_has(op, "parts")) w.parts = arith_index(b, tk_integer_of(op, "parts"));
  list_running(&w);
  tk_write_block_stages(&w);
  tk_write_key_limits(&w, key);
  tk_write_online_host(&w);
  tk_write_online_results(&w);
  TK_EACH (stage, w.m.delayed) tk_take(b, stage);
  TK_EACH (plan, old) retire(&w, plan);
  retire_unread(&w);
  put_plans_in_order(record);
  return make_loop(&w, key);
}
