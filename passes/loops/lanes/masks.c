#include "passes/loops/lanes/masks.h"

#include "base/integers.h"

static tk_integers filled(tk_arena *arena, int64_t count, int64_t value) {
  tk_integers numbers = {0};
  while (numbers.count < count) TK_PUSH(arena, numbers, value);
  return numbers;
}

// --- Reading vectors -----------------------------------------------------------------------------
//
// Each gives a mask with no lanes if the result has no form.

static int64_t above_all(tk_integers pattern) {
  int64_t high = INT64_MIN;
  TK_EACH (number, pattern) high = tk_max(high, number + 1);
  return high;
}

// The limit's range settles some lanes, or all.
static tk_lane_mask below(tk_builder *b, tk_integers pattern, MlirValue limit) {
  tk_range range = tk_range_of_linear(tk_linear_of(b->arena, limit));
  tk_lane_mask mask = {0};
  bool is_settled = true;
  int64_t low = INT64_MAX, high = above_all(pattern);
  TK_EACH (number, pattern) {
    TK_PUSH(b->arena, mask.may, number < range.high);
    is_settled &= number >= range.high || number < range.low;
    low = tk_min(low, number);
  }
  if (is_settled) return mask;
  MlirValue clamped = range.low < low ? index_max(b, limit, arith_index(b, low)) : limit;
  if (range.high > high) clamped = index_min(b, clamped, arith_index(b, high));
  TK_PUSH(b->arena, mask.tests, (tk_lane_test){pattern, limit, clamped});
  return mask;
}

static tk_lane_mask both(tk_builder *b, tk_lane_mask x, tk_lane_mask y) {
  tk_lane_mask mask = {0};
  TK_EACH (may, x.may) TK_PUSH(b->arena, mask.may, may && TK_AT(y.may, may_at));
  TK_EACH (test, x.tests) TK_PUSH(b->arena, mask.tests, test);
  TK_EACH (test, y.tests) TK_PUSH(b->arena, mask.tests, test);
  mask.uniform = tk_and(b, x.uniform, y.uniform);
  mask.other = tk_and(b, x.other, y.other);
  return mask;
}

static tk_lane_mask opposite(tk_builder *b, tk_lane_mask x) {
  tk_integers numbers = {0};
  if (tk_is_constant_mask(x)) {
    TK_EACH (may, x.may) TK_PUSH(b->arena, numbers, !may);
    return (tk_lane_mask){numbers};
  }
  if (x.tests.count != 1 || x.uniform.ptr || x.other.ptr) return (tk_lane_mask){0};
  tk_lane_test test = TK_AT(x.tests, 0);
  int64_t high = tk_range_of_linear(tk_linear_of(b->arena, test.limit)).high;
  TK_EACH (number, test.pattern) {
    if (!TK_AT(x.may, number_at) && number < high) return (tk_lane_mask){0};
    TK_PUSH(b->arena, numbers, -number);
  }
  if (!tk_is_tame(test.limit)) return (tk_lane_mask){0};
  return below(b, numbers, index_sub(b, arith_index(b, 1), test.limit));
}

// x < y + slack
static tk_lane_mask less(tk_builder *b, tk_lane_index x, tk_lane_index y, int64_t slack) {
  tk_integers pattern = {0};
  TK_EACH (offset, x.offsets) TK_PUSH(b->arena, pattern, offset - TK_AT(y.offsets, offset_at));
  tk_linear limit =
      tk_linear_add(b->arena, tk_linear_of(b->arena, y.base), -1, tk_linear_of(b->arena, x.base));
  limit.constant += slack;
  return below(b, pattern, tk_emit_linear(b, limit));
}

static tk_lane_mask comparison(tk_lane_forms *forms, MlirOperation op) {
  tk_builder *b = forms->b;
  tk_lane_index x = tk_lane_index_of(forms, tk_operand(op, 0));
  tk_lane_index y = tk_lane_index_of(forms, tk_operand(op, 1));
  if (x.terms.count || y.terms.count || !tk_is_tame(x.base) || !tk_is_tame(y.base))
    return (tk_lane_mask){0};
  int64_t predicate = tk_integer_of(op, "predicate");
  if (predicate == TK_SLT || predicate == TK_SLE) return less(b, x, y, predicate == TK_SLE);
  if (predicate == TK_SGT || predicate == TK_SGE) return less(b, y, x, predicate == TK_SGE);
  if (predicate == TK_EQ || predicate == TK_NE) {
    tk_lane_mask at_most = less(b, x, y, 1), equal = both(b, at_most, less(b, y, x, 1));
    return predicate == TK_EQ ? equal : opposite(b, equal);
  }
  bool is_in_range = (predicate == TK_ULT || predicate == TK_ULE) && tk_is_natural(y.base);
  TK_EACH (offset, y.offsets) is_in_range &= offset >= 0;
  if (!is_in_range) return (tk_lane_mask){0};
  tk_lane_index zero = {arith_index(b, 0), filled(b->arena, x.offsets.count, 0)};
  tk_lane_mask from_zero = less(b, zero, x, 1);
  return both(b, from_zero, less(b, x, y, predicate == TK_ULE));
}

static bool is_all_true(tk_arena *arena, MlirValue vector) {
  tk_integers lanes = tk_constant_lanes(arena, vector);
  TK_EACH (lane, lanes)
    if (!lane) return false;
  return lanes.count;
}

static tk_lane_mask form_of(tk_lane_forms *forms, MlirValue vector) {
  tk_builder *b = forms->b;
  MlirOperation op = tk_definer(vector);
  int64_t lanes = tk_lanes(tk_type(vector));
  if (tk_is(op, "vector.broadcast") && !mlirTypeIsAVector(tk_type(tk_operand(op, 0))))
    return (tk_lane_mask){filled(b->arena, lanes, 1), .uniform = tk_operand(op, 0)};
  if (tk_is(op, "vector.create_mask")) {
    tk_integers steps = {0};
    while (steps.count < lanes) TK_PUSH(b->arena, steps, steps.count);
    return below(b, steps, tk_operand(op, 0));
  }
  if (tk_is(op, "arith.andi")) {
    tk_lane_mask first = tk_lane_mask_of(forms, tk_operand(op, 0));
    return both(b, first, tk_lane_mask_of(forms, tk_operand(op, 1)));
  }
  if (tk_is(op, "arith.xori") && is_all_true(b->arena, tk_operand(op, 1)))
    return opposite(b, tk_lane_mask_of(forms, tk_operand(op, 0)));
  if (tk_is(op, "arith.cmpi") && mlirTypeIsAIndex(tk_element_type(tk_operand(op, 0))))
    return comparison(forms, op);
  return (tk_lane_mask){tk_constant_lanes(b->arena, vector)};
}

tk_lane_mask tk_lane_mask_of(tk_lane_forms *forms, MlirValue vector) {
  tk_builder *b = forms->b, outside = *b;
  tk_lane_mask *mask = tk_map_get(&forms->masks, vector.ptr);
  if (mask) return *mask;
  mask = TK_NEW(b->arena, tk_lane_mask, 1);
  if (tk_definer(vector).ptr) {
    tk_move_before(b, tk_definer(vector));
    *mask = form_of(forms, vector);
  }
  if (!mask->may.count)
    *mask = (tk_lane_mask){filled(b->arena, tk_lanes(tk_type(vector)), 1), .other = vector};
  tk_map_put(b->arena, &forms->masks, vector.ptr, mask);
  *b = outside;
  return *mask;
}

// --- Questions -----------------------------------------------------------------------------------

bool tk_have_same_tests(tk_lane_mask x, tk_lane_mask y) {
  if (x.tests.count != y.tests.count) return false;
  TK_EACH (test, x.tests)
    if (!tk_same(test.limit, TK_AT(y.tests, test_at).limit) ||
        !tk_are_same_numbers(test.pattern, TK_AT(y.tests, test_at).pattern))
      return false;
  return tk_are_same_numbers(x.may, y.may) && tk_same(x.other, y.other);
}

bool tk_lane_leads(tk_lane_mask mask, int lane, int follower) {
  if (lane == follower || !TK_AT(mask.may, follower)) return true;
  TK_EACH (test, mask.tests)
    if (TK_AT(test.pattern, lane) > TK_AT(test.pattern, follower)) return false;
  return TK_AT(mask.may, lane) && !mask.other.ptr;
}

int tk_leading_lane(tk_lane_mask mask) {
  int leader = 0;
  for (int lane = 1; lane < mask.may.count; lane++)
    if (!tk_lane_leads(mask, leader, lane)) leader = lane;
  for (int lane = 0; lane < mask.may.count; lane++)
    if (!tk_lane_leads(mask, leader, lane)) return -1;
  return TK_AT(mask.may, leader) ? leader : -1;
}

bool tk_is_prefix_mask(tk_lane_mask mask) {
  for (int lane = 1; lane < mask.may.count; lane++) {
    if (TK_AT(mask.may, lane) > TK_AT(mask.may, lane - 1)) return false;
    TK_EACH (test, mask.tests)
      if (TK_AT(test.pattern, lane) != lane + TK_AT(test.pattern, 0)) return false;
  }
  return !mask.other.ptr;
}

// --- Writing them --------------------------------------------------------------------------------

MlirValue tk_emit_live_count(tk_builder *b, tk_lane_mask mask) {
  int64_t most = 0;
  TK_EACH (may, mask.may) most += may;
  MlirValue count =
      mask.tests.count && most == mask.may.count ? (MlirValue){0} : arith_index(b, most);
  TK_EACH (test, mask.tests) {
    MlirValue own = index_sub(b, test.clamped, arith_index(b, TK_AT(test.pattern, 0)));
    count = count.ptr ? index_min(b, count, own) : own;
  }
  return mask.uniform.ptr ? arith_select(b, mask.uniform, count, arith_index(b, 0)) : count;
}

MlirValue tk_emit_is_live(tk_builder *b, tk_lane_mask mask, int lane) {
  if (!TK_AT(mask.may, lane)) return arith_int(b, b->bool_type, 0);
  MlirValue all = mask.other.ptr ? vector_extract(b, mask.other, lane) : mask.other;
  TK_EACH (test, mask.tests)
    all = tk_and(b, all, arith_cmpi_int(b, TK_SGT, test.limit, TK_AT(test.pattern, lane)));
  return tk_and(b, all, mask.uniform);
}

// Negative in the lanes that pass.
static MlirValue emit_test(tk_builder *b, tk_lane_test test, tk_integers picks, MlirType type) {
  int64_t high = above_all(test.pattern);
  tk_integers numbers = {0};
  TK_EACH (pick, picks)
    TK_PUSH(b->arena, numbers, pick < 0 ? high : TK_AT(test.pattern, (int)pick));
  MlirValue limit = tk_convert(b, "arith.index_cast", test.clamped, type);
  MlirValue limits = vector_broadcast(b, picks.count, limit);
  return tk_binary(b, "arith.subi", arith_ints(b, type, numbers), limits);
}

// The tests meet in the sign bits of lanes as wide as the data, which is where AVX2 looks. LLVM
// packs a vector of i1 that lasts from block to block, and would unpack it for every use.
MlirValue tk_emit_picked_mask(tk_builder *b, tk_lane_mask mask, tk_integers picks, int bits) {
  MlirType type = tk_integer_type(b, bits > 32 ? 64 : 32);
  tk_integers lanes = {0}, may = {0};
  TK_EACH (pick, picks) {
    TK_PUSH(b->arena, may, pick >= 0 && TK_AT(mask.may, (int)pick) ? -1 : 0);
    TK_PUSH(b->arena, lanes, TK_AT(may, pick_at) ? pick : -1);
  }
  MlirValue signs =
      mask.uniform.ptr && !mask.tests.count ? arith_ints(b, type, may) : (MlirValue){0};
  TK_EACH (test, mask.tests) signs = tk_and(b, signs, emit_test(b, test, lanes, type));
  if (mask.uniform.ptr) {
    MlirValue sign = tk_convert(b, "arith.extsi", mask.uniform, type);
    signs = tk_and(b, signs, vector_broadcast(b, picks.count, sign));
  }
  MlirValue live =
      signs.ptr ? arith_cmpi_int(b, TK_SLT, signs, 0) : arith_ints(b, b->bool_type, may);
  if (!mask.other.ptr) return live;
  TK_EACH (lane, lanes) TK_AT(lanes, lane_at) = tk_max(lane, 0);
  return tk_and(b, live, vector_shuffle(b, mask.other, mask.other, lanes));
}
