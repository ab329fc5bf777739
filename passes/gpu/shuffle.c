#include "passes/gpu/shuffle.h"

#include "passes/gpu/lowering.h"

enum { WORD = 32 };

static MlirAttribute mode_attr(tk_builder *b, const char *mode) {
  return tk_parse_attr(b, tk_format(b->arena, "#gpu<shuffle_mode %s>", mode));
}

MlirValue gpu_shuffle(tk_builder *b, const char *mode, MlirValue value, MlirValue lane,
                      MlirValue width) {
  return tk_result(TK_OP(b, "gpu.shuffle", TK_VALUES(value, lane, width),
                         TK_TYPES(tk_type(value), b->bool_type),
                         TK_ATTRIBUTES({"mode", mode_attr(b, mode)})),
                   0);
}

int64_t tk_shuffle_width(MlirOperation shuffle) {
  int64_t width = 0;
  tk_is_constant(tk_operand(shuffle, 2), &width);
  return width;
}

MlirValue tk_own_number(tk_shuffler *s) {
  MlirValue thread = tk_thread_number(s->b, tk_block_of(s->kernel), 0);
  return tk_convert(s->b, "arith.index_cast", thread, tk_integer_type(s->b, WORD));
}

static MlirValue source_thread(tk_shuffler *s, MlirOperation shuffle) {
  static const struct {
    const char *mode, *op;
  } relative[] = {{"xor", "arith.xori"}, {"up", "arith.subi"}, {"down", "arith.addi"}};
  tk_builder *b = s->b;
  int64_t width = tk_shuffle_width(shuffle);
  MlirValue thread = tk_own_number(s), source = tk_operand(shuffle, 1);
  MlirValue own = tk_binary_int(b, "arith.andi", thread, width - 1);
  for (int i = 0; i < TK_COUNT(relative); i++)
    if (tk_attribute(shuffle, "mode").ptr == mode_attr(b, relative[i].mode).ptr)
      source = tk_binary(b, relative[i].op, own, source);
  source = arith_select(b, arith_cmpi_int(b, TK_ULT, source, width), source, own);
  return tk_binary(b, "arith.ori", tk_binary_int(b, "arith.andi", thread, -width), source);
}

// Scalars of less than a word share one, from its low bits up.
static tk_values to_words(tk_builder *b, MlirValue value) {
  MlirType word = tk_integer_type(b, WORD);
  int bits = tk_bit_width(tk_type(value));
  int64_t lanes = tk_lanes(tk_type(value));
  tk_values words = {0};
  for (int64_t lane = 0; lane < tk_max(lanes, 1); lane++) {
    MlirValue part = lanes ? vector_extract(b, value, lane) : value;
    part = tk_convert(b, "arith.bitcast", part, tk_integer_type(b, bits));
    part = tk_convert(b, "arith.extui", part, bits > WORD ? tk_type(part) : word);
    int64_t shift = lane * bits % WORD;
    if (shift) {
      MlirValue *last = &TK_AT(words, words.count - 1);
      *last = tk_binary(b, "arith.ori", *last, tk_binary_int(b, "arith.shli", part, shift));
      continue;
    }
    TK_PUSH(b->arena, words, tk_convert(b, "arith.trunci", part, word));
    if (bits <= WORD) continue;
    MlirValue high = tk_binary_int(b, "arith.shrui", part, WORD);
    TK_PUSH(b->arena, words, tk_convert(b, "arith.trunci", high, word));
  }
  return words;
}

static MlirValue from_words(tk_builder *b, tk_values words, MlirType type) {
  int bits = tk_bit_width(type);
  tk_values parts = {0};
  for (int lane = 0; lane < tk_max(tk_lanes(type), 1); lane++) {
    int at = lane * bits / WORD, shift = lane * bits % WORD;
    MlirValue part = TK_AT(words, at);
    if (shift) part = tk_binary_int(b, "arith.shrui", part, shift);
    if (bits == 1) part = tk_binary_int(b, "arith.andi", part, 1);
    if (bits > WORD) {
      part = tk_convert(b, "arith.extui", part, tk_integer_type(b, bits));
      MlirValue high = tk_convert(b, "arith.extui", TK_AT(words, at + 1), tk_type(part));
      part = tk_binary(b, "arith.ori", part, tk_binary_int(b, "arith.shli", high, WORD));
    }
    TK_PUSH(b->arena, parts, tk_scalar_from_bits(b, part, tk_scalar_type(type)));
  }
  return tk_lanes(type) ? vector_from_elements(b, parts) : TK_AT(parts, 0);
}

void tk_lower_shuffle(tk_shuffler *s, MlirOperation shuffle, tk_exchange *exchange) {
  tk_builder *b = s->b;
  tk_move_before(b, shuffle);
  MlirValue value = tk_operand(shuffle, 0), source = source_thread(s, shuffle);
  if (tk_attribute(shuffle, "mode").ptr != mode_attr(b, "xor").ptr ||
      !tk_is_constant(tk_operand(shuffle, 1), &s->butterfly) || s->butterfly < 0 ||
      s->butterfly >= tk_shuffle_width(shuffle))
    s->butterfly = 0;
  tk_values words = to_words(b, value);
  TK_EACH (word, words) TK_AT(words, word_at) = exchange(s, word, source);
  mlirValueReplaceAllUsesOfWith(tk_result(shuffle, 0), from_words(b, words, tk_type(value)));
  tk_erase(b, shuffle);
}

MlirValue tk_exchange_in_storage(tk_shuffler *s, MlirValue word, MlirValue source) {
  tk_builder *b = s->b;
  tk_block_shape block = tk_block_of(s->kernel);
  if (!s->slots.ptr)
    s->slots = tk_add_shared_storage(b, s->kernel, tk_type(word), tk_thread_count(block));
  memref_store(b, word, s->slots, TK_VALUES(tk_thread_number(b, block, 0)));
  TK_OP(b, "gpu.barrier");
  source = tk_convert(b, "arith.index_cast", source, b->index_type);
  MlirValue received = memref_load(b, s->slots, TK_VALUES(source));
  TK_OP(b, "gpu.barrier");
  return received;
}
