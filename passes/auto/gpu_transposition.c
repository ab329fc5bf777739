// The GPU's rule for a stage whose loads run across its output's rows. A block copies a tile to
// shared memory along the input's rows, and reads it back along the output's, so both tensors get
// whole vectors. Shared memory gets scalars, and its rows are one bank longer than the tile's. With
// vectors of 4 f32, a warp is then 8 vectors of each of 4 rows, on either side:
//   thread (row r, vector v), lane l   copying: bank r + 4v + l   reading: bank 4v + l + r
#include "base/integers.h"
#include "passes/auto/candidates.h"
#include "passes/auto/gpu_cost.h"
#include "passes/auto/gpu_rules.h"

enum {
  BANKS = 32,
  BANK_BYTES = 4,
  SHORTEST_SIDE = 16,
  LONG_SIDE = 4096,
  MOST_TURNED = 12,     // bytes of an element, over all the operands that go through tiles
  MOST_UNROLLED = 256,  // instructions
  SETUP_INSTRUCTIONS = 60,
  STEP_INSTRUCTIONS = 8,  // a guard, an address and an access
  OTHER_REGISTERS = 16,
};

typedef struct {
  const tk_target *target;
  int across, last;             // the axes that the input's rows run along, and the output's
  int64_t cost, read, written;  // for an element
  int64_t most_held;            // bytes that a thread loads
  int64_t widest;               // of the turned elements
  int64_t lanes[2], sides[2];   // along `across`, and along `last`
} tiling;

// --- Finding what is turned ----------------------------------------------------------------------

// An axis along which the loads run, though they are scattered along the output's rows; or -1.
static int crossing_axis(const tk_structure *s) {
  int last = s->stage.spatial_count - 1;
  if (!s->axes[last].scattered || tk_is_shorter(s->axes[last].extent, SHORTEST_SIDE)) return -1;
  for (int axis = last - 1; axis >= 0; axis--)
    if (s->axes[axis].adjacent && !tk_is_shorter(s->axes[axis].extent, SHORTEST_SIDE)) return axis;
  return -1;
}

// The axis that the index steps with, one for one; else -1, or -2 if it moves in any other way.
static int axis_of_index(tk_arena *arena, const tk_stage *stage, MlirValue index) {
  int axis = -1;
  tk_linear form = tk_linear_of(arena, index);
  TK_EACH (term, form.terms) {
    if (!tk_defined_inside(term.value, stage->op)) continue;
    if (axis != -1 || tk_axis_number(stage, term.value) < 0 || term.coefficient != 1) return -2;
    axis = tk_axis_number(stage, term.value);
  }
  return axis;
}

// Whether a tile of the output reads a tile of the load's buffer, turned, and nothing else of it.
static bool is_turned(tk_arena *arena, const tk_stage *stage, MlirOperation load, int across) {
  MlirValue buffer = tk_operand(load, 0);
  tk_touches touches = tk_touches_in(arena, stage->op);
  TK_EACH (touch, touches)
    if (touch.op.ptr != load.ptr && tk_same(tk_root_buffer(touch.memref), tk_root_buffer(buffer)))
      return false;
  int axis = -1, in_tile = 0;
  for (int d = 0; d < tk_rank(buffer); d++) {
    axis = axis_of_index(arena, stage, tk_operand(load, 1 + d));
    if (axis == -2) return false;
    in_tile += axis == across || axis == stage->spatial_count - 1;
  }
  return axis == across && in_tile == 2 && !tk_defined_inside(buffer, stage->op);
}

static tk_values turned_buffers(tk_arena *arena, const tk_stage *stage, int across) {
  tk_values buffers = {0};
  int64_t room = MOST_TURNED;
  tk_ops loads = tk_collect(arena, stage->op, "memref.load");
  TK_EACH (load, loads) {
    if (!is_turned(arena, stage, load, across)) continue;
    room -= tk_byte_size(tk_type(tk_result(load, 0)));
    if (room >= 0) TK_PUSH(arena, buffers, tk_operand(load, 0));
  }
  return buffers;
}

// --- Counting ------------------------------------------------------------------------------------

static tk_gpu_block block_of(const tiling *t) {
  int64_t threads = t->target->block_threads, bytes = t->sides[0] * t->sides[1] * t->read;
  return (tk_gpu_block){threads, OTHER_REGISTERS + bytes / threads / BANK_BYTES,
                        bytes + t->sides[1] * MOST_TURNED};
}

static tk_cost count_tiling(const void *choices, const int64_t *extents) {
  const tiling *t = choices;
  tk_gpu_counts c = {.block = block_of(t), .blocks = 1, .barriers = 1};
  double all = 1, each = (double)(t->sides[0] * t->sides[1]) / (double)c.block.threads;
  for (int axis = 0; axis <= t->last; axis++) {
    int64_t side = axis == t->across ? t->sides[0] : axis == t->last ? t->sides[1] : 1;
    all *= (double)extents[axis];
    c.blocks *= (double)tk_ceil_div(extents[axis], side);
  }
  double busy = all / c.blocks / (double)c.block.threads;
  c.instructions = SETUP_INSTRUCTIONS + each * (double)(2 + t->cost);
  for (int side = 0; side < 2; side++)
    c.instructions += each / (double)t->lanes[side] * STEP_INSTRUCTIONS;
  c.shared = 2 * busy * BANK_BYTES;
  c.in_flight = c.loaded = busy * (double)t->read;
  c.stored = busy * (double)t->written;
  c.memory_bytes = all * (double)(t->read + t->written);
  return tk_cost_of_gpu_launch(t->target, &c);
}

// --- Writing -------------------------------------------------------------------------------------

// `vectors` neighbouring threads take a run of each row, and the others take the rows that follow.
static void deal_tile(tk_author *a, MlirValue rows, MlirValue columns, int64_t vectors,
                      int64_t lanes) {
  tk_halves down = tk_write_split(a, rows, a->target->block_threads / vectors);
  tk_halves along = tk_write_split(a, columns, vectors * lanes);
  tk_halves run = tk_write_split(a, along.inner, lanes);
  tk_write_reorder(a, TK_VALUES(down.inner, run.outer, down.outer, along.outer, run.inner));
  tk_write_kind(a, tk_write_fuse(a, TK_VALUES(down.inner, run.outer)), TK_THREAD_X);
  tk_write_kind(a, down.outer, TK_UNROLL);
  tk_write_kind(a, along.outer, TK_UNROLL);
  if (lanes > 1) tk_write_kind(a, run.inner, TK_VECTORIZE);
}

// As many as cover the banks once.
static int64_t vectors_to_copy(const tiling *t) {
  return tk_min((int64_t)BANKS * BANK_BYTES / (t->lanes[0] * t->widest), BANKS);
}

static void write_tiling(const void *choices, tk_author *a, tk_plans stages) {
  const tiling *t = choices;
  tk_plan *plan = TK_AT(stages, 0);
  tk_stage stage = tk_stage_of(a->arena, plan->op);
  tk_values buffers = turned_buffers(a->arena, &stage, t->across), loops = tk_write_loops(a, plan);
  tk_halves rows = tk_write_split(a, TK_AT(loops, t->across), t->sides[0]);
  tk_halves columns = tk_write_split(a, TK_AT(loops, t->last), t->sides[1]);
  TK_AT(loops, t->across) = rows.outer;
  // The grid's second axis saves each thread a division.
  TK_AT(loops, t->last) = columns.outer;
  tk_write_reorder(a, tk_join(&a->writer, loops, TK_VALUES(rows.inner, columns.inner)));
  tk_write_kind(a, tk_write_fuse(a, tk_slice_of_loops(loops, 0, t->last)), TK_BLOCK_X);
  MlirValue tiles = columns.outer;
  tk_write_kind(a, tiles, TK_BLOCK_Y);
  deal_tile(a, rows.inner, columns.inner, BANKS / t->lanes[1], t->lanes[1]);
  TK_EACH (buffer, buffers) {
    tk_plan *copy = tk_try_shared_copy(a, stages, buffer, tiles);
    if (!copy) continue;
    int64_t bytes = tk_byte_size(tk_element_type(buffer));
    tk_write_padded_layout(a, copy, (tk_integers){0}, tk_ceil_div(BANK_BYTES, bytes));
    loops = tk_write_loops(a, copy);
    MlirValue others = tk_write_fuse(a, tk_slice_of_loops(loops, 0, loops.count - 1));
    deal_tile(a, others, TK_AT(loops, loops.count - 1), vectors_to_copy(t), t->lanes[0]);
  }
}

// --- The candidates ------------------------------------------------------------------------------

// Each side is long enough for all the threads on both trips, or a few times that.
static void add_tilings(tk_problem *p, tiling t) {
  int64_t threads = t.target->block_threads, copied = vectors_to_copy(&t);
  int64_t least[] = {tk_max(copied * t.lanes[0], threads * t.lanes[1] / BANKS),
                     tk_max(BANKS, threads / copied)};
  for (t.sides[0] = least[0]; t.sides[0] <= 2 * least[0]; t.sides[0] *= 2)
    for (t.sides[1] = least[1]; t.sides[1] <= 4 * least[1]; t.sides[1] *= 2) {
      tk_gpu_block block = block_of(&t);
      bool is_least = t.sides[0] == least[0] && t.sides[1] == least[1];
      bool is_light = t.sides[0] * t.sides[1] * t.read <= t.most_held * threads &&
                      t.sides[0] * t.sides[1] * t.cost <= MOST_UNROLLED * threads;
      if (block.shared_bytes > t.target->sure_shared_bytes || !(is_least || is_light)) continue;
      tiling *kept = TK_NEW(p->a->arena, tiling, 1);
      *kept = t;
      tk_add_candidate(p, (tk_candidate){kept, count_tiling, write_tiling});
    }
}

static int64_t lanes_for(const tk_structure *s, const tk_target *target, int axis, int64_t bytes) {
  int64_t lanes = bytes == 2 || bytes == 4 ? target->vector_bytes / bytes
                  : bytes == 1             ? BANK_BYTES
                                           : 1;
  while (s->axes[axis].extent != TK_DYNAMIC && s->axes[axis].extent % lanes) lanes /= 2;
  return lanes;
}

static void write_best(tk_author *a, tk_plan *plan, const tiling *t, int count) {
  tk_problem *p = tk_open_problem(a, TK_PLANS(plan));
  p->most_variants = 1;
  // An extent that only the call knows is taken to be long. Where it is short, guards skip the rest
  // of a large tile at little cost.
  TK_EACH (shape, p->shapes) {
    int64_t *longer = TK_NEW(a->arena, int64_t, t->last + 1);
    for (int axis = 0; axis <= t->last; axis++) {
      bool is_open = !a->wish && p->s.axes[axis].extent == TK_DYNAMIC;
      longer[axis] = is_open && (axis == t->across || axis == t->last) ? LONG_SIDE : shape[axis];
    }
    TK_AT(p->shapes, shape_at) = longer;
  }
  for (int i = 0; i < count && p->candidates.count == 0; i++) add_tilings(p, t[i]);
  tk_write_best(p);
}

// Where only the call knows whether rows are aligned, those that are not get a kernel of scalars.
bool tk_write_gpu_transposition(tk_author *a, const tk_structure *s) {
  tiling t = {a->target, crossing_axis(s), s->stage.spatial_count - 1,
              s->cost,   .widest = 1,      .lanes = {1, 1}};
  if (t.across < 0 || !a->may_place || s->plan->made_by.ptr || t.last >= TK_MOST_AXES) return false;
  tk_values buffers = turned_buffers(a->arena, &s->stage, t.across);
  if (buffers.count == 0) return false;
  int64_t widest_output = 1;
  TK_EACH (buffer, buffers) {
    t.read += tk_byte_size(tk_element_type(buffer));
    t.widest = tk_max(t.widest, tk_byte_size(tk_element_type(buffer)));
  }
  TK_EACH (output, s->stage.outputs) {
    t.written += tk_byte_size(tk_element_type(output));
    widest_output = tk_max(widest_output, tk_byte_size(tk_element_type(output)));
  }
  t.most_held = TK_IN_FLIGHT * t.read;
  tiling both[] = {t, t};
  both[0].most_held = (int64_t)TK_IN_FLIGHT * a->target->vector_bytes;
  both[0].lanes[0] = lanes_for(s, a->target, t.across, t.widest);
  both[0].lanes[1] = lanes_for(s, a->target, t.last, widest_output);
  bool is_known = tk_extent_product(s, t.across, t.across + 1) != TK_DYNAMIC &&
                  tk_extent_product(s, t.last, t.last + 1) != TK_DYNAMIC;
  if (is_known || both[0].lanes[0] * both[0].lanes[1] == 1) {
    write_best(a, s->plan, both, 2);
    return true;
  }
  tk_axis_set axis = tk_only(s->axes[t.last].extent == TK_DYNAMIC ? t.last : t.across);
  for (int i = 0; i < 2 && tk_is_untouched(&a->record, s->plan) && !s->is_ragged; i++) {
    if (i && !a->target->warp_threads)
      break;  // elsewhere the last kernel has 32-bit indices itself
    tk_plans copies = tk_write_aligned_variant(a, TK_PLANS(s->plan), axis, INT32_MAX);
    write_best(a, TK_AT(copies, 0), both + i, 2 - i);
  }
  write_best(a, s->plan, &t, 1);
  return true;
}
