#include "passes/prove/phases.h"

#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"

// How many barriers stand before an op's start and before its end, in the loop's text.
typedef struct {
  int position, start, end;
} span;

static bool surely_runs(MlirOperation op, int region) {
  if (tk_is(op, "tk.for"))
    return tk_static_trips(op) > 0 ||
           (tk_operand_count(op) && tk_range_of(tk_operand(op, 0)).low > 0);
  if (tk_is(op, "scf.for"))
    return tk_range_of(tk_operand(op, 0)).high < tk_range_of(tk_operand(op, 1)).low;
  return tk_is(op, "scf.while") && region == 0;
}

// With `accesses`, it passes over the blocks that hold neither of the two and may not run.
static void number_block(tk_arena *arena, tk_phases *phases, MlirBlock block,
                         const MlirOperation *accesses) {
  TK_EACH_OP (op, block) {
    span *own = TK_NEW(arena, span, 1);
    tk_map_put(arena, &phases->spans, op.ptr, own);
    own->position = phases->ops++;
    own->start = phases->barriers;
    phases->barriers += tk_is(op, "tk.barrier") || tk_is_thread_loop(op);
    for (int region = 0; region < tk_region_count(op); region++) {
      MlirBlock inner = tk_block(op, region);
      if (!accesses || surely_runs(op, region) || tk_ancestor_in(inner, accesses[0]).ptr ||
          tk_ancestor_in(inner, accesses[1]).ptr)
        number_block(arena, phases, inner, accesses);
    }
    phases->barriers += tk_is_thread_loop(op);
    own->end = phases->barriers;
    phases->is_irregular |=
        own->end > own->start && (tk_is(op, "scf.if") || tk_is(op, "scf.while"));
  }
}

tk_phases tk_phases_of(tk_arena *arena, MlirOperation thread_loop) {
  tk_phases phases = {.loop = thread_loop};
  number_block(arena, &phases, tk_body(thread_loop), NULL);
  return phases;
}

tk_phases tk_sure_phases(tk_arena *arena, MlirOperation thread_loop, MlirOperation one,
                         MlirOperation other) {
  tk_phases phases = {.loop = thread_loop};
  number_block(arena, &phases, tk_body(thread_loop), (MlirOperation[]){one, other});
  return phases;
}

static span span_of(const tk_phases *phases, MlirOperation op) {
  return *(span *)tk_map_get(&phases->spans, op.ptr);
}

// The next loop around `op` whose iterations barriers keep apart; null if there is none.
static MlirOperation next_stepped(const tk_phases *phases, MlirOperation op) {
  for (op = tk_parent(op); op.ptr != phases->loop.ptr; op = tk_parent(op))
    if (!tk_is(op, "scf.if") && !tk_is_thread_loop(op) &&
        span_of(phases, op).start != span_of(phases, op).end)
      return op;
  return (MlirOperation){0};
}

// An access as one of the two threads runs it.
typedef struct {
  MlirOperation op;
  bool is_other;
} side;

static isl_pw_aff *seen_by(tk_prover *p, const tk_phases *phases, side s, isl_pw_aff *value) {
  return s.is_other ? tk_other_value(p, value, phases->loop) : value;
}

static bool sweep_of(tk_prover *p, MlirOperation loop, tk_sweep *sweep) {
  return !tk_is(loop, "scf.while") && tk_sweep_of(p, tk_loop_index(loop), sweep);
}

// From `early`, control leaves the loops around it and enters those around `late`, up to `common`,
// without a barrier only from their last iterations and into their first.
static isl_set *at_edge(tk_prover *p, const tk_phases *phases, side s, MlirOperation common,
                        bool leaving) {
  isl_set *set = p->always;
  for (MlirOperation loop = next_stepped(phases, s.op); loop.ptr != common.ptr;
       loop = next_stepped(phases, loop)) {
    tk_sweep sweep;
    if (!sweep_of(p, loop, &sweep)) return p->follows_data ? set : p->never;
    isl_pw_aff *next = tk_plus(p, sweep.index->value, sweep.step->value);
    isl_set *edge = leaving ? tk_where(p, next, TK_SGE, sweep.below->value)
                            : tk_where(p, sweep.index->value, TK_EQ, sweep.from->value);
    set = tk_both(p, set, s.is_other ? tk_other_set(p, edge, phases->loop) : edge);
  }
  return set;
}

// The two values that a loop's argument may have come from.
static tk_values origins_of(tk_arena *arena, MlirValue carried) {
  MlirOperation loop = tk_argument_owner(carried);
  int at = (int)mlirBlockArgumentGetArgNumber(carried);
  bool is_first = tk_defining_block(carried).ptr == tk_body(loop).ptr;
  MlirOperation end = mlirBlockGetTerminator(tk_block(loop, tk_is(loop, "scf.while") && is_first));
  tk_values origins = {0};
  if (tk_is(loop, "scf.for")) {
    TK_PUSH(arena, origins, tk_operand(loop, at ? 2 + at : 0));
    TK_PUSH(arena, origins, at ? tk_operand(end, at - 1) : tk_operand(loop, 2));
  } else {
    TK_PUSH(arena, origins, is_first ? tk_operand(loop, at) : tk_operand(end, 1 + at));
    TK_PUSH(arena, origins, tk_operand(end, is_first ? at : 1 + at));
  }
  return origins;
}

// Whether all threads have the same in each iteration, as the stride of a tree reduction is.
static bool is_uniform(tk_arena *arena, const tk_phases *phases, MlirValue carried) {
  tk_values values = {0};
  tk_map seen = {0};
  TK_PUSH(arena, values, carried);
  TK_EACH (value, values) {
    MlirOperation op = tk_definer(value), owner = tk_argument_owner(value);
    if (!tk_defined_inside(value, phases->loop) || tk_kind(owner) == TK_SERIAL ||
        tk_kind(owner) == TK_UNROLL || tk_map_get(&seen, value.ptr))
      continue;
    tk_map_put(arena, &seen, value.ptr, value.ptr);
    bool is_carried = tk_is(owner, "scf.for") || tk_is(owner, "scf.while");
    if (!is_carried && !tk_starts_with(tk_name(op), "arith.")) return false;
    tk_values sources = is_carried ? origins_of(arena, value) : tk_operands(arena, op, 0);
    TK_EACH (source, sources) TK_PUSH(arena, values, source);
  }
  return true;
}

static isl_set *carry_alike(tk_prover *p, const tk_phases *phases, MlirOperation loop) {
  isl_set *set = p->always;
  for (int region = 0; region < tk_region_count(loop); region++) {
    tk_values all = tk_arguments(p->b->arena, tk_block(loop, region), !tk_is(loop, "scf.while"));
    TK_EACH (carried, all) {
      if (!(tk_is_index(carried) || mlirTypeIsAInteger(tk_type(carried))) ||
          !is_uniform(p->b->arena, phases, carried))
        continue;
      isl_pw_aff *mine = tk_quantity_of(p, carried)->value;
      set = tk_both(p, set, tk_where(p, mine, TK_EQ, tk_other_value(p, mine, phases->loop)));
    }
  }
  return set;
}

// Both are in one iteration of `common` and the loops around it; or if `advances`, `late` is in the
// next iteration of `common`.
static isl_set *in_step(tk_prover *p, const tk_phases *phases, side early, side late,
                        MlirOperation common, bool advances) {
  isl_set *set = at_edge(p, phases, early, common, true);
  set = tk_both(p, set, at_edge(p, phases, late, common, false));
  for (MlirOperation loop = common; loop.ptr; loop = next_stepped(phases, loop)) {
    tk_sweep sweep;
    bool is_next = advances && loop.ptr == common.ptr, has_sweep = sweep_of(p, loop, &sweep);
    if (!has_sweep && !p->follows_data) return p->never;
    if (p->follows_data && !is_next) set = tk_both(p, set, carry_alike(p, phases, loop));
    if (!has_sweep) continue;
    // Threads may start from different indices, yet meet after equally many iterations.
    isl_pw_aff *gone = tk_minus(p, sweep.index->value, sweep.from->value), *before = gone;
    if (is_next) before = tk_plus(p, gone, sweep.step->value);
    before = seen_by(p, phases, early, before);
    // The iterations in between may have passed their barriers by.
    bool may_skip = is_next && p->follows_data && phases->is_irregular;
    gone = seen_by(p, phases, late, gone);
    set = tk_both(p, set, tk_where(p, before, may_skip ? TK_SLE : TK_EQ, gone));
  }
  return set;
}

static isl_set *follows_freely(tk_prover *p, const tk_phases *phases, side early, side late) {
  span first = span_of(phases, early.op), second = span_of(phases, late.op);
  MlirOperation common = next_stepped(phases, early.op);
  while (common.ptr && !tk_contains(common, late.op)) common = next_stepped(phases, common);
  isl_set *set = p->never;
  if (first.start == second.start && first.position <= second.position)
    set = in_step(p, phases, early, late, common, false);
  for (MlirOperation loop = common; loop.ptr; loop = next_stepped(phases, loop))
    if (first.start == span_of(phases, loop).end && second.start == span_of(phases, loop).start)
      set = tk_either(p, set, in_step(p, phases, early, late, loop, true));
  return set;
}

isl_set *tk_unseparated(tk_prover *p, const tk_phases *phases, MlirOperation one,
                        MlirOperation other) {
  if (phases->barriers == 0) return p->always;
  side mine = {one, false}, theirs = {other, true};
  isl_set *forward = follows_freely(p, phases, mine, theirs);
  return tk_either(p, forward, follows_freely(p, phases, theirs, mine));
}
