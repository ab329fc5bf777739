// Hints for a CPU's cache, at the start of a loop. Other targets drop them.
//   tk.prefetch "C" at %j      the part of a stage's result that the loop touches
//   tk.prefetch_next %i at %j  a share of what the next iteration of %i reads
//   ... of "P"                 of that stage's result alone, shared among all the loops down to %j
#include "base/integers.h"
#include "passes/schedule/regions.h"

enum { LINE_BYTES = 64, MOST_UNROLLED = 16, USUAL_TRIPS = 16 };
enum { LINES_AHEAD = 8 };
enum { INTO_L2 = 2, INTO_L1 = 3 };

bool tk_record_prefetch(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_plan *plan = tk_find_plan(record, op, "stage");
  if (plan)
    TK_PUSH(record->builder->arena, record->prefetches, (tk_prefetch){op, plan, TK_AT(loops, 0)});
  return plan;
}

bool tk_record_prefetch_next(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_plan *plan = tk_has(op, "stage") ? tk_find_plan(record, op, "stage") : NULL;
  if (tk_has(op, "stage") && !plan) return false;
  TK_PUSH(record->builder->arena, record->prefetches,
          (tk_prefetch){op, plan, TK_AT(loops, 1), TK_AT(loops, 0)});
  return true;
}

static MlirValue open_loop(tk_builder *b, MlirValue extent) {
  int64_t trips;
  bool few = tk_is_constant(extent, &trips) && trips <= MOST_UNROLLED;
  return tk_loop_index(tk_for(b, extent, few ? TK_UNROLL : TK_SERIAL));
}

static int64_t line_elements(MlirValue buffer) {
  return tk_max(LINE_BYTES / tk_byte_size(tk_element_type(buffer)), 1);
}

static MlirValue line_length(tk_builder *b, MlirValue buffer) {
  return arith_index(b, line_elements(buffer));
}

static void memref_prefetch(tk_builder *b, tk_values place, int locality) {
  TK_OP(b, "memref.prefetch", place,
        .attributes =
            TK_ATTRIBUTES({"isWrite", mlirBoolAttrGet(b->context, false)},
                          {"localityHint", mlirIntegerAttrGet(tk_integer_type(b, 32), locality)},
                          {"isDataCache", mlirBoolAttrGet(b->context, true)}));
}

// Asks for `count` lines of each of the box's rows, from line `first` on. A prefetch never faults,
// so it needs no guard.
static void prefetch_lines(tk_builder *b, MlirValue buffer, const tk_interval *box, MlirValue first,
                           MlirValue count) {
  int last = tk_rank(buffer) - 1;
  tk_values place = tk_join(b, TK_VALUES(buffer), TK_NO_VALUES);
  if (last >= 0) {
    MlirValue line = index_add(b, first, open_loop(b, count));
    MlirValue end = index_sub(b, box[last].extent, arith_index(b, 1));
    MlirValue column = index_min(b, index_mul(b, line, line_length(b, buffer)), end);
    for (int d = 0; d <= last; d++) {
      MlirValue offset = d < last ? open_loop(b, box[d].extent) : column;
      TK_PUSH(b->arena, place, index_add(b, box[d].origin, offset));
    }
  }
  memref_prefetch(b, place, INTO_L1);
}

// A row may start anywhere in a line, and so reach into a `spare` one.
static MlirValue count_lines(tk_builder *b, MlirValue buffer, const tk_interval *box, int spare) {
  if (tk_rank(buffer) == 0) return arith_index(b, 1);
  MlirValue lines = index_ceildiv(b, box[tk_rank(buffer) - 1].extent, line_length(b, buffer));
  return index_add(b, lines, arith_index(b, spare));
}

static tk_interval *box_at_start(tk_builder *b, MlirValue buffer, tk_ops accesses,
                                 MlirOperation site) {
  tk_interval *box = TK_NEW(b->arena, tk_interval, tk_rank(buffer));
  tk_move_to_start(b, tk_body(site));
  tk_box_touched(b, buffer, accesses, site, box);
  return box;
}

static void prefetch(tk_builder *b, MlirValue buffer, tk_ops accesses, MlirOperation site) {
  tk_interval *box = box_at_start(b, buffer, accesses, site);
  MlirValue count = count_lines(b, buffer, box, 1);
  prefetch_lines(b, buffer, box, arith_index(b, 0), count);
}

// A hint is of use only to the core that goes on to do the work.
static bool spreads_further(tk_arena *arena, MlirOperation site) {
  tk_ops loops = tk_collect(arena, site, "tk.for");
  TK_EACH (loop, loops)
    if (tk_spans_blocks(tk_kind(loop))) return true;
  return false;
}

// A stage that reads its result back reads only what it writes.
static tk_ops accesses_inside(tk_arena *arena, MlirValue buffer, MlirOperation site) {
  tk_ops all = tk_accesses_of(arena, buffer), reads = {0}, writes = {0};
  TK_EACH (access, all) {
    tk_ops *list = tk_access_of(access).writes ? &writes : &reads;
    if (tk_contains(site, access)) TK_PUSH(arena, *list, access);
  }
  return writes.count ? writes : reads;
}

static bool moves_with(tk_arena *arena, const tk_interval *box, int rank, MlirOperation loop) {
  for (int d = 0; d < rank; d++)
    if (tk_depends_on(arena, box[d].origin, tk_loop_index(loop))) return true;
  return false;
}

// Whether the box has few rows, at a place that can be worked out ahead without reading anything.
static bool can_foresee(tk_arena *arena, const tk_interval *box, int rank, MlirOperation ahead) {
  int64_t rows = 1, extent;
  for (int d = 0; d < rank; d++) {
    if (d + 1 < rank && !tk_is_constant(box[d].extent, &extent)) return false;
    if (d + 1 < rank) rows = tk_saturating_mul(rows, extent);
    tk_values sources = tk_sources(arena, box[d].origin);
    TK_EACH (source, sources)
      if (tk_defined_inside(source, ahead) && tk_definer(source).ptr &&
          !tk_host_computes(tk_definer(source)))
        return false;
  }
  return rows <= MOST_UNROLLED;
}

// Where every iteration of the site reads the same box, each asks for some of the next one's lines.
static void prefetch_next(tk_builder *b, MlirValue buffer, tk_ops reads, MlirOperation site,
                          MlirOperation ahead) {
  int rank = tk_rank(buffer);
  tk_interval *box = box_at_start(b, buffer, reads, site);
  if (!moves_with(b->arena, box, rank, ahead) || !can_foresee(b->arena, box, rank, ahead)) return;
  bool is_shared = !moves_with(b->arena, box, rank, site);
  tk_map next = {0};
  for (MlirOperation loop = site; loop.ptr != ahead.ptr; loop = tk_parent(loop))
    if (tk_is(loop, "tk.for")) tk_map_value(b, &next, tk_loop_index(loop), tk_loop_index(loop));
  tk_map_value(b, &next, tk_loop_index(ahead),
               index_add(b, tk_loop_index(ahead), arith_index(b, 1)));
  for (int d = 0; d < rank; d++) box[d].origin = tk_recompute(b, box[d].origin, ahead, &next);
  MlirValue count = count_lines(b, buffer, box, site.ptr == ahead.ptr), first = arith_index(b, 0);
  if (is_shared) {
    count = index_ceildiv(b, count, index_max(b, tk_loop_extent(b, site), arith_index(b, 1)));
    first = index_mul(b, tk_loop_index(site), count);
  }
  prefetch_lines(b, buffer, box, first, count);
}

// The elements of a box that is one run of memory, static in length; else 0.
static int64_t length_of_run(MlirValue buffer, const tk_interval *box) {
  int64_t length = 1, extent;
  bool is_whole = true;  // so far
  for (int d = tk_rank(buffer) - 1; d >= 0; d--) {
    if (!tk_is_constant(box[d].extent, &extent) || (!is_whole && extent != 1)) return 0;
    is_whole &= !box[d].limit.ptr;
    length = tk_saturating_mul(length, extent);
  }
  return tk_rank(buffer) && tk_is_packed(tk_type(buffer)) ? length : 0;
}

// A core's share of a spread is all of it where there are few cores.
static int64_t usual_trips(const tk_plan *plan, MlirOperation loop) {
  int64_t trips = tk_static_trips(loop);
  TK_EACH (r, plan->relations)
    if (r.kind == TK_SPLIT_SPREAD && r.inner->computing.ptr == loop.ptr)
      tk_is_constant(r.whole->extent, &trips);
  return trips == TK_DYNAMIC ? USUAL_TRIPS : tk_max(trips, 1);
}

// Each iteration of the site asks for the next few lines. A burst would fill the core's queue of
// misses, and stall it as the loads themselves do. Where the two loops are one, the lines go to L1,
// and are asked for early enough to come from L2.
static void stream_next(tk_builder *b, MlirValue buffer, tk_prefetch hint) {
  MlirOperation site = hint.at->computing, ahead = hint.ahead->computing;
  int rank = tk_rank(buffer);
  tk_interval *box = box_at_start(b, buffer, accesses_inside(b->arena, buffer, ahead), ahead);
  int64_t length = length_of_run(buffer, box), steps = 1;
  if (!length || !moves_with(b->arena, box, rank, ahead)) return;
  for (int d = 0; d < rank; d++)
    if (!can_foresee(b->arena, &box[d], 1, ahead)) return;
  tk_map next = {0};
  int64_t lead =
      site.ptr == ahead.ptr ? tk_ceil_div(LINES_AHEAD * line_elements(buffer), length) : 1;
  tk_map_value(b, &next, tk_loop_index(ahead),
               index_add(b, tk_loop_index(ahead), arith_index(b, lead)));
  tk_values place = tk_join(b, TK_VALUES(buffer), TK_NO_VALUES);
  for (int d = 0; d < rank; d++)
    TK_PUSH(b->arena, place, tk_recompute(b, box[d].origin, ahead, &next));
  if (site.ptr != ahead.ptr) tk_move_to_start(b, tk_body(site));
  MlirValue step = arith_index(b, 0), start = TK_AT(place, rank);
  for (MlirOperation loop = site; loop.ptr != ahead.ptr; loop = tk_parent(loop)) {
    if (!tk_is(loop, "tk.for")) continue;
    step = index_add(b, step, index_mul(b, tk_loop_index(loop), arith_index(b, steps)));
    steps = tk_saturating_mul(steps, usual_trips(hint.at->plan, loop));
  }
  // The last index runs on past its row, into those that follow.
  int64_t share = tk_ceil_div(length, steps), line = line_elements(buffer);
  start = index_add(b, start, index_mul(b, step, arith_index(b, share)));
  for (int64_t i = 0; i < tk_min(tk_ceil_div(share, line), MOST_UNROLLED); i++) {
    TK_AT(place, rank) = index_add(b, start, arith_index(b, i * line));
    memref_prefetch(b, place, site.ptr == ahead.ptr ? INTO_L1 : INTO_L2);
  }
}

static bool apply_prefetch_next(tk_record *record, tk_prefetch hint) {
  tk_builder *b = record->builder;
  MlirOperation site = hint.at->computing, ahead = hint.ahead->computing;
  if (!site.ptr || !ahead.ptr || !tk_contains(ahead, site))
    return tk_error(hint.directive, "the second loop must be the first, or stand inside it");
  if (record->target->backend != TK_CPU || spreads_further(b->arena, site)) return true;
  if (hint.plan) {
    TK_EACH (buffer, hint.plan->storage)
      if (!tk_defined_inside(buffer, ahead) && accesses_inside(b->arena, buffer, ahead).count)
        stream_next(b, buffer, hint);
    return true;
  }
  tk_touches touches = tk_touches_in(b->arena, ahead);
  tk_values passed = {0};
  TK_EACH (touch, touches)
    if (touch.writes) TK_PUSH(b->arena, passed, touch.memref);
  TK_EACH (touch, touches) {
    if (tk_position(passed, touch.memref) >= 0 || tk_defined_inside(touch.memref, ahead) ||
        !tk_is(touch.op, "memref.load") || !tk_contains(site, touch.op))
      continue;
    TK_PUSH(b->arena, passed, touch.memref);
    tk_ops reads = {0};
    TK_EACH (other, touches)
      if (tk_same(other.memref, touch.memref) && tk_is(other.op, "memref.load") &&
          tk_contains(site, other.op))
        TK_PUSH(b->arena, reads, other.op);
    prefetch_next(b, touch.memref, reads, site, ahead);
  }
  return true;
}

bool tk_apply_prefetch(tk_record *record, tk_prefetch hint) {
  tk_builder *b = record->builder;
  if (hint.ahead) return apply_prefetch_next(record, hint);
  const tk_plan *plan = hint.plan->flush ? hint.plan->flush : hint.plan;
  MlirOperation site = hint.at->computing;
  bool found = false,
       wanted = site.ptr && record->target->backend == TK_CPU && !spreads_further(b->arena, site);
  b->loc = tk_loc(hint.directive);
  TK_EACH (buffer, plan->storage) {
    tk_ops inside = site.ptr ? accesses_inside(b->arena, buffer, site) : (tk_ops){0};
    found |= inside.count > 0;
    // Storage that lives in the loop is in the cache already.
    if (inside.count && wanted && !tk_defined_inside(buffer, site))
      prefetch(b, buffer, inside, site);
  }
  return found || tk_error(hint.directive, "nothing in this loop touches the result of \"%s\"",
                           hint.plan->name);
}
