// The stages after the loop, which give what the source's reductions gave. "z.total" combines the
// parts of "z", if the keys are in parts. "z.final" applies what was put off.
//
// A sum's weights were taken under the maximum itself. So the source's own weight, for a score that
// is that maximum, turns them into the source's. It is 1 for exp(x - top), and NaN if all of the
// row is masked; a source that guards against that gets its 0 in the same way.
#include "passes/schedule/online/rewrite.h"

#include <math.h>

static tk_axis_set axes_of(const tk_rewrite *w, const tk_running *r) {
  bool is_host = r->member == w->m.host && !r->is_presence;
  return is_host ? tk_only(r->member->stage.spatial_count) - 1 : w->m.rows;
}

static void add_result(tk_rewrite *w, const tk_new_stage *d, MlirValue value) {
  tk_close_stage(w, d, TK_VALUES(value));
  TK_PUSH(w->b->arena, w->online->results, tk_add_plan(w->record, d->op, NULL, false));
}

// `tops` has each part's maximum.
static void write_total(tk_rewrite *w, tk_running *r, MlirValue tops) {
  tk_builder *b = w->b;
  tk_axis_set axes = axes_of(w, r);
  MlirValue total = tk_online_buffer(w, r->type, axes, TK_NO_PARTS);
  tk_new_stage *d = tk_open_stage(w, tk_served_name(w, r->name, "total"), TK_VALUES(total), axes,
                                  TK_ALL_PARTS, r->kind);
  MlirValue value = tk_load_in_stage(d, r->whole, axes);
  if (r->member->score && !r->is_presence) {
    MlirValue own = tk_load_in_stage(d, tops, w->m.rows);
    MlirValue factor =
        tk_write_correction(w, d, own, tk_load_in_stage(d, w->top->whole, w->m.rows));
    value = tk_binary(b, "arith.mulf", value, tk_as_float(b, factor, r->type));
  }
  add_result(w, d, value);
  r->whole = total;
}

static MlirValue apply_put_off(tk_new_stage *d, const tk_member *member, MlirValue value) {
  tk_builder *b = d->writer.b;
  for (int i = member->steps.count - 1; i >= 0; i--) {
    tk_factor_step step = TK_AT(member->steps, i);
    if (!step.is_put_off) continue;
    bool is_choice = tk_is_choice(step.at);
    MlirValue other = tk_write_expr(&d->writer, tk_part(step.at, is_choice ? 0 : !step.next));
    if (is_choice) {
      MlirValue zero = arith_zero(b, tk_type(value));
      value = arith_select(b, other, step.next == 1 ? value : zero, step.next == 1 ? zero : value);
    } else {
      value = tk_binary(b, tk_name(step.at->op), value, tk_as_float(b, other, tk_type(value)));
    }
  }
  return value;
}

// Null if the sum is sure to have a term.
static MlirValue has_any_term(tk_rewrite *w, const tk_new_stage *d, const tk_running *r) {
  tk_builder *b = w->b;
  if (r->presence) {
    MlirValue any = tk_load_in_stage(d, r->presence->whole, w->m.rows);
    return arith_cmpf(b, TK_OGT, any, arith_zero(b, tk_type(any)));
  }
  MlirValue all = {0};
  int64_t length;
  TK_EACH (extent, w->extents)
    if (w->m.keys & tk_only(extent_at) && !(tk_is_constant(extent, &length) && length > 0))
      all = tk_and(b, all, arith_cmpi_int(b, TK_SGT, extent, 0));
  return all;
}

static MlirValue finish_sum(tk_rewrite *w, tk_new_stage *d, const tk_running *r, MlirValue value) {
  tk_builder *b = w->b;
  const tk_member *member = r->member;
  if (member->score) {
    MlirValue top = tk_load_in_stage(d, w->top->whole, w->m.rows);
    top = tk_as_float(b, top, tk_type(member->score->value));
    tk_map_put(b->arena, &d->writer.written, member->score, top.ptr);
    d->writer.opens_axes = w->m.keys;
    MlirValue weight = tk_write_expr(&d->writer, member->base);
    value = tk_binary(b, "arith.mulf", value, tk_as_float(b, weight, r->type));
  }
  value = apply_put_off(d, member, value);
  MlirValue counts = has_any_term(w, d, r);
  return counts.ptr ? arith_select(b, counts, value, arith_zero(b, r->type)) : value;
}

static void write_final(tk_rewrite *w, const tk_running *r) {
  tk_builder *b = w->b;
  const tk_member *member = r->member;
  MlirValue output = TK_AT(member->stage.outputs, 0), value;
  if (tk_same(output, r->whole)) return;
  b->loc = tk_loc(member->stage.op);
  tk_new_stage *d = tk_open_stage(w, tk_served_name(w, r->name, "final"), TK_VALUES(output), 0,
                                  TK_NO_PARTS, NULL);
  for (int axis = 0; axis < member->stage.spatial_count; axis++)
    d->axes[TK_AT(member->axes, axis)] = tk_argument(tk_body(d->op), axis);
  if (member->tests_top) {
    value = tk_load_in_stage(d, w->top->whole, w->m.rows);
    value = arith_cmpf(b, TK_OEQ, value, arith_float(b, w->top->type, -INFINITY));
  } else {
    value = tk_load_in_stage(d, r->whole, axes_of(w, r));
    if (member->term->waits) value = finish_sum(w, d, r, value);
    if (mlirTypeIsAFloat(r->type)) value = tk_as_float(b, value, tk_element_type(output));
  }
  add_result(w, d, value);
}

void tk_write_online_results(tk_rewrite *w) {
  if (w->parts.ptr) {
    MlirValue tops = w->top ? w->top->whole : (MlirValue){0};
    if (w->top) write_total(w, w->top, tops);
    TK_EACH (r, w->running)
      if (r != w->top && r->whole.ptr) write_total(w, r, tops);
  }
  TK_EACH (r, w->running)
    if (!r->is_presence) write_final(w, r);
}
