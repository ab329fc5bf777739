#include "compiler/backends/stamp.h"

#include "base/hash.h"
#include "compiler/module/module_writer.h"

#include <elf.h>
#include <inttypes.h>
#include <tk/abi.h>

uint64_t tk_stamp_of(tk_arena *arena, MlirOperation module, const tk_target *target) {
  tk_bytes text = {0};
  tk_append_format(arena, &text, "%d %s", TK_MODULE_VERSION, tk_target_name(arena, target));
  TK_EACH_OP (op, tk_body(module))
    if (tk_has(op, "tk.launch"))
      tk_append_format(arena, &text, " %" PRId64, tk_launch_fact(op, "text_hash"));
  return tk_hash(TK_EMPTY_HASH, text.items, (size_t)text.count);
}

static void insert(tk_arena *arena, tk_bytes *code, size_t at, const void *data, size_t size) {
  tk_bytes joined = {0};
  tk_append(arena, &joined, code->items, at);
  tk_append(arena, &joined, data, size);
  tk_append(arena, &joined, code->items + at, (size_t)code->count - at);
  *code = joined;
}

static uint32_t word_at(const tk_bytes *code, size_t at) {
  uint32_t word = 0;
  if (at + sizeof word <= (size_t)code->count) memcpy(&word, code->items + at, sizeof word);
  return word;
}

// OpExtension, OpExtInstImport, OpMemoryModel to OpCapability, and OpExecutionModeId.
static bool precedes_debug_section(uint16_t opcode) {
  return opcode == 10 || opcode == 11 || (opcode >= 14 && opcode <= 17) || opcode == 331;
}

static void stamp_spirv(tk_arena *arena, const char *name, tk_bytes *code) {
  enum { HEADER_BYTES = 20, OP_SOURCE_EXTENSION = 4 };
  size_t at = HEADER_BYTES, words = 1 + strlen(name) / 4 + 1;
  while (precedes_debug_section((uint16_t)word_at(code, at)))
    at += 4 * (size_t)(word_at(code, at) >> 16);
  uint32_t *instruction = TK_NEW(arena, uint32_t, words);
  instruction[0] = (uint32_t)words << 16 | OP_SOURCE_EXTENSION;
  memcpy(instruction + 1, name, strlen(name) + 1);
  insert(arena, code, at, instruction, 4 * words);
}

void tk_add_stamp(tk_arena *arena, uint64_t stamp, tk_code_form form, tk_bytes *code) {
  static const char ptx_header_end[] = "\n.address_size 64\n";
  const char *name = tk_format(arena, TK_STAMP_PREFIX "%016" PRIx64, stamp);
  const char *in_ptx = strstr(code->items, ptx_header_end);
  if (tk_starts_with(code->items, ELFMAG)) {
    tk_append(arena, code, name, strlen(name) + 1);  // past all that the headers describe
  } else if (word_at(code, 0) == TK_SPIRV_MAGIC) {
    stamp_spirv(arena, name, code);
  } else if (in_ptx) {  // as a variable, whose name ptxas keeps
    const char *line = tk_format(arena, "\n.visible .global .align 1 .b8 %s[1];\n", name);
    insert(arena, code, (size_t)(in_ptx - code->items) + strlen(ptx_header_end), line,
           strlen(line));
  } else if (form == TK_FORM_IMAGE) {
    tk_append_format(arena, code, "\n// %s\n", name);
  }
}
