// OpenCL's types, and expressions put together from patterns.
#include "compiler/backends/opencl/printer.h"
#include "passes/analysis/signature.h"
#include "passes/math/floats.h"

enum { MOST_LANES = 16, MASK_BITS = 32 };

// --tk-emulate-small-floats has made integers of the types that no target has.
bool opencl_has_type(MlirType type) {
  if (mlirTypeIsAMemRef(type)) type = mlirShapedTypeGetElementType(type);
  return tk_is_supported_type(type) && !tk_is_always_emulated(type);
}

opencl_type opencl_scalar_type(MlirType type) {
  type = tk_scalar_type(type);
  int bits = tk_bit_width(type);
  if (bits == 1) return (opencl_type){OPENCL_BOOL, MASK_BITS, 1};
  if (!mlirTypeIsAFloat(type)) return (opencl_type){OPENCL_UNSIGNED, bits, 1};
  return (opencl_type){bits == 16 ? OPENCL_HALF : OPENCL_FLOAT, bits, 1};
}

opencl_pieces opencl_split(opencl_printer *p, MlirType type) {
  opencl_pieces pieces = {0};
  opencl_type piece = opencl_scalar_type(type);
  int64_t left = tk_lanes(type) ? tk_lanes(type) : 1;
  for (piece.lanes = MOST_LANES; left; piece.lanes /= 2)
    for (; left >= piece.lanes; left -= piece.lanes)
      TK_PUSH(p->arena, pieces, (opencl_expression){piece});
  return pieces;
}

static const char *element_name(opencl_type type) {
  static const char *const integers[] = {"uchar", "ushort", "uint", "ulong"};
  if (type.kind == OPENCL_FLOAT) return type.bits == 64 ? "double" : "float";
  if (type.kind == OPENCL_BOOL && type.lanes == 1) return "bool";
  const char *name = integers[__builtin_ctz((unsigned)type.bits / 8)];
  return type.kind == OPENCL_SIGNED || type.kind == OPENCL_BOOL ? name + 1 : name;
}

const char *opencl_type_name(opencl_printer *p, opencl_type type) {
  if (type.kind == OPENCL_FLOAT && type.bits == 64) opencl_require_extension(p, "cl_khr_fp64");
  return type.lanes == 1 ? element_name(type)
                         : tk_format(p->arena, "%s%d", element_name(type), type.lanes);
}

// Every binary operator is printed with spaces around it. Two minuses would be a decrement.
static bool binds_tightly(const char *text) {
  int depth = 0;
  for (const char *c = text; *c; c++) {
    depth += (*c == '(' || *c == '[') - (*c == ')' || *c == ']');
    if (*c == ' ' && depth == 0) return false;
  }
  return text[0] != '-';
}

// Whether the $n at `at` is a whole argument, or all that stands between two brackets.
static bool stands_alone(const char *pattern, const char *at) {
  bool opened = at > pattern && (at[-1] == '(' || (at > pattern + 1 && at[-2] == ','));
  return opened && (at[2] == ')' || at[2] == ',');
}

opencl_expression opencl_fill(opencl_printer *p, opencl_type type, const char *pattern,
                              const opencl_expression *operands) {
  tk_bytes text = {0};
  for (const char *at = pattern; *at; at++) {
    if (*at != '$') {
      tk_append(p->arena, &text, at, 1);
      continue;
    }
    const char *part = at[1] == 'T' ? opencl_type_name(p, type) : operands[at[1] - '0'].text;
    bool bare = stands_alone(pattern, at) || binds_tightly(part);
    tk_append_format(p->arena, &text, bare ? "%s" : "(%s)", part);
    at++;
  }
  return (opencl_expression){type, text.items};
}
