// Sees that no result depends on the order of the iterations of a loop or a stage. It would if two
// of them touch one element, and one writes it. Where that happens only for some extents or
// scalars, the function starts by refusing just those calls. Where it is not known, the loop runs
// in order.
//   tk.for %i in %n parallel { A[%i + 1] = A[%i] }       =>  error
//   tk.for %i in %n parallel { A[%i + %shift] = A[%i] }  =>  cf.assert shift == 0 or |shift| >= n
//   tk.for %i in %n parallel { A[I[%i]] = B[%i] }        =>  a serial loop, and a warning
#include "passes/analysis/describe.h"
#include "passes/import/sizes.h"
#include "passes/passes.h"
#include "passes/prove/collisions.h"
#include "passes/prove/formula.h"
#include "passes/prove/in_order.h"
#include "passes/prove/overruns.h"
#include "passes/prove/shortcuts.h"

// Two accesses that the first reading neither keeps apart nor shows to collide.
typedef struct {
  tk_touch one, other;
} doubt;

typedef struct {
  tk_prover *p;
  MlirOperation scope;
  TK_LIST(doubt) doubts;
  doubt current;     // the pair that isl is working on
  bool is_too_hard;  // it gave up on that
} subject;

static const char *describe_scope(tk_arena *arena, MlirOperation scope) {
  return tk_is(scope, "tk.compute") ? tk_describe_op(arena, scope)
                                    : tk_format(arena, "the %s loop", tk_kind_name(tk_kind(scope)));
}

static const char *buffer_of(tk_arena *arena, tk_touch touch) {
  return tk_describe_memref(arena, tk_root_buffer(touch.memref));
}

static bool refuse_calls(tk_prover *p, const tk_pair *both, isl_set *bad, const char *problem) {
  tk_arena *arena = p->b->arena;
  if (tk_is_refused(p, bad)) return true;
  isl_set *running = tk_running_calls(p, both);
  if (!tk_check_limit(p, both->scope)) return false;
  const char *message =
      tk_format(arena, "%s at %s %s, %s", describe_scope(arena, both->scope),
                tk_line_of(arena, both->scope), problem, tk_spell_when(p, bad, running));
  return tk_refuse_calls(p, both->scope, bad, message);
}

// `problem` is said of the scope, and `note`, which may be NULL, of the second access.
static bool refuse(tk_prover *p, const tk_pair *both, isl_set *bad, const char *problem,
                   const char *note) {
  if (!tk_is_unconditional(p, both, bad)) return refuse_calls(p, both, bad, problem);
  const char *scope = describe_scope(p->b->arena, both->scope);
  if (!note) return tk_error(both->scope, "%s %s", scope, problem);
  return tk_error_with_note(both->scope, both->other.touch.op, note, "%s %s", scope, problem);
}

static isl_set *sure_collisions(subject *s, const tk_pair *both, bool is_open) {
  isl_set *bad = tk_colliding_calls(s->p, both, &is_open);
  if (is_open && !tk_has(s->scope, TK_NO_RACES))
    TK_PUSH(s->p->b->arena, s->doubts, (doubt){both->one.touch, both->other.touch});
  return bad;
}

// --- Loops ---------------------------------------------------------------------------------------

static bool is_private(MlirValue buffer, MlirOperation loop) {
  MlirOperation alloc = tk_definer(buffer);
  if (tk_is_thread_loop(loop) && tk_is_alloc_in(alloc, "shared")) return false;
  if (tk_defined_inside(buffer, loop)) return true;
  return tk_kind(loop) != TK_VECTORIZE && alloc.ptr && tk_has(alloc, "space");
}

static bool is_atomic(tk_touch touch) { return tk_is_atomic(touch.op); }

// Where each iteration has a row or column of its own.
static bool keep_to_own_slice(tk_prover *p, const tk_place *one, const tk_place *other,
                              MlirOperation loop) {
  MlirValue memref = one->touch.memref;
  if (!tk_same(memref, other->touch.memref) || tk_defined_inside(memref, loop) ||
      !tk_elements_plainly_differ(p->forms, memref))
    return false;
  const tk_quantity *loop_index = tk_quantity_of(p, tk_loop_index(loop));
  TK_EACH (index, one->indices)
    if (index == loop_index && other->indices.items[index_at] == loop_index) return true;
  return false;
}

static tk_phases sure_phases(tk_arena *arena, MlirOperation loop, doubt d) {
  return tk_is_thread_loop(loop) ? tk_sure_phases(arena, loop, d.one.op, d.other.op)
                                 : (tk_phases){loop};
}

static bool prove_pair(subject *s, const tk_phases *phases, tk_place writer, tk_place other) {
  tk_prover *p = s->p;
  tk_arena *arena = p->b->arena;
  MlirOperation loop = s->scope;
  s->current = (doubt){writer.touch, other.touch};
  if (keep_to_own_slice(p, &writer, &other, loop)) return true;
  tk_pair both = tk_pair_in_loop(p, phases, writer, other);
  tk_phases sure =
      phases->barriers ? sure_phases(arena, loop, (doubt){writer.touch, other.touch}) : *phases;
  isl_set *bad = sure_collisions(s, &both, sure.is_irregular || sure.barriers < phases->barriers);
  if (bad == p->never) return true;

  const char *verb = other.touch.writes ? "writes" : "reads";
  const char *problem = tk_format(
      arena, "has a race on %s: in one iteration %s writes an element that %s %s in another",
      buffer_of(arena, writer.touch), tk_describe_op_at(arena, writer.touch.op),
      tk_describe_op_at(arena, other.touch.op), verb);
  return refuse(p, &both, bad, problem, tk_format(arena, "the other iteration %s it here", verb));
}

typedef TK_LIST(tk_place) places;

static bool prove_buffer(subject *s, const tk_phases *phases, places all) {
  TK_EACH (writer, all) {
    if (!writer.touch.writes) continue;
    TK_EACH (other, all) {
      if ((other.touch.writes && other_at < writer_at) ||
          (is_atomic(writer.touch) && is_atomic(other.touch)))
        continue;
      if (!prove_pair(s, phases, writer, other) || !tk_check_limit(s->p, s->scope)) return false;
    }
  }
  return true;
}

// Of a lone store to places that each iteration loads, nothing could be found but a doubt.
static bool is_vouched_scatter(MlirOperation loop, tk_touches touches) {
  MlirOperation store = TK_AT(touches, 0).op;
  if (touches.count > 1 || !tk_has(loop, TK_NO_RACES) || !tk_is(store, "memref.store"))
    return false;
  for (int d = 0; d < tk_rank(tk_operand(store, 1)); d++) {
    MlirValue place = tk_unbounded_load(store, d);
    if (place.ptr && tk_defined_inside(place, loop)) return true;
  }
  return false;
}

static bool prove_loop(subject *s) {
  tk_prover *p = s->p;
  tk_arena *arena = p->b->arena;
  MlirOperation loop = s->scope;
  tk_phases phases = tk_is_thread_loop(loop) ? tk_phases_of(arena, loop) : (tk_phases){loop};
  tk_touches touches = tk_touches_in(arena, loop);
  tk_map by_buffer = {0};
  TK_EACH (touch, touches) {
    const void *key = tk_root_buffer(touch.memref).ptr;
    tk_touches *own = tk_map_get(&by_buffer, key);
    if (!own) tk_map_put(arena, &by_buffer, key, own = TK_NEW(arena, tk_touches, 1));
    TK_PUSH(arena, *own, touch);
  }
  TK_EACH (write, touches) {
    MlirValue buffer = tk_root_buffer(write.memref);
    const tk_touches *own = tk_map_get(&by_buffer, buffer.ptr);
    if (!write.writes || !own || is_private(buffer, loop)) continue;
    tk_map_put(arena, &by_buffer, buffer.ptr, NULL);
    if (tk_iterations_plainly_differ(p->forms, loop, *own) || is_vouched_scatter(loop, *own))
      continue;
    if (!tk_start_isl(p)) return false;
    places all = {0};
    TK_EACH (touch, *own) {
      s->current = (doubt){write, touch};
      TK_PUSH(arena, all, tk_place_of(p, touch));
      if (!tk_check_limit(p, touch.op)) return false;
    }
    if (!prove_buffer(s, &phases, all)) return false;
  }
  return true;
}

// --- Stages --------------------------------------------------------------------------------------

static bool prove_against_output(subject *s, tk_touch output, tk_touch touch) {
  tk_prover *p = s->p;
  tk_arena *arena = p->b->arena;
  if (!tk_start_isl(p)) return false;
  s->current = (doubt){output, touch};
  tk_pair both = tk_pair_in_stage(p, output, touch);
  isl_set *bad = sure_collisions(s, &both, false);
  if (bad == p->never) return true;

  const char *buffer = buffer_of(arena, output);
  if (touch.writes)
    return refuse(p, &both, bad,
                  tk_format(arena, "defines an element of %s twice: its outputs overlap", buffer),
                  NULL);
  const char *problem = tk_format(arena,
                                  "may read of its output only the element that it defines, but %s "
                                  "reads another of those in %s",
                                  tk_describe_op_at(arena, touch.op), buffer);
  return refuse(p, &both, bad, problem, "it is read here");
}

static MlirValue without_casts(MlirValue memref) {
  while (tk_is(tk_definer(memref), "memref.cast")) memref = tk_operand(tk_definer(memref), 0);
  return memref;
}

// canonicalize folds a cast into a load, but not into a stage's output.
static bool loads_own_element(const subject *s, tk_touch touch, MlirValue output) {
  tk_stage stage = tk_stage_of(s->p->b->arena, s->scope);
  return tk_same(without_casts(touch.memref), without_casts(output)) &&
         tk_loads_own_position(&stage, touch.op);
}

static bool prove_stage(subject *s) {
  tk_touches touches = tk_touches_in(s->p->b->arena, s->scope);  // the outputs come first
  for (int o = 0; o < tk_integer_of(s->scope, "outputs"); o++)
    for (int i = o; i < touches.count; i++) {
      tk_touch touch = TK_AT(touches, i);
      MlirValue output = TK_AT(touches, o).memref;
      // The verifier has seen to loads of the output itself, and only a view can overlap itself.
      bool is_safe = tk_same(touch.memref, output) &&
                     (!touch.writes || tk_elements_plainly_differ(s->p->forms, output) ||
                      !tk_may_overlap_itself(s->p->b->arena, output));
      if (is_safe || !tk_same(tk_root_buffer(touch.memref), tk_root_buffer(output)) ||
          loads_own_element(s, touch, output))
        continue;
      if (!prove_against_output(s, TK_AT(touches, o), touch) || !tk_check_limit(s->p, s->scope))
        return false;
    }
  return true;
}

// --- What is left open ---------------------------------------------------------------------------

#define VOUCH "; if it never does, write `attributes {" TK_NO_RACES "}` after the %s"

static const char *describe_doubt(tk_arena *arena, doubt d) {
  return tk_format(arena,
                   "is not proved free of races on %s: in one iteration %s may write an element "
                   "that %s %s in another",
                   buffer_of(arena, d.one), tk_describe_op_at(arena, d.one.op),
                   tk_describe_op_at(arena, d.other.op), d.other.writes ? "writes" : "reads");
}

static bool run_in_order(const subject *s, doubt d) {
  tk_arena *arena = s->p->b->arena;
  const char *scope = describe_scope(arena, s->scope), *problem = describe_doubt(arena, d);
  if (tk_is(s->scope, "tk.compute"))
    return tk_error(s->scope, "%s has no order, and %s" VOUCH, scope, problem, "stage");
  if (!tk_can_run_in_order(arena, s->scope))
    return tk_error(
        s->scope,
        "%s cannot run in order, because its threads meet or keep local storage, and it %s" VOUCH,
        scope, problem, "loop");
  tk_emit_warning(tk_loc(s->scope), tk_format(arena, "%s runs in order, because it %s" VOUCH, scope,
                                              problem, "loop"));
  tk_set_kind(s->scope, TK_SERIAL);
  return true;
}

static tk_pair pair_of(const subject *s, doubt d) {
  tk_prover *p = s->p;
  if (tk_is(s->scope, "tk.compute")) return tk_pair_in_stage(p, d.one, d.other);
  tk_phases phases = sure_phases(p->b->arena, s->scope, d);
  tk_place one = tk_place_of(p, d.one);
  return tk_pair_in_loop(p, &phases, one, tk_place_of(p, d.other));
}

// A call that may have a race may as well have none, so it is refused only if nothing else serves.
static bool settle_doubts(const subject *s, tk_order_choices *choices) {
  tk_prover *p = s->p;
  tk_arena *arena = p->b->arena;
  if (s->is_too_hard) return run_in_order(s, s->current);
  if (!tk_start_isl(p)) return false;
  bool can_choose = !tk_is(s->scope, "tk.compute") && tk_can_choose_order(arena, s->scope);
  TK_LIST(tk_formula) risks = {0};
  isl_set *at_risk = p->never;
  TK_EACH (d, s->doubts) {
    tk_renew_limit(p);
    tk_pair both = pair_of(s, d);
    isl_set *calls = tk_possibly_colliding_calls(p, &both);
    if (calls == p->never || tk_implies(p, calls, at_risk)) continue;
    tk_formula risk;
    if (calls == p->always || tk_is_unconditional(p, &both, calls) ||
        !tk_formula_of(p, tk_simplified(p, calls, p->always), &risk))
      return run_in_order(s, d);
    tk_renew_limit(p);
    at_risk = tk_either(p, at_risk, calls);
    TK_PUSH(arena, risks, risk);
    if (!can_choose && !refuse_calls(p, &both, calls, describe_doubt(arena, d))) return false;
  }
  p->b->loc = tk_loc(s->scope);
  for (int i = 0; can_choose && i < risks.count; i++)
    TK_PUSH(arena, *choices, (tk_order_choice){s->scope, tk_emit_negation(p->b, TK_AT(risks, i))});
  return true;
}

typedef TK_LIST(subject) subjects;

// No call that --tk-prove-bounds refuses has a race, so it helps to know those again.
static void recall_refusals(tk_prover *p, subjects open) {
  tk_map seen = {0};
  tk_doubts unused;
  tk_mute_errors(true);
  TK_EACH (s, open) {
    tk_ops ops = tk_collect(p->b->arena, s.scope, NULL);
    for (MlirOperation op = s.scope; op.ptr != p->function.ptr; op = tk_parent(op))
      TK_PUSH(p->b->arena, ops, op);
    TK_EACH (op, ops) {
      if (tk_map_get(&seen, op.ptr)) continue;
      tk_map_put(p->b->arena, &seen, op.ptr, op.ptr);
      tk_renew_limit(p);
      p->only_notes = true;
      tk_refuse_overruns(p, op, &unused);
    }
  }
  tk_mute_errors(false);
  p->only_notes = false;
}

static bool prove_races(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (!tk_check_expanded(function)) return false;
  if (tk_is_proved(function, "races")) return true;
  tk_ops ops = tk_collect(b->arena, function, NULL);
  subjects open = {0};
  tk_prover p = tk_open_prover(b, function, "races");
  bool ok = true;
  TK_EACH (op, ops) {
    bool is_stage = tk_is(op, "tk.compute");
    if (!ok || !(is_stage || tk_is_unordered_loop(op))) continue;
    subject s = {&p, op};
    p.has_fallback = true;
    p.is_on_stage = is_stage && !tk_has(op, TK_NO_RACES);
    tk_renew_limit(&p);
    ok = (is_stage ? prove_stage(&s) : prove_loop(&s)) && tk_check_limit(&p, op);
    s.is_too_hard = tk_gave_up(&p);
    ok |= s.is_too_hard;
    if (s.doubts.count || (s.is_too_hard && !tk_has(op, TK_NO_RACES))) TK_PUSH(b->arena, open, s);
  }
  if (ok) recall_refusals(&p, open);
  tk_follow_data(&p);
  tk_order_choices choices = {0};
  TK_EACH (s, open) ok = ok && settle_doubts(&s, &choices);
  tk_close_prover(&p);
  if (ok) tk_choose_orders(b, choices);
  return ok;
}

const tk_pass tk_prove_races_pass = {
    .name = "tk-prove-races",
    .summary =
        "Refuse the loops, stages and calls that have races, and run doubtful loops in order",
    .on_function = prove_races};
