// Moves, adds and drops what stands inside a stage's loops: caches, other stages and hints.
#include "passes/auto/tune/draft.h"

static MlirAttribute text(tk_draft *d, const char *value) {
  return tk_string_attr(d->writer.context, value);
}

static bool is_one_of(MlirOperation op, const char *const *names) {
  for (; *names; names++)
    if (tk_is(op, *names)) return true;
  return false;
}
#define IS_ONE_OF(op, ...) is_one_of(op, (const char *const[]){__VA_ARGS__, NULL})

// The last operand is the place.
static bool is_placed(MlirOperation op) {
  if (tk_is(op, "tk.hoist") || tk_starts_with(tk_name(op), "tk.prefetch_"))
    return tk_operand_count(op) == 2;
  return IS_ONE_OF(op, "tk.compute_at", "tk.cache_read", "tk.cache_write", "tk.prefetch") &&
         tk_operand_count(op) == 1;
}

bool tk_move_placement(tk_draft *d) {
  MlirOperation op = tk_pick_directive(d, is_placed);
  if (!op.ptr) return false;
  int last = tk_operand_count(op) - 1, distance = tk_one_in(d, 4) ? 2 : 1;
  const tk_loop *at = tk_loop_of(d, tk_operand(op, last));
  tk_loops order = at->plan->order;
  int to = tk_loop_position(order, at) + (tk_one_in(d, 2) ? distance : -distance);
  if (to < 0 || to >= order.count) return false;
  mlirOperationSetOperand(op, last, tk_handle_of(d, TK_AT(order, to)));
  return true;
}

// --- Dropping ------------------------------------------------------------------------------------

static void forget_stage(tk_draft *d, const char *name, tk_map *dropped);

// Marks the directive, and all that need its handles or the stage that it makes.
static void drop(tk_draft *d, MlirOperation op, tk_map *dropped) {
  if (tk_map_get(dropped, op.ptr)) return;
  tk_map_put(d->arena, dropped, op.ptr, op.ptr);
  for (int i = 0; i < tk_result_count(op); i++) {
    tk_ops users = tk_users(d->arena, tk_result(op, i));
    TK_EACH (user, users) drop(d, user, dropped);
  }
  if (tk_has(op, "name")) forget_stage(d, tk_string_of(op, "name"), dropped);
  // The rules give a stage that is on its own again what suits that.
  if (tk_is(op, "tk.compute_at")) forget_stage(d, tk_string_of(op, "stage"), dropped);
}

static void forget_stage(tk_draft *d, const char *name, tk_map *dropped) {
  TK_EACH_OP (op, tk_body(d->schedule))
    if (tk_equal(tk_string_of(op, "stage"), name) || tk_equal(tk_string_of(op, "source"), name))
      drop(d, op, dropped);
}

// Loops stay parallel and bound, as that may be worth more elsewhere than it measures here.
static bool is_optional(MlirOperation op) {
  return is_placed(op) || IS_ONE_OF(op, "tk.unroll", "tk.vectorize", "tk.inline", "tk.layout",
                                    "tk.pipeline", "tk.cache_read", "tk.hoist");
}

bool tk_drop_directive(tk_draft *d) {
  MlirOperation op = tk_pick_directive(d, is_optional);
  if (!op.ptr) return false;
  tk_map dropped = {0};
  drop(d, op, &dropped);
  tk_ops all = tk_collect(d->arena, d->schedule, NULL);
  for (int i = all.count - 1; i >= 0; i--)
    if (tk_map_get(&dropped, TK_AT(all, i).ptr)) tk_erase(&d->writer, TK_AT(all, i));
  return true;
}

// --- Adding --------------------------------------------------------------------------------------

static MlirAttribute free_name(tk_draft *d, const tk_plan *plan, const char *suffix) {
  MlirAttribute name = text(d, tk_format(d->arena, "%s.%s", plan->name, suffix));
  while (tk_map_get(&d->record.by_name, tk_text(name)))
    name = text(d, tk_format(d->arena, "%s_", tk_text(name)));
  return name;
}

// A GPU spreads a copy over its threads unasked.
static bool write_cache(tk_draft *d, tk_op op) {
  MlirOperation cache = tk_write_directive(d, op, 0);
  if (!tk_record_directive(&d->record, cache)) return false;
  const tk_plan *copy = tk_map_get(&d->record.by_name, tk_string_of(cache, "name"));
  if (d->record.target->backend != TK_CPU || copy->order.count == 0) return true;
  MlirValue row = tk_handle_of(d, TK_AT(copy->order, copy->order.count - 1));
  MlirAttribute lanes = tk_i64_attr(d->writer.context, d->record.target->vector_bytes / 2);
  MlirOperation split = tk_write_directive(
      d, (tk_op){"tk.split", TK_VALUES(row), .attributes = TK_ATTRIBUTES({"by", lanes})}, 2);
  tk_write_directive(d, (tk_op){"tk.vectorize", TK_VALUES(tk_result(split, 1))}, 0);
  return true;
}

static bool add_read_cache(tk_draft *d, const tk_plan *plan, MlirValue at) {
  tk_ops loads = tk_collect(d->arena, plan->op, "memref.load");
  if (loads.count == 0) return false;
  MlirValue buffer = tk_root_buffer(tk_operand(TK_PICK(d, loads), 0));
  if (tk_argument_owner(buffer).ptr != d->record.function.ptr) return false;
  int64_t number = mlirBlockArgumentGetArgNumber(buffer);
  bool shares = d->record.target->backend != TK_CPU && !tk_one_in(d, 4);
  tk_attributes attributes = TK_ATTRIBUTES(
      {"stage", text(d, plan->name)}, {"argument", tk_i64_attr(d->writer.context, number)},
      {"space", text(d, shares ? "shared" : "local")},
      {"name", free_name(d, plan, tk_format(d->arena, "arg%d", (int)number))});
  return write_cache(d, (tk_op){"tk.cache_read", TK_VALUES(at), .attributes = attributes});
}

static bool add_write_cache(tk_draft *d, const tk_plan *plan, MlirValue at) {
  if (plan->flush || tk_stage_of(d->arena, plan->op).reduction == TK_ELEMENTWISE) return false;
  tk_attributes attributes =
      TK_ATTRIBUTES({"stage", text(d, plan->name)}, {"space", text(d, "local")},
                    {"name", free_name(d, plan, "tile")});
  return write_cache(d, (tk_op){"tk.cache_write", TK_VALUES(at), .attributes = attributes});
}

static bool add_hint(tk_draft *d, const tk_loop *loop, MlirValue at) {
  tk_op op = {"tk.prefetch", TK_VALUES(at),
              .attributes = TK_ATTRIBUTES({"stage", text(d, loop->plan->name)})};
  tk_op pipeline = {"tk.pipeline", TK_VALUES(at),
                    .attributes = TK_ATTRIBUTES({"depth", tk_i64_attr(d->writer.context, 2)})};
  if (d->record.target->backend != TK_CPU) op = pipeline;
  tk_ops users = tk_users(d->arena, at);
  TK_EACH (user, users)
    if (tk_is(user, op.name)) return false;
  tk_write_directive(d, op, 0);
  return true;
}

// The guest gives up its own launch, and keeps its other directives.
static bool add_guest(tk_draft *d, const tk_plan *host, MlirValue at) {
  const tk_plan *guest = TK_PICK(d, d->plans);
  if (guest == host || guest->at || guest->made_by.ptr) return false;
  TK_EACH (loop, guest->order)
    if (tk_spans_blocks(loop->kind)) tk_erase(&d->writer, loop->marked_by);
  tk_attributes attributes = TK_ATTRIBUTES({"stage", text(d, guest->name)});
  tk_write_directive(d, (tk_op){"tk.compute_at", TK_VALUES(at), .attributes = attributes}, 0);
  return true;
}

bool tk_add_placement(tk_draft *d) {
  if (d->plans.count == 0) return false;
  const tk_plan *plan = TK_PICK(d, d->plans);
  const tk_loop *loop = TK_PICK(d, plan->order);
  bool is_innermost = loop == TK_AT(plan->order, plan->order.count - 1);
  if (plan->made_by.ptr || is_innermost || loop->kind == TK_VECTORIZE) return false;
  MlirValue at = tk_handle_of(d, loop);
  tk_move_to_end(&d->writer, tk_body(d->schedule));
  switch (tk_draw(d->random, 5)) {
  case 0: return add_hint(d, loop, at);
  case 1: return add_guest(d, plan, at);
  case 2: return add_write_cache(d, plan, at);
  default: return add_read_cache(d, plan, at);
  }
}

// Rows of a cache that are a power of two apart meet in the same banks, or the same sets.
bool tk_change_layout(tk_draft *d) {
  if (d->plans.count == 0) return false;
  const tk_plan *plan = TK_PICK(d, d->plans);
  if (!IS_ONE_OF(plan->made_by, "tk.cache_read", "tk.hoist") || plan->axes.count < 2) return false;
  MlirOperation layout = plan->layout;
  if (!layout.ptr) {
    tk_move_after(&d->writer, plan->made_by);
    tk_attributes attributes = TK_ATTRIBUTES({"stage", text(d, plan->name)});
    layout = tk_write_directive(d, (tk_op){"tk.layout", .attributes = attributes}, 0);
  }
  tk_unset(layout, "pad");
  tk_unset(layout, "swizzle");
  if (d->record.target->backend != TK_CPU && tk_one_in(d, 3))
    tk_set(layout, "swizzle", mlirUnitAttrGet(d->writer.context));
  else
    tk_set(layout, "pad", tk_i64_attr(d->writer.context, 1 << tk_draw(d->random, 5)));
  return true;
}
