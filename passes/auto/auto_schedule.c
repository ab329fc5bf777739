// Writes a tk.schedule for each function that has stages and no schedule for the target.
#include "passes/auto/rules.h"
#include "passes/passes.h"

static bool auto_schedule(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  MlirOperation existing;
  if (!tk_choose_schedule(run, function, &existing)) return false;
  tk_ops stages = tk_collect(b->arena, function, "tk.compute");
  if (existing.ptr || stages.count == 0) return true;

  tk_move_after(b, function);
  MlirAttribute name =
      mlirFlatSymbolRefAttrGet(b->context, tk_ref(tk_string_of(function, "sym_name")));
  MlirAttribute audience = tk_string_attr(b->context, tk_audience_of(b->arena, &run->target));
  MlirBlock body = tk_new_block(b, (tk_types){0});
  MlirOperation schedule =
      TK_OP(b, "tk.schedule", .attributes = TK_ATTRIBUTES({"function", name}, {"for", audience}),
            .regions = 1, .blocks = {body});
  tk_write_missing_directives(run, function, schedule, NULL);
  return true;
}

const tk_pass tk_auto_schedule_pass = {.name = "tk-auto-schedule",
                                       .summary = "Write a tk.schedule where there is none",
                                       .on_function = auto_schedule};
