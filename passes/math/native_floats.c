#include "passes/math/native_floats.h"

#include "capi/elements.h"
#include "passes/gpu/lowering.h"

// As tk_target numbers them: PTX for sm_80 and sm_90, and gfx950.
enum { BF16_PTX = 70, FP8_PTX = 78, BF16_ISA = 9500 };

static bool computes_bf16(const tk_target *target) {
  return target->backend == TK_CUDA && target->version >= BF16_PTX;
}

static bool rounds_to_bf16(const tk_target *target) {
  return computes_bf16(target) || (target->backend == TK_ROCM && target->version == BF16_ISA);
}

// sm_89 has these too, but only under a later PTX than its drivers must take.
static bool converts_fp8(const tk_target *target) {
  return target->backend == TK_CUDA && target->version >= FP8_PTX &&
         !tk_equal(target->processor, "sm_89");
}

// --- bf16 ----------------------------------------------------------------------------------------

static MlirValue typed(tk_native *n, MlirValue value) {
  tk_map_put(n->run->builder.arena, &n->typed, tk_definer(value).ptr, value.ptr);
  return value;
}

static MlirValue bits_of(tk_builder *b, MlirValue x) {
  return tk_convert(b, "arith.bitcast", x, tk_integer_type(b, 16));
}

// These round once, and so does f32's result when it is rounded again.
bool tk_has_native_op(const tk_target *target, MlirOperation op) {
  return computes_bf16(target) &&
         (tk_is(op, "arith.addf") || tk_is(op, "arith.subf") || tk_is(op, "arith.mulf")) &&
         mlirTypeIsABF16(tk_scalar_type(tk_type(tk_result(op, 0))));
}

MlirValue tk_native_op(tk_native *n, MlirOperation op, MlirValue x, MlirValue y) {
  tk_builder *b = &n->run->builder;
  x = typed(n, tk_convert(b, "arith.bitcast", x, mlirBF16TypeGet(b->context)));
  y = typed(n, tk_convert(b, "arith.bitcast", y, mlirBF16TypeGet(b->context)));
  return bits_of(b, typed(n, tk_binary(b, tk_name(op), x, y)));
}

// --- 8-bit floats, two at a time -----------------------------------------------------------------

static MlirValue lane_or_last(tk_builder *b, MlirValue x, int64_t lane) {
  int64_t lanes = tk_lanes(tk_type(x));
  return lanes ? vector_extract(b, x, lane < lanes ? lane : lanes - 1) : x;
}

static MlirValue like(tk_builder *b, MlirValue x, tk_values lanes) {
  lanes.count = (int)tk_lanes(tk_type(x));
  return lanes.count ? vector_from_elements(b, lanes) : lanes.items[0];
}

static MlirValue call(tk_builder *b, const char *name, tk_values operands, MlirType type) {
  return tk_result(llvm_call_intrinsic(b, name, operands, TK_TYPES(type)), 0);
}

// The instruction saturates. What should have overflowed has the next code: NaN, or E5M2's inf.
static MlirValue to_fp8(tk_builder *b, MlirValue x, bool is_e4m3) {
  const char *name = is_e4m3 ? "llvm.nvvm.ff.to.e4m3x2.rn" : "llvm.nvvm.ff.to.e5m2x2.rn";
  MlirType pair = tk_integer_type(b, 16), byte = tk_integer_type(b, 8);
  MlirValue size = TK_VALUE(b, tk_type(x), "math.absf", TK_VALUES(x));
  MlirValue tie = arith_float(b, tk_type(x), is_e4m3 ? 464 : 61440);
  MlirValue overflows = arith_cmpf(b, is_e4m3 ? TK_OGT : TK_OGE, size, tie);
  tk_values bytes = {0};
  for (int64_t lane = 0; lane == 0 || lane < tk_lanes(tk_type(x)); lane += 2) {
    MlirValue low = lane_or_last(b, x, lane), high = lane_or_last(b, x, lane + 1);
    MlirValue both = call(b, name, TK_VALUES(high, low), pair);
    for (int half = 0; half < 2; half++) {
      MlirValue next = tk_binary_int(b, "arith.addi", both, 1 << 8 * half);
      both = arith_select(b, lane_or_last(b, overflows, lane + half), next, both);
    }
    TK_PUSH(b->arena, bytes, tk_convert(b, "arith.trunci", both, byte));
    both = tk_binary_int(b, "arith.shrui", both, 8);
    TK_PUSH(b->arena, bytes, tk_convert(b, "arith.trunci", both, byte));
  }
  return like(b, x, bytes);
}

static MlirValue from_e4m3(tk_builder *b, MlirValue bits) {
  MlirType halves = tk_vector_type(2, mlirF16TypeGet(b->context));
  tk_values lanes = {0};
  for (int64_t lane = 0; lane == 0 || lane < tk_lanes(tk_type(bits)); lane += 2) {
    MlirValue low = lane_or_last(b, bits, lane), high = lane_or_last(b, bits, lane + 1);
    MlirValue pair = TK_VALUE(b, tk_integer_type(b, 16), "llvm.bitcast",
                              TK_VALUES(vector_from_elements(b, TK_VALUES(low, high))));
    MlirValue both = call(b, "llvm.nvvm.e4m3x2.to.f16x2.rn", TK_VALUES(pair), halves);
    for (int half = 0; half < 2; half++) TK_PUSH(b->arena, lanes, vector_extract(b, both, half));
  }
  return tk_as_float(b, like(b, bits, lanes), mlirF32TypeGet(b->context));
}

// --- Conversions ---------------------------------------------------------------------------------

MlirValue tk_native_from_f32(tk_native *n, const tk_element *type, MlirValue x) {
  tk_builder *b = &n->run->builder;
  bool is_e4m3 = tk_element_is(type, TK_ELEMENT_F8E4M3);
  if (tk_element_is(type, TK_ELEMENT_BF16) && rounds_to_bf16(&n->run->target))
    return bits_of(b, typed(n, tk_convert(b, "arith.truncf", x, mlirBF16TypeGet(b->context))));
  if ((is_e4m3 || tk_element_is(type, TK_ELEMENT_F8E5M2)) && converts_fp8(&n->run->target))
    return to_fp8(b, x, is_e4m3);
  return (MlirValue){0};
}

// bf16 and E5M2 are the high halves of f32 and f16, and so need only a shift.
MlirValue tk_native_to_f32(tk_native *n, const tk_element *type, MlirValue bits) {
  bool has = tk_element_is(type, TK_ELEMENT_F8E4M3) && converts_fp8(&n->run->target);
  return has ? from_e4m3(&n->run->builder, bits) : (MlirValue){0};
}
