// Streams, which of them each thread is using, and waits. A device without them has only NULL.
#include "runtime/device/device.h"
#include "runtime/device/faults.h"

static tk_status check_stream(const tk_device *device, const void *stream) {
  if (!stream || tk_streams_of(device)) return TK_OK;
  return tk_invalid("%s has no stream but the default one, NULL", device->driver->name);
}

void *tk_stream_current(const tk_device *device) {
  return tk_streams_of(device) ? pthread_getspecific(device->current_stream) : NULL;
}

tk_status tk_stream_use(tk_device *device, void *stream) {
  if (!tk_streams_of(device)) return check_stream(device, stream);
  return pthread_setspecific(device->current_stream, stream) ? tk_out_of_memory() : TK_OK;
}

tk_status tk_stream_create(tk_device *device, void **stream) {
  const tk_stream_driver *streams = tk_streams_of(device);
  *stream = NULL;
  return streams ? tk_annotate(streams->create(device, stream), "creating a stream") : TK_OK;
}

void tk_stream_destroy(tk_device *device, void *stream) {
  const tk_stream_driver *streams = tk_streams_of(device);
  if (!stream || !streams) return;
  if (tk_stream_current(device) == stream) pthread_setspecific(device->current_stream, NULL);
  tk_status_free(streams->wait(device, stream));
  if (tk_has_fault_words(device)) tk_retire_stream_faults(device, stream);
  tk_temporary_forget_stream(device, stream);
  streams->destroy(device, stream);
}

tk_status tk_device_finish(tk_device *device) {
  return device->driver->wait ? device->driver->wait(device) : TK_OK;
}

tk_status tk_device_wait(tk_device *device) {
  tk_status status = tk_device_finish(device);
  return status || !tk_has_fault_words(device) ? status : tk_take_device_faults(device);
}

tk_status tk_stream_finish(tk_device *device, void *stream) {
  const tk_stream_driver *streams = tk_streams_of(device);
  if (streams) return streams->wait(device, stream);
  return stream ? check_stream(device, stream) : tk_device_finish(device);
}

tk_status tk_stream_wait(tk_device *device, void *stream) {
  tk_status status = tk_stream_finish(device, stream);
  if (status || !tk_has_fault_words(device)) return status;
  return tk_take_stream_faults(device, stream, NULL);
}

tk_status tk_stream_order(tk_device *device, void *first, void *then) {
  if (!tk_streams_of(device)) return check_stream(device, first ? first : then);
  if (first == then) return TK_OK;
  tk_status status = tk_streams_of(device)->order(device, first, device, then);
  if (!status && tk_has_fault_words(device)) tk_share_faults(device, first, then);
  return status;
}
