// The loader and its bytecode verifier, behind the checksum. All that a loaded module describes can
// be read. Nothing is called, as a module is code.
#include "test/fuzz/fuzz.h"

#include <tk/runtime.h>

static volatile double sink;

static void read_function(const tk_module *module, const tk_function *function) {
  const tk_signature *signature = tk_function_signature(function);
  const tk_function *found;
  tk_status status = tk_module_find(module, signature->name, &found);
  assert(!status && found == function);
  int64_t *sizes = calloc(signature->size_count + 1, sizeof *sizes);
  assert(sizes);
  for (size_t s = 0; s < signature->size_count; s++)
    sizes[s] = (int64_t)strlen(signature->size_names[s]) << (s % 2 ? 40 : 0);
  sink = tk_function_flops(function, sizes);
  for (size_t p = 0; p < signature->parameter_count; p++) {
    const tk_parameter *parameter = &signature->parameters[p];
    sink = (double)strlen(tk_type_name(parameter->type, (char[TK_TYPE_NAME_SIZE]){0}));
    for (int32_t d = 0; d < parameter->rank; d++)
      sink = (double)tk_function_extent(function, p, d, sizes);
  }
  free(sizes);
  // Binding nothing runs nothing, and gives a function with the same parameters.
  tk_arg *args = calloc(signature->parameter_count + 1, sizeof *args);
  assert(args);
  for (size_t p = 0; p < signature->parameter_count; p++) args[p] = tk_arg_none();
  tk_function *bound;
  status = tk_bind(function, args, signature->parameter_count, &bound);
  assert(!status && tk_function_signature(bound)->parameter_count == signature->parameter_count);
  tk_function_destroy(bound);
  free(args);
}

static void read_module(const tk_module *module) {
  for (size_t f = 0; tk_module_function(module, f); f++)
    read_function(module, tk_module_function(module, f));
  for (size_t t = 0; tk_module_target(module, t); t++) {
    const char *text;
    size_t size;
    tk_status status = tk_module_source(module, t, &text, &size);
    if (!status && size) sink = text[size - 1];
    tk_status_free(status);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  size -= size % 8;
  if (size < sizeof(tk_module_header)) return -1;
  tk_module_header *header = malloc(size);
  assert(header);
  memcpy(header, data, size);
  memcpy(header->magic, TK_MODULE_MAGIC, TK_MODULE_MAGIC_SIZE);
  // Constants may follow the records.
  if (header->size < sizeof *header || header->size > size) header->size = (uint32_t)size;
  header->checksum = tk_module_checksum(header, header->size);
  tk_module *module;
  tk_status status = tk_module_load_bytes(header, size, &module);
  free(header);
  assert(!status == !!module);
  if (module) read_module(module);
  tk_status_free(status);
  tk_module_destroy(module);
  return 0;
}
