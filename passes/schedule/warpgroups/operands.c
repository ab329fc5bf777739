// Finds the factors of the products. TMA reads one that is a plain load where it lies. Any other is
// first copied by a stage of its own, into rows that are whole multiples of 16 bytes: one that is
// computed or gathered, that has rows of another length, or that is of 8-bit floats and is not
// contiguous along the depth.
#include "base/integers.h"
#include "passes/schedule/matrix/product.h"
#include "passes/schedule/warpgroups/kernel.h"

enum { ROW_ALIGNMENT = 16 };

static tk_axis_set axes_in_role(const tk_wg_stage *stage, int role) {
  return tk_only(tk_wg_axis(stage, role));
}

static bool find_factors(tk_wg_kernel *k, const tk_wg_stage *stage, int columns,
                         MlirValue factors[2]) {
  tk_arena *arena = k->b->arena;
  tk_product product;
  const char *problem = tk_find_wgmma_product(arena, stage->stage.op, tk_wg_axis(stage, k->rows),
                                              tk_wg_axis(stage, columns), &product);
  if (problem)
    return tk_wg_refuse(k, stage, tk_format(arena, "is no product for wgmma: %s", problem));
  factors[0] = product.factors[0], factors[1] = product.factors[1];
  return true;
}

// Whether the factor's last load runs along the side in memory.
static bool lies_along_side(tk_arena *arena, const tk_wg_operand *operand) {
  const tk_stage *stage = &operand->stage->stage;
  tk_axis_set side = axes_in_role(operand->stage, operand->side);
  tk_axis_set depth = axes_in_role(operand->stage, operand->depth);
  tk_values sources = tk_sources(arena, operand->factor);
  TK_EACH (source, sources) {
    MlirOperation load = tk_definer(source);
    if (!tk_is(load, "memref.load") ||
        (tk_axes_behind(arena, stage, source) & (side | depth)) != (side | depth))
      continue;
    return !(tk_axes_behind(arena, stage, tk_operand(load, tk_operand_count(load) - 1)) & depth);
  }
  return false;
}

// An import reads a dynamic axis that might be a broadcast at `%extent == 1 ? 0 : %i`. The kernel
// takes the calls in which it is none.
static void assume_no_broadcast(tk_wg_kernel *k, tk_wg_operand found) {
  const tk_stage *stage = &found.stage->stage;
  tk_ops selects = tk_collect(k->b->arena, stage->op, "arith.select");
  TK_EACH (op, selects) {
    MlirValue is_one = tk_operand(op, 0);
    int axis = tk_axis_number(stage, tk_operand(op, 2));
    if (axis < 0 ||
        (found.stage->roles[axis] != found.side && found.stage->roles[axis] != found.depth) ||
        !tk_is_constant_equal(tk_operand(op, 1), 0) || tk_defined_inside(is_one, k->branch) ||
        !tk_is_host_value(k->b->arena, is_one))
      continue;
    k->assumed = tk_and(k->b, k->assumed, tk_binary_int(k->b, "arith.xori", is_one, 1));
    tk_replace(k->b, op, TK_VALUES(tk_operand(op, 2)));
  }
}

static bool open_operand(tk_wg_kernel *k, tk_wg_operand *operand, tk_wg_operand found) {
  tk_arena *arena = k->b->arena;
  *operand = found;
  assume_no_broadcast(k, found);
  tk_values sources = tk_sources(arena, found.factor);
  TK_EACH (source, sources)
    if (tk_is_memref(source) && tk_wg_holds(k, source))
      return tk_wg_refuse(k, found.stage, "takes a factor from another of these stages");
  MlirOperation load = tk_definer(found.factor);
  bool has_bytes = tk_byte_size(tk_type(found.factor)) == 1;
  if (tk_is(load, "memref.load") && !tk_has(k->directive, "copied") && !tk_wg_is_by_warps(k))
    operand->map = tk_wg_map_of(k, found.stage, tk_operand(load, 0), tk_operands(arena, load, 1),
                                found.side, found.depth);
  if (operand->map.parts.buffer.ptr && !(has_bytes && operand->map.inner == found.side))
    return true;
  bool is_transposed = !has_bytes && lies_along_side(arena, operand);
  operand->map = (tk_wg_map){.outer = is_transposed ? found.depth : found.side,
                             .inner = is_transposed ? found.side : found.depth};
  return true;
}

bool tk_wg_find_operands(tk_wg_kernel *k) {
  const tk_wg_stage *first = k->scores ? k->scores : k->product;
  int columns = k->scores ? k->depth : k->columns, depth = k->scores ? k->first_depth : k->depth;
  MlirValue factors[2] = {0};
  if (!find_factors(k, first, columns, factors)) return false;
  if (!open_operand(k, &k->left, (tk_wg_operand){first, factors[0], k->rows, depth}) ||
      !open_operand(k, &k->right, (tk_wg_operand){first, factors[1], columns, depth}))
    return false;
  if (!k->scores) return true;
  if (!find_factors(k, k->product, k->columns, factors)) return false;
  k->weights = factors[0];
  if (tk_wg_is_by_warps(k) && !tk_same_type(tk_type(k->weights), tk_type(k->left.factor)))
    return tk_wg_refuse(k, k->product, "multiplies another type than the first product does");
  return open_operand(k, &k->values, (tk_wg_operand){k->product, factors[1], k->columns, k->depth});
}

int64_t tk_wg_boxes(const tk_wg_kernel *k, const tk_wg_operand *operand) {
  return tk_ceil_div(k->lengths[operand->map.inner] * tk_byte_size(tk_type(operand->factor)),
                     TK_BOX_ROW_BYTES);
}

// The axes of the batch that the factor varies with. They make one dimension of the copy.
static tk_integers batch_of(const tk_wg_kernel *k, const tk_wg_operand *operand) {
  const tk_wg_stage *stage = operand->stage;
  tk_axis_set behind = tk_axes_behind(k->b->arena, &stage->stage, operand->factor);
  tk_integers axes = {0};
  for (int axis = 0; axis < stage->stage.axis_count; axis++) {
    int role = stage->roles[axis];
    if (behind & tk_only(axis) && role != TK_NO_ROLE && role != operand->side &&
        role != operand->depth)
      TK_PUSH(k->b->arena, axes, axis);
  }
  return axes;
}

// The padding is zeros, though TMA never reads it.
static MlirValue emit_factor(tk_wg_kernel *k, const tk_wg_operand *operand, tk_integers axes,
                             MlirOperation copy, bool is_padded) {
  tk_builder *b = k->b;
  const tk_stage *stage = &operand->stage->stage;
  tk_values own = tk_arguments(b->arena, tk_body(copy), 0);
  tk_map map = {0};
  for (int axis = 0; axis < stage->axis_count; axis++)
    if (operand->stage->roles[axis] == TK_NO_ROLE)
      tk_map_value(b, &map, tk_axis_index(stage, axis), arith_index(b, 0));
  TK_EACH (axis, axes) tk_map_value(b, &map, tk_axis_index(stage, (int)axis), TK_AT(own, axis_at));
  if (!is_padded) return tk_recompute(b, operand->factor, stage->op, &map);
  MlirValue inside =
      arith_cmpi(b, TK_SLT, TK_AT(own, own.count - 1), TK_AT(k->extents, operand->map.inner));
  MlirOperation branch = scf_if(b, inside, TK_TYPES(tk_type(operand->factor)));
  scf_close_if(b, branch, TK_VALUES(tk_recompute(b, operand->factor, stage->op, &map)));
  return tk_result(branch, 0);
}

MlirOperation tk_wg_copy_operand(tk_wg_kernel *k, tk_wg_operand *operand) {
  tk_builder *b = k->b;
  const tk_wg_stage *stage = operand->stage;
  int outer = operand->map.outer, inner = operand->map.inner;
  tk_integers axes = batch_of(k, operand);
  TK_PUSH(b->arena, axes, tk_wg_axis(stage, outer));
  TK_PUSH(b->arena, axes, tk_wg_axis(stage, inner));
  tk_values extents = {0}, indices = {0};
  TK_EACH (axis, axes) {
    TK_PUSH(b->arena, extents, TK_AT(k->extents, stage->roles[axis]));
    TK_PUSH(b->arena, indices, tk_axis_index(&stage->stage, (int)axis));
  }
  int64_t unit = ROW_ALIGNMENT / tk_byte_size(tk_type(operand->factor)), known;
  MlirValue *row = &TK_AT(extents, extents.count - 1), by = arith_index(b, unit);
  bool is_padded = !tk_is_constant(*row, &known) || known % unit;
  *row = index_mul(b, index_ceildiv(b, *row, by), by);
  MlirValue temporary = tk_alloc(b, NULL, tk_type(operand->factor), extents);
  MlirOperation copy = tk_compute(b, tk_attribute(stage->stage.op, "name"), TK_VALUES(temporary),
                                  TK_NO_VALUES, stage->stage.op);
  tk_yield(b, TK_VALUES(emit_factor(k, operand, axes, copy, is_padded)));
  tk_move_after(b, copy);
  operand->map = tk_wg_map_of(k, stage, temporary, indices, outer, inner);
  return copy;
}
