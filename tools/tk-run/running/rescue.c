#include "tools/tk-run/running/rescue.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGALRM, SIGSEGV, SIGBUS};
enum { SIGNAL_COUNT = sizeof signals / sizeof *signals };

// Whoever takes the text out is the one to print or free it.
static char *_Atomic kept;
static pid_t owner;

static bool write_text(int file, const char *text) {
  size_t length = strlen(text);
  return write(file, text, length) == (ssize_t)length;
}

static void rescue(int number) {
  if (getpid() != owner) _exit(128 + number);
  bool is_fault = number == SIGSEGV || number == SIGBUS;
  const char *text = atomic_exchange(&kept, NULL);
  if (!text && is_fault) signal(number, SIG_DFL);
  if (!text) return;
  write_text(STDERR_FILENO,
             is_fault ? "tk-run: error: a candidate touched memory outside its arguments\n"
             : number == SIGALRM ? "tune: out of time in a slow call; this is the best so far\n"
                                 : "tune: interrupted; this is the best so far\n");
  _exit(!write_text(STDOUT_FILENO, text) || is_fault);
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is freed when the next comes
void rescue_keep(char *text) {
  free(atomic_exchange(&kept, text));
  if (owner) return;
  owner = getpid();
  struct sigaction action = {.sa_handler = rescue, .sa_flags = SA_RESTART};
  sigfillset(&action.sa_mask);
  for (int i = 0; i < SIGNAL_COUNT; i++) {
    struct sigaction before;
    sigaction(signals[i], NULL, &before);
    // nohup ignores hangups for a reason.
    if (signals[i] != SIGHUP || before.sa_handler != SIG_IGN) sigaction(signals[i], &action, NULL);
  }
}

void rescue_after(double seconds) {
  struct timeval wait = {(time_t)seconds, (suseconds_t)(1e6 * (seconds - floor(seconds)))};
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value = wait}, NULL);
}

void rescue_finish(void) {
  rescue_after(0);
  char *text = atomic_exchange(&kept, NULL);
  if (text) fputs(text, stdout);
  free(text);
}
