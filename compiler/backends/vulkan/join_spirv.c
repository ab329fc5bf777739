// SPIR-V numbers everything from 1, wants each section in one place, and forbids two equal scalar
// types. So each module's ids get new numbers, and its globals are merged with equal ones:
//   %1 = OpTypeFloat 32   %2 = OpConstant %1 2.0            %1 = OpTypeFloat 32
//                                                       =>  %2 = OpConstant %1 2.0
//   %1 = OpTypeInt 32 0   %2 = OpTypeFloat 32               %3 = OpTypeInt 32 0
//   %3 = OpConstant %2 2.0
// Globals are equal if their words, names and decorations are. A kernel's own bear its name.
#include "compiler/backends/vulkan/join_spirv.h"

#include "base/integers.h"

enum { VERSION = 1, BOUND = 3, HEADER_WORDS = 5 };

// Opcodes, from the specification.
enum {
  UNDEF = 1,
  NAME = 5,
  MEMBER_NAME = 6,
  EXTENSION = 10,
  EXT_INST_IMPORT = 11,
  EXT_INST = 12,
  MEMORY_MODEL = 14,
  ENTRY_POINT = 15,
  EXECUTION_MODE = 16,
  CAPABILITY = 17,
  TYPE_VOID = 19,
  TYPE_INT = 21,
  TYPE_FLOAT = 22,
  TYPE_VECTOR = 23,
  TYPE_ARRAY = 28,
  TYPE_STRUCT = 30,
  TYPE_POINTER = 32,
  TYPE_FUNCTION = 33,
  CONSTANT_TRUE = 41,
  CONSTANT = 43,
  CONSTANT_COMPOSITE = 44,
  CONSTANT_NULL = 46,
  SPEC_CONSTANT = 50,
  FUNCTION = 54,
  FUNCTION_CALL = 57,
  VARIABLE = 59,
  LOAD = 61,
  STORE = 62,
  ACCESS_CHAIN = 65,
  DECORATE = 71,
  MEMBER_DECORATE = 72,
  VECTOR_EXTRACT_DYNAMIC = 77,
  VECTOR_SHUFFLE = 79,
  COMPOSITE_CONSTRUCT = 80,
  COMPOSITE_EXTRACT = 81,
  COMPOSITE_INSERT = 82,
  CONVERT_F_TO_U = 109,
  QUANTIZE_TO_F16 = 116,
  BITCAST = 124,
  BIT_COUNT = 205,
  CONTROL_BARRIER = 224,
  PHI = 245,
  LOOP_MERGE = 246,
  SELECTION_MERGE = 247,
  LABEL = 248,
  BRANCH_CONDITIONAL = 250,
  RETURN = 253,
  UNREACHABLE = 255,
  GROUP_SHUFFLE = 345,
  GROUP_SHUFFLE_DOWN = 348,
};

// The instructions that a kernel may have, with a bit for each word that is a number or text, and
// not an id. The last bit stands for all later words.
#define FROM(word) (~0U << (word))
static const struct {
  uint16_t first, last;
  uint32_t literals;
} layouts[] = {
    {BITCAST, BIT_COUNT},
    {ACCESS_CHAIN, ACCESS_CHAIN},
    {LOAD, LOAD, FROM(4)},
    {STORE, STORE, FROM(3)},
    {LABEL, BRANCH_CONDITIONAL - 1},
    {BRANCH_CONDITIONAL, BRANCH_CONDITIONAL, FROM(4)},
    {SELECTION_MERGE, SELECTION_MERGE, FROM(2)},
    {LOOP_MERGE, LOOP_MERGE, FROM(3)},
    {CONTROL_BARRIER, PHI},
    {RETURN, UNREACHABLE},
    {EXT_INST, EXT_INST, 1 << 4},
    {CONVERT_F_TO_U, QUANTIZE_TO_F16},
    {VECTOR_EXTRACT_DYNAMIC, VECTOR_SHUFFLE - 1},
    {VECTOR_SHUFFLE, VECTOR_SHUFFLE, FROM(5)},
    {COMPOSITE_CONSTRUCT, COMPOSITE_CONSTRUCT},
    {COMPOSITE_EXTRACT, COMPOSITE_EXTRACT, FROM(4)},
    {COMPOSITE_INSERT, COMPOSITE_INSERT, FROM(5)},
    {GROUP_SHUFFLE, GROUP_SHUFFLE_DOWN},
    {FUNCTION, FUNCTION, 1 << 3},
    {FUNCTION + 1, FUNCTION_CALL},
    {VARIABLE, VARIABLE, 1 << 3},
    {UNDEF, UNDEF},
    {CONSTANT, CONSTANT, FROM(3)},
    {SPEC_CONSTANT, SPEC_CONSTANT, FROM(3)},
    {CONSTANT_TRUE, CONSTANT - 1},
    {CONSTANT_COMPOSITE, CONSTANT_COMPOSITE},
    {CONSTANT_NULL, CONSTANT_NULL},
    {TYPE_VOID, TYPE_INT - 1},
    {TYPE_INT, TYPE_FLOAT, FROM(2)},
    {TYPE_VECTOR, TYPE_VECTOR, FROM(3)},
    {TYPE_ARRAY, TYPE_STRUCT},
    {TYPE_POINTER, TYPE_POINTER, 1 << 2},
    {TYPE_FUNCTION, TYPE_FUNCTION},
    {NAME, MEMBER_NAME, FROM(2)},
    {DECORATE, MEMBER_DECORATE, FROM(2)},
    {EXECUTION_MODE, EXECUTION_MODE, FROM(2)},
    {EXT_INST_IMPORT, EXT_INST_IMPORT, FROM(2)},
    {EXTENSION, EXTENSION, FROM(1)},
    {MEMORY_MODEL, MEMORY_MODEL, FROM(1)},
    {CAPABILITY, CAPABILITY, FROM(1)},
    {ENTRY_POINT, ENTRY_POINT},  // whose name is of any length, and has ids after it
};

// In their order in a module.
typedef enum {
  CAPABILITIES,
  EXTENSIONS,
  IMPORTS,
  MODEL,
  ENTRY_POINTS,
  MODES,
  NAMES,
  DECORATIONS,
  GLOBALS,
  FUNCTIONS,
  SECTION_COUNT
} section;

typedef TK_LIST(const uint32_t *) instructions;

typedef struct {
  tk_session *s;
  tk_bytes sections[SECTION_COUNT];
  uint32_t bound;
  tk_map known;  // from the interned text of a global to its new id

  // Of the piece at hand. The last two are by its own ids.
  tk_piece piece;
  tk_arena scratch;
  uint32_t *new_ids;
  instructions *notes;  // names and decorations, until they are written or merged away
} joiner;

static uint32_t opcode_of(const uint32_t *op) { return op[0] & 0xffff; }
static uint32_t length_of(const uint32_t *op) { return op[0] >> 16; }

static int layout_of(const uint32_t *op) {
  for (int i = 0; i < TK_COUNT(layouts); i++)
    if (opcode_of(op) >= layouts[i].first && opcode_of(op) <= layouts[i].last) return i;
  return -1;
}

// Of an instruction that stands before the first function.
static section section_of(const uint32_t *op) {
  switch (opcode_of(op)) {
  case CAPABILITY: return CAPABILITIES;
  case EXTENSION: return EXTENSIONS;
  case EXT_INST_IMPORT: return IMPORTS;
  case MEMORY_MODEL: return MODEL;
  case ENTRY_POINT: return ENTRY_POINTS;
  case EXECUTION_MODE: return MODES;
  case NAME:
  case MEMBER_NAME: return NAMES;
  case DECORATE:
  case MEMBER_DECORATE: return DECORATIONS;
  default: return GLOBALS;
  }
}

static uint32_t new_id(joiner *j, uint32_t id) {
  if (!j->new_ids[id]) j->new_ids[id] = j->bound++;
  return j->new_ids[id];
}

// Appends the instruction with new ids and the kernel's true name. The id `blank` becomes 0.
static void copy(joiner *j, const uint32_t *op, uint32_t blank, tk_arena *arena, tk_bytes *to) {
  uint32_t text = opcode_of(op) == ENTRY_POINT ? 3 : opcode_of(op) == NAME ? 2 : 0;
  uint32_t literals = text == 3 ? 1 << 1 : text ? 0 : layouts[layout_of(op)].literals;
  int start = to->count;
  tk_append(arena, to, op, sizeof *op);
  for (uint32_t at = 1; at < length_of(op); at++) {
    if (at == text) {
      const char *old = (const char *)&op[at], *name = tk_true_name(&j->scratch, j->piece, old);
      tk_append(arena, to, name, strlen(name));
      tk_append(arena, to, &(uint32_t){0}, sizeof *op - strlen(name) % sizeof *op);
      at += (uint32_t)(strlen(old) / sizeof *op);
      continue;
    }
    bool is_literal = literals >> tk_min(at, 31) & 1;
    uint32_t word = is_literal ? op[at] : op[at] == blank ? 0 : new_id(j, op[at]);
    tk_append(arena, to, &word, sizeof word);
  }
  uint32_t first = (uint32_t)((size_t)(to->count - start) / sizeof *op) << 16 | opcode_of(op);
  memcpy(to->items + start, &first, sizeof first);
}

static void write_in(joiner *j, section where, const uint32_t *op) {
  copy(j, op, 0, &j->s->arena, &j->sections[where]);
}

// 0 for what defines nothing.
static uint32_t result_of_global(const uint32_t *op, section where) {
  if (where != GLOBALS) return where == IMPORTS ? op[1] : 0;
  return opcode_of(op) >= TYPE_VOID && opcode_of(op) <= TYPE_FUNCTION ? op[1] : op[2];
}

static void write_unless_known(joiner *j, section where, const uint32_t *op) {
  uint32_t result = result_of_global(op, where);
  tk_bytes text = {0};
  copy(j, op, result, &j->scratch, &text);
  TK_EACH (note, j->notes[result]) copy(j, note, result, &j->scratch, &text);
  const void *key =
      mlirStringAttrGet(j->s->context, (MlirStringRef){text.items, (size_t)text.count}).ptr;
  uint32_t *id = tk_map_get(&j->known, key);
  if (id) {
    j->new_ids[result] = *id;
    j->notes[result].count = 0;
    return;
  }
  write_in(j, where, op);
  id = TK_NEW(&j->s->arena, uint32_t, 1);
  *id = j->new_ids[result];
  tk_map_put(&j->s->arena, &j->known, key, id);
}

// Globals come first, so that none has a new id before it is known to need one.
static bool add_module(joiner *j, const uint32_t *words, const uint32_t *end) {
  j->new_ids = TK_NEW(&j->scratch, uint32_t, words[BOUND]);
  j->notes = TK_NEW(&j->scratch, instructions, words[BOUND]);
  instructions of[SECTION_COUNT] = {0};
  for (const uint32_t *op = words + HEADER_WORDS; op < end; op += length_of(op)) {
    if (layout_of(op) < 0)
      return tk_fail(j->s, "kernel %s has a SPIR-V instruction that tk does not know, of opcode %u",
                     j->piece.name, opcode_of(op));
    section where = of[FUNCTIONS].count || opcode_of(op) == FUNCTION ? FUNCTIONS : section_of(op);
    TK_PUSH(&j->scratch, of[where], op);
    if (where == NAMES || where == DECORATIONS) TK_PUSH(&j->scratch, j->notes[op[1]], op);
  }
  static const section merged[] = {CAPABILITIES, EXTENSIONS, IMPORTS, MODEL, GLOBALS},
                       own[] = {FUNCTIONS, ENTRY_POINTS, MODES, NAMES, DECORATIONS};
  for (int i = 0; i < TK_COUNT(merged); i++)
    TK_EACH (op, of[merged[i]]) write_unless_known(j, merged[i], op);
  for (int i = 0; i < TK_COUNT(own); i++)
    TK_EACH (op, of[own[i]])
      if ((own[i] != NAMES && own[i] != DECORATIONS) || j->notes[op[1]].count)
        write_in(j, own[i], op);
  return true;
}

bool tk_join_spirv(tk_session *s, tk_pieces pieces, tk_bytes *joined) {
  if (pieces.count == 1 && tk_equal(TK_AT(pieces, 0).name, TK_AT(pieces, 0).symbol)) {
    tk_append(&s->arena, joined, TK_AT(pieces, 0).code.items, (size_t)TK_AT(pieces, 0).code.count);
    return true;
  }
  joiner j = {s, .bound = 1};
  uint32_t header[HEADER_WORDS] = {0}, version = 0;
  TK_EACH (piece, pieces) {
    size_t count = (size_t)piece.code.count / sizeof(uint32_t);
    uint32_t *words = TK_NEW(&j.scratch, uint32_t, count);  // aligned, as the piece may not be
    memcpy(words, piece.code.items, count * sizeof *words);
    memcpy(header, words, sizeof header);
    version = (uint32_t)tk_max(version, header[VERSION]);
    j.piece = piece;
    bool ok = add_module(&j, words, words + count);
    tk_arena_free(&j.scratch);
    j.scratch = (tk_arena){0};
    if (!ok) return false;
  }
  header[VERSION] = version;
  header[BOUND] = j.bound;
  tk_append(&s->arena, joined, header, sizeof header);
  for (int i = 0; i < SECTION_COUNT; i++)
    tk_append(&s->arena, joined, j.sections[i].items, (size_t)j.sections[i].count);
  return true;
}
