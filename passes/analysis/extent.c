#include "passes/analysis/extent.h"

#include "passes/analysis/size_index.h"

static tk_extent constant_extent(int64_t constant) { return (tk_extent){constant, {0}, -1}; }

tk_shape tk_parameter_shape(tk_arena *arena, MlirOperation function, int parameter) {
  tk_shape given = tk_parsed_shape(arena, tk_argument_attribute(function, parameter, "tk.shape"));
  tk_shape shape = {0};
  TK_EACH (expression, given) TK_PUSH(arena, shape, expression);
  MlirValue argument = tk_argument(tk_body(function), parameter);
  while (tk_is_memref(argument) && shape.count < tk_rank(argument))
    TK_PUSH(arena, shape, (tk_expression){.text = "_"});
  return shape;
}

bool tk_find_size(tk_arena *arena, MlirOperation function, const char *size, tk_extent *extent) {
  const tk_size_place *place = tk_place_of_size(arena, function, size);
  *extent = (tk_extent){0};
  if (!place) return false;
  MlirValue parameter = tk_argument(tk_body(function), place->parameter);
  *extent = place->is_static ? constant_extent(tk_static_extent(parameter, place->dimension))
                             : (tk_extent){0, parameter, place->dimension};
  return true;
}

static tk_extent extent_of_parameter(tk_arena *arena, MlirValue memref, int dimension) {
  MlirOperation function = tk_argument_owner(memref);
  int parameter = (int)mlirBlockArgumentGetArgNumber(memref);
  tk_shape shape = tk_parameter_shape(arena, function, parameter);
  tk_expression own = TK_AT(shape, dimension);
  tk_extent found = {0, memref, dimension};
  if (tk_lone_size(own)) tk_find_size(arena, function, tk_lone_size(own), &found);
  if (own.terms.count == 1 && !tk_lone_size(own))
    return constant_extent(TK_AT(own.terms, 0).constant);
  if (own.terms.count > 1) tk_find_size(arena, function, own.text, &found);
  return found;
}

static tk_extents mixed_list(tk_arena *arena, MlirOperation op, const char *name, int *next) {
  tk_extents list = {0};
  tk_integers literals = tk_integers_of(arena, op, name);
  TK_EACH (literal, literals)
    TK_PUSH(arena, list,
            literal == TK_DYNAMIC ? (tk_extent){0, tk_operand(op, (*next)++), -1}
                                  : constant_extent(literal));
  return list;
}

tk_slice tk_slice_of(tk_arena *arena, MlirOperation op) {
  tk_slice slice;
  int next = 1;
  slice.offsets = mixed_list(arena, op, "static_offsets", &next);
  slice.sizes = mixed_list(arena, op, "static_sizes", &next);
  slice.strides = mixed_list(arena, op, "static_strides", &next);
  return slice;
}

// Only dimensions of extent 1 are dropped, and it makes no difference which of those.
int tk_subview_source_dimension(tk_arena *arena, MlirOperation subview, int dimension) {
  tk_integers sizes = tk_integers_of(arena, subview, "static_sizes");
  int kept = 0;
  TK_EACH (size, sizes) {
    if (size != tk_static_extent(tk_result(subview, 0), kept)) continue;
    if (kept == dimension) return size_at;
    kept++;
  }
  return dimension;
}

int tk_transposed_dimension(MlirOperation transpose, int dimension) {
  MlirAffineMap permutation = mlirAffineMapAttrGetValue(tk_attribute(transpose, "permutation"));
  return (int)mlirAffineDimExprGetPosition(mlirAffineMapGetResult(permutation, dimension));
}

int tk_reshape_group(MlirOperation reshape, int dimension) {
  MlirAttribute groups = tk_attribute(reshape, "reassociation");
  for (int group = 0; group < mlirArrayAttrGetNumElements(groups); group++) {
    dimension -= (int)mlirArrayAttrGetNumElements(mlirArrayAttrGetElement(groups, group));
    if (dimension < 0) return group;
  }
  return -1;
}

tk_extents tk_expanded_extents(tk_arena *arena, MlirOperation expand_shape) {
  int next = 1;
  return mixed_list(arena, expand_shape, "static_output_shape", &next);
}

tk_extent tk_extent_of(tk_arena *arena, MlirValue memref, int dimension) {
  if (tk_static_extent(memref, dimension) != TK_DYNAMIC)
    return constant_extent(tk_static_extent(memref, dimension));
  MlirOperation op = tk_definer(memref);
  if (tk_is(tk_argument_owner(memref), "func.func"))
    return extent_of_parameter(arena, memref, dimension);
  if (tk_is(op, "memref.cast") && tk_is_memref(tk_operand(op, 0)))
    return tk_extent_of(arena, tk_operand(op, 0), dimension);
  if (tk_is(op, "memref.transpose"))
    return tk_extent_of(arena, tk_operand(op, 0), tk_transposed_dimension(op, dimension));

  if (tk_is(op, "tk.alloc")) {
    int earlier = 0;
    for (int d = 0; d < dimension; d++) earlier += tk_static_extent(memref, d) == TK_DYNAMIC;
    return tk_extent_of_index(arena, tk_operand(op, earlier));
  }
  tk_extents sizes;
  if (tk_is(op, "memref.expand_shape"))
    sizes = tk_expanded_extents(arena, op);
  else if (tk_is(op, "memref.subview") || tk_is(op, "memref.reinterpret_cast"))
    sizes = tk_slice_of(arena, op).sizes;
  else
    return (tk_extent){0, memref, dimension};
  if (tk_is(op, "memref.subview")) dimension = tk_subview_source_dimension(arena, op, dimension);
  tk_extent size = TK_AT(sizes, dimension);
  return size.value.ptr ? tk_extent_of_index(arena, size.value) : size;
}

tk_extent tk_extent_of_index(tk_arena *arena, MlirValue index) {
  int64_t constant;
  if (tk_is_constant(index, &constant)) return constant_extent(constant);
  MlirOperation op = tk_definer(index);
  if (tk_is(op, "tk.dim"))
    return tk_extent_of(arena, tk_operand(op, 0), (int)tk_integer_of(op, "dimension"));
  return (tk_extent){0, index, -1};
}

tk_extent tk_extent_of_axis(tk_arena *arena, const tk_stage *stage, int axis) {
  if (axis < stage->spatial_count) return tk_extent_of(arena, TK_AT(stage->outputs, 0), axis);
  const int64_t *literals = stage->reduction_literals.items;
  axis -= stage->spatial_count;
  if (literals[axis] != TK_DYNAMIC) return constant_extent(literals[axis]);
  int earlier = 0;
  for (int i = 0; i < axis; i++) earlier += literals[i] == TK_DYNAMIC;
  return tk_extent_of_index(arena, TK_AT(stage->reduction_values, earlier));
}

MlirValue tk_emit_extent(tk_builder *b, tk_extent extent) {
  if (!extent.value.ptr) return arith_index(b, extent.constant);
  return extent.dimension < 0 ? extent.value : tk_dim(b, extent.value, extent.dimension);
}

tk_values tk_emit_extents(tk_builder *b, MlirValue memref) {
  tk_values extents = {0};
  for (int d = 0; d < tk_rank(memref); d++)
    TK_PUSH(b->arena, extents, tk_emit_extent(b, tk_extent_of(b->arena, memref, d)));
  return extents;
}
