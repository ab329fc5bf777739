#include "tools/tk-run/running/resources.h"

#include "tools/common/status.h"

#include <elf.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// --- PTX: what ptxas -v says ---------------------------------------------------------------------

// Returns 0 or an errno. The files are its input, output and errors.
static int spawn_ptxas(const tk_sim_kernel_profile *kernel, const int files[3], int *status) {
  const char *toolkit = getenv("CUDA_HOME");
  if (!toolkit || !toolkit[0]) toolkit = getenv("CUDA_PATH");
  bool is_named = toolkit && toolkit[0];
  char path[4096];
  snprintf(path, sizeof path, "%s/bin/ptxas", is_named ? toolkit : "/usr/local/cuda");
  const char *program = is_named || access(path, X_OK) == 0 ? path : "ptxas";
  const char *words[] = {program,      "-v", "--gpu-name",      kernel->chip,      "--entry",
                         kernel->name, "-o", "/proc/self/fd/1", "/proc/self/fd/0", NULL};
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error) return error;
  for (int i = 0; i < 3 && !error; i++)
    error = posix_spawn_file_actions_adddup2(&actions, files[i], i);
  pid_t child;
  if (!error) error = posix_spawnp(&child, program, &actions, NULL, (char *const *)words, environ);
  posix_spawn_file_actions_destroy(&actions);
  while (!error && waitpid(child, status, 0) < 0)
    if (errno != EINTR) error = errno;
  return error;
}

// Reads the 12 of "12 bytes spill stores". A remark may have the words with no number.
static bool number_before(const char *text, const char *words, uint64_t *number) {
  for (const char *end = strstr(text, words); end; end = strstr(end + 1, words)) {
    const char *start = end;
    while (start > text && start[-1] >= '0' && start[-1] <= '9') start--;
    if (start == end) continue;
    *number = strtoull(start, NULL, 10);
    return true;
  }
  return false;
}

static tk_status ask_ptxas(const tk_sim_kernel_profile *kernel, const int files[3], resources *r) {
  size_t size = strnlen(kernel->code, kernel->code_size);
  if (files[0] < 0 || files[1] < 0 || files[2] < 0 ||
      pwrite(files[0], kernel->code, size, 0) != (ssize_t)size)
    return REFUSE("cannot make a file in memory for ptxas: %s", strerror(errno));
  int status = 0, error = spawn_ptxas(kernel, files, &status);
  if (error == ENOENT) return TK_OK;
  if (error) return REFUSE("cannot run ptxas: %s", strerror(error));
  char said[8192] = "";
  r->is_known = pread(files[2], said, sizeof said - 1, 0) > 0 && status == 0 &&
                number_before(said, " registers", &r->registers) &&
                number_before(said, " bytes spill stores", &r->spill_bytes) &&
                number_before(said, " bytes stack frame", &r->stack_bytes);
  return r->is_known ? TK_OK : REFUSE("ptxas did not count the registers:\n%s", said);
}

// --- An hsaco: its note, which is MessagePack ----------------------------------------------------

typedef struct {
  const unsigned char *next, *end;
} reader;

typedef struct {
  enum { OTHER, NUMBER, TEXT, ARRAY, MAP } kind;
  uint64_t value;  // or a length
  const unsigned char *text;
} token;

static uint64_t read_big_endian(reader *r, int size) {
  uint64_t value = 0;
  while (size-- > 0 && r->next < r->end) value = value << 8 | *r->next++;
  return value;
}

// The metadata holds only the kinds here, and booleans.
static token read_token(reader *r) {
  uint64_t tag = read_big_endian(r, 1);
  token t = {OTHER};
  if (tag < 0x80)
    t = (token){NUMBER, tag};
  else if (tag < 0xa0)
    t = (token){tag < 0x90 ? MAP : ARRAY, tag & 15};
  else if (tag < 0xc0)
    t = (token){TEXT, tag & 31};
  else if (tag >= 0xcc && tag <= 0xcf)
    t = (token){NUMBER, read_big_endian(r, 1 << (tag - 0xcc))};
  else if (tag >= 0xd9 && tag <= 0xdb)
    t = (token){TEXT, read_big_endian(r, 1 << (tag - 0xd9))};
  else if (tag >= 0xdc && tag <= 0xdf)
    t = (token){tag < 0xde ? ARRAY : MAP, read_big_endian(r, 2 << tag % 2)};
  if (t.kind != TEXT) return t;
  if (t.value > (uint64_t)(r->end - r->next)) t.value = (uint64_t)(r->end - r->next);
  t.text = r->next;
  r->next += t.value;
  return t;
}

static bool says(token t, const char *text) {
  return t.kind == TEXT && t.value == strlen(text) && memcmp(t.text, text, t.value) == 0;
}

// Reads one value, and fills `found` from the map within it that describes the kernel.
static token search(reader *r, const char *name, int depth, resources *found) {
  enum { MAX_DEPTH = 8 };
  token t = read_token(r);
  resources here = {0};
  bool is_named = false;
  for (uint64_t i = 0; t.kind >= ARRAY && depth < MAX_DEPTH && i < t.value && r->next < r->end;
       i++) {
    token key = t.kind == MAP ? read_token(r) : (token){OTHER};
    token value = search(r, name, depth + 1, found);
    is_named |= says(key, ".name") && says(value, name);
    here.is_known |= says(key, ".vgpr_count");
    if (says(key, ".vgpr_count")) here.registers = value.value;
    if (says(key, ".vgpr_spill_count")) here.spill_bytes = 4 * value.value;
    if (says(key, ".private_segment_fixed_size")) here.stack_bytes = value.value;
  }
  if (is_named && here.is_known) *found = here;
  return t;
}

static tk_status read_note(const tk_sim_kernel_profile *kernel, resources *r) {
  static const char heading[] = "\x20\0\0\0AMDGPU\0";  // the type NT_AMDGPU_METADATA, and the owner
  const unsigned char *code = kernel->code;
  const unsigned char *note = memmem(code, kernel->code_size, heading, sizeof heading);
  if (note) search(&(reader){note + sizeof heading, code + kernel->code_size}, kernel->name, 0, r);
  return r->is_known ? TK_OK : REFUSE("the code object's metadata does not describe it");
}

tk_status resources_find(const tk_sim_kernel_profile *kernel, resources *r) {
  if (kernel->code_size > SELFMAG && memcmp(kernel->code, ELFMAG, SELFMAG) == 0)
    return read_note(kernel, r);
  int files[3];
  for (int i = 0; i < 3; i++) files[i] = memfd_create("tk-ptxas", MFD_CLOEXEC);
  tk_status status = ask_ptxas(kernel, files, r);
  for (int i = 0; i < 3; i++)
    if (files[i] >= 0) close(files[i]);
  return status;
}
