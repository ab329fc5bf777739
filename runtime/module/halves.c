// Device code apart from its module: joining it to a host half, and reading it back.
#include "runtime/locks.h"
#include "runtime/module/reader.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STAMP_SIZE = sizeof TK_STAMP_PREFIX + 16, MAX_CODE_SIZE = 1 << 30 };

static bool contains(const void *code, size_t size, const char *text) {
  return memmem(code, size, text, strlen(text));
}

static bool has_stamp_of(const tk_target *target, const void *code, size_t size) {
  char stamp[STAMP_SIZE];
  snprintf(stamp, sizeof stamp, TK_STAMP_PREFIX "%016" PRIx64, target->stamp);
  return contains(code, size, stamp);
}

static tk_status refuse_code(const tk_module *module, const void *code, size_t size) {
  if (!contains(code, size, TK_STAMP_PREFIX))
    return tk_malformed("it has no stamp, so it is not device code from tk-translate");
  tk_status status = TK_OK;
  for (size_t t = 0; t < module->target_count; t++) {
    const tk_target *target = &module->targets[t];
    if (target->form != TK_IMAGE_HOST_HALF) continue;
    status = status ? tk_append(status, ", ")
                    : tk_malformed("its stamp does not match: it must come from the same source, "
                                   "options and compiler as the module, and be for ");
    status = tk_append(status, "%s", target->image.target);
  }
  return status ? status : tk_invalid("the module lacks no device code");
}

// A Vulkan driver may crash on code that is cut short.
static bool is_truncated_spirv(const char *code, size_t size) {
  enum { OP_FUNCTION_END = 0x10038 };
  uint32_t first, last;
  memcpy(&first, code, sizeof first);
  memcpy(&last, code + size - sizeof last, sizeof last);
  return first == TK_SPIRV_MAGIC && (size % 4 || last != OP_FUNCTION_END);
}

static tk_status join(tk_module *module, const char *code, size_t size) {
  for (size_t t = 0; t < module->target_count; t++) {
    tk_target *target = &module->targets[t];
    if (target->form != TK_IMAGE_HOST_HALF || !has_stamp_of(target, code, size)) continue;
    if (is_truncated_spirv(code, size)) return tk_malformed("it is truncated");
    char *copy = tk_module_alloc(module, size + 1, 1);
    if (!copy) return tk_out_of_memory();
    target->image.code = memcpy(copy, code, size);
    target->image.code_size = size + (strlen(copy) == size);  // text ends in a NUL
    target->form = TK_IMAGE_READY;
    return TK_OK;
  }
  return refuse_code(module, code, size);
}

static tk_status import(tk_module *module, const void *code, size_t size) {
  tk_lock(TK_LOCK_IMAGES);
  tk_status status = join(module, code, size);
  tk_unlock(TK_LOCK_IMAGES);
  return status;
}

tk_status tk_module_import_bytes(tk_module *module, const void *bytes, size_t size) {
  tk_status status = bytes ? import(module, bytes, size) : tk_invalid("its address is NULL");
  return tk_annotate(status, "importing device code");
}

static tk_status read_code(FILE *file, TK_GIVE char **code, size_t *size) {
  for (size_t capacity = 1 << 16; capacity <= MAX_CODE_SIZE; capacity *= 4) {
    char *grown = realloc(*code, capacity);
    if (!grown) return tk_out_of_memory();
    *code = grown;
    *size += fread(grown + *size, 1, capacity - *size, file);
    if (ferror(file)) return tk_file_error();
    if (*size < capacity) return TK_OK;
  }
  return tk_malformed("it holds 1 GiB or more");
}

tk_status tk_module_import(tk_module *module, const char *path) {
  char *code = NULL;
  size_t size = 0;
  FILE *file = fopen(path, "rbe");
  tk_status status = file ? read_code(file, &code, &size) : tk_file_error();
  if (file) fclose(file);
  if (!status) status = import(module, code, size);
  free(code);
  return tk_annotate(status, "importing %s", path);
}

static tk_status find_source(const tk_target *target, const char **text, size_t *length) {
  const tk_image *image = &target->image;
  if (target->form == TK_IMAGE_HOST_HALF) return tk_lacks_code(target);
  if (target->form == TK_IMAGE_LAZY) return tk_fail(TK_UNAVAILABLE, "a lazy module has no source");
  if (image->code_size == 0)
    return tk_fail(TK_UNAVAILABLE, "there are no kernels for %s", image->target);
  if (!tk_is_text(image))
    return tk_fail(TK_UNAVAILABLE, "the code for %s is binary (%zu bytes), and has no source",
                   image->target, image->code_size);
  *text = image->code;
  const char *lowering = strstr(*text, TK_LOWERING_MARK);
  *length = lowering ? (size_t)(lowering - *text) : image->code_size - 1;
  return TK_OK;
}

tk_status tk_module_source(const tk_module *module, size_t index, const char **text,
                           size_t *length) {
  *text = "";
  *length = 0;
  if (index >= module->target_count)
    return tk_fail(TK_NOT_FOUND, "the module has no target %zu", index);
  return find_source(&module->targets[index], text, length);
}

tk_image_form tk_module_form(const tk_module *module, size_t index) {
  return index < module->target_count ? module->targets[index].form : TK_IMAGE_READY;
}
