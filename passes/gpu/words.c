#include "passes/gpu/words.h"

#include "dialect/dots.h"
#include "passes/analysis/values.h"

// A word's first factor lies within its axis. If that is whole words, so does the factor `place`.
static bool always_passes(tk_multiples *m, MlirOperation guard, int place) {
  tk_linear margin;
  if (!tk_inequality_of(m->arena, tk_operand(guard, 0), &margin)) return false;
  margin.constant += place + 1;
  return tk_make_multiple(m, margin, TK_WORD_BYTES);
}

// Null unless the factor is a load, perhaps under a tail guard that can go.
static MlirOperation load_of(tk_multiples *m, MlirOperation pack, int place) {
  MlirOperation op = tk_definer(tk_operand(pack, place));
  if (place && tk_is(op, "scf.if") && tk_has(op, TK_TAIL_GUARD) && tk_result_count(op) == 1 &&
      always_passes(m, op, place))
    op = tk_definer(tk_operand(mlirBlockGetTerminator(tk_body(op)), 0));
  return tk_is(op, "memref.load") ? op : (MlirOperation){0};
}

static bool are_neighbours(tk_multiples *m, MlirOperation pack, tk_word_source *source) {
  for (int place = 0; place < TK_WORD_BYTES; place++) {
    MlirOperation load = load_of(m, pack, place);
    if (!load.ptr) return false;
    tk_linear index = tk_linear_of(m->arena, tk_operand(load, 1));
    if (!place) *source = (tk_word_source){tk_operand(load, 0), index};
    tk_linear apart = tk_linear_add(m->arena, index, -1, source->index);
    if (!tk_same(tk_operand(load, 0), source->buffer) || apart.terms.count ||
        apart.constant != place)
      return false;
  }
  return true;
}

// The word is loaded later than its bytes were, so the nest must not write their buffer.
bool tk_find_word_source(tk_multiples *m, MlirOperation pack, tk_word_source *source) {
  int before = m->assumed.count;
  bool is_word = tk_operand_count(pack) == TK_WORD_BYTES &&
                 !tk_lanes(tk_type(tk_result(pack, 0))) && are_neighbours(m, pack, source) &&
                 !tk_defined_inside(source->buffer, m->nest) &&
                 !tk_is_written_in(m->arena, m->nest, source->buffer);
  if (!is_word) m->assumed.count = before;
  return is_word;
}

// Terms that divide stay apart, so that the lanes of a vector are still seen to be adjacent.
static MlirValue index_of_word(tk_builder *b, tk_linear bytes) {
  tk_linear words = {0}, rest = {.constant = bytes.constant % TK_WORD_BYTES};
  words.constant = bytes.constant / TK_WORD_BYTES;
  TK_EACH (term, bytes.terms) {
    if (term.coefficient % TK_WORD_BYTES)
      TK_PUSH(b->arena, rest.terms, term);
    else
      TK_PUSH(b->arena, words.terms,
              (tk_linear_term){term.value, term.coefficient / TK_WORD_BYTES});
  }
  MlirValue index = tk_emit_linear(b, words);
  if (rest.terms.count == 0) return index;
  return index_add(b, index, tk_binary_int(b, "arith.shrsi", tk_emit_linear(b, rest), 2));
}

MlirOperation tk_load_word(tk_builder *b, MlirOperation pack, tk_word_source source) {
  const int64_t size = TK_DYNAMIC;
  MlirType word = tk_type(tk_result(pack, 0));
  tk_move_after_value(b, source.buffer);
  MlirValue words =
      unrealized_cast(b, source.buffer, tk_memref_type(word, 1, &size, (MlirAttribute){0}));
  tk_move_before(b, pack);
  MlirValue loaded = memref_load(b, words, TK_VALUES(index_of_word(b, source.index)));
  tk_values bytes = tk_operands(b->arena, pack, 0);
  tk_replace(b, pack, TK_VALUES(loaded));
  TK_EACH (byte, bytes)
    if (!tk_is_used(byte)) tk_erase(b, tk_definer(byte));
  return tk_definer(loaded);
}
