// Takes the tails' guards out of a tile of accumulators, so that one copy of the hot loop serves
// whole tiles and partial ones. A cell past the tail is never written out, so it may hold anything:
//   a loop runs all its iterations, if they load only from padded storage or test their indices;
//   otherwise an unrolled one repeats its last valid iteration,
//   and a vectorized one masks its loads alone, and not the accumulators.
// The stage that writes such storage fills the padding too, since denormals can be slow: by
// masking its loads where those are whole vectors, and elsewhere by repeating its last iteration.
#include "passes/analysis/invariants.h"
#include "passes/analysis/values.h"
#include "passes/loops/guards.h"
#include "passes/schedule/nest.h"

// The guards that are all of a loop's body, outermost first, and the last index that each passes.
typedef struct {
  tk_ops guards;
  TK_LIST(tk_linear) lasts;
} tail;

static tail tail_of(tk_arena *arena, MlirOperation loop) {
  tail found = {0};
  tk_linear margin;
  for (MlirOperation op = tk_sole_effect(tk_body(loop)); tk_guard_margin(arena, op, &margin);
       op = tk_sole_effect(tk_body(op))) {
    if (!tk_falls_with(arena, margin, loop) || tk_coefficient(margin, tk_loop_index(loop)) != -1)
      return (tail){0};
    TK_PUSH(arena, found.guards, op);
    TK_PUSH(arena, found.lasts, tk_linear_without(arena, margin, tk_loop_index(loop)));
  }
  return found;
}

// Puts `loop` under the condition that it has a valid iteration, as far out as that can stand
// without shutting out anything else.
static void require_first_iteration(tk_builder *b, MlirOperation loop, tail t) {
  TK_EACH (last, t.lasts) {
    MlirOperation place = loop;
    for (MlirOperation outer = tk_parent(place);
         !tk_is_concurrent_loop(outer) && !tk_is(outer, "func.func") &&
         tk_sole_effect(tk_body(outer)).ptr == place.ptr && tk_is_invariant(last, outer) &&
         (tk_is(outer, "tk.for") || tk_is_plain_if(outer));
         outer = tk_parent(outer))
      place = outer;
    tk_move_before(b, place);
    scf_guard(b, place, tk_margin_holds(b, last));
  }
}

static bool writes_only(tk_arena *arena, MlirOperation loop, tk_values buffers) {
  tk_touches touches = tk_touches_in(arena, loop);
  TK_EACH (touch, touches)
    if (touch.writes && tk_position(buffers, touch.memref) < 0) return false;
  return true;
}

static bool is_in_padding(tk_arena *arena, MlirOperation access, MlirValue lane) {
  tk_access place = tk_access_of(access);
  for (int i = place.first_index; i < place.first_index + tk_rank(place.memref); i++) {
    if (!tk_depends_on(arena, tk_operand(access, i), lane)) continue;
    tk_range index = tk_range_of(tk_operand(access, i));
    int64_t extent = tk_static_extent(place.memref, i - place.first_index);
    if (!tk_is(tk_definer(place.memref), "tk.alloc") || index.low < 0 || index.high >= extent)
      return false;
  }
  return !tk_depends_on(arena, place.memref, lane);
}

// A loop or a branch on what the padding holds could do anything.
static bool is_harmless(tk_arena *arena, MlirOperation op, MlirValue lane) {
  if (tk_is(op, "memref.store")) return is_in_padding(arena, op, lane);
  if (tk_is(op, "memref.load"))
    return !tk_depends_on(arena, tk_result(op, 0), lane) || is_in_padding(arena, op, lane);
  return !tk_region_count(op) && tk_has_no_effects(op);
}

// Finds the ops that must stay under the guards. False if one has no zero to give in their stead.
static bool find_guarded_ops(tk_arena *arena, MlirOperation loop, tail t, tk_ops *guarded) {
  TK_EACH_OP (op, tk_body(TK_AT(t.guards, t.guards.count - 1))) {
    if (is_harmless(arena, op, tk_loop_index(loop))) continue;
    tk_values results = tk_results(arena, op);
    TK_EACH (result, results)
      if (mlirTypeIsAShaped(tk_type(result))) return false;
    if (!tk_is(op, "memref.load") && !(tk_region_count(op) && results.count)) return false;
    TK_PUSH(arena, *guarded, op);
  }
  return true;
}

static void guard_alone(tk_builder *b, MlirOperation op, tail t) {
  MlirValue is_live = {0};
  tk_move_before(b, op);
  TK_EACH (guard, t.guards) is_live = tk_and(b, is_live, tk_operand(guard, 0));
  scf_guard(b, op, is_live);
}

static bool is_padded(const tk_record *record, MlirValue buffer) {
  TK_EACH (plan, record->plans)
    if (plan->is_padded && tk_position(plan->storage, buffer) >= 0) return true;
  return false;
}

static bool can_run_all_rows(const tk_record *record, MlirOperation loop, tail t, tk_values cells) {
  tk_arena *arena = record->builder->arena;
  MlirValue row = tk_loop_index(loop);
  tk_ops ops = tk_collect(arena, TK_AT(t.guards, t.guards.count - 1), NULL);
  TK_EACH (op, ops) {
    bool moves = false;
    for (int i = 0; i < tk_operand_count(op); i++)
      moves |= tk_depends_on(arena, tk_operand(op, i), row);
    MlirValue buffer = tk_access_of(op).memref;
    if (!moves) continue;
    if (!tk_is(op, "memref.load") && !tk_is(op, "memref.store")) {
      if (tk_region_count(op) || !tk_has_no_effects(op)) return false;
    } else if (!is_in_padding(arena, op, row) ||
               (tk_position(cells, buffer) < 0 && !is_padded(record, buffer))) {
      return false;
    }
  }
  return true;
}

// What is stored in `kept` stays at the iteration's own place.
static void repeat_last_iteration(tk_builder *b, MlirOperation loop, tail t, tk_values kept) {
  MlirValue index = tk_loop_index(loop), clamped = index;
  TK_LIST(tk_values) places = {0};
  tk_ops accesses = {0}, ops = tk_collect(b->arena, loop, NULL), users = tk_users(b->arena, index);
  TK_EACH (op, ops) {
    if (tk_position(kept, tk_access_of(op).memref) < 0) continue;
    tk_values place = tk_operands(b->arena, op, tk_access_of(op).first_index);
    tk_move_before(b, op);
    TK_EACH (value, place)
      if (tk_defined_inside(value, loop) && tk_definer(value).ptr)
        TK_AT(place, value_at) = tk_emit_linear(b, tk_linear_of(b->arena, value));
    TK_PUSH(b->arena, accesses, op);
    TK_PUSH(b->arena, places, place);
  }
  tk_move_to_start(b, tk_body(loop));
  TK_EACH (last, t.lasts) {
    clamped = index_min(b, clamped, tk_emit_linear(b, last));
    if (tk_kind(loop) == TK_VECTORIZE && tk_is(tk_definer(clamped), "arith.minsi"))
      tk_set(tk_definer(clamped), TK_SETTLED, mlirUnitAttrGet(b->context));
  }
  TK_EACH (user, users) mlirOperationReplaceUsesOfWith(user, index, clamped);
  TK_EACH (access, accesses)
    tk_redirect(b, access, tk_access_of(access).memref, TK_AT(places, access_at));
}

static void unguard_cells(const tk_record *record, tk_loop *of_tile, tk_values cells) {
  MlirOperation loop = of_tile->computing;
  tk_builder *b = record->builder;
  tail t = tail_of(b->arena, loop);
  if (t.guards.count == 0 || !writes_only(b->arena, loop, cells)) return;
  tk_ops guarded = {0};
  if (tk_kind(loop) == TK_VECTORIZE && !find_guarded_ops(b->arena, loop, t, &guarded)) return;
  TK_EACH (op, guarded) guard_alone(b, op, t);
  require_first_iteration(b, loop, t);
  if (tk_kind(loop) == TK_UNROLL && !can_run_all_rows(record, loop, t, cells))
    repeat_last_iteration(b, loop, t, cells);
  of_tile->is_unguarded = true;
  of_tile->last = TK_AT(t.lasts, t.lasts.count - 1);
  TK_EACH (guard, t.guards) tk_drop_guard(b, guard);
}

// The store's one index that moves with the loop, if that is a sum of loops' indices in which this
// one steps by 1; else null.
static MlirValue index_along(tk_arena *arena, MlirOperation store, MlirOperation loop) {
  MlirValue found = {0};
  tk_values indices = tk_operands(arena, store, 2);
  TK_EACH (index, indices) {
    if (!tk_depends_on(arena, index, tk_loop_index(loop))) continue;
    tk_linear form = tk_linear_of(arena, index);
    TK_EACH (term, form.terms)
      if (!tk_is(tk_argument_owner(term.value), "tk.for")) return (MlirValue){0};
    if (found.ptr || tk_coefficient(form, tk_loop_index(loop)) != 1) return (MlirValue){0};
    found = index;
  }
  return found;
}

// A tile of the layout may take several runs of the loop, and is filled if its first is valid.
static tail tail_of_tile(tk_arena *arena, tail t, tk_linear index) {
  tail whole = {t.guards, {0}};
  TK_EACH (last, t.lasts) {
    tk_linear first = last;
    TK_EACH (term, index.terms)
      if (tk_coefficient(last, term.value) == -term.coefficient)
        first = tk_linear_without(arena, first, term.value);
    TK_PUSH(arena, whole.lasts, first);
  }
  return whole;
}

static bool loads_vectors(tk_arena *arena, MlirOperation loop) {
  tk_ops loads = tk_collect(arena, loop, "memref.load");
  TK_EACH (load, loads)
    if (tk_depends_on(arena, tk_operand(load, tk_operand_count(load) - 1), tk_loop_index(loop)))
      return true;
  return loads.count == 0;
}

static void fill_padding(tk_builder *b, tk_plan *plan, MlirOperation loop) {
  tail t = tail_of(b->arena, loop);
  tk_ops stores = tk_collect(b->arena, loop, "memref.store");
  if (t.guards.count == 0 || stores.count == 0 || !writes_only(b->arena, loop, plan->storage))
    return;
  bool in_lanes = tk_kind(loop) == TK_VECTORIZE;
  MlirValue index = {0};
  TK_EACH (store, stores) {
    index = index_along(b->arena, store, loop);
    if (!index.ptr || !is_in_padding(b->arena, store, tk_loop_index(loop)) ||
        (in_lanes ? tk_parent(store).ptr != TK_AT(t.guards, t.guards.count - 1).ptr
                  : !tk_same(index, tk_loop_index(loop))))
      return;
  }
  tk_ops guarded = {0};
  bool masks = in_lanes && loads_vectors(b->arena, loop);
  if (masks && !find_guarded_ops(b->arena, loop, t, &guarded)) return;
  TK_EACH (op, guarded) guard_alone(b, op, t);
  require_first_iteration(b, loop, tail_of_tile(b->arena, t, tk_linear_of(b->arena, index)));
  plan->is_padded = true;
  if (!masks) repeat_last_iteration(b, loop, t, plan->storage);
  TK_EACH (guard, t.guards) tk_drop_guard(b, guard);
}

// Only then is an index past the loop's tail sure to lie past the end of the storage's contents.
static bool ends_its_axis(const tk_plan *plan, const tk_loop *loop) {
  TK_EACH (relation, plan->relations)
    if (relation.kind != TK_FUSE && relation.inner == loop) loop = relation.whole;
  return tk_loop_position(plan->axes, loop) >= 0;
}

// Where the reduction is unrolled, neighbouring rows share loads only if their indices are plain.
static bool has_hot_loop(const tk_plan *plan) {
  TK_EACH (loop, plan->order)
    if (loop->reduces && loop->kind == TK_SERIAL) return true;
  return false;
}

static bool only_copies(const tk_plan *plan) {
  TK_EACH (loop, plan->order)
    if (loop->reduces) return false;
  return plan->layout.ptr && plan->guests.count == 0;
}

static bool is_free(const tk_plan *plan, const tk_loop *loop) {
  TK_EACH (r, plan->relations) {
    if (r.kind == TK_FUSE && r.whole == loop)
      return is_free(plan, r.outer) && is_free(plan, r.inner);
    if (r.kind != TK_FUSE && (r.outer == loop || r.inner == loop)) return is_free(plan, r.whole);
  }
  int axis = tk_loop_position(plan->axes, loop);
  return axis >= 0 && axis < TK_MOST_AXES && plan->free_axes & tk_only(axis);
}

// With lanes across a padded image, most tiles touch an edge, and guards would keep their rows from
// sharing loads. Other tiles are quicker for skipping the rows that are not there.
static bool runs_freely(const tk_plan *plan, const tk_loop *loop) {
  TK_EACH (lanes, plan->order)
    if (lanes->kind == TK_VECTORIZE) return is_free(plan, lanes) && is_free(plan, loop);
  return false;
}

static void drop_guards(tk_builder *b, MlirOperation loop, tk_values cells) {
  tail t = tail_of(b->arena, loop);
  if (!writes_only(b->arena, loop, cells)) return;
  require_first_iteration(b, loop, t);
  TK_EACH (guard, t.guards) tk_drop_guard(b, guard);
}

void tk_unguard_tiles(const tk_record *record, tk_plan *plan) {
  // An rfactor's guard, or a mask, shuts out terms of cells that are written out.
  if (plan->tail.ptr || plan->is_masked) return;
  TK_EACH (loop, plan->order) {
    bool in_tile = loop->kind == TK_UNROLL || loop->kind == TK_VECTORIZE;
    if (loop->reduces || !loop->computing.ptr || !in_tile) continue;
    bool has_cells = tk_loop_position(plan->cell_loops, loop) >= 0;
    if (has_cells && runs_freely(plan, loop))
      drop_guards(record->builder, loop->computing, plan->cells);
    else if (has_cells && (has_hot_loop(plan) || loop->kind == TK_VECTORIZE))
      unguard_cells(record, loop, plan->cells);
    else if (only_copies(plan) && ends_its_axis(plan, loop))
      fill_padding(record->builder, plan, loop->computing);
  }
}
