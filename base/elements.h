// The table of element types. The compiler, the runtime, the tools and the Python package all read
// it, so it needs nothing but the C library.
#ifndef TK_BASE_ELEMENTS_H
#define TK_BASE_ELEMENTS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
  TK_ELEMENT_I1,
  TK_ELEMENT_I4,
  TK_ELEMENT_I8,
  TK_ELEMENT_I16,
  TK_ELEMENT_I32,
  TK_ELEMENT_I64,
  TK_ELEMENT_F4E2M1,
  TK_ELEMENT_F8E4M3,
  TK_ELEMENT_F8E5M2,
  TK_ELEMENT_F8E8M0,
  TK_ELEMENT_F16,
  TK_ELEMENT_BF16,
  TK_ELEMENT_F32,
  TK_ELEMENT_F64,
  TK_ELEMENT_COUNT
} tk_element_id;

typedef enum {
  TK_KIND_BOOL,
  TK_KIND_INTEGER,
  TK_KIND_IEEE,    // the highest exponent is for inf and NaN
  TK_KIND_NO_INF,  // a magnitude of all ones is NaN, and so is what overflows
  TK_KIND_FINITE,  // neither inf nor NaN: what overflows is the greatest number
  TK_KIND_POWER,   // powers of two: no sign, no zero and no denormals, and all ones is NaN
} tk_element_kind;

typedef struct {
  char name[10];   // as MLIR spells it
  uint8_t kind;    // tk_element_kind
  uint8_t code;    // DLPack's
  uint8_t bits;    // in memory, so 8 for i1
  uint8_t widens;  // tk_element_id: what computes for it, where the hardware cannot
  uint8_t exponent_bits, fraction_bits;
} tk_element;

extern const tk_element tk_elements[TK_ELEMENT_COUNT];

// By DLPack's code and bits, with unsigned integers as signed ones. NULL if tk has no such type.
const tk_element *tk_dlpack_element(int code, int bits);

// These take NULL too.
static inline bool tk_element_is(const tk_element *e, tk_element_id id) {
  return e == &tk_elements[id];
}
static inline bool tk_element_is_float(const tk_element *e) { return e && e->kind >= TK_KIND_IEEE; }

// Two elements of 4 bits share a byte, with the first in its low half.
enum { TK_NIBBLE_BITS = 4, TK_NIBBLE_MASK = 15 };

static inline int tk_element_bias(const tk_element *e) { return (1 << (e->exponent_bits - 1)) - 1; }

// The magnitude that stands for whatever is too large: inf, NaN, or the greatest number.
static inline uint64_t tk_overflow_bits(const tk_element *e) {
  uint64_t ones = (UINT64_C(1) << (e->exponent_bits + e->fraction_bits)) - 1;
  return e->kind == TK_KIND_IEEE ? ones >> e->fraction_bits << e->fraction_bits : ones;
}

// The magnitude that a NaN becomes.
static inline uint64_t tk_nan_bits(const tk_element *e) {
  return tk_overflow_bits(e) | UINT64_C(1) << e->fraction_bits >> 1;
}

// Between a float type's bits and a double. They work in integers, so the rounding is to nearest
// even and denormals are kept, whatever mode the caller has put the CPU in.
uint64_t tk_encode_float(const tk_element *e, double value);
double tk_decode_float(const tk_element *e, uint64_t bits);

#endif
