// The arguments of one call, checked against the function's signature.
#ifndef TK_RUNTIME_CALL_ARGUMENTS_H
#define TK_RUNTIME_CALL_ARGUMENTS_H

#include "runtime/module/module.h"
#include "runtime/status.h"

typedef struct {
  tk_buffer buffer;
  const int64_t *shape;
  // In the parameter's elements. A stride that DLPack says to ignore is the one that was expected.
  int64_t strides[TK_MAX_RANK];
} tk_view;

typedef struct {
  const tk_function *function;
  tk_device *device;
  union {
    int64_t scalar;  // as in a register
    tk_view view;
  } values[TK_MAX_PARAMETERS];
} tk_arguments;

tk_status tk_check_arguments(const tk_function *function, const tk_arg *args, size_t count,
                             tk_arguments *checked);

// The same, with no shortcut for the commonest calls. `checked` has its function.
tk_status tk_check_fully(tk_arguments *checked, const tk_arg *args, size_t count);
// Whether the shortcut can serve it: it has tensors, and each extent is a number or a lone size.
bool tk_has_plain_signature(const tk_function *function);

static inline int64_t tk_expected_stride(const tk_dimension *dimension, int64_t packed) {
  bool is_static = dimension->stride != TK_STRIDE_ANY && dimension->stride != TK_STRIDE_PACKED;
  return is_static ? dimension->stride : packed;
}

// Widens the buffer by the distance from the first element of a dimension to its last. False if
// that overflows.
bool tk_cover(tk_buffer *buffer, int64_t extent, int64_t stride, int64_t element_size);

// Checks the strides and address of a tensor whose type, rank and extents fit the parameter.
tk_status tk_check_view(const tk_parameter *parameter, const DLTensor *tensor,
                        const tk_driver *driver, tk_view *view);

// Puts "argument 1 (B)" before a failure's message, or after it.
TK_FAILS tk_status tk_blame_argument(TK_TAKE tk_status status, const tk_function *function,
                                     size_t index);
TK_FAILS tk_status tk_append_argument(TK_TAKE tk_status status, const tk_function *function,
                                      size_t index);

#endif
