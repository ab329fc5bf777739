// tk.inline and tk.compute_at, and the check that no stage has been moved past something that it
// depends on.
#include "passes/schedule/following.h"
#include "passes/schedule/online/online.h"

bool tk_is_own_temporary(tk_arena *arena, MlirValue buffer, MlirOperation writer) {
  if (!tk_is(tk_definer(buffer), "tk.alloc") || tk_has(tk_definer(buffer), "space")) return false;
  tk_ops users = tk_users(arena, buffer);
  TK_EACH (user, users)
    if (user.ptr != writer.ptr && !tk_is(user, "tk.dim") &&
        (!tk_is(user, "memref.load") || tk_contains(writer, user)))
      return false;
  return true;
}

// Then its `onto` reads each element just before the flush writes it.
static bool stands_in_its_flush(const tk_plan *plan) {
  return plan->at && plan->at->plan == plan->flush && !plan->flush->flush && !plan->flush->at;
}

static bool has_own_temporaries(tk_arena *arena, const tk_plan *plan) {
  tk_stage stage = tk_stage_of(arena, plan->op);
  TK_EACH (output, stage.outputs)
    if (!tk_is_own_temporary(arena, output, plan->op)) return false;
  return !stage.onto || stands_in_its_flush(plan);
}

static bool in_same_block(MlirOperation a, MlirOperation b) {
  return mlirOperationGetBlock(a).ptr == mlirOperationGetBlock(b).ptr;
}

// The first of `later`'s touches that must stay after one of `earlier`'s; null if there is none.
static const tk_touch *first_conflict(tk_touches earlier, tk_touches later) {
  TK_EACH (second, later)
    TK_EACH (first, earlier)
      if (tk_conflict(first, second)) return &later.items[second_at];
  return NULL;
}

static tk_touches reads_of(tk_arena *arena, MlirOperation op) {
  tk_touches all = tk_touches_in(arena, op), reads = {0};
  TK_EACH (touch, all)
    if (!touch.writes) TK_PUSH(arena, reads, touch);
  return reads;
}

// --- tk.inline -----------------------------------------------------------------------------------

// The stage's inputs must stay as they are until the last of the loads that will read them afresh.
static bool check_inputs_last(tk_arena *arena, MlirOperation directive, const tk_plan *plan,
                              MlirOperation load) {
  MlirOperation reader = tk_ancestor_in(mlirOperationGetBlock(plan->op), load);
  if (!reader.ptr || !mlirOperationIsBeforeInBlock(plan->op, reader))
    return tk_error_with_note(directive, load, "it is read here",
                              "cannot inline \"%s\": its result is read where it may not have run",
                              plan->name);
  tk_touches inputs = reads_of(arena, plan->op);
  for (MlirOperation op = plan->op; op.ptr != reader.ptr;) {
    op = tk_next(op);
    const tk_touch *write = first_conflict(inputs, tk_touches_in(arena, op));
    if (write)
      return tk_error_with_note(directive, write->op, "it is written here",
                                "cannot inline \"%s\": an input changes before its result is read",
                                plan->name);
  }
  return true;
}

static bool inline_producer(tk_record *record, MlirOperation op, tk_plan *plan) {
  tk_builder *b = record->builder;
  tk_stage stage = tk_stage_of(b->arena, plan->op);
  tk_ops loads = {0};
  TK_EACH (output, stage.outputs) {
    tk_ops users = tk_users(b->arena, output);
    TK_EACH (user, users)
      if (tk_is(user, "memref.load")) TK_PUSH(b->arena, loads, user);
  }
  TK_EACH (load, loads)
    if (!check_inputs_last(b->arena, op, plan, load)) return false;

  TK_EACH (load, loads) {
    tk_map map = {0};
    for (int axis = 0; axis < stage.axis_count; axis++)
      tk_map_value(b, &map, tk_axis_index(&stage, axis), tk_operand(load, 1 + axis));
    tk_move_before(b, load);
    tk_values values = tk_clone_block(b, tk_body(plan->op), &map);
    tk_replace(b, load, TK_VALUES(TK_AT(values, tk_position(stage.outputs, tk_operand(load, 0)))));
  }
  tk_erase(b, plan->op);
  plan->op = (MlirOperation){0};
  plan->placed_by = op;
  TK_EACH (loop, plan->order) loop->replaced_by = op;
  return true;
}

// A stage whose result must be kept joins the last stage that it reads, element by element.
static bool inline_consumer(tk_record *record, MlirOperation op, tk_plan *plan) {
  tk_arena *arena = record->builder->arena;
  tk_touches reads = reads_of(arena, plan->op);
  tk_loop *innermost = NULL;
  TK_EACH (other, record->plans) {
    if (other == plan) break;
    if (!other->op.ptr || !first_conflict(tk_touches_in(arena, other->op), reads)) continue;
    innermost = NULL;
    TK_EACH (loop, other->order)
      if (!loop->reduces) innermost = loop;
  }
  if (innermost) return tk_place(op, plan, innermost);
  return tk_error(op,
                  "cannot inline \"%s\": its result must be kept, and it follows no stage with a "
                  "spatial loop to join",
                  plan->name);
}

bool tk_record_inline(tk_record *record, MlirOperation op, tk_loops loops) {
  (void)loops;
  tk_plan *plan = tk_find_plan(record, op, "stage");
  if (!plan) return false;
  if (tk_has(plan->op, "extents"))
    return tk_error(op, "cannot inline \"%s\", which reduces; use tk.compute_at", plan->name);
  bool involved = plan->at || plan->flush || plan->layout.ptr || plan->made_by.ptr;
  TK_EACH (other, record->plans) involved |= other->at && other->at->plan == plan;
  if (involved)
    return tk_error(op, "cannot inline \"%s\", which an earlier directive has placed or cached",
                    plan->name);
  return has_own_temporaries(record->builder->arena, plan) ? inline_producer(record, op, plan)
                                                           : inline_consumer(record, op, plan);
}

// --- tk.compute_at -------------------------------------------------------------------------------

bool tk_place(MlirOperation directive, tk_plan *guest, tk_loop *at) {
  tk_plan *host = at->plan;
  const tk_plan *outer = host;
  while (outer != guest && outer->at) outer = outer->at->plan;
  if (outer == guest) return tk_error(directive, "cannot place \"%s\" inside itself", guest->name);
  if (guest->parted_by.ptr)
    return tk_error_with_note(directive, guest->parted_by, "it was done here",
                              "cannot place \"%s\", whose reduction is in parts", guest->name);
  if (guest->is_pinned)
    return tk_error_with_note(directive, guest->made_by, "it was made here",
                              "cannot place \"%s\", which all blocks of its scan wait for",
                              guest->name);
  if (tk_is_online_host(guest))
    return tk_error_with_note(directive, guest->online->directive, "it was done here",
                              "cannot place \"%s\", which takes its keys in blocks", guest->name);
  if (!in_same_block(guest->op, host->op))
    return tk_error(directive, "\"%s\" and \"%s\" stand in different regions", guest->name,
                    host->name);
  bool consumes = mlirOperationIsBeforeInBlock(host->op, guest->op);
  if (consumes && at->reduces)
    return tk_error(directive,
                    "\"%s\" cannot follow a reduction loop of \"%s\": no result is whole there",
                    guest->name, host->name);
  guest->at = at;
  guest->placed_by = directive;
  guest->consumes = consumes;
  return true;
}

tk_plan *tk_flush_within(const tk_plan *plan) {
  return plan->flush && plan->flush->at && plan->flush->at->plan == plan ? plan->flush : NULL;
}

bool tk_runs_on_demand(const tk_plan *plan) {
  return plan->at && (!plan->consumes || tk_runs_on_demand(plan->at->plan));
}

bool tk_record_compute_at(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_plan *plan = tk_find_plan(record, op, "stage");
  return plan && tk_place(op, plan, TK_AT(loops, 0));
}

// --- The check -----------------------------------------------------------------------------------

// An op of a block in which stages have moved.
typedef struct {
  MlirOperation op;
  tk_plan *plan;       // null if it is no stage
  MlirOperation root;  // the op at whose place it runs
  tk_touches touches;
} actor;

static actor actor_for(tk_record *record, MlirOperation op) {
  actor a = {op, NULL, op, tk_touches_in(record->builder->arena, op)};
  if (tk_is(op, "tk.compute")) a.plan = tk_map_get(&record->by_name, tk_string_of(op, "name"));
  for (tk_plan *plan = a.plan; plan && plan->at; plan = plan->at->plan) a.root = plan->at->plan->op;
  return a;
}

static bool is_moved(const actor *a) { return a->plan && a->plan->at; }

// Two ops that run in one nest, interleaved.
static bool check_interleaving(tk_arena *arena, const actor *earlier, const actor *later,
                               tk_touch touch) {
  tk_plan *first = earlier->plan, *second = later->plan;
  // Each element is read, then written.
  if (first->flush && tk_last_flush(first) == second && touch.writes) return true;
  if (tk_follow(arena, second, touch, first)) return true;
  // A producer computes whatever is read within its loop; that all reads are there is seen later.
  if (!touch.writes && tk_runs_on_demand(first)) return true;
  bool blames_first = touch.writes ? is_moved(earlier) : !is_moved(later);
  return tk_refuse_overtaking((blames_first ? first : second)->placed_by, second, touch, first);
}

static bool check_pair(tk_arena *arena, const actor *earlier, const actor *later) {
  if (earlier->root.ptr != later->root.ptr &&
      mlirOperationIsBeforeInBlock(earlier->root, later->root))
    return true;
  // A stage's outputs come first among its touches, and its loads say better what it follows.
  for (int i = later->touches.count - 1; i >= 0; i--) {
    tk_touch touch = TK_AT(later->touches, i);
    if (!first_conflict(earlier->touches, (tk_touches){&touch, 1, 0})) continue;
    if (earlier->root.ptr == later->root.ptr) {
      if (!check_interleaving(arena, earlier, later, touch)) return false;
      continue;
    }
    bool delayed = is_moved(earlier) && mlirOperationIsBeforeInBlock(earlier->op, earlier->root);
    tk_plan *moved = delayed || !is_moved(later) ? earlier->plan : later->plan;
    return tk_error_with_note(moved->placed_by, moved == earlier->plan ? touch.op : earlier->op,
                              "it would pass this",
                              "placing \"%s\" here moves it past something that %s", moved->name,
                              moved == earlier->plan ? "must follow it" : "it must follow");
  }
  return true;
}

static bool check_block(tk_record *record, MlirBlock block) {
  tk_arena *arena = record->builder->arena;
  TK_LIST(actor) actors = {0};
  TK_EACH_OP (op, block) {
    actor later = actor_for(record, op);
    if (later.touches.count == 0) continue;
    TK_EACH (earlier, actors)
      if ((is_moved(&earlier) || is_moved(&later)) && !check_pair(arena, &earlier, &later))
        return false;
    TK_PUSH(arena, actors, later);
  }
  return true;
}

// A consumer moves up, so the values that it uses must too.
static bool bring_inputs(tk_arena *arena, const tk_plan *plan, MlirOperation op,
                         MlirOperation root) {
  tk_values inputs = tk_inputs(arena, op);
  TK_EACH (input, inputs) {
    MlirOperation source = tk_definer(input);
    if (!source.ptr || !in_same_block(source, root) || mlirOperationIsBeforeInBlock(source, root))
      continue;
    if (!tk_has_no_effects(source) && !tk_is(source, "tk.alloc"))
      return tk_error_with_note(plan->placed_by, source, "it would pass this",
                                "placing \"%s\" here moves it past something that it must follow",
                                plan->name);
    if (!bring_inputs(arena, plan, source, root)) return false;
    mlirOperationMoveBefore(source, root);
  }
  return true;
}

static bool check_guest(tk_record *record, tk_plan *plan) {
  tk_arena *arena = record->builder->arena;
  tk_plan *host = plan->at->plan;
  bool own_temporaries = true;
  for (const tk_plan *writer = plan; writer; writer = tk_flush_within(writer))
    own_temporaries &= has_own_temporaries(arena, writer);
  if (!plan->consumes && !own_temporaries)
    return tk_error(plan->placed_by,
                    "\"%s\" would compute only what \"%s\" reads, so its outputs must be "
                    "temporaries that it alone writes",
                    plan->name, host->name);
  if (plan->consumes && plan->steps.count != tk_stage_of(arena, host->op).spatial_count)
    return tk_error(plan->placed_by, "\"%s\" does not read the result of \"%s\"", plan->name,
                    host->name);
  // Its `onto` reads what its flush writes, and only that shows in the dependences.
  bool flushes_inside = true;
  for (const tk_plan *flush = plan->flush; flush; flush = flush->flush)
    flushes_inside &= !!flush->at;
  if (!flushes_inside && !stands_in_its_flush(plan) && tk_has(plan->op, "onto"))
    return tk_error(
        plan->placed_by,
        "\"%s\" starts from its old values, so its write cache must be placed inside it too",
        plan->name);
  TK_PUSH(arena, host->guests, plan);
  return bring_inputs(arena, plan, plan->op, actor_for(record, plan->op).root);
}

bool tk_check_placements(tk_record *record) {
  tk_map checked = {0};
  TK_EACH (plan, record->plans) {
    if (!plan->at) continue;
    MlirBlock block = mlirOperationGetBlock(plan->op);
    if (!tk_map_get(&checked, block.ptr) && !check_block(record, block)) return false;
    tk_map_put(record->builder->arena, &checked, block.ptr, block.ptr);
    if (!check_guest(record, plan)) return false;
  }
  TK_EACH (plan, record->plans)
    if (tk_is_online_host(plan) && !tk_check_online_readers(record, plan->online)) return false;
  return true;
}
