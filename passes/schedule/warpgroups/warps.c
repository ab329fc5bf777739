// Attention `by_warps`, for chips that have mma.sync and cp.async. A warp's sums lie in its lanes
// as they do under wgmma, so the same stages run on them. A block takes one tile:
//
//   all threads copy the queries and the first block's keys and values; each warp loads its queries
//   for each block of keys:
//     all wait for its copies, and start those of the next into the other of two slots
//     each warp makes its scores, turns them into weights, and adds those times the values
//
// The queries pass through the second slot. Threads compute what they copy, so any factor will do.
#include "base/integers.h"
#include "dialect/matrix.h"
#include "passes/loops/guards.h"
#include "passes/schedule/warpgroups/tiles.h"
#include "passes/tiles/unit.h"

enum {
  PIECE = 8,    // elements that a thread copies at once, and that make a row of ldmatrix
  SQUARE = 16,  // the side of the part of an operand that one ldmatrix loads
  SUMS = 4,     // of a lane, in one mma.sync
};

static int64_t pitch_of(const tk_wg_kernel *k, const tk_wg_operand *operand) {
  return k->lengths[operand->map.inner] + TK_ROW_PADDING;
}

static int64_t size_of(const tk_wg_kernel *k, const tk_wg_operand *operand) {
  return k->lengths[operand->map.outer] * pitch_of(k, operand);
}

static int64_t slot_size(const tk_wg_kernel *k) {
  return size_of(k, &k->right) + size_of(k, &k->values);
}

static int64_t storage_size(const tk_wg_kernel *k) {
  return slot_size(k) + tk_max(slot_size(k), size_of(k, &k->left));
}

int64_t tk_wg_shared_bytes_by_warps(const tk_wg_kernel *k) {
  return storage_size(k) * tk_byte_size(tk_type(k->weights));
}

// --- Copies --------------------------------------------------------------------------------------

typedef struct {
  tk_wg_kernel *k;
  MlirValue thread;
  MlirValue first_key, end;  // of the block, and of the tile's keys
} copier;

// Gives the index along a role, and opens a branch for when that is inside, unless it must be.
static MlirValue enter(const copier *c, int role, MlirValue offset, MlirType type,
                       tk_ops *branches) {
  tk_wg_kernel *k = c->k;
  tk_builder *b = k->b;
  bool is_key = role == k->depth;
  MlirValue index = index_add(b, is_key ? c->first_key : k->origins[role], offset);
  MlirValue end = is_key ? c->end : TK_AT(k->extents, role);
  int64_t known;
  if (tk_is_constant(end, &known) && known % k->lengths[role] == 0 &&
      !(is_key && k->online->limits.firsts))
    return index;
  MlirValue inside = arith_cmpi(b, TK_SLT, index, end);
  tk_set(tk_definer(inside), TK_SETTLED, mlirUnitAttrGet(b->context));
  TK_PUSH(b->arena, *branches, scf_if(b, inside, TK_TYPES(type)));
  return index;
}

// Past the ends it stores zeros.
static void copy_piece(const copier *c, const tk_wg_operand *operand, MlirValue outer,
                       MlirValue first, MlirValue place) {
  tk_wg_kernel *k = c->k;
  tk_builder *b = k->b;
  const tk_wg_stage *stage = operand->stage;
  MlirOperation lanes = tk_for(b, arith_index(b, PIECE), TK_VECTORIZE);
  MlirValue inner = index_add(b, first, tk_loop_index(lanes));
  tk_map values = tk_wg_map_origins(k, stage);
  tk_ops branches = {0};
  const int roles[] = {operand->map.outer, operand->map.inner};
  for (int i = 0; i < 2; i++)
    tk_map_value(b, &values, tk_axis_index(&stage->stage, tk_wg_axis(stage, roles[i])),
                 enter(c, roles[i], i ? inner : outer, tk_type(operand->factor), &branches));
  MlirValue factor = tk_recompute(b, operand->factor, stage->stage.op, &values);
  for (int i = branches.count - 1; i >= 0; i--) {
    scf_close_if(b, TK_AT(branches, i), TK_VALUES(factor));
    factor = tk_result(TK_AT(branches, i), 0);
  }
  MlirValue row = tk_times_plus(b, outer, pitch_of(k, operand), place);
  memref_store(b, factor, k->storage, TK_VALUES(index_add(b, row, inner)));
  tk_move_after(b, lanes);
}

// Each round takes as many whole rows as the threads cover, so a thread keeps its column.
static void copy_operand(const copier *c, const tk_wg_operand *operand, MlirValue place) {
  tk_wg_kernel *k = c->k;
  int64_t threads = tk_wg_consumers(k) * TK_WARPGROUP_THREADS,
          rows = k->lengths[operand->map.outer];
  int64_t pieces = k->lengths[operand->map.inner] / PIECE, each = threads / pieces;
  MlirValue across = arith_index(k->b, pieces), down = index_div(k->b, c->thread, across);
  MlirValue first = index_rem(k->b, c->thread, across);
  first = index_mul(k->b, first, arith_index(k->b, PIECE));
  for (int64_t row = 0; row < rows; row += each) {
    int64_t count = tk_min(each, rows - row);
    MlirOperation branch = {0};
    if (count * pieces < threads)
      branch = scf_if(k->b, arith_cmpi_int(k->b, TK_SLT, down, count), (tk_types){0});
    copy_piece(c, operand, index_add(k->b, down, arith_index(k->b, row)), first, place);
    if (branch.ptr) tk_move_after(k->b, branch);
  }
}

static MlirValue place_of_values(tk_wg_kernel *k, MlirValue slot) {
  return index_add(k->b, slot, arith_index(k->b, size_of(k, &k->right)));
}

static void copy_block(const copier *c, MlirValue slot) {
  copy_operand(c, &c->k->right, slot);
  copy_operand(c, &c->k->values, place_of_values(c->k, slot));
}

static void await_copies(tk_builder *b) {
  tk_await(b, 0);
  TK_OP(b, "tk.barrier");
}

// --- Products ------------------------------------------------------------------------------------

// Where the lane's row of an operand's first square starts. The four matrices of a left operand go
// down its side first, and those of a right one along the depth.
static MlirValue own_row(tk_wg_kernel *k, const tk_wg_operand *operand, MlirValue place) {
  tk_builder *b = k->b;
  MlirValue piece = arith_index(b, PIECE), two = arith_index(b, 2),
            matrix = index_div(b, k->lane, piece);
  MlirValue fast = index_rem(b, matrix, two), slow = index_div(b, matrix, two);
  bool is_left = operand->side == k->rows, is_transposed = operand->map.inner == operand->side;
  MlirValue side = is_left ? tk_times_plus(b, k->warp, 2, fast) : slow,
            depth = is_left ? slow : fast;
  MlirValue outer = index_rem(b, k->lane, piece);
  outer = tk_times_plus(b, is_transposed ? depth : side, PIECE, outer);
  MlirValue inner = index_mul(b, is_transposed ? side : depth, piece);
  return index_add(b, tk_times_plus(b, outer, pitch_of(k, operand), inner), place);
}

static MlirValue load_square(tk_wg_kernel *k, const tk_wg_operand *operand, MlirValue row,
                             int64_t side, int64_t depth) {
  bool is_transposed = operand->map.inner == operand->side;
  int64_t pitch = pitch_of(k, operand),
          offset = is_transposed ? depth * pitch + side : side * pitch + depth;
  MlirValue index = index_add(k->b, row, arith_index(k->b, offset));
  return tk_load_matrix(k->b, k->storage, TK_VALUES(index), 4, is_transposed);
}

static MlirValue four_of(tk_builder *b, MlirValue vector, int64_t first) {
  return vector_shuffle(b, vector, vector,
                        TK_LITERAL(tk_integers, int64_t, first, first + 1, first + 2, first + 3));
}

// `left` has a fragment for each step of the depth. Null sums stand for zeros.
static MlirValue multiply(tk_wg_kernel *k, tk_values left, const tk_wg_operand *right,
                          MlirValue place, MlirValue sums) {
  tk_builder *b = k->b;
  tk_dot_type type = mlirTypeIsAF16(tk_type(right->factor)) ? TK_DOT_F16 : TK_DOT_BF16;
  const tk_matrix_instruction *unit =
      tk_find_matrix_instruction(k->target, (tk_dot_kind){type, type});
  MlirValue row = own_row(k, right, place), zero = arith_zero(b, mlirF32TypeGet(b->context));
  tk_values parts = {0}, lanes = {0};
  for (int64_t first = 0; first < k->lengths[right->side] / 2; first += SUMS) {
    tk_values own = {0};
    for (int i = 0; i < SUMS; i++)
      TK_PUSH(b->arena, own, sums.ptr ? vector_extract(b, sums, first + i) : zero);
    TK_PUSH(b->arena, parts, vector_from_elements(b, own));
  }
  TK_EACH (fragment, left)
    for (int part = 0; part < parts.count; part += 2) {
      MlirValue square =
          load_square(k, right, row, (int64_t)part * PIECE, (int64_t)fragment_at * SQUARE);
      for (int half = 0; half < 2; half++)
        TK_AT(parts, part + half) = tk_mma(
            b, unit, fragment, four_of(b, square, (int64_t)half * SUMS), TK_AT(parts, part + half));
    }
  TK_EACH (part, parts)
    for (int i = 0; i < SUMS; i++) TK_PUSH(b->arena, lanes, vector_extract(b, part, i));
  return vector_from_elements(b, lanes);
}

static tk_values load_queries(tk_wg_kernel *k, MlirValue place) {
  tk_values fragments = {0};
  MlirValue row = own_row(k, &k->left, place);
  for (int64_t depth = 0; depth < k->lengths[k->first_depth]; depth += SQUARE)
    TK_PUSH(k->b->arena, fragments, load_square(k, &k->left, row, 0, depth));
  return fragments;
}

static tk_values as_fragments(tk_wg_kernel *k, tk_values words) {
  tk_values fragments = {0};
  MlirType type = tk_vector_type(PIECE, tk_type(k->weights));
  for (int first = 0; first < words.count; first += 4) {
    MlirValue four = vector_from_elements(k->b, (tk_values){&TK_AT(words, first), 4, 0});
    TK_PUSH(k->b->arena, fragments, TK_VALUE(k->b, type, "vector.bitcast", TK_VALUES(four)));
  }
  return fragments;
}

// --- The nest ------------------------------------------------------------------------------------

static void fetch_next(copier c, MlirOperation loop, MlirValue slot) {
  tk_builder *b = c.k->b;
  MlirOperation fetch = tk_fetch(b);
  c.first_key = index_add(b, tk_loop_index(loop), tk_operand(loop, 2));
  scf_if(b, arith_cmpi(b, TK_SLT, c.first_key, c.end), (tk_types){0});
  copy_block(&c, slot);
  tk_move_after(b, fetch);
}

static MlirValue slot_of(tk_wg_kernel *k, MlirValue turn) {
  MlirValue which = tk_binary_int(k->b, "arith.andi", turn, 1);
  return index_mul(k->b, which, arith_index(k->b, slot_size(k)));
}

static void run_tile(tk_wg_kernel *k, MlirValue thread) {
  tk_builder *b = k->b;
  tk_wg_keys keys = tk_wg_find_keys(k);
  copier c = {k, thread, keys.first, keys.end};
  MlirValue one = arith_index(b, 1), second = slot_of(k, one);
  MlirOperation fetch = tk_fetch(b);
  copy_operand(&c, &k->left, second);
  copy_block(&c, arith_index(b, 0));
  tk_move_after(b, fetch);
  await_copies(b);
  tk_values queries = load_queries(k, second);

  MlirOperation loop = tk_wg_open_blocks(k, keys, tk_wg_start_values(k));
  MlirValue turn = index_sub(b, tk_loop_index(loop), keys.first);
  turn = index_div(b, index_max(b, turn, arith_index(b, 0)), tk_operand(loop, 2));
  MlirValue slot = slot_of(k, turn), other = slot_of(k, index_add(b, turn, one));
  await_copies(b);
  fetch_next(c, loop, other);
  MlirValue scores = multiply(k, queries, &k->right, slot, (MlirValue){0});
  tk_wg_block block = tk_wg_weigh(k, scores, tk_argument(tk_body(loop), 1),
                                  tk_arguments(b->arena, tk_body(loop), 2));
  tk_values weights = as_fragments(k, block.weights);
  MlirValue sums = multiply(k, weights, &k->values, place_of_values(k, slot), block.sums);
  scf_yield(b, tk_join(b, TK_VALUES(sums), block.running));
  tk_move_after(b, loop);
  tk_values results = tk_results(b->arena, loop);
  tk_store_outputs(k, TK_AT(results, 0), tk_wg_finish_rows(k, results.items + 1));
}

void tk_wg_emit_by_warps(tk_wg_kernel *k) {
  tk_builder *b = k->b;
  MlirOperation blocks = tk_for(b, tk_wg_count_tiles(k), TK_BLOCK_X);
  tk_set(blocks, TK_RESIDENT, mlirUnitAttrGet(b->context));
  k->storage =
      tk_alloc(b, "shared", tk_type(k->weights), TK_VALUES(arith_index(b, storage_size(k))));
  MlirValue threads = arith_index(b, tk_wg_consumers(k) * TK_WARPGROUP_THREADS);
  MlirValue thread = tk_loop_index(tk_for(b, threads, TK_THREAD_X)),
            lanes = arith_index(b, TK_WARP_THREADS);
  k->lane = index_rem(b, thread, lanes);
  k->warp = index_div(b, thread, lanes);
  tk_wg_place_tile(k, tk_loop_index(blocks));
  run_tile(k, thread);
}
