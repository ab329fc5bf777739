// A variant takes along the tests that lead to it, from which passes learn its extents. Marks stand
// for what is left out, so that the tests stay as they are:
//   f { if a { A } else { if b { B } else { C } } }
//     =>  f { if a { <variant 0> } else { if b { <variant 1> } else { C } } }
//         f { if a { A } else { <elsewhere> } }
//         f { if a { <elsewhere> } else { if b { B } else { <elsewhere> } } }
// Back in its place, a variant can reach no <elsewhere>. So each test around one gives way to its
// other branch.
#include "compiler/groups/variants.h"

#include "passes/analysis/values.h"
#include "passes/gpu/align_accesses.h"
#include "passes/gpu/shadows.h"

#define ELSEWHERE "<elsewhere>"

// Fewer ops are lowered sooner than a job is set up. Each variant takes a walk over the function.
enum { LEAST_OPS = 100, MOST_VARIANTS = 64 };

typedef struct {
  tk_builder b;
  MlirOperation function;
  tk_ops variants;
  int ops_left;  // in the function's nests
} splitter;

static const char *variant_mark(tk_arena *arena, int number) {
  return tk_format(arena, "<variant %d>", number);
}

static void emit_mark(tk_builder *b, const char *text) {
  MlirValue never = arith_int(b, b->bool_type, 0);
  cf_assert(b, never, text);
}

static bool is_branch(MlirOperation op) { return tk_is(op, "scf.if") && !tk_result_count(op); }

// Passes add their own conditions to a shortcut's test, by what its first branch holds. So that
// branch stays with the test, and the other can count on nothing.
static bool is_fixed_branch(MlirOperation op) { return is_branch(op) && !tk_has(op, TK_SHORTCUT); }

static int ops_in_nests(tk_arena *arena, MlirBlock block) {
  int count = 0;
  TK_EACH_OP (op, block)
    if (is_branch(op))
      count += ops_in_nests(arena, tk_block(op, 0)) + ops_in_nests(arena, tk_block(op, 1));
    else if (tk_region_count(op))
      count += tk_collect(arena, op, NULL).count;
  return count;
}

// --- Splitting -----------------------------------------------------------------------------------

typedef struct {
  tk_builder b;
  MlirBlock leaf;
  tk_ops pending;
  tk_map needed;  // ops outside the leaf, whose results it or its tests use
  tk_map values;
} extractor;

static void need(extractor *x, MlirValue value) {
  MlirOperation op = tk_definer(value);
  if (!op.ptr || mlirOperationGetBlock(op).ptr == x->leaf.ptr || tk_map_get(&x->needed, op.ptr))
    return;
  tk_map_put(x->b.arena, &x->needed, op.ptr, op.ptr);
  TK_PUSH(x->b.arena, x->pending, op);
}

static void need_inputs(extractor *x, MlirOperation op) {
  tk_values inputs = tk_inputs(x->b.arena, op);
  TK_EACH (input, inputs) need(x, input);
}

// False unless all can be computed again from the parameters.
static bool find_needed(extractor *x) {
  TK_EACH_OP (op, x->leaf) need_inputs(x, op);
  for (MlirOperation op = mlirBlockGetParentOperation(x->leaf); is_branch(op); op = tk_parent(op))
    if (is_fixed_branch(op)) need(x, tk_operand(op, 0));
  TK_EACH (op, x->pending) {
    if (!tk_has_no_effects(op)) return false;
    need_inputs(x, op);
  }
  return true;
}

// Copies the way from the function's start into `block`, and leaves the cursor there.
static void copy_way_to(extractor *x, MlirBlock block) {
  MlirOperation branch = mlirBlockGetParentOperation(block);
  if (!is_branch(branch)) return;
  MlirBlock outer = mlirOperationGetBlock(branch);
  copy_way_to(x, outer);
  for (MlirOperation op = tk_first(outer); op.ptr != branch.ptr; op = tk_next(op))
    if (tk_map_get(&x->needed, op.ptr)) tk_clone(&x->b, op, &x->values);
  if (!is_fixed_branch(branch)) return;
  x->b.loc = tk_loc(branch);
  MlirOperation copy = scf_if(&x->b, tk_mapped(&x->values, tk_operand(branch, 0)), (tk_types){0});
  scf_else(&x->b, copy);
  int side = block.ptr != tk_body(branch).ptr;
  tk_move_to_end(&x->b, tk_block(copy, !side));
  emit_mark(&x->b, ELSEWHERE);
  tk_move_to_end(&x->b, tk_block(copy, side));
}

static MlirOperation open_copy(extractor *x, MlirOperation function) {
  tk_builder *b = &x->b;
  tk_move_before(b, function);
  tk_values parameters = tk_arguments(b->arena, tk_body(function), 0);
  MlirBlock body = tk_new_block(b, tk_types_of(b, parameters));
  MlirOperation copy = func_func(b, "", tk_types_of(b, parameters), body);
  for (intptr_t i = 0; i < mlirOperationGetNumAttributes(function); i++) {
    MlirNamedAttribute named = mlirOperationGetAttribute(function, i);
    mlirOperationSetAttributeByName(copy, mlirIdentifierStr(named.name), named.attribute);
  }
  mlirOperationRemoveFromParent(copy);
  TK_EACH (parameter, parameters) {
    MlirValue own = tk_argument(body, parameter_at);
    mlirBlockArgumentSetLocation(own, mlirValueGetLocation(parameter));
    tk_map_value(b, &x->values, parameter, own);
  }
  tk_move_to_end(b, body);
  tk_move_before(b, TK_OP(b, "func.return"));
  return copy;
}

// The last one that is large enough stays, so that the function's own job has work too.
static void extract(splitter *s, MlirBlock leaf) {
  tk_arena *arena = s->b.arena;
  int size = ops_in_nests(arena, leaf);
  extractor x = {s->b, leaf};
  if (size < LEAST_OPS || s->ops_left - size < LEAST_OPS || s->variants.count == MOST_VARIANTS ||
      !find_needed(&x))
    return;
  MlirOperation variant = open_copy(&x, s->function);
  copy_way_to(&x, leaf);
  tk_clone_block(&x.b, leaf, &x.values);

  tk_ops ops = {0};
  TK_EACH_OP (op, leaf) TK_PUSH(arena, ops, op);
  tk_move_before(&s->b, TK_AT(ops, ops.count - 1));
  for (int i = ops.count - 2; i >= 0; i--) tk_erase(&s->b, TK_AT(ops, i));
  emit_mark(&s->b, variant_mark(arena, s->variants.count));
  TK_PUSH(arena, s->variants, variant);
  s->ops_left -= size;
}

// What stands behind a test of alignments stays with it, and so gets fewer copies.
static void split_branches(splitter *s, MlirBlock block) {
  TK_EACH_OP (op, block) {
    if (tk_may_shadow(s->b.arena, op)) continue;
    for (int side = !is_fixed_branch(op); is_branch(op) && side < 2; side++) {
      MlirBlock inner = tk_block(op, side);
      bool is_leaf = inner.ptr;
      TK_EACH_OP (inside, inner) is_leaf &= !is_fixed_branch(inside);
      (is_leaf ? extract : split_branches)(s, inner);
    }
  }
}

tk_ops tk_split_variants(tk_arena *arena, MlirOperation function) {
  splitter s = {tk_builder_open(arena, function), function,
                .ops_left = ops_in_nests(arena, tk_body(function))};
  split_branches(&s, tk_body(function));
  if (s.variants.count) tk_erase_dead(&s.b, function);
  return s.variants;
}

// --- Joining -------------------------------------------------------------------------------------

static bool is_elsewhere(MlirOperation op) {
  return tk_is(op, "cf.assert") && tk_equal(tk_string_of(op, "msg"), ELSEWHERE);
}

static void drop_tests(tk_builder *b, MlirOperation variant) {
  for (MlirOperation mark; (mark = tk_find(variant, is_elsewhere)).ptr;) {
    MlirOperation branch = tk_parent(mark);
    if (!is_branch(branch)) {
      mlirOperationDestroy(mark);
      continue;
    }
    MlirBlock other = tk_block(branch, mlirOperationGetBlock(mark).ptr == tk_body(branch).ptr);
    tk_move_before(b, branch);
    if (other.ptr) tk_take_block(b, other);
    tk_erase(b, branch);
  }
}

bool tk_join_variants(tk_arena *arena, MlirOperation function, tk_ops variants) {
  tk_ops assertions = tk_collect(arena, function, "cf.assert"), marks = {0};
  for (int i = 0; i < variants.count; i++) {
    const char *text = variant_mark(arena, i);
    TK_PUSH(arena, marks, (MlirOperation){0});  // if passes have found that no call reaches it
    TK_EACH (assertion, assertions) {
      if (!tk_equal(tk_string_of(assertion, "msg"), text)) continue;
      if (TK_AT(marks, i).ptr) return false;
      TK_AT(marks, i) = assertion;
    }
  }
  tk_builder b = tk_builder_open(arena, function);
  TK_EACH (mark, marks) {
    if (!mark.ptr) continue;
    MlirBlock body = tk_body(TK_AT(variants, mark_at));
    drop_tests(&b, TK_AT(variants, mark_at));
    for (int i = 0; i < tk_argument_count(body); i++)
      mlirValueReplaceAllUsesOfWith(tk_argument(body, i), tk_argument(tk_body(function), i));
    tk_move_before(&b, mark);
    tk_take_block(&b, body);
    tk_erase(&b, mark);
  }
  return true;
}
