// Versions of the two dialects put the same attributes in different places, so any order is taken.
//   op     = {clause} ["ins" list] "outs" list [region] ("->" | ":") types
//   clause = dictionary | "<" dictionary ">" | name "(" attribute ")" | name "=" "[" integers "]"
#include "dialect/foreign.h"

#include "dialect/op_def.h"

// clang-format off
#define OPS(dialect)                               \
  {dialect ".yield", TK_PURE | TK_TERMINATOR},     \
  {dialect ".scan", TK_RECURSIVE},                 \
  {dialect ".scatter", TK_RECURSIVE},              \
  {dialect ".sort", TK_RECURSIVE},                 \
  {dialect ".topk", TK_RECURSIVE},                 \
  {dialect ".attention", TK_RECURSIVE}
// clang-format on

static const tk_op_info torch_ops[] = {OPS("tm_tensor")};
static const tk_op_info iree_ops[] = {OPS("iree_linalg_ext"),
                                      {"iree_linalg_ext.gather", TK_RECURSIVE},
                                      {"iree_linalg_ext.fft", TK_RECURSIVE}};

static const tk_op_info *torch_op(int i) { return i < TK_COUNT(torch_ops) ? &torch_ops[i] : NULL; }
static const tk_op_info *iree_op(int i) { return i < TK_COUNT(iree_ops) ? &iree_ops[i] : NULL; }

bool tk_is_foreign_name(const char *name) {
  return tk_starts_with(name, "tm_tensor.") || tk_starts_with(name, "iree_linalg_ext.");
}

const char *tk_foreign_kind(MlirOperation op) {
  return tk_is_foreign_name(tk_name(op)) ? strchr(tk_name(op), '.') + 1 : "";
}

static bool is_yield(const tk_op_info *info) { return info->traits & TK_TERMINATOR; }

static bool has_region(const tk_op_info *info) {
  return !is_yield(info) && !tk_equal(info->name, "tm_tensor.attention") &&
         !tk_equal(info->name, "iree_linalg_ext.gather") &&
         !tk_equal(info->name, "iree_linalg_ext.fft");
}

static void parse_typed_values(tk_parser *p, tk_arena *arena) {
  tk_ssa_names names = tk_parse_names(p, arena);
  if (!names.count) return;
  tk_expect(p, ":");
  tk_types types = tk_parse_types(p, arena);
  if (types.count != names.count) tk_parser_fail(p, "expected one type for each value");
  for (int i = 0; i < names.count && tk_parser_ok(p); i++)
    tk_parsed_operand(p, TK_AT(names, i), TK_AT(types, i));
}

static void parse_list(tk_parser *p, tk_arena *arena) {
  tk_expect(p, "(");
  parse_typed_values(p, arena);
  tk_expect(p, ")");
}

static MlirAttribute parse_clause_value(tk_parser *p, tk_arena *arena) {
  if (tk_accept(p, "=")) {
    tk_integers integers = {0};
    tk_expect(p, "[");
    do TK_PUSH(arena, integers, tk_expect_integer(p, "an integer"));
    while (tk_accept(p, ","));
    tk_expect(p, "]");
    return mlirDenseI64ArrayGet(tk_parser_context(p), integers.count, integers.items);
  }
  tk_expect(p, "(");
  MlirAttribute value = tk_parse_attribute(p);
  tk_expect(p, ")");
  return value;
}

// Up to and with the keyword "outs".
static void parse_clauses(tk_parser *p, tk_arena *arena) {
  while (tk_parser_ok(p)) {
    MlirAttribute name;
    if (tk_accept(p, "<")) {
      tk_parse_attributes(p);
      tk_expect(p, ">");
    }
    tk_parse_attributes(p);
    if (tk_accept(p, "outs")) return;
    if (tk_accept(p, "ins"))
      parse_list(p, arena);
    else if (tk_accept_keyword(p, &name))
      tk_parsed_attribute(p, tk_text(name), parse_clause_value(p, arena));
    else
      tk_parser_fail(p, "expected 'outs'");
  }
}

static void parse(const tk_op_info *info, tk_parser *p) {
  tk_arena arena = {0};
  if (is_yield(info)) {
    parse_typed_values(p, &arena);
  } else {
    parse_clauses(p, &arena);
    parse_list(p, &arena);
    if (has_region(info)) tk_parse_region(p, NULL, 0, (MlirType){0});
    if (!tk_accept(p, ":") && !tk_accept(p, "->"))
      tk_parser_fail(p, "expected the results' types; tk takes this op on tensors alone");
    tk_types results = tk_parse_types(p, &arena);
    TK_EACH (type, results) tk_parsed_result(p, type);
  }
  tk_arena_free(&arena);
}

static void print_typed_values(tk_printer *p, const char *before, tk_values values,
                               const char *after) {
  if (!values.count) return;
  tk_print_text(p, before);
  tk_print_values(p, values);
  tk_print_text(p, " : ");
  tk_print_types_of(p, values);
  tk_print_text(p, after);
}

static void print(const tk_op_info *info, tk_printer *p, MlirOperation op) {
  tk_arena arena = {0};
  tk_values inputs = tk_operands(&arena, op, 0);
  inputs.count = tk_foreign_input_count(op);
  print_typed_values(p, is_yield(info) ? " " : " ins(", inputs, is_yield(info) ? "" : ")");
  print_typed_values(p, " outs(", tk_operands(&arena, op, inputs.count), ") ");
  if (has_region(info)) tk_print_region(p, mlirOperationGetRegion(op, 0), true);
  if (!is_yield(info)) tk_print_text(p, has_region(info) ? " -> " : "-> ");
  tk_print_types_of(p, tk_results(&arena, op));
  tk_arena_free(&arena);
}

static bool prints_attribute(const tk_op_info *info, const char *name) {
  (void)info, (void)name;
  return false;
}

static void name_result(const tk_op_info *info, MlirValue result, char *name, size_t size) {
  (void)info, (void)result, (void)size;
  name[0] = '\0';
}

static bool verify_form(const tk_op_info *info, MlirOperation op) {
  bool fits = tk_region_count(op) == has_region(info) && tk_foreign_input_count(op) >= 0 &&
              is_yield(info) == (tk_result_count(op) == 0);
  for (int i = 0; fits && i < tk_result_count(op); i++)
    fits = mlirTypeIsARankedTensor(tk_type(tk_result(op, i))) &&
           tk_same_type(tk_type(tk_result(op, i)),
                        tk_type(tk_operand(op, tk_foreign_input_count(op) + i)));
  if (fits && has_region(info))
    fits = tk_body(op).ptr && !mlirBlockGetNextInRegion(tk_body(op)).ptr;
  return fits || tk_error(op, "%s must give a ranked tensor like each of its outs", info->name);
}

// The importer checks the rest.
static bool verify(const tk_op_info *info, MlirOperation op) {
  (void)info, (void)op;
  return true;
}

static bool verify_attribute(MlirOperation op, int argument, const char *name,
                             MlirAttribute value) {
  (void)op, (void)argument, (void)name, (void)value;
  return true;
}

static const char *const no_types[] = {NULL};
static const tk_dialect_info dialects[] = {
    {"tm_tensor", no_types, torch_op, parse, print, prints_attribute, name_result, verify_form,
     verify, verify_attribute},
    {"iree_linalg_ext", no_types, iree_op, parse, print, prints_attribute, name_result, verify_form,
     verify, verify_attribute},
};

void tk_register_foreign_dialects(MlirDialectRegistry registry) {
  for (int i = 0; i < TK_COUNT(dialects); i++) tk_bridge_add_dialect(registry, &dialects[i]);
}
