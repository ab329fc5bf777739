#include "compiler/lazy/alternatives.h"

static void find_in(tk_arena *arena, MlirOperation op, bool (*is_work)(MlirOperation),
                    tk_works *found) {
  if (is_work(op)) {
    TK_PUSH(arena, *found, (tk_work){op});
    return;
  }
  int first = found->count, sides_with_work = 0;
  for (int region = 0; region < tk_region_count(op); region++) {
    int before = found->count;
    TK_EACH_OP (inner, tk_block(op, region)) find_in(arena, inner, is_work, found);
    sides_with_work += found->count > before;
  }
  if (sides_with_work < 2 || !tk_is(op, "scf.if")) return;
  for (int i = first; i < found->count; i++) TK_AT(*found, i).is_alternative = true;
}

tk_works tk_find_work(tk_arena *arena, MlirOperation module, bool (*is_work)(MlirOperation)) {
  tk_works found = {0};
  TK_EACH_OP (op, tk_body(module))
    if (tk_is(op, "func.func")) find_in(arena, op, is_work, &found);
  return found;
}
