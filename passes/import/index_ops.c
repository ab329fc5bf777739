// The index dialect's ops, as arith's. In tk an index has 64 bits, so they mean the same.
//   index.remu %a, %b  =>  arith.remui %a, %b : index
#include "passes/import/import.h"

// Null for an op that it does not know.
static MlirValue in_arith(tk_builder *b, MlirOperation op) {
  static const char *const binary[][2] = {{"add", "addi"},           {"sub", "subi"},
                                          {"mul", "muli"},           {"divs", "divsi"},
                                          {"divu", "divui"},         {"rems", "remsi"},
                                          {"remu", "remui"},         {"maxs", "maxsi"},
                                          {"maxu", "maxui"},         {"mins", "minsi"},
                                          {"minu", "minui"},         {"shl", "shli"},
                                          {"shrs", "shrsi"},         {"shru", "shrui"},
                                          {"and", "andi"},           {"or", "ori"},
                                          {"xor", "xori"},           {"ceildivs", "ceildivsi"},
                                          {"ceildivu", "ceildivui"}, {"floordivs", "floordivsi"}};
  static const char *const predicates[] = {" eq>",  " ne>",  " slt>", " sle>", " sgt>",
                                           " sge>", " ult>", " ule>", " ugt>", " uge>"};
  const char *name = tk_name(op) + strlen("index.");
  MlirType type = tk_type(tk_result(op, 0));
  for (int i = 0; i < TK_COUNT(binary); i++)
    if (tk_equal(name, binary[i][0]))
      return tk_binary(b, tk_format(b->arena, "arith.%s", binary[i][1]), tk_operand(op, 0),
                       tk_operand(op, 1));
  for (int i = 0; i < TK_COUNT(predicates) && tk_equal(name, "cmp"); i++)
    if (strstr(tk_spell_attribute(tk_attribute(op, "pred")).text, predicates[i]))
      return arith_cmpi(b, (tk_int_predicate)i, tk_operand(op, 0), tk_operand(op, 1));
  if (tk_equal(name, "constant") || tk_equal(name, "bool.constant"))
    return TK_VALUE(b, type, "arith.constant",
                    .attributes = TK_ATTRIBUTES({"value", tk_attribute(op, "value")}));
  if (tk_equal(name, "sizeof")) return arith_index(b, tk_bit_width(type));
  if (!tk_starts_with(name, "cast")) return (MlirValue){0};
  MlirValue x = tk_operand(op, 0);
  if (!tk_same_type(tk_own_element(tk_type(x)), tk_type(x)))
    x = unrealized_cast(b, x, tk_own_element(tk_type(x)));
  x = tk_convert(b, tk_equal(name, "castu") ? "arith.index_castui" : "arith.index_cast", x,
                 tk_own_element(type));
  return tk_same_type(tk_type(x), type) ? x : unrealized_cast(b, x, type);
}

void tk_import_index_ops(tk_import *in) {
  tk_ops ops = tk_collect(in->b->arena, in->function, NULL);
  TK_EACH (op, ops) {
    if (!tk_starts_with(tk_name(op), "index.")) continue;
    tk_move_before(in->b, op);
    MlirValue same = in_arith(in->b, op);
    if (same.ptr) tk_replace(in->b, op, TK_VALUES(same));
  }
}
