// A load that fails its test reads element 0 instead, which needs no branch and leaves its stage as
// easy to schedule as it was. Any other access is skipped.
//   load %A[%i]       =>  %ok = tk.expect %i < dim(%A);  load %A[select %ok, %i, 0]
//   store %x, %A[%i]  =>  %ok = tk.expect %i < dim(%A);  if %ok { store %x, %A[%i] }
// A subview that fails moves to offset 0, or becomes empty, and --tk-skip-writes then keeps stages
// from writing through it.
#include "passes/prove/index_tests.h"

#include "passes/analysis/describe.h"
#include "passes/analysis/values.h"
#include "passes/host/host.h"
#include "passes/import/import.h"
#include "passes/prove/in_bounds.h"

// Each op of the function has its own tk.sites, so that a kernel takes one scalar for all its
// tests.
typedef struct {
  tk_builder *b;
  MlirOperation function, sites, served;
  TK_LIST(MlirAttribute) messages;
  bool has_assertions;
} tester;

static void close_sites(tester *t) {
  if (!t->sites.ptr) return;
  tk_set(t->sites, "messages",
         mlirArrayAttrGet(t->b->context, t->messages.count, t->messages.items));
  t->messages.count = 0;
}

static MlirValue expect(tester *t, MlirOperation op, MlirValue condition, const char *message) {
  tk_builder *b = t->b, before = *b;
  MlirOperation outermost = tk_ancestor_in(tk_body(t->function), op);
  if (outermost.ptr != t->served.ptr) {
    close_sites(t);
    tk_move_before(&before, t->served = outermost);
    t->sites = tk_definer(TK_VALUE(&before, tk_integer_type(b, 32), "tk.sites"));
  }
  TK_PUSH(b->arena, t->messages, tk_string_attr(b->context, message));
  return tk_expectation(b, condition, tk_result(t->sites, 0), t->messages.count - 1);
}

static const char *overrun_of(tk_arena *arena, MlirOperation op, MlirValue memref) {
  return tk_format(arena, "%s went out of bounds of %s", tk_describe_op_at(arena, op),
                   tk_describe_memref(arena, memref));
}

static bool has(tk_dimension_set set, int dimension) { return set >> dimension & 1; }

static MlirValue clamped(tk_builder *b, MlirValue ok, MlirValue index) {
  MlirValue loaded = tk_index_as_loaded(b, index);
  MlirValue chosen = arith_select(b, ok, loaded, arith_zero(b, tk_type(loaded)));
  return tk_convert(b, "arith.index_cast", chosen, b->index_type);
}

static void test_access(tester *t, tk_doubts doubts) {
  tk_builder *b = t->b;
  MlirOperation op = doubts.op;
  tk_access access = tk_access_of(op);
  // Those of a pipeline or a matrix unit are the compiler's own, and cannot stand in a branch.
  if (tk_is(op, "tk.load_matrix") || tk_enclosing(op, "tk.fetch").ptr) return;
  MlirValue all_ok = {0};
  tk_move_before(b, op);
  for (int d = 0; d < tk_rank(access.memref); d++) {
    if (!has(doubts.open, d)) continue;
    const char *message = overrun_of(b->arena, op, access.memref);
    message = tk_format(b->arena, "%s in dimension %d", message, d);
    MlirValue ok = expect(t, op, tk_index_fits(b, op, d), message);
    int at = access.first_index + d;
    if (doubts.open & ~doubts.safe_at_zero)
      all_ok = tk_and(b, all_ok, ok);
    else
      mlirOperationSetOperand(op, at, clamped(b, ok, tk_operand(op, at)));
  }
  if (all_ok.ptr) scf_guard(b, op, all_ok);
}

// The operand that holds a subview's offset or size in a dimension; 0 if that is static.
static int operand_of(tk_arena *arena, MlirOperation subview, bool is_size, int dimension) {
  int at = 1;
  for (int part = 0; part <= is_size; part++) {
    tk_integers numbers = tk_integers_of(arena, subview, part ? "static_sizes" : "static_offsets");
    TK_EACH (number, numbers) {
      if (part == is_size && number_at == dimension) return number == TK_DYNAMIC ? at : 0;
      at += number == TK_DYNAMIC;
    }
  }
  return 0;
}

// The operands that bring the view within its source if they are 0; empty if there are none such.
static tk_integers remedies(tk_arena *arena, tk_doubts doubts, bool *empties) {
  tk_integers found = {0};
  if (!tk_is(doubts.op, "memref.subview")) return found;
  for (int d = 0; d < tk_rank(tk_operand(doubts.op, 0)); d++) {
    if (!has(doubts.open, d)) continue;
    int offset = has(doubts.safe_at_zero, d) ? operand_of(arena, doubts.op, false, d) : 0;
    int at = offset ? offset : operand_of(arena, doubts.op, true, d);
    if (!at) return (tk_integers){0};
    *empties |= !offset;
    TK_PUSH(arena, found, at);
  }
  return found;
}

static void assert_on_host(tester *t, MlirValue condition, const char *message) {
  cf_assert(t->b, condition, message);
  t->has_assertions = true;
}

static void test_view(tester *t, tk_doubts doubts) {
  tk_builder *b = t->b;
  MlirOperation op = doubts.op;
  tk_touches touches = tk_touches_of(b->arena, tk_result(op, 0));
  bool is_accessed = false, serves_stage = false, empties = false;
  TK_EACH (touch, touches) {
    MlirOperation stage =
        tk_is(touch.op, "tk.compute") ? touch.op : tk_enclosing(touch.op, "tk.compute");
    serves_stage |= stage.ptr && !tk_contains(stage, op);
    is_accessed |= !tk_is(touch.op, "tk.call");  // the runtime checks what a callback gets
  }
  if (!is_accessed) return;
  tk_move_before(b, op);
  MlirValue fits = tk_view_fits(b, op), source = tk_operand(op, 0);
  tk_integers operands = remedies(b->arena, doubts, &empties);
  // The host may need the view's extents, and could not compute them from a tk.expect.
  bool is_on_host = tk_may_run_on_host(op) && tk_is_known_at_call(b->arena, fits) &&
                    (tk_parent(op).ptr == t->function.ptr || tk_holds_launch(tk_parent(op)));
  if (is_on_host) {
    assert_on_host(t, fits, overrun_of(b->arena, op, source));
    return;
  }
  if (serves_stage && operands.count == 0) {
    assert_on_host(t, fits,
                   tk_format(b->arena, "a view went out of bounds of %s",
                             tk_describe_memref(b->arena, source)));
    return;
  }
  MlirValue ok = expect(t, op, fits, overrun_of(b->arena, op, source));
  TK_EACH (at, operands)
    mlirOperationSetOperand(op, (int)at,
                            arith_select(b, ok, tk_operand(op, (int)at), arith_index(b, 0)));
  TK_EACH (touch, touches)
    if (tk_access_of(touch.op).memref.ptr && (touch.writes || empties || operands.count == 0))
      scf_guard(b, touch.op, ok);
}

static void test_outputs(tester *t, tk_doubts doubts) {
  tk_builder *b = t->b;
  tk_stage stage = tk_stage_of(b->arena, doubts.op);
  MlirValue equal = {0};
  tk_move_before(b, doubts.op);
  for (int d = 0; d < stage.spatial_count; d++) {
    MlirValue wanted = tk_dim(b, TK_AT(stage.outputs, 0), d);
    for (int i = 1; has(doubts.open, d) && i < stage.outputs.count; i++) {
      MlirValue own = tk_dim(b, TK_AT(stage.outputs, i), d);
      equal = tk_and(b, equal, arith_cmpi(b, TK_EQ, own, wanted));
    }
  }
  assert_on_host(
      t, equal,
      tk_format(b->arena, "%s needs outputs of one shape", tk_describe_op(b->arena, doubts.op)));
}

void tk_test_indices(tk_builder *b, MlirOperation function, tk_doubt_list all) {
  tester t = {b, function};
  TK_EACH (doubts, all)
    (tk_is(doubts.op, "tk.compute") ? test_outputs
     : tk_is_view(doubts.op)        ? test_view
                                    : test_access)(&t, doubts);
  close_sites(&t);
  if (!t.has_assertions) return;
  tk_lower_assertions(b, function);
  tk_name_stages(b, function);
}
