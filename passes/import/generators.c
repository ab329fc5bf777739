// Rewrites the ops that only rearrange a tensor as tensor.generate, which becomes one stage.
#include "passes/import/import.h"

#include <mlir-c/AffineMap.h>

static MlirValue tensor_dim(tk_builder *b, MlirValue tensor, int dimension) {
  int64_t extent = tk_static_extent(tensor, dimension);
  if (extent != TK_DYNAMIC) return arith_index(b, extent);
  return TK_VALUE(b, b->index_type, "tensor.dim", TK_VALUES(tensor, arith_index(b, dimension)));
}

static tk_values tensor_dims(tk_builder *b, MlirValue tensor) {
  tk_values extents = {0};
  for (int d = 0; d < tk_rank(tensor); d++) TK_PUSH(b->arena, extents, tensor_dim(b, tensor, d));
  return extents;
}

MlirValue tensor_extract(tk_builder *b, MlirValue tensor, tk_values indices) {
  return TK_VALUE(b, tk_element_type(tensor), "tensor.extract",
                  tk_join(b, TK_VALUES(tensor), indices));
}

MlirOperation tensor_generate(tk_builder *b, MlirType type, tk_values extents) {
  tk_values dynamic = {0};
  TK_EACH (extent, extents)
    if (mlirShapedTypeIsDynamicDim(type, extent_at)) TK_PUSH(b->arena, dynamic, extent);
  MlirOperation op = TK_OP(b, "tensor.generate", dynamic, TK_TYPES(type), .regions = 1,
                           .blocks = {tk_new_block(b, tk_types_of(b, extents))});
  tk_move_to_start(b, tk_body(op));
  return op;
}

static void finish(tk_builder *b, MlirOperation generate, MlirValue element,
                   MlirOperation replaced) {
  TK_OP(b, "tensor.yield", TK_VALUES(element));
  tk_replace(b, replaced, TK_VALUES(tk_result(generate, 0)));
}

tk_values tk_mixed_values(tk_builder *b, MlirOperation op, const char *name, int *next) {
  tk_values values = {0};
  tk_integers literals = tk_integers_of(b->arena, op, name);
  TK_EACH (literal, literals)
    TK_PUSH(b->arena, values,
            literal == TK_DYNAMIC ? tk_operand(op, (*next)++) : arith_index(b, literal));
  return values;
}

// Upstream would fill the whole, then copy into its middle.
//   tensor.pad %x  =>  tensor.generate { inside ? %x[%i - low] : padding }
static void rewrite_pad(tk_builder *b, MlirOperation pad) {
  MlirValue source = tk_operand(pad, 0), inside = {0};
  int next = 1;
  tk_values low = tk_mixed_values(b, pad, "static_low", &next);
  tk_values high = tk_mixed_values(b, pad, "static_high", &next);
  tk_values sizes = tensor_dims(b, source), extents = {0}, indices = {0};
  TK_EACH (size, sizes)
    TK_PUSH(b->arena, extents,
            index_add(b, index_add(b, size, TK_AT(low, size_at)), TK_AT(high, size_at)));
  MlirOperation padded = tensor_generate(b, tk_type(tk_result(pad, 0)), extents);
  tk_map map = {0};
  for (int d = 0; d < sizes.count; d++) {
    MlirValue axis = tk_argument(tk_body(padded), d), index = index_sub(b, axis, TK_AT(low, d));
    tk_map_value(b, &map, tk_argument(tk_body(pad), d), axis);
    TK_PUSH(b->arena, indices, index);
    if (!tk_is_constant_equal(TK_AT(low, d), 0))
      inside = tk_and(b, inside, arith_cmpi_int(b, TK_SGE, index, 0));
    if (!tk_is_constant_equal(TK_AT(high, d), 0))
      inside = tk_and(b, inside, arith_cmpi(b, TK_SLT, index, TK_AT(sizes, d)));
  }
  if (!inside.ptr) inside = arith_int(b, b->bool_type, 1);
  MlirOperation branch = scf_if(b, inside, TK_TYPES(tk_element_type(source)));
  scf_yield(b, TK_VALUES(tensor_extract(b, source, indices)));
  scf_else(b, branch);
  scf_yield(b, tk_clone_block(b, tk_body(pad), &map));
  tk_move_after(b, branch);
  finish(b, padded, tk_result(branch, 0), pad);
}

// The one dimension of its input that a generic repeats, if it does nothing else; or -1.
static int repeated_dimension(MlirOperation op) {
  if (!tk_is(op, "linalg.generic") || tk_operand_count(op) != 2 || tk_result_count(op) != 1 ||
      !tk_same(tk_operand(tk_last(op), 0), tk_argument(tk_body(op), 0)) ||
      !mlirAffineMapIsIdentity(tk_indexing_map(op, 1)) ||
      !tk_same_type(tk_type(tk_operand(op, 0)), tk_type(tk_operand(op, 1))))
    return -1;
  int found = -1;
  for (int d = 0; d < tk_rank(tk_operand(op, 0)); d++) {
    MlirAffineExpr index = mlirAffineMapGetResult(tk_indexing_map(op, 0), d);
    if (mlirAffineExprIsADim(index) && mlirAffineDimExprGetPosition(index) == d) continue;
    if (found >= 0 || !mlirAffineExprIsAConstant(index) || mlirAffineConstantExprGetValue(index))
      return -1;
    found = d;
  }
  return found;
}

// TOSA broadcasts a dynamic extent if it turns out to be 1.
//   scf.if dim(%x, 0) == 1 { repeat %x to %n } else { %x }  =>  generate %n { %x[is 1 ? 0 : %i] }
static void rewrite_dynamic_broadcast(tk_builder *b, MlirOperation branch) {
  if (tk_result_count(branch) != 1) return;
  MlirOperation repeat = tk_definer(tk_operand(tk_last(branch), 0));
  MlirValue source = tk_operand(mlirBlockGetTerminator(tk_block(branch, 1)), 0);
  MlirOperation test = tk_definer(tk_operand(branch, 0));
  int d = repeated_dimension(repeat);
  if (d < 0 || !tk_same(tk_operand(repeat, 0), source) || !tk_has_no_effects(branch) ||
      !tk_is(test, "arith.cmpi") || tk_integer_of(test, "predicate") != TK_EQ ||
      !tk_is_constant_equal(tk_operand(test, 1), 1) ||
      !tk_is(tk_definer(tk_operand(repeat, 1)), "tensor.empty"))
    return;

  TK_EACH_OP (op, tk_body(branch))
    if (op.ptr != repeat.ptr && tk_next(op).ptr) tk_take(b, op);
  MlirValue is_repeated = tk_operand(branch, 0), own = tensor_dim(b, source, d);
  tk_values extents = tensor_dims(b, source);
  MlirValue wanted = tensor_dim(b, tk_operand(repeat, 1), d);
  // The other branch keeps the extent, and what reads the result says whether that will do.
  TK_AT(extents, d) = arith_select(b, is_repeated, wanted, own);
  MlirOperation result = tensor_generate(b, tk_type(source), extents);
  tk_label_op(result, "linalg.broadcast");
  tk_values indices = tk_arguments(b->arena, tk_body(result), 0);
  TK_AT(indices, d) = arith_select(b, is_repeated, arith_index(b, 0), TK_AT(indices, d));
  finish(b, result, tensor_extract(b, source, indices), branch);
}

// --- linalg.pack and linalg.unpack ---------------------------------------------------------------

typedef struct {
  tk_integers outer, inner;  // the plain tensor's dimension behind each of the packed one's
  tk_values tiles;
} packing;

static packing packing_of(tk_builder *b, MlirOperation op, int rank) {
  packing p = {tk_integers_of(b->arena, op, "outer_dims_perm"),
               tk_integers_of(b->arena, op, "inner_dims_pos")};
  while (p.outer.count < rank) TK_PUSH(b->arena, p.outer, p.outer.count);
  int next = tk_operand_count(op);
  tk_integers literals = tk_integers_of(b->arena, op, "static_inner_tiles");
  TK_EACH (literal, literals) next -= literal == TK_DYNAMIC;
  p.tiles = tk_mixed_values(b, op, "static_inner_tiles", &next);
  return p;
}

static void rewrite_pack(tk_builder *b, MlirOperation op) {
  MlirValue source = tk_operand(op, 0), inside = {0};
  packing p = packing_of(b, op, tk_rank(source));
  bool pads = mlirDenseI32ArrayGetElement(tk_attribute(op, "operandSegmentSizes"), 2);
  tk_values sizes = tensor_dims(b, source), indices = tk_join(b, sizes, TK_NO_VALUES);
  MlirOperation packed =
      tensor_generate(b, tk_type(tk_result(op, 0)), tensor_dims(b, tk_operand(op, 1)));
  TK_EACH (d, p.outer) TK_AT(indices, d) = tk_argument(tk_body(packed), d_at);
  TK_EACH (d, p.inner) {
    MlirValue start = index_mul(b, TK_AT(indices, d), TK_AT(p.tiles, d_at));
    TK_AT(indices, d) = index_add(b, start, tk_argument(tk_body(packed), sizes.count + d_at));
    if (pads) inside = tk_and(b, inside, arith_cmpi(b, TK_SLT, TK_AT(indices, d), TK_AT(sizes, d)));
  }
  MlirOperation branch =
      inside.ptr ? scf_if(b, inside, TK_TYPES(tk_element_type(source))) : (MlirOperation){0};
  MlirValue element = tensor_extract(b, source, indices);
  if (branch.ptr) {
    scf_yield(b, TK_VALUES(element));
    scf_else(b, branch);
    scf_yield(b, TK_VALUES(tk_operand(op, 2)));
    tk_move_after(b, branch);
    element = tk_result(branch, 0);
  }
  finish(b, packed, element, op);
}

static void rewrite_unpack(tk_builder *b, MlirOperation op) {
  MlirValue like = tk_operand(op, 1);
  packing p = packing_of(b, op, tk_rank(like));
  MlirOperation plain = tensor_generate(b, tk_type(like), tensor_dims(b, like));
  tk_values axes = tk_arguments(b->arena, tk_body(plain), 0), indices = {0}, within = {0};
  TK_EACH (d, p.inner) {
    TK_PUSH(b->arena, within, index_rem(b, TK_AT(axes, d), TK_AT(p.tiles, d_at)));
    TK_AT(axes, d) = index_div(b, TK_AT(axes, d), TK_AT(p.tiles, d_at));
  }
  TK_EACH (d, p.outer) TK_PUSH(b->arena, indices, TK_AT(axes, d));
  finish(b, plain, tensor_extract(b, tk_operand(op, 0), tk_join(b, indices, within)), op);
}

void tk_rewrite_as_generators(tk_import *in) {
  tk_builder *b = in->b;
  tk_ops ops = tk_collect_inside_out(b->arena, in->function, NULL);
  TK_EACH (op, ops) {
    if (tk_result_count(op) == 0 || !tk_is_tensor(tk_result(op, 0))) continue;
    tk_move_before(b, op);
    if (tk_is(op, "tensor.pad"))
      rewrite_pad(b, op);
    else if (tk_is(op, "linalg.pack"))
      rewrite_pack(b, op);
    else if (tk_is(op, "linalg.unpack"))
      rewrite_unpack(b, op);
    else if (tk_is(op, "scf.if"))
      rewrite_dynamic_broadcast(b, op);
  }
}
