// Takes guards out of hot loops.
//   A serial loop that is all guard stops early instead:
//     for %i in 64 { if %o + %i < %n {...} }      =>  for %i in min(64, %n - %o) {...}
//   A tile, which is vectorized and unrolled loops, gets a copy for when it is clear of every edge:
//     for %o in %m { tile { if 8 * %o + %l < %n } }  =>  for %o in %n / 8 { tile }; the rest as
//     before
// An edge is a comparison, or the min or max that clamps a vector's index. Where the loop around
// the tile cannot be cut so, an scf.if chooses between the copies.
#include "base/integers.h"
#include "passes/analysis/values.h"
#include "passes/loops/guards.h"
#include "passes/loops/strip_mine.h"
#include "passes/passes.h"

enum { MAX_NESTED_COPIES = 3, WIDEST_HALO = 16 };
enum { SHORT_ROW = 4, LARGEST_UNROLLED_ROW = 4096 };  // in tiles, and in ops

// Marks edges while the pass runs, and survives copying. It holds the outcome in the clear.
#define USUAL "usual"
// Likewise marks a tail's loop that runs once at most.
#define ONCE "once"

// An edge, and a form that is >= 0 when it has its usual outcome throughout its tile.
typedef struct {
  MlirOperation op;
  bool usual;
  tk_linear margin;
} edge;
typedef TK_LIST(edge) edges;

// if (a && b)  =>  if (a) if (b), so that each guard has one condition.
static void separate_conditions(tk_builder *b, MlirOperation guard) {
  MlirOperation both = tk_definer(tk_operand(guard, 0));
  if (!tk_is(both, "arith.andi")) return;
  tk_move_before(b, guard);
  MlirOperation outer = scf_if(b, tk_operand(both, 0), (tk_types){0});
  tk_take(b, guard);
  mlirOperationSetOperand(guard, 0, tk_operand(both, 1));
  separate_conditions(b, outer);
  separate_conditions(b, guard);
}

// --- Finding edges -------------------------------------------------------------------------------

static bool is_clamp(MlirOperation op) {
  return (tk_is(op, "arith.minsi") || tk_is(op, "arith.maxsi")) && tk_is_index(tk_result(op, 0));
}

// A form that is >= 0 if the comparison is true, or the clamp gives its first operand.
static bool form_of(tk_arena *arena, MlirOperation op, tk_linear *form) {
  if (!is_clamp(op))
    return tk_is(op, "arith.cmpi") && tk_inequality_of(arena, tk_result(op, 0), form);
  int larger = tk_is(op, "arith.minsi");
  *form = tk_linear_add(arena, tk_linear_of(arena, tk_operand(op, larger)), -1,
                        tk_linear_of(arena, tk_operand(op, !larger)));
  return true;
}

static tk_linear negated(tk_arena *arena, tk_linear form) {
  return tk_linear_add(arena, (tk_linear){.constant = -1}, -1, form);
}

static int64_t slope_along(tk_linear form, tk_loop_kind kind) {
  TK_EACH (term, form.terms)
    if (tk_kind(tk_argument_owner(term.value)) == kind) return term.coefficient;
  return 0;
}

// Most indices lie above a small number, and below an extent.
static bool is_usually_true(tk_arena *arena, tk_linear form) {
  int64_t slope = slope_along(form, TK_VECTORIZE);
  bool rises = (slope ? slope : slope_along(form, TK_UNROLL)) > 0;
  if (!rises) form = negated(arena, form);
  bool is_start = form.constant >= -WIDEST_HALO;
  TK_EACH (term, form.terms) is_start &= term.coefficient > 0;
  return is_start == rises;
}

static bool is_guard_condition(tk_arena *arena, MlirOperation op) {
  tk_ops users = tk_users(arena, tk_result(op, 0));
  TK_EACH (user, users)
    if (tk_is_plain_if(user)) return true;
  return false;
}

static bool is_tile_loop(MlirOperation op) {
  return tk_kind(op) == TK_VECTORIZE || tk_kind(op) == TK_UNROLL;
}

// Whether the op varies within a tile, and its worst case can be computed in `block`.
static bool is_edge_in(tk_arena *arena, MlirBlock block, MlirOperation op, edge *found) {
  tk_linear form;
  if (!form_of(arena, op, &form) || tk_has(op, TK_SETTLED) ||
      (is_clamp(op) && !slope_along(form, TK_VECTORIZE)))
    return false;
  *found = (edge){op, is_guard_condition(arena, op) || is_usually_true(arena, form)};
  if (!found->usual) form = negated(arena, form);
  found->margin.constant = form.constant;
  TK_EACH (term, form.terms) {
    MlirOperation holder = mlirBlockGetParentOperation(tk_defining_block(term.value));
    if (!tk_ancestor_in(block, holder).ptr)
      TK_PUSH(arena, found->margin.terms, term);
    else if (!is_tile_loop(tk_argument_owner(term.value)))
      return false;
    else if (term.coefficient < 0)
      found->margin.constant += term.coefficient * (tk_static_trips(holder) - 1);
  }
  return found->margin.terms.count < form.terms.count;
}

// Those in `first` and the ops after it.
static edges find_edges(tk_arena *arena, MlirOperation first) {
  edges found = {0};
  edge one;
  for (MlirOperation outer = first; outer.ptr; outer = tk_next(outer)) {
    tk_ops ops = tk_collect(arena, outer, NULL);
    TK_EACH (op, ops)
      if (is_edge_in(arena, mlirOperationGetBlock(outer), op, &one)) TK_PUSH(arena, found, one);
  }
  return found;
}

// --- Copying -------------------------------------------------------------------------------------

static void take_usual_outcome(tk_builder *b, MlirOperation op) {
  bool usual = tk_integer_of(op, USUAL);
  tk_ops users = tk_users(b->arena, tk_result(op, 0));
  TK_EACH (user, users)
    if (usual && tk_is_plain_if(user)) tk_drop_guard(b, user);
  tk_move_before(b, op);
  MlirValue outcome = is_clamp(op) ? tk_operand(op, !usual) : arith_int(b, b->bool_type, usual);
  tk_replace(b, op, TK_VALUES(outcome));
}

// `copy` holds a copy of each edge: there they go, and here they stay for good.
static void settle(tk_builder *b, edges found, MlirOperation copy) {
  TK_EACH (e, found) {
    tk_unset(e.op, USUAL);
    tk_set(e.op, TK_SETTLED, mlirUnitAttrGet(b->context));
  }
  tk_ops ops = tk_collect(b->arena, copy, NULL), marked = {0};
  TK_EACH (op, ops)
    if (tk_has(op, USUAL)) TK_PUSH(b->arena, marked, op);
  TK_EACH (op, marked) take_usual_outcome(b, op);
}

static MlirOperation peel(tk_builder *b, MlirOperation loop, edges found) {
  tk_move_before(b, loop);
  MlirValue extent = tk_at_least_zero(b, tk_loop_extent(b, loop)), whole = extent;
  bool leaves_one = true;
  TK_EACH (e, found) {
    leaves_one = leaves_one && tk_ends_after_one_more(b->arena, loop, e.margin);
    if (!tk_is_invariant(e.margin, loop)) {
      whole = index_min(b, whole, tk_iterations_within(b, loop, e.margin));
      continue;
    }
    MlirValue holds = tk_margin_holds(b, e.margin);
    whole = arith_select(b, holds, whole, arith_index(b, 0));
  }
  tk_map map = {0};
  MlirOperation hot = tk_clone(b, loop, &map);
  tk_set_loop_extent(b, hot, whole);
  tk_set_loop_extent(b, loop, index_sub(b, extent, whole));
  if (leaves_one) tk_set(loop, ONCE, mlirUnitAttrGet(b->context));
  tk_move_to_start(b, tk_body(loop));
  MlirValue index = tk_binary(b, "arith.addi", whole, tk_loop_index(loop));
  mlirValueReplaceAllUsesExcept(tk_loop_index(loop), index, 1,
                                (MlirOperation[]){tk_definer(index)});
  settle(b, found, hot);
  return hot;
}

// The first op from `first` on before which every margin can be computed.
static MlirOperation after_definitions(MlirOperation first, edges found) {
  TK_EACH (e, found)
    TK_EACH (term, e.margin.terms) {
      MlirOperation op = tk_definer(term.value);
      if (op.ptr && mlirOperationGetBlock(op).ptr == mlirOperationGetBlock(first).ptr &&
          !mlirOperationIsBeforeInBlock(op, first))
        first = tk_next(op);
    }
  return first;
}

static void choose_by_branch(tk_builder *b, MlirOperation first, edges found) {
  MlirOperation terminator = mlirBlockGetTerminator(mlirOperationGetBlock(first));
  tk_move_before(b, after_definitions(first, found));
  MlirValue whole = {0};
  TK_EACH (e, found) whole = tk_and(b, whole, tk_margin_holds(b, e.margin));
  MlirOperation branch = scf_if(b, whole, (tk_types){0});
  scf_else(b, branch);
  while (tk_next(branch).ptr != terminator.ptr) tk_take(b, tk_next(branch));
  tk_map map = {0};
  tk_move_to_end(b, tk_body(branch));
  tk_clone_block(b, tk_block(branch, 1), &map);
  settle(b, found, branch);
}

// --- Choosing where ------------------------------------------------------------------------------

static bool is_kernel_structure(MlirOperation op) {
  return tk_is_concurrent_loop(op) || tk_needs_block(op);
}

static bool can_copy(MlirBlock block) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  MlirOperation owner = mlirBlockGetParentOperation(block);
  if (tk_is(owner, "func.func") || (terminator.ptr && tk_operand_count(terminator))) return false;
  TK_EACH_OP (op, block)
    if (tk_find(op, is_kernel_structure).ptr) return false;
  return true;
}

static bool can_peel(tk_arena *arena, MlirOperation loop, edges found) {
  bool falls = false;
  TK_EACH (e, found) {
    if (!tk_is_invariant(e.margin, loop) && !tk_falls_with(arena, e.margin, loop)) return false;
    falls |= !tk_is_invariant(e.margin, loop);
  }
  return falls && tk_kind(loop) == TK_SERIAL;
}

// One choice further in serves these edges and more, and so makes fewer copies.
static bool is_better_inside(tk_arena *arena, MlirBlock block, edges found) {
  MlirOperation inner = tk_sole_effect(block);
  return (tk_kind(inner) == TK_SERIAL || tk_is_plain_if(inner)) &&
         find_edges(arena, tk_first(tk_body(inner))).count > found.count;
}

static bool is_serial_loop(MlirOperation op) { return tk_kind(op) == TK_SERIAL; }

// A loop with no edge in it is not worth copying. So if no edge stands in a serial loop, only what
// follows the last such loop is.
static MlirOperation first_to_copy(MlirBlock block, edges found) {
  MlirOperation first = tk_first(block);
  TK_EACH (e, found)
    if (tk_ancestor_in(block, tk_find_around(e.op, is_serial_loop)).ptr) return first;
  TK_EACH_OP (op, block)
    if (tk_find(op, is_serial_loop).ptr) first = tk_next(op);
  return first;
}

static bool holds_tile(MlirOperation loop) {
  bool found = false;
  TK_EACH_OP (op, tk_body(loop)) {
    if (tk_find(op, is_serial_loop).ptr) return false;
    found |= tk_kind(op) == TK_UNROLL;
  }
  return found;
}

// A hot loop that has no edge would be copied for nothing, if the loops further in can choose
// for themselves.
static bool spares_hot_loop(tk_arena *arena, MlirBlock block, edges found) {
  TK_EACH (e, found)
    if (!tk_ancestor_in(block, tk_find_around(e.op, is_serial_loop)).ptr) return false;
  tk_ops loops = tk_collect(arena, mlirBlockGetParentOperation(block), "tk.for");
  TK_EACH (loop, loops) {
    bool is_spared = is_serial_loop(loop) && tk_ancestor_in(block, loop).ptr && holds_tile(loop);
    TK_EACH (e, found) is_spared &= !tk_contains(loop, e.op);
    if (is_spared) return true;
  }
  return false;
}

static void visit_op(tk_builder *b, MlirOperation op, int copies);

static void visit_ops(tk_builder *b, MlirBlock block, int copies) {
  TK_EACH_OP (op, block) visit_op(b, op, copies);
}

static void visit_block(tk_builder *b, MlirBlock block, int copies) {
  MlirOperation owner = mlirBlockGetParentOperation(block);
  edges found = can_copy(block) ? find_edges(b->arena, tk_first(block)) : (edges){0};
  MlirOperation first = first_to_copy(block, found);
  if (found.count && first.ptr != tk_first(block).ptr) found = find_edges(b->arena, first);
  if (found.count == 0 || is_better_inside(b->arena, block, found) ||
      spares_hot_loop(b->arena, block, found)) {
    visit_ops(b, block, copies);
    return;
  }
  TK_EACH (e, found) tk_set(e.op, USUAL, tk_i64_attr(b->context, e.usual));
  if (first.ptr == tk_first(block).ptr && can_peel(b->arena, owner, found))
    visit_ops(b, tk_body(peel(b, owner, found)), copies + 1);
  else
    choose_by_branch(b, first, found);
  visit_ops(b, block, copies + 1);
}

static void visit_op(tk_builder *b, MlirOperation op, int copies) {
  if (copies == MAX_NESTED_COPIES || tk_kind(op) == TK_VECTORIZE) return;
  for (int region = 0; region < tk_region_count(op); region++)
    if (tk_block(op, region).ptr) visit_block(b, tk_block(op, region), copies);
}

// --- Edges that cost a CPU nothing ---------------------------------------------------------------

static int64_t unrolled_size(tk_arena *arena, MlirOperation loop) {
  int64_t size = 0;
  tk_ops ops = tk_collect(arena, loop, NULL);
  TK_EACH (op, ops) {
    int64_t copies = 1;
    for (MlirOperation outer = tk_parent(op); outer.ptr != loop.ptr; outer = tk_parent(outer))
      if (tk_kind(outer) == TK_UNROLL) copies = tk_saturating_mul(copies, tk_static_trips(outer));
    size = tk_saturating_add(size, copies);
  }
  return tk_saturating_mul(size, tk_static_trips(loop));
}

// Most tiles of a short, padded row touch one of its ends. Unrolled, each has constant masks.
static void unroll_short_row(tk_arena *arena, MlirOperation loop) {
  int64_t trips = tk_kind(loop) == TK_SERIAL ? tk_static_trips(loop) : 0;
  if (trips < 2 || trips > SHORT_ROW || tk_find_around(loop, is_tile_loop).ptr ||
      !can_copy(tk_body(loop)))
    return;
  edges found = find_edges(arena, tk_first(tk_body(loop)));
  bool is_padded = false;
  TK_EACH (e, found) {
    tk_linear form;
    is_padded |= e.margin.terms.count == 1 && tk_coefficient(e.margin, tk_loop_index(loop)) > 0 &&
                 form_of(arena, e.op, &form) && slope_along(form, TK_VECTORIZE);
  }
  if (is_padded && unrolled_size(arena, loop) <= LARGEST_UNROLLED_ROW) tk_set_kind(loop, TK_UNROLL);
}

// A test of a tile's own indices alone becomes a constant. One such as 8 * %o + %l < 64 has the
// same outcome in all lanes.
static void settle_free_edge(tk_builder *b, MlirOperation test) {
  tk_linear form;
  if (!tk_inequality_of(b->arena, tk_result(test, 0), &form)) return;
  bool is_constant = true;
  TK_EACH (term, form.terms) is_constant &= is_tile_loop(tk_argument_owner(term.value));
  if (is_constant) tk_set(test, TK_SETTLED, mlirUnitAttrGet(b->context));
  TK_EACH (term, form.terms) {
    MlirOperation lanes = tk_argument_owner(term.value);
    if (is_constant || !tk_is_vectorized_loop(lanes)) continue;
    tk_linear first = tk_linear_without(b->arena, form, term.value);
    if (!tk_stays_in_period(first, 0, term.coefficient * (tk_static_trips(lanes) - 1))) continue;
    tk_move_before(b, test);
    tk_replace(b, test, TK_VALUES(tk_margin_holds(b, first)));
    return;
  }
}

static void settle_free_edges(tk_builder *b, MlirOperation function) {
  tk_ops loops = tk_collect_inside_out(b->arena, function, "tk.for");
  TK_EACH (loop, loops) unroll_short_row(b->arena, loop);
  tk_ops tests = tk_collect(b->arena, function, "arith.cmpi");
  TK_EACH (test, tests) settle_free_edge(b, test);
}

// Its masks are then the same for each row, and LLVM prepares no loop.
static void replace_by_branch(tk_builder *b, MlirOperation loop) {
  tk_move_before(b, loop);
  mlirValueReplaceAllUsesOfWith(tk_loop_index(loop), arith_index(b, 0));
  scf_if(b, arith_cmpi_int(b, TK_SGT, tk_loop_extent(b, loop), 0), (tk_types){0});
  tk_take_block(b, tk_body(loop));
  tk_erase(b, loop);
}

static bool peel_tails(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_strip_mine(run, function, TK_VECTORIZE);
  tk_strip_mine(run, function, TK_UNROLL);
  tk_hoist_invariants(b, function);
  tk_ops guards = tk_collect(b->arena, function, "scf.if");
  TK_EACH (guard, guards)
    if (tk_is_plain_if(guard)) separate_conditions(b, guard);
  tk_ops loops = tk_collect_inside_out(b->arena, function, "tk.for");
  TK_EACH (loop, loops) tk_stop_early(b, loop);
  tk_erase_dead(b, function);
  if (run->target.backend == TK_CPU) settle_free_edges(b, function);
  visit_op(b, function, 0);
  tk_ops ops = tk_collect_inside_out(b->arena, function, NULL);
  TK_EACH (op, ops) {
    bool is_branch = tk_has(op, ONCE) && run->target.backend == TK_CPU;
    tk_unset(op, TK_SETTLED);
    tk_unset(op, ONCE);
    if (is_branch) replace_by_branch(b, op);
  }
  tk_erase_dead(b, function);
  return true;
}

const tk_pass tk_peel_tails_pass = {.name = "tk-peel-tails",
                                    .summary = "Take the tails' guards out of hot loops",
                                    .on_function = peel_tails};
