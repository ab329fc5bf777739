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
  struct tk_temporary *copy;     // that stands in for misaligned data; set only where some is
  int64_t extents[TK_MAX_RANK];  // the shape, if the tensor counts 4-bit elements in pairs
} tk_view;

typedef union {
  int64_t scalar;  // as in a register
  tk_view view;
} tk_value;

// The bytes that a tensor covers, for the overlap checks.
typedef struct tk_range {
  uint64_t start, end;
  const void *handle;  // NULL where handles are addresses
  size_t parameter;
  struct tk_range *next;
} tk_range;

typedef struct tk_arguments {
  const tk_function *function;
  tk_value *values;  // these two have room for each parameter
  tk_range *ranges;
  int64_t *sizes;         // for each size, and at least 4
  const bool *is_absent;  // for each parameter: bound, and with no data left. May be NULL
  const struct tk_kept *kept[TK_SETUP_LEVELS];
  tk_device *device;
  size_t device_giver;  // the tensor that decided it
  bool has_misaligned, has_managed;
} tk_arguments;

// `checked` has all that comes before its `device`.
tk_status tk_check_arguments(tk_arguments *checked, const tk_arg *args, size_t count);

// The same, with no shortcut for the commonest calls.
tk_status tk_check_fully(tk_arguments *checked, const tk_arg *args, size_t count);
// All that can be said of one argument without the others. Unless there is a device, its tensor
// decides that.
tk_status tk_check_one(tk_arguments *checked, const tk_arg *arg, size_t index);
TK_FAILS tk_status tk_wrong_count(const tk_function *function, size_t count);
// Whether the shortcut can serve it: it has tensors, and each extent is a number or a lone size.
bool tk_has_plain_signature(const tk_function *function);

// Whether the tensor gives a parameter's 4-bit scalars in pairs along its last axis, as PyTorch
// does.
static inline bool tk_comes_in_pairs(const tk_parameter *parameter, const DLTensor *tensor) {
  return tensor->dtype.lanes == 2 && tensor->dtype.bits == 4 && parameter->type.lanes == 1 &&
         parameter->rank > 0;
}

// In the parameter's elements.
int64_t tk_given_extent(const tk_parameter *parameter, const DLTensor *tensor, int32_t d);

static inline int64_t tk_expected_stride(const tk_dimension *dimension, int64_t packed) {
  bool is_static = dimension->stride != TK_STRIDE_ANY && dimension->stride != TK_STRIDE_PACKED;
  return is_static ? dimension->stride : packed;
}

// Widens the buffer by the distance from the first element of a dimension to its last. False if
// that overflows.
bool tk_cover(tk_buffer *buffer, int64_t extent, int64_t stride, int64_t element_size);

static inline unsigned tk_misalignment(const tk_parameter *parameter, uint64_t position) {
  return position & ((parameter->type.bits - 1U) / 8U);
}

// Checks the strides and address of a tensor whose type, rank and extents fit the parameter. One
// that is not written may be misaligned.
tk_status tk_check_view(const tk_parameter *parameter, const DLTensor *tensor,
                        const tk_driver *driver, tk_view *view);

// For a row-major tensor whose data is gone.
void tk_describe_absent(const tk_parameter *parameter, const DLTensor *tensor, tk_view *view);

// Puts "argument 1 (B)" before a failure's message, or after it.
TK_FAILS tk_status tk_blame_argument(TK_TAKE tk_status status, const tk_function *function,
                                     size_t index);
TK_FAILS tk_status tk_append_argument(TK_TAKE tk_status status, const tk_function *function,
                                      size_t index);

#endif
