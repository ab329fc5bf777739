// Writes the elements of the parameters that have tk.constant or tk.state, equal ones once. They
// follow the records, and go from the source to the output a part at a time.
#include "base/integers.h"
#include "base/nibbles.h"
#include "capi/elements.h"
#include "compiler/module/module_writer.h"
#include "compiler/sinks.h"
#include "passes/analysis/signature.h"

enum { PAGE_ALIGNED_FROM = 64 << 10, PART = 1 << 20 };

// MLIR keeps one element of a splat, packs i1 into bits, and gives 4-bit elements a byte each.
static const tk_blob *blob_of_dense(tk_arena *arena, MlirAttribute elements) {
  MlirType type = mlirAttributeGetType(elements);
  int64_t size = tk_byte_size(type);
  if (size && mlirDenseElementsAttrIsSplat(elements)) size = tk_byte_size(tk_scalar_type(type));
  tk_blob *blob = TK_NEW(arena, tk_blob, 1);
  *blob = (tk_blob){mlirDenseElementsAttrGetRawData(elements), (uint64_t)size};
  if (size == 1 && tk_has_nibbles(type))  // it repeats, and so must fill its byte
    *blob = (tk_blob){tk_format(arena, "%c%c", blob->data[0], blob->data[0]), 2};
  if (tk_bit_width(type) != 1) return blob;
  char *bytes = TK_NEW(arena, char, size);
  for (int64_t i = 0; i < size; i++)
    bytes[i] = (char)mlirDenseElementsAttrGetBoolValue(elements, i);
  blob->data = bytes;
  return blob;
}

static tk_stored *store(tk_writer *w, MlirAttribute elements) {
  MlirType type = mlirAttributeGetType(elements);
  bool is_resource = mlirAttributeIsADenseResourceElements(elements);
  const tk_blob *blob = is_resource ? tk_blob_of(w->session, elements) : NULL;
  if (is_resource && !blob) return NULL;
  bool is_bits = blob && tk_is_bits(blob, type);
  bool is_padded = tk_has_nibbles(type) && !(blob && tk_is_nibbles(blob, type));
  const void *source = blob && !is_bits && !is_padded ? blob : elements.ptr;
  tk_stored *stored = tk_map_get(&w->stored_by_source, source);
  if (stored) return stored;
  if (!blob) blob = blob_of_dense(w->arena, elements);
  stored = TK_NEW(w->arena, tk_stored, 1);
  *stored =
      (tk_stored){blob, is_bits, is_padded, is_bits ? (uint64_t)tk_byte_size(type) : blob->size};
  if (is_padded) stored->size -= stored->size / 2;
  tk_map_put(w->arena, &w->stored_by_source, source, stored);
  TK_PUSH(w->arena, w->stored, stored);
  return stored;
}

// Functions share the state of one name and type.
static const void *identity_of(tk_writer *w, MlirOperation function, int parameter, bool is_state) {
  MlirAttribute elements = tk_initial_elements(function, parameter);
  if (!is_state) return elements.ptr;
  const char *name = tk_parameter_name(function, parameter);
  if (!name[0]) name = tk_format(w->arena, "%s %d", tk_string_of(function, "sym_name"), parameter);
  MlirAttribute parts[] = {tk_string_attr(w->session->context, name), elements};
  return mlirArrayAttrGet(w->session->context, TK_COUNT(parts), parts).ptr;
}

int tk_number_constant(tk_writer *w, MlirOperation function, int parameter) {
  bool is_state = !tk_is_fixed_parameter(function, parameter);
  const void *identity = identity_of(w, function, parameter, is_state);
  int *number = tk_map_get(&w->constant_numbers, identity);
  if (number) return *number;
  MlirValue memref = tk_argument(tk_body(function), parameter);
  int64_t size = tk_byte_size(tk_type(memref));
  if (w->constants.count == TK_MAX_CONSTANTS || size >> 48) {
    tk_error_at(mlirValueGetLocation(memref),
                "a module holds at most %d constants, each of less than 256 TiB", TK_MAX_CONSTANTS);
    return -1;
  }
  MlirAttribute elements = tk_initial_elements(function, parameter);
  if (tk_has_nibbles(mlirAttributeGetType(elements))) size -= size / 2;
  tk_written_constant constant = {{.size = (uint64_t)size, .is_state = is_state},
                                  store(w, elements)};
  if (mlirAttributeIsADenseResourceElements(elements)) {
    MlirAttribute name = mlirStringAttrGet(w->session->context, tk_bridge_resource_name(elements));
    constant.record.name = tk_write_string(w, tk_text(name));
  }
  number = TK_NEW(w->arena, int, 1);
  *number = w->constants.count;
  tk_map_put(w->arena, &w->constant_numbers, identity, number);
  TK_PUSH(w->arena, w->constants, constant);
  return *number;
}

tk_span tk_write_constants(tk_writer *w) {
  int count = w->constants.count;
  tk_constant_record *records = TK_NEW(w->arena, tk_constant_record, count);
  tk_module_extension extension = {tk_write_records(w, records, count, sizeof *records)};
  tk_span span = tk_write_records(w, &extension, sizeof extension, 1);
  uint64_t end = (uint64_t)w->bytes.count;
  TK_EACH (stored, w->stored) {
    end += -end % (stored->size < PAGE_ALIGNED_FROM ? TK_CONSTANT_ALIGNMENT : TK_CONSTANT_PAGE);
    stored->offset = end;
    end += tk_padded_size(stored->size);
  }
  TK_EACH (constant, w->constants) {
    records[constant_at] = constant.record;
    if (!constant.stored) continue;
    records[constant_at].offset = constant.stored->offset;
    records[constant_at].stored = constant.stored->size;
  }
  w->size = extension.size = end + ((uint64_t)count * sizeof(tk_constant_sum));
  memcpy(w->bytes.items + extension.constants.offset, records, (size_t)count * sizeof *records);
  memcpy(w->bytes.items + span.offset, &extension, sizeof extension);
  return span;
}

static bool read_part(tk_session *s, const tk_stored *stored, uint64_t at, size_t size,
                      char *part) {
  if (stored->is_padded) {
    tk_padded padded = {(uint8_t *)part,
                        (size_t)tk_min((int64_t)(stored->blob->size - 2 * at), 2 * (int64_t)size)};
    if (!tk_read_blob(s, stored->blob, 2 * at, padded.count, part)) return false;
    tk_pack_nibbles(padded.origin, &padded);
    return true;
  }
  if (!stored->is_bits) return tk_read_blob(s, stored->blob, at, size, part);
  if (!tk_read_blob(s, stored->blob, at / 8, (size + 7) / 8, part)) return false;
  for (size_t i = size; i-- > 0;) part[i] = (char)(((unsigned char)part[i / 8] >> (i % 8)) & 1);
  return true;
}

static bool pour_stored(tk_session *s, tk_stored *stored, char *part, tk_sink sink) {
  stored->sum = tk_constant_sum_start(stored->size);
  for (uint64_t at = 0; at < stored->size; at += PART) {
    size_t size = (size_t)tk_min((int64_t)(stored->size - at), PART), padded = tk_padded_size(size);
    if (!read_part(s, stored, at, size, part)) return false;
    memset(part + size, 0, padded - size);
    stored->sum = tk_constant_sum_add(stored->sum, part, padded);
    if (!tk_pour(sink, part, padded)) return false;
  }
  return true;
}

bool tk_pour_module(const tk_writer *w, tk_sink sink) {
  if (!tk_pour_bytes(sink, w->bytes)) return false;
  uint64_t end = (uint64_t)w->bytes.count;
  char *part =
      TK_NEW(w->arena, char, w->stored.count ? 2 * PART : 0);  // with room for padded elements
  TK_EACH (stored, w->stored) {
    if (!tk_pour_zeros(sink, stored->offset - end) || !pour_stored(w->session, stored, part, sink))
      return false;
    end = stored->offset + tk_padded_size(stored->size);
  }
  tk_constant_sum *sums = TK_NEW(w->arena, tk_constant_sum, w->constants.count);
  TK_EACH (constant, w->constants)
    if (constant.stored) sums[constant_at] = constant.stored->sum;
  return tk_pour(sink, sums, (size_t)w->constants.count * sizeof *sums);
}
