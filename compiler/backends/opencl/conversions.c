// From one of OpenCL's types to another.
#include "compiler/backends/opencl/printer.h"

static bool is_integer(opencl_type type) {
  return type.kind == OPENCL_UNSIGNED || type.kind == OPENCL_SIGNED;
}

static bool are_spelled_alike(opencl_printer *p, opencl_type a, opencl_type b) {
  return tk_equal(opencl_type_name(p, a), opencl_type_name(p, b));
}

opencl_expression opencl_reinterpret(opencl_printer *p, opencl_expression x, opencl_type to) {
  if (x.constant) return opencl_constant(p, to, x.constant);
  if (x.type.kind == OPENCL_BOOL && to.kind == OPENCL_BOOL) return x;
  if (are_spelled_alike(p, x.type, to)) return (opencl_expression){to, x.text};
  if (x.signed_text && to.kind == OPENCL_SIGNED) return (opencl_expression){to, x.signed_text};
  opencl_expression same = OPENCL_FILL(p, to, "as_$T($0)", x);
  if (x.type.kind == OPENCL_SIGNED && to.kind == OPENCL_UNSIGNED) same.signed_text = x.text;
  return same;
}

opencl_expression opencl_signed(opencl_printer *p, opencl_expression x) {
  return is_integer(x.type) ? opencl_reinterpret(p, x, opencl_as_kind(x.type, OPENCL_SIGNED)) : x;
}

static opencl_type single_like(opencl_type type) {
  return (opencl_type){OPENCL_FLOAT, 32, type.lanes};
}

// Without cl_khr_fp16 a half can only be pointed to, so these two go through private memory.
static opencl_expression convert_half(opencl_printer *p, opencl_expression x, opencl_type to) {
  const char *lanes = to.lanes > 1 ? tk_format(p->arena, "%d", to.lanes) : "";
  const char *body = to.kind == OPENCL_HALF
                         ? tk_format(p->arena,
                                     "  ushort%s bits;\n"
                                     "  vstore_half%s_rte(x, 0, (half *)&bits);\n"
                                     "  return bits;\n",
                                     lanes, lanes)
                         : tk_format(p->arena, "  return vload_half%s(0, (half *)&x);\n", lanes);
  const char *name = opencl_helper(
      p, to, tk_format(p->arena, "%s_half%s", to.kind == OPENCL_HALF ? "to" : "from", lanes),
      tk_format(p->arena, "%s x", opencl_type_name(p, x.type)), body);
  return OPENCL_FILL(p, to, "$0($1)", {.text = name}, x);
}

opencl_expression opencl_widen_half(opencl_printer *p, opencl_expression x) {
  return x.type.kind == OPENCL_HALF ? convert_half(p, x, single_like(x.type)) : x;
}

static opencl_expression cast(opencl_printer *p, opencl_expression x, opencl_type to) {
  if (are_spelled_alike(p, x.type, to)) return (opencl_expression){to, x.text};
  return OPENCL_FILL(p, to, to.lanes == 1 ? "($T)$0" : "convert_$T($0)", x);
}

static opencl_expression from_bool(opencl_printer *p, opencl_expression x, opencl_type to) {
  if (to.kind == OPENCL_BOOL && x.constant) return opencl_constant(p, to, x.constant);
  if (to.kind != OPENCL_BOOL && to.lanes > 1)
    x = OPENCL_FILL(p, opencl_as_kind(x.type, OPENCL_SIGNED), "-$0", x);
  return cast(p, x, to);
}

// As arith.trunci, which keeps the lowest bit. A mask stays as wide as the number was.
static opencl_expression to_bool(opencl_printer *p, opencl_expression x) {
  if (!is_integer(x.type)) x = cast(p, x, opencl_as_kind(x.type, OPENCL_SIGNED));
  return OPENCL_FILL(p, opencl_as_kind(x.type, OPENCL_BOOL), "($0 & $1) != $2", x,
                     opencl_splat(p, x.type, 1), opencl_splat(p, x.type, 0));
}

opencl_expression opencl_convert(opencl_printer *p, opencl_expression x, opencl_type to) {
  if (x.type.kind == to.kind && x.type.bits == to.bits) return x;
  x = opencl_widen_half(p, x);
  if (to.kind == OPENCL_HALF) return convert_half(p, opencl_convert(p, x, single_like(to)), to);
  if (x.type.kind == OPENCL_BOOL) return from_bool(p, x, to);
  if (to.kind == OPENCL_BOOL) return to_bool(p, x);
  return is_integer(x.type) && is_integer(to) && x.type.bits == to.bits
             ? opencl_reinterpret(p, x, to)
             : cast(p, x, to);
}
