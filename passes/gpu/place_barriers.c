// Puts a barrier between two phases of a block wherever one writes a buffer that the other touches,
// also from one iteration of a loop to the next. A phase is a thread loop, or an op outside those.
// Then refuses any barrier that the block's threads might not all reach.
#include "passes/analysis/values.h"
#include "passes/gpu/block.h"
#include "passes/passes.h"

#include <tk/abi.h>

// The kind of an atomic whose order among others of that kind cannot be seen; else null.
static const void *commuting_kind(tk_touch touch) {
  bool blind = tk_is(touch.op, "memref.atomic_rmw") && !tk_is_used(tk_result(touch.op, 0));
  if (!blind || tk_integer_of(touch.op, "kind") == TK_ATOMIC_ASSIGN) return NULL;
  return tk_attribute(touch.op, "kind").ptr;
}

// What a tk.fetch writes is for a later iteration, which has an await and a barrier of its own.
static bool is_fetched(tk_touch touch) { return tk_enclosing(touch.op, "tk.fetch").ptr; }

static bool covers(tk_touch first, tk_touch second) {
  return tk_same(first.memref, second.memref) && first.writes >= second.writes &&
         commuting_kind(first) == commuting_kind(second) && is_fetched(first) == is_fetched(second);
}

static tk_touches merged(tk_arena *arena, tk_touches first, tk_touches second) {
  tk_touches all = {0};
  for (int i = 0; i < first.count + second.count; i++) {
    tk_touch touch = i < first.count ? TK_AT(first, i) : TK_AT(second, i - first.count);
    bool known = tk_is_local(touch.memref);
    TK_EACH (other, all) known |= covers(other, touch);
    if (!known) TK_PUSH(arena, all, touch);
  }
  return all;
}

static bool conflict(tk_touches earlier, tk_touches later) {
  TK_EACH (first, earlier)
    TK_EACH (second, later) {
      bool commute = commuting_kind(first) && commuting_kind(first) == commuting_kind(second);
      bool ahead = !second.writes && is_fetched(first) && !is_fetched(second);
      if (tk_same(first.memref, second.memref) && (first.writes || second.writes) && !commute &&
          !ahead)
        return true;
    }
  return false;
}

// The threads that do not perform an atomic get its result through shared storage.
static MlirOperation share_result(tk_builder *b, MlirOperation atomic, unsigned free_axes) {
  tk_block_shape block = tk_block_of(tk_enclosing(atomic, "gpu.func"));
  MlirValue result = tk_result(atomic, 0);
  tk_move_before(b, atomic);
  MlirValue slots =
      tk_alloc(b, "shared", tk_type(result), TK_VALUES(arith_index(b, tk_thread_count(block))));
  MlirValue first = tk_thread_number(b, block, free_axes);
  MlirOperation alone = scf_if(b, arith_int(b, b->bool_type, 1), (tk_types){0});
  tk_take(b, atomic);
  tk_cursor inside = b->at;
  tk_move_after(b, alone);
  mlirValueReplaceAllUsesOfWith(result, memref_load(b, slots, TK_VALUES(first)));
  b->at = inside;
  memref_store(b, result, slots, TK_VALUES(first));
  return alone;
}

// Each function here takes what has been touched since the last barrier, and returns the same.
static tk_touches place_in(tk_builder *b, MlirBlock block, unsigned free_axes, tk_touches pending);

// What one iteration leaves for the next to wait for. Blocks share only their shared storage.
static tk_touches carried_by(tk_arena *arena, MlirOperation op, tk_touches pending) {
  if (tk_is(op, "scf.if") || tk_is(op, "tk.fetch") || tk_is_thread_loop(op)) return (tk_touches){0};
  if (!tk_is_block_loop(op)) return pending;
  tk_touches shared = {0};
  bool strides = tk_static_trips(op) == TK_DYNAMIC || tk_static_trips(op) > TK_PORTABLE_GRID;
  TK_EACH (touch, pending)
    if (strides && tk_is_alloc_in(tk_definer(touch.memref), "shared"))
      TK_PUSH(arena, shared, touch);
  return shared;
}

static void mark_new_barriers(tk_builder *b, MlirOperation loop, tk_ops old) {
  tk_ops all = tk_collect(b->arena, loop, "tk.barrier");
  int next = 0;
  TK_EACH (barrier, all) {
    if (next < old.count && TK_AT(old, next).ptr == barrier.ptr)
      next++;
    else
      tk_set(barrier, TK_BETWEEN_BLOCKS, mlirUnitAttrGet(b->context));
  }
}

static tk_touches place_inside(tk_builder *b, MlirOperation op, unsigned free_axes,
                               tk_touches before) {
  tk_touches after = before, entering = {0};
  for (int round = 0; round == 0 || (round == 1 && entering.count); round++) {
    tk_touches leaving = {0};
    bool is_stride = round == 1 && tk_is_block_loop(op);
    tk_ops old = is_stride ? tk_collect(b->arena, op, "tk.barrier") : (tk_ops){0};
    for (int region = 0; region < tk_region_count(op); region++) {
      tk_touches own = place_in(b, tk_block(op, region), free_axes, entering);
      if (tk_is(op, "scf.while")) entering = own;
      leaving = merged(b->arena, leaving, own);
    }
    if (is_stride) mark_new_barriers(b, op, old);
    after = merged(b->arena, after, leaving);
    entering = carried_by(b->arena, op, leaving);
  }
  return after;
}

static tk_touches place_in(tk_builder *b, MlirBlock block, unsigned free_axes, tk_touches pending) {
  for (MlirOperation op = tk_first(block); op.ptr; op = tk_next(op)) {
    if (tk_is_atomic(op) && tk_is_used(tk_result(op, 0)) && !tk_is_local(tk_access_of(op).memref))
      op = share_result(b, op, free_axes);
    tk_touches own = merged(b->arena, tk_touches_in(b->arena, op), (tk_touches){0});
    if (conflict(pending, own)) {
      tk_move_before(b, op);
      TK_OP(b, "tk.barrier");
      pending = (tk_touches){0};
    }
    unsigned inner_axes = tk_free_axes_inside(op, free_axes);
    if (tk_is_barrier(op))
      pending = (tk_touches){0};
    else if (inner_axes && tk_region_count(op) && !tk_runs_alone(b->arena, op))
      pending = place_inside(b, op, inner_axes, pending);
    else
      pending = merged(b->arena, pending, own);
  }
  return pending;
}

// What decides how often the op's regions run.
static tk_values controls_of(tk_arena *arena, MlirOperation op) {
  if (tk_is(op, "scf.while")) return (tk_values){0};
  tk_values controls = tk_operands(arena, op, 0);
  if (tk_is(op, "scf.for")) controls.count = 3;
  return controls;
}

static bool check_reached(tk_arena *arena, MlirOperation barrier, MlirOperation kernel) {
  for (MlirOperation op = tk_parent(barrier); op.ptr != kernel.ptr; op = tk_parent(op)) {
    tk_values controls = controls_of(arena, op);
    if (tk_is(op, "scf.while"))
      TK_PUSH(arena, controls, tk_operand(mlirBlockGetTerminator(tk_body(op)), 0));
    TK_EACH (control, controls)
      if (!tk_is_uniform(arena, control, tk_block_of(kernel)))
        return tk_error_with_note(barrier, op, "it depends on this",
                                  "all threads of the block must meet here, but whether they get "
                                  "here may differ among them");
  }
  return true;
}

static bool place_barriers(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  unsigned axes = tk_all_axes(tk_block_of(kernel));
  if (axes && tk_find(kernel, tk_is_block_loop).ptr)
    place_in(b, tk_body(kernel), axes, (tk_touches){0});
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops)
    if (tk_is_collective(op) && !check_reached(b->arena, op, kernel)) return false;
  return true;
}

const tk_pass tk_place_barriers_pass = {.name = "tk-place-barriers",
                                        .summary = "Put barriers between a block's phases",
                                        .on_kernel = place_barriers};
