#include "runtime/drivers/vulkan/editor.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NEW = 8 };  // instruction, in words

// Which word of the instruction is its result; 0 for those that the editor has no use for.
static uint32_t result_word(const uint32_t *op) {
  uint32_t opcode = spirv_opcode(op);
  if (spirv_is_type(op) || opcode == SPIRV_OP_TYPE_MATRIX) return 1;
  return opcode == SPIRV_OP_CONSTANT || opcode == SPIRV_OP_CONSTANT_COMPOSITE ||
                 opcode == SPIRV_OP_VARIABLE || opcode == SPIRV_OP_ACCESS_CHAIN ||
                 opcode == SPIRV_OP_LOAD
             ? 2
             : 0;
}

void spirv_open_editor(spirv_editor *e, const uint32_t *words, const uint32_t *end) {
  uint32_t bound = words[SPIRV_ID_BOUND];
  *e =
      (spirv_editor){words, end, (const uint32_t **)calloc((size_t)bound + 1, sizeof words), bound};
  e->lacks_memory = !e->definitions;
  SPIRV_EACH(op, e) {
    uint32_t at = result_word(op);
    if (e->definitions && at && at < spirv_length(op) && op[at] < bound)
      e->definitions[op[at]] = op;
  }
}

void spirv_close_editor(spirv_editor *e) {
  free((void *)e->definitions);
  free(e->globals.items);
  free(e->code.items);
}

uint32_t spirv_word_of(const spirv_editor *e, uint32_t id, uint32_t opcode, uint32_t word) {
  const uint32_t *op = e->definitions && id < e->words[SPIRV_ID_BOUND] ? e->definitions[id] : NULL;
  return op && spirv_is(op, opcode, word + 1) ? op[word] : 0;
}

void spirv_append(spirv_editor *e, spirv_words *to, const uint32_t *words, size_t count) {
  if (count == 0) return;
  if (to->count + count > to->room) {
    uint32_t *larger = realloc(to->items, 2 * (to->count + count) * sizeof *words);
    e->lacks_memory |= !larger;
    if (!larger) return;
    *to = (spirv_words){larger, to->count, 2 * (to->count + count)};
  }
  memcpy(to->items + to->count, words, count * sizeof *words);
  to->count += count;
}

void spirv_put(spirv_editor *e, spirv_words *to, const uint32_t *op) {
  spirv_append(e, to, op, spirv_length(op));
}

static uint32_t find_equal(const uint32_t *words, size_t count, uint32_t *op) {
  uint32_t at = result_word(op);
  for (size_t n = 0; n < count; n += spirv_length(words + n)) {
    if (words[n] != op[0]) continue;
    op[at] = words[n + at];
    if (memcmp(words + n, op, spirv_length(op) * sizeof *op) == 0) return op[at];
  }
  return 0;
}

static uint32_t declare(spirv_editor *e, uint32_t *op) {
  const uint32_t *first = e->words + SPIRV_HEADER_WORDS;
  uint32_t at = result_word(op);
  if (spirv_opcode(op) != SPIRV_OP_VARIABLE &&
      (find_equal(e->globals.items, e->globals.count, op) ||
       find_equal(first, (size_t)(e->end - first), op)))
    return op[at];
  op[at] = e->next_id++;
  spirv_put(e, &e->globals, op);
  return op[at];
}

#define GATHER(op, first)                                                        \
  uint32_t op[LONGEST_NEW] = {first};                                            \
  va_list rest;                                                                  \
  va_start(rest, first);                                                         \
  for (uint32_t n = 1; n < (first) >> 16; n++) (op)[n] = va_arg(rest, uint32_t); \
  va_end(rest)

void spirv_write(spirv_editor *e, spirv_words *to, uint32_t first, ...) {
  GATHER(op, first);
  spirv_put(e, to, op);
}

uint32_t spirv_declare(spirv_editor *e, uint32_t first, ...) {
  GATHER(op, first);
  return declare(e, op);
}

uint32_t spirv_compute(spirv_editor *e, uint32_t first, ...) {
  GATHER(op, first);
  op[2] = e->next_id++;
  spirv_put(e, &e->code, op);
  return op[2];
}

uint32_t spirv_word_type(spirv_editor *e) { return SPIRV_DECLARE(e, TYPE_INT, 0, 32, 0); }

uint32_t spirv_number(spirv_editor *e, uint32_t value) {
  return SPIRV_DECLARE(e, CONSTANT, spirv_word_type(e), 0, value);
}
