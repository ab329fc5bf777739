// Links objects for a CPU or an AMD GPU: in this process where that can be done, or else with
// ld.lld.
#include "compiler/backends/image.h"
#include "compiler/backends/linker/link_here.h"
#include "compiler/backends/tool.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <unistd.h>

// The shared library in this process that defines `symbol`.
static void add_library_of(tk_arena *arena, tk_command *words, const char *library,
                           const char *symbol) {
  void *handle = dlopen(library, RTLD_LAZY);
  Dl_info found;
  if (handle && dladdr(dlsym(handle, symbol), &found))
    TK_PUSH(arena, *words, tk_format(arena, "%s", found.dli_fname));
  if (handle) dlclose(handle);
}

static tk_command linker(tk_arena *arena, tk_command flags) {
  const char *beside_llvm = TK_LLVM_ROOT "/bin/ld.lld";
  tk_command words = {0};
  TK_PUSH(arena, words, access(beside_llvm, X_OK) == 0 ? beside_llvm : "ld.lld");
  TK_PUSH(arena, words, "-shared");
  TK_PUSH(arena, words, "--threads=1");
  TK_EACH (flag, flags) TK_PUSH(arena, words, flag);
  return words;
}

tk_command tk_shared_linker(tk_arena *arena, bool for_this_machine) {
  tk_command flags = TK_COMMAND("--strip-all", "--as-needed", "-z", "norelro");
  if (for_this_machine) {
    // A symbol that the C library lacks is then an error here, not on the machine that loads it.
    TK_PUSH(arena, flags, "--no-undefined");
    add_library_of(arena, &flags, "libc.so.6", "malloc");
    add_library_of(arena, &flags, "libm.so.6", "erf");
  }
  return linker(arena, flags);
}

static bool link_with(tk_session *s, tk_command words, tk_bytes object, tk_bytes *linked) {
  static const tk_tool lld = {"ld.lld", "links CPU and ROCm code", "install lld-22"};
  tk_command files = TK_COMMAND("-o", "-", "/dev/stdin");
  TK_EACH (word, files) TK_PUSH(&s->arena, words, word);
  return tk_run_tool(s, &lld, words, object, linked);
}

void tk_append_ar_header(tk_arena *arena, tk_bytes *archive, const char *name, uint64_t size) {
  tk_append_format(arena, archive, "%-16s%-12d%-6d%-6d%-8o%-10" PRIu64 "`\n",
                   tk_format(arena, "%s/", name), 0, 0, 0, 0644, size);
}

// The linker reads one file, so several objects go in an archive, which needs no index.
static tk_bytes as_one_file(tk_arena *arena, tk_objects objects) {
  if (objects.count == 1) return TK_AT(objects, 0);
  tk_bytes archive = {0};
  tk_append_format(arena, &archive, "!<arch>\n");
  TK_EACH (object, objects) {
    tk_append_ar_header(arena, &archive, tk_format(arena, "%d.o", object_at),
                        (uint64_t)object.count);
    tk_append(arena, &archive, object.items, (size_t)object.count);
    tk_append(arena, &archive, "\n", (size_t)object.count % 2);
  }
  return archive;
}

bool tk_link_shared(tk_session *s, tk_objects objects, bool for_this_machine, tk_bytes *library) {
  tk_command words = tk_shared_linker(&s->arena, for_this_machine);
  TK_PUSH(&s->arena, words, "--whole-archive");
  return link_with(s, words, as_one_file(&s->arena, objects), library);
}

static bool link_here(tk_session *s, tk_objects objects, bool for_this_machine, tk_bytes *image) {
  tk_lap lap = tk_begin_phase(s->meter, TK_PHASE_LINKING);
  bool is_linked = tk_link_here(&s->arena, objects, for_this_machine, image);
  tk_end_lap(lap);
  return is_linked;
}

bool tk_link_cpu_image(tk_session *s, tk_objects objects, bool for_this_machine, tk_bytes *image) {
  return link_here(s, objects, for_this_machine, image) ||
         tk_link_shared(s, objects, for_this_machine, image);
}

bool tk_link_code_object(tk_session *s, tk_objects objects, tk_bytes *hsaco) {
  return link_here(s, objects, false, hsaco) ||
         link_with(s, linker(&s->arena, TK_COMMAND("--no-undefined", "--whole-archive")),
                   as_one_file(&s->arena, objects), hsaco);
}
