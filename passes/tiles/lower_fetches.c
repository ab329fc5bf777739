// Overlaps a pipeline's copies with its loop, where they cannot run in the background: on a target
// without cp.async, or if they compute. What they load waits in registers until the loop's end:
//   await; fetch { S[%s] = f(A[%a]) }; work   =>   R = A[%a]; work; S[%s] = f(R)
// Where nothing runs in the background, tk.fetch and tk.await then go.
#include "base/integers.h"
#include "passes/analysis/values.h"
#include "passes/gpu/block.h"
#include "passes/gpu/lowering.h"
#include "passes/passes.h"
#include "passes/tiles/plain_copies.h"
#include "passes/tiles/unit.h"

enum {
  MOST_HELD_BYTES = 256,  // by one thread
  MOST_UNROLLED = 2000,   // ops, besides those on indices
};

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
    if (access.writes && tk_is_local(access.memref)) return false;  // it has been split already
    TK_EACH (touch, touches)
      if (access.writes && touch.reads && tk_same(touch.memref, access.memref)) return false;
  }
  return true;
}

static bool is_parameter(MlirValue buffer) {
  buffer = tk_root_buffer(buffer);
  MlirOperation kernel = tk_argument_owner(buffer);
  return tk_is(kernel, "gpu.func") &&
         mlirBlockArgumentGetArgNumber(buffer) < tk_parameter_count(kernel);
}

static bool stays_in_fetch(tk_run *run, MlirOperation store) {
  tk_move_before(&run->builder, store);
  return tk_copies_in_background(&run->target) &&
         tk_is_plain_copy(&run->builder, store, is_parameter);
}

// A load from device memory, perhaps under guards that give a constant instead.
static bool is_loaded(MlirValue value) {
  MlirOperation op = tk_definer(value);
  if (!tk_is(op, "scf.if")) return tk_access_of(op).reads && is_parameter(tk_access_of(op).memref);
  return tk_result_count(op) == 1 && is_loaded(tk_yielded_by_side(value, 0)) &&
         tk_is(tk_definer(tk_yielded_by_side(value, 1)), "arith.constant") &&
         tk_find(op, is_store).ptr == NULL;
}

// Registers for a value of one type, and the loads that use them.
typedef struct {
  MlirType type;
  MlirValue registers;
  tk_ops loads;
} slot;

typedef struct {
  tk_arena *arena;
  MlirOperation fetch;
  TK_LIST(slot) slots;
  tk_map seen, held;  // values; and the ops that give those which wait in registers
} holder;

static void find_loads(holder *h, MlirValue value) {
  MlirOperation op = tk_definer(value);
  if (!op.ptr || !tk_contains(h->fetch, op) || tk_map_get(&h->seen, value.ptr)) return;
  tk_map_put(h->arena, &h->seen, value.ptr, value.ptr);
  if (is_loaded(value)) {
    tk_map_put(h->arena, &h->held, op.ptr, op.ptr);
    return;
  }
  for (int i = 0; i < tk_operand_count(op); i++) find_loads(h, tk_operand(op, i));
  for (int side = 0; side < 2 && tk_is(op, "scf.if"); side++)
    find_loads(h, tk_yielded_by_side(value, side));
}

// The two sides of a branch share their registers.
static int64_t held_bytes(const holder *h, MlirBlock block) {
  int64_t bytes = 0;
  TK_EACH_OP (op, block) {
    int64_t most =
        tk_map_get(&h->held, op.ptr) ? tk_max(tk_byte_size(tk_type(tk_result(op, 0))), 4) : 0;
    for (int side = 0; side < tk_region_count(op); side++)
      most = tk_max(most, held_bytes(h, tk_block(op, side)));
    bytes += most;
  }
  return bytes;
}

// Besides the test that there is anything left to fetch.
static bool has_own_guard(MlirOperation op, MlirOperation fetch) {
  return tk_parent(op).ptr != fetch.ptr && tk_parent(tk_parent(op)).ptr != fetch.ptr;
}

static bool exclude_each_other(MlirOperation x, MlirOperation y) {
  while (!tk_contains(tk_parent(x), y)) x = tk_parent(x);
  return !tk_ancestor_in(mlirOperationGetBlock(x), y).ptr;
}

static void store_held(tk_builder *b, MlirValue data, MlirValue registers) {
  MlirValue first = arith_index(b, 0);
  TK_OP(b, tk_lanes(tk_type(data)) ? "vector.store" : "memref.store",
        TK_VALUES(data, registers, first));
}

// Where a load's guard fails, its registers would seem to hold the last iteration's data, and each
// load would wait for those before it. So they are cleared first.
static slot *slot_for(tk_builder *b, holder *h, MlirOperation load) {
  MlirType type = tk_type(tk_result(load, 0));
  TK_EACH (known, h->slots) {
    bool is_free = tk_same_type(known.type, type);
    TK_EACH (other, known.loads) is_free = is_free && exclude_each_other(load, other);
    if (is_free) return &TK_AT(h->slots, known_at);
  }
  int64_t count = tk_max(tk_lanes(type), 1);
  tk_move_to_start(b, tk_body(tk_enclosing(h->fetch, "gpu.func")));
  MlirValue registers =
      memref_alloca(b, tk_memref_type(tk_scalar_type(type), 1, &count, (MlirAttribute){0}));
  tk_move_to_start(b, tk_body(h->fetch));
  if (has_own_guard(load, h->fetch)) store_held(b, arith_zero(b, type), registers);
  TK_PUSH(b->arena, h->slots, (slot){type, registers});
  return &TK_AT(h->slots, h->slots.count - 1);
}

// `early` and `late` are the same load, in the two runs.
static void hold(tk_builder *b, holder *h, MlirOperation early, MlirOperation late) {
  slot *own = slot_for(b, h, early);
  TK_PUSH(b->arena, own->loads, early);
  tk_move_after(b, early);
  store_held(b, tk_result(early, 0), own->registers);
  tk_move_before(b, late);
  MlirValue first = arith_index(b, 0);
  MlirValue kept = TK_VALUE(b, own->type, tk_lanes(own->type) ? "vector.load" : "memref.load",
                            TK_VALUES(own->registers, first));
  tk_replace(b, late, TK_VALUES(kept));
}

static void delay_stores(tk_run *run, MlirOperation fetch) {
  tk_builder *b = &run->builder;
  holder h = {b->arena, fetch};
  tk_map delayed = {0};
  tk_ops stores = tk_collect(b->arena, fetch, NULL);
  TK_EACH (op, stores) {
    if (!is_store(op) || stays_in_fetch(run, op)) continue;
    tk_map_put(b->arena, &delayed, op.ptr, op.ptr);
    for (MlirOperation user = op; user.ptr != fetch.ptr; user = tk_parent(user))
      for (int i = 0; i < tk_operand_count(user); i++) find_loads(&h, tk_operand(user, i));
  }
  int64_t bytes = held_bytes(&h, tk_body(fetch));
  if (bytes == 0 || bytes > MOST_HELD_BYTES) return;

  tk_move_to_end(b, mlirOperationGetBlock(fetch));
  MlirOperation second = tk_clone(b, fetch, &(tk_map){0});
  tk_ops early = tk_collect(b->arena, fetch, NULL), late = tk_collect(b->arena, second, NULL);
  TK_EACH (op, early) {
    if (tk_map_get(&h.held, op.ptr))
      hold(b, &h, op, TK_AT(late, op_at));
    else if (is_store(op))
      tk_erase(b, tk_map_get(&delayed, op.ptr) ? op : TK_AT(late, op_at));
  }
  tk_move_before(b, second);
  tk_take_block(b, tk_body(second));
  tk_erase(b, second);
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

static int64_t count_work(tk_arena *arena, MlirOperation loop) {
  tk_ops ops = tk_collect(arena, loop, NULL);
  int64_t count = 0;
  TK_EACH (op, ops) count += tk_result_count(op) && !tk_is_index(tk_result(op, 0));
  return count;
}

// A short loop within a slice is left to LLVM to unroll, which costs far less than doing so here.
// It does not pay beside a copy that has to stay a loop.
static void ask_to_unroll_work(tk_builder *b, MlirOperation fetch) {
  if (!follows_await(fetch) || tk_collect(b->arena, fetch, "scf.for").count) return;
  for (MlirOperation op = tk_next(fetch); op.ptr; op = tk_next(op)) {
    int64_t first, end;
    if (!tk_is(op, "scf.for") || !tk_is_constant(tk_operand(op, 0), &first) ||
        !tk_is_constant(tk_operand(op, 1), &end) || first < 0 || end > MOST_UNROLLED ||
        tk_collect(b->arena, op, "scf.for").count)
      continue;
    if ((end - first) * count_work(b->arena, op) <= MOST_UNROLLED)
      tk_set(op, "loop_annotation",
             tk_parse_attr(b, "#llvm.loop_annotation<unroll = <full = true>>"));
  }
}

static bool lower_fetches(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  tk_ops fetches = tk_collect(b->arena, kernel, "tk.fetch");
  TK_EACH (fetch, fetches) {
    if (run->target.backend == TK_CUDA || run->target.backend == TK_ROCM) {
      keep_loops_rolled(b, fetch);
      ask_to_unroll_work(b, fetch);
    }
    if (run->target.backend != TK_CPU && follows_await(fetch) && can_split(b->arena, fetch))
      delay_stores(run, fetch);
  }
  if (tk_copies_in_background(&run->target)) return true;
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
