// Element types, and scalar arguments as registers hold them.
#ifndef TK_RUNTIME_TYPES_H
#define TK_RUNTIME_TYPES_H

#include "base/elements.h"

#include <tk/runtime.h>

static inline bool tk_is_nibble(DLDataType type) { return type.bits == TK_NIBBLE_BITS; }

// In bytes, or for a 4-bit type in halves of bytes.
static inline int64_t tk_type_size(DLDataType type) {
  return (int64_t)((type.bits + 7U) / 8U) * type.lanes;
}

// Compares all but the lanes. Integers are signless.
static inline bool tk_same_scalar(DLDataType a, DLDataType b) {
  return a.bits == b.bits && (a.code == b.code || (a.code <= kDLUInt && b.code <= kDLUInt));
}

static inline DLDataType tk_type_of(const tk_value_record *value) {
  return (DLDataType){value->type_code, value->type_bits, value->type_lanes};
}

// Whether a signature may hold this type.
bool tk_type_is_known(DLDataType type);

// Gives a TK_ARG_INT or TK_ARG_FLOAT argument the type of its parameter.
tk_status tk_scalar_convert(const tk_arg *arg, DLDataType type, int64_t *value);
// The other way: a register's scalar or pointer, as an argument.
tk_arg tk_scalar_argument(int64_t value, DLDataType type);

#endif
