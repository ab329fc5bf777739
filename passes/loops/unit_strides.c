// A parameter whose type leaves its last stride open is mostly a slice, in which that stride is 1.
// So each of a CPU's nests whose lanes step by such strides gets one copy for when all of them are.
//   nest  =>  if %stride_of_K == 1 && %stride_of_V == 1 { nest } else { nest }
// --tk-simplify then puts the 1 in, and the lanes are adjacent. Expects flat buffers and bound
// nests.
#include "passes/analysis/values.h"
#include "passes/passes.h"

#define SEEN "strides_tested"  // on a nest that this pass has copied

static bool is_open_last_stride(MlirValue value) {
  MlirOperation layout = tk_definer(value);
  if (!tk_is(layout, "memref.extract_strided_metadata")) return false;
  MlirValue memref = tk_operand(layout, 0);
  int rank = tk_rank(memref);
  if (rank == 0 || tk_is_packed(tk_type(memref)) ||
      !tk_same(value, tk_result(layout, tk_result_count(layout) - 1)))
    return false;
  MlirAttribute strides = mlirMemRefTypeGetLayout(tk_type(memref));
  return mlirAttributeIsAStridedLayout(strides) &&
         mlirStridedLayoutAttrGetStride(strides, rank - 1) == TK_DYNAMIC;
}

static void add_strides(tk_arena *arena, tk_values *strides, MlirOperation access) {
  MlirOperation lanes = tk_find_around(access, tk_is_vectorized_loop);
  if (!lanes.ptr || !tk_is_flat(tk_access_of(access).memref)) return;
  tk_values sources = tk_sources(arena, tk_operand(access, tk_access_of(access).first_index));
  if (tk_position(sources, tk_loop_index(lanes)) < 0) return;
  TK_EACH (source, sources)
    if (is_open_last_stride(source) && tk_position(*strides, source) < 0)
      TK_PUSH(arena, *strides, source);
}

static void copy_nest(tk_builder *b, MlirOperation nest) {
  tk_values strides = {0};
  tk_ops ops = tk_collect(b->arena, nest, NULL);
  TK_EACH (op, ops)
    if (tk_access_of(op).memref.ptr) add_strides(b->arena, &strides, op);
  tk_move_before(b, nest);
  MlirValue are_ones = {0};
  TK_EACH (stride, strides)
    if (!tk_defined_inside(stride, nest))
      are_ones = tk_and(b, are_ones, arith_cmpi_int(b, TK_EQ, stride, 1));
  if (!are_ones.ptr) return;
  tk_set(nest, SEEN, mlirUnitAttrGet(b->context));
  MlirOperation branch = scf_if(b, are_ones, (tk_types){0});
  tk_clone(b, nest, &(tk_map){0});
  scf_else(b, branch);
  tk_take(b, nest);
}

static bool reads_layout(MlirOperation op) { return tk_is(op, "memref.extract_strided_metadata"); }

static bool unit_strides(tk_run *run, MlirOperation function) {
  if (run->target.backend != TK_CPU || !tk_find(function, reads_layout).ptr) return true;
  tk_ops loops = tk_collect(run->builder.arena, function, "tk.for");
  TK_EACH (loop, loops)
    if (tk_is_block_loop(loop) && !tk_find_around(tk_parent(loop), tk_is_unordered_loop).ptr &&
        !tk_has(loop, SEEN))
      copy_nest(&run->builder, loop);
  return true;
}

const tk_pass tk_unit_strides_pass = {
    .name = "tk-unit-strides",
    .summary = "Copy each of a CPU's nests for the calls in which the last strides are 1",
    .on_function = unit_strides};
