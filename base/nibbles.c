#include "base/nibbles.h"

#include "base/elements.h"

static uint8_t *element_at(const tk_padded *array, size_t index) {
  if (!array->strides) return array->origin + index;
  int64_t offset = 0;
  for (int d = array->rank - 1; d >= 0; d--) {
    offset += (int64_t)(index % (size_t)array->shape[d]) * array->strides[d];
    index /= (size_t)array->shape[d];
  }
  return array->origin + offset;
}

void tk_pack_nibbles(uint8_t *packed, const tk_padded *from) {
  for (size_t i = 0; i < from->count; i += 2) {
    unsigned high = i + 1 < from->count ? *element_at(from, i + 1) : 0;
    packed[i / 2] = (uint8_t)((*element_at(from, i) & TK_NIBBLE_MASK) | high << TK_NIBBLE_BITS);
  }
}

void tk_unpack_nibbles(const tk_padded *to, const uint8_t *packed) {
  for (size_t i = to->count; i-- > 0;)
    *element_at(to, i) = packed[i / 2] >> (i % 2 * TK_NIBBLE_BITS) & TK_NIBBLE_MASK;
}
