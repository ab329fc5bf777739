#include "sim/launch.h"

#include "sim/barriers.h"
#include "sim/copies.h"
#include "sim/counters.h"
#include "sim/history.h"
#include "sim/memory.h"
#include "sim/order.h"
#include "sim/shadow.h"
#include "sim/tma.h"
#include "sim/wgmma.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const sim_request *request;
  sim_launch launch;
  tk_arena arena;
  unsigned char *shared, *local;
  uint64_t *slots;
  sim_taint *taints;
  TK_LIST(sim_shadow *) shadows;
  TK_LIST(sim_marks *) marks;
} setup;

static uint64_t thread_count(const sim_request *r) {
  return (uint64_t)r->block[0] * r->block[1] * r->block[2];
}

tk_status sim_check_request(const sim_request *r) {
  const sim_kernel *kernel = r->kernel;
  if (kernel->problem) return tk_status_create(TK_DEVICE_ERROR, "%s", kernel->problem);
  uint64_t shared;
  if (__builtin_add_overflow(kernel->info.static_shared_bytes, r->dynamic_shared_bytes, &shared))
    shared = UINT64_MAX;
  tk_status status = sim_check_limits(kernel->chip, r->grid, r->block, shared);
  if (status || !kernel->max_threads || thread_count(r) <= kernel->max_threads) return status;
  return tk_status_create(TK_LIMIT_EXCEEDED,
                          "%" PRIu64 " threads in a block; it was compiled for %" PRIu64,
                          thread_count(r), kernel->max_threads);
}

static bool watch(setup *s, sim_region *region, uint64_t address, uint64_t size, int unit) {
  region->shadow = sim_shadow_create(address, size, unit);
  TK_PUSH(&s->arena, s->shadows, region->shadow);
  return region->shadow;
}

// Warps that meet at no barrier run one after another.
static int warps_at_once(const sim_launch *launch) {
  return launch->kernel->has_barriers ? (launch->thread_count + launch->width - 1) / launch->width
                                      : 1;
}

static bool make_marks(setup *s, sim_region *region, int count, uint64_t size) {
  region->marks = TK_NEW(&s->arena, sim_marks, count);
  region->marks_address = region->address;
  for (int n = 0; n < count; n++) {
    if (!sim_marks_create(&region->marks[n], size)) return false;
    TK_PUSH(&s->arena, s->marks, &region->marks[n]);
  }
  return true;
}

// It has no more than the launch gives.
static void place_dynamic(setup *s, sim_region *region) {
  uint64_t given = s->request->dynamic_shared_bytes;
  uint64_t offset = region->storage->offset - s->launch.kernel->dynamic_offset;
  if (offset > given) offset = given;
  if (!region->size || region->size > given - offset) region->size = given - offset;
  region->bytes = s->shared + s->launch.kernel->shared_span + offset;
}

static bool place_storage(setup *s, sim_region *region) {
  const sim_storage *storage = region->storage;
  bool is_shared = storage->space == SIM_SHARED;
  region->address = region->start =
      (is_shared ? SIM_SHARED_BASE : SIM_LOCAL_BASE) + storage->offset;
  region->size = storage->size;
  if (storage->is_dynamic)
    place_dynamic(s, region);
  else
    region->bytes = (is_shared ? s->shared : s->local) + storage->offset;
  region->thread_stride = is_shared ? 0 : s->launch.kernel->local_span;
  if (!is_shared)
    return make_marks(s, region, s->launch.warp_count, region->size * (uint64_t)s->launch.width);
  // Its shadow finds the reads of unwritten bytes, so its marks only carry taint.
  return make_marks(s, region, 1, region->size) &&
         watch(s, region, region->address, region->size, storage->unit);
}

static void place_buffer(setup *s, sim_region *region, sim_argument argument) {
  sim_allocation allocation = sim_allocation_at(argument.value);
  uint64_t low = allocation.address, high = low + allocation.size;
  if (argument.is_view && argument.value + (uint64_t)argument.low > low)
    low = argument.value + (uint64_t)argument.low;
  if (argument.is_view && argument.value + (uint64_t)argument.high < high)
    high = argument.value + (uint64_t)argument.high;
  region->start = argument.value;
  if (low >= high) return;
  region->address = low;
  region->size = high - low;
  region->bytes = allocation.bytes + (low - allocation.address);
  region->gaps = sim_find_gaps(&s->arena, argument.layout);
  region->marks = allocation.marks;
  region->marks_address = allocation.address;
}

// The buffers in one allocation share a shadow, which they need only if one of them is written.
static bool watch_buffer(setup *s, sim_region *region) {
  sim_allocation allocation = sim_allocation_at(region->address);
  sim_region *end = s->launch.regions + s->launch.kernel->storage.count;
  bool is_written = false, no_alias = false;
  int unit = region->unit, count = 0;
  for (sim_region *other = s->launch.regions; other < end; other++) {
    if (other->address - allocation.address >= allocation.size) continue;
    is_written |= other->is_written;
    region->has_tma_stores |= other->has_tma_stores;
    no_alias |= other->storage->no_alias;
    if (other->unit < unit) unit = other->unit;
    if (other->shadow) region->shadow = other->shadow;
    count++;
  }
  region->overlaps = no_alias && count > 1;
  return !is_written || allocation.allows_races || region->shadow ||
         watch(s, region, allocation.address, allocation.size, unit);
}

// How well a buffer suits a map: it holds its first element, and at best ends with its last.
static int fit(const sim_region *region, const tk_sim_tensor_map *map) {
  uint64_t offset = map->address - region->address, size = map->strides[0];
  for (uint32_t d = 0; d < map->rank; d++) size += (map->extents[d] - 1) * map->strides[d];
  if (offset >= region->size) return 0;
  return 1 + (offset + size <= region->size) + (offset == 0 && size == region->size);
}

// A map of a tensor that the kernel is not also given is held to its allocation.
static void bind_map(setup *s, int number) {
  const sim_kernel *kernel = s->launch.kernel;
  const tk_sim_tensor_map *map = s->request->arguments[number].map;
  if (!map || !sim_is_tensor_map(map)) return;  // it is a fault only to use it
  sim_region *own = &s->launch.regions[TK_AT(kernel->parameters, number).map], *region = own;
  bool writes = own->is_written;
  int best = 0;
  TK_EACH (parameter, kernel->parameters) {
    sim_region *buffer = &s->launch.regions[parameter.storage];
    // Of two that are the same, one may be an input and the other an output.
    int score = 2 * fit(buffer, map);
    if (score && buffer->storage->read_only != writes) score++;
    if (score > best) best = score, region = buffer;
  }
  if (region == own) place_buffer(s, own, (sim_argument){map->address});
  region->is_written |= writes;
  region->has_tma_stores |= writes;
  if ((int)map->strides[0] < region->unit) region->unit = (int)map->strides[0];
  s->launch.maps[number] = (sim_bound_map){map, region};
}

static tk_status place_regions(setup *s) {
  const sim_kernel *kernel = s->launch.kernel;
  sim_region *regions = s->launch.regions = TK_NEW(&s->arena, sim_region, kernel->storage.count);
  TK_EACH (storage, kernel->storage)
    regions[storage_at] = (sim_region){.storage = &kernel->storage.items[storage_at],
                                       .is_written = storage.is_written,
                                       .unit = storage.unit};
  TK_EACH (parameter, kernel->parameters) {
    if (!parameter.storage) continue;
    sim_region *region = &regions[parameter.storage];
    place_buffer(s, region, s->request->arguments[parameter_at]);
    if (region->storage->alignment && region->start % region->storage->alignment)
      return tk_status_create(TK_DEVICE_ERROR,
                              "misaligned: %s must start at a multiple of %" PRIu64,
                              region->storage->name, region->storage->alignment);
  }
  s->launch.maps = TK_NEW(&s->arena, sim_bound_map, kernel->parameters.count);
  TK_EACH (parameter, kernel->parameters)
    if (parameter.map) bind_map(s, parameter_at);
  TK_EACH (storage, kernel->storage)
    if (!(storage.space == SIM_GLOBAL ? watch_buffer : place_storage)(s, &regions[storage_at]))
      return sim_out_of_memory();
  return TK_OK;
}

static void fill_slot(const sim_warp *warp, sim_slot slot, uint64_t value) {
  uint64_t *lanes = warp->slots + (size_t)slot * (size_t)warp->width;
  for (int lane = 0; lane < warp->width; lane++) lanes[lane] = value;
}

static sim_warp *make_warps(setup *s) {
  const sim_kernel *kernel = s->launch.kernel;
  int width = s->launch.width;
  int count = s->launch.warp_count = warps_at_once(&s->launch);
  size_t slots_each = (size_t)kernel->slot_count * (size_t)width;
  s->slots = calloc((size_t)count * slots_each, sizeof *s->slots);
  s->taints = malloc((size_t)count * slots_each * sizeof *s->taints);
  if (!s->slots || !s->taints) return NULL;
  sim_warp *warps = TK_NEW(&s->arena, sim_warp, count);
  for (int w = 0; w < count; w++) {
    warps[w] = (sim_warp){&s->launch,
                          s->slots + (size_t)w * slots_each,
                          width,
                          .number = w,
                          .tainted = TK_NEW(&s->arena, sim_lanes, kernel->slot_count),
                          .taints = s->taints + (size_t)w * slots_each};
    TK_EACH (constant, kernel->constants) fill_slot(&warps[w], constant.slot, constant.value);
    TK_EACH (parameter, kernel->parameters)
      fill_slot(&warps[w], parameter.slot,
                parameter.map
                    ? SIM_MAP_BASE + (uint64_t)parameter_at * TK_SIM_TENSOR_MAP_BYTES
                    : s->request->arguments[parameter_at].value & sim_mask(parameter.type.bits));
  }
  return warps;
}

static unsigned char *make_garbage(uint64_t size) {
  unsigned char *bytes = malloc(size + 1);
  return bytes ? memset(bytes, SIM_GARBAGE, size) : NULL;
}

static void make_order(sim_launch *launch) {
  launch->order = sim_order_create(launch);
  launch->history = sim_history_create(launch);
  launch->named_barriers = sim_named_barriers_create(launch);
  launch->mbarriers = sim_mbarriers_create(launch);
  launch->warpgroups = sim_warpgroups_create(launch);
  launch->tma_stores = sim_tma_stores_create(launch);
  launch->wgmmas = sim_wgmmas_create(launch);
}

static tk_status run(setup *s) {
  const sim_kernel *kernel = s->launch.kernel;
  s->shared = make_garbage(kernel->shared_span + s->request->dynamic_shared_bytes);
  s->local = make_garbage(kernel->local_span * (uint64_t)s->launch.thread_count);
  s->launch.arena = &s->arena;
  s->launch.warps = make_warps(s);
  if (!s->shared || !s->local || !s->launch.warps) return sim_out_of_memory();
  tk_status status = place_regions(s);
  if (status) return status;
  if (kernel->has_copies) s->launch.copies = sim_copies_create(&s->arena, &s->launch);
  if (kernel->has_order) make_order(&s->launch);
  if (sim_is_profiling()) s->launch.counters = sim_counters_create(&s->arena, &s->launch);
  sim_run_grid(&s->launch);
  if (s->launch.counters) sim_add_to_profile(&s->launch, s->request->dynamic_shared_bytes);
  return s->launch.fault;
}

tk_status sim_perform(const sim_request *request) {
  tk_status status = sim_check_request(request);
  if (status) return status;
  setup s = {request,
             {request->kernel, .width = request->kernel->chip->warp_width,
              .thread_count = (int)thread_count(request)}};
  memcpy(s.launch.grid, request->grid, sizeof s.launch.grid);
  memcpy(s.launch.block, request->block, sizeof s.launch.block);
  sim_lock();
  status = run(&s);
  sim_unlock();
  TK_EACH (shadow, s.shadows) sim_shadow_destroy(shadow);
  TK_EACH (marks, s.marks) sim_marks_destroy(marks);
  tk_arena_free(&s.launch.sites.arena);
  free(s.launch.block_epochs);
  free(s.taints);
  free(s.slots);
  free(s.local);
  free(s.shared);
  tk_arena_free(&s.arena);
  return status;
}

tk_status tk_sim_launch(const tk_sim_kernel *kernel, const uint32_t grid[3],
                        const uint32_t block[3], size_t dynamic_shared_bytes,
                        void *const *parameters) {
  sim_request request = {(const sim_kernel *)kernel, .dynamic_shared_bytes = dynamic_shared_bytes};
  memcpy(request.grid, grid, sizeof request.grid);
  memcpy(request.block, block, sizeof request.block);
  for (size_t p = 0; p < kernel->parameter_count; p++)
    if (kernel->parameter_sizes[p] == TK_SIM_TENSOR_MAP_BYTES)
      request.arguments[p].map = parameters[p];
    else
      memcpy(&request.arguments[p].value, parameters[p], kernel->parameter_sizes[p]);
  return tk_annotate(sim_perform(&request), "kernel %s", kernel->name);
}
