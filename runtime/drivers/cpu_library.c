#include "runtime/drivers/cpu_library.h"

#include "runtime/locks.h"
#include "runtime/status.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = 160 };

static tk_status system_error(const char *call) {
  tk_code code = errno == EMFILE || errno == ENFILE ? TK_LIMIT_EXCEEDED : TK_DEVICE_ERROR;
  return tk_fail(code, "%s failed: %s", call, strerror(errno));
}

static tk_status write_file(int descriptor, const char *bytes, size_t size, tk_hole hole) {
  for (size_t at = 0; at < size;) {
    ssize_t written = write(descriptor, bytes + at, (at < hole.offset ? hole.offset : size) - at);
    if (written < 0 && errno != EINTR) return system_error("write");
    if (written > 0) at += (size_t)written;
    if (!hole.size || at != hole.offset) continue;
    at += hole.size;
    if (lseek(descriptor, (off_t)at, SEEK_SET) < 0) return system_error("lseek");
  }
  return TK_OK;
}

// dlopen knows a library by the text of its path, and would hand back an earlier one that had this
// descriptor. So the path spells out the file's inode in steps that lead nowhere.
//   descriptor 3, inode 0b110  =>  /proc/self/fd//././3
static tk_status name_uniquely(int descriptor, char path[PATH_SIZE]) {
  struct stat info;
  if (fstat(descriptor, &info)) return system_error("fstat");
  char steps[(2 * 64) + 1], *end = steps;
  for (uint64_t bits = info.st_ino; bits; bits >>= 1) {
    if (bits & 1) *end++ = '.';
    *end++ = '/';
  }
  *end = '\0';
  snprintf(path, PATH_SIZE, "/proc/self/fd/%s%d", steps, descriptor);
  return TK_OK;
}

// dlopen gives only text, which starts with the path, and tells a shortage in these words.
static tk_status loader_error(const char *path) {
  const char *text = dlerror();
  if (strncmp(text, path, strlen(path)) == 0) text += strlen(path) + strlen(": ");
  bool is_shortage = strstr(text, strerror(EMFILE)) || strstr(text, strerror(ENOMEM)) ||
                     strstr(text, "failed to map");
  return tk_fail(is_shortage ? TK_LIMIT_EXCEEDED : TK_INVALID_MODULE, "dlopen failed: %s", text);
}

tk_status tk_cpu_library_open(const void *bytes, size_t size, tk_hole hole, void **library) {
  tk_status status = TK_OK;
  char path[PATH_SIZE];
  *library = NULL;
  int descriptor = memfd_create("tk-image", MFD_CLOEXEC);
  if (descriptor < 0) return system_error("memfd_create");
  TK_TRY(write_file(descriptor, bytes, size, hole));
  TK_TRY(name_uniquely(descriptor, path));
  tk_delay_forks();
  *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  tk_allow_forks();
  if (!*library) status = loader_error(path);
done:
  close(descriptor);
  return status;
}

void tk_cpu_library_close(void *library) {
  if (!library) return;
  tk_delay_forks();
  dlclose(library);
  tk_allow_forks();
}
