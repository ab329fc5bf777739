// Spells out the atomics that the target has no instruction for, so that the arithmetic passes see
// their arithmetic, and the target's lowering needs only one compare-and-swap loop.
//   memref.atomic_rmw mulf %x, %A[%i]  =>  memref.generic_atomic_rmw %A[%i] { %old * %x }
// On a thread's own storage, any atomic becomes a load and a store.
#include "passes/gpu/atomics.h"
#include "passes/gpu/block.h"
#include "passes/math/floats.h"
#include "passes/passes.h"

static bool is_instruction(const tk_target *target, MlirOperation atomic) {
  const char *kind = tk_atomic_kind(atomic);
  MlirType type = tk_type(tk_result(atomic, 0));
  if (tk_is_shader(target) && tk_bit_width(type) < 32) return false;
  if (tk_equal(kind, "addf")) return tk_has_math_library(target) && !tk_is_always_emulated(type);
  return tk_equal(kind, "assign") || !(mlirTypeIsAFloat(type) || tk_equal(kind, "muli"));
}

static void make_plain(tk_builder *b, MlirOperation generic) {
  tk_move_before(b, generic);
  tk_values indices = tk_operands(b->arena, generic, 1);
  MlirValue old = memref_load(b, tk_operand(generic, 0), indices);
  memref_store(b, tk_take_update(b, generic, old), tk_operand(generic, 0), indices);
  tk_replace(b, generic, TK_VALUES(old));
}

static bool expand_atomics(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops) {
    if (!tk_is_atomic(op)) continue;
    bool is_local = tk_is_local(tk_access_of(op).memref);
    if (tk_is(op, "memref.atomic_rmw") && (is_local || !is_instruction(&run->target, op)))
      op = tk_make_generic(b, op);
    if (is_local) make_plain(b, op);
  }
  return true;
}

const tk_pass tk_expand_atomics_pass = {
    .name = "tk-expand-atomics",
    .summary = "Spell out the atomics that the target has no instruction for",
    .on_kernel = expand_atomics};
