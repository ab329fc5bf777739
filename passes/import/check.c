// Refuses, at its line, whatever is valid MLIR but outside the language. Later passes count on it.
#include "dialect/tensor_map.h"
#include "dialect/warpgroups.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/passes.h"

static const char *const other_ops[] = {
    "func.return",
    "cf.assert",
    "memref.atomic_yield",
    "scf.for",
    "scf.if",
    "scf.while",
    "scf.condition",
    "scf.yield",
    "vector.broadcast",
    "vector.extract",
    "vector.insert",
    "vector.from_elements",
    "vector.to_elements",
    "vector.step",
    "vector.create_mask",
    "vector.constant_mask",
    "vector.reduction",
    "vector.fma",
    "vector.shuffle",
    "vector.extract_strided_slice",
    "vector.insert_strided_slice",
};

static bool is_resident(MlirOperation op) { return tk_has(op, TK_RESIDENT); }

static bool is_supported_op(MlirOperation op) {
  const char *name = tk_name(op);
  if (tk_starts_with(name, "arith.")) return !tk_starts_with(name, "arith.scaling_");
  if (tk_starts_with(name, "math.") || tk_starts_with(name, "tk.")) return true;
  for (int i = 0; i < TK_COUNT(other_ops); i++)
    if (tk_equal(name, other_ops[i])) return true;
  // Tiles in registers hold pairs of halves as words.
  if (tk_equal(name, "vector.bitcast")) return tk_find_around(op, is_resident).ptr;
  return tk_access_of(op).memref.ptr || tk_is_view(op);
}

static bool check_type(MlirLocation at, MlirType type) {
  if (!tk_is_supported_type(type))
    return tk_error_at(at,
                       "tk does not support %s; its types are i1, i4, i8 to i64, index, f4E2M1FN, "
                       "f8E4M3FN, f8E5M2, f8E8M0FNU, f16, bf16, f32 and f64, 1-D vectors of up to "
                       "%d of those, and strided memrefs of either",
                       tk_spell(type).text, TK_MAX_LANES);
  if (mlirTypeIsAMemRef(type) && mlirShapedTypeGetRank(type) > TK_MAX_RANK)
    return tk_error_at(at, "a memref may have at most %d dimensions", TK_MAX_RANK);
  return true;
}

// --tk-lower-assertions leaves no others.
static bool check_assertion(tk_arena *arena, MlirOperation op) {
  if (tk_equal(tk_string_of(op, "tk.proof"), "run")) return true;
  if (tk_is(tk_parent(op), "func.func") && tk_is_known_at_call(arena, tk_operand(op, 0)))
    return true;
  return tk_error(op, "cf.assert is checked at the call, so it must stand directly in the function "
                      "and test only extents and integer scalars");
}

static bool check_op(tk_arena *arena, MlirOperation op) {
  if (!is_supported_op(op)) return tk_error(op, "tk does not support %s", tk_name(op));
  if (tk_is(op, "cf.assert")) return check_assertion(arena, op);
  if (tk_is_tensor_map(op)) return true;
  for (int i = 0; i < tk_result_count(op); i++) {
    if (!check_type(tk_loc(op), tk_type(tk_result(op, i)))) return false;
    if (tk_is_memref(tk_result(op, i)) && !tk_is_view(op) && !tk_is(op, "tk.alloc"))
      return tk_error(op, "%s cannot give a memref: each access must name its buffer", tk_name(op));
  }
  for (int i = 0; tk_is(op, "scf.while") && i < tk_operand_count(op); i++)
    if (tk_is_memref(tk_operand(op, i)))
      return tk_error(op, "%s cannot give a memref: each access must name its buffer", tk_name(op));
  return true;
}

static bool check_parameter(tk_arena *arena, MlirOperation function, int index) {
  MlirValue parameter = tk_argument(tk_body(function), index);
  MlirLocation at = mlirValueGetLocation(parameter);
  if (!check_type(at, tk_type(parameter))) return false;
  if (mlirTypeIsAVector(tk_type(parameter)))
    return tk_error_at(at, "a parameter is a memref or a scalar; pass this vector in a memref");
  if (!tk_is_memref(parameter)) return true;

  tk_touches touches =
      tk_is_fixed_parameter(function, index) ? tk_touches_of(arena, parameter) : (tk_touches){0};
  TK_EACH (touch, touches)
    if (touch.writes)
      return tk_error(touch.op, "this may write to a %s",
                      index < tk_passed_count(function) ? "bound parameter" : "constant");

  tk_integers strides;
  int64_t offset;
  tk_strides_of(arena, tk_type(parameter), &strides, &offset);
  if (offset != 0 && offset != TK_DYNAMIC)
    return tk_error_at(at,
                       "a parameter's offset must be 0 or '?': its tensor says where it starts");
  tk_shape shape = tk_parameter_shape(arena, function, index);
  tk_extent found;
  TK_EACH (extent, shape)
    TK_EACH (term, extent.terms)
      if (term.size && !tk_find_size(arena, function, term.size, &found))
        return tk_error_at(
            at,
            "nothing gives '%s' a value: it must be a whole extent in some tk.shape, "
            "or the tk.name of an integer parameter",
            term.size);
  return true;
}

static bool check_interface(tk_arena *arena, MlirOperation function) {
  const char *name = tk_string_of(function, "sym_name");
  MlirType type = mlirTypeAttrGetValue(tk_attribute(function, "function_type"));
  if (mlirFunctionTypeGetNumResults(type))
    return tk_error(function,
                    "@%s is exported, so it must write its results into its arguments; a helper "
                    "that returns values must be private",
                    name);
  int count = tk_passed_count(function);
  if (count > TK_MAX_PARAMETERS)
    return tk_error(function, "@%s has %d parameters; the limit is %d", name, count,
                    TK_MAX_PARAMETERS);
  for (int i = 0; i < tk_argument_count(tk_body(function)); i++)
    if (!check_parameter(arena, function, i)) return false;
  return true;
}

static bool check_stage_names(tk_arena *arena, MlirOperation function) {
  tk_map named = {0};  // names are interned, so their addresses tell them apart
  tk_ops stages = tk_collect(arena, function, "tk.compute");
  TK_EACH (stage, stages) {
    const char *name = tk_string_of(stage, "name");
    MlirOperation first = {tk_map_get(&named, name)};
    if (first.ptr)
      return tk_error_with_note(stage, first, "the first is here",
                                "there is already a stage named \"%s\"", name);
    tk_map_put(arena, &named, name, stage.ptr);
  }
  return true;
}

static bool check(tk_run *run, MlirOperation function) {
  tk_arena *arena = run->builder.arena;
  if (!check_interface(arena, function) || !check_stage_names(arena, function)) return false;
  tk_ops ops = tk_collect(arena, function, NULL);
  TK_EACH (op, ops)
    if (!check_op(arena, op)) return false;
  return true;
}

const tk_pass tk_check_pass = {.name = "tk-check",
                               .summary = "Refuse ops and types that are outside the language",
                               .on_function = check};
