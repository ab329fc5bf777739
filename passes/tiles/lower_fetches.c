// Does away with tk.fetch and tk.await, for a target that cannot copy in the background. A GPU
// still overlaps a fetch with its loop, by keeping what it loads in registers until the loop's end:
//   await; fetch { S[%s] = A[%a] }; work   =>   R = A[%a]; work; S[%s] = R
#include "base/integers.h"
#include "passes/analysis/values.h"
#include "passes/passes.h"
#include "passes/tiles/unit.h"

enum { MOST_HELD_BYTES = 128 };  // by one thread, for one buffer

// Where a store's data waits, among all that go to its buffer.
typedef struct {
  MlirOperation store;
  int64_t offset;
} held;
typedef TK_LIST(held) helds;

static int data_operand(MlirOperation store) { return tk_is(store, "vector.maskedstore") ? 3 : 0; }

static bool is_store(MlirOperation op) {
  return tk_is(op, "memref.store") || tk_is(op, "vector.store") || tk_is(op, "vector.maskedstore");
}

// Whether running it twice, with its stores in the second run alone, does what running it once
// does.
static bool can_split(tk_arena *arena, MlirOperation fetch) {
  tk_ops ops = tk_collect(arena, fetch, NULL);
  tk_touches touches = tk_touches_in(arena, fetch);
  TK_EACH (op, ops) {
    tk_access access = tk_access_of(op);
    if (access.writes ? !is_store(op)
                      : !access.reads && !tk_is(op, "scf.if") && !tk_has_no_effects(op))
      return false;
    TK_EACH (touch, touches)
      if (access.writes && touch.reads && tk_same(touch.memref, access.memref)) return false;
  }
  return true;
}

// The two sides of a branch share their room. Returns the end of that which is taken.
static int64_t find_room(tk_arena *arena, MlirBlock block, MlirValue buffer, int64_t next,
                         helds *found) {
  TK_EACH_OP (op, block) {
    int64_t start = next;
    for (int side = 0; side < tk_region_count(op); side++)
      next = tk_max(next, find_room(arena, tk_block(op, side), buffer, start, found));
    if (!is_store(op) || !tk_same(tk_access_of(op).memref, buffer)) continue;
    TK_PUSH(arena, *found, (held){op, next});
    next += tk_max(tk_lanes(tk_type(tk_operand(op, data_operand(op)))), 1);
  }
  return next;
}

// `early` and `late` are the same store, in the two runs.
static void hold(tk_builder *b, MlirValue registers, held early, MlirOperation late) {
  MlirValue data = tk_operand(early.store, data_operand(late));
  bool is_vector = tk_lanes(tk_type(data));
  tk_move_before(b, late);
  MlirValue kept = TK_VALUE(b, tk_type(data), is_vector ? "vector.load" : "memref.load",
                            TK_VALUES(registers, arith_index(b, early.offset)));
  mlirOperationSetOperand(late, data_operand(late), kept);
  tk_move_before(b, early.store);
  TK_OP(b, is_vector ? "vector.store" : "memref.store",
        TK_VALUES(data, registers, arith_index(b, early.offset)));
  tk_erase(b, early.store);
}

static void delay_stores(tk_builder *b, MlirOperation kernel, MlirOperation fetch) {
  tk_touches touches = tk_touches_in(b->arena, fetch);
  tk_values buffers = {0};
  TK_EACH (touch, touches)
    if (touch.writes && tk_position(buffers, touch.memref) < 0)
      TK_PUSH(b->arena, buffers, touch.memref);
  tk_map map = {0};
  tk_move_to_end(b, mlirOperationGetBlock(fetch));
  MlirOperation second = tk_clone(b, fetch, &map);
  TK_EACH (buffer, buffers) {
    helds early = {0}, late = {0};
    int64_t count = find_room(b->arena, tk_body(fetch), buffer, 0, &early);
    find_room(b->arena, tk_body(second), buffer, 0, &late);
    MlirType type = tk_memref_type(tk_element_type(buffer), 1, &count, (MlirAttribute){0});
    if (tk_byte_size(type) > MOST_HELD_BYTES) {
      TK_EACH (one, late) tk_erase(b, one.store);
      continue;
    }
    tk_move_to_start(b, tk_body(kernel));
    MlirValue registers = memref_alloca(b, type);
    TK_EACH (one, early) hold(b, registers, one, TK_AT(late, one_at).store);
  }
}

// Such a fetch is followed by work, where one that fills the pipeline is not.
static bool follows_await(MlirOperation fetch) {
  bool follows = false;
  for (MlirOperation op = tk_first(mlirOperationGetBlock(fetch)); op.ptr != fetch.ptr;
       op = tk_next(op))
    if (tk_is(op, "tk.await") || tk_is(op, "tk.fetch")) follows = tk_is(op, "tk.await");
  return follows;
}

// Unrolled, these would have their addresses hoisted out of the main loop, into the registers that
// its accumulators need.
static void keep_loops_rolled(tk_builder *b, MlirOperation fetch) {
  tk_ops loops = tk_collect(b->arena, fetch, "scf.for");
  if (!follows_await(fetch) && tk_is(tk_parent(fetch), "scf.for") && loops.count)
    TK_PUSH(b->arena, loops, tk_parent(fetch));
  TK_EACH (loop, loops)
    tk_set(loop, "loop_annotation",
           tk_parse_attr(b, "#llvm.loop_annotation<unroll = <disable = true>>"));
}

static bool lower_fetches(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  tk_ops fetches = tk_collect(b->arena, kernel, "tk.fetch");
  if (tk_matrix_unit_of(&run->target))
    TK_EACH (fetch, fetches) keep_loops_rolled(b, fetch);
  if (tk_copies_in_background(&run->target)) return true;
  TK_EACH (fetch, fetches)
    if (run->target.backend != TK_CPU && follows_await(fetch) && can_split(b->arena, fetch))
      delay_stores(b, kernel, fetch);
  tk_ops ops = tk_collect_inside_out(b->arena, kernel, NULL);
  TK_EACH (op, ops) {
    if (!tk_is(op, "tk.fetch") && !tk_is(op, "tk.await")) continue;
    tk_move_before(b, op);
    if (tk_is(op, "tk.fetch")) tk_take_block(b, tk_body(op));
    tk_erase(b, op);
  }
  return true;
}

const tk_pass tk_lower_fetches_pass = {
    .name = "tk-lower-fetches",
    .summary = "Lower a pipeline's copies, where they cannot run in the background",
    .needs_llvm = true,
    .on_kernel = lower_fetches};
