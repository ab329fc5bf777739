// Keeps the small floats that the target lacks as the bits in an i16 or an i8, and computes in f32.
// Conversions to any small float round once, whether or not it is emulated.
//   arith.addf %x, %y : bf16   =>   round(arith.addf (%x << 16), (%y << 16) : f32) >> 16
// An i4 or a 4-bit float becomes the low half of an i8, whose high half means nothing.
//
// First the ops that compute are rewritten, with casts at their edges. Then every value that still
// has such a type only moves bits, and is retyped where it stands.
#include "capi/elements.h"
#include "passes/math/native_floats.h"
#include "passes/math/nibble_arithmetic.h"
#include "passes/math/small_floats.h"
#include "passes/passes.h"

// On a kernel in which some values are bf16 for good.
#define DONE "has_native_floats"

static bool is_emulated(const tk_run *run, MlirType type) {
  const tk_baseline *cpu = run->target.baseline;
  return tk_is_always_emulated(type) ||
         (mlirTypeIsAF16(tk_scalar_type(type)) && cpu && !cpu->converts_f16);
}

static MlirType storage_scalar(tk_builder *b, MlirType type) {
  return tk_integer_type(b, 8 * (int)tk_byte_size(tk_scalar_type(type)));
}

// The widths differ for 4 bits, but only until the values are retyped.
static term as_type(term x, MlirType to) {
  return tk_cast("builtin.unrealized_conversion_cast", x, to);
}

static term stored_bits(term x) {
  return as_type(x, storage_scalar(&tk_run_of(x)->builder, tk_type_of(x)));
}

static term widen(tk_native *n, term x) {
  MlirType type = tk_type_of(x);
  if (!tk_is_small_float(type) || !is_emulated(tk_run_of(x), type)) return tk_widen_small_float(x);
  if (!tk_has_math_library(&n->run->target))
    return tk_bits_to_f32(tk_element_of(type), stored_bits(x));
  MlirValue bits = tk_emit_term(stored_bits(x)),
            wide = tk_native_to_f32(n, tk_element_of(type), bits);
  return wide.ptr ? tk_input(n->run, wide)
                  : tk_bits_to_f32(tk_element_of(type), tk_input(n->run, bits));
}

static term narrow(tk_native *n, term x, MlirType to) {
  if (!tk_is_small_float(to) || !is_emulated(tk_run_of(x), to))
    return tk_cast("arith.truncf", x, to);
  MlirValue bits = tk_has_math_library(&n->run->target)
                       ? tk_native_from_f32(n, tk_element_of(to), tk_emit_term(x))
                       : (MlirValue){0};
  return as_type(bits.ptr ? tk_input(n->run, bits) : tk_f32_to_bits(tk_element_of(to), x), to);
}

// --- Ops that compute ----------------------------------------------------------------------------

static bool computes(MlirOperation op) {
  if (tk_is(op, "arith.constant") || tk_is(op, "arith.select") || tk_is(op, "arith.bitcast"))
    return false;
  return tk_starts_with(tk_name(op), "arith.") || tk_starts_with(tk_name(op), "math.") ||
         tk_is(op, "vector.fma") || tk_is(op, "vector.reduction");
}

static term with_new_sign(MlirOperation op, term x, MlirType type) {
  const tk_element *element = tk_element_of(type);
  int64_t sign = element->kind == TK_KIND_POWER ? 0 : INT64_C(1) << (element->bits - 1);
  term bits = stored_bits(x);
  return as_type(tk_is(op, "arith.negf") ? bit_xor(bits, sign) : bit_and(bits, ~sign), type);
}

// What replaces an op that needs more than its own copy in f32; null for the others.
static term special_case(tk_native *n, MlirOperation op, term x, MlirType to) {
  bool emulated = is_emulated(tk_run_of(x), tk_type_of(x));
  // An extension may also end in a small float, whose range need not be as wide.
  if (tk_is(op, "arith.extf") && emulated)
    return tk_is_small_float(to) ? narrow(n, widen(n, x), to)
                                 : tk_cast("arith.extf", widen(n, x), to);
  if ((tk_is(op, "arith.negf") || tk_is(op, "math.absf")) && emulated)
    return with_new_sign(op, x, to);
  if (!tk_is_small_float(to)) return NULL;
  if (tk_has_native_op(&n->run->target, op)) {
    MlirValue first = tk_emit_term(stored_bits(x));
    MlirValue second = tk_emit_term(stored_bits(tk_input(n->run, tk_operand(op, 1))));
    return as_type(tk_input(n->run, tk_native_op(n, op, first, second)), to);
  }
  if (tk_is(op, "arith.truncf"))
    return narrow(n, tk_width_of(x) == 64 ? tk_f64_to_odd_f32(x) : widen(n, x), to);
  if (!tk_is(op, "arith.sitofp") && !tk_is(op, "arith.uitofp")) return NULL;
  // What is too long for f32 overflows a type with a short exponent anyway.
  return narrow(n,
                tk_element_of(to)->exponent_bits < 8
                    ? tk_cast(tk_name(op), x, tk_float_of_width(x, 32))
                    : tk_integer_to_odd_f32(x, tk_is(op, "arith.sitofp")),
                to);
}

static void compute_in_f32(tk_native *n, MlirOperation op) {
  tk_run *run = n->run;
  tk_builder *b = &run->builder;
  tk_values operands = tk_operands(b->arena, op, 0);
  TK_EACH (value, operands) operands.items[value_at] = tk_emit_term(widen(n, tk_input(run, value)));
  tk_types types = tk_types_of(b, tk_results(b->arena, op)), wide_types = {0};
  TK_EACH (type, types)
    TK_PUSH(b->arena, wide_types,
            tk_is_small_float(type) ? tk_type_like(type, mlirF32TypeGet(b->context)) : type);
  MlirOperation wide = tk_emit_like(b, op, operands, wide_types);
  tk_terms results = {0};
  TK_EACH (type, types)
    TK_PUSH(b->arena, results,
            narrow(n, tk_input(run, tk_result(wide, type_at)), tk_scalar_type(type)));
  tk_replace_with_terms(op, results);
}

static void rewrite_computation(tk_native *n, MlirOperation op) {
  tk_run *run = n->run;
  tk_move_before(&run->builder, op);
  term x = tk_input(run, tk_operand(op, 0));
  term special = special_case(n, op, x, tk_scalar_type(tk_type(tk_result(op, 0))));
  // LLVM does an f16 fma in f64 on x86, and then calls a library to round it.
  bool is_cpu_fma = run->target.backend == TK_CPU && tk_is(op, "vector.fma");
  if (special)
    tk_replace_with_terms(op, TK_TERMS(special));
  else if (tk_is_small_float(tk_type_of(x)) && (is_cpu_fma || is_emulated(run, tk_type_of(x))))
    compute_in_f32(n, op);
}

// --- Ops that move bits --------------------------------------------------------------------------

static MlirType storage_type(tk_builder *b, MlirType type) {
  if (!mlirTypeIsAMemRef(type)) return tk_type_like(type, storage_scalar(b, type));
  return tk_memref_with_element(b->arena, type,
                                storage_type(b, mlirShapedTypeGetElementType(type)));
}

// Only a dense attribute shows its bits, so a scalar is put in one.
static MlirAttribute constant_bits(tk_builder *b, MlirAttribute value, MlirType type) {
  if (!tk_lanes(type)) value = mlirDenseElementsAttrSplatGet(tk_vector_type(1, type), value);
  const void *bits = mlirDenseElementsAttrGetRawData(value);
  size_t size = (size_t)tk_byte_size(tk_scalar_type(type));
  if (!tk_lanes(type))
    return mlirIntegerAttrGet(storage_type(b, type),
                              size == 1 ? *(const int8_t *)bits : *(const int16_t *)bits);
  size_t count = mlirDenseElementsAttrIsSplat(value) ? 1 : (size_t)tk_lanes(type);
  return mlirDenseElementsAttrRawBufferGet(storage_type(b, type), count * size, bits);
}

static void retype(tk_run *run, tk_values values) {
  TK_EACH (value, values)
    if (is_emulated(run, tk_type(value)))
      mlirValueSetType(value, storage_type(&run->builder, tk_type(value)));
}

static void retype_op(tk_run *run, MlirOperation op) {
  tk_builder *b = &run->builder;
  if (tk_is(op, "llvm.bitcast")) return;  // it feeds an instruction that takes the type
  if (tk_is(op, "arith.constant") && is_emulated(run, tk_type(tk_result(op, 0))))
    tk_set(op, "value", constant_bits(b, tk_attribute(op, "value"), tk_type(tk_result(op, 0))));
  retype(run, tk_results(b->arena, op));
  for (int i = 0; i < tk_region_count(op); i++)
    for (MlirBlock block = tk_block(op, i); block.ptr; block = mlirBlockGetNextInRegion(block))
      retype(run, tk_arguments(b->arena, block, 0));
}

// The block's arguments after the function's own are its attributions.
static void retype_kernel(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  retype_op(run, kernel);
  tk_types inputs = tk_types_of(b, tk_arguments(b->arena, tk_body(kernel), 0));
  MlirType signature = mlirTypeAttrGetValue(tk_attribute(kernel, "function_type"));
  inputs.count = (int)mlirFunctionTypeGetNumInputs(signature);
  tk_set_function_type(b, kernel, inputs);
}

static bool check_atomics(tk_run *run, MlirOperation kernel) {
  tk_ops atomics = tk_collect(run->builder.arena, kernel, "memref.atomic_rmw");
  TK_EACH (atomic, atomics) {
    MlirType type = tk_type(tk_result(atomic, 0));
    if (is_emulated(run, type) && !tk_equal(tk_atomic_kind(atomic), "assign"))
      return tk_error(atomic, "target '%s' has no atomic arithmetic on %s; run --tk-expand-atomics",
                      tk_target_name(run->builder.arena, &run->target), tk_spell(type).text);
  }
  return true;
}

static bool emulate_small_floats(tk_run *run, MlirOperation kernel) {
  if (tk_has(kernel, DONE)) return true;
  if (!check_atomics(run, kernel)) return false;
  tk_native native = {run};
  tk_arena *arena = run->builder.arena;
  tk_ops ops = tk_collect(arena, kernel, NULL);
  TK_EACH (op, ops)
    if (computes(op)) tk_widen_nibble_arithmetic(run, op);
  ops = tk_collect(arena, kernel, NULL);
  TK_EACH (op, ops)
    if (computes(op)) rewrite_computation(&native, op);

  ops = tk_collect(arena, kernel, NULL);
  TK_EACH (op, ops)
    if (!tk_map_get(&native.typed, op.ptr)) retype_op(run, op);
  if (native.typed.count) tk_set(kernel, DONE, mlirUnitAttrGet(run->builder.context));
  retype_kernel(run, kernel);
  TK_EACH (op, ops)
    if ((tk_is(op, "arith.bitcast") || tk_is(op, "builtin.unrealized_conversion_cast")) &&
        tk_operand_count(op) == 1 && tk_result_count(op) == 1 &&
        tk_same_type(tk_type(tk_operand(op, 0)), tk_type(tk_result(op, 0))))
      tk_replace(&run->builder, op, TK_VALUES(tk_operand(op, 0)));
  return true;
}

const tk_pass tk_emulate_small_floats_pass = {
    .name = "tk-emulate-small-floats",
    .summary = "Keep the narrow types that the target lacks as bits, and compute in wider ones",
    .needs_llvm = true,
    .on_kernel = emulate_small_floats};
