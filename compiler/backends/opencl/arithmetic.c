// The ops that work lane by lane. --tk-legalize-arith has guarded the divisions, shifts and
// conversions, and has taken arithmetic off i1.
#include "compiler/backends/opencl/printer.h"
#include "passes/math/floats.h"

enum {
  SIGNED = 1 << 0,   // reads its integers as signed
  LOGICAL = 1 << 1,  // works on i1 too
  ROUGH = 1 << 2,    // has a native_ form, for f32 with fastmath<afn>
  HIGH = 1 << 3,     // gives a product's low half, and then this
};

typedef struct {
  const char *op, *pattern;
  unsigned flags;
} rule;

static const rule rules[] = {
    {"arith.addi", "$0 + $1"},
    {"arith.subi", "$0 - $1"},
    {"arith.muli", "$0 * $1"},
    {"arith.divui", "$0 / $1"},
    {"arith.divsi", "$0 / $1", SIGNED},
    {"arith.remui", "$0 % $1"},
    {"arith.remsi", "$0 % $1", SIGNED},
    {"arith.andi", "$0 & $1", LOGICAL},
    {"arith.ori", "$0 | $1", LOGICAL},
    {"arith.xori", "$0 ^ $1", LOGICAL},
    {"arith.shli", "$0 << $1"},
    {"arith.shrui", "$0 >> $1"},
    {"arith.shrsi", "$0 >> $1", SIGNED},
    {"arith.maxui", "max($0, $1)"},
    {"arith.minui", "min($0, $1)"},
    {"arith.maxsi", "max($0, $1)", SIGNED},
    {"arith.minsi", "min($0, $1)", SIGNED},
    {"arith.mului_extended", "mul_hi($0, $1)", HIGH},
    {"arith.mulsi_extended", "mul_hi($0, $1)", HIGH | SIGNED},
    {"arith.addf", "$0 + $1"},
    {"arith.subf", "$0 - $1"},
    {"arith.mulf", "$0 * $1"},
    {"arith.divf", "$0 / $1"},
    {"arith.negf", "-$0"},
    {"math.absf", "fabs($0)"},
    {"math.fma", "fma($0, $1, $2)"},
    {"vector.fma", "fma($0, $1, $2)"},
    {"math.floor", "floor($0)"},
    {"math.ceil", "ceil($0)"},
    {"math.sqrt", "sqrt($0)", ROUGH},
    {"math.rsqrt", "rsqrt($0)", ROUGH},
    {"math.exp", "exp($0)", ROUGH},
    {"math.log", "log($0)", ROUGH},
    {"math.log2", "log2($0)", ROUGH},
    {"math.log10", "log10($0)", ROUGH},
    {"math.sin", "sin($0)", ROUGH},
    {"math.cos", "cos($0)", ROUGH},
};

static const rule *find_rule(const char *op) {
  for (int i = 0; i < TK_COUNT(rules); i++)
    if (tk_equal(rules[i].op, op)) return &rules[i];
  return NULL;
}

// C computes on scalars narrower than an int as ints, whose product may overflow.
static bool is_promoted(opencl_type type) {
  return type.lanes == 1 && type.bits < 32 && type.kind != OPENCL_BOOL;
}

static opencl_expression apply(opencl_printer *p, const rule *how, int count,
                               const opencl_expression *given) {
  opencl_type result = given[0].type;
  opencl_expression x[3] = {{.text = ""}, {.text = ""}, {.text = ""}};
  for (int i = 0; i < count; i++) {
    x[i] = opencl_widen_half(p, opencl_convert(p, given[i], result));  // masks may differ in width
    if (how->flags & SIGNED) x[i] = opencl_signed(p, x[i]);
  }
  if (!is_promoted(x[0].type))
    return opencl_convert(p, opencl_fill(p, x[0].type, how->pattern, x), result);
  const char *pattern = tk_equal(how->op, "arith.muli") ? "(uint)$0 * $1" : how->pattern;
  return OPENCL_FILL(p, result, "($T)$0", opencl_fill(p, result, pattern, x));
}

// The one place where a product and a sum may fuse. A device with no fma instruction is then spared
// the emulation that fma() would be, and unlike mad() this is never less accurate than the two.
static const char *multiply_add(opencl_printer *p, opencl_type type) {
  const char *name = opencl_type_name(p, type);
  const char *helper = opencl_helper(p, type, tk_format(p->arena, "mul_add_%s", name),
                                     tk_format(p->arena, "%s x, %s y, %s z", name, name, name),
                                     "#pragma OPENCL FP_CONTRACT ON\n  return x * y + z;\n");
  return tk_format(p->arena, "%s($0, $1, $2)", helper);
}

static opencl_expression apply_rule(opencl_printer *p, MlirOperation op, int result,
                                    const opencl_expression *x) {
  rule how = *find_rule(tk_name(op));
  bool is_float = x[0].type.kind == OPENCL_FLOAT;
  if (tk_is(op, "arith.addi") && x[1].constant && x[1].type.lanes == 1 &&
      x[1].constant[0] >> (x[1].type.bits - 1))  // a negative number reads badly as unsigned
    return apply(p, find_rule("arith.subi"), 2,
                 (opencl_expression[]){x[0], opencl_splat(p, x[1].type, -x[1].constant[0])});
  if (how.flags & HIGH && result == 0) how = *find_rule("arith.muli");
  if (how.flags & ROUGH && is_float && x[0].type.bits == 32 && tk_allows(op, "afn"))
    how.pattern = tk_format(p->arena, "native_%s", how.pattern);
  if (tk_is(op, "math.fma") && is_float && tk_allows(op, "contract"))
    how.pattern = multiply_add(p, x[0].type);
  return apply(p, &how, tk_operand_count(op), x);
}

// A true read as signed is -1.
static opencl_expression as_number(opencl_printer *p, opencl_expression x, bool is_signed) {
  if (x.type.kind != OPENCL_BOOL) return is_signed ? opencl_signed(p, x) : x;
  x = opencl_convert(p, x, (opencl_type){OPENCL_SIGNED, 32, x.type.lanes});
  return is_signed ? OPENCL_FILL(p, x.type, "-$0", x) : x;
}

static opencl_expression compare_integers(opencl_printer *p, int64_t predicate,
                                          const opencl_expression *x) {
  static const char *const patterns[] = {"$0 == $1", "$0 != $1", "$0 < $1",
                                         "$0 <= $1", "$0 > $1",  "$0 >= $1"};
  bool is_signed = predicate >= TK_SLT && predicate <= TK_SGE;
  opencl_expression left = as_number(p, x[0], is_signed), right = as_number(p, x[1], is_signed);
  return OPENCL_FILL(p, opencl_as_kind(left.type, OPENCL_BOOL),
                     patterns[predicate < TK_ULT ? predicate : predicate - TK_ULT + TK_SLT], left,
                     right);
}

// Each predicate that holds for a NaN is the negation of one that does not.
static opencl_expression compare_floats(opencl_printer *p, int64_t predicate,
                                        const opencl_expression *x) {
  static const char *const patterns[] = {
      "$0 < $0",
      "$0 == $1",
      "$0 > $1",
      "$0 >= $1",
      "$0 < $1",
      "$0 <= $1",
      "($0 < $1) | ($0 > $1)",
      "($0 == $0) & ($1 == $1)",
      "!(($0 < $1) | ($0 > $1))",
      "!($0 <= $1)",
      "!($0 < $1)",
      "!($0 >= $1)",
      "!($0 > $1)",
      "$0 != $1",
      "($0 != $0) | ($1 != $1)",
      "!($0 < $0)",
  };
  if (predicate == TK_UNO && tk_equal(x[0].text, x[1].text)) predicate = TK_UNE;
  opencl_expression left = opencl_widen_half(p, x[0]), right = opencl_widen_half(p, x[1]);
  return OPENCL_FILL(p, opencl_as_kind(left.type, OPENCL_BOOL), patterns[predicate], left, right);
}

// A mask must be as wide as what it chooses between.
static opencl_expression choose(opencl_printer *p, const opencl_expression *x) {
  opencl_type type = x[1].type, mask = {OPENCL_BOOL, type.bits, x[0].type.lanes};
  opencl_expression condition = opencl_convert(p, x[0], mask);
  return OPENCL_FILL(p, type, is_promoted(type) ? "($T)($0 ? $1 : $2)" : "$0 ? $1 : $2", condition,
                     x[1], opencl_convert(p, x[2], type));
}

static const struct {
  const char *op;
  bool from_signed, to_signed;
} conversions[] = {
    {"arith.extui"},
    {"arith.extsi", true},
    {"arith.index_castui"},
    {"arith.index_cast", true},
    {"arith.trunci"},
    {"arith.extf"},
    {"arith.truncf"},
    {"arith.uitofp"},
    {"arith.fptoui"},
    {"arith.sitofp", true},
    {"arith.fptosi", .to_signed = true},
};

// Has no text if the op is no conversion.
static opencl_expression convert(opencl_printer *p, MlirOperation op, opencl_expression x,
                                 opencl_type to) {
  for (int i = 0; i < TK_COUNT(conversions); i++) {
    if (!tk_is(op, conversions[i].op)) continue;
    bool sign_matters = x.type.kind == OPENCL_BOOL || x.type.bits < to.bits ||
                        (to.kind != OPENCL_UNSIGNED && to.kind != OPENCL_BOOL);
    if (conversions[i].from_signed && sign_matters) x = as_number(p, x, true);
    if (conversions[i].to_signed && to.kind == OPENCL_UNSIGNED)
      x = opencl_convert(p, x, opencl_as_kind(to, OPENCL_SIGNED));
    return opencl_convert(p, x, to);
  }
  return (opencl_expression){0};
}

// Has no text if OpenCL has no form for the op.
static opencl_expression compute(opencl_printer *p, MlirOperation op, int result, opencl_type type,
                                 const opencl_expression *x) {
  const rule *how = find_rule(tk_name(op));
  if (how && (how->flags & LOGICAL || type.kind != OPENCL_BOOL))
    return apply_rule(p, op, result, x);
  if (tk_is(op, "arith.cmpi")) return compare_integers(p, tk_integer_of(op, "predicate"), x);
  if (tk_is(op, "arith.cmpf")) return compare_floats(p, tk_integer_of(op, "predicate"), x);
  if (tk_is(op, "arith.select")) return choose(p, x);
  if (tk_is(op, "arith.bitcast")) return opencl_reinterpret(p, x[0], type);
  return convert(p, op, x[0], type);
}

bool opencl_print_arithmetic(opencl_printer *p, MlirOperation op) {
  opencl_expression x[3] = {{.text = ""}, {.text = ""}, {.text = ""}};
  if (!tk_starts_with(tk_name(op), "arith.") && !find_rule(tk_name(op))) return false;
  for (int r = 0; r < tk_result_count(op); r++) {
    opencl_pieces pieces = opencl_split(p, tk_type(tk_result(op, r)));
    TK_EACH (piece, pieces) {
      for (int i = 0; i < tk_operand_count(op); i++) {
        opencl_pieces operand = opencl_pieces_of(p, tk_operand(op, i));
        x[i] = operand.items[piece_at < operand.count ? piece_at : 0];  // a scalar serves for all
      }
      pieces.items[piece_at] = compute(p, op, r, piece.type, x);
      if (!pieces.items[piece_at].text) return false;
    }
    if (tk_is_used(tk_result(op, r))) opencl_define(p, tk_result(op, r), pieces);
  }
  return true;
}
