#include "compiler/blobs.h"

#include "capi/elements.h"
#include "compiler/sinks.h"
#include "passes/analysis/signature.h"
#include "passes/pass.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void tk_release_source(const tk_session *s, const char *data, size_t size) {
  enum { FAULT_AROUND = 2 << 20 };  // the most that the kernel maps along with a page
  uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), low = (uintptr_t)s->source.data;
  uintptr_t start = (uintptr_t)data - low, end = start + size + FAULT_AROUND;
  if (!s->source.is_mapped || start >= s->source.size) return;
  if (end > s->source.size) end = s->source.size;
  start = start > FAULT_AROUND ? start - FAULT_AROUND : 0;
  start += -(low + start) % page;
  end -= end < page ? end : (low + end) % page;
  if (start < end) madvise((char *)s->source.data + start, end - start, MADV_DONTNEED);
}

static const void *key_of(const tk_session *s, MlirStringRef name) {
  return mlirStringAttrGet(s->context, name).ptr;
}

tk_blob *tk_add_blob(tk_session *s, MlirStringRef name, tk_blob blob) {
  tk_blob *added = TK_NEW(&s->arena, tk_blob, 1);
  *added = blob;
  tk_map_put(&s->arena, &s->blobs, key_of(s, name), added);
  return added;
}

static tk_blob *find_blob(tk_session *s, MlirAttribute resource) {
  MlirStringRef name = tk_bridge_resource_name(resource), data = tk_bridge_resource_data(resource);
  tk_blob *blob = tk_map_get(&s->blobs, key_of(s, name));
  return blob || !data.length ? blob : tk_add_blob(s, name, (tk_blob){data.data, data.length});
}

const tk_blob *tk_blob_of(tk_session *s, MlirAttribute resource) {
  const tk_blob *blob = find_blob(s, resource);
  return blob && blob->first ? blob->first : blob;
}

// --- Equal blobs ---------------------------------------------------------------------------------

// Different weights part in their first bytes, so only equal ones are read through.
static int compare_blobs(const void *left, const void *right, void *session) {
  enum { PART = 4 << 20 };
  const tk_blob *a = *(tk_blob *const *)left, *b = *(tk_blob *const *)right;
  if (a->size != b->size) return a->size < b->size ? -1 : 1;
  int order = (a->is_hex + a->packs_bits) - (b->is_hex + b->packs_bits);
  uint64_t length = a->data == b->data ? 0 : a->size << a->is_hex;
  for (uint64_t at = 0; !order && at < length; at += PART) {
    size_t size = length - at < PART ? length - at : PART;
    order = memcmp(a->data + at, b->data + at, size);
    tk_release_source(session, a->data + at, size);
    tk_release_source(session, b->data + at, size);
  }
  return order;
}

static const char *attribute_with_resource(MlirOperation op) {
  const char *name = tk_is(op, "memref.global") ? "initial_value" : "value";
  return tk_has(op, name) && mlirAttributeIsADenseResourceElements(tk_attribute(op, name)) ? name
                                                                                           : NULL;
}

void tk_adopt_blobs(tk_session *s, MlirOperation module) {
  tk_ops ops = tk_collect(&s->arena, module, NULL), users = {0};
  TK_LIST(tk_blob *) blobs = {0};
  TK_EACH (op, ops) {
    const char *name = attribute_with_resource(op);
    tk_blob *blob = name ? find_blob(s, tk_attribute(op, name)) : NULL;
    if (!blob) continue;
    TK_PUSH(&s->arena, users, op);
    TK_PUSH(&s->arena, blobs, blob);
  }
  if (!blobs.count) return;
  qsort_r((void *)blobs.items, (size_t)blobs.count, sizeof *blobs.items, compare_blobs, s);
  TK_EACH (blob, blobs) {
    tk_blob *const *at = &blobs.items[blob_at];
    blob->first = blob_at && !compare_blobs(at - 1, at, s) ? at[-1]->first : blob;
  }
  tk_map chosen = {0};  // from the first of equal blobs to the resource that stands for them all
  TK_EACH (op, users) {
    const char *name = attribute_with_resource(op);
    MlirAttribute own = tk_attribute(op, name), other = {tk_map_get(&chosen, tk_blob_of(s, own))};
    if (other.ptr)
      tk_set(op, name, tk_bridge_resource_as(other, mlirAttributeGetType(own)));
    else
      tk_map_put(&s->arena, &chosen, tk_blob_of(s, own), own.ptr);
  }
}

// --- Their contents ------------------------------------------------------------------------------

bool tk_is_bits(const tk_blob *blob, MlirType type) {
  return blob->packs_bits && tk_bit_width(type) == 1;
}

bool tk_is_nibbles(const tk_blob *blob, MlirType type) {
  return tk_has_nibbles(type) && blob->size == ((uint64_t)tk_byte_size(type) + 1) / 2;
}

static bool check_blob(tk_session *s, MlirLocation at, MlirAttribute resource) {
  const tk_blob *blob = tk_blob_of(s, resource);
  MlirType type = mlirAttributeGetType(resource);
  if (!blob)
    return s->is_finishing ||
           tk_error_at(at, "cannot import this constant: its elements are neither dense nor a "
                           "resource that the file holds");
  uint64_t size = (uint64_t)tk_byte_size(type);
  if (tk_is_bits(blob, type)) size = (size + 7) / 8;
  return blob->size == size || tk_is_nibbles(blob, type) ||
         tk_error_at(at, "%s takes %" PRIu64 " bytes, but the file gives this constant %" PRIu64,
                     tk_spell(type).text, size, blob->size);
}

bool tk_check_blobs(tk_session *s, MlirOperation module) {
  TK_EACH_OP (function, tk_body(module)) {
    if (!tk_is_public(function)) continue;
    for (int p = tk_passed_count(function); p < tk_argument_count(tk_body(function)); p++) {
      MlirAttribute elements = tk_initial_elements(function, p);
      if (mlirAttributeIsADenseResourceElements(elements) &&
          !check_blob(s, mlirValueGetLocation(tk_argument(tk_body(function), p)), elements))
        return false;
    }
  }
  return true;
}

typedef uint8_t digits __attribute__((vector_size(16)));
typedef uint16_t pairs __attribute__((vector_size(16)));
typedef uint8_t decoded __attribute__((vector_size(8)));

// Clears the lanes of `valid` that are no digits.
static inline decoded decode_vector(digits text, digits *valid) {
  digits is_number = (digits)((digits)(text - '0') < 10);
  digits is_letter = (digits)((digits)((text | 0x20) - 'a') < 6);
  *valid &= is_number | is_letter;
  pairs values = (pairs)((text & 15) + (is_letter & 9));
  return __builtin_convertvector((values << 4) | (values >> 8), decoded);
}

static bool decode(const char *text, size_t size, char *to) {
  digits valid = ~(digits){0}, part;
  size_t at = 0;
  for (; at + sizeof(decoded) <= size; at += sizeof(decoded)) {
    memcpy(&part, text + (2 * at), sizeof part);
    decoded bytes = decode_vector(part, &valid);
    memcpy(to + at, &bytes, sizeof bytes);
  }
  part = (digits){0} + '0';
  memcpy(&part, text + (2 * at), 2 * (size - at));
  decoded rest = decode_vector(part, &valid);
  memcpy(to + at, &rest, size - at);
  return !memchr(&valid, 0, sizeof valid);
}

bool tk_read_blob(tk_session *s, const tk_blob *blob, uint64_t first, size_t size, char *to) {
  const char *from = blob->data + (first << blob->is_hex);
  bool is_valid = !blob->is_hex || decode(from, size, to);
  if (!blob->is_hex) memcpy(to, from, size);
  tk_release_source(s, from, size << blob->is_hex);
  return is_valid || tk_error_at(mlirLocationFileLineColGet(s->context, tk_ref(s->name), blob->line,
                                                            blob->column),
                                 "this constant holds a character that is no hexadecimal digit");
}

static bool pour_as_comment(tk_session *s, MlirAttribute resource, tk_sink sink) {
  enum { LINE_BYTES = 1024 };
  const tk_blob *blob = tk_blob_of(s, resource);
  MlirStringRef name = tk_bridge_resource_name(resource);
  char *title = tk_format(&s->arena, "%.*s", (int)name.length, name.data);
  for (char *c = title; *c; c++)
    if (!isprint((unsigned char)*c)) *c = '_';
  title = tk_format(&s->arena, "\n// dense_resource<%s>, %s:\n", title,
                    tk_is_bits(blob, mlirAttributeGetType(resource)) ? "a bit for each element"
                                                                     : "its bytes");
  bool ok = tk_pour(sink, title, strlen(title));
  for (uint64_t at = 0; ok && at < blob->size; at += LINE_BYTES) {
    char bytes[LINE_BYTES], line[(2 * LINE_BYTES) + 4] = "// ", *end = line + 3;
    size_t size = blob->size - at < LINE_BYTES ? blob->size - at : LINE_BYTES;
    if (!tk_read_blob(s, blob, at, size, bytes)) return false;
    for (size_t n = 0; n < 2 * size; n++)
      *end++ = "0123456789ABCDEF"[(unsigned char)bytes[n / 2] >> (n % 2 ? 0 : 4) & 15];
    *end++ = '\n';
    ok = tk_pour(sink, line, (size_t)(end - line));
  }
  return ok;
}

bool tk_pour_blobs_as_comments(tk_session *s, MlirOperation module, tk_sink sink) {
  TK_EACH_OP (function, tk_body(module)) {
    if (!tk_is_public(function)) continue;
    for (int p = tk_passed_count(function); p < tk_argument_count(tk_body(function)); p++) {
      MlirAttribute elements = tk_initial_elements(function, p);
      if (mlirAttributeIsADenseResourceElements(elements) && !pour_as_comment(s, elements, sink))
        return false;
    }
  }
  return true;
}
