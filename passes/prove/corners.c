#include "passes/prove/corners.h"

#include "base/integers.h"
#include "passes/prove/formula.h"

// Each factor that is pinned doubles the conditions that a call checks.
enum { MOST_PINNED = 4, MOST_PIECES = 4, FUEL = 200 };

static bool is_op(const tk_quantity *q, const char *name) { return q->op && tk_equal(q->op, name); }

bool tk_is_quotient(const tk_quantity *q) {
  return is_op(q, "arith.divsi") || is_op(q, "arith.divui") || is_op(q, "arith.floordivsi");
}

bool tk_is_remainder(const tk_quantity *q) {
  return is_op(q, "arith.remsi") || is_op(q, "arith.remui");
}

static int scaled_operand(const tk_quantity *q) {
  return !tk_is_quotient(q) && TK_AT(q->operands, 0)->origin == TK_FROM_CALL;
}

tk_quantity *tk_varying_part(const tk_quantity *scaling) {
  return TK_AT(scaling->operands, scaled_operand(scaling));
}

tk_quantity *tk_fixed_part(const tk_quantity *scaling) {
  return TK_AT(scaling->operands, 1 - scaled_operand(scaling));
}

// Narrower products are meant to wrap, as in a hash.
bool tk_is_scaling(const tk_quantity *q) {
  return q->origin == TK_FROM_DATA && q->is_symbol &&
         (is_op(q, "arith.muli") || tk_is_quotient(q)) &&
         tk_fixed_part(q)->origin == TK_FROM_CALL && tk_bit_width(q->type) >= 32;
}

// --- The ends of a factor's range ----------------------------------------------------------------

// The sum as an index that the host can compute; NULL if its numbers are too large.
static tk_quantity *quantity_of_sum(tk_prover *p, tk_sum sum) {
  MlirType index = p->b->index_type;
  if (sum.constant != (int32_t)sum.constant) return NULL;
  tk_quantity *total = NULL;
  TK_EACH (summand, sum.summands) {
    tk_quantity *term = summand.symbol ? tk_as_index(p, p->always, summand.symbol)
                                       : quantity_of_sum(p, *summand.dividend);
    if (!term || summand.coefficient != (int32_t)summand.coefficient) return NULL;
    if (!summand.symbol)
      term = tk_index_op(p, p->always, "arith.floordivsi", term,
                         tk_constant(p, index, summand.divisor));
    if (summand.coefficient != 1)
      term = tk_index_op(p, p->always, "arith.muli",
                         tk_constant(p, index, (int64_t)summand.coefficient), term);
    total = total ? tk_index_op(p, p->always, "arith.addi", total, term) : term;
  }
  int64_t constant = (int64_t)sum.constant;
  if (!total) return tk_constant(p, index, constant);
  if (constant == 0) return total;
  return tk_index_op(p, p->always, constant < 0 ? "arith.subi" : "arith.addi", total,
                     tk_constant(p, index, constant < 0 ? -constant : constant));
}

typedef struct tk_pinned {
  const tk_quantity *scale;
  bool divides;
  tk_quantity *end, *result;
} pinned;

// One symbol serves each, so that the bounds that a proof needs are seen to be those that the call
// has checked.
static tk_quantity *result_at(tk_prover *p, const tk_quantity *scaling, tk_quantity *end) {
  pinned own = {tk_fixed_part(scaling), tk_is_quotient(scaling), end};
  TK_EACH (other, p->pinned)
    if (other->scale == own.scale && other->divides == own.divides &&
        isl_pw_aff_is_equal(other->end->value, end->value) == isl_bool_true)
      return other->result;
  tk_quantity *scale = tk_as_index(p, p->always, tk_fixed_part(scaling));
  bool is_zero = !end->op && !end->leaf.value.ptr && end->leaf.constant == 0;
  own.result =
      is_zero ? end
              : tk_index_op(p, p->always, own.divides ? "arith.divsi" : "arith.muli", end, scale);
  if (!own.divides && !is_zero && own.result->is_symbol) {
    own.result = tk_make_symbol(p, tk_new_quantity(p, *own.result));
    own.result->saturates = true;
    own.result->emitted = (MlirValue){0};
  }
  pinned *kept = TK_NEW(p->b->arena, pinned, 1);
  *kept = own;
  TK_PUSH(p->b->arena, p->pinned, kept);
  return own.result;
}

static isl_set *between(tk_prover *p, const tk_quantity *q, int64_t low, int64_t high) {
  isl_set *from_low = tk_where_int(p, q->value, TK_SGE, low);
  return tk_both(p, from_low, tk_where_int(p, q->value, TK_SLE, high));
}

typedef struct {
  tk_prover *p;
  const tk_quantity *scaling;
  tk_extremes found;
} collector;

static isl_stat collect_piece(isl_set *where, isl_aff *form, void *user) {
  collector *c = user;
  tk_prover *p = c->p;
  tk_sum sum = {0};
  tk_extreme e = {tk_keep_set(p, isl_set_params(where))};
  e.end = tk_read_sum(p->b->arena, form, &sum) ? quantity_of_sum(p, sum) : NULL;
  if (!e.end || c->found.count == MOST_PIECES) return isl_stat_ok;
  e.result = result_at(p, c->scaling, e.end);
  int64_t most = tk_min(tk_symbol_high(c->scaling), INT64_MAX - 1);
  if (tk_is_quotient(c->scaling)) {
    isl_pw_aff *divisor = tk_signed_value(p, p->always, tk_fixed_part(c->scaling));
    e.exact = tk_both(p, between(p, e.end, 0, most), tk_where_int(p, divisor, TK_SGT, 0));
  } else {
    e.exact = tk_both(p, between(p, e.end, -most, most), between(p, e.result, -most, most));
  }
  TK_PUSH(p->b->arena, c->found, e);
  return isl_stat_ok;
}

tk_extremes tk_extremes_of(tk_prover *p, isl_set *domain, const tk_quantity *scaling, bool least) {
  isl_set *values = isl_set_from_pw_aff(isl_pw_aff_copy(tk_varying_part(scaling)->value));
  values = tk_without_iterations(isl_set_intersect_params(values, isl_set_copy(domain)));
  collector c = {p, scaling, {0}};
  if (isl_set_is_bounded(values) != isl_bool_true) {
    isl_set_free(values);
    return c.found;
  }
  isl_pw_aff *end = (least ? isl_set_dim_min : isl_set_dim_max)(values, 0);
  isl_pw_aff_foreach_piece(tk_keep_value(p, isl_pw_aff_coalesce(end)), collect_piece, &c);
  return c.found;
}

// --- Corners -------------------------------------------------------------------------------------

typedef struct {
  tk_prover *p;
  int fuel;
  tk_corners corners;
} search;

// Other ops follow a product in a hash, which is meant to overflow.
static bool is_polynomial_op(const tk_quantity *q) {
  return q->op && tk_bit_width(q->type) >= 32 &&
         (q->operands.count == 1 || is_op(q, "arith.addi") || is_op(q, "arith.subi") ||
          is_op(q, "arith.muli"));
}

// The first scaling of an affine integer; NULL if there is none.
static tk_quantity *find_scaling(search *s, tk_quantity *q, bool is_divided) {
  if (q->origin != TK_FROM_DATA || !(is_polynomial_op(q) || tk_is_quotient(q)) || --s->fuel < 0)
    return NULL;
  TK_EACH (x, q->operands) {
    tk_quantity *found = find_scaling(s, x, is_divided || tk_is_quotient(q));
    if (found) return found;
  }
  bool suits = tk_is_scaling(q) && (!is_divided || tk_is_quotient(q));
  return suits && tk_varying_part(q)->origin == TK_FROM_LOOPS ? q : NULL;
}

static tk_quantity *substituted(search *s, isl_set *domain, tk_quantity *q, const tk_quantity *old,
                                tk_quantity *value) {
  if (q == old) return value;
  if (q->origin != TK_FROM_DATA || !q->op || --s->fuel < 0) return q;
  tk_quantity again = {.type = q->type, .op = q->op, .predicate = q->predicate};
  TK_EACH (x, q->operands)
    TK_PUSH(s->p->b->arena, again.operands, substituted(s, domain, x, old, value));
  return tk_apply_arith(s->p, domain, again);
}

static void pin(search *s, tk_corner corner, int count);

static void pin_at(search *s, tk_corner corner, tk_quantity *scaling, tk_extreme e, int count) {
  tk_prover *p = s->p;
  isl_set *set = tk_where(p, tk_varying_part(scaling)->value, TK_EQ, e.end->value);
  set = tk_both(p, corner.set, set);
  isl_set *exact = tk_both(p, set, e.exact);
  // An affine product that leaves 64 bits is seen to leave the tensor too.
  if (tk_is_quotient(scaling))
    set = exact;
  else if (e.result->saturates || tk_bit_width(scaling->type) < 64)
    TK_PUSH(p->b->arena, s->corners, (tk_corner){tk_except(p, set, e.exact), NULL, "overflow"});
  tk_quantity cast = {.type = scaling->type, .op = "arith.index_cast"};
  TK_PUSH(p->b->arena, cast.operands, e.result);
  tk_quantity *value = mlirTypeIsAIndex(cast.type) ? e.result : tk_apply_arith(p, exact, cast);
  s->fuel = FUEL;
  pin(s, (tk_corner){set, substituted(s, exact, corner.index, scaling, value)}, count + 1);
}

static void pin(search *s, tk_corner corner, int count) {
  if (corner.index->origin != TK_FROM_DATA) {
    TK_PUSH(s->p->b->arena, s->corners, corner);
    return;
  }
  s->fuel = FUEL;
  tk_quantity *scaling = find_scaling(s, corner.index, false);
  for (int least = 0; scaling && count < MOST_PINNED && least < 2; least++) {
    tk_extremes extremes = tk_extremes_of(s->p, corner.set, scaling, least);
    TK_EACH (e, extremes) pin_at(s, corner, scaling, e, count);
  }
}

// A select, a minimum or a mask may discard such a quotient, so the search stops at those.
static void find_zero_divisors(search *s, isl_set *domain, const tk_quantity *q) {
  tk_prover *p = s->p;
  bool divides = tk_is_quotient(q) || tk_is_remainder(q);
  if (q->origin != TK_FROM_DATA || !(divides || is_polynomial_op(q)) || --s->fuel < 0) return;
  TK_EACH (x, q->operands) find_zero_divisors(s, domain, x);
  if (!divides || TK_AT(q->operands, 1)->origin != TK_FROM_CALL) return;
  isl_set *is_zero = tk_where_int(p, tk_signed_value(p, domain, TK_AT(q->operands, 1)), TK_EQ, 0);
  TK_PUSH(p->b->arena, s->corners,
          (tk_corner){tk_both(p, domain, is_zero), NULL, "divide by zero"});
}

tk_corners tk_corners_of(tk_prover *p, isl_set *domain, tk_quantity *index) {
  search s = {p, FUEL, {0}};
  find_zero_divisors(&s, domain, index);
  pin(&s, (tk_corner){domain, index}, 0);
  return s.corners;
}
