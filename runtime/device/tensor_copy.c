// Copies between tensors.
#include "runtime/call/overlap.h"
#include "runtime/device/device.h"
#include "runtime/device/faults.h"
#include "runtime/device/tensor.h"
#include "runtime/status.h"
#include "runtime/types.h"
#include <inttypes.h>
#include <stdlib.h>

// One side of a copy.
typedef struct {
  tk_device *device;
  tk_buffer buffer;
} place;

static tk_status check_row_major(const DLTensor *tensor) {
  int64_t packed = 1;
  for (int32_t d = tensor->ndim - 1; d >= 0 && tensor->strides; d--) {
    if (tensor->shape[d] != 1 && tensor->strides[d] != packed)
      return tk_invalid("expected a row-major tensor, but stride %d is %" PRId64
                        " and not %" PRId64,
                        d, tensor->strides[d], packed);
    packed *= tensor->shape[d];
  }
  return TK_OK;
}

static tk_status locate(const DLTensor *tensor, place *p) {
  tk_status status = TK_OK;
  p->buffer = (tk_buffer){.handle = tensor->data, .offset = tensor->byte_offset};
  TK_TRY(tk_count_bytes(tensor->dtype, tensor->ndim, tensor->shape, &p->buffer.high));
  TK_TRY(tk_device_find(tk_device_of(tensor), &p->device));
  if (p->buffer.high == 0) return TK_OK;
  if (!tensor->data) return tk_invalid("the tensor is not empty, but its data is NULL");
  TK_TRY(check_row_major(tensor));
  if (p->device->driver->check_buffer)
    TK_TRY(p->device->driver->check_buffer(p->device, &p->buffer));
done:
  return status;
}

static tk_status check_alike(const DLTensor *to, const DLTensor *from) {
  char to_type[TK_TYPE_NAME_SIZE], from_type[TK_TYPE_NAME_SIZE];
  if (!tk_same_scalar(to->dtype, from->dtype) || to->dtype.lanes != from->dtype.lanes)
    return tk_invalid("the destination holds %s, but the source %s",
                      tk_type_name(to->dtype, to_type), tk_type_name(from->dtype, from_type));
  if (to->ndim != from->ndim)
    return tk_invalid("the destination has rank %d, but the source %d", to->ndim, from->ndim);
  for (int32_t d = 0; d < to->ndim; d++)
    if (to->shape[d] != from->shape[d])
      return tk_invalid("extent %d is %" PRId64 " in the destination, but %" PRId64
                        " in the source",
                        d, to->shape[d], from->shape[d]);
  return TK_OK;
}

// For a copy that has waited for the device's current stream.
static tk_status take_faults(tk_device *device, TK_TAKE tk_status status) {
  if (status || !tk_has_fault_words(device)) return status;
  return tk_take_stream_faults(device, tk_stream_current(device), NULL);
}

static tk_status copy_through_host(const place *to, const place *from) {
  tk_status status = TK_OK;
  void *bytes = malloc((size_t)from->buffer.high);
  if (!bytes) return tk_out_of_memory();
  TK_TRY(from->device->driver->read(from->device, bytes, &from->buffer));
  TK_TRY(to->device->driver->write(to->device, &to->buffer, bytes));
  status = take_faults(to->device, take_faults(from->device, TK_OK));
done:
  free(bytes);
  return status;
}

static void *host_address(const place *p) { return (char *)p->buffer.handle + p->buffer.offset; }

static tk_status upload(const place *to, const void *from, bool waits) {
  const tk_driver *driver = to->device->driver;
  if (!waits && driver->streams) return driver->streams->queue_write(to->device, &to->buffer, from);
  tk_status status = driver->write(to->device, &to->buffer, from);
  return waits ? take_faults(to->device, status) : status;
}

static tk_status download(void *to, const place *from, bool waits) {
  const tk_driver *driver = from->device->driver;
  if (!waits && driver->streams)
    return driver->streams->queue_read(from->device, to, &from->buffer);
  tk_status status = driver->read(from->device, to, &from->buffer);
  return waits ? take_faults(from->device, status) : status;
}

static tk_status copy(const place *to, const place *from, bool waits) {
  const tk_driver *driver = to->device->driver;
  if (from->buffer.high == 0) return TK_OK;
  if (tk_is_cpu(from->device)) return upload(to, host_address(from), waits);
  if (tk_is_cpu(to->device)) return download(host_address(to), from, waits);
  if (to->device == from->device && !tk_buffers_overlap(driver, &to->buffer, &from->buffer))
    return driver->copy(to->device, &to->buffer, &from->buffer);
  return copy_through_host(to, from);
}

static tk_status check_and_copy(const DLTensor *to, const DLTensor *from, bool waits) {
  place destination, source;
  if (!to || !from) return tk_invalid("copying a tensor: got a NULL pointer");
  tk_status status = locate(to, &destination);
  if (!status) status = tk_check_writable(to);
  if (status) return tk_annotate(status, "copying a tensor: the destination");
  status = locate(from, &source);
  if (status) return tk_annotate(status, "copying a tensor: the source");
  status = check_alike(to, from);
  return tk_annotate(status ? status : copy(&destination, &source, waits), "copying a tensor");
}

tk_status tk_tensor_copy(const DLTensor *to, const DLTensor *from) {
  return check_and_copy(to, from, true);
}

tk_status tk_tensor_copy_async(const DLTensor *to, const DLTensor *from) {
  return check_and_copy(to, from, false);
}
