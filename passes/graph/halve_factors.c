// Every 8-bit or 4-bit float but a scale is exactly an f16, and a bf16. So where a GPU has matrix
// units, a product's factor goes through that type, which the units take.
//   arith.extf %w : f8E4M3FN to f32   =>   arith.extf (arith.extf %w : f8E4M3FN to f16) to f32
#include "capi/elements.h"
#include "passes/graph/graph.h"
#include "passes/passes.h"
#include "passes/tiles/unit.h"

// The type that the factor is widened from, if that fits in a half; else null.
static MlirType narrow_type_of(MlirValue factor) {
  MlirOperation op = tk_definer(factor);
  if (!tk_is(op, "arith.extf")) return (MlirType){0};
  MlirType type = tk_type(tk_operand(op, 0));
  bool fits = tk_bit_width(type) <= 16 && tk_element_of(type)->kind != TK_KIND_POWER;
  return fits ? type : (MlirType){0};
}

static void halve(tk_builder *b, MlirOperation product) {
  if (!tk_is(product, "arith.mulf") || !mlirTypeIsAF32(tk_type(tk_result(product, 0)))) return;
  MlirType types[] = {narrow_type_of(tk_operand(product, 0)),
                      narrow_type_of(tk_operand(product, 1))};
  if (!types[0].ptr || !types[1].ptr) return;
  tk_move_before(b, product);
  for (int i = 0; i < 2; i++) {
    if (tk_bit_width(types[i]) == 16) continue;
    MlirType half = mlirTypeIsABF16(types[!i]) ? types[!i] : mlirF16TypeGet(b->context);
    MlirValue factor = tk_operand(product, i);
    MlirValue halved = tk_convert(b, "arith.extf", tk_operand(tk_definer(factor), 0), half);
    mlirOperationSetOperand(product, i, tk_convert(b, "arith.extf", halved, tk_type(factor)));
    if (!tk_is_used(factor)) tk_erase(b, tk_definer(factor));
  }
}

static bool widens_narrow_float(MlirOperation op) {
  return tk_is(op, "arith.extf") && tk_bit_width(tk_type(tk_operand(op, 0))) < 16;
}

static bool halve_factors(tk_run *run, MlirOperation function) {
  if (!tk_matrix_unit_of(&run->target) || !tk_find(function, widens_narrow_float).ptr) return true;
  tk_graphs graphs = tk_graphs_of(run, function);
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes)
      if (node->is_product)
        halve(g->b, tk_definer(tk_operand(mlirBlockGetTerminator(tk_body(node->op)), 0)));
  return true;
}

const tk_pass tk_halve_factors_pass = {
    .name = "tk-halve-factors",
    .summary = "Widen a product's 8-bit and 4-bit floats through the type of the matrix units",
    .on_function = halve_factors};
