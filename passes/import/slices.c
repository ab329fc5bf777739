// A slice may drop extents of 1, and only its type says which. Upstream guesses the first ones, so
// where that could be wrong the slice keeps its rank, and a reshape says which go.
//   extract_slice [1, %n, 1] to tensor<1x?>  =>  extract_slice to tensor<1x?x1>;  collapse_shape
#include "passes/import/import.h"

// A dynamic extent may yet be folded to 1.
static bool is_ambiguous(tk_arena *arena, MlirOperation op, MlirValue part) {
  tk_integers sizes = tk_integers_of(arena, op, "static_sizes");
  tk_integers strides = tk_integers_of(arena, op, "static_strides");
  int dropped = sizes.count - tk_rank(part);
  bool may_keep_one = false, drops_first = true;
  for (int d = 0; d < tk_rank(part); d++) {
    may_keep_one |= tk_static_extent(part, d) == 1 || tk_static_extent(part, d) == TK_DYNAMIC;
    drops_first &= tk_static_extent(part, d) == TK_AT(sizes, dropped + d);
  }
  TK_EACH (stride, strides) drops_first &= stride == 1;  // with steps, it loses track of a memref's
  return dropped && may_keep_one && !drops_first;
}

// Each dimension that is dropped joins the next that is kept, or else the last.
static MlirAttribute groups_of(tk_builder *b, tk_integers sizes, MlirValue part) {
  TK_LIST(MlirAttribute) groups = {0}, group = {0};
  TK_EACH (size, sizes) {
    TK_PUSH(b->arena, group, tk_i64_attr(b->context, size_at));
    bool is_last = groups.count == tk_rank(part) - 1;
    if (is_last ? size_at < sizes.count - 1 : size != tk_static_extent(part, groups.count))
      continue;
    TK_PUSH(b->arena, groups, mlirArrayAttrGet(b->context, group.count, group.items));
    group.count = 0;
  }
  return mlirArrayAttrGet(b->context, groups.count, groups.items);
}

static void keep_rank(tk_builder *b, MlirOperation op, MlirValue part) {
  tk_integers sizes = tk_integers_of(b->arena, op, "static_sizes");
  MlirType full =
      mlirRankedTensorTypeGet(sizes.count, sizes.items, tk_element_type(part), (MlirAttribute){0});
  MlirAttribute groups = groups_of(b, sizes, part);
  tk_move_before(b, tk_is(op, "tensor.parallel_insert_slice") ? tk_parent(op) : op);
  if (tk_is(op, "tensor.extract_slice")) {
    MlirOperation slice = tk_emit_like(b, op, tk_operands(b->arena, op, 0), TK_TYPES(full));
    tk_replace(
        b, op,
        TK_VALUES(TK_VALUE(b, tk_type(part), "tensor.collapse_shape", tk_results(b->arena, slice),
                           .attributes = TK_ATTRIBUTES({"reassociation", groups}))));
    return;
  }
  MlirAttribute segments = tk_attribute(op, "operandSegmentSizes");
  int first_size = 2 + mlirDenseI32ArrayGetElement(segments, 2);
  tk_values extents = tk_operands(b->arena, op, first_size);
  extents.count = mlirDenseI32ArrayGetElement(segments, 3);
  mlirOperationSetOperand(
      op, 0,
      TK_VALUE(b, full, "tensor.expand_shape", tk_join(b, TK_VALUES(part), extents),
               .attributes =
                   TK_ATTRIBUTES({"reassociation", groups},
                                 {"static_output_shape", tk_attribute(op, "static_sizes")})));
}

void tk_keep_ranks_of_slices(tk_import *in) {
  tk_ops ops = tk_collect(in->b->arena, in->function, NULL);
  TK_EACH (op, ops) {
    if (!tk_starts_with(tk_name(op), "tensor.") || !tk_has(op, "static_strides")) continue;
    MlirValue part = tk_is(op, "tensor.extract_slice") ? tk_result(op, 0) : tk_operand(op, 0);
    if (is_ambiguous(in->b->arena, op, part)) keep_rank(in->b, op, part);
  }
}
