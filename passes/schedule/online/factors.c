// Takes each term that waits apart, into a weight, factors that do not wait, and factors that are
// the same for all keys. The correction follows from that:
//   exp(k * (x - new)) = exp(k * (x - old)) * exp(k * (old - new))
#include "passes/schedule/online/members.h"

#include <math.h>

static bool is_of_row(const tk_members *m, const tk_expr *x) { return !(x->axes & ~m->rows); }

// Whether the operand can stay in the sum, or else leave it.
static bool is_plain(const tk_members *m, const tk_expr *x) { return !x->waits || is_of_row(m, x); }

static bool find_step(const tk_members *m, tk_expr *x, tk_factor_step *step) {
  *step = (tk_factor_step){x};
  if (tk_is_float_cast(x) || tk_is(x->op, "arith.negf")) return true;
  int other = 1;
  if (tk_is_choice(x)) {
    step->next = tk_is_this_number(tk_part(x, 1), 0) ? 2 : 1;
    if (!tk_is_this_number(tk_part(x, 3 - step->next), 0)) return false;
    // What a branch skips may be out of bounds, so that cannot be put off.
    if (tk_is(x->op, "scf.if") && tk_part(x, 0)->waits && tk_part(x, step->next)->is_guarded)
      return false;
    other = 0;
  } else if (tk_is(x->op, "arith.mulf")) {
    const tk_expr *left = tk_part(x, 0), *right = tk_part(x, 1);
    bool goes_right = !is_plain(m, right) || (is_plain(m, left) && left->waits);
    step->next = goes_right, other = !goes_right;
  } else if (!tk_is(x->op, "arith.divf")) {
    return false;
  }
  step->is_put_off = tk_part(x, other)->waits;
  return is_plain(m, tk_part(x, other)) && !(step->is_put_off && tk_part(x, other)->is_guarded);
}

tk_masks tk_masks_of_steps(tk_arena *arena, const tk_member *member) {
  tk_masks masks = {0};
  TK_EACH (step, member->steps)
    if (tk_is_choice(step.at) && !step.is_put_off)
      TK_PUSH(arena, masks, (tk_mask){tk_part(step.at, 0), step.next == 1});
  return masks;
}

bool tk_has_mask(tk_masks masks, tk_mask mask) {
  TK_EACH (known, masks)
    if (known.outcome == mask.outcome && tk_same_expr(known.condition, mask.condition)) return true;
  return false;
}

static tk_expr *before_widening(tk_expr *x) {
  while (tk_is(tk_opened(x)->op, "arith.extf")) x = tk_part(tk_opened(x), 0);
  return x;
}

// Whether `x` is what the maximum is taken of, wherever the masks let it count.
static bool is_score(tk_expr *x, tk_expr *of_maximum, tk_masks masks) {
  if (tk_same_expr(before_widening(x), before_widening(of_maximum))) return true;
  tk_expr *choice = tk_opened(before_widening(of_maximum));
  for (int side = 1; side <= 2 && tk_is_choice(choice); side++)
    if (tk_is_this_number(tk_part(choice, 3 - side), -INFINITY) &&
        tk_has_mask(masks, (tk_mask){tk_part(choice, 0), side == 1}))
      return is_score(x, tk_part(choice, side), masks);
  return false;
}

// Follows an exponent that is a positive multiple of the score, plus something of the row.
static tk_expr *find_score(const tk_members *m, tk_expr *x, const tk_member *top, tk_masks masks,
                           tk_factor_steps *scales) {
  while (!is_score(x, top->term, masks)) {
    x = tk_opened(x);
    bool is_fma = tk_is(x->op, "math.fma"), multiplies = is_fma || tk_is(x->op, "arith.mulf");
    bool scales_it = multiplies || tk_is(x->op, "arith.divf");
    bool commutes = multiplies || tk_is(x->op, "arith.addf");
    if (!scales_it && !commutes && !tk_is(x->op, "arith.subf") && !tk_is_float_cast(x)) return NULL;
    int next = commutes && is_of_row(m, tk_part(x, 0));
    TK_EACH (part, x->operands)
      if (part_at != next && (!is_of_row(m, part) || part->is_guarded)) return NULL;
    double number;
    if (scales_it &&
        (tk_part(x, !next)->waits || (tk_is_number(tk_part(x, !next), &number) && !(number > 0))))
      return NULL;
    if (scales_it) TK_PUSH(m->arena, *scales, (tk_factor_step){x, next});
    x = tk_part(x, next);
  }
  return x;
}

static bool reads_result(const tk_expr *x, const tk_member *member, tk_map *seen, tk_arena *arena) {
  if (!x->waits || tk_map_get(seen, x)) return false;
  tk_map_put(arena, seen, x, x);
  if (x->through) return reads_result(x->through, member, seen, arena);
  TK_EACH (part, x->operands)
    if (tk_same(part->value, TK_AT(member->stage.outputs, 0)) ||
        reads_result(part, member, seen, arena))
      return true;
  return false;
}

static bool are_same_scales(tk_factor_steps x, tk_factor_steps y) {
  bool same = x.count == y.count;
  for (int i = 0; same && i < x.count; i++) {
    tk_factor_step p = TK_AT(x, i), q = TK_AT(y, i);
    same = tk_is(p.at->op, "arith.divf") == tk_is(q.at->op, "arith.divf") &&
           tk_same_expr(tk_part(p.at, !p.next), tk_part(q.at, !q.next));
  }
  return same;
}

// Any other shift than the maximum of the scores themselves could overflow on the way.
static bool find_weight(tk_members *m, tk_member *sum) {
  tk_masks masks = tk_masks_of_steps(m->arena, sum);
  TK_EACH (top, m->all) {
    tk_factor_steps scales = {0};
    if (top->stage.reduction != TK_REDUCE_MAX || top->term->waits ||
        !reads_result(sum->base, top, &(tk_map){0}, m->arena))
      continue;
    sum->score = find_score(m, tk_part(sum->base, 0), top, masks, &scales);
    if (!sum->score) continue;
    if (!m->top) m->top = top, m->weight = sum->base, m->scales = scales;
    return (m->top == top && tk_is(m->weight->op, tk_name(sum->base->op)) &&
            are_same_scales(m->scales, scales)) ||
           tk_give_up(m, sum->stage.op, "has other weights than an earlier sum");
  }
  return tk_give_up(m, sum->stage.op, "shifts an exponent by something other than its maximum");
}

static bool factor_term(tk_members *m, tk_member *sum) {
  MlirOperation op = sum->stage.op;
  if (sum->stage.reduction != TK_REDUCE_ADD || !mlirTypeIsAFloat(tk_type(sum->term->value)))
    return tk_give_up(m, op, "needs the result of another reduction, and is no sum of floats");
  bool is_narrow = false;
  for (sum->base = sum->term; sum->base->waits;) {
    tk_expr *x = sum->base = tk_opened(sum->base);
    if (!x->waits) break;
    if (tk_is(x->op, "math.exp") || tk_is(x->op, "math.exp2")) return find_weight(m, sum);
    tk_factor_step step;
    if (is_of_row(m, x) || !find_step(m, x, &step))
      return tk_give_up(m, op, "uses another reduction's result other than as a factor or a shift");
    TK_PUSH(m->arena, sum->steps, step);
    is_narrow |= tk_bit_width(tk_type(x->value)) < 32;
    sum->base = tk_part(x, step.next);
  }
  return !is_narrow || tk_give_up(m, op, "rounds terms that only their divisor keeps in range");
}

static bool tests_top(const tk_members *m, const tk_member *member) {
  const tk_expr *test = tk_opened(member->term);
  return m->top && member != m->host && member->stage.reduction == TK_REDUCE_AND &&
         tk_is(test->op, "arith.cmpf") && tk_integer_of(test->op, "predicate") == TK_OEQ &&
         tk_is_this_number(tk_part(test, 1), -INFINITY) &&
         is_score(tk_part(test, 0), m->top->term, (tk_masks){0});
}

bool tk_factor_terms(tk_members *m) {
  TK_EACH (member, m->all)
    if (member->term->waits && !factor_term(m, member)) return false;
  TK_EACH (member, m->all) {
    member->tests_top = tests_top(m, member);
    tk_masks masks = tk_masks_of_steps(m->arena, member);
    TK_EACH (mask, masks)
      if (mask.condition->axes & ~(m->rows | m->keys))
        return tk_give_up(m, member->stage.op, "masks its weights differently along a row");
  }
  return true;
}
