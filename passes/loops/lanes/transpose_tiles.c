// Transposes a tile in registers, where its lanes lie far apart and its unrolled rows side by side.
//   gather X[%n * lane], gather X[%n * lane + 1], ... gather X[%n * lane + 7]
//     =>  a load of 8 elements at X[%n * lane] for each lane; shuffles
// Scatters go the other way. Rows that fill no square overlap the square before them. In a tail,
// the dead lanes repeat a live one, whose store comes last.
#include "base/integers.h"
#include "passes/loops/lanes/short_rows.h"
#include "passes/loops/lanes/shuffles.h"
#include "passes/passes.h"

enum { LARGEST_SIDE = 16, LEAST_RUN_BYTES = 16 };

// Parallel accesses, of which the rows `first` to `first + side` are transposed together. Those
// below `done` have been replaced already.
typedef struct {
  tk_family accesses;
  int64_t first, side, done;
  int width;                  // the lanes of a register
  const tk_row_limit *limit;  // null if all rows are there
} squares;

static bool is_in(const squares *s, tk_scattered access) {
  return access.distance >= s->first && access.distance < s->first + s->side;
}

// The access at which all can be made: the first that reads, or the last that writes.
static tk_scattered anchor_of(const squares *s) {
  tk_scattered anchor = {0};
  TK_EACH (access, s->accesses)
    if (is_in(s, access) && (!anchor.op.ptr || (access.order < anchor.order) == access.reads))
      anchor = access;
  return anchor;
}

// Row r of a register's worth of lanes holds the runs of lanes r, r + side, and so on.
static tk_values load_register(tk_builder *b, const squares *s, MlirValue buffer, tk_values places,
                               int first_lane, MlirValue live_rows) {
  tk_values rows = {0};
  for (int row = 0; row < s->side; row++) {
    tk_values runs = {0};
    for (int lane = first_lane + row; lane < first_lane + s->width; lane += (int)s->side) {
      MlirValue place = TK_AT(places, (int)tk_min(lane, places.count - 1));
      MlirType type = tk_vector_type(s->side, tk_element_type(buffer));
      TK_PUSH(b->arena, runs,
              live_rows.ptr ? vector_maskedload(b, buffer, place, live_rows, arith_zero(b, type))
                            : vector_load(b, buffer, place, s->side));
    }
    TK_PUSH(b->arena, rows, tk_concatenate(b, runs, s->width));
  }
  tk_transpose_squares(b, rows);
  return rows;
}

static tk_values emit_places(tk_builder *b, const squares *s, tk_scattered anchor) {
  tk_values places = tk_emit_safe_offsets(b, anchor);
  MlirValue start = tk_emit_place(b, anchor, s->first);
  TK_EACH (offset, places) TK_AT(places, offset_at) = index_add(b, start, offset);
  return places;
}

static void load_squares(tk_family_visit *v, const squares *s) {
  tk_builder *b = v->b;
  tk_scattered anchor = anchor_of(s);
  tk_move_before(b, anchor.op);
  tk_types types = {0};
  while (types.count < s->side) TK_PUSH(b->arena, types, tk_type(tk_data_of(anchor)));
  MlirValue live_rows = {0};
  if (s->limit) {
    MlirValue count = tk_emit_row_count(b, *s->limit, s->first);
    anchor.mask.uniform = arith_cmpi_int(b, TK_SGT, count, 0);
    live_rows = vector_create_mask(b, s->side, count);
  }
  MlirOperation branch = tk_open_if_any(b, anchor.mask, types);
  tk_values places = emit_places(b, s, anchor), parts[LARGEST_SIDE] = {0}, rows = {0};
  for (int lane = 0; lane < places.count; lane += s->width) {
    tk_values loaded = load_register(b, s, anchor.buffer, places, lane, live_rows);
    TK_EACH (part, loaded) TK_PUSH(b->arena, parts[part_at], part);
  }
  for (int row = 0; row < s->side; row++)
    TK_PUSH(b->arena, rows, tk_concatenate(b, parts[row], places.count));
  if (branch.ptr) rows = scf_close_if(b, branch, rows);
  TK_EACH (access, s->accesses)
    if (is_in(s, access) && access.distance >= s->done)
      tk_finish_gather(v, access, TK_AT(rows, (int)(access.distance - s->first)));
}

static void store_squares(tk_family_visit *v, const squares *s) {
  tk_builder *b = v->b;
  tk_scattered anchor = anchor_of(s);
  tk_move_before(b, anchor.op);
  tk_open_if_any(b, anchor.mask, (tk_types){0});
  tk_values places = emit_places(b, s, anchor);
  int leader = tk_leading_lane(anchor.mask);
  bool stands_in = anchor.mask.tests.count;
  MlirValue leaders_run = {0};
  for (int first_lane = 0; first_lane < places.count; first_lane += s->width) {
    tk_values rows = {0};
    TK_EACH (access, s->accesses)
      if (is_in(s, access))
        TK_PUSH(b->arena, rows, tk_slice_lanes(b, tk_data_of(access), first_lane, s->width));
    tk_transpose_squares(b, rows);
    for (int i = 0; i < s->width && first_lane + i < places.count; i++) {
      if (!TK_AT(anchor.mask.may, first_lane + i)) continue;
      int row = i % (int)s->side;
      MlirValue run = tk_slice_lanes(b, TK_AT(rows, row), i - row, s->side);
      if (stands_in && first_lane + i == leader)
        leaders_run = run;
      else
        vector_store(b, run, anchor.buffer, TK_AT(places, first_lane + i));
    }
  }
  if (stands_in) vector_store(b, leaders_run, anchor.buffer, TK_AT(places, leader));
  TK_EACH (access, s->accesses)
    if (is_in(s, access) && access.distance >= s->done) TK_PUSH(b->arena, v->replaced, access.op);
}

// The accesses have every distance from the first's to the last's.
static void transpose_run(tk_family_visit *v, tk_family run) {
  tk_scattered first = TK_AT(run, 0);
  int64_t end = TK_AT(run, run.count - 1).distance + 1;
  if (!first.reads && end - first.distance != run.count) return;
  squares s = {run, .done = first.distance};
  s.width = tk_register_lanes(v->target, tk_type(tk_data_of(first)));
  int64_t largest = tk_power_of_two_above(end - first.distance + 1) / 2;
  largest = tk_min(largest, tk_min(s.width, LARGEST_SIDE));
  int64_t least = LEAST_RUN_BYTES / tk_byte_size(tk_element_type(first.buffer));
  // Small squares waste less on rows that are not there.
  tk_row_limit limit;
  bool have_one_mask = true;
  TK_EACH (access, run) have_one_mask &= tk_same(access.mask.uniform, first.mask.uniform);
  if (!have_one_mask) {
    if (!tk_find_row_limit(v->b->arena, run, &limit)) return;
    s.limit = &limit;
    largest = tk_min(largest, least);
  }
  while (largest > 1 && end - s.done > 1) {
    s.side = tk_min(largest, tk_power_of_two_above(tk_max(end - s.done, least)));
    s.first = tk_min(s.done, end - s.side);
    (first.reads ? load_squares : store_squares)(v, &s);
    s.done = s.first + s.side;
  }
}

// Lanes that are this close share whole vectors, for which it takes fewer shuffles to pick them
// apart. An odd stride needs only blends, and AVX-512 picks from two vectors at once.
static bool are_lanes_close(const tk_target *target, tk_lane_index index) {
  int64_t last = index.offsets.count - 1, reach = TK_AT(index.offsets, (int)last);
  int64_t stride = tk_ceil_div(reach < 0 ? -reach : reach, tk_max(last, 1));
  return !index.terms.count &&
         (stride <= 3 || stride == 5 || (stride < 8 && target->baseline->has_masks));
}

static bool are_rows(tk_scattered x, tk_scattered y) {
  return x.reads ? tk_have_same_lanes(x.index, y.index) && tk_have_same_tests(x.mask, y.mask)
                 : tk_are_parallel(x, y);
}

static void transpose_family(tk_family_visit *v, tk_family family) {
  while (family.count) {
    tk_family parallel = tk_take_alike(v->b->arena, &family, are_rows);
    tk_scattered first = TK_AT(parallel, 0);
    if (tk_leading_lane(first.mask) < 0 || are_lanes_close(v->target, first.index)) continue;
    for (int start = 0, end = 1; end <= parallel.count; end++) {
      if (end < parallel.count &&
          TK_AT(parallel, end).distance <= TK_AT(parallel, end - 1).distance + 1)
        continue;
      transpose_run(v, (tk_family){parallel.items + start, end - start, 0});
      start = end;
    }
  }
}

static bool transpose_tiles(tk_run *run, MlirOperation function) {
  tk_visit_families(run, function, TK_GATHERS | TK_SCATTERS, transpose_family);
  return true;
}

const tk_pass tk_transpose_tiles_pass = {
    .name = "tk-transpose-tiles",
    .summary = "Access a tile in order, and transpose it in registers",
    .on_function = transpose_tiles};
