// Finds what one kernel needs of a module. Capabilities belong to a whole module, and drivers read
// all of one for each pipeline, so each kernel is given a module of its own.
#include "runtime/drivers/vulkan/spirv.h"
#include "runtime/drivers/vulkan/vulkan.h"
#include <stdlib.h>
#include <string.h>

// Entry points come before the first function.
static const uint32_t *find_entry_point(const tk_image *image, const char *name) {
  const uint32_t *words = image->code, *end = words + image->code_size / 4;
  size_t size = strlen(name) + 1;
  for (const uint32_t *op = words + SPIRV_HEADER_WORDS;
       op < end && spirv_opcode(op) != SPIRV_OP_FUNCTION; op += spirv_length(op))
    if (spirv_is(op, SPIRV_OP_ENTRY_POINT, 4) && size <= (spirv_length(op) - 3) * sizeof *op &&
        memcmp(op + 3, name, size) == 0)
      return op;
  return NULL;
}

tk_status vulkan_check_image(const tk_image *image) {
  size_t count = image->code_size / 4;
  const uint32_t *words = image->code, *end = words + count;
  if (image->code_size % 4 || count < SPIRV_HEADER_WORDS || words[0] != SPIRV_MAGIC)
    return tk_malformed("it is not SPIR-V");
  if (words[1] > SPIRV_VERSION_1_3)
    return tk_fail(TK_UNAVAILABLE, "it is SPIR-V %u.%u, but this runtime takes up to 1.3",
                   words[1] >> 16, words[1] >> 8 & 0xff);
  for (const uint32_t *op = words + SPIRV_HEADER_WORDS; op < end; op += spirv_length(op))
    if (spirv_length(op) == 0 || spirv_length(op) > end - op)
      return tk_malformed("a SPIR-V instruction has an impossible length");
  for (size_t k = 0; k < image->kernel_count; k++)
    if (!find_entry_point(image, image->kernels[k].name))
      return tk_malformed("it has no kernel '%s'", image->kernels[k].name);
  return TK_OK;
}

// Id 0 is never defined, so it stands for all that are out of range.
static struct vulkan_id *id_at(const vulkan_slice *s, const uint32_t *op, uint32_t word) {
  bool exists = word < spirv_length(op) && op[word] < s->words[SPIRV_ID_BOUND];
  return &s->ids[exists ? op[word] : 0];
}

static bool is_type(const uint32_t *op) { return op && spirv_is_type(op); }

// Other than a type's, a result follows its type. Labels are never named outside their function.
static uint32_t result_word(const vulkan_slice *s, const uint32_t *op) {
  return is_type(op) ? 1 : is_type(id_at(s, op, 1)->definition) ? 2 : 0;
}

static void find_definitions(vulkan_slice *s) {
  const uint32_t *function = NULL;
  for (const uint32_t *op = s->words + SPIRV_HEADER_WORDS; op < s->end; op += spirv_length(op)) {
    if (spirv_opcode(op) == SPIRV_OP_FUNCTION) function = op;
    struct vulkan_id *result = result_word(s, op) ? id_at(s, op, result_word(s, op)) : s->ids;
    if (result != s->ids) result->definition = function ? function : op;
  }
}

// A bit for each word that is a number, not an id. One that is missed here only keeps too much.
static uint32_t literal_words(const uint32_t *op) {
  switch (spirv_opcode(op)) {
  case SPIRV_OP_TYPE_INT:
  case SPIRV_OP_TYPE_FLOAT:
  case SPIRV_OP_SELECTION_MERGE: return ~0U << 2;
  case SPIRV_OP_TYPE_VECTOR:
  case SPIRV_OP_CONSTANT:
  case SPIRV_OP_SPEC_CONSTANT:
  case SPIRV_OP_LOOP_MERGE:
  case SPIRV_OP_STORE: return ~0U << 3;
  case SPIRV_OP_LOAD:
  case SPIRV_OP_COMPOSITE_EXTRACT: return ~0U << 4;
  case SPIRV_OP_TYPE_POINTER: return 1 << 2;
  case SPIRV_OP_FUNCTION:
  case SPIRV_OP_VARIABLE: return 1 << 3;
  case SPIRV_OP_EXT_INST: return 1 << 4;
  default: return 0;
  }
}

// Whether the instruction's id at `word` is defined by `opcode`, with `value` at word `at`.
static bool refers_to(const vulkan_slice *s, const uint32_t *op, uint32_t word, uint32_t opcode,
                      uint32_t at, uint32_t value) {
  const uint32_t *definition = id_at(s, op, word)->definition;
  return definition && spirv_is(definition, opcode, at + 1) && definition[at] == value;
}

static uint32_t uses_of(const vulkan_slice *s, const uint32_t *op) {
  if (spirv_is(op, SPIRV_OP_TYPE_INT, 3)) return op[2] / 8 % 16;
  if (spirv_is(op, SPIRV_OP_TYPE_FLOAT, 3)) return op[2] / 8 % 16 * 16;
  if (spirv_is_shuffle(op)) return VULKAN_USES_SHUFFLES;
  if (spirv_is(op, SPIRV_OP_EXECUTION_MODE, 4) && op[2] == SPIRV_MODE_PRESERVE_SPECIALS)
    return VULKAN_USES_FLOAT_CONTROLS;
  if (spirv_is(op, SPIRV_OP_DECORATE, 4) && op[2] == SPIRV_DECORATION_SPEC_ID)
    return op[3] == TK_VULKAN_FIRST_THREAD   ? VULKAN_USES_FIRST_THREAD
           : op[3] == TK_VULKAN_HAS_MATRICES ? VULKAN_USES_MATRICES
                                             : 0;
  if (!spirv_is_atomic(op) || !refers_to(s, op, 1, SPIRV_OP_TYPE_INT, 2, 64)) return 0;
  return refers_to(s, op, 4, SPIRV_OP_CONSTANT, 3, SPIRV_SCOPE_WORKGROUP)
             ? VULKAN_USES_WIDE_SHARED_ATOMICS
             : VULKAN_USES_WIDE_BUFFER_ATOMICS;
}

// Ids inside a function are kept with it, and only a call keeps another function.
static void keep(vulkan_slice *s, struct vulkan_id *id) {
  const uint32_t *op = id->definition;
  if (!op || id->is_live) return;
  id->is_live = true;
  bool is_function = spirv_opcode(op) == SPIRV_OP_FUNCTION;
  do {
    s->uses |= uses_of(s, op);
    for (uint32_t word = 1; word < spirv_length(op); word++) {
      struct vulkan_id *used = id_at(s, op, word);
      bool is_literal = word < 32 && (literal_words(op) >> word & 1);
      bool is_inside = used->definition && spirv_opcode(used->definition) == SPIRV_OP_FUNCTION;
      bool is_callee = spirv_opcode(op) == SPIRV_OP_FUNCTION_CALL && word == 3;
      if (!is_literal && (!is_inside || is_callee)) keep(s, used);
    }
    op += spirv_length(op);
  } while (is_function && op < s->end && spirv_opcode(op) != SPIRV_OP_FUNCTION);
}

static bool is_kept(const vulkan_slice *s, const uint32_t *op, uint32_t word) {
  const struct vulkan_id *id = id_at(s, op, word);
  if (id->definition && spirv_opcode(id->definition) == SPIRV_OP_FUNCTION)
    id = id_at(s, id->definition, 2);
  return id->is_live;
}

bool vulkan_slice_keeps(const vulkan_slice *s, const uint32_t *op) {
  switch (spirv_opcode(op)) {
  case SPIRV_OP_ENTRY_POINT: return op == s->entry_point;
  case SPIRV_OP_NAME:
  case SPIRV_OP_MEMBER_NAME:
  case SPIRV_OP_EXECUTION_MODE:
  case SPIRV_OP_DECORATE:
  case SPIRV_OP_MEMBER_DECORATE: return is_kept(s, op, 1);
  case SPIRV_OP_UNDEF: return is_kept(s, op, 2);
  default: return spirv_opcode(op) < SPIRV_OP_TYPE_VOID || is_kept(s, op, is_type(op) ? 1 : 2);
  }
}

// The watch on loops needs these two types, and they cost nothing.
static void note_global(vulkan_slice *s, const uint32_t *op) {
  bool is_word = spirv_is(op, SPIRV_OP_TYPE_INT, 4) && op[2] == 32 && op[3] == 0;
  if (is_word || spirv_is(op, SPIRV_OP_TYPE_BOOL, 2)) {
    *(is_word ? &s->word_type : &s->bool_type) = op[1];
    keep(s, id_at(s, op, 1));
  }
  if (vulkan_slice_keeps(s, op)) s->uses |= uses_of(s, op);
}

tk_status vulkan_find_slice(const tk_image *image, const char *name, vulkan_slice *s) {
  const uint32_t *words = image->code, *entry = find_entry_point(image, name);
  *s = (vulkan_slice){words, words + image->code_size / 4, entry,
                      .ids = calloc((size_t)words[SPIRV_ID_BOUND] + 1, sizeof *s->ids)};
  if (!s->ids) return tk_out_of_memory();
  find_definitions(s);
  s->function = id_at(s, entry, 2)->definition;
  if (!s->function || !spirv_is(s->function, SPIRV_OP_FUNCTION, 5))
    return tk_malformed("its entry point is no function");
  keep(s, id_at(s, entry, 2));
  for (uint32_t word = 4 + (uint32_t)strlen(name) / 4; word < spirv_length(entry); word++)
    keep(s, id_at(s, entry, word));
  for (const uint32_t *op = words + SPIRV_HEADER_WORDS; spirv_opcode(op) != SPIRV_OP_FUNCTION;
       op += spirv_length(op))
    note_global(s, op);
  return TK_OK;
}
