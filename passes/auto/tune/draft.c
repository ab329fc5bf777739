#include "passes/auto/tune/draft.h"

// Null for a stage that is gone, as an inlined one is.
static const tk_plan *subject_of(const tk_draft *d, MlirOperation directive) {
  if (tk_operand_count(directive)) return tk_loop_of(d, tk_operand(directive, 0))->plan;
  const tk_plan *plan = tk_map_get(&d->record.by_name, tk_string_of(directive, "stage"));
  return plan && plan->op.ptr ? plan : NULL;
}

bool tk_open_draft(tk_run *run, MlirOperation function, MlirOperation schedule,
                   tk_call_extents call, uint64_t *random, tk_draft *d) {
  *d = (tk_draft){run->builder.arena, run->builder, schedule, call,
                  .record = tk_open_record(run, mlirOperationClone(function))};
  d->random = random;
  d->writer.loc = tk_loc(schedule);
  if (!mlirOperationVerify(schedule)) return false;
  TK_EACH_OP (directive, tk_body(schedule))
    if (!tk_record_directive(&d->record, directive)) return false;
  TK_EACH (plan, d->record.plans)
    if (plan->op.ptr && plan->order.count && tk_call_reaches(d, plan))
      TK_PUSH(d->arena, d->plans, plan);
  TK_EACH_OP (directive, tk_body(schedule)) {
    const tk_plan *subject = subject_of(d, directive);
    if (!subject || !subject->op.ptr || tk_call_reaches(d, subject))
      TK_PUSH(d->arena, d->directives, directive);
  }
  return true;
}

void tk_close_draft(tk_draft *d) { mlirOperationDestroy(d->record.function); }

// A counter, scrambled so that neighbouring seeds have nothing in common.
int tk_draw(uint64_t *random, int count) {
  assert(count > 0);
  uint64_t bits = *random += 0x9e3779b97f4a7c15U;
  for (int round = 0; round < 2; round++) bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93U;
  return (int)((bits >> 32) % (uint64_t)count);
}

MlirOperation tk_pick_directive(tk_draft *d, bool (*test)(MlirOperation)) {
  tk_ops passing = {0};
  TK_EACH (directive, d->directives)
    if (test(directive)) TK_PUSH(d->arena, passing, directive);
  return passing.count ? TK_PICK(d, passing) : (MlirOperation){0};
}

MlirOperation tk_write_directive(tk_draft *d, tk_op op, int handles) {
  for (int i = 0; i < handles; i++)
    TK_PUSH(d->arena, op.results, tk_bridge_named_type(d->writer.context, "loop"));
  return tk_emit(&d->writer, op);
}

MlirValue tk_handle_of(tk_draft *d, const tk_loop *loop) {
  TK_EACH_OP (directive, tk_body(d->schedule))
    for (int i = 0; i < tk_result_count(directive); i++)
      if (tk_loop_of(d, tk_result(directive, i)) == loop) return tk_result(directive, i);

  const tk_plan *plan = loop->plan;
  MlirAttribute name = tk_string_attr(d->writer.context, plan->name);
  tk_move_to_end(&d->writer, tk_body(d->schedule));
  MlirOperation loops = tk_write_directive(
      d, (tk_op){"tk.loops", .attributes = TK_ATTRIBUTES({"stage", name})}, plan->order.count);
  TK_EACH (each, plan->order)
    tk_map_put(d->arena, &d->record.handles, tk_result(loops, each_at).ptr, each);
  return tk_result(loops, tk_loop_position(plan->order, loop));
}
