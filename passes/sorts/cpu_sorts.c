// Sorts items on one core, with no branch that depends on a key. A few go straight to their ranks,
// which vectors count. More take a radix sort, from the lowest byte of the key to the highest.
#include "passes/analysis/linear.h"
#include "passes/sorts/sorter.h"

// Ranking n items takes n * n / TK_SORT_LANES steps, and a radix sort at least 4 * DIGITS.
enum { MOST_RANKED = 128, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, BATCH = 4 };

static MlirValue as_index(tk_builder *b, MlirValue x) {
  return tk_convert(b, "arith.index_castui", x, b->index_type);
}

// Adds to `rank` those of the items from `from` below `below` that come before `item`. A predicate
// other than TK_EQ says that from their keys alone.
static MlirValue count_before(const tk_sorter *s, tk_values buffers, tk_item item, MlirValue from,
                              MlirValue below, tk_int_predicate by_keys, MlirValue rank) {
  tk_builder *b = s->b;
  MlirOperation loop = tk_count_up(b, from, below, TK_VALUES(rank));
  tk_item other = tk_load_item(s, buffers, tk_loop_index(loop));
  MlirValue is_before = by_keys == TK_EQ ? tk_is_before(s, other, item)
                                         : arith_cmpi(b, by_keys, TK_AT(other, 0), TK_AT(item, 0));
  MlirValue minus_one = tk_convert(b, "arith.extsi", is_before, tk_type(rank));
  return tk_close_with(b, loop,
                       tk_binary(b, "arith.subi", tk_argument(tk_body(loop), 1), minus_one));
}

// The lanes past the end get ranks that nothing reads.
static void sort_by_ranks(const tk_sorter *s, tk_values buffers, MlirValue half, MlirValue count) {
  tk_builder *b = s->b;
  MlirType counter = TK_AT(s->item, 0);  // as wide as the comparisons
  MlirValue zero = arith_index(b, 0), lanes = arith_index(b, TK_SORT_LANES);
  MlirValue ranks = tk_alloc(b, "local", counter, TK_VALUES(arith_index(b, MOST_RANKED)));
  MlirOperation vectors = scf_for(b, zero, count, lanes, TK_NO_VALUES);
  MlirValue own =
      index_add(b, tk_loop_index(vectors), tk_loop_index(tk_for(b, lanes, TK_VECTORIZE)));
  tk_item item = tk_load_item(s, buffers, own);
  MlirValue rank = arith_zero(b, counter);
  if (s->is_packed) {
    rank = count_before(s, buffers, item, zero, count, TK_EQ, rank);
  } else {  // only the vector's own items need their positions compared
    MlirValue start = tk_loop_index(vectors), end = index_min(b, count, index_add(b, start, lanes));
    rank = count_before(s, buffers, item, zero, start, TK_SLE, rank);
    rank = count_before(s, buffers, item, start, end, TK_EQ, rank);
    rank = count_before(s, buffers, item, end, count, TK_SLT, rank);
  }
  memref_store(b, rank, ranks, TK_VALUES(own));
  tk_move_after(b, vectors);

  MlirOperation loop = tk_for(b, count, TK_SERIAL);
  rank = as_index(b, memref_load(b, ranks, TK_VALUES(tk_loop_index(loop))));
  item = tk_load_item(s, buffers, tk_loop_index(loop));
  tk_store_item(s, item, buffers, index_add(b, half, rank));
  tk_move_after(b, loop);
}

typedef struct {
  const tk_sorter *s;
  tk_values buffers;
  MlirValue count;
  MlirValue counts;  // of each digit in each pass
} radix_sort;

// Where the count of the item's digit is.
static MlirValue counter_of(const radix_sort *r, tk_item item, MlirValue pass) {
  tk_builder *b = r->s->b;
  MlirValue word = tk_binary_int(b, "arith.xori", TK_AT(item, 0), INT64_MIN);
  MlirValue byte = index_add(b, pass, arith_index(b, r->s->is_packed ? sizeof(int32_t) : 0));
  MlirValue shift = index_mul(b, byte, arith_index(b, DIGIT_BITS));
  word = tk_binary(b, "arith.shrui", word, tk_convert(b, "arith.index_cast", shift, tk_type(word)));
  MlirValue digit = as_index(b, tk_binary_int(b, "arith.andi", word, DIGITS - 1));
  return index_add(b, index_mul(b, pass, arith_index(b, DIGITS)), digit);
}

// Gives the count from before.
static MlirValue count_one(const radix_sort *r, MlirValue counter) {
  tk_builder *b = r->s->b;
  MlirValue before = memref_load(b, r->counts, TK_VALUES(counter));
  memref_store(b, tk_binary_int(b, "arith.addi", before, 1), r->counts, TK_VALUES(counter));
  return before;
}

static void count_digits(const radix_sort *r, int64_t passes) {
  tk_builder *b = r->s->b;
  MlirOperation loop = tk_for(b, arith_index(b, passes * DIGITS), TK_VECTORIZE);
  memref_store(b, arith_zero(b, tk_element_type(r->counts)), r->counts,
               TK_VALUES(tk_loop_index(loop)));
  tk_move_after(b, loop);
  loop = tk_for(b, r->count, TK_SERIAL);
  tk_item item = tk_load_item(r->s, r->buffers, tk_loop_index(loop));
  for (int pass = 0; pass < passes; pass++) count_one(r, counter_of(r, item, arith_index(b, pass)));
  tk_move_after(b, loop);
}

// The items are stored last, as a load may have to wait for the address of each earlier store.
static void move_items(const radix_sort *r, MlirValue pass, MlirValue from, int count,
                       MlirValue to) {
  tk_builder *b = r->s->b;
  tk_item items[BATCH];
  MlirValue places[BATCH];
  for (int i = 0; i < count; i++)
    items[i] = tk_load_item(r->s, r->buffers, index_add(b, from, arith_index(b, i)));
  for (int i = 0; i < count; i++)
    places[i] = as_index(b, count_one(r, counter_of(r, items[i], pass)));
  for (int i = 0; i < count; i++)
    tk_store_item(r->s, items[i], r->buffers, index_add(b, to, places[i]));
}

static void move_by_digit(const radix_sort *r, MlirValue pass, MlirValue from, MlirValue to) {
  tk_builder *b = r->s->b;
  MlirValue digits = arith_index(b, DIGITS), first = index_mul(b, pass, digits);
  MlirValue end = index_add(b, first, digits);
  MlirOperation loop =
      tk_count_up(b, first, end, TK_VALUES(arith_zero(b, tk_element_type(r->counts))));
  MlirValue sum = tk_argument(tk_body(loop), 1);
  MlirValue own = memref_load(b, r->counts, TK_VALUES(tk_loop_index(loop)));
  memref_store(b, sum, r->counts, TK_VALUES(tk_loop_index(loop)));
  tk_close_with(b, loop, tk_binary(b, "arith.addi", sum, own));

  MlirValue batch = arith_index(b, BATCH),
            whole = index_sub(b, r->count, index_rem(b, r->count, batch));
  loop = scf_for(b, arith_index(b, 0), whole, batch, TK_NO_VALUES);
  move_items(r, pass, index_add(b, from, tk_loop_index(loop)), BATCH, to);
  tk_move_after(b, loop);
  loop = tk_count_up(b, whole, r->count, TK_NO_VALUES);
  move_items(r, pass, index_add(b, from, tk_loop_index(loop)), 1, to);
  tk_move_after(b, loop);
}

// A digit that all keys share takes no pass, so narrow types and small numbers cost less.
static MlirValue sort_by_digits(const tk_sorter *s, tk_values buffers, MlirValue half,
                                MlirValue count) {
  tk_builder *b = s->b;
  int64_t passes = tk_bit_width(tk_key_type(s)) / DIGIT_BITS;
  radix_sort r = {s, buffers, count};
  r.counts =
      tk_alloc(b, "local", tk_integer_type(b, 32), TK_VALUES(arith_index(b, passes * DIGITS)));
  count_digits(&r, passes);
  MlirValue zero = arith_index(b, 0);
  MlirOperation loop = tk_count_up(b, zero, arith_index(b, passes), TK_VALUES(zero));
  MlirValue pass = tk_loop_index(loop), from = tk_argument(tk_body(loop), 1);
  MlirValue to = index_sub(b, half, from);
  MlirValue alike =
      memref_load(b, r.counts, TK_VALUES(counter_of(&r, tk_load_item(s, buffers, from), pass)));
  MlirValue differs = arith_cmpi(b, TK_NE, as_index(b, alike), count);
  MlirOperation branch = scf_if(b, differs, (tk_types){0});
  move_by_digit(&r, pass, from, to);
  tk_move_after(b, branch);
  return tk_close_with(b, loop, arith_select(b, differs, to, from));
}

MlirValue tk_sort_on_core(const tk_sorter *s, tk_values buffers, MlirValue half, MlirValue count) {
  tk_builder *b = s->b;
  if (tk_range_of(s->part_length).high <= MOST_RANKED) {
    sort_by_ranks(s, buffers, half, count);
    return half;
  }
  MlirOperation branch =
      scf_if(b, arith_cmpi_int(b, TK_SLE, count, MOST_RANKED), TK_TYPES(b->index_type));
  sort_by_ranks(s, buffers, half, count);
  scf_yield(b, TK_VALUES(half));
  scf_else(b, branch);
  return tk_close_with(b, branch, sort_by_digits(s, buffers, half, count));
}
