// A loop or branch that depends on data, or carries a scalar, would run on the device as one
// thread, with all the stages in it. This has the host run it instead, and launch those. It also
// brings to the host the extents that depend on data, since the host makes the temporaries.
#include "dialect/host.h"
#include "passes/analysis/values.h"
#include "passes/host/host.h"
#include "passes/import/import.h"

static bool host_would_run(tk_arena *arena, MlirOperation op) {
  if (tk_holds_host_op(op)) return true;
  if (tk_is(op, "scf.while") || tk_result_count(op) || tk_has(op, "unsignedCmp")) return false;
  for (int i = 0; i < tk_operand_count(op); i++)
    if (!tk_is_host_value(arena, tk_operand(op, i))) return false;
  return true;
}

static bool has_vector_operand(MlirOperation op) {
  for (int i = 0; op.ptr && i < tk_operand_count(op); i++)
    if (mlirTypeIsAVector(tk_type(tk_operand(op, i)))) return true;
  return false;
}

// Such as a complex number, which the host has no register for.
static bool carries_vector(MlirOperation op) {
  return has_vector_operand(op) || has_vector_operand(tk_last(op));
}

// The loads behind the extent are fetched, so that the host also knows all else that they give.
static void fetch_sources(tk_builder *b, MlirValue extent) {
  if (tk_is_host_value(b->arena, extent)) return;
  MlirOperation op = tk_definer(extent);
  if (tk_host_computes(op)) {
    for (int i = 0; i < tk_operand_count(op); i++)
      if (!tk_is_memref(tk_operand(op, i))) fetch_sources(b, tk_operand(op, i));
    return;
  }
  tk_ops users = tk_users(b->arena, extent);
  tk_move_after_value(b, extent);
  MlirValue fetched = tk_fetch_scalar(b, extent);
  TK_EACH (user, users) tk_replace_uses_inside(extent, fetched, user);
}

static void steer_block(tk_builder *b, MlirBlock block) {
  TK_EACH_OP (op, block) {
    for (int i = 0; tk_is(op, "tk.alloc") && i < tk_operand_count(op); i++)
      fetch_sources(b, tk_operand(op, i));
    if (!tk_starts_with(tk_name(op), "scf.") || !tk_holds_launch(op) || carries_vector(op))
      continue;
    if (!host_would_run(b->arena, op)) {
      tk_move_before(b, op);
      tk_move_to_start(b, tk_body(op));
      tk_host_call(b, TK_HOST_STAY, (MlirAttribute){0}, TK_NO_VALUES, (MlirType){0});
    }
    for (int region = 0; region < tk_region_count(op); region++)
      steer_block(b, tk_block(op, region));
  }
}

void tk_steer_from_host(tk_import *in) { steer_block(in->b, tk_body(in->function)); }
