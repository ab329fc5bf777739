// Has every thread work out a row's result for itself, where one would and the others would wait
// at a barrier to read it from shared memory.
//   %top = tk.alloc : memref<1xf32>             %top = tk.alloc local : memref<1xf32>
//   tk.for %t in 1 threadIdx.x {            =>  store max(parts[0], parts[1]), %top[0]
//     store max(parts[0], parts[1]), %top[0] }
// Outside a loop over threadIdx.x, all threads along x compute, and each writes its own local
// storage. A block with a row for each threadIdx.y has a result for each, and is treated alike.
// Expects flat buffers and bound nests whose temporaries are not yet placed.
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/gpu/block.h"
#include "passes/passes.h"

// The thread loop whose index alone picks the access's element; null if there is just one element.
static bool find_row_loop(tk_arena *arena, MlirOperation access, MlirOperation *rows) {
  tk_access place = tk_access_of(access);
  if (!tk_starts_with(tk_name(access), "memref.") || place.reads == place.writes) return false;
  tk_linear index = tk_linear_of(arena, tk_operand(access, place.first_index));
  int64_t count = tk_static_extent(place.memref, 0);
  *rows = (MlirOperation){0};
  if (count == 1) return true;
  if (index.constant || index.terms.count != 1) return false;
  *rows = tk_argument_owner(TK_AT(index.terms, 0).value);
  return TK_AT(index.terms, 0).coefficient == 1 && tk_is_thread_loop(*rows) &&
         tk_kind(*rows) != TK_THREAD_X && tk_static_trips(*rows) == count;
}

static bool is_same_along_x(tk_arena *arena, MlirValue value) {
  tk_values sources = tk_sources(arena, value);
  TK_EACH (source, sources) {
    MlirOperation op = tk_definer(source);
    if (tk_is_local(source) && !tk_has(op, TK_UNIFORM)) return false;
    if (op.ptr && (tk_find(op, tk_is_atomic).ptr || tk_find(op, tk_is_collective).ptr))
      return false;
  }
  return true;
}

// Whether all threads along x can run the loop's body in place of the first.
static bool can_dissolve(tk_arena *arena, MlirOperation loop) {
  tk_touches touches = tk_touches_in(arena, loop);
  TK_EACH (write, touches)
    TK_EACH (other, touches)
      if (write.writes &&
          (tk_is_local(write.memref) || (other.reads && tk_same(write.memref, other.memref))))
        return false;
  return tk_static_trips(loop) == 1 && !tk_find(loop, tk_is_collective).ptr;
}

// `lone` becomes the loop over one thread along x in which the store stands, if there is one.
static bool can_replicate(tk_arena *arena, MlirOperation store, tk_block_shape block,
                          MlirOperation *lone) {
  MlirValue buffer = tk_operand(store, 1);
  MlirOperation alloc = tk_definer(buffer), rows, others;
  if (!tk_is(alloc, "tk.alloc") || tk_has(alloc, "space") || !tk_is_flat(buffer) ||
      !tk_is_block_loop(tk_parent(alloc)) || !find_row_loop(arena, store, &rows) ||
      !is_same_along_x(arena, tk_operand(store, 0)))
    return false;
  tk_ops users = tk_users(arena, tk_result(alloc, 0));
  TK_EACH (user, users)
    if (user.ptr != store.ptr &&
        (!tk_is(user, "memref.load") || !find_row_loop(arena, user, &others) ||
         tk_kind(others) != tk_kind(rows)))
      return false;
  for (MlirOperation op = tk_parent(store); op.ptr != tk_parent(alloc).ptr; op = tk_parent(op)) {
    if (tk_kind(op) == TK_THREAD_X) *lone = op;
    bool fits = tk_is(op, "scf.if")          ? is_same_along_x(arena, tk_operand(op, 0))
                : tk_kind(op) == TK_THREAD_X ? can_dissolve(arena, op)
                : tk_is_thread_loop(op)
                    ? op.ptr == rows.ptr || block.size[tk_axis(tk_kind(op))] == 1
                    : false;
    if (!fits) return false;
  }
  return true;
}

// A row past the end has no result, yet what depends on that alone may be moved out of its guard.
static void make_local(tk_builder *b, MlirOperation alloc) {
  MlirValue shared = tk_result(alloc, 0);
  tk_ops users = tk_users(b->arena, shared);
  tk_move_before(b, alloc);
  MlirValue zero = arith_index(b, 0);
  MlirValue own = tk_alloc(b, "local", tk_element_type(shared), TK_VALUES(arith_index(b, 1)));
  tk_set(tk_definer(own), TK_UNIFORM, mlirUnitAttrGet(b->context));
  memref_store(b, arith_zero(b, tk_element_type(shared)), own, TK_VALUES(zero));
  TK_EACH (user, users) mlirOperationSetOperand(user, tk_access_of(user).first_index, zero);
  tk_replace(b, alloc, TK_VALUES(own));
}

static void replicate_in(tk_builder *b, MlirOperation loop, tk_block_shape block) {
  tk_ops stores = tk_collect(b->arena, loop, "memref.store");
  TK_EACH (store, stores) {
    MlirOperation lone = {0};
    if (!can_replicate(b->arena, store, block, &lone)) continue;
    make_local(b, tk_definer(tk_operand(store, 1)));
    if (!lone.ptr) continue;
    tk_move_before(b, lone);
    mlirValueReplaceAllUsesOfWith(tk_loop_index(lone), arith_index(b, 0));
    tk_take_block(b, tk_body(lone));
    tk_erase(b, lone);
  }
}

static bool replicate_results(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (run->target.backend == TK_CPU) return true;
  tk_ops loops = tk_collect(b->arena, function, "tk.for"), nests = {0};
  TK_EACH (loop, loops)
    if (tk_is_block_loop(loop) && !tk_find_around(tk_parent(loop), tk_is_unordered_loop).ptr)
      TK_PUSH(b->arena, nests, loop);
  tk_block_shape block;
  TK_EACH (nest, nests)
    if (tk_has_fixed_threads(run, nest, &block) && tk_thread_count(block) > 1)
      replicate_in(b, nest, block);
  return true;
}

const tk_pass tk_replicate_results_pass = {
    .name = "tk-replicate-results",
    .summary = "Have each thread work out its row's results, in place of a barrier",
    .on_function = replicate_results};
