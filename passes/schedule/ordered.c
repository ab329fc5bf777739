// Generates a scan or a fold. At its outermost ordered loop stands the state, with one cell for
// each iteration of the other loops further in:
//
//   outer loops
//     cells = start;  inner loops { cell = combine(cell, body);  output = cell }
//
// A scan's innermost ordered loop may be a team: the lanes of a vector, or threads. Each member
// keeps its own copy of the state. In a round, the team scans its elements in log2 steps, in each
// of which the upper half of a group takes in the last value of the lower half (Sklansky's scan):
//
//   elements   a   b    c     d
//   pairs      a   ab   c     cd
//   fours      a   ab   abc   abcd      output = state and these;  state = state and abcd
//
// Members past the tail hold an empty tuple. The values go from member to member through cells,
// which a CPU turns into shuffles of registers, or within a warp by tk.shuffle.
#include "passes/schedule/ordered.h"

#include "passes/analysis/values.h"
#include "passes/schedule/cells.h"
#include "passes/schedule/combiner.h"
#include "passes/schedule/warps.h"

typedef struct {
  tk_nest *nest;
  tk_builder *b;
  tk_combiner combiner;
  tk_loops outer;  // around the state
  tk_loops inner;  // the others, but for the team
  tk_loops tile;   // those of `inner` that carry no state
  tk_loop *team;   // or NULL
  int64_t size;    // of the team
  bool meets;      // threads must all reach the same points, so no guard may stand around them
  tk_cells state;
} ordered;

static tk_loops with_team(const ordered *o, tk_loops loops) {
  tk_loops all = {0};
  TK_EACH (loop, loops) TK_PUSH(o->b->arena, all, loop);
  if (o->team) TK_PUSH(o->b->arena, all, o->team);
  return all;
}

static bool is_team(const tk_loop *loop) {
  return tk_carries_state(loop) && loop->kind != TK_SERIAL && loop->kind != TK_UNROLL;
}

// Threads cannot meet inside a vectorized loop, so one that stands around them joins the tile.
static void sort_loops(ordered *o) {
  tk_arena *arena = o->b->arena;
  tk_loops order = o->nest->plan->order;
  tk_loop *lanes = NULL;
  bool is_inside = false;
  TK_EACH (loop, order) {
    if (is_team(loop)) o->team = loop;
    is_inside |= tk_carries_state(loop);
    o->meets |= is_inside && tk_is_thread_kind(loop->kind);
  }
  is_inside = false;
  TK_EACH (loop, order) {
    is_inside |= tk_carries_state(loop);
    if (loop == o->team) continue;
    if (!is_inside)
      TK_PUSH(arena, o->outer, loop);
    else
      TK_PUSH(arena, o->inner, loop);
    if (is_inside && loop->kind == TK_VECTORIZE)
      lanes = loop;
    else if (is_inside && !tk_carries_state(loop))
      TK_PUSH(arena, o->tile, loop);
  }
  if (lanes) TK_PUSH(arena, o->tile, lanes);  // last, so that its cells are adjacent
  if (o->team) tk_is_constant(o->team->extent, &o->size);
}

// --- Cells ---------------------------------------------------------------------------------------

// An i1 is kept as an i32, since it has no vector in memory.
static MlirType stored_type(tk_builder *b, MlirType type) {
  return tk_same_type(type, b->bool_type) ? tk_integer_type(b, 32) : type;
}

static tk_cells allocate_cells(ordered *o, tk_loops loops) {
  tk_types types = {0};
  TK_EACH (type, o->combiner.types) TK_PUSH(o->b->arena, types, stored_type(o->b, type));
  return tk_allocate_cells(o->nest, loops, types, NULL);
}

static tk_values load_cell(ordered *o, tk_cells from, tk_point point) {
  tk_values tuple = tk_load_cell(o->nest, from, point);
  TK_EACH (value, tuple)
    if (!tk_same_type(tk_type(value), TK_AT(o->combiner.types, value_at)))
      TK_AT(tuple, value_at) = arith_cmpi_int(o->b, TK_NE, value, 0);
  return tuple;
}

static void store_cell(ordered *o, tk_values tuple, tk_cells to, tk_point point) {
  tk_values stored = {0};
  TK_EACH (value, tuple) {
    MlirType type = tk_scalar_type(stored_type(o->b, tk_type(value)));
    TK_PUSH(o->b->arena, stored, tk_convert(o->b, "arith.extui", value, type));
  }
  tk_store_cell(o->nest, stored, to, point);
}

// --- Tuples --------------------------------------------------------------------------------------

static tk_values choose(ordered *o, MlirValue condition, tk_values yes, tk_values no) {
  tk_values chosen = {0};
  TK_EACH (value, yes)
    TK_PUSH(o->b->arena, chosen, arith_select(o->b, condition, value, TK_AT(no, value_at)));
  return chosen;
}

// A null condition opens nothing.
static MlirOperation open_branch(ordered *o, MlirValue condition) {
  return condition.ptr ? scf_if(o->b, condition, o->combiner.types) : (MlirOperation){0};
}

static tk_values close_branch(ordered *o, MlirOperation branch, tk_values yes, tk_values no) {
  if (!branch.ptr) return yes;
  scf_yield(o->b, yes);
  scf_else(o->b, branch);
  scf_yield(o->b, no);
  tk_move_after(o->b, branch);
  return tk_results(o->b->arena, branch);
}

// The state before the first element of the point's row, or of its block.
static tk_values starting_state(ordered *o, tk_point from) {
  tk_builder *b = o->b;
  tk_nest *nest = o->nest;
  const tk_plan *plan = nest->plan;
  tk_values start = nest->stage.initial.count ? tk_tuple_of(&o->combiner, nest->stage.initial)
                                              : tk_empty_tuple(&o->combiner);
  if (!nest->stage.onto && !plan->blocks) return start;

  tk_point point = tk_enter_loops(nest, from, (tk_loops){0}, TK_UNGUARDED);
  MlirValue is_inside = tk_inside_tails(nest, point), earlier = {0};
  if (plan->blocks) {
    earlier = index_sub(b, point.index[plan->blocks->id], arith_index(b, 1));
    is_inside = tk_and(b, is_inside, arith_cmpi(b, TK_ULT, earlier, plan->total_count));
  }
  MlirOperation branch = open_branch(o, is_inside);
  tk_values indices = {0};
  for (int axis = 0; axis < nest->stage.spatial_count; axis++)
    TK_PUSH(b->arena, indices,
            axis == plan->ordering.axis ? earlier : tk_axis_value(nest, point, axis));
  tk_values loaded = tk_load_each(b, plan->blocks ? plan->totals : nest->stage.outputs, indices);
  tk_values state =
      plan->blocks ? tk_combine(&o->combiner, start, loaded) : tk_tuple_of(&o->combiner, loaded);
  return close_branch(o, branch, state, start);
}

// A temporary that nothing reads is only a part of the state.
static bool is_wanted(tk_arena *arena, const tk_nest *nest, MlirValue output) {
  if (!tk_is(tk_definer(output), "tk.alloc") || nest->plan->is_pinned) return true;
  tk_ops users = tk_users(arena, output);
  TK_EACH (user, users)
    if (user.ptr != nest->stage.op.ptr && !tk_is(user, "tk.dim")) return true;
  return false;
}

static void write_outputs(ordered *o, tk_point point, tk_values tuple) {
  tk_nest wanted = *o->nest;
  tk_values elements = {0};
  wanted.stage.outputs = TK_NO_VALUES;
  TK_EACH (output, o->nest->stage.outputs) {
    if (!is_wanted(o->b->arena, o->nest, output)) continue;
    MlirType type = tk_scalar_type(tk_type(output));
    TK_PUSH(o->b->arena, elements, tk_convert(o->b, "arith.truncf", TK_AT(tuple, output_at), type));
    TK_PUSH(o->b->arena, wanted.stage.outputs, output);
  }
  tk_store_results(&wanted, elements, tk_output_indices(o->nest, point));
}

// The same, where the point may lie past a tail.
static void write_if_inside(ordered *o, tk_point point, tk_values tuple) {
  tk_cursor start = o->b->at;
  write_outputs(o, tk_enter_loops(o->nest, point, (tk_loops){0}, TK_SPATIAL_GUARDS), tuple);
  o->b->at = start;
}

// --- One element at a time -----------------------------------------------------------------------

static void take_step(ordered *o, tk_point point) {
  tk_order order = o->nest->plan->ordering;
  tk_values yielded = tk_emit_body(o->nest, point, (MlirOperation){0});
  MlirValue presence = tk_take_presence(&o->nest->stage, &yielded);
  tk_values before = load_cell(o, o->state, point);
  MlirOperation branch = open_branch(o, presence);
  tk_values after = close_branch(o, branch, tk_advance(&o->combiner, before, yielded), before);
  store_cell(o, after, o->state, point);
  if (order.keeps_all) write_outputs(o, point, order.is_exclusive ? before : after);
}

// --- A round of a team ---------------------------------------------------------------------------

static tk_values own_element(ordered *o, tk_point member) {
  tk_point point = tk_enter_loops(o->nest, member, (tk_loops){0}, TK_UNGUARDED);
  tk_values empty = tk_empty_tuple(&o->combiner);
  MlirOperation branch = open_branch(o, tk_inside_tails(o->nest, point));
  tk_values yielded = tk_emit_body(o->nest, point, (MlirOperation){0});
  return close_branch(o, branch, tk_yielded_tuple(&o->combiner, yielded), empty);
}

// The member whose value this one takes in, in the step for groups of 2 * `half`, if it `takes`.
static MlirValue source_in_step(tk_builder *b, MlirValue member, int64_t half, MlirValue *takes) {
  MlirValue group = arith_index(b, 2 * half), halves = index_div(b, member, arith_index(b, half));
  *takes = arith_cmpi_int(b, TK_EQ, index_rem(b, halves, arith_index(b, 2)), 1);
  MlirValue first = index_mul(b, index_div(b, member, group), group);
  return index_add(b, first, arith_index(b, half - 1));
}

// `scanned` is the round's scan up to this member, or for an exclusive scan up to the one before.
static void end_round(ordered *o, tk_point member, tk_values scanned, tk_values total) {
  tk_order order = o->nest->plan->ordering;
  tk_values before = load_cell(o, o->state, member);
  store_cell(o, tk_combine(&o->combiner, before, total), o->state, member);
  if (!order.keeps_all) return;
  tk_values result = tk_combine(&o->combiner, before, scanned);
  if (order.is_exclusive)
    result = choose(o, arith_cmpi_int(o->b, TK_EQ, member.index[o->team->id], 0), before, result);
  write_if_inside(o, member, result);
}

static MlirValue member_before(ordered *o, MlirValue member) {
  MlirValue ahead = index_add(o->b, member, arith_index(o->b, o->size - 1));
  return index_rem(o->b, ahead, o->team->extent);
}

static tk_values load_of_member(ordered *o, tk_cells from, tk_point point, MlirValue member) {
  tk_point other = tk_start_point(o->nest);
  TK_EACH (loop, from.loops) other.index[loop->id] = point.index[loop->id];
  other.index[o->team->id] = member;
  return load_cell(o, from, other);
}

// Each step is a loop of its own, from one set of cells to the other.
static void scan_through_cells(ordered *o, tk_point from) {
  tk_builder *b = o->b;
  tk_loops team = with_team(o, (tk_loops){0});
  tk_cells values = allocate_cells(o, team), next = allocate_cells(o, team);
  tk_cursor start = b->at;
  tk_point member = tk_enter_loops(o->nest, from, team, TK_UNGUARDED);
  store_cell(o, own_element(o, member), values, member);
  for (int64_t half = 1; half < o->size; half *= 2) {
    b->at = start;
    member = tk_enter_loops(o->nest, from, team, TK_UNGUARDED);
    MlirValue takes, source = source_in_step(b, member.index[o->team->id], half, &takes);
    if (o->size % (2 * half)) source = index_rem(b, source, o->team->extent);
    tk_values own = load_cell(o, values, member);
    tk_values both = tk_combine(&o->combiner, load_of_member(o, values, member, source), own);
    store_cell(o, choose(o, takes, both, own), next, member);
    tk_cells done = values;
    values = next, next = done;
  }
  b->at = start;
  member = tk_enter_loops(o->nest, from, team, TK_UNGUARDED);
  MlirValue source = member.index[o->team->id];
  if (o->nest->plan->ordering.is_exclusive) source = member_before(o, source);
  tk_values scanned = load_of_member(o, values, member, source);
  end_round(o, member, scanned, load_of_member(o, values, member, arith_index(b, o->size - 1)));
}

static tk_values shuffle(ordered *o, tk_values tuple, MlirValue member) {
  tk_builder *b = o->b;
  MlirValue lane = tk_convert(b, "arith.index_cast", member, tk_integer_type(b, 32));
  tk_attributes how = TK_ATTRIBUTES({"mode", tk_string_attr(b->context, "idx")},
                                    {"width", tk_i64_attr(b->context, o->size)});
  tk_values other = {0};
  TK_EACH (part, tuple)
    TK_PUSH(b->arena, other,
            TK_VALUE(b, tk_type(part), "tk.shuffle", TK_VALUES(part, lane), .attributes = how));
  return other;
}

static void scan_by_shuffles(ordered *o, tk_point member) {
  MlirValue index = member.index[o->team->id];
  tk_values own = own_element(o, member);
  for (int64_t half = 1; half < o->size; half *= 2) {
    MlirValue takes, source = source_in_step(o->b, index, half, &takes);
    own = choose(o, takes, tk_combine(&o->combiner, shuffle(o, own, source), own), own);
  }
  tk_values total = shuffle(o, own, arith_index(o->b, o->size - 1));
  if (o->nest->plan->ordering.is_exclusive) own = shuffle(o, own, member_before(o, index));
  end_round(o, member, own, total);
}

// The team's loop then stands outside the others, where a stage placed at them cannot follow.
static bool is_one_warp(const ordered *o) {
  int64_t extent;
  tk_touches touches = tk_touches_in(o->b->arena, o->nest->stage.op);
  TK_EACH (touch, touches)  // all members would read what one of them writes
    if (touch.reads && !o->nest->plan->ordering.keeps_all &&
        tk_position(o->nest->stage.outputs, touch.memref) >= 0)
      return false;
  TK_EACH (loop, o->tile)
    if ((loop->kind != TK_SERIAL && loop->kind != TK_UNROLL) ||
        !tk_is_constant(loop->extent, &extent))
      return false;
  TK_EACH (guest, o->nest->plan->guests)
    if (tk_loop_position(o->inner, guest->at) >= 0) return false;
  return o->team && o->size > 1 && tk_shuffling_width(o->nest, o->team) == o->size;
}

// --- The nest ------------------------------------------------------------------------------------

static bool has_flags(const ordered *o) {
  const tk_nest *nest = o->nest;
  return nest->stage.combiner.ptr && (o->team || nest->plan->blocks || !nest->stage.initial.count);
}

void tk_generate_ordered(tk_nest *nest) {
  tk_builder *b = nest->b;
  ordered o = {nest, b};
  sort_loops(&o);
  o.combiner = tk_combiner_of(b, &nest->stage, has_flags(&o), 32);
  bool shuffles = is_one_warp(&o);

  tk_point from =
      tk_enter_loops(nest, tk_start_point(nest), shuffles ? with_team(&o, o.outer) : o.outer,
                     o.meets ? TK_UNGUARDED : TK_SPATIAL_GUARDS);
  o.state = allocate_cells(&o, shuffles ? o.tile : with_team(&o, o.tile));
  tk_cursor start = b->at;
  tk_point point = tk_enter_loops(nest, from, o.state.loops, TK_UNGUARDED);
  store_cell(&o, starting_state(&o, point), o.state, point);

  b->at = start;
  point = tk_enter_loops(nest, from, o.inner, o.team && o.meets ? TK_UNGUARDED : TK_GUARDED);
  if (!o.team)
    take_step(&o, point);
  else if (shuffles)
    scan_by_shuffles(&o, point);
  else
    scan_through_cells(&o, point);
  if (nest->plan->ordering.keeps_all) return;

  b->at = start;
  point = tk_enter_loops(nest, from, o.state.loops, TK_UNGUARDED);
  if (o.team) scf_if(b, arith_cmpi_int(b, TK_EQ, point.index[o.team->id], 0), (tk_types){0});
  write_if_inside(&o, point, load_cell(&o, o.state, point));
}
