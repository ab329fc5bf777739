// Moves the launches that depend only on constants, or on those and bound parameters, into regions
// that the runtime runs once. Run in every call instead, they mean the same.
//   %t = gpu.alloc;  launch @pack(%W, %t);  launch @product(%X, %t, %Y)
//     =>  %t = gpu.alloc {tk.kept = 0}
//         scf.execute_region { launch @pack(%W, %t) } {tk.setup = 0}
//         launch @product(%X, %t, %Y)
#include "base/integers.h"
#include "passes/analysis/values.h"
#include "passes/graph/setup.h"
#include "passes/passes.h"

#include <stdlib.h>

static bool is_static(const tk_setup_buffer *buffer) {
  return tk_operand_count(tk_definer(buffer->buffer)) == 0;
}

static void erase_release(tk_builder *b, MlirValue buffer) {
  tk_ops users = tk_users(b->arena, buffer);
  TK_EACH (user, users)
    if (tk_is(user, "gpu.dealloc")) tk_erase(b, user);
}

static void hold_throughout(tk_builder *b, MlirOperation function, MlirValue buffer) {
  erase_release(b, buffer);
  tk_move_to_start(b, tk_body(function));
  if (b->at.before.ptr != tk_definer(buffer).ptr) tk_take(b, tk_definer(buffer));
  tk_move_to_end(b, tk_body(function));
  b->loc = tk_loc(tk_definer(buffer));
  TK_OP(b, "gpu.dealloc", TK_VALUES(buffer));
}

// --- Equal steps ---------------------------------------------------------------------------------

// Spells out all that a step computes, but for which buffers it writes.
typedef struct {
  tk_arena *arena;
  const tk_step *step;
  tk_bytes text;
  tk_map spelled;  // from a value to the short name that it has from then on
  tk_values outputs;
} speller;

static void spell_op(speller *s, MlirOperation op);

static void name_value(speller *s, MlirValue value) {
  tk_map_put(s->arena, &s->spelled, value.ptr, tk_format(s->arena, "%%%d", s->text.count));
  tk_append_format(s->arena, &s->text, ":%p", tk_type(value).ptr);
}

static bool is_output(const tk_step *step, MlirValue value) {
  TK_EACH (use, step->uses)
    if (use.writes && tk_same(use.buffer->buffer, value)) return true;
  return false;
}

static void spell_value(speller *s, MlirValue value) {
  MlirOperation definer = tk_definer(value);
  if (!tk_map_get(&s->spelled, value.ptr) && is_output(s->step, value)) {
    TK_PUSH(s->arena, s->outputs, value);
    name_value(s, value);
  } else if (!tk_map_get(&s->spelled, value.ptr) && definer.ptr && !tk_is(definer, "gpu.alloc")) {
    spell_op(s, definer);
  }
  const char *name = tk_map_get(&s->spelled, value.ptr);
  tk_append_format(s->arena, &s->text, " %s", name ? name : tk_format(s->arena, "%p", value.ptr));
}

static void spell_op(speller *s, MlirOperation op) {
  tk_append_format(s->arena, &s->text, "(%s", tk_name(op));
  for (int a = 0; a < mlirOperationGetNumAttributes(op); a++) {
    MlirNamedAttribute attribute = mlirOperationGetAttribute(op, a);
    tk_append_format(s->arena, &s->text, " %p=%p", attribute.name.ptr, attribute.attribute.ptr);
  }
  for (int i = 0; i < tk_operand_count(op); i++) spell_value(s, tk_operand(op, i));
  for (int region = 0; region < tk_region_count(op); region++) {
    MlirBlock block = tk_block(op, region);
    tk_append_format(s->arena, &s->text, "|");
    for (int i = 0; block.ptr && i < tk_argument_count(block); i++)
      name_value(s, tk_argument(block, i));
    TK_EACH_OP (inner, block) spell_op(s, inner);
  }
  for (int r = 0; r < tk_result_count(op); r++) name_value(s, tk_result(op, r));
  tk_append_format(s->arena, &s->text, ")");
}

// Whether it alone makes its outputs, from inputs that never change again.
static bool stands_alone(const tk_step *step) {
  TK_EACH (use, step->uses) {
    const tk_setup_buffer *buffer = use.buffer;
    if (use.writes ? buffer->writer_count > 1 || !is_static(buffer)
                   : buffer->last_writer->position > step->position)
      return false;
  }
  return true;
}

static bool merge_equal_steps(tk_builder *b, MlirOperation function, const tk_setup_plan *plan) {
  tk_map firsts = {0};  // by their interned spelling
  bool has_merged = false;
  TK_EACH (step, plan->steps) {
    if (step->level == TK_EACH_CALL || !stands_alone(step)) continue;
    speller *s = TK_NEW(b->arena, speller, 1);
    *s = (speller){b->arena, step};
    spell_op(s, step->op);
    const void *key = tk_string_attr(b->context, s->text.items).ptr;
    const speller *first = tk_map_get(&firsts, key);
    if (!first) {
      tk_map_put(b->arena, &firsts, key, s);
      continue;
    }
    tk_erase(b, step->op);
    TK_EACH (output, s->outputs) {
      hold_throughout(b, function, TK_AT(first->outputs, output_at));
      erase_release(b, output);
      mlirValueReplaceAllUsesOfWith(output, TK_AT(first->outputs, output_at));
    }
    has_merged = true;
  }
  return has_merged;
}

// --- The order -----------------------------------------------------------------------------------

// Steps that share buffers form a chain, which stays in its order.
typedef struct chain {
  const tk_step *step;
  struct chain *leader;
  int64_t fixed_bytes;
} chain;

static chain *leader_of(chain *c) {
  while (c->leader != c) c = c->leader = c->leader->leader;
  return c;
}

// Chains with the largest inputs go first, while little else is resident beside them.
static int compare_steps(const void *left, const void *right) {
  const chain *a = *(chain *const *)left, *b = *(chain *const *)right;
  if (a->leader->fixed_bytes != b->leader->fixed_bytes)
    return a->leader->fixed_bytes > b->leader->fixed_bytes ? -1 : 1;
  if (a->leader != b->leader) return a->leader->step->position - b->leader->step->position;
  return a->step->position - b->step->position;
}

typedef TK_LIST(chain *) chains;

static chains order_steps(tk_arena *arena, const tk_setup_plan *plan, int level) {
  chain *all = TK_NEW(arena, chain, plan->steps.count);
  chains order = {0};
  TK_EACH (step, plan->steps) {
    if (step->level != level) continue;
    chain *own = &all[step_at];
    *own = (chain){step, own, step->fixed_bytes};
    TK_PUSH(arena, order, own);
    TK_EACH (use, step->uses) {
      if (use.buffer->level != level) continue;
      chain *other = &all[TK_AT(use.buffer->users, 0)->position];
      other = leader_of(other);
      other->fixed_bytes = tk_max(other->fixed_bytes, leader_of(own)->fixed_bytes);
      leader_of(own)->leader = other;
    }
  }
  TK_EACH (each, order) each->leader = leader_of(each);
  if (order.count)
    qsort((void *)order.items, (size_t)order.count, sizeof *order.items, compare_steps);
  return order;
}

// --- Moving --------------------------------------------------------------------------------------

static bool is_kept(const tk_setup_buffer *buffer) {
  TK_EACH (user, buffer->users)
    if (user->level > buffer->level) return true;
  return false;
}

// Copies the op to the cursor, after what it needs that is not there yet.
static MlirOperation copy_with_inputs(tk_builder *b, MlirOperation op, tk_map *map) {
  tk_values inputs = tk_inputs(b->arena, op);
  TK_EACH (input, inputs) {
    MlirOperation definer = tk_definer(input);
    if (definer.ptr && !tk_has(definer, "tk.kept") && tk_same(tk_mapped(map, input), input))
      copy_with_inputs(b, definer, map);
  }
  return tk_clone(b, op, map);
}

// Builds the region at the cursor, and leaves the cursor after it.
static void hoist_level(tk_builder *b, const tk_setup_plan *plan, int level) {
  chains order = order_steps(b->arena, plan, level);
  if (!order.count) return;
  MlirOperation region =
      TK_OP(b, "scf.execute_region", .regions = 1, .blocks = {tk_new_block(b, (tk_types){0})},
            .attributes = TK_ATTRIBUTES({"tk.setup", tk_i64_attr(b->context, level)}));
  tk_move_to_end(b, tk_body(region));
  tk_map map = {0};
  TK_EACH (each, order) {
    const tk_step *step = each->step;
    copy_with_inputs(b, step->op, &map);
    TK_EACH (use, step->uses) {
      MlirValue buffer = use.buffer->buffer;
      if (!tk_has(tk_definer(buffer), "tk.kept") &&
          TK_AT(use.buffer->users, use.buffer->users.count - 1) == step)
        TK_OP(b, "gpu.dealloc", TK_VALUES(tk_mapped(&map, buffer)));
    }
  }
  TK_OP(b, "scf.yield");
  tk_move_after(b, region);
}

static bool is_only_released(tk_arena *arena, MlirValue buffer) {
  tk_ops users = tk_users(arena, buffer);
  return users.count == 1 && tk_is(TK_AT(users, 0), "gpu.dealloc");
}

static void erase_leftovers(tk_builder *b, MlirOperation function) {
  tk_ops ops = {0};
  TK_EACH_OP (op, tk_body(function))
    if (tk_result_count(op) && (tk_is(op, "gpu.alloc") || tk_is_setup_support(op)))
      TK_PUSH(b->arena, ops, op);
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = TK_AT(ops, i);
    if (tk_is(op, "gpu.alloc") && is_only_released(b->arena, tk_result(op, 0)))
      erase_release(b, tk_result(op, 0));
    bool is_used = false;
    for (int r = 0; r < tk_result_count(op); r++) is_used |= tk_is_used(tk_result(op, r));
    if (!is_used) tk_erase(b, op);
  }
}

static bool is_setup(MlirOperation op) { return tk_has(op, "tk.setup"); }

static void hoist_function(tk_builder *b, MlirOperation function, MlirOperation kernels) {
  tk_setup_plan plan = tk_plan_setup(b->arena, function, kernels);
  bool has_work = false;
  TK_EACH (step, plan.steps) has_work |= step->level < TK_EACH_CALL;
  if (!has_work) return;
  if (merge_equal_steps(b, function, &plan)) plan = tk_plan_setup(b->arena, function, kernels);

  for (int i = plan.buffers.count - 1; i >= 0; i--) {
    const tk_setup_buffer *buffer = TK_AT(plan.buffers, i);
    if (!is_kept(buffer)) continue;
    hold_throughout(b, function, buffer->buffer);
    tk_set(tk_definer(buffer->buffer), "tk.kept", tk_i64_attr(b->context, buffer->level));
  }
  MlirOperation first = tk_first(tk_body(function));
  while (tk_has(first, "tk.kept")) first = tk_next(first);
  tk_move_before(b, first);
  for (int level = 0; level < TK_SETUP_LEVELS; level++) hoist_level(b, &plan, level);
  TK_EACH (step, plan.steps)
    if (step->level < TK_EACH_CALL) tk_erase(b, step->op);
  erase_leftovers(b, function);
}

static bool hoist_setup(tk_run *run, MlirOperation module) {
  MlirOperation kernels = tk_unlowered_kernels(module);
  if (!kernels.ptr) return true;
  // Each of Hopper's tilings copies an operand by a kernel of its own, and one copy is to be kept.
  if (run->target.has_warpgroups && !tk_run_passes(run, module, "tk-merge-kernels")) return false;
  TK_EACH_OP (op, tk_body(module))
    if (tk_is_host_function(op) && !tk_find(op, is_setup).ptr)
      hoist_function(&run->builder, op, kernels);
  return true;
}

const tk_pass tk_hoist_setup_pass = {
    .name = "tk-hoist-setup",
    .summary =
        "Move launches that read only constants and bound parameters to programs that run once",
    .on_module = hoist_setup};
