// Loads, stores and atomics, each checked before it acts.
#include "sim/copies.h"
#include "sim/counters.h"
#include "sim/gaps.h"
#include "sim/report.h"
#include "sim/span.h"
#include "sim/steps.h"
#include "sim/taint.h"

#include <inttypes.h>
#include <llvm-c/Core.h>
#include <math.h>
#include <string.h>

static inline uint64_t get(const unsigned char *bytes, int size) {
  uint64_t value = 0;
  switch (size) {
  case 1: return *bytes;
  case 2: memcpy(&value, bytes, 2); return value;
  case 4: memcpy(&value, bytes, 4); return value;
  default: memcpy(&value, bytes, 8); return value;
  }
}

static inline void put(unsigned char *bytes, int size, uint64_t value) {
  switch (size) {
  case 1: *bytes = (unsigned char)value; break;
  case 2: memcpy(bytes, &value, 2); break;
  case 4: memcpy(bytes, &value, 4); break;
  default: memcpy(bytes, &value, 8); break;
  }
}

static bool holds(const sim_region *region, uint64_t address, uint64_t size) {
  return address - region->address < region->size &&
         size <= region->size - (address - region->address);
}

static bool is_allowed(const sim_access *a, uint64_t address) {
  return holds(a->region, address, (uint64_t)a->count * (uint64_t)sim_bytes(a->in->type)) &&
         !(address & ((uint64_t)a->in->number - 1)) &&
         (a->kind == SIM_READ || !a->region->storage->read_only);
}

static bool meets_gap(const sim_access *a, uint64_t lane) {
  return a->region->gaps && sim_meets_gap(a->region->gaps, a->addresses[lane] - a->region->address,
                                          (uint64_t)a->count * (uint64_t)sim_bytes(a->in->type));
}

static bool report(const sim_access *a, uint64_t lane) {
  const sim_region *region = a->region;
  sim_launch *launch = a->warp->launch;
  uint64_t address = a->addresses[lane], past = address % (uint64_t)a->in->number;
  int64_t size = sim_bytes(a->in->type), first = (int64_t)(region->address - region->start);
  int64_t unit = a->in->is_raw ? 1 : size;
  sim_words amount = a->in->is_raw ? sim_say("%" PRId64 " bytes from ", a->count * size)
                                   : sim_say("a vector of %d from ", a->count);
  sim_words deed = sim_say("%s %s %s%s%s", sim_who_now(a->warp, lane).text, sim_verb(a->kind),
                           a->count > 1 ? amount.text : "", sim_what(region, address, a->in).text,
                           sim_at(a->in).text);
  if (region == &launch->regions[SIM_ANY_STORAGE])
    return SIM_FAULT(launch, "out of bounds: %s %s address 0x%" PRIx64 "%s, which is in no buffer",
                     sim_who_now(a->warp, lane).text, sim_verb(a->kind), address,
                     sim_at(a->in).text);
  if (!region->size) return SIM_FAULT(launch, "out of bounds: %s; it has no elements", deed.text);
  if (!holds(region, address, (uint64_t)(a->count * size)))
    return SIM_FAULT(launch, "out of bounds: %s; its %s are %" PRId64 " to %" PRId64, deed.text,
                     a->in->is_raw ? "bytes" : "elements", first / unit,
                     (first + (int64_t)region->size) / unit - 1);
  if (meets_gap(a, lane))
    return SIM_FAULT(launch, "out of bounds: %s, in a gap between the elements of the view",
                     deed.text);
  if (past)
    return SIM_FAULT(launch, "misaligned: %s, %" PRIu64 " bytes past a multiple of %" PRId64,
                     deed.text, past, a->in->number);
  return SIM_FAULT(launch, "broken readonly: %s", deed.text);
}

static bool check(const sim_access *a) {
  SIM_EACH_LANE (lane, a->lanes)
    if (!is_allowed(a, a->addresses[lane])) return report(a, lane);
  SIM_EACH_LANE (lane, a->region->gaps ? a->lanes : 0)
    if (meets_gap(a, lane)) return report(a, lane);
  return true;
}

const sim_region *sim_region_of(const sim_access *a, uint64_t lane) {
  const sim_launch *launch = a->warp->launch;
  int number = (int)sim_operand(a->warp, a->in, SIM_STORAGE)[lane];
  if (number != SIM_ANY_STORAGE) return &launch->regions[number];
  number = launch->kernel->storage.count - 1;
  while (number != SIM_ANY_STORAGE && !holds(&launch->regions[number], a->addresses[lane], 1))
    number--;
  return &launch->regions[number];
}

const sim_region *sim_shared_region_at(const sim_launch *launch, uint64_t address) {
  TK_EACH (storage, launch->kernel->storage)
    if (storage.space == SIM_SHARED && holds(&launch->regions[storage_at], address, 1))
      return &launch->regions[storage_at];
  return &launch->regions[SIM_ANY_STORAGE];
}

sim_span sim_shared_span(sim_warp *warp, const sim_instruction *in, int first, uint64_t lane) {
  uint64_t address = sim_operand(warp, in, first + SIM_ADDRESS)[lane];
  const sim_region *region =
      &warp->launch->regions[sim_operand(warp, in, first + SIM_STORAGE)[lane]];
  if (region->storage->space != SIM_SHARED) region = sim_shared_region_at(warp->launch, address);
  return (sim_span){warp, lane, in, SIM_ATOMIC, region, address};
}

bool sim_check_span(const sim_span *span, int alignment) {
  uint64_t addresses[SIM_MAX_WIDTH];
  sim_access a = sim_span_access(span, addresses);
  sim_instruction in = *span->in;
  in.number = alignment;
  a.in = &in;
  return check(&a) && (!a.warp->launch->copies || sim_check_landed(&a));
}

// Narrows the access to the first of `lanes`, and to those that share its region.
static void take_one_region(sim_access *a, sim_lanes lanes) {
  a->region = sim_region_of(a, sim_first(lanes));
  a->lanes = lanes;
  if (a->in->storage == SIM_ANY_STORAGE)
    SIM_EACH_LANE (lane, lanes)
      a->lanes ^= (sim_lanes)(sim_region_of(a, lane) != a->region) << lane;
}

static sim_lanes predicated_lanes(const sim_warp *warp, const sim_instruction *in) {
  const uint64_t *predicate = sim_operand(warp, in, SIM_PREDICATE);
  sim_lanes lanes = 0;
  if (in->slots[in->result_count + SIM_PREDICATE] == SIM_TRUE) return warp->active;
  SIM_EACH_LANE (lane, warp->active) lanes |= predicate[lane] << lane;
  return lanes;
}

// Finds one of each lane's scalars in the host's memory.
typedef struct {
  unsigned char *bytes;
  const uint64_t *addresses;
  uint64_t origin, stride;
  int size;
} cursor;

static inline unsigned char *at(cursor c, uint64_t lane) {
  return c.bytes + (c.addresses[lane] - c.origin + c.stride * lane);
}

// Does one element of an access, and gives the lanes that stored what was there already.
typedef sim_lanes action(const sim_access *a, cursor c, int element);

static bool perform(sim_warp *warp, const sim_instruction *in, sim_kind kind, int count,
                    action *act) {
  sim_access a = {warp, in, kind, count, sim_operand(warp, in, SIM_ADDRESS)};
  for (sim_lanes left = predicated_lanes(warp, in); left; left &= ~a.lanes) {
    take_one_region(&a, left);
    if (!check(&a)) return false;
    if (warp->launch->copies && !sim_check_landed(&a)) return false;
    if (warp->launch->counters) sim_count_access(&a);
    cursor c = {a.region->bytes + a.region->thread_stride * (uint64_t)warp->first_thread,
                a.addresses, a.region->address, a.region->thread_stride, sim_bytes(in->type)};
    for (int element = 0; element < count; element++, c.bytes += c.size) {
      sim_lanes repeats = act(&a, c, element);
      if (a.region->shadow && !sim_touch(&a, element, repeats)) return false;
    }
    if (sim_needs_tracking(&a) && !sim_track_access(&a)) return false;
  }
  return true;
}

static sim_lanes load(const sim_access *a, cursor c, int element) {
  uint64_t *to = sim_result(a->warp, a->in, element), mask = sim_mask(a->in->type.bits);
  SIM_EACH_LANE (lane, a->lanes) to[lane] = get(at(c, lane), c.size) & mask;
  return 0;
}

static sim_lanes store(const sim_access *a, cursor c, int element) {
  const uint64_t *values = sim_operand(a->warp, a->in, SIM_DATA + element);
  sim_lanes repeats = 0;
  SIM_EACH_LANE (lane, a->lanes) {
    repeats |= (sim_lanes)(get(at(c, lane), c.size) == values[lane]) << lane;
    put(at(c, lane), c.size, values[lane]);
  }
  return a->kind == SIM_WRITE ? repeats : 0;
}

static double combine_floats(LLVMAtomicRMWBinOp operation, double a, double b) {
  switch (operation) {
  case LLVMAtomicRMWBinOpFAdd: return a + b;
  case LLVMAtomicRMWBinOpFSub: return a - b;
  case LLVMAtomicRMWBinOpFMax: return fmax(a, b);
  case LLVMAtomicRMWBinOpFMin: return fmin(a, b);
  case LLVMAtomicRMWBinOpFMaximum: return sim_maximum(a, b);
  default: return sim_minimum(a, b);
  }
}

static uint64_t combine(LLVMAtomicRMWBinOp operation, uint64_t a, uint64_t b, sim_type type) {
  bool less = sim_signed(a, type.bits) < sim_signed(b, type.bits);
  switch (operation) {
  case LLVMAtomicRMWBinOpXchg: return b;
  case LLVMAtomicRMWBinOpAdd: return a + b;
  case LLVMAtomicRMWBinOpSub: return a - b;
  case LLVMAtomicRMWBinOpAnd: return a & b;
  case LLVMAtomicRMWBinOpNand: return ~(a & b);
  case LLVMAtomicRMWBinOpOr: return a | b;
  case LLVMAtomicRMWBinOpXor: return a ^ b;
  case LLVMAtomicRMWBinOpMax: return less ? b : a;
  case LLVMAtomicRMWBinOpMin: return less ? a : b;
  case LLVMAtomicRMWBinOpUMax: return a < b ? b : a;
  case LLVMAtomicRMWBinOpUMin: return a < b ? a : b;
  case LLVMAtomicRMWBinOpUIncWrap: return a >= b ? 0 : a + 1;
  case LLVMAtomicRMWBinOpUDecWrap: return a == 0 || a > b ? b : a - 1;
  case LLVMAtomicRMWBinOpUSubCond: return a >= b ? a - b : a;
  case LLVMAtomicRMWBinOpUSubSat: return a >= b ? a - b : 0;
  default:
    return sim_from_double(
        combine_floats(operation, sim_to_double(a, type), sim_to_double(b, type)), type);
  }
}

static sim_lanes update(const sim_access *a, cursor c, int element) {
  const uint64_t *values = sim_operand(a->warp, a->in, SIM_DATA + element);
  const uint64_t *operation = sim_operand(a->warp, a->in, SIM_DATA + a->count);
  uint64_t *old = sim_result(a->warp, a->in, element);
  SIM_EACH_LANE (lane, a->lanes) {
    old[lane] = get(at(c, lane), c.size);
    put(at(c, lane), c.size,
        combine((LLVMAtomicRMWBinOp)operation[lane], old[lane], values[lane], a->in->type));
  }
  return 0;
}

static sim_lanes exchange(const sim_access *a, cursor c, int element) {
  const uint64_t *expected = sim_operand(a->warp, a->in, SIM_DATA);
  const uint64_t *values = sim_operand(a->warp, a->in, SIM_DATA + 1);
  uint64_t *old = sim_result(a->warp, a->in, element), *matches = sim_result(a->warp, a->in, 1);
  SIM_EACH_LANE (lane, a->lanes) {
    old[lane] = get(at(c, lane), c.size);
    matches[lane] = old[lane] == expected[lane];
    if (matches[lane]) put(at(c, lane), c.size, values[lane]);
  }
  return 0;
}

bool sim_load(sim_warp *warp, const sim_instruction *in) {
  return perform(warp, in, SIM_READ, in->result_count, load);
}

static bool load_lane_prefix(sim_access a, uint64_t lane) {
  if (a.sizes[lane] > (uint64_t)a.count)
    return SIM_FAULT(a.warp->launch, "bad copy: %s takes %" PRIu64 " bytes for a copy of %d%s",
                     sim_who_now(a.warp, lane).text, a.sizes[lane], a.count, sim_at(a.in).text);
  a.count = (int)a.sizes[lane];
  a.lanes = (sim_lanes)1 << lane;
  if (!check(&a)) return false;
  uint32_t words[4] = {0};
  memcpy(words, a.region->bytes + (a.addresses[lane] - a.region->address), (size_t)a.count);
  for (int n = 0; n < a.in->result_count; n++) sim_result(a.warp, a.in, n)[lane] = words[n];
  if (sim_needs_tracking(&a)) sim_track_prefix(&a);
  for (int byte = 0; a.region->shadow && byte < a.count; byte++)
    if (!sim_touch(&a, byte, 0)) return false;
  return true;
}

// A lane that takes no bytes may have any address.
bool sim_load_prefix(sim_warp *warp, const sim_instruction *in) {
  sim_access a = {warp,
                  in,
                  SIM_READ,
                  4 * in->result_count,
                  sim_operand(warp, in, SIM_ADDRESS),
                  .sizes = sim_operand(warp, in, SIM_DATA)};
  sim_lanes left = 0;
  SIM_EACH_LANE (lane, warp->active) {
    left |= (sim_lanes)(a.sizes[lane] > 0) << lane;
    for (int n = 0; n < in->result_count; n++) sim_result(warp, in, n)[lane] = 0;
  }
  for (; left; left &= ~a.lanes) {
    take_one_region(&a, left);
    SIM_EACH_LANE (lane, a.lanes)
      if (!load_lane_prefix(a, lane)) return false;
    if (warp->launch->counters) sim_count_access(&a);
  }
  return true;
}

bool sim_store(sim_warp *warp, const sim_instruction *in) {
  return perform(warp, in, SIM_WRITE, in->operand_count - SIM_DATA, store);
}

bool sim_atomic_load(sim_warp *warp, const sim_instruction *in) {
  return perform(warp, in, SIM_ATOMIC, in->result_count, load);
}

bool sim_atomic_store(sim_warp *warp, const sim_instruction *in) {
  return perform(warp, in, SIM_ATOMIC, in->operand_count - SIM_DATA, store);
}

bool sim_atomicrmw(sim_warp *warp, const sim_instruction *in) {
  return perform(warp, in, SIM_ATOMIC, in->result_count, update);
}

bool sim_cmpxchg(sim_warp *warp, const sim_instruction *in) {
  return perform(warp, in, SIM_ATOMIC, 1, exchange);
}
