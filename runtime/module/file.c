#include "runtime/module/file.h"

#include "runtime/locks.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int64_t time_of(const struct stat *info) {
  return (int64_t)(((uint64_t)info->st_mtim.tv_sec * 1000000000) + (uint64_t)info->st_mtim.tv_nsec);
}

// Leaves a quarter of the process's descriptors to the program, however many modules it loads.
static int keep_descriptor(int descriptor) {
  int kept = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (kept < sysconf(_SC_OPEN_MAX) / 4 * 3) return kept;
  close(kept);
  return -1;
}

bool tk_map_file(tk_module_file *file, int descriptor, size_t size) {
  struct stat info;
  int kept = fstat(descriptor, &info) ? -1 : keep_descriptor(descriptor);
  if (kept < 0) return false;
  void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, kept, 0);
  if (bytes == MAP_FAILED) {
    close(kept);
    return false;
  }
  *file = (tk_module_file){.bytes = bytes,
                           .size = size,
                           .owns_mapping = true,
                           .can_release = true,
                           .is_watched = true,
                           .descriptor = kept,
                           .device = info.st_dev,
                           .inode = info.st_ino,
                           .length = info.st_size,
                           .modified = time_of(&info)};
  return true;
}

void tk_move_watch(tk_module_file *to, tk_module_file *from) {
  to->is_watched = from->is_watched;
  to->descriptor = from->descriptor;
  to->device = from->device;
  to->inode = from->inode;
  to->length = from->length;
  to->modified = from->modified;
  from->is_watched = false;
}

// A packed executable, or one remapped onto huge pages, has its data in anonymous memory. Releasing
// that would zero it.
static bool lies_in_file(uintptr_t start, size_t size) {
  tk_delay_forks();  // or a child's exit would move the position that it shares
  FILE *maps = fopen("/proc/self/maps", "re");
  char *line = NULL, *rest;
  bool found = false;
  for (size_t room = 0; maps && !found && getline(&line, &room, maps) > 0;) {
    uintptr_t low = strtoul(line, &rest, 16), high = strtoul(rest + 1, &rest, 16);
    found = low <= start && start + size <= high && strchr(rest, '/') && !strstr(rest, "(deleted)");
  }
  free(line);
  if (maps) fclose(maps);
  tk_allow_forks();
  return found;
}

void tk_borrow_file(tk_module_file *file, const void *bytes, size_t size) {
  *file = (tk_module_file){bytes, size};
  file->can_release = size >= TK_MAPPED_FROM && lies_in_file((uintptr_t)bytes, size);
}

// A program may have closed the descriptor, and opened another file under its number.
static bool find_file(const tk_module_file *file, struct stat *info) {
  return file->is_watched && fstat(file->descriptor, info) == 0 && info->st_dev == file->device &&
         info->st_ino == file->inode;
}

void tk_close_file(tk_module_file *file) {
  struct stat info;
  if (find_file(file, &info)) close(file->descriptor);
  if (file->owns_mapping) munmap((void *)file->bytes, file->size);
}

tk_file_state tk_inspect_file(const tk_module_file *file, int64_t *modified) {
  struct stat info;
  if (!find_file(file, &info)) return TK_FILE_INTACT;
  if (info.st_size < file->length) return TK_FILE_TRUNCATED;
  *modified = time_of(&info);
  return *modified == file->modified ? TK_FILE_INTACT : TK_FILE_MODIFIED;
}

void tk_release_pages(const tk_module_file *file, const unsigned char *bytes, size_t size) {
  enum { FAULT_AROUND = 2 << 20 };  // the most that the kernel maps along with a page
  if (!file->can_release) return;
  size_t page = (size_t)sysconf(_SC_PAGESIZE), start = (size_t)(bytes - file->bytes);
  size_t end = start + size + FAULT_AROUND < file->size ? start + size + FAULT_AROUND : file->size;
  start = start > FAULT_AROUND ? start - FAULT_AROUND : 0;
  start += -((uintptr_t)file->bytes + start) % page;
  madvise((void *)(file->bytes + start), (end - start) / page * page, MADV_DONTNEED);
}
