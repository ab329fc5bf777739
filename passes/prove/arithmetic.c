// The meaning of arith's integer ops as piecewise affine functions, which wrap as in the kernel.
// The first reading does not follow a 64-bit sum past an overflow, and says where that leaves it
// partial.
#include "base/integers.h"
#include "passes/prove/prover.h"

#include <isl/val.h>

// A larger factor is a hash's, which is meant to overflow. Conditions cannot divide by more.
enum { MAX_NARROW_SCALE_BITS = 24, MAX_SCALE_BITS = 38 };
// isl's time grows with a high power of these, so a value with more is a symbol from there on.
enum { MOST_CASES = 64, MOST_SYMBOLS = 32 };

tk_quantity *tk_new_quantity(tk_prover *p, tk_quantity q) {
  tk_quantity *kept = TK_NEW(p->b->arena, tk_quantity, 1);
  *kept = q;
  return kept;
}

static bool is_condition(const tk_quantity *q) { return tk_bit_width(q->type) == 1; }

tk_quantity *tk_constant(tk_prover *p, MlirType type, int64_t constant) {
  tk_quantity q = {.type = type, .leaf = {constant, {0}, -1}};
  q.value = tk_number(p, constant);
  q.scale = tk_max(constant, tk_saturating_mul(constant, -1));
  q.yes = constant ? p->always : p->never;
  q.no = constant ? p->never : p->always;
  return tk_new_quantity(p, q);
}

static bool never_within(tk_prover *p, isl_set *domain, isl_set *set) {
  set = tk_both(p, domain, set);
  return isl_set_is_empty(tk_both(p, set, tk_facts_about(p, set))) == isl_bool_true;
}

static isl_pw_aff *power_of_two(tk_prover *p, int exponent) {
  isl_val *power = isl_val_2exp(isl_val_int_from_si(p->isl, exponent));
  return tk_keep_value(p, isl_pw_aff_val_on_domain(isl_set_copy(p->always), power));
}

static isl_pw_aff *times(tk_prover *p, isl_pw_aff *x, int64_t factor) {
  isl_val *by = isl_val_int_from_si(p->isl, factor);
  return tk_keep_value(p, isl_pw_aff_scale_val(isl_pw_aff_copy(x), by));
}

static isl_pw_aff *floor_div(tk_prover *p, isl_pw_aff *x, int64_t divisor) {
  isl_val *by = isl_val_int_from_si(p->isl, divisor);
  return tk_keep_value(p, isl_pw_aff_floor(isl_pw_aff_scale_down_val(isl_pw_aff_copy(x), by)));
}

static isl_pw_aff *ceil_div(tk_prover *p, isl_pw_aff *x, int64_t divisor) {
  return floor_div(p, tk_plus(p, x, tk_number(p, divisor - 1)), divisor);
}

static isl_pw_aff *modulo(tk_prover *p, isl_pw_aff *x, int64_t divisor) {
  return tk_minus(p, x, times(p, floor_div(p, x, divisor), divisor));
}

// `x` in `where`, and `y` in `elsewhere`.
static isl_pw_aff *pieces(tk_prover *p, isl_set *where, isl_pw_aff *x, isl_set *elsewhere,
                          isl_pw_aff *y) {
  x = isl_pw_aff_intersect_params(isl_pw_aff_copy(x), isl_set_copy(where));
  y = isl_pw_aff_intersect_params(isl_pw_aff_copy(y), isl_set_copy(elsewhere));
  return tk_keep_value(p, isl_pw_aff_coalesce(isl_pw_aff_union_add(x, y)));
}

// The same, without a piece that `domain` rules out.
static isl_pw_aff *choose(tk_prover *p, isl_set *domain, isl_set *where, isl_pw_aff *x,
                          isl_set *elsewhere, isl_pw_aff *y) {
  if (never_within(p, domain, elsewhere)) return x;
  return never_within(p, domain, where) ? y : pieces(p, where, x, elsewhere, y);
}

static isl_pw_aff *by_sign(tk_prover *p, isl_set *domain, isl_pw_aff *sign, isl_pw_aff *negative,
                           isl_pw_aff *otherwise) {
  isl_set *below = tk_where_int(p, sign, TK_SLT, 0);
  return choose(p, domain, tk_where_int(p, sign, TK_SGE, 0), otherwise, below, negative);
}

static tk_quantity *operand(const tk_quantity *q, int i) { return q->operands.items[i]; }

static tk_quantity *last_operand(const tk_quantity *q) { return operand(q, q->operands.count - 1); }

static bool is_op(const tk_quantity *q, const char *name) {
  return tk_equal(q->op + strlen("arith."), name);
}

static bool same_recipe(const tk_quantity *a, const tk_quantity *b) {
  if (!tk_equal(a->op, b->op) || !tk_same_type(a->type, b->type)) return false;
  bool same = true, swapped = is_op(a, "muli");
  TK_EACH (x, a->operands) {
    same &= x == operand(b, x_at);
    swapped = swapped && x == operand(b, 1 - x_at);
  }
  return same || swapped;
}

// One symbol serves each product of extents, so that it is seen to equal the one in a tk.shape.
static tk_quantity *opaque(tk_prover *p, tk_quantity q) {
  if (q.origin != TK_FROM_CALL) {
    q.origin = TK_FROM_DATA;
    return tk_make_symbol(p, tk_new_quantity(p, q));
  }
  TK_EACH (symbol, p->opaque)
    if (same_recipe(symbol, &q)) return symbol;
  tk_quantity *symbol = tk_make_symbol(p, tk_new_quantity(p, q));
  TK_PUSH(p->b->arena, p->opaque, symbol);
  return symbol;
}

static isl_set *within(tk_prover *p, isl_pw_aff *x, isl_pw_aff *low, isl_pw_aff *count) {
  isl_set *from_low = tk_where(p, x, TK_SGE, low);
  return tk_both(p, from_low, tk_where(p, x, TK_SLT, tk_plus(p, low, count)));
}

static isl_set *outside(tk_prover *p, isl_pw_aff *x, isl_pw_aff *low, isl_pw_aff *count) {
  isl_set *under = tk_where(p, x, TK_SLT, low);
  return tk_either(p, under, tk_where(p, x, TK_SGE, tk_plus(p, low, count)));
}

// Exact up to one overflow in either direction, and after that an unknown.
static isl_pw_aff *wrapped_anyhow(tk_prover *p, isl_set *domain, const tk_quantity *x,
                                  isl_pw_aff *low, isl_pw_aff *range) {
  isl_pw_aff *any = tk_unknown(p, x->type, x->scope)->value;
  any = tk_plus(p, tk_plus(p, any, low), power_of_two(p, tk_bit_width(x->type) - 1));
  isl_pw_aff *value = x->value;
  isl_set *covered = within(p, value, low, range);
  for (int turns = -1; turns <= 1; turns += 2) {
    isl_pw_aff *turned = tk_plus(p, x->value, times(p, range, turns));
    isl_set *where = within(p, turned, low, range);
    if (never_within(p, domain, where)) continue;
    value = pieces(p, covered, value, where, turned);
    covered = tk_either(p, covered, where);
  }
  isl_set *beyond = outside(p, x->value, tk_minus(p, low, range), times(p, range, 3));
  return choose(p, domain, covered, value, beyond, any);
}

// The value of an integer that wraps into the 2^bits numbers from `low` on. A remainder by 2^32 is
// more than isl can bear, so the host computes an i32 if it can. If not, the value is sure only
// until it has overflowed once, which is where a growing index first goes wrong.
static isl_pw_aff *wrapped(tk_prover *p, isl_set *domain, const tk_quantity *x, bool is_signed) {
  int bits = tk_bit_width(x->type);
  isl_pw_aff *range = power_of_two(p, bits);
  isl_pw_aff *low = times(p, power_of_two(p, bits - 1), is_signed ? -1 : 0);
  if (never_within(p, domain, outside(p, x->value, low, range))) return x->value;
  if (bits < 32) return tk_plus(p, modulo(p, tk_minus(p, x->value, low), INT64_C(1) << bits), low);
  if (x->origin == TK_FROM_CALL) {
    isl_pw_aff *symbol = opaque(p, *x)->value;
    return is_signed ? symbol : by_sign(p, domain, symbol, tk_plus(p, symbol, range), symbol);
  }
  if (p->follows_data) return wrapped_anyhow(p, domain, x, low, range);
  p->has_cut_off = true;
  isl_pw_aff *turned = tk_minus(p, x->value, range);
  return pieces(p, within(p, x->value, low, range), x->value, within(p, turned, low, range),
                turned);
}

isl_set *tk_overflows(tk_prover *p, const tk_quantity *x) {
  if (!x->is_unbounded || x->is_symbol || x->origin == TK_FROM_DATA || tk_bit_width(x->type) < 64)
    return p->never;
  return outside(p, x->value, times(p, power_of_two(p, 63), -1), power_of_two(p, 64));
}

bool tk_may_overflow(tk_prover *p, isl_set *domain, const tk_quantity *x) {
  isl_set *where = tk_overflows(p, x);
  return where != p->never && !never_within(p, domain, where);
}

static isl_pw_aff *wide_value(tk_prover *p, isl_set *domain, const tk_quantity *x) {
  if (!tk_may_overflow(p, domain, x)) return x->value;
  p->has_cut_off = true;
  if (!p->follows_data || tk_unrefused(p, tk_both(p, domain, tk_overflows(p, x))) == p->never)
    return x->value;
  return wrapped_anyhow(p, domain, x, times(p, power_of_two(p, 63), -1), power_of_two(p, 64));
}

isl_pw_aff *tk_signed_value(tk_prover *p, isl_set *domain, const tk_quantity *x) {
  if (is_condition(x)) return choose(p, domain, x->yes, tk_number(p, -1), x->no, tk_number(p, 0));
  return x->wraps ? wrapped(p, domain, x, true) : wide_value(p, domain, x);
}

static isl_pw_aff *unsigned_value(tk_prover *p, isl_set *domain, const tk_quantity *x) {
  if (is_condition(x)) return times(p, tk_signed_value(p, domain, x), -1);
  if (x->wraps) return wrapped(p, domain, x, false);
  isl_pw_aff *range = power_of_two(p, tk_bit_width(x->type)), *value = wide_value(p, domain, x);
  return by_sign(p, domain, value, tk_plus(p, value, range), value);
}

static bool is_constant(tk_prover *p, isl_set *domain, const tk_quantity *x, int64_t *constant) {
  if (x->origin == TK_FROM_DATA || isl_pw_aff_is_cst(x->value) != isl_bool_true) return false;
  isl_pw_aff *value = tk_signed_value(p, domain, x);
  if (isl_pw_aff_isa_aff(value) != isl_bool_true) return false;
  isl_aff *form = isl_pw_aff_as_aff(isl_pw_aff_copy(value));
  isl_val *number = isl_aff_get_constant_val(form);
  bool fits =
      number && isl_val_cmp_si(number, INT64_MIN) > 0 && isl_val_cmp_si(number, INT64_MAX) <= 0;
  *constant = fits ? isl_val_get_num_si(number) : 0;
  isl_val_free(number);
  isl_aff_free(form);
  return fits;
}

// Each function from here on gives NULL, or false, for an op that it does not make affine.

static isl_pw_aff *product(tk_prover *p, isl_set *domain, tk_quantity *q) {
  tk_quantity *x = operand(q, 0), *y = operand(q, 1);
  int64_t factor;
  if (!is_constant(p, domain, y, &factor)) {
    if (is_op(q, "shli") || !is_constant(p, domain, x, &factor)) return NULL;
    x = y;
  }
  if (is_op(q, "shli")) {
    if (factor < 0 || factor > MAX_SCALE_BITS || factor >= tk_bit_width(q->type)) return NULL;
    factor = INT64_C(1) << factor;
  }
  q->scale = tk_saturating_mul(x->scale, tk_max(factor, -factor));
  int most = tk_bit_width(q->type) < 64 ? MAX_NARROW_SCALE_BITS : MAX_SCALE_BITS;
  return q->scale <= INT64_C(1) << most ? times(p, x->value, factor) : NULL;
}

// These commute with wrapping, and let equal unknowns cancel.
static isl_pw_aff *linear_op(tk_prover *p, isl_set *domain, tk_quantity *q) {
  tk_quantity *x = operand(q, 0), *y = last_operand(q);
  int from = tk_bit_width(x->type), to = tk_bit_width(q->type);
  if (from == 1) return NULL;
  q->wraps = to < 64 || (p->follows_data && q->origin == TK_FROM_DATA);
  if (is_op(q, "addi")) return tk_plus(p, x->value, y->value);
  if (is_op(q, "subi")) return tk_minus(p, x->value, y->value);
  if (is_op(q, "muli") || is_op(q, "shli")) return product(p, domain, q);
  q->wraps = to < from || x->wraps;
  if (q->operands.count == 1 && to <= from) return x->value;  // a cast
  q->wraps = false;
  return !x->wraps && (is_op(q, "extsi") || is_op(q, "index_cast")) ? x->value : NULL;
}

static bool is_modulus(int64_t n) {
  return n > 0 && n <= INT64_C(1) << MAX_SCALE_BITS && (n & (n - 1)) == 0;
}

// x & mask, for a mask whose bits are one run, as 0b0110 is; NULL for any other.
static isl_pw_aff *run_of_bits(tk_prover *p, isl_pw_aff *x, int64_t mask) {
  if (mask <= 0 || mask >= INT64_C(1) << MAX_SCALE_BITS) return NULL;
  int64_t lowest = mask & -mask;
  if (!is_modulus(mask + lowest)) return NULL;
  isl_pw_aff *bits = modulo(p, x, mask + lowest);
  return lowest == 1 ? bits : tk_minus(p, bits, modulo(p, x, lowest));
}

static isl_pw_aff *masked(tk_prover *p, isl_set *domain, tk_quantity *q) {
  tk_quantity *x = operand(q, 0);
  int64_t mask;
  if (!is_constant(p, domain, operand(q, 1), &mask)) {
    if (!is_constant(p, domain, x, &mask)) return NULL;
    x = operand(q, 1);
  }
  isl_pw_aff *bits = run_of_bits(p, x->value, mask);
  if (bits && is_op(q, "andi")) return bits;
  q->wraps = x->wraps;
  if (bits)  // x | m is x + m - (x & m), and x ^ m takes that away once more
    return tk_minus(p, tk_plus(p, x->value, tk_number(p, mask)),
                    times(p, bits, is_op(q, "ori") ? 1 : 2));
  if (is_op(q, "xori") && mask == -1) return tk_minus(p, tk_number(p, -1), x->value);
  if (!is_op(q, "andi")) return NULL;
  return is_modulus(-mask) ? tk_minus(p, x->value, modulo(p, x->value, -mask)) : NULL;
}

static isl_pw_aff *divided(tk_prover *p, isl_set *domain, tk_quantity *q, bool is_unsigned) {
  int64_t divisor;
  if (!is_constant(p, domain, operand(q, 1), &divisor)) return NULL;
  if (strstr(q->op, "shr")) {
    if (divisor < 0 || divisor > MAX_SCALE_BITS || divisor >= tk_bit_width(q->type)) return NULL;
    divisor = INT64_C(1) << divisor;
  }
  if (divisor < 1 || divisor > INT64_C(1) << MAX_SCALE_BITS) return NULL;
  if (is_op(q, "remui") && is_modulus(divisor)) return modulo(p, operand(q, 0)->value, divisor);
  isl_pw_aff *x =
      (is_unsigned && divisor > 1 ? unsigned_value : tk_signed_value)(p, domain, operand(q, 0));
  if (strstr(q->op, "ceil")) return ceil_div(p, x, divisor);
  isl_pw_aff *quotient = floor_div(p, x, divisor);
  if (is_op(q, "divsi") || is_op(q, "remsi"))
    quotient = by_sign(p, domain, x, ceil_div(p, x, divisor), quotient);
  return strstr(q->op, "rem") ? tk_minus(p, x, times(p, quotient, divisor)) : quotient;
}

static isl_pw_aff *selected(tk_prover *p, isl_set *domain, const tk_quantity *condition,
                            const tk_quantity *x, const tk_quantity *y) {
  isl_pw_aff *first = tk_signed_value(p, domain, x), *second = tk_signed_value(p, domain, y);
  return choose(p, domain, condition->yes, first, condition->no, second);
}

static isl_pw_aff *piecewise_op(tk_prover *p, isl_set *domain, tk_quantity *q) {
  tk_quantity *x = operand(q, 0), *y = last_operand(q);
  bool is_unsigned = tk_equal(q->op + strlen(q->op) - 2, "ui");
  q->wraps = false;
  if (q->operands.count == 1)  // a widening cast
    return (is_unsigned ? unsigned_value : tk_signed_value)(p, domain, x);
  if (is_op(q, "select")) return selected(p, domain, x, operand(q, 1), y);
  if (is_op(q, "andi") || is_op(q, "ori") || is_op(q, "xori")) return masked(p, domain, q);
  if (strstr(q->op, "div") || strstr(q->op, "rem") || strstr(q->op, "shr"))
    return divided(p, domain, q, is_unsigned);
  if (!strstr(q->op, "min") && !strstr(q->op, "max")) return NULL;
  tk_quantity *less = tk_compare(p, domain, x, is_unsigned ? TK_ULT : TK_SLT, y);
  return strstr(q->op, "min") ? selected(p, domain, less, x, y) : selected(p, domain, less, y, x);
}

// Unsigned order is signed order with the negative numbers moved to the top.
static isl_set *ordered(tk_prover *p, isl_set *domain, isl_pw_aff *x, tk_int_predicate predicate,
                        isl_pw_aff *y) {
  if (predicate < TK_ULT) return tk_where(p, x, predicate, y);
  if (predicate >= TK_UGT) return ordered(p, domain, y, predicate - (TK_UGT - TK_ULT), x);
  isl_set *less = tk_where(p, x, predicate - (TK_ULT - TK_SLT), y);
  isl_set *x_low = tk_where_int(p, x, TK_SGE, 0), *y_high = tk_where_int(p, y, TK_SLT, 0);
  if (never_within(p, domain, y_high)) return tk_both(p, x_low, less);
  isl_set *across = tk_both(p, x_low, y_high);
  return tk_either(p, across, tk_both(p, less, tk_either(p, x_low, y_high)));
}

static bool is_followed(const tk_prover *p, const tk_quantity *q) {
  return q->origin != TK_FROM_DATA || p->follows_data;
}

static bool comparison(tk_prover *p, isl_set *domain, tk_quantity *q) {
  static const tk_int_predicate opposite[] = {TK_NE,  TK_EQ,  TK_SGE, TK_SGT, TK_SLE,
                                              TK_SLT, TK_UGE, TK_UGT, TK_ULE, TK_ULT};
  if (!is_followed(p, q)) return false;
  isl_pw_aff *x = tk_signed_value(p, domain, operand(q, 0));
  isl_pw_aff *y = tk_signed_value(p, domain, operand(q, 1));
  q->no = ordered(p, domain, x, opposite[q->predicate], y);
  q->yes = ordered(p, domain, x, q->predicate, y);
  return true;
}

static isl_set *branches(tk_prover *p, const tk_quantity *condition, isl_set *then,
                         isl_set *otherwise) {
  isl_set *first = tk_both(p, condition->yes, then);
  return tk_either(p, first, tk_both(p, condition->no, otherwise));
}

// Three-valued, so that `data and i < n` surely fails where i >= n.
static bool logical_op(tk_prover *p, isl_set *domain, tk_quantity *q) {
  tk_quantity *x = operand(q, 0), *y = last_operand(q);
  if (is_op(q, "cmpi")) return comparison(p, domain, q);
  if (is_op(q, "andi")) {
    q->yes = tk_both(p, x->yes, y->yes);
    q->no = tk_either(p, x->no, y->no);
  } else if (is_op(q, "ori")) {
    q->yes = tk_either(p, x->yes, y->yes);
    q->no = tk_both(p, x->no, y->no);
  } else if (is_op(q, "xori")) {
    q->yes = branches(p, x, y->no, y->yes);
    q->no = branches(p, x, y->yes, y->no);
  } else if (is_op(q, "select")) {
    q->yes = branches(p, x, operand(q, 1)->yes, y->yes);
    q->no = branches(p, x, operand(q, 1)->no, y->no);
  } else if (q->operands.count == 1 && is_followed(p, q)) {  // a cast, which keeps the lowest bit
    isl_pw_aff *bit = modulo(p, x->value, 2);
    q->yes = tk_where_int(p, bit, TK_EQ, 1);
    q->no = tk_where_int(p, bit, TK_EQ, 0);
  } else {
    return false;
  }
  return true;
}

static bool is_unwieldy(const tk_prover *p, const tk_quantity *q) {
  if (is_condition(q) || q->origin == TK_FROM_LOOPS) return false;
  int cases = isl_pw_aff_n_piece(q->value), symbols = isl_pw_aff_dim(q->value, isl_dim_param);
  bool is_chosen_by_data = p->follows_data && q->origin == TK_FROM_DATA && cases > 1;
  return symbols > MOST_SYMBOLS ||
         (is_chosen_by_data && (cases > MOST_CASES || symbols > MOST_SYMBOLS / 2));
}

tk_quantity *tk_apply_arith(tk_prover *p, isl_set *domain, tk_quantity q) {
  TK_EACH (x, q.operands) {
    if (x->origin > q.origin) q.origin = x->origin;
    if (!q.scope.ptr || (x->scope.ptr && tk_contains(q.scope, x->scope))) q.scope = x->scope;
    q.by_lane |= x->by_lane;
    q.is_partial |= x->is_partial;
    q.is_unbounded |= x->is_unbounded;
    q.scale = tk_max(q.scale, x->scale);
  }
  p->has_cut_off = false;
  if (!is_condition(&q)) q.value = linear_op(p, domain, &q);
  if (!is_condition(&q) && !q.value && is_followed(p, &q)) q.value = piecewise_op(p, domain, &q);
  bool is_affine = is_condition(&q) ? logical_op(p, domain, &q) : q.value != NULL;
  is_affine = is_affine && !is_unwieldy(p, &q);
  q.is_partial |= p->has_cut_off;
  if (!is_affine && q.origin == TK_FROM_CALL) {  // the host computes it as the kernel does
    q.is_partial = false;
    q.is_unbounded &= tk_bit_width(q.type) == 64;
  }
  return is_affine ? tk_new_quantity(p, q) : opaque(p, q);
}

static tk_quantity *apply_binary(tk_prover *p, isl_set *domain, tk_quantity q, tk_quantity *x,
                                 tk_quantity *y) {
  TK_PUSH(p->b->arena, q.operands, x);
  TK_PUSH(p->b->arena, q.operands, y);
  return tk_apply_arith(p, domain, q);
}

tk_quantity *tk_index_op(tk_prover *p, isl_set *domain, const char *op, tk_quantity *x,
                         tk_quantity *y) {
  return apply_binary(p, domain, (tk_quantity){.type = p->b->index_type, .op = op}, x, y);
}

tk_quantity *tk_as_index(tk_prover *p, isl_set *domain, tk_quantity *x) {
  if (mlirTypeIsAIndex(x->type)) return x;
  tk_quantity q = {.type = p->b->index_type,
                   .op = is_condition(x) ? "arith.index_castui" : "arith.index_cast"};
  TK_PUSH(p->b->arena, q.operands, x);
  return tk_apply_arith(p, domain, q);
}

tk_quantity *tk_compare(tk_prover *p, isl_set *domain, tk_quantity *x, tk_int_predicate predicate,
                        tk_quantity *y) {
  tk_quantity q = {.type = p->b->bool_type, .op = "arith.cmpi", .predicate = predicate};
  return apply_binary(p, domain, q, x, y);
}
