// The process-wide locks. fork waits for all of them, so a child never inherits one that is held.
#ifndef TK_RUNTIME_LOCKS_H
#define TK_RUNTIME_LOCKS_H

#include <pthread.h>

// No thread holds two at once. The first two also delay forks.
typedef enum {
  TK_LOCK_DEVICES,
  TK_LOCK_IMAGES,
  TK_LOCK_REGISTRY,
  TK_LOCK_TEMPORARIES,
  TK_LOCK_CALLBACKS,
  TK_LOCK_ONCE,
  TK_LOCK_FAULTS,
  TK_LOCK_COUNT
} tk_lock_name;

void tk_lock(tk_lock_name name);
void tk_unlock(tk_lock_name name);
// Lets go of the lock until the condition is signalled.
void tk_lock_wait(tk_lock_name name, pthread_cond_t *condition);

// These go around dlopen, dlclose, atexit and the compiler, whose own locks and half-made state a
// child would inherit. They may nest, and any number of threads may be between them.
void tk_delay_forks(void);
void tk_allow_forks(void);

#endif
