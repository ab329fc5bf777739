#include "tools/common/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// --- Where a path leads --------------------------------------------------------------------------

typedef struct {
  enum { TO_DESCRIPTOR, TO_DEVICE, TO_FILE } kind;
  int descriptor;
  bool exists;
  struct stat info;
  char directory[PATH_MAX], file[PATH_MAX];  // of TO_FILE, with links followed
  char temporary[PATH_MAX];                  // empty unless it exists
} destination;

static tk_status system_error(void) { return REFUSE("%s", strerror(errno)); }

static tk_status cannot_write(tk_status status, const char *path) {
  return tk_annotate(status, "cannot write %s", strcmp(path, "-") == 0 ? "standard output" : path);
}

static bool same_file(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_open_as(int descriptor, const struct stat *file) {
  struct stat info;
  return fstat(descriptor, &info) == 0 && same_file(&info, file);
}

static tk_status join(char path[PATH_MAX], const char *directory, const char *name) {
  int length = name[0] == '/' ? snprintf(path, PATH_MAX, "%s", name)
                              : snprintf(path, PATH_MAX, "%s/%s", directory, name);
  return length < PATH_MAX ? TK_OK : REFUSE("%s", strerror(ENAMETOOLONG));
}

// Follows links by hand, because realpath fails on one whose target is yet to be written.
static tk_status resolve_file(const char *path, destination *to) {
  enum { MAX_LINKS = 40 };
  TRY(join(to->file, ".", path));
  for (int links = 0; links < MAX_LINKS; links++) {
    char text[PATH_MAX];
    char *slash = strrchr(to->file, '/');
    if (!slash || slash[1] == '\0') return REFUSE("%s", strerror(EISDIR));
    snprintf(text, sizeof text, "%s", to->file);
    if (!realpath(dirname(text), to->directory)) return system_error();

    ssize_t length = readlink(to->file, text, sizeof text - 1);
    if (length < 0) {
      snprintf(text, sizeof text, "%s", slash + 1);
      return join(to->file, to->directory, text);
    }
    text[length] = '\0';
    TRY(join(to->file, to->directory, text));
  }
  return REFUSE("%s", strerror(ELOOP));
}

static tk_status resolve(const char *path, destination *to) {
  *to = (destination){.kind = TO_DESCRIPTOR, .descriptor = STDOUT_FILENO};
  if (strcmp(path, "-") == 0) {
    to->exists = fstat(STDOUT_FILENO, &to->info) == 0;
    return TK_OK;
  }
  to->exists = stat(path, &to->info) == 0;
  if (!to->exists && errno != ENOENT) return system_error();
  if (to->exists && S_ISDIR(to->info.st_mode)) return REFUSE("%s", strerror(EISDIR));
  // /dev/stdout may lead to a file that the shell has open, perhaps to append to it.
  for (; to->exists && to->descriptor <= STDERR_FILENO; to->descriptor++)
    if (is_open_as(to->descriptor, &to->info)) return TK_OK;
  to->kind = to->exists && !S_ISREG(to->info.st_mode) ? TO_DEVICE : TO_FILE;
  return to->kind == TO_FILE ? resolve_file(path, to) : TK_OK;
}

static tk_status check(const char *path, const char *const *inputs, size_t input_count) {
  destination to;
  TRY(resolve(path, &to));
  for (size_t i = 0; to.exists && S_ISREG(to.info.st_mode) && i < input_count; i++) {
    struct stat info;
    bool is_stdin = strcmp(inputs[i], "-") == 0;
    if (is_stdin ? is_open_as(STDIN_FILENO, &to.info)
                 : stat(inputs[i], &info) == 0 && same_file(&info, &to.info))
      return REFUSE("it is the input %s", is_stdin ? "<stdin>" : inputs[i]);
  }
  if (to.kind != TO_FILE) return TK_OK;
  bool writable = access(to.directory, W_OK) == 0 && (!to.exists || access(to.file, W_OK) == 0);
  return writable ? TK_OK : system_error();
}

tk_status output_check(const char *path, const char *const *inputs, size_t input_count) {
  return cannot_write(check(path, inputs, input_count), path);
}

static bool resolves(const char *path, destination *to) {
  tk_status status = resolve(path, to);
  bool resolved = !status;
  tk_status_free(status);
  return resolved;
}

bool output_is_stdout(const char *path) {
  destination to;
  return resolves(path, &to) && to.kind == TO_DESCRIPTOR && to.descriptor == STDOUT_FILENO;
}

bool output_is_terminal(const char *path) {
  destination to;
  return resolves(path, &to) && to.kind == TO_DESCRIPTOR && isatty(to.descriptor);
}

bool outputs_collide(const char *first, const char *second) {
  destination a, b;
  return resolves(first, &a) && resolves(second, &b) && a.kind == TO_FILE && b.kind == TO_FILE &&
         strcmp(a.file, b.file) == 0;
}

// --- Signals -------------------------------------------------------------------------------------

// While temporary files exist, a signal that would end the process fails the write instead.
static const int held_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ};
enum { HELD_SIGNAL_COUNT = sizeof held_signals / sizeof *held_signals };
static volatile sig_atomic_t interruption;

static void note_signal(int number) {
  if (number != SIGPIPE && number != SIGXFSZ) interruption = number;  // write() reports those two
}

static void hold_signals(struct sigaction before[HELD_SIGNAL_COUNT]) {
  struct sigaction note = {.sa_handler = note_signal};
  for (int i = 0; i < HELD_SIGNAL_COUNT; i++) {
    sigaction(held_signals[i], NULL, &before[i]);
    if (before[i].sa_handler != SIG_IGN) sigaction(held_signals[i], &note, NULL);
  }
}

static void release_signals(const struct sigaction before[HELD_SIGNAL_COUNT]) {
  for (int i = 0; i < HELD_SIGNAL_COUNT; i++) sigaction(held_signals[i], &before[i], NULL);
  if (interruption) raise(interruption);
}

// --- Writing -------------------------------------------------------------------------------------

static tk_status write_bytes(int fd, const char *bytes, size_t size) {
  enum { CHUNK = 1 << 24 };  // so that an interruption is seen soon
  for (size_t done = 0; done < size;) {
    if (interruption) return REFUSE("%s", strerror(EINTR));
    ssize_t count = write(fd, bytes + done, size - done < CHUNK ? size - done : CHUNK);
    if (count < 0) return system_error();
    done += (size_t)count;
  }
  return TK_OK;
}

static tk_status write_contents(int fd, const output *out) {
  TRY(write_bytes(fd, out->header, out->header_size));
  return write_bytes(fd, out->data, out->data_size);
}

static tk_status write_and_close(int fd, const output *out) {
  tk_status status = write_contents(fd, out);
  if (close(fd) != 0 && !status) return system_error();
  return status;
}

static tk_status open_temporary(destination *to, int *fd) {
  char name[64], path[PATH_MAX];
  *fd = -1;
  for (unsigned attempt = 0; *fd < 0; attempt++) {
    snprintf(name, sizeof name, ".tk-%d-%u.tmp", (int)getpid(), attempt);
    TRY(join(path, to->directory, name));
    *fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (*fd < 0 && errno != EEXIST) return system_error();
  }
  memcpy(to->temporary, path, sizeof path);
  if (to->exists) fchmod(*fd, to->info.st_mode & 0777);  // may fail where files have no modes
  return TK_OK;
}

static tk_status write_temporary(const output *out, destination *to) {
  int fd;
  TRY(open_temporary(to, &fd));
  return write_and_close(fd, out);
}

static tk_status write_in_place(const output *out, const destination *to) {
  if (to->kind == TO_DESCRIPTOR) return write_contents(to->descriptor, out);
  int fd = open(out->path, O_WRONLY | O_CLOEXEC);
  return fd < 0 ? system_error() : write_and_close(fd, out);
}

// What cannot be taken back comes last.
static tk_status write_all(const output *outputs, destination *to, size_t count) {
  for (size_t i = 0; i < count; i++) {
    tk_status status = resolve(outputs[i].path, &to[i]);
    if (!status && to[i].kind == TO_FILE) status = write_temporary(&outputs[i], &to[i]);
    TRY(cannot_write(status, outputs[i].path));
  }
  for (size_t i = 0; i < count; i++)
    if (to[i].kind != TO_FILE)
      TRY(cannot_write(write_in_place(&outputs[i], &to[i]), outputs[i].path));
  for (size_t i = 0; i < count; i++) {
    if (to[i].kind == TO_FILE && rename(to[i].temporary, to[i].file) != 0)
      return cannot_write(system_error(), outputs[i].path);
    to[i].temporary[0] = '\0';
  }
  return TK_OK;
}

tk_status outputs_write(const output *outputs, size_t count) {
  if (count == 0) return TK_OK;
  destination *to = calloc(count, sizeof *to);
  if (!to) return out_of_memory(count * sizeof *to);
  struct sigaction before[HELD_SIGNAL_COUNT];
  hold_signals(before);
  tk_status status = write_all(outputs, to, count);
  for (size_t i = 0; i < count; i++)
    if (to[i].temporary[0]) unlink(to[i].temporary);
  release_signals(before);
  free(to);
  return status;
}

// --- Streams -------------------------------------------------------------------------------------

typedef struct output_draft {
  destination to;
  int fd;
  struct sigaction before[HELD_SIGNAL_COUNT];
} output_draft;

static tk_status open_draft(output_stream *stream) {
  output_draft *d = stream->draft = calloc(1, sizeof *d);
  if (!d) return out_of_memory(sizeof *d);
  d->fd = -1;
  hold_signals(d->before);
  TRY(resolve(stream->path, &d->to));
  if (d->to.kind == TO_FILE) return open_temporary(&d->to, &d->fd);
  d->fd = d->to.kind == TO_DEVICE ? open(stream->path, O_WRONLY | O_CLOEXEC) : d->to.descriptor;
  return d->fd < 0 ? system_error() : TK_OK;
}

tk_status output_add(output_stream *stream, const void *data, size_t size) {
  tk_status status = stream->draft ? TK_OK : open_draft(stream);
  return cannot_write(status ? status : write_bytes(stream->draft->fd, data, size), stream->path);
}

tk_status output_finish(output_stream *stream, tk_status status) {
  if (!status) status = output_add(stream, "", 0);
  output_draft *d = stream->draft;
  if (!d) return status;
  bool is_closed = d->fd < 0 || d->to.kind == TO_DESCRIPTOR || close(d->fd) == 0;
  if (!status &&
      (!is_closed || (d->to.kind == TO_FILE && rename(d->to.temporary, d->to.file) != 0)))
    status = cannot_write(system_error(), stream->path);
  if (status && d->to.temporary[0]) unlink(d->to.temporary);
  release_signals(d->before);
  free(d);
  return status;
}
