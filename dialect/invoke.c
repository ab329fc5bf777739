// tk.invoke, which runs a group of stages that has been moved into a function of its own.
#include "dialect/host.h"
#include "dialect/op_def.h"

bool tk_is_group(MlirOperation op) { return tk_is(op, "func.func") && tk_has(op, "tk.group"); }

// (%a, ... : T, ...)
static int parse_operands(tk_parser *p, tk_arena *arena, const char *keyword) {
  tk_expect(p, keyword);
  tk_expect(p, "(");
  tk_ssa_names names = tk_parse_names(p, arena);
  if (names.count) tk_expect(p, ":");
  TK_EACH (name, names) {
    if (name_at) tk_expect(p, ",");
    tk_parsed_operand(p, name, tk_parse_type(p));
  }
  tk_expect(p, ")");
  return names.count;
}

// tk.invoke @group outs(...) ins(...)
void tk_parse_invoke(tk_parser *p, tk_arena *arena) {
  MlirAttribute group = {0};
  if (!tk_accept_symbol(p, &group)) tk_parser_fail(p, "expected the group's name, after an @");
  int outputs = parse_operands(p, arena, "outs");
  parse_operands(p, arena, "ins");
  if (!tk_parser_ok(p)) return;
  tk_parsed_attribute(p, "group", group);
  tk_parsed_attribute(p, "outputs", tk_i64_attr(tk_parser_context(p), outputs));
}

static void print_operands(tk_printer *p, const char *opening, tk_values values) {
  tk_print_text(p, opening);
  tk_print_values(p, values);
  if (values.count) tk_print_text(p, " : ");
  tk_print_types_of(p, values);
  tk_print_text(p, ")");
}

void tk_print_invoke(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_values outputs = tk_operands(arena, op, 0);
  outputs.count = (int)tk_integer_of(op, "outputs");
  tk_print_text(p, " ");
  tk_print_attribute(p, tk_attribute(op, "group"));
  print_operands(p, " outs(", outputs);
  print_operands(p, " ins(", tk_operands(arena, op, outputs.count));
}

// A row-major buffer may come in any shape, and after --tk-flatten as the numbers that it stores.
static bool fits(MlirType given, MlirType wanted) {
  if (!mlirTypeIsAMemRef(given) || !mlirTypeIsAMemRef(wanted) || !tk_is_packed(wanted))
    return tk_same_type(given, wanted);
  return tk_is_packed(given) &&
         tk_byte_size(tk_scalar_type(given)) == tk_byte_size(tk_scalar_type(wanted)) &&
         (!mlirShapedTypeHasStaticShape(given) || !mlirShapedTypeHasStaticShape(wanted) ||
          tk_byte_size(given) == tk_byte_size(wanted));
}

bool tk_verify_invoke(MlirOperation op, tk_arena *arena) {
  (void)arena;
  MlirOperation module = tk_enclosing(op, "builtin.module");
  const char *name = tk_string_of(op, "group");
  MlirOperation group = module.ptr ? tk_lookup(module, name) : module;
  if (!tk_is_group(group) || !tk_body(group).ptr || tk_find_around(op, tk_is_group).ptr)
    return tk_error(op, "tk.invoke runs a function with tk.group, from one without; @%s is none",
                    name);
  int64_t outputs = tk_integer_of(op, "outputs");
  bool all_fit = tk_operand_count(op) == tk_argument_count(tk_body(group)) && outputs >= 0 &&
                 outputs <= tk_operand_count(op);
  for (int i = 0; all_fit && i < tk_operand_count(op); i++)
    all_fit = fits(tk_type(tk_operand(op, i)), tk_type(tk_argument(tk_body(group), i)));
  if (!all_fit) return tk_error(op, "the operands of tk.invoke do not fit @%s", name);
  return tk_check_on_host(op);
}
