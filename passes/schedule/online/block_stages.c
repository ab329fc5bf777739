// The stages that run for each block of keys. With the
// host "o", and "top" and "z" as the other members, those are, in order:
//   "top"        the block's own maximum
//   "o.shift"    the running maximum, and the correction
//   "o.weights"  the exponentials, under that maximum
//   "z"          the block's own sum
//   "o.running"  the running results of all other members
//   "o"          the host, which corrects its own accumulators
#include "passes/math/accumulators.h"
#include "passes/schedule/combiner.h"
#include "passes/schedule/online/rewrite.h"

#include <math.h>

// --- The arithmetic ------------------------------------------------------------------------------

// While all scores are -inf, so is their maximum. Any finite shift then gives weights of 0.
static MlirValue weight_of(tk_rewrite *w, tk_new_stage *d, MlirValue score, MlirValue top) {
  tk_builder *b = w->b;
  MlirType type = w->top->type;
  MlirValue is_unset = arith_cmpf(b, TK_OEQ, top, arith_float(b, type, -INFINITY));
  MlirValue shift = arith_select(b, is_unset, arith_zero(b, type), top);
  MlirValue x = tk_binary(b, "arith.subf", tk_as_float(b, score, type), shift);
  bool is_bounded = true;  // by 1, which a scale of unknown sign would not keep it
  for (int i = w->m.scales.count - 1; i >= 0; i--) {
    tk_factor_step step = TK_AT(w->m.scales, i);
    is_bounded &= tk_is_number(tk_part(step.at, !step.next), &(double){0});
    MlirValue scale = tk_as_float(b, tk_write_expr(&d->writer, tk_part(step.at, !step.next)), type);
    x = tk_binary(b, tk_is(step.at->op, "arith.divf") ? "arith.divf" : "arith.mulf", x, scale);
  }
  if (tk_bit_width(tk_type(w->m.weight->value)) > tk_bit_width(type))
    x = tk_as_float(b, x, tk_type(w->m.weight->value));
  MlirAttribute mark = is_bounded ? mlirUnitAttrGet(b->context) : (MlirAttribute){0};
  return TK_VALUE(b, tk_type(x), tk_name(w->m.weight->op), TK_VALUES(x),
                  .attributes = TK_ATTRIBUTES({TK_WEIGHT, mark}));
}

MlirValue tk_write_correction(tk_rewrite *w, tk_new_stage *d, MlirValue old, MlirValue new) {
  tk_builder *b = w->b;
  MlirValue factor = weight_of(w, d, old, new);
  if (tk_has(tk_definer(factor), TK_WEIGHT)) return factor;  // which is 0 for -inf
  MlirValue is_unset = arith_cmpf(b, TK_OEQ, old, arith_float(b, tk_type(old), -INFINITY));
  return arith_select(b, is_unset, arith_zero(b, tk_type(factor)), factor);
}

// A member's term, on its way into a stage.
typedef struct {
  tk_rewrite *w;
  const tk_new_stage *stage;
  const tk_running *r;
} term;

static MlirValue write_steps(const term *t, tk_expr_writer *writer, int first);

// Gives `x` under the step's mask; or if that is NULL, the term from step `first` down.
static MlirValue write_masked(const term *t, tk_expr_writer *writer, tk_factor_step mask,
                              tk_expr *x, int first) {
  tk_builder *b = writer->b;
  MlirValue holds = tk_write_expr(writer, tk_part(mask.at, 0));
  if (mask.next == 2) holds = tk_binary_int(b, "arith.xori", holds, 1);
  MlirType type = t->r->is_presence ? t->r->type : tk_type(mask.at->value);
  bool skips = tk_is(mask.at->op, "scf.if");
  MlirOperation branch = skips ? scf_if(b, holds, TK_TYPES(type)) : (MlirOperation){0};
  tk_expr_writer inner = tk_branch_writer(writer);
  MlirValue value = x ? tk_write_expr(&inner, x) : write_steps(t, &inner, first);
  if (!skips) return arith_select(b, holds, value, arith_zero(b, type));
  scf_close_if(b, branch, TK_VALUES(value));
  return tk_result(branch, 0);
}

// A sequence's length masks the weights and the values each by themselves. That leaves a plain
// product, whose operands can be packed. Returns the values; or NULL.
static tk_expr *values_under_mask(const term *t, int mask) {
  tk_factor_steps steps = t->r->member->steps;
  if (t->r->is_presence || mask + 1 == steps.count) return NULL;
  tk_factor_step product = TK_AT(steps, mask + 1);
  if (!tk_is(product.at->op, "arith.mulf") || product.is_put_off) return NULL;
  tk_expr *values = tk_part(product.at, !product.next);
  return tk_part(TK_AT(steps, mask).at, 0)->axes & ~values->axes ? NULL : values;
}

// The term from this step down, without what is put off.
static MlirValue write_steps(const term *t, tk_expr_writer *writer, int first) {
  tk_builder *b = writer->b;
  const tk_member *member = t->r->member;
  if (first == member->steps.count) {
    if (t->r->is_presence) return arith_float(b, t->r->type, 1);
    if (!member->score) return tk_write_expr(writer, member->base ? member->base : member->term);
    MlirValue weights = tk_operand(t->w->online->weights->op, 0);
    return tk_as_float(b, tk_load_in_stage(t->stage, weights, t->w->m.rows | t->w->m.keys),
                       tk_type(member->base->value));
  }
  tk_factor_step step = TK_AT(member->steps, first);
  if (step.is_put_off || (t->r->is_presence && !tk_is_choice(step.at)))
    return write_steps(t, writer, first + 1);
  if (tk_is_choice(step.at)) {
    tk_expr *values = values_under_mask(t, first);
    MlirValue masked = write_masked(t, writer, step, NULL, first + 1 + (values != NULL));
    return values ? tk_binary(b, "arith.mulf", masked, write_masked(t, writer, step, values, 0))
                  : masked;
  }
  MlirValue next = write_steps(t, writer, first + 1);
  tk_values operands = {0};
  TK_EACH (part, step.at->operands)
    TK_PUSH(b->arena, operands, part_at == step.next ? next : tk_write_expr(writer, part));
  return tk_result(tk_emit_like(b, step.at->op, operands, TK_TYPES(tk_type(step.at->value))), 0);
}

// --- The stages in the loop ----------------------------------------------------------------------

static tk_plan *plan_for(tk_rewrite *w, const tk_new_stage *d) {
  tk_plan *plan = tk_add_plan(w->record, d->op, NULL, false);
  plan->online = w->online;
  return plan;
}

// To the type that the other factor was widened from.
static void round_weights(tk_builder *b, MlirOperation product) {
  for (int side = 0; side < 2 && tk_is(product, "arith.mulf"); side++) {
    MlirOperation widening = tk_definer(tk_operand(product, !side));
    MlirValue weight = tk_operand(product, side);
    if (!tk_is(widening, "arith.extf") || tk_is(tk_definer(weight), "arith.extf") ||
        tk_bit_width(tk_type(tk_operand(widening, 0))) != 16)
      continue;
    tk_builder before = *b;
    tk_move_before(&before, product);
    MlirValue rounded = tk_as_float(&before, weight, tk_type(tk_operand(widening, 0)));
    mlirOperationSetOperand(product, side, tk_as_float(&before, rounded, tk_type(weight)));
  }
}

static tk_plan *write_reduction(tk_rewrite *w, tk_running *r, tk_axis_set spatial) {
  if (!r->of_block.ptr) r->of_block = tk_online_buffer(w, r->type, spatial, TK_EACH_PART);
  if (!r->is_presence) w->b->loc = tk_loc(r->member->stage.op);
  tk_new_stage *d =
      tk_open_stage(w, r->name, TK_VALUES(r->of_block), spatial, TK_EACH_PART, r->kind);
  MlirValue value = write_steps(&(term){w, d, r}, &d->writer, 0);
  if (mlirTypeIsAFloat(r->type)) value = tk_as_float(w->b, tk_unrounded_term(value), r->type);
  if (r->member == w->m.host && r->member->score && tk_has(w->online->directive, "rounded"))
    round_weights(w->b, tk_definer(value));
  tk_close_stage(w, d, TK_VALUES(value));
  return plan_for(w, d);
}

static tk_combiner combiner_of(tk_rewrite *w, const tk_running *r) {
  tk_stage *stage = TK_NEW(w->b->arena, tk_stage, 1);
  *stage = tk_stage_of(w->b->arena, ((tk_plan *)tk_map_get(&w->record->by_name, r->name))->op);
  return tk_combiner_of(w->b, stage, false, 32);
}

static tk_carried carry(tk_rewrite *w, tk_running *r) {
  tk_combiner combiner = combiner_of(w, r);
  tk_values identity = tk_empty_tuple(&combiner);
  tk_carried c = {.of_block = r->of_block, .identity = TK_AT(identity, 0)};
  c.before = tk_online_buffer(w, r->type, w->m.rows, TK_EACH_PART);
  c.now = tk_online_buffer(w, r->type, w->m.rows, TK_EACH_PART);
  r->whole = c.after = tk_online_buffer(w, r->type, w->m.rows, TK_EACH_PART);
  TK_PUSH(w->b->arena, w->online->carried, c);
  return c;
}

static MlirValue combine_with_block(tk_rewrite *w, tk_new_stage *d, tk_running *r, MlirValue old) {
  tk_combiner combiner = combiner_of(w, r);
  MlirValue own = tk_load_in_stage(d, r->of_block, w->m.rows);
  tk_values both = tk_combine(&combiner, TK_VALUES(old), TK_VALUES(own));
  return TK_AT(both, 0);
}

// Returns the buffer of corrections.
static MlirValue write_weights(tk_rewrite *w) {
  tk_axis_set rows = w->m.rows;
  const char *host = w->m.host->stage.name;
  tk_carried top = carry(w, w->top);
  MlirType type = tk_type(w->m.weight->value);
  if (tk_bit_width(type) < tk_bit_width(w->top->type)) type = w->top->type;
  MlirValue correction = tk_online_buffer(w, type, rows, TK_EACH_PART);
  tk_new_stage *d = tk_open_stage(w, tk_served_name(w, host, "shift"),
                                  TK_VALUES(top.now, correction), rows, TK_EACH_PART, NULL);
  MlirValue old = tk_load_in_stage(d, top.before, rows);
  MlirValue new = combine_with_block(w, d, w->top, old);
  tk_close_stage(w, d, TK_VALUES(new, tk_write_correction(w, d, old, new)));
  TK_PUSH(w->b->arena, w->online->updates, plan_for(w, d));

  MlirValue weights = tk_online_buffer(w, type, rows | w->m.keys, TK_EACH_PART);
  w->b->loc = tk_loc(w->m.weight->op);
  d = tk_open_stage(w, tk_served_name(w, host, "weights"), TK_VALUES(weights), rows | w->m.keys,
                    TK_EACH_PART, NULL);
  MlirValue score = tk_write_expr(&d->writer, w->m.top->term);
  tk_close_stage(w, d, TK_VALUES(weight_of(w, d, score, tk_load_in_stage(d, top.now, rows))));
  w->online->weights = plan_for(w, d);
  return correction;
}

static bool runs_beside_host(const tk_rewrite *w, const tk_running *r) {
  return r->is_presence || (r->member != w->m.host && !r->member->tests_top);
}

static void write_updates(tk_rewrite *w, MlirValue correction) {
  tk_builder *b = w->b;
  tk_values outputs = {0}, befores = {0}, values = {0};
  TK_EACH (r, w->running) {
    if (r == w->top || !runs_beside_host(w, r)) continue;
    tk_carried c = carry(w, r);
    TK_PUSH(b->arena, outputs, c.now);
    TK_PUSH(b->arena, befores, c.before);
  }
  if (outputs.count == 0) return;
  tk_new_stage *d = tk_open_stage(w, tk_served_name(w, w->m.host->stage.name, "running"), outputs,
                                  w->m.rows, TK_EACH_PART, NULL);
  TK_EACH (r, w->running) {
    if (r == w->top || !runs_beside_host(w, r)) continue;
    MlirValue old = tk_load_in_stage(d, TK_AT(befores, values.count), w->m.rows);
    if (r->member->score && !r->is_presence)
      old = tk_binary(b, "arith.mulf", old,
                      tk_as_float(b, tk_load_in_stage(d, correction, w->m.rows), r->type));
    TK_PUSH(b->arena, values, combine_with_block(w, d, r, old));
  }
  tk_close_stage(w, d, values);
  TK_PUSH(b->arena, w->online->updates, plan_for(w, d));
}

void tk_write_block_stages(tk_rewrite *w) {
  tk_online *online = w->online;
  if (w->top) write_reduction(w, w->top, w->m.rows);
  MlirValue correction = w->top ? write_weights(w) : (MlirValue){0};
  TK_EACH (r, w->running)
    if (r != w->top && runs_beside_host(w, r)) write_reduction(w, r, w->m.rows);
  write_updates(w, correction);
  if (w->m.host->score) online->correction = correction;
}

void tk_write_online_host(tk_rewrite *w) {
  TK_EACH (r, w->running) {
    if (r->member != w->m.host || r->is_presence) continue;
    if (!r->member->term->waits && !w->parts.ptr) {
      r->of_block = TK_AT(r->member->stage.outputs, 0);
      r->type = tk_element_type(r->of_block);
    }
    w->online->host = write_reduction(w, r, tk_only(r->member->stage.spatial_count) - 1);
    r->whole = r->of_block;
  }
}
