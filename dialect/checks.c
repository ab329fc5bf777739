// tk.sites and tk.expect, by which a kernel reports a test that fails as it runs.
#include "dialect/op_def.h"

// tk.sites "message", ...
void tk_parse_sites(tk_parser *p, tk_arena *arena) {
  TK_LIST(MlirAttribute) messages = {0};
  do {
    MlirAttribute message;
    if (!tk_accept_string(p, &message)) {
      tk_parser_fail(p, "expected a message, in quotes");
      return;
    }
    TK_PUSH(arena, messages, message);
  } while (tk_accept(p, ","));
  MlirContext context = tk_parser_context(p);
  tk_parsed_attribute(p, "messages", mlirArrayAttrGet(context, messages.count, messages.items));
  tk_parsed_result(p, mlirIntegerTypeGet(context, 32));
}

void tk_print_sites(tk_printer *p, tk_arena *arena, MlirOperation op) {
  (void)arena;
  MlirAttribute messages = tk_attribute(op, "messages");
  for (intptr_t i = 0; i < mlirArrayAttrGetNumElements(messages); i++) {
    tk_print_text(p, i ? ", " : " ");
    tk_print_attribute(p, mlirArrayAttrGetElement(messages, i));
  }
}

static bool has_bits(MlirValue value, unsigned bits) {
  return tk_same_type(tk_type(value), mlirIntegerTypeGet(mlirValueGetContext(value), bits));
}

bool tk_verify_sites(MlirOperation op, tk_arena *arena) {
  (void)arena;
  return has_bits(tk_result(op, 0), 32) || tk_error(op, "tk.sites gives an i32");
}

// tk.expect %condition else %sites[2]
void tk_parse_expect(tk_parser *p, tk_arena *arena) {
  (void)arena;
  MlirContext context = tk_parser_context(p);
  tk_parsed_operand(p, tk_expect_name(p, "a condition"), mlirIntegerTypeGet(context, 1));
  tk_expect(p, "else");
  tk_parsed_operand(p, tk_expect_name(p, "the result of tk.sites"),
                    mlirIntegerTypeGet(context, 32));
  tk_expect(p, "[");
  tk_parsed_attribute(p, "site", tk_i64_attr(context, tk_expect_integer(p, "a site's number")));
  tk_expect(p, "]");
  tk_parsed_result(p, mlirIntegerTypeGet(context, 1));
}

void tk_print_expect(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_print_text(p, " ");
  tk_print_value(p, tk_operand(op, 0));
  tk_print_text(p, " else ");
  tk_print_value(p, tk_operand(op, 1));
  tk_print_text(p, tk_format(arena, "[%lld]", (long long)tk_integer_of(op, "site")));
}

bool tk_verify_expect(MlirOperation op, tk_arena *arena) {
  (void)arena;
  if (!has_bits(tk_operand(op, 0), 1) || !has_bits(tk_operand(op, 1), 32) ||
      !has_bits(tk_result(op, 0), 1))
    return tk_error(op, "tk.expect takes an i1 and an i32, and gives an i1");
  MlirOperation sites = tk_definer(tk_operand(op, 1));
  int64_t count = tk_is(sites, "tk.sites") && tk_has(sites, "messages")
                      ? mlirArrayAttrGetNumElements(tk_attribute(sites, "messages"))
                      : INT32_MAX;
  int64_t site = tk_integer_of(op, "site");
  return (site >= 0 && site < count) || tk_error(op, "there is no site %lld", (long long)site);
}

MlirValue tk_expectation(tk_builder *b, MlirValue condition, MlirValue sites, int64_t site) {
  return TK_VALUE(b, b->bool_type, "tk.expect", TK_VALUES(condition, sites),
                  .attributes = TK_ATTRIBUTES({"site", tk_i64_attr(b->context, site)}));
}

MlirValue tk_clamping_test(MlirValue value) {
  MlirOperation op = tk_definer(value);
  bool is_clamped = tk_is(op, "arith.select") && tk_is_expectation(tk_definer(tk_operand(op, 0)));
  return is_clamped ? tk_operand(op, 0) : (MlirValue){0};
}
