// The syntax and the rules of sorts:
//   tk.sort %out[%i, ...], ... (ascending | descending | by) [unsigned](%i [in extent])
//       : type, ... { body } [before { comparator }]
//   tk.argsort %keys, ... into %order : type, ... { comparator }
#include "dialect/sort.h"

#include "dialect/op_def.h"

tk_sort tk_sort_of(tk_arena *arena, MlirOperation op) {
  tk_sort sort = {.op = op,
                  .outputs = tk_operands(arena, op, 0),
                  .axis = (int)tk_integer_of(op, "axis"),
                  .literal = tk_integers_of(arena, op, "extents"),
                  .is_descending = tk_equal(tk_string_of(op, "order"), "descending"),
                  .is_unsigned = tk_has(op, "unsigned"),
                  .comparator = tk_block(op, 1)};
  if (sort.literal.count && TK_AT(sort.literal, 0) == TK_DYNAMIC)
    sort.length = tk_operand(op, --sort.outputs.count);
  return sort;
}

MlirOperation tk_sort_by(tk_builder *b, tk_values outputs, int axis, MlirValue length,
                         MlirBlock comparator) {
  tk_types axes = {0};
  while (axes.count < tk_rank(TK_AT(outputs, 0))) TK_PUSH(b->arena, axes, b->index_type);
  MlirOperation op = TK_OP(
      b, "tk.sort", tk_join(b, outputs, TK_VALUES(length)), .regions = 2,
      .blocks = {tk_new_block(b, axes), comparator},
      .attributes = TK_ATTRIBUTES(
          {"axis", tk_i64_attr(b->context, axis)}, {"order", tk_string_attr(b->context, "by")},
          {"extents", mlirDenseI64ArrayGet(b->context, 1, &(int64_t){TK_DYNAMIC})}));
  tk_move_to_start(b, tk_body(op));
  return op;
}

static tk_types twice(tk_arena *arena, tk_types types) {
  tk_types both = {0};
  for (int i = 0; i < 2 * types.count; i++) TK_PUSH(arena, both, TK_AT(types, i % types.count));
  return both;
}

MlirOperation tk_argsort(tk_builder *b, tk_values keys, MlirValue order) {
  tk_types tuple = {0};
  TK_EACH (key, keys) TK_PUSH(b->arena, tuple, tk_element_type(key));
  MlirOperation op = TK_OP(b, "tk.argsort", tk_join(b, keys, TK_VALUES(order)), .regions = 1,
                           .blocks = {tk_new_block(b, twice(b->arena, tuple))});
  tk_move_to_start(b, tk_body(op));
  return op;
}

// --- Syntax --------------------------------------------------------------------------------------

static void parse_memrefs(tk_parser *p, tk_arena *arena, tk_ssa_names names) {
  tk_expect(p, ":");
  tk_types types = tk_parse_types(p, arena);
  if (types.count != names.count) tk_parser_fail(p, "expected one type for each memref");
  for (int i = 0; tk_parser_ok(p) && i < names.count; i++)
    tk_parsed_operand(p, TK_AT(names, i), TK_AT(types, i));
}

void tk_parse_sort(tk_parser *p, tk_arena *arena) {
  MlirContext context = tk_parser_context(p);
  tk_ssa_names outputs = {0}, axes = tk_parse_outputs(p, arena, &outputs);
  MlirAttribute order = {0};
  if (!tk_accept_keyword(p, &order))
    tk_parser_fail(p, "expected the order, as in 'ascending(%c)', 'descending(%c)' or 'by(%c)'");
  if (tk_accept(p, "unsigned")) tk_parsed_attribute(p, "unsigned", mlirUnitAttrGet(context));
  tk_expect(p, "(");
  tk_ssa_name along = tk_expect_name(p, "the index to sort along"), length = {0};
  int axis = -1;
  TK_EACH (name, axes)
    if (tk_parser_ok(p) && mlirStringRefEqual(name.text, along.text)) axis = name_at;
  if (axis < 0) tk_parser_fail(p, "a sort goes along one of its outputs' indices");
  int64_t literal = 0;
  if (tk_accept(p, "in")) {
    literal = tk_parse_extent(p, &length);
    tk_parsed_attribute(p, "extents", mlirDenseI64ArrayGet(context, 1, &literal));
  }
  tk_expect(p, ")");
  parse_memrefs(p, arena, outputs);
  if (!tk_parser_ok(p)) return;
  if (literal == TK_DYNAMIC) tk_parsed_operand(p, length, mlirIndexTypeGet(context));
  tk_parsed_attribute(p, "order", order);
  tk_parsed_attribute(p, "axis", tk_i64_attr(context, axis));
  tk_parse_region(p, axes.items, axes.count, mlirIndexTypeGet(context));
  tk_parse_region_after(p, "before");
}

void tk_print_sort(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_sort sort = tk_sort_of(arena, op);
  tk_values axes = tk_arguments(arena, tk_body(op), 0);
  tk_print_outputs(p, sort.outputs, axes);
  tk_print_text(p, tk_format(arena, " %s%s(", tk_string_of(op, "order"),
                             sort.is_unsigned ? " unsigned" : ""));
  tk_print_value(p, TK_AT(axes, sort.axis));
  TK_EACH (literal, sort.literal) {
    tk_print_text(p, " in ");
    if (literal == TK_DYNAMIC)
      tk_print_value(p, sort.length);
    else
      tk_print_integer(p, literal);
  }
  tk_print_text(p, ") : ");
  tk_print_types_of(p, sort.outputs);
  tk_print_text(p, " ");
  tk_print_region(p, mlirOperationGetRegion(op, 0), false);
  if (!sort.comparator.ptr) return;
  tk_print_text(p, " before ");
  tk_print_region(p, mlirOperationGetRegion(op, 1), true);
}

void tk_parse_argsort(tk_parser *p, tk_arena *arena) {
  tk_ssa_names names = tk_parse_names(p, arena);
  tk_expect(p, "into");
  TK_PUSH(arena, names, tk_expect_name(p, "a memref for the positions"));
  parse_memrefs(p, arena, names);
  tk_parse_region(p, NULL, 0, (MlirType){0});
}

void tk_print_argsort(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_values all = tk_operands(arena, op, 0), keys = all;
  keys.count--;
  tk_print_text(p, " ");
  tk_print_values(p, keys);
  tk_print_text(p, " into ");
  tk_print_value(p, TK_AT(all, keys.count));
  tk_print_text(p, " : ");
  tk_print_types_of(p, all);
  tk_print_text(p, " ");
  tk_print_region(p, mlirOperationGetRegion(op, 0), true);
}

// --- Rules ---------------------------------------------------------------------------------------

static bool is_nested_work(MlirOperation op) {
  return tk_is(op, "tk.compute") || tk_is(op, "tk.sort") || tk_is(op, "tk.argsort") ||
         tk_is(op, "tk.scatter") || tk_is(op, "tk.call") || tk_is(op, "tk.once") ||
         tk_is_concurrent_loop(op) || tk_is_collective(op);
}

static bool is_in_block(MlirOperation op, MlirBlock block) {
  while (op.ptr && mlirOperationGetBlock(op).ptr != block.ptr) op = tk_parent(op);
  return op.ptr;
}

bool tk_verify_regions(MlirOperation op, tk_arena *arena, MlirBlock pairwise) {
  if (tk_enclosing(op, "tk.compute").ptr)
    return tk_error(op, "a stage computes one element, so it cannot hold %s", tk_name(op));
  for (int region = 0; region < tk_region_count(op); region++)
    if (tk_block(op, region).ptr &&
        !tk_is(mlirBlockGetTerminator(tk_block(op, region)), "tk.yield"))
      return tk_error(op, "each region of %s must end in tk.yield", tk_name(op));
  tk_ops ops = tk_collect(arena, op, NULL);
  TK_EACH (inner, ops) {
    tk_access access = tk_access_of(inner);
    if (is_nested_work(inner))
      return tk_error(inner, "%s works on one element at a time, so it cannot hold %s", tk_name(op),
                      tk_is(inner, "tk.for") ? "a parallel or bound loop" : tk_name(inner));
    if (access.writes && !tk_defined_inside(tk_root_buffer(access.memref), op))
      return tk_error(inner, "%s may write only by yielding", tk_name(op));
    if (tk_is(inner, "cf.assert") && pairwise.ptr && is_in_block(inner, pairwise))
      return tk_error(inner, "a comparator or a combiner cannot hold cf.assert");
  }
  return true;
}

bool tk_has_arguments(MlirBlock block, tk_types types) {
  bool fits = tk_argument_count(block) == types.count;
  TK_EACH (type, types) fits = fits && tk_same_type(tk_type(tk_argument(block, type_at)), type);
  return fits;
}

static bool verify_comparator(MlirOperation op, tk_arena *arena, MlirBlock block, tk_types tuple) {
  if (!tk_has_arguments(block, twice(arena, tuple)))
    return tk_error(op,
                    "the comparator of %s must take %d arguments: the values of one element, then "
                    "those of another",
                    tk_name(op), 2 * tuple.count);
  MlirOperation yield = mlirBlockGetTerminator(block);
  MlirType truth = mlirIntegerTypeGet(mlirOperationGetContext(op), 1);
  return (tk_operand_count(yield) == 1 && tk_same_type(tk_type(tk_operand(yield, 0)), truth)) ||
         tk_error(yield, "a comparator must yield one i1: whether the first element comes first");
}

static bool verify_order(const tk_sort *sort, tk_arena *arena, tk_types tuple) {
  MlirOperation op = sort->op;
  const char *order = tk_string_of(op, "order");
  MlirType key = TK_AT(tuple, 0);
  bool is_custom = tk_equal(order, "by");
  if (!is_custom && !sort->is_descending && !tk_equal(order, "ascending"))
    return tk_error(op, "unknown order '%s'; expected ascending, descending or by", order);
  if (is_custom != (sort->comparator.ptr != NULL))
    return tk_error(op, "a sort is either ascending or descending, or 'by' with a comparator in "
                        "'before {...}'");
  if (sort->is_unsigned && (is_custom || mlirTypeIsAFloat(key)))
    return tk_error(op, "'unsigned' is for ascending or descending integers");
  if (is_custom) return verify_comparator(op, arena, sort->comparator, tuple);
  return mlirTypeIsAFloat(key) || mlirTypeIsAInteger(key) || mlirTypeIsAIndex(key) ||
         tk_error(op, "keys of type %s have no order; give a comparator", tk_spell(key).text);
}

static bool verify_outputs(const tk_sort *sort) {
  MlirOperation op = sort->op, yield = mlirBlockGetTerminator(tk_body(op));
  int rank = tk_argument_count(tk_body(op)), first = tk_operand_count(yield) - sort->outputs.count;
  if (first < 0) return tk_error(yield, "tk.sort must yield a value for each output");
  TK_EACH (output, sort->outputs) {
    if (!tk_is_memref(output) || tk_rank(output) != rank)
      return tk_error(op, "each output of this tk.sort must be a memref of rank %d", rank);
    if (tk_position(sort->outputs, output) != output_at)
      return tk_error(op, "tk.sort names one output twice");
    for (int d = 0; d < rank; d++) {
      int64_t x = tk_static_extent(TK_AT(sort->outputs, 0), d), y = tk_static_extent(output, d);
      if (x != y && x != TK_DYNAMIC && y != TK_DYNAMIC)
        return tk_error(op, "the outputs of tk.sort differ in shape");
    }
    MlirType type = tk_type(tk_operand(yield, first + output_at));
    if (!tk_same_type(type, tk_element_type(output)))
      return tk_error(yield, "tk.sort yields %s, but its output holds %s", tk_spell(type).text,
                      tk_spell(tk_element_type(output)).text);
  }
  return true;
}

bool tk_verify_sort(MlirOperation op, tk_arena *arena) {
  tk_sort sort = tk_sort_of(arena, op);
  tk_values axes = tk_arguments(arena, tk_body(op), 0);
  int64_t axis = tk_integer_of(op, "axis");
  bool fits = sort.outputs.count && sort.literal.count <= 1 && axis >= 0 && axis < axes.count;
  TK_EACH (index, axes) fits &= tk_is_index(index);
  TK_EACH (literal, sort.literal) fits &= sort.length.ptr ? tk_is_index(sort.length) : literal >= 0;
  if (!fits) return tk_error(op, "the operands of tk.sort do not fit its attributes");
  if (!tk_verify_regions(op, arena, sort.comparator) || !verify_outputs(&sort)) return false;
  tk_values yielded = tk_operands(arena, mlirBlockGetTerminator(tk_body(op)), 0);
  tk_types tuple = {0};
  TK_EACH (value, yielded) {
    if (mlirTypeIsAShaped(tk_type(value)) && !mlirTypeIsAVector(tk_type(value)))
      return tk_error(op, "tk.sort must yield scalars or vectors");
    TK_PUSH(arena, tuple, tk_type(value));
  }
  return verify_order(&sort, arena, tuple);
}

bool tk_verify_argsort(MlirOperation op, tk_arena *arena) {
  tk_values all = tk_operands(arena, op, 0);
  MlirValue order = TK_AT(all, all.count - 1);
  MlirType position = mlirIntegerTypeGet(mlirOperationGetContext(op), 32);
  bool fits =
      tk_is_memref(order) && tk_rank(order) && tk_same_type(tk_element_type(order), position);
  TK_EACH (memref, all) fits = fits && tk_is_memref(memref) && tk_rank(memref) == tk_rank(order);
  if (!fits) return tk_error(op, "tk.argsort takes memrefs of one rank, and the last holds i32");
  tk_types tuple = {0};
  for (int i = 0; i < all.count - 1; i++) TK_PUSH(arena, tuple, tk_element_type(TK_AT(all, i)));
  return tk_verify_regions(op, arena, tk_body(op)) &&
         verify_comparator(op, arena, tk_body(op), tuple);
}
