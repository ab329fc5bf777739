// Computes the factors of a CPU's tk.pack side by side, as one longer vector. Factors that are
// neighbours in memory then take one plain load.
//   tk.pack (extsi gather X[%k + [0, 2, 4, 6]]), (extsi gather X[%k + [1, 3, 5, 7]])
//     =>  vector.bitcast (extsi (vector.load X[%k] : vector<8xi8>)) to vector<4xi32>
// Words whose lanes are far apart, and which unrolled steps read in order, are transposed whole.
#include "base/integers.h"
#include "passes/analysis/values.h"
#include "passes/loops/lanes/scattered.h"
#include "passes/loops/lanes/shuffles.h"
#include "passes/passes.h"

enum { MOST_OPS = 32 };  // that are followed back from one word

// Gathers of neighbouring elements, in all lanes.
typedef struct {
  MlirOperation first;
  tk_lane_index index;  // whose base includes the gather's own
  int count;
  MlirValue shuffled;  // their elements, interleaved
} neighbours;

typedef struct {
  tk_builder *b;
  tk_lane_forms forms;
  MlirOperation pack;
  int64_t lanes;  // of each factor; 1 for scalars
  int fuel;
  TK_LIST(neighbours) apart;
} merger;

static bool is_write(MlirOperation op) { return !tk_has_no_effects(op) && !tk_result_count(op); }

// Whether the load would read the same where the pack stands.
static bool can_move_to_pack(const merger *m, MlirOperation load) {
  for (MlirOperation op = load; op.ptr; op = tk_next(op)) {
    if (op.ptr == m->pack.ptr) return true;
    if (tk_find(op, is_write).ptr || tk_find(op, tk_is_atomic).ptr) return false;
  }
  return false;
}

// False unless all lanes are read, at places that scalars can compute.
static bool find_index(merger *m, MlirOperation load, tk_lane_index *index) {
  if (tk_is(load, "memref.load")) {
    MlirType type = tk_type(tk_result(load, 0));
    if (!tk_is_flat(tk_operand(load, 0)) || tk_lanes(type) || tk_bit_width(type) < 8) return false;
    *index = (tk_lane_index){tk_operand(load, 1)};
    return true;
  }
  if (!tk_is_scattered(load)) return false;
  *index = tk_lane_index_of(&m->forms, tk_operand(load, 2));
  tk_lane_mask mask = tk_lane_mask_of(&m->forms, tk_operand(load, 3));
  bool is_whole = tk_is_constant_mask(mask) && !tk_is_opaque(*index);
  TK_EACH (may, mask.may) is_whole &= may != 0;
  index->base = index_add(m->b, tk_operand(load, 1), index->base);
  return is_whole;
}

static bool lies_after(tk_arena *arena, const neighbours *n, MlirOperation load,
                       tk_lane_index index, int64_t distance) {
  if (!tk_same(tk_operand(load, 0), tk_operand(n->first, 0)) ||
      !tk_have_same_lanes(index, n->index))
    return false;
  tk_linear apart =
      tk_linear_add(arena, tk_linear_of(arena, index.base), -1, tk_linear_of(arena, n->index.base));
  return apart.terms.count == 0 && apart.constant == distance;
}

static bool are_neighbours(merger *m, tk_values parts, neighbours *n) {
  TK_EACH (part, parts) {
    MlirOperation load = tk_definer(part);
    tk_lane_index index;
    if (!find_index(m, load, &index) || !can_move_to_pack(m, load)) return false;
    if (!part_at) *n = (neighbours){load, index, parts.count};
    if (!lies_after(m->b->arena, n, load, index, part_at)) return false;
  }
  return true;
}

static bool are_in_one_run(const neighbours *n) {
  TK_EACH (offset, n->index.offsets)
    if (offset != (int64_t)offset_at * n->count) return false;
  return n->index.terms.count == 0;
}

static MlirValue shuffle_together(merger *m, tk_values parts) {
  tk_builder *b = m->b;
  if (!tk_lanes(tk_type(TK_AT(parts, 0)))) return vector_from_elements(b, parts);
  tk_integers picks = {0};
  for (int64_t lane = 0; lane < m->lanes * parts.count; lane++)
    TK_PUSH(b->arena, picks, lane % parts.count * m->lanes + lane / parts.count);
  MlirValue all = tk_concatenate(b, parts, picks.count);
  return vector_shuffle(b, all, all, picks);
}

static bool are_same_op(const merger *m, tk_values parts) {
  MlirOperation first = tk_definer(TK_AT(parts, 0));
  bool are_same = tk_starts_with(tk_name(first), "arith.") && tk_result_count(first) == 1 &&
                  tk_operand_count(first) && !tk_has(first, "predicate");
  TK_EACH (part, parts) {
    MlirOperation op = tk_definer(part);
    are_same = are_same && tk_is(op, tk_name(first)) && tk_parent(op).ptr == tk_parent(m->pack).ptr;
    for (int i = 0; are_same && i < tk_operand_count(op); i++) {
      MlirType type = tk_type(tk_operand(op, i));
      are_same = tk_same_type(type, tk_type(tk_operand(first, i))) &&
                 tk_lanes(type) == tk_lanes(tk_type(part)) && tk_bit_width(type) >= 8;
    }
  }
  return are_same;
}

// Lane l of part p becomes lane l * count + p.
static MlirValue interleaved(merger *m, tk_values parts) {
  tk_builder *b = m->b;
  neighbours n = {0};
  if (are_neighbours(m, parts, &n)) {
    if (are_in_one_run(&n))
      return vector_load(b, tk_operand(n.first, 0), n.index.base, m->lanes * parts.count);
    n.shuffled = shuffle_together(m, parts);
    TK_PUSH(b->arena, m->apart, n);
    return n.shuffled;
  }
  if (--m->fuel < 0 || !are_same_op(m, parts)) return shuffle_together(m, parts);
  MlirOperation first = tk_definer(TK_AT(parts, 0));
  tk_values operands = {0};
  for (int i = 0; i < tk_operand_count(first); i++) {
    tk_values own = {0};
    TK_EACH (part, parts) TK_PUSH(b->arena, own, tk_operand(tk_definer(part), i));
    TK_PUSH(b->arena, operands, interleaved(m, own));
  }
  MlirType type = tk_vector_type(m->lanes * parts.count, tk_scalar_type(tk_type(TK_AT(parts, 0))));
  return TK_VALUE(b, type, tk_name(first), operands);
}

// --- Transposing ---------------------------------------------------------------------------------

// Whether `later` follows `op` in its block, and nothing from one to the other writes the buffer.
static bool stays_the_same(tk_arena *arena, MlirOperation op, MlirOperation later,
                           MlirValue buffer) {
  for (; op.ptr && op.ptr != later.ptr; op = tk_next(op)) {
    tk_touches touches = tk_has_no_effects(op) ? (tk_touches){0} : tk_touches_in(arena, op);
    TK_EACH (touch, touches)
      if (touch.writes && tk_same(tk_root_buffer(touch.memref), tk_root_buffer(buffer)))
        return false;
  }
  return op.ptr != NULL;
}

// The positions of those that continue the first one's rows, as many as make a square.
static tk_integers find_square(const merger *m, int first) {
  tk_arena *arena = m->b->arena;
  const neighbours *n = &TK_AT(m->apart, first);
  int lanes = n->index.offsets.count;
  MlirOperation last = tk_definer(n->shuffled);
  tk_integers square = {0};
  TK_PUSH(arena, square, first);
  for (int i = first + 1; i < m->apart.count && square.count < lanes; i++) {
    neighbours next = TK_AT(m->apart, i);
    if (!next.shuffled.ptr || tk_parent(next.first).ptr != tk_parent(n->first).ptr ||
        next.count != n->count ||
        !lies_after(arena, n, next.first, next.index, (int64_t)square.count * n->count) ||
        !stays_the_same(arena, last, tk_definer(next.shuffled), tk_operand(n->first, 0)))
      continue;
    last = tk_definer(next.shuffled);
    TK_PUSH(arena, square, i);
  }
  while (square.count & (square.count - 1) || lanes % square.count) square.count--;
  return square;
}

static MlirValue reinterpreted(tk_builder *b, MlirValue vector, MlirType type) {
  return TK_VALUE(b, type, "vector.bitcast", TK_VALUES(vector));
}

static void transpose(merger *m, tk_integers square) {
  tk_builder *b = m->b;
  neighbours n = TK_AT(m->apart, (int)TK_AT(square, 0));
  MlirValue buffer = tk_operand(n.first, 0);
  int side = square.count, lanes = n.index.offsets.count;
  MlirType words =
      tk_vector_type(side, tk_integer_type(b, n.count * tk_bit_width(tk_type(buffer))));
  tk_move_after_value(b, n.shuffled);
  tk_values rows = {0};
  for (int row = 0; row < side; row++) {
    tk_values parts = {0};
    for (int lane = row; lane < lanes; lane += side) {
      MlirValue place = index_add(b, n.index.base, tk_emit_lane_offset(b, n.index, lane));
      MlirValue loaded = vector_load(b, buffer, place, (int64_t)side * n.count);
      TK_PUSH(b->arena, parts, reinterpreted(b, loaded, words));
    }
    TK_PUSH(b->arena, rows, tk_concatenate(b, parts, lanes));
  }
  tk_transpose_squares(b, rows);
  TK_EACH (position, square) {
    MlirValue *old = &TK_AT(m->apart, (int)position).shuffled;
    mlirValueReplaceAllUsesOfWith(*old, reinterpreted(b, TK_AT(rows, position_at), tk_type(*old)));
    *old = (MlirValue){0};
  }
}

static bool load_words(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (run->target.backend != TK_CPU) return true;
  tk_ops packs = tk_collect(b->arena, function, "tk.pack");
  merger m = {b, {b}};
  TK_EACH (pack, packs) {
    int64_t lanes = tk_lanes(tk_type(tk_result(pack, 0)));
    m.pack = pack, m.lanes = tk_max(lanes, 1), m.fuel = MOST_OPS;
    tk_move_before(b, pack);
    MlirValue all = interleaved(&m, tk_operands(b->arena, pack, 0));
    all = tk_convert(b, "arith.bitcast", all, tk_integer_type(b, tk_bit_width(tk_type(all))));
    MlirValue words = TK_VALUE(b, tk_vector_type(m.lanes, tk_integer_type(b, 32)), "vector.bitcast",
                               TK_VALUES(all));
    mlirValueReplaceAllUsesOfWith(tk_result(pack, 0), lanes ? words : vector_extract(b, words, 0));
  }
  for (int i = 0; i < m.apart.count; i++) {
    tk_integers square = TK_AT(m.apart, i).shuffled.ptr ? find_square(&m, i) : (tk_integers){0};
    if (square.count > 1) transpose(&m, square);
  }
  if (packs.count) tk_tidy(run, function);
  return true;
}

const tk_pass tk_load_words_pass = {.name = "tk-load-words",
                                    .summary = "Load and compute a word's factors together",
                                    .on_function = load_words};
