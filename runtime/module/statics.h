// What a loaded module keeps from call to call: a slot for each tk.static_handle and each tk.once.
#ifndef TK_RUNTIME_MODULE_STATICS_H
#define TK_RUNTIME_MODULE_STATICS_H

#include <pthread.h>
#include <stdatomic.h>
#include <tk/runtime.h>

typedef struct tk_static {
  _Atomic int64_t word;
  atomic_bool is_done;
  bool is_per_device;  // a tk.once that may write a device's memory, for which bindings have slots
  // While a tk.once runs; under TK_LOCK_ONCE.
  const void *holder;
  pthread_t thread;
  struct tk_static *next_held;
} tk_static;

// Waits while another thread runs it. Unless it is done by then, sets `must_run`, and `holder` then
// holds it. With a NULL holder it neither waits nor holds.
tk_status tk_once_begin(tk_static *once, const void *holder, int64_t *must_run);
// Lets go of `finished` as done. With NULL, lets go of all that the holder has, as not done.
void tk_once_end(tk_static *finished, const void *holder);

// The same slot as a lock, which is never done. A thread that holds it already keeps it under its
// first holder, and a forked child does not inherit another thread's hold.
void tk_take_turn(tk_static *turn, const void *holder);
static inline void tk_end_turn(const void *holder) { tk_once_end(NULL, holder); }

#endif
