// The GPU's rule for softmax and normalizations: stages that take the same rows in turn are one
// kernel. A block copies its rows to shared storage if they fit, and so reads them once.
#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/auto/gpu_rules.h"
#include "passes/auto/neighbours.h"

enum {
  WARP_BYTES = 4 << 10,    // of a row that a warp takes alone
  BLOCK_BYTES = 16 << 10,  // of one that leaves a core room for all the blocks that it can run
  RESULT_BYTES = 1 << 10,  // beside the rows, for their results
  WARPS = 4,               // in a block, where each has a row
  LARGE_BLOCK = 512,
  MOST_REPEATED = 64,  // the cost of an elementwise stage that its readers compute again
};

// The stages' first `row_axes` axes are the same, and pick a row. Their others run along it.
typedef struct {
  tk_plans stages;
  int row_axes;
  int64_t lanes;
  tk_values inputs;      // whose rows several of them read
  int64_t column_bytes;  // of those together
} group;

// --- Finding a group -----------------------------------------------------------------------------

static bool is_free(const tk_plan *plan) { return plan->op.ptr && !plan->scheduled && !plan->at; }

// Whether the load's first indices are the stage's first axes.
static bool follows_axes(const tk_stage *stage, MlirOperation load, int count) {
  for (int axis = 0; axis < count; axis++)
    if (!tk_same(tk_operand(load, 1 + axis), tk_axis_index(stage, axis))) return false;
  return true;
}

static bool is_read_by_rows(tk_author *a, const group *g, const tk_stage *stage) {
  bool is_read = false;
  TK_EACH (output, stage->outputs) {
    if (!tk_is_own_temporary(a->arena, output, stage->op)) return false;
    tk_ops users = tk_users(a->arena, output);
    TK_EACH (user, users) {
      bool follows = user.ptr == stage->op.ptr || tk_is(user, "tk.dim");
      TK_EACH (reader, g->stages) {
        tk_stage own = tk_stage_of(a->arena, reader->op);
        follows |= tk_contains(own.op, user) && tk_is(user, "memref.load") &&
                   follows_axes(&own, user, g->row_axes);
      }
      if (!follows) return false;
      is_read |= tk_is(user, "memref.load");
    }
  }
  return is_read;
}

static bool reduces_rows(tk_author *a, const tk_structure *s, int row_axes) {
  tk_contraction c;
  return s->stage.spatial_count == row_axes && tk_row_axis(s) == s->stage.axis_count - 1 &&
         !tk_is_contraction(a->arena, s, &c);
}

static bool can_join(tk_author *a, const group *g, tk_plan *plan) {
  tk_structure s = tk_structure_of(a->arena, a->target, plan);
  if (s.stage.onto || s.stage.spatial_count < g->row_axes || s.stage.axis_count >= TK_MOST_AXES)
    return false;
  if (tk_reduces(&s) ? !reduces_rows(a, &s, g->row_axes) : s.cost > MOST_REPEATED) return false;
  tk_touches touches = tk_touches_in(a->arena, plan->op);
  tk_values results = tk_stage_of(a->arena, TK_AT(g->stages, g->stages.count - 1)->op).outputs;
  TK_EACH (touch, touches)
    TK_EACH (result, results)
      if (tk_same(tk_root_buffer(touch.memref), tk_root_buffer(result)) &&
          !(tk_is(touch.op, "memref.load") && tk_same(touch.memref, result) &&
            follows_axes(&s.stage, touch.op, g->row_axes)))
        return false;
  return is_read_by_rows(a, g, &s.stage);
}

// The last stage, and as many before it as can join it. The nearest reduction says what a row is.
static group group_ending_at(tk_author *a, tk_plans plans, int last) {
  group g = {{plans.items + last, 1, 0}};
  int earliest = last < TK_MOST_STAGES_TOGETHER ? 0 : last + 1 - TK_MOST_STAGES_TOGETHER;
  for (int i = last - 1; i >= earliest && !g.row_axes && is_free(TK_AT(plans, i)); i--)
    if (tk_has(TK_AT(plans, i)->op, "extents"))
      g.row_axes = tk_stage_of(a->arena, TK_AT(plans, i)->op).spatial_count;
  tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(plans, last));
  if (!g.row_axes || s.stage.axis_count <= g.row_axes || s.stage.axis_count >= TK_MOST_AXES ||
      (tk_reduces(&s) && !reduces_rows(a, &s, g.row_axes)))
    return (group){0};
  int reductions = 0;
  for (int i = last - 1; i >= earliest && is_free(TK_AT(plans, i)); i--) {
    if (!tk_are_neighbours(TK_AT(plans, i), TK_AT(plans, i + 1)) ||
        !can_join(a, &g, TK_AT(plans, i)))
      break;
    g.stages = (tk_plans){plans.items + i, last - i + 1, 0};
    reductions += tk_has(TK_AT(plans, i)->op, "extents");
  }
  return reductions ? g : (group){0};
}

// What is left are the reductions, the arithmetic on their results, and the last stage.
static void inline_whole_rows(tk_author *a, group *g) {
  tk_plans left = {0};
  TK_EACH (plan, g->stages) {
    tk_stage stage = tk_stage_of(a->arena, plan->op);
    if (plan_at == g->stages.count - 1 || stage.spatial_count == g->row_axes ||
        !tk_try_inline(a, plan))
      TK_PUSH(a->arena, left, plan);
  }
  g->stages = left;
}

// How many of the stages load the buffer; 0 if one does so anywhere but at its own position.
static int count_readers(tk_arena *arena, const group *g, MlirValue buffer) {
  int readers = 0;
  TK_EACH (plan, g->stages) {
    tk_stage stage = tk_stage_of(arena, plan->op);
    tk_ops loads = tk_collect(arena, plan->op, "memref.load");
    bool reads = false;
    TK_EACH (load, loads) {
      if (!tk_same(tk_operand(load, 0), buffer)) continue;
      if (tk_rank(buffer) != stage.axis_count || !follows_axes(&stage, load, stage.axis_count))
        return 0;
      for (int axis = g->row_axes; axis < stage.axis_count; axis++)
        if (!tk_same_extent(tk_extent_of(arena, buffer, axis),
                            tk_extent_of_axis(arena, &stage, axis)))
          return 0;
      reads = true;
    }
    readers += reads;
  }
  return readers;
}

// The first stage must read them, since its loop is the one that a variant tests.
static void find_inputs(tk_author *a, group *g) {
  g->lanes = TK_MAX_LANES;
  TK_EACH (plan, g->stages) {
    tk_structure s = tk_structure_of(a->arena, a->target, plan);
    if (s.stage.axis_count > g->row_axes)
      g->lanes = tk_min(g->lanes, tk_lanes_along(a, &s, s.stage.axis_count - 1));
  }
  tk_ops loads = tk_collect(a->arena, TK_AT(g->stages, 0)->op, "memref.load");
  TK_EACH (load, loads) {
    MlirValue buffer = tk_operand(load, 0);
    if (tk_rank(buffer) <= g->row_axes || tk_position(g->inputs, buffer) >= 0 ||
        count_readers(a->arena, g, buffer) < 2)
      continue;
    TK_PUSH(a->arena, g->inputs, buffer);
    g->column_bytes += tk_byte_size(tk_element_type(buffer));
  }
}

// --- Scheduling it -------------------------------------------------------------------------------

typedef struct {
  int64_t rows, threads;  // in a block, and for each row
  int64_t longest;        // row that it has room for; 0 if it copies none
} shape;

// Returns the loop over the groups of rows that a block takes.
static MlirValue deal_rows(tk_author *a, const group *g, const tk_plan *plan, shape block,
                           int64_t steps) {
  tk_values loops = tk_write_loops(a, plan), rows = tk_slice_of_loops(loops, 0, g->row_axes);
  if (block.rows > 1) {
    tk_halves down = tk_write_split(a, TK_AT(rows, rows.count - 1), block.rows);
    tk_write_kind(a, down.inner, TK_THREAD_Y);
    TK_AT(rows, rows.count - 1) = down.outer;
  }
  MlirValue row = tk_write_fuse(a, tk_slice_of_loops(loops, rows.count, loops.count));
  tk_write_deal(a, row, steps, block.threads, g->lanes);
  return plan->at ? (MlirValue){0} : tk_write_fuse(a, rows);
}

// For a stage with one element for each row. Spread over all of the block's threads, as it would be
// by default, it would seem to read that many rows, and the stages before it would compute them.
static void deal_results(tk_author *a, const tk_plan *plan, shape block) {
  tk_values loops = tk_write_loops(a, plan);
  tk_halves down = tk_write_split(a, TK_AT(loops, loops.count - 1), block.rows);
  tk_write_kind(a, down.inner, TK_THREAD_Y);
}

static void write_kernel(tk_author *a, const group *g, tk_plans stages, shape block) {
  MlirValue blocks = deal_rows(a, g, TK_AT(stages, stages.count - 1), block, 1);
  tk_write_kind(a, blocks, TK_BLOCK_X);
  for (int i = 0; i < stages.count - 1; i++) {
    tk_plan *plan = TK_AT(stages, i);
    tk_write_compute_at(a, plan, blocks);
    tk_structure s = tk_structure_of(a->arena, a->target, plan);
    if (tk_reduces(&s) || s.stage.spatial_count > g->row_axes)
      deal_rows(a, g, plan, block, block.longest ? 1 : tk_steps_for(&s, g->lanes));
    else
      deal_results(a, plan, block);
  }
  TK_EACH (input, g->inputs) {
    tk_plan *copy = block.longest ? tk_try_shared_copy(a, stages, input, blocks) : NULL;
    if (copy) deal_rows(a, g, copy, block, TK_IN_FLIGHT);
  }
}

static shape shape_for(const group *g, int64_t rows, int64_t threads, int64_t bytes) {
  int64_t round = threads * g->lanes;
  return (shape){rows, threads, bytes / tk_max(g->column_bytes, 1) / round * round};
}

// Each length of row that is known only at the call costs a variant, so there are few.
static void write_group(tk_author *a, group *g) {
  const tk_target *target = a->target;
  int64_t room = target->sure_shared_bytes - RESULT_BYTES;
  int64_t large = target->warp_threads ? LARGE_BLOCK : target->block_threads;
  tk_structure first = tk_structure_of(a->arena, target, TK_AT(g->stages, 0));
  int64_t length = tk_extent_product(&first, g->row_axes, first.stage.axis_count);
  int64_t warps = (int64_t)WARPS * WARP_BYTES <= room ? WARPS : WARPS / 2;
  const shape shapes[] = {
      shape_for(g, warps, tk_warp_of(target), WARP_BYTES),
      shape_for(g, 1, target->block_threads, tk_min(BLOCK_BYTES, room)),
      shape_for(g, 1, large, room >= INT64_C(2) * BLOCK_BYTES ? room : 0),
  };
  bool may_vary = length == TK_DYNAMIC && first.stage.axis_count == g->row_axes + 1;
  for (int i = 0; i < TK_COUNT(shapes) && g->inputs.count; i++) {
    shape block = shapes[i];
    if (block.longest && tk_is_shorter(length, block.longest + 1)) {
      write_kernel(a, g, g->stages, block);
      return;
    }
    if (block.longest && may_vary)
      write_kernel(a, g, tk_write_variant(a, g->stages, tk_only(g->row_axes), block.longest + 1),
                   block);
  }
  if (tk_is_shorter(length, target->block_threads * g->lanes))
    write_kernel(a, g, g->stages, (shape){warps, tk_warp_of(target), 0});
  else
    write_kernel(a, g, g->stages, (shape){1, may_vary ? large : target->block_threads, 0});
}

void tk_write_gpu_rows(tk_author *a) {
  tk_plans plans = tk_standing_plans(a);
  for (int last = plans.count - 1; last > 0; last--) {
    group g = is_free(TK_AT(plans, last)) ? group_ending_at(a, plans, last) : (group){0};
    if (g.stages.count == 0) continue;
    a->writer.loc = tk_loc(TK_AT(plans, last)->op);
    inline_whole_rows(a, &g);
    find_inputs(a, &g);
    write_group(a, &g);
  }
}
