// Between the two ways to hold 4-bit elements: packed two to a byte, and padded to a byte each.
#ifndef TK_BASE_NIBBLES_H
#define TK_BASE_NIBBLES_H

#include <stddef.h>
#include <stdint.h>

// A padded array of `count` elements. Strides count bytes, and are NULL if it is row-major.
typedef struct {
  uint8_t *origin;
  size_t count;
  int rank;
  const int64_t *shape, *strides;
} tk_padded;

// `packed` is row-major. These two may work in place, on a padded array that is row-major too.
void tk_pack_nibbles(uint8_t *packed, const tk_padded *from);
void tk_unpack_nibbles(const tk_padded *to, const uint8_t *packed);

#endif
