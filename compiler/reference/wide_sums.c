// Upstream adds a reduction's terms one by one in their own type, so a sum of ones stops at 2048 in
// f16. That would fail a right answer. Here the running values are kept in f64, and rounded after.
//   for { store (load %M) + %x, %M }  =>  %W = f64(%M);  for { store (load %W) + f64(%x), %W };  %M
//   = %W
#include "compiler/reference/steps.h"
#include "passes/analysis/values.h"

typedef struct {
  tk_builder *b;
  MlirType f64;
  tk_map wide;  // for a value or a memref, the one in f64 that stands beside it
  bool has_widened;
} widener;

static bool is_narrow(MlirType type) { return mlirTypeIsAFloat(type) && tk_bit_width(type) < 64; }

static bool is_step(MlirOperation op) {
  return tk_is(op, "arith.addf") || tk_is(op, "arith.subf") || tk_is(op, "arith.mulf") ||
         tk_is(op, "math.fma");
}

static bool has_wide(const widener *w, MlirValue value) { return tk_map_get(&w->wide, value.ptr); }

static MlirValue wide_of(widener *w, MlirValue value) {
  return has_wide(w, value) ? tk_mapped(&w->wide, value) : tk_convert_float(w->b, value, w->f64);
}

// Whether the value is a few steps from an element of the memref.
static bool goes_on_from(MlirValue value, MlirValue memref, int steps) {
  MlirOperation op = tk_definer(value);
  if (tk_is(op, "memref.load")) return tk_same(tk_operand(op, 0), memref);
  for (int i = 0; steps > 0 && is_step(op) && i < tk_operand_count(op); i++)
    if (goes_on_from(tk_operand(op, i), memref, steps - 1)) return true;
  return false;
}

static bool is_access(MlirOperation op) {
  return tk_is(op, "memref.load") || tk_is(op, "memref.store");
}

// Whether the scope does nothing with the memref's buffer but load and store through that memref.
static bool is_sole_name(tk_ops ops, MlirValue memref) {
  TK_EACH (op, ops)
    for (int i = 0; i < tk_operand_count(op); i++) {
      MlirValue other = tk_operand(op, i);
      if (tk_is_memref(other) && tk_same(tk_root_buffer(other), tk_root_buffer(memref)) &&
          !tk_is(op, "memref.dim") && !(is_access(op) && tk_same(other, memref)))
        return false;
    }
  return true;
}

static void shadow(widener *w, MlirOperation scope, MlirValue memref) {
  tk_builder *b = w->b;
  tk_integers shape = {0};
  for (int d = 0; d < tk_rank(memref); d++) TK_PUSH(b->arena, shape, tk_static_extent(memref, d));
  tk_move_before(b, scope);
  MlirValue wide = tk_allocate_like(
      b, tk_memref_type(w->f64, shape.count, shape.items, (MlirAttribute){0}), memref);
  tk_copy_by_loops(b, memref, wide);
  tk_move_before(b, tk_next(scope));
  tk_copy_by_loops(b, wide, memref);
  tk_map_value(b, &w->wide, memref, wide);
  w->has_widened = true;
}

// Makes a value f64. What used it gets it rounded, at the cursor.
static void retype(widener *w, MlirValue value) {
  MlirType own = tk_type(value);
  tk_ops users = tk_users(w->b->arena, value);
  mlirValueSetType(value, w->f64);
  MlirValue rounded = tk_convert_float(w->b, value, own);
  TK_EACH (user, users)
    for (int i = 0; i < tk_operand_count(user); i++)
      if (tk_same(tk_operand(user, i), value)) mlirOperationSetOperand(user, i, rounded);
  tk_map_value(w->b, &w->wide, rounded, value);
}

static void widen_operand(widener *w, MlirOperation op, int operand) {
  tk_move_before(w->b, op);
  mlirOperationSetOperand(op, operand, wide_of(w, tk_operand(op, operand)));
}

static void widen_access(widener *w, MlirOperation op) {
  int at = tk_is(op, "memref.store");
  if (!has_wide(w, tk_operand(op, at))) return;
  widen_operand(w, op, at);
  if (at) {
    widen_operand(w, op, 0);
  } else {
    tk_move_after(w->b, op);
    retype(w, tk_result(op, 0));
  }
}

static void widen_carried(widener *w, MlirOperation loop) {
  for (int i = 0; i < tk_result_count(loop); i++) {
    if (!is_narrow(tk_type(tk_result(loop, i)))) continue;
    widen_operand(w, loop, 3 + i);
    tk_move_to_start(w->b, tk_body(loop));
    retype(w, tk_argument(tk_body(loop), 1 + i));
    tk_move_after(w->b, loop);
    retype(w, tk_result(loop, i));
    w->has_widened = true;
  }
}

static void widen_op(widener *w, MlirOperation op) {
  if (is_access(op)) widen_access(w, op);
  if (tk_is(op, "scf.for")) widen_carried(w, op);
  for (int i = 0; i < tk_operand_count(op); i++)
    if (tk_is(op, "scf.yield") && tk_is(tk_parent(op), "scf.for") &&
        is_narrow(tk_type(tk_operand(op, i))))
      widen_operand(w, op, i);
  bool goes_on = false;
  for (int i = 0; is_step(op) && i < tk_operand_count(op); i++)
    goes_on |= has_wide(w, tk_operand(op, i));
  if (!goes_on) return;
  for (int i = 0; i < tk_operand_count(op); i++) widen_operand(w, op, i);
  tk_move_after(w->b, op);
  retype(w, tk_result(op, 0));
}

bool tk_widen_sums(tk_builder *b, MlirOperation scope) {
  enum { MOST_STEPS = 4 };
  widener w = {b, mlirF64TypeGet(b->context)};
  tk_ops ops = tk_collect(b->arena, scope, NULL);
  TK_EACH (op, ops) {
    if (!tk_is(op, "memref.store")) continue;
    MlirValue value = tk_operand(op, 0), memref = tk_operand(op, 1);
    if (is_narrow(tk_type(value)) && !has_wide(&w, memref) && !tk_defined_inside(memref, scope) &&
        is_step(tk_definer(value)) && goes_on_from(value, memref, MOST_STEPS) &&
        is_sole_name(ops, memref))
      shadow(&w, scope, memref);
  }
  widen_op(&w, scope);
  TK_EACH (op, ops) widen_op(&w, op);
  return w.has_widened;
}
