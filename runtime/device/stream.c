// Streams, and which of them each thread is using. A device without them has only NULL.
#include "runtime/device/temporary.h"
#include "runtime/status.h"

static tk_status check_stream(const tk_device *device, const void *stream) {
  if (!stream || device->driver->streams) return TK_OK;
  return tk_invalid("%s has no stream but the default one, NULL", device->driver->name);
}

void *tk_stream_current(const tk_device *device) {
  return device->driver->streams ? pthread_getspecific(device->current_stream) : NULL;
}

tk_status tk_stream_use(tk_device *device, void *stream) {
  if (!device->driver->streams) return check_stream(device, stream);
  return pthread_setspecific(device->current_stream, stream) ? tk_out_of_memory() : TK_OK;
}

tk_status tk_stream_create(tk_device *device, void **stream) {
  const tk_stream_driver *streams = device->driver->streams;
  *stream = NULL;
  return streams ? tk_annotate(streams->create(device, stream), "creating a stream") : TK_OK;
}

void tk_stream_destroy(tk_device *device, void *stream) {
  const tk_stream_driver *streams = device->driver->streams;
  if (!stream || !streams) return;
  if (tk_stream_current(device) == stream) pthread_setspecific(device->current_stream, NULL);
  tk_status_free(streams->wait(device, stream));
  tk_temporary_forget_stream(device, stream);
  streams->destroy(device, stream);
}

tk_status tk_stream_wait(tk_device *device, void *stream) {
  const tk_stream_driver *streams = device->driver->streams;
  if (streams) return streams->wait(device, stream);
  return stream ? check_stream(device, stream) : tk_device_wait(device);
}

tk_status tk_stream_order(tk_device *device, void *first, void *then) {
  if (!device->driver->streams) return check_stream(device, first ? first : then);
  return first == then ? TK_OK : device->driver->streams->order(device, first, then);
}
