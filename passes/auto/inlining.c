// Which temporaries are better computed where they are read.
#include "passes/analysis/values.h"
#include "passes/auto/rules.h"

// In instructions, for each element: about what a trip through memory costs.
enum { TRIVIAL = 2, CHEAP = 24, MOST_INLINED = 2000 };

static tk_plan *reader_of(tk_author *a, MlirOperation load) {
  MlirOperation stage = tk_enclosing(load, "tk.compute");
  return stage.ptr ? tk_map_get(&a->record.by_name, tk_string_of(stage, "name")) : NULL;
}

// Whether no two iterations of the reader load the same element, as far as the axes show.
static bool reads_each_once(tk_arena *arena, const tk_structure *reader, MlirOperation load) {
  if (reader->stage.axis_count > TK_MOST_AXES) return false;
  tk_axis_set moving = tk_axes_behind(arena, &reader->stage, tk_result(load, 0));
  for (int axis = 0; axis < reader->stage.axis_count; axis++) {
    tk_axis_use use = reader->axes[axis];
    if (use.extent != 1 && (use.in_window || !(moving & tk_only(axis)))) return false;
  }
  return true;
}

static bool follows_reduction(tk_author *a, const tk_structure *s) {
  tk_ops loads = tk_collect(a->arena, s->stage.op, "memref.load");
  TK_EACH (load, loads) {
    if (!tk_loads_own_position(&s->stage, load)) continue;
    tk_ops users = tk_users(a->arena, tk_operand(load, 0));
    TK_EACH (user, users)
      if (tk_is(user, "tk.compute") && tk_has(user, "extents")) return true;
  }
  return false;
}

// Packing computes an operand once, however often it is read. But between two contractions, a stage
// does better as the first one's epilogue.
static bool joins_packing(tk_author *a, const tk_structure *s, const tk_structure *reader,
                          MlirOperation load) {
  tk_contraction c;
  return a->target->backend == TK_CPU && !reader->is_ragged &&
         tk_is_contraction(a->arena, reader, &c) &&
         !tk_is_shorter(tk_row_count(reader, &c), TK_FEW_ROWS) && !follows_reduction(a, s) &&
         (s->cost <= TRIVIAL || tk_is_packed_once(reader, &c, load));
}

static bool is_worth_inlining(tk_author *a, tk_plan *plan) {
  tk_structure s = tk_structure_of(a->arena, a->target, plan);
  if (tk_reduces(&s)) return false;
  tk_ops loads = {0};
  TK_EACH (output, s.stage.outputs) {
    if (!tk_is_own_temporary(a->arena, output, plan->op)) return false;
    tk_ops users = tk_users(a->arena, output);
    TK_EACH (user, users)
      if (tk_is(user, "memref.load")) TK_PUSH(a->arena, loads, user);
  }
  if (loads.count > 1 && s.cost * loads.count > CHEAP) return false;
  TK_EACH (load, loads) {
    if (!reader_of(a, load)) return false;
    tk_structure reader = tk_structure_of(a->arena, a->target, reader_of(a, load));
    if (s.cost + reader.cost > MOST_INLINED ||
        !(reads_each_once(a->arena, &reader, load) || joins_packing(a, &s, &reader, load)))
      return false;
  }
  return loads.count > 0;
}

void tk_inline_cheap_stages(tk_author *a) {
  TK_EACH (plan, a->record.plans) {
    a->writer.loc = tk_loc(plan->op);
    if (is_worth_inlining(a, plan)) tk_try_inline(a, plan);
  }
}
