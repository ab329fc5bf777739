// The storage of the running results. Each has two slots, which the blocks take in turn, and the
// last block takes slot 0. No block overwrites what it reads, so a row may be computed twice.
// The storage belongs to the rows of one task. Stages that run after the whole nest get a copy.
#include "passes/analysis/extent.h"
#include "passes/schedule/following.h"
#include "passes/schedule/online/online.h"
#include "passes/schedule/regions.h"

#include <assert.h>

bool tk_is_carried(const tk_plan *plan, MlirValue buffer) {
  if (!plan->online) return false;
  TK_EACH (c, plan->online->carried)
    if (tk_same(c.now, buffer)) return true;
  return false;
}

// --- Checks --------------------------------------------------------------------------------------

static bool check_reader(tk_record *record, const tk_online *online, MlirOperation load) {
  const tk_plan *reader =
      tk_map_get(&record->by_name, tk_string_of(tk_enclosing(load, "tk.compute"), "name"));
  const tk_plan *root = reader, *host = online->host;
  bool is_right = true;
  for (; root->at; root = root->at->plan) is_right &= root->consumes;
  if (root != host)
    is_right =
        !reader->at || mlirOperationIsBeforeInBlock(
                           host->op, tk_ancestor_in(mlirOperationGetBlock(host->op), root->op));
  tk_stage stage = tk_stage_of(record->builder->arena, reader->op);
  TK_EACH (axis, online->rows) {
    if (root != host || !is_right) break;
    int own = tk_axis_in_step(reader, host, (int)axis);
    is_right = own >= 0 && own == tk_axis_number(&stage, tk_operand(load, 1 + axis_at));
  }
  return is_right || tk_error_with_note(reader->placed_by, load, "it reads here",
                                        "\"%s\" would read rows that \"%s\" may not have finished",
                                        reader->name, host->name);
}

bool tk_check_online_readers(tk_record *record, const tk_online *online) {
  TK_EACH (plan, online->updates)
    if (plan->flush || plan->layout.ptr)
      return tk_error(plan->flush ? plan->flush->made_by : plan->layout,
                      "\"%s\" lasts from block to block, so it can have no write cache or layout",
                      plan->name);
  TK_EACH (plan, record->plans) {
    const tk_plan *root = plan;
    while (root->at) root = root->at->plan;
    if (plan->online == online && root != online->host)
      return tk_error(plan->placed_by, "\"%s\" must run for each block of keys", plan->name);
  }
  TK_EACH (c, online->carried) {
    tk_ops loads = tk_accesses_of(record->builder->arena, c.after);
    TK_EACH (load, loads)
      if (!check_reader(record, online, load)) return false;
  }
  return true;
}

static bool check_loops(const tk_nest *nest) {
  const tk_online *online = nest->plan->online;
  int blocks = tk_loop_position(nest->plan->order, online->blocks);
  TK_EACH (loop, nest->plan->order) {
    const char *problem = NULL;
    if (loop_at < blocks && (loop->reduces || loop->kind == TK_VECTORIZE))
      problem = "can stand in no other reduction loop, and in no lanes";
    else if (loop_at > blocks && online->part && tk_axes_of_loop(loop) & tk_only(0) &&
             !tk_is_constant_equal(loop->extent, 1))
      problem = "must stand inside the loop over the parts";
    else if (loop->reduces && loop_at > blocks &&
             (tk_is_thread_kind(loop->kind) ||
              tk_map_get(&nest->record->passes, loop->computing.ptr)))
      problem = "can hold no reduction loop that has threads or a write cache";
    if (problem)
      return tk_error(online->directive, "the loop over the blocks of \"%s\" %s", nest->plan->name,
                      problem);
  }
  TK_EACH (plan, nest->record->plans)
    if (plan->online == online && plan != online->host &&
        !tk_contains(online->blocks->computing, plan->site))
      return tk_error(plan->placed_by, "\"%s\" must run for each block of keys", plan->name);
  return true;
}

// --- The copy for later stages -------------------------------------------------------------------

static bool may_lack_columns(const tk_online *online, const tk_loop *loop) {
  TK_EACH (r, loop->plan->relations)
    if (r.kind == TK_FUSE && r.whole == loop)
      return may_lack_columns(online, r.outer) || may_lack_columns(online, r.inner);
  return tk_axes_of_loop(loop) & ~tk_set_of_rows(online) && tk_range_of(loop->extent).low < 1;
}

// A row has its results even if the host has none in it, so no loop around them may be empty.
static bool check_rows_run(const tk_nest *nest) {
  const tk_online *online = nest->plan->online;
  tk_axis_set rows = tk_set_of_rows(online);
  TK_EACH (loop, nest->plan->order) {
    tk_axis_set axes = loop->reduces ? 0 : tk_axes_of_loop(loop);
    bool is_around = axes & rows;
    TK_EACH (plan, online->updates) is_around |= tk_contains(loop->computing, plan->site);
    if (axes && is_around && may_lack_columns(online, loop))
      return tk_error(online->directive,
                      "later stages read the running results of \"%s\", so its other spatial loops "
                      "must be split by constants, or stand further in",
                      nest->plan->name);
  }
  return true;
}

// The host's first element in each row does it.
static void copy_out(tk_nest *nest, tk_values results, tk_ops *reads) {
  tk_builder *b = nest->b;
  const tk_online *online = nest->plan->online;
  tk_axis_set rows = tk_set_of_rows(online);
  tk_move_after(b, online->blocks->computing);
  tk_point point = tk_enter_loops(nest, online->around, (tk_loops){0}, TK_UNGUARDED);
  tk_loops inner = {0};
  TK_EACH (loop, nest->plan->loops) point.guarded[loop->id] |= !(tk_axes_of_loop(loop) & rows);
  TK_EACH (loop, nest->plan->order) {
    if (loop->reduces || point.opened[loop->id].ptr) continue;
    if (tk_axes_of_loop(loop) & rows)
      TK_PUSH(b->arena, inner, loop);
    else
      point.index[loop->id] = arith_index(b, 0);
  }
  point = tk_enter_loops(nest, point, inner, TK_SPATIAL_GUARDS);
  tk_values row = {0};
  for (int axis = 0; axis < nest->stage.spatial_count; axis++) {
    MlirValue index = tk_axis_value(nest, point, axis);
    if (rows & tk_only(axis))
      TK_PUSH(b->arena, row, index);
    else if (!tk_is_constant_equal(index, 0))
      scf_if(b, arith_cmpi_int(b, TK_EQ, index, 0), (tk_types){0});
  }
  tk_values values = tk_load_each(b, results, row);
  TK_EACH (value, values) TK_PUSH(b->arena, *reads, tk_definer(value));
  tk_store_each(b, values, results, row);
}

// --- The slots -----------------------------------------------------------------------------------

// The host's innermost loop around the blocks and all that reads their results; or null.
static MlirOperation find_home(tk_nest *nest, tk_ops reads) {
  const tk_online *online = nest->plan->online;
  int at = tk_loop_position(nest->plan->order, online->blocks) - 1;
  TK_EACH (read, reads)
    while (at >= 0 && !tk_contains(TK_AT(nest->plan->order, at)->computing, read)) at--;
  return at < 0 ? (MlirOperation){0} : TK_AT(nest->plan->order, at)->computing;
}

static bool check_sole_writers(const tk_online *online, MlirOperation home) {
  TK_EACH (plan, online->updates)
    for (MlirOperation op = plan->site; op.ptr != home.ptr && op.ptr; op = tk_parent(op))
      if (tk_is_unordered_loop(op))
        return tk_error(
            plan->placed_by,
            "\"%s\" lasts from block to block, so it cannot stand in a %s loop that its "
            "blocks or its readers stand outside",
            plan->name, tk_kind_name(tk_kind(op)));
  return true;
}

static void move_to_slot(tk_builder *b, MlirOperation access, MlirValue slots, MlirValue slot,
                         const tk_interval *box) {
  tk_move_before(b, access);
  tk_values indices = tk_operands(b->arena, access, tk_access_of(access).first_index);
  TK_EACH (index, indices)
    TK_AT(indices, index_at) =
        tk_emit_linear(b, tk_linear_add(b->arena, tk_linear_of(b->arena, index), -1,
                                        tk_linear_of(b->arena, box[index_at].origin)));
  tk_redirect(b, access, slots, tk_join(b, TK_VALUES(slot), indices));
}

static void store_result(tk_nest *nest, tk_carried c, MlirOperation home, tk_ops reads) {
  tk_builder *b = nest->b;
  MlirOperation blocks = nest->plan->online->blocks->computing;
  tk_ops nows = tk_accesses_of(b->arena, c.now), befores = tk_accesses_of(b->arena, c.before);
  tk_interval *box = TK_NEW(b->arena, tk_interval, tk_rank(c.now));
  tk_move_to_start(b, home.ptr ? tk_body(home) : tk_defining_block(c.now));
  if (!home.ptr) tk_move_after_value(b, c.now);
  if (home.ptr) tk_box_touched(b, c.now, nows, home, box);
  tk_values extents = tk_join(b, TK_VALUES(arith_index(b, 2)), tk_emit_extents(b, c.now));
  for (int d = 0; d < tk_rank(c.now); d++) {
    if (home.ptr) TK_AT(extents, d + 1) = box[d].extent;
    if (!home.ptr) box[d].origin = arith_index(b, 0);
  }
  MlirValue slots = tk_alloc(b, NULL, tk_element_type(c.now), extents), zero = arith_index(b, 0);

  tk_move_to_start(b, tk_body(blocks));
  MlirValue left = index_sub(b, tk_loop_extent(b, blocks), tk_loop_index(blocks));
  MlirValue last = tk_binary_int(b, "arith.andi", left, 1);
  MlirValue next = tk_binary_int(b, "arith.xori", last, 1);
  MlirValue is_later = arith_cmpi_int(b, TK_SGT, tk_loop_index(blocks), 0);
  TK_EACH (access, nows) move_to_slot(b, access, slots, next, box);
  TK_EACH (read, reads)
    if (tk_same(tk_operand(read, 0), c.after)) move_to_slot(b, read, slots, zero, box);
  TK_EACH (read, befores) {
    assert(tk_contains(blocks, read));  // only the updates read it, and no directive can copy it
    move_to_slot(b, read, slots, last, box);
    MlirOperation branch = scf_guard(b, read, is_later);
    mlirOperationSetOperand(mlirBlockGetTerminator(tk_block(branch, 1)), 0, c.identity);
  }
}

bool tk_store_running_results(tk_nest *nest) {
  tk_builder *b = nest->b;
  tk_online *online = nest->plan->online;
  if (!check_loops(nest)) return false;
  if (online->few.ptr) tk_move_to_start(b, tk_body(online->few));
  TK_EACH (op, online->opening_of_few) tk_take(b, op);
  TK_EACH (demand, online->demands) tk_erase(b, demand);
  if (online->limits.stage.ptr) tk_erase(b, online->limits.stage);
  tk_values wanted = {0};
  tk_ops reads = {0};
  TK_EACH (c, online->carried) {
    tk_ops loads = tk_accesses_of(b->arena, c.after);
    TK_EACH (load, loads)
      if (!tk_enclosing(load, "tk.compute").ptr)
        TK_PUSH(b->arena, reads, load);
      else if (tk_position(wanted, c.after) < 0)
        TK_PUSH(b->arena, wanted, c.after);
  }
  if (wanted.count) {
    if (!check_rows_run(nest)) return false;
    copy_out(nest, wanted, &reads);
  }
  MlirOperation home = find_home(nest, reads);
  if (!check_sole_writers(online, home)) return false;
  TK_EACH (c, online->carried) store_result(nest, c, home, reads);
  return true;
}
