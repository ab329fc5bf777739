#include "runtime/module/statics.h"

#include "runtime/locks.h"
#include "runtime/status.h"

static tk_static *_Atomic held;  // changes under TK_LOCK_ONCE
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;

static bool is_this_threads(const tk_static *once) {
  return once->holder && pthread_equal(once->thread, pthread_self());
}

// False if this thread holds it already.
static bool begin(tk_static *once, const void *holder, int64_t *must_run) {
  tk_lock(TK_LOCK_ONCE);
  bool is_reentered = is_this_threads(once);
  if (holder && !is_reentered) {
    while (once->holder) tk_lock_wait(TK_LOCK_ONCE, &released);
    *must_run = !once->is_done;
    if (*must_run) {
      once->holder = holder;
      once->thread = pthread_self();
      once->next_held = held;
      held = once;
    }
  }
  tk_unlock(TK_LOCK_ONCE);
  return !is_reentered;
}

tk_status tk_once_begin(tk_static *once, const void *holder, int64_t *must_run) {
  *must_run = !atomic_load_explicit(&once->is_done, memory_order_acquire);
  if (!*must_run || begin(once, holder, must_run)) return TK_OK;
  return tk_invalid("a tk.once was reached again from within its own body");
}

void tk_take_turn(tk_static *turn, const void *holder) { begin(turn, holder, &(int64_t){0}); }

// Takes those that have no holder off the list.
static void prune_held(void) {
  tk_static *kept = NULL;
  for (tk_static *once = held, *next; once; once = next) {
    next = once->next_held;
    if (!once->holder) continue;
    once->next_held = kept;
    kept = once;
  }
  held = kept;
}

void tk_once_end(tk_static *finished, const void *holder) {
  if (!atomic_load_explicit(&held, memory_order_relaxed)) return;
  tk_lock(TK_LOCK_ONCE);
  for (tk_static *once = held; once; once = once->next_held) {
    if (once->holder != holder || (finished && once != finished)) continue;
    once->is_done = once == finished;
    once->holder = NULL;
  }
  prune_held();
  pthread_cond_broadcast(&released);
  tk_unlock(TK_LOCK_ONCE);
}

// The other threads do not live on in a child, so what they had begun has not succeeded there.
static void forget_other_threads(void) {
  for (tk_static *once = held; once; once = once->next_held)
    if (!is_this_threads(once)) once->holder = NULL;
  prune_held();
  released = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}

__attribute__((constructor)) static void watch_for_fork(void) {
  pthread_atfork(NULL, NULL, forget_other_threads);
}
