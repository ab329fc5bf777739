// Takes the masks of a pipeline's copies out of its main loop, without a second copy of that loop.
// They all pass until the depth's tail is fetched. So the iterations before that run as one phase,
// and each of the few others as a phase of its own. With %t below 32:
//   for %k in %n { await; fetch { if 32 * %k + %t < %K { copy } }; work }
//     =>  %whole = min(%K / 32, %n)
//         for %phase in %n - %whole + 1 {
//           %end = %whole + %phase;  %first = %phase == 0 ? 0 : %end - 1
//           %mask = 32 * %first + %t < %K
//           for %k from %first below %end { await; fetch { if %mask { copy } }; work } }
// The phases are the same for all of a block's threads, since those meet in the loop.
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/gpu/block.h"
#include "passes/passes.h"
#include "passes/tiles/main_loops.h"

enum {
  LEAST_MASKS = 3,  // fewer cost the loop less than the phases cost the compiler
  WIDEST_SPREAD = 1 << 20,
};

// A mask passes in every thread while `room` - `step` * iteration >= 0.
typedef struct {
  tk_linear room;
  int64_t step;
} limit;
typedef TK_LIST(limit) limits;

static bool find_limit(tk_arena *arena, MlirOperation loop, MlirOperation test, limit *found) {
  tk_block_shape block = tk_block_of(tk_enclosing(loop, "gpu.func"));
  tk_linear margin;
  if (!tk_inequality_of(arena, tk_result(test, 0), &margin)) return false;
  *found = (limit){{.constant = margin.constant}, -tk_coefficient(margin, tk_loop_index(loop))};
  if (found->step <= 0) return false;
  margin = tk_linear_without(arena, margin, tk_loop_index(loop));
  TK_EACH (term, margin.terms) {
    if (tk_defined_inside(term.value, loop)) return false;
    if (tk_is_uniform(arena, term.value, block)) {
      TK_PUSH(arena, found->room.terms, term);
      continue;
    }
    int64_t least = tk_range_of_linear((tk_linear){{&term, 1, 0}}).low;
    if (least < -WIDEST_SPREAD || least > WIDEST_SPREAD) return false;
    found->room.constant += least;
  }
  return true;
}

// Of those that differ by a constant, the tightest decides.
static void add_limit(tk_arena *arena, limits *all, limit one) {
  TK_EACH (other, *all) {
    tk_linear difference = tk_linear_add(arena, one.room, -1, other.room);
    if (other.step != one.step || difference.terms.count) continue;
    if (difference.constant < 0) TK_AT(*all, other_at) = one;
    return;
  }
  TK_PUSH(arena, *all, one);
}

static MlirValue whole_iterations(tk_builder *b, limits all, MlirValue count) {
  TK_EACH (one, all) {
    one.room.constant += one.step;
    MlirValue room = tk_at_least_zero(b, tk_emit_linear(b, one.room));
    count = index_min(b, count, index_div(b, room, arith_index(b, one.step)));
  }
  return count;
}

static void run_in_phases(tk_builder *b, MlirOperation loop, limits all, tk_ops tests) {
  tk_move_before(b, loop);
  MlirValue zero = arith_index(b, 0), one = arith_index(b, 1);
  MlirValue count = tk_at_least_zero(b, tk_operand(loop, 1));
  MlirValue whole = whole_iterations(b, all, count);
  MlirValue last = index_add(b, count, one);
  MlirValue end = tk_loop_index(scf_for(b, whole, last, one, TK_NO_VALUES));
  MlirValue is_first = arith_cmpi(b, TK_EQ, end, whole);
  MlirValue previous = tk_at_least_zero(b, index_sub(b, end, one));
  MlirValue first = arith_select(b, is_first, zero, previous);
  tk_map map = {0};
  tk_map_value(b, &map, tk_loop_index(loop), first);
  TK_EACH (test, tests)
    mlirValueReplaceAllUsesOfWith(tk_result(test, 0),
                                  tk_recompute(b, tk_result(test, 0), loop, &map));
  tk_take(b, loop);
  mlirOperationSetOperand(loop, 0, first);
  mlirOperationSetOperand(loop, 1, end);
}

// The test must be made of the loop's index and of what is known before the loop.
static bool is_arithmetic(tk_arena *arena, MlirValue value, MlirOperation loop) {
  if (!tk_defined_inside(value, loop) || tk_same(value, tk_loop_index(loop))) return true;
  MlirOperation op = tk_definer(value);
  if (!op.ptr || !tk_host_computes(op)) return false;
  for (int i = 0; i < tk_operand_count(op); i++)
    if (!is_arithmetic(arena, tk_operand(op, i), loop)) return false;
  return true;
}

static void hoist_from(tk_builder *b, MlirOperation loop) {
  if (tk_result_count(loop) || !tk_is_index(tk_loop_index(loop)) ||
      !tk_is_constant_equal(tk_operand(loop, 0), 0) ||
      !tk_is_constant_equal(tk_operand(loop, 2), 1))
    return;
  tk_ops candidates = tk_collect(b->arena, loop, "arith.cmpi"), tests = {0};
  limits all = {0};
  TK_EACH (test, candidates) {
    limit one;
    bool guards_fetch = tk_enclosing(test, "tk.fetch").ptr;
    tk_ops users = tk_users(b->arena, tk_result(test, 0));
    TK_EACH (user, users) guards_fetch |= tk_enclosing(user, "tk.fetch").ptr != NULL;
    if (!guards_fetch || !find_limit(b->arena, loop, test, &one) ||
        !is_arithmetic(b->arena, tk_result(test, 0), loop))
      continue;
    add_limit(b->arena, &all, one);
    TK_PUSH(b->arena, tests, test);
  }
  if (tests.count >= LEAST_MASKS) run_in_phases(b, loop, all, tests);
}

static bool hoist_masks(tk_run *run, MlirOperation kernel) {
  if (run->target.backend == TK_CPU) return true;
  tk_ops loops = tk_open_main_loops(&run->builder, kernel);
  TK_EACH (loop, loops) hoist_from(&run->builder, loop);
  return true;
}

const tk_pass tk_hoist_masks_pass = {
    .name = "tk-hoist-masks",
    .summary = "Compute the masks of a pipeline's copies outside its main loop",
    .on_kernel = hoist_masks};
