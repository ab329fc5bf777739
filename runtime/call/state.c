#include "runtime/call/state.h"

#include "runtime/device/device.h"

// A graph is launched by the program, which orders it as it sees fit.
tk_status tk_take_state(const tk_binding *binding, const void *holder) {
  tk_device *device = binding->device;
  tk_state_user *last = (tk_state_user *)&binding->state_user;
  tk_stream_identity ours;
  tk_take_turn(&last->turn, holder);
  if (!tk_streams_of(device)) return TK_OK;
  tk_status status = tk_identify_stream(device, tk_stream_current(device), &ours);
  if (status || ours.capture) return status;
  if (last->has_queued && (last->stream != ours.stream || last->serial != ours.serial))
    status = tk_streams_of(device)->follow(device, last->stream);
  if (status) return status;
  last->stream = ours.stream;
  last->serial = ours.serial;
  last->has_queued = true;
  return TK_OK;
}
