// Finds the keys outside which every member's term is its identity. Masks are followed through the
// arithmetic: -inf stays -inf under a scale or a bias, and its exponential is 0. With
//   x = s <= t && t - s < 256 ? q . k * scale : -inf
// row t needs only the keys from t - 255 and below t + 1.
#include "passes/schedule/online/rewrite.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_STEPS = 512, MOST_WEIGHT = 64, SPARE_BITS = 8 };
enum { MOST_BITS = 30 + SPARE_BITS };  // so that a GPU can test the parts in 32 bits

typedef struct {
  tk_arena *arena;
  tk_masks found;  // comparisons of integers
  int steps;
} search;

static void add_condition(search *s, tk_expr *condition, bool outcome);

// A mask that is kept in floats, as in `tril(ones) == 0`.
static void add_test_of_choice(search *s, tk_expr *test, bool outcome) {
  enum { ORDERED_EQUAL = 1, UNORDERED_UNEQUAL = 13 };
  int64_t predicate = tk_integer_of(test->op, "predicate");
  tk_expr *choice = tk_opened(tk_part(test, 0));
  double other, number;
  if ((predicate != ORDERED_EQUAL && predicate != UNORDERED_UNEQUAL) ||
      !tk_is_number(tk_part(test, 1), &other))
    return;
  for (int side = 1; side <= 2; side++)
    if (tk_is_number(tk_part(choice, side), &number) &&
        ((number == other) == (predicate == ORDERED_EQUAL)) != outcome)
      add_condition(s, tk_part(choice, 0), side == 2);
}

static void add_condition(search *s, tk_expr *condition, bool outcome) {
  tk_expr *x = tk_opened(condition);
  int64_t constant;
  if (++s->steps > MOST_STEPS) return;
  if (tk_is(x->op, outcome ? "arith.andi" : "arith.ori")) {
    TK_EACH (part, x->operands) add_condition(s, part, outcome);
  } else if (tk_is(x->op, "arith.xori") && tk_is_constant(tk_part(x, 1)->value, &constant)) {
    add_condition(s, tk_part(x, 0), outcome == !constant);
  } else if (tk_is_choice(x)) {  // `a && b` as `a ? b : false`, and its kin
    for (int side = 1; side <= 2; side++) {
      if (!tk_is_constant(tk_part(x, 3 - side)->value, &constant) || !constant != outcome) continue;
      add_condition(s, tk_part(x, 0), side == 1);
      add_condition(s, tk_part(x, side), outcome);
    }
  } else if (tk_is(x->op, "arith.cmpf") && tk_is_choice(tk_opened(tk_part(x, 0)))) {
    add_test_of_choice(s, x, outcome);
  } else if (tk_is(x->op, "arith.cmpi") && !x->waits && !x->is_guarded &&
             !tk_has_mask(s->found, (tk_mask){x, outcome})) {
    TK_PUSH(s->arena, s->found, (tk_mask){x, outcome});
  }
}

// Adds conditions without which `x` is `idle`, which is 0 or -inf.
static void add_support(search *s, tk_expr *x, double idle) {
  double number;
  x = tk_opened(x);
  if (++s->steps > MOST_STEPS) return;
  if (tk_is_choice(x)) {
    for (int side = 1; side <= 2; side++) {
      if (!tk_is_this_number(tk_part(x, 3 - side), idle)) continue;
      add_condition(s, tk_part(x, 0), side == 1);
      add_support(s, tk_part(x, side), idle);
    }
  } else if ((tk_is_float_cast(x) && tk_bit_width(tk_type(x->value)) >= 16) ||
             tk_is(x->op, idle == 0 ? "arith.divf" : "arith.subf")) {
    add_support(s, tk_part(x, 0), idle);
  } else if (idle == 0 && (tk_is(x->op, "math.exp") || tk_is(x->op, "math.exp2"))) {
    add_support(s, tk_part(x, 0), -INFINITY);
  } else if (tk_is(x->op, idle == 0 ? "arith.mulf" : "arith.addf")) {
    TK_EACH (part, x->operands) add_support(s, part, idle);
  } else if (idle != 0 && (tk_is(x->op, "arith.mulf") || tk_is(x->op, "arith.divf"))) {
    for (int side = 0; side <= tk_is(x->op, "arith.mulf"); side++)
      if (tk_is_number(tk_part(x, !side), &number) && number > 0 && isfinite(number))
        add_support(s, tk_part(x, side), idle);
  }
}

static tk_masks support_of(tk_arena *arena, const tk_running *r) {
  search s = {arena};
  tk_reduction kind = r->member->stage.reduction;
  if (r->is_presence) {
    tk_masks masks = tk_masks_of_steps(arena, r->member);
    TK_EACH (mask, masks) add_condition(&s, mask.condition, mask.outcome);
  } else if (kind == TK_REDUCE_ADD || kind == TK_REDUCE_MAX) {
    add_support(&s, r->member->term, kind == TK_REDUCE_ADD ? 0 : -INFINITY);
  }
  return s.found;
}

static tk_masks common_support(const tk_rewrite *w) {
  tk_masks common = {0};
  bool is_first = true;
  TK_EACH (r, w->running) {
    if (r->member->tests_top) continue;
    tk_masks own = support_of(w->b->arena, r), both = {0};
    TK_EACH (mask, own)
      if (is_first || tk_has_mask(common, mask)) TK_PUSH(w->b->arena, both, mask);
    common = both;
    is_first = false;
  }
  return common;
}

// --- Comparisons as inequalities -----------------------------------------------------------------

typedef struct {
  tk_expr *x;
  int64_t coefficient;
} summand;

// The sum of its parts is not negative. That holds in the source's own wrapping arithmetic if all
// are some bits short of its narrowest type.
typedef struct {
  TK_LIST(summand) parts;
  int64_t weight;  // the sum of the coefficients' magnitudes
  int bits;
  bool is_unsigned, has_negative_part;
} inequality;

static bool add_parts(tk_arena *arena, inequality *e, tk_expr *whole, int64_t scale, int side) {
  tk_expr *x = tk_opened(whole);
  int64_t factor;
  if (x->value.ptr && tk_bit_width(tk_type(x->value)) < e->bits)
    e->bits = tk_bit_width(tk_type(x->value));
  if (tk_is(x->op, "arith.index_cast") || tk_is(x->op, "arith.extsi") ||
      tk_is(x->op, "arith.trunci"))
    return add_parts(arena, e, tk_part(x, 0), scale, side);
  if (tk_is(x->op, "arith.addi") || tk_is(x->op, "arith.subi"))
    return add_parts(arena, e, tk_part(x, 0), scale, side) &&
           add_parts(arena, e, tk_part(x, 1), tk_is(x->op, "arith.addi") ? scale : -scale, side);
  for (int i = 0; i < 2 && tk_is(x->op, "arith.muli"); i++)
    if (tk_is_constant(tk_part(x, i)->value, &factor) && factor >= -MOST_WEIGHT &&
        factor <= MOST_WEIGHT && llabs(scale * factor) <= MOST_WEIGHT)
      return add_parts(arena, e, tk_part(x, !i), scale * factor, side);
  e->has_negative_part |= scale * side < 0;
  e->weight += llabs(scale) + !scale;
  TK_PUSH(arena, e->parts, (summand){x->axis >= 0 || !x->op.ptr ? x : whole, scale});
  return e->weight <= MOST_WEIGHT;
}

typedef struct {
  inequality e;
  bool is_strict;
  int64_t slope;  // along the key
} limit;
typedef TK_LIST(limit) limits;

// smaller <= larger, where `smaller` is first multiplied by `sign`.
static void add_limit(const tk_rewrite *w, int key, limits *all, limit l, tk_expr *const *sides,
                      int sign) {
  tk_arena *arena = w->b->arena;
  l.e.bits = MOST_BITS;
  if (!add_parts(arena, &l.e, sides[0], -sign, -1) || !add_parts(arena, &l.e, sides[1], 1, 1) ||
      l.e.bits < 2 * SPARE_BITS || (l.e.is_unsigned && l.e.has_negative_part))
    return;
  TK_EACH (part, l.e.parts) {
    if (part.x->axis == key) l.slope += part.coefficient;
    bool is_key = part.x->axis >= 0 && part.x->axes & w->m.keys;
    if (!is_key && part.x->axes & ~w->m.rows) return;
  }
  TK_PUSH(arena, *all, l);
}

static void add_limits(const tk_rewrite *w, int key, limits *all, tk_mask mask) {
  int64_t predicate = tk_integer_of(mask.condition->op, "predicate");
  if (predicate < TK_SLT) return;
  limit l = {.e.is_unsigned = predicate >= TK_ULT};
  if (l.e.is_unsigned) predicate -= TK_ULT - TK_SLT;
  bool is_less = (predicate == TK_SLT || predicate == TK_SLE) == mask.outcome;
  l.is_strict = (predicate == TK_SLT || predicate == TK_SGT) == mask.outcome;
  tk_expr *sides[] = {tk_part(mask.condition, !is_less), tk_part(mask.condition, is_less)};
  tk_expr *smaller = tk_opened(sides[0]);
  if (l.e.is_unsigned || !(tk_is(smaller->op, "math.absi") || tk_is(smaller->op, "arith.maxsi"))) {
    add_limit(w, key, all, l, sides, 1);
    return;
  }
  // A distance, |x| or max(x, y), is limited on both sides.
  sides[0] = tk_part(smaller, 0);
  add_limit(w, key, all, l, sides, 1);
  sides[0] = tk_part(smaller, smaller->operands.count - 1);
  add_limit(w, key, all, l, sides, smaller->operands.count == 1 ? -1 : 1);
}

static MlirValue is_small(tk_builder *b, const inequality *e, MlirValue x) {
  int64_t most = INT64_C(1) << (e->bits - SPARE_BITS);
  MlirValue is_above = arith_cmpi_int(b, TK_SGE, x, e->is_unsigned ? 0 : -most);
  return tk_and(b, is_above, arith_cmpi_int(b, TK_SLE, x, most));
}

// The first key if the limit's slope is positive, and else the end.
static MlirValue write_limit(tk_rewrite *w, tk_new_stage *d, limit l, int key) {
  tk_builder *b = w->b;
  MlirValue rest = arith_index(b, -l.is_strict), is_valid = {0}, one = arith_index(b, 1);
  TK_EACH (part, l.e.parts) {
    int axis = part.x->axis;
    MlirValue x;
    if (axis >= 0 && part.x->axes & w->m.keys)
      x = axis != key && part.coefficient > 0 ? index_sub(b, TK_AT(w->extents, axis), one)
                                              : arith_index(b, 0);
    else
      x = tk_convert(b, "arith.index_cast", tk_write_expr(&d->writer, part.x), b->index_type);
    is_valid = tk_and(b, is_valid, is_small(b, &l.e, axis < 0 ? x : TK_AT(w->extents, axis)));
    rest = index_add(b, rest, index_mul(b, x, arith_index(b, part.coefficient)));
  }
  MlirValue all = TK_AT(w->extents, key), zero = arith_index(b, 0);
  if (l.slope == 0) {
    MlirValue is_shut = tk_and(b, is_valid, arith_cmpi_int(b, TK_SLT, rest, 0));
    return arith_select(b, is_shut, zero, all);
  }
  if (llabs(l.slope) > 1) rest = tk_binary_int(b, "arith.floordivsi", rest, llabs(l.slope));
  MlirValue found = l.slope > 0 ? index_sub(b, zero, rest) : index_add(b, rest, one);
  return arith_select(b, is_valid, found, l.slope > 0 ? zero : all);
}

// A length that is loaded must still be there when the host runs.
static bool reads_what_changes(const tk_rewrite *w, const tk_expr *x, tk_map *seen) {
  if (tk_map_get(seen, x)) return false;
  tk_map_put(w->b->arena, seen, x, x);
  TK_EACH (part, x->operands)
    if (reads_what_changes(w, part, seen)) return true;
  if (!tk_is(x->op, "memref.load")) return false;
  MlirOperation first = TK_AT(w->m.all, 0)->stage.op;
  tk_touches touches = tk_touches_of(w->b->arena, tk_root_buffer(tk_operand(x->op, 0)));
  TK_EACH (touch, touches) {
    MlirOperation writer = tk_ancestor_in(mlirOperationGetBlock(first), touch.op);
    if (touch.writes && writer.ptr && !mlirOperationIsBeforeInBlock(writer, first)) return true;
  }
  return false;
}

void tk_write_key_limits(tk_rewrite *w, int key) {
  tk_builder *b = w->b;
  tk_key_limits *found = &w->online->limits;
  tk_masks masks = common_support(w);
  limits all = {0};
  TK_EACH (mask, masks)
    if (!reads_what_changes(w, mask.condition, &(tk_map){0})) add_limits(w, key, &all, mask);
  if (all.count == 0) return;
  tk_values outputs = {0}, values = {0};
  TK_EACH (l, all) {
    TK_PUSH(b->arena, outputs, tk_online_buffer(w, b->index_type, w->m.rows, TK_NO_PARTS));
    TK_EACH (part, l.e.parts)
      if (part.x->axis < 0) found->crooked |= part.x->axes << (w->parts.ptr != NULL);
  }
  tk_new_stage *d = tk_open_stage(w, tk_served_name(w, w->m.host->stage.name, "keys"), outputs,
                                  w->m.rows, TK_NO_PARTS, NULL);
  for (int firsts = 1; firsts >= 0; firsts--) {
    TK_EACH (l, all)
      if ((l.slope > 0) == firsts) TK_PUSH(b->arena, values, write_limit(w, d, l, key));
    if (firsts) found->firsts = values.count;
  }
  tk_close_stage(w, d, values);
  found->stage = d->op;
}
