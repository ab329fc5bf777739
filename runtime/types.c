#include "runtime/types.h"

#include "runtime/status.h"
#include <inttypes.h>
#include <stdio.h>

const char *tk_type_name(DLDataType type, char text[TK_TYPE_NAME_SIZE]) {
  static const char families[][8] = {[kDLInt] = "i",       [kDLUInt] = "u",
                                     [kDLFloat] = "f",     [kDLOpaqueHandle] = "handle",
                                     [kDLBfloat] = "bf",   [kDLComplex] = "complex",
                                     [TK_DL_BOOL] = "bool"};
  const tk_element *element = tk_dlpack_element(type.code, type.bits);
  int length;
  if (element && type.code != kDLUInt)
    length = snprintf(text, TK_TYPE_NAME_SIZE, "%s", element->name);
  else if (type.code < TK_COUNT(families))
    length = snprintf(text, TK_TYPE_NAME_SIZE, "%s%u", families[type.code], type.bits);
  else
    length = snprintf(text, TK_TYPE_NAME_SIZE, "code%u_%u", type.code, type.bits);
  if (type.lanes != 1) snprintf(text + length, TK_TYPE_NAME_SIZE - length, "x%u", type.lanes);
  return text;
}

bool tk_type_is_known(DLDataType type) {
  return type.lanes && type.code != kDLUInt && tk_dlpack_element(type.code, type.bits);
}

enum { DOUBLE_FRACTION = 52 };

// NULL for an integer, which is the commonest and needs no search.
static const tk_element *float_element(DLDataType type) {
  const tk_element *element = type.code == kDLInt ? NULL : tk_dlpack_element(type.code, type.bits);
  return tk_element_is_float(element) ? element : NULL;
}

// Folds the bits that a double cannot hold into one that it can, so that narrowing the result
// rounds as narrowing the integer would.
static double to_double_for_narrowing(int64_t integer) {
  uint64_t magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
  if (magnitude >> (DOUBLE_FRACTION + 1) && magnitude & 0x7ff)
    magnitude = (magnitude & ~UINT64_C(0x7ff)) | 0x800;
  return integer < 0 ? -(double)magnitude : (double)magnitude;
}

static double real_of(const tk_arg *arg, DLDataType type) {
  if (arg->kind == TK_ARG_FLOAT) return arg->as.real;
  return type.bits == 64 ? (double)arg->as.integer : to_double_for_narrowing(arg->as.integer);
}

tk_status tk_scalar_convert(const tk_arg *arg, DLDataType type, int64_t *value) {
  char name[TK_TYPE_NAME_SIZE];
  const tk_element *real = float_element(type);
  if (real) {
    *value = (int64_t)tk_encode_float(real, real_of(arg, type));
    return TK_OK;
  }
  if (arg->kind == TK_ARG_FLOAT)
    return tk_invalid("expected an integer (%s), but got the float %g", tk_type_name(type, name),
                      arg->as.real);
  *value = arg->as.integer;
  if (type.bits == 64) return TK_OK;

  bool is_bool = type.code == TK_DL_BOOL;
  int64_t count = is_bool ? 2 : INT64_C(1) << type.bits, lowest = is_bool ? 0 : -count / 2;
  if (*value < lowest || *value >= count)
    return tk_invalid("expected an %s, from %" PRId64 " to %" PRId64 ", but got %" PRId64,
                      tk_type_name(type, name), lowest, count - 1, *value);
  if (*value >= lowest + count) *value -= count;
  return TK_OK;
}

tk_arg tk_scalar_argument(int64_t value, DLDataType type) {
  const tk_element *real = float_element(type);
  if (real) return tk_arg_float(tk_decode_float(real, (uint64_t)value));
  tk_arg arg = tk_arg_int(value);  // a pointer has its bits with that
  if (type.code == kDLOpaqueHandle) arg.kind = TK_ARG_POINTER;
  return arg;
}
