#include "passes/prove/shortcuts.h"

#include "base/integers.h"

// A larger factor is a hash's, which is meant to overflow.
#define LONGEST_TILE (INT64_C(1) << 24)

static tk_form plus(tk_integer_forms *f, tk_form x, tk_form y) {
  return tk_form_add(&f->atoms, x, 1, y);
}

static tk_form times(tk_integer_forms *f, tk_form x, tk_form y) {
  return tk_form_mul(&f->atoms, x, y);
}

static tk_form last_of(tk_integer_forms *f, tk_form extent) {
  return plus(f, extent, tk_form_number(-1));
}

static bool is_natural(tk_integer_forms *f, const tk_fact *facts, tk_form x) {
  return tk_form_at_most(&f->atoms, facts, tk_form_number(0), x);
}

static bool lies_within(tk_integer_forms *f, const tk_fact *facts, tk_form low, tk_form high,
                        tk_form extent) {
  return is_natural(f, facts, low) && tk_form_at_most(&f->atoms, facts, high, last_of(f, extent));
}

// --- Accesses ------------------------------------------------------------------------------------

// How far the lanes reach past the index; -1 if offsets decide that.
static int64_t reach_of_lanes(MlirOperation op, int dimension) {
  tk_access access = tk_access_of(op);
  if (!tk_starts_with(tk_name(op), "vector.") || dimension < tk_rank(access.memref) - 1) return 0;
  if (tk_lanes(tk_element_type(access.memref)) ||
      (!tk_is(op, "vector.load") && !tk_is(op, "vector.store")))
    return -1;
  return tk_lanes(tk_type(access.reads ? tk_result(op, 0) : tk_operand(op, 0))) - 1;
}

static tk_form index_form(tk_integer_forms *f, MlirOperation op, int dimension) {
  return tk_unwrapped_form(f, tk_operand(op, tk_access_of(op).first_index + dimension));
}

bool tk_index_plainly_fits(tk_integer_forms *f, MlirOperation op, int dimension) {
  tk_access access = tk_access_of(op);
  int64_t reach = reach_of_lanes(op, dimension);
  if (reach < 0) return false;
  if (reach == 0 &&
      tk_fits_statically(tk_operand(op, access.first_index + dimension), access.memref, dimension))
    return true;
  tk_form extent = tk_dimension_form(f, access.memref, dimension);
  tk_form index = index_form(f, op, dimension);
  return lies_within(f, tk_facts_at(f, op), index, plus(f, index, tk_form_number(reach)), extent);
}

// Front ends count a negative index from the end.
static bool keeps_what_is_not_negative(MlirOperation op) {
  MlirOperation test = tk_is(op, "arith.select") ? tk_definer(tk_operand(op, 0)) : op;
  return tk_is(op, "arith.select") && tk_is(test, "arith.cmpi") &&
         tk_integer_of(test, "predicate") == TK_SLT &&
         tk_is_constant_equal(tk_operand(test, 1), 0) &&
         tk_same(tk_operand(test, 0), tk_operand(op, 2));
}

MlirValue tk_unbounded_load(MlirOperation op, int dimension) {
  MlirValue index = tk_operand(op, tk_access_of(op).first_index + dimension);
  if (tk_starts_with(tk_name(op), "vector.") || tk_enclosing(op, "scf.if").ptr)
    return (MlirValue){0};
  while (tk_bit_width(tk_type(index)) == 64) {
    MlirOperation step = tk_definer(index);
    if (tk_is(step, "memref.load")) return index;
    if (!tk_is(step, "arith.index_cast") && !keeps_what_is_not_negative(step)) break;
    index = tk_operand(step, tk_operand_count(step) - 1);
  }
  return (MlirValue){0};
}

bool tk_outputs_plainly_agree(tk_integer_forms *f, const tk_stage *stage) {
  for (int i = 1; i < stage->outputs.count; i++)
    for (int d = 0; d < stage->spatial_count; d++) {
      tk_form wanted = tk_dimension_form(f, TK_AT(stage->outputs, 0), d);
      if (!tk_forms_are_equal(wanted, tk_dimension_form(f, TK_AT(stage->outputs, i), d)))
        return false;
    }
  return true;
}

static bool has_wide_scalar(MlirOperation function) {
  for (int i = 0; i < tk_argument_count(tk_body(function)); i++) {
    MlirType type = tk_type(tk_argument(tk_body(function), i));
    if (mlirTypeIsAIndex(type) || (mlirTypeIsAInteger(type) && tk_bit_width(type) >= 64))
      return true;
  }
  return false;
}

bool tk_loop_is_plainly_tame(tk_integer_forms *f, MlirOperation loop) {
  if (tk_is(loop, "scf.for") && tk_range_of(tk_operand(loop, 2)).low <= 0) return false;
  bool is_constant = true;
  for (int i = 0; i < tk_min(tk_operand_count(loop), 3); i++)
    is_constant &= tk_is_constant(tk_operand(loop, i), &(int64_t){0});
  return is_constant || !has_wide_scalar(f->function);
}

// --- Views ---------------------------------------------------------------------------------------

// A view's size, or more: a product of natural numbers can only lose by wrapping.
static tk_form size_or_more(tk_integer_forms *f, tk_extent size) {
  tk_form form = tk_unwrapped_extent(f, size);
  return is_natural(f, NULL, form) ? form : tk_exact_extent(f, size);
}

// Only a view with elements has to fit.
static const tk_fact *facts_if_used(tk_integer_forms *f, MlirOperation view, tk_extents sizes) {
  const tk_fact *facts = tk_facts_at(f, view);
  TK_EACH (size, sizes) facts = tk_with_fact(&f->atoms, facts, last_of(f, size_or_more(f, size)));
  return facts;
}

typedef struct {
  tk_form low, high;
} span;

static span spread(tk_integer_forms *f, span from, tk_extent size, tk_extent stride) {
  tk_form step = tk_unwrapped_extent(f, stride);
  tk_form reach = times(f, last_of(f, size_or_more(f, size)), step);
  if (is_natural(f, NULL, step)) return (span){from.low, plus(f, from.high, reach)};
  return (span){stride.value.ptr ? (tk_form){.is_lost = true} : plus(f, from.low, reach),
                from.high};
}

static bool subview_fits(tk_integer_forms *f, MlirOperation op) {
  tk_slice slice = tk_slice_of(f->atoms.arena, op);
  const tk_fact *facts = facts_if_used(f, op, slice.sizes);
  TK_EACH (offset, slice.offsets) {
    int d = offset_at;
    tk_extent stride = TK_AT(slice.strides, d);
    if (!stride.value.ptr && stride.constant == 1 &&
        tk_is_part_of_sum(f, tk_extent_of(f->atoms.arena, tk_operand(op, 0), d), offset,
                          TK_AT(slice.sizes, d)))
      continue;
    tk_form first = tk_unwrapped_extent(f, offset);
    span all = spread(f, (span){first, first}, TK_AT(slice.sizes, d), stride);
    if (!lies_within(f, facts, all.low, all.high, tk_dimension_form(f, tk_operand(op, 0), d)))
      return false;
  }
  return true;
}

// For a reshape, the reaches of the dimensions add up to the buffer's count less 1:
//   sizes [n, 2, m], strides [2 * m, m, 1]:  (n - 1) * 2 * m + m + (m - 1) = 2 * n * m - 1
static bool reinterpretation_fits(tk_integer_forms *f, MlirOperation op) {
  MlirValue buffer = tk_root_buffer(tk_operand(op, 0));
  if (!tk_is_packed(tk_type(buffer))) return false;
  tk_slice slice = tk_slice_of(f->atoms.arena, op);
  const tk_fact *facts = facts_if_used(f, op, slice.sizes);
  tk_form count = tk_form_number(1);
  for (int d = 0; d < tk_rank(buffer); d++) {
    tk_form extent = tk_dimension_form(f, buffer, d);
    if (tk_definer(buffer).ptr && !is_natural(f, facts, extent)) return false;
    count = times(f, count, extent);
  }
  tk_form first = tk_unwrapped_extent(f, TK_AT(slice.offsets, 0));
  span all = {first, first};
  // Row-major strides are natural in a view with elements, even if a size is `n - 2`.
  tk_form inner = tk_form_number(1);
  int d = slice.sizes.count - 1;
  for (; d >= 0 && tk_forms_are_equal(tk_unwrapped_extent(f, TK_AT(slice.strides, d)), inner); d--)
    inner = times(f, inner, size_or_more(f, TK_AT(slice.sizes, d)));
  all.high = plus(f, all.high, last_of(f, inner));
  for (; d >= 0; d--) all = spread(f, all, TK_AT(slice.sizes, d), TK_AT(slice.strides, d));
  return lies_within(f, facts, all.low, all.high, count);
}

static bool expansion_fits(tk_integer_forms *f, MlirOperation op) {
  tk_extents sizes = tk_expanded_extents(f->atoms.arena, op);
  const tk_fact *facts = facts_if_used(f, op, sizes);
  for (int d = 0, next = 0; d < tk_rank(tk_operand(op, 0)); d++) {
    tk_form product = tk_form_number(1);
    for (; next < sizes.count && tk_reshape_group(op, next) == d; next++)
      product =
          times(f, product, size_or_more(f, tk_extent_of(f->atoms.arena, tk_result(op, 0), next)));
    if (!tk_form_at_most(&f->atoms, facts, product, tk_dimension_form(f, tk_operand(op, 0), d)))
      return false;
  }
  return true;
}

static bool cast_fits(tk_integer_forms *f, MlirOperation op) {
  for (int d = 0; d < tk_rank(tk_result(op, 0)); d++) {
    tk_form claimed = tk_dimension_form(f, tk_result(op, 0), d);
    if (!tk_form_at_most(&f->atoms, tk_facts_at(f, op), claimed,
                         tk_dimension_form(f, tk_operand(op, 0), d)))
      return false;
  }
  return true;
}

bool tk_view_plainly_fits(tk_integer_forms *f, MlirOperation view) {
  if (!tk_is_memref(tk_result(view, 0))) return true;
  if (tk_is(view, "memref.subview")) return subview_fits(f, view);
  if (tk_is(view, "memref.reinterpret_cast")) return reinterpretation_fits(f, view);
  if (tk_is(view, "memref.expand_shape")) return expansion_fits(f, view);
  return !tk_is(view, "memref.cast") || cast_fits(f, view);
}

// The layers of a model repeat their reshapes, so a call checks each product only once.
void tk_note_that_view_fits(tk_integer_forms *f, MlirOperation view) {
  if (!tk_is(view, "memref.expand_shape") || tk_parent(view).ptr != f->function.ptr) return;
  tk_form count = tk_form_number(1);
  for (int d = 0; d < tk_rank(tk_result(view, 0)); d++) {
    tk_form size = tk_dimension_form(f, tk_result(view, 0), d);
    if (tk_reshape_group(view, d) != 0 || !is_natural(f, NULL, size)) return;
    count = times(f, count, size);
  }
  tk_limit_form(count, INT64_MAX - 1);
}

// --- Races ---------------------------------------------------------------------------------------

// Of the dimensions that are `left`, the one whose stride is `step`, or else the least constant
// stride, if that is more. -1 if there is none.
static int next_dimension(tk_integer_forms *f, tk_slice slice, const bool *left, tk_form step) {
  int best = -1;
  int64_t least = INT64_MAX, stride, wanted;
  TK_EACH (own, slice.strides) {
    if (!left[own_at]) continue;
    tk_form form = tk_unwrapped_extent(f, own);
    if (tk_forms_are_equal(form, step)) return own_at;
    if (tk_form_is_number(form, &stride) && stride < least) best = own_at, least = stride;
  }
  return tk_form_is_number(step, &wanted) && least >= wanted ? best : -1;
}

// In some order, each stride steps over all that the earlier ones reach.
bool tk_elements_plainly_differ(tk_integer_forms *f, MlirValue memref) {
  MlirOperation cast = tk_definer(memref);
  if (!tk_is(cast, "memref.reinterpret_cast")) return true;
  tk_slice slice = tk_slice_of(f->atoms.arena, cast);
  bool *left = TK_NEW(f->atoms.arena, bool, slice.sizes.count + 1);
  int count = 0;
  TK_EACH (size, slice.sizes) {
    left[size_at] = size.value.ptr || size.constant > 1;
    count += left[size_at];
  }
  for (tk_form step = tk_form_number(1); count > 0; count--) {
    int d = next_dimension(f, slice, left, step);
    if (d < 0) return false;
    left[d] = false;
    tk_form steps = last_of(f, size_or_more(f, TK_AT(slice.sizes, d)));
    step = plus(f, step, times(f, steps, tk_unwrapped_extent(f, TK_AT(slice.strides, d))));
  }
  return true;
}

// Whether iteration i keeps to the indices from k * i to below k * (i + 1), for one k.
static bool are_tiled_in(tk_integer_forms *f, MlirOperation loop, tk_touches touches, int d) {
  tk_form iteration = tk_unwrapped_form(f, tk_loop_index(loop));
  int64_t tile = tk_form_coefficient(index_form(f, TK_AT(touches, 0).op, d), iteration);
  if (tile <= 0 || tile > LONGEST_TILE) return false;
  TK_EACH (touch, touches) {
    int64_t reach = reach_of_lanes(touch.op, d);
    tk_form within = tk_form_add(&f->atoms, index_form(f, touch.op, d), -tile, iteration);
    if (reach < 0 || !lies_within(f, tk_facts_at(f, touch.op), within,
                                  plus(f, within, tk_form_number(reach)), tk_form_number(tile)))
      return false;
  }
  return true;
}

bool tk_iterations_plainly_differ(tk_integer_forms *f, MlirOperation loop, tk_touches touches) {
  MlirValue memref = TK_AT(touches, 0).memref;
  TK_EACH (touch, touches)
    if (!tk_same(tk_access_of(touch.op).memref, memref)) return false;
  if (tk_defined_inside(memref, loop) || !tk_elements_plainly_differ(f, memref)) return false;
  for (int d = 0; d < tk_rank(memref); d++)
    if (are_tiled_in(f, loop, touches, d)) return true;
  return false;
}

// --- Unwritten temporaries -----------------------------------------------------------------------

// Moves `covered` on if the view is a slice along one dimension that starts there or before.
static void extend_cover(tk_integer_forms *f, MlirValue temporary, MlirOperation view, int along,
                         tk_form *covered) {
  if (!tk_is(view, "memref.subview") || !tk_same(tk_operand(view, 0), temporary)) return;
  tk_slice slice = tk_slice_of(f->atoms.arena, view);
  tk_form end = *covered;
  TK_EACH (stride, slice.strides) {
    int d = stride_at;
    tk_form first = tk_exact_extent(f, TK_AT(slice.offsets, d));
    tk_form size = tk_exact_extent(f, TK_AT(slice.sizes, d));
    if (stride.value.ptr || stride.constant != 1 ||
        !tk_form_at_most(&f->atoms, NULL, first, d == along ? *covered : tk_form_number(0)) ||
        (d != along && !tk_forms_are_equal(size, tk_dimension_form(f, temporary, d))))
      return;
    if (d == along) end = plus(f, first, size);
  }
  if (tk_form_at_most(&f->atoms, NULL, *covered, end)) *covered = end;
}

bool tk_slices_plainly_cover(tk_integer_forms *f, MlirValue temporary, tk_ops stages) {
  for (int along = 0; along < tk_rank(temporary); along++) {
    tk_form covered = tk_form_number(0);
    TK_EACH (stage, stages)
      extend_cover(f, temporary, tk_definer(tk_operand(stage, 0)), along, &covered);
    if (tk_form_at_most(&f->atoms, NULL, tk_dimension_form(f, temporary, along), covered))
      return true;
  }
  return false;
}
