#include "passes/prove/overruns.h"

#include "passes/analysis/describe.h"
#include "passes/analysis/linear.h"
#include "passes/prove/corners.h"
#include "passes/prove/formula.h"
#include "passes/prove/lemmas.h"
#include "passes/prove/place.h"
#include "passes/prove/shortcuts.h"
#include "passes/prove/wild_scalars.h"

// One way for an op to leave a memref.
typedef struct {
  isl_set *calls;
  int dimension;       // -1 for the buffer as a whole
  bool past_end;       // or else before the start
  tk_quantity *index;  // if the extent need only exceed this
  isl_set *domain;     // the iterations for which `index` holds
  const char *fault;   // or, as in a tk_corner, why there is no index
} overrun;

typedef struct {
  tk_prover *p;
  MlirOperation op;
  MlirValue memref;
  tk_domain domain;
  TK_LIST(overrun) overruns;
  tk_dimension_set asked;
  tk_doubts doubts;
} subject;

static bool is_ruled_out(const subject *s, isl_set *where) {
  tk_prover *p = s->p;
  if (tk_unrefused(p, tk_both(p, s->domain.set, where)) == p->never) return true;
  tk_lemmas lemmas = tk_lemmas_within(p, s->domain.set, where);
  return tk_unrefused(p, tk_both(p, lemmas.known, where)) == p->never &&
         tk_unrefused(p, lemmas.open) == p->never;
}

static tk_dimension_set only(int dimension) { return 1U << (dimension < 0 ? 0 : dimension); }

static void add_overrun(subject *s, isl_set *where, overrun o) {
  tk_prover *p = s->p;
  if (p->follows_data) {
    if (!(s->doubts.open & only(o.dimension)) && !is_ruled_out(s, where))
      s->doubts.open |= only(o.dimension);
    return;
  }
  if (!tk_is_complete(s->domain)) s->doubts.open |= only(o.dimension);
  o.domain = s->domain.set;
  o.calls = tk_calls_with(p, tk_both(p, o.domain, where));
  if (o.calls != p->never) TK_PUSH(p->b->arena, s->overruns, o);
}

// What the first reading leaves open is looked at again in the second.
static isl_pw_aff *value_of(subject *s, const tk_quantity *q, int dimension) {
  if (!s->p->follows_data && !tk_is_settled(q)) s->doubts.open |= only(dimension);
  return tk_signed_value(s->p, s->domain.set, q);
}

// The indices lie from `low` to `high`.
static void check_span(subject *s, tk_quantity *low, tk_quantity *high, int dimension,
                       const tk_quantity *extent) {
  tk_prover *p = s->p;
  add_overrun(s, tk_where_int(p, value_of(s, low, dimension), TK_SLT, 0),
              (overrun){.dimension = dimension});
  isl_pw_aff *last = value_of(s, high, dimension);
  add_overrun(s, tk_where(p, last, TK_SGE, value_of(s, extent, dimension)),
              (overrun){NULL, dimension, true, high});
}

// An index from data that fails its test can be replaced by 0, if `last` is then in bounds. Where
// it is not, no index is.
static void check_at_zero(subject *s, tk_quantity *last, int dimension, const tk_quantity *extent) {
  tk_doubts doubts = s->doubts;
  s->doubts.open = 0;
  check_span(s, last, last, dimension, extent);
  if (!s->doubts.open) doubts.safe_at_zero |= only(dimension);
  s->doubts = doubts;
}

static const char *describe(const subject *s, overrun o) {
  tk_arena *arena = s->p->b->arena;
  const char *memref = tk_describe_memref(s->p->b->arena, s->memref);
  if (o.fault) return tk_format(arena, "would %s in its index into %s", o.fault, memref);
  const char *verb = tk_is_view(s->op) ? "reach" : tk_access_of(s->op).writes ? "write" : "read";
  return tk_format(arena, "would %s %s of %s", verb,
                   o.past_end ? "past the end" : "before the start", memref);
}

static const char *in_dimension(const subject *s, overrun o) {
  return o.dimension < 0 ? "" : tk_format(s->p->b->arena, " in dimension %d", o.dimension);
}

// What the extent must at least be; NULL if that is not simple, or depends on the extent itself.
static const char *least_extent(const subject *s, overrun o, isl_set *running) {
  tk_prover *p = s->p;
  if (!o.index || o.dimension < 0 || o.index->origin == TK_FROM_DATA) return NULL;
  isl_pw_aff *needed = tk_plus(p, o.index->value, tk_number(p, 1));
  isl_set *of_extent = tk_where_int(p, tk_dimension(p, s->memref, o.dimension)->value, TK_SGT, 0);
  if (tk_shares_symbols(of_extent, o.domain) ||
      tk_shares_symbols(of_extent, tk_where_int(p, needed, TK_SGT, 0)))
    return NULL;
  return tk_spell_maximum(p, needed, o.domain, running);
}

static const char *explain(const subject *s, overrun o, isl_set *running) {
  tk_prover *p = s->p;
  const char *what =
      tk_format(p->b->arena, "%s %s", tk_describe_op_at(p->b->arena, s->op), describe(s, o));
  const char *least = least_extent(s, o, running);
  if (least)
    return tk_format(p->b->arena, "%s: extent %d must be at least %s", what, o.dimension, least);
  return tk_format(p->b->arena, "%s%s, as it does %s", what, in_dimension(s, o),
                   tk_spell_when(p, o.calls, running));
}

static bool settle(const subject *s) {
  tk_prover *p = s->p;
  if (s->overruns.count == 0) return true;
  isl_set *running = s->domain.exact ? tk_calls_with(p, s->domain.set) : p->always;
  isl_set *bad = p->never;
  TK_EACH (o, s->overruns) {
    bad = tk_either(p, bad, o.calls);
    if (tk_implies(p, running, bad))
      return tk_error(s->op, "%s %s%s, in every call that runs it",
                      tk_describe_op(p->b->arena, s->op), describe(s, o), in_dimension(s, o));
  }
  TK_EACH (o, s->overruns) {
    if (tk_is_refused(p, o.calls)) continue;
    if (!tk_check_limit(p, s->op) || !tk_refuse_calls(p, s->op, o.calls, explain(s, o, running)))
      return false;
  }
  return true;
}

// --- Accesses ------------------------------------------------------------------------------------

// A loop's index over that very extent. An extent that was read where nothing surely runs may have
// been simplified to anything.
static bool sweeps_extent(tk_prover *p, MlirValue index, const tk_quantity *extent) {
  tk_sweep sweep;
  MlirOperation loop = tk_argument_owner(index);
  if (tk_is(loop, "scf.for") || !tk_sweep_of(p, index, &sweep)) return false;
  if (sweep.below == extent) return true;
  bool are_reliable = p->follows_data || (!sweep.below->op && !extent->op) ||
                      (extent->origin == TK_FROM_CALL && tk_is_complete(tk_domain_of(p, loop)));
  return are_reliable && !sweep.below->wraps &&
         isl_pw_aff_plain_is_equal(sweep.below->value, extent->value) == isl_bool_true;
}

static void check_corners(subject *s, tk_quantity *index, int dimension,
                          const tk_quantity *extent) {
  isl_set *all = s->domain.set;
  tk_corners corners = tk_corners_of(s->p, all, index);
  TK_EACH (corner, corners) {
    s->domain.set = corner.set;
    if (corner.fault)
      add_overrun(s, s->p->always, (overrun){.dimension = dimension, .fault = corner.fault});
    else
      check_span(s, corner.index, corner.index, dimension, extent);
  }
  s->domain.set = all;
}

static bool is_opted_out(MlirOperation op) { return tk_has(op, TK_UNCHECKED); }
static bool is_unchecked(MlirOperation op) { return tk_find_around(op, is_opted_out).ptr; }

static bool prove_access(subject *s) {
  tk_prover *p = s->p;
  tk_access access = tk_access_of(s->op);
  tk_place place = {0};
  s->memref = access.memref;
  bool has_lanes = tk_starts_with(tk_name(s->op), "vector.");
  for (int d = 0; d < tk_rank(access.memref); d++) {
    MlirValue written = tk_operand(s->op, access.first_index + d);
    if (!(s->asked & only(d))) continue;
    // Only a load may be given index 0 instead, which takes a proof of its own.
    if (access.writes && tk_unbounded_load(s->op, d).ptr) {
      s->doubts.open |= only(d);
      continue;
    }
    if (p->follows_data) tk_renew_limit(p);
    tk_quantity *extent = tk_dimension(p, access.memref, d);
    if (!has_lanes && sweeps_extent(p, written, extent)) continue;
    if (!place.indices.items)
      place = tk_place_of(p, (tk_touch){s->op, access.memref, access.reads, access.writes});
    s->domain = place.domain;
    tk_quantity *index = place.indices.items[d];
    check_span(s, index, index, d, extent);
    if (index->origin != TK_FROM_DATA || !(s->doubts.open & only(d))) continue;
    if (!p->follows_data) check_corners(s, index, d, extent);
    if (p->follows_data) tk_renew_limit(p);
    if (tk_is(s->op, "memref.load") && tk_may_clamp(p->b->arena, written) && !is_unchecked(s->op))
      check_at_zero(s, tk_constant(p, p->b->index_type, 0), d, extent);
  }
  return settle(s);
}

bool tk_may_clamp(tk_arena *arena, MlirValue index) {
  tk_linear form = tk_linear_of(arena, index);
  TK_EACH (term, form.terms)
    if (tk_argument_owner(term.value).ptr && !tk_is(tk_argument_owner(term.value), "func.func"))
      return false;
  return true;
}

static bool prove_same_extent(subject *s, const tk_stage *stage, MlirValue output, int d) {
  tk_prover *p = s->p;
  tk_arena *arena = p->b->arena;
  MlirValue first = stage->outputs.items[0];
  if (tk_dimension(p, first, d) == tk_dimension(p, output, d)) return true;
  tk_domain domain = s->domain = tk_domain_of(p, stage->op);
  isl_pw_aff *wanted = value_of(s, tk_dimension(p, first, d), d);
  isl_set *differ = tk_where(p, wanted, TK_NE, value_of(s, tk_dimension(p, output, d), d));
  if (p->follows_data ? !is_ruled_out(s, differ) : !tk_is_complete(domain))
    s->doubts.open |= only(d);
  if (p->follows_data) return true;
  isl_set *bad = tk_calls_with(p, tk_both(p, domain.set, differ));
  if (bad == p->never || tk_is_refused(p, bad)) return true;
  const char *need =
      tk_format(arena, "needs outputs of one shape: extent %d of %s must equal that of %s", d,
                tk_describe_memref(p->b->arena, output), tk_describe_memref(p->b->arena, first));
  if (tk_implies(p, domain.exact ? tk_calls_with(p, domain.set) : p->always, bad))
    return tk_error(stage->op, "%s %s", tk_describe_op(p->b->arena, stage->op), need);
  return tk_refuse_calls(
      p, stage->op, bad,
      tk_format(arena, "%s %s", tk_describe_op_at(p->b->arena, stage->op), need));
}

// The first output gives the stage its extents, so it is in bounds.
static bool prove_outputs(subject *s) {
  tk_stage stage = tk_stage_of(s->p->b->arena, s->op);
  for (int i = 1; i < stage.outputs.count; i++)
    for (int d = 0; d < stage.spatial_count; d++)
      if (!prove_same_extent(s, &stage, stage.outputs.items[i], d)) return false;
  return true;
}

// --- Views ---------------------------------------------------------------------------------------

static tk_quantity *apply(const subject *s, const char *op, tk_quantity *x, tk_quantity *y) {
  return tk_index_op(s->p, s->domain.set, op, x, y);
}

static tk_quantity *number(const subject *s, int64_t n) {
  return tk_constant(s->p, s->p->b->index_type, n);
}

static tk_quantity *last_of(const subject *s, tk_quantity *extent) {
  return apply(s, "arith.subi", extent, number(s, 1));
}

typedef struct {
  tk_quantity *low, *high;
} span;

// Goes on from each index in the span, over `size` elements. A stride may be negative.
static span spread(const subject *s, span from, tk_extent size, tk_extent stride) {
  tk_quantity *steps = last_of(s, tk_extent_quantity(s->p, size)), *zero = number(s, 0);
  tk_quantity *reach = apply(s, "arith.muli", steps, tk_extent_quantity(s->p, stride));
  if (!stride.value.ptr && stride.constant >= 0)
    return (span){from.low, apply(s, "arith.addi", from.high, reach)};
  from.low = apply(s, "arith.addi", from.low, apply(s, "arith.minsi", reach, zero));
  from.high = apply(s, "arith.addi", from.high, apply(s, "arith.maxsi", reach, zero));
  return from;
}

static void check_subview(subject *s) {
  tk_slice slice = tk_slice_of(s->p->b->arena, s->op);
  TK_EACH (offset, slice.offsets) {
    int d = offset_at;
    tk_quantity *first = tk_extent_quantity(s->p, offset);
    span all = spread(s, (span){first, first}, slice.sizes.items[d], slice.strides.items[d]);
    tk_quantity *extent = tk_dimension(s->p, s->memref, d);
    check_span(s, all.low, all.high, d, extent);
    tk_extent stride = slice.strides.items[d];
    if (!(s->doubts.open & only(d)) || first->origin != TK_FROM_DATA || stride.value.ptr ||
        stride.constant < 0 || is_unchecked(s->op))
      continue;
    tk_quantity *zero = number(s, 0);
    check_at_zero(s, spread(s, (span){zero, zero}, slice.sizes.items[d], stride).high, d, extent);
  }
}

// Dividing the source's extent cannot overflow, as multiplying the view's could.
static void check_expansion(subject *s) {
  MlirValue view = tk_result(s->op, 0);
  for (int d = 0, next = 0; d < tk_rank(s->memref); d++) {
    tk_quantity *room = tk_dimension(s->p, s->memref, d);
    tk_quantity *outermost = tk_dimension(s->p, view, next), *total = outermost;
    while (tk_reshape_group(s->op, ++next) == d) {
      room = apply(s, "arith.divsi", room, tk_dimension(s->p, view, next));
      total = apply(s, "arith.muli", total, tk_dimension(s->p, view, next));
    }
    isl_pw_aff *wanted = value_of(s, outermost, d);
    add_overrun(s, tk_where(s->p, wanted, TK_SGT, value_of(s, room, d)),
                (overrun){NULL, d, true, last_of(s, total)});
  }
}

static void check_cast(subject *s) {
  for (int d = 0; d < tk_rank(s->memref); d++) {
    tk_quantity *last = last_of(s, tk_dimension(s->p, tk_result(s->op, 0), d));
    check_span(s, number(s, 0), last, d, tk_dimension(s->p, s->memref, d));
  }
}

// Its offset counts from the start of the buffer, whose end is known if it has no gaps.
static void check_reinterpretation(subject *s) {
  s->memref = tk_root_buffer(s->memref);
  if (!tk_is_packed(tk_type(s->memref))) {
    s->doubts.open |= only(0);
    return;
  }
  tk_slice slice = tk_slice_of(s->p->b->arena, s->op);
  tk_quantity *first = tk_extent_quantity(s->p, slice.offsets.items[0]);
  span all = {first, first};
  TK_EACH (size, slice.sizes) all = spread(s, all, size, slice.strides.items[size_at]);
  tk_quantity *count = tk_rank(s->memref) ? tk_dimension(s->p, s->memref, 0) : number(s, 1);
  for (int d = 1; d < tk_rank(s->memref); d++)
    count = apply(s, "arith.muli", count, tk_dimension(s->p, s->memref, d));
  check_span(s, all.low, all.high, -1, count);
}

static bool prove_view(subject *s) {
  tk_prover *p = s->p;
  MlirOperation op = s->op;
  MlirValue view = tk_result(op, 0);
  s->memref = tk_operand(op, 0);
  s->domain = tk_domain_of(p, op);
  // A view with no elements may lie anywhere.
  for (int d = 0; d < tk_rank(view); d++) {
    tk_quantity *has_some =
        tk_compare(p, s->domain.set, tk_dimension(p, view, d), TK_SGT, number(s, 0));
    s->domain = tk_restrict(p, s->domain, has_some, true);
  }
  if (tk_is(op, "memref.subview")) check_subview(s);
  if (tk_is(op, "memref.expand_shape")) check_expansion(s);
  if (tk_is(op, "memref.cast")) check_cast(s);
  if (tk_is(op, "memref.reinterpret_cast")) check_reinterpretation(s);
  return settle(s);
}

static bool is_loop(MlirOperation op) { return tk_is(op, "scf.for") || tk_is(op, "tk.for"); }

static bool prove_op(subject *s) {
  if (tk_is(s->op, "tk.compute")) return prove_outputs(s);
  if (is_loop(s->op)) return tk_refuse_wild_loop(s->p, s->op);
  if (tk_orders_indices(s->op)) return tk_refuse_wild_comparison(s->p, s->op);
  if (tk_is_view(s->op)) return prove_view(s);
  return prove_access(s);
}

static tk_dimension_set first_dimensions(int count) { return count < 32 ? only(count) - 1 : ~0U; }

// The dimensions that isl has to be asked about; any, for a loop or a comparison.
static tk_dimension_set left_for_isl(tk_integer_forms *f, MlirOperation op) {
  if (tk_is(op, "tk.compute")) {
    tk_stage stage = tk_stage_of(f->atoms.arena, op);
    return tk_outputs_plainly_agree(f, &stage) ? 0 : first_dimensions(stage.spatial_count);
  }
  if (is_loop(op)) return !tk_loop_is_plainly_tame(f, op);
  if (tk_orders_indices(op)) return tk_compares_wide_scalar(f->atoms.arena, op);
  if (tk_is_view(op)) {
    if (tk_view_plainly_fits(f, op)) return 0;
    return first_dimensions(tk_is(op, "memref.reinterpret_cast") ? 1 : tk_rank(tk_operand(op, 0)));
  }
  tk_access access = tk_access_of(op);
  tk_dimension_set left = 0;
  for (int d = 0; (access.reads || access.writes) && d < tk_rank(access.memref); d++)
    if (!tk_index_plainly_fits(f, op, d)) left |= only(d);
  return left;
}

bool tk_refuse_overruns(tk_prover *p, MlirOperation op, tk_doubts *doubts) {
  subject s = {p, op, .asked = left_for_isl(p->forms, op)};
  *doubts = (tk_doubts){op};
  if (!s.asked) return true;
  // The kernel can test an index, but not a bound or a comparison that may overflow.
  p->has_fallback = p->only_notes || (!is_loop(op) && !tk_orders_indices(op));
  bool ok = tk_start_isl(p);
  tk_renew_limit(p);
  ok = ok && prove_op(&s) && tk_check_limit(p, op);
  doubts->is_too_hard = tk_gave_up(p);
  if (doubts->is_too_hard) s.doubts.open = s.asked;
  if (ok && !s.doubts.open) tk_note_that_view_fits(p->forms, op);
  if (s.doubts.open && !is_unchecked(op)) doubts->open = s.doubts.open;
  return ok || doubts->is_too_hard;
}

tk_doubts tk_settle_doubts(tk_prover *p, tk_doubts doubts) {
  subject s = {p, doubts.op, .asked = doubts.open, .doubts = {doubts.op}};
  if (!tk_start_isl(p)) return doubts;
  tk_renew_limit(p);
  prove_op(&s);
  s.doubts.open &= doubts.open;
  return s.doubts;
}
