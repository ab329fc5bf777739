// The file is three segments, and leaves out its empty sections:
//   read      the headers, notes, constants and the loader's tables    at their offsets
//   execute   .text                                                    a page further on
//   write     .dynamic, .got                                           two pages further on
// Those shifts give each segment pages of its own, with no padding in the file.
#include "compiler/backends/linker/library.h"

#include <string.h>

enum { MOST_SEGMENTS = 6, DYNAMIC_ENTRIES = 9 };

static const struct {
  const char *name;
  Elf64_Word type;
  Elf64_Word flags, entry_size;
  tk_elf_section link;
} kinds[TK_ELF_SECTIONS] = {
    [TK_ELF_NOTE] = {".note", SHT_NOTE, SHF_ALLOC},
    [TK_ELF_RODATA] = {".rodata", SHT_PROGBITS, SHF_ALLOC},
    [TK_ELF_EH_FRAME] = {".eh_frame", SHT_PROGBITS, SHF_ALLOC},
    [TK_ELF_DYNSYM] = {".dynsym", SHT_DYNSYM, SHF_ALLOC, sizeof(Elf64_Sym), TK_ELF_DYNSTR},
    [TK_ELF_HASH] = {".hash", SHT_HASH, SHF_ALLOC, sizeof(Elf64_Word), TK_ELF_DYNSYM},
    [TK_ELF_DYNSTR] = {".dynstr", SHT_STRTAB, SHF_ALLOC},
    [TK_ELF_RELA] = {".rela.dyn", SHT_RELA, SHF_ALLOC, sizeof(Elf64_Rela), TK_ELF_DYNSYM},
    [TK_ELF_TEXT] = {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR},
    [TK_ELF_DYNAMIC] = {".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, sizeof(Elf64_Dyn),
                        TK_ELF_DYNSTR},
    [TK_ELF_GOT] = {".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE},
    [TK_ELF_SYMTAB] = {".symtab", SHT_SYMTAB, 0, sizeof(Elf64_Sym), TK_ELF_STRTAB},
    [TK_ELF_STRTAB] = {".strtab", SHT_STRTAB},
    [TK_ELF_SHSTRTAB] = {".shstrtab", SHT_STRTAB},
};

static void pad(tk_arena *arena, tk_bytes *bytes, uint64_t multiple) {
  while ((uint64_t)bytes->count % multiple) tk_append(arena, bytes, "", 1);
}

tk_elf_place tk_elf_add(tk_elf_library *l, tk_elf_section section, const void *data, size_t size,
                        uint64_t alignment) {
  if (alignment > l->alignments[section]) l->alignments[section] = alignment;
  pad(l->arena, &l->contents[section], alignment);
  tk_elf_place start = {section, (uint64_t)l->contents[section].count};
  if (size)
    tk_append(l->arena, &l->contents[section], data ? data : TK_NEW(l->arena, char, size), size);
  return start;
}

static Elf64_Word add_name(tk_elf_library *l, tk_elf_section section, const char *name) {
  return (Elf64_Word)tk_elf_add(l, section, name, strlen(name) + 1, 1).offset;
}

// --- The loader's tables -------------------------------------------------------------------------

// The function that the ELF specification prescribes.
static Elf64_Word hash_of(const char *name) {
  uint64_t hash = 0;
  for (; *name; name++) {
    hash = (hash << 4) + (unsigned char)*name;
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0xfffffff;
  }
  return (Elf64_Word)hash;
}

// Two counts, the first symbol of each bucket, and for each symbol the next in its bucket. Symbols
// are numbered from 1.
static void add_hash_table(tk_elf_library *l) {
  Elf64_Word count = (Elf64_Word)l->symbols.count + 1;
  size_t length = 2 + 2 * (size_t)count;
  Elf64_Word *words = TK_NEW(l->arena, Elf64_Word, length);
  Elf64_Word *first = words + 2, *next = first + count;
  words[0] = words[1] = count;
  TK_EACH (symbol, l->symbols) {
    Elf64_Word bucket = hash_of(symbol.name) % count;
    next[symbol_at + 1] = first[bucket];
    first[bucket] = (Elf64_Word)symbol_at + 1;
  }
  tk_elf_add(l, TK_ELF_HASH, words, length * sizeof *words, sizeof *words);
}

// What holds addresses gets only its room.
static void add_tables(tk_elf_library *l) {
  tk_elf_add(l, TK_ELF_DYNSTR, "", 1, 1);  // the empty name
  tk_elf_add(l, TK_ELF_SHSTRTAB, "", 1, 1);
  tk_elf_add(l, TK_ELF_DYNSYM, NULL, (size_t)(l->symbols.count + 1) * sizeof(Elf64_Sym), 8);
  TK_EACH (symbol, l->symbols) {
    l->symbols.items[symbol_at].entry.st_name = add_name(l, TK_ELF_DYNSTR, symbol.name);
    if (symbol.slot.section) tk_elf_add(l, TK_ELF_RELA, NULL, sizeof(Elf64_Rela), 8);
  }
  add_hash_table(l);
  TK_EACH (name, l->needed) {
    Elf64_Dyn entry = {DT_NEEDED, {add_name(l, TK_ELF_DYNSTR, name)}};
    tk_elf_add(l, TK_ELF_DYNAMIC, &entry, sizeof entry, 8);
  }
  tk_elf_add(l, TK_ELF_DYNAMIC, NULL, DYNAMIC_ENTRIES * sizeof(Elf64_Dyn), 8);
  if (!l->machine->needs_symtab) return;
  tk_bytes names = l->contents[TK_ELF_DYNSTR];
  tk_elf_add(l, TK_ELF_STRTAB, names.items, (size_t)names.count, 1);
  tk_elf_add(l, TK_ELF_SYMTAB, NULL, (size_t)l->contents[TK_ELF_DYNSYM].count, 8);
}

// --- Addresses -----------------------------------------------------------------------------------

typedef struct {
  Elf64_Shdr headers[TK_ELF_SECTIONS];
  Elf64_Half numbers[TK_ELF_SECTIONS];  // in the file; 0 for an empty section
  Elf64_Half count;
} layout;

static void lay_out(tk_elf_library *l, layout *to) {
  to->count = 1;
  for (tk_elf_section s = TK_ELF_NOTE; s < TK_ELF_SECTIONS; s++) {
    if (!l->contents[s].count) continue;
    to->headers[s].sh_name = add_name(l, TK_ELF_SHSTRTAB, kinds[s].name);
    to->numbers[s] = to->count++;
  }
  uint64_t offset = sizeof(Elf64_Ehdr) + MOST_SEGMENTS * sizeof(Elf64_Phdr);
  for (tk_elf_section s = TK_ELF_NOTE; s < TK_ELF_SECTIONS; s++) {
    if (!to->numbers[s]) continue;
    offset += -offset % l->alignments[s];
    uint64_t shift = (uint64_t)((s >= TK_ELF_TEXT) + (s > TK_ELF_TEXT)) * l->machine->page_bytes;
    to->headers[s] = (Elf64_Shdr){.sh_name = to->headers[s].sh_name,
                                  .sh_type = kinds[s].type,
                                  .sh_flags = kinds[s].flags,
                                  .sh_addr = kinds[s].flags & SHF_ALLOC ? offset + shift : 0,
                                  .sh_offset = offset,
                                  .sh_size = (uint64_t)l->contents[s].count,
                                  .sh_link = to->numbers[kinds[s].link],
                                  .sh_info = s == TK_ELF_DYNSYM ||
                                             s == TK_ELF_SYMTAB,  // the first global symbol
                                  .sh_addralign = l->alignments[s],
                                  .sh_entsize = kinds[s].entry_size};
    offset += to->headers[s].sh_size;
  }
}

static uint64_t address_of(const layout *at, tk_elf_place p) {
  return at->headers[p.section].sh_addr + p.offset;
}

static void set_entry(tk_elf_library *l, tk_elf_section s, int index, const void *entry) {
  size_t size = kinds[s].entry_size;
  memcpy(l->contents[s].items + ((size_t)index * size), entry, size);
}

static void fill_in_symbols(tk_elf_library *l, const layout *at) {
  int slots = 0;
  TK_EACH (symbol, l->symbols) {
    symbol.entry.st_shndx = at->numbers[symbol.place.section];
    symbol.entry.st_value = address_of(at, symbol.place);
    set_entry(l, TK_ELF_DYNSYM, symbol_at + 1, &symbol.entry);
    if (l->machine->needs_symtab) set_entry(l, TK_ELF_SYMTAB, symbol_at + 1, &symbol.entry);
    if (symbol.slot.section)
      set_entry(l, TK_ELF_RELA, slots++,
                &(Elf64_Rela){address_of(at, symbol.slot),
                              ELF64_R_INFO(symbol_at + 1, l->machine->fill_slot)});
  }
}

static void fill_in_dynamic(tk_elf_library *l, const layout *at) {
  const Elf64_Shdr *h = at->headers;
  const Elf64_Dyn entries[DYNAMIC_ENTRIES] = {
      {DT_SYMTAB, {h[TK_ELF_DYNSYM].sh_addr}}, {DT_SYMENT, {sizeof(Elf64_Sym)}},
      {DT_STRTAB, {h[TK_ELF_DYNSTR].sh_addr}}, {DT_STRSZ, {h[TK_ELF_DYNSTR].sh_size}},
      {DT_HASH, {h[TK_ELF_HASH].sh_addr}},     {DT_RELA, {h[TK_ELF_RELA].sh_addr}},
      {DT_RELASZ, {h[TK_ELF_RELA].sh_size}},   {DT_RELAENT, {sizeof(Elf64_Rela)}},
  };
  // The zeros that stay are DT_NULL.
  for (int i = 0; i < DYNAMIC_ENTRIES && (entries[i].d_tag != DT_RELA || at->numbers[TK_ELF_RELA]);
       i++)
    set_entry(l, TK_ELF_DYNAMIC, l->needed.count + i, &entries[i]);
}

// --- The file ------------------------------------------------------------------------------------

// From the start of one section to the end of another.
static Elf64_Phdr segment(Elf64_Word type, Elf64_Word flags, Elf64_Shdr first, Elf64_Shdr last,
                          uint64_t alignment) {
  uint64_t size = last.sh_offset + last.sh_size - first.sh_offset;
  return (Elf64_Phdr){type, flags, first.sh_offset, first.sh_addr, first.sh_addr,
                      size, size,  alignment};
}

static void write_file(const tk_elf_library *l, const layout *at, tk_bytes *file) {
  const Elf64_Shdr *h = at->headers, start = {0}, dynamic = h[TK_ELF_DYNAMIC];
  bool has_slots = at->numbers[TK_ELF_GOT];
  uint64_t page = l->machine->page_bytes;
  const Elf64_Phdr segments[MOST_SEGMENTS] = {
      segment(PT_LOAD, PF_R, start, h[has_slots ? TK_ELF_RELA : TK_ELF_DYNSTR], page),
      segment(PT_LOAD, PF_R | PF_X, h[TK_ELF_TEXT], h[TK_ELF_TEXT], page),
      segment(PT_LOAD, PF_R | PF_W, dynamic, has_slots ? h[TK_ELF_GOT] : dynamic, page),
      segment(PT_DYNAMIC, PF_R | PF_W, dynamic, dynamic, 8),
      segment(PT_GNU_STACK, PF_R | PF_W, start, start, 0),  // or the stack would be executable
      segment(PT_NOTE, PF_R, h[TK_ELF_NOTE], h[TK_ELF_NOTE], 4),
  };
  uint64_t end = h[TK_ELF_SHSTRTAB].sh_offset + h[TK_ELF_SHSTRTAB].sh_size;
  Elf64_Ehdr header = l->header;
  header.e_type = ET_DYN;
  header.e_phoff = sizeof header;
  header.e_phentsize = sizeof *segments;
  header.e_phnum = at->numbers[TK_ELF_NOTE] ? MOST_SEGMENTS : MOST_SEGMENTS - 1;
  header.e_shoff = end + (-end % 8);
  header.e_shnum = at->count;
  header.e_shstrndx = at->numbers[TK_ELF_SHSTRTAB];
  tk_append(l->arena, file, &header, sizeof header);
  tk_append(l->arena, file, segments, sizeof segments);
  for (tk_elf_section s = TK_ELF_NOTE; s < TK_ELF_SECTIONS; s++) {
    if (!at->numbers[s]) continue;
    pad(l->arena, file, h[s].sh_addralign);
    tk_append(l->arena, file, l->contents[s].items, h[s].sh_size);
  }
  pad(l->arena, file, 8);
  for (tk_elf_section s = TK_ELF_NOWHERE; s < TK_ELF_SECTIONS; s++)
    if (s == TK_ELF_NOWHERE || at->numbers[s]) tk_append(l->arena, file, &h[s], sizeof *h);
}

bool tk_elf_write(tk_elf_library *l, tk_bytes *file) {
  layout at = {0};
  add_tables(l);
  lay_out(l, &at);
  TK_EACH (r, l->references)
    if (!l->machine->relocate(r.type, l->contents[r.field.section].items + r.field.offset,
                              address_of(&at, r.field), address_of(&at, r.target)))
      return false;
  fill_in_symbols(l, &at);
  fill_in_dynamic(l, &at);
  write_file(l, &at, file);
  return true;
}
