#include "tools/tk-run/tuning/candidates.h"

#include "base/hash.h"
#include "tools/tk-run/running/rescue.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SEEDS_EACH = 200 };

// It writes the schedule and a NUL to `file`, then the module. It exits with the outcome.
typedef struct {
  pid_t id;
  int file;
} worker;

int candidates_at_once(void) {
  cpu_set_t cores;
  int count = sched_getaffinity(0, sizeof cores, &cores) ? MAX_BATCH : CPU_COUNT(&cores);
  return count < MAX_BATCH ? count : MAX_BATCH;
}

static uint64_t hash_of(const char *schedule) {
  return tk_hash(TK_EMPTY_HASH, schedule, strlen(schedule));
}

static bool is_new(const candidate_maker *maker, const char *schedule) {
  uint64_t hash = hash_of(schedule);
  for (size_t i = 0; i < maker->tried_count; i++)
    if (maker->tried[i] == hash) return false;
  return strcmp(schedule, tk_tuning_current(maker->tuning)) != 0;
}

static tk_status remember(candidate_maker *maker, const char *schedule) {
  size_t size = (maker->tried_count + 1) * sizeof *maker->tried;
  uint64_t *grown = realloc(maker->tried, size);
  if (!grown) return out_of_memory(size);
  maker->tried = grown;
  maker->tried[maker->tried_count++] = hash_of(schedule);
  return TK_OK;
}

static bool write_whole(int file, const void *data, size_t size) {
  return write(file, data, size) == (ssize_t)size;
}

static const char *find_new(const candidate_maker *maker, const candidate *c) {
  if (!c->parent) {
    const char *schedule = tk_tuning_ranked(maker->tuning, c->rank);
    return is_new(maker, schedule) ? schedule : NULL;
  }
  for (uint64_t seed = maker->next_seed; seed < maker->next_seed + SEEDS_EACH; seed++) {
    const char *schedule = tk_tuning_mutate(maker->tuning, c->parent, seed);
    if (schedule && is_new(maker, schedule)) return schedule;
  }
  return NULL;
}

static int work(const candidate_maker *maker, const candidate *c, int file) {
  const char *schedule = find_new(maker, c);
  if (!schedule) return NOTHING_NEW;
  tk_output module;
  bool ok = write_whole(file, schedule, strlen(schedule) + 1) &&
            tk_tuning_compile(maker->tuning, schedule, &module) &&
            write_whole(file, module.data, module.size);
  return ok ? COMPILED : REFUSED;
}

static tk_status start(candidate_maker *maker, const candidate *c, double seconds, worker *w) {
  w->file = memfd_create("tk-candidate", MFD_CLOEXEC);
  w->id = w->file < 0 ? -1 : fork();
  if (w->id < 0) {
    int error = errno;
    if (w->file >= 0) close(w->file);
    return tk_status_create(TK_UNAVAILABLE, "cannot start a process: %s", strerror(error));
  }
  if (w->id == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    rescue_after(seconds);
    _exit(work(maker, c, w->file));
  }
  maker->next_seed += SEEDS_EACH;
  return TK_OK;
}

static tk_status take(candidate_maker *maker, const char *bytes, size_t size, candidate *c) {
  size_t length = strnlen(bytes, size);
  if (length == size) return TK_OK;
  if (!is_new(maker, bytes)) {  // another of the batch found it too
    c->outcome = NOTHING_NEW;
    return TK_OK;
  }
  TRY(remember(maker, bytes));
  c->size = size - length - 1;
  if (c->size > c->size_limit) c->outcome = REFUSED;
  if (c->outcome != COMPILED) return TK_OK;
  c->schedule = strdup(bytes);
  if (!c->schedule) return out_of_memory(length);
  return tk_module_load_bytes(bytes + length + 1, c->size, &c->module);
}

static tk_status finish(candidate_maker *maker, worker w, candidate *c) {
  int status = -1;
  while (waitpid(w.id, &status, 0) < 0 && errno == EINTR) continue;
  bool has_outcome = WIFEXITED(status) && WEXITSTATUS(status) <= NOTHING_NEW;
  c->outcome = has_outcome ? WEXITSTATUS(status) : REFUSED;
  off_t size = lseek(w.file, 0, SEEK_END);
  void *bytes = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, w.file, 0) : NULL;
  close(w.file);
  if (bytes == MAP_FAILED) return out_of_memory((size_t)size);
  if (!bytes) return TK_OK;
  tk_status taken = take(maker, bytes, (size_t)size, c);
  munmap(bytes, (size_t)size);
  return taken;
}

tk_status candidates_make(candidate_maker *maker, candidate *batch, int count, double seconds) {
  worker workers[MAX_BATCH];
  tk_status status = TK_OK;
  int started = 0;
  signal(SIGCHLD, SIG_DFL);  // if it were ignored, the outcomes would be lost
  while (started < count && !status) {
    status = start(maker, &batch[started], seconds, &workers[started]);
    started += !status;
  }
  for (int i = 0; i < started; i++) {
    tk_status own = finish(maker, workers[i], &batch[i]);
    if (status)
      tk_status_free(own);
    else
      status = own;
  }
  return status;
}

void candidate_free(candidate *c) {
  free(c->schedule);
  tk_module_destroy(c->module);
}

void candidate_maker_free(candidate_maker *maker) {
  tk_tuning_close(maker->tuning);
  free(maker->tried);
}
