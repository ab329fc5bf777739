#include "sim/unpack.h"

#include "base/lowering.h"

#include <elf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool from_ptx(tk_arena *arena, const char *ptx, size_t size, tk_bytes *lowering) {
  const char *next = memmem(ptx, size, TK_LOWERING_MARK, strlen(TK_LOWERING_MARK));
  if (!next) return false;
  signed char values[UCHAR_MAX + 1];
  memset(values, -1, sizeof values);
  for (int d = 0; d < 64; d++) values[(int)TK_LOWERING_DIGITS[d]] = (signed char)d;
  lowering->items = TK_NEW(arena, char, size);
  unsigned bits = 0, bit_count = 0;
  for (next += strlen(TK_LOWERING_MARK); next < ptx + size && *next; next++) {
    if (values[(unsigned char)*next] < 0) continue;
    bits = bits << 6 | (unsigned)values[(unsigned char)*next];
    bit_count += 6;
    if (bit_count < 8) continue;
    bit_count -= 8;
    lowering->items[lowering->count++] = (char)(bits >> bit_count);
  }
  return true;
}

static bool fits(uint64_t offset, uint64_t length, size_t size) {
  return offset <= size && length <= size - offset;
}

static bool read_section(const char *elf, size_t size, uint64_t table, size_t number,
                         Elf64_Shdr *section) {
  if (!fits(table, (number + 1) * sizeof *section, size)) return false;
  memcpy(section, elf + table + number * sizeof *section, sizeof *section);
  return fits(section->sh_offset, section->sh_size, size);
}

static bool from_elf(tk_arena *arena, const char *elf, size_t size, tk_bytes *lowering) {
  static const char name[] = TK_LOWERING_SECTION;
  Elf64_Ehdr header;
  Elf64_Shdr names, section;
  memcpy(&header, elf, sizeof header);
  if (!read_section(elf, size, header.e_shoff, header.e_shstrndx, &names)) return false;
  for (size_t n = 0; n < header.e_shnum; n++)
    if (read_section(elf, size, header.e_shoff, n, &section) &&
        fits(section.sh_name, sizeof name, names.sh_size) &&
        memcmp(elf + names.sh_offset + section.sh_name, name, sizeof name) == 0) {
      tk_append(arena, lowering, elf + section.sh_offset, section.sh_size);
      return true;
    }
  return false;
}

// These three take from the front of `rest`, and leave it with no items if it lacks what is asked.
static tk_bytes take(tk_bytes *rest, unsigned long size) {
  tk_bytes taken = *rest;
  if (!rest->items || size > (unsigned long)rest->count) return *rest = (tk_bytes){0};
  rest->items += size;
  rest->count -= taken.count = (int)size;
  return taken;
}

static const char *take_string(tk_bytes *rest) {
  const char *text =
      rest->items ? take(rest, strnlen(rest->items, (size_t)rest->count) + 1).items : NULL;
  return text ? text : "";
}

static unsigned long take_number(tk_bytes *rest) { return strtoul(take_string(rest), NULL, 10); }

static bool starts_with(tk_bytes rest, const char *word) {
  return (size_t)rest.count > strlen(word) && memcmp(rest.items, word, strlen(word) + 1) == 0;
}

static bool read_records(tk_arena *arena, tk_bytes rest, sim_lowering *lowering) {
  while (starts_with(rest, TK_LOWERING_BUFFERS)) {
    take_string(&rest);
    sim_parameter_names found = {take_string(&rest)};
    for (unsigned long left = take_number(&rest); left && rest.items; left--)
      TK_PUSH(arena, found.names, take_string(&rest));
    TK_PUSH(arena, lowering->parameters, found);
  }
  while (starts_with(rest, TK_LOWERING_PART)) {
    take_string(&rest);
    sim_piece part = {take_string(&rest)};
    part.name = take_string(&rest);
    part.bitcode = take(&rest, take_number(&rest));
    TK_PUSH(arena, lowering->parts, part);
  }
  if (rest.count) TK_PUSH(arena, lowering->parts, (sim_piece){"", "", rest});
  return rest.items;
}

tk_status sim_unpack(tk_arena *arena, const char *code, size_t size, sim_lowering *lowering) {
  bool is_elf = size >= sizeof(Elf64_Ehdr) && memcmp(code, ELFMAG, SELFMAG) == 0;
  tk_bytes all = {0};
  if (size > INT_MAX / 2 || !(is_elf ? from_elf : from_ptx)(arena, code, size, &all))
    return tk_status_create(TK_UNAVAILABLE,
                            "it does not carry the lowering that the simulator runs; "
                            "compile it with -g and without --strip");
  uint64_t checksum;
  if (all.count > (int)sizeof checksum) {
    all.count -= (int)sizeof checksum;
    memcpy(&checksum, all.items + all.count, sizeof checksum);
    if (checksum == tk_lowering_checksum(all.items, (size_t)all.count) &&
        read_records(arena, all, lowering))
      return TK_OK;
  }
  return tk_status_create(TK_INVALID_MODULE, "the lowering that it carries is damaged");
}
