// Checks where a tensor's elements lie: its strides, the bytes that they cover, and its address.
#include "runtime/call/arguments.h"
#include "runtime/call/overlap.h"
#include "runtime/types.h"
#include <inttypes.h>

static tk_status too_large(void) { return tk_invalid("its size in bytes overflows 64 bits"); }

static bool is_empty(const DLTensor *tensor) {
  for (int32_t d = 0; d < tensor->ndim; d++)
    if (tensor->shape[d] == 0) return true;
  return false;
}

// One that overflows is the greatest, which no buffer has room for.
static int64_t doubled(int64_t count) {
  return __builtin_mul_overflow(count, 2, &count) ? INT64_MAX : count;
}

int64_t tk_given_extent(const tk_parameter *parameter, const DLTensor *tensor, int32_t d) {
  bool is_paired = d == parameter->rank - 1 && tk_comes_in_pairs(parameter, tensor);
  return is_paired ? doubled(tensor->shape[d]) : tensor->shape[d];
}

static void read_shape(const tk_parameter *parameter, const DLTensor *tensor, tk_view *view) {
  view->shape = tensor->shape;
  if (!tk_comes_in_pairs(parameter, tensor)) return;
  for (int32_t d = 0; d < parameter->rank; d++)
    view->extents[d] = tk_given_extent(parameter, tensor, d);
  view->shape = view->extents;
}

void tk_describe_absent(const tk_parameter *parameter, const DLTensor *tensor, tk_view *view) {
  read_shape(parameter, tensor, view);
  view->buffer = (tk_buffer){0};
  uint64_t packed = 1;
  for (int32_t d = parameter->rank; d-- > 0;) {
    view->strides[d] = tk_expected_stride(&parameter->dimensions[d], (int64_t)packed);
    packed *= (uint64_t)view->shape[d];
  }
}

// Gives the stride of a dimension that has several elements, in the parameter's elements.
static tk_status read_stride(const tk_parameter *parameter, const DLTensor *tensor, int32_t d,
                             int64_t packed, int64_t *stride) {
  const tk_dimension *dimension = &parameter->dimensions[d];
  bool counts_lanes = tensor->strides && tensor->ndim > parameter->rank;
  *stride = tensor->strides ? tensor->strides[d] : packed;
  if (tensor->strides && tk_comes_in_pairs(parameter, tensor)) {
    bool is_last = d == parameter->rank - 1;
    if (is_last && *stride != 1 && tensor->shape[d] > 1)
      return tk_invalid("expected stride %d, between pairs, to be 1, but got %" PRId64, d, *stride);
    *stride = is_last ? 1 : doubled(*stride);
  }
  if (counts_lanes) {
    if (*stride % parameter->type.lanes)
      return tk_invalid("expected stride %d to be a multiple of the %u lanes, but got %" PRId64, d,
                        parameter->type.lanes, *stride);
    *stride /= parameter->type.lanes;
  }
  int64_t expected = tk_expected_stride(dimension, packed);
  if (*stride == expected || dimension->stride == TK_STRIDE_ANY) return TK_OK;
  return tk_invalid("expected stride %d to be %" PRId64 "%s%s, but got %" PRId64, d, expected,
                    dimension->stride == TK_STRIDE_PACKED ? " (row-major)" : "",
                    counts_lanes ? ", counting vectors" : "", *stride);
}

bool tk_cover(tk_buffer *buffer, int64_t extent, int64_t stride, int64_t element_size) {
  int64_t reach, size;
  int64_t *end = stride < 0 ? &buffer->low : &buffer->high;
  return !__builtin_mul_overflow(extent - 1, stride, &reach) &&
         !__builtin_mul_overflow(reach, element_size, &reach) &&
         !__builtin_add_overflow(*end, reach, end) &&
         !__builtin_sub_overflow(buffer->high, buffer->low, &size);
}

static tk_status check_strides(const tk_parameter *parameter, const DLTensor *tensor,
                               tk_view *view) {
  int32_t rank = parameter->rank;
  if (tensor->strides && tensor->ndim > rank && tensor->strides[rank] != 1)
    return tk_invalid("expected stride %d, between lanes, to be 1, but got %" PRId64, rank,
                      tensor->strides[rank]);
  int64_t element_size = tk_type_size(parameter->type), packed = 1;
  bool is_packed = true;
  view->buffer.high = element_size;
  for (int32_t d = rank; d-- > 0;) {
    int64_t extent = view->shape[d], *stride = &view->strides[d];
    if (extent == 1) {
      *stride = tk_expected_stride(&parameter->dimensions[d], packed);
      continue;
    }
    tk_status status = read_stride(parameter, tensor, d, packed, stride);
    if (status) return status;
    is_packed &= *stride == packed;
    if (!tk_cover(&view->buffer, extent, *stride, element_size) ||
        __builtin_mul_overflow(packed, extent, &packed))
      return too_large();
  }
  if (tk_is_nibble(parameter->type)) {
    if (view->buffer.low) return tk_invalid("4-bit elements cannot have a negative stride");
    view->buffer.high -= view->buffer.high / 2;
  }
  if (is_packed || !(parameter->access & TK_ACCESS_WRITE)) return TK_OK;
  return tk_check_self_overlap(view, rank);
}

static tk_status check_address(const tk_parameter *parameter, const tk_driver *driver,
                               const tk_buffer *buffer) {
  if (!buffer->handle) return tk_invalid("the tensor is not empty, but its data is NULL");
  uint64_t position = tk_buffer_position(driver, buffer);
  unsigned alignment = parameter->type.bits / 8U, excess = tk_misalignment(parameter, position);
  if (excess && parameter->access & TK_ACCESS_WRITE)
    return tk_invalid("expected data aligned to %u bytes, but it is off by %u", alignment, excess);
  if (position < -(uint64_t)buffer->low || position + (uint64_t)buffer->high < position)
    return tk_invalid("the tensor reaches outside its memory");
  return TK_OK;
}

tk_status tk_check_view(const tk_parameter *parameter, const DLTensor *tensor,
                        const tk_driver *driver, tk_view *view) {
  read_shape(parameter, tensor, view);
  if (is_empty(tensor)) {
    tk_describe_absent(parameter, tensor, view);
    return TK_OK;
  }
  view->buffer = (tk_buffer){.handle = tensor->data, .offset = tensor->byte_offset};
  tk_status status = check_strides(parameter, tensor, view);
  return status ? status : check_address(parameter, driver, &view->buffer);
}
