// Refuses a read of an element of a temporary that nothing can have written before it. Where that
// happens only for some extents or scalars, the function starts by refusing just those calls.
//   %T = tk.alloc(%n);  for %i in %n - 1 { T[%i] = ... };  for %i in %n { Y[%i] = T[%i] }  => error
// Every write that may run counts, so what depends on data is left for the simulator to report.
#include "passes/analysis/describe.h"
#include "passes/passes.h"
#include "passes/prove/formula.h"
#include "passes/prove/place.h"
#include "passes/prove/shortcuts.h"

// With more, a read is not followed element by element.
enum { MOST_WRITES = 16 };

typedef struct {
  tk_prover *p;
  MlirOperation alloc;
  tk_touch read;
} subject;

static bool repeats(MlirOperation op) {
  return tk_is(op, "tk.for") || tk_is(op, "scf.for") || tk_is(op, "scf.while");
}

// What stands for the temporary in the block whose runs each have their own. Threads share one
// that is `shared`, wherever it is declared.
static MlirOperation start_of_life(MlirOperation alloc) {
  MlirOperation start = alloc;
  for (MlirOperation op = alloc; op.ptr && tk_is_alloc_in(alloc, "shared"); op = tk_parent(op))
    if (tk_is_thread_loop(op)) start = op;
  return start;
}

// The loops around both within the temporary's life, innermost first.
static tk_ops common_loops(const subject *s, MlirOperation write) {
  tk_ops loops = {0};
  MlirOperation end = tk_parent(start_of_life(s->alloc));
  for (MlirOperation op = tk_parent(write); op.ptr != end.ptr; op = tk_parent(op))
    if (repeats(op) && tk_contains(op, s->read.op)) TK_PUSH(s->p->b->arena, loops, op);
  return loops;
}

// Of the two branches of an scf.if, neither comes first.
static bool stands_before(MlirOperation op, MlirOperation other) {
  for (;; op = tk_parent(op)) {
    MlirOperation beside = tk_ancestor_in(mlirOperationGetBlock(op), other);
    if (beside.ptr) return beside.ptr != op.ptr && mlirOperationIsBeforeInBlock(op, beside);
  }
}

// A later call passes over the tk.once, and has a new temporary.
static bool is_only_in_first_call(const subject *s, MlirOperation write) {
  return tk_enclosing(write, "tk.once").ptr && !tk_enclosing(s->read.op, "tk.once").ptr;
}

static bool has_plain_indices(tk_touch touch) {
  for (MlirOperation view; tk_is_view(view = tk_definer(touch.memref));
       touch.memref = tk_operand(view, 0))
    if (!tk_is(view, "memref.subview") && !tk_is(view, "memref.cast") &&
        !tk_is(view, "memref.transpose"))
      return false;
  return tk_is(touch.op, "tk.compute") || tk_access_of(touch.op).memref.ptr;
}

static bool fills_it_first(const subject *s, tk_touch write) {
  return tk_is(write.op, "tk.compute") && tk_same(write.memref, tk_result(s->alloc, 0)) &&
         tk_ancestor_in(mlirOperationGetBlock(write.op), s->read.op).ptr &&
         stands_before(write.op, s->read.op);
}

// Padding is often loaded and then dropped, by a select, a mask or a guard on the store.
static bool is_surely_used(tk_arena *arena, MlirOperation read) {
  if (tk_is(read, "tk.compute") || tk_is_atomic(read)) return true;
  tk_ops ops = {0};
  tk_map seen = {0};
  TK_PUSH(arena, ops, read);
  TK_EACH (op, ops) {
    if (tk_is(op, "tk.yield") || tk_access_of(op).writes) return true;
    tk_ops users = tk_result_count(op) == 1 ? tk_users(arena, tk_result(op, 0)) : (tk_ops){0};
    TK_EACH (user, users) {
      bool may_drop = tk_is(user, "arith.select") || tk_is(user, "arith.andi") ||
                      tk_is(user, "arith.muli") ||
                      (tk_starts_with(tk_name(user), "vector.") && !tk_is(user, "vector.store"));
      if (may_drop || tk_parent(user).ptr != tk_parent(read).ptr || tk_map_get(&seen, user.ptr))
        continue;
      tk_map_put(arena, &seen, user.ptr, user.ptr);
      TK_PUSH(arena, ops, user);
    }
  }
  return false;
}

static tk_place place_in_buffer(tk_prover *p, tk_touch touch) {
  tk_place place = tk_place_of(p, touch);
  while (tk_is_view(tk_definer(place.touch.memref))) place = tk_place_in_source(p, place);
  return place;
}

// The write's iteration is the second execution of `scope`.
static isl_set *runs_earlier(const subject *s, MlirOperation write, MlirOperation scope) {
  tk_prover *p = s->p;
  isl_set *earlier = stands_before(write, s->read.op) ? p->always : p->never;
  tk_ops loops = common_loops(s, write);
  TK_EACH (loop, loops) {
    if (tk_is(loop, "scf.while") || tk_is_unordered_loop(loop)) {
      earlier = p->always;
      continue;
    }
    isl_pw_aff *mine = tk_quantity_of(p, tk_loop_index(loop))->value;
    isl_pw_aff *theirs = tk_other_value(p, mine, scope);
    earlier = tk_both(p, earlier, tk_where(p, theirs, TK_EQ, mine));
    earlier = tk_either(p, earlier, tk_where(p, theirs, TK_SLT, mine));
  }
  return earlier;
}

// The iterations of the read whose element the write may have written.
static isl_set *reached_by(const subject *s, const tk_place *read, tk_touch write) {
  tk_prover *p = s->p;
  MlirOperation scope = tk_ancestor_in(mlirOperationGetBlock(start_of_life(s->alloc)), write.op);
  p->follows_data = true;
  tk_place place = place_in_buffer(p, write);
  isl_set *set = tk_other_set(p, place.domain.set, scope);
  TK_EACH (index, place.indices) {
    isl_pw_aff *theirs = tk_other_value(p, tk_signed_value(p, place.domain.set, index), scope);
    set = tk_both(p, set, tk_where(p, theirs, TK_EQ, TK_AT(read->indices, index_at)->value));
  }
  set = tk_both(p, set, runs_earlier(s, write.op, scope));
  p->follows_data = false;
  return tk_for_any_other(p, set);
}

static const char *describe_temporary(const subject *s) {
  return tk_describe_memref(s->p->b->arena, tk_result(s->alloc, 0));
}

static bool prove_elements(const subject *s, tk_touches writes) {
  tk_prover *p = s->p;
  tk_arena *arena = p->b->arena;
  tk_place read = place_in_buffer(p, s->read);
  isl_set *unwritten = read.domain.set;
  TK_EACH (index, read.indices) {
    if (!tk_is_settled(index)) return true;
    isl_pw_aff *extent = tk_dimension(p, read.touch.memref, index_at)->value;
    unwritten = tk_both(p, unwritten, tk_where(p, index->value, TK_SLT, extent));
    unwritten = tk_both(p, unwritten, tk_where_int(p, index->value, TK_SGE, 0));
  }
  TK_EACH (write, writes) unwritten = tk_except(p, unwritten, reached_by(s, &read, write));
  isl_set *bad = tk_calls_with(p, unwritten);
  if (bad == p->never || tk_is_refused(p, bad)) return true;
  isl_set *running = read.domain.exact ? tk_calls_with(p, read.domain.set) : p->always;
  if (isl_ctx_last_error(p->isl) != isl_error_none) return true;
  const char *problem =
      tk_format(arena, "an element of %s before anything has written it", describe_temporary(s));
  if (tk_implies(p, running, bad))
    return tk_error(s->read.op, "%s reads %s", tk_describe_op(arena, s->read.op), problem);
  return tk_refuse_calls(p, s->read.op, bad,
                         tk_format(arena, "%s would read %s, %s",
                                   tk_describe_op_at(arena, s->read.op), problem,
                                   tk_spell_when(p, bad, running)));
}

static bool refuse_unwritten(const subject *s, MlirOperation in_once) {
  tk_prover *p = s->p;
  p->follows_data = true;
  bool may_run = tk_unrefused(p, tk_place_of(p, s->read).domain.set) != p->never;
  p->follows_data = false;
  const char *reader = tk_describe_op(p->b->arena, s->read.op);
  if (!may_run) return true;
  if (!in_once.ptr)
    return tk_error(s->read.op, "%s reads %s before anything has written it", reader,
                    describe_temporary(s));
  return tk_error_with_note(
      s->read.op, in_once, "it is written here",
      "%s reads %s, which only a tk.once writes, but a temporary lasts for one call; "
      "keep the value in a parameter, or in one with tk.state",
      reader, describe_temporary(s));
}

static bool prove_read(const subject *s, tk_touches all_writes) {
  tk_arena *arena = s->p->b->arena;
  tk_touches writes = {0};
  MlirOperation in_once = {0};
  TK_EACH (write, all_writes) {
    if (!stands_before(write.op, s->read.op) && common_loops(s, write.op).count == 0) continue;
    if (is_only_in_first_call(s, write.op)) {
      in_once = write.op;
      continue;
    }
    if (fills_it_first(s, write) || !has_plain_indices(write) || writes.count == MOST_WRITES)
      return true;
    TK_PUSH(arena, writes, write);
  }
  if (writes.count && (!has_plain_indices(s->read) || !is_surely_used(arena, s->read.op)))
    return true;
  if (!tk_start_isl(s->p)) return false;
  tk_renew_limit(s->p);
  s->p->has_fallback = true;  // the simulator reports what is missed here
  bool ok = writes.count ? prove_elements(s, writes) : refuse_unwritten(s, in_once);
  return tk_gave_up(s->p) || ok;
}

// The usual case: stages beside the allocation fill it, whole or in slices, before it is read.
static bool is_filled_first(tk_prover *p, MlirOperation alloc, tk_touches touches) {
  MlirBlock block = mlirOperationGetBlock(alloc);
  MlirOperation reader = mlirBlockGetTerminator(block);
  TK_EACH (touch, touches) {
    MlirOperation op = tk_ancestor_in(block, touch.op);
    if (touch.reads && (!reader.ptr || mlirOperationIsBeforeInBlock(op, reader))) reader = op;
  }
  tk_ops stages = {0};
  TK_EACH (touch, touches) {
    if (!tk_is(touch.op, "tk.compute") || mlirOperationGetBlock(touch.op).ptr != block.ptr ||
        (reader.ptr && !mlirOperationIsBeforeInBlock(touch.op, reader)))
      continue;
    if (tk_same(touch.memref, tk_result(alloc, 0))) return true;
    TK_PUSH(p->b->arena, stages, touch.op);
  }
  tk_sort_in_block(stages);
  return stages.count && tk_slices_plainly_cover(p->forms, tk_result(alloc, 0), stages);
}

static bool prove_temporary(tk_prover *p, MlirOperation alloc) {
  tk_touches touches = tk_touches_of(p->b->arena, tk_result(alloc, 0)), writes = {0};
  if (is_filled_first(p, alloc, touches)) return true;
  TK_EACH (touch, touches)
    if (touch.writes) TK_PUSH(p->b->arena, writes, touch);
  TK_EACH (touch, touches) {
    bool is_passed_on = tk_is(touch.op, "tk.call") || tk_is(touch.op, "tk.invoke");
    if (touch.reads && !is_passed_on && !prove_read(&(subject){p, alloc, touch}, writes))
      return false;
  }
  return true;
}

static bool prove_written(tk_run *run, MlirOperation function) {
  tk_ops allocs = tk_collect(run->builder.arena, function, "tk.alloc");
  if (allocs.count == 0 || tk_is_proved(function, "writes")) return true;
  tk_prover p = tk_open_prover(&run->builder, function, "writes");
  bool ok = true;
  TK_EACH (alloc, allocs) ok = ok && prove_temporary(&p, alloc);
  tk_close_prover(&p);
  return ok;
}

const tk_pass tk_prove_written_pass = {
    .name = "tk-prove-written",
    .summary = "Refuse the reads, and the calls, that would find a temporary unwritten",
    .on_function = prove_written};
