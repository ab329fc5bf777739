// The quotient and the remainder may stand at any depth of a sum of products. So the index is cut
// into pieces, each a linear form times some factors:
//   ((m * A + f / B) * B + f % B) * C  =  (m * A + f / B) [B, C]  +  (f % B) [C]
// The two match if the quotient's factors are the remainder's and the divisor's. That leaves
//   (m * A) [B, C]  +  f [C]
#include "passes/loops/rejoin.h"

#include "passes/analysis/linear.h"

enum { FUEL = 64 };

typedef struct {
  int64_t constant;
  tk_values factors;
} product;

typedef struct {
  tk_linear form;
  tk_values factors;
} piece;
typedef TK_LIST(piece) pieces;

static bool has_division(MlirValue value, int *fuel) {
  MlirOperation op = tk_definer(value);
  if (tk_is(op, "arith.divui") || tk_is(op, "arith.remui")) return true;
  if (--*fuel < 0 || !(tk_is(op, "arith.addi") || tk_is(op, "arith.muli"))) return false;
  return has_division(tk_operand(op, 0), fuel) || has_division(tk_operand(op, 1), fuel);
}

static product times(tk_builder *b, product p, MlirValue factor, int *fuel) {
  MlirOperation op = tk_definer(factor);
  int64_t constant;
  if (tk_is_constant(factor, &constant))
    p.constant = (int64_t)((uint64_t)p.constant * (uint64_t)constant);
  else if (tk_is(op, "arith.muli") && --*fuel > 0)
    p = times(b, times(b, p, tk_operand(op, 0), fuel), tk_operand(op, 1), fuel);
  else
    p.factors = tk_join(b, p.factors, TK_VALUES(factor));
  return p;
}

static void cut(tk_builder *b, pieces *all, MlirValue index, product scale, int *fuel) {
  tk_linear form = tk_linear_of(b->arena, index);
  form = tk_linear_add(b->arena, (tk_linear){0}, scale.constant, form);
  piece own = {{.constant = form.constant}, scale.factors};
  TK_EACH (term, form.terms) {
    MlirOperation op = tk_definer(term.value);
    if (!tk_is(op, "arith.muli") || --*fuel < 0 || !has_division(term.value, &(int){FUEL})) {
      TK_PUSH(b->arena, own.form.terms, term);
      continue;
    }
    // Horner's form has the index on the left. An extent, on the right, may be a quotient too.
    int side = !has_division(tk_operand(op, 0), &(int){FUEL});
    product outer = {term.coefficient, scale.factors};
    cut(b, all, tk_operand(op, side), times(b, outer, tk_operand(op, 1 - side), fuel), fuel);
  }
  TK_PUSH(b->arena, *all, own);
}

// A loop's extent is max(n, 0) where a buffer's is n. They are equal in a loop that runs.
static int occurrences(tk_values factors, MlirValue factor) {
  int count = 0;
  TK_EACH (other, factors) count += tk_same(tk_unclamped(other), tk_unclamped(factor));
  return count;
}

static bool are_equal(product p, product q) {
  TK_EACH (factor, p.factors)
    if (occurrences(p.factors, factor) != occurrences(q.factors, factor)) return false;
  return p.constant == q.constant && p.factors.count == q.factors.count;
}

// Takes out the quotient that belongs to `remainder`, if it is there with this scale.
static bool take_quotient(tk_builder *b, pieces all, MlirOperation remainder, product scale) {
  TK_EACH (p, all)
    TK_EACH (term, p.form.terms) {
      MlirOperation op = tk_definer(term.value);
      if (!tk_is(op, "arith.divui") || !tk_same(tk_operand(op, 0), tk_operand(remainder, 0)) ||
          !tk_same(tk_operand(op, 1), tk_operand(remainder, 1)) ||
          !are_equal((product){term.coefficient, p.factors}, scale))
        continue;
      TK_AT(all, p_at).form = tk_linear_without(b->arena, p.form, term.value);
      return true;
    }
  return false;
}

static bool rejoin_one(tk_builder *b, pieces all) {
  TK_EACH (p, all)
    TK_EACH (term, p.form.terms) {
      MlirOperation op = tk_definer(term.value);
      if (!tk_is(op, "arith.remui")) continue;
      product scale = {term.coefficient, p.factors};
      if (!take_quotient(b, all, op, times(b, scale, tk_operand(op, 1), &(int){FUEL}))) continue;
      tk_linear rest = tk_linear_without(b->arena, TK_AT(all, p_at).form, term.value);
      TK_AT(all, p_at).form = tk_linear_add(b->arena, rest, term.coefficient,
                                            tk_linear_of(b->arena, tk_operand(op, 0)));
      return true;
    }
  return false;
}

MlirValue tk_rejoin(tk_builder *b, MlirValue index) {
  if (!has_division(index, &(int){FUEL})) return (MlirValue){0};
  pieces all = {0};
  cut(b, &all, index, (product){1}, &(int){FUEL});
  if (!rejoin_one(b, all)) return (MlirValue){0};
  while (rejoin_one(b, all)) continue;
  MlirValue sum = arith_index(b, 0);
  TK_EACH (p, all) {
    MlirValue part = tk_emit_linear(b, p.form);
    TK_EACH (factor, p.factors) part = index_mul(b, part, factor);
    sum = index_add(b, sum, part);
  }
  return sum;
}
