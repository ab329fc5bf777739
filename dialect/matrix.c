// tk.mma and tk.load_matrix, which a warp runs together, and tk.fetch and tk.await.
#include "dialect/matrix.h"

#include "dialect/dots.h"
#include "dialect/op_def.h"

bool tk_is_warp_op(MlirOperation op) { return tk_is(op, "tk.mma") || tk_is(op, "tk.load_matrix"); }

MlirValue tk_mma(tk_builder *b, const tk_matrix_instruction *row, MlirValue left, MlirValue right,
                 MlirValue sums) {
  MlirAttribute types[2] = {0};
  if (!mlirTypeIsAFloat(tk_element_type(sums))) {
    types[0] = tk_string_attr(b->context, tk_dot_types[row->kind.left].name);
    types[1] = tk_string_attr(b->context, tk_dot_types[row->kind.right].name);
  }
  return TK_VALUE(b, tk_type(sums), "tk.mma", TK_VALUES(left, right, sums),
                  .attributes = TK_ATTRIBUTES({"shape", tk_string_attr(b->context, row->shape)},
                                              {"left", types[0]}, {"right", types[1]}));
}

// Integers are signless, so the op names their types.
static bool names_types(MlirOperation mma) { return tk_has(mma, "left") || tk_has(mma, "right"); }

const tk_matrix_instruction *tk_instruction_of_mma(MlirOperation mma) {
  tk_dot_type half =
      mlirTypeIsAF16(tk_scalar_type(tk_type(tk_operand(mma, 0)))) ? TK_DOT_F16 : TK_DOT_BF16;
  return tk_matrix_instruction_named(tk_string_of(mma, "shape"), names_types(mma)
                                                                     ? tk_kind_of_dot(mma)
                                                                     : (tk_dot_kind){half, half});
}

MlirValue tk_load_matrix(tk_builder *b, MlirValue memref, tk_values indices, int64_t count,
                         bool transposed) {
  MlirAttribute flag = transposed ? mlirUnitAttrGet(b->context) : (MlirAttribute){0};
  MlirType element = tk_element_type(memref);
  return TK_VALUE(b, tk_vector_type(4 * count / tk_byte_size(element), element), "tk.load_matrix",
                  tk_join(b, TK_VALUES(memref), indices),
                  .attributes = TK_ATTRIBUTES({"transposed", flag}));
}

MlirOperation tk_fetch(tk_builder *b) {
  MlirBlock body = tk_new_block(b, (tk_types){0});
  MlirOperation fetch = TK_OP(b, "tk.fetch", .regions = 1, .blocks = {body});
  tk_move_to_start(b, body);
  return fetch;
}

void tk_await(tk_builder *b, int64_t pending) {
  TK_OP(b, "tk.await", .attributes = TK_ATTRIBUTES({"pending", tk_i64_attr(b->context, pending)}));
}

// --tk-emulate-small-floats turns bf16 into i16.
static bool holds_halves(MlirValue value, int64_t count) {
  return tk_lanes(tk_type(value)) == count && tk_bit_width(tk_type(value)) == 16;
}

// Bytes, or words of them as tk.pack makes.
static bool holds_bytes(MlirValue value, int64_t count) {
  MlirType type = tk_type(value);
  return tk_lanes(type) && mlirTypeIsAInteger(tk_scalar_type(type)) &&
         (tk_bit_width(type) == 8 || tk_bit_width(type) == 32) && tk_byte_size(type) == count;
}

static bool verify_in_warp(MlirOperation op) {
  for (MlirOperation outer = tk_parent(op); outer.ptr; outer = tk_parent(outer)) {
    if (tk_kind(outer) == TK_THREAD_X || tk_is(outer, "gpu.func")) return true;
    if (tk_is_vectorized_loop(outer) || tk_is(outer, "tk.compute")) break;
  }
  return tk_error(op, "%s must stand in a threadIdx.x loop, outside stages and vectorized loops",
                  tk_name(op));
}

// tk.mma m16n8k16 [s8 u8] %left, %right, %sums : T, U, V
void tk_parse_mma(tk_parser *p, tk_arena *arena) {
  MlirAttribute shape = {0};
  if (!tk_accept_keyword(p, &shape)) tk_parser_fail(p, "expected a shape, such as m16n8k16");
  MlirAttribute left = {0}, right = {0};
  if (tk_accept_keyword(p, &left)) tk_parsed_attribute(p, "left", left);
  if (tk_accept_keyword(p, &right)) tk_parsed_attribute(p, "right", right);
  tk_ssa_names operands = tk_parse_names(p, arena);
  tk_expect(p, ":");
  tk_types types = tk_parse_types(p, arena);
  if (operands.count != types.count) tk_parser_fail(p, "expected a type for each operand");
  if (!tk_parser_ok(p)) return;
  tk_parsed_attribute(p, "shape", shape);
  TK_EACH (operand, operands) tk_parsed_operand(p, operand, TK_AT(types, operand_at));
  tk_parsed_result(p, TK_AT(types, types.count - 1));
}

void tk_print_mma(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_print_text(p, tk_format(arena, " %s ", tk_string_of(op, "shape")));
  if (names_types(op))
    tk_print_text(p,
                  tk_format(arena, "%s %s ", tk_string_of(op, "left"), tk_string_of(op, "right")));
  tk_print_values(p, tk_operands(arena, op, 0));
  tk_print_text(p, " : ");
  tk_print_types_of(p, tk_operands(arena, op, 0));
}

static bool verify_integer_mma(MlirOperation op) {
  const tk_matrix_instruction *row = tk_instruction_of_mma(op);
  MlirType sums = tk_vector_type(4, mlirIntegerTypeGet(mlirOperationGetContext(op), 32));
  if (!row || row->kind.left > TK_DOT_S8 || !holds_bytes(tk_operand(op, 0), 16) ||
      !holds_bytes(tk_operand(op, 1), 8) || !tk_same_type(tk_type(tk_operand(op, 2)), sums) ||
      !tk_same_type(tk_type(tk_result(op, 0)), sums))
    return tk_error(op, "tk.mma of integers is m16n8k32, names s8 or u8 for each factor, and takes "
                        "vectors of 16 and 8 bytes, and of 4 i32");
  return verify_in_warp(op);
}

bool tk_verify_mma(MlirOperation op, tk_arena *arena) {
  (void)arena;
  const char *shape = tk_string_of(op, "shape");
  if (names_types(op) || tk_equal(shape, "m16n8k32")) return verify_integer_mma(op);
  int left = tk_equal(shape, "m16n8k16") ? 8 : tk_equal(shape, "m16n16k16") ? 4 : 0;
  if (!left) return tk_error(op, "unknown shape '%s'; expected m16n8k16 or m16n16k16", shape);
  MlirType sums = tk_vector_type(4, mlirF32TypeGet(mlirOperationGetContext(op)));
  if (!holds_halves(tk_operand(op, 0), left) || !holds_halves(tk_operand(op, 1), 4) ||
      !tk_same_type(tk_element_type(tk_operand(op, 0)), tk_element_type(tk_operand(op, 1))) ||
      !tk_same_type(tk_type(tk_operand(op, 2)), sums) ||
      !tk_same_type(tk_type(tk_result(op, 0)), sums))
    return tk_error(op, "tk.mma %s takes vectors of %d and 4 f16 or bf16, and of 4 f32", shape,
                    left);
  return verify_in_warp(op);
}

// tk.load_matrix [transposed] %S[%i, ...] : T, V
void tk_parse_load_matrix(tk_parser *p, tk_arena *arena) {
  MlirContext context = tk_parser_context(p);
  if (tk_accept(p, "transposed")) tk_parsed_attribute(p, "transposed", mlirUnitAttrGet(context));
  tk_ssa_name memref = tk_expect_name(p, "a memref, as in %S[%i]");
  tk_expect(p, "[");
  tk_ssa_names indices = tk_parse_names(p, arena);
  tk_expect(p, "]");
  tk_expect(p, ":");
  tk_parsed_operand(p, memref, tk_parse_type(p));
  TK_EACH (index, indices) tk_parsed_operand(p, index, mlirIndexTypeGet(context));
  tk_expect(p, ",");
  tk_parsed_result(p, tk_parse_type(p));
}

void tk_print_load_matrix(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_print_text(p, tk_has(op, "transposed") ? " transposed " : " ");
  tk_print_value(p, tk_operand(op, 0));
  tk_print_text(p, "[");
  tk_print_values(p, tk_operands(arena, op, 1));
  tk_print_text(p, "] : ");
  tk_print_types_of(p, TK_VALUES(tk_operand(op, 0), tk_result(op, 0)));
}

bool tk_verify_load_matrix(MlirOperation op, tk_arena *arena) {
  MlirValue memref = tk_operand(op, 0), loaded = tk_result(op, 0);
  tk_values indices = tk_operands(arena, op, 1);
  bool has_halves = holds_halves(loaded, 4) || holds_halves(loaded, 8);
  bool has_bytes = holds_bytes(loaded, 8) || holds_bytes(loaded, 16);
  bool valid = tk_is_memref(memref) && tk_rank(memref) == indices.count &&
               (has_halves || (has_bytes && !tk_has(op, "transposed"))) &&
               tk_same_type(tk_element_type(memref), tk_element_type(loaded));
  TK_EACH (index, indices) valid &= tk_is_index(index);
  if (!valid)
    return tk_error(op,
                    "tk.load_matrix takes a memref of f16 or bf16 with its indices, and gives "
                    "a vector of 4 or 8 of those; or, untransposed, as many bytes of i8 or i32");
  if (!tk_enclosing(op, "gpu.func").ptr && !tk_is_alloc_in(tk_definer(memref), "shared"))
    return tk_error(op, "tk.load_matrix reads shared storage only");
  return verify_in_warp(op);
}

bool tk_verify_fetch(MlirOperation op, tk_arena *arena) {
  (void)arena;
  return !tk_argument_count(tk_body(op)) || tk_error(op, "the body of tk.fetch takes no arguments");
}

bool tk_verify_await(MlirOperation op, tk_arena *arena) {
  (void)arena;
  int64_t pending = tk_integer_of(op, "pending");
  return (pending >= 0 && pending < TK_MAX_PIPELINE_DEPTH) ||
         tk_error(op, "tk.await leaves from 0 to %d fetches pending", TK_MAX_PIPELINE_DEPTH - 1);
}
