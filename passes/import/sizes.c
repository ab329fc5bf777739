#include "passes/import/sizes.h"

#include "passes/analysis/signature.h"

// The parameter's own name if tk.shape can spell it; as for an extent that has no name, else
// "arg0".
static const char *name_of_parameter(tk_arena *arena, MlirOperation function, int parameter,
                                     tk_map *taken) {
  const char *name = tk_parameter_name(function, parameter);
  tk_shape shape;
  bool is_word = !tk_parse_shape(arena, name, &shape) && shape.count == 1 &&
                 tk_lone_size(TK_AT(shape, 0)) && tk_equal(tk_lone_size(TK_AT(shape, 0)), name);
  is_word &= !tk_map_get(taken, name);  // names are interned
  tk_map_put(arena, taken, name, name);
  return is_word ? name : tk_format(arena, "arg%d", parameter);
}

tk_sizes tk_sizes_of(tk_arena *arena, MlirOperation function) {
  tk_sizes s = {arena, function};
  tk_map taken = {0};
  tk_values parameters = tk_arguments(arena, tk_body(function), 0);
  TK_EACH (parameter, parameters) {
    const char *name = name_of_parameter(arena, function, parameter_at, &taken);
    if (tk_is_index(parameter) || mlirTypeIsAInteger(tk_type(parameter)))
      TK_PUSH(arena, s.all, (tk_size){parameter_at, -1, name});
    tk_shape shape = tk_parameter_shape(arena, function, parameter_at);
    TK_EACH (written, shape)
      TK_PUSH(arena, s.all,
              (tk_size){parameter_at, written_at, tk_format(arena, "%s.%d", name, written_at),
                        written});
  }
  return s;
}

static tk_polynomial unknown(tk_sizes *s, const void *identity, int part) {
  return tk_polynomial_factor(s->arena, tk_format(s->arena, "?%p.%d", identity, part), false);
}

bool tk_are_equal(tk_sizes *s, tk_polynomial x, tk_polynomial y) {
  tk_polynomial difference = tk_polynomial_add(s->arena, x, -1, y);
  return !difference.is_too_large && difference.terms.count == 0;
}

static tk_polynomial divide(tk_sizes *s, tk_polynomial x, tk_polynomial y, bool for_remainder) {
  tk_polynomial quotient;
  if (!tk_polynomial_div(s->arena, x, y, &quotient)) return (tk_polynomial){.is_too_large = true};
  return for_remainder
             ? tk_polynomial_add(s->arena, x, -1, tk_polynomial_mul(s->arena, quotient, y))
             : quotient;
}

static tk_polynomial value_of_name(tk_sizes *s, const char *name) {
  tk_extent found;
  bool is_found = tk_find_size(s->arena, s->function, name, &found);
  if (is_found && !found.value.ptr) return tk_polynomial_number(s->arena, found.constant);
  return tk_polynomial_factor(s->arena, name, is_found && found.dimension >= 0);
}

static tk_polynomial value_of_written(tk_sizes *s, tk_expression written) {
  TK_LIST(tk_polynomial) stack = {0};
  TK_EACH (term, written.terms) {
    if (term.kind == TK_TERM_CONSTANT || term.kind == TK_TERM_SIZE) {
      TK_PUSH(s->arena, stack,
              term.size ? value_of_name(s, term.size)
                        : tk_polynomial_number(s->arena, term.constant));
      continue;
    }
    assert(stack.items);
    tk_polynomial y = TK_AT(stack, stack.count - 1), *x = &TK_AT(stack, stack.count - 2);
    stack.count--;
    if (term.kind == TK_TERM_ADD || term.kind == TK_TERM_SUB)
      *x = tk_polynomial_add(s->arena, *x, term.kind == TK_TERM_ADD ? 1 : -1, y);
    else if (term.kind == TK_TERM_MUL)
      *x = tk_polynomial_mul(s->arena, *x, y);
    else
      *x = divide(s, *x, y, term.kind == TK_TERM_MOD);
  }
  assert(stack.items);
  return TK_AT(stack, 0);
}

tk_polynomial tk_size_value(tk_sizes *s, tk_size *size) {
  MlirValue parameter = tk_argument(tk_body(s->function), size->parameter);
  size->was_read = true;
  if (size->dimension >= 0 && tk_static_extent(parameter, size->dimension) != TK_DYNAMIC)
    return tk_polynomial_number(s->arena, tk_static_extent(parameter, size->dimension));
  tk_polynomial value = size->written.terms.count ? value_of_written(s, size->written)
                        : size->equal_to.ptr ? tk_index_value(s, size->equal_to)
                                             : tk_polynomial_factor(s->arena, size->name, false);
  if (value.is_too_large) value = unknown(s, size, 0);
  value.is_natural |= size->dimension >= 0;
  return value;
}

// Of a parameter, or of one of its extents; null for any other value.
static tk_size *size_at(const tk_sizes *s, MlirValue value, int dimension) {
  for (int i = 0; i < s->all.count; i++) {
    tk_size *size = &TK_AT(s->all, i);
    if (size->dimension == dimension &&
        tk_same(value, tk_argument(tk_body(s->function), size->parameter)))
      return size;
  }
  return NULL;
}

tk_polynomial tk_extent_value(tk_sizes *s, MlirValue memref, int dimension) {
  tk_extent extent = tk_extent_of(s->arena, memref, dimension);
  if (!extent.value.ptr) return tk_polynomial_number(s->arena, extent.constant);
  if (extent.dimension < 0) return tk_index_value(s, extent.value);
  tk_size *size = size_at(s, extent.value, extent.dimension);
  if (size) return tk_size_value(s, size);
  MlirOperation op = tk_definer(extent.value);
  if (!tk_is(op, "memref.collapse_shape")) return unknown(s, extent.value.ptr, extent.dimension);
  tk_polynomial product = tk_polynomial_number(s->arena, 1);
  for (int d = 0; d < tk_rank(tk_operand(op, 0)); d++)
    if (tk_reshape_group(op, d) == extent.dimension)
      product = tk_polynomial_mul(s->arena, product, tk_extent_value(s, tk_operand(op, 0), d));
  return product;
}

bool tk_tests_for_one(MlirValue condition, MlirValue *x) {
  MlirOperation test = tk_definer(condition);
  if (!tk_is(test, "arith.cmpi") || tk_integer_of(test, "predicate") != TK_EQ) return false;
  *x = tk_operand(test, 0);
  return tk_is_constant_equal(tk_operand(test, 1), 1);
}

// Whether x >= y in every call.
static bool is_at_least(tk_sizes *s, tk_polynomial x, tk_polynomial y) {
  int64_t n;
  tk_polynomial difference = tk_polynomial_add(s->arena, x, -1, y);
  return (!difference.is_too_large && tk_polynomial_is_number(difference, &n) && n >= 0) ||
         (x.is_natural && tk_polynomial_is_number(y, &n) && n <= 0);
}

// Front ends choose extents by tests that the sizes often decide.
static bool value_of_select(tk_sizes *s, MlirOperation op, tk_polynomial *value) {
  tk_polynomial yes = tk_index_value(s, tk_operand(op, 1));
  *value = tk_index_value(s, tk_operand(op, 2));
  if (tk_are_equal(s, yes, *value)) return true;
  MlirOperation test = tk_definer(tk_operand(op, 0));
  if (!tk_is(test, "arith.cmpi")) return false;
  int64_t predicate = tk_integer_of(test, "predicate");
  tk_polynomial x = tk_index_value(s, tk_operand(test, 0)),
                y = tk_index_value(s, tk_operand(test, 1));
  if (predicate == TK_SLT) return is_at_least(s, x, y);
  if (predicate == TK_SGT) return is_at_least(s, y, x);
  *value = yes;
  return (predicate == TK_SGE && is_at_least(s, x, y)) ||
         (predicate == TK_SLE && is_at_least(s, y, x)) ||
         (predicate == TK_EQ && tk_are_equal(s, x, y));
}

static bool value_of_binary(tk_sizes *s, MlirOperation op, tk_polynomial *value) {
  tk_arena *arena = s->arena;
  const char *name = tk_name(op) + strlen("arith.");
  tk_polynomial x = tk_index_value(s, tk_operand(op, 0)), y = tk_index_value(s, tk_operand(op, 1));
  if (tk_starts_with(name, "max") || tk_starts_with(name, "min")) {
    bool keeps_order = name[3] == 's' || (x.is_natural && y.is_natural) || tk_are_equal(s, x, y);
    *value = is_at_least(s, x, y) == tk_starts_with(name, "max") ? x : y;
    return keeps_order && (is_at_least(s, x, y) || is_at_least(s, y, x));
  }
  if (tk_starts_with(name, "ceildiv"))
    x = tk_polynomial_add(arena, tk_polynomial_add(arena, x, 1, y), -1,
                          tk_polynomial_number(arena, 1));
  // Division rounds down, as it does for any extent that makes sense.
  if (strstr(name, "div") || tk_starts_with(name, "rem"))
    *value = divide(s, x, y, tk_starts_with(name, "rem"));
  else if (tk_equal(name, "muli"))
    *value = tk_polynomial_mul(arena, x, y);
  else if (tk_equal(name, "addi") || tk_equal(name, "subi"))
    *value = tk_polynomial_add(arena, x, tk_equal(name, "addi") ? 1 : -1, y);
  else
    return false;
  return true;
}

static bool find_value(tk_sizes *s, MlirValue index, tk_polynomial *value) {
  MlirOperation op = tk_definer(index);
  int64_t n;
  if (tk_is_constant(index, &n))
    *value = tk_polynomial_number(s->arena, n);
  else if (size_at(s, index, -1))
    *value = tk_size_value(s, size_at(s, index, -1));
  else if (tk_bit_width(tk_type(index)) != 64)  // narrower arithmetic may wrap
    return false;
  else if (tk_is(op, "tk.dim"))
    *value = tk_extent_value(s, tk_operand(op, 0), (int)tk_integer_of(op, "dimension"));
  else if (tk_is(op, "arith.index_cast") || tk_is(op, "arith.extsi"))
    *value = tk_index_value(s, tk_operand(op, 0));
  else if (tk_is(op, "arith.select"))
    return value_of_select(s, op, value);
  else
    return tk_starts_with(tk_name(op), "arith.") && tk_operand_count(op) == 2 &&
           tk_result_count(op) == 1 && value_of_binary(s, op, value);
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
