#include "runtime/locks.h"

#include <stdbool.h>

static pthread_mutex_t locks[] = {[0 ... TK_LOCK_COUNT - 1] = PTHREAD_MUTEX_INITIALIZER};

// A fork that waits keeps nobody out, so a delay may nest, or begin in a destructor that dlclose
// runs while another delay waits for the loader.
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t may_fork = PTHREAD_COND_INITIALIZER;
static size_t delays;

void tk_delay_forks(void) {
  pthread_mutex_lock(&fork_lock);
  delays++;
  pthread_mutex_unlock(&fork_lock);
}

void tk_allow_forks(void) {
  pthread_mutex_lock(&fork_lock);
  if (--delays == 0) pthread_cond_broadcast(&may_fork);
  pthread_mutex_unlock(&fork_lock);
}

static bool covers_loading(tk_lock_name name) { return name <= TK_LOCK_IMAGES; }

void tk_lock(tk_lock_name name) {
  if (covers_loading(name)) tk_delay_forks();
  pthread_mutex_lock(&locks[name]);
}

void tk_unlock(tk_lock_name name) {
  pthread_mutex_unlock(&locks[name]);
  if (covers_loading(name)) tk_allow_forks();
}

void tk_lock_wait(tk_lock_name name, pthread_cond_t *condition) {
  pthread_cond_wait(condition, &locks[name]);
}

static void lock_all(void) {
  pthread_mutex_lock(&fork_lock);
  while (delays) pthread_cond_wait(&may_fork, &fork_lock);
  for (int n = 0; n < TK_LOCK_COUNT; n++) pthread_mutex_lock(&locks[n]);
}

static void unlock_all(void) {
  for (int n = 0; n < TK_LOCK_COUNT; n++) pthread_mutex_unlock(&locks[n]);
  pthread_mutex_unlock(&fork_lock);
}

// Other threads may have been waiting to fork too.
static void unlock_all_in_child(void) {
  may_fork = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
  unlock_all();
}

__attribute__((constructor)) static void hold_locks_across_fork(void) {
  pthread_atfork(lock_all, unlock_all, unlock_all_in_child);
}
