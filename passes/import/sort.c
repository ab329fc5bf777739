// Sorts and top-k become a tk.sort, whose comparator is the op's region.
#include "base/integers.h"
#include "dialect/foreign.h"
#include "passes/import/buffers.h"
#include "passes/sorts/sorts.h"

// The region takes both elements' values of each operand in turn, and only of the first `compared`.
static TK_GIVE MlirBlock make_comparator(tk_builder *b, MlirOperation op, tk_types tuple,
                                         int compared) {
  tk_types both = {0};
  for (int i = 0; i < 2 * tuple.count; i++) TK_PUSH(b->arena, both, TK_AT(tuple, i % tuple.count));
  MlirBlock block = tk_new_block(b, both);
  tk_values arguments = {0};
  for (int i = 0; i < 2 * compared; i++)
    TK_PUSH(b->arena, arguments, tk_argument(block, (i / 2) + (i % 2 * tuple.count)));
  tk_cursor outside = b->at;
  tk_move_to_start(b, block);
  tk_yield(b, TK_VALUES(tk_apply_region(b, op, arguments)));
  b->at = outside;
  return block;
}

// The most that a slice's offset or size can be. torch-mlir clamps those as i64.
static int64_t at_most(MlirValue value) {
  MlirOperation op = tk_definer(value);
  int64_t constant;
  if (tk_bit_width(tk_type(value)) != 64) return INT64_MAX;
  if (tk_is_constant(value, &constant)) return constant;
  if (tk_is(op, "arith.index_cast")) return at_most(tk_operand(op, 0));
  bool is_clamped = tk_is(op, "arith.minsi") && tk_is_constant(tk_operand(op, 1), &constant);
  return is_clamped ? constant : INT64_MAX;
}

// How much of each row anything reads, if only slices do; else INT64_MAX. This is how torch-mlir
// says top-k.
static int64_t prefix_in_use(tk_builder *b, MlirOperation op, int along) {
  int64_t longest = 0;
  for (int i = 0; i < tk_result_count(op); i++) {
    tk_ops users = tk_users(b->arena, tk_result(op, i));
    TK_EACH (user, users) {
      if (tk_is(user, "tensor.dim")) continue;
      if (!tk_is(user, "tensor.extract_slice") ||
          mlirDenseI64ArrayGetElement(tk_attribute(user, "static_strides"), along) != 1)
        return INT64_MAX;
      int next = 1;
      tk_values offsets = tk_mixed_values(b, user, "static_offsets", &next);
      tk_values sizes = tk_mixed_values(b, user, "static_sizes", &next);
      int64_t start = tk_max(at_most(TK_AT(offsets, along)), 0);
      longest = tk_max(longest, tk_saturating_add(start, tk_max(at_most(TK_AT(sizes, along)), 0)));
    }
  }
  return longest;
}

static MlirValue start_of_rows(tk_builder *b, MlirValue memref, tk_values sizes) {
  tk_values offsets = {0}, strides = {0};
  MlirValue zero = arith_index(b, 0), one = arith_index(b, 1);
  while (offsets.count < sizes.count) {
    TK_PUSH(b->arena, offsets, zero);
    TK_PUSH(b->arena, strides, one);
  }
  return tk_part_of(b, memref, offsets, sizes, strides);
}

bool tk_import_sort(tk_buffers *buffers, MlirOperation op) {
  tk_builder *b = buffers->b;
  int count = tk_result_count(op), along = tk_dimension_of(op, tk_result(op, 0));
  // What is sorted stands in `ins`, or in older versions in `outs`.
  int inputs = tk_foreign_input_count(op) ? count : 0;
  bool fits = tk_takes_tensors(op, inputs, inputs, count) && along >= 0;
  tk_types arguments = {0}, tuple = {0};
  for (int i = 0; i < 2 * count; i++) {
    fits = fits && tk_rank(tk_result(op, i / 2)) == tk_rank(tk_result(op, 0)) &&
           tk_same_type(tk_type(tk_operand(op, i / 2)), tk_type(tk_result(op, i / 2)));
    TK_PUSH(b->arena, arguments, tk_element_type(tk_result(op, i / 2)));
    if (i % 2) TK_PUSH(b->arena, tuple, TK_AT(arguments, i));
  }
  if (!fits || !tk_has_region(op, arguments, b->bool_type)) return tk_refuse_form(op);
  tk_give_buffers_in(buffers, tk_body(op));
  tk_move_before(b, op);
  for (int i = 1; i < count; i++) tk_require_alike(buffers, op, 0, i, -1);
  tk_values extents = tk_held_extents(b, tk_held_of(buffers, tk_operand(op, 0)));
  MlirValue length = TK_AT(extents, along);
  int64_t prefix = prefix_in_use(b, op, along);
  MlirValue kept = prefix > INT32_MAX ? length : index_min(b, length, arith_index(b, prefix));
  tk_values sources = {0}, outputs = {0}, values = {0};
  for (int i = 0; i < count; i++) {
    TK_PUSH(b->arena, sources, tk_memref_of(buffers, tk_operand(op, i)));
    tk_held result = tk_new_buffer(b, tk_type(tk_result(op, i)), extents);
    tk_hold(buffers, tk_result(op, i), result);
    TK_PUSH(b->arena, outputs, start_of_rows(b, result.memref, tk_with(b, extents, along, kept)));
  }
  MlirOperation sort = tk_sort_by(b, outputs, along, length, make_comparator(b, op, tuple, count));
  TK_EACH (source, sources)
    TK_PUSH(b->arena, values, memref_load(b, source, tk_arguments(b->arena, tk_body(sort), 0)));
  tk_yield(b, values);
  tk_expand_sort(b, sort);
  return true;
}

// --- The greatest few ----------------------------------------------------------------------------

static bool is_top_k(MlirOperation op, MlirType truth) {
  if (!tk_takes_tensors(op, 1, 2, 2)) return false;
  MlirValue values = tk_operand(op, 0);
  MlirType element = tk_element_type(values), index = tk_element_type(tk_result(op, 1));
  bool fits =
      tk_dimension_of(op, values) >= 0 && mlirTypeIsAInteger(index) &&
      tk_same_type(tk_element_type(tk_result(op, 0)), element) &&
      (tk_operand_count(op) == 3 || tk_same_type(tk_element_type(tk_operand(op, 1)), index));
  for (int i = 1; i < tk_operand_count(op); i++)
    fits &= tk_rank(tk_operand(op, i)) == tk_rank(values);
  return fits && tk_has_region(op, TK_TYPES(element, element), truth);
}

// A value and its index: of the input, and after its `length` of what the op starts from.
static tk_values emit_candidate(tk_buffers *buffers, MlirOperation op, tk_values at, int along,
                                MlirValue length, tk_types tuple) {
  tk_builder *b = buffers->b;
  int inputs = tk_foreign_input_count(op);
  MlirValue i = TK_AT(at, along);
  MlirOperation branch = scf_if(b, arith_cmpi(b, TK_SLT, i, length), tuple);
  tk_values given = {0}, initial = {0};
  TK_EACH (type, tuple)
    TK_PUSH(b->arena, given,
            type_at < inputs ? memref_load(b, tk_memref_of(buffers, tk_operand(op, type_at)), at)
                             : tk_convert(b, "arith.index_cast", i, type));
  scf_yield(b, given);
  scf_else(b, branch);
  at = tk_with(b, at, along, index_sub(b, i, length));
  for (int part = 0; part < tuple.count; part++)
    TK_PUSH(b->arena, initial,
            memref_load(b, tk_memref_of(buffers, tk_operand(op, inputs + part)), at));
  scf_yield(b, initial);
  tk_move_after(b, branch);
  return tk_results(b->arena, branch);
}

bool tk_import_top_k(tk_buffers *buffers, MlirOperation op) {
  tk_builder *b = buffers->b;
  if (!is_top_k(op, b->bool_type)) return tk_refuse_form(op);
  tk_give_buffers_in(buffers, tk_body(op));
  tk_move_before(b, op);
  int along = tk_dimension_of(op, tk_operand(op, 0));
  for (int i = 1; i < tk_operand_count(op); i++) tk_require_alike(buffers, op, 0, i, along);
  MlirValue length = tk_held_extent(b, tk_held_of(buffers, tk_operand(op, 0)), along);
  tk_values kept =
      tk_held_extents(b, tk_held_of(buffers, tk_operand(op, tk_foreign_input_count(op))));
  tk_values outputs = {0};
  tk_types tuple = {0};
  for (int part = 0; part < 2; part++) {
    tk_held best = tk_new_buffer(b, tk_type(tk_result(op, part)), kept);
    tk_hold(buffers, tk_result(op, part), best);
    TK_PUSH(b->arena, outputs, best.memref);
    TK_PUSH(b->arena, tuple, tk_element_type(best.memref));
  }
  MlirValue all = index_add(b, length, TK_AT(kept, along));
  MlirOperation sort = tk_sort_by(b, outputs, along, all, make_comparator(b, op, tuple, 1));
  tk_values at = tk_arguments(b->arena, tk_body(sort), 0);
  tk_yield(b, emit_candidate(buffers, op, at, along, length, tuple));
  tk_expand_sort(b, sort);
  return true;
}
