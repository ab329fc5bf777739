#include "dialect/dots.h"

#include "dialect/op_def.h"

static MlirType word_type(MlirType like) {
  return tk_type_like(like, mlirIntegerTypeGet(mlirTypeGetContext(like), 32));
}

static MlirType sum_type(MlirType words, const char *factors) {
  bool is_float = tk_equal(factors, tk_dot_types[TK_DOT_BF16].name);
  return is_float ? tk_type_like(words, mlirF32TypeGet(mlirTypeGetContext(words))) : words;
}

MlirValue tk_pack(tk_builder *b, tk_values factors) {
  return TK_VALUE(b, word_type(tk_type(TK_AT(factors, 0))), "tk.pack", factors);
}

MlirValue tk_dot(tk_builder *b, tk_dot_kind kind, MlirValue left, MlirValue right) {
  const char *first = tk_dot_types[kind.left].name, *second = tk_dot_types[kind.right].name;
  MlirAttribute flag = kind.has_small_pairs ? mlirUnitAttrGet(b->context) : (MlirAttribute){0};
  return TK_VALUE(b, sum_type(tk_type(left), first), "tk.dot", TK_VALUES(left, right),
                  .attributes = TK_ATTRIBUTES({"left", tk_string_attr(b->context, first)},
                                              {"right", tk_string_attr(b->context, second)},
                                              {"small_pairs", flag}));
}

static tk_dot_type type_named(const char *name) {
  tk_dot_type type = 0;
  while (type < TK_DOT_TYPES && !tk_equal(tk_dot_types[type].name, name)) type++;
  return type;
}

tk_dot_kind tk_kind_of_dot(MlirOperation dot) {
  return (tk_dot_kind){type_named(tk_string_of(dot, "left")),
                       type_named(tk_string_of(dot, "right")), tk_has(dot, "small_pairs")};
}

// Returns the one type of all the operands.
int tk_word_length_of(MlirOperation op) {
  if (tk_result_count(op) != 1 || !tk_is_used(tk_result(op, 0))) return 1;
  MlirOperation user = mlirOpOperandGetOwner(mlirValueGetFirstUse(tk_result(op, 0)));
  if (tk_is(user, "scf.yield") && tk_has(tk_parent(user), TK_TAIL_GUARD))
    return tk_word_length_of(tk_parent(user));
  return tk_is(user, "tk.pack") ? tk_operand_count(user) : 1;
}

static MlirType parse_operands(tk_parser *p, tk_arena *arena) {
  tk_ssa_names operands = tk_parse_names(p, arena);
  tk_expect(p, ":");
  MlirType type = tk_parse_type(p);
  TK_EACH (operand, operands) tk_parsed_operand(p, operand, type);
  return type;
}

static void print_operands(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_print_text(p, " ");
  tk_print_values(p, tk_operands(arena, op, 0));
  tk_print_text(p, " : ");
  tk_print_types_of(p, TK_VALUES(tk_operand(op, 0)));
}

static bool is_plain(MlirType type) { return !mlirTypeIsAShaped(type) || tk_lanes(type); }

// tk.pack %a, %b : i16
void tk_parse_pack(tk_parser *p, tk_arena *arena) {
  MlirType type = parse_operands(p, arena);
  if (tk_parser_ok(p)) tk_parsed_result(p, word_type(type));
}

void tk_print_pack(tk_printer *p, tk_arena *arena, MlirOperation op) {
  print_operands(p, arena, op);
}

bool tk_verify_pack(MlirOperation op, tk_arena *arena) {
  MlirType type = tk_type(tk_operand(op, 0)), scalar = tk_scalar_type(type);
  tk_values factors = tk_operands(arena, op, 0);
  bool valid = is_plain(type) && (mlirTypeIsAInteger(scalar) || mlirTypeIsABF16(scalar)) &&
               tk_bit_width(type) * factors.count == 32 &&
               tk_same_type(tk_type(tk_result(op, 0)), word_type(type));
  TK_EACH (factor, factors) valid &= tk_same_type(tk_type(factor), type);
  return valid || tk_error(op, "tk.pack makes an i32 of four i8, or of two i16 or bf16");
}

// tk.dot u8 s8 [small_pairs] %a, %b : i32
void tk_parse_dot(tk_parser *p, tk_arena *arena) {
  MlirAttribute left = {0}, right = {0};
  if (!tk_accept_keyword(p, &left) || !tk_accept_keyword(p, &right))
    tk_parser_fail(p, "expected the types of the factors, as in tk.dot u8 s8");
  if (tk_accept(p, "small_pairs"))
    tk_parsed_attribute(p, "small_pairs", mlirUnitAttrGet(tk_parser_context(p)));
  MlirType type = parse_operands(p, arena);
  if (!tk_parser_ok(p)) return;
  tk_parsed_attribute(p, "left", left);
  tk_parsed_attribute(p, "right", right);
  tk_parsed_result(p, sum_type(type, tk_text(left)));
}

void tk_print_dot(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_print_text(p, tk_format(arena, " %s %s%s", tk_string_of(op, "left"), tk_string_of(op, "right"),
                             tk_has(op, "small_pairs") ? " small_pairs" : ""));
  print_operands(p, arena, op);
}

bool tk_verify_dot(MlirOperation op, tk_arena *arena) {
  (void)arena;
  tk_dot_kind kind = tk_kind_of_dot(op);
  if (kind.left > TK_DOT_BF16 || kind.right > TK_DOT_BF16 ||
      (kind.left != kind.right && (kind.left > TK_DOT_S8 || kind.right > TK_DOT_S8)))
    return tk_error(op, "tk.dot multiplies u8 or s8 by either, s16 by s16, or bf16 by bf16");
  MlirType type = tk_type(tk_operand(op, 0));
  return (tk_same_type(type, word_type(type)) && tk_same_type(type, tk_type(tk_operand(op, 1))) &&
          tk_same_type(tk_type(tk_result(op, 0)), sum_type(type, tk_string_of(op, "left")))) ||
         tk_error(op, "tk.dot takes two i32 or vectors of them, and gives i32, or f32 for bf16");
}
