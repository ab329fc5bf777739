// Runs the loops of each scatter in parallel, with a result that depends neither on timing nor on
// the number of threads. Their body has been proved, and is copied as it is.
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/import/sizes.h"
#include "passes/passes.h"
#include "passes/sorts/scatter_nest.h"

tk_values tk_extents_of_axes(const tk_scatter_nest *n, tk_scatter_axes axes) {
  tk_values extents = {0};
  TK_EACH (axis, axes) TK_PUSH(n->b->arena, extents, axis.extent);
  return extents;
}

void tk_loop_over_axes(const tk_scatter_nest *n, tk_scatter_axes axes, tk_loop_kind kind,
                       tk_map *at) {
  TK_EACH (axis, axes)
    tk_map_value(n->b, at, axis.index, tk_loop_index(tk_for(n->b, axis.extent, kind)));
}

void tk_set_axes(const tk_scatter_nest *n, tk_scatter_axes axes, tk_values indices, tk_map *at) {
  TK_EACH (axis, axes) tk_map_value(n->b, at, axis.index, TK_AT(indices, axis_at));
}

static MlirValue index_of_store(const tk_scatter_nest *n, int64_t dimension) {
  return tk_operand(n->store, tk_access_of(n->store).first_index + (int)dimension);
}

MlirValue tk_destination_of(const tk_scatter_nest *n, const tk_map *at) {
  tk_builder *b = n->b;
  MlirType i64 = tk_integer_type(b, 64);
  tk_map map = {0};
  TK_EACH (axis, n->axes)
    if (axis.steers) tk_map_value(b, &map, axis.index, tk_mapped(at, axis.index));
  MlirValue flat = arith_zero(b, i64);
  TK_EACH (d, n->steered) {
    MlirValue extent = tk_convert(b, "arith.index_cast", tk_dim(b, n->output, (int)d), i64);
    MlirValue index = tk_recompute(b, index_of_store(n, d), n->root, &map);
    flat = tk_binary(b, "arith.muli", flat, extent);
    flat = tk_binary(b, "arith.addi", flat, tk_convert(b, "arith.index_cast", index, i64));
  }
  return flat;
}

static bool is_marked(MlirOperation op) {
  return tk_kind(op) == TK_SERIAL && tk_has(op, TK_SCATTER_LOOP);
}

// The one store that the loops make, if they write nothing else; or null.
static MlirOperation find_store(tk_arena *arena, MlirOperation root) {
  tk_touches touches = tk_touches_in(arena, root);
  MlirOperation store = {0};
  TK_EACH (touch, touches) {
    if (!touch.writes) continue;
    if (store.ptr || !tk_is(touch.op, "memref.store") || tk_defined_inside(touch.memref, root))
      return (MlirOperation){0};
    store = touch.op;
  }
  return store;
}

// False if the host could not size a launch for these loops.
static bool find_axes(tk_scatter_nest *n) {
  tk_builder *b = n->b;
  n->has_work = arith_index(b, 1);
  for (MlirOperation loop = n->root;
       is_marked(loop) && (loop.ptr == n->root.ptr || !tk_next(loop).ptr);
       loop = tk_first(n->body)) {
    MlirValue extent = tk_loop_extent(b, loop);
    if (tk_defined_inside(extent, n->root) || !tk_is_host_value(b->arena, extent)) return false;
    extent = tk_at_least_zero(b, extent);
    TK_PUSH(b->arena, n->axes, (tk_scatter_axis){tk_loop_index(loop), extent});
    n->has_work = index_min(b, n->has_work, extent);
    n->body = tk_body(loop);
  }
  return true;
}

// False if the destination cannot be computed apart from the update.
static bool classify_axes(tk_scatter_nest *n) {
  tk_arena *arena = n->b->arena;
  for (int d = 0; d < tk_rank(n->output); d++) {
    MlirValue index = index_of_store(n, d);
    bool is_free = false;
    TK_EACH (axis, n->axes)
      if (tk_same(index, axis.index)) is_free = TK_AT(n->axes, axis_at).is_free = true;
    if (is_free) continue;
    if (tk_defined_inside(index, n->root) && tk_defining_block(index).ptr != n->body.ptr)
      return false;
    TK_PUSH(arena, n->steered, d);
    TK_EACH (axis, n->axes)
      TK_AT(n->axes, axis_at).steers |= tk_depends_on(arena, index, axis.index);
  }
  return true;
}

static void share(tk_run *run, MlirOperation root) {
  tk_builder *b = &run->builder;
  tk_scatter_nest n = {b, root, find_store(b->arena, root),
                       .kind = tk_string_of(root, TK_SCATTER_LOOP)};
  if (!n.store.ptr || tk_find_around(root, tk_is_unordered_loop).ptr) return;
  n.output = tk_access_of(n.store).memref;
  for (MlirValue view = n.output; tk_is_view(tk_definer(view));
       view = tk_operand(tk_definer(view), 0))
    if (tk_may_overlap_itself(b->arena, view)) return;
  tk_move_before(b, root);
  if (!find_axes(&n) || !classify_axes(&n)) return;
  if (run->target.backend == TK_CPU)
    tk_share_scatter_on_cpu(&n);
  else
    tk_share_scatter_on_gpu(&n, &run->target);
  tk_erase(b, root);
}

static bool share_scatters(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_ops loops = tk_collect(b->arena, function, "tk.for"), roots = {0};
  TK_EACH (loop, loops)
    if (is_marked(loop) && !tk_find_around(tk_parent(loop), is_marked).ptr &&
        !tk_enclosing(loop, "tk.compute").ptr)
      TK_PUSH(b->arena, roots, loop);
  if (!roots.count) return true;
  TK_EACH (root, roots) share(run, root);
  loops = tk_collect(b->arena, function, "tk.for");
  TK_EACH (loop, loops) tk_unset(loop, TK_SCATTER_LOOP);
  tk_erase_unused_values(b, function);
  tk_name_stages(b, function);
  return true;
}

const tk_pass tk_share_scatters_pass = {.name = "tk-share-scatters",
                                        .summary = "Run the loops of each scatter in parallel",
                                        .on_function = share_scatters};
