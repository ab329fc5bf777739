// Simplifies indices by their ranges, then lets upstream fold and merge the rest.
//   tk.dim %B[0]                 =>  the first extent of the same name
//   tk.for %i in 1 { body }      =>  body
//   (8 * %o + %l) / 8            =>  %o              where %l is below 8
//   %f / %n * %n + %f % %n       =>  %f
//   %i < %n                      =>  true            inside tk.for %i in %n
//   %n                           =>  1               inside scf.if %n == 1, for an extent %n
#include "passes/analysis/extent.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/range_memo.h"
#include "passes/analysis/values.h"
#include "passes/loops/rejoin.h"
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

// A shift or a mask is a division, but stays as it is unless that comes out even. A CPU's lanes
// then need none.
static MlirValue simplify_bits(tk_builder *b, MlirOperation op) {
  bool is_mask = tk_is(op, "arith.andi");
  int64_t number;
  if (!tk_is_constant(tk_operand(op, 1), &number) || number < 1 ||
      number > (is_mask ? INT32_MAX : 30) || tk_range_of(tk_operand(op, 0)).low < 0)
    return unchanged;
  int64_t divisor = is_mask ? number + 1 : INT64_C(1) << number;
  tk_linear quotient, remainder;
  if (divisor & (divisor - 1) ||
      !tk_divide_linear(b->arena, tk_linear_of(b->arena, tk_operand(op, 0)), divisor, &quotient,
                        &remainder))
    return unchanged;
  return tk_emit_linear(b, is_mask ? remainder : quotient);
}

// k - 2 * (k / 2) is a remainder, which shows once the quotient has come out even.
static MlirValue simplify_difference(tk_builder *b, MlirOperation op) {
  tk_linear form = tk_linear_of(b->arena, tk_result(op, 0));
  int before = tk_linear_of(b->arena, tk_operand(op, 0)).terms.count;
  return form.terms.count < before ? tk_emit_linear(b, form) : unchanged;
}

static MlirValue simplify_dim(tk_builder *b, MlirOperation op) {
  tk_extent own = {0, tk_operand(op, 0), (int)tk_integer_of(op, "dimension")};
  tk_extent first = tk_extent_of_index(b->arena, tk_result(op, 0));
  if (tk_same_extent(own, first)) return unchanged;
  // A size that was given as a number is an extent, and so not negative.
  return tk_at_least_zero(b, tk_emit_extent(b, first));
}

static MlirValue simplified(tk_run *run, MlirOperation op) {
  tk_builder *b = &run->builder;
  if (tk_is(op, "arith.cmpi")) return simplify_comparison(b, op);
  if (tk_is_expectation(op) && tk_is(tk_definer(tk_operand(op, 0)), "arith.constant") &&
      !tk_is_constant_equal(tk_operand(op, 0), 0))
    return tk_operand(op, 0);
  if (tk_result_count(op) != 1 || !tk_is_index(tk_result(op, 0))) return unchanged;
  if (tk_is(op, "tk.dim")) return simplify_dim(b, op);
  if (tk_is(op, "arith.addi")) return tk_rejoin(b, tk_result(op, 0));
  if (tk_is(op, "arith.minsi") || tk_is(op, "arith.maxsi")) return simplify_extremum(op);
  if (is_quotient(op) || tk_is(op, "arith.remui") || tk_is(op, "arith.remsi"))
    return simplify_division(b, op);
  if (run->target.backend != TK_CPU) return unchanged;
  if (tk_is(op, "arith.subi")) return simplify_difference(b, op);
  if (tk_is(op, "arith.andi") || tk_is(op, "arith.shrui") || tk_is(op, "arith.shrsi"))
    return simplify_bits(b, op);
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

// Adds each index that is 1 where the condition holds.
static void find_ones(tk_builder *b, MlirValue condition, tk_values *ones) {
  MlirOperation op = tk_definer(condition);
  if (tk_is(op, "arith.andi")) {
    find_ones(b, tk_operand(op, 0), ones);
    find_ones(b, tk_operand(op, 1), ones);
  } else if (tk_is(op, "arith.cmpi") && tk_integer_of(op, "predicate") == TK_EQ &&
             tk_is_index(tk_operand(op, 0)) && tk_is_constant_equal(tk_operand(op, 1), 1)) {
    TK_PUSH(b->arena, *ones, tk_operand(op, 0));
  }
}

// `value` as it is at the cursor, given the values that `known` maps. This maps it too.
static MlirValue specialized(tk_builder *b, MlirValue value, tk_map *known) {
  MlirOperation op = tk_definer(value);
  if (tk_map_get(known, value.ptr) || !tk_host_computes(op)) return tk_mapped(known, value);
  bool changes = false;
  for (int i = 0; i < tk_operand_count(op); i++)
    changes |= !tk_same(specialized(b, tk_operand(op, i), known), tk_operand(op, i));
  if (changes)
    tk_clone(b, op, known);
  else
    tk_map_value(b, known, value, value);
  return tk_mapped(known, value);
}

// Strides and extents were computed before the branch, so its first block computes them again.
static bool specialize_branch(tk_builder *b, MlirOperation branch) {
  tk_values ones = {0};
  find_ones(b, tk_operand(branch, 0), &ones);
  if (ones.count == 0 || !tk_is_known_at_call(b->arena, tk_operand(branch, 0))) return false;
  tk_ops ops = tk_collect(b->arena, branch, NULL);
  tk_map known = {0};
  tk_move_to_start(b, tk_body(branch));
  TK_EACH (one, ones) tk_map_value(b, &known, one, arith_index(b, 1));
  bool changed = false;
  TK_EACH (op, ops)
    for (int i = 0; tk_ancestor_in(tk_body(branch), op).ptr && i < tk_operand_count(op); i++) {
      MlirValue old = tk_operand(op, i);
      if (tk_defined_inside(old, branch) || tk_same(specialized(b, old, &known), old)) continue;
      mlirOperationSetOperand(op, i, tk_mapped(&known, old));
      changed = true;
    }
  return changed;
}

static void simplify_once(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_ops loops = tk_collect_inside_out(b->arena, function, "tk.for");
  TK_EACH (loop, loops) simplify_loop(b, loop);
  tk_ops ops = tk_collect(b->arena, function, NULL);
  tk_range_memo memo;  // the rules ask only about what comes before their op
  tk_open_range_memo(&memo, b->arena);
  TK_EACH (op, ops) {
    tk_move_before(b, op);
    MlirValue simpler = simplified(run, op);
    if (simpler.ptr) tk_replace(b, op, TK_VALUES(simpler));
  }
  tk_close_range_memo();
  tk_hoist_invariants(b, function);
}

// Twice, because the rules above see that two values are equal only once upstream has merged them.
static bool simplify(tk_run *run, MlirOperation function) {
  simplify_once(run, function);
  tk_tidy(run, function);
  tk_ops branches = tk_collect(run->builder.arena, function, "scf.if");
  bool changed = false;
  TK_EACH (branch, branches) changed |= specialize_branch(&run->builder, branch);
  if (changed) tk_tidy(run, function);
  simplify_once(run, function);
  tk_tidy(run, function);
  return true;
}

const tk_pass tk_simplify_pass = {.name = "tk-simplify",
                                  .summary = "Simplify extents, indices, guards and short loops",
                                  .on_function = simplify};
