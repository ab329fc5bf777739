// Keeps a CPU from computing with vectors of indices, which take twice the registers of f32 and
// cannot divide. What the lanes share is computed once, as a scalar.
//   broadcast %x + step < broadcast %n   =>  [0, 1, 2, 3] < broadcast i32(%n - %x)
//   any lane of that                     =>  0 < %n - %x
//   (broadcast %x + step) / broadcast %n =>  broadcast (%x / %n) + a carry for each lane
#include "passes/analysis/values.h"
#include "passes/loops/lanes/masks.h"
#include "passes/loops/lanes/shuffles.h"
#include "passes/passes.h"

typedef struct {
  tk_lane_forms forms;
  tk_map narrow[2];  // from a mask to the same for data of up to 32 bits, and of 64
} narrower;

static bool is_vector_of(MlirValue value, MlirType scalar) {
  return mlirTypeIsAVector(tk_type(value)) && tk_rank(value) == 1 &&
         tk_same_type(tk_element_type(value), scalar);
}

static MlirValue narrowed(narrower *n, MlirValue old, int bits) {
  tk_builder *b = n->forms.b;
  tk_map *known = &n->narrow[bits > 32];
  tk_lane_mask mask = tk_lane_mask_of(&n->forms, old);
  if (!tk_map_get(known, old.ptr) && !tk_same(mask.other, old)) {
    tk_move_after_value(b, old);
    tk_integers all = tk_lane_range(b->arena, 0, mask.may.count, mask.may.count);
    tk_map_value(b, known, old, tk_emit_picked_mask(b, mask, all, bits));
  }
  return tk_mapped(known, old);
}

static bool test_any_lane(narrower *n, MlirOperation op) {
  tk_builder *b = n->forms.b;
  if (!tk_is(op, "vector.reduction") || tk_operand_count(op) != 1 ||
      !mlirAttributeEqual(tk_attribute(op, "kind"), tk_parse_attr(b, "#vector.kind<or>")))
    return false;
  tk_lane_mask mask = tk_lane_mask_of(&n->forms, tk_operand(op, 0));
  if (tk_leading_lane(mask) < 0) return false;
  tk_move_before(b, op);
  MlirValue any = tk_emit_is_live(b, mask, tk_leading_lane(mask));
  mlirValueReplaceAllUsesOfWith(tk_result(op, 0), any.ptr ? any : arith_int(b, b->bool_type, 1));
  return true;
}

static int bits_under_mask(MlirOperation op) {
  if (tk_access_of(op).memref.ptr) return tk_bit_width(tk_type(tk_access_of(op).memref));
  return tk_is(op, "arith.select") ? tk_bit_width(tk_type(tk_result(op, 0))) : 1;
}

// A conjunction is taken whole, by those that use it.
static void narrow_masks(narrower *n, MlirOperation op) {
  for (int i = 0; !tk_is(op, "arith.andi") && i < tk_operand_count(op); i++)
    if (is_vector_of(tk_operand(op, i), n->forms.b->bool_type) && !test_any_lane(n, op))
      mlirOperationSetOperand(op, i, narrowed(n, tk_operand(op, i), bits_under_mask(op)));
}

static bool divides_lanes(tk_builder *b, MlirOperation op) {
  return tk_result_count(op) == 1 && is_vector_of(tk_result(op, 0), b->index_type) &&
         tk_is_division(op);
}

static void narrow_function(tk_builder *b, MlirOperation function) {
  narrower n = {{b}};
  tk_ops ops = tk_collect(b->arena, function, NULL);
  TK_EACH (op, ops) narrow_masks(&n, op);
  // From the last on, so that each is still seen to divide what an earlier one gave.
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = TK_AT(ops, i);
    if (!divides_lanes(b, op)) continue;
    tk_lane_index index = tk_lane_index_of(&n.forms, tk_result(op, 0));
    if (tk_is_opaque(index)) continue;
    tk_move_before(b, op);
    mlirValueReplaceAllUsesOfWith(tk_result(op, 0), tk_emit_lane_index(b, index));
  }
  if (n.forms.masks.count + n.forms.indices.count == 0) return;
  tk_erase_dead(b, function);
  tk_hoist_invariants(b, function);
}

static bool narrow_lanes(tk_run *run, MlirOperation function) {
  if (run->target.backend == TK_CPU) narrow_function(&run->builder, function);
  tk_ops ops = tk_collect(run->builder.arena, function, NULL);
  TK_EACH (op, ops)
    if (tk_is_division(op)) tk_unset(op, TK_MAY_WRAP);
  return true;
}

const tk_pass tk_narrow_lanes_pass = {
    .name = "tk-narrow-lanes",
    .summary = "Compute a CPU's masks and the quotients of its lanes from scalars",
    .on_function = narrow_lanes};
