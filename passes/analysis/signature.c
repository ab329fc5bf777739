#include "passes/analysis/signature.h"

#include "capi/elements.h"

const char *tk_parameter_name(MlirOperation function, int parameter) {
  const char *name = tk_text(tk_argument_attribute(function, parameter, "tk.name"));
  return name[0] ? name : tk_text(tk_argument_attribute(function, parameter, "tk.label"));
}

int tk_passed_count(MlirOperation function) {
  int low = 0, high = tk_argument_count(tk_body(function));
  while (low < high) {
    int middle = (low + high) / 2;
    if (tk_initial_elements(function, middle).ptr)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

bool tk_is_fixed_parameter(MlirOperation function, int parameter) {
  if (tk_argument_attribute(function, parameter, "tk.constant").ptr) return true;
  MlirType type = tk_type(tk_argument(tk_body(function), parameter));
  return tk_argument_attribute(function, parameter, "tk.bound").ptr &&
         (mlirTypeIsARankedTensor(type) || (mlirTypeIsAMemRef(type) && tk_is_packed(type))) &&
         mlirShapedTypeHasStaticShape(type);
}

tk_shape tk_named_shape(tk_arena *arena, MlirOperation function, int parameter) {
  tk_shape shape = tk_parameter_shape(arena, function, parameter);
  for (int d = 0; d < shape.count; d++) {
    tk_expression *extent = &TK_AT(shape, d);
    if (extent->terms.count) continue;
    extent->text = "";
    if (tk_static_extent(tk_argument(tk_body(function), parameter), d) != TK_DYNAMIC) continue;
    const char *name = tk_parameter_name(function, parameter);
    extent->text =
        name[0] ? tk_format(arena, "%s.%d", name, d) : tk_format(arena, "arg%d.%d", parameter, d);
    TK_PUSH(arena, extent->terms, (tk_shape_term){TK_TERM_SIZE, 0, extent->text});
  }
  return shape;
}

// False if it has no elements, or too many.
static bool find_packed_strides(MlirType memref, tk_integers strides) {
  int64_t stride = 1;
  for (int d = strides.count - 1; d >= 0; d--) {
    int64_t extent = mlirShapedTypeGetDimSize(memref, d);
    TK_AT(strides, d) = stride;
    if (extent == TK_DYNAMIC || stride == TK_DYNAMIC)
      stride = TK_DYNAMIC;
    else if (__builtin_mul_overflow(stride, extent, &stride))
      return false;
    if (extent == 0) return false;
  }
  return true;
}

bool tk_strides_of(tk_arena *arena, MlirType memref, tk_integers *strides, int64_t *offset) {
  int rank = (int)mlirShapedTypeGetRank(memref);
  *strides = (tk_integers){TK_NEW(arena, int64_t, rank), rank, rank};
  // Upstream would build and simplify an affine map.
  if (tk_is_packed(memref) && find_packed_strides(memref, *strides)) {
    *offset = 0;
    return true;
  }
  return mlirLogicalResultIsSuccess(
      mlirMemRefTypeGetStridesAndOffset(memref, strides->items, offset));
}

bool tk_is_supported_type(MlirType type) {
  if (mlirTypeIsAMemRef(type)) {
    MlirAttribute layout = mlirMemRefTypeGetLayout(type);
    if (!tk_is_packed(type) && !mlirAttributeIsAStridedLayout(layout)) return false;
    if (mlirMemRefTypeGetMemorySpace(type).ptr) return false;
    type = mlirShapedTypeGetElementType(type);
  }
  if (!mlirTypeIsAVector(type)) return !mlirTypeIsAShaped(type) && tk_element_of(type);
  return mlirShapedTypeGetRank(type) == 1 && !mlirVectorTypeIsScalable(type) &&
         tk_lanes(type) <= TK_MAX_LANES && tk_element_of(type);
}

bool tk_is_fixed_buffer(MlirValue memref) {
  MlirValue root = tk_root_buffer(memref);
  MlirOperation function = tk_argument_owner(root);
  if (!tk_is(function, "func.func")) return false;
  int parameter = (int)mlirBlockArgumentGetArgNumber(root);
  return tk_is_fixed_parameter(function, parameter) ||
         tk_argument_attribute(function, parameter, "tk.fixed").ptr;
}
