// Lowers loops over scalars to the llvm dialect, with the C library's math.
#include "compiler/reference/steps.h"

#define TO_SUPPORTED_TYPES                                                            \
  "convert-complex-to-standard,convert-math-to-funcs,math-extend-to-supported-types," \
  "math-expand-ops{ops=clampf},arith-emulate-unsupported-floats{source-types=bf16}"
#define TO_LLVM                                                                                    \
  "convert-math-to-llvm{approximate-log1p=false},convert-math-to-libm,arith-expand{include-bf16}," \
  "convert-scf-to-cf,convert-vector-to-llvm,convert-to-llvm,reconcile-unrealized-casts"

// LLVM calls this when it moves a bf16 about, and no system library has it.
static const char to_bf16[] = "func.func @__truncsfbf2(%x: f32) -> bf16 {\n"
                              "  %y = arith.truncf %x : f32 to bf16\n"
                              "  return %y : bf16\n"
                              "}";

static bool divides_integers(MlirOperation op) {
  const char *name = tk_name(op);
  return tk_starts_with(name, "arith.") && (strstr(name, "div") || strstr(name, ".rem")) &&
         !mlirTypeIsAFloat(tk_scalar_type(tk_type(tk_result(op, 0))));
}

// In tk a division by 0 never traps, so a source may compute one and then choose another value.
static void guard_divisor(tk_builder *b, MlirOperation op) {
  MlirValue divisor = tk_operand(op, 1), one = arith_int(b, tk_type(divisor), 1);
  mlirOperationSetOperand(op, 1,
                          arith_select(b, arith_cmpi_int(b, TK_EQ, divisor, 0), one, divisor));
}

// Upstream would subtract 1 from the exponential, which loses the digits of a small result.
static void call_expm1(tk_builder *b, MlirOperation op) {
  MlirValue x = tk_convert_float(b, tk_operand(op, 0), mlirF64TypeGet(b->context));
  MlirAttribute callee = mlirFlatSymbolRefAttrGet(b->context, tk_ref("expm1"));
  x = TK_VALUE(b, tk_type(x), "func.call", TK_VALUES(x),
               .attributes = TK_ATTRIBUTES({"callee", callee}));
  tk_replace(b, op, TK_VALUES(tk_convert_float(b, x, tk_type(tk_result(op, 0)))));
}

// LLVM 22 loses the sign of a bf16 that has been shifted into an f32.
static void expand_copysign(tk_builder *b, MlirOperation op) {
  MlirType type = tk_type(tk_result(op, 0));
  MlirType bits = tk_integer_type(b, tk_bit_width(type));
  MlirValue x = tk_convert(b, "arith.bitcast", tk_operand(op, 0), bits);
  MlirValue y = tk_convert(b, "arith.bitcast", tk_operand(op, 1), bits);
  MlirValue differs = arith_cmpi_int(b, TK_SLT, tk_binary(b, "arith.xori", x, y), 0);
  MlirValue negated = TK_VALUE(b, type, "arith.negf", TK_VALUES(tk_operand(op, 0)));
  tk_replace(b, op, TK_VALUES(arith_select(b, differs, negated, tk_operand(op, 0))));
}

static void make_plain(tk_lowering *l) {
  tk_builder *b = l->b;
  tk_ops ops = tk_collect(b->arena, l->module, NULL);
  TK_EACH (op, ops) {
    tk_move_before(b, op);
    if (tk_has(op, "fastmath"))  // with which upstream would drop the roundings of bf16
      tk_set(op, "fastmath", tk_parse_attr(b, "#arith.fastmath<none>"));
    if (divides_integers(op)) guard_divisor(b, op);
    if (tk_is(op, "memref.copy")) {
      tk_copy_by_loops(b, tk_operand(op, 0), tk_operand(op, 1));
      tk_erase(b, op);
    } else if (tk_is(op, "math.copysign")) {
      expand_copysign(b, op);
    } else if (tk_is(op, "math.expm1") && !tk_lanes(tk_type(tk_result(op, 0)))) {
      call_expm1(b, op);
    } else if (tk_is(op, "arith.truncf") && mlirTypeIsAF64(tk_type(tk_operand(op, 0)))) {
      tk_replace(b, op,
                 TK_VALUES(tk_convert_float(b, tk_operand(op, 0), tk_type(tk_result(op, 0)))));
    }
  }
}

bool tk_lower_scalars(tk_lowering *l) {
  if (!tk_run_upstream_pipeline(l->s, l->module, TO_SUPPORTED_TYPES)) return false;
  make_plain(l);
  return tk_append_op(l, to_bf16).ptr &&
         tk_append_op(l, "func.func private @expm1(f64) -> f64").ptr &&
         tk_run_upstream_pipeline(l->s, l->module, TO_LLVM);
}
