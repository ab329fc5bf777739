#include "passes/prove/integer_forms.h"

#include "base/integers.h"

// What lies further up a chain of ops is an unknown, so that the stack suffices.
enum { MAX_DEPTH = 200, MOST_CONJUNCTS = 32 };

// No address space holds more elements than this.
#define MOST_ELEMENTS (INT64_C(1) << 56)

static tk_form *kept(tk_integer_forms *f, tk_form form) {
  tk_form *copy = TK_NEW(f->atoms.arena, tk_form, 1);
  *copy = form;
  return copy;
}

static tk_form exact_form(tk_integer_forms *f, MlirValue integer) {
  return tk_form_wrapped(&f->atoms, tk_unwrapped_form(f, integer));
}

// --- Extents -------------------------------------------------------------------------------------

static tk_form apply_term(tk_atoms *a, tk_term_kind kind, tk_form x, tk_form y) {
  if (kind == TK_TERM_ADD || kind == TK_TERM_SUB)
    return tk_form_add(a, x, kind == TK_TERM_ADD ? 1 : -1, y);
  if (kind == TK_TERM_MUL) return tk_form_mul(a, x, y);
  int64_t divisor;
  if (x.is_lost || y.is_lost) return (tk_form){.is_lost = true};
  if (kind == TK_TERM_MIN || kind == TK_TERM_MAX)
    return tk_form_extremum(a, kind == TK_TERM_MAX, x, y);
  if (!tk_form_is_number(y, &divisor) || divisor <= 0) return (tk_form){.is_lost = true};
  tk_form quotient = tk_form_quotient(a, x, divisor);
  return kind == TK_TERM_DIV ? quotient : tk_form_add(a, x, -divisor, quotient);
}

// A call is refused if an expression of its tk.shape overflows.
static tk_form parameter_extent(tk_integer_forms *f, MlirValue memref, int dimension) {
  tk_arena *arena = f->atoms.arena;
  int parameter = (int)mlirBlockArgumentGetArgNumber(memref), depth = 0;
  tk_expression own = tk_parameter_shape(arena, f->function, parameter).items[dimension];
  tk_form *stack = TK_NEW(arena, tk_form, own.terms.count + 1);
  stack[0].is_lost = true;
  for (int i = 0; own.terms.count > 1 && i < own.terms.count; i++) {
    tk_shape_term term = TK_AT(own.terms, i);
    tk_extent operand = {term.constant, {0}, -1};
    if (term.kind != TK_TERM_SIZE && term.kind != TK_TERM_CONSTANT) {
      depth--;
      stack[depth - 1] = apply_term(&f->atoms, term.kind, stack[depth - 1], stack[depth]);
    } else if (!term.size || tk_find_size(arena, f->function, term.size, &operand)) {
      stack[depth++] = tk_exact_extent(f, operand);
    } else {
      stack[depth++] = (tk_form){.is_lost = true};
    }
  }
  if (stack[0].is_lost) return tk_form_unknown(&f->atoms, (tk_range){0, MOST_ELEMENTS});
  tk_limit_form(stack[0], MOST_ELEMENTS);
  return stack[0];
}

// The elements of a row-major parameter are in memory, so a product of all its extents cannot wrap.
static void learn_parameters(tk_integer_forms *f) {
  f->knows_parameters = true;
  tk_values parameters = tk_arguments(f->atoms.arena, tk_body(f->function), 0);
  TK_EACH (parameter, parameters) {
    if (!tk_is_memref(parameter) || mlirShapedTypeHasStaticShape(tk_type(parameter))) continue;
    tk_form count = tk_form_number(1);
    for (int d = 0; d < tk_rank(parameter); d++)
      count = tk_form_mul(&f->atoms, count, tk_dimension_form(f, parameter, d));
    if (tk_is_packed(tk_type(parameter))) tk_limit_form(count, MOST_ELEMENTS);
  }
}

static tk_form read_dimension(tk_integer_forms *f, MlirValue memref, int dimension) {
  tk_extent extent = tk_extent_of(f->atoms.arena, memref, dimension);
  if (!tk_same_extent(extent, (tk_extent){0, memref, dimension})) return tk_exact_extent(f, extent);
  if (tk_argument_owner(memref).ptr == f->function.ptr)
    return parameter_extent(f, memref, dimension);
  MlirOperation op = tk_definer(memref);
  tk_form product = {.constant = 1, .is_lost = !tk_is(op, "memref.collapse_shape")};
  for (int d = 0; !product.is_lost && d < tk_rank(tk_operand(op, 0)); d++)
    if (tk_reshape_group(op, d) == dimension)
      product = tk_form_mul(&f->atoms, product, tk_dimension_form(f, tk_operand(op, 0), d));
  return tk_form_wrapped(&f->atoms, product);
}

tk_form tk_dimension_form(tk_integer_forms *f, MlirValue memref, int dimension) {
  int64_t fixed = tk_static_extent(memref, dimension);
  if (fixed != TK_DYNAMIC) return tk_form_number(fixed);
  if (!f->knows_parameters) learn_parameters(f);
  tk_form **extents = (tk_form **)tk_map_get(&f->extents, memref.ptr);
  if (!extents) {
    extents = TK_NEW(f->atoms.arena, tk_form *, tk_rank(memref));
    tk_map_put(f->atoms.arena, &f->extents, memref.ptr, (const void *)extents);
  }
  if (!extents[dimension]) extents[dimension] = kept(f, read_dimension(f, memref, dimension));
  return *extents[dimension];
}

tk_form tk_unwrapped_extent(tk_integer_forms *f, tk_extent extent) {
  if (!extent.value.ptr) return tk_form_number(extent.constant);
  return extent.dimension < 0 ? tk_unwrapped_form(f, extent.value)
                              : tk_dimension_form(f, extent.value, extent.dimension);
}

tk_form tk_exact_extent(tk_integer_forms *f, tk_extent extent) {
  bool is_computed = extent.value.ptr && extent.dimension < 0;
  return is_computed ? exact_form(f, extent.value) : tk_unwrapped_extent(f, extent);
}

static bool is_given_extent(tk_integer_forms *f, MlirValue index) {
  tk_extent extent = tk_extent_of_index(f->atoms.arena, index);
  if (!extent.value.ptr) return extent.constant >= 0 && extent.constant <= INT32_MAX;
  return extent.dimension >= 0 && tk_argument_owner(extent.value).ptr == f->function.ptr;
}

// From each partial sum to the term that is added to it, and from the total to the first term.
static tk_map read_sum(tk_integer_forms *f, MlirValue total) {
  tk_map next = {0};
  MlirValue sum = total;
  for (MlirOperation op; tk_is(op = tk_definer(sum), "arith.addi"); sum = tk_operand(op, 0)) {
    if (!is_given_extent(f, tk_operand(op, 1))) return (tk_map){0};
    tk_map_put(f->atoms.arena, &next, tk_operand(op, 0).ptr, tk_operand(op, 1).ptr);
  }
  tk_map_put(f->atoms.arena, &next, total.ptr, sum.ptr);
  return is_given_extent(f, sum) ? next : (tk_map){0};
}

// As in isl's reading, a sum of extents is taken not to wrap.
bool tk_is_part_of_sum(tk_integer_forms *f, tk_extent total, tk_extent start, tk_extent size) {
  tk_arena *arena = f->atoms.arena;
  if (!total.value.ptr || total.dimension >= 0 || tk_same(start.value, total.value) ||
      (!start.value.ptr && start.constant))
    return false;
  tk_map *next = tk_map_get(&f->sums, total.value.ptr);
  if (!next) {
    tk_map_put(arena, &f->sums, total.value.ptr, next = TK_NEW(arena, tk_map, 1));
    *next = read_sum(f, total.value);
  }
  MlirValue term = {tk_map_get(next, start.value.ptr ? start.value.ptr : total.value.ptr)};
  if (size.value.ptr) size = tk_extent_of_index(arena, size.value);
  return term.ptr && tk_same_extent(tk_extent_of_index(arena, term), size);
}

// --- Facts ---------------------------------------------------------------------------------------

static const tk_fact *with_order(tk_atoms *a, const tk_fact *facts, tk_form low, int64_t gap,
                                 tk_form high) {
  high = tk_form_add(a, high, -1, tk_form_number(gap));
  return tk_with_fact(a, facts, tk_form_add(a, high, -1, low));
}

static const tk_fact *with_comparison(tk_integer_forms *f, const tk_fact *facts, MlirOperation op,
                                      bool holds) {
  static const tk_int_predicate opposite[] = {TK_NE,  TK_EQ,  TK_SGE, TK_SGT, TK_SLE,
                                              TK_SLT, TK_UGE, TK_UGT, TK_ULE, TK_ULT};
  tk_atoms *a = &f->atoms;
  tk_int_predicate predicate = (tk_int_predicate)tk_integer_of(op, "predicate");
  if (!holds) predicate = opposite[predicate];
  if (predicate == TK_NE || tk_bit_width(tk_type(tk_operand(op, 0))) == 1) return facts;
  bool is_unsigned = predicate >= TK_ULT;
  if (is_unsigned) predicate -= TK_ULT - TK_SLT;
  bool is_flipped = predicate == TK_SGT || predicate == TK_SGE;
  tk_form low = exact_form(f, tk_operand(op, is_flipped));
  tk_form high = exact_form(f, tk_operand(op, !is_flipped));
  if (is_unsigned && !tk_form_at_most(a, NULL, tk_form_number(0), high)) return facts;
  if (is_unsigned) facts = tk_with_fact(a, facts, low);
  if (predicate == TK_EQ) facts = with_order(a, facts, high, 0, low);
  return with_order(a, facts, low, predicate == TK_SLT || predicate == TK_SGT, high);
}

static const tk_fact *with_condition(tk_integer_forms *f, const tk_fact *facts, MlirValue condition,
                                     bool holds, int *fuel) {
  MlirOperation op = tk_definer(condition);
  if (--*fuel < 0) return facts;
  if (tk_is(op, "arith.cmpi")) return with_comparison(f, facts, op, holds);
  if (tk_is(op, "arith.xori") && tk_is_constant_equal(tk_operand(op, 1), 1))
    return with_condition(f, facts, tk_operand(op, 0), !holds, fuel);
  if (!tk_is(op, holds ? "arith.andi" : "arith.ori")) return facts;
  facts = with_condition(f, facts, tk_operand(op, 1), holds, fuel);
  return with_condition(f, facts, tk_operand(op, 0), holds, fuel);
}

static const tk_fact *assuming(tk_integer_forms *f, const tk_fact *facts, MlirValue condition,
                               bool holds) {
  return with_condition(f, facts, condition, holds, &(int){MOST_CONJUNCTS});
}

// False for an argument that is not the index of a loop or the axis of a stage.
static bool find_sweep(tk_integer_forms *f, MlirValue index, tk_form *first, tk_form *end) {
  MlirOperation op = tk_argument_owner(index);
  int number = (int)mlirBlockArgumentGetArgNumber(index);
  *first = tk_form_number(0);
  if (tk_is(op, "tk.compute") && tk_defining_block(index).ptr == tk_body(op).ptr) {
    tk_stage stage = tk_stage_of(f->atoms.arena, op);
    *end = number < stage.spatial_count
               ? tk_dimension_form(f, TK_AT(stage.outputs, 0), number)
               : tk_exact_extent(f, tk_extent_of_axis(f->atoms.arena, &stage, number));
    return true;
  }
  if (number == 0 && tk_is(op, "tk.for")) {
    *end = tk_operand_count(op) ? exact_form(f, tk_operand(op, 0))
                                : tk_form_number(tk_static_trips(op));
    return true;
  }
  if (number != 0 || !tk_is(op, "scf.for") || tk_has(op, "unsignedCmp") || !tk_is_index(index) ||
      tk_range_of(tk_operand(op, 2)).low <= 0)
    return false;
  *first = exact_form(f, tk_operand(op, 0));
  *end = exact_form(f, tk_operand(op, 1));
  return true;
}

static const tk_fact *facts_in(tk_integer_forms *f, MlirBlock block) {
  MlirOperation op = mlirBlockGetParentOperation(block);
  if (op.ptr == f->function.ptr) return NULL;
  const tk_fact *known = tk_map_get(&f->facts, block.ptr);
  if (known) return known->next;
  const tk_fact *facts = tk_facts_at(f, op);
  if (tk_is(op, "scf.if"))
    facts = assuming(f, facts, tk_operand(op, 0), block.ptr == tk_body(op).ptr);
  tk_form first, end;
  for (int i = 0; i < tk_argument_count(block); i++)
    if (find_sweep(f, tk_argument(block, i), &first, &end))
      facts = with_order(&f->atoms, facts, first, 1, end);
  tk_fact *head = TK_NEW(f->atoms.arena, tk_fact, 1);
  head->next = facts;
  tk_map_put(f->atoms.arena, &f->facts, block.ptr, head);
  return facts;
}

const tk_fact *tk_facts_at(tk_integer_forms *f, MlirOperation op) {
  return facts_in(f, mlirOperationGetBlock(op));
}

// --- Values --------------------------------------------------------------------------------------
//
// These give a lost form for what they cannot read.

static tk_form read_division(tk_integer_forms *f, MlirOperation op, const char *name) {
  tk_atoms *a = &f->atoms;
  int64_t divisor;
  bool shifts = tk_starts_with(name, "shr");
  if (!tk_is_constant(tk_operand(op, 1), &divisor) || divisor < !shifts || (shifts && divisor > 62))
    return (tk_form){.is_lost = true};
  if (shifts) divisor = INT64_C(1) << divisor;
  tk_form x = exact_form(f, tk_operand(op, 0));
  bool is_ceiling = tk_starts_with(name, "ceil");
  if (is_ceiling) x = tk_form_add(a, x, 1, tk_form_number(divisor - 1));
  tk_form least = tk_form_number(is_ceiling ? divisor - 1 : 0);
  bool is_floor = tk_equal(name, "floordivsi") || tk_equal(name, "shrsi");
  if (!tk_form_fits(x) || (!is_floor && !tk_form_at_most(a, tk_facts_at(f, op), least, x)))
    return (tk_form){.is_lost = true};
  tk_form quotient = tk_form_quotient(a, x, divisor);
  return tk_starts_with(name, "rem") ? tk_form_add(a, x, -divisor, quotient) : quotient;
}

static tk_form read_choice(tk_integer_forms *f, MlirValue condition, MlirValue yes, MlirValue no) {
  const tk_fact *first = assuming(f, NULL, condition, true);
  const tk_fact *second = assuming(f, NULL, condition, false);
  tk_form x = exact_form(f, yes), y = exact_form(f, no);
  return tk_form_choice(&f->atoms, first, x, second, y);
}

// Of 64 bits.
static tk_form read_arithmetic(tk_integer_forms *f, MlirOperation op) {
  tk_atoms *a = &f->atoms;
  const char *name = tk_name(op) + strlen("arith.");
  int64_t bits;
  if (tk_equal(name, "index_cast") || tk_equal(name, "extsi")) {
    int from = tk_bit_width(tk_type(tk_operand(op, 0)));
    if (from > 1 && from <= 64) return tk_unwrapped_form(f, tk_operand(op, 0));
  } else if (tk_equal(name, "addi") || tk_equal(name, "subi") || tk_equal(name, "muli")) {
    tk_form x = tk_unwrapped_form(f, tk_operand(op, 0));
    tk_form y = tk_unwrapped_form(f, tk_operand(op, 1));
    return name[0] == 'm' ? tk_form_mul(a, x, y) : tk_form_add(a, x, name[0] == 'a' ? 1 : -1, y);
  } else if (tk_equal(name, "minsi") || tk_equal(name, "maxsi")) {
    tk_form x = exact_form(f, tk_operand(op, 0)), y = exact_form(f, tk_operand(op, 1));
    return tk_form_extremum(a, name[1] == 'a', x, y);
  } else if (tk_equal(name, "shli") && tk_is_constant(tk_operand(op, 1), &bits) && bits >= 0 &&
             bits < 62) {
    return tk_form_add(a, tk_form_number(0), INT64_C(1) << bits,
                       tk_unwrapped_form(f, tk_operand(op, 0)));
  } else if (tk_equal(name, "select")) {
    return read_choice(f, tk_operand(op, 0), tk_operand(op, 1), tk_operand(op, 2));
  } else if (strstr(name, "div") || tk_starts_with(name, "rem") || tk_starts_with(name, "shr")) {
    return read_division(f, op, name);
  }
  return (tk_form){.is_lost = true};
}

static tk_form read_value(tk_integer_forms *f, MlirValue value) {
  MlirOperation op = tk_definer(value);
  tk_form first, end;
  if (!op.ptr && find_sweep(f, value, &first, &end)) return tk_form_between(&f->atoms, first, end);
  if (tk_is(op, "tk.dim"))
    return tk_dimension_form(f, tk_operand(op, 0), (int)tk_integer_of(op, "dimension"));
  if (tk_bit_width(tk_type(value)) != 64) return (tk_form){.is_lost = true};
  if (tk_starts_with(tk_name(op), "arith.")) return read_arithmetic(f, op);
  if (!tk_is(op, "scf.if")) return (tk_form){.is_lost = true};
  int number = (int)mlirOpResultGetResultNumber(value);
  return read_choice(f, tk_operand(op, 0), tk_operand(mlirBlockGetTerminator(tk_body(op)), number),
                     tk_operand(mlirBlockGetTerminator(tk_block(op, 1)), number));
}

tk_form tk_unwrapped_form(tk_integer_forms *f, MlirValue integer) {
  int64_t constant;
  if (tk_is_constant(integer, &constant) && constant != INT64_MIN) return tk_form_number(constant);
  const tk_form *known = tk_map_get(&f->values, integer.ptr);
  if (known) return *known;
  if (tk_bit_width(tk_type(integer)) > 64) return (tk_form){.is_lost = true};
  tk_form form = {.is_lost = true};
  if (++f->depth < MAX_DEPTH) form = read_value(f, integer);
  f->depth--;
  if (form.is_lost) form = tk_form_unknown(&f->atoms, tk_range_of_integer(integer));
  tk_map_put(f->atoms.arena, &f->values, integer.ptr, kept(f, form));
  return form;
}
