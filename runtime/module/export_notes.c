// Finds exports by their ELF notes, in a file or in the process. Unlike a constructor, a note needs
// no runtime when its library is opened, and no symbol to be visible.
#include "runtime/drivers/cpu_library.h"
#include "runtime/locks.h"
#include "runtime/module/export.h"
#include "runtime/status.h"
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__aarch64__)
enum { THIS_MACHINE = EM_AARCH64 };
#else
enum { THIS_MACHINE = EM_X86_64 };
#endif

enum { FIRST_ROOM = 1 << 16 };

// A file's bytes need not be aligned, so everything is copied out of them.
typedef struct {
  const char *base, *segments;
  size_t segment_count;
  bool is_file;
} elf;

typedef struct {
  uint32_t type;      // TK_NOTE_*, or 0 for none
  Elf64_Addr offset;  // of the tk_export, from where the library is loaded
} note;

static Elf64_Phdr segment_at(const elf *e, size_t index) {
  Elf64_Phdr segment;
  memcpy(&segment, e->segments + index * sizeof segment, sizeof segment);
  return segment;
}

static note find_note(const elf *e, size_t index) {
  for (size_t s = 0; s < e->segment_count; s++) {
    Elf64_Phdr segment = segment_at(e, s);
    if (segment.p_type != PT_NOTE) continue;
    const char *start = e->base + (e->is_file ? segment.p_offset : segment.p_vaddr);
    size_t slack = segment.p_align == 8 ? 7 : 3;
    tk_export_note n;
    for (size_t at = 0; at + sizeof n <= segment.p_filesz;) {
      memcpy(&n, start + at, sizeof n);
      if (n.owner_size == sizeof TK_NOTE_OWNER && strcmp(TK_NOTE_OWNER, n.owner) == 0 && !index--)
        return (note){n.type, segment.p_vaddr + at + offsetof(tk_export_note, distance) +
                                  (Elf64_Addr)n.distance};
      at = (at + sizeof(Elf64_Nhdr) + n.owner_size + slack) & ~slack;
      at = (at + n.distance_size + slack) & ~slack;
    }
  }
  return (note){0};
}

static char *address(Elf64_Addr number) {
  return (char *)number;  // NOLINT(performance-no-int-to-ptr): the loader gives numbers
}

// --- In a file -----------------------------------------------------------------------------------

bool tk_is_elf(const void *bytes, size_t size) {
  return size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0;
}

static tk_status truncated(void) { return tk_malformed("the shared library is truncated"); }

// dlopen would fault on a truncated file, and call one for another machine missing.
static tk_status check_file(const char *bytes, size_t size, elf *e) {
  Elf64_Ehdr header;
  if (size < sizeof header) return truncated();
  memcpy(&header, bytes, sizeof header);
  if (header.e_machine != THIS_MACHINE || header.e_ident[EI_CLASS] != ELFCLASS64)
    return tk_fail(TK_UNAVAILABLE, "it was compiled for another architecture");
  if (header.e_type != ET_DYN)
    return tk_malformed("not a shared library; an object file must be linked first");
  if (header.e_phoff > size || header.e_phnum * sizeof(Elf64_Phdr) > size - header.e_phoff)
    return truncated();
  *e = (elf){bytes, bytes + header.e_phoff, header.e_phnum, true};
  for (size_t s = 0; s < e->segment_count; s++) {
    Elf64_Phdr segment = segment_at(e, s);
    if (segment.p_offset > size || segment.p_filesz > size - segment.p_offset) return truncated();
  }
  return TK_OK;
}

// The whole pages of a large module, which starts a page of the file. It comes soon after the code.
static tk_hole find_large_module(const char *bytes, size_t size) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  for (size_t at = TK_CONSTANT_PAGE; size - at > TK_MAPPED_FROM; at += TK_CONSTANT_PAGE) {
    const tk_module_header *header = (const tk_module_header *)(bytes + at);
    tk_module_extension more;
    if (memcmp(header->magic, TK_MODULE_MAGIC, TK_MODULE_MAGIC_SIZE) != 0) continue;
    if (header->more.count < sizeof more || header->more.offset + sizeof more > size - at) break;
    memcpy(&more, bytes + at + header->more.offset, sizeof more);
    if (more.size < TK_MAPPED_FROM || more.size >= size - at) break;
    return (tk_hole){at + (-at % page), (more.size - (-at % page)) / page * page};
  }
  return (tk_hole){0};
}

static tk_status fill_hole(const elf *e, Elf64_Addr base, tk_hole hole, int file) {
  for (size_t s = 0; s < e->segment_count; s++) {
    Elf64_Phdr segment = segment_at(e, s);
    if (segment.p_type != PT_LOAD || hole.offset < segment.p_offset ||
        hole.offset + hole.size > segment.p_offset + segment.p_filesz)
      continue;
    char *start = address(base + segment.p_vaddr + hole.offset - segment.p_offset);
    if (mmap(start, hole.size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, (off_t)hole.offset) ==
        start)
      return TK_OK;
  }
  return tk_malformed("its constants cannot be mapped");
}

// A copy, because dlopen would answer a path with the library that it held before being rewritten.
// Where there is a file, a large module is left out of the copy, and mapped into its place.
static tk_status load_library(const void *bytes, size_t size, tk_module_file *file,
                              tk_module **module) {
  elf e = {0};
  tk_status status = check_file(bytes, size, &e);
  if (status) return status;
  note only = find_note(&e, 0);
  if (!only.type) return tk_fail(TK_NOT_FOUND, "the shared library holds no tk module");
  if (find_note(&e, 1).type)
    return tk_invalid("the shared library holds several tk modules; open it with dlopen, and find "
                      "each by its prefix");
  void *library;
  struct link_map *map;
  tk_hole hole = file ? find_large_module(bytes, size) : (tk_hole){0};
  status = tk_cpu_library_open(bytes, size, hole, &library);
  if (status) return status;
  dlinfo(library, RTLD_DI_LINKMAP, (void *)&map);
  if (hole.size) status = fill_hole(&e, map->l_addr, hole, file->descriptor);
  if (!status)
    status = tk_export_load((const tk_export *)address(map->l_addr + only.offset), module);
  if (status) {
    tk_cpu_library_close(library);
    return status;
  }
  (*module)->library = library;
  if (!hole.size) return TK_OK;
  (*module)->file.can_release = true;
  tk_move_watch(&(*module)->file, file);
  return TK_OK;
}

tk_status tk_export_load_library(const void *bytes, size_t size, tk_module **module) {
  return load_library(bytes, size, NULL, module);
}

tk_status tk_export_load_file(FILE *file, const void *start, size_t size, tk_module **module) {
  struct stat info;
  tk_module_file whole;
  if (!fstat(fileno(file), &info) && S_ISREG(info.st_mode) && info.st_size >= TK_MAPPED_FROM &&
      tk_map_file(&whole, fileno(file), (size_t)info.st_size)) {
    tk_status status = load_library(whole.bytes, whole.size, &whole, module);
    tk_close_file(&whole);
    return status;
  }
  char *bytes = NULL, *grown;
  for (size_t room = FIRST_ROOM; (grown = realloc(bytes, room)); room *= 2) {
    if (!bytes) memcpy(grown, start, size);
    bytes = grown;
    size += fread(bytes + size, 1, room - size, file);
    if (size < room) break;
  }
  tk_status status = grown ? tk_export_load_library(bytes, size, module) : tk_out_of_memory();
  free(bytes);
  return status;
}

// --- In the process ------------------------------------------------------------------------------

typedef struct library {
  struct library *next;
  elf contents;
  char name[];  // empty for the program
} library;

static elf contents_of(const struct dl_phdr_info *info) {
  return (elf){address(info->dlpi_addr), (const char *)info->dlpi_phdr, info->dlpi_phnum, false};
}

// fork waits for the registry's lock, and so never leaves a child with the walk's own held.
static int walk(int (*visit)(struct dl_phdr_info *, size_t, void *), void *user) {
  tk_lock(TK_LOCK_REGISTRY);
  int stopped = dl_iterate_phdr(visit, user);
  tk_unlock(TK_LOCK_REGISTRY);
  return stopped;
}

// `end` points to the link that ends the list. Running out of memory stops the walk.
static int list_if_noted(struct dl_phdr_info *info, size_t size, void *end) {
  (void)size;
  elf contents = contents_of(info);
  if (!find_note(&contents, 0).type) return 0;
  size_t length = strlen(info->dlpi_name);
  library *found = calloc(1, sizeof *found + length + 1), ***link = end;
  if (!found) return 1;
  memcpy(found->name, info->dlpi_name, length);
  **link = found;
  *link = &found->next;
  return 0;
}

static int find_contents(struct dl_phdr_info *info, size_t size, void *wanted) {
  (void)size;
  library *l = wanted;
  if (strcmp(info->dlpi_name, l->name) != 0) return 0;
  l->contents = contents_of(info);
  return 1;
}

// Another thread may be opening or closing the library, so it is read only while it is held open.
// That cannot be done during the walk, whose lock the loader takes after its own.
static tk_status visit_library(library *l, tk_status (*visit)(tk_export *, const void *),
                               const void *user) {
  tk_delay_forks();
  void *held = *l->name ? dlopen(l->name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  tk_allow_forks();
  if (held || !*l->name) walk(find_contents, l);
  tk_status status = TK_OK;
  note n;
  for (size_t index = 0; !status && (n = find_note(&l->contents, index)).type; index++)
    if (n.type == TK_NOTE_SYSTEM_LIBRARY)
      status = visit((tk_export *)address((uintptr_t)l->contents.base + n.offset), user);
  tk_cpu_library_close(held);
  return status;
}

tk_status tk_each_system_library(tk_status (*visit)(tk_export *, const void *), const void *user) {
  library *next = NULL, **end = &next;
  tk_status status = walk(list_if_noted, (void *)&end) ? tk_out_of_memory() : TK_OK;
  while (next) {
    library *l = next;
    next = l->next;
    if (!status) status = visit_library(l, visit, user);
    free(l);
  }
  return status;
}
