#include "tools/tk-run/running/system_library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

// With no slash, dlopen would search for the name.
static tk_status open_library(const char *file) {
  char path[PATH_MAX + 2];
  if (strcmp(file, "-") == 0) return REFUSE("a library of several modules must be a file");
  snprintf(path, sizeof path, "%s%s", strchr(file, '/') ? "" : "./", file);
  return dlopen(path, RTLD_NOW) ? TK_OK : REFUSE("%s", dlerror());
}

// The runtime sees the file first, since it refuses damage that would crash dlopen. It loads a lone
// export; a library with several, or with all in the libraries that it needs, is left to dlopen.
static tk_status open_file(const run_options *o, program *p) {
  tk_status status = input_load(&p->file, &p->opened);
  if (!status) return memcmp(p->file.data, TK_MODULE_MAGIC, 4) ? TK_OK : tk_registry_add(p->opened);
  if (tk_status_code(status) != TK_NOT_FOUND && tk_status_code(status) != TK_INVALID_ARGUMENT)
    return status;
  tk_status_free(status);
  return open_library(o->file);
}

tk_status system_library_load(const run_options *o, program *p) {
  TRY(open_file(o, p));
  TRY(tk_registry_find_module(o->prefix, o->function, &p->module));
  if (p->opened == p->module) p->opened = NULL;
  return TK_OK;
}
