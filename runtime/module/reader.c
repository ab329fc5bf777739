#include "runtime/module/reader.h"

#include <stdlib.h>
#include <string.h>

struct tk_allocation {
  struct tk_allocation *next;
  max_align_t bytes[];
};

void *tk_module_alloc(tk_module *module, size_t count, size_t size) {
  struct tk_allocation *allocation = calloc(1, sizeof *allocation + count * size);
  if (!allocation) return NULL;
  allocation->next = module->allocations;
  module->allocations = allocation;
  return allocation->bytes;
}

void tk_module_free_allocations(tk_module *module) {
  while (module->allocations) {
    struct tk_allocation *allocation = module->allocations;
    module->allocations = allocation->next;
    free(allocation);
  }
}

static bool is_inside(const tk_module *module, uint64_t offset, uint64_t size) {
  return offset >= sizeof(tk_module_header) && offset + size <= module->size;
}

tk_status tk_check_span(const tk_module *module, tk_span span, size_t size, const char *what) {
  if (span.count == 0) return TK_OK;
  if (!is_inside(module, span.offset, (uint64_t)span.count * size))
    return tk_malformed("the %s lie outside the module", what);
  return span.offset % 8 ? tk_malformed("the %s are misaligned", what) : TK_OK;
}

tk_status tk_read_extension(const tk_module *module, tk_span more, void *extension, size_t size) {
  memset(extension, 0, size);
  if (module->version == 1) return TK_OK;
  tk_status status = tk_check_span(module, more, 1, "later fields");
  if (!status)
    memcpy(extension, tk_span_start(module, more), more.count < size ? more.count : size);
  return status;
}

tk_status tk_read_string(const tk_module *module, tk_string string, const char *what,
                         const char **text) {
  *text = "";
  if (string.count == 0) return TK_OK;
  if (!is_inside(module, string.offset, (uint64_t)string.count + 1))
    return tk_malformed("the %s lies outside the module", what);
  const char *start = tk_span_start(module, string);
  if (strnlen(start, (size_t)string.count + 1) != string.count)
    return tk_malformed("the %s does not end where it should", what);
  *text = start;
  return TK_OK;
}

tk_status tk_read_strings(tk_module *module, tk_span span, const char *what,
                          const char *const **texts) {
  tk_status status = tk_check_span(module, span, sizeof(tk_string), what);
  if (status) return status;
  const tk_string *strings = tk_span_start(module, span);
  const char **list = tk_module_alloc(module, span.count, sizeof *list);
  if (!list) return tk_out_of_memory();
  for (size_t n = 0; n < span.count && !status; n++)
    status = tk_read_string(module, strings[n], "string", &list[n]);
  *texts = list;
  return tk_annotate(status, "%s", what);
}
