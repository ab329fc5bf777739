// Opens a vendor's library at run time, so that a missing one is a status and not a link error.
#include "runtime/drivers/driver.h"
#include "runtime/status.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// Gives NULL past the last.
static const char *name_at(const tk_driver *driver, size_t index) {
  if (index == 0) return driver->library;
  return driver->other_libraries ? driver->other_libraries[index - 1] : NULL;
}

// Of the later names, only one that is there but does not open needs its reason given.
static tk_status add_failure(TK_TAKE tk_status status, const char *name, const char *reason) {
  if (!status) return tk_fail(TK_UNAVAILABLE, "cannot open %s: %s", name, reason);
  if (strncmp(reason, name, strlen(name)) == 0) return tk_append(status, "; nor %s", name);
  return tk_append(status, "; nor %s: %s", name, reason);
}

// A copy that is already in the process comes first: a second would not know its streams. Gives
// the reasons for the names that failed, even if a later one opens.
static tk_status open_library(const tk_driver *driver, void **library, const char **name) {
  for (size_t n = 0; (*name = name_at(driver, n)); n++) {
    *library = dlopen(*name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    if (*library) return TK_OK;
  }
  tk_status status = TK_OK;
  for (size_t n = 0; !*library && (*name = name_at(driver, n)); n++) {
    *library = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
    if (!*library) status = add_failure(status, *name, dlerror());
  }
  return status;
}

const char *tk_symbol_name(const char *symbols, size_t index) {
  while (index--) symbols += strlen(symbols) + 1;
  return symbols + (*symbols == '?');
}

static tk_status find_symbols(const tk_driver *driver, void *library, const char *name,
                              char *table) {
  for (const char *symbol = driver->symbols; *symbol; symbol += strlen(symbol) + 1) {
    bool is_optional = *symbol == '?';
    void *address = dlsym(library, symbol + is_optional);
    if (!address && !is_optional)
      return tk_fail(TK_UNAVAILABLE, "%s is too old: it lacks %s", name, symbol);
    memcpy(table, &address, sizeof address);
    table += sizeof address;
  }
  return TK_OK;
}

tk_status tk_driver_load_library(const tk_driver *driver, void **api) {
  void *library = NULL;
  const char *name;
  tk_status status = open_library(driver, &library, &name);
  if (!library) return status;
  tk_status_free(status);
  char *table = calloc(1, driver->api_size);
  status = table ? find_symbols(driver, library, name, table) : tk_out_of_memory();
  if (status) {
    free(table);
    dlclose(library);
    return status;
  }
  *api = table;
  return TK_OK;
}
