// Device memory is the simulator's, which the host cannot reach. Copies treat all host memory as
// pinned, and so touch it as late as they may.
#include "test/doubles/engine.h"
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef struct allocation {
  uint64_t address;
  size_t size;
  int device;
  bool is_managed;
  struct allocation *next;
} allocation;

static allocation *allocations;

int memory_alloc(uint64_t *address, size_t size) {
  pretended_device *device = &machine.devices[current_device];
  int error = check_unsafe_call();
  if (error) return error;
  *address = 0;
  if (size == 0) return vendor.is_hip ? 0 : INVALID_VALUE;
  if (size > machine.memory - device->bytes_in_use) return OUT_OF_MEMORY;
  tk_status status = tk_sim_alloc(size, address);
  if (status) {
    tk_status_free(status);
    return OUT_OF_MEMORY;
  }
  allocation *made = allocate_zeroed(sizeof *made);
  *made = (allocation){*address, size, current_device, .next = allocations};
  allocations = made;
  device->bytes_in_use += size;
  machine.state.allocations++;
  machine.state.allocations_made++;
  return 0;
}

int memory_free(uint64_t address) {
  int error = check_unsafe_call();
  if (error || address == 0) return error;
  allocation **link = &allocations;
  while (*link && (*link)->address != address) link = &(*link)->next;
  allocation *found = *link;
  if (!found) breach("freeing what is not allocated");
  if (vendor.is_hip) finish_device(found->device);  // cuda.h says only that it may
  tk_status_free(tk_sim_free(address));
  machine.devices[found->device].bytes_in_use -= found->size;
  machine.state.allocations--;
  *link = found->next;
  free(found);
  return 0;
}

static allocation *find(uint64_t address, size_t size) {
  allocation *a = allocations;
  while (a && (size > a->size || address - a->address > a->size - size)) a = a->next;
  return a;
}

int memory_owner(uint64_t address, size_t size) {
  const allocation *a = find(address, size);
  return a ? a->device : -1;
}

void memory_make_managed(uint64_t address) {
  allocation *a = find(address, 1);
  if (!a) breach("only an allocation can be made managed");
  a->is_managed = true;
}

bool memory_is_managed(uint64_t address) {
  const allocation *a = find(address, 1);
  return a && a->is_managed;
}

// --- Mapped memory -------------------------------------------------------------------------------

// The host's words, and the simulator's copy of them.
typedef struct mapping {
  struct mapping *next;
  uint64_t address;
  size_t count;
  _Atomic uint32_t *host;
  uint32_t shown[];
} mapping;

static mapping *mappings;

// As with the vendors' own, a forked child does not inherit it.
int memory_alloc_mapped(void **host, size_t size, bool is_mapped) {
  int error = check_unsafe_call();
  if (error) return error;
  if (!is_mapped || size % 4) breach("it knows only mapped host memory, in whole words");
  mapping *m = allocate_zeroed(sizeof *m + size);
  *host = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (*host == MAP_FAILED || tk_sim_alloc(size, &m->address)) breach("out of memory");
  tk_sim_allow_races(m->address);
  madvise(*host, size, MADV_DONTFORK);
  m->host = memset(*host, '?', size);
  m->count = size / 4;
  m->next = mappings;
  mappings = m;
  return 0;
}

static mapping **link_to_mapping(const void *host) {
  mapping **link = &mappings;
  while (*link && (*link)->host != host) link = &(*link)->next;
  return link;
}

int memory_free_mapped(void *host) {
  mapping **link = link_to_mapping(host), *m = *link;
  if (!m) breach("freeing host memory that is not allocated");
  *link = m->next;
  tk_status_free(tk_sim_free(m->address));
  munmap(host, m->count * 4);
  free(m);
  return 0;
}

int memory_find_mapped(uint64_t *address, const void *host) {
  const mapping *m = *link_to_mapping(host);
  if (m) *address = m->address;
  return m ? 0 : INVALID_VALUE;
}

void memory_show_to_kernel(void) {
  for (mapping *m = mappings; m; m = m->next) {
    for (size_t n = 0; n < m->count; n++) m->shown[n] = m->host[n];
    tk_status_free(tk_sim_write(m->address, m->shown, m->count * 4));
  }
}

void memory_show_to_host(void) {
  for (mapping *m = mappings; m; m = m->next) {
    uint32_t *words = allocate_zeroed(m->count * 4);
    tk_status_free(tk_sim_read(words, m->address, m->count * 4));
    for (size_t n = 0; n < m->count; n++)
      if (words[n] != m->shown[n]) m->host[n] = words[n];
    free(words);
  }
}

// --- Copies --------------------------------------------------------------------------------------

typedef struct {
  work work;
  void *to;
  const void *from;
  uint64_t to_address, from_address;
  size_t size;
} copy;

static void run_copy(const work *w) {
  const copy *c = (const copy *)w;
  tk_status status = c->to     ? tk_sim_read(c->to, c->from_address, c->size)
                     : c->from ? tk_sim_write(c->to_address, c->from, c->size)
                               : tk_sim_copy(c->to_address, c->from_address, c->size);
  if (status) breach("a queued copy outlived its memory: %s", tk_status_message(status));
}

int memory_copy(void *to, uint64_t to_address, const void *from, uint64_t from_address, size_t size,
                void *stream) {
  if (size == 0) return 0;
  if ((!to && memory_owner(to_address, size) < 0) ||
      (!from && memory_owner(from_address, size) < 0))
    return INVALID_VALUE;
  if (!to && !from && (to_address - from_address < size || from_address - to_address < size))
    breach("a copy's source and destination overlap");
  copy c = {{.bytes = sizeof c, .run = run_copy}, to, from, to_address, from_address, size};
  return stream_queue(stream, &c.work);
}
