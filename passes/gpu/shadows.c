// A nest behind a shortcut sees only the calls that fail the shortcut's test:
//   if alignment(%A) >= 16 && %k % 8 == 0 && ceil(%m / 64) * ceil(%n / 128) >= 33 { by TMA }
//   else if %m * %n < 1000000 { small tiles } else { large tiles }
// A million results are 122 tiles or more. So a call with %A aligned and %k a multiple of 8 never
// gets to the large tiles, and they need no copy for such calls.
#include "passes/gpu/shadows.h"

#include "dialect/host.h"
#include "passes/analysis/values.h"
#include "passes/gpu/align_accesses.h"

enum { HUGE_EXTENT = 1 << 30, MOST_FACTORS = 16, FUEL = 400 };

// The product of the factors, times `scale`.
typedef struct {
  tk_values factors;
  double scale;
} monomial;

typedef struct {
  const tk_multiples *multiples;
  tk_alignments buffers;
  TK_LIST(monomial) at_least_one;
  int fuel;
} facts;

// With `rounds_up`, ceil(x / c) counts as x / c, and so the result may be less than `value`.
static void multiply_by(tk_arena *arena, monomial *m, MlirValue value, bool rounds_up) {
  MlirOperation op = m->factors.count < MOST_FACTORS ? tk_definer(value) : (MlirOperation){0};
  int64_t constant;
  if (tk_is_constant(value, &constant)) {
    m->scale *= (double)constant;
  } else if (tk_is(op, "arith.muli")) {
    for (int i = 0; i < 2; i++) multiply_by(arena, m, tk_operand(op, i), rounds_up);
  } else if (rounds_up && tk_is(op, "arith.divui") &&
             tk_is_constant(tk_operand(op, 1), &constant) && constant > 0 &&
             tk_is(tk_definer(tk_operand(op, 0)), "arith.addi") &&
             tk_is_constant_equal(tk_operand(tk_definer(tk_operand(op, 0)), 1), constant - 1)) {
    m->scale /= (double)constant;
    multiply_by(arena, m, tk_operand(tk_definer(tk_operand(op, 0)), 0), rounds_up);
  } else {
    TK_PUSH(arena, m->factors, value);
  }
}

static int occurrences(tk_values values, MlirValue value) {
  int count = 0;
  TK_EACH (other, values) count += tk_same(other, value);
  return count;
}

static bool is_at_least(const facts *f, MlirValue value, int64_t least) {
  monomial m = {.scale = 1};
  multiply_by(f->multiples->arena, &m, value, true);
  TK_EACH (known, f->at_least_one) {
    bool is_same = known.factors.count == m.factors.count;
    TK_EACH (factor, m.factors)
      is_same &= occurrences(known.factors, factor) == occurrences(m.factors, factor);
    if (is_same && m.scale / known.scale >= (double)least) return true;
  }
  return false;
}

static bool is_alignment(MlirValue value) {
  return tk_is(tk_definer(value), "tk.call") &&
         tk_action_of(tk_definer(value)) == TK_HOST_ALIGNMENT;
}

static bool is_aligned(const facts *f, MlirValue buffer, int64_t bytes) {
  TK_EACH (known, f->buffers)
    if (tk_same(known.value, buffer) && known.coefficient >= bytes) return true;
  return false;
}

// An extent or a count, perhaps less one. A stride that may be negative is none.
static bool is_size(tk_arena *arena, MlirValue value) {
  tk_linear form = tk_linear_of(arena, value);
  bool is = form.constant >= -1;
  TK_EACH (term, form.terms) is &= term.coefficient > 0 && tk_is_natural(term.value);
  return is;
}

static bool follows(facts *f, MlirValue condition) {
  tk_arena *arena = f->multiples->arena;
  MlirOperation op = tk_definer(condition);
  int64_t constant, mask;
  if (--f->fuel <= 0) return false;
  if (tk_is_constant(condition, &constant)) return constant;
  if (tk_is(op, "arith.andi"))
    return follows(f, tk_operand(op, 0)) && follows(f, tk_operand(op, 1));
  if (tk_is(op, "arith.ori")) return follows(f, tk_operand(op, 0)) || follows(f, tk_operand(op, 1));
  if (!tk_is(op, "arith.cmpi") || !tk_is_index(tk_operand(op, 0)) ||
      !tk_is_constant(tk_operand(op, 1), &constant))
    return false;
  MlirValue value = tk_operand(op, 0);
  MlirOperation source = tk_definer(value);
  switch (tk_integer_of(op, "predicate")) {
  case TK_EQ:
    return constant == 0 && tk_is(source, "arith.andi") &&
           tk_is_constant(tk_operand(source, 1), &mask) && mask > 0 && mask < HUGE_EXTENT &&
           !(mask & (mask + 1)) &&
           tk_is_multiple(f->multiples, tk_linear_of(arena, tk_operand(source, 0)), mask + 1);
  case TK_SGE:
    return is_alignment(value)
               ? is_aligned(f, tk_operand(source, 0), constant)
               : is_at_least(f, value, constant) || (constant == 1 && is_size(arena, value));
  case TK_ULT:
  case TK_ULE: return constant >= HUGE_EXTENT && is_size(arena, value);
  default: return false;
  }
}

// That a variant's test, `value < below`, has failed.
static void learn_from(facts *f, MlirOperation test) {
  int64_t below;
  if (!tk_is(test, "arith.cmpi") || tk_integer_of(test, "predicate") != TK_SLT ||
      !tk_is_constant(tk_operand(test, 1), &below) || below < 1)
    return;
  monomial m = {.scale = 1 / (double)below};
  multiply_by(f->multiples->arena, &m, tk_operand(test, 0), false);
  if (m.scale > 0) TK_PUSH(f->multiples->arena, f->at_least_one, m);
}

bool tk_may_shadow(tk_arena *arena, MlirOperation branch) {
  tk_values sources =
      tk_has(branch, TK_SHORTCUT) ? tk_sources(arena, tk_operand(branch, 0)) : TK_NO_VALUES;
  TK_EACH (source, sources)
    if (is_alignment(source)) return true;
  return false;
}

bool tk_is_shadowed(const tk_multiples *multiples, tk_alignments buffers, MlirOperation nest) {
  facts f = {multiples, buffers};
  for (MlirOperation inner = nest; tk_is(tk_parent(inner), "scf.if"); inner = tk_parent(inner)) {
    MlirOperation branch = tk_parent(inner);
    if (mlirOperationGetBlock(inner).ptr == tk_body(branch).ptr) continue;
    f.fuel = FUEL;
    if (tk_may_shadow(multiples->arena, branch) && follows(&f, tk_operand(branch, 0))) return true;
    learn_from(&f, tk_definer(tk_operand(branch, 0)));
  }
  return false;
}
