// Code in this process is known by the build ids that the linker gave it, which are in memory
// already. Other files are known by their inode, size and times, since reading ptxas would take
// longer than most compiles.
#include "compiler/cache/toolchain.h"

#include "compiler/backends/math_library.h"
#include "compiler/backends/tool.h"

#include <dlfcn.h>
#include <link.h>
#include <llvm-c/TargetMachine.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_OBJECTS = 256 };

// The object that holds the compiler, and those that it is linked against.
static struct {
  const struct link_map *objects[MOST_OBJECTS];
  int count;
  tk_hash hash, chip;
} process;

static void hash_file(tk_hasher *hasher, const char *path) {
  struct stat f = {0};
  if (path && stat(path, &f) != 0) f = (struct stat){0};
  const int64_t facts[] = {(int64_t)f.st_dev, (int64_t)f.st_ino, f.st_size,        f.st_mtim.tv_sec,
                           f.st_mtim.tv_nsec, f.st_ctim.tv_sec,  f.st_ctim.tv_nsec};
  tk_hash_field(hasher, facts, sizeof facts);
}

static const char *path_of(const struct link_map *object) {
  return object->l_name[0] ? object->l_name : "/proc/self/exe";
}

static const char *at_address(ElfW(Addr) address) {
  return (const char *)address;  // NOLINT(performance-no-int-to-ptr)
}

typedef struct {
  const struct link_map *object;
  const void *id;
  size_t size;
} id_search;

static void read_notes(const char *notes, size_t size, size_t alignment, id_search *search) {
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    ElfW(Nhdr) note;
    memcpy(&note, notes + at, sizeof note);
    size_t name = at + sizeof note, value = (name + note.n_namesz + alignment - 1) & -alignment;
    if (value + note.n_descsz > size) return;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
        memcmp(notes + name, "GNU", sizeof "GNU") == 0) {
      search->id = notes + value;
      search->size = note.n_descsz;
    }
    at = (value + note.n_descsz + alignment - 1) & -alignment;
  }
}

static int find_build_id(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  id_search *search = data;
  if (info->dlpi_addr != search->object->l_addr ||
      !tk_equal(info->dlpi_name, search->object->l_name))
    return 0;
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    if (segment->p_type == PT_NOTE)
      read_notes(at_address(info->dlpi_addr + segment->p_vaddr), segment->p_memsz,
                 segment->p_align == 8 ? 8 : 4, search);
  }
  return 1;
}

static void add_object(tk_hasher *hasher, const struct link_map *object) {
  assert(object && process.count < MOST_OBJECTS);
  process.objects[process.count++] = object;
  id_search search = {object};
  dl_iterate_phdr(find_build_id, &search);
  if (search.size)
    tk_hash_field(hasher, search.id, search.size);
  else
    hash_file(hasher, path_of(object));
}

// Not all that are loaded: a driver may bring an LLVM of its own, which shapes nothing here.
static void add_needed(tk_hasher *hasher, const struct link_map *own) {
  ElfW(Addr) names = 0;
  for (const ElfW(Dyn) *entry = own->l_ld; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
  if (names < own->l_addr) names += own->l_addr;  // some loaders leave it relative
  for (const ElfW(Dyn) *entry = own->l_ld; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag != DT_NEEDED) continue;
    void *handle = dlopen(at_address(names + entry->d_un.d_val), RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) continue;
    struct link_map *needed;
    if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&needed) == 0) add_object(hasher, needed);
    dlclose(handle);
  }
}

// Machines may share a home folder.
static tk_hash identify_chip(void) {
  tk_hasher hasher;
  tk_start_hash(&hasher);
  tk_cpu cpu = tk_this_cpu();
  tk_hash_text(&hasher, cpu.baseline->name);
  tk_hash_field(&hasher, cpu.cache_bytes, sizeof cpu.cache_bytes);
  tk_hash_field(&hasher, &cpu.features, sizeof cpu.features);
  const tk_core *core = cpu.core;
  const double rates[] = {core->arithmetic,   core->loads,   core->stores, core->shuffles,
                          core->instructions, core->latency, core->pipes};
  tk_hash_field(&hasher, rates, sizeof rates);
  tk_hash_field(&hasher, core->fill_bytes, sizeof core->fill_bytes);
  char *name = LLVMGetHostCPUName();
  tk_hash_text(&hasher, name);
  LLVMDisposeMessage(name);
  return tk_finish_hash(&hasher);
}

static void identify_process(void) {
  tk_hasher hasher;
  tk_start_hash(&hasher);
  Dl_info info;
  struct link_map *own = NULL;
  dladdr1(&process, &info, (void **)&own, RTLD_DL_LINKMAP);
  add_object(&hasher, own);
  add_needed(&hasher, own);
  process.hash = tk_finish_hash(&hasher);
  process.chip = identify_chip();
}

// The program that posix_spawnp would run; or NULL.
static const char *find_program(tk_arena *arena, const char *name) {
  const char *setting = getenv("PATH");
  char *folders = tk_format(arena, "%s", setting ? setting : "/bin:/usr/bin");
  for (const char *folder; (folder = strsep(&folders, ":"));) {
    const char *path = tk_format(arena, "%s/%s", folder[0] ? folder : ".", name);
    if (access(path, X_OK) == 0) return path;
  }
  return NULL;
}

// NULL stands for one that is missing.
static tk_paths outside_files(tk_arena *arena, const tk_target *target) {
  tk_paths files = {0};
  if (target->backend == TK_CUDA) {
    const char *ptxas = tk_find_ptxas(arena);
    TK_PUSH(arena, files, ptxas ? ptxas : find_program(arena, "ptxas"));
    TK_PUSH(arena, files, tk_find_libdevice(arena));
  }
  if (target->backend == TK_ROCM) TK_PUSH(arena, files, tk_find_ocml(arena));
  if (target->backend == TK_ROCM || target->backend == TK_CPU) {
    const char *lld = TK_LLVM_ROOT "/bin/ld.lld";
    TK_PUSH(arena, files, access(lld, X_OK) == 0 ? lld : find_program(arena, "ld.lld"));
  }
  return files;
}

tk_hash tk_identify_toolchain(tk_arena *arena, const tk_target *target, tk_paths *files) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, identify_process);
  tk_hasher hasher;
  tk_start_hash(&hasher);
  tk_hash_field(&hasher, &process.hash, sizeof process.hash);
  tk_hash_text(&hasher, tk_target_name(arena, target));
  if (target->backend == TK_CPU && !target->chip)
    tk_hash_field(&hasher, &process.chip, sizeof process.chip);
  tk_paths outside = outside_files(arena, target);
  TK_EACH (path, outside) {
    hash_file(&hasher, path);
    if (files && path) TK_PUSH(arena, *files, path);
  }
  for (int i = 0; files && i < process.count; i++)
    TK_PUSH(arena, *files, path_of(process.objects[i]));
  return tk_finish_hash(&hasher);
}

char *tk_compile_toolchain(const char *name) {
  tk_arena arena = {0};
  tk_target target;
  char *result = NULL;
  if (!tk_target_parse(&arena, name, &target)) {
    tk_paths files = {0};
    tk_bytes text = {0};
    tk_hash_digits digits = tk_spell_hash(tk_identify_toolchain(&arena, &target, &files));
    tk_append_format(&arena, &text, "%s\n", digits.text);
    TK_EACH (path, files) tk_append_format(&arena, &text, "%s\n", path);
    result = strdup(text.items);
  }
  tk_arena_free(&arena);
  return result;
}
