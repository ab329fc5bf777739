// A memref.collapse_shape has one stride for each group of dimensions, so a group may have no gaps.
// Where the type does not show that, the call checks it.
//   collapse %A : memref<?x?xf32, strided<[?, 1]>>  =>  cf.assert stride 0 == extent 1
#include "passes/analysis/describe.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/signature.h"
#include "passes/import/import.h"

#define CHECKED "gaps_checked"

// Whether a dimension of a slice of a row-major memref steps over just the one that follows it.
static bool slices_whole_rows(tk_arena *arena, MlirValue view, int outer) {
  MlirOperation op = tk_definer(view);
  if (!tk_is(op, "memref.subview") || !tk_is_packed(tk_type(tk_operand(op, 0)))) return false;
  tk_slice slice = tk_slice_of(arena, op);
  tk_extent one = {.constant = 1, .dimension = -1};
  int d = tk_subview_source_dimension(arena, op, outer);
  return tk_subview_source_dimension(arena, op, outer + 1) == d + 1 &&
         tk_same_extent(TK_AT(slice.strides, d), one) &&
         tk_same_extent(TK_AT(slice.strides, d + 1), one) &&
         tk_same_extent(tk_extent_of(arena, view, outer + 1),
                        tk_extent_of(arena, tk_operand(op, 0), d + 1));
}

static bool may_have_gaps(tk_arena *arena, MlirOperation collapse, int first, int last) {
  MlirValue source = tk_operand(collapse, 0);
  tk_integers strides;
  int64_t offset;
  if (!tk_strides_of(arena, tk_type(source), &strides, &offset)) return false;  // tk-check refuses
  int long_dimensions = 0;
  bool is_static = true, has_whole_rows = true;
  for (int d = first; d <= last; d++) {
    long_dimensions += tk_static_extent(source, d) != 1;
    is_static &= TK_AT(strides, d) != TK_DYNAMIC && tk_static_extent(source, d) != TK_DYNAMIC;
    has_whole_rows &= d == last || slices_whole_rows(arena, source, d);
  }
  return long_dimensions > 1 && !is_static && !has_whole_rows;  // the verifier checks static ones
}

// The results of `layout` are a base, an offset, the extents and the strides. A dimension of extent
// 1 may have any stride.
static MlirValue emit_has_no_gaps(tk_builder *b, MlirOperation layout, int first, int last) {
  int rank = tk_rank(tk_operand(layout, 0));
  MlirValue fits = arith_int(b, b->bool_type, 1), count = arith_index(b, 1);
  MlirValue span = arith_index(b, 0);
  for (int d = last; d >= first; d--) {
    MlirValue extent = tk_result(layout, 2 + d), stride = tk_result(layout, 2 + rank + d);
    MlirValue is_unit = arith_cmpi_int(b, TK_EQ, extent, 1);
    MlirValue is_free = tk_binary(b, "arith.ori", is_unit, arith_cmpi_int(b, TK_EQ, count, 1));
    fits = tk_and(b, fits, tk_binary(b, "arith.ori", is_free, arith_cmpi(b, TK_EQ, stride, span)));
    span = arith_select(b, is_unit, span, index_mul(b, stride, extent));
    count = index_mul(b, count, extent);
  }
  return fits;
}

static MlirOperation emit_layout(tk_builder *b, MlirValue memref) {
  tk_types results = {0};
  TK_PUSH(b->arena, results, tk_memref_type(tk_element_type(memref), 0, NULL, (MlirAttribute){0}));
  for (int i = 0; i < 1 + 2 * tk_rank(memref); i++) TK_PUSH(b->arena, results, b->index_type);
  return TK_OP(b, "memref.extract_strided_metadata", TK_VALUES(memref), results);
}

static void check_collapse(tk_builder *b, MlirOperation op) {
  MlirValue source = tk_operand(op, 0), fits = {0};
  MlirOperation layout = {0};
  tk_move_before(b, op);
  for (int last = 0, first = 0; last < tk_rank(source); last++) {
    if (last + 1 < tk_rank(source) && tk_reshape_group(op, last + 1) == tk_reshape_group(op, last))
      continue;
    if (may_have_gaps(b->arena, op, first, last)) {
      if (!layout.ptr) layout = emit_layout(b, source);
      fits = tk_and(b, fits, emit_has_no_gaps(b, layout, first, last));
    }
    first = last + 1;
  }
  if (!fits.ptr) return;
  for (int d = 0; d < tk_rank(source); d++)
    fits = tk_binary(b, "arith.ori", fits, arith_cmpi_int(b, TK_SLE, tk_result(layout, 2 + d), 0));
  cf_assert(b, fits,
            tk_format(b->arena,
                      "the memref.collapse_shape at %s joins dimensions whose strides leave gaps",
                      tk_line_of(b->arena, op)));
  tk_set(op, CHECKED, mlirUnitAttrGet(b->context));
}

void tk_check_collapses(tk_builder *b, MlirOperation function) {
  tk_ops collapses = tk_collect(b->arena, function, "memref.collapse_shape");
  TK_EACH (op, collapses) {
    MlirType type = tk_type(tk_operand(op, 0));
    if (!tk_has(op, CHECKED) && !tk_is_packed(type) && !mlirMemRefTypeGetMemorySpace(type).ptr)
      check_collapse(b, op);
  }
}
