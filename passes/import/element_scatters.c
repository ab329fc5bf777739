// torch-mlir writes torch.scatter and its kin as a flat list of updates, with a table that holds
// every index of each. This finds the tensors behind those, so that no table is stored, and the
// other axes run in parallel.
//   table[n] = (index[n / 4, n % 4], n % 4);  updates[n] = source[n / 4, n % 4]
//   scatter ins(updates, table)   =>   scatter {along = 0} ins(source, index)
#include "passes/import/buffers.h"

typedef struct {
  tk_builder *b;
  MlirOperation generic;  // which gives the table's columns
  MlirValue index;
  tk_values position;  // in `index`, of the generic's element
} listing;

// What the generic yields for an element of this result of it, or null if that is none.
static MlirValue element_of(const listing *l, MlirValue tensor) {
  if (tk_definer(tensor).ptr != l->generic.ptr) return (MlirValue){0};
  int number = (int)mlirOpResultGetResultNumber(tensor);
  MlirAffineMap map = tk_indexing_map(l->generic, number);
  bool is_list = tk_rank(tensor) && mlirAffineExprIsADim(mlirAffineMapGetResult(map, 0));
  for (int d = 1; d < tk_rank(tensor); d++)
    is_list &= tk_static_extent(tensor, d) == 1 &&
               mlirAffineExprIsAConstant(mlirAffineMapGetResult(map, d));
  return is_list ? tk_operand(tk_last(l->generic), number) : (MlirValue){0};
}

static bool is_extent_of(MlirValue value, MlirValue tensor, int dimension) {
  MlirOperation op = tk_definer(value);
  if (tk_static_extent(tensor, dimension) != TK_DYNAMIC)
    return tk_is_constant_equal(value, tk_static_extent(tensor, dimension));
  return tk_is(op, "tensor.dim") && tk_same(tk_operand(op, 0), tensor) &&
         tk_is_constant_equal(tk_operand(op, 1), dimension);
}

// Whether `value` is the generic's index, divided by the extents of `index` after this dimension.
static bool is_quotient(const listing *l, MlirValue value, int dimension) {
  MlirOperation op = tk_definer(value);
  int next = dimension + 1;
  while (next < tk_rank(l->index) && tk_static_extent(l->index, next) == 1) next++;
  if (next == tk_rank(l->index))
    return tk_is(op, "linalg.index") && tk_parent(op).ptr == l->generic.ptr;
  return tk_is(op, "arith.divsi") && is_extent_of(tk_operand(op, 1), l->index, next) &&
         is_quotient(l, tk_operand(op, 0), next);
}

static bool goes_through_index(const listing *l) {
  TK_EACH (at, l->position) {
    MlirOperation op = tk_definer(at);
    if (tk_static_extent(l->index, at_at) == 1 && tk_is_constant_equal(at, 0)) continue;
    if (!tk_is(op, "arith.remsi") || !is_extent_of(tk_operand(op, 1), l->index, at_at) ||
        !is_quotient(l, tk_operand(op, 0), at_at))
      return false;
  }
  return true;
}

// Strikes the factors of `value` out of those of the size of `index`: its dynamic extents, and
// `fixed` for the rest.
static bool strike_factors(const listing *l, MlirValue value, bool *is_struck, int64_t *fixed) {
  MlirOperation op = tk_definer(value);
  int64_t factor;
  if (tk_is(op, "arith.muli"))
    return strike_factors(l, tk_operand(op, 0), is_struck, fixed) &&
           strike_factors(l, tk_operand(op, 1), is_struck, fixed);
  if (tk_is_constant(value, &factor)) {
    bool divides = factor > 0 && *fixed % factor == 0;
    *fixed /= divides ? factor : 1;
    return divides;
  }
  for (int d = 0; d < tk_rank(l->index); d++)
    if (!is_struck[d] && is_extent_of(value, l->index, d)) return is_struck[d] = true;
  return false;
}

// Whether the tensor has a row for each element of `index`.
static bool has_all_rows(const listing *l, MlirValue tensor) {
  bool *is_struck = TK_NEW(l->b->arena, bool, tk_rank(l->index));
  int64_t fixed = 1;
  for (int d = 0; d < tk_rank(l->index); d++) {
    is_struck[d] = tk_static_extent(l->index, d) != TK_DYNAMIC;
    if (is_struck[d] && __builtin_mul_overflow(fixed, tk_static_extent(l->index, d), &fixed))
      return false;
  }
  if (tk_static_extent(tensor, 0) != TK_DYNAMIC) {
    return mlirShapedTypeHasStaticShape(tk_type(l->index)) && tk_static_extent(tensor, 0) == fixed;
  }
  MlirOperation op = tk_definer(tensor);
  if (op.ptr == l->generic.ptr)
    return has_all_rows(l, tk_operand(op, (int)mlirOpResultGetResultNumber(tensor)));
  if (tk_is(op, "linalg.fill") || tk_is(op, "tensor.insert_slice"))
    return has_all_rows(l, tk_operand(op, 1));
  bool fits = tk_is(op, "tensor.empty") && strike_factors(l, tk_operand(op, 0), is_struck, &fixed);
  for (int d = 0; d < tk_rank(l->index); d++) fits &= is_struck[d];
  return fits && fixed == 1;
}

// The tensor that became this column of the table, or null.
static MlirValue column_of(tk_arena *arena, MlirValue table, int column) {
  for (MlirOperation op = tk_definer(table); tk_is(op, "tensor.insert_slice");
       op = tk_definer(tk_operand(op, 1))) {
    tk_integers offsets = tk_integers_of(arena, op, "static_offsets");
    if (TK_AT(offsets, 0) != 0 || TK_AT(offsets, 1) == TK_DYNAMIC ||
        TK_AT(tk_integers_of(arena, op, "static_sizes"), 1) != 1 ||
        TK_AT(tk_integers_of(arena, op, "static_strides"), 0) != 1)
      return (MlirValue){0};
    if (TK_AT(offsets, 1) == column) return tk_operand(op, 0);
  }
  return tk_static_extent(table, 1) == 1 ? table : (MlirValue){0};
}

static bool is_own_index(const listing *l, MlirValue value, int dimension) {
  MlirValue at = TK_AT(l->position, dimension);
  if (tk_is_constant_equal(at, 0)) return tk_is_constant_equal(value, 0);
  return tk_is(tk_definer(value), "arith.index_cast") &&
         tk_same(tk_operand(tk_definer(value), 0), at);
}

// Fills in the listing, and gives the dimension whose index is data; or -1.
static int read_table(listing *l, MlirValue table, int rank) {
  tk_arena *arena = l->b->arena;
  tk_values elements = {0};
  int along = -1;
  for (int d = 0; d < rank; d++) {
    MlirValue column = column_of(arena, table, d);
    if (!d && column.ptr) l->generic = tk_definer(column);
    if (!column.ptr || !tk_is(l->generic, "linalg.generic") ||
        tk_operand_count(l->generic) != tk_result_count(l->generic) ||
        mlirAffineMapGetNumDims(tk_indexing_map(l->generic, 0)) != 1 || !element_of(l, column).ptr)
      return -1;
    TK_PUSH(arena, elements, element_of(l, column));
    MlirOperation extract = tk_definer(TK_AT(elements, d));
    if (!tk_is(extract, "tensor.extract")) continue;
    along = d;
    l->index = tk_operand(extract, 0);
    l->position = tk_operands(arena, extract, 1);
  }
  bool fits = along >= 0 && l->position.count == rank && !tk_defined_inside(l->index, l->generic) &&
              tk_bit_width(tk_element_type(table)) == 64 && goes_through_index(l) &&
              has_all_rows(l, table);
  TK_EACH (element, elements)
    fits = fits && has_all_rows(l, column_of(arena, table, element_at)) &&
           (element_at == along || is_own_index(l, element, element_at));
  return fits ? along : -1;
}

static MlirValue spread_like_index(const listing *l, MlirValue scalar) {
  tk_builder *b = l->b;
  tk_values extents = {0};
  tk_integers shape = {0};
  for (int d = 0; d < tk_rank(l->index); d++) {
    TK_PUSH(b->arena, shape, tk_static_extent(l->index, d));
    TK_PUSH(b->arena, extents,
            TK_VALUE(b, b->index_type, "tensor.dim", TK_VALUES(l->index, arith_index(b, d))));
  }
  MlirType type =
      mlirRankedTensorTypeGet(shape.count, shape.items, tk_type(scalar), (MlirAttribute){0});
  MlirOperation generate = tensor_generate(b, type, extents);
  TK_OP(b, "tensor.yield", TK_VALUES(scalar));
  return tk_result(generate, 0);
}

// A tensor that has each update at the position of its index; or null.
static MlirValue source_of(const listing *l, MlirValue updates) {
  const MlirValue none = {0};
  MlirOperation op = tk_definer(updates);
  MlirValue value = tk_is(op, "linalg.fill") ? tk_operand(op, 0) : element_of(l, updates);
  if (!value.ptr || !tk_same_type(tk_type(value), tk_element_type(updates)) ||
      !has_all_rows(l, updates))
    return none;
  if (!tk_defined_inside(value, l->generic)) return spread_like_index(l, value);
  MlirOperation extract = tk_definer(value);
  bool fits = tk_is(extract, "tensor.extract") &&
              tk_operand_count(extract) == 1 + l->position.count &&
              !tk_defined_inside(tk_operand(extract, 0), l->generic);
  TK_EACH (at, l->position) fits = fits && tk_same(tk_operand(extract, 1 + at_at), at);
  return fits ? tk_operand(extract, 0) : none;
}

// Whether the op updates single elements, by a table that has their indices in order.
static bool takes_table(tk_arena *arena, MlirOperation op) {
  if (!tk_takes_tensors(op, 2, 2, 1) || !tk_has(op, "dimension_map") ||
      !mlirAttributeIsADenseI64Array(tk_attribute(op, "dimension_map")))
    return false;
  tk_integers map = tk_integers_of(arena, op, "dimension_map");
  bool fits = map.count == tk_rank(tk_operand(op, 2)) && tk_rank(tk_operand(op, 0)) == 1 &&
              tk_rank(tk_operand(op, 1)) == 2 &&
              tk_static_extent(tk_operand(op, 1), 1) == map.count;
  TK_EACH (dimension, map) fits &= dimension == dimension_at;
  return fits;
}

void tk_find_element_scatters(tk_import *in) {
  tk_builder *b = in->b;
  tk_ops scatters = tk_collect(b->arena, in->function, "tm_tensor.scatter");
  TK_EACH (op, scatters) {
    listing l = {b};
    int along = takes_table(b->arena, op)
                    ? read_table(&l, tk_operand(op, 1), tk_rank(tk_operand(op, 2)))
                    : -1;
    tk_move_before(b, op);
    MlirValue source = along < 0 ? (MlirValue){0} : source_of(&l, tk_operand(op, 0));
    if (!source.ptr) continue;
    mlirOperationSetOperand(op, 0, source);
    mlirOperationSetOperand(op, 1, l.index);
    tk_set(op, "along", tk_i64_attr(b->context, along));
  }
}
