#include "runtime/locks.h"

#include <stdbool.h>

static pthread_mutex_t locks[] = {[0 ... TK_LOCK_COUNT - 1] = PTHREAD_MUTEX_INITIALIZER};

// fork is its one writer. Readers come first, so one may nest, or enter from a destructor that
// dlclose runs, while fork waits.
static pthread_rwlock_t forks = PTHREAD_RWLOCK_INITIALIZER;

void tk_delay_forks(void) { pthread_rwlock_rdlock(&forks); }

void tk_allow_forks(void) { pthread_rwlock_unlock(&forks); }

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

static void before_fork(void) {
  pthread_rwlock_wrlock(&forks);
  for (int n = 0; n < TK_LOCK_COUNT; n++) pthread_mutex_lock(&locks[n]);
}

static void unlock_all(void) {
  for (int n = 0; n < TK_LOCK_COUNT; n++) pthread_mutex_unlock(&locks[n]);
}

static void after_fork_in_parent(void) {
  unlock_all();
  tk_allow_forks();
}

// The lock knows its writer by a thread id that the child does not have.
static void after_fork_in_child(void) {
  unlock_all();
  forks = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

__attribute__((constructor)) static void hold_locks_across_fork(void) {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
