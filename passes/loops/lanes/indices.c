#include "passes/loops/lanes/indices.h"

#include "base/integers.h"

enum { LARGEST_OFFSET = 1 << 29, LONGEST_CARRY = 512, RECIPROCAL_BITS = 20 };

static tk_integers zeros(tk_arena *arena, int64_t count) {
  return (tk_integers){TK_NEW(arena, int64_t, count), (int)count, 0};
}

bool tk_are_same_numbers(tk_integers x, tk_integers y) {
  TK_EACH (number, x)
    if (number_at >= y.count || number != TK_AT(y, number_at)) return false;
  return x.count == y.count;
}

static bool are_zeros(tk_integers numbers) {
  TK_EACH (number, numbers)
    if (number) return false;
  return true;
}

static bool is_small(int64_t offset) { return offset > -LARGEST_OFFSET && offset < LARGEST_OFFSET; }
static bool is_uniform(tk_lane_index x) { return !x.terms.count && are_zeros(x.offsets); }

tk_integers tk_constant_lanes(tk_arena *arena, MlirValue vector) {
  MlirOperation op = tk_definer(vector);
  tk_integers lanes = zeros(arena, tk_lanes(tk_type(vector)));
  if (tk_is(op, "vector.step") || tk_is(op, "vector.constant_mask")) {
    tk_integers live = tk_integers_of(arena, op, "mask_dim_sizes");
    for (int l = 0; l < lanes.count; l++) TK_AT(lanes, l) = live.count ? l < TK_AT(live, 0) : l;
    return lanes;
  }
  bool are_indices = mlirTypeIsAIndex(tk_element_type(vector));
  if (!tk_is(op, "arith.constant") || !mlirAttributeIsADenseElements(tk_attribute(op, "value")) ||
      (!are_indices && tk_bit_width(tk_type(vector)) != 1))
    return (tk_integers){0};
  MlirAttribute value = tk_attribute(op, "value");
  for (int l = 0; l < lanes.count; l++)
    TK_AT(lanes, l) = are_indices ? (int64_t)mlirDenseElementsAttrGetIndexValue(value, l)
                                  : mlirDenseElementsAttrGetBoolValue(value, l);
  return lanes;
}

// --- Sums and products ---------------------------------------------------------------------------
//
// Each gives an index with a null base if the result has no form.

static tk_lane_index of_numbers(tk_builder *b, MlirValue base, tk_integers numbers) {
  tk_integers offsets = zeros(b->arena, numbers.count);
  TK_EACH (number, numbers)
    if (__builtin_sub_overflow(number, TK_AT(numbers, 0), &TK_AT(offsets, number_at)) ||
        !is_small(TK_AT(offsets, number_at)))
      return (tk_lane_index){0};
  return (tk_lane_index){index_add(b, base, arith_index(b, TK_AT(numbers, 0))), offsets};
}

static bool have_same_numbers(tk_lane_term x, tk_lane_term y) {
  return tk_same(x.vector, y.vector) && tk_are_same_numbers(x.pattern, y.pattern);
}

static void add_term(tk_builder *b, tk_lane_index *sum, tk_lane_term term) {
  tk_lane_index old = *sum;
  *sum = (tk_lane_index){old.base, old.offsets};
  TK_EACH (other, old.terms) {
    if (have_same_numbers(term, other))
      term.scale = index_add(b, other.scale, term.scale);
    else
      TK_PUSH(b->arena, sum->terms, other);
  }
  if (!tk_is_constant_equal(term.scale, 0)) TK_PUSH(b->arena, sum->terms, term);
}

static tk_lane_index add(tk_builder *b, tk_lane_index x, tk_lane_index y) {
  if (!x.base.ptr || !y.base.ptr) return (tk_lane_index){0};
  tk_integers numbers = zeros(b->arena, x.offsets.count);
  TK_EACH (offset, x.offsets) TK_AT(numbers, offset_at) = offset + TK_AT(y.offsets, offset_at);
  tk_lane_index sum = of_numbers(b, index_add(b, x.base, y.base), numbers);
  TK_EACH (term, x.terms) add_term(b, &sum, term);
  TK_EACH (term, y.terms) add_term(b, &sum, term);
  return sum;
}

static tk_lane_index scale(tk_builder *b, tk_lane_index x, MlirValue factor) {
  tk_lane_index product = {index_mul(b, x.base, factor), zeros(b->arena, x.offsets.count)};
  int64_t constant;
  bool stays_small = tk_is_constant(factor, &constant);
  TK_EACH (offset, x.offsets)
    stays_small = stays_small && is_small(tk_saturating_mul(offset, constant));
  if (stays_small) {
    TK_EACH (offset, x.offsets) TK_AT(product.offsets, offset_at) = offset * constant;
  } else if (!are_zeros(x.offsets)) {
    add_term(b, &product, (tk_lane_term){factor, x.offsets});
  }
  TK_EACH (term, x.terms) {
    term.scale = index_mul(b, term.scale, factor);
    add_term(b, &product, term);
  }
  return product;
}

// --- Division ------------------------------------------------------------------------------------

// Where the base's remainder is a constant, so is each lane's.
static tk_lane_index divide_in_phase(tk_builder *b, tk_lane_index x, int64_t divisor,
                                     bool wants_quotient) {
  tk_linear quotient, remainder;
  tk_divide_linear(b->arena, tk_linear_of(b->arena, x.base), divisor, &quotient, &remainder);
  if (x.terms.count || remainder.terms.count) return (tk_lane_index){0};
  tk_integers numbers = {0};
  TK_EACH (offset, x.offsets) {
    int64_t own = remainder.constant + offset, whole = tk_floor_div(own, divisor);
    TK_PUSH(b->arena, numbers, wants_quotient ? whole : own - whole * divisor);
  }
  return of_numbers(b, wants_quotient ? tk_emit_linear(b, quotient) : arith_index(b, 0), numbers);
}

// How far the last lane can be past the base, if the lanes never fall; else -1.
static int64_t reach_of(tk_lane_index x) {
  int64_t reach = 0;
  TK_EACH (offset, x.offsets) {
    if (offset < reach) return -1;
    reach = offset;
  }
  TK_EACH (term, x.terms) {
    if (!term.most || !tk_is_constant_equal(term.scale, 1)) return -1;
    reach += term.most;
  }
  return reach;
}

// No lane carries if the base and the divisor are multiples of a number that is beyond the lanes'
// reach, as in (8 * %o + lane) % 64.
static tk_lane_index divide_within_period(tk_builder *b, tk_lane_index x, int64_t divisor,
                                          bool wants_quotient) {
  tk_linear base = tk_linear_of(b->arena, x.base);
  if (!tk_stays_in_period(base, divisor, reach_of(x))) return (tk_lane_index){0};
  if (wants_quotient) x = (tk_lane_index){x.base, zeros(b->arena, x.offsets.count)};
  x.base = (wants_quotient ? index_div : index_rem)(b, x.base, arith_index(b, divisor));
  return x;
}

static MlirValue in_all_lanes(tk_builder *b, int lanes, MlirValue index) {
  return vector_broadcast(b, lanes,
                          tk_convert(b, "arith.index_cast", index, tk_integer_type(b, 32)));
}

// The base alone is divided. A lane that is d past it carries (d + n - gap) / n more, where `gap`
// is what the base lacks of the next multiple of n. Both may be cut down to the lanes' reach, and
// then the numbers are so small that a reciprocal in 32 bits is exact.
static tk_lane_index divide_by_carries(tk_builder *b, tk_lane_index x, MlirValue divisor,
                                       bool wants_quotient) {
  int64_t reach = reach_of(x), constant = 1;
  if (reach < 1 || reach >= LONGEST_CARRY) return (tk_lane_index){0};
  if (!tk_is_constant(divisor, &constant)) divisor = tk_binary_int(b, "arith.maxui", divisor, 1);
  // The first lanes may be dead and negative. Whole periods lift them above 0.
  MlirValue lift = arith_index(b, 0);
  if (!tk_is_natural(x.base)) {
    MlirValue is_negative = arith_cmpi(b, TK_SLT, x.base, lift);
    lift = arith_select(b, is_negative, arith_index(b, reach), lift);
  }
  MlirValue lifted = index_add(b, x.base, index_mul(b, lift, divisor));
  MlirValue quotient = index_sub(b, index_div(b, lifted, divisor), lift);
  MlirValue remainder = index_rem(b, lifted, divisor);
  MlirValue period = tk_binary_int(b, "arith.minui", divisor, reach + 1);
  MlirValue room = index_sub(b, divisor, remainder);
  MlirValue gap = tk_binary(b, "arith.minui", room, period);
  MlirValue reciprocal = index_ceildiv(b, arith_index(b, 1 << RECIPROCAL_BITS), period);

  int lanes = x.offsets.count;
  MlirValue carries = arith_ints(b, tk_integer_type(b, 32), x.offsets);
  TK_EACH (term, x.terms) carries = tk_binary(b, "arith.addi", carries, term.vector);
  carries = tk_binary(b, "arith.addi", carries, in_all_lanes(b, lanes, index_sub(b, period, gap)));
  carries = tk_binary(b, "arith.muli", carries, in_all_lanes(b, lanes, reciprocal));
  carries = tk_binary_int(b, "arith.shrui", carries, RECIPROCAL_BITS);

  tk_lane_term term = {arith_index(b, 1), .vector = carries, .most = tk_ceil_div(reach, constant)};
  term.is_zero = arith_cmpi_int(b, TK_UGT, room, TK_AT(x.offsets, lanes - 1));
  term.is_zero = tk_and(b, term.is_zero, tk_emit_has_no_carry(b, x));
  if (wants_quotient) {
    x = (tk_lane_index){quotient, zeros(b->arena, lanes)};
  } else {
    x.base = remainder;
    term.scale = index_sub(b, arith_index(b, 0), divisor);
  }
  add_term(b, &x, term);
  return x;
}

static tk_lane_index divide(tk_builder *b, MlirOperation op, tk_lane_index x, MlirValue divisor) {
  bool wants_quotient = !tk_starts_with(tk_name(op), "arith.rem");
  bool is_unsigned = tk_is(op, "arith.divui") || tk_is(op, "arith.remui");
  bool is_own = is_unsigned && !tk_has(op, TK_MAY_WRAP) && tk_is_tame(divisor);
  bool is_plain = reach_of(x) >= 0 && (is_own || tk_is_natural(x.base));
  int64_t constant;
  if (tk_is_constant(divisor, &constant)) {
    if (constant < 1 || !is_small(constant)) return (tk_lane_index){0};
    tk_lane_index exact = {0};
    if (is_plain || (tk_is(op, "arith.floordivsi") && tk_is_tame(x.base)))
      exact = divide_in_phase(b, x, constant, wants_quotient);
    if (is_plain && !exact.base.ptr) exact = divide_within_period(b, x, constant, wants_quotient);
    if (exact.base.ptr) return exact;
  }
  if (!is_plain || !(is_unsigned || tk_is_natural(divisor))) return (tk_lane_index){0};
  return divide_by_carries(b, x, divisor, wants_quotient);
}

// --- Reading vectors -----------------------------------------------------------------------------

bool tk_is_division(MlirOperation op) {
  return tk_is(op, "arith.divui") || tk_is(op, "arith.remui") || tk_is(op, "arith.divsi") ||
         tk_is(op, "arith.remsi") || tk_is(op, "arith.floordivsi");
}

static tk_lane_index clamp(tk_builder *b, MlirOperation op, tk_lane_index x, tk_lane_index y) {
  if (tk_is_opaque(x) || tk_is_opaque(y)) return (tk_lane_index){0};
  tk_lane_term term = {arith_index(b, 1), .vector = tk_result(op, 0)};
  for (int lane = 0; lane < x.offsets.count; lane++) {
    MlirValue first = index_add(b, x.base, tk_emit_lane_offset(b, x, lane));
    MlirValue second = index_add(b, y.base, tk_emit_lane_offset(b, y, lane));
    TK_PUSH(b->arena, term.each, tk_binary(b, tk_name(op), first, second));
  }
  tk_lane_index index = {arith_index(b, 0), zeros(b->arena, x.offsets.count)};
  add_term(b, &index, term);
  return index;
}

static tk_lane_index form_of(tk_lane_forms *forms, MlirValue vector) {
  tk_builder *b = forms->b;
  MlirOperation op = tk_definer(vector);
  tk_integers numbers = tk_constant_lanes(b->arena, vector);
  if (numbers.count) return of_numbers(b, arith_index(b, 0), numbers);
  if (tk_is(op, "vector.broadcast") && tk_is_index(tk_operand(op, 0)))
    return (tk_lane_index){tk_operand(op, 0), zeros(b->arena, tk_lanes(tk_type(vector)))};
  bool adds = tk_is(op, "arith.addi"), subtracts = tk_is(op, "arith.subi");
  bool clamps = tk_is(op, "arith.minsi") || tk_is(op, "arith.maxsi");
  if (!adds && !subtracts && !clamps && !tk_is(op, "arith.muli") && !tk_is_division(op))
    return (tk_lane_index){0};
  tk_lane_index x = tk_lane_index_of(forms, tk_operand(op, 0));
  tk_lane_index y = tk_lane_index_of(forms, tk_operand(op, 1));
  if (adds || subtracts) return add(b, x, adds ? y : scale(b, y, arith_index(b, -1)));
  if (clamps) return clamp(b, op, x, y);
  if (is_uniform(y)) return tk_is_division(op) ? divide(b, op, x, y.base) : scale(b, x, y.base);
  return is_uniform(x) && !tk_is_division(op) ? scale(b, y, x.base) : (tk_lane_index){0};
}

tk_lane_index tk_lane_index_of(tk_lane_forms *forms, MlirValue vector) {
  tk_builder *b = forms->b, outside = *b;
  tk_lane_index *index = tk_map_get(&forms->indices, vector.ptr);
  if (index) return *index;
  index = TK_NEW(b->arena, tk_lane_index, 1);
  if (tk_definer(vector).ptr)
    tk_move_before(b, tk_definer(vector));
  else
    tk_move_to_start(b, tk_defining_block(vector));
  *index = form_of(forms, vector);
  if (!index->base.ptr) {
    *index = (tk_lane_index){arith_index(b, 0), zeros(b->arena, tk_lanes(tk_type(vector)))};
    add_term(b, index, (tk_lane_term){arith_index(b, 1), .vector = vector});
  }
  tk_map_put(b->arena, &forms->indices, vector.ptr, index);
  *b = outside;
  return *index;
}

bool tk_is_opaque(tk_lane_index index) {
  TK_EACH (term, index.terms)
    if (term.vector.ptr && !term.most && !term.each.count) return true;
  return false;
}

bool tk_have_same_lanes(tk_lane_index x, tk_lane_index y) {
  if (x.terms.count != y.terms.count) return false;
  TK_EACH (term, x.terms) {
    tk_lane_term other = TK_AT(y.terms, term_at);
    int64_t constant;
    bool same_scale = tk_is_constant(term.scale, &constant)
                          ? tk_is_constant_equal(other.scale, constant)
                          : tk_same(term.scale, other.scale);
    if (!same_scale || !have_same_numbers(term, other)) return false;
  }
  return tk_are_same_numbers(x.offsets, y.offsets);
}

// --- Writing them --------------------------------------------------------------------------------

MlirValue tk_emit_has_no_carry(tk_builder *b, tk_lane_index index) {
  MlirValue all = {0};
  TK_EACH (term, index.terms)
    if (!term.is_zero.ptr) return all;
  TK_EACH (term, index.terms) all = tk_and(b, all, term.is_zero);
  return all;
}

MlirValue tk_emit_lane_offset(tk_builder *b, tk_lane_index index, int lane) {
  MlirValue sum = arith_index(b, TK_AT(index.offsets, lane));
  TK_EACH (term, index.terms) {
    MlirValue number = term.each.count   ? TK_AT(term.each, lane)
                       : term.vector.ptr ? vector_extract(b, term.vector, lane)
                                         : arith_index(b, TK_AT(term.pattern, lane));
    number = tk_convert(b, "arith.index_castui", number, b->index_type);
    sum = index_add(b, sum, index_mul(b, term.scale, number));
  }
  return sum;
}

MlirValue tk_emit_lane_index(tk_builder *b, tk_lane_index index) {
  int lanes = index.offsets.count;
  MlirValue sum = arith_ints(b, b->index_type, index.offsets);
  TK_EACH (term, index.terms) {
    MlirValue numbers = term.vector.ptr
                            ? tk_convert(b, "arith.index_castui", term.vector, b->index_type)
                            : arith_ints(b, b->index_type, term.pattern);
    MlirValue part = tk_binary(b, "arith.muli", numbers, vector_broadcast(b, lanes, term.scale));
    sum = tk_binary(b, "arith.addi", sum, part);
  }
  return tk_binary(b, "arith.addi", sum, vector_broadcast(b, lanes, index.base));
}
