// The GPU's rules for stages in which a thread computes whole outputs.
#include "base/integers.h"
#include "passes/auto/candidates.h"
#include "passes/auto/gpu_cost.h"
#include "passes/auto/gpu_rules.h"

enum {
  WORD_BYTES = 4,
  OTHER_REGISTERS = 16,
  SETUP_INSTRUCTIONS = 16,
  STENCIL_ROWS = 8,      // of one thread
  FEW_STEPS = 32,        // a reduction this short is unrolled
  MOST_UNROLLED = 1024,  // instructions
};

static void unroll_if_short(tk_author *a, const tk_structure *s, tk_values reducing, int64_t rows) {
  int64_t size = tk_reduction_size(s);
  if (tk_is_shorter(size, FEW_STEPS) && size * s->cost * rows <= MOST_UNROLLED)
    TK_EACH (loop, reducing) tk_write_kind(a, loop, TK_UNROLL);
}

void tk_write_thread_per_output(tk_author *a, tk_values spatial, tk_values reducing,
                                int64_t lanes) {
  if (spatial.count == 0) return;
  tk_deal deal = tk_write_deal(a, tk_write_fuse(a, spatial), 1, a->target->block_threads, lanes);
  tk_write_kind(a, deal.rounds, TK_BLOCK_X);
  tk_write_reorder(a, tk_join(&a->writer, reducing, TK_VALUES(deal.lanes)));
}

// A thread takes a few rows of one column, which share their loads. Windows start anywhere, so wide
// accesses would not be aligned.
static bool write_stencil(tk_author *a, const tk_structure *s) {
  int axis = tk_stencil_axis(s);
  if (axis < 0 || s->cost > TK_LIGHT_STENCIL) return false;
  tk_values loops = tk_write_loops(a, s->plan);
  tk_values spatial = tk_slice_of_loops(loops, 0, s->stage.spatial_count);
  tk_values reducing = tk_slice_of_loops(loops, spatial.count, loops.count);
  int64_t count = tk_fitted(STENCIL_ROWS, s->axes[axis].extent);
  tk_halves rows = tk_write_split(a, TK_AT(spatial, axis), count);
  TK_AT(spatial, axis) = rows.outer;
  tk_write_reorder(a, tk_join(&a->writer, loops, TK_VALUES(rows.inner)));
  tk_write_kind(a, rows.inner, TK_UNROLL);
  unroll_if_short(a, s, reducing, count);
  tk_write_thread_per_output(a, spatial, reducing, 1);
  return true;
}

// --- Streaming -----------------------------------------------------------------------------------

typedef struct {
  const tk_target *target;
  int spatial_count;
  int64_t cost, tensors, read, written;  // for an element
  int64_t steps, lanes;
} stream;

static tk_gpu_block block_of(const stream *s) {
  return (tk_gpu_block){s->target->block_threads,
                        OTHER_REGISTERS + s->steps * s->lanes * s->read / WORD_BYTES};
}

static tk_cost count_stream(const void *choices, const int64_t *extents) {
  const stream *s = choices;
  double all = 1, each = (double)(s->steps * s->lanes);
  for (int axis = 0; axis < s->spatial_count; axis++) all *= (double)extents[axis];
  tk_gpu_counts c = {.block = block_of(s), .memory_bytes = all * (double)(s->read + s->written)};
  c.blocks = tk_round_up(all / each / (double)c.block.threads);
  c.instructions = SETUP_INSTRUCTIONS + each * (double)s->cost + (double)(s->steps * s->tensors);
  double busy = all / c.blocks / (double)c.block.threads;
  c.in_flight = c.loaded = busy * (double)s->read;
  c.stored = busy * (double)s->written;
  return tk_cost_of_gpu_launch(s->target, &c);
}

static void write_stream(const void *choices, tk_author *a, tk_plans stages) {
  const stream *s = choices;
  MlirValue all = tk_write_fuse(a, tk_write_loops(a, TK_AT(stages, 0)));
  tk_write_kind(a, tk_write_deal(a, all, s->steps, a->target->block_threads, s->lanes).rounds,
                TK_BLOCK_X);
}

// Further vectors for a thread share its start, and are in flight together. They are candidates as
// long as they cost a core none of its threads.
static void write_best_stream(tk_author *a, const tk_structure *s, int64_t lanes) {
  stream own = {a->target, s->stage.spatial_count, s->cost, .lanes = lanes};
  tk_touches touches = tk_touches_in(a->arena, s->stage.op);
  TK_EACH (touch, touches)
    *(touch.writes ? &own.written : &own.read) += tk_byte_size(tk_element_type(touch.memref));
  own.tensors = touches.count;
  tk_problem *p = tk_open_problem(a, TK_PLANS(s->plan));
  p->most_variants = 1;
  for (own.steps = 1; own.steps <= tk_steps_for(s, lanes); own.steps *= 2) {
    const tk_gpu *gpu = a->target->gpu;
    if (own.steps > 1 && block_of(&own).registers * gpu->threads > gpu->registers) break;
    stream *kept = TK_NEW(a->arena, stream, 1);
    *kept = own;
    tk_add_candidate(p, (tk_candidate){kept, count_stream, write_stream});
  }
  tk_write_best(p);
}

void tk_write_gpu_elementwise(tk_author *a, const tk_structure *s) {
  int last = s->stage.spatial_count - 1;
  if (last < 0 || (!tk_reduces(s) && tk_write_gpu_transposition(a, s)) || write_stencil(a, s))
    return;
  bool is_small = tk_is_shorter(tk_extent_product(s, 0, last + 1), a->target->block_threads + 1);
  int64_t lanes = is_small ? 1 : tk_lanes_along(a, s, last);
  if (lanes > 1 && !tk_reduces(s) && last < TK_MOST_AXES && !s->plan->scheduled) {
    write_best_stream(a, s, lanes);
    return;
  }
  tk_values loops = tk_write_loops(a, s->plan);
  tk_values reducing = tk_slice_of_loops(loops, last + 1, loops.count);
  unroll_if_short(a, s, reducing, lanes);
  tk_write_thread_per_output(a, tk_slice_of_loops(loops, 0, last + 1), reducing, lanes);
}
