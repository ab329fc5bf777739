// What the linker must know of each instruction set.
#ifndef TK_COMPILER_BACKENDS_LINKER_MACHINES_H
#define TK_COMPILER_BACKENDS_LINKER_MACHINES_H

#include <elf.h>
#include <stdbool.h>

// Code that jumps to the address in a slot of the GOT. Its relocations refer to that slot.
typedef struct {
  unsigned char code[16];
  Elf64_Rela relocations[2];  // an unused one is zero
} tk_stub;

typedef struct {
  Elf64_Word number;
  uint32_t page_bytes;  // the most that its systems use
  // Makes a field, which will lie at `address`, refer to `target`. False if it cannot.
  bool (*relocate)(Elf64_Word type, char *field, uint64_t address, uint64_t target);
  Elf64_Word calls[2];   // the relocations of calls and jumps, which may go through a stub
  Elf64_Word fill_slot;  // the relocation by which the loader writes a symbol's address
  bool needs_symtab;     // its loader reads .symtab, and not .dynsym
  tk_stub stub;
} tk_elf_machine;

// NULL for any other.
const tk_elf_machine *tk_find_elf_machine(Elf64_Half number);

#endif
