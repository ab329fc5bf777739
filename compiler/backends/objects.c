// A section's new contents go at the object's end, so nothing else moves.
#include "compiler/backends/objects.h"

static size_t place_of_header(tk_bytes object, size_t number) {
  Elf64_Ehdr header;
  memcpy(&header, object.items, sizeof header);
  assert(number < header.e_shnum);
  return header.e_shoff + number * sizeof(Elf64_Shdr);
}

static Elf64_Shdr section_at(tk_bytes object, size_t number) {
  Elf64_Shdr section;
  memcpy(&section, object.items + place_of_header(object, number), sizeof section);
  return section;
}

static size_t number_of(tk_bytes object, const char *name) {
  Elf64_Ehdr header;
  memcpy(&header, object.items, sizeof header);
  const char *names = object.items + section_at(object, header.e_shstrndx).sh_offset;
  size_t number = 0;
  while (!tk_equal(names + section_at(object, number).sh_name, name)) number++;
  return number;
}

Elf64_Shdr tk_section_named(tk_bytes object, const char *name) {
  return section_at(object, number_of(object, name));
}

static void replace(tk_arena *arena, tk_bytes *object, size_t number, tk_bytes contents) {
  Elf64_Shdr section = section_at(*object, number);
  while (object->count % 8) tk_append(arena, object, "", 1);
  section.sh_offset = (Elf64_Off)object->count;
  section.sh_size = (Elf64_Xword)contents.count;
  tk_append(arena, object, contents.items, (size_t)contents.count);
  memcpy(object->items + place_of_header(*object, number), &section, sizeof section);
}

void tk_replace_section(tk_arena *arena, tk_bytes *object, const char *name, tk_bytes contents) {
  replace(arena, object, number_of(*object, name), contents);
}

// The old names stay, since sections' names may share their table.
tk_bytes tk_renamed_object(tk_arena *arena, tk_piece piece) {
  const char *old = piece.code.items;
  Elf64_Shdr table = tk_section_named(piece.code, ".symtab");
  Elf64_Shdr old_names = section_at(piece.code, table.sh_link);
  tk_bytes object = {0}, names = {0};
  tk_append(arena, &object, old, (size_t)piece.code.count);
  tk_append(arena, &names, old + old_names.sh_offset, old_names.sh_size);
  for (size_t at = table.sh_offset; at < table.sh_offset + table.sh_size; at += table.sh_entsize) {
    Elf64_Sym symbol;
    memcpy(&symbol, old + at, sizeof symbol);
    const char *was = old + old_names.sh_offset + symbol.st_name,
               *name = tk_true_name(arena, piece, was);
    if (name == was) continue;
    symbol.st_name = (Elf64_Word)names.count;
    memcpy(object.items + at, &symbol, sizeof symbol);
    tk_append(arena, &names, name, strlen(name) + 1);
  }
  replace(arena, &object, table.sh_link, names);
  return object;
}
