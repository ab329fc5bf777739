// Lowers tk.mma and tk.load_matrix to LLVM's intrinsics. Expects CUDA's or ROCm's calling
// convention, and bf16 as the i16 that --tk-emulate-small-floats makes of it.
#include "dialect/matrix.h"
#include "passes/gpu/lowering.h"
#include "passes/passes.h"
#include "passes/targets/addresses.h"
#include "passes/tiles/unit.h"

static MlirValue llvm_bitcast(tk_builder *b, MlirValue value, MlirType to) {
  return TK_VALUE(b, to, "llvm.bitcast", TK_VALUES(value));
}

static bool is_f16(MlirValue vector) { return mlirTypeIsAF16(tk_element_type(vector)); }

// The intrinsic gives a structure of `count` values.
static MlirValue call_for_vector(tk_builder *b, const char *name, tk_values operands, int64_t count,
                                 MlirType each) {
  tk_types fields = {0};
  while (fields.count < count) TK_PUSH(b->arena, fields, each);
  MlirOperation call =
      llvm_call_intrinsic(b, name, operands, TK_TYPES(llvm_struct_type(b, fields)));
  tk_values parts = {0};
  for (int i = 0; i < count; i++)
    TK_PUSH(b->arena, parts, llvm_extractvalue(b, tk_result(call, 0), i));
  return vector_from_elements(b, parts);
}

// It takes each register by itself: two f16 as a vector, and other factors as an i32.
static MlirValue lower_mma_sync(tk_builder *b, MlirOperation op) {
  tk_values registers = {0};
  for (int i = 0; i < 2; i++) {
    MlirValue factors = tk_operand(op, i);
    int64_t count = tk_byte_size(tk_type(factors)) / 4;
    MlirValue words = llvm_bitcast(b, factors, tk_vector_type(count, tk_integer_type(b, 32)));
    for (int64_t w = 0; w < count; w++) {
      MlirValue word = vector_extract(b, words, w);
      if (is_f16(factors))
        word = llvm_bitcast(b, word, tk_vector_type(2, tk_element_type(factors)));
      TK_PUSH(b->arena, registers, word);
    }
  }
  MlirValue sums = tk_operand(op, 2);
  int64_t count = tk_lanes(tk_type(sums));
  for (int64_t i = 0; i < count; i++) TK_PUSH(b->arena, registers, vector_extract(b, sums, i));
  return call_for_vector(b, tk_instruction_of_mma(op)->intrinsic, registers, count,
                         tk_element_type(sums));
}

// The three zeros ask for no broadcast of either operand.
static MlirValue call_mfma(tk_builder *b, const char *name, tk_values operands) {
  MlirValue zero = arith_int(b, tk_integer_type(b, 32), 0);
  MlirType sums = tk_type(TK_AT(operands, 2));
  operands = tk_join(b, operands, TK_VALUES(zero, zero, zero));
  return tk_result(llvm_call_intrinsic(b, name, operands, TK_TYPES(sums)), 0);
}

// A lane holds four steps of the depth for both operands, and the f32 instruction takes one.
static MlirValue multiply_in_f32(tk_builder *b, MlirOperation op) {
  MlirValue sums = tk_operand(op, 2), factors[2];
  for (int step = 0; step < tk_lanes(tk_type(tk_operand(op, 0))); step++) {
    for (int side = 0; side < 2; side++)
      factors[side] = tk_convert(b, "arith.extf", vector_extract(b, tk_operand(op, side), step),
                                 tk_element_type(sums));
    sums = call_mfma(b, "llvm.amdgcn.mfma.f32.16x16x4f32", TK_VALUES(factors[0], factors[1], sums));
  }
  return sums;
}

// An f16 is denormal below 0.00006, as gradients often are.
static MlirValue lower_mfma(tk_builder *b, const tk_target *target, MlirOperation op) {
  if (is_f16(tk_operand(op, 0)) && tk_matrix_unit_flushes(target)) return multiply_in_f32(b, op);
  return call_mfma(b, tk_instruction_of_mma(op)->intrinsic, tk_operands(b->arena, op, 0));
}

static MlirValue lower_load_matrix(tk_builder *b, MlirOperation op) {
  MlirValue buffer = tk_operand(op, 0);
  MlirType type = tk_type(tk_result(op, 0));
  int count = (int)tk_byte_size(type) / 4;
  const char *name = tk_format(b->arena, "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x%d%s.b16", count,
                               tk_has(op, "transposed") ? ".trans" : "");
  MlirValue row = tk_shared_address(b, buffer, tk_operand(op, 1));
  return llvm_bitcast(b, call_for_vector(b, name, TK_VALUES(row), count, tk_integer_type(b, 32)),
                      type);
}

static bool lower_warp_ops(tk_run *run, MlirOperation module) {
  tk_builder *b = &run->builder;
  MlirOperation kernels = tk_kernel_module(module);
  tk_ops ops = kernels.ptr ? tk_collect(b->arena, kernels, NULL) : (tk_ops){0};
  TK_EACH (op, ops) {
    if (!tk_is_warp_op(op)) continue;
    bool loads = tk_is(op, "tk.load_matrix");
    if (!tk_string_of(kernels, "tk.target")[0] ||
        mlirTypeIsABF16(tk_element_type(tk_operand(op, 0))))
      return tk_error(op, "%s is lowered last; run --tk-to-nvvm or --tk-to-rocdl", tk_name(op));
    if (loads && tk_address_space(tk_operand(op, 0)) != TK_SHARED_SPACE)
      return tk_error(op, "tk.load_matrix reads shared storage only");
    tk_move_before(b, op);
    MlirValue lowered = loads ? lower_load_matrix(b, op)
                        : tk_instruction_of_mma(op)->backend == TK_ROCM
                            ? lower_mfma(b, &run->target, op)
                            : lower_mma_sync(b, op);
    tk_replace(b, op, TK_VALUES(lowered));
  }
  return true;
}

const tk_pass tk_lower_warp_ops_pass = {.name = "tk-lower-warp-ops",
                                        .summary = "Lower matrix instructions to LLVM's intrinsics",
                                        .default_target = "cuda",
                                        .needs_llvm = true,
                                        .on_module = lower_warp_ops};
