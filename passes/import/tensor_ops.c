// The tensor dialect's ops, on buffers.
#include "passes/analysis/signature.h"
#include "passes/import/buffers.h"

#include <mlir-c/AffineMap.h>

enum { MOST_CHOSEN_ELEMENTS = 16 };

// The extents of a type, with `given` in turn for the dynamic ones and null for the others.
static tk_values extents_of(tk_builder *b, MlirType type, tk_values given) {
  tk_values extents = {0};
  for (int d = 0, next = 0; d < mlirShapedTypeGetRank(type); d++)
    TK_PUSH(b->arena, extents,
            mlirShapedTypeIsDynamicDim(type, d) ? TK_AT(given, next++) : (MlirValue){0});
  return extents;
}

// For an op whose operands, from `first` on, are its result's dynamic extents.
static tk_held new_result(tk_buffers *s, MlirOperation op, int first) {
  MlirType type = tk_type(tk_result(op, 0));
  return tk_new_buffer(s->b, type, extents_of(s->b, type, tk_operands(s->b->arena, op, first)));
}

static bool give(tk_buffers *s, MlirOperation op, tk_held held) {
  tk_hold(s, tk_result(op, 0), held);
  return true;
}

static bool give_scalar(MlirOperation op, MlirValue value) {
  mlirValueReplaceAllUsesOfWith(tk_result(op, 0), value);
  return true;
}

// --- Making tensors ------------------------------------------------------------------------------

static MlirOperation begin_stage(tk_buffers *s, MlirOperation op, tk_held held) {
  return tk_begin_stage(s->in, tk_stage_name_for(op), TK_VALUES(held.memref), TK_NO_VALUES);
}

static bool give_filled(tk_buffers *s, MlirOperation op, tk_held held, MlirValue filling) {
  held.filling = filling;
  held.filled_at = tk_loc(op);
  held.filled_by = tk_stage_name_for(op);
  tk_end_stage(s->b, begin_stage(s, op, held), TK_VALUES(filling));
  return give(s, op, held);
}

// Any values will do, but what memory holds may be another call's. Unless it is read, the stage
// that writes the zeros goes away.
static bool give_zeros(tk_buffers *s, MlirOperation op, tk_held held) {
  return give_filled(s, op, held, arith_zero(s->b, tk_element_type(held.memref)));
}

static bool import_empty(tk_buffers *s, MlirOperation op) {
  if (tk_operand_count(op) && tk_is_tensor(tk_operand(op, 0)))  // alloc_tensor's `copy`
    return give(s, op, tk_copy_of(s->b, tk_held_of(s, tk_operand(op, 0))));
  return give_zeros(s, op, new_result(s, op, 0));
}

static bool import_poison(tk_buffers *s, MlirOperation op) {
  tk_values zeros = {0};
  for (int d = 0; d < tk_rank(tk_result(op, 0)); d++)
    TK_PUSH(s->b->arena, zeros, arith_index(s->b, 0));
  tk_held held = tk_new_buffer(s->b, tk_type(tk_result(op, 0)), zeros);
  held.has_any_shape = true;
  return give_zeros(s, op, held);
}

static bool import_splat(tk_buffers *s, MlirOperation op) {
  return give_filled(s, op, new_result(s, op, 1), tk_operand(op, 0));
}

static bool import_generate(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  tk_held held = new_result(s, op, 0);
  tk_give_buffers_in(s, tk_body(op));
  tk_move_before(b, op);
  MlirOperation stage = begin_stage(s, op, held);
  for (int d = 0; d < held.extents.count; d++)
    mlirValueReplaceAllUsesOfWith(tk_argument(tk_body(op), d), tk_argument(tk_body(stage), d));
  tk_take_block(b, tk_body(op));
  tk_end_stage(b, stage, tk_operands(b->arena, tk_last(op), 0));
  return give(s, op, held);
}

static bool import_bitcast(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  tk_held source = tk_held_of(s, tk_operand(op, 0));
  tk_held held = tk_new_buffer(b, tk_type(tk_result(op, 0)), tk_held_extents(b, source));
  MlirOperation stage = begin_stage(s, op, held);
  MlirValue bits = memref_load(b, source.memref, tk_arguments(b->arena, tk_body(stage), 0));
  tk_end_stage(b, stage,
               TK_VALUES(tk_convert(b, "arith.bitcast", bits, tk_element_type(held.memref))));
  return give(s, op, held);
}

static void store_elements(tk_builder *b, tk_values elements, MlirValue memref) {
  TK_EACH (element, elements) {
    tk_values indices = {0};
    for (int64_t d = tk_rank(memref) - 1, rest = element_at; d >= 0; d--) {
      indices =
          tk_join(b, TK_VALUES(arith_index(b, rest % tk_static_extent(memref, (int)d))), indices);
      rest /= tk_static_extent(memref, (int)d);
    }
    memref_store(b, element, memref, indices);
  }
}

// A few elements make a stage, which can be inlined into what reads it.
static bool import_elements(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  tk_held held = tk_new_buffer(b, tk_type(tk_result(op, 0)),
                               extents_of(b, tk_type(tk_result(op, 0)), TK_NO_VALUES));
  tk_values elements = held.elements = tk_operands(b->arena, op, 0);
  if (elements.count == 0 || elements.count > MOST_CHOSEN_ELEMENTS) {
    store_elements(b, elements, held.memref);
    return give(s, op, held);
  }
  MlirOperation stage = begin_stage(s, op, held);
  MlirValue position = arith_index(b, 0), chosen = TK_AT(elements, 0);
  for (int d = 0; d < held.extents.count; d++)
    position = index_add(b, index_mul(b, position, tk_held_extent(b, held, d)),
                         tk_argument(tk_body(stage), d));
  for (int i = 1; i < elements.count; i++)
    chosen = arith_select(b, arith_cmpi_int(b, TK_EQ, position, i), TK_AT(elements, i), chosen);
  tk_end_stage(b, stage, TK_VALUES(chosen));
  return give(s, op, held);
}

// --- Extents and elements ------------------------------------------------------------------------

static bool import_dim(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  tk_held held = tk_held_of(s, tk_operand(op, 0));
  int64_t wanted;
  if (tk_is_constant(tk_operand(op, 1), &wanted) && wanted >= 0 && wanted < held.extents.count)
    return give_scalar(op, tk_held_extent(b, held, (int)wanted));
  MlirValue chosen = arith_index(b, 0);
  for (int d = 0; d < held.extents.count; d++) {
    MlirValue extent = tk_held_extent(b, held, d);
    chosen = arith_select(b, arith_cmpi_int(b, TK_EQ, tk_operand(op, 1), d), extent, chosen);
  }
  return give_scalar(op, chosen);
}

static bool import_extract(tk_buffers *s, MlirOperation op) {
  return give_scalar(
      op, memref_load(s->b, tk_memref_of(s, tk_operand(op, 0)), tk_operands(s->b->arena, op, 1)));
}

static bool import_insert(tk_buffers *s, MlirOperation op) {
  tk_held held = tk_buffer_to_update(s, op, 1);
  memref_store(s->b, tk_operand(op, 0), held.memref, tk_operands(s->b->arena, op, 2));
  return give(s, op, held);
}

// --- Slices --------------------------------------------------------------------------------------

bool tk_has_no_elements(MlirValue shaped) {
  for (int d = 0; d < tk_rank(shaped); d++)
    if (tk_static_extent(shaped, d) == 0) return true;
  return false;
}

static int64_t times(int64_t x, int64_t y) {
  if (x == 0 || y == 0) return 0;
  return x == TK_DYNAMIC || y == TK_DYNAMIC ? TK_DYNAMIC : x * y;
}

// The part of the memref that a slicing op names with its operands from `first` on. `like` has the
// part's shape, which may lack some extents of 1.
static MlirValue slice_of(tk_builder *b, MlirOperation op, int first, MlirValue memref,
                          MlirValue like, tk_values *extents) {
  tk_arena *arena = b->arena;
  tk_integers offsets = tk_integers_of(arena, op, "static_offsets"), layout, shape = {0},
              kept = {0};
  tk_integers sizes = tk_integers_of(arena, op, "static_sizes");
  tk_integers steps = tk_integers_of(arena, op, "static_strides");
  int64_t offset;
  int32_t segments[4] = {1};
  tk_strides_of(arena, tk_type(memref), &layout, &offset);
  TK_EACH (size, sizes) {
    int64_t start = times(TK_AT(offsets, size_at), TK_AT(layout, size_at));
    offset = offset == TK_DYNAMIC || start == TK_DYNAMIC ? TK_DYNAMIC : offset + start;
    segments[1] += TK_AT(offsets, size_at) == TK_DYNAMIC;
    segments[2] += size == TK_DYNAMIC;
    segments[3] += TK_AT(steps, size_at) == TK_DYNAMIC;
    if (shape.count == tk_rank(like) || size != tk_static_extent(like, shape.count)) continue;
    TK_PUSH(arena, shape, size);
    TK_PUSH(arena, kept, times(TK_AT(steps, size_at), TK_AT(layout, size_at)));
  }
  MlirType type = mlirMemRefTypeGet(
      tk_element_type(memref), shape.count, shape.items,
      mlirStridedLayoutAttrGet(b->context, offset, kept.count, kept.items), (MlirAttribute){0});
  *extents = extents_of(b, type, tk_operands(arena, op, first + segments[1]));
  return TK_VALUE(
      b, type, "memref.subview", tk_join(b, TK_VALUES(memref), tk_operands(arena, op, first)),
      .attributes =
          TK_ATTRIBUTES({"operandSegmentSizes", tk_segments_attr(b, TK_COUNT(segments), segments)},
                        {"static_offsets", tk_attribute(op, "static_offsets")},
                        {"static_sizes", tk_attribute(op, "static_sizes")},
                        {"static_strides", tk_attribute(op, "static_strides")}));
}

// Copying a slice that outlives an update costs less than copying all that is updated.
static bool import_extract_slice(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  MlirValue source = tk_operand(op, 0), result = tk_result(op, 0);
  tk_held whole = tk_held_of(s, source);
  tk_values extents;
  MlirValue view = slice_of(b, op, 1, whole.memref, result, &extents);
  if (tk_has_no_elements(result)) {  // which may lie anywhere
    tk_erase(b, tk_definer(view));
    return give(s, op, tk_new_buffer(b, tk_type(result), extents));
  }
  tk_held part = tk_view_of(b, whole, view, extents);
  return give(s, op, tk_is_updated_during(s, op, source, result) ? tk_copy_of(b, part) : part);
}

void tk_insert_slice(tk_buffers *s, MlirOperation op, MlirValue destination) {
  MlirValue source = tk_operand(op, 0);
  tk_values extents;
  if (tk_has_no_elements(source)) return;
  tk_copy_buffer(s->b, tk_memref_of(s, source),
                 slice_of(s->b, op, 2, destination, source, &extents));
}

static bool import_insert_slice(tk_buffers *s, MlirOperation op) {
  tk_held held = tk_buffer_to_update(s, op, 1);
  tk_insert_slice(s, op, held.memref);
  return give(s, op, held);
}

static bool import_concat(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  int along = (int)tk_integer_of(op, "dim");
  tk_values parts = tk_operands(b->arena, op, 0), starts = {0}, ones = {0};
  tk_values extents = tk_held_extents(b, tk_held_of(s, TK_AT(parts, 0)));
  MlirValue total = arith_index(b, 0);
  TK_EACH (part, parts) total = index_add(b, total, tk_held_extent(b, tk_held_of(s, part), along));
  while (starts.count < extents.count) {
    TK_PUSH(b->arena, starts, arith_index(b, 0));
    TK_PUSH(b->arena, ones, arith_index(b, 1));
  }
  tk_held whole = tk_new_buffer(b, tk_type(tk_result(op, 0)), tk_with(b, extents, along, total));
  tk_require_equal(s->in, op, tk_held_extent(b, whole, along), total);
  TK_EACH (part, parts) {
    tk_held held = tk_held_of(s, part);
    tk_values sizes = tk_held_extents(b, held);
    TK_EACH (size, sizes)
      if (size_at != along) tk_require_equal(s->in, op, tk_held_extent(b, whole, size_at), size);
    if (!tk_has_no_elements(part))
      tk_copy_buffer(b, held.memref, tk_part_of(b, whole.memref, starts, sizes, ones));
    TK_AT(starts, along) = index_add(b, TK_AT(starts, along), TK_AT(sizes, along));
  }
  return give(s, op, whole);
}

// --- Reshapes ------------------------------------------------------------------------------------

static tk_held row_major(tk_buffers *s, MlirValue tensor) {
  tk_held held = tk_held_of(s, tensor);
  return tk_is_packed(tk_type(held.memref)) ? held : tk_copy_of(s->b, held);
}

// The type of a view of `source` that has the shape of `like`. Null strides are the source's own.
static MlirType view_type(tk_builder *b, MlirValue source, MlirType like, const int64_t *strides) {
  MlirType packed = tk_buffer_type(b->arena, like);
  // Upstream takes strided<[1]> for no layout at all.
  if (mlirAffineMapIsIdentity(mlirMemRefTypeGetAffineMap(tk_type(source)))) return packed;
  tk_integers own, shape = {0};
  int64_t offset;
  tk_strides_of(b->arena, tk_type(source), &own, &offset);
  for (int d = 0; d < mlirShapedTypeGetRank(like); d++)
    TK_PUSH(b->arena, shape, mlirShapedTypeGetDimSize(like, d));
  return mlirMemRefTypeGet(
      tk_element_type(source), shape.count, shape.items,
      mlirStridedLayoutAttrGet(b->context, offset, shape.count, strides ? strides : own.items),
      (MlirAttribute){0});
}

static bool import_cast(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  tk_held source = tk_held_of(s, tk_operand(op, 0));
  MlirType type = view_type(b, source.memref, tk_type(tk_result(op, 0)), NULL);
  MlirValue view = TK_VALUE(b, type, "memref.cast", TK_VALUES(source.memref));
  return give(s, op, tk_view_of(b, source, view, tk_held_extents(b, source)));
}

static tk_held collapse(tk_builder *b, tk_held source, MlirType type, MlirAttribute groups) {
  tk_values extents = {0};
  bool is_empty = false;
  for (int group = 0, d = 0; group < mlirShapedTypeGetRank(type); group++) {
    int end = d + (int)mlirArrayAttrGetNumElements(mlirArrayAttrGetElement(groups, group));
    MlirValue product = {0};
    for (; d < end; d++) {
      if (!mlirShapedTypeIsDynamicDim(type, group)) continue;
      MlirValue extent = tk_held_extent(b, source, d);
      is_empty |= tk_is_constant_equal(extent, 0);
      product = product.ptr ? index_mul(b, product, extent) : extent;
    }
    TK_PUSH(b->arena, extents, product);
  }
  // Upstream's folding takes 0 times ? for 0, which its own verifier then refuses.
  MlirValue view =
      is_empty ? tk_view_as(b, source.memref, type, tk_dynamic_extents(b->arena, type, extents))
               : TK_VALUE(b, type, "memref.collapse_shape", TK_VALUES(source.memref),
                          .attributes = TK_ATTRIBUTES({"reassociation", groups}));
  return tk_view_of(b, source, view, extents);
}

static tk_held expand(tk_builder *b, tk_held source, MlirType type, MlirAttribute groups,
                      tk_values extents) {
  tk_values operands = tk_join(b, TK_VALUES(source.memref), TK_NO_VALUES);
  tk_integers shape = {0};
  TK_EACH (extent, extents) {
    TK_PUSH(b->arena, shape, mlirShapedTypeGetDimSize(type, extent_at));
    if (TK_AT(shape, extent_at) == TK_DYNAMIC) TK_PUSH(b->arena, operands, extent);
  }
  MlirValue view = TK_VALUE(
      b, type, "memref.expand_shape", operands,
      .attributes = TK_ATTRIBUTES(
          {"reassociation", groups},
          {"static_output_shape", mlirDenseI64ArrayGet(b->context, shape.count, shape.items)}));
  return tk_view_of(b, source, view, extents);
}

// False unless the types show that each group of dimensions has one stride.
static bool find_collapsed_strides(tk_arena *arena, MlirOperation op, MlirValue source,
                                   int64_t *strides) {
  tk_integers own;
  int64_t offset, expected = 0;
  tk_strides_of(arena, tk_type(source), &own, &offset);
  for (int d = own.count - 1; d >= 0; d--) {
    int group = tk_reshape_group(op, d);
    if (group < 0) continue;
    bool is_last = d == own.count - 1 || tk_reshape_group(op, d + 1) != group;
    int64_t extent = tk_static_extent(source, d), stride = TK_AT(own, d);
    if (is_last) expected = 0;  // until an extent that is not 1
    if (!is_last && (stride == TK_DYNAMIC || expected == TK_DYNAMIC)) return false;
    if (expected == 0) strides[group] = stride;
    if (extent == 1) continue;
    if (expected == 0 ? !is_last && extent == TK_DYNAMIC : stride != expected) return false;
    expected = times(stride, extent);
  }
  return true;
}

static bool import_collapse(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  tk_held source = tk_held_of(s, tk_operand(op, 0));
  int64_t *strides = TK_NEW(b->arena, int64_t, tk_rank(tk_result(op, 0)));
  if (tk_has_no_elements(source.memref) ||
      !find_collapsed_strides(b->arena, op, source.memref, strides))
    source = row_major(s, tk_operand(op, 0));
  MlirType type = view_type(b, source.memref, tk_type(tk_result(op, 0)), strides);
  return give(s, op, collapse(b, source, type, tk_attribute(op, "reassociation")));
}

static bool import_expand(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  MlirValue result = tk_result(op, 0);
  tk_held source = tk_has_no_elements(result) ? row_major(s, tk_operand(op, 0))
                                              : tk_held_of(s, tk_operand(op, 0));
  int next = 1, rank = tk_rank(result);
  tk_integers own;
  int64_t offset, *strides = TK_NEW(b->arena, int64_t, rank);
  tk_strides_of(b->arena, tk_type(source.memref), &own, &offset);
  for (int d = rank - 1; d >= 0; d--) {
    int group = tk_reshape_group(op, d);
    strides[d] = d < rank - 1 && tk_reshape_group(op, d + 1) == group
                     ? times(strides[d + 1], tk_static_extent(result, d + 1))
                 : group < 0 ? 1
                             : TK_AT(own, group);
  }
  tk_values extents = tk_mixed_values(b, op, "static_output_shape", &next);
  MlirType type = view_type(b, source.memref, tk_type(result), strides);
  return give(s, op, expand(b, source, type, tk_attribute(op, "reassociation"), extents));
}

// All dimensions in one group; no group for rank 0.
static MlirAttribute one_group(tk_builder *b, int rank) {
  MlirAttribute *dimensions = TK_NEW(b->arena, MlirAttribute, rank);
  for (int d = 0; d < rank; d++) dimensions[d] = tk_i64_attr(b->context, d);
  MlirAttribute group = mlirArrayAttrGet(b->context, rank, dimensions);
  return mlirArrayAttrGet(b->context, rank > 0, &group);
}

static MlirType flat_type(MlirType shaped) {
  int64_t count = 1;
  for (int d = 0; d < mlirShapedTypeGetRank(shaped); d++)
    count = mlirShapedTypeHasStaticShape(shaped) ? count * mlirShapedTypeGetDimSize(shaped, d)
                                                 : TK_DYNAMIC;
  return tk_memref_type(mlirShapedTypeGetElementType(shaped), 1, &count, (MlirAttribute){0});
}

// By way of one dimension.
static bool import_reshape(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  MlirValue shape = tk_operand(op, 1), result = tk_result(op, 0);
  MlirType type = tk_buffer_type(b->arena, tk_type(result));
  tk_values extents = {0};
  for (int d = 0; d < tk_rank(result); d++) {
    MlirValue extent = tk_static_extent(result, d) != TK_DYNAMIC
                           ? arith_index(b, tk_static_extent(result, d))
                       : tk_is(tk_definer(shape), "tensor.from_elements")
                           ? TK_AT(tk_held_of(s, shape).elements, d)
                           : memref_load(b, tk_memref_of(s, shape), TK_VALUES(arith_index(b, d)));
    TK_PUSH(b->arena, extents, tk_convert(b, "arith.index_cast", extent, b->index_type));
  }
  tk_held flat = row_major(s, tk_operand(op, 0));
  MlirType from = flat_type(tk_type(flat.memref)), to = flat_type(type);
  if (flat.extents.count > 1) flat = collapse(b, flat, from, one_group(b, flat.extents.count));
  if (flat.extents.count == 0)
    flat = expand(b, flat, from, one_group(b, 0), TK_VALUES(arith_index(b, 1)));
  if (!tk_same_type(from, to))
    flat = tk_view_of(b, flat, TK_VALUE(b, to, "memref.cast", TK_VALUES(flat.memref)),
                      tk_held_extents(b, flat));
  if (extents.count == 0) return give(s, op, collapse(b, flat, type, one_group(b, 0)));
  if (extents.count > 1)
    return give(s, op, expand(b, flat, type, one_group(b, extents.count), extents));
  tk_require_equal(s->in, op, tk_held_extent(b, flat, 0), TK_AT(extents, 0));
  return give(s, op, flat);
}

tk_buffer_rule *tk_tensor_rule(const char *name) {
  static const struct {
    const char *name;
    tk_buffer_rule *rule;
  } rules[] = {
      {"tensor.empty", import_empty},
      {"bufferization.alloc_tensor", import_empty},
      {"ub.poison", import_poison},
      {"tensor.splat", import_splat},
      {"tensor.generate", import_generate},
      {"tensor.from_elements", import_elements},
      {"tensor.bitcast", import_bitcast},
      {"tensor.dim", import_dim},
      {"tensor.extract", import_extract},
      {"tensor.insert", import_insert},
      {"tensor.extract_slice", import_extract_slice},
      {"tensor.insert_slice", import_insert_slice},
      {"tensor.concat", import_concat},
      {"tensor.cast", import_cast},
      {"tensor.collapse_shape", import_collapse},
      {"tensor.expand_shape", import_expand},
      {"tensor.reshape", import_reshape},
  };
  for (int i = 0; i < TK_COUNT(rules); i++)
    if (tk_equal(name, rules[i].name)) return rules[i].rule;
  return NULL;
}
