#include "compiler/backends/linker/machines.h"

#include "base/arena.h"

#include <string.h>

// <elf.h> lacks these.
enum { AMDGPU_REL32 = 4, AMDGPU_REL64 = 5, AMDGPU_REL32_LO = 10, AMDGPU_REL32_HI = 11 };

// Replaces `width` bits of a 32-bit word, from bit `first` on.
static bool put(char *field, int first, int width, uint64_t value) {
  uint32_t word, mask = (uint32_t)(((1ULL << width) - 1) << first);
  memcpy(&word, field, sizeof word);
  word = (word & ~mask) | ((uint32_t)(value << first) & mask);
  memcpy(field, &word, sizeof word);
  return true;
}

static bool fits(uint64_t distance, int bits) {
  return (distance + (1ULL << (bits - 1))) >> bits == 0;
}

static bool relocate_x86(Elf64_Word type, char *field, uint64_t address, uint64_t target) {
  return (type == R_X86_64_PC32 || type == R_X86_64_PLT32) && put(field, 0, 32, target - address);
}

// An address takes two instructions: the distance to its 4 KiB page, and then its place in that
// page, in units of what is loaded.
static bool relocate_aarch64(Elf64_Word type, char *field, uint64_t address, uint64_t target) {
  uint64_t distance = target - address, pages = (target >> 12) - (address >> 12);
  uint64_t in_page = target & 0xfff;
  switch (type) {
  case R_AARCH64_PREL32: return put(field, 0, 32, distance);
  case R_AARCH64_CALL26:
  case R_AARCH64_JUMP26: return fits(distance, 28) && put(field, 0, 26, distance >> 2);
  case R_AARCH64_ADR_PREL_PG_HI21: return put(field, 29, 2, pages) && put(field, 5, 19, pages >> 2);
  case R_AARCH64_ADD_ABS_LO12_NC:
  case R_AARCH64_LDST8_ABS_LO12_NC: return put(field, 10, 12, in_page);
  case R_AARCH64_LDST16_ABS_LO12_NC: return in_page % 2 == 0 && put(field, 10, 12, in_page / 2);
  case R_AARCH64_LDST32_ABS_LO12_NC: return in_page % 4 == 0 && put(field, 10, 12, in_page / 4);
  case R_AARCH64_LDST64_ABS_LO12_NC: return in_page % 8 == 0 && put(field, 10, 12, in_page / 8);
  case R_AARCH64_LDST128_ABS_LO12_NC: return in_page % 16 == 0 && put(field, 10, 12, in_page / 16);
  default: return false;
  }
}

static bool relocate_amdgpu(Elf64_Word type, char *field, uint64_t address, uint64_t target) {
  uint64_t distance = target - address;
  switch (type) {
  case AMDGPU_REL32:
  case AMDGPU_REL32_LO: return put(field, 0, 32, distance);
  case AMDGPU_REL32_HI: return put(field, 0, 32, distance >> 32);
  case AMDGPU_REL64: return put(field, 0, 32, distance) && put(field + 4, 0, 32, distance >> 32);
  default: return false;
  }
}

static const tk_elf_machine machines[] = {
    {EM_X86_64, 4 << 10, relocate_x86, .calls = {R_X86_64_PLT32}, .fill_slot = R_X86_64_GLOB_DAT,
     // jmp *slot(%rip)
     .stub = {{0xff, 0x25}, {{2, R_X86_64_PC32, -4}}}},
    {EM_AARCH64, 64 << 10, relocate_aarch64, .calls = {R_AARCH64_CALL26, R_AARCH64_JUMP26},
     .fill_slot = R_AARCH64_GLOB_DAT,
     // adrp x16, slot; ldr x17, [x16, :lo12:slot]; br x17
     .stub = {{0x10, 0x00, 0x00, 0x90, 0x11, 0x02, 0x40, 0xf9, 0x20, 0x02, 0x1f, 0xd6},
              {{0, R_AARCH64_ADR_PREL_PG_HI21}, {4, R_AARCH64_LDST64_ABS_LO12_NC}}}},
    {EM_AMDGPU, 4 << 10, relocate_amdgpu, .needs_symtab = true},
};

const tk_elf_machine *tk_find_elf_machine(Elf64_Half number) {
  for (int i = 0; i < TK_COUNT(machines); i++)
    if (machines[i].number == number) return &machines[i];
  return NULL;
}
