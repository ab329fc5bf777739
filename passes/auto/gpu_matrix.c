// The GPU's rule for contractions of f16, bf16 or bytes, where it has matrix units:
//
//   blocks: parts of the depth, other axes, tiles of rows by columns
//     slices of the depth, pipelined: all threads copy both operands to swizzled shared storage
//       warps: each multiplies its part of the tile
//     each lane writes its results, through the epilogues
#include "base/integers.h"
#include "passes/auto/gpu_products.h"
#include "passes/schedule/matrix/product.h"
#include "passes/tiles/unit.h"

enum {
  LONGEST_SIDE = 256,
  LONGEST_WARP_SIDE = 64,
  MOST_WARPS = 8,
  USUAL_WARPS = 4,  // the least, where the product has room for them
  USUAL_SLICE_BYTES = 64,
  LONGEST_SLICE_BYTES = 128,
  COPY_BYTES = 16,
  MOST_COPIES = 16,
  MOST_COPIES_BY_REGISTERS = 8,
  OTHER_REGISTERS = 32,
};

// A long axis that memory runs along is sliced by itself, so that the copies can take it in
// vectors.
static tk_axis_set choose_sliced(const tk_structure *s, int64_t slice) {
  for (int axis = s->stage.axis_count - 1; axis >= s->stage.spatial_count; axis--) {
    tk_axis_use use = s->axes[axis];
    if (use.adjacent && !use.in_window && !tk_is_shorter(use.extent, slice)) return tk_only(axis);
  }
  return tk_axes_between(s->stage.spatial_count, s->stage.axis_count);
}

// --- Writing -------------------------------------------------------------------------------------

// A side's fused loop, in parts.
typedef struct {
  MlirValue blocks, warps, tile;
} cut;

static cut cut_side(tk_author *a, const tk_gpu_tiling *t, int side, tk_values loops) {
  tk_halves blocks = tk_write_split(a, tk_write_fuse(a, loops), t->lengths[side]);
  tk_halves warps = {.inner = blocks.inner};
  if (t->workers[side] > 1)
    warps = tk_write_split(a, blocks.inner, t->lengths[side] / t->workers[side]);
  return (cut){blocks.outer, warps.outer, warps.inner};
}

static MlirValue write_tiles(tk_author *a, const tk_gpu_tiling *t, tk_plan *plan, tk_plan **total) {
  tk_builder *b = &a->writer;
  const tk_gpu_product *p = t->product;
  tk_values loops = tk_write_loops(a, plan);
  tk_axis_set spatial = tk_axes_between(0, tk_stage_of(a->arena, plan->op).spatial_count);
  tk_values others = tk_loops_in(a->arena, loops, spatial & ~p->sides[0] & ~p->sides[1]);
  tk_values rows = tk_loops_in(a->arena, loops, p->sides[TK_GPU_ROWS]);
  tk_values columns = tk_loops_in(a->arena, loops, p->sides[TK_GPU_COLUMNS]);
  tk_values windows = tk_loops_in(a->arena, loops, ~spatial & ~p->sliced);
  tk_values sliced = tk_loops_in(a->arena, loops, p->sliced);
  tk_write_reorder(
      a, tk_join(b, tk_join(b, tk_join(b, others, rows), columns), tk_join(b, windows, sliced)));

  cut i = cut_side(a, t, TK_GPU_ROWS, rows), j = cut_side(a, t, TK_GPU_COLUMNS, columns);
  tk_depth_loops depth = tk_write_depth(a, t, windows, tk_write_fuse(a, sliced), total);
  tk_values grid =
      tk_join(b, tk_join(b, TK_VALUES(depth.parts), others), TK_VALUES(i.blocks, j.blocks));
  tk_write_reorder(
      a, tk_join(b, grid, TK_VALUES(i.warps, j.warps, depth.slices, i.tile, j.tile, depth.steps)));
  tk_write_kind(a, tk_write_fuse(a, grid), TK_BLOCK_X);
  tk_write_warps(a, i.warps);
  tk_write_warps(a, j.warps);
  tk_write_tensorize(a, i.tile, j.tile, depth.steps);
  tk_write_swizzle(a, tk_write_shared_operand(a, plan, j.tile, depth.slices, "rows"));
  tk_write_swizzle(a, tk_write_shared_operand(a, plan, i.tile, depth.slices, "columns"));
  if (t->stages > 1) tk_write_pipeline(a, depth.slices, t->stages);
  return j.tile;
}

// --- Listing -------------------------------------------------------------------------------------

typedef struct {
  const tk_gpu_product *product;
  const tk_matrix_instruction *unit;
  int64_t bytes;  // of a factor
} lister;

// The instructions in which a lane loads this many bytes of an operand's fragments.
static double fragment_loads(const lister *l, int side, double bytes) {
  bool has_runs =
      l->product->operands[side].runs_along_depth || (l->unit->loads_matrices && l->bytes == 2);
  return has_runs ? bytes / COPY_BYTES : 1.5 * bytes / (double)l->bytes;
}

static void add_tiling(const lister *l, tk_gpu_tiling t) {
  const tk_target *target = l->product->problem->a->target;
  int64_t lanes = l->unit->lanes, own[2], held = 0;
  t.block.threads = t.workers[0] * t.workers[1] * lanes;
  for (int side = 0; side < 2; side++) {
    bool in_background = l->product->operands[side].is_plain && tk_copies_in_background(target);
    int64_t copies =
        tk_ceil_div(t.lengths[side] * t.slice * l->bytes, t.block.threads * COPY_BYTES);
    if (!in_background && copies > MOST_COPIES_BY_REGISTERS) return;
    t.copies += copies;
    own[side] = t.lengths[side] / t.workers[side];
    held += copies * (in_background ? 3 : 7) + 2 * own[side] * TK_MMA_DEPTH_BYTES / (4 * lanes);
    double read = (double)(own[side] * t.slice * l->bytes) / (double)lanes;
    t.multiplying.shared += read;
    t.multiplying.instructions += fragment_loads(l, side, read);
  }
  if (t.copies > MOST_COPIES) return;
  t.block.registers = own[0] * own[1] / lanes + held + OTHER_REGISTERS;
  double steps = (double)(t.slice * l->bytes) / TK_MMA_DEPTH_BYTES;
  double instructions = (double)(own[0] * own[1]) / (TK_MMA_ROWS * l->unit->columns) * steps;
  t.multiplying.instructions += instructions;
  t.multiplying.matrix = (double)(own[0] * own[1] * t.slice * l->bytes) / (double)(2 * lanes);
  if (l->unit->kind.left == TK_DOT_F16 && tk_matrix_unit_flushes(target)) t.multiplying.matrix *= 4;
  tk_add_gpu_tilings(t, (t.lengths[0] + t.lengths[1]) * t.slice * l->bytes);
}

// Half of it would not cover the axes.
static bool is_needed(const lister *l, tk_axis_set axes, int64_t length, int64_t least) {
  int64_t extent = tk_extent_of_axes(&l->product->problem->s, axes);
  return length == least || !tk_is_shorter(extent, length / 2 + 1);
}

// The warps' parts are as square as they can be, which takes the fewest loads of fragments.
static bool deal_to_warps(tk_gpu_tiling *t, int64_t warps) {
  for (t->workers[0] = t->workers[1] = 1; warps > 1; warps /= 2) {
    int longer = t->lengths[1] / t->workers[1] > t->lengths[0] / t->workers[0];
    if (t->lengths[longer] / t->workers[longer] == TK_MMA_ROWS) return false;
    t->workers[longer] *= 2;
  }
  return tk_max(t->lengths[0] / t->workers[0], t->lengths[1] / t->workers[1]) <= LONGEST_WARP_SIDE;
}

static void add_tiles(const lister *l, int64_t least_warps) {
  const tk_gpu_product *p = l->product;
  int64_t step = TK_MMA_DEPTH_BYTES / l->bytes;
  for (int64_t rows = TK_MMA_ROWS; rows <= LONGEST_SIDE; rows *= 2)
    for (int64_t columns = TK_MMA_ROWS; columns <= LONGEST_SIDE; columns *= 2)
      for (int64_t warps = least_warps; warps <= MOST_WARPS; warps *= 2) {
        tk_gpu_tiling t = {p, {rows, columns}, .write = write_tiles};
        if (!is_needed(l, p->sides[0], rows, TK_MMA_ROWS) ||
            !is_needed(l, p->sides[1], columns, TK_MMA_ROWS) || !deal_to_warps(&t, warps))
          continue;
        for (t.slice = step; t.slice * l->bytes <= LONGEST_SLICE_BYTES; t.slice *= 2)
          if (is_needed(l, p->sliced, t.slice, step) &&
              (t.slice > step || !is_needed(l, p->sliced, 2 * step, step)))
            add_tiling(l, t);
      }
}

bool tk_has_plain_factors(tk_arena *arena, const tk_structure *s, const tk_axis_set sides[2],
                          tk_axis_set sliced, tk_product product) {
  for (int side = 0; side < 2; side++) {
    tk_invariants operand = tk_invariants_of(arena, &s->stage, sides[!side]);
    tk_keep_narrow(&operand);
    if (operand.values.count != 1 || !tk_same(TK_AT(operand.values, 0), product.factors[side]) ||
        !(tk_axes_behind(arena, &s->stage, product.factors[side]) & sliced))
      return false;
  }
  return true;
}

// Gives the axes to slice; none if the matrix units cannot take the stage.
static tk_axis_set match(tk_author *a, const tk_structure *s, const tk_axis_set sides[2],
                         tk_product *product) {
  if (s->plan->tail.ptr || tk_is_shorter(tk_reduction_size(s), 1) ||
      tk_find_product(a->arena, s->plan, sides[0], sides[1], product) ||
      !tk_find_matrix_instruction(a->target, product->kind))
    return 0;
  tk_axis_set sliced = choose_sliced(s, USUAL_SLICE_BYTES / product->bytes);
  return tk_has_plain_factors(a->arena, s, sides, sliced, *product) ? sliced : 0;
}

bool tk_multiplies_halves_on_units(tk_author *a, const tk_structure *s,
                                   const tk_axis_set sides[2]) {
  tk_product product;
  return match(a, s, sides, &product) && product.bytes == 2;
}

bool tk_write_gpu_matrix(tk_author *a, tk_plans stages, tk_axis_set rows, tk_axis_set columns,
                         tk_freedom freedom) {
  tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(stages, 0));
  tk_product product;
  tk_axis_set sides[] = {rows, columns}, sliced = match(a, &s, sides, &product);
  if (!sliced) return false;
  lister l = {tk_open_gpu_product(a, stages, sides, sliced, true, freedom),
              tk_find_matrix_instruction(a->target, product.kind), product.bytes};
  tk_problem *problem = l.product->problem;
  for (int64_t warps = USUAL_WARPS; warps && !problem->candidates.count; warps /= 2)
    add_tiles(&l, warps);
  if (problem->candidates.count) tk_write_best(problem);
  return problem->candidates.count;
}
