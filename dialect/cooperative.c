#include "dialect/cooperative.h"

#include "dialect/op_def.h"

static const struct {
  const char *name;
  int operands, sizes;
  const char *operand, *result;  // their types
} steps[] = {
    [TK_MATRICES_PRESENT] = {"present", .result = "i1"},
    [TK_MATRICES_CLEAR] = {"clear", .sizes = 2},
    [TK_MATRICES_MULTIPLY] = {"multiply", 2, 5, "f16"},
    [TK_MATRICES_SPILL] = {"spill", 1, 0, "i32"},
    [TK_MATRICES_SUM] = {"sum", 1, 0, "i32", "f32"},
};

static int step_named(const char *name) {
  for (int step = 0; step < TK_COUNT(steps); step++)
    if (tk_equal(steps[step].name, name)) return step;
  return -1;
}

static MlirType type_named(MlirContext context, const char *name) {
  return mlirTypeParseGet(context, tk_ref(name));
}

tk_matrix_step tk_step_of(MlirOperation cooperative) {
  return (tk_matrix_step)step_named(tk_string_of(cooperative, "step"));
}

MlirValue tk_cooperative(tk_builder *b, tk_matrix_step step, tk_values operands,
                         tk_integers sizes) {
  tk_types results = {0};
  if (steps[step].result) TK_PUSH(b->arena, results, type_named(b->context, steps[step].result));
  MlirOperation op = TK_OP(b, "tk.cooperative", operands, results,
                           TK_ATTRIBUTES({"step", tk_string_attr(b->context, steps[step].name)}));
  if (sizes.count) tk_set(op, "sizes", mlirDenseI64ArrayGet(b->context, sizes.count, sizes.items));
  return results.count ? tk_result(op, 0) : (MlirValue){0};
}

// tk.cooperative multiply(%a, %b) [32, 40, 0, 72, 0]
void tk_parse_cooperative(tk_parser *p, tk_arena *arena) {
  MlirContext context = tk_parser_context(p);
  MlirAttribute name = {0};
  int step = tk_accept_keyword(p, &name) ? step_named(tk_text(name)) : -1;
  if (step < 0) {
    tk_parser_fail(p, "expected present, clear, multiply, spill or sum");
    return;
  }
  tk_parsed_attribute(p, "step", name);
  if (steps[step].operands) {
    tk_expect(p, "(");
    tk_ssa_names operands = tk_parse_names(p, arena);
    TK_EACH (operand, operands)
      tk_parsed_operand(p, operand, type_named(context, steps[step].operand));
    tk_expect(p, ")");
  }
  if (tk_accept(p, "[")) {
    tk_integers sizes = {0};
    do TK_PUSH(arena, sizes, tk_expect_integer(p, "an integer"));
    while (tk_accept(p, ","));
    tk_expect(p, "]");
    tk_parsed_attribute(p, "sizes", mlirDenseI64ArrayGet(context, sizes.count, sizes.items));
  }
  if (steps[step].result) tk_parsed_result(p, type_named(context, steps[step].result));
}

void tk_print_cooperative(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_print_text(p, tk_format(arena, " %s", tk_string_of(op, "step")));
  if (tk_operand_count(op)) {
    tk_print_text(p, "(");
    tk_print_values(p, tk_operands(arena, op, 0));
    tk_print_text(p, ")");
  }
  tk_integers sizes = tk_integers_of(arena, op, "sizes");
  TK_EACH (size, sizes) {
    tk_print_text(p, size_at ? ", " : " [");
    tk_print_integer(p, size);
  }
  if (sizes.count) tk_print_text(p, "]");
}

static bool all_are(tk_values values, int count, const char *type) {
  TK_EACH (value, values)
    if (!type || !tk_equal(tk_spell(tk_type(value)).text, type)) return false;
  return values.count == count;
}

bool tk_verify_cooperative(MlirOperation op, tk_arena *arena) {
  int step = step_named(tk_string_of(op, "step"));
  if (step < 0 || !all_are(tk_operands(arena, op, 0), steps[step].operands, steps[step].operand) ||
      !all_are(tk_results(arena, op), steps[step].result != NULL, steps[step].result) ||
      tk_integers_of(arena, op, "sizes").count != steps[step].sizes)
    return tk_error(op, "tk.cooperative is one of: present; clear with 2 sizes; multiply of two "
                        "f16, with 5 sizes; spill or sum of an i32");
  return !tk_enclosing(op, "tk.compute").ptr ||
         tk_error(op, "tk.cooperative must stand outside stages");
}
