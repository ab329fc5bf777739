// Most calls pass row-major CPU tensors of just the parameter's type, with simple extents. One pass
// accepts those at a fraction of the cost. It refuses nothing: all else goes to the full checks.
#include "runtime/call/arguments.h"
#include "runtime/call/overlap.h"
#include "runtime/device/device.h"
#include "runtime/device/tensor.h"
#include "runtime/types.h"
#include <string.h>

// A size is zero until an argument gives it a value; only positive ones are plain.
static bool accept_size(int64_t *sizes, int32_t size, int64_t value) {
  if (!sizes[size]) sizes[size] = value;
  return sizes[size] == value;
}

__attribute__((noinline)) static bool accept_scalar(int64_t *sizes, const tk_parameter *parameter,
                                                    const tk_arg *arg, int64_t *value) {
  if (arg->kind != TK_ARG_INT && arg->kind != TK_ARG_FLOAT) return false;
  tk_status status = tk_scalar_convert(arg, parameter->type, value);
  if (!status)
    return parameter->size < 0 || (*value > 0 && accept_size(sizes, parameter->size, *value));
  tk_status_free(status);
  return false;
}

// Gives the number of elements, or zero.
static int64_t accept_shape(int64_t *sizes, const tk_parameter *parameter, const DLTensor *tensor,
                            int64_t *strides) {
  const tk_dimension *dimensions = parameter->dimensions;
  const int64_t *shape = tensor->shape, *given = tensor->strides;
  int64_t packed = 1;
  for (int64_t d = parameter->rank - 1; d >= 0; d--) {
    int64_t extent = shape[d];
    int32_t size = dimensions[d].size;
    bool fits = size >= 0 ? accept_size(sizes, size, extent) : dimensions[d].extent == extent;
    strides[d] = packed;
    if (!fits || extent <= 0 || (given && given[d] != packed) ||
        __builtin_mul_overflow(packed, extent, &packed))
      return 0;
  }
  return packed;
}

static bool accept_tensor(int64_t *sizes, const tk_parameter *parameter, const tk_arg *arg,
                          tk_range *range, tk_view *view) {
  const DLTensor *tensor = arg->as.tensor;
  if (arg->kind != TK_ARG_TENSOR || !tensor || !tensor->data || !tensor->shape ||
      tensor->device.device_type != kDLCPU || tensor->ndim != parameter->rank ||
      memcmp(&tensor->dtype, &parameter->type, sizeof tensor->dtype) != 0)
    return false;
  int64_t size = accept_shape(sizes, parameter, tensor, view->strides);
  if (__builtin_mul_overflow(size, tk_type_size(parameter->type), &size)) return false;
  uint64_t start = (uintptr_t)tensor->data + tensor->byte_offset, end = start + (uint64_t)size;
  if (end <= start || tk_misalignment(parameter, start)) return false;
  view->shape = tensor->shape;
  view->buffer = (tk_buffer){.handle = tensor->data, .offset = tensor->byte_offset, .high = size};
  range->start = start;
  range->end = end;
  return true;
}

static bool accept_all(tk_arguments *checked, const tk_arg *args, size_t count) {
  const tk_signature *signature = &checked->function->signature;
  const tk_parameter *parameter = signature->parameters;
  tk_value *value = checked->values;
  tk_range *range = checked->ranges;
  int64_t *sizes = checked->sizes;
  // A call of memset would cost more than the few that there usually are.
  sizes[0] = sizes[1] = sizes[2] = sizes[3] = 0;
  for (size_t s = 4; s < signature->size_count; s++) sizes[s] = 0;
  for (const tk_arg *arg = args; arg < args + count; arg++, parameter++, value++, range++) {
    range->start = range->end = 0;
    if (!(parameter->is_tensor ? accept_tensor(sizes, parameter, arg, range, &value->view)
                               : accept_scalar(sizes, parameter, arg, &value->scalar)))
      return false;
  }
  return true;
}

// False too where there are so many pairs that sorting is quicker.
static bool are_apart(const tk_arguments *checked, size_t count) {
  const tk_function *function = checked->function;
  const tk_range *ranges = checked->ranges;
  if (function->written_count > TK_FEW_WRITTEN) return false;
  for (size_t n = 0; n < function->written_count; n++) {
    const tk_range *own = &ranges[function->written[n]];
    for (const tk_range *other = ranges; other < ranges + count; other++)
      if (own->start < other->end && other->start < own->end && other != own) return false;
  }
  return true;
}

tk_status tk_check_arguments(tk_arguments *checked, const tk_arg *args, size_t count) {
  const tk_function *function = checked->function;
  if (!function->is_plain || count != function->signature.parameter_count || tk_read_only_count ||
      !accept_all(checked, args, count))
    return tk_check_fully(checked, args, count);
  tk_status status = tk_device_find((DLDevice){kDLCPU, 0}, &checked->device);
  return status || are_apart(checked, count) ? status : tk_check_overlap(checked);
}

static bool is_plain(const tk_dimension *dimension, tk_expression expression, int64_t packed) {
  bool is_static = dimension->extent != TK_EXTENT_DYNAMIC;
  return (is_static ? expression.count == 0 : dimension->size >= 0) &&
         tk_expected_stride(dimension, packed) == packed;
}

__attribute__((cold)) bool tk_has_plain_signature(const tk_function *function) {
  for (size_t p = 0; p < function->signature.parameter_count; p++) {
    const tk_parameter *parameter = &function->signature.parameters[p];
    if (tk_is_nibble(parameter->type)) return false;
    // Of static strides, only the last is known to be packed whatever the extents.
    for (int32_t d = 0; d < parameter->rank; d++)
      if (!is_plain(&parameter->dimensions[d], function->rules[p].extents[d],
                    d + 1 == parameter->rank ? 1 : TK_STRIDE_PACKED))
        return false;
  }
  return function->first_tensor < function->signature.parameter_count;
}
