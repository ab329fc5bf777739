// Makes every buffer one-dimensional and every access a flat index, and so does away with views.
//   memref.load %A[%i, %j] : memref<?x?xf32>  =>  memref.load %flat[%i * %columns + %j]
// Buffers hold plain numbers afterwards: i1 and 4-bit temporaries are stored as i8, index as i64,
// and a vector element as its scalars, because upstream would pack the first and pad the last.
#include "capi/elements.h"
#include "dialect/host.h"
#include "dialect/tensor_map.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/strides.h"
#include "passes/analysis/values.h"
#include "passes/gpu/block.h"
#include "passes/passes.h"

typedef tk_strided view;

typedef struct {
  tk_builder *b;
  tk_map views;
} flattener;

static MlirType stored_type(tk_builder *b, MlirType type) {
  MlirType scalar = tk_scalar_type(type);
  if (mlirTypeIsAIndex(scalar)) return tk_integer_type(b, 64);
  return tk_bit_width(scalar) < 8 ? tk_integer_type(b, 8) : scalar;
}

static int64_t scalars_per_element(MlirValue memref) {
  int64_t lanes = tk_lanes(tk_element_type(memref));
  return lanes ? lanes : 1;
}

static bool is_flat(tk_builder *b, MlirValue memref) {
  return tk_is_flat(memref) &&
         tk_same_type(tk_element_type(memref), stored_type(b, tk_type(memref)));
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
  view v = tk_parameter_strides(b, memref, &count);
  if (!is_flat(b, memref)) v.buffer = flat_cast(b, memref, count);
  return v;
}

static view view_of_alloc(tk_builder *b, MlirOperation op) {
  MlirValue memref = tk_result(op, 0), count;
  view v = tk_row_major_strides(b, memref, &count);
  if (is_flat(b, memref)) return v;
  count = index_mul(b, count, arith_index(b, scalars_per_element(memref)));
  v.buffer =
      tk_alloc(b, tk_string_of(op, "space"), stored_type(b, tk_type(memref)), TK_VALUES(count));
  if (tk_has(op, TK_UNIFORM))
    tk_set(tk_definer(v.buffer), TK_UNIFORM, tk_attribute(op, TK_UNIFORM));
  return v;
}

static view *view_at(flattener *f, MlirValue memref) { return tk_map_get(&f->views, memref.ptr); }

static view view_of_result(flattener *f, MlirOperation op) {
  tk_builder *b = f->b;
  MlirValue count;
  if (tk_is(op, "tk.alloc")) return view_of_alloc(b, op);
  if (tk_is(op, "builtin.unrealized_conversion_cast"))
    return tk_row_major_strides(b, tk_result(op, 0), &count);
  const view *source = view_at(f, tk_operand(op, 0));
  if (!tk_is(op, "memref.extract_strided_metadata")) return tk_view_strides(b, op, source);
  // The first result is the base, and the others are the view's own numbers.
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
  if (tk_has_nibbles(tk_type(value)))
    value = tk_convert(b, "arith.bitcast", value, tk_integer_type(b, TK_NIBBLE_BITS));
  bool is_index = mlirTypeIsAIndex(tk_scalar_type(tk_type(value)));
  return tk_convert(b, is_index ? "arith.index_cast" : "arith.extui", value,
                    stored_type(b, tk_type(value)));
}

static MlirValue from_stored(tk_builder *b, MlirValue value, MlirType type) {
  if (tk_same_type(tk_scalar_type(type), b->bool_type)) return arith_cmpi_int(b, TK_NE, value, 0);
  if (!tk_has_nibbles(type)) return tk_convert(b, "arith.index_cast", value, tk_scalar_type(type));
  value = tk_convert(b, "arith.trunci", value, tk_integer_type(b, TK_NIBBLE_BITS));
  return tk_convert(b, "arith.bitcast", value, tk_scalar_type(type));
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
  if (!plain && (of_vectors || (tk_is_atomic(op) && tk_bit_width(tk_type(access.memref)) < 8)))
    return tk_error(op, "%s cannot work on elements of type %s", tk_name(op),
                    tk_spell(tk_element_type(access.memref)).text);

  tk_values old = tk_operands(b->arena, op, 0), operands = {0};
  int data = data_operand(op, access), rest = access.first_index + v->sizes.count;
  if (data >= 0) TK_AT(old, data) = to_stored(b, TK_AT(old, data));
  MlirValue index = tk_linearize(b, v, tk_operands(b->arena, op, access.first_index));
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

// A tensor map has strides of its own, and takes only its start from the view.
static void flatten_tensor_map(flattener *f, MlirOperation op) {
  const view *v = view_at(f, tk_operand(op, 0));
  mlirOperationSetOperand(op, 0, v->buffer);
  mlirOperationSetOperand(op, 1, index_add(f->b, v->offset, tk_operand(op, 1)));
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
    bool names_memref = tk_is(op, "tk.dim") || tk_is_view(op) || tk_is_tensor_map(op);
    MlirValue memref = names_memref ? tk_operand(op, 0) : access.memref;
    if (memref.ptr && !view_at(&f, memref))
      return tk_error(op, "this memref comes from no parameter or allocation; run --tk-check");
    if (tk_is(op, "tk.alloc") || tk_is_view(op)) {
      tk_move_after(b, op);
      remember(&f, tk_result(op, 0), view_of_result(&f, op));
      if (tk_is(op, "tk.alloc")) TK_PUSH(b->arena, allocs, op);
    } else if (tk_is(op, "tk.dim")) {
      tk_replace(b, op,
                 TK_VALUES(view_at(&f, memref)->sizes.items[tk_integer_of(op, "dimension")]));
    } else if (tk_is(op, "tk.call") && tk_action_of(op) == TK_HOST_ALIGNMENT) {
      mlirOperationSetOperand(op, 0, view_at(&f, tk_operand(op, 0))->buffer);
    } else if (tk_is(op, "tk.call") && tk_action_of(op) != TK_HOST_SAME) {
      if (!flatten_call(&f, op)) return false;
    } else if (tk_is(op, "tk.invoke")) {
      flatten_invoke(&f, op);
    } else if (tk_is_tensor_map(op)) {
      flatten_tensor_map(&f, op);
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
