// tk.pipeline: the producers at a loop run some iterations ahead of the rest of it, and their
// storage gets a slot for each iteration that is under way. With a depth of 3:
//   for %k in %n { fill(%k, S); use(%k, S) }
//     =>  for %k in 2 { fetch { if %k < %n { fill(%k, S[%k]) } } }
//         for %k in %n { await 1; barrier
//                        fetch { if %k + 2 < %n { fill(%k + 2, S[(%k + 2) % 3]) } }
//                        use(%k, S[%k % 3]) }
// A producer never reads what its own loop has written, so it may run as early as it likes.
#include "dialect/matrix.h"
#include "passes/analysis/bounds.h"
#include "passes/schedule/nest.h"

typedef struct {
  tk_builder *b;
  MlirOperation loop;
  int64_t depth;
  tk_ops fill;    // the ops at the loop's start that are its producers
  bool in_block;  // the loop's phases are those of a block of threads
} pipeliner;

bool tk_record_pipeline(tk_record *record, MlirOperation op, tk_loops loops) {
  (void)record;
  tk_loop *loop = TK_AT(loops, 0);
  if (!tk_check_unmarked(op, loop)) return false;
  loop->marked_by = op;
  loop->is_pipelined = true;
  return true;
}

static bool is_used_after(tk_arena *arena, MlirValue buffer, MlirOperation mark) {
  tk_ops users = tk_users(arena, buffer);
  TK_EACH (user, users)
    if (mlirOperationIsBeforeInBlock(mark, tk_ancestor_in(mlirOperationGetBlock(mark), user)))
      return true;
  return false;
}

// Moves the storage out of the loop, with room for the largest part. With a slot, it gets a first
// dimension to be indexed by that. False if there is no telling how large a part can be.
static bool take_out(const pipeliner *p, MlirOperation alloc, MlirValue slot) {
  tk_builder *b = p->b;
  MlirValue old = tk_result(alloc, 0);
  tk_scope scope = {b, p->loop, {0}};
  tk_move_before(b, p->loop);
  b->loc = tk_loc(alloc);
  tk_values extents = {0};
  if (slot.ptr) TK_PUSH(b->arena, extents, arith_index(b, p->depth));
  for (int d = 0, next = 0; d < tk_rank(old); d++) {
    MlirValue extent = tk_static_extent(old, d) == TK_DYNAMIC
                           ? tk_upper_bound(&scope, tk_operand(alloc, next++))
                           : arith_index(b, tk_static_extent(old, d));
    if (!extent.ptr) return false;
    TK_PUSH(b->arena, extents, extent);
  }
  MlirValue buffer = tk_alloc(b, tk_string_of(alloc, "space"), tk_element_type(old), extents);
  tk_ops accesses = slot.ptr ? tk_accesses_of(b->arena, old) : (tk_ops){0};
  TK_EACH (access, accesses) {
    tk_values indices = tk_operands(b->arena, access, tk_access_of(access).first_index);
    tk_redirect(b, access, buffer, tk_join(b, TK_VALUES(slot), indices));
  }
  tk_replace(b, alloc, TK_VALUES(buffer));
  return true;
}

// Every iteration fetches, if only nothing, so that an await can count back.
static void fill_for(const pipeliner *p, MlirValue iteration) {
  tk_builder *b = p->b;
  if (p->in_block) tk_fetch(b);
  scf_if(b, arith_cmpi(b, TK_SLT, iteration, tk_loop_extent(b, p->loop)), (tk_types){0});
  tk_map map = {0};
  tk_map_value(b, &map, tk_loop_index(p->loop), iteration);
  TK_EACH (op, p->fill) tk_clone(b, op, &map);
}

static bool spans_blocks(MlirOperation op) { return tk_spans_blocks(tk_kind(op)); }

// A parallel loop within a block's loops runs in that block; anywhere else it is a launch.
static bool has_block_phases(MlirOperation loop) {
  return tk_find(loop, tk_is_thread_loop).ptr && !tk_find_around(loop, tk_divides_block).ptr &&
         (tk_find_around(loop, tk_is_block_loop).ptr || !tk_find(loop, spans_blocks).ptr);
}

bool tk_apply_pipeline(tk_builder *b, tk_pipelined_loop which) {
  MlirOperation directive = which.loop->marked_by, loop = which.loop->computing;
  pipeliner p = {b, loop, tk_integer_of(directive, "depth"), .in_block = has_block_phases(loop)};
  bool is_empty = tk_first(tk_body(loop)).ptr == which.mark.ptr;
  if (is_empty && !which.loop->loads_fragments)
    return tk_error(directive, "nothing runs at the start of this loop, so there is nothing to "
                               "overlap; place a tk.cache_read here");
  if (is_empty || p.depth == 1) return true;
  tk_ops allocs = {0};
  for (MlirOperation op = tk_first(tk_body(loop)); op.ptr != which.mark.ptr; op = tk_next(op))
    if (tk_is(op, "tk.alloc") && tk_is_used(tk_result(op, 0))) TK_PUSH(b->arena, allocs, op);
  tk_move_to_start(b, tk_body(loop));
  MlirValue slot = index_rem(b, tk_loop_index(loop), arith_index(b, p.depth));
  TK_EACH (alloc, allocs) {
    bool rotates = is_used_after(b->arena, tk_result(alloc, 0), which.mark);
    if (!take_out(&p, alloc, rotates ? slot : (MlirValue){0}))
      return tk_error(directive, "the size of what is placed at this loop must follow from extents "
                                 "and scalars");
  }
  for (MlirOperation op = tk_first(tk_body(loop)); op.ptr != which.mark.ptr; op = tk_next(op))
    TK_PUSH(b->arena, p.fill, op);

  tk_move_before(b, loop);
  b->loc = tk_loc(directive);
  MlirValue ahead = arith_index(b, p.depth - 1);
  fill_for(&p, tk_loop_index(tk_for(b, ahead, TK_SERIAL)));
  tk_move_before(b, which.mark);
  b->loc = tk_loc(directive);
  if (p.in_block) {
    tk_await(b, p.depth - 2);
    TK_OP(b, "tk.barrier");
  }
  fill_for(&p, index_add(b, tk_loop_index(loop), ahead));
  // The rest of the loop still uses the slot, and the origins of the parts.
  for (int i = p.fill.count - 1; i >= 0; i--)
    if (!tk_has_no_effects(TK_AT(p.fill, i))) tk_erase(b, TK_AT(p.fill, i));
  return true;
}
