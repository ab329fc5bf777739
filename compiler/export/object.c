// Puts a module into an ELF object without holding it: the object's stand-in section is pointed at
// the end of the file, and the module follows there.
#include "compiler/export/parts.h"

#include <elf.h>

enum { APPENDED_FROM = 1 << 20, FAR_FROM = 1 << 30, LARGE_ON_X86_64 = 0x10000000 };

bool tk_is_appended(const tk_contents *c) {
  return c->plan->form != TK_EXPORT_SOURCE && c->module->size >= APPENDED_FROM;
}

// Code reaches its data by 32-bit distances, and linkers put .ldata after all of that.
const char *tk_module_section(const tk_contents *c) {
  return c->module->size < FAR_FROM ? ".rodata.tk_module" : ".ldata.tk_module";
}

static bool holds(tk_bytes object, uint64_t offset, uint64_t size) {
  return offset <= (uint64_t)object.count && size <= (uint64_t)object.count - offset;
}

// The object has a NUL after it, so any name in it ends.
static Elf64_Shdr *find_section(tk_bytes object, const char *name) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)object.items;
  if (!holds(object, 0, sizeof *header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      !holds(object, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)) ||
      header->e_shoff % 8 || header->e_shstrndx >= header->e_shnum)
    return NULL;
  Elf64_Shdr *sections = (Elf64_Shdr *)(object.items + header->e_shoff);
  for (int n = 0; n < header->e_shnum; n++) {
    uint64_t at = sections[header->e_shstrndx].sh_offset + sections[n].sh_name;
    if (holds(object, at, 0) && tk_equal(object.items + at, name)) return &sections[n];
  }
  return NULL;
}

bool tk_make_room_for_module(tk_contents *c) {
  if (!tk_is_appended(c)) return true;
  tk_printout padded = {c->arena, c->object};
  tk_pour_zeros(tk_sink_into(&padded), -(size_t)c->object.count % TK_CONSTANT_PAGE);
  c->object = padded.bytes;
  Elf64_Shdr *section = find_section(c->object, tk_module_section(c));
  if (!section)
    return tk_fail(c->session, "the C compiler gave no ELF object to put the constants in; leave "
                               "-flto out of --cc");
  section->sh_offset = (uint64_t)c->object.count;
  section->sh_size = c->module->size;
  section->sh_addralign = TK_CONSTANT_PAGE;
  section->sh_flags = SHF_ALLOC;
  if (c->module->size < FAR_FROM) return true;
  bool is_x86 = ((const Elf64_Ehdr *)c->object.items)->e_machine == EM_X86_64;
  section->sh_flags |= SHF_WRITE | (is_x86 ? LARGE_ON_X86_64 : 0);
  return true;
}

uint64_t tk_object_size(const tk_contents *c) {
  return (uint64_t)c->object.count + (tk_is_appended(c) ? c->module->size : 0);
}

bool tk_pour_object(const tk_contents *c, tk_sink sink) {
  return tk_pour_bytes(sink, c->object) && (!tk_is_appended(c) || tk_pour_module(c->module, sink));
}
