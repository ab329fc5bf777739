// Describes an access to TMA. Each of the tile's two axes must step through one dimension of the
// memref. What else is in an index becomes the map's offset if the host knows it, and otherwise a
// dimension of its own, along which a box is 1 long:
//   X[t, 64 * h + d], for a tile of t by d  =>  sizes (H, T, 64), strides (64, the row's), at (h,
//   t, d)
// The tile's dimensions end where the stage's axes do, so tails read zeros and write nothing.
#include "capi/elements.h"
#include "dialect/host.h"

#include "passes/analysis/strides.h"
#include "passes/schedule/warpgroups/kernel.h"

#include <stdlib.h>

enum { MOST_DIMENSIONS = 5, ALIGNMENT = 16, STRIDE_BITS = 36, SIZE_BITS = 30 };

static bool is_known_to_host(tk_arena *arena, const tk_stage *stage, tk_linear form) {
  TK_EACH (term, form.terms)
    if (tk_defined_inside(term.value, stage->op) || !tk_is_host_value(arena, term.value))
      return false;
  return true;
}

static int64_t common_divisor(int64_t a, int64_t b) {
  return b ? common_divisor(b, a % b) : llabs(a);
}

// The rest of an index is in bounds where the tile's axes are 0, and where they are at their ends.
// So it is from 0 through `room`.
static void add_dimension(tk_builder *b, tk_wg_map *map, tk_linear rest, MlirValue room,
                          MlirValue stride) {
  int64_t step = rest.constant;
  TK_EACH (term, rest.terms) step = common_divisor(step, term.coefficient);
  rest.constant /= step;
  TK_EACH (term, rest.terms) TK_AT(rest.terms, term_at).coefficient = term.coefficient / step;
  MlirValue by = arith_index(b, step);
  TK_PUSH(b->arena, map->places, rest);
  MlirValue last = index_div(b, index_max(b, room, arith_index(b, 0)), by);
  TK_PUSH(b->arena, map->parts.sizes, index_add(b, last, arith_index(b, 1)));
  TK_PUSH(b->arena, map->parts.strides, index_mul(b, stride, by));
}

static bool is_modest(tk_linear form) {
  bool modest = llabs(form.constant / 2) < INT32_MAX;
  TK_EACH (term, form.terms) modest &= llabs(term.coefficient / 2) < INT32_MAX;
  return modest;
}

static bool can_be_aligned(const tk_wg_map *map, int64_t bytes) {
  int64_t known;
  bool can = !tk_is_constant(map->step, &known) || known == 1;
  TK_EACH (stride, map->parts.strides)
    can &= !tk_is_constant(stride, &known) || (known > 0 && known % (ALIGNMENT / bytes) == 0);
  return can && (!tk_is_constant(map->start, &known) || known % (ALIGNMENT / bytes) == 0);
}

tk_wg_map tk_wg_map_of(tk_wg_kernel *k, const tk_wg_stage *stage, MlirValue memref,
                       tk_values indices, int first, int second) {
  tk_builder *b = k->b;
  const tk_wg_map none = {0};
  int roles[] = {first, second}, axes[] = {tk_wg_axis(stage, first), tk_wg_axis(stage, second)},
      last = 0;
  MlirType element = tk_element_type(memref);
  if (axes[0] < 0 || axes[1] < 0 || tk_defined_inside(memref, stage->stage.op) ||
      tk_lanes(element) || tk_has_nibbles(element) || tk_bit_width(element) > 32)
    return none;
  MlirValue count;
  tk_strided layout = tk_parameter_strides(b, memref, &count);
  tk_wg_map map = {{memref, arith_index(b, 0), .swizzle = TK_BOX_ROW_BYTES}};
  MlirValue strides[2] = {0};
  TK_EACH (index, indices) {
    tk_linear rest = tk_linear_of(b->arena, index);
    MlirValue stride = TK_AT(layout.strides, index_at), one = arith_index(b, 1);
    MlirValue room = index_sub(b, TK_AT(layout.sizes, index_at), one);
    if (!is_modest(rest)) return none;
    for (int i = 0; i < 2; i++) {
      MlirValue axis = tk_axis_index(&stage->stage, axes[i]);
      int64_t step = tk_coefficient(rest, axis);
      if (step < 0 || (step && strides[i].ptr)) return none;
      if (step) strides[last = i] = index_mul(b, stride, arith_index(b, step));
      MlirValue reach = index_sub(b, TK_AT(k->extents, roles[i]), one);
      if (step) room = index_sub(b, room, index_mul(b, reach, arith_index(b, step)));
      rest = tk_linear_without(b->arena, rest, axis);
      TK_EACH (term, rest.terms)
        if (tk_depends_on(b->arena, term.value, axis)) return none;
    }
    if (is_known_to_host(b->arena, &stage->stage, rest))
      map.parts.offset =
          index_add(b, map.parts.offset, index_mul(b, tk_emit_linear(b, rest), stride));
    else
      add_dimension(b, &map, rest, room, stride);
  }
  if (!strides[0].ptr || !strides[1].ptr || map.places.count + 2 > MOST_DIMENSIONS) return none;
  int inner = tk_is_constant_equal(strides[!last], 1) && !tk_is_constant_equal(strides[last], 1)
                  ? !last
                  : last;
  map.inner = roles[inner], map.outer = roles[!inner];
  map.step = strides[inner];
  map.start = index_add(b, layout.offset, map.parts.offset);
  TK_PUSH(b->arena, map.parts.strides, strides[!inner]);
  TK_PUSH(b->arena, map.parts.sizes, TK_AT(k->extents, map.outer));
  TK_PUSH(b->arena, map.parts.sizes, TK_AT(k->extents, map.inner));
  while (map.parts.box.count < map.parts.strides.count) TK_PUSH(b->arena, map.parts.box, 1);
  TK_PUSH(b->arena, map.parts.box, TK_BOX_ROW_BYTES / tk_byte_size(element));
  return can_be_aligned(&map, tk_byte_size(element)) ? map : none;
}

static MlirValue row_length(const tk_wg_map *map) {
  return TK_AT(map->parts.sizes, map->parts.sizes.count - 1);
}

// A store writes whole pieces of 16 bytes, also where a row ends within one.
bool tk_wg_store_through(tk_wg_map *map) {
  int64_t length;
  map->parts.written = true;
  return !tk_is_constant(row_length(map), &length) ||
         length % (ALIGNMENT / tk_byte_size(tk_element_type(map->parts.buffer))) == 0;
}

static MlirValue is_multiple(tk_builder *b, MlirValue x, int64_t factor) {
  return arith_cmpi_int(b, TK_EQ, tk_binary_int(b, "arith.andi", x, factor - 1), 0);
}

static MlirValue is_positive_within(tk_builder *b, MlirValue x, int bits) {
  return arith_cmpi_int(b, TK_ULT, tk_binary_int(b, "arith.subi", x, 1), INT64_C(1) << bits);
}

// Temporaries start where the widest access can.
MlirValue tk_wg_test_map(tk_builder *b, const tk_wg_map *map) {
  int64_t unit = ALIGNMENT / tk_byte_size(tk_element_type(map->parts.buffer));
  MlirValue root = tk_root_buffer(map->parts.buffer), all = arith_cmpi_int(b, TK_EQ, map->step, 1);
  all = tk_and(b, all, is_multiple(b, map->start, unit));
  if (map->parts.written) all = tk_and(b, all, is_multiple(b, row_length(map), unit));
  TK_EACH (stride, map->parts.strides) {
    all = tk_and(b, all, is_multiple(b, stride, unit));
    all = tk_and(b, all, is_positive_within(b, stride, STRIDE_BITS));
  }
  TK_EACH (size, map->parts.sizes) all = tk_and(b, all, is_positive_within(b, size, SIZE_BITS));
  if (tk_is(tk_definer(root), "tk.alloc")) return all;
  MlirOperation call =
      tk_host_call(b, TK_HOST_ALIGNMENT, (MlirAttribute){0}, TK_VALUES(root), b->index_type);
  return tk_and(b, all, arith_cmpi_int(b, TK_SGE, tk_result(call, 0), ALIGNMENT));
}

tk_values tk_wg_coordinates(tk_wg_kernel *k, const tk_wg_stage *stage, const tk_wg_map *map,
                            MlirValue outer, int64_t inner) {
  tk_builder *b = k->b;
  tk_map values = tk_wg_map_origins(k, stage);
  tk_values corner = {0};
  TK_EACH (place, map->places) {
    MlirValue sum = arith_index(b, place.constant);
    TK_EACH (term, place.terms) {
      MlirValue value = tk_recompute(b, term.value, stage->stage.op, &values);
      sum = index_add(b, sum, index_mul(b, value, arith_index(b, term.coefficient)));
    }
    TK_PUSH(b->arena, corner, sum);
  }
  TK_PUSH(b->arena, corner, index_add(b, k->origins[map->outer], outer));
  TK_PUSH(b->arena, corner, index_add(b, k->origins[map->inner], arith_index(b, inner)));
  TK_EACH (index, corner) TK_AT(corner, index_at) = tk_wg_as_word(b, index);
  return corner;
}
