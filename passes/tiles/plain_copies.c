#include "passes/tiles/plain_copies.h"

#include "base/integers.h"
#include "passes/analysis/values.h"

enum { LEAST_BYTES = 4 };

static bool is_fetched(tk_arena *arena, MlirValue buffer, bool written) {
  tk_touches touches = tk_touches_of(arena, buffer);
  TK_EACH (touch, touches)
    if ((written ? touch.writes : touch.reads) && tk_enclosing(touch.op, "tk.fetch").ptr)
      return true;
  return false;
}

bool tk_is_all_zeros(tk_builder *b, MlirValue value) {
  if (!tk_is(tk_definer(value), "arith.constant")) return false;
  MlirOperation zero = tk_definer(arith_zero(b, tk_type(value)));
  return tk_attribute(zero, "value").ptr == tk_attribute(tk_definer(value), "value").ptr;
}

static int64_t alignment_of(MlirOperation access) {
  return tk_has(access, "alignment") ? tk_integer_of(access, "alignment")
                                     : tk_byte_size(tk_element_type(tk_access_of(access).memref));
}

int64_t tk_piece_of_copy(MlirOperation store, MlirOperation load) {
  int64_t bytes = tk_byte_size(tk_type(tk_operand(store, 0)));
  int64_t aligned = tk_min(alignment_of(load), alignment_of(store));
  return tk_min(tk_min(aligned, bytes & -bytes), TK_WIDEST_COPY);
}

MlirValue tk_yielded_by_side(MlirValue result, int side) {
  MlirOperation yield = mlirBlockGetTerminator(tk_block(tk_definer(result), side));
  return tk_operand(yield, (int)mlirOpResultGetResultNumber(result));
}

static bool is_copy(tk_builder *b, MlirOperation store, MlirValue value,
                    bool (*is_device_memory)(MlirValue)) {
  MlirOperation op = tk_definer(value);
  if (tk_is_all_zeros(b, value)) return true;
  if (tk_is(op, "scf.if"))
    return is_copy(b, store, tk_yielded_by_side(value, 0), is_device_memory) &&
           is_copy(b, store, tk_yielded_by_side(value, 1), is_device_memory);
  return (tk_is(op, "memref.load") || tk_is(op, "vector.load")) &&
         is_device_memory(tk_operand(op, 0)) && tk_piece_of_copy(store, op) >= LEAST_BYTES &&
         !is_fetched(b->arena, tk_operand(op, 0), true);
}

bool tk_is_plain_copy(tk_builder *b, MlirOperation store, bool (*is_device_memory)(MlirValue)) {
  return (tk_is(store, "memref.store") || tk_is(store, "vector.store")) &&
         !is_fetched(b->arena, tk_operand(store, 1), false) &&
         is_copy(b, store, tk_operand(store, 0), is_device_memory);
}
