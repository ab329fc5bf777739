// The bytes move at once. They stay the copy's until a wait says otherwise, but for those that a
// load reads, which count as read by the thread that starts it.
//
// A box lies densely in shared memory, innermost side first, and is then swizzled. Of a box of 64
// by 8 f16 at 0x400, with a swizzle of 128, the second row's first chunk goes from 0x480 to 0x490.
#include "sim/tma.h"

#include "sim/barriers.h"
#include "sim/counters.h"
#include "sim/history.h"
#include "sim/order.h"
#include "sim/queue.h"
#include "sim/steps.h"

#include <inttypes.h>
#include <string.h>

enum { BOX_ALIGNMENT = 128 };
// The operands: two pointers, then the mbarrier's for a load, then the coordinates.
enum { SHARED = 0, MAP = 2, MBARRIER = 4, STORE_COORDINATES = 4, LOAD_COORDINATES = 6 };

typedef struct {
  const tk_sim_tensor_map *map;
  sim_span shared, global;  // the whole box, and the chunk that is being copied
  int64_t start[TK_SIM_MAX_MAP_RANK];
  sim_deed deed;
  sim_box_tally tally;
} copy;

static bool refuse(const copy *c, sim_words reason) {
  const sim_span *s = &c->shared;
  return SIM_FAULT(s->warp->launch, "bad copy: %s starts TMA%s %s",
                   sim_who_now(s->warp, s->lane).text, sim_at(s->in).text, reason.text);
}

static uint64_t row_bytes(const tk_sim_tensor_map *map) { return map->box[0] * map->strides[0]; }

static bool find_map(copy *c, uint32_t rank) {
  const sim_span *s = &c->shared;
  const sim_launch *launch = s->warp->launch;
  uint64_t offset = sim_operand(s->warp, s->in, MAP)[s->lane] - SIM_MAP_BASE;
  uint64_t number = offset / TK_SIM_TENSOR_MAP_BYTES;
  if (offset % TK_SIM_TENSOR_MAP_BYTES == 0 && number < launch->kernel->info.parameter_count)
    c->map = launch->maps[number].map;
  if (!c->map)
    return refuse(c, sim_say("with a pointer that is not to a parameter with an encoded map"));
  c->global.region = launch->maps[number].region;
  if (c->map->rank != rank)
    return refuse(c, sim_say("with %u coordinates for a map of %u dimensions", rank, c->map->rank));
  if (c->map->swizzle_bytes > row_bytes(c->map))
    return SIM_FAULT(s->warp->launch,
                     "the simulator cannot run a box whose rows are narrower than its swizzle%s",
                     sim_at(s->in).text);
  return true;
}

static bool prepare(copy *c, sim_warp *warp, const sim_instruction *in, uint64_t lane, bool loads) {
  *c = (copy){.shared = sim_shared_span(warp, in, SHARED, lane),
              .global = {warp, lane, in, loads ? SIM_READ : SIM_WRITE}};
  c->shared.kind = loads ? SIM_WRITE : SIM_READ;
  c->deed = (sim_deed){warp, UINT64_C(1) << lane, in, c->shared.region, c->shared.kind, SIM_BY_TMA};
  int first = loads ? LOAD_COORDINATES : STORE_COORDINATES, rank = in->operand_count - first;
  if (!find_map(c, (uint32_t)rank)) return false;
  assert(c->map);
  c->shared.size = c->map->strides[0];
  for (int d = 0; d < rank; d++) {
    c->start[d] = sim_signed(sim_operand(warp, in, first + d)[lane], 32);
    if (!loads && c->start[d] < 0)
      return refuse(c, sim_say("to store at the negative coordinate %" PRId64, c->start[d]));
    c->shared.size *= c->map->box[d];
  }
  if (c->start[0] * (int64_t)c->map->strides[0] % SIM_CHUNK)
    return refuse(c, sim_say("from element %" PRId64
                             " of a row, which is not at a multiple of 16 bytes",
                             c->start[0]));
  if (c->shared.size > INT32_MAX) c->shared.size = INT32_MAX;
  return sim_check_span(&c->shared, BOX_ALIGNMENT);
}

// Finds the part of the tensor that the chunk at `offset` in the box stands for. It may be empty.
static void locate(copy *c, uint64_t offset) {
  const tk_sim_tensor_map *map = c->map;
  uint64_t row = offset / row_bytes(map), row_end = map->extents[0] * map->strides[0];
  uint64_t along = (uint64_t)c->start[0] * map->strides[0] + offset % row_bytes(map);
  bool is_inside = along < row_end;
  c->global.address = map->address + along;
  for (uint32_t d = 1; d < map->rank; row /= map->box[d++]) {
    uint64_t index = (uint64_t)c->start[d] + row % map->box[d];
    is_inside &= index < map->extents[d];
    c->global.address += index * map->strides[d];
  }
  c->global.size = !is_inside ? 0 : row_end - along < SIM_CHUNK ? row_end - along : SIM_CHUNK;
}

// A load fills what overhangs the tensor with zeros, and a store drops it.
static bool copy_chunk(copy *c, uint64_t offset) {
  bool loads = c->shared.kind == SIM_WRITE;
  locate(c, offset);
  sim_span shared = c->shared, *global = &c->global;
  shared.address = sim_swizzle(shared.address + offset, c->map->swizzle_bytes);
  shared.size = loads ? SIM_CHUNK : global->size;
  if (!shared.size) return true;
  if (shared.size < SIM_CHUNK)  // the chip would write the whole chunk
    return refuse(c, sim_say("to store the end of a row of %" PRIu64
                             " bytes, and would write on to the next multiple of 16",
                             c->map->extents[0] * c->map->strides[0]));
  if (!sim_check_span(&shared, 1) || !sim_record(&c->deed, shared.address, shared.size))
    return false;
  if (loads) memset(sim_span_bytes(&shared), 0, SIM_CHUNK);
  const sim_span *to = loads ? &shared : global, *from = loads ? global : &shared;
  if (global->size) {
    if (!sim_check_span(global, 1)) return false;
    bool repeats = !loads && !memcmp(sim_span_bytes(to), sim_span_bytes(from), global->size);
    if (global->region->shadow && !sim_touch_span(global, repeats)) return false;
    if (global->warp->launch->counters) sim_count_span(global, &c->tally);
    memcpy(sim_span_bytes(to), sim_span_bytes(from), global->size);
  }
  return sim_track_copy(to, from);
}

static bool copy_box(copy *c) {
  for (uint64_t offset = 0; offset < c->shared.size; offset += SIM_CHUNK)
    if (!copy_chunk(c, offset)) return false;
  return true;
}

bool sim_tma_load(sim_warp *warp, const sim_instruction *in) {
  SIM_EACH_LANE (lane, warp->active) {
    copy c;
    if (!prepare(&c, warp, in, lane, true)) return false;
    sim_span mbarrier = sim_shared_span(warp, in, MBARRIER, lane);
    c.deed.agent = sim_mbarrier_agent(mbarrier);
    if (c.deed.agent < 0 || !copy_box(&c) || !sim_mbarrier_receive(mbarrier, c.shared.size))
      return false;
  }
  return true;
}

// --- Stores and their groups ---------------------------------------------------------------------

struct sim_tma_stores {
  sim_queue *reads, *writes;  // for each thread: a store has read its box before it has written it
};

sim_tma_stores *sim_tma_stores_create(const sim_launch *launch) {
  sim_tma_stores *stores = TK_NEW(launch->arena, sim_tma_stores, 1);
  stores->reads = TK_NEW(launch->arena, sim_queue, launch->thread_count);
  stores->writes = TK_NEW(launch->arena, sim_queue, launch->thread_count);
  return stores;
}

bool sim_tma_store(sim_warp *warp, const sim_instruction *in) {
  sim_launch *launch = warp->launch;
  SIM_EACH_LANE (lane, warp->active) {
    int thread = sim_thread(warp, lane);
    copy c;
    if (!prepare(&c, warp, in, lane, false)) return false;
    c.deed.agent = sim_store_reading_agent(thread);
    if (!copy_box(&c)) return false;
    uint32_t time = sim_tick(launch);
    sim_enqueue(launch, &launch->tma_stores->reads[thread], in, time);
    sim_enqueue(launch, &launch->tma_stores->writes[thread], in, time);
  }
  return true;
}

bool sim_commit_stores(sim_warp *warp, const sim_instruction *in) {
  (void)in;
  SIM_EACH_LANE (lane, warp->active) {
    warp->launch->tma_stores->reads[sim_thread(warp, lane)].open_group++;
    warp->launch->tma_stores->writes[sim_thread(warp, lane)].open_group++;
  }
  return true;
}

bool sim_await_stores(sim_warp *warp, const sim_instruction *in) {
  const sim_tma_stores *stores = warp->launch->tma_stores;
  SIM_EACH_LANE (lane, warp->active) {
    int thread = sim_thread(warp, lane);
    uint64_t groups_left = sim_operand(warp, in, 0)[lane];
    uint32_t read = sim_retire(&stores->reads[thread], groups_left);
    uint32_t written = in->number ? 0 : sim_retire(&stores->writes[thread], groups_left);
    if (read) sim_learn(warp, UINT64_C(1) << lane, sim_store_reading_agent(thread), read);
    if (written) sim_learn(warp, UINT64_C(1) << lane, sim_store_writing_agent(thread), written);
  }
  return true;
}

// Their writes may outlast the block.
bool sim_tma_stores_finish(sim_launch *launch) {
  for (int thread = 0; thread < launch->thread_count; thread++) {
    launch->tma_stores->writes[thread].pending.count = 0;
    TK_EACH (store, launch->tma_stores->reads[thread].pending)
      return SIM_FAULT(launch,
                       "unfinished copy: the block ends, but %s has not waited for the TMA store "
                       "that it began%s",
                       sim_who(launch, thread, launch->epoch).text, sim_at(store.in).text);
  }
  return true;
}
