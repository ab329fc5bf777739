// Counts floating-point operations, or bytes accessed, as an expression of the sizes. A math
// function counts as one, and both sides of a branch count.
#include "passes/analysis/signature.h"

enum { MAX_DEPTH = 8 };

typedef enum { FLOPS, BYTES } unit;

// Each function here gives NULL for what it cannot express.
static const char *spell_extent(tk_arena *arena, tk_extent extent, int depth) {
  if (!extent.value.ptr) return tk_format(arena, "%lld", (long long)extent.constant);
  MlirOperation function = tk_argument_owner(extent.value), op = tk_definer(extent.value);
  if (tk_is(function, "func.func") && extent.dimension >= 0) {
    int parameter = (int)mlirBlockArgumentGetArgNumber(extent.value);
    tk_expression own = tk_named_shape(arena, function, parameter).items[extent.dimension];
    return own.terms.count == 1 ? own.text : tk_format(arena, "(%s)", own.text);
  }
  const char *symbol = tk_is(op, "arith.addi")                                ? "+"
                       : tk_is(op, "arith.subi")                              ? "-"
                       : tk_is(op, "arith.muli")                              ? "*"
                       : tk_is(op, "arith.divui") || tk_is(op, "arith.divsi") ? "/"
                                                                              : NULL;
  if (!symbol || depth > MAX_DEPTH) return NULL;
  const char *left = spell_extent(arena, tk_extent_of_index(arena, tk_operand(op, 0)), depth + 1);
  const char *right = spell_extent(arena, tk_extent_of_index(arena, tk_operand(op, 1)), depth + 1);
  return left && right ? tk_format(arena, "(%s %s %s)", left, symbol, right) : NULL;
}

int64_t tk_flops_of(MlirOperation op) {
  static const char *const counted[] = {"add",     "sub",     "mul",    "div",   "rem",
                                        "maximum", "minimum", "maxnum", "minnum"};
  if (tk_result_count(op) == 0 || !mlirTypeIsAFloat(tk_scalar_type(tk_type(tk_result(op, 0)))))
    return 0;
  int64_t lanes = tk_lanes(tk_type(tk_result(op, 0))) ? tk_lanes(tk_type(tk_result(op, 0))) : 1;
  if (tk_is(op, "math.fma") || tk_is(op, "vector.fma")) return 2 * lanes;
  if (tk_starts_with(tk_name(op), "math.")) return lanes;
  for (int i = 0; tk_starts_with(tk_name(op), "arith.") && i < TK_COUNT(counted); i++)
    if (tk_starts_with(tk_name(op) + strlen("arith."), counted[i])) return lanes;
  return 0;
}

static int64_t own_bytes(MlirOperation op) {
  MlirValue memref = tk_access_of(op).memref;
  if (!memref.ptr) return 0;
  MlirValue moved = tk_result_count(op) ? tk_result(op, 0) : tk_operand(op, 0);
  return tk_byte_size(tk_is_memref(moved) ? tk_element_type(memref) : tk_type(moved));
}

static const char *times(tk_arena *arena, const char *count, tk_extent extent) {
  if (!count || tk_equal(count, "0")) return count;
  const char *factor = spell_extent(arena, extent, 0);
  if (!factor || tk_equal(count, "1")) return factor;
  return tk_format(arena, "%s * %s", count, factor);
}

static const char *count_inside(tk_arena *arena, MlirOperation op, unit of, int64_t extra);

static const char *count_nest(tk_arena *arena, MlirOperation op, unit of) {
  if (tk_is(op, "tk.compute")) {
    tk_stage stage = tk_stage_of(arena, op);
    bool combines = stage.reduction != TK_ELEMENTWISE && !stage.combiner.ptr &&
                    mlirTypeIsAFloat(tk_scalar_type(tk_type(TK_AT(stage.outputs, 0))));
    int64_t own = of == FLOPS && combines ? stage.outputs.count : 0;
    TK_EACH (output, stage.outputs) own += of == BYTES ? tk_byte_size(tk_element_type(output)) : 0;
    const char *count = count_inside(arena, op, of, own);
    for (int axis = 0; axis < stage.axis_count; axis++)
      count = times(arena, count, tk_extent_of_axis(arena, &stage, axis));
    return count;
  }
  const char *count = count_inside(arena, op, of, 0);
  if (tk_is(op, "tk.for"))
    return times(arena, count,
                 tk_operand_count(op) ? tk_extent_of_index(arena, tk_operand(op, 0))
                                      : (tk_extent){tk_static_trips(op), {0}, -1});
  if (tk_is(op, "scf.for") && tk_is_constant_equal(tk_operand(op, 0), 0) &&
      tk_is_constant_equal(tk_operand(op, 2), 1))
    return times(arena, count, tk_extent_of_index(arena, tk_operand(op, 1)));
  return tk_is(op, "scf.if") || (count && tk_equal(count, "0")) ? count : NULL;
}

static const char *count_inside(tk_arena *arena, MlirOperation op, unit of, int64_t extra) {
  tk_bytes sum = {0};
  int parts = 0;
  for (int region = 0; region < tk_region_count(op); region++)
    TK_EACH_OP (inner, tk_block(op, region)) {
      extra += of == FLOPS ? tk_flops_of(inner) : own_bytes(inner);
      const char *nest = tk_region_count(inner) ? count_nest(arena, inner, of) : "0";
      if (!nest) return NULL;
      if (!tk_equal(nest, "0")) tk_append_format(arena, &sum, "%s%s", parts++ ? " + " : "", nest);
    }
  if (extra || !parts)
    tk_append_format(arena, &sum, "%s%lld", parts++ ? " + " : "", (long long)extra);
  return parts > 1 && !tk_is(op, "func.func") ? tk_format(arena, "(%s)", sum.items) : sum.items;
}

const char *tk_count_flops(tk_arena *arena, MlirOperation function) {
  return count_inside(arena, function, FLOPS, 0);
}

const char *tk_count_nest_flops(tk_arena *arena, MlirOperation nest) {
  return count_nest(arena, nest, FLOPS);
}

const char *tk_count_nest_bytes(tk_arena *arena, MlirOperation nest) {
  return count_nest(arena, nest, BYTES);
}
