// Small changes to the ELF objects that LLVM has written.
#ifndef TK_COMPILER_BACKENDS_OBJECTS_H
#define TK_COMPILER_BACKENDS_OBJECTS_H

#include "compiler/backends/image.h"

#include <elf.h>

// The object must have it.
Elf64_Shdr tk_section_named(tk_bytes object, const char *name);
void tk_replace_section(tk_arena *arena, tk_bytes *object, const char *name, tk_bytes contents);
// A copy of the piece's object, whose symbols have their true names.
tk_bytes tk_renamed_object(tk_arena *arena, tk_piece piece);

#endif
