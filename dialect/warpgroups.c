// The ops of Hopper's kernels. They share one syntax, in which each has its operands' types:
//   tk.mbarrier_wait %S, %place, %parity : (memref<4096xi32>, i32, i32) -> ()
#include "dialect/warpgroups.h"

#include "dialect/op_def.h"
#include "dialect/tensor_map.h"

// A letter for each operand and result: S the shared storage, i an i32, b an i1, w any 32 bits, m a
// tensor map, A an i32 or a vector of those, V sums. A star repeats the letter before it.
static const struct {
  const char *name, *operands, *results, *usage;
} forms[] = {
    {"tk.warp_number", "", "i", "nothing, and gives an i32"},
    {"tk.elect", "", "b", "nothing, and gives an i1"},
    {"tk.all_lanes", "b", "b", "an i1, and gives one"},
    {"tk.swap_lanes", "w", "w", "an i32 or an f32, and gives one"},
    {"tk.registers", "", "", "nothing"},
    {"tk.mbarrier_init", "Si", "", "shared storage and an i32"},
    {"tk.mbarrier_arrive", "Si", "", "shared storage and an i32"},
    {"tk.mbarrier_wait", "Sii", "", "shared storage and two i32"},
    {"tk.load_box", "Siimi*", "",
     "shared storage, two i32, a tensor map and an i32 for each of its "
     "dimensions"},
    {"tk.store_box", "Simi*", "",
     "shared storage, an i32, a tensor map and an i32 for each of its "
     "dimensions"},
    {"tk.await_stores", "", "", "nothing"},
    {"tk.sync_warp", "", "", "nothing"},
    {"tk.wgmma", "SAiV*", "V", "shared storage, two operands and perhaps sums, and gives sums"},
    {"tk.await_sums", "V*", "V*", "sums, and gives them back"},
};

static int form_of(MlirOperation op) {
  for (int i = 0; i < TK_COUNT(forms); i++)
    if (tk_is(op, forms[i].name)) return i;
  return -1;
}

bool tk_is_warpgroup_op(MlirOperation op) {
  return tk_starts_with(tk_name(op), "tk.") && form_of(op) >= 0;
}

bool tk_needs_hopper(MlirOperation op) {
  bool is_old = tk_is(op, "tk.all_lanes") || tk_is(op, "tk.swap_lanes") ||
                (tk_is(op, "tk.sync_warp") && !tk_has(op, "for_tma"));
  return tk_is_warpgroup_op(op) && !is_old;
}

// --- Builders ------------------------------------------------------------------------------------

static const char *const boxes[] = {"left_box", "right_box"}, *const elements[] = {"left", "right"};
static const char *const transposed[] = {"left_transposed", "right_transposed"};

MlirValue tk_wgmma(tk_builder *b, MlirValue storage, const tk_wgmma_operand operands[2],
                   int64_t steps, int64_t columns, MlirValue sums) {
  tk_values values = TK_VALUES(storage, operands[0].value, operands[1].value, sums);
  values.count -= !sums.ptr;
  MlirType type = tk_vector_type(columns / 2, mlirF32TypeGet(b->context));
  MlirOperation op = TK_OP(b, "tk.wgmma", values, TK_TYPES(type),
                           TK_ATTRIBUTES({"steps", tk_i64_attr(b->context, steps)}));
  for (int side = 0; side < 2; side++) {
    tk_set(op, elements[side], tk_string_attr(b->context, tk_spell(operands[side].element).text));
    tk_set(op, boxes[side], tk_i64_attr(b->context, operands[side].box_bytes));
    if (operands[side].is_transposed) tk_set(op, transposed[side], mlirUnitAttrGet(b->context));
  }
  return tk_result(op, 0);
}

static MlirType element_named(MlirContext context, const char *name) {
  MlirType types[] = {mlirF16TypeGet(context), mlirBF16TypeGet(context),
                      mlirFloat8E4M3FNTypeGet(context), mlirFloat8E5M2TypeGet(context)};
  for (int i = 0; i < TK_COUNT(types); i++)
    if (tk_equal(tk_spell(types[i]).text, name)) return types[i];
  return (MlirType){0};
}

tk_wgmma_operand tk_operand_of_wgmma(MlirOperation op, int side) {
  return (tk_wgmma_operand){
      tk_operand(op, 1 + side),
      element_named(mlirOperationGetContext(op), tk_string_of(op, elements[side])),
      tk_integer_of(op, boxes[side]), tk_has(op, transposed[side])};
}

tk_values tk_await_sums(tk_builder *b, int64_t pending, tk_values sums) {
  return tk_results(b->arena, TK_OP(b, "tk.await_sums", sums, tk_types_of(b, sums),
                                    TK_ATTRIBUTES({"count", tk_i64_attr(b->context, pending)})));
}

MlirOperation tk_warpgroup_op(tk_builder *b, const char *name, tk_values operands, int64_t count) {
  MlirAttribute number = count < 0 ? (MlirAttribute){0} : tk_i64_attr(b->context, count);
  return TK_OP(b, name, operands, .attributes = TK_ATTRIBUTES({"count", number}));
}

MlirValue tk_all_lanes(tk_builder *b, MlirValue condition) {
  return TK_VALUE(b, b->bool_type, "tk.all_lanes", TK_VALUES(condition));
}

MlirValue tk_swap_lanes(tk_builder *b, MlirValue value, int64_t mask) {
  return TK_VALUE(b, tk_type(value), "tk.swap_lanes", TK_VALUES(value),
                  .attributes = TK_ATTRIBUTES({"count", tk_i64_attr(b->context, mask)}));
}

// --- Syntax --------------------------------------------------------------------------------------

void tk_parse_warpgroup_op(tk_parser *p, tk_arena *arena) {
  tk_ssa_names operands = tk_parse_names(p, arena);
  tk_parse_attributes(p);
  tk_expect(p, ":");
  MlirType type = tk_parse_type(p);
  if (!tk_parser_ok(p)) return;
  if (!mlirTypeIsAFunction(type) || mlirFunctionTypeGetNumInputs(type) != operands.count) {
    tk_parser_fail(p, "expected a type for each operand, as in (i32) -> ()");
    return;
  }
  TK_EACH (name, operands) tk_parsed_operand(p, name, mlirFunctionTypeGetInput(type, name_at));
  for (intptr_t i = 0; i < mlirFunctionTypeGetNumResults(type); i++)
    tk_parsed_result(p, mlirFunctionTypeGetResult(type, i));
}

void tk_print_warpgroup_op(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_builder b = tk_builder_open(arena, op);
  tk_values operands = tk_operands(arena, op, 0);
  if (operands.count) tk_print_text(p, " ");
  tk_print_values(p, operands);
  tk_attributes own = {0};
  for (intptr_t i = 0; i < mlirOperationGetNumAttributes(op); i++) {
    MlirNamedAttribute named = mlirOperationGetAttribute(op, i);
    const char *name = mlirIdentifierStr(named.name).data;
    if (tk_declares_attribute(op, name)) TK_PUSH(arena, own, (tk_named){name, named.attribute});
  }
  if (own.count) {
    tk_print_text(p, " ");
    tk_print_attribute(p, tk_dictionary_attr(&b, own));
  }
  tk_types in = tk_types_of(&b, operands), out = tk_types_of(&b, tk_results(arena, op));
  tk_print_text(p, " : ");
  tk_print_type(p, mlirFunctionTypeGet(b.context, in.count, in.items, out.count, out.items));
}

// --- Checks --------------------------------------------------------------------------------------

static bool is_integer(MlirType type, int bits) {
  return mlirTypeIsAInteger(type) && tk_bit_width(type) == bits;
}

static bool fits_letter(MlirValue value, char letter) {
  MlirType type = tk_type(value), scalar = tk_scalar_type(type);
  int64_t lanes = tk_lanes(type);
  switch (letter) {
  case 'S': return tk_is_memref(value) && tk_is_flat(value) && is_integer(scalar, 32);
  case 'i': return is_integer(type, 32);
  case 'b': return is_integer(type, 1);
  case 'w': return is_integer(type, 32) || mlirTypeIsAF32(type);
  case 'm': return tk_same_type(type, tk_tensor_map_type(mlirTypeGetContext(type)));
  case 'A': return !tk_is_memref(value) && is_integer(scalar, 32);
  case 'V':
    return !tk_is_memref(value) && mlirTypeIsAF32(scalar) && lanes > 0 && lanes % 4 == 0 &&
           lanes <= TK_WGMMA_MOST_COLUMNS / 2;
  default: return false;
  }
}

static bool fits_form(tk_values values, const char *letters) {
  TK_EACH (value, values) {
    if (!fits_letter(value, *letters)) return false;
    letters += letters[1] != '*';
  }
  return !*letters || letters[1] == '*';
}

static bool verify_wgmma(MlirOperation op) {
  tk_wgmma_operand left = tk_operand_of_wgmma(op, 0), right = tk_operand_of_wgmma(op, 1);
  int64_t steps = tk_integer_of(op, "steps"), words = tk_lanes(tk_type(left.value));
  bool are_bytes = left.element.ptr && right.element.ptr && tk_byte_size(left.element) == 1 &&
                   tk_byte_size(right.element) == 1 && !left.is_transposed && !right.is_transposed;
  bool are_halves = left.element.ptr && tk_same_type(left.element, right.element) &&
                    tk_byte_size(left.element) == 2;
  if (!are_bytes && !are_halves)
    return tk_error(op, "tk.wgmma multiplies two f16, two bf16, or untransposed 8-bit floats");
  return (steps >= 1 && steps <= TK_MOST_BOX_ROWS && (!words || words == 4 * steps)) ||
         tk_error(op,
                  "tk.wgmma takes 1 to %d steps, and four words for each of a left operand that "
                  "is in registers",
                  TK_MOST_BOX_ROWS);
}

bool tk_verify_warpgroup_op(MlirOperation op, tk_arena *arena) {
  int form = form_of(op), given = tk_operand_count(op);
  tk_values operands = tk_operands(arena, op, 0), results = tk_results(arena, op);
  bool valid = fits_form(operands, forms[form].operands) && fits_form(results, forms[form].results);
  // Results that stand for the last operands have their types.
  bool gives_back = !tk_is(op, "tk.wgmma") || given == 4;
  TK_EACH (result, results)
    if (valid && gives_back && given >= results.count)
      valid = tk_same_type(tk_type(result),
                           tk_type(TK_AT(operands, given - results.count + result_at)));
  if (!valid || (tk_is(op, "tk.await_sums") && given != results.count))
    return tk_error(op, "%s takes %s", tk_name(op), forms[form].usage);
  int64_t count = tk_has(op, "count") ? tk_integer_of(op, "count") : 0;
  if (count < 0 || count >= 1 << 20 ||
      (tk_is(op, "tk.registers") && (count % 8 || count < 24 || count > 256)))
    return tk_error(op, "%lld is no count for %s", (long long)count, tk_name(op));
  return !tk_is(op, "tk.wgmma") || verify_wgmma(op);
}
