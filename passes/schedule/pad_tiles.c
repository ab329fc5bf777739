#include "passes/schedule/pad_tiles.h"

#include "passes/analysis/linear.h"
#include "passes/loops/guards.h"
#include "passes/schedule/matrix/tile.h"

// On a guard, until the copies are all generated: how many of the factors are zero where it fails.
#define ZERO_FACTORS "zero_factors"

bool tk_wants_padding(const tk_nest *nest) {
  const tk_plan *plan = nest->plan;
  if (nest->record->target->backend == TK_CPU || !plan->at || !plan->at->reduces ||
      !plan->made_by.ptr || !tk_equal(tk_string_of(plan->made_by, "space"), "shared") ||
      plan->guests.count || plan->flush || tk_uses_matrix_unit(plan->at->plan))
    return false;
  int64_t extent;
  for (int axis = 0; axis < nest->stage.spatial_count; axis++)
    if (!tk_is_constant(nest->box[axis].extent, &extent)) return false;
  return true;
}

static bool is_fixed_in(tk_linear form, MlirOperation site) {
  TK_EACH (term, form.terms)
    if (tk_defined_inside(term.value, site) && !tk_same(term.value, tk_loop_index(site)))
      return false;
  return true;
}

bool tk_limit_box_by_guard(tk_builder *b, MlirOperation guard, MlirOperation load,
                           MlirOperation site, tk_interval *box) {
  tk_linear margin;
  if (!tk_guard_margin(b->arena, guard, &margin)) return false;
  tk_values indices = tk_operands(b->arena, load, 1);
  TK_EACH (index, indices) {
    tk_linear limit = tk_linear_add(b->arena, margin, 1, tk_linear_of(b->arena, index));
    if (!is_fixed_in(limit, site)) continue;
    limit.constant++;
    MlirValue own = tk_emit_linear(b, limit), other = box[index_at].limit;
    box[index_at].limit = other.ptr ? index_min(b, other, own) : own;
    return true;
  }
  return false;
}

static bool keeps_zero(MlirOperation op) {
  return tk_is(op, "arith.extf") || tk_is(op, "arith.truncf") || tk_is(op, "arith.extsi") ||
         tk_is(op, "arith.extui");
}

// The one op that takes the result of `op`, conversions aside; or null.
static MlirOperation sole_user(tk_arena *arena, MlirOperation op) {
  do {
    tk_ops users = tk_users(arena, tk_result(op, 0));
    int count = 0;  // a sum that takes a product unrounded leaves the rounding unused
    TK_EACH (user, users)
      if (!keeps_zero(user) || tk_is_used(tk_result(user, 0))) op = user, count++;
    if (count != 1) op = (MlirOperation){0};
  } while (keeps_zero(op));
  return op;
}

// The store of `cell + x * y`, if the load is x or y; else null.
static MlirOperation update_with_factor(tk_arena *arena, const tk_plan *plan, MlirOperation load) {
  MlirOperation product = sole_user(arena, load), none = {0};
  if (!tk_is(product, "arith.mulf") && !tk_is(product, "arith.muli") && !tk_is(product, "tk.dot"))
    return none;
  MlirOperation sum = sole_user(arena, product);
  if (!tk_is(sum, "arith.addf") && !tk_is(sum, "arith.addi")) return none;
  MlirOperation so_far = tk_definer(tk_operand(sum, 0)), store = sole_user(arena, sum);
  bool adds_to_cell = tk_is(so_far, "memref.load") && tk_is(store, "memref.store") &&
                      tk_same(tk_operand(so_far, 0), tk_operand(store, 1));
  return adds_to_cell && plan->cells.count == 1 &&
                 tk_same(tk_operand(store, 1), TK_AT(plan->cells, 0))
             ? store
             : none;
}

static bool is_spatial_guard(tk_arena *arena, const tk_plan *plan, MlirOperation guard) {
  tk_values sources = tk_sources(arena, tk_operand(guard, 0));
  TK_EACH (loop, plan->order)
    if (loop->reduces && tk_position(sources, tk_loop_index(loop->computing)) >= 0) return false;
  return true;
}

static bool is_depth_guard(tk_arena *arena, const tk_plan *plan, MlirOperation op) {
  return tk_is_plain_if(op) && !is_spatial_guard(arena, plan, op);
}

void tk_pad_factor(tk_nest *copy, MlirOperation load, MlirOperation site) {
  tk_builder *b = copy->b;
  const tk_plan *host = copy->plan->at->plan;
  if (copy->stage.reduction != TK_ELEMENTWISE || !tk_wants_padding(copy) ||
      !update_with_factor(b->arena, host, load).ptr)
    return;
  for (MlirOperation op = tk_parent(load); op.ptr != site.ptr; op = tk_parent(op)) {
    if (!is_depth_guard(b->arena, host, op) || !tk_limit_box_by_guard(b, op, load, site, copy->box))
      continue;
    int64_t others = tk_has(op, ZERO_FACTORS) ? tk_integer_of(op, ZERO_FACTORS) : 0;
    tk_set(op, ZERO_FACTORS, tk_i64_attr(b->context, others + 1));
  }
}

// Past the loop's tail it reads a copy's padding, or else what it reads before the tail.
static bool loads_safely(tk_arena *arena, const tk_plan *plan, MlirOperation op, MlirValue index) {
  if (!tk_is(op, "memref.load")) return false;
  MlirValue buffer = tk_operand(op, 0);
  bool found = tk_is_alloc_in(tk_definer(buffer), "shared") &&
               !tk_depends_on(arena, tk_result(op, 0), index);
  TK_EACH (guest, plan->guests)
    found |= guest->is_padded && tk_position(guest->storage, buffer) >= 0;
  for (int d = 0; found && d < tk_rank(buffer); d++) {
    tk_range range = tk_range_of(tk_operand(op, 1 + d));
    found = range.low >= 0 && range.high < tk_static_extent(buffer, d);
  }
  return found;
}

// A loop on what the padding holds could do anything.
static bool is_harmless(tk_arena *arena, const tk_plan *plan, MlirOperation op, MlirValue index) {
  if (tk_access_of(op).memref.ptr)
    return tk_position(plan->cells, tk_access_of(op).memref) >= 0 ||
           loads_safely(arena, plan, op, index);
  if (tk_is(op, "tk.for")) return tk_static_trips(op) != TK_DYNAMIC;
  return tk_is(op, "scf.if") || (!tk_region_count(op) && tk_has_no_effects(op));
}

static bool can_run_past_tail(tk_arena *arena, const tk_plan *plan, MlirOperation guard) {
  tk_ops ops = tk_collect(arena, guard, NULL);
  TK_EACH (op, ops)
    if (!is_harmless(arena, plan, op, tk_loop_index(tk_parent(guard)))) return false;
  return true;
}

// Zero times what the other factor holds could be NaN, so both must be zero.
static void unguard_depth(tk_builder *b, const tk_plan *plan) {
  TK_EACH (loop, plan->order) {
    if (!loop->reduces || !loop->computing.ptr) continue;
    tk_ops guards = tk_collect(b->arena, loop->computing, "scf.if");
    TK_EACH (guard, guards) {
      if (!tk_has(guard, ZERO_FACTORS) || !tk_is_plain_if(guard)) continue;
      bool adds_zeros = tk_integer_of(guard, ZERO_FACTORS) == 2 &&
                        tk_is(tk_parent(guard), "tk.for") &&
                        tk_collect(b->arena, guard, "memref.store").count == 1;
      tk_unset(guard, ZERO_FACTORS);
      if (adds_zeros && can_run_past_tail(b->arena, plan, guard)) tk_drop_guard(b, guard);
    }
    return;
  }
}

void tk_unguard_padded_tiles(tk_builder *b, const tk_plan *plan) {
  bool has_copies = false;
  if (tk_uses_matrix_unit(plan)) return;
  TK_EACH (guest, plan->guests) has_copies |= guest->is_padded;
  TK_EACH (loop, plan->cell_loops) {
    if (!has_copies || loop->reduces || tk_is_thread_kind(loop->kind)) continue;
    MlirOperation guard = tk_sole_effect(tk_body(loop->computing));
    if (tk_is_plain_if(guard) && is_spatial_guard(b->arena, plan, guard) &&
        can_run_past_tail(b->arena, plan, guard))
      tk_drop_guard(b, guard);
  }
  if (has_copies) unguard_depth(b, plan);
}
