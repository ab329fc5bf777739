// What is done to a source before MLIR's parser sees it, for every tool.
#ifndef TK_COMPILER_SCREEN_H
#define TK_COMPILER_SCREEN_H

#include "base/arena.h"

#include <mlir-c/Support.h>

// Drops a byte order mark. Gives NULL, or what the bytes are instead of source: "is UTF-16; ...".
const char *tk_screen_encoding(MlirStringRef *bytes);
bool tk_is_bytecode(MlirStringRef bytes);
// The resources in bytecode are used in place, and MLIR wants them aligned.
MlirStringRef tk_aligned_bytecode(tk_arena *arena, MlirStringRef bytes);

// MLIR counts only line feeds, so this makes one of each lone carriage return outside strings.
// Here and below, the text has a NUL after it.
void tk_end_lines(char *text, size_t size);

typedef struct {
  const char *message;  // NULL if there is no flaw
  unsigned line, column;
} tk_flaw;

// Finds what would crash MLIR.
tk_flaw tk_screen_text(tk_arena *arena, MlirStringRef text);

#endif
