// The attributes of a scan or a fold, and tk.where.
#include "dialect/order.h"

#include "dialect/op_def.h"

tk_order tk_order_of(MlirOperation stage) {
  if (!tk_is_ordered(stage)) return (tk_order){TK_ANY_ORDER, -1};
  bool keeps_all = tk_has(stage, "along");
  return (tk_order){tk_equal(tk_string_of(stage, "ordered"), "fold") ? TK_FOLD : TK_SCAN,
                    keeps_all ? (int)tk_integer_of(stage, "along") : tk_rank(tk_operand(stage, 0)),
                    keeps_all, tk_has(stage, "reverse"), tk_has(stage, "exclusive")};
}

void tk_set_order(MlirOperation stage, tk_order order) {
  MlirContext context = mlirOperationGetContext(stage);
  tk_set(stage, "ordered", tk_string_attr(context, order.kind == TK_FOLD ? "fold" : "scan"));
  if (order.keeps_all) tk_set(stage, "along", tk_i64_attr(context, order.axis));
  if (order.is_reversed) tk_set(stage, "reverse", mlirUnitAttrGet(context));
  if (order.is_exclusive) tk_set(stage, "exclusive", mlirUnitAttrGet(context));
}

int tk_yield_count(const tk_stage *stage) {
  if (tk_order_of(stage->op).kind != TK_FOLD) return stage->outputs.count;
  return tk_argument_count(stage->combiner) - stage->outputs.count;
}

MlirValue tk_take_presence(const tk_stage *stage, tk_values *yielded) {
  if (yielded->count == tk_yield_count(stage)) return (MlirValue){0};
  MlirValue presence = TK_AT(*yielded, yielded->count - 1);
  *yielded = (tk_values){yielded->items, yielded->count - 1, 0};
  return presence;
}

// Only the generic form can get this wrong.
static bool attributes_fit(const tk_stage *stage) {
  MlirOperation op = stage->op;
  const char *kind = tk_string_of(op, "ordered");
  if (!tk_is_ordered(op))
    return !tk_has(op, "along") && !tk_has(op, "reverse") && !tk_has(op, "exclusive");
  if (!tk_equal(kind, "scan") && !(tk_equal(kind, "fold") && stage->combiner.ptr)) return false;
  if (!tk_has(op, "along")) return stage->reduction_literals.count == 1;
  int64_t axis = tk_integer_of(op, "along");
  return axis >= 0 && axis < stage->spatial_count && !tk_has(op, "extents");
}

bool tk_verify_order(const tk_stage *stage) {
  if (!attributes_fit(stage))
    return tk_error(stage->op, "the attributes of stage \"%s\" describe no scan or fold",
                    stage->name);
  tk_order order = tk_order_of(stage->op);
  if (order.kind == TK_SCAN && !order.keeps_all && !stage->combiner.ptr)
    return tk_error(stage->op, "stage \"%s\" keeps only its last state, so write 'reduce %s'",
                    stage->name, tk_string_of(stage->op, "reduce"));
  if (order.is_exclusive && !order.keeps_all)
    return tk_error(stage->op, "stage \"%s\" keeps only its last state, so it cannot be exclusive",
                    stage->name);
  if (stage->onto && order.keeps_all)
    return tk_error(stage->op,
                    "stage \"%s\" keeps every state, so it has no one old value for 'onto'",
                    stage->name);
  bool starts_itself = order.kind == TK_SCAN && order.keeps_all && !order.is_exclusive;
  if (stage->combiner.ptr && stage->initial.count == 0 && !starts_itself)
    return tk_error(stage->op,
                    "stage \"%s\" needs 'init(...)'; only an inclusive scan can start from its "
                    "first element",
                    stage->name);
  return true;
}

// tk.where %condition
void tk_parse_where(tk_parser *p, tk_arena *arena) {
  (void)arena;
  tk_ssa_name condition = tk_expect_name(p, "a condition, as in tk.where %inside");
  if (tk_parser_ok(p)) tk_parsed_operand(p, condition, mlirIntegerTypeGet(tk_parser_context(p), 1));
}

void tk_print_where(tk_printer *p, tk_arena *arena, MlirOperation op) {
  (void)arena;
  tk_print_text(p, " ");
  tk_print_value(p, tk_operand(op, 0));
}

bool tk_verify_where(MlirOperation op, tk_arena *arena) {
  (void)arena;
  MlirOperation stage = tk_parent(op);
  if (!tk_same_type(tk_type(tk_operand(op, 0)), mlirIntegerTypeGet(mlirOperationGetContext(op), 1)))
    return tk_error(op, "tk.where takes an i1");
  if (tk_is(stage, "tk.scatter") && tk_body(stage).ptr == mlirOperationGetBlock(op).ptr)
    return true;
  if (!tk_is(stage, "tk.compute") || tk_body(stage).ptr != mlirOperationGetBlock(op).ptr)
    return tk_error(op, "tk.where belongs directly in the body of a stage or a scatter");
  if (!tk_has(stage, "extents") && !tk_is_ordered(stage))
    return tk_error(op, "stage \"%s\" combines nothing, so it has nothing to leave out; use scf.if",
                    tk_string_of(stage, "name"));
  if (tk_block(stage, 1).ptr && tk_has(stage, "along") &&
      tk_operand_count(stage) == tk_integer_of(stage, "outputs"))
    return tk_error(op, "stage \"%s\" may leave out its first element, so it needs 'init(...)'",
                    tk_string_of(stage, "name"));
  return true;
}
