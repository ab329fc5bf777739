// Merges the runs of each row in pairs, with a launch for each round, and keeps only the first few
// items of each result. The rounds go to and fro between the two halves of one buffer.
//
// A merge is shared out by merge path (Odeh, Green, Mwassi, Shmueli and Birk, 2012): whoever gives
// the result from place 3 on finds by bisection how many of the first 3 come from the left run.
//   left 1 4 6 7, right 2 3 5 8:  one does, so it goes on from 4 and 5
#include "passes/sorts/sorter.h"

enum { MOST_ROUNDS = 31 };

static MlirValue half_size(const tk_sorter *s) {
  return tk_product_of(s->b, TK_VALUES(s->rows, s->parts, s->run_length));
}

void tk_cut_rows(tk_sorter *s, MlirValue part_length) {
  tk_builder *b = s->b;
  s->part_length = part_length;
  s->parts = index_ceildiv(b, s->length, part_length);
  s->run_length = index_min(b, s->kept, part_length);
  int64_t parts;
  if (tk_is_constant(s->parts, &parts) && parts <= 1) return;
  // One part needs neither half, and two need one.
  MlirValue halves = index_sub(b, s->parts, arith_index(b, 1));
  halves = index_max(b, halves, arith_index(b, 0));
  halves = index_min(b, halves, arith_index(b, 2));
  s->runs = tk_alloc_items(s, NULL, index_mul(b, halves, half_size(s)));
}

MlirValue tk_length_of_part(const tk_sorter *s, MlirValue part) {
  tk_builder *b = s->b;
  return index_min(b, s->part_length, index_sub(b, s->length, index_mul(b, part, s->part_length)));
}

// Within a half. A merged run starts where its first part's did.
static MlirValue start_of_run(const tk_sorter *s, MlirValue row, MlirValue part) {
  tk_builder *b = s->b;
  return index_mul(b, index_add(b, index_mul(b, row, s->parts), part), s->run_length);
}

// Where a run goes: to the result if `is_last`, and otherwise to `runs` from `start` on.
typedef struct {
  MlirValue is_last, start;
  tk_values row;
} destination;

static destination destination_of(const tk_sorter *s, MlirValue row, MlirValue part) {
  destination to = {.row = tk_unflatten(s->b, row, s->row_extents)};
  to.is_last = arith_cmpi_int(s->b, TK_SLE, s->parts, 1);
  to.start = start_of_run(s, row, part);
  return to;
}

static void put(const tk_sorter *s, tk_item item, destination to, MlirValue at) {
  tk_builder *b = s->b;
  MlirOperation branch = s->runs.count ? scf_if(b, to.is_last, (tk_types){0}) : (MlirOperation){0};
  tk_write_position(s, item, to.row, at);
  if (!branch.ptr) return;
  scf_else(b, branch);
  tk_store_item(s, item, s->runs, index_add(b, to.start, at));
  tk_move_after(b, branch);
}

void tk_put_in_run(const tk_sorter *s, tk_item item, MlirValue row, MlirValue part, MlirValue at) {
  put(s, item, destination_of(s, row, part), at);
}

void tk_put_run(const tk_sorter *s, tk_values buffers, MlirValue first, MlirValue row,
                MlirValue part) {
  tk_builder *b = s->b;
  destination to = destination_of(s, row, part);
  MlirOperation loop = tk_for(b, index_min(b, s->kept, tk_length_of_part(s, part)), TK_SERIAL);
  MlirValue at = tk_loop_index(loop);
  put(s, tk_load_item(s, buffers, index_add(b, first, at)), to, at);
  tk_move_after(b, loop);
}

typedef struct {
  MlirValue start, length;
} run;

static tk_item item_of(const tk_sorter *s, run from, MlirValue at) {
  return tk_load_item(s, s->runs, index_add(s->b, from.start, at));
}

// How many of the first `count` items of the merge come from the left run.
static MlirValue find_path(const tk_sorter *s, run left, run right, MlirValue count) {
  tk_builder *b = s->b;
  MlirValue one = arith_index(b, 1), most = index_min(b, count, left.length);
  MlirValue least = index_sub(b, count, index_min(b, count, right.length));
  tk_values ends;
  MlirOperation loop = tk_begin_while(b, TK_VALUES(least, most), &ends);
  ends = tk_while_holds(b, loop, arith_cmpi(b, TK_SLT, TK_AT(ends, 0), TK_AT(ends, 1)));
  MlirValue middle = tk_binary(b, "arith.shrui", index_add(b, TK_AT(ends, 0), TK_AT(ends, 1)), one);
  MlirValue next = index_add(b, middle, one);
  tk_item x = item_of(s, left, middle), y = item_of(s, right, index_sub(b, count, next));
  MlirValue is_too_many = tk_is_before(s, y, x);
  least = arith_select(b, is_too_many, TK_AT(ends, 0), next);
  scf_yield(b, TK_VALUES(least, arith_select(b, is_too_many, middle, TK_AT(ends, 1))));
  tk_move_after(b, loop);
  return tk_result(loop, 0);
}

// A run that has ended is read at the left one's start, so that no branch depends on the keys.
static void merge_span(const tk_sorter *s, run left, run right, destination to, MlirValue from,
                       MlirValue count) {
  tk_builder *b = s->b;
  MlirValue path = find_path(s, left, right, from);
  MlirOperation loop = tk_count_up(b, arith_index(b, 0), count, TK_VALUES(path));
  MlirValue at = index_add(b, from, tk_loop_index(loop)), taken = tk_argument(tk_body(loop), 1);
  const run both[] = {left, right};
  const MlirValue next[] = {taken, index_sub(b, at, taken)};
  MlirValue has_ended[2];
  tk_item heads[2];
  for (int i = 0; i < 2; i++) {
    has_ended[i] = arith_cmpi(b, TK_SGE, next[i], both[i].length);
    MlirValue place = index_add(b, both[i].start, next[i]);
    heads[i] = tk_load_item(s, s->runs, arith_select(b, has_ended[i], left.start, place));
  }
  MlirValue leaves_left =
      tk_binary(b, "arith.ori", has_ended[0], tk_is_before(s, heads[1], heads[0]));
  MlirValue takes_left = tk_binary_int(b, "arith.xori", leaves_left, 1);
  takes_left = tk_binary(b, "arith.ori", takes_left, has_ended[1]);
  put(s, tk_select_item(s, takes_left, heads[0], heads[1]), to, at);
  tk_close_with(
      b, loop, index_add(b, taken, tk_convert(b, "arith.index_castui", takes_left, b->index_type)));
}

// Each run holds the first few of `width` parts.
static void merge_round(const tk_sorter *s, MlirValue round, MlirValue width, MlirValue span) {
  tk_builder *b = s->b;
  MlirValue half = half_size(s), twice = index_add(b, width, width);
  MlirValue source = index_mul(b, half, tk_binary_int(b, "arith.andi", round, 1));
  MlirValue covered = index_mul(b, width, s->part_length), longest = index_min(b, s->kept, covered);
  MlirValue merged = index_min(b, s->kept, index_add(b, covered, covered));
  MlirValue pairs = index_ceildiv(b, s->parts, twice);
  tk_values at = tk_open_parallel(b, TK_VALUES(s->rows, pairs, index_ceildiv(b, merged, span)));

  MlirValue part = index_mul(b, TK_AT(at, 1), twice);
  destination to = destination_of(s, TK_AT(at, 0), part);
  MlirValue rest = index_sub(b, s->length, index_mul(b, part, s->part_length));
  run left = {index_add(b, source, to.start)}, right;
  left.length = index_min(b, longest, rest);
  right.start = index_add(b, left.start, index_mul(b, width, s->run_length));
  right.length = index_min(b, longest, index_sub(b, rest, index_min(b, rest, covered)));
  to.start = index_add(b, to.start, index_sub(b, half, source));
  to.is_last = arith_cmpi(b, TK_SGE, twice, s->parts);
  MlirValue total = index_min(b, s->kept, index_add(b, left.length, right.length));
  MlirValue from = index_mul(b, TK_AT(at, 2), span);
  scf_if(b, arith_cmpi(b, TK_SLT, from, total), (tk_types){0});
  merge_span(s, left, right, to, from, index_min(b, span, index_sub(b, total, from)));
}

void tk_merge_runs(const tk_sorter *s, int64_t span) {
  tk_builder *b = s->b;
  if (!s->runs.count) return;
  int64_t parts, rounds = MOST_ROUNDS;
  while (tk_is_constant(s->parts, &parts) && INT64_C(1) << (rounds - 1) >= parts) rounds--;
  MlirValue bound = index_sub(b, s->parts, arith_index(b, 1));
  bound = index_min(b, bound, arith_index(b, rounds));
  MlirOperation loop = tk_for(b, bound, TK_SERIAL);
  MlirValue width = tk_binary(b, "arith.shli", arith_index(b, 1), tk_loop_index(loop));
  scf_if(b, arith_cmpi(b, TK_SLT, width, s->parts), (tk_types){0});
  merge_round(s, tk_loop_index(loop), width, arith_index(b, span));
  tk_move_after(b, loop);
}
