// The system library: modules whose functions can be found by prefix and name. A program adds its
// own, and each lookup first adds the exports in the process that could answer it.
#include "runtime/locks.h"
#include "runtime/module/export.h"
#include "runtime/status.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tk_module *registered;

// With no prefix, `name` starts with one. With no name, any function will do.
typedef struct {
  const char *prefix, *name;
} query;

static bool fits_prefix(const query *q, const char *prefix) {
  return (q->prefix ? strcmp(q->prefix, prefix) : strncmp(q->name, prefix, strlen(prefix))) == 0;
}

static const tk_function *answer(const query *q, const tk_module *module) {
  if (!fits_prefix(q, module->prefix)) return NULL;
  size_t skipped = q->prefix ? 0 : strlen(module->prefix);
  for (size_t f = 0; f < module->function_count; f++)
    if (!q->name || strcmp(q->name + skipped, module->functions[f].signature.name) == 0)
      return &module->functions[f];
  return NULL;
}

// One export may be linked into two libraries.
static bool are_copies(const tk_module *a, const tk_module *b) {
  return memcmp(a->bytes, b->bytes, sizeof(tk_module_header)) == 0;
}

static const tk_function *find(const query *q, bool *is_ambiguous) {
  const tk_function *first = NULL;
  *is_ambiguous = false;
  for (const tk_module *module = registered; module; module = module->next_registered) {
    const tk_function *function = answer(q, module);
    if (!first) first = function;
    if (function && !are_copies(first->module, module)) *is_ambiguous = true;
  }
  return first;
}

// The link that points to the module, or else the one that ends the list.
static tk_module **link_to(const tk_module *module) {
  tk_module **link = &registered;
  while (*link && *link != module) link = &(*link)->next_registered;
  return link;
}

static tk_status check_names_are_free(const tk_module *module) {
  tk_status status = TK_OK;
  for (size_t f = 0; f < module->function_count && !status; f++) {
    char *name;
    bool is_ambiguous;
    if (asprintf(&name, "%s%s", module->prefix, module->functions[f].signature.name) < 0)
      return tk_out_of_memory();
    if (find(&(query){.name = name}, &is_ambiguous))
      status = tk_invalid("'%s' is already registered; give one module another tk.prefix", name);
    free(name);
  }
  return status;
}

// Nobody is there to refuse a system library's names to, so a clash shows when one is looked up.
tk_status tk_registry_add(tk_module *module) {
  tk_lock(TK_LOCK_REGISTRY);
  tk_module **link = link_to(module);
  tk_status status = *link || module->belongs_to_export ? TK_OK : check_names_are_free(module);
  if (!status) *link = module;
  tk_unlock(TK_LOCK_REGISTRY);
  return status;
}

void tk_registry_remove(const tk_module *module) {
  tk_lock(TK_LOCK_REGISTRY);
  tk_module **link = link_to(module);
  if (*link) *link = module->next_registered;
  tk_unlock(TK_LOCK_REGISTRY);
}

static tk_status add_export(tk_export *exported, const void *q) {
  if (!fits_prefix(q, exported->prefix)) return TK_OK;
  tk_module *module;
  tk_status status = tk_export_module(exported, &module);
  return status ? tk_annotate(status, "the system library '%s'", exported->prefix)
                : tk_registry_add(module);
}

static tk_status look_up(query q, const tk_function **function) {
  bool is_ambiguous;
  *function = NULL;
  tk_status status = tk_each_system_library(add_export, &q);
  if (status) return status;
  tk_lock(TK_LOCK_REGISTRY);
  const tk_function *found = find(&q, &is_ambiguous);
  tk_unlock(TK_LOCK_REGISTRY);
  const char *prefix = q.prefix ? q.prefix : "", *name = q.name ? q.name : "";
  if (is_ambiguous)
    return tk_invalid("several modules are registered as '%s%s'; %sgive one another tk.prefix",
                      prefix, name, q.name ? "" : "name a function, or ");
  *function = found;
  if (found) return TK_OK;
  return tk_fail(TK_NOT_FOUND,
                 "no %s is registered as '%s%s'; export it with --system-lib, and link a static "
                 "library with -Wl,--whole-archive, or the linker drops it",
                 q.name ? "function" : "module", prefix, name);
}

tk_status tk_registry_find(const char *name, const tk_function **function) {
  return look_up((query){.name = name ? name : ""}, function);
}

tk_status tk_registry_find_module(const char *prefix, const char *name, tk_module **module) {
  const tk_function *function;
  tk_status status = look_up((query){prefix ? prefix : "", name}, &function);
  *module = function ? function->module : NULL;
  return status;
}
