// Recognises the comparators that sort by one number, however they spell it.
//   ^bb0(%a, %i, %b, %j): cmpf ogt, abs(%a), abs(%b)   =>   abs(%a), descending
#include "passes/sorts/sorts.h"

typedef struct {
  tk_arena *arena;
  MlirBlock block;
  tk_map mirrors;
} matcher;

static bool have_same_attributes(MlirOperation x, MlirOperation y) {
  intptr_t count = mlirOperationGetNumAttributes(x);
  bool same = count == mlirOperationGetNumAttributes(y);
  for (intptr_t i = 0; same && i < count; i++) {
    MlirNamedAttribute own = mlirOperationGetAttribute(x, i);
    same = own.attribute.ptr == tk_attribute(y, mlirIdentifierStr(own.name).data).ptr;
  }
  return same;
}

// Whether `y` is of the second element just what `x` is of the first.
static bool are_mirrored(matcher *m, MlirValue x, MlirValue y) {
  if (tk_defining_block(x).ptr != m->block.ptr) return tk_same(x, y);
  MlirOperation first = tk_definer(x), second = tk_definer(y);
  if (!first.ptr) {
    int at = (int)mlirBlockArgumentGetArgNumber(x), count = tk_argument_count(m->block) / 2;
    return at < count && tk_same(y, tk_argument(m->block, at + count));
  }
  if (tk_map_get(&m->mirrors, x.ptr) == y.ptr) return true;
  bool same = tk_equal(tk_name(first), tk_name(second)) && !tk_region_count(first) &&
              (tk_has_no_effects(first) || tk_is(first, "memref.load")) &&
              tk_result_count(first) == 1 && tk_same_type(tk_type(x), tk_type(y)) &&
              tk_operand_count(first) == tk_operand_count(second) &&
              have_same_attributes(first, second);
  for (int i = 0; same && i < tk_operand_count(first); i++)
    same = are_mirrored(m, tk_operand(first, i), tk_operand(second, i));
  if (same) tk_map_put(m->arena, &m->mirrors, x.ptr, y.ptr);
  return same;
}

// 1 for less, -1 for greater, and 0 for what gives no order.
static int direction_of(MlirOperation test) {
  if (!tk_is(test, "arith.cmpf") && !tk_is(test, "arith.cmpi")) return 0;
  int64_t p = tk_integer_of(test, "predicate");
  if (tk_is(test, "arith.cmpf")) return (p == TK_OLT || p == TK_OLE) - (p == TK_OGT || p == TK_OGE);
  if (p == TK_EQ || p == TK_NE) return 0;
  return p == TK_SLT || p == TK_SLE || p == TK_ULT || p == TK_ULE ? 1 : -1;
}

tk_comparison tk_comparison_of(tk_arena *arena, MlirBlock comparator) {
  MlirOperation test = tk_definer(tk_operand(mlirBlockGetTerminator(comparator), 0));
  int direction = direction_of(test);
  matcher m = {arena, comparator};
  for (int first = 0; direction && first < 2; first++)
    if (are_mirrored(&m, tk_operand(test, first), tk_operand(test, 1 - first)))
      return (tk_comparison){tk_operand(test, first), .is_descending = (direction < 0) != first,
                             .is_unsigned = tk_is(test, "arith.cmpi") &&
                                            tk_integer_of(test, "predicate") >= TK_ULT};
  return (tk_comparison){0};
}

void tk_yield_comparison(tk_builder *b, bool is_descending, bool is_unsigned) {
  MlirValue low = tk_argument(b->at.block, is_descending);
  MlirValue high = tk_argument(b->at.block, !is_descending);
  tk_yield(b, TK_VALUES(mlirTypeIsAFloat(tk_type(low))
                            ? arith_cmpf(b, TK_OLT, low, high)
                            : arith_cmpi(b, is_unsigned ? TK_ULT : TK_SLT, low, high)));
}
