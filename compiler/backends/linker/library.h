// A shared library in the making: its sections' contents, before they have addresses.
#ifndef TK_COMPILER_BACKENDS_LINKER_LIBRARY_H
#define TK_COMPILER_BACKENDS_LINKER_LIBRARY_H

#include "base/arena.h"
#include "compiler/backends/linker/machines.h"

// In the order of the file.
typedef enum {
  TK_ELF_NOWHERE,
  TK_ELF_NOTE,
  TK_ELF_RODATA,
  TK_ELF_EH_FRAME,
  TK_ELF_DYNSYM,
  TK_ELF_HASH,
  TK_ELF_DYNSTR,
  TK_ELF_RELA,
  TK_ELF_TEXT,
  TK_ELF_DYNAMIC,
  TK_ELF_GOT,
  TK_ELF_SYMTAB,
  TK_ELF_STRTAB,
  TK_ELF_SHSTRTAB,
  TK_ELF_SECTIONS,
} tk_elf_section;

typedef struct {
  tk_elf_section section;
  uint64_t offset;
} tk_elf_place;

typedef struct {
  Elf64_Word type;
  tk_elf_place field, target;
} tk_elf_reference;

// A function of another library, which is nowhere, has a stub and a slot.
typedef struct {
  const char *name;
  Elf64_Sym entry;
  tk_elf_place place, stub, slot;
} tk_elf_symbol;

typedef struct {
  tk_arena *arena;
  const tk_elf_machine *machine;
  Elf64_Ehdr header;  // an object's, for its ABI and flags
  tk_bytes contents[TK_ELF_SECTIONS];
  uint64_t alignments[TK_ELF_SECTIONS];
  TK_LIST(tk_elf_symbol) symbols;
  TK_LIST(tk_elf_reference) references;
  TK_LIST(const char *) needed;  // the libraries that it calls
} tk_elf_library;

// NULL stands for zeros.
tk_elf_place tk_elf_add(tk_elf_library *l, tk_elf_section section, const void *data, size_t size,
                        uint64_t alignment);
// False if a reference cannot be made.
bool tk_elf_write(tk_elf_library *l, tk_bytes *file);

#endif
