// The loops and indices that sorts and scatters are built from.
#include "passes/sorts/sorts.h"

MlirValue tk_product_of(tk_builder *b, tk_values extents) {
  MlirValue product = arith_index(b, 1);
  TK_EACH (extent, extents) product = index_mul(b, product, extent);
  return product;
}

tk_values tk_unflatten(tk_builder *b, MlirValue position, tk_values extents) {
  tk_values indices = tk_join(b, extents, TK_NO_VALUES);
  for (int d = extents.count - 1; d >= 0; d--) {
    TK_AT(indices, d) = d ? index_rem(b, position, TK_AT(extents, d)) : position;
    if (d) position = index_div(b, position, TK_AT(extents, d));
  }
  return indices;
}

tk_values tk_open_parallel(tk_builder *b, tk_values extents) {
  tk_values indices = {0};
  TK_EACH (extent, extents)
    TK_PUSH(b->arena, indices, tk_loop_index(tk_for(b, extent, TK_PARALLEL)));
  return indices;
}

MlirOperation tk_count_up(tk_builder *b, MlirValue from, MlirValue below, tk_values initial) {
  return scf_for(b, from, below, arith_index(b, 1), initial);
}

MlirValue tk_close_with(tk_builder *b, MlirOperation op, MlirValue value) {
  scf_yield(b, TK_VALUES(value));
  tk_move_after(b, op);
  return tk_result(op, 0);
}

MlirOperation tk_begin_while(tk_builder *b, tk_values initial, tk_values *seen) {
  tk_types types = tk_types_of(b, initial);
  MlirBlock test = tk_new_block(b, types), body = tk_new_block(b, types);
  MlirOperation loop =
      TK_OP(b, "scf.while", initial, .results = types, .regions = 2, .blocks = {test, body});
  tk_move_to_start(b, test);
  *seen = tk_arguments(b->arena, test, 0);
  return loop;
}

tk_values tk_while_holds(tk_builder *b, MlirOperation loop, MlirValue condition) {
  TK_OP(b, "scf.condition",
        tk_join(b, TK_VALUES(condition), tk_arguments(b->arena, tk_body(loop), 0)));
  tk_move_to_start(b, tk_block(loop, 1));
  return tk_arguments(b->arena, tk_block(loop, 1), 0);
}
