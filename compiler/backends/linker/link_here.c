// Gathers the objects' sections, symbols and references. The code refers to its own constants by
// their distance, and calls other libraries through stubs, so the loader fills in only the GOT:
//   call memset   =>   call stub      stub: jmp *slot      slot: the address of memset
#include "compiler/backends/linker/link_here.h"

#include "compiler/backends/linker/library.h"

#include <dlfcn.h>

typedef struct {
  tk_elf_library *library;
  bool for_this_machine;
  const char *bytes, *names;
  TK_LIST(Elf64_Shdr) sections;
  TK_LIST(Elf64_Sym) symbols;
  tk_elf_place *starts;  // of each section
} object;

// Copied, since the object's bytes need not be aligned.
static void *table_at(const object *o, uint64_t offset, size_t size) {
  return memcpy(TK_NEW(o->library->arena, char, size), o->bytes + offset, size);
}

static tk_elf_section destination(Elf64_Shdr from, const char *name) {
  if (from.sh_flags & SHF_WRITE) return TK_ELF_NOWHERE;
  if (tk_equal(name, ".eh_frame")) return TK_ELF_EH_FRAME;
  if (from.sh_type == SHT_NOTE) return tk_equal(name, ".note") ? TK_ELF_NOTE : TK_ELF_NOWHERE;
  if (from.sh_type != SHT_PROGBITS) return TK_ELF_NOWHERE;
  return from.sh_flags & SHF_EXECINSTR ? TK_ELF_TEXT : TK_ELF_RODATA;
}

static bool add_sections(object *o, const char *names) {
  TK_EACH (from, o->sections) {
    if (!(from.sh_flags & SHF_ALLOC)) continue;
    tk_elf_section to = destination(from, names + from.sh_name);
    if (!to || from.sh_addralign > 4096) return false;
    o->starts[from_at] = tk_elf_add(o->library, to, o->bytes + from.sh_offset, from.sh_size,
                                    from.sh_addralign ? from.sh_addralign : 1);
  }
  return true;
}

static tk_elf_place past(tk_elf_place place, uint64_t bytes) {
  return (tk_elf_place){place.section, place.offset + bytes};
}

static tk_elf_place place_of(const object *o, Elf64_Sym symbol) {
  return symbol.st_shndx < o->sections.count ? past(o->starts[symbol.st_shndx], symbol.st_value)
                                             : (tk_elf_place){0};
}

static bool add_exports(const object *o) {
  TK_EACH (symbol, o->symbols) {
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL || symbol.st_shndx == SHN_UNDEF) continue;
    tk_elf_place place = place_of(o, symbol);
    if (!place.section || ELF64_ST_VISIBILITY(symbol.st_other) == STV_HIDDEN) return false;
    TK_PUSH(o->library->arena, o->library->symbols,
            (tk_elf_symbol){o->names + symbol.st_name, symbol, place});
  }
  return true;
}

// --- Calls of other libraries --------------------------------------------------------------------

static bool has_symbol(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_LAZY);
  bool has = handle && dlsym(handle, name);
  if (handle) dlclose(handle);
  return has;
}

static bool require_library_of(tk_elf_library *l, const char *name) {
  const char *library = has_symbol("libc.so.6", name)   ? "libc.so.6"
                        : has_symbol("libm.so.6", name) ? "libm.so.6"
                                                        : NULL;
  if (!library) return false;
  TK_EACH (other, l->needed)
    if (tk_equal(other, library)) return true;
  TK_PUSH(l->arena, l->needed, library);
  return true;
}

// Nowhere if this machine lacks the function.
static tk_elf_place stub_for(const object *o, const char *name) {
  tk_elf_library *l = o->library;
  // A name with no version gets the oldest, and x86-64's oldest memcpy uses no wide vectors.
  if (tk_equal(name, "memcpy")) name = "memmove";
  TK_EACH (symbol, l->symbols)
    if (symbol.stub.section && tk_equal(symbol.name, name)) return symbol.stub;
  if (o->for_this_machine && !require_library_of(l, name)) return (tk_elf_place){0};

  const tk_stub *stub = &l->machine->stub;
  tk_elf_symbol symbol = {name, {.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC)}};
  symbol.stub = tk_elf_add(l, TK_ELF_TEXT, stub->code, sizeof stub->code, sizeof stub->code);
  symbol.slot = tk_elf_add(l, TK_ELF_GOT, NULL, sizeof(Elf64_Addr), sizeof(Elf64_Addr));
  TK_PUSH(l->arena, l->symbols, symbol);
  for (int i = 0; i < TK_COUNT(stub->relocations) && stub->relocations[i].r_info; i++) {
    Elf64_Rela r = stub->relocations[i];
    TK_PUSH(l->arena, l->references,
            (tk_elf_reference){(Elf64_Word)r.r_info, past(symbol.stub, r.r_offset),
                               past(symbol.slot, (uint64_t)r.r_addend)});
  }
  return symbol.stub;
}

// --- Objects -------------------------------------------------------------------------------------

static bool add_references(const object *o, Elf64_Shdr table) {
  tk_elf_library *l = o->library;
  const Elf64_Rela *entries = table_at(o, table.sh_offset, table.sh_size);
  tk_elf_place start = o->starts[table.sh_info];
  for (size_t i = 0; start.section && i < table.sh_size / sizeof *entries; i++) {
    Elf64_Word type = ELF64_R_TYPE(entries[i].r_info);
    Elf64_Sym symbol = TK_AT(o->symbols, (int)ELF64_R_SYM(entries[i].r_info));
    bool is_call = type && (type == l->machine->calls[0] || type == l->machine->calls[1]);
    tk_elf_place target = is_call && symbol.st_shndx == SHN_UNDEF
                              ? stub_for(o, o->names + symbol.st_name)
                              : place_of(o, symbol);
    if (!target.section) return false;
    TK_PUSH(l->arena, l->references,
            (tk_elf_reference){type, past(start, entries[i].r_offset),
                               past(target, (uint64_t)entries[i].r_addend)});
  }
  return true;
}

static bool add_object(tk_elf_library *l, tk_bytes bytes, bool for_this_machine) {
  object o = {l, for_this_machine, bytes.items};
  memcpy(&l->header, bytes.items, sizeof l->header);
  l->machine = tk_find_elf_machine(l->header.e_machine);
  if (!l->machine) return false;
  o.sections.count = l->header.e_shnum;
  o.sections.items = table_at(&o, l->header.e_shoff, l->header.e_shnum * sizeof(Elf64_Shdr));
  o.starts = TK_NEW(l->arena, tk_elf_place, o.sections.count);
  TK_EACH (section, o.sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    o.symbols.count = (int)(section.sh_size / sizeof(Elf64_Sym));
    o.symbols.items = table_at(&o, section.sh_offset, section.sh_size);
    o.names = o.bytes + TK_AT(o.sections, (int)section.sh_link).sh_offset;
  }
  if (!add_sections(&o, o.bytes + TK_AT(o.sections, l->header.e_shstrndx).sh_offset) ||
      !add_exports(&o))
    return false;
  TK_EACH (section, o.sections)
    if (section.sh_type == SHT_RELA && !add_references(&o, section)) return false;
  return true;
}

bool tk_link_here(tk_arena *arena, tk_objects objects, bool for_this_machine, tk_bytes *library) {
  tk_elf_library l = {arena};
  TK_EACH (bytes, objects)
    if (!add_object(&l, bytes, for_this_machine)) return false;
  return l.contents[TK_ELF_TEXT].count > 0 && tk_elf_write(&l, library);
}
