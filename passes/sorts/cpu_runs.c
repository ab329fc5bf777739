// Makes a run of each row on a core, or of each part of a row if there are more cores than rows.
//
// Where only the first k are wanted, most elements are filtered out before the sort. They are dealt
// in turn into about 2k groups, and the kth least of the groups' minima is a bound that at least k
// elements meet, and seldom more than 1.4k. With k = 2:
//   keys 9 4 7 8 | 5 6 1 9 | 8 3 7 6      minima 5 3 1 6      bound 3      sorted: 1 3
#include "passes/sorts/sorter.h"

// A shorter part would not pay for its thread, nor fewer keys in a group for the second sort.
enum { LEAST_PART_LENGTH = 8192, LEAST_GROUP_SIZE = 2 };

typedef struct {
  const tk_sorter *s;
  tk_values row, items;
  MlirValue first, length, wanted;  // of the part
  MlirValue groups, minima;
} part;

static MlirValue read_key(const part *p, MlirValue at) {
  return tk_read_key(p->s, p->row, index_add(p->s->b, p->first, at));
}

// Each of these three fills `items`, and gives their number.
static MlirValue take_all(const part *p) {
  tk_builder *b = p->s->b;
  MlirOperation loop = tk_for(b, p->length, TK_VECTORIZE);
  tk_item item = tk_read_item(p->s, p->row, index_add(b, p->first, tk_loop_index(loop)));
  tk_store_item(p->s, item, p->items, tk_loop_index(loop));
  tk_move_after(b, loop);
  return p->length;
}

// Moves the cursor into a loop over whole vectors, and gives the index of a lane.
static MlirValue open_vectors(tk_builder *b, MlirValue count, MlirOperation *loop) {
  MlirValue lanes = arith_index(b, TK_SORT_LANES);
  *loop = scf_for(b, arith_index(b, 0), count, lanes, TK_NO_VALUES);
  return index_add(b, tk_loop_index(*loop), tk_loop_index(tk_for(b, lanes, TK_VECTORIZE)));
}

// The bound holds without the keys of the last, partial round.
static MlirValue take_minima(const part *p) {
  tk_builder *b = p->s->b;
  MlirOperation loop;
  MlirValue group = open_vectors(b, p->groups, &loop);
  MlirType type = tk_element_type(p->minima);
  memref_store(b, arith_int(b, type, tk_bit_width(type) == 64 ? INT64_MAX : INT32_MAX), p->minima,
               TK_VALUES(group));
  tk_move_after(b, loop);

  MlirOperation rounds = tk_for(b, index_div(b, p->length, p->groups), TK_SERIAL);
  MlirValue start = index_mul(b, tk_loop_index(rounds), p->groups);
  group = open_vectors(b, p->groups, &loop);
  MlirValue least = memref_load(b, p->minima, TK_VALUES(group));
  least = tk_binary(b, "arith.minsi", least, read_key(p, index_add(b, start, group)));
  memref_store(b, least, p->minima, TK_VALUES(group));
  tk_move_after(b, rounds);

  group = open_vectors(b, p->groups, &loop);
  tk_item item = tk_make_item(p->s, memref_load(b, p->minima, TK_VALUES(group)), group);
  tk_store_item(p->s, item, p->items, group);
  tk_move_after(b, loop);
  return p->groups;
}

// Once there are enough, a later key that only equals the bound cannot be among the first.
static MlirValue meets_bound(const part *p, MlirValue keys, MlirValue bound, MlirValue count) {
  tk_builder *b = p->s->b;
  MlirValue lacks_some = arith_cmpi(b, TK_SLT, count, p->wanted);
  int64_t lanes = tk_lanes(tk_type(keys));
  if (lanes) bound = vector_broadcast(b, lanes, bound);
  MlirValue is_less = arith_cmpi(b, TK_SLT, keys, bound);
  return arith_select(b, lacks_some, arith_cmpi(b, TK_SLE, keys, bound), is_less);
}

// Every key is stored, and the count moves on past those that stay.
static MlirValue append(const part *p, MlirValue from, MlirValue below, MlirValue bound,
                        MlirValue count) {
  tk_builder *b = p->s->b;
  MlirOperation loop = tk_count_up(b, from, below, TK_VALUES(count));
  MlirValue at = tk_loop_index(loop), key = read_key(p, at), next = tk_argument(tk_body(loop), 1);
  tk_store_item(p->s, tk_make_item(p->s, key, index_add(b, p->first, at)), p->items, next);
  MlirValue stays = meets_bound(p, key, bound, count);
  return tk_close_with(
      b, loop, index_add(b, next, tk_convert(b, "arith.index_castui", stays, b->index_type)));
}

static MlirValue take_within(const part *p, MlirValue bound) {
  tk_builder *b = p->s->b;
  MlirValue zero = arith_index(b, 0), lanes = arith_index(b, TK_SORT_LANES);
  MlirValue keys = tk_alloc(b, "local", tk_type(bound), TK_VALUES(lanes));
  MlirValue whole = index_sub(b, p->length, index_rem(b, p->length, lanes));
  MlirOperation loop = scf_for(b, zero, whole, lanes, TK_VALUES(zero));
  MlirValue start = tk_loop_index(loop), count = tk_argument(tk_body(loop), 1);
  MlirOperation vector = tk_for(b, lanes, TK_VECTORIZE);
  MlirValue lane = tk_loop_index(vector);
  memref_store(b, read_key(p, index_add(b, start, lane)), keys, TK_VALUES(lane));
  tk_move_after(b, vector);
  MlirValue meets = meets_bound(p, vector_load(b, keys, zero, TK_SORT_LANES), bound, count);
  MlirOperation branch = scf_if(b, vector_reduction(b, "or", meets), TK_TYPES(b->index_type));
  scf_yield(b, TK_VALUES(append(p, start, index_add(b, start, lanes), bound, count)));
  scf_else(b, branch);
  count = tk_close_with(b, loop, tk_close_with(b, branch, count));
  return append(p, whole, p->length, bound, count);
}

// The minima and the candidates go through one copy of the sort, in two turns of a loop. Gives
// where the sorted items start.
static MlirValue sort_first_few(const part *p, MlirValue half) {
  const tk_sorter *s = p->s;
  tk_builder *b = s->b;
  MlirValue zero = arith_index(b, 0), one = arith_index(b, 1), two = arith_index(b, 2);
  MlirValue enough = index_mul(b, p->groups, arith_index(b, LEAST_GROUP_SIZE));
  MlirValue filters = arith_cmpi(b, TK_SGE, p->length, enough);
  MlirOperation turns = tk_count_up(b, arith_select(b, filters, zero, one), two, TK_VALUES(zero));
  MlirOperation is_first =
      scf_if(b, arith_cmpi(b, TK_EQ, tk_loop_index(turns), zero), TK_TYPES(b->index_type));
  scf_yield(b, TK_VALUES(take_minima(p)));
  scf_else(b, is_first);
  MlirOperation has_bound = scf_if(b, filters, TK_TYPES(b->index_type));
  MlirValue kth = index_sub(b, index_add(b, tk_argument(tk_body(turns), 1), p->wanted), one);
  scf_yield(b, TK_VALUES(take_within(p, tk_key_of_item(s, tk_load_item(s, p->items, kth)))));
  scf_else(b, has_bound);
  MlirValue count = tk_close_with(b, is_first, tk_close_with(b, has_bound, take_all(p)));
  return tk_close_with(b, turns, tk_sort_on_core(s, p->items, half, count));
}

static MlirValue choose_part_length(const tk_sorter *s) {
  tk_builder *b = s->b;
  MlirValue one = arith_index(b, 1), length = index_max(b, s->length, one);
  MlirValue most = index_max(b, index_div(b, length, arith_index(b, LEAST_PART_LENGTH)), one);
  if (tk_is_constant_equal(most, 1)) return length;
  MlirValue rows = index_max(b, s->rows, one);
  MlirValue parts = index_min(b, most, index_ceildiv(b, tk_workers(b), rows));
  return index_ceildiv(b, length, parts);
}

void tk_make_runs_on_cpu(tk_sorter *s) {
  tk_builder *b = s->b;
  tk_cut_rows(s, choose_part_length(s));
  MlirValue lanes = arith_index(b, TK_SORT_LANES), half = index_add(b, s->part_length, lanes);
  MlirValue capacity = index_add(b, half, half);
  part p = {s};
  p.groups = index_ceildiv(b, index_add(b, s->run_length, s->run_length), lanes);
  p.groups = index_mul(b, p.groups, lanes);
  MlirValue most_groups = index_min(b, p.groups, s->part_length);

  tk_values at = tk_open_parallel(b, TK_VALUES(s->rows, s->parts));
  p.row = tk_unflatten(b, TK_AT(at, 0), s->row_extents);
  p.items = tk_alloc_items(s, NULL, capacity);
  p.first = index_mul(b, TK_AT(at, 1), s->part_length);
  p.length = tk_length_of_part(s, TK_AT(at, 1));
  p.wanted = s->run_length;
  int64_t groups, length;
  bool takes_all = tk_same(s->kept, s->length) ||
                   (tk_is_constant(p.groups, &groups) && tk_is_constant(s->length, &length) &&
                    length / LEAST_GROUP_SIZE < groups);
  if (!takes_all) p.minima = tk_alloc(b, NULL, tk_key_type(s), TK_VALUES(most_groups));
  MlirValue first =
      takes_all ? tk_sort_on_core(s, p.items, half, take_all(&p)) : sort_first_few(&p, half);
  tk_put_run(s, p.items, first, TK_AT(at, 0), TK_AT(at, 1));
}
