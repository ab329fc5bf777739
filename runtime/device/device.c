// Starts drivers and opens devices, each on first use.
#include "runtime/device/device.h"

#include "runtime/locks.h"
#include "runtime/status.h"
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const tk_driver *const drivers[] = {
    &tk_cpu_driver,
#ifndef TK_CPU_ONLY
    &tk_vulkan_driver, &tk_cuda_driver, &tk_hip_driver, &tk_opencl_driver,
#endif
};

// Every kind of device that the compiler has a target for, with a driver here or not.
static const struct {
  DLDeviceType type;
  const char *name;
} kinds[] = {{kDLCPU, "cpu"},       {kDLCUDA, "cuda"},   {kDLOpenCL, "opencl"},
             {kDLVulkan, "vulkan"}, {kDLMetal, "metal"}, {kDLROCM, "rocm"}};

typedef struct {
  void *api, *state;
  size_t device_count;
  bool started;
} platform;

enum { ADDED_DRIVERS = 4 };  // libtkrt-cpu.a takes none

// These change only under TK_LOCK_DEVICES.
static const tk_driver *_Atomic added_drivers[ADDED_DRIVERS];
static platform platforms[TK_COUNT(drivers) + ADDED_DRIVERS];
static tk_device *_Atomic open_devices;

// The built-in drivers, the added ones, then NULL.
static const tk_driver *driver_at(size_t index) {
  if (index < TK_COUNT(drivers)) return drivers[index];
  return index < TK_COUNT(platforms) ? added_drivers[index - TK_COUNT(drivers)] : NULL;
}

static tk_status add_driver(const tk_driver *driver) {
  size_t d = 0;
  for (const tk_driver *other; (other = driver_at(d)); d++) {
    if (other == driver) return TK_OK;
    if (other->device_type == driver->device_type || strcmp(other->name, driver->name) == 0)
      return tk_invalid("driver '%s' has its name or device type", other->name);
  }
  if (!TK_HAS_GPUS || d == TK_COUNT(platforms))
    return tk_fail(TK_LIMIT_EXCEEDED, "there is no room for more");
  added_drivers[d - TK_COUNT(drivers)] = driver;
  return TK_OK;
}

tk_status tk_driver_add(const tk_driver *driver) {
  tk_lock(TK_LOCK_DEVICES);
  tk_status status = add_driver(driver);
  tk_unlock(TK_LOCK_DEVICES);
  return tk_annotate(status, "adding driver '%s'", driver->name);
}

static const char *kind_name(DLDeviceType type) {
  for (size_t d = 0; driver_at(d); d++)
    if (driver_at(d)->device_type == type) return driver_at(d)->name;
  for (size_t k = 0; k < TK_COUNT(kinds); k++)
    if (kinds[k].type == type) return kinds[k].name;
  return NULL;
}

const char *tk_device_name(DLDevice id, char text[TK_DEVICE_NAME_SIZE]) {
  const char *kind = kind_name(id.device_type);
  if (!kind)
    snprintf(text, TK_DEVICE_NAME_SIZE, "DLPack device type %d", (int)id.device_type);
  else if (id.device_type == kDLCPU && id.device_id == 0)
    snprintf(text, TK_DEVICE_NAME_SIZE, "cpu");
  else
    snprintf(text, TK_DEVICE_NAME_SIZE, "%s:%d", kind, id.device_id);
  return text;
}

const char *tk_driver_name(size_t index) {
  return driver_at(index) ? driver_at(index)->name : NULL;
}

static tk_status list_drivers(TK_TAKE tk_status status) {
  for (size_t d = 0; driver_at(d); d++)
    status = tk_append(status, "%s%s", d ? ", " : "; this runtime has ", driver_at(d)->name);
  return status;
}

static bool is_named(const char *candidate, const char *name, size_t length) {
  return strlen(candidate) == length && memcmp(candidate, name, length) == 0;
}

static tk_status find_kind(const char *name, size_t length, DLDeviceType *type) {
  for (size_t d = 0; driver_at(d); d++) {
    *type = driver_at(d)->device_type;
    if (is_named(driver_at(d)->name, name, length)) return TK_OK;
  }
  for (size_t k = 0; k < TK_COUNT(kinds); k++) {
    *type = kinds[k].type;
    if (is_named(kinds[k].name, name, length)) return TK_OK;
  }
  return list_drivers(tk_fail(TK_NOT_FOUND, "no driver is named '%.*s'", (int)length, name));
}

static tk_status start_driver(const tk_driver *driver, platform *p) {
  tk_status status = TK_OK;
  if (p->started) return TK_OK;
  if (TK_HAS_GPUS && driver->library && !p->api) TK_TRY(tk_driver_load_library(driver, &p->api));
  TK_TRY(driver->start(p->api, &p->state, &p->device_count));
  p->started = true;
done:
  return status;
}

static tk_status start_driver_for(DLDeviceType type, size_t *index) {
  *index = 0;
  for (size_t d = 0; driver_at(d); d++) {
    if (driver_at(d)->device_type != type) continue;
    *index = d;
    return start_driver(driver_at(d), &platforms[d]);
  }
  return list_drivers(tk_fail(TK_UNAVAILABLE, "there is no driver for it"));
}

tk_status tk_driver_device_count(const char *driver, size_t *count) {
  DLDeviceType type;
  size_t index;
  *count = 0;
  tk_status status = find_kind(driver, strlen(driver), &type);
  if (status) return status;
  tk_lock(TK_LOCK_DEVICES);
  status = start_driver_for(type, &index);
  if (!status) *count = platforms[index].device_count;
  tk_unlock(TK_LOCK_DEVICES);
  return tk_annotate(status, "starting %s", driver);
}

// If the driver cannot start, opening the device will say why.
DLDevice tk_home_of(const DLTensor *managed) {
  DLDevice home = {kDLCUDA, managed->device.device_id};
  size_t index;
  if (!TK_HAS_GPUS) return home;
  tk_lock(TK_LOCK_DEVICES);
  tk_status status = start_driver_for(kDLCUDA, &index);
  tk_unlock(TK_LOCK_DEVICES);
  if (!status) driver_at(index)->find_home(platforms[index].state, managed->data, &home.device_id);
  tk_status_free(status);
  return home;
}

tk_device *tk_open_devices(void) {
  return atomic_load_explicit(&open_devices, memory_order_acquire);
}

static tk_device *find_open(DLDevice id) {
  tk_device *device = tk_open_devices();
  while (device && !tk_same_device(device->id, id)) device = device->next;
  return device;
}

static tk_status open_with_streams(void *state, tk_device *device) {
  if (pthread_key_create(&device->current_stream, NULL))
    return tk_fail(TK_LIMIT_EXCEEDED, "the process has used up its thread-specific keys");
  tk_status status = device->driver->open(state, device);
  if (status) pthread_key_delete(device->current_stream);
  return status;
}

static tk_status open_new(DLDevice id, tk_device **out) {
  size_t index;
  tk_status status = start_driver_for(id.device_type, &index);
  if (status) return status;
  size_t count = platforms[index].device_count;
  if (id.device_id < 0 || (size_t)id.device_id >= count)
    return tk_fail(TK_NOT_FOUND, "this machine has %zu %s device%s", count, driver_at(index)->name,
                   count == 1 ? "" : "s");
  tk_device *device = malloc(sizeof *device);
  if (!device) return tk_out_of_memory();
  *device = (tk_device){.driver = driver_at(index), .id = id, .next = open_devices};
  void *state = platforms[index].state;
  status = tk_streams_of(device) ? open_with_streams(state, device)
                                 : device->driver->open(state, device);
  if (status) {
    free(device);
    return status;
  }
  snprintf(device->target, sizeof device->target, "%s%s%s", device->driver->name,
           device->chip[0] ? ":" : "", device->chip);
  open_devices = *out = device;
  return TK_OK;
}

__attribute__((cold, noinline)) static tk_status open_once(DLDevice id, tk_device **device) {
  char name[TK_DEVICE_NAME_SIZE];
  tk_lock(TK_LOCK_DEVICES);
  *device = find_open(id);
  tk_status status = *device ? TK_OK : open_new(id, device);
  tk_unlock(TK_LOCK_DEVICES);
  return tk_annotate(status, "opening %s", tk_device_name(id, name));
}

tk_status tk_device_find(DLDevice id, tk_device **device) {
  *device = find_open(id);
  return *device ? TK_OK : open_once(id, device);
}

tk_status tk_device_open(const char *name, tk_device **device) {
  DLDevice id = {kDLCPU, 0};
  size_t length = strcspn(name, ":");
  *device = NULL;
  tk_status status = find_kind(name, length, &id.device_type);
  if (status) return status;
  if (name[length]) {
    const char *number = name + length + 1;
    size_t digits = strspn(number, "0123456789");
    if (digits == 0 || digits > 9 || number[digits])
      return tk_invalid("expected a device's number after the colon in '%s'", name);
    id.device_id = (int)strtol(number, NULL, 10);
  }
  return tk_device_find(id, device);
}

tk_status tk_tensor_device(const DLTensor *tensor, tk_device **device) {
  *device = NULL;
  return tensor ? tk_device_find(tk_device_of(tensor), device) : tk_invalid("the tensor is NULL");
}

const char *tk_device_description(const tk_device *device) { return device->description; }

const char *tk_device_target(const tk_device *device) { return device->target; }

DLDevice tk_device_id(const tk_device *device) { return device->id; }
