#include "passes/analysis/values.h"

#include "dialect/host.h"
#include "dialect/tensor_map.h"

#include <stdlib.h>

tk_values tk_inputs(tk_arena *arena, MlirOperation op) {
  tk_values inputs = {0};
  if (tk_region_count(op) == 0) return tk_operands(arena, op, 0);
  tk_map seen = {0};
  tk_ops users = tk_collect(arena, op, NULL);
  for (int u = -1; u < users.count; u++) {
    MlirOperation user = u < 0 ? op : TK_AT(users, u);
    for (int i = 0; i < tk_operand_count(user); i++) {
      MlirValue value = tk_operand(user, i);
      if (tk_map_get(&seen, value.ptr)) continue;
      tk_map_put(arena, &seen, value.ptr, value.ptr);
      if (!tk_defined_inside(value, op)) TK_PUSH(arena, inputs, value);
    }
  }
  return inputs;
}

// The result of a host op, or what a loop or branch around one carries.
static bool is_from_host_op(MlirValue value) {
  MlirOperation op = tk_definer(value), owner = tk_argument_owner(value);
  if (op.ptr) return tk_holds_host_op(op);
  bool carried = tk_is(owner, "scf.while") ||
                 (tk_is(owner, "scf.for") && mlirBlockArgumentGetArgNumber(value) > 0);
  return carried && tk_holds_host_op(owner);
}

// Each may be null.
typedef struct {
  bool (*is_leaf)(MlirValue);  // nothing behind such a value is looked at
  const tk_map *leaves;        // nor behind these
  MlirValue goal;              // at which the search ends
} limits;

static tk_values sources_up_to(tk_arena *arena, MlirValue value, limits l) {
  // Nothing outside the op that holds the goal can see it.
  MlirOperation scope =
      l.goal.ptr ? mlirBlockGetParentOperation(tk_defining_block(l.goal)) : (MlirOperation){0};
  tk_values found = {0};
  tk_map seen = {0};
  TK_PUSH(arena, found, value);
  TK_EACH (next, found) {
    if (tk_same(next, l.goal)) break;
    MlirOperation op = tk_definer(next);
    if (!op.ptr && tk_starts_with(tk_name(tk_argument_owner(next)), "scf.") &&
        !(tk_is(tk_argument_owner(next), "scf.for") && mlirBlockArgumentGetArgNumber(next) == 0))
      op = tk_argument_owner(next);
    if (!op.ptr || (l.is_leaf && l.is_leaf(next)) || (l.leaves && tk_map_get(l.leaves, next.ptr)))
      continue;
    if (scope.ptr && !tk_defined_inside(next, scope)) continue;
    tk_values inputs = tk_inputs(arena, op);
    TK_EACH (input, inputs) {
      if (!tk_map_get(&seen, input.ptr)) TK_PUSH(arena, found, input);
      tk_map_put(arena, &seen, input.ptr, input.ptr);
    }
  }
  return found;
}

tk_values tk_sources(tk_arena *arena, MlirValue value) {
  return sources_up_to(arena, value, (limits){0});
}

bool tk_depends_on(tk_arena *arena, MlirValue value, MlirValue source) {
  return tk_position(sources_up_to(arena, value, (limits){.goal = source}), source) >= 0;
}

MlirValue tk_recompute(tk_builder *b, MlirValue value, MlirOperation scope, tk_map *map) {
  if (tk_defined_inside(value, scope) && !tk_map_get(map, value.ptr)) {
    tk_values inputs = tk_inputs(b->arena, tk_definer(value));
    TK_EACH (input, inputs) tk_recompute(b, input, scope, map);
    tk_clone(b, tk_definer(value), map);
  }
  return tk_mapped(map, value);
}

static bool is_integer(MlirValue value) {
  return tk_is_index(value) || mlirTypeIsAInteger(tk_type(value));
}

static bool reads_shape(MlirOperation op) {
  return tk_is(op, "tk.dim") || tk_is(op, "memref.dim") ||
         tk_is(op, "memref.extract_strided_metadata");
}

bool tk_host_computes(MlirOperation op) {
  if (reads_shape(op) || tk_is(op, "tk.workers") || tk_is(op, "tk.sites")) return true;
  if (!tk_starts_with(tk_name(op), "arith.") || tk_result_count(op) != 1) return false;
  for (int i = 0; i < tk_operand_count(op); i++)
    if (!is_integer(tk_operand(op, i))) return false;
  return is_integer(tk_result(op, 0));
}

static bool is_host_source(MlirValue value) {
  MlirOperation op = tk_definer(value), owner = tk_argument_owner(value);
  if (tk_is(op, "arith.constant")) return !mlirTypeIsAVector(tk_type(value));
  if (op.ptr) return tk_host_computes(op) || tk_is_view(op) || tk_is(op, "tk.alloc");
  if (tk_is(owner, "func.func")) return true;
  // The index of a loop that stands outside every kernel.
  if (mlirBlockArgumentGetArgNumber(value) != 0) return false;
  if (!tk_is(owner, "tk.for") && !tk_is(owner, "scf.for")) return false;
  for (MlirOperation outer = owner; outer.ptr; outer = tk_parent(outer))
    if (tk_is_concurrent_loop(outer)) return false;
  return true;
}

static bool is_from_device(MlirValue value) { return !is_host_source(value); }
static bool decides(MlirValue value) { return is_from_device(value) || is_from_host_op(value); }

bool tk_is_host_value_given(tk_arena *arena, MlirValue value, tk_map *known) {
  tk_values sources = sources_up_to(arena, value, (limits){decides, known});
  TK_EACH (source, sources)
    if (!is_host_source(source) && !is_from_host_op(source)) return false;
  for (int i = 0; known && i < sources.count; i++)
    tk_map_put(arena, known, TK_AT(sources, i).ptr, TK_AT(sources, i).ptr);
  return true;
}

bool tk_is_host_value(tk_arena *arena, MlirValue value) {
  return tk_is_host_value_given(arena, value, NULL);
}

bool tk_is_known_at_call(tk_arena *arena, MlirValue value) {
  tk_values sources = sources_up_to(arena, value, (limits){is_from_device});
  TK_EACH (source, sources)
    if (is_from_device(source)) return false;
  return true;
}

static void add_touches(tk_arena *arena, tk_touches *touches, MlirOperation op) {
  tk_access access = tk_access_of(op);
  if (access.reads || access.writes)
    TK_PUSH(arena, *touches, (tk_touch){op, access.memref, access.reads, access.writes});
  if (tk_is_tensor_map(op))
    TK_PUSH(arena, *touches,
            (tk_touch){op, tk_operand(op, 0), !tk_has(op, "written"), tk_has(op, "written")});
  for (int i = 0; tk_is(op, "tk.compute") && i < tk_integer_of(op, "outputs"); i++)
    TK_PUSH(arena, *touches, (tk_touch){op, tk_operand(op, i), tk_has(op, "onto"), true});
  for (int i = 0, last = tk_operand_count(op) - 1; tk_is(op, "tk.argsort") && i <= last; i++)
    TK_PUSH(arena, *touches, (tk_touch){op, tk_operand(op, i), i < last, i == last});
  bool is_scatter = tk_is(op, "tk.scatter");
  for (int i = 0; (is_scatter || tk_is(op, "tk.sort")) && i < tk_operand_count(op); i++)
    if (tk_is_memref(tk_operand(op, i)))
      TK_PUSH(arena, *touches, (tk_touch){op, tk_operand(op, i), is_scatter, true});
  bool passes_data = tk_is(op, "tk.call") && tk_action_of(op) != TK_HOST_SAME &&
                     tk_action_of(op) != TK_HOST_ALIGNMENT;
  for (int i = 0; passes_data && i < tk_operand_count(op); i++)
    if (tk_is_memref(tk_operand(op, i)))
      TK_PUSH(arena, *touches, (tk_touch){op, tk_operand(op, i), true, true});
  for (int i = 0; tk_is(op, "tk.invoke") && i < tk_operand_count(op); i++)
    if (tk_is_memref(tk_operand(op, i)))
      TK_PUSH(arena, *touches,
              (tk_touch){op, tk_operand(op, i), true, i < tk_integer_of(op, "outputs")});
}

tk_touches tk_touches_of(tk_arena *arena, MlirValue buffer) {
  tk_touches touches = {0};
  tk_values views = {0};
  TK_PUSH(arena, views, buffer);
  TK_EACH (view, views) {
    tk_ops users = tk_users(arena, view);
    TK_EACH (user, users) {
      if (tk_is_view(user)) TK_PUSH(arena, views, tk_result(user, 0));
      tk_touches own = {0};
      add_touches(arena, &own, user);
      TK_EACH (touch, own)
        if (tk_same(touch.memref, view)) TK_PUSH(arena, touches, touch);
    }
  }
  return touches;
}

tk_touches tk_touches_in(tk_arena *arena, MlirOperation op) {
  tk_touches touches = {0};
  add_touches(arena, &touches, op);
  tk_ops inner = tk_collect(arena, op, NULL);
  TK_EACH (inner_op, inner) add_touches(arena, &touches, inner_op);
  return touches;
}

bool tk_is_written_in(tk_arena *arena, MlirOperation op, MlirValue buffer) {
  tk_touches touches = tk_touches_in(arena, op);
  TK_EACH (touch, touches)
    if (touch.writes && tk_same(tk_root_buffer(touch.memref), tk_root_buffer(buffer))) return true;
  return false;
}

MlirOperation tk_ancestor_in(MlirBlock block, MlirOperation op) {
  while (op.ptr && mlirOperationGetBlock(op).ptr != block.ptr) op = tk_parent(op);
  return op;
}

static int in_order(const void *a, const void *b) {
  MlirOperation x = *(const MlirOperation *)a, y = *(const MlirOperation *)b;
  return x.ptr == y.ptr ? 0 : mlirOperationIsBeforeInBlock(x, y) ? -1 : 1;
}

void tk_sort_in_block(tk_ops ops) {
  if (ops.count > 1) qsort(ops.items, (size_t)ops.count, sizeof *ops.items, in_order);
}

MlirOperation tk_sole_effect(MlirBlock block) {
  MlirOperation sole = {0};
  TK_EACH_OP (op, block) {
    if (tk_has_no_effects(op)) continue;
    if (sole.ptr) return (MlirOperation){0};
    sole = op;
  }
  return sole;
}

void tk_erase_unused_values(tk_builder *b, MlirOperation function) {
  tk_ops ops = tk_collect(b->arena, function, NULL);
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = TK_AT(ops, i);
    if (tk_result_count(op) == 1 && !tk_is_used(tk_result(op, 0)) &&
        (tk_is(op, "memref.load") || tk_is(op, "tk.alloc") || tk_is_expectation(op) ||
         tk_has_no_effects(op)))
      tk_erase(b, op);
  }
}

// Given that it can leave all that lies between the two.
static bool can_leave(MlirOperation op, MlirOperation outer) {
  for (int i = 0; i < tk_operand_count(op); i++)
    if (mlirBlockGetParentOperation(tk_defining_block(tk_operand(op, i))).ptr == outer.ptr)
      return false;
  return !tk_is(outer, "func.func") && !tk_is(outer, "gpu.func");
}

// Division may move too: in tk it never traps.
void tk_hoist_invariants(tk_builder *b, MlirOperation function) {
  tk_ops ops = tk_collect(b->arena, function, NULL);
  TK_EACH (op, ops) {
    if (!tk_host_computes(op)) continue;
    MlirOperation place = op;
    while (can_leave(op, tk_parent(place))) place = tk_parent(place);
    if (place.ptr != op.ptr) mlirOperationMoveBefore(op, place);
  }
}
