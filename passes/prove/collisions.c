#include "passes/prove/collisions.h"

#include "passes/prove/lemmas.h"
#include "passes/prove/shortcuts.h"

// A loop that is free of races only while it has no more iterations than this is a mistake.
enum { SHORT_LOOP = 64 };

static isl_set *compared_with_other(tk_prover *p, MlirOperation scope, MlirValue index,
                                    tk_int_predicate predicate) {
  isl_pw_aff *mine = tk_quantity_of(p, index)->value;
  return tk_where(p, mine, predicate, tk_other_value(p, mine, scope));
}

static isl_set *in_different_iterations(tk_prover *p, MlirOperation scope, tk_values axes) {
  isl_set *differ = p->never;
  TK_EACH (axis, axes) differ = tk_either(p, differ, compared_with_other(p, scope, axis, TK_NE));
  return differ;
}

// Block loops may stand inside a thread loop, and each block has its own shared storage.
static isl_set *in_same_block(tk_prover *p, MlirOperation loop, tk_touch one, tk_touch other) {
  isl_set *same = p->always;
  if (!tk_is_alloc_in(tk_definer(tk_root_buffer(one.memref)), "shared")) return same;
  for (MlirOperation op = one.op; op.ptr != loop.ptr; op = tk_parent(op))
    if ((tk_is_block_loop(op) || tk_kind(op) == TK_PARALLEL) && tk_contains(op, other.op))
      same = tk_both(p, same, compared_with_other(p, loop, tk_loop_index(op), TK_EQ));
  return same;
}

tk_pair tk_pair_in_loop(tk_prover *p, const tk_phases *phases, tk_place writer, tk_place other) {
  MlirOperation loop = phases->loop;
  tk_pair both = {loop, tk_arguments(p->b->arena, tk_body(loop), 0), writer, other};
  both.together = in_different_iterations(p, loop, both.axes);
  both.together = tk_both(p, both.together, in_same_block(p, loop, writer.touch, other.touch));
  both.together =
      tk_both(p, both.together, tk_unseparated(p, phases, writer.touch.op, other.touch.op));
  return both;
}

tk_pair tk_pair_in_stage(tk_prover *p, tk_touch output, tk_touch other) {
  tk_pair both = {output.op, tk_arguments(p->b->arena, tk_body(output.op), 0)};
  both.axes.count = tk_rank(output.memref);
  both.one = tk_place_of(p, output);
  both.other = tk_place_of(p, other);
  bool two_outputs = other.writes && !tk_same(other.memref, output.memref);
  both.together = two_outputs ? p->always : in_different_iterations(p, output.op, both.axes);
  return both;
}

static int view_depth(MlirValue memref) {
  return tk_is_view(tk_definer(memref)) ? 1 + view_depth(tk_operand(tk_definer(memref), 0)) : 0;
}

// Follows views only until both name one memref, and the same one in every iteration: further down,
// indices may no longer be affine.
static tk_pair in_one_memref(tk_prover *p, tk_pair both) {
  for (;;) {
    MlirValue x = both.one.touch.memref, y = both.other.touch.memref;
    // A reinterpreted view may name one element twice.
    bool settled = !tk_is_view(tk_definer(x)) ||
                   (!tk_defined_inside(x, both.scope) && tk_elements_plainly_differ(p->forms, x));
    if (tk_same(x, y) && settled) return both;
    tk_place *deeper = view_depth(x) >= view_depth(y) ? &both.one : &both.other;
    *deeper = tk_place_in_source(p, *deeper);
  }
}

static isl_set *same_element(tk_prover *p, const tk_pair *both) {
  isl_set *same = both->together;
  TK_EACH (index, both->one.indices) {
    isl_pw_aff *theirs =
        tk_other_value(p, TK_AT(both->other.indices, index_at)->value, both->scope);
    same = tk_both(p, same, tk_where(p, index->value, TK_EQ, theirs));
  }
  return same;
}

static isl_set *where_both_run(tk_prover *p, const tk_pair *both) {
  isl_set *theirs = tk_other_set(p, both->other.domain.set, both->scope);
  return tk_both(p, tk_both(p, both->one.domain.set, theirs), both->together);
}

static bool is_understood(const tk_place *place) {
  TK_EACH (index, place->indices)
    if (index->origin == TK_FROM_DATA) return false;
  return place->domain.exact;
}

isl_set *tk_colliding_calls(tk_prover *p, const tk_pair *both, bool *is_open) {
  tk_pair met = in_one_memref(p, *both);
  *is_open |= !is_understood(&met.one) || !is_understood(&met.other);
  isl_set *same = same_element(p, &met);
  if (isl_set_plain_is_empty(same) != isl_bool_false) return p->never;
  return tk_calls_with(p, tk_both(p, same, where_both_run(p, both)));
}

// An access that is out of bounds does not happen.
static isl_set *not_negative(tk_prover *p, const tk_place *place) {
  isl_set *set = p->always;
  TK_EACH (index, place->indices) set = tk_both(p, set, tk_where_int(p, index->value, TK_SGE, 0));
  return set;
}

isl_set *tk_possibly_colliding_calls(tk_prover *p, const tk_pair *both) {
  tk_pair met = in_one_memref(p, *both);
  isl_set *mine = not_negative(p, &met.one), *theirs = not_negative(p, &met.other);
  isl_set *set = tk_both(p, same_element(p, &met), where_both_run(p, &met));
  set = tk_both(p, tk_both(p, set, mine), tk_other_set(p, theirs, met.scope));
  if (tk_unrefused(p, set) == p->never) return p->never;

  tk_lemmas one = tk_lemmas_within(p, met.one.domain.set, mine);
  tk_lemmas other = tk_lemmas_within(p, met.other.domain.set, theirs);
  set = tk_both(p, tk_both(p, set, one.known), tk_other_set(p, other.known, met.scope));
  set = tk_lemmas_between(p, set, tk_both(p, mine, met.one.domain.set),
                          tk_both(p, theirs, met.other.domain.set), met.scope);
  isl_set *parts[] = {set, one.open, other.open}, *calls = p->never;
  for (int i = 0; i < TK_COUNT(parts); i++) {
    isl_set *rest = tk_unrefused(p, parts[i]);
    if (!rest) return p->always;
    if (rest != p->never) calls = tk_either(p, calls, tk_calls_with(p, parts[i]));
  }
  return calls && isl_ctx_last_error(p->isl) == isl_error_none ? calls : p->always;
}

static bool knows_when_both_run(const tk_prover *p, const tk_pair *both) {
  return p->follows_data || (both->one.domain.exact && both->other.domain.exact);
}

isl_set *tk_running_calls(tk_prover *p, const tk_pair *both) {
  if (!knows_when_both_run(p, both)) return p->always;
  isl_set *calls = tk_calls_with(p, where_both_run(p, both));
  return calls == p->never ? p->always : calls;
}

static bool are_all_bad(tk_prover *p, isl_set *calls, isl_set *bad) {
  if (!p->follows_data) return tk_implies(p, calls, bad);
  isl_set *good = tk_unrefused(p, tk_except(p, calls, bad));
  return !good || good == p->never;
}

bool tk_is_unconditional(tk_prover *p, const tk_pair *both, isl_set *bad) {
  if (are_all_bad(p, tk_running_calls(p, both), bad)) return true;
  if (!knows_when_both_run(p, both)) return false;
  isl_set *long_runs = where_both_run(p, both);
  TK_EACH (axis, both->axes) {
    isl_pw_aff *index = tk_quantity_of(p, axis)->value;
    isl_set *far = tk_where_int(p, index, TK_SGE, SHORT_LOOP);
    far = tk_both(p, long_runs, tk_either(p, far, tk_other_set(p, far, both->scope)));
    if (!tk_is_impossible(p, far)) long_runs = far;
  }
  // Where the iterations' lengths are unknown, even a long loop may touch next to nothing.
  TK_EACH (index, both->one.indices) {
    isl_set *far = tk_both(p, long_runs, tk_where_int(p, index->value, TK_SGE, SHORT_LOOP));
    if (p->follows_data && !tk_is_impossible(p, far)) long_runs = far;
  }
  isl_set *calls = tk_calls_with(p, long_runs);
  return calls != p->never && are_all_bad(p, calls, bad);
}
