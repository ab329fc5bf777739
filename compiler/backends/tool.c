// A tool's files exist only in memory, so that nothing is ever left behind.
#include "compiler/backends/tool.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

const char *tk_setting(const char *variable) {
  const char *value = getenv(variable);
  return value && value[0] ? value : NULL;
}

static bool write_all(int file, tk_bytes bytes) {
  for (ssize_t done = 0; done < bytes.count;) {
    ssize_t count = pwrite(file, bytes.items + done, (size_t)(bytes.count - done), done);
    if (count < 0) return false;
    done += count;
  }
  return true;
}

static bool read_all(tk_arena *arena, int file, tk_bytes *bytes) {
  char block[16384];
  ssize_t count;
  tk_append(arena, bytes, "", 0);
  while ((count = pread(file, block, sizeof block, bytes->count)) > 0)
    tk_append(arena, bytes, block, (size_t)count);
  return count == 0;
}

// The child blocks no signal, whichever its parent does.
static int spawn(tk_command words, const posix_spawn_file_actions_t *actions, pid_t *child) {
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  int error = posix_spawnattr_init(&attributes);
  if (error) return error;
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  error = posix_spawnp(child, words.items[0], actions, &attributes, (char *const *)words.items,
                       environ);
  posix_spawnattr_destroy(&attributes);
  return error;
}

// Returns 0 or an errno, and gives the wait status and what the program used.
static int run(tk_command words, const int files[3], int *status, struct rusage *used) {
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error) return error;
  for (int i = 0; i < 3 && !error; i++)
    error = posix_spawn_file_actions_adddup2(&actions, files[i], i);
  pid_t child;
  if (!error) error = spawn(words, &actions, &child);
  posix_spawn_file_actions_destroy(&actions);
  while (!error && wait4(child, status, 0, used) < 0)
    if (errno != EINTR) error = errno;
  return error;
}

static double seconds_of(struct timeval t) { return (double)t.tv_sec + (1e-6 * (double)t.tv_usec); }

static bool run_on_files(tk_session *s, const tk_tool *tool, tk_command command, const int files[3],
                         tk_bytes input, tk_bytes *output) {
  if (files[0] < 0 || files[1] < 0 || files[2] < 0 || !write_all(files[0], input))
    return tk_fail(s, "cannot make a file in memory for %s: %s", tool->name, strerror(errno));
  struct rusage used = {0};
  tk_lap lap = tk_begin_phase(s->meter, TK_PHASE_TOOLS);
  int status = 0, error = run(command, files, &status, &used);
  tk_add_time(s->meter, TK_PHASE_TOOLS, seconds_of(used.ru_utime) + seconds_of(used.ru_stime));
  tk_end_lap(lap);
  if (error)
    return tk_fail(s, "cannot run %s, which %s: %s; %s", tool->name, tool->purpose, strerror(error),
                   tool->remedy);
  tk_bytes complaints = {0};
  if (!read_all(&s->arena, files[1], output) || !read_all(&s->arena, files[2], &complaints))
    return tk_fail(s, "cannot read the output of %s: %s", tool->name, strerror(errno));
  return status == 0 || tk_fail(s, "%s failed:\n%s", tool->name, complaints.items);
}

bool tk_run_tool(tk_session *s, const tk_tool *tool, tk_command command, tk_bytes input,
                 tk_bytes *output) {
  int files[3];  // its input, output and errors
  for (int i = 0; i < 3; i++) files[i] = memfd_create("tk-tool", MFD_CLOEXEC);
  TK_PUSH(&s->arena, command, NULL);
  bool ok = run_on_files(s, tool, command, files, input, output);
  for (int i = 0; i < 3; i++)
    if (files[i] >= 0) close(files[i]);
  return ok;
}
