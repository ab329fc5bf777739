// Simplifies indices by their ranges, then lets upstream fold and merge the rest.
//   tk.dim %B[0]                 =>  the first extent of the same name
//   tk.for %i in 1 { body }      =>  body
//   (8 * %o + %l) / 8            =>  %o              where %l is below 8
//   %f / %n * %n + %f % %n       =>  %f
//   %i < %n                      =>  true            inside tk.for %i in %n
#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/passes.h"

static const MlirValue unchanged = {0};

// Whether `form` >= 0. Besides its constant range, a loop's index is known to be below its extent.
static bool is_never_negative(tk_arena *arena, tk_linear form) {
  if (tk_range_of_linear(form).low >= 0) return true;
  TK_EACH (term, form.terms) {
    MlirOperation loop = tk_argument_owner(term.value);
    if (term.coefficient > 0 || !tk_is(loop, "tk.for") || tk_operand_count(loop) == 0) continue;
    tk_linear last = tk_linear_of(arena, tk_operand(loop, 0));
    last.constant--;
    tk_linear rest = tk_linear_without(arena, form, term.value);
    if (tk_range_of_linear(tk_linear_add(arena, rest, term.coefficient, last)).low >= 0)
      return true;
  }
  return false;
}

static MlirValue simplify_comparison(tk_builder *b, MlirOperation op) {
  tk_linear form;
  if (!tk_inequality_of(b->arena, tk_result(op, 0), &form)) return unchanged;
  if (is_never_negative(b->arena, form)) return arith_int(b, b->bool_type, 1);
  return tk_range_of_linear(form).high < 0 ? arith_int(b, b->bool_type, 0) : unchanged;
}

static MlirValue simplify_extremum(MlirOperation op) {
  MlirValue x = tk_operand(op, 0), y = tk_operand(op, 1);
  tk_range of_x = tk_range_of(x), of_y = tk_range_of(y);
  if (of_x.high <= of_y.low) return tk_is(op, "arith.minsi") ? x : y;
  if (of_y.high <= of_x.low) return tk_is(op, "arith.minsi") ? y : x;
  return unchanged;
}

static bool is_quotient(MlirOperation op) {
  return tk_is(op, "arith.divui") || tk_is(op, "arith.divsi") || tk_is(op, "arith.floordivsi");
}

static MlirValue simplify_division(tk_builder *b, MlirOperation op) {
  MlirValue x = tk_operand(op, 0), y = tk_operand(op, 1);
  if (tk_range_of(x).low < 0 || tk_range_of(y).low < 0) return unchanged;
  int64_t divisor;
  tk_linear quotient, remainder;
  if (tk_is_constant(y, &divisor) && divisor > 0 &&
      tk_divide_linear(b->arena, tk_linear_of(b->arena, x), divisor, &quotient, &remainder))
    return tk_emit_linear(b, is_quotient(op) ? quotient : remainder);
  if (tk_is(op, "arith.divui") || tk_is(op, "arith.remui")) return unchanged;
  return is_quotient(op) ? index_div(b, x, y) : index_rem(b, x, y);
}

static bool is_quotient_of(MlirValue value, MlirValue whole, MlirValue divisor) {
  MlirOperation op = tk_definer(value);
  return tk_is(op, "arith.divui") && tk_same(tk_operand(op, 0), whole) &&
         tk_same(tk_operand(op, 1), divisor);
}

// Whether `term` is scale * (whole / divisor * divisor).
static bool is_rounded_down(tk_linear_term term, int64_t scale, MlirValue whole,
                            MlirValue divisor) {
  int64_t constant;
  if (tk_is_constant(divisor, &constant))
    return term.coefficient == tk_saturating_mul(scale, constant) &&
           is_quotient_of(term.value, whole, divisor);
  MlirOperation product = tk_definer(term.value);
  if (term.coefficient != scale || !tk_is(product, "arith.muli")) return false;
  int side = tk_same(tk_operand(product, 0), divisor) ? 0 : 1;
  return tk_same(tk_operand(product, side), divisor) &&
         is_quotient_of(tk_operand(product, 1 - side), whole, divisor);
}

// This undoes a fusion of loops where a flat index puts their parts together again.
static MlirValue simplify_sum(tk_builder *b, MlirOperation op) {
  tk_arena *arena = b->arena;
  tk_linear form = tk_linear_of(arena, tk_result(op, 0));
  TK_EACH (part, form.terms) {
    MlirOperation remainder = tk_definer(part.value);
    if (!tk_is(remainder, "arith.remui")) continue;
    MlirValue whole = tk_operand(remainder, 0);
    TK_EACH (other, form.terms) {
      if (!is_rounded_down(other, part.coefficient, whole, tk_operand(remainder, 1))) continue;
      tk_linear rest =
          tk_linear_without(arena, tk_linear_without(arena, form, part.value), other.value);
      return tk_emit_linear(
          b, tk_linear_add(arena, rest, part.coefficient, tk_linear_of(arena, whole)));
    }
  }
  return unchanged;
}

static MlirValue simplify_dim(tk_builder *b, MlirOperation op) {
  tk_extent own = {0, tk_operand(op, 0), (int)tk_integer_of(op, "dimension")};
  tk_extent first = tk_extent_of_index(b->arena, tk_result(op, 0));
  if (tk_same_extent(own, first)) return unchanged;
  // A size that was given as a number is an extent, and so not negative.
  return tk_at_least_zero(b, tk_emit_extent(b, first));
}

static MlirValue simplified(tk_builder *b, MlirOperation op) {
  if (tk_is(op, "arith.cmpi")) return simplify_comparison(b, op);
  if (tk_is_expectation(op) && tk_is(tk_definer(tk_operand(op, 0)), "arith.constant") &&
      !tk_is_constant_equal(tk_operand(op, 0), 0))
    return tk_operand(op, 0);
  if (tk_result_count(op) != 1 || !tk_is_index(tk_result(op, 0))) return unchanged;
  if (tk_is(op, "tk.dim")) return simplify_dim(b, op);
  if (tk_is(op, "arith.addi")) return simplify_sum(b, op);
  if (tk_is(op, "arith.minsi") || tk_is(op, "arith.maxsi")) return simplify_extremum(op);
  if (is_quotient(op) || tk_is(op, "arith.remui") || tk_is(op, "arith.remsi"))
    return simplify_division(b, op);
  return unchanged;
}

// A bound loop stays, however short: it says who runs its body.
static void simplify_loop(tk_builder *b, MlirOperation loop) {
  tk_move_before(b, loop);
  if (tk_operand_count(loop)) tk_set_loop_extent(b, loop, tk_operand(loop, 0));
  int64_t trips = tk_static_trips(loop);
  if (trips == 1 && !tk_is_concurrent_loop(loop)) {
    mlirValueReplaceAllUsesOfWith(tk_loop_index(loop), arith_index(b, 0));
    tk_take_block(b, tk_body(loop));
    tk_erase(b, loop);
  } else if (trips == 0) {
    tk_erase(b, loop);
  }
}

static void simplify_once(tk_builder *b, MlirOperation function) {
  tk_ops loops = tk_collect_inside_out(b->arena, function, "tk.for");
  TK_EACH (loop, loops) simplify_loop(b, loop);
  tk_ops ops = tk_collect(b->arena, function, NULL);
  TK_EACH (op, ops) {
    tk_move_before(b, op);
    MlirValue simpler = simplified(b, op);
    if (simpler.ptr) tk_replace(b, op, TK_VALUES(simpler));
  }
  tk_hoist_invariants(b, function);
}

// Twice, because the rules above see that two values are equal only once upstream has merged them.
static bool simplify(tk_run *run, MlirOperation function) {
  simplify_once(&run->builder, function);
  if (!tk_run_passes(run, function, "canonicalize,cse")) return false;
  simplify_once(&run->builder, function);
  return tk_run_passes(run, function, "canonicalize,cse");
}

const tk_pass tk_simplify_pass = {.name = "tk-simplify",
                                  .summary = "Simplify extents, indices, guards and short loops",
                                  .on_function = simplify};
