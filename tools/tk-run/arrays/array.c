#include "tools/tk-run/arrays/array.h"

#include "base/nibbles.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// --- Storage -------------------------------------------------------------------------------------

tk_status array_count(array *a) {
  // Zero extents are left out of the test, so that strides cannot overflow either.
  int64_t bytes = (int64_t)array_item_size(a);
  a->count = 1;
  for (int d = 0; d < a->rank; d++) {
    char text[ARRAY_TEXT_SIZE];
    if (a->shape[d] > 0 && __builtin_mul_overflow(bytes, a->shape[d], &bytes))
      return REFUSE("%s is too large to address", array_type_text(a, text));
    a->count *= (size_t)a->shape[d];
  }
  return TK_OK;
}

tk_status array_allocate(array *a) {
  TRY(array_count(a));
  a->data = calloc(a->count ? a->count : 1, array_item_size(a));
  return a->data ? TK_OK : out_of_memory(array_bytes(a));
}

tk_status array_allocate_like(array *a, const array *model) {
  *a = *model;
  a->data = NULL;
  return array_allocate(a);
}

void array_free(array *a) {
  free(a->data);
  a->data = NULL;
}

// --- Elements ------------------------------------------------------------------------------------

double type_round(DLDataType type, double value) {
  if (type.bits == 32) return (float)value;
  return tk_decode_float(type_element(type), tk_encode_float(type_element(type), value));
}

uint64_t array_bits(const array *a, size_t index) {
  switch (a->type.bits) {
  case 4: return ((const uint8_t *)a->data)[index] & TK_NIBBLE_MASK;
  case 8: return ((const uint8_t *)a->data)[index];
  case 16: return ((const uint16_t *)a->data)[index];
  case 32: return ((const uint32_t *)a->data)[index];
  default: return ((const uint64_t *)a->data)[index];
  }
}

void array_set_bits(array *a, size_t index, uint64_t bits) {
  switch (a->type.bits) {
  case 4:
    bits &= TK_NIBBLE_MASK;
    ((uint8_t *)a->data)[index] = (uint8_t)(a->type.code == kDLInt ? (bits ^ 8) - 8 : bits);
    break;
  case 8: ((uint8_t *)a->data)[index] = (uint8_t)bits; break;
  case 16: ((uint16_t *)a->data)[index] = (uint16_t)bits; break;
  case 32: ((uint32_t *)a->data)[index] = (uint32_t)bits; break;
  default: ((uint64_t *)a->data)[index] = bits;
  }
}

static int64_t signed_element(const array *a, size_t index) {
  uint64_t sign = UINT64_C(1) << (a->type.bits - 1);
  return (int64_t)((array_bits(a, index) ^ sign) - sign);
}

double array_real(const array *a, size_t index) {
  if (a->type.code == kDLInt) return (double)signed_element(a, index);
  if (!type_is_float(a->type)) return (double)array_bits(a, index);
  if (a->type.bits == 64) return ((const double *)a->data)[index];
  if (a->type.bits == 32) return ((const float *)a->data)[index];
  return tk_decode_float(type_element(a->type), array_bits(a, index));
}

void array_set_real(array *a, size_t index, double value) {
  if (a->type.bits == 64)
    ((double *)a->data)[index] = value;
  else if (a->type.bits == 32)
    ((float *)a->data)[index] = (float)value;
  else
    array_set_bits(a, index, tk_encode_float(type_element(a->type), value));
}

void array_pack(array *a) { tk_pack_nibbles(a->data, &(tk_padded){a->data, a->count}); }

void array_unpack(array *a) {
  tk_unpack_nibbles(&(tk_padded){a->data, a->count}, a->data);
  for (size_t i = 0; i < a->count; i++) array_set_bits(a, i, array_bits(a, i));
}

// --- Strides -------------------------------------------------------------------------------------

static int64_t strided_offset(const array *a, size_t index, const int64_t *strides) {
  int64_t offset = 0, rest = (int64_t)index;
  for (int d = a->rank - 1; d >= 0; d--) {
    offset += rest % a->shape[d] * strides[d];
    rest /= a->shape[d];
  }
  return offset * (int64_t)array_item_size(a);
}

void array_gather(array *to, const void *origin, const int64_t *strides) {
  size_t size = array_item_size(to);
  for (size_t i = 0; i < to->count; i++)
    memcpy((char *)to->data + (i * size), (const char *)origin + strided_offset(to, i, strides),
           size);
}

void array_scatter(const array *from, void *origin, const int64_t *strides) {
  size_t size = array_item_size(from);
  for (size_t i = 0; i < from->count; i++)
    memcpy((char *)origin + strided_offset(from, i, strides), (char *)from->data + (i * size),
           size);
}

// --- Text ----------------------------------------------------------------------------------------

static const char *list_text(const char *prefix, const int64_t *values, int count, char *text) {
  int length = sprintf(text, "%s[", prefix);
  for (int i = 0; i < count; i++)
    length += sprintf(text + length, "%s%" PRId64, i ? ", " : "", values[i]);
  sprintf(text + length, "]");
  return text;
}

const char *array_type_text(const array *a, char text[ARRAY_TEXT_SIZE]) {
  char name[TK_TYPE_NAME_SIZE];
  return list_text(tk_type_name(a->type, name), a->shape, a->rank, text);
}

const char *array_index_text(const array *a, size_t index, char text[ARRAY_TEXT_SIZE]) {
  int64_t indices[ARRAY_MAX_RANK] = {0}, rest = (int64_t)index;
  for (int d = a->rank; d > 0; d--) {
    indices[d - 1] = rest % a->shape[d - 1];
    rest /= a->shape[d - 1];
  }
  return list_text("", indices, a->rank, text);
}

// With the fewest digits, from six up, that tell the value from its neighbours.
static void real_text(DLDataType type, double value, char *text) {
  for (int digits = 6; digits <= 17; digits++) {
    sprintf(text, "%.*g", digits, isnan(value) ? NAN : value);
    if (isnan(value) || type_round(type, strtod(text, NULL)) == value) return;
  }
}

const char *array_element_text(const array *a, size_t index, char text[ARRAY_TEXT_SIZE]) {
  if (type_is_float(a->type))
    real_text(a->type, array_real(a, index), text);
  else if (a->type.code == kDLInt)
    sprintf(text, "%" PRId64, signed_element(a, index));
  else
    sprintf(text, "%" PRIu64, array_bits(a, index));
  return text;
}
