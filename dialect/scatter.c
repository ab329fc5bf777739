// The syntax and the rules of a scatter:
//   tk.scatter %out [kind](%i in extent, ...) [unique] : type { body } [combine { combiner }]
#include "dialect/op_def.h"
#include "dialect/sort.h"

tk_scatter tk_scatter_of(tk_arena *arena, MlirOperation op) {
  return (tk_scatter){.op = op,
                      .output = tk_operand(op, 0),
                      .kind = tk_string_of(op, "reduce"),
                      .literals = tk_integers_of(arena, op, "extents"),
                      .values = tk_operands(arena, op, 1),
                      .is_unique = tk_has(op, "unique"),
                      .combiner = tk_block(op, 1)};
}

MlirOperation tk_scatter_with(tk_builder *b, MlirValue output, tk_values extents, bool is_unique,
                              MlirBlock combiner) {
  tk_integers literals = {0};
  while (literals.count < extents.count) TK_PUSH(b->arena, literals, TK_DYNAMIC);
  MlirOperation op = TK_OP(b, "tk.scatter", tk_join(b, TK_VALUES(output), extents), .regions = 2,
                           .blocks = {tk_new_block(b, tk_types_of(b, extents)), combiner});
  tk_set(op, "extents", mlirDenseI64ArrayGet(b->context, literals.count, literals.items));
  if (is_unique) tk_set(op, "unique", mlirUnitAttrGet(b->context));
  tk_move_to_start(b, tk_body(op));
  return op;
}

void tk_parse_scatter(tk_parser *p, tk_arena *arena) {
  MlirContext context = tk_parser_context(p);
  tk_ssa_name output = tk_expect_name(p, "the scatter's output, as in %Y");
  MlirAttribute kind;
  if (tk_accept_keyword(p, &kind)) tk_parsed_attribute(p, "reduce", kind);
  tk_ssa_names axes = {0}, extents = tk_parse_axes(p, arena, &axes);
  if (tk_accept(p, "unique")) tk_parsed_attribute(p, "unique", mlirUnitAttrGet(context));
  tk_expect(p, ":");
  MlirType type = tk_parse_type(p);
  if (!tk_parser_ok(p)) return;
  tk_parsed_operand(p, output, type);
  TK_EACH (extent, extents) tk_parsed_operand(p, extent, mlirIndexTypeGet(context));
  tk_parse_region(p, axes.items, axes.count, mlirIndexTypeGet(context));
  tk_parse_region_after(p, "combine");
}

void tk_print_scatter(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_scatter scatter = tk_scatter_of(arena, op);
  tk_print_text(p, " ");
  tk_print_value(p, scatter.output);
  tk_print_text(p, tk_format(arena, " %s", scatter.kind));
  tk_print_axes(p, tk_arguments(arena, tk_body(op), 0), scatter.literals, scatter.values);
  tk_print_text(p, scatter.is_unique ? ") unique : " : ") : ");
  tk_print_type(p, tk_type(scatter.output));
  tk_print_text(p, " ");
  tk_print_region(p, mlirOperationGetRegion(op, 0), false);
  if (!scatter.combiner.ptr) return;
  tk_print_text(p, " combine ");
  tk_print_region(p, mlirOperationGetRegion(op, 1), true);
}

static bool operands_fit(const tk_scatter *scatter, tk_arena *arena) {
  tk_values axes = tk_arguments(arena, tk_body(scatter->op), 0);
  bool fits = tk_is_memref(scatter->output) && axes.count && axes.count == scatter->literals.count;
  int dynamic = 0;
  TK_EACH (literal, scatter->literals) {
    dynamic += literal == TK_DYNAMIC;
    fits &= literal == TK_DYNAMIC || literal >= 0;
  }
  TK_EACH (axis, axes) fits &= tk_is_index(axis);
  TK_EACH (value, scatter->values) fits &= tk_is_index(value);
  return fits && dynamic == scatter->values.count;
}

static bool verify_yielded(const tk_scatter *scatter) {
  MlirOperation yield = mlirBlockGetTerminator(tk_body(scatter->op));
  MlirType element = tk_element_type(scatter->output);
  int rank = tk_rank(scatter->output);
  bool fits =
      tk_operand_count(yield) == 1 + rank && tk_same_type(tk_type(tk_operand(yield, 0)), element);
  for (int d = 0; fits && d < rank; d++) fits = tk_is_index(tk_operand(yield, 1 + d));
  return fits || tk_error(yield, "this tk.scatter must yield an update of type %s, then %d %s",
                          tk_spell(element).text, rank, rank == 1 ? "index" : "indices");
}

static bool verify_combiner(const tk_scatter *scatter) {
  MlirOperation op = scatter->op;
  MlirType element = tk_element_type(scatter->output);
  if (!scatter->combiner.ptr) return !tk_has(op, "reduce") || tk_verify_kind(op, element);
  if (tk_has(op, "reduce")) return tk_error(op, "tk.scatter takes a kind or a combiner, not both");
  MlirOperation yield = mlirBlockGetTerminator(scatter->combiner);
  return (tk_has_arguments(scatter->combiner, TK_TYPES(element, element)) &&
          tk_operand_count(yield) == 1 && tk_same_type(tk_type(tk_operand(yield, 0)), element)) ||
         tk_error(op,
                  "the combiner of tk.scatter must take the old element and the update, and yield "
                  "the new element, all of type %s",
                  tk_spell(element).text);
}

bool tk_verify_scatter(MlirOperation op, tk_arena *arena) {
  tk_scatter scatter = tk_scatter_of(arena, op);
  if (!operands_fit(&scatter, arena))
    return tk_error(op, "tk.scatter takes a memref, and an index for each extent that is a value");
  if (!tk_verify_regions(op, arena, scatter.combiner) || !verify_yielded(&scatter) ||
      !verify_combiner(&scatter))
    return false;
  tk_ops ops = tk_collect(arena, op, NULL);
  TK_EACH (inner, ops) {
    MlirValue memref = tk_access_of(inner).memref;
    if (memref.ptr && tk_same(tk_root_buffer(memref), tk_root_buffer(scatter.output)))
      return tk_error(inner, "tk.scatter cannot read the buffer that it updates; its combiner gets "
                             "the old element");
  }
  return true;
}
