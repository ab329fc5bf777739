// Replaces a tile's stand-ins by the loads of each lane's fragments, and the instructions that
// multiply those. Where an operand lies in shared storage in aligned runs, a fragment is one load.
// Else the stand-in's body is repeated for each element, so any operand works.
#include "base/integers.h"
#include "dialect/matrix.h"
#include "passes/schedule/matrix/tile.h"

enum { SUMS = 4 };  // of one lane in one instruction

typedef enum { NO_RUNS, RUNS_ALONG, RUNS_ACROSS } runs;

typedef struct {
  tk_builder *b;
  const tk_stand_in *operand;
  runs runs;
  MlirValue lane;
} loader;

// A place in an operand: the first of an instruction's part, plus each lane's own offset.
typedef struct {
  int64_t first;  // a multiple of the run
  MlirValue offset;
} place;

static bool is_in_runs(tk_arena *arena, MlirOperation load, tk_coordinate coordinate) {
  MlirValue buffer = tk_operand(load, 0), position = tk_loop_index(coordinate.within);
  int64_t run = tk_run_length(coordinate);
  if (run * tk_byte_size(tk_element_type(buffer)) != TK_RUN_BYTES) return false;
  tk_linear flat = {0};
  int64_t stride = 1;
  for (int d = tk_rank(buffer) - 1; d >= 0; stride *= tk_static_extent(buffer, d--))
    flat = tk_linear_add(arena, flat, stride, tk_linear_of(arena, tk_operand(load, 1 + d)));
  tk_linear start = tk_linear_without(arena, flat, position);
  TK_EACH (term, start.terms)
    if (term.coefficient % run || tk_depends_on(arena, term.value, position)) return false;
  // The whole is a multiple too, since a pipeline puts copies of it end to end.
  return tk_coefficient(flat, position) == 1 && start.constant % run == 0 && stride % run == 0;
}

static runs runs_of(tk_arena *arena, const tk_stand_in *operand) {
  MlirOperation load = tk_definer(tk_operand(operand->store, 0));
  if (tk_parent(operand->store).ptr != operand->along.within.ptr || !tk_is(load, "memref.load") ||
      !tk_is_alloc_in(tk_definer(tk_operand(load, 0)), "shared"))
    return NO_RUNS;
  if (is_in_runs(arena, load, operand->along)) return RUNS_ALONG;
  return is_in_runs(arena, load, operand->across) ? RUNS_ACROSS : NO_RUNS;
}

static void map_place(tk_builder *b, tk_map *map, tk_coordinate coordinate, place at) {
  MlirValue run = arith_index(b, tk_run_length(coordinate)), whole = index_div(b, at.offset, run);
  whole = index_add(b, whole, arith_index(b, at.first / tk_run_length(coordinate)));
  tk_map_value(b, map, tk_loop_index(coordinate.run), whole);
  tk_map_value(b, map, tk_loop_index(coordinate.within), index_rem(b, at.offset, run));
}

static tk_map map_places(const loader *l, place across, place along) {
  tk_map map = {0};
  map_place(l->b, &map, l->operand->across, across);
  map_place(l->b, &map, l->operand->along, along);
  return map;
}

static MlirValue load_element(const loader *l, place across, place along) {
  tk_builder *b = l->b;
  MlirOperation store = l->operand->store, body = l->operand->along.within;
  tk_map map = map_places(l, across, along);
  if (tk_parent(store).ptr == body.ptr)
    return tk_recompute(b, tk_operand(store, 0), l->operand->across.run, &map);
  MlirValue slot = tk_operand(store, 1);
  memref_store(b, arith_zero(b, tk_element_type(slot)), slot, TK_NO_VALUES);
  tk_clone_block(b, tk_body(body), &map);
  return memref_load(b, slot, TK_NO_VALUES);
}

// The buffer and the indices of the run that starts at this place.
static tk_values find_run(const loader *l, place across, place along) {
  tk_map map = map_places(l, across, along);
  tk_values operands = tk_operands(l->b->arena, tk_definer(tk_operand(l->operand->store, 0)), 0);
  TK_EACH (value, operands)
    TK_AT(operands, value_at) = tk_recompute(l->b, value, l->operand->across.run, &map);
  return operands;
}

// scale * (lane / every % count) + more
static MlirValue from_lane(const loader *l, int64_t every, int64_t count, int64_t scale,
                           MlirValue more) {
  tk_builder *b = l->b;
  MlirValue digit = index_div(b, l->lane, arith_index(b, every));
  digit = index_rem(b, digit, arith_index(b, count));
  MlirValue scaled = index_mul(b, digit, arith_index(b, scale));
  return more.ptr ? index_add(b, scaled, more) : scaled;
}

// For mma.sync: 16 or 8 rows by two runs, as matrices of 8 rows by one run. Of each, a lane holds a
// quarter of row lane / 4. The left operand goes down the rows first, and the right along the
// depth.
static MlirValue load_matrices(const loader *l, int side, int64_t row, int64_t rows, int64_t step) {
  tk_builder *b = l->b;
  const MlirValue none = {0};
  int64_t halves = rows / TK_RUN, run_length = tk_run_length(l->operand->along);
  int64_t quarter = run_length / TK_LANES_PER_ROW;
  if (l->runs) {
    MlirValue own = from_lane(l, 1, TK_RUN, 1, none);
    MlirValue down =
        from_lane(l, side ? 16 : 8, halves, TK_RUN, l->runs == RUNS_ALONG ? own : none);
    MlirValue on = from_lane(l, side ? 8 : 16, 2, run_length, l->runs == RUNS_ACROSS ? own : none);
    tk_values run = find_run(l, (place){row, down}, (place){step, on});
    return tk_load_matrix(b, TK_AT(run, 0), (tk_values){run.items + 1, run.count - 1, 0},
                          2 * halves, l->runs == RUNS_ACROSS);
  }
  tk_values elements = {0};
  for (int64_t matrix = 0; matrix < 2 * halves; matrix++)
    for (int neighbour = 0; neighbour < quarter; neighbour++) {
      int64_t down = side ? matrix / 2 : matrix % 2, on = side ? matrix % 2 : matrix / 2;
      place across = {row + TK_RUN * down, from_lane(l, 4, TK_RUN, 1, none)};
      place along = {step + run_length * on,
                     from_lane(l, 1, 4, quarter, arith_index(b, neighbour))};
      TK_PUSH(b->arena, elements, load_element(l, across, along));
    }
  return vector_from_elements(b, elements);
}

// For m16n16k16: 16 rows by 16 or 32 steps. A lane holds a quarter of row lane % 16. Two
// instructions each take half of a quarter of 32: both operands are in that order, so it is right.
static MlirValue load_quarter(const loader *l, int64_t row, int64_t step, int64_t steps) {
  tk_builder *b = l->b;
  int64_t count = steps / TK_LANES_PER_ROW;
  place across = {row, from_lane(l, 1, TK_MMA_ROWS, 1, (MlirValue){0})};
  MlirValue start = from_lane(l, TK_MMA_ROWS, TK_LANES_PER_ROW, count, (MlirValue){0});
  if (l->runs == RUNS_ALONG) {
    tk_values run = find_run(l, across, (place){step, start});
    MlirType element = tk_element_type(TK_AT(run, 0));
    MlirAttribute alignment = tk_i64_attr(b->context, count * tk_byte_size(element));
    return TK_VALUE(b, tk_vector_type(count, element), "vector.load", run,
                    .attributes = TK_ATTRIBUTES({"alignment", alignment}));
  }
  tk_values elements = {0};
  for (int64_t i = 0; i < count; i++) {
    place along = {step, index_add(b, start, arith_index(b, i))};
    TK_PUSH(b->arena, elements, load_element(l, across, along));
  }
  return vector_from_elements(b, elements);
}

// In pieces of two registers.
static void add_pieces(tk_builder *b, tk_values *fragments, MlirValue vector) {
  int64_t count = 8 / tk_byte_size(tk_element_type(vector));
  for (int64_t first = 0; first < tk_lanes(tk_type(vector)); first += count) {
    tk_integers picks = {0};
    while (picks.count < count) TK_PUSH(b->arena, picks, first + picks.count);
    TK_PUSH(b->arena, *fragments, vector_shuffle(b, vector, vector, picks));
  }
}

// The fragments of one side for `steps` of the depth: by instruction along the side, then in depth.
static tk_values load_side(tk_builder *b, const tk_tile *tile, int side, int64_t step,
                           int64_t steps) {
  const tk_stand_in *operand = &tile->operands[side];
  loader l = {b, operand, runs_of(b->arena, operand), tile->point.index[tile->lane->id]};
  int64_t length = tk_full_length(operand->across);
  tk_values fragments = {0};
  for (int64_t row = 0; row < length; row += TK_MMA_ROWS) {
    MlirValue loaded = tile->unit->loads_matrices
                           ? load_matrices(&l, side, row, tk_min(length - row, TK_MMA_ROWS), step)
                           : load_quarter(&l, row, step, steps);
    if (tile->unit->loads_matrices && side == 0)
      TK_PUSH(b->arena, fragments, loaded);
    else
      add_pieces(b, &fragments, loaded);
  }
  return fragments;
}

static tk_values cell_indices(tk_builder *b, const tk_plan *plan, int row, int column, int sum) {
  const tk_tile *tile = plan->tile;
  int per_row = tile->unit->columns / TK_LANES_PER_ROW;
  MlirValue *index = tile->point.index;
  index[tile->steps[0]->id] = arith_index(b, row);
  index[tile->steps[1]->id] = arith_index(b, column / tile->gathered);
  index[tile->own[0]->id] = arith_index(b, sum / per_row);
  index[tile->own[1]->id] = arith_index(b, column % tile->gathered * per_row + sum % per_row);
  tk_values indices = {0};
  TK_EACH (loop, plan->cell_loops) TK_PUSH(b->arena, indices, index[loop->id]);
  return indices;
}

// m16n16k16 leaves a lane four rows of one column. It is given the transposed product instead, so
// that a lane's results are neighbours in memory.
static MlirValue multiply(tk_builder *b, const tk_tile *tile, MlirValue left, MlirValue right,
                          MlirValue sums) {
  bool transposed = tile->unit->backend == TK_ROCM;
  return tk_mma(b, tile->unit, transposed ? right : left, transposed ? left : right, sums);
}

int64_t tk_steps_at_once(const tk_tile *tile, int64_t first) {
  int64_t left = tk_full_length(tile->operands[0].along) - first;
  int64_t whole_runs = tk_run_length(tile->operands[0].along) * TK_LANES_PER_ROW;
  return !tile->unit->loads_matrices && left >= whole_runs ? whole_runs
                                                           : tk_instruction_depth(tile);
}

void tk_multiply_tile(tk_builder *b, const tk_plan *plan) {
  const tk_tile *tile = plan->tile;
  int rows = (int)tk_full_length(tile->operands[0].across) / TK_MMA_ROWS;
  int columns = (int)tk_full_length(tile->operands[1].across) / tile->unit->columns;
  int64_t depth = tk_full_length(tile->operands[0].along);
  MlirValue cells = TK_AT(plan->cells, 0);
  tk_move_after(b, tile->operands[1].across.run);
  b->loc = tk_loc(tile->directive);

  tk_values sums = {0};
  for (int i = 0; i < rows * columns; i++) {
    tk_values own = {0};
    for (int s = 0; s < SUMS; s++)
      TK_PUSH(b->arena, own,
              memref_load(b, cells, cell_indices(b, plan, i / columns, i % columns, s)));
    TK_PUSH(b->arena, sums, vector_from_elements(b, own));
  }
  for (int64_t step = 0; step < depth;) {
    int64_t steps = tk_steps_at_once(tile, step);
    int deep = (int)(steps / tk_instruction_depth(tile));
    tk_values left = load_side(b, tile, 0, step, steps), right = load_side(b, tile, 1, step, steps);
    for (int d = 0; d < deep; d++)
      TK_EACH (sum, sums)
        TK_AT(sums, sum_at) = multiply(b, tile, TK_AT(left, sum_at / columns * deep + d),
                                       TK_AT(right, sum_at % columns * deep + d), sum);
    step += steps;
  }
  TK_EACH (sum, sums)
    for (int s = 0; s < SUMS; s++) {
      tk_values indices = cell_indices(b, plan, sum_at / columns, sum_at % columns, s);
      memref_store(b, vector_extract(b, sum, s), cells, indices);
    }
  for (int side = 0; side < 2; side++) tk_erase(b, tile->operands[side].across.run);
}
