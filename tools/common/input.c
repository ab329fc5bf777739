#include "tools/common/input.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// The limit only stops an endless stream; the compiler has its own for sources.
enum { FIRST_CAPACITY = 1 << 16, MAX_CAPACITY = 1 << 30, MAPPED_FROM = 4 << 20 };

static tk_status read_all(int fd, input *in) {
  for (size_t capacity = 0;;) {
    if (in->size == capacity) {
      if (capacity == MAX_CAPACITY) return REFUSE("it holds 1 GiB or more");
      capacity = capacity ? 2 * capacity : FIRST_CAPACITY;
      char *grown = realloc(in->data, capacity);
      if (!grown) return out_of_memory(capacity);
      in->data = grown;
    }
    ssize_t count = read(fd, in->data + in->size, capacity - in->size);
    if (count < 0) return REFUSE("%s", strerror(errno));
    if (count == 0) return TK_OK;
    in->size += (size_t)count;
  }
}

static bool map(int fd, input *in) {
  struct stat info;
  if (fstat(fd, &info) || !S_ISREG(info.st_mode) || info.st_size < MAPPED_FROM ||
      lseek(fd, 0, SEEK_CUR))
    return false;
  void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (data != MAP_FAILED) *in = (input){in->name, data, (size_t)info.st_size, true};
  return in->is_mapped;
}

static tk_status take(int fd, input *in) { return map(fd, in) ? TK_OK : read_all(fd, in); }

tk_status input_read(const char *path, input *in) {
  if (strcmp(path, "-") == 0) {
    in->name = "<stdin>";
    return tk_annotate(take(STDIN_FILENO, in), "cannot read standard input");
  }
  in->name = path;
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return REFUSE("cannot read %s: %s", path, strerror(errno));
  tk_status status = take(fd, in);
  close(fd);
  return tk_annotate(status, "cannot read %s", path);
}

void input_free(input *in) {
  if (in->is_mapped)
    munmap(in->data, in->size);
  else
    free(in->data);
}

// The rest of the magic is there to show damage, which the loader reports better than the parser.
bool input_is_module(const input *in) {
  enum { SIGNATURE_SIZE = 4 };
  return in->size >= SIGNATURE_SIZE && (memcmp(in->data, TK_MODULE_MAGIC, SIGNATURE_SIZE) == 0 ||
                                        memcmp(in->data, ELFMAG, SIGNATURE_SIZE) == 0);
}

tk_source input_source(const input *in) {
  return (tk_source){in->name, in->data, in->size, in->is_mapped};
}

tk_status input_compile(const input *in, const tk_compile_options *options, tk_sink sink) {
  tk_source source = input_source(in);
  return tk_compile_to(&source, options, sink) ? TK_OK : REFUSE("could not compile %s", in->name);
}

tk_status input_load(const input *in, tk_module **module) {
  if (!in->is_mapped) return tk_module_load_bytes(in->data, in->size, module);
  return tk_module_load(strcmp(in->name, "<stdin>") ? in->name : "/dev/stdin", module);
}

typedef struct {
  int fd, error;
  size_t size;
} unnamed_file;

static bool write_unnamed(void *user, const void *data, size_t size) {
  unnamed_file *file = user;
  for (size_t done = 0; done < size && !file->error;) {
    ssize_t count = write(file->fd, (const char *)data + done, size - done);
    if (count < 0) file->error = errno;
    done += (size_t)count;
  }
  file->size += size;
  return !file->error;
}

tk_status input_compile_and_load(const input *in, const tk_compile_options *options,
                                 tk_module **module, size_t *size) {
  const char *folder = getenv("TMPDIR");
  unnamed_file file = {-1};
  if (in->is_mapped)
    file.fd = open(folder && *folder ? folder : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (file.fd < 0) file.fd = memfd_create("tk-module", MFD_CLOEXEC);
  if (file.fd < 0) return REFUSE("cannot make a file for the module: %s", strerror(errno));
  tk_status status = input_compile(in, options, (tk_sink){write_unnamed, &file});
  if (file.error)
    status = tk_annotate(status, "writing the module in TMPDIR: %s", strerror(file.error));
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file.fd);
  if (!status) status = tk_module_load(path, module);
  close(file.fd);
  if (size) *size = file.size;
  return status;
}
