// Loads a module, and finds its functions.
#include "runtime/drivers/cpu_library.h"
#include "runtime/module/export.h"
#include "runtime/module/reader.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// `header` holds the first `size` bytes of the module, or as many as fit, then zeros.
static tk_status check_header(const tk_module_header *header, size_t size) {
  if (memcmp(header->magic, TK_MODULE_MAGIC, TK_MODULE_MAGIC_SIZE) != 0)
    return tk_malformed("not a tk module");
  if (size < sizeof *header) return tk_malformed("truncated: %zu bytes hold no whole header", size);
  if (header->version > TK_MODULE_VERSION)
    return tk_malformed("format version %u is newer than this runtime, which reads version %d",
                        header->version, TK_MODULE_VERSION);
  if (header->version == 0) return tk_malformed("unknown format version %u", header->version);
  if (header->size < sizeof *header || header->size % 8)
    return tk_malformed("the header gives an impossible size, %u bytes", header->size);
  return TK_OK;
}

static tk_status check_size(uint64_t expected, size_t size) {
  if (size < expected)
    return tk_malformed("truncated: expected %" PRIu64 " bytes, but got %zu", expected, size);
  if (size > expected) return tk_malformed("expected %" PRIu64 " bytes, but got more", expected);
  return TK_OK;
}

static const tk_function *function_named(const tk_module *module, const char *name) {
  for (size_t f = 0; f < module->function_count; f++)
    if (strcmp(module->functions[f].signature.name, name) == 0) return &module->functions[f];
  return NULL;
}

static tk_status read_functions(tk_module *module, tk_span span) {
  tk_status status = tk_check_span(module, span, sizeof(tk_function_record), "functions");
  if (status) return status;
  const tk_function_record *records = tk_span_start(module, span);
  module->functions = tk_module_alloc(module, span.count, sizeof *module->functions);
  if (!module->functions) return tk_out_of_memory();
  for (size_t f = 0; f < span.count; f++) {
    tk_function *function = &module->functions[f];
    *function = (tk_function){.module = module, .index = f};
    status = tk_read_function(module, &records[f], function);
    if (status) return tk_annotate(status, "function %zu", f);
    if (function_named(module, function->signature.name))
      return tk_malformed("two functions are named '%s'", function->signature.name);
    module->function_count++;
  }
  return TK_OK;
}

static tk_status read_targets(tk_module *module, tk_span span) {
  tk_status status = tk_check_span(module, span, sizeof(tk_image_record), "images");
  if (status) return status;
  const tk_image_record *records = tk_span_start(module, span);
  module->targets = tk_module_alloc(module, span.count, sizeof *module->targets);
  if (!module->targets) return tk_out_of_memory();
  module->target_count = span.count;
  for (size_t t = 0; t < span.count && !status; t++)
    status = tk_annotate(tk_read_target(module, &records[t], &module->targets[t]), "image %zu", t);
  return status;
}

static tk_status make_statics(tk_module *module, uint64_t count) {
  if (count > TK_MAX_STATICS) return tk_malformed("there are more than %d statics", TK_MAX_STATICS);
  module->static_count = count;
  module->statics = tk_module_alloc(module, count, sizeof *module->statics);
  return module->statics ? TK_OK : tk_out_of_memory();
}

static DLDevice default_device(const tk_module *module) {
  bool on_cpu = module->target_count == 0;
  for (size_t t = 0; t < module->target_count; t++)
    on_cpu |= module->targets[t].image.device_type == kDLCPU;
  return (DLDevice){on_cpu ? kDLCPU : (DLDeviceType)module->targets[0].image.device_type, 0};
}

// Starts a module with room for the records that its header promises.
static tk_status create(const tk_module_header *header, TK_GIVE tk_module **module,
                        unsigned char **bytes) {
  *module = calloc(1, sizeof **module);
  *bytes = *module ? tk_module_alloc(*module, header->size, 1) : NULL;
  if (!*bytes) return tk_out_of_memory();
  (*module)->bytes = *bytes;
  (*module)->size = header->size;
  (*module)->version = header->version;
  return TK_OK;
}

static tk_status read_extension(const tk_module *module, tk_module_extension *extension) {
  const tk_module_header *header = (const tk_module_header *)module->bytes;
  if (header->checksum != tk_module_checksum(module->bytes, module->size))
    return tk_malformed("damaged: the checksum does not match");
  tk_status status = tk_read_extension(module, header->more, extension, sizeof *extension);
  if (!extension->size) extension->size = module->size;
  if (status || (extension->size >= module->size && extension->size <= INT64_MAX / 2))
    return status;
  return tk_malformed("the header gives an impossible size, %" PRIu64 " bytes", extension->size);
}

// Gives room for a copy of what follows the records. The constants are aligned there as in a file.
static tk_status make_room(tk_module *module, size_t size, unsigned char **rest) {
  size_t unused = size > module->size ? 0 : module->size;
  unsigned char *room = tk_module_alloc(module, size - unused + TK_CONSTANT_ALIGNMENT, 1);
  if (!room) return tk_out_of_memory();
  room += -(uintptr_t)room % TK_CONSTANT_ALIGNMENT;
  module->file = (tk_module_file){room, size};
  *rest = room + module->size - unused;
  return TK_OK;
}

static tk_status read_records(tk_module *module, const tk_module_extension *extension) {
  const tk_module_header *header = (const tk_module_header *)module->bytes;
  tk_status status = tk_read_string(module, header->prefix, "prefix", &module->prefix);
  if (!status && module->version > 1) status = tk_read_constants(module, extension->constants);
  if (!status) status = read_functions(module, header->functions);
  if (!status) status = make_statics(module, header->static_count);
  if (!status) status = read_targets(module, header->images);
  if (!status && module->version == 1) status = tk_collect_constants(module);
  if (!status) module->default_device = default_device(module);
  return status;
}

static tk_status keep_if_loaded(tk_status status, tk_module **module, const char *name) {
  if (!status) return TK_OK;
  tk_module_destroy(*module);
  *module = NULL;
  return tk_annotate(status, "loading %s", name);
}

static tk_status load_bytes(const unsigned char *bytes, size_t size, bool in_place,
                            tk_module **module) {
  tk_status status = TK_OK;
  tk_module_header header = {0};
  tk_module_extension extension;
  unsigned char *copy;
  *module = NULL;
  memcpy(&header, bytes, size < sizeof header ? size : sizeof header);
  TK_TRY(check_header(&header, size));
  if (size < header.size) TK_TRY(check_size(header.size, size));
  TK_TRY(create(&header, module, &copy));
  memcpy(copy, bytes, header.size);
  TK_TRY(read_extension(*module, &extension));
  TK_TRY(check_size(extension.size, size));
  if (in_place) {
    tk_borrow_file(&(*module)->file, bytes, size);
  } else {
    TK_TRY(make_room(*module, size, &copy));
    memcpy(copy, bytes + header.size, size - header.size);
  }
  TK_TRY(read_records(*module, &extension));
done:
  return keep_if_loaded(status, module, "a module");
}

tk_status tk_module_load_in_place(const void *bytes, size_t size, tk_module **module) {
  return load_bytes(bytes, size, true, module);
}

tk_status tk_module_load_bytes(const void *bytes, size_t size, tk_module **module) {
  *module = NULL;
  if (!bytes) return keep_if_loaded(tk_invalid("its address is NULL"), module, "a module");
  if (tk_is_elf(bytes, size))
    return keep_if_loaded(tk_export_load_library(bytes, size, module), module, "an export");
  return load_bytes(bytes, size, false, module);
}

tk_status tk_file_error(void) {
  int error = errno;
  return tk_fail(error == ENOENT ? TK_NOT_FOUND : TK_INVALID_ARGUMENT, "%s", strerror(error));
}

// Takes what follows the records, up to `size`.
static tk_status read_rest(FILE *file, tk_module *module, size_t size) {
  tk_status status = TK_OK;
  struct stat info;
  unsigned char *rest;
  if (size - module->size >= TK_MAPPED_FROM && !fstat(fileno(file), &info) &&
      S_ISREG(info.st_mode)) {
    TK_TRY(check_size(size, (size_t)info.st_size));
    if (tk_map_file(&module->file, fileno(file), size)) return TK_OK;
  }
  TK_TRY(make_room(module, size, &rest));
  size_t got = module->size + fread(rest, 1, size - module->size, file);
  if (!feof(file) && !ferror(file) && fgetc(file) != EOF) got++;
  status = ferror(file) ? tk_file_error() : check_size(size, got);
done:
  return status;
}

// Reads no more than the header promises, so that pipes work and a wrong file is refused at once.
static tk_status read_file(FILE *file, tk_module **module) {
  tk_status status = TK_OK;
  tk_module_header header = {0};
  tk_module_extension extension;
  unsigned char *bytes;
  size_t size = fread(&header, 1, sizeof header, file);
  if (ferror(file)) return tk_file_error();
  if (tk_is_elf(&header, size)) return tk_export_load_file(file, &header, size, module);
  if (size < sizeof header) return check_header(&header, size);
  TK_TRY(check_header(&header, size));
  TK_TRY(create(&header, module, &bytes));
  memcpy(bytes, &header, size);
  size += fread(bytes + size, 1, header.size - size, file);
  if (ferror(file)) return tk_file_error();
  TK_TRY(check_size(header.size, size));
  TK_TRY(read_extension(*module, &extension));
  TK_TRY(read_rest(file, *module, extension.size));
  TK_TRY(read_records(*module, &extension));
done:
  return status;
}

tk_status tk_module_load(const char *path, tk_module **module) {
  *module = NULL;
  FILE *file = fopen(path, "rbe");
  // The exit of a child that is forked meanwhile would seek back over what a buffer held.
  if (file) setvbuf(file, NULL, _IONBF, 0);
  tk_status status = file ? read_file(file, module) : tk_file_error();
  if (file) fclose(file);
  return keep_if_loaded(status, module, path);
}

void tk_module_destroy(tk_module *module) {
  if (!module || module->belongs_to_export) return;
  tk_registry_remove(module);
  tk_module_unbind_all(module);
  tk_close_file(&module->file);
  tk_module_free_allocations(module);
  tk_cpu_library_close(module->library);
  free(module);
}

void tk_module_set_device(tk_module *module, const tk_device *device) {
  module->default_device = device->id;
}

const char *tk_module_target(const tk_module *module, size_t index) {
  return index < module->target_count ? module->targets[index].image.target : NULL;
}

const tk_function *tk_module_function(const tk_module *module, size_t index) {
  return index < module->function_count ? &module->functions[index] : NULL;
}

tk_status tk_module_find(const tk_module *module, const char *name, const tk_function **function) {
  *function = NULL;
  if (module->function_count == 0) return tk_fail(TK_NOT_FOUND, "the module has no functions");
  bool is_lone = !name && module->function_count == 1;
  *function = is_lone ? &module->functions[0] : function_named(module, name ? name : "main");
  if (is_lone || *function) return TK_OK;

  tk_status status = name ? tk_fail(TK_NOT_FOUND, "no function is named '%s'", name)
                          : tk_invalid("name the function to call");
  for (size_t f = 0; f < module->function_count; f++)
    status = tk_append(status, "%s%s", f ? ", " : "; the module has ",
                       module->functions[f].signature.name);
  return status;
}
