// Such code refers only to its own constants, by their distance. So the loader has nothing to
// relocate, and needs only a table of the kernels' names. The library is three segments:
//   read      the headers, .rodata, .eh_frame, .dynsym, .hash, .dynstr    at their offsets
//   execute   .text                                                       a page further on
//   write     .dynamic                                                    two pages further on
// Those shifts give each segment pages of its own, with no padding in the file.
#include "compiler/backends/cpu/link_here.h"

#include <elf.h>

enum { RODATA = 1, EH_FRAME, DYNSYM, HASH, DYNSTR, TEXT, DYNAMIC, SHSTRTAB, SECTIONS };
enum { SEGMENTS = 5, PAGE = 4096 };

static const struct {
  const char *name;
  Elf64_Word type, link;
  Elf64_Xword flags, entry_size;
} kinds[SECTIONS] = {
    [0] = {""},
    [RODATA] = {".rodata", SHT_PROGBITS, 0, SHF_ALLOC},
    [EH_FRAME] = {".eh_frame", SHT_X86_64_UNWIND, 0, SHF_ALLOC},
    [DYNSYM] = {".dynsym", SHT_DYNSYM, DYNSTR, SHF_ALLOC, sizeof(Elf64_Sym)},
    [HASH] = {".hash", SHT_HASH, DYNSYM, SHF_ALLOC, sizeof(Elf64_Word)},
    [DYNSTR] = {".dynstr", SHT_STRTAB, 0, SHF_ALLOC},
    [TEXT] = {".text", SHT_PROGBITS, 0, SHF_ALLOC | SHF_EXECINSTR},
    [DYNAMIC] = {".dynamic", SHT_DYNAMIC, DYNSTR, SHF_ALLOC | SHF_WRITE, sizeof(Elf64_Dyn)},
    [SHSTRTAB] = {".shstrtab", SHT_STRTAB},
};

// A byte of the library. Section 0 stands for what is not in it.
typedef struct {
  int section;
  uint64_t offset;
} place;

// A 32-bit field that is to hold the distance from itself to `target`.
typedef struct {
  place field, target;
} reference;

typedef struct {
  tk_arena *arena;
  tk_bytes contents[SECTIONS];
  Elf64_Shdr headers[SECTIONS];
  TK_LIST(Elf64_Sym) exports;  // with offsets for values, until the sections have addresses
  TK_LIST(reference) references;
} linker;

static void pad(tk_arena *arena, tk_bytes *bytes, uint64_t multiple) {
  while ((uint64_t)bytes->count % multiple) tk_append(arena, bytes, "", 1);
}

static place add(linker *l, int section, const void *data, size_t size, uint64_t alignment) {
  Elf64_Shdr *header = &l->headers[section];
  if (alignment > header->sh_addralign) header->sh_addralign = alignment;
  pad(l->arena, &l->contents[section], alignment);
  place start = {section, (uint64_t)l->contents[section].count};
  tk_append(l->arena, &l->contents[section], data, size);
  return start;
}

static Elf64_Word add_name(linker *l, int section, const char *name) {
  return (Elf64_Word)add(l, section, name, strlen(name) + 1, 1).offset;
}

// --- Reading -------------------------------------------------------------------------------------

typedef struct {
  const char *bytes;
  TK_LIST(Elf64_Shdr) sections;
  place *starts;  // of each section
} object;

// Copied, since the object's bytes need not be aligned.
static void *table_at(linker *l, const object *o, uint64_t offset, size_t size) {
  return memcpy(TK_NEW(l->arena, char, size), o->bytes + offset, size);
}

static bool add_sections(linker *l, object *o) {
  TK_EACH (from, o->sections) {
    if (!(from.sh_flags & SHF_ALLOC)) continue;
    int to = from.sh_type == SHT_X86_64_UNWIND ? EH_FRAME
             : from.sh_flags & SHF_EXECINSTR   ? TEXT
                                               : RODATA;
    if (from.sh_type != kinds[to].type || from.sh_flags & SHF_WRITE || from.sh_addralign > PAGE)
      return false;
    o->starts[from_at] = add(l, to, o->bytes + from.sh_offset, from.sh_size,
                             from.sh_addralign ? from.sh_addralign : 1);
  }
  return true;
}

static place place_of(const object *o, Elf64_Sym symbol) {
  if (symbol.st_shndx >= o->sections.count) return (place){0};
  place start = o->starts[symbol.st_shndx];
  return (place){start.section, start.offset + symbol.st_value};
}

static bool add_exports(linker *l, const object *o, Elf64_Shdr table) {
  const Elf64_Sym *symbols = table_at(l, o, table.sh_offset, table.sh_size);
  const char *names = o->bytes + TK_AT(o->sections, (int)table.sh_link).sh_offset;
  for (size_t i = table.sh_info; i < table.sh_size / sizeof *symbols; i++) {  // past the local ones
    Elf64_Sym symbol = symbols[i];
    place start = place_of(o, symbol);
    if (!start.section || symbol.st_other != STV_DEFAULT) return false;
    symbol.st_name = add_name(l, DYNSTR, names + symbol.st_name);
    symbol.st_shndx = (Elf64_Section)start.section;
    symbol.st_value = start.offset;
    TK_PUSH(l->arena, l->exports, symbol);
  }
  return true;
}

static bool add_references(linker *l, const object *o, Elf64_Shdr table) {
  const Elf64_Rela *entries = table_at(l, o, table.sh_offset, table.sh_size);
  Elf64_Shdr symbol_table = TK_AT(o->sections, (int)table.sh_link);
  const Elf64_Sym *symbols = table_at(l, o, symbol_table.sh_offset, symbol_table.sh_size);
  place start = o->starts[table.sh_info];
  for (size_t i = 0; start.section && i < table.sh_size / sizeof *entries; i++) {
    uint64_t type = ELF64_R_TYPE(entries[i].r_info);
    place target = place_of(o, symbols[ELF64_R_SYM(entries[i].r_info)]);
    if (!target.section || (type != R_X86_64_PC32 && type != R_X86_64_PLT32)) return false;
    target.offset += (uint64_t)entries[i].r_addend;
    TK_PUSH(l->arena, l->references,
            (reference){{start.section, start.offset + entries[i].r_offset}, target});
  }
  return true;
}

static bool add_object(linker *l, tk_bytes bytes) {
  object o = {bytes.items};
  const Elf64_Ehdr *header = table_at(l, &o, 0, sizeof *header);
  if (header->e_machine != EM_X86_64) return false;
  o.sections.items = table_at(l, &o, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
  o.sections.count = header->e_shnum;
  o.starts = TK_NEW(l->arena, place, header->e_shnum);
  bool ok = add_sections(l, &o);
  TK_EACH (section, o.sections) {
    if (ok && section.sh_type == SHT_SYMTAB) ok = add_exports(l, &o, section);
    if (ok && section.sh_type == SHT_RELA) ok = add_references(l, &o, section);
  }
  return ok;
}

// --- Writing -------------------------------------------------------------------------------------

// The function that the ELF specification prescribes.
static Elf64_Word hash_of(const char *name) {
  uint64_t hash = 0;
  for (; *name; name++) {
    hash = (hash << 4) + (unsigned char)*name;
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0xfffffff;
  }
  return (Elf64_Word)hash;
}

// Two counts, the first symbol of each bucket, and for each symbol the next in its bucket.
static void add_hash_table(linker *l) {
  Elf64_Word count = (Elf64_Word)l->exports.count;
  size_t length = 2 + 2 * (size_t)count;
  Elf64_Word *words = TK_NEW(l->arena, Elf64_Word, length);
  Elf64_Word *first = words + 2, *next = first + count;
  words[0] = words[1] = count;
  for (Elf64_Word i = 1; i < count; i++) {
    Elf64_Word bucket = hash_of(l->contents[DYNSTR].items + l->exports.items[i].st_name) % count;
    next[i] = first[bucket];
    first[bucket] = i;
  }
  add(l, HASH, words, length * sizeof *words, sizeof *words);
}

static void lay_out(linker *l) {
  for (int i = 0; i < SECTIONS; i++) l->headers[i].sh_name = add_name(l, SHSTRTAB, kinds[i].name);
  uint64_t offset = sizeof(Elf64_Ehdr) + SEGMENTS * sizeof(Elf64_Phdr);
  for (int i = 1; i < SECTIONS; i++) {
    Elf64_Shdr *h = &l->headers[i];
    h->sh_addralign = h->sh_addralign ? h->sh_addralign : 1;
    h->sh_offset = (offset + h->sh_addralign - 1) & -h->sh_addralign;
    h->sh_addr = i == SHSTRTAB ? 0 : h->sh_offset + (i >= TEXT ? PAGE : 0) + (i > TEXT ? PAGE : 0);
    h->sh_size = (uint64_t)l->contents[i].count;
    h->sh_type = kinds[i].type;
    h->sh_flags = kinds[i].flags;
    h->sh_link = kinds[i].link;
    h->sh_entsize = kinds[i].entry_size;
    offset = h->sh_offset + h->sh_size;
  }
  l->headers[DYNSYM].sh_info = 1;  // its first global symbol
}

static uint64_t address_of(const linker *l, place p) {
  return l->headers[p.section].sh_addr + p.offset;
}

static void fill_in_addresses(linker *l) {
  TK_EACH (r, l->references) {
    uint32_t distance = (uint32_t)(address_of(l, r.target) - address_of(l, r.field));
    memcpy(l->contents[r.field.section].items + r.field.offset, &distance, sizeof distance);
  }
  TK_EACH (symbol, l->exports) {
    symbol.st_value += l->headers[symbol.st_shndx].sh_addr;
    memcpy(l->contents[DYNSYM].items + (size_t)symbol_at * sizeof symbol, &symbol, sizeof symbol);
  }
}

enum { DYNAMIC_ENTRIES = 6 };

static void fill_in_dynamic(linker *l) {
  const Elf64_Shdr *h = l->headers;
  const Elf64_Dyn entries[DYNAMIC_ENTRIES] = {
      {DT_SYMTAB, {h[DYNSYM].sh_addr}}, {DT_SYMENT, {sizeof(Elf64_Sym)}},
      {DT_STRTAB, {h[DYNSTR].sh_addr}}, {DT_STRSZ, {h[DYNSTR].sh_size}},
      {DT_HASH, {h[HASH].sh_addr}},     {DT_NULL},
  };
  memcpy(l->contents[DYNAMIC].items, entries, sizeof entries);
}

static Elf64_Phdr segment(Elf64_Word type, Elf64_Word flags, Elf64_Shdr of) {
  return (Elf64_Phdr){type,       flags,      of.sh_offset, of.sh_addr,
                      of.sh_addr, of.sh_size, of.sh_size,   type == PT_LOAD ? PAGE : 8};
}

static void write_library(linker *l, tk_bytes *library) {
  const Elf64_Shdr *h = l->headers;
  const Elf64_Phdr segments[SEGMENTS] = {
      segment(PT_LOAD, PF_R, (Elf64_Shdr){.sh_size = h[DYNSTR].sh_offset + h[DYNSTR].sh_size}),
      segment(PT_LOAD, PF_R | PF_X, h[TEXT]),
      segment(PT_LOAD, PF_R | PF_W, h[DYNAMIC]),
      segment(PT_DYNAMIC, PF_R | PF_W, h[DYNAMIC]),
      segment(PT_GNU_STACK, PF_R | PF_W, h[0]),  // without which the stack would be executable
  };
  Elf64_Ehdr header = {
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_DYN,
      .e_machine = EM_X86_64,
      .e_version = EV_CURRENT,
      .e_phoff = sizeof header,
      .e_shoff = (h[SHSTRTAB].sh_offset + h[SHSTRTAB].sh_size + 7) / 8 * 8,
      .e_ehsize = sizeof header,
      .e_phentsize = sizeof *segments,
      .e_phnum = SEGMENTS,
      .e_shentsize = sizeof *h,
      .e_shnum = SECTIONS,
      .e_shstrndx = SHSTRTAB};
  tk_append(l->arena, library, &header, sizeof header);
  tk_append(l->arena, library, segments, sizeof segments);
  for (int i = 1; i < SECTIONS; i++) {
    pad(l->arena, library, h[i].sh_addralign);
    if (h[i].sh_size) tk_append(l->arena, library, l->contents[i].items, h[i].sh_size);
  }
  pad(l->arena, library, 8);
  tk_append(l->arena, library, h, sizeof l->headers);
}

bool tk_link_here(tk_arena *arena, tk_objects objects, tk_bytes *library) {
  linker l = {arena};
  TK_PUSH(arena, l.exports, (Elf64_Sym){add_name(&l, DYNSTR, "")});  // both tables start so
  TK_EACH (bytes, objects)
    if (!add_object(&l, bytes)) return false;
  if (l.contents[TEXT].count == 0) return false;
  add(&l, DYNSYM, l.exports.items, (size_t)l.exports.count * sizeof(Elf64_Sym), 8);
  add_hash_table(&l);
  add(&l, DYNAMIC, (Elf64_Dyn[DYNAMIC_ENTRIES]){0}, DYNAMIC_ENTRIES * sizeof(Elf64_Dyn), 8);
  lay_out(&l);
  fill_in_addresses(&l);
  fill_in_dynamic(&l);
  write_library(&l, library);
  return true;
}
