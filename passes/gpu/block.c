#include "passes/gpu/block.h"

#include "base/integers.h"
#include "dialect/matrix.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"

bool tk_is_local(MlirValue buffer) {
  return tk_is_alloc_in(tk_definer(buffer), "local") || tk_is(tk_definer(buffer), "memref.alloca");
}

bool tk_is_barrier(MlirOperation op) { return tk_is(op, "tk.barrier") || tk_is(op, "gpu.barrier"); }

static bool touches_outer_local(tk_arena *arena, MlirOperation op, bool writing) {
  tk_touches touches = tk_touches_in(arena, op);
  TK_EACH (touch, touches)
    if (tk_is_local(touch.memref) && !tk_defined_inside(touch.memref, op) &&
        (touch.writes || !writing))
      return true;
  return false;
}

bool tk_is_pinned(tk_arena *arena, MlirOperation thread_loop) {
  return tk_find(thread_loop, tk_is_collective).ptr ||
         (tk_kind(thread_loop) == TK_THREAD_X && tk_find(thread_loop, tk_is_warp_op).ptr) ||
         touches_outer_local(arena, thread_loop, false);
}

int64_t tk_trip_limit(MlirOperation loop) {
  int64_t trips = tk_static_trips(loop);
  return trips == TK_DYNAMIC ? tk_range_of(tk_operand(loop, 0)).high : trips;
}

// As many threads as `wanted` along `axis`, or as many as there is room for. A row along x is a
// multiple of `lanes`.
static void grow(tk_block_shape *block, int axis, int64_t wanted, int64_t total, int lanes) {
  int64_t room = total / (tk_thread_count(*block) / block->size[axis]);
  if (axis == 0) room -= room % lanes, wanted = tk_ceil_div(tk_min(wanted, room), lanes) * lanes;
  if (axis == 2) room = tk_min(room, TK_MAX_BLOCK_DEPTH);
  block->size[axis] = tk_max(block->size[axis], tk_min(wanted, room));
}

static bool require_fit(tk_builder *b, MlirOperation loop, int64_t size) {
  const char *why = "its threads meet, or keep local storage, so it cannot be covered by striding";
  const char *axis = tk_kind_name(tk_kind(loop));
  if (tk_trip_limit(loop) <= size) return true;
  if (tk_static_trips(loop) != TK_DYNAMIC)
    return tk_error(loop, "this %s loop has %lld iterations, and the block has room for %lld; %s",
                    axis, (long long)tk_trip_limit(loop), (long long)size, why);
  MlirValue extent = tk_operand(loop, 0);
  if (!tk_is_host_value(b->arena, extent))
    return tk_error(loop, "the extent of this %s loop must follow from extents and scalars; %s",
                    axis, why);
  const char *message = tk_format(b->arena, "a %s loop has more than %lld iterations; %s", axis,
                                  (long long)size, why);
  cf_assert(b, arith_cmpi_int(b, TK_SLE, extent, size), message);
  return true;
}

bool tk_choose_block(tk_run *run, MlirOperation nest, tk_block_shape *block) {
  tk_arena *arena = run->builder.arena;
  const tk_target *target = &run->target;
  tk_ops loops = tk_collect(arena, nest, "tk.for"), pinned = {0}, others = {0};
  TK_EACH (loop, loops) {
    tk_ops *list = tk_is_thread_loop(loop) && tk_is_pinned(arena, loop) ? &pinned : &others;
    if (tk_is_thread_loop(loop)) TK_PUSH(arena, *list, loop);
  }
  int lanes = tk_find(nest, tk_is_warp_op).ptr ? (int)tk_max(target->warp_threads, 1) : 1;
  *block = (tk_block_shape){{lanes, 1, 1}};
  for (int unbounded = 0; unbounded < 2; unbounded++)
    TK_EACH (loop, pinned)
      if (unbounded == (tk_trip_limit(loop) > target->max_threads))
        grow(block, tk_axis(tk_kind(loop)), tk_trip_limit(loop), target->max_threads, lanes);
  TK_EACH (loop, pinned)
    if (!require_fit(&run->builder, loop, block->size[tk_axis(tk_kind(loop))])) return false;

  // A CPU gains nothing from threads that it must take in turn.
  for (int axis = 0; axis < TK_AXES && target->backend != TK_CPU; axis++)
    TK_EACH (loop, others)
      if (tk_axis(tk_kind(loop)) == axis)
        grow(block, axis, tk_trip_limit(loop),
             tk_trip_limit(loop) > target->max_threads ? target->block_threads
                                                       : target->max_threads,
             lanes);
  return true;
}

bool tk_has_fixed_threads(tk_run *run, MlirOperation loop, tk_block_shape *block) {
  tk_ops loops = tk_collect(run->builder.arena, loop, "tk.for");
  *block = (tk_block_shape){{1, 1, 1}};
  TK_EACH (threads, loops) {
    if (!tk_is_thread_loop(threads)) continue;
    int64_t trips = tk_static_trips(threads), *size = &block->size[tk_axis(tk_kind(threads))];
    if (trips == TK_DYNAMIC || trips > run->target.max_threads) return false;
    *size = tk_max(*size, trips);
  }
  // A portable kernel that is larger may count on being cut to fit its device.
  int most = run->target.warp_threads ? run->target.max_threads : run->target.block_threads;
  return tk_thread_count(*block) <= most && block->size[2] <= TK_MAX_BLOCK_DEPTH &&
         !tk_find(loop, tk_is_warp_op).ptr;
}

tk_block_shape tk_block_of(MlirOperation kernel) {
  MlirAttribute known = tk_attribute(kernel, "known_block_size");
  tk_block_shape block = {{1, 1, 1}};
  for (int axis = 0; known.ptr && axis < TK_AXES; axis++)
    block.size[axis] = mlirDenseI32ArrayGetElement(known, axis);
  return block;
}

unsigned tk_all_axes(tk_block_shape block) {
  unsigned axes = 0;
  for (int axis = 0; axis < TK_AXES; axis++) axes |= (unsigned)(block.size[axis] > 1) << axis;
  return axes;
}

unsigned tk_free_axes_inside(MlirOperation op, unsigned free_axes) {
  return tk_is_thread_loop(op) ? free_axes & ~(1U << tk_axis(tk_kind(op))) : free_axes;
}

bool tk_runs_alone(tk_arena *arena, MlirOperation op) {
  for (int i = 0; i < tk_result_count(op); i++)
    if (tk_is_used(tk_result(op, i))) return false;
  tk_ops inner = tk_collect(arena, op, NULL);
  TK_EACH (inner_op, inner)
    if (tk_is_thread_loop(inner_op) || tk_is_collective(inner_op)) return false;
  return !tk_is_collective(op) && !tk_is_block_loop(op) && !touches_outer_local(arena, op, true);
}

static bool differs_by_thread(MlirOperation op) {
  return tk_is(op, "gpu.thread_id") || tk_is_atomic(op) || tk_is(op, "tk.shuffle") ||
         tk_is_warp_op(op);
}

bool tk_is_uniform(tk_arena *arena, MlirValue value, tk_block_shape block) {
  if (tk_thread_count(block) == 1) return true;
  tk_values sources = tk_sources(arena, value);
  TK_EACH (source, sources) {
    MlirOperation op = tk_definer(source), loop = tk_argument_owner(source);
    if (tk_is_local(source) || (op.ptr && tk_find(op, differs_by_thread).ptr)) return false;
    if (tk_is_thread_loop(loop) && block.size[tk_axis(tk_kind(loop))] > 1) return false;
  }
  return true;
}

static MlirAttribute dimension_attr(tk_builder *b, int axis) {
  return tk_parse_attr(b, tk_format(b->arena, "#gpu<dim %c>", 'x' + axis));
}

MlirValue gpu_index(tk_builder *b, const char *name, int axis, int64_t limit) {
  MlirAttribute bound =
      limit == TK_DYNAMIC ? (MlirAttribute){0} : mlirIntegerAttrGet(b->index_type, limit);
  return TK_VALUE(
      b, b->index_type, name,
      .attributes = TK_ATTRIBUTES({"dimension", dimension_attr(b, axis)}, {"upper_bound", bound}));
}

int tk_gpu_axis(tk_builder *b, MlirOperation op) {
  int axis = 0;
  while (dimension_attr(b, axis).ptr != tk_attribute(op, "dimension").ptr) axis++;
  return axis;
}

MlirValue tk_thread_number(tk_builder *b, tk_block_shape block, unsigned ignored) {
  MlirValue number = arith_index(b, 0);
  for (int axis = TK_AXES - 1; axis >= 0; axis--) {
    number = index_mul(b, number, arith_index(b, block.size[axis]));
    if (block.size[axis] > 1 && !(ignored >> axis & 1))
      number = index_add(b, number, gpu_index(b, "gpu.thread_id", axis, block.size[axis]));
  }
  return number;
}
