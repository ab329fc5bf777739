// Lowers a kernel's tk ops to what each thread runs. Expects its barriers to be in place.
//   tk.for %b in %n blockIdx.x   =>  scf.for %b = block_id to %n step grid_dim
//   tk.for %t in 48 threadIdx.x  =>  scf.if thread_id < 48, or a loop if the block is smaller
//   a write outside thread loops =>  scf.if thread_id == 0
//   tk.barrier, tk.shuffle       =>  gpu.barrier, gpu.shuffle
// Every thread must reach those two, so around them the guard goes on each op instead.
#include "base/integers.h"
#include "dialect/warpgroups.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/gpu/lowering.h"
#include "passes/gpu/shuffle.h"
#include "passes/passes.h"

#include <tk/abi.h>

typedef struct {
  tk_builder *b;
  tk_block_shape block;
} lowering;

// Who runs a piece of code: the threads that are `active` (null for all), and which axes are free.
typedef struct {
  MlirValue active;
  unsigned free_axes;
} audience;

static void lower_block(lowering *l, MlirBlock block, audience who);

static MlirValue first_along(lowering *l, unsigned axes) {
  if (!axes) return (MlirValue){0};
  return arith_cmpi_int(l->b, TK_EQ, tk_thread_number(l->b, l->block, ~axes), 0);
}

static void inline_loop(tk_builder *b, MlirOperation loop, MlirValue index) {
  mlirValueReplaceAllUsesOfWith(tk_loop_index(loop), index);
  tk_take_block(b, tk_body(loop));
  tk_erase(b, loop);
}

static void lower_block_loop(lowering *l, MlirOperation loop) {
  tk_builder *b = l->b;
  int axis = tk_axis(tk_kind(loop));
  int64_t trips = tk_static_trips(loop);
  tk_move_before(b, loop);
  if (trips != TK_DYNAMIC && trips <= TK_PORTABLE_GRID) {
    inline_loop(b, loop, trips > 1 ? gpu_index(b, "gpu.block_id", axis, trips) : arith_index(b, 0));
    return;
  }
  if (tk_has(loop, TK_RESIDENT)) {
    inline_loop(b, loop, gpu_index(b, "gpu.block_id", axis, TK_DYNAMIC));
    return;
  }
  MlirAttribute covered = tk_attribute(loop, TK_COVERED);
  MlirValue first = gpu_index(b, "gpu.block_id", axis, TK_DYNAMIC);
  MlirOperation strided =
      tk_lower_to_scf(b, loop, first, gpu_index(b, "gpu.grid_dim", axis, TK_DYNAMIC));
  if (covered.ptr) tk_set(strided, TK_COVERED, covered);
}

static void lower_thread_loop(lowering *l, MlirOperation loop, audience who, bool meets) {
  tk_builder *b = l->b;
  int axis = tk_axis(tk_kind(loop));
  int64_t size = l->block.size[axis];
  tk_move_before(b, loop);
  MlirValue extent = tk_loop_extent(b, loop), step = arith_index(b, size);
  MlirValue thread = size > 1 ? gpu_index(b, "gpu.thread_id", axis, size) : arith_index(b, 0);
  bool exact = tk_static_trips(loop) == size;
  bool one_round = tk_range_of(extent).high <= size;
  if (!meets) {
    lower_block(l, tk_body(loop), who);
    tk_move_before(b, loop);
    if (!one_round) {
      tk_lower_to_scf(b, loop, thread, step);
      return;
    }
    if (!exact) scf_if(b, arith_cmpi(b, TK_SLT, thread, extent), (tk_types){0});
    inline_loop(b, loop, thread);
    return;
  }
  // All threads run the same rounds, and each round has a thread that is active.
  MlirValue index = thread;
  if (!one_round || tk_static_trips(loop) == TK_DYNAMIC) {
    MlirOperation rounds = scf_for(b, arith_index(b, 0), extent, step, TK_NO_VALUES);
    index = index_add(b, tk_loop_index(rounds), thread);
    tk_take(b, loop);
    tk_move_before(b, loop);
  }
  if (!exact) who.active = tk_and(b, who.active, arith_cmpi(b, TK_SLT, index, extent));
  lower_block(l, tk_body(loop), who);
  tk_move_before(b, loop);
  inline_loop(b, loop, index);
}

static bool writes_shared_memory(tk_arena *arena, MlirOperation op) {
  tk_touches touches = tk_touches_in(arena, op);
  TK_EACH (touch, touches)
    if (touch.writes && !tk_is_local(touch.memref)) return true;
  return false;
}

// Idle threads may run what is harmless. They must run what decides whether they reach a barrier.
static bool is_for_everyone(lowering *l, MlirOperation op) {
  if (tk_is(op, "tk.alloc") || (tk_region_count(op) == 0 && tk_has_no_effects(op))) return true;
  if (tk_result_count(op) == 0 || writes_shared_memory(l->b->arena, op)) return false;
  return tk_is_uniform(l->b->arena, tk_result(op, 0), l->block);
}

static void lower_op(lowering *l, MlirOperation op, audience who) {
  tk_builder *b = l->b;
  if (tk_is_collective(op)) return;
  bool meets = tk_find(op, tk_is_collective).ptr;
  who.free_axes = tk_free_axes_inside(op, who.free_axes);
  if (!meets) {
    tk_move_before(b, op);
    MlirValue condition = who.active.ptr && !is_for_everyone(l, op) ? who.active : (MlirValue){0};
    who.active = (MlirValue){0};
    if (who.free_axes && writes_shared_memory(b->arena, op) && tk_runs_alone(b->arena, op)) {
      condition = tk_and(b, condition, first_along(l, who.free_axes));
      who.free_axes = 0;
    }
    if (condition.ptr) scf_guard(b, op, condition);
  }
  if (tk_is_thread_loop(op)) {
    lower_thread_loop(l, op, who, meets);
    return;
  }
  for (int region = 0; region < tk_region_count(op); region++)
    lower_block(l, tk_block(op, region), who);
  tk_move_before(b, op);
  if (tk_is_block_loop(op)) {
    lower_block_loop(l, op);
  } else if (tk_is(op, "tk.for")) {
    MlirValue zero = arith_index(b, 0);
    tk_lower_to_scf(b, op, zero, arith_index(b, 1));
  }
}

static void lower_block(lowering *l, MlirBlock block, audience who) {
  TK_EACH_OP (op, block) lower_op(l, op, who);
}

// Storage is declared once, at the kernel's start.
static bool lower_storage(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  int64_t shared_bytes = 0, local_bytes = 0;
  tk_ops allocs = tk_collect(b->arena, kernel, "tk.alloc");
  TK_EACH (alloc, allocs) {
    MlirValue old = tk_result(alloc, 0);
    if (!tk_has(alloc, "space") || !tk_is_flat(old))
      return tk_error(alloc, "a kernel's storage must be flat and placed; run --tk-flatten and "
                             "--tk-place-temporaries");
    bool shared = tk_is_alloc_in(alloc, "shared");
    int64_t count = tk_max(tk_static_extent(old, 0), 1),
            *used = shared ? &shared_bytes : &local_bytes;
    int64_t limit = shared ? run->target.shared_bytes : run->target.local_bytes;
    *used = tk_saturating_add(*used, shared ? tk_shared_size(old) : tk_byte_size(tk_type(old)));
    if (*used > limit)
      return tk_error(alloc, "this brings the kernel's %s storage to %lld bytes; %s allows %lld",
                      shared ? "shared" : "local", (long long)*used,
                      tk_target_name(b->arena, &run->target), (long long)limit);
    MlirType element = tk_element_type(old);
    tk_move_to_start(b, tk_body(kernel));
    b->loc = tk_loc(alloc);
    MlirValue storage =
        shared ? tk_add_shared_storage(b, kernel, element, count)
               : memref_alloca(b, tk_memref_type(element, 1, &count, (MlirAttribute){0}));
    tk_replace(b, alloc, TK_VALUES(storage));
  }
  return true;
}

// A thread has no one to meet in a block of one, or to exchange with in a group of one.
static bool drop_lone_meetings(lowering *l, MlirOperation kernel) {
  int64_t threads = tk_thread_count(l->block);
  tk_ops ops = tk_collect(l->b->arena, kernel, NULL);
  TK_EACH (op, ops) {
    if (tk_is(op, "tk.shuffle")) {
      int64_t width = tk_integer_of(op, "width");
      if (threads % width)
        return tk_error(op,
                        "a shuffle's width must divide the block, and %lld does not divide %lld",
                        (long long)width, (long long)threads);
      if (width == 1) tk_replace(l->b, op, TK_VALUES(tk_operand(op, 0)));
    } else if (tk_is(op, "tk.barrier") && threads == 1) {
      tk_erase(l->b, op);
    }
  }
  return true;
}

static void lower_shuffle(tk_builder *b, MlirOperation op) {
  MlirValue value = tk_operand(op, 0), lane = tk_operand(op, 1);
  MlirType scalar = tk_scalar_type(tk_type(value));
  if (mlirTypeIsAIndex(scalar))
    value = tk_convert(b, "arith.index_cast", value, tk_integer_type(b, 64));
  MlirValue width = arith_int(b, tk_type(lane), tk_integer_of(op, "width"));
  value = gpu_shuffle(b, tk_string_of(op, "mode"), value, lane, width);
  tk_replace(b, op, TK_VALUES(tk_convert(b, "arith.index_cast", value, scalar)));
}

static void lower_meetings(tk_builder *b, MlirOperation kernel) {
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops) {
    if (!tk_is_collective(op)) continue;
    tk_move_before(b, op);
    if (tk_is(op, "tk.shuffle")) {
      lower_shuffle(b, op);
    } else {
      TK_OP(b, "gpu.barrier",
            .attributes = TK_ATTRIBUTES({TK_BETWEEN_BLOCKS, tk_attribute(op, TK_BETWEEN_BLOCKS)}));
      tk_erase(b, op);
    }
  }
}

static bool lower_threads(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  if (!tk_find(kernel, tk_is_block_loop).ptr) return true;
  lowering l = {b, tk_block_of(kernel)};
  if (!drop_lone_meetings(&l, kernel)) return false;
  lower_block(&l, tk_body(kernel), (audience){{0}, tk_all_axes(l.block)});
  lower_meetings(b, kernel);
  return lower_storage(run, kernel);
}

const tk_pass tk_lower_threads_pass = {.name = "tk-lower-threads",
                                       .summary =
                                           "Lower a kernel's loops and storage to gpu and scf",
                                       .on_kernel = lower_threads};
