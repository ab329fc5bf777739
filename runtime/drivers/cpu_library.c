#include "runtime/drivers/cpu_library.h"

#include "runtime/status.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PATH_SIZE = 32 };

static tk_status system_error(const char *call) {
  return tk_fail(TK_DEVICE_ERROR, "%s failed: %s", call, strerror(errno));
}

static tk_status write_memory_file(const char *bytes, size_t size, tk_hole hole, int *descriptor) {
  *descriptor = memfd_create("tk-image", MFD_CLOEXEC);
  if (*descriptor < 0) return system_error("memfd_create");
  for (size_t at = 0; at < size;) {
    ssize_t written = write(*descriptor, bytes + at, (at < hole.offset ? hole.offset : size) - at);
    if (written < 0 && errno != EINTR) return system_error("write");
    if (written > 0) at += (size_t)written;
    if (!hole.size || at != hole.offset) continue;
    at += hole.size;
    if (lseek(*descriptor, (off_t)at, SEEK_SET) < 0) return system_error("lseek");
  }
  return TK_OK;
}

// dlopen knows a library by its path, and would hand back an earlier one that had this descriptor.
// Ours stay open while mapped, but a program may close them or load from descriptors of its own.
static tk_status find_unused_path(int *descriptor, char path[PATH_SIZE]) {
  for (;;) {
    snprintf(path, PATH_SIZE, "/proc/self/fd/%d", *descriptor);
    void *earlier = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!earlier) return TK_OK;
    dlclose(earlier);
    int higher = fcntl(*descriptor, F_DUPFD_CLOEXEC, *descriptor + 1);
    if (higher < 0) return system_error("fcntl");
    close(*descriptor);
    *descriptor = higher;
  }
}

tk_status tk_cpu_library_open(const void *bytes, size_t size, tk_hole hole,
                              tk_cpu_library **library) {
  tk_status status = TK_OK;
  char path[PATH_SIZE];
  tk_cpu_library *opened = *library = calloc(1, sizeof *opened);
  if (!opened) return tk_out_of_memory();
  TK_TRY(write_memory_file(bytes, size, hole, &opened->descriptor));
  TK_TRY(find_unused_path(&opened->descriptor, path));
  opened->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (opened->handle) return TK_OK;
  status = tk_malformed("dlopen failed: %s", dlerror());
done:
  tk_cpu_library_close(opened);
  *library = NULL;
  return status;
}

void tk_cpu_library_close(tk_cpu_library *library) {
  if (!library) return;
  if (library->handle) dlclose(library->handle);
  if (library->descriptor >= 0) close(library->descriptor);
  free(library);
}
