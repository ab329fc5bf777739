#include "passes/schedule/where.h"

#include "dialect/order.h"
#include "passes/schedule/combiner.h"

static void lower_where(tk_builder *b, MlirOperation where) {
  tk_stage stage = tk_stage_of(b->arena, tk_parent(where));
  MlirOperation yield = mlirBlockGetTerminator(tk_body(stage.op));
  tk_values values = tk_operands(b->arena, yield, 0);
  MlirValue condition = tk_operand(where, 0);
  bool has_presence = values.count > tk_yield_count(&stage);
  tk_move_before(b, where);
  MlirOperation branch = scf_if(b, condition, tk_types_of(b, values));
  while (tk_next(where).ptr != yield.ptr) tk_take(b, tk_next(where));
  if (stage.combiner.ptr) {
    values = scf_close_if(b, branch, values);
    if (!has_presence) TK_PUSH(b->arena, values, condition);
  } else {
    tk_combiner narrow = tk_combiner_of(b, &stage, false, 0);
    scf_yield(b, values);
    scf_else(b, branch);
    scf_yield(b, tk_empty_tuple(&narrow));
    values = tk_results(b->arena, branch);
  }
  mlirOperationSetOperands(yield, values.count, values.items);
  tk_erase(b, where);
}

void tk_lower_wheres(const tk_builder *like, MlirOperation function) {
  tk_builder b = *like;
  tk_ops wheres = tk_collect(b.arena, function, "tk.where");
  for (int i = wheres.count - 1; i >= 0; i--)
    if (tk_is(tk_parent(TK_AT(wheres, i)), "tk.compute")) lower_where(&b, TK_AT(wheres, i));
}
