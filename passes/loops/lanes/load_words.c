// Computes the factors of a CPU's tk.pack side by side, as one longer vector. Factors that are
// neighbours in memory then take one plain load.
//   tk.pack (extsi gather X[%k + [0, 2, 4, 6]]), (extsi gather X[%k + [1, 3, 5, 7]])
//     =>  vector.bitcast (extsi (vector.load X[%k] : vector<8xi8>)) to vector<4xi32>
#include "base/integers.h"
#include "passes/loops/lanes/scattered.h"
#include "passes/loops/lanes/shuffles.h"
#include "passes/passes.h"

enum { MOST_OPS = 32 };  // that are followed back from one word

typedef struct {
  tk_builder *b;
  tk_lane_forms forms;
  MlirOperation pack;
  int64_t lanes;  // of each factor; 1 for scalars
  int fuel;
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

// The place of the first lane, if all lanes are read and lie `stride` apart; else null.
static MlirValue start_of(merger *m, MlirOperation load, int stride) {
  if (tk_is(load, "memref.load") && tk_is_flat(tk_operand(load, 0)) &&
      !tk_lanes(tk_type(tk_result(load, 0))) && tk_bit_width(tk_type(tk_result(load, 0))) >= 8)
    return tk_operand(load, 1);
  if (!tk_is_scattered(load)) return (MlirValue){0};
  tk_lane_index index = tk_lane_index_of(&m->forms, tk_operand(load, 2));
  tk_lane_mask mask = tk_lane_mask_of(&m->forms, tk_operand(load, 3));
  bool is_regular = !index.terms.count && tk_is_constant_mask(mask);
  TK_EACH (offset, index.offsets)
    is_regular &= offset == (int64_t)offset_at * stride && TK_AT(mask.may, offset_at);
  return is_regular ? index_add(m->b, tk_operand(load, 1), index.base) : (MlirValue){0};
}

// Null unless the parts are loads of neighbours.
static MlirValue load_together(merger *m, tk_values parts) {
  tk_arena *arena = m->b->arena;
  MlirValue first = {0}, buffer = {0};
  TK_EACH (part, parts) {
    MlirOperation load = tk_definer(part);
    MlirValue start = start_of(m, load, parts.count);
    if (!start.ptr || !can_move_to_pack(m, load)) return (MlirValue){0};
    if (!part_at) first = start, buffer = tk_operand(load, 0);
    tk_linear apart =
        tk_linear_add(arena, tk_linear_of(arena, start), -1, tk_linear_of(arena, first));
    if (!tk_same(tk_operand(load, 0), buffer) || apart.terms.count || apart.constant != part_at)
      return (MlirValue){0};
  }
  return vector_load(m->b, buffer, first, m->lanes * parts.count);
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
  MlirValue loaded = load_together(m, parts);
  if (loaded.ptr) return loaded;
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
  if (packs.count) tk_tidy(run, function);
  return true;
}

const tk_pass tk_load_words_pass = {.name = "tk-load-words",
                                    .summary = "Load and compute a word's factors together",
                                    .on_function = load_words};
