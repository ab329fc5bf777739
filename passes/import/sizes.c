#include "passes/import/sizes.h"

#include "passes/analysis/signature.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// A float that is a multiple of 1/2^20, and below 2^40, is followed as a fraction.
enum { FINEST = 1 << 20 };

// The parameter's own name if tk.shape can spell it; as for an extent that has no name, else
// "arg0".
static const char *name_of_parameter(tk_sizes *s, int parameter) {
  MlirBlock body = tk_body(s->function);
  const char *name = tk_parameter_name(s->function, parameter);
  tk_shape shape;
  bool is_word = !tk_parse_shape(s->arena, name, &shape) && shape.count == 1 &&
                 tk_lone_size(TK_AT(shape, 0)) && tk_equal(tk_lone_size(TK_AT(shape, 0)), name);
  if (is_word && !s->first_named.count)
    for (int p = tk_argument_count(body) - 1; p >= 0; p--)  // names are interned
      tk_map_put(s->arena, &s->first_named, tk_parameter_name(s->function, p),
                 tk_argument(body, p).ptr);
  return is_word && tk_map_get(&s->first_named, name) == tk_argument(body, parameter).ptr
             ? name
             : tk_format(s->arena, "arg%d", parameter);
}

tk_size *tk_size_at(tk_sizes *s, MlirValue value, int dimension) {
  if (tk_argument_owner(value).ptr != s->function.ptr) return NULL;
  tk_size *sizes = tk_map_get(&s->sizes, value.ptr);
  if (sizes) return &sizes[dimension + 1];
  int parameter = (int)mlirBlockArgumentGetArgNumber(value);
  const char *name = name_of_parameter(s, parameter);
  tk_shape shape = tk_parameter_shape(s->arena, s->function, parameter);
  sizes = TK_NEW(s->arena, tk_size, shape.count + 1);
  sizes[0] = (tk_size){parameter, -1, name};
  TK_EACH (written, shape)
    sizes[written_at + 1] =
        (tk_size){parameter, written_at, tk_format(s->arena, "%s.%d", name, written_at), written};
  tk_map_put(s->arena, &s->sizes, value.ptr, sizes);
  return &sizes[dimension + 1];
}

const void *tk_key_of(const tk_sizes *s, const char *text) {
  return tk_string_attr(mlirOperationGetContext(s->function), text).ptr;
}

bool tk_is_spellable(tk_arena *arena, const char *text) {
  tk_shape shape;
  return !tk_parse_shape(arena, text, &shape);
}

// --- Arithmetic ----------------------------------------------------------------------------------

static tk_polynomial unknown(tk_sizes *s, const void *identity, int part) {
  return tk_polynomial_factor(s->arena, tk_format(s->arena, "?%p.%d", identity, part), part >= 0);
}

static tk_polynomial number(tk_sizes *s, int64_t n) { return tk_polynomial_number(s->arena, n); }

static tk_polynomial plus(tk_sizes *s, tk_polynomial x, tk_polynomial y) {
  return tk_polynomial_add(s->arena, x, 1, y);
}

static tk_polynomial minus(tk_sizes *s, tk_polynomial x, tk_polynomial y) {
  return tk_polynomial_add(s->arena, x, -1, y);
}

static tk_polynomial times(tk_sizes *s, tk_polynomial x, tk_polynomial y) {
  return tk_polynomial_mul(s->arena, x, y);
}

static bool is_natural(tk_sizes *s, tk_polynomial x) {
  return tk_polynomial_is_at_least(s->arena, x, number(s, 0));
}

bool tk_are_equal(tk_sizes *s, tk_polynomial x, tk_polynomial y) {
  tk_polynomial difference = minus(s, x, y);
  return !difference.is_too_large && difference.terms.count == 0;
}

static tk_polynomial extremum(tk_sizes *s, int which, tk_polynomial x, tk_polynomial y) {
  tk_polynomial result = tk_polynomial_extremum(s->arena, which, x, y);
  const tk_factor *factor = s->settled.count ? tk_polynomial_lone_factor(result) : NULL;
  const tk_polynomial *settled =
      factor ? tk_map_get(&s->settled, tk_key_of(s, factor->text)) : NULL;
  return settled ? *settled : result;
}

static tk_polynomial floor_of(tk_sizes *s, tk_polynomial x, tk_polynomial y) {
  return tk_polynomial_div(s->arena, x, y);
}

// For a positive `y`.
static tk_polynomial ceiling_of(tk_sizes *s, tk_polynomial x, tk_polynomial y) {
  return floor_of(s, minus(s, plus(s, x, y), number(s, 1)), y);
}

// For a positive `y`. It rounds toward zero.
static tk_polynomial quotient_of(tk_sizes *s, tk_polynomial x, tk_polynomial y) {
  if (is_natural(s, x) || tk_polynomial_divides(s->arena, y, x)) return floor_of(s, x, y);
  tk_polynomial zero = number(s, 0);
  return minus(s, floor_of(s, extremum(s, 1, x, zero), y),
               floor_of(s, extremum(s, 1, minus(s, zero, x), zero), y));
}

// 1 or 0.
static tk_polynomial is_less(tk_sizes *s, tk_polynomial x, tk_polynomial y) {
  return extremum(s, -1, extremum(s, 1, minus(s, y, x), number(s, 0)), number(s, 1));
}

static tk_polynomial opposite(tk_sizes *s, tk_polynomial truth) {
  return minus(s, number(s, 1), truth);
}

// The predicate is a signed one.
static tk_polynomial compare(tk_sizes *s, int64_t predicate, tk_polynomial x, tk_polynomial y) {
  if (predicate == TK_SLT) return is_less(s, x, y);
  if (predicate == TK_SGT) return is_less(s, y, x);
  if (predicate == TK_SGE) return opposite(s, is_less(s, x, y));
  if (predicate == TK_SLE) return opposite(s, is_less(s, y, x));
  tk_polynomial differs = plus(s, is_less(s, x, y), is_less(s, y, x));
  return predicate == TK_NE ? differs : opposite(s, differs);
}

// --- Sizes ---------------------------------------------------------------------------------------

static tk_polynomial value_of_name(tk_sizes *s, const char *name) {
  tk_extent found;
  bool is_found = tk_find_size(s->arena, s->function, name, &found);
  if (is_found && !found.value.ptr) return number(s, found.constant);
  return tk_polynomial_factor(s->arena, name, is_found && found.dimension >= 0);
}

static tk_polynomial apply_term(tk_sizes *s, tk_term_kind kind, tk_polynomial x, tk_polynomial y) {
  switch (kind) {
  case TK_TERM_ADD: return plus(s, x, y);
  case TK_TERM_SUB: return minus(s, x, y);
  case TK_TERM_MUL: return times(s, x, y);
  case TK_TERM_DIV: return floor_of(s, x, y);
  case TK_TERM_MOD: return minus(s, x, times(s, floor_of(s, x, y), y));
  default: return extremum(s, kind == TK_TERM_MAX ? 1 : -1, x, y);
  }
}

static tk_polynomial value_of_written(tk_sizes *s, tk_expression written) {
  tk_polynomial *stack = TK_NEW(s->arena, tk_polynomial, written.terms.count);
  int depth = 0;
  TK_EACH (term, written.terms) {
    if (term.kind == TK_TERM_CONSTANT || term.kind == TK_TERM_SIZE) {
      stack[depth++] = term.size ? value_of_name(s, term.size) : number(s, term.constant);
    } else {
      depth--;
      stack[depth - 1] = apply_term(s, term.kind, stack[depth - 1], stack[depth]);
    }
  }
  return stack[0];
}

tk_polynomial tk_size_value(tk_sizes *s, tk_size *size) {
  MlirValue parameter = tk_argument(tk_body(s->function), size->parameter);
  size->was_read = true;
  if (size->dimension >= 0 && tk_static_extent(parameter, size->dimension) != TK_DYNAMIC)
    return number(s, tk_static_extent(parameter, size->dimension));
  tk_polynomial value = size->written.terms.count ? value_of_written(s, size->written)
                        : size->equal_to.ptr
                            ? tk_index_value(s, size->equal_to)
                            : tk_polynomial_factor(s->arena, size->name, size->dimension >= 0);
  if (value.is_too_large) value = unknown(s, size, size->dimension);
  value.is_natural |= size->dimension >= 0;
  return value;
}

tk_polynomial tk_extent_value(tk_sizes *s, MlirValue memref, int dimension) {
  return tk_value_of(s, tk_extent_of(s->arena, memref, dimension));
}

tk_polynomial tk_value_of(tk_sizes *s, tk_extent extent) {
  if (!extent.value.ptr) return number(s, extent.constant);
  if (extent.dimension < 0) return tk_index_value(s, extent.value);
  tk_size *size = tk_size_at(s, extent.value, extent.dimension);
  if (size) return tk_size_value(s, size);
  MlirOperation op = tk_definer(extent.value);
  if (!tk_is(op, "memref.collapse_shape")) return unknown(s, extent.value.ptr, extent.dimension);
  tk_polynomial product = number(s, 1);
  for (int d = 0; d < tk_rank(tk_operand(op, 0)); d++)
    if (tk_reshape_group(op, d) == extent.dimension)
      product = times(s, product, tk_extent_value(s, tk_operand(op, 0), d));
  return product;
}

// --- Assumptions ---------------------------------------------------------------------------------

static bool takes_extents(MlirOperation op) {
  bool is_loop = tk_is(op, "scf.for") || tk_is(op, "scf.parallel") || tk_is(op, "tk.for");
  return is_loop || tk_is(op, "tk.alloc") || tk_is(op, "tk.compute") || tk_is_view(op) ||
         tk_is(op, "cf.assert");
}

static bool leads_to_extent(tk_arena *arena, MlirOperation op, tk_map *seen) {
  if (takes_extents(op)) return true;
  if (tk_map_get(seen, op.ptr) || !tk_is_top_level(op) || tk_result_count(op) != 1 ||
      !(tk_starts_with(tk_name(op), "arith.") || tk_starts_with(tk_name(op), "math.")))
    return false;
  tk_map_put(arena, seen, op.ptr, op.ptr);
  tk_ops users = tk_users(arena, tk_result(op, 0));
  TK_EACH (user, users)
    if (leads_to_extent(arena, user, seen)) return true;
  return false;
}

bool tk_leads_to_extent(tk_arena *arena, MlirOperation op) {
  return leads_to_extent(arena, op, &(tk_map){0});
}

// False if a call could not check them. Only an extent is worth refusing a call for.
static bool assume(tk_sizes *s, MlirOperation op, tk_assumptions all) {
  tk_assumptions open = {0};
  TK_EACH (a, all) {
    int64_t number;
    tk_polynomial room = minus(s, a.high, a.low);
    if (is_natural(s, room)) continue;
    if (tk_polynomial_is_number(room, &number) || room.is_too_large ||
        !tk_is_spellable(s->arena, tk_polynomial_text(s->arena, room)))
      return false;
    TK_PUSH(s->arena, open, a);
  }
  if (open.count && !tk_leads_to_extent(s->arena, op)) return false;
  TK_EACH (a, open) TK_PUSH(s->arena, s->assumed, a);
  return true;
}

// --- Floats --------------------------------------------------------------------------------------

// Front ends work out the length of a range, or of a scaled image, in floats. Each step is exact
// as long as its numerator has no more digits than the float.
typedef struct {
  tk_polynomial top;
  int64_t bottom;  // positive
  tk_assumptions needs;
} fraction;

static bool fraction_of_constant(tk_sizes *s, MlirOperation op, fraction *f) {
  double value = mlirFloatAttrGetValueDouble(tk_attribute(op, "value"));
  if (!(fabs(value) < (double)FINEST * FINEST)) return false;
  for (f->bottom = 1; f->bottom < FINEST && value != floor(value); f->bottom *= 2) value *= 2;
  f->top = number(s, (int64_t)value);
  return value == floor(value);
}

// The numerators over the product of the denominators.
static void align(tk_sizes *s, fraction *x, fraction *y) {
  x->top = times(s, x->top, number(s, y->bottom));
  y->top = times(s, y->top, number(s, x->bottom));
  x->bottom = y->bottom = x->bottom * y->bottom;
}

static bool is_dyadic(fraction f) { return (f.bottom & (f.bottom - 1)) == 0; }

static bool fraction_of(tk_sizes *s, MlirValue value, fraction *f, int depth);

// A quotient that is no binary fraction has been rounded, so only a floor or ceiling may follow it.
static bool fraction_of_binary(tk_sizes *s, MlirOperation op, fraction *f, int depth) {
  fraction y = {0};
  int64_t divisor;
  if (!fraction_of(s, tk_operand(op, 0), f, depth) || !is_dyadic(*f) ||
      !fraction_of(s, tk_operand(op, 1), &y, depth) || !is_dyadic(y))
    return false;
  TK_EACH (need, y.needs) TK_PUSH(s->arena, f->needs, need);
  if (tk_is(op, "arith.mulf")) {
    *f = (fraction){times(s, f->top, y.top), f->bottom * y.bottom, f->needs};
  } else if (tk_is(op, "arith.divf")) {
    if (!tk_polynomial_is_number(y.top, &divisor) || divisor == 0 || llabs(divisor) > FINEST)
      return false;
    *f = (fraction){times(s, f->top, number(s, divisor < 0 ? -y.bottom : y.bottom)),
                    f->bottom * llabs(divisor), f->needs};
  } else {
    align(s, f, &y);
    f->top = tk_is(op, "arith.addf") ? plus(s, f->top, y.top) : minus(s, f->top, y.top);
  }
  return f->bottom <= FINEST;
}

static bool exact_fraction_of(tk_sizes *s, MlirValue value, fraction *f, int depth) {
  MlirOperation op = tk_definer(value);
  if (depth == 0 || !mlirTypeIsAFloat(tk_type(value)) || tk_bit_width(tk_type(value)) < 32)
    return false;
  if (tk_is(op, "arith.constant")) return fraction_of_constant(s, op, f);
  if (tk_is(op, "arith.sitofp") || tk_is(op, "arith.uitofp")) {
    *f = (fraction){tk_index_value(s, tk_operand(op, 0)), 1};
    return tk_bit_width(tk_type(tk_operand(op, 0))) > 1 &&
           (tk_is(op, "arith.sitofp") || is_natural(s, f->top));
  }
  if (tk_is(op, "arith.addf") || tk_is(op, "arith.subf") || tk_is(op, "arith.mulf") ||
      tk_is(op, "arith.divf"))
    return fraction_of_binary(s, op, f, depth - 1);
  bool rounds = tk_is(op, "math.floor") || tk_is(op, "math.ceil");
  if (!(rounds || tk_is(op, "arith.extf") || tk_is(op, "arith.truncf")) ||
      !fraction_of(s, tk_operand(op, 0), f, depth - 1))
    return false;
  if (rounds)
    *f = (fraction){
        (tk_is(op, "math.floor") ? floor_of : ceiling_of)(s, f->top, number(s, f->bottom)), 1,
        f->needs};
  return true;
}

static bool fraction_of(tk_sizes *s, MlirValue value, fraction *f, int depth) {
  if (!exact_fraction_of(s, value, f, depth)) return false;
  MlirOperation op = tk_definer(value);
  if (!tk_starts_with(tk_name(op), "arith.") || tk_is(op, "arith.constant") ||
      tk_is(op, "arith.extf"))
    return true;
  bool is_single = tk_bit_width(tk_type(value)) == 32;
  int64_t most = INT64_C(1) << (is_single ? FLT_MANT_DIG : DBL_MANT_DIG);
  const char *reason =
      is_single ? "an extent would be rounded in f32" : "an extent would be rounded in f64";
  TK_PUSH(s->arena, f->needs, (tk_assumption){f->top, number(s, most), op, reason});
  TK_PUSH(s->arena, f->needs, (tk_assumption){number(s, -most), f->top, op, reason});
  return true;
}

static bool value_from_floats(tk_sizes *s, MlirOperation op, tk_polynomial *value) {
  enum { DEEPEST = 8, ORDERED_PREDICATES = 6, TO_UNORDERED = 7 };
  static const tk_int_predicate predicates[] = {TK_EQ, TK_SGT, TK_SGE, TK_SLT, TK_SLE, TK_NE};
  fraction x = {0}, y = {0};
  if (!fraction_of(s, tk_operand(op, 0), &x, DEEPEST)) return false;
  if (!tk_is(op, "arith.cmpf")) {
    *value = quotient_of(s, x.top, number(s, x.bottom));
    return assume(s, op, x.needs);
  }
  int64_t predicate = (tk_integer_of(op, "predicate") - TK_OEQ) % TO_UNORDERED;
  if (predicate < 0 || predicate >= ORDERED_PREDICATES || tk_integer_of(op, "predicate") > TK_UNE ||
      !fraction_of(s, tk_operand(op, 1), &y, DEEPEST) || !is_dyadic(x) || !is_dyadic(y))
    return false;
  align(s, &x, &y);
  *value = compare(s, predicates[predicate], x.top, y.top);
  TK_EACH (need, y.needs) TK_PUSH(s->arena, x.needs, need);
  return assume(s, op, x.needs);
}

// --- Integers ------------------------------------------------------------------------------------

static bool value_of_comparison(tk_sizes *s, MlirOperation op, tk_polynomial *value) {
  tk_polynomial x = tk_index_value(s, tk_operand(op, 0)), y = tk_index_value(s, tk_operand(op, 1));
  int64_t predicate = tk_integer_of(op, "predicate");
  bool is_unsigned = predicate >= TK_ULT;
  *value = compare(s, is_unsigned ? predicate - (TK_ULT - TK_SLT) : predicate, x, y);
  if (is_unsigned) {  // a negative number is then greater than any other
    tk_polynomial turn = minus(s, is_less(s, y, number(s, 0)), is_less(s, x, number(s, 0)));
    *value = tk_polynomial_add(s->arena, *value, predicate <= TK_ULE ? 1 : -1, turn);
  }
  return predicate <= TK_NE || tk_bit_width(tk_type(tk_operand(op, 0))) > 1;
}

// Front ends spell a minimum, a maximum and a broadcast extent as a choice.
static tk_polynomial value_of_select(tk_sizes *s, MlirOperation op) {
  tk_polynomial yes = tk_index_value(s, tk_operand(op, 1)),
                no = tk_index_value(s, tk_operand(op, 2));
  MlirOperation test = tk_definer(tk_operand(op, 0));
  if (tk_is(test, "arith.cmpi") && tk_bit_width(tk_type(tk_operand(test, 0))) > 1) {
    int64_t predicate = tk_integer_of(test, "predicate");
    tk_polynomial gap =
        minus(s, tk_index_value(s, tk_operand(test, 0)), tk_index_value(s, tk_operand(test, 1)));
    int sign = tk_are_equal(s, gap, minus(s, yes, no))   ? 1
               : tk_are_equal(s, gap, minus(s, no, yes)) ? -1
                                                         : 0;
    if (sign && predicate <= TK_NE) return predicate == TK_EQ ? no : yes;
    if (sign && predicate < TK_ULT) return extremum(s, predicate >= TK_SGT ? sign : -sign, yes, no);
  }
  tk_polynomial chosen =
      plus(s, no, times(s, tk_index_value(s, tk_operand(op, 0)), minus(s, yes, no)));
  chosen.is_natural = is_natural(s, yes) && is_natural(s, no);
  return chosen;
}

static bool value_of_logic(tk_sizes *s, MlirOperation op, tk_polynomial *value) {
  tk_polynomial x = tk_index_value(s, tk_operand(op, 0)), y = tk_index_value(s, tk_operand(op, 1));
  tk_polynomial both = times(s, x, y);
  *value = tk_is(op, "arith.andi")
               ? both
               : tk_polynomial_add(s->arena, plus(s, x, y), tk_is(op, "arith.ori") ? -1 : -2, both);
  return tk_is(op, "arith.andi") || tk_is(op, "arith.ori") || tk_is(op, "arith.xori");
}

static bool value_of_division(tk_sizes *s, MlirOperation op, tk_polynomial x, tk_polynomial y,
                              tk_polynomial *value) {
  const char *name = tk_name(op) + strlen("arith.");
  bool truncates = tk_equal(name, "divsi") || tk_equal(name, "remsi");
  *value = tk_starts_with(name, "ceil") ? ceiling_of(s, x, y)
           : truncates                  ? quotient_of(s, x, y)
                                        : floor_of(s, x, y);
  if (tk_starts_with(name, "rem")) {
    *value = minus(s, x, times(s, *value, y));
    value->is_natural = is_natural(s, x);
  }
  const char *reason = "an extent would come from a negative number that is read as unsigned";
  if (!strstr(name, "si"))
    return assume(s, op,
                  TK_LITERAL(tk_assumptions, tk_assumption, {number(s, 0), x, op, reason},
                             {number(s, 0), y, op, reason}));
  return is_natural(s, y) || tk_equal(name, "floordivsi") || tk_polynomial_divides(s->arena, y, x);
}

static bool value_of_binary(tk_sizes *s, MlirOperation op, tk_polynomial *value) {
  const char *name = tk_name(op) + strlen("arith.");
  tk_polynomial x = tk_index_value(s, tk_operand(op, 0)), y = tk_index_value(s, tk_operand(op, 1));
  int64_t bits;
  if (tk_starts_with(name, "max") || tk_starts_with(name, "min")) {
    *value = extremum(s, tk_starts_with(name, "max") ? 1 : -1, x, y);
    return name[3] == 's' || (is_natural(s, x) && is_natural(s, y)) || tk_are_equal(s, x, y);
  }
  if (strstr(name, "div") || tk_starts_with(name, "rem"))
    return value_of_division(s, op, x, y, value);
  // A source that multiplies by so much counts on the product wrapping.
  if (tk_polynomial_is_number(y, &bits) &&
      (tk_equal(name, "shli") ? bits > 31 : tk_equal(name, "muli") && bits != (int32_t)bits))
    return false;
  if (tk_starts_with(name, "sh") && tk_polynomial_is_number(y, &bits) && bits >= 0 && bits < 62) {
    *value = (tk_equal(name, "shli") ? times : floor_of)(s, x, number(s, INT64_C(1) << bits));
    return !tk_equal(name, "shrui") || is_natural(s, x);
  }
  *value = (tk_equal(name, "muli") ? times : tk_equal(name, "addi") ? plus : minus)(s, x, y);
  return tk_equal(name, "muli") || tk_equal(name, "addi") || tk_equal(name, "subi");
}

static bool value_of_cast(tk_sizes *s, MlirOperation op, tk_polynomial *value) {
  bool is_signed = tk_is(op, "arith.index_cast") || tk_is(op, "arith.extsi");
  *value = tk_index_value(s, tk_operand(op, 0));
  if (tk_bit_width(tk_type(tk_operand(op, 0))) == 1) return !is_signed;
  return is_signed || is_natural(s, *value);
}

static bool find_value(tk_sizes *s, MlirValue index, tk_polynomial *value) {
  MlirOperation op = tk_definer(index);
  bool is_integer = tk_is_index(index) || mlirTypeIsAInteger(tk_type(index));
  int64_t n, bits = tk_bit_width(tk_type(index));
  if (!is_integer || (!op.ptr && (bits == 1 || !tk_size_at(s, index, -1)))) return false;
  if (!op.ptr)
    *value = tk_size_value(s, tk_size_at(s, index, -1));
  else if (tk_is_constant(index, &n))
    *value = number(s, n);
  else if (tk_is(op, "tk.dim"))
    *value = tk_extent_value(s, tk_operand(op, 0), (int)tk_integer_of(op, "dimension"));
  else if (tk_is(op, "arith.select"))
    *value = value_of_select(s, op);
  else if (tk_is(op, "arith.cmpi"))
    return value_of_comparison(s, op, value);
  else if (tk_is(op, "arith.cmpf") || (tk_starts_with(tk_name(op), "arith.fpto") && bits == 64))
    return value_from_floats(s, op, value);
  else if (!tk_starts_with(tk_name(op), "arith.") || tk_result_count(op) != 1 ||
           (bits != 1 && bits != 64))
    return false;  // narrower arithmetic may wrap
  else if (bits == 1)
    return tk_operand_count(op) == 2 && value_of_logic(s, op, value);
  else if (tk_starts_with(tk_name(op), "arith.index_cast") ||
           tk_starts_with(tk_name(op), "arith.ext"))
    return value_of_cast(s, op, value);
  else
    return tk_operand_count(op) == 2 && value_of_binary(s, op, value);
  return true;
}

tk_polynomial tk_index_value(tk_sizes *s, MlirValue index) {
  tk_polynomial *value = tk_map_get(&s->known, index.ptr);
  if (value) return *value;
  value = TK_NEW(s->arena, tk_polynomial, 1);
  if (!find_value(s, index, value) || value->is_too_large) *value = unknown(s, index.ptr, -1);
  tk_map_put(s->arena, &s->known, index.ptr, value);
  return *value;
}

bool tk_may_overlap_itself(tk_arena *arena, MlirValue memref) {
  MlirOperation cast = tk_definer(memref);
  if (!tk_is(cast, "memref.reinterpret_cast")) return false;
  tk_sizes sizes = tk_sizes_of(arena, tk_enclosing(cast, "func.func"));
  tk_slice slice = tk_slice_of(arena, cast);
  tk_polynomial step = tk_polynomial_number(arena, 1);
  for (int d = slice.sizes.count - 1; d >= 0; d--) {
    if (!tk_are_equal(&sizes, tk_value_of(&sizes, TK_AT(slice.strides, d)), step)) return true;
    step = tk_polynomial_mul(arena, step, tk_value_of(&sizes, TK_AT(slice.sizes, d)));
  }
  return false;
}
