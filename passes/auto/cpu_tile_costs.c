// Works out what a blocked product's tile costs in any call, once for each candidate.
//   A tile of 6 rows by 2 vectors takes 12 multiply-adds and 8 loads a step.
#include "base/integers.h"
#include "passes/auto/cpu_product_call.h"
#include "passes/schedule/narrow_tails.h"

static const double hindrance_in_step = 0.025;  // of the time of the units that are not the slowest

static double cycles_of_step(const tk_blocking *c, double height, double vectors, bool is_masked) {
  const tk_baseline *baseline = c->p->target->baseline;
  const tk_side *columns = &c->sides[TK_COLUMNS];
  double reads[] = {height, vectors};
  tk_counts step = {.arithmetic = height * vectors * c->p->work,
                    .scalar = TK_LOOP_INSTRUCTIONS / c->costs->steps_at_a_time};
  for (int side = 0; side < 2; side++) {
    const tk_factor *f = c->sides[side].factor;
    bool is_computed = c->sides[side].packing == TK_UNPACKED && !c->sides[side].is_copied;
    step.loads += reads[side] * (is_computed ? f->walks.count : f->part.values.count);
    if (is_computed) step.arithmetic += reads[side] * (double)f->work;
    if (side == TK_ROWS && (!baseline->has_fma || (is_computed && f->work)))
      step.shuffles += height;
  }
  // Rows in place each hold a pointer, and vectors in place straddle lines.
  if (c->sides[TK_ROWS].packing == TK_UNPACKED && c->p->is_sampled)
    step.loads += tk_larger(height + 4 - baseline->address_registers, 0);
  if (columns->packing == TK_UNPACKED)
    step.loads += vectors * baseline->vector_bytes / TK_LINE_BYTES;
  double spare = baseline->vector_registers - (height + 1) * vectors - 1;
  if (columns->packing == TK_UNPACKED && columns->lie.step > 1) {
    step.loads += 2 * vectors + 4 * tk_larger(vectors + 1 - spare, 0);
    step.arithmetic += 2 * vectors;  // shuffles, which take the same pipes
  }
  if (columns->packing == TK_UNPACKED && is_masked && !baseline->has_masks) {
    if (columns->lie.step > 1) step.arithmetic += 4 * vectors;
    step.loads += 2 * tk_larger(vectors * columns->lie.step - spare, 0);
  }
  // Nothing in a step waits for anything but its accumulator, so its units overlap almost wholly.
  const tk_core *core = c->p->target->cpu.core;
  double all = step.arithmetic + step.loads + step.shuffles + step.scalar;
  double units[] = {step.arithmetic / core->arithmetic, step.loads / core->loads,
                    step.shuffles / core->shuffles, all / core->instructions, core->latency};
  return tk_overlapped(units, TK_COUNT(units), hindrance_in_step);
}

static void cost_steps(const tk_blocking *c, tk_tile_costs *costs) {
  int64_t lanes = c->p->s.lanes;
  int64_t sizes[] = {c->sides[TK_ROWS].width, c->sides[TK_COLUMNS].width / lanes};
  for (int side = 0; side < 2; side++) {
    int64_t extent = tk_extent_of_group(c->p, c->sides[side].axes);
    if (extent != TK_DYNAMIC && side == TK_COLUMNS) extent = tk_ceil_div(extent, lanes);
    costs->narrowed[side] = (double)tk_narrowed_size(
        c->p->target, sizes[side], sizes[!side] * c->p->s.stage.outputs.count, extent);
  }
  double heights[] = {(double)sizes[TK_ROWS], costs->narrowed[TK_ROWS]};
  double widths[] = {(double)sizes[TK_COLUMNS], costs->narrowed[TK_COLUMNS]};
  for (int low = 0; low < 2; low++)
    for (int narrow = 0; narrow < 2; narrow++)
      for (int masked = 0; masked < 2; masked++)
        costs->step_cycles[low][narrow][masked] =
            cycles_of_step(c, heights[low], widths[narrow], masked);
}

const tk_blocking *tk_keep_blocking(tk_arena *arena, const tk_blocking *c) {
  tk_blocking *kept = TK_NEW(arena, tk_blocking, 1);
  tk_tile_costs *costs = TK_NEW(arena, tk_tile_costs, 1);
  *kept = *c;
  kept->costs = costs;
  costs->hot_group = tk_first_unrolled_group(c) - 1;
  costs->unrolled_steps = (double)tk_unrolled_steps(c);
  costs->steps_at_a_time = (double)tk_steps_at_a_time(c);
  cost_steps(kept, costs);
  const tk_side *rows = &c->sides[TK_ROWS];
  double pointers = rows->packing == TK_UNPACKED ? (double)rows->width : 0;
  bool is_static = tk_extent_of_group(c->p, TK_AT(c->depth, costs->hot_group)) != TK_DYNAMIC;
  costs->start_cycles = (is_static ? 4 : 12 + 2 * pointers) / c->p->target->cpu.core->instructions;
  costs->has_static_results =
      tk_extent_product(&c->p->s, 0, c->p->s.stage.spatial_count) != TK_DYNAMIC;
  costs->least_share = (double)tk_least_share(c, !c->blocked);
  for (int side = 0; side < 2; side++) costs->packers[side] = tk_packer_of(c, side);
  return kept;
}
