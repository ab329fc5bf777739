// Changes a stage's loops: their order, their number and their kinds.
#include "passes/auto/tune/draft.h"

enum { MAX_UNROLLED = 32 };

static bool repeats(const tk_draft *d, const tk_loop *loop) {
  int64_t trips = tk_trips_in_call(d, loop);
  return trips == TK_DYNAMIC || trips > 1;
}

// One that repeats, of any stage; or NULL.
static tk_loop *pick_loop(tk_draft *d) {
  tk_loops loops = {0};
  TK_EACH (plan, d->plans)
    TK_EACH (loop, plan->order)
      if (repeats(d, loop)) TK_PUSH(d->arena, loops, loop);
  return loops.count ? TK_PICK(d, loops) : NULL;
}

static bool arranges(const tk_draft *d, MlirOperation op, const tk_plan *plan) {
  if (tk_is(op, "tk.loops")) return tk_equal(tk_string_of(op, "stage"), plan->name);
  return (tk_is(op, "tk.split") || tk_is(op, "tk.fuse") || tk_is(op, "tk.reorder")) &&
         tk_loop_of(d, tk_operand(op, 0))->plan == plan;
}

// Gives the handles in their order, and moves the cursor to where the stage's loops are final.
static tk_values open_stage(tk_draft *d, const tk_plan *plan, MlirOperation *last) {
  tk_values handles = {0};
  TK_EACH (loop, plan->order) TK_PUSH(d->arena, handles, tk_handle_of(d, loop));
  TK_EACH_OP (op, tk_body(d->schedule))
    if (arranges(d, op, plan)) *last = op;
  tk_move_after(&d->writer, *last);
  return handles;
}

// An order of all the loops makes the one just before it idle.
static void write_order(tk_draft *d, tk_values handles, MlirOperation last) {
  tk_write_directive(d, (tk_op){"tk.reorder", handles}, 0);
  if (tk_is(last, "tk.reorder")) tk_erase(&d->writer, last);
}

static void move(tk_values handles, int from, int to) {
  MlirValue moved = TK_AT(handles, from);
  for (int step = from < to ? 1 : -1; from != to; from += step)
    TK_AT(handles, from) = TK_AT(handles, from + step);
  TK_AT(handles, to) = moved;
}

bool tk_move_loop(tk_draft *d) {
  const tk_loop *loop = pick_loop(d);
  if (!loop) return false;
  tk_loops order = loop->plan->order;
  int from = tk_loop_position(order, loop), distance = tk_one_in(d, 3) ? 2 : 1;
  int to = tk_one_in(d, 2) ? from + distance : from - distance;
  if (to < 0 || to >= order.count || !repeats(d, TK_AT(order, to))) return false;
  // Blocks are outermost wherever they are written.
  if (tk_is_block_kind(loop->kind) != tk_is_block_kind(TK_AT(order, to)->kind)) return false;
  MlirOperation last = {0};
  tk_values handles = open_stage(d, loop->plan, &last);
  move(handles, from, to);
  write_order(d, handles, last);
  return true;
}

static void write_kind(tk_draft *d, MlirValue handle, tk_loop_kind kind) {
  const char *name = tk_format(d->arena, "tk.%s", tk_kind_name(kind));
  tk_write_directive(d, (tk_op){name, TK_VALUES(handle)}, 0);
}

static bool has_kind(const tk_plan *plan, tk_loop_kind kind) {
  TK_EACH (loop, plan->order)
    if (loop->kind == kind) return true;
  return false;
}

// The outer part takes over the loop's kind and placements, which must now follow the split.
static void hand_over(tk_draft *d, const tk_loop *loop, MlirOperation split) {
  bool is_earlier = true;
  tk_ops directives = tk_collect(d->arena, d->schedule, NULL);
  TK_EACH (op, directives) {
    is_earlier &= op.ptr != split.ptr;
    if (op.ptr == split.ptr || tk_is(op, "tk.reorder") || tk_is(op, "tk.variant")) continue;
    for (int i = 0; i < tk_operand_count(op); i++) {
      if (tk_loop_of(d, tk_operand(op, i)) != loop) continue;
      if (is_earlier) tk_take(&d->writer, op);
      mlirOperationSetOperand(op, i, tk_result(split, 0));
    }
  }
}

// Splits off a few steps to unroll or vectorize, or a block for the cache, and may sink that part.
bool tk_tile_loop(tk_draft *d) {
  static const tk_loop_kind kinds[] = {TK_UNROLL, TK_UNROLL, TK_VECTORIZE, TK_SERIAL};
  const tk_loop *loop = pick_loop(d);
  if (!loop || loop->kind == TK_VECTORIZE || loop->kind == TK_UNROLL) return false;
  const tk_plan *plan = loop->plan;
  tk_loop_kind kind = kinds[tk_draw(d->random, TK_COUNT(kinds))];
  bool is_vectorized = has_kind(plan, TK_VECTORIZE);
  int64_t least = kind == TK_UNROLL      ? 2
                  : kind == TK_VECTORIZE ? d->record.target->vector_bytes / 4
                                         : 8;
  int64_t factor = least << tk_draw(d->random, kind == TK_SERIAL ? 6 : 3);
  int64_t trips = tk_trips_in_call(d, loop);
  if ((kind == TK_VECTORIZE && is_vectorized) || (trips != TK_DYNAMIC && trips <= factor))
    return false;

  MlirOperation last = {0};
  tk_values before = open_stage(d, plan, &last), handles = {0};
  int position = tk_loop_position(plan->order, loop);
  MlirAttribute by = tk_i64_attr(d->writer.context, factor);
  tk_op op = {"tk.split", TK_VALUES(TK_AT(before, position)),
              .attributes = TK_ATTRIBUTES({"by", by})};
  MlirOperation split = tk_write_directive(d, op, 2);
  TK_EACH (handle, before) {
    TK_PUSH(d->arena, handles, handle_at == position ? tk_result(split, 0) : handle);
    if (handle_at == position) TK_PUSH(d->arena, handles, tk_result(split, 1));
  }

  // A vectorized loop stays innermost.
  int inner = position + 1, deepest = handles.count - 1 - is_vectorized, to = inner;
  if (deepest > inner && kind == TK_SERIAL) to += 1 + tk_draw(d->random, deepest - inner);
  if (deepest > inner && kind != TK_SERIAL && (kind == TK_VECTORIZE || !tk_one_in(d, 3)))
    to = deepest;
  if (to == inner && kind == TK_SERIAL && loop->kind == TK_SERIAL) return false;
  move(handles, inner, to);
  if (to != inner) write_order(d, handles, last);
  if (kind != TK_SERIAL) write_kind(d, tk_result(split, 1), kind);
  hand_over(d, loop, split);
  return true;
}

bool tk_mark_loop(tk_draft *d) {
  const tk_loop *loop = pick_loop(d);
  if (!loop || loop->kind != TK_SERIAL) return false;
  const tk_plan *plan = loop->plan;
  bool may_share = !loop->reduces && !plan->at;
  TK_EACH (other, plan->order) may_share &= !tk_spans_blocks(other->kind);
  int64_t trips = tk_trips_in_call(d, loop);
  bool is_short = trips != TK_DYNAMIC && trips <= MAX_UNROLLED;
  bool is_innermost = loop == TK_AT(plan->order, plan->order.count - 1);
  tk_loop_kind kind = may_share && loop == TK_AT(plan->order, 0)      ? TK_PARALLEL
                      : is_innermost && !has_kind(plan, TK_VECTORIZE) ? TK_VECTORIZE
                                                                      : TK_UNROLL;
  if (kind == TK_VECTORIZE && tk_one_in(d, 2)) kind = TK_UNROLL;
  if (kind != TK_PARALLEL && !is_short) return false;
  MlirOperation last = {0};
  tk_values handles = open_stage(d, plan, &last);
  write_kind(d, TK_AT(handles, tk_loop_position(plan->order, loop)), kind);
  return true;
}
