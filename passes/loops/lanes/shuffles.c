#include "passes/loops/lanes/shuffles.h"

#include "base/integers.h"

// Shuffles that stay within parts of this size are the fast ones.
enum { PART_BYTES = 16 };
enum { AVX2_BYTES = 32 };

int tk_register_lanes(const tk_target *target, MlirType vector) {
  int64_t bytes = tk_power_of_two_above(tk_byte_size(tk_scalar_type(vector)));
  return (int)tk_min(tk_max(target->vector_bytes / bytes, 1),
                     tk_power_of_two_above(tk_lanes(vector)));
}

bool tk_has_masked_loads(const tk_target *target, MlirType vector) {
  return target->baseline->has_masks ||
         (target->vector_bytes >= AVX2_BYTES && tk_bit_width(vector) >= 32);
}

tk_integers tk_lane_range(tk_arena *arena, int64_t first, int64_t count, int64_t end) {
  tk_integers lanes = {0};
  for (int64_t lane = first; lane < first + count; lane++)
    TK_PUSH(arena, lanes, lane < end ? lane : -1);
  return lanes;
}

MlirValue tk_slice_lanes(tk_builder *b, MlirValue vector, int64_t first, int64_t count) {
  int64_t lanes = tk_lanes(tk_type(vector));
  if (first == 0 && count == lanes) return vector;
  return vector_shuffle(b, vector, vector, tk_lane_range(b->arena, first, count, lanes));
}

MlirValue tk_concatenate(tk_builder *b, tk_values parts, int64_t count) {
  if (parts.count == 1) return tk_slice_lanes(b, TK_AT(parts, 0), 0, count);
  int64_t width = tk_lanes(tk_type(TK_AT(parts, 0)));
  tk_values pairs = {0};
  for (int i = 0; i < parts.count; i += 2) {
    bool has_second = i + 1 < parts.count;
    tk_integers picks = tk_lane_range(b->arena, 0, 2 * width, width + has_second * width);
    TK_PUSH(b->arena, pairs,
            vector_shuffle(b, TK_AT(parts, i), TK_AT(parts, i + has_second), picks));
  }
  return tk_concatenate(b, pairs, count);
}

bool tk_can_blend(tk_integers picks, int64_t width) {
  TK_EACH (pick, picks)
    TK_EACH (other, picks)
      if (pick >= 0 && other >= 0 && pick != other && pick % width == other % width) return false;
  return true;
}

// Takes the sources two at a time, and blends each pair's lanes into those so far.
static MlirValue pick_by_pairs(tk_builder *b, tk_values sources, tk_integers picks) {
  int64_t width = tk_lanes(tk_type(TK_AT(sources, 0)));
  MlirValue so_far = {0};
  for (int i = 0; i < sources.count; i += 2) {
    tk_integers own = {0}, blend = {0};
    TK_EACH (pick, picks) {
      bool is_own = pick >= i * width && pick < (i + 2) * width;
      bool is_earlier = pick >= 0 && pick < i * width;
      TK_PUSH(b->arena, own, is_own ? pick - i * width : -1);
      TK_PUSH(b->arena, blend, is_own ? picks.count + pick_at : is_earlier ? pick_at : -1);
    }
    MlirValue pair =
        vector_shuffle(b, TK_AT(sources, i), TK_AT(sources, i + (i + 1 < sources.count)), own);
    so_far = so_far.ptr ? vector_shuffle(b, so_far, pair, blend) : pair;
  }
  return so_far;
}

MlirValue tk_pick_lanes(tk_builder *b, tk_values sources, tk_integers picks) {
  int64_t width = tk_lanes(tk_type(TK_AT(sources, 0)));
  if (sources.count < 3 || !tk_can_blend(picks, width)) return pick_by_pairs(b, sources, picks);
  tk_integers in_place = tk_lane_range(b->arena, 0, width, 0), order = {0};
  TK_EACH (pick, picks) {
    if (pick >= 0) TK_AT(in_place, (int)(pick % width)) = pick;
    TK_PUSH(b->arena, order, pick < 0 ? pick : pick % width);
  }
  MlirValue blended = pick_by_pairs(b, sources, in_place);
  return vector_shuffle(b, blended, blended, order);
}

// Two rows trade the blocks of `width` lanes that lie off the diagonal.
static void trade_blocks(tk_builder *b, MlirValue *upper, MlirValue *lower, int64_t width) {
  int64_t lanes = tk_lanes(tk_type(*upper));
  tk_integers for_upper = {0}, for_lower = {0};
  for (int64_t i = 0; i < lanes; i++) {
    TK_PUSH(b->arena, for_upper, i & width ? lanes + i - width : i);
    TK_PUSH(b->arena, for_lower, i & width ? lanes + i : i + width);
  }
  MlirValue traded = vector_shuffle(b, *upper, *lower, for_upper);
  *lower = vector_shuffle(b, *upper, *lower, for_lower);
  *upper = traded;
}

// Interleaves the first or second halves of each `side` lanes of two rows.
static MlirValue zip(tk_builder *b, MlirValue x, MlirValue y, int side, int half) {
  int64_t lanes = tk_lanes(tk_type(x));
  tk_integers picks = {0};
  for (int64_t i = 0; i < lanes; i++)
    TK_PUSH(b->arena, picks, i % 2 * lanes + i / side * side + half * side / 2 + i % side / 2);
  return vector_shuffle(b, x, y, picks);
}

void tk_transpose_squares(tk_builder *b, tk_values rows) {
  int64_t bytes = tk_power_of_two_above(tk_byte_size(tk_element_type(TK_AT(rows, 0))));
  int side = (int)tk_min(rows.count, tk_max(PART_BYTES / bytes, 1));
  for (int width = rows.count / 2; width >= side; width /= 2)
    for (int i = 0; i < rows.count; i++)
      if (!(i & width)) trade_blocks(b, &TK_AT(rows, i), &TK_AT(rows, i + width), width);
  for (int round = 1; round < side; round *= 2) {
    tk_values old = tk_join(b, rows, TK_NO_VALUES);
    for (int i = 0; i < rows.count; i++) {
      int first = i / side * side + i % side / 2;
      TK_AT(rows, i) = zip(b, TK_AT(old, first), TK_AT(old, first + side / 2), side, i % 2);
    }
  }
}
