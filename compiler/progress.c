// A thread draws the line, because one pass may run for long without a word.
#include "compiler/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { DELAY_MS = 1000, PERIOD_MS = 200, MOST_COLUMNS = 80 };
#define ERASE "\r\033[K"

struct tk_progress {
  tk_describe_progress *describe;
  void *user;
  pid_t process;
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t closing;
  int depth;
  long long start_ms, due_ms;
  bool is_shown, is_closed;
};

static long long now_ms(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (t.tv_sec * 1000LL) + (t.tv_nsec / 1000000);
}

static void erase(tk_progress *p) {
  if (p->is_shown) fputs(ERASE, stderr);
  p->is_shown = false;
}

// A job in the background leaves the terminal to the one in front.
static bool is_in_background(void) {
  pid_t front = tcgetpgrp(STDERR_FILENO);
  return front > 0 && front != getpgrp();
}

// A line that wrapped could not be erased.
static void draw(tk_progress *p) {
  char doing[MOST_COLUMNS], line[2 * MOST_COLUMNS];
  p->describe(p->user, doing, sizeof doing);
  snprintf(line, sizeof line, "compiling for %lld s: %s", (now_ms() - p->start_ms) / 1000, doing);
  struct winsize size;
  bool has_width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  fprintf(stderr, ERASE "%.*s", (has_width ? size.ws_col : MOST_COLUMNS) - 1, line);
  p->is_shown = true;
}

static void *keep_drawing(void *progress) {
  tk_progress *p = progress;
  pthread_mutex_lock(&p->lock);
  while (!p->is_closed) {
    if (p->depth && now_ms() >= p->due_ms && !is_in_background()) draw(p);
    long long next = now_ms() + PERIOD_MS;
    pthread_cond_clockwait(&p->closing, &p->lock, CLOCK_MONOTONIC,
                           &(struct timespec){next / 1000, next % 1000 * 1000000});
  }
  pthread_mutex_unlock(&p->lock);
  return NULL;
}

tk_progress *tk_open_progress(tk_describe_progress *describe, void *user) {
  const char *terminal = getenv("TERM");
  if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0)) return NULL;
  tk_progress *p = malloc(sizeof *p);
  if (!p) return NULL;
  *p = (tk_progress){describe, user, getpid(), .lock = PTHREAD_MUTEX_INITIALIZER,
                     .closing = PTHREAD_COND_INITIALIZER};
  sigset_t all, old;  // the thread leaves signals to the program's own
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  int error = pthread_create(&p->thread, NULL, keep_drawing, p);
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  if (!error) return p;
  free(p);
  return NULL;
}

// A fork has no such thread, and may have been left with its lock held.
static bool is_alive(const tk_progress *p) { return p && p->process == getpid(); }

void tk_close_progress(tk_progress *p) {
  if (!is_alive(p)) return;
  pthread_mutex_lock(&p->lock);
  p->is_closed = true;
  erase(p);
  pthread_cond_signal(&p->closing);
  pthread_mutex_unlock(&p->lock);
  pthread_join(p->thread, NULL);
  free(p);
}

void tk_progress_enter(tk_progress *p) {
  if (!is_alive(p)) return;
  pthread_mutex_lock(&p->lock);
  if (p->depth++ == 0) {
    p->start_ms = now_ms();
    p->due_ms = p->start_ms + DELAY_MS;
  }
  pthread_mutex_unlock(&p->lock);
}

void tk_progress_leave(tk_progress *p) {
  if (!is_alive(p)) return;
  pthread_mutex_lock(&p->lock);
  if (--p->depth == 0) erase(p);
  pthread_mutex_unlock(&p->lock);
}

void tk_progress_pause(tk_progress *p) {
  if (!is_alive(p)) return;
  pthread_mutex_lock(&p->lock);
  erase(p);
  p->due_ms = now_ms() + DELAY_MS;
  pthread_mutex_unlock(&p->lock);
}
