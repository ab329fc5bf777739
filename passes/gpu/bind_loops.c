// Sorts a function's code into host and device. Afterwards the host has only loops and branches on
// its own values, allocations, host ops, and ops without effects; all else stands in a nest whose
// outermost loops are bound to blocks, and each such nest is one launch.
//   tk.for %i in %n parallel {...}  =>  tk.for blockIdx.x { tk.for threadIdx.x { guard {...} } }
//   memref.store ...                =>  tk.for %b in 1 blockIdx.x { memref.store ... }
// Only loops that are perfectly nested can form a grid. A parallel or block loop further in runs
// serially, within its block or thread.
#include "dialect/host.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/passes.h"

static bool spans_blocks(MlirOperation op) { return tk_spans_blocks(tk_kind(op)); }

static void serialize_inside(tk_builder *b, MlirOperation op) {
  tk_ops loops = tk_collect(b->arena, op, "tk.for");
  TK_EACH (loop, loops)
    if (spans_blocks(loop)) tk_set_kind(loop, TK_SERIAL);
}

// Whether `op` only reads, and only buffers that nothing in `busy` or after `op` writes. Such a
// load gives the same value wherever it is needed, so each kernel can repeat it.
static bool is_stable_read(tk_arena *arena, MlirOperation op, MlirOperation busy) {
  tk_access access = tk_access_of(op);
  if (tk_is_expectation(op)) return true;
  if (!access.reads || access.writes) return false;
  MlirValue buffer = tk_root_buffer(access.memref);
  if (tk_is(tk_definer(buffer), "tk.alloc") && tk_has(tk_definer(buffer), "space")) return false;
  tk_touches touches = tk_touches_of(arena, buffer);
  TK_EACH (touch, touches) {
    MlirOperation writer = tk_ancestor_in(mlirOperationGetBlock(op), touch.op);
    if (touch.writes && writer.ptr &&
        (writer.ptr == busy.ptr || mlirOperationIsBeforeInBlock(op, writer)))
      return false;
  }
  return true;
}

// The concurrent loop that is the whole of this one's body, apart from what can move inside it.
static MlirOperation next_in_nest(tk_arena *arena, MlirOperation root, MlirOperation loop) {
  MlirOperation next = {0};
  TK_EACH_OP (op, tk_body(loop)) {
    if (tk_has_no_effects(op) || tk_is(op, "tk.alloc") ||
        is_stable_read(arena, op, (MlirOperation){0}))
      continue;
    if (next.ptr || !tk_is_concurrent_loop(op)) return (MlirOperation){0};
    next = op;
  }
  bool rectangular =
      next.ptr && (tk_operand_count(next) == 0 || !tk_defined_inside(tk_operand(next, 0), root));
  return rectangular ? next : (MlirOperation){0};
}

// The perfect nest from `root` down to its last parallel or block loop; empty if there is none.
static tk_ops grid_nest(tk_arena *arena, MlirOperation root) {
  tk_ops nest = {0};
  int count = 0;
  for (MlirOperation loop = root; tk_is_concurrent_loop(loop);
       loop = next_in_nest(arena, root, loop)) {
    TK_PUSH(arena, nest, loop);
    if (spans_blocks(loop)) count = nest.count;
  }
  nest.count = count;
  return nest;
}

static void reopen(tk_builder *b, MlirOperation loop, MlirValue extent, tk_loop_kind kind) {
  b->loc = tk_loc(loop);
  mlirValueReplaceAllUsesOfWith(tk_loop_index(loop), tk_loop_index(tk_for(b, extent, kind)));
}

// One loop over all their iterations, spread over blocks, and over threads if it has none itself.
static void open_parallel(tk_run *run, tk_ops loops, tk_values extents, tk_loop_kind axis,
                          bool has_threads) {
  tk_builder *b = &run->builder;
  MlirValue total = TK_AT(extents, loops.count), index;
  int64_t threads = run->target.block_threads, known;
  if (threads == 1 || has_threads || axis == TK_SERIAL) {
    index = tk_loop_index(tk_for(b, total, axis));
  } else {
    if (tk_is_constant(total, &known) && known > 0 && known < threads) threads = known;
    MlirValue size = arith_index(b, threads);
    MlirValue block = tk_loop_index(tk_for(b, index_ceildiv(b, total, size), axis));
    MlirValue thread = tk_loop_index(tk_for(b, size, TK_THREAD_X));
    index = index_add(b, index_mul(b, block, size), thread);
    scf_if(b, arith_cmpi(b, TK_SLT, index, total), (tk_types){0});
  }
  for (int i = loops.count - 1; i > 0; i--) {
    mlirValueReplaceAllUsesOfWith(tk_loop_index(TK_AT(loops, i)),
                                  index_rem(b, index, TK_AT(extents, i)));
    index = index_div(b, index, TK_AT(extents, i));
  }
  mlirValueReplaceAllUsesOfWith(tk_loop_index(TK_AT(loops, 0)), index);
}

// A core runs the blocks along x in a plain loop, so only the step from one row to the next
// divides.
static void open_rows_of_blocks(tk_run *run, tk_ops loops, tk_values extents) {
  tk_builder *b = &run->builder;
  MlirOperation last = TK_AT(loops, loops.count - 1);
  MlirValue length = TK_AT(extents, loops.count - 1), rows = arith_index(b, 1);
  loops.count--;
  for (int i = 0; i < loops.count; i++) rows = index_mul(b, rows, TK_AT(extents, i));
  TK_AT(extents, loops.count) = rows;
  open_parallel(run, loops, extents, TK_BLOCK_Y, false);
  reopen(b, last, length, TK_BLOCK_X);
}

static bool is_in_order(tk_ops nest) {
  TK_EACH (loop, nest)
    if (!tk_is_block_loop(loop)) return false;
  return true;
}

// Rebuilds the nest as block loops, then the parallel ones, then thread loops.
static void bind_grid(tk_run *run, MlirOperation root) {
  tk_builder *b = &run->builder;
  tk_ops nest = grid_nest(b->arena, root);
  serialize_inside(b, TK_AT(nest, nest.count - 1));
  if (is_in_order(nest)) return;

  tk_move_before(b, root);
  tk_values extents = {0}, parallel_extents = {0};
  tk_ops parallel = {0};
  MlirValue total = arith_index(b, 1);
  unsigned taken = 0;
  TK_EACH (loop, nest) {
    TK_PUSH(b->arena, extents, tk_at_least_zero(b, tk_loop_extent(b, loop)));
    taken |= 1U << tk_kind(loop);
    if (tk_kind(loop) != TK_PARALLEL) continue;
    TK_PUSH(b->arena, parallel, loop);
    TK_PUSH(b->arena, parallel_extents, TK_AT(extents, loop_at));
    total = index_mul(b, total, TK_AT(extents, loop_at));
  }
  TK_PUSH(b->arena, parallel_extents, total);
  tk_loop_kind axis = TK_BLOCK_X;
  while (axis <= TK_BLOCK_Z && (taken >> axis & 1)) axis++;

  TK_EACH (loop, nest)
    if (tk_is_block_loop(loop)) reopen(b, loop, TK_AT(extents, loop_at), tk_kind(loop));
  if (run->target.backend == TK_CPU && parallel.count > 1 && parallel.count == nest.count)
    open_rows_of_blocks(run, parallel, parallel_extents);
  else if (parallel.count)
    open_parallel(run, parallel, parallel_extents, axis <= TK_BLOCK_Z ? axis : TK_SERIAL,
                  tk_find(root, tk_needs_block).ptr);
  TK_EACH (loop, nest)
    if (tk_is_thread_loop(loop)) reopen(b, loop, TK_AT(extents, loop_at), tk_kind(loop));
  // What follows an inner loop of the nest has no effects, and nothing uses it.
  TK_EACH (loop, nest)
    TK_EACH_OP (op, tk_body(loop)) {
      if (loop_at + 1 < nest.count && op.ptr == TK_AT(nest, loop_at + 1).ptr) break;
      tk_take(b, op);
    }
  tk_erase(b, root);
}

static MlirValue carry_out(tk_builder *b, MlirOperation solo, MlirValue value, tk_map *carried);

// Repeats an op without effects at the cursor, or passes its result through memory.
static void carry_op_out(tk_builder *b, MlirOperation solo, MlirValue value, tk_map *carried) {
  MlirOperation op = tk_definer(value);
  if (tk_has_no_effects(op)) {
    tk_values inputs = tk_inputs(b->arena, op);
    TK_EACH (input, inputs) carry_out(b, solo, input, carried);
    tk_clone(b, op, carried);
    return;
  }
  tk_cursor outside = b->at;
  tk_move_before(b, solo);
  MlirValue slot = tk_alloc(b, NULL, tk_type(value), TK_NO_VALUES);
  tk_move_after(b, op);
  memref_store(b, value, slot, TK_NO_VALUES);
  b->at = outside;
  tk_map_value(b, carried, value, memref_load(b, slot, TK_NO_VALUES));
}

static MlirValue carry_out(tk_builder *b, MlirOperation solo, MlirValue value, tk_map *carried) {
  if (tk_defined_inside(value, solo) && !tk_map_get(carried, value.ptr))
    carry_op_out(b, solo, value, carried);
  return tk_mapped(carried, value);
}

// Ends a nest of one block, and makes what it computed available to the code that follows.
static void close_solo(tk_builder *b, MlirOperation *open) {
  MlirOperation solo = *open;
  if (!solo.ptr) return;
  *open = (MlirOperation){0};
  serialize_inside(b, solo);
  tk_move_after(b, solo);
  tk_map carried = {0};
  TK_EACH_OP (op, tk_body(solo))
    for (int i = 0; i < tk_result_count(op); i++) {
      MlirValue value = tk_result(op, i);
      tk_ops users = tk_users(b->arena, value);
      TK_EACH (user, users)
        if (!tk_contains(solo, user))
          tk_replace_uses_inside(value, carry_out(b, solo, value, &carried), user);
    }
}

static bool stays_on_host(tk_arena *arena, MlirOperation op, MlirOperation solo) {
  tk_values inputs = tk_inputs(arena, op);
  TK_EACH (input, inputs)
    if (solo.ptr && tk_defined_inside(input, solo)) return false;
  return tk_has_no_effects(op) || tk_is(op, "tk.alloc") || tk_is(op, "cf.assert") ||
         is_stable_read(arena, op, solo);
}

static bool are_host_values(tk_arena *arena, MlirOperation op) {
  for (int i = 0; i < tk_operand_count(op); i++)
    if (!tk_is_host_value(arena, tk_operand(op, i))) return false;
  return true;
}

static bool launches_kernels(tk_arena *arena, MlirOperation op) {
  bool is_control = tk_kind(op) == TK_SERIAL || tk_kind(op) == TK_UNROLL || tk_is(op, "scf.if") ||
                    (tk_is(op, "scf.for") && !tk_has(op, "unsignedCmp"));
  return is_control && tk_result_count(op) == 0 && tk_find(op, spans_blocks).ptr &&
         are_host_values(arena, op);
}

static bool bind_block(tk_run *run, MlirBlock block) {
  tk_builder *b = &run->builder;
  MlirOperation solo = {0}, terminator = mlirBlockGetTerminator(block);
  TK_EACH_OP (op, block) {
    if (op.ptr == terminator.ptr) break;
    if (tk_is(op, "tk.alloc") && !are_host_values(b->arena, op))
      return tk_error(op, "the size of this temporary must follow from extents and scalars");
    if (stays_on_host(b->arena, op, solo)) {
      if (solo.ptr) mlirOperationMoveBefore(op, solo);
    } else if (grid_nest(b->arena, op).count) {
      close_solo(b, &solo);
      bind_grid(run, op);
    } else if (tk_holds_host_op(op) || launches_kernels(b->arena, op)) {
      close_solo(b, &solo);
      if (tk_kind(op) == TK_UNROLL) tk_set_kind(op, TK_SERIAL);
      for (int region = 0; region < tk_region_count(op); region++)
        if (tk_block(op, region).ptr && !bind_block(run, tk_block(op, region))) return false;
    } else {
      tk_move_before(b, op);
      if (!solo.ptr) solo = tk_for(b, arith_index(b, 1), TK_BLOCK_X);
      tk_move_to_end(b, tk_body(solo));
      tk_take(b, op);
    }
  }
  close_solo(b, &solo);
  return true;
}

static bool is_one_block(MlirOperation loop, MlirBlock within) {
  for (; tk_is_block_loop(loop) && tk_static_trips(loop) == 1; loop = tk_parent(loop))
    if (mlirOperationGetBlock(loop).ptr == within.ptr) return true;
  return false;
}

// Storage that only one block uses moves into that block, where it can be on the chip.
static bool sink_allocation(tk_builder *b, MlirOperation alloc) {
  tk_ops moving = {0};
  MlirOperation home = {0};
  bool one_home = true;
  TK_PUSH(b->arena, moving, alloc);
  TK_EACH (op, moving) {
    tk_ops users = tk_users(b->arena, tk_result(op, 0));
    TK_EACH (user, users) {
      MlirOperation loop = tk_find_around(user, tk_is_block_loop);
      if (!loop.ptr && tk_is_view(user) && tk_result_count(user) == 1) {
        TK_PUSH(b->arena, moving, user);
        continue;
      }
      one_home &= loop.ptr && (!home.ptr || home.ptr == loop.ptr);
      home = loop;
    }
  }
  bool on_chip = tk_has(alloc, "space");
  if (!one_home && on_chip)
    return tk_error(alloc, "%s storage lasts for one block, but this is used by several nests",
                    tk_string_of(alloc, "space"));
  if (!one_home || !home.ptr ||
      (!on_chip && (tk_operand_count(alloc) || !is_one_block(home, mlirOperationGetBlock(alloc)))))
    return true;
  tk_move_to_start(b, tk_body(home));
  TK_EACH (op, moving) tk_take(b, op);
  return true;
}

static bool bind_loops(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (!tk_check_no_stages(b->arena, function)) return false;
  tk_hoist_invariants(b, function);
  if (!bind_block(run, tk_body(function))) return false;
  tk_erase_dead(b, function);
  tk_ops allocs = tk_collect(b->arena, function, "tk.alloc");
  TK_EACH (alloc, allocs)
    if (!tk_find_around(alloc, tk_is_block_loop).ptr && !sink_allocation(b, alloc)) return false;
  return true;
}

const tk_pass tk_bind_loops_pass = {.name = "tk-bind-loops",
                                    .summary = "Put all device code into nests bound to blocks",
                                    .on_function = bind_loops};
