// Reads tk.tensorize, and deals the tile's rows and columns out to the lanes of a warp:
//   m16n8k16   row = 16 * step + 8 * own + lane / 4     column = 8 * step + 2 * (lane % 4) + own
//   m16n16k16  row = 16 * step + lane % 16              column = 16 * step + 4 * (lane / 16) + own
// Lanes that trade their sums at the end own longer runs of columns: see wide_results.c.
// A GPU without a matrix unit gets the same loops, and a CPU a vector along the columns.
#include "base/integers.h"
#include "passes/schedule/matrix/tile.h"

enum { LONGEST_SIDE = 256, MOST_RESULTS = 8192 };

bool tk_record_tensorize(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_plan *plan = TK_AT(loops, 0)->plan;
  if (plan->tile)
    return tk_error_with_note(op, plan->tile->directive, "the other is here",
                              "stage \"%s\" is already tensorized", plan->name);
  TK_EACH (loop, loops) {
    if (!tk_check_unmarked(op, loop)) return false;
    if (loop->reduces != (loop_at == 2))
      return tk_error(op, "tk.tensorize takes two spatial loops, then a reduction loop");
  }
  TK_EACH (loop, loops) loop->marked_by = op;
  plan->tile = TK_NEW(record->builder->arena, tk_tile, 1);
  *plan->tile = (tk_tile){op, {TK_AT(loops, 0), TK_AT(loops, 1)}, TK_AT(loops, 2)};
  return true;
}

static bool is_in_tile(const tk_tile *tile, const tk_loop *loop) {
  return loop == tile->sides[0] || loop == tile->sides[1] || loop == tile->depth;
}

static bool check_extents(const tk_tile *tile) {
  const tk_loop *loops[] = {tile->sides[0], tile->sides[1], tile->depth};
  static const char *const ordinals[] = {"first", "second", "third"};
  int64_t extents[TK_COUNT(loops)];
  for (int i = 0; i < TK_COUNT(loops); i++)
    if (!tk_is_constant(loops[i]->extent, &extents[i]) || extents[i] > LONGEST_SIDE)
      return tk_error(tile->directive,
                      "tk.tensorize takes loops of static extent, at most %d; split the %s one",
                      LONGEST_SIDE, ordinals[i]);
  return extents[0] * extents[1] <= MOST_RESULTS ||
         tk_error(tile->directive, "a tile of %lld by %lld is too large: a warp holds %d results",
                  (long long)extents[0], (long long)extents[1], MOST_RESULTS);
}

static bool check_other_loops(const tk_nest *nest, int lanes) {
  const tk_plan *plan = nest->plan;
  MlirOperation op = plan->tile->directive;
  if (tk_find_around(plan->op, tk_divides_block).ptr)
    return tk_error(op, "a tile takes a whole warp, and \"%s\" stands inside one thread",
                    plan->name);
  int64_t threads = lanes, extent;
  TK_EACH (loop, plan->order) {
    if (loop->kind == TK_THREAD_X || loop->kind == TK_VECTORIZE)
      return tk_error_with_note(op, loop->marked_by, "it was marked here",
                                "a tile takes the lanes of a warp, so \"%s\" can have no %s loop",
                                plan->name, tk_kind_name(loop->kind));
    if (tk_is_thread_kind(loop->kind) && tk_is_constant(loop->extent, &extent))
      threads = tk_saturating_mul(threads, extent);
  }
  return threads <= nest->record->target->max_threads ||
         tk_error(op, "these warps are %lld threads, and a block has room for %d",
                  (long long)threads, nest->record->target->max_threads);
}

static bool is_copy_for_thread(const tk_plan *host, const tk_plan *guest) {
  return tk_is(guest->made_by, "tk.cache_read") &&
         tk_equal(tk_string_of(guest->made_by, "space"), "local") && !guest->scheduled &&
         !guest->guests.count && !guest->layout.ptr && !guest->flush &&
         (guest->at->reduces || is_in_tile(host->tile, guest->at));
}

// Whether only the host reads the copy, and now reads its source instead.
static bool bypass(tk_builder *b, const tk_plan *host, const tk_plan *copy) {
  tk_values caches = tk_stage_of(b->arena, copy->op).outputs;
  tk_ops loads = tk_accesses_of(b->arena, TK_AT(caches, 0));
  TK_EACH (load, loads)
    if (!tk_contains(host->op, load)) return false;
  if (caches.count != 1) return false;
  MlirValue source = tk_operand(tk_first(tk_body(copy->op)), 0);
  TK_EACH (load, loads) mlirOperationSetOperand(load, 0, source);
  return true;
}

// A lane's local copy of an operand is its fragments. A stage would copy the whole warp's.
static void merge_local_copies(tk_builder *b, tk_plan *plan) {
  for (int i = plan->guests.count - 1; i >= 0; i--) {
    tk_plan *guest = TK_AT(plan->guests, i);
    if (!is_copy_for_thread(plan, guest) || !bypass(b, plan, guest)) continue;
    tk_erase(b, guest->op);
    guest->op = (MlirOperation){0};
    guest->at->loads_fragments = true;
    for (int later = i + 1; later < plan->guests.count; later++)
      TK_AT(plan->guests, later - 1) = TK_AT(plan->guests, later);
    plan->guests.count--;
  }
}

// Such a consumer can run wherever the lanes finish an element, straight from their registers.
static bool follows_each_element(tk_arena *arena, const tk_plan *guest, tk_plans followers) {
  if (!guest->consumes || guest->scheduled || tk_is_cooperative(guest) ||
      tk_stage_of(arena, guest->op).reduction != TK_ELEMENTWISE)
    return false;
  TK_EACH (step, guest->steps)
    if (step.axis < 0) return false;
  TK_EACH (awaited, guest->awaits) {
    bool follows = false;
    TK_EACH (other, followers) follows |= other == awaited;
    if (!follows) return false;
  }
  return true;
}

static bool find_followers(tk_arena *arena, const tk_plan *plan, tk_plans *followers) {
  TK_EACH (guest, plan->guests) {
    if (follows_each_element(arena, guest, *followers))
      TK_PUSH(arena, *followers, guest);
    else if (is_in_tile(plan->tile, guest->at))
      return tk_error_with_note(guest->placed_by, plan->tile->directive, "it was tensorized here",
                                "a warp runs this loop all at once; place \"%s\" further out",
                                guest->name);
  }
  return true;
}

static void put_innermost(tk_arena *arena, tk_plan *plan, tk_loops innermost) {
  tk_loops order = {0};
  TK_EACH (loop, plan->order)
    if (tk_loop_position(innermost, loop) < 0) TK_PUSH(arena, order, loop);
  TK_EACH (loop, innermost) TK_PUSH(arena, order, loop);
  plan->order = order;
}

static void deal_to_lanes(tk_arena *arena, tk_plan *plan, const tk_matrix_instruction *like) {
  tk_tile *tile = plan->tile;
  tk_relation rows = tk_split_loop(arena, tile->sides[0], TK_SPLIT_BY, TK_MMA_ROWS);
  tk_relation row = tk_split_loop(arena, rows.inner, TK_SPLIT_BY, like->lanes / TK_LANES_PER_ROW);
  int64_t width = like->columns * tile->gathered;
  tk_relation columns = tk_split_loop(arena, tile->sides[1], TK_SPLIT_BY, width);
  tk_relation column = tk_split_loop(arena, columns.inner, TK_SPLIT_BY, width / TK_LANES_PER_ROW);
  if (tile->gathered == 2) {  // the lanes take the runs in the order 0, 2, 1, 3
    tk_relation runs = tk_split_loop(arena, column.outer, TK_SPLIT_BY, 2);
    put_innermost(arena, plan, TK_LITERAL(tk_loops, tk_loop *, runs.inner, runs.outer));
    column.outer = tk_fuse_loops(arena, runs.inner, runs.outer).whole;
  }
  tk_loop *slow = like->backend == TK_ROCM ? column.outer : row.inner;
  tk_loop *fast = like->backend == TK_ROCM ? row.inner : column.outer;
  put_innermost(arena, plan,
                TK_LITERAL(tk_loops, tk_loop *, slow, fast, tile->depth, rows.outer, row.outer,
                           columns.outer, column.inner));
  tile->lane = tk_fuse_loops(arena, slow, fast).whole;
  tile->lane->kind = TK_THREAD_X;
  tile->steps[0] = rows.outer, tile->steps[1] = columns.outer;
  tile->own[0] = row.outer, tile->own[1] = column.inner;
  rows.outer->kind = row.outer->kind = columns.outer->kind = TK_UNROLL;
  column.inner->kind = tile->unit ? TK_VECTORIZE : TK_UNROLL;
}

bool tk_arrange_tile(tk_nest *nest) {
  tk_arena *arena = nest->b->arena;
  tk_plan *plan = nest->plan;
  tk_tile *tile = plan->tile;
  const tk_target *target = nest->record->target;
  const char *problem = tk_find_product(arena, plan, tk_axes_of_loop(tile->sides[0]),
                                        tk_axes_of_loop(tile->sides[1]), &tile->product);
  if (problem) return tk_error(tile->directive, "cannot tensorize \"%s\": %s", plan->name, problem);
  const tk_matrix_instruction *like = tk_tile_layout_of(target);
  tk_plans followers = {0};
  tk_set_extents(nest);
  merge_local_copies(nest->b, plan);
  if (!check_extents(tile) || !check_other_loops(nest, like->lanes) ||
      !find_followers(arena, plan, &followers))
    return false;

  tile->unit = tk_find_matrix_instruction(target, tile->product.kind);
  if (target->backend == TK_CPU) {
    put_innermost(arena, plan,
                  TK_LITERAL(tk_loops, tk_loop *, tile->depth, tile->sides[0], tile->sides[1]));
    tile->sides[1]->kind = TK_VECTORIZE;
  } else {
    tile->gathered = tk_steps_to_gather(nest, followers);
    deal_to_lanes(arena, plan, like);
  }
  TK_EACH (follower, followers) follower->at = TK_AT(plan->order, plan->order.count - 1);
  return true;
}
