// The pieces of syntax that stages, sorts and scatters share.
#include "dialect/op_def.h"

static bool same_names(tk_ssa_names a, tk_ssa_names b) {
  if (a.count != b.count) return false;
  TK_EACH (name, a)
    if (!mlirStringRefEqual(name.text, b.items[name_at].text)) return false;
  return true;
}

tk_ssa_names tk_parse_outputs(tk_parser *p, tk_arena *arena, tk_ssa_names *outputs) {
  tk_ssa_names axes = {0};
  do {
    TK_PUSH(arena, *outputs, tk_expect_name(p, "the stage's output, as in %C[%i]"));
    tk_expect(p, "[");
    tk_ssa_names indices = tk_parse_names(p, arena);
    if (outputs->count == 1) axes = indices;
    if (!same_names(indices, axes))
      tk_parser_fail(p, "every output of a stage takes the same indices");
    tk_expect(p, "]");
  } while (tk_accept(p, ","));
  return axes;
}

void tk_print_outputs(tk_printer *p, tk_values outputs, tk_values indices) {
  TK_EACH (output, outputs) {
    tk_print_text(p, output_at ? ", " : " ");
    tk_print_value(p, output);
    tk_print_text(p, "[");
    tk_print_values(p, indices);
    tk_print_text(p, "]");
  }
}

tk_ssa_names tk_parse_axes(tk_parser *p, tk_arena *arena, tk_ssa_names *axes) {
  tk_ssa_names values = {0};
  tk_integers literals = {0};
  tk_expect(p, "(");
  do {
    TK_PUSH(arena, *axes, tk_expect_name(p, "a reduction axis, as in %k in %K"));
    tk_expect(p, "in");
    tk_ssa_name extent;
    TK_PUSH(arena, literals, tk_parse_extent(p, &extent));
    if (TK_AT(literals, literals.count - 1) == TK_DYNAMIC) TK_PUSH(arena, values, extent);
  } while (tk_accept(p, ","));
  tk_expect(p, ")");
  tk_parsed_attribute(p, "extents",
                      mlirDenseI64ArrayGet(tk_parser_context(p), literals.count, literals.items));
  return values;
}

void tk_print_axes(tk_printer *p, tk_values axes, tk_integers literals, tk_values values) {
  int next_value = 0;
  TK_EACH (literal, literals) {
    tk_print_text(p, literal_at ? ", " : "(");
    tk_print_value(p, TK_AT(axes, literal_at));
    tk_print_text(p, " in ");
    if (literal == TK_DYNAMIC)
      tk_print_value(p, TK_AT(values, next_value++));
    else
      tk_print_integer(p, literal);
  }
}

void tk_parse_region_after(tk_parser *p, const char *word) {
  if (tk_accept(p, word))
    tk_parse_region(p, NULL, 0, (MlirType){0});
  else
    tk_parsed_empty_region(p);
}
