// PyTorch scales the queries and the keys of a 16-bit attention in f32, before it multiplies them.
// Matrix units take only the 16-bit factors, so the scales move to the scores.
//   sc = sum of (extf q * a) * (extf k * b)  =>  sc.unscaled = sum of extf q * extf k;
//                                                sc = sc.unscaled * a * b
#include "passes/analysis/values.h"
#include "passes/auto/chains.h"
#include "passes/graph/graph.h"
#include "passes/passes.h"
#include "passes/tiles/unit.h"

#include <float.h>
#include <math.h>

enum { MOST_SCALES = 8 };

typedef struct {
  tk_stage stage;
  tk_values factors, scales;
} product;

static bool is_scale(const product *p, MlirValue value) {
  return !tk_defined_inside(value, p->stage.op) || tk_is(tk_definer(value), "arith.constant");
}

static bool take_apart(tk_arena *arena, product *p, MlirValue value) {
  MlirOperation op = tk_definer(value);
  if (is_scale(p, value)) {
    TK_PUSH(arena, p->scales, value);
    return p->scales.count <= MOST_SCALES;
  }
  if (tk_is(op, "arith.mulf"))
    return take_apart(arena, p, tk_operand(op, 0)) && take_apart(arena, p, tk_operand(op, 1));
  TK_PUSH(arena, p->factors, value);
  return p->factors.count <= 2 && tk_is(op, "arith.extf") &&
         tk_bit_width(tk_type(tk_operand(op, 0))) == 16;
}

// Each scale costs an instruction for each score, so constants become one if that stays normal.
static tk_values join_constants(tk_builder *b, tk_values scales) {
  tk_values joined = {0};
  double constant = 1;
  TK_EACH (scale, scales) {
    MlirOperation op = tk_definer(scale);
    double both = tk_is(op, "arith.constant")
                      ? constant * mlirFloatAttrGetValueDouble(tk_attribute(op, "value"))
                      : 0;
    if (fabs(both) >= FLT_MIN && fabs(both) <= FLT_MAX)
      constant = both;
    else
      TK_PUSH(b->arena, joined, scale);
  }
  if (constant != 1)
    TK_PUSH(b->arena, joined, arith_float(b, mlirF32TypeGet(b->context), constant));
  return joined;
}

static void lift(tk_graph *g, MlirOperation op) {
  tk_builder *b = g->b;
  product p = {tk_stage_of(g->arena, op)};
  MlirOperation yield = mlirBlockGetTerminator(tk_body(op));
  MlirValue output = TK_AT(p.stage.outputs, 0);
  if (p.stage.reduction != TK_REDUCE_ADD || p.stage.outputs.count != 1 ||
      !mlirTypeIsAF32(tk_element_type(output)) || !take_apart(g->arena, &p, tk_operand(yield, 0)) ||
      p.factors.count != 2 || p.scales.count == 0)
    return;
  tk_move_before(b, yield);
  mlirOperationSetOperand(yield, 0,
                          tk_binary(b, "arith.mulf", TK_AT(p.factors, 0), TK_AT(p.factors, 1)));
  MlirValue value = tk_open_epilogue(g, op, tk_element_type(output), "scaled");
  tk_values scales = join_constants(b, p.scales);
  TK_EACH (scale, scales)
    value = tk_binary(b, "arith.mulf", value, tk_recompute(b, scale, op, &(tk_map){0}));
  tk_yield(b, TK_VALUES(value));
}

static bool lift_scales(tk_run *run, MlirOperation function) {
  tk_graphs graphs = tk_matrix_unit_of(&run->target) ? tk_graphs_of(run, function) : (tk_graphs){0};
  tk_chain chain;
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes)
      if (node->is_product && tk_find_chain(g->arena, g->target, node->op, &chain))
        lift(g, TK_AT(chain.links, 0).stage.op);
  if (graphs.count) tk_erase_dead(&run->builder, function);
  return true;
}

const tk_pass tk_lift_scales_pass = {
    .name = "tk-lift-scales",
    .summary = "Scale attention's scores instead of its 16-bit queries and keys",
    .default_target = "cuda:sm_80",
    .on_function = lift_scales};
