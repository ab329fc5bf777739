// Row-major arrays of scalars in host memory. Vector elements are a trailing extent. A 4-bit
// element has a byte to itself, which an integer fills with its sign.
#ifndef TK_RUN_ARRAY_H
#define TK_RUN_ARRAY_H

#include "base/elements.h"
#include "tools/common/status.h"

enum {
  ARRAY_MAX_RANK = TK_MAX_RANK + 1,
  ARRAY_TEXT_SIZE = (24 * ARRAY_MAX_RANK) + TK_TYPE_NAME_SIZE,
};

typedef struct {
  DLDataType type;
  int32_t rank;
  int64_t shape[ARRAY_MAX_RANK];
  size_t count;
  void *data;
} array;

static inline const tk_element *type_element(DLDataType type) {
  return tk_dlpack_element(type.code, type.bits);
}
static inline bool type_is_float(DLDataType type) {
  return tk_element_is_float(type_element(type));
}
static inline bool type_is_nibble(DLDataType type) { return type.bits == TK_NIBBLE_BITS; }
static inline size_t type_item_size(DLDataType type) { return (type.bits + 7U) / 8U; }

// The nearest value that a float type holds.
double type_round(DLDataType type, double value);

static inline size_t array_item_size(const array *a) { return type_item_size(a->type); }
static inline size_t array_bytes(const array *a) { return a->count * array_item_size(a); }

// Each starts from the type, rank and shape. The first sets `count`, and the second `data` too.
tk_status array_count(array *a);
tk_status array_allocate(array *a);
tk_status array_allocate_like(array *a, const array *model);
void array_free(array *a);

// An element's bits, zero-extended.
uint64_t array_bits(const array *a, size_t index);
void array_set_bits(array *a, size_t index, uint64_t bits);
// Reads any type; writes a float type.
double array_real(const array *a, size_t index);
void array_set_real(array *a, size_t index, double value);

// For 4-bit elements: between a byte for each, and two to a byte at the start of the same memory.
void array_pack(array *a);
void array_unpack(array *a);

// Copy from and to memory that has other strides, counted in elements from `origin`.
void array_gather(array *to, const void *origin, const int64_t *strides);
void array_scatter(const array *from, void *origin, const int64_t *strides);

// These write "f32[2, 3]", "[1, 2]" and "0.25", and return `text`.
const char *array_type_text(const array *a, char text[ARRAY_TEXT_SIZE]);
const char *array_index_text(const array *a, size_t index, char text[ARRAY_TEXT_SIZE]);
const char *array_element_text(const array *a, size_t index, char text[ARRAY_TEXT_SIZE]);

#endif
