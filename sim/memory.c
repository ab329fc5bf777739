#include "sim/memory.h"

#include "sim/report.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ALIGNMENT = 256, GAP = 1 << 20 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// In order of address. No host maps these addresses, and none is given out twice.
static struct {
  sim_allocation *items;
  size_t count, capacity;
  uint64_t next_address;
} heap = {.next_address = (UINT64_C(1) << 54) + ALIGNMENT};

static void lock_mutex(void) { pthread_mutex_lock(&mutex); }
static void guard_forks(void) { pthread_atfork(lock_mutex, sim_unlock, sim_unlock); }

void sim_lock(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, guard_forks);
  lock_mutex();
}

void sim_unlock(void) { pthread_mutex_unlock(&mutex); }

static sim_allocation *find(uint64_t address) {
  size_t low = 0, high = heap.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    sim_allocation *allocation = &heap.items[middle];
    if (address < allocation->address)
      high = middle;
    else if (address - allocation->address > allocation->size)
      low = middle + 1;
    else
      return allocation;
  }
  return NULL;
}

sim_allocation sim_allocation_at(uint64_t address) {
  const sim_allocation *found = find(address);
  return found ? *found : (sim_allocation){0};
}

static bool add(sim_allocation *allocation) {
  if (heap.count == heap.capacity) {
    size_t capacity = 2 * heap.capacity + 16;
    sim_allocation *items = realloc(heap.items, capacity * sizeof *items);
    if (!items) return false;
    heap.items = items;
    heap.capacity = capacity;
  }
  allocation->address = heap.next_address;
  heap.next_address += (allocation->size / GAP + 2) * GAP;
  heap.items[heap.count++] = *allocation;
  return true;
}

size_t sim_installed_memory(void) {
  return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

tk_status tk_sim_alloc(size_t size, uint64_t *address) {
  // It is filled at once, so more than the machine has would end the process.
  sim_allocation allocation = {0, size,
                               size < sim_installed_memory() ? malloc(size ? size : 1) : NULL};
  if (!allocation.bytes)
    return tk_status_create(TK_OUT_OF_MEMORY, "cannot allocate %zu bytes", size);
  memset(allocation.bytes, SIM_GARBAGE, size);
  sim_lock();
  bool added = add(&allocation);
  sim_unlock();
  *address = allocation.address;
  if (added) return TK_OK;
  free(allocation.bytes);
  return sim_out_of_memory();
}

void tk_sim_allow_races(uint64_t address) {
  sim_lock();
  sim_allocation *found = find(address);
  if (found) found->allows_races = true;
  sim_unlock();
}

static void drop_marks(sim_allocation *allocation) {
  if (allocation->marks) sim_marks_destroy(allocation->marks);
  free(allocation->marks);
  allocation->marks = NULL;
}

static bool make_marks(sim_allocation *allocation, uint64_t unwritten) {
  drop_marks(allocation);
  allocation->marks = malloc(sizeof *allocation->marks);
  if (!allocation->marks || !sim_marks_create(allocation->marks, allocation->size)) {
    drop_marks(allocation);
    return false;
  }
  sim_marks_reset(allocation->marks, unwritten);
  return true;
}

tk_status sim_begin_temporary(uint64_t address, uint64_t size) {
  sim_lock();
  sim_allocation *found = find(address);
  bool made = !found || make_marks(found, address - found->address + size);
  sim_unlock();
  return made ? TK_OK : sim_out_of_memory();
}

void sim_end_temporary(uint64_t address) {
  sim_lock();
  sim_allocation *found = find(address);
  if (found) drop_marks(found);
  sim_unlock();
}

tk_status tk_sim_free(uint64_t address) {
  sim_lock();
  sim_allocation *found = find(address);
  bool starts_one = found && found->address == address;
  if (starts_one) {
    free(found->bytes);
    drop_marks(found);
    heap.count--;
    memmove(found, found + 1, (size_t)(heap.items + heap.count - found) * sizeof *found);
  }
  sim_unlock();
  if (starts_one) return TK_OK;
  return tk_status_create(TK_INVALID_ARGUMENT, "no allocation starts at 0x%" PRIx64, address);
}

static unsigned char *bytes_at(uint64_t address, size_t size) {
  const sim_allocation *found = find(address);
  if (!found || size > found->size - (address - found->address)) return NULL;
  return found->bytes + (address - found->address);
}

// Nothing follows taint on the host, so none may leave. Bytes that are only unwritten may: a
// callback that writes a strided view first fetches all that it spans.
static tk_status check_untainted(uint64_t address, size_t size) {
  sim_allocation allocation = sim_allocation_at(address);
  const sim_marks *marks = allocation.marks;
  const uint8_t *found =
      marks ? memchr(marks->states + (address - allocation.address), SIM_TAINTED, size) : NULL;
  if (!found) return TK_OK;
  sim_taint taint = sim_marks_get(marks, (uint64_t)(found - marks->states), 1, (sim_origin){0});
  return tk_status_create(TK_DEVICE_ERROR, "%s, and the host copies what depends on it",
                          sim_unwritten(taint.origin).text);
}

static void note_written(uint64_t address, size_t size) {
  sim_allocation allocation = sim_allocation_at(address);
  if (allocation.marks) sim_marks_clean(allocation.marks, address - allocation.address, size);
}

// Each end is the host's pointer if there is one, and else the device's address.
static tk_status move(void *to, uint64_t to_address, const void *from, uint64_t from_address,
                      size_t size) {
  if (size == 0) return TK_OK;
  sim_lock();
  if (!to) to = bytes_at(to_address, size);
  if (!from) from = bytes_at(from_address, size);
  tk_status status = to && from ? check_untainted(from_address, size) : TK_OK;
  if (to && from && !status) {
    memmove(to, from, size);
    note_written(to_address, size);
  }
  sim_unlock();
  if (to && from) return status;
  return tk_status_create(TK_INVALID_ARGUMENT,
                          "the %zu bytes at 0x%" PRIx64 " are not within one allocation", size,
                          to ? from_address : to_address);
}

tk_status tk_sim_write(uint64_t to, const void *from, size_t size) {
  return move(NULL, to, from, 0, size);
}

tk_status tk_sim_read(void *to, uint64_t from, size_t size) {
  return move(to, 0, NULL, from, size);
}

tk_status tk_sim_copy(uint64_t to, uint64_t from, size_t size) {
  return move(NULL, to, NULL, from, size);
}
