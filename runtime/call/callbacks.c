// The registry of callbacks. No lock is held while a callback or its destructor runs.
#include "runtime/call/callbacks.h"

#include "runtime/locks.h"
#include <stdlib.h>
#include <string.h>

typedef struct entry {
  tk_callback callback;
  atomic_size_t users;  // the list is one
  struct entry *next;
  char name[];
} entry;

static entry *entries;  // under TK_LOCK_CALLBACKS

// The link that points to the entry, or else the one that ends the list.
static entry **link_to(const char *name) {
  entry **link = &entries;
  while (*link && strcmp((*link)->name, name) != 0) link = &(*link)->next;
  return link;
}

TK_FAILS static tk_status not_registered(const char *name) {
  return tk_fail(TK_NOT_FOUND, "no callback is registered as '%s'", name);
}

tk_status tk_callback_acquire(const char *name, const tk_callback **callback) {
  tk_lock(TK_LOCK_CALLBACKS);
  entry *found = *link_to(name);
  if (found) found->users++;
  tk_unlock(TK_LOCK_CALLBACKS);
  if (!found) return tk_append(not_registered(name), "; add one with tk_callback_set");
  *callback = &found->callback;
  return TK_OK;
}

void tk_callback_release(const tk_callback *callback) {
  entry *used = (entry *)callback;
  if (--used->users) return;
  if (callback->destroy) callback->destroy(callback->user);
  free(used);
}

// Puts `added`, which may be NULL, in place of the name's entry, and tells whether there was one.
static bool replace(const char *name, entry *added) {
  tk_lock(TK_LOCK_CALLBACKS);
  entry **link = link_to(name), *old = *link, *rest = old ? old->next : NULL;
  if (added) added->next = rest;
  *link = added ? added : rest;
  tk_unlock(TK_LOCK_CALLBACKS);
  if (!old) return false;
  tk_callback_release(&old->callback);
  return true;
}

tk_status tk_callback_set(const char *name, const tk_callback *callback) {
  if (!name || !callback || !callback->function)
    return tk_invalid("a callback needs a name and a function");
  size_t size = strlen(name) + 1;
  entry *added = malloc(sizeof *added + size);
  if (!added) return tk_out_of_memory();
  added->callback = *callback;
  atomic_init(&added->users, 1);
  memcpy(added->name, name, size);
  replace(name, added);
  return TK_OK;
}

tk_status tk_callback_remove(const char *name) {
  if (!name) return tk_invalid("the callback's name is NULL");
  return replace(name, NULL) ? TK_OK : not_registered(name);
}
