#include "passes/loops/guards.h"

#include "passes/analysis/values.h"

typedef TK_LIST(tk_linear) margins;

bool tk_is_plain_if(MlirOperation op) { return tk_is(op, "scf.if") && !tk_block(op, 1).ptr; }

bool tk_guard_margin(tk_arena *arena, MlirOperation op, tk_linear *margin) {
  return tk_is_plain_if(op) && tk_inequality_of(arena, tk_operand(op, 0), margin);
}

void tk_drop_guard(tk_builder *b, MlirOperation guard) {
  tk_move_before(b, guard);
  tk_take_block(b, tk_body(guard));
  tk_erase(b, guard);
}

static bool can_leave(MlirOperation guard, MlirOperation place) {
  MlirOperation outer = tk_parent(place);
  return (tk_kind(outer) == TK_SERIAL || tk_kind(outer) == TK_UNROLL || tk_is_plain_if(outer)) &&
         !tk_defined_inside(tk_operand(guard, 0), outer) &&
         tk_sole_effect(tk_body(outer)).ptr == place.ptr;
}

void tk_hoist_guard(tk_builder *b, MlirOperation guard) {
  MlirOperation place = guard;
  while (can_leave(guard, place)) place = tk_parent(place);
  if (place.ptr == guard.ptr) return;
  scf_guard(b, place, tk_operand(guard, 0));
  tk_drop_guard(b, guard);
}

MlirValue tk_margin_holds(tk_builder *b, tk_linear margin) {
  return arith_cmpi_int(b, TK_SGE, tk_emit_linear(b, margin), 0);
}

bool tk_is_invariant(tk_linear form, MlirOperation loop) {
  TK_EACH (term, form.terms)
    if (tk_defined_inside(term.value, loop)) return false;
  return true;
}

bool tk_falls_with(tk_arena *arena, tk_linear margin, MlirOperation loop) {
  return tk_coefficient(margin, tk_loop_index(loop)) < 0 &&
         tk_is_invariant(tk_linear_without(arena, margin, tk_loop_index(loop)), loop);
}

MlirValue tk_iterations_within(tk_builder *b, MlirOperation loop, tk_linear margin) {
  int64_t step = -tk_coefficient(margin, tk_loop_index(loop));
  tk_linear room = tk_linear_without(b->arena, margin, tk_loop_index(loop));
  room.constant += step;
  MlirValue positive = tk_at_least_zero(b, tk_emit_linear(b, room));
  return index_div(b, positive, arith_index(b, step));
}

// Whether `extent` is sure to be at most max(`room` + `step`, 0) / `step`.
static bool is_within(tk_arena *arena, MlirValue extent, tk_linear room, int64_t step) {
  MlirOperation op = tk_definer(tk_unclamped(extent));
  if (tk_is(op, "arith.minsi"))
    return is_within(arena, tk_operand(op, 1), room, step) ||
           is_within(arena, tk_operand(op, 0), room, step);
  if (!tk_is(op, "arith.divui") || !tk_is_constant_equal(tk_operand(op, 1), step) ||
      !tk_is_natural(tk_operand(op, 0)))
    return false;
  tk_linear more =
      tk_linear_add(arena, tk_linear_of(arena, tk_unclamped(tk_operand(op, 0))), -1, room);
  return more.terms.count == 0 && more.constant <= step;
}

bool tk_ends_after_one_more(tk_arena *arena, MlirOperation loop, tk_linear margin) {
  int64_t step = -tk_coefficient(margin, tk_loop_index(loop));
  tk_linear room = tk_linear_without(arena, margin, tk_loop_index(loop));
  room.constant += step;
  return step > 0 && tk_operand_count(loop) && is_within(arena, tk_operand(loop, 0), room, step);
}

// `form` in the first iteration of each loop inside `loop` that makes it fall: at its greatest.
static tk_linear at_best(tk_arena *arena, tk_linear form, MlirOperation loop) {
  tk_linear best = {.constant = form.constant};
  TK_EACH (term, form.terms) {
    MlirOperation owner = tk_argument_owner(term.value);
    bool inner = tk_is(owner, "tk.for") && tk_contains(loop, tk_parent(owner));
    if (!inner || term.coefficient > 0) TK_PUSH(arena, best.terms, term);
  }
  return best;
}

static bool has_margin(tk_arena *arena, margins list, tk_linear margin) {
  TK_EACH (other, list) {
    tk_linear difference = tk_linear_add(arena, margin, -1, other);
    if (difference.terms.count == 0 && difference.constant == 0) return true;
  }
  return false;
}

// Those of the guards around `op` that shut it out from some iteration of `loop` on.
static margins margins_around(tk_arena *arena, MlirOperation op, MlirOperation loop) {
  margins found = {0};
  tk_linear form;
  for (op = tk_parent(op); op.ptr != loop.ptr; op = tk_parent(op))
    if (tk_guard_margin(arena, op, &form) && tk_falls_with(arena, at_best(arena, form, loop), loop))
      TK_PUSH(arena, found, at_best(arena, form, loop));
  return found;
}

// Whether running `op` can make a difference once an iteration of `loop` is over.
static bool outlasts(MlirOperation op, MlirOperation loop) {
  tk_access access = tk_access_of(op);
  if (access.memref.ptr)
    return access.writes && !tk_defined_inside(tk_root_buffer(access.memref), loop);
  return !tk_region_count(op) && !tk_has_no_effects(op) && !tk_is(op, "tk.alloc");
}

static margins common_margins(tk_arena *arena, MlirOperation loop) {
  margins common = {0};
  bool first = true;
  tk_ops ops = tk_collect(arena, loop, NULL);
  TK_EACH (op, ops) {
    if (!outlasts(op, loop)) continue;
    margins own = margins_around(arena, op, loop), kept = {0};
    TK_EACH (margin, own)
      if (first || has_margin(arena, common, margin)) TK_PUSH(arena, kept, margin);
    common = kept;
    first = false;
    if (common.count == 0) break;
  }
  return common;
}

// Threads must run the same iterations of a loop in which they meet. A guard that also varies with
// an inner loop ends this one too, but has to stay.
void tk_stop_early(tk_builder *b, MlirOperation loop) {
  if (tk_kind(loop) != TK_SERIAL || tk_find(loop, tk_needs_block).ptr ||
      tk_find_around(loop, tk_is_vectorized_loop).ptr)
    return;
  margins common = common_margins(b->arena, loop);
  if (common.count == 0) return;
  tk_move_before(b, loop);
  TK_EACH (margin, common) {
    MlirValue passing = tk_iterations_within(b, loop, margin);
    tk_set_loop_extent(b, loop, index_min(b, tk_loop_extent(b, loop), passing));
  }
  tk_linear margin;
  tk_ops guards = tk_collect(b->arena, loop, "scf.if");
  TK_EACH (guard, guards)
    if (tk_guard_margin(b->arena, guard, &margin) && has_margin(b->arena, common, margin))
      tk_drop_guard(b, guard);
}
