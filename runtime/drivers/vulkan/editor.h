// Looks into a shader that is for one kernel, and collects new instructions for it.
#ifndef TK_RUNTIME_DRIVERS_VULKAN_EDITOR_H
#define TK_RUNTIME_DRIVERS_VULKAN_EDITOR_H

#include "runtime/drivers/vulkan/spirv.h"

#include <stddef.h>

typedef struct {
  uint32_t *items;
  size_t count, room;
} spirv_words;

typedef struct {
  const uint32_t *words, *end;   // the shader as it was
  const uint32_t **definitions;  // by id, for types, constants, variables, access chains and loads
  uint32_t next_id;
  spirv_words globals, code;  // new
  bool lacks_memory;
} spirv_editor;

// NOLINTBEGIN(bugprone-macro-parentheses): a declared name can have none
#define SPIRV_EACH(op, e) \
  for (const uint32_t *op = (e)->words + SPIRV_HEADER_WORDS; op < (e)->end; op += spirv_length(op))
// NOLINTEND(bugprone-macro-parentheses)

// If there is too little memory, that is noted and all else goes on harmlessly.
void spirv_open_editor(spirv_editor *e, const uint32_t *words, const uint32_t *end);
void spirv_close_editor(spirv_editor *e);
// A word of the id's definition, if that has this opcode and is long enough; else 0.
uint32_t spirv_word_of(const spirv_editor *e, uint32_t id, uint32_t opcode, uint32_t word);

void spirv_append(spirv_editor *e, spirv_words *to, const uint32_t *words, size_t count);
void spirv_put(spirv_editor *e, spirv_words *to, const uint32_t *op);

// These take an instruction's words as arguments, which makes for the least code. The last two take
// 0 as its result, and give the id that it gets. A type or a constant is declared only once.
void spirv_write(spirv_editor *e, spirv_words *to, uint32_t first, ...);
uint32_t spirv_declare(spirv_editor *e, uint32_t first, ...);
uint32_t spirv_compute(spirv_editor *e, uint32_t first, ...);
#define SPIRV_PUT(e, to, ...) spirv_write(e, to, SPIRV_OP(__VA_ARGS__))
#define SPIRV_DECLARE(e, ...) spirv_declare(e, SPIRV_OP(__VA_ARGS__))
#define SPIRV_COMPUTE(e, ...) spirv_compute(e, SPIRV_OP(__VA_ARGS__))

// The type of 32-bit integers, and a constant of it.
uint32_t spirv_word_type(spirv_editor *e);
uint32_t spirv_number(spirv_editor *e, uint32_t value);

#endif
