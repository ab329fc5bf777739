// Makes every buffer one-dimensional and every access a flat index, and so does away with views.
//   memref.load %A[%i, %j] : memref<?x?xf32>  =>  memref.load %flat[%i * %columns + %j]
// Buffers hold plain numbers afterwards: i1 is stored as i8, index as i64, and a vector element as
// its scalars, because upstream would pack the first into bits and pad the last.
#include "dialect/host.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/passes.h"

// Where a memref's elements lie in its buffer. Offset and strides count the memref's own elements.
typedef struct {
  MlirValue buffer;
  MlirValue offset;
  tk_values sizes, strides;
  bool packed;
} view;

typedef struct {
  tk_builder *b;
  tk_map views;
} flattener;

static MlirType stored_type(tk_builder *b, MlirType type) {
  MlirType scalar = tk_scalar_type(type);
  if (mlirTypeIsAIndex(scalar)) return tk_integer_type(b, 64);
  return tk_same_type(scalar, b->bool_type) ? tk_integer_type(b, 8) : scalar;
}

static int64_t scalars_per_element(MlirValue memref) {
  int64_t lanes = tk_lanes(tk_element_type(memref));
  return lanes ? lanes : 1;
}

static bool is_flat(tk_builder *b, MlirValue memref) {
  return tk_is_flat(memref) &&
         tk_same_type(tk_element_type(memref), stored_type(b, tk_type(memref)));
}

static tk_values emit_extents(tk_builder *b, tk_extents extents) {
  tk_values values = {0};
  TK_EACH (extent, extents) TK_PUSH(b->arena, values, tk_emit_extent(b, extent));
  return values;
}

// Also gives the number of elements.
static view packed_view(tk_builder *b, MlirValue memref, MlirValue *count) {
  view v = {.buffer = memref, .offset = arith_index(b, 0), .packed = true};
  for (int d = 0; d < tk_rank(memref); d++)
    TK_PUSH(b->arena, v.sizes, tk_emit_extent(b, tk_extent_of(b->arena, memref, d)));
  v.strides = tk_join(b, v.sizes, TK_NO_VALUES);
  *count = arith_index(b, 1);
  for (int d = v.sizes.count - 1; d >= 0; d--) {
    TK_AT(v.strides, d) = *count;
    *count = index_mul(b, *count, tk_at_least_zero(b, TK_AT(v.sizes, d)));
  }
  return v;
}

static MlirValue flat_cast(tk_builder *b, MlirValue memref, MlirValue count) {
  int64_t size = TK_DYNAMIC, zero = 0, one = 1;
  tk_values operands = TK_VALUES(memref, count);
  if (tk_is_constant(count, &size)) operands.count = 1;
  MlirType type = tk_memref_type(tk_element_type(memref), 1, &size, (MlirAttribute){0});
  MlirValue flat = TK_VALUE(
      b, type, "memref.reinterpret_cast", .operands = operands,
      .attributes = TK_ATTRIBUTES(
          {"operandSegmentSizes", tk_segments_attr(b, 4, (int32_t[]){1, 0, operands.count - 1, 0})},
          {"static_offsets", mlirDenseI64ArrayGet(b->context, 1, &zero)},
          {"static_sizes", mlirDenseI64ArrayGet(b->context, 1, &size)},
          {"static_strides", mlirDenseI64ArrayGet(b->context, 1, &one)}));
  if (is_flat(b, flat)) return flat;
  size = TK_DYNAMIC;
  return unrealized_cast(b, flat,
                         tk_memref_type(stored_type(b, type), 1, &size, (MlirAttribute){0}));
}

static view view_of_parameter(tk_builder *b, MlirValue memref) {
  MlirValue count;
  view v = packed_view(b, memref, &count);
  if (is_flat(b, memref)) return v;
  if (!tk_is_packed(tk_type(memref))) {
    // The results are the base, the offset, the sizes and the strides.
    tk_types results = {0};
    TK_PUSH(b->arena, results,
            tk_memref_type(tk_element_type(memref), 0, NULL, (MlirAttribute){0}));
    for (int i = 0; i < 1 + 2 * v.sizes.count; i++) TK_PUSH(b->arena, results, b->index_type);
    MlirOperation layout = TK_OP(b, "memref.extract_strided_metadata",
                                 .operands = TK_VALUES(memref), .results = results);
    v.packed = false;
    v.offset = tk_result(layout, 1);
    count = index_add(b, v.offset, arith_index(b, 1));
    TK_EACH (size, v.sizes) {
      TK_AT(v.strides, size_at) = tk_result(layout, 2 + v.sizes.count + size_at);
      MlirValue last = index_sub(b, size, arith_index(b, 1));
      count = index_add(b, count, index_mul(b, last, TK_AT(v.strides, size_at)));
    }
  }
  v.buffer = flat_cast(b, memref, count);
  return v;
}

static view view_of_alloc(tk_builder *b, MlirOperation op) {
  MlirValue memref = tk_result(op, 0), count;
  view v = packed_view(b, memref, &count);
  if (is_flat(b, memref)) return v;
  count = index_mul(b, count, arith_index(b, scalars_per_element(memref)));
  v.buffer =
      tk_alloc(b, tk_string_of(op, "space"), stored_type(b, tk_type(memref)), TK_VALUES(count));
  return v;
}

static MlirValue linearize(tk_builder *b, const view *v, tk_values indices) {
  // Horner's form keeps a fused loop's quotient and remainder where simplify can rejoin them.
  MlirValue index = v->offset;
  for (int d = 0; d < v->sizes.count; d++) {
    if (v->packed)
      index = index_add(b, index_mul(b, index, TK_AT(v->sizes, d)), TK_AT(indices, d));
    else
      index = index_add(b, index, index_mul(b, TK_AT(indices, d), TK_AT(v->strides, d)));
  }
  return index;
}

static view view_of_subview(tk_builder *b, MlirOperation op, const view *source) {
  tk_slice slice = tk_slice_of(b->arena, op);
  view v = {source->buffer, linearize(b, source, emit_extents(b, slice.offsets))};
  for (int d = 0; d < tk_rank(tk_result(op, 0)); d++) {
    int from = tk_subview_source_dimension(b->arena, op, d);
    TK_PUSH(b->arena, v.sizes, tk_emit_extent(b, TK_AT(slice.sizes, from)));
    MlirValue step = tk_emit_extent(b, TK_AT(slice.strides, from));
    TK_PUSH(b->arena, v.strides, index_mul(b, TK_AT(source->strides, from), step));
  }
  return v;
}

static bool is_same_product(MlirValue x, MlirValue y) {
  int64_t constant;
  if (tk_is_constant(x, &constant)) return tk_is_constant_equal(y, constant);
  MlirOperation p = tk_definer(x), q = tk_definer(y);
  if (!tk_is(p, "arith.muli") || !tk_is(q, "arith.muli")) return tk_same(x, y);
  for (int side = 0; side < 2; side++)
    if (is_same_product(tk_operand(p, 0), tk_operand(q, side)) &&
        is_same_product(tk_operand(p, 1), tk_operand(q, 1 - side)))
      return true;
  return false;
}

static view view_of_reinterpretation(tk_builder *b, MlirOperation op, const view *source) {
  tk_slice slice = tk_slice_of(b->arena, op);
  view v = {source->buffer, tk_emit_extent(b, TK_AT(slice.offsets, 0))};
  v.sizes = emit_extents(b, slice.sizes);
  v.strides = emit_extents(b, slice.strides);
  v.packed = tk_is_constant_equal(v.offset, 0);
  MlirValue step = arith_index(b, 1);
  for (int d = v.sizes.count - 1; d >= 0; d--) {
    v.packed &= is_same_product(TK_AT(v.strides, d), step);
    step = index_mul(b, step, TK_AT(v.sizes, d));
  }
  return v;
}

static view view_of_expansion(tk_builder *b, MlirOperation op, const view *source) {
  view v = {source->buffer, source->offset, .packed = source->packed};
  v.sizes = emit_extents(b, tk_expanded_extents(b->arena, op));
  v.strides = tk_join(b, v.sizes, TK_NO_VALUES);
  MlirValue stride = arith_index(b, 1);
  for (int d = v.sizes.count - 1, group = -1; d >= 0; d--) {
    int own = tk_reshape_group(op, d);
    if (own != group) stride = TK_AT(source->strides, group = own);
    TK_AT(v.strides, d) = stride;
    stride = index_mul(b, stride, TK_AT(v.sizes, d));
  }
  return v;
}

static MlirValue stride_unless_unit(tk_builder *b, MlirValue size, MlirValue own, MlirValue other) {
  int64_t known;
  if (tk_is_constant(size, &known)) return known == 1 ? other : own;
  return arith_select(b, arith_cmpi_int(b, TK_EQ, size, 1), other, own);
}

// A group's stride is that of its innermost dimension that is more than one long.
static view view_of_collapse(tk_builder *b, MlirOperation op, const view *source) {
  view v = {source->buffer, source->offset, .packed = source->packed};
  TK_EACH (size, source->sizes) {
    int group = tk_reshape_group(op, size_at);
    if (group < 0) break;
    if (group == v.sizes.count) {
      TK_PUSH(b->arena, v.sizes, size);
      TK_PUSH(b->arena, v.strides, TK_AT(source->strides, size_at));
      continue;
    }
    MlirValue outer = TK_AT(v.strides, group), inner = TK_AT(source->strides, size_at);
    if (!v.packed && !is_same_product(outer, index_mul(b, inner, size)))
      inner = stride_unless_unit(b, size, inner, outer);
    TK_AT(v.strides, group) = inner;
    TK_AT(v.sizes, group) = index_mul(b, TK_AT(v.sizes, group), size);
  }
  return v;
}

static view view_of_transpose(tk_builder *b, MlirOperation op, const view *source) {
  view v = {source->buffer, source->offset};
  for (int d = 0; d < source->sizes.count; d++) {
    TK_PUSH(b->arena, v.sizes, TK_AT(source->sizes, tk_transposed_dimension(op, d)));
    TK_PUSH(b->arena, v.strides, TK_AT(source->strides, tk_transposed_dimension(op, d)));
  }
  return v;
}

static view *view_at(flattener *f, MlirValue memref) { return tk_map_get(&f->views, memref.ptr); }

static view view_of_result(flattener *f, MlirOperation op) {
  tk_builder *b = f->b;
  MlirValue count;
  if (tk_is(op, "tk.alloc")) return view_of_alloc(b, op);
  if (tk_is(op, "builtin.unrealized_conversion_cast"))
    return packed_view(b, tk_result(op, 0), &count);
  const view *source = view_at(f, tk_operand(op, 0));
  if (tk_is(op, "memref.subview")) return view_of_subview(b, op, source);
  if (tk_is(op, "memref.reinterpret_cast")) return view_of_reinterpretation(b, op, source);
  if (tk_is(op, "memref.expand_shape")) return view_of_expansion(b, op, source);
  if (tk_is(op, "memref.collapse_shape")) return view_of_collapse(b, op, source);
  if (tk_is(op, "memref.transpose")) return view_of_transpose(b, op, source);
  if (tk_is(op, "memref.cast")) return *source;
  // The base of memref.extract_strided_metadata, whose other results are the view's own numbers.
  tk_values layout =
      tk_join(b, TK_VALUES(source->offset), tk_join(b, source->sizes, source->strides));
  TK_EACH (value, layout) mlirValueReplaceAllUsesOfWith(tk_result(op, 1 + value_at), value);
  return (view){source->buffer, arith_index(b, 0)};
}

static void remember(flattener *f, MlirValue memref, view v) {
  view *kept = TK_NEW(f->b->arena, view, 1);
  *kept = v;
  tk_map_put(f->b->arena, &f->views, memref.ptr, kept);
}

static MlirValue to_stored(tk_builder *b, MlirValue value) {
  bool is_index = mlirTypeIsAIndex(tk_scalar_type(tk_type(value)));
  return tk_convert(b, is_index ? "arith.index_cast" : "arith.extui", value,
                    stored_type(b, tk_type(value)));
}

static MlirValue from_stored(tk_builder *b, MlirValue value, MlirType type) {
  if (tk_same_type(tk_scalar_type(type), b->bool_type)) return arith_cmpi_int(b, TK_NE, value, 0);
  return tk_convert(b, "arith.index_cast", value, tk_scalar_type(type));
}

// The operand that holds what is stored, or what a masked load gives for its idle lanes; or -1.
static int data_operand(MlirOperation op, tk_access access) {
  if (access.first_index == 2) return 0;
  return tk_operand_count(op) > 1 + tk_rank(access.memref) ? tk_operand_count(op) - 1 : -1;
}

static bool flatten_access(flattener *f, MlirOperation op, tk_access access) {
  tk_builder *b = f->b;
  const view *v = view_at(f, access.memref);
  if (tk_same(v->buffer, access.memref)) return true;
  bool of_vectors = tk_lanes(tk_element_type(access.memref));
  bool plain = tk_is(op, "memref.prefetch") || tk_is(op, "memref.load") ||
               tk_is(op, "memref.store") || tk_is(op, "vector.load") || tk_is(op, "vector.store");
  if (!plain && (of_vectors || (tk_is_atomic(op) && tk_bit_width(tk_type(access.memref)) == 1)))
    return tk_error(op, "%s cannot work on elements of type %s", tk_name(op),
                    tk_spell(tk_element_type(access.memref)).text);

  tk_values old = tk_operands(b->arena, op, 0), operands = {0};
  int data = data_operand(op, access), rest = access.first_index + v->sizes.count;
  if (data >= 0) TK_AT(old, data) = to_stored(b, TK_AT(old, data));
  MlirValue index = linearize(b, v, tk_operands(b->arena, op, access.first_index));
  index = index_mul(b, index, arith_index(b, scalars_per_element(access.memref)));
  if (access.first_index == 2) TK_PUSH(b->arena, operands, TK_AT(old, 0));
  operands = tk_join(b, operands, TK_VALUES(v->buffer, index));
  for (int i = rest; i < old.count; i++) TK_PUSH(b->arena, operands, TK_AT(old, i));

  if (tk_region_count(op) || (!access.reads && !access.writes)) {
    mlirOperationSetOperands(op, operands.count, operands.items);
    return true;
  }
  MlirType type = access.reads ? tk_type(tk_result(op, 0)) : tk_type(TK_AT(old, data));
  tk_types results = TK_TYPES(tk_type_like(type, stored_type(b, type)));
  results.count = access.reads;
  MlirOperation flat =
      of_vectors ? TK_OP(b, access.reads ? "vector.load" : "vector.store", operands, results)
                 : tk_emit_like(b, op, operands, results);
  tk_replace(b, op,
             access.reads ? TK_VALUES(from_stored(b, tk_result(flat, 0), type)) : TK_NO_VALUES);
  return true;
}

// A callback gets each tensor as its buffer, then its offset, extents and strides.
static bool flatten_call(flattener *f, MlirOperation op) {
  tk_builder *b = f->b;
  tk_values old = tk_operands(b->arena, op, 0), operands = {0};
  if (old.count != mlirFunctionTypeGetNumInputs(tk_declare_call(b->arena, op))) return true;
  TK_EACH (operand, old) {
    const view *v = view_at(f, operand);
    if (!v && tk_is_memref(operand))
      return tk_error(op, "this memref comes from no parameter or allocation; run --tk-check");
    TK_PUSH(b->arena, operands, v ? v->buffer : operand);
    if (!v) continue;
    TK_PUSH(b->arena, operands, v->offset);
    operands = tk_join(b, operands, tk_join(b, v->sizes, v->strides));
  }
  mlirOperationSetOperands(op, operands.count, operands.items);
  return true;
}

// A group knows the shapes of its row-major buffers for itself.
static void flatten_invoke(flattener *f, MlirOperation op) {
  for (int i = 0; i < tk_operand_count(op); i++) {
    const view *v = view_at(f, tk_operand(op, i));
    if (v && tk_is_packed(tk_type(tk_operand(op, i)))) mlirOperationSetOperand(op, i, v->buffer);
  }
}

static bool flatten(tk_run *run, MlirOperation function) {
  flattener f = {&run->builder, {0}};
  tk_builder *b = f.b;
  tk_ops ops = tk_collect(b->arena, function, NULL), allocs = {0};
  if (!tk_check_no_stages(b->arena, function)) return false;
  tk_values parameters = tk_arguments(b->arena, tk_body(function), 0);
  tk_move_before(b, tk_first(tk_body(function)));
  TK_EACH (parameter, parameters)
    if (tk_is_memref(parameter)) remember(&f, parameter, view_of_parameter(b, parameter));

  TK_EACH (op, ops) {
    tk_move_before(b, op);
    tk_access access = tk_access_of(op);
    MlirValue memref = tk_is(op, "tk.dim") || tk_is_view(op) ? tk_operand(op, 0) : access.memref;
    if (memref.ptr && !view_at(&f, memref))
      return tk_error(op, "this memref comes from no parameter or allocation; run --tk-check");
    if (tk_is(op, "tk.alloc") || tk_is_view(op)) {
      tk_move_after(b, op);
      remember(&f, tk_result(op, 0), view_of_result(&f, op));
      if (tk_is(op, "tk.alloc")) TK_PUSH(b->arena, allocs, op);
    } else if (tk_is(op, "tk.dim")) {
      tk_replace(b, op,
                 TK_VALUES(view_at(&f, memref)->sizes.items[tk_integer_of(op, "dimension")]));
    } else if (tk_is(op, "tk.call") && tk_action_of(op) != TK_HOST_SAME) {
      if (!flatten_call(&f, op)) return false;
    } else if (tk_is(op, "tk.invoke")) {
      flatten_invoke(&f, op);
    } else if (access.memref.ptr && !flatten_access(&f, op, access)) {
      return false;
    }
  }
  tk_erase_dead(b, function);
  TK_EACH (alloc, allocs)
    if (!tk_is_used(tk_result(alloc, 0))) tk_erase(b, alloc);
  return true;
}

const tk_pass tk_flatten_pass = {.name = "tk-flatten",
                                 .summary = "Make buffers one-dimensional, and resolve views",
                                 .on_function = flatten};
