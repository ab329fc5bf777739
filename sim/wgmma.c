// wgmma's layouts and arithmetic. They are those of the PTX manual, and share no code with the
// compiler's. The product is made at once, and wgmma_hazards.c keeps it back until the wait.
//
// A factor is a row for each of M or N, with 32 bytes along the depth. In shared memory, eight
// chunks of 16 bytes make a core matrix, and a descriptor's two offsets lead from one to the next.
// With the depth contiguous, a swizzle of 128 and a stride offset of 1,024, the second chunk of
// row 9 is at start + 1,024 + 128 + 16, before the swizzle.
#include "sim/wgmma.h"

#include "sim/barriers.h"
#include "sim/counters.h"
#include "sim/history.h"
#include "sim/order.h"
#include "sim/steps.h"
#include "sim/taint.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { M = 64, WARP_ROWS = 16, LANES = 32, CORE_ROWS = 8, MAX_DEPTH = SIM_WGMMA_DEPTH_BYTES };

typedef struct {
  double values[SIM_WGMMA_MAX_N / CORE_ROWS][MAX_DEPTH][CORE_ROWS];  // eight rows side by side
  sim_taint taints[SIM_WGMMA_MAX_N];                                 // of each row
} tile;

typedef struct sim_wgmma_tiles {
  tile a, b;
  float *numbers[SIM_FACTOR_TYPES];  // of each pattern of bits, once it is needed
} workspace;

typedef struct {
  sim_warp *warps;
  const sim_instruction *in;
  workspace *space;
  int depth;
  bool has_taint;
} product;

// --- Elements ------------------------------------------------------------------------------------

static double number_of(sim_factor_type type, uint64_t bits) {
  switch (type) {
  case SIM_F16: return sim_to_double(bits, (sim_type){16, 10});
  case SIM_BF16: return sim_to_double(bits, (sim_type){16, 7});
  case SIM_E5M2: return sim_to_double(bits << 8, (sim_type){16, 10});
  case SIM_E4M3:  // it has no infinities, and its bias is 8 less than f16's
    if ((bits & 0x7f) == 0x7f) return NAN;
    return 256 * sim_to_double((bits & 0x80) << 8 | (bits & 0x7f) << 7, (sim_type){16, 10});
  case SIM_S8: return (double)sim_signed(bits, 8);
  default: return (double)bits;
  }
}

static const float *numbers_of(const product *p, sim_factor_type type) {
  float **numbers = &p->space->numbers[type];
  if (*numbers) return *numbers;
  int count = 1 << 8 * sim_factor_bytes(type);
  *numbers = TK_NEW(p->warps->launch->arena, float, count);
  for (int bits = 0; bits < count; bits++)
    (*numbers)[bits] = (float)number_of(type, (uint64_t)bits);
  return *numbers;
}

static inline double *cell(tile *t, int row, int k) {
  return &t->values[row / CORE_ROWS][k][row % CORE_ROWS];
}

static void taint_row(product *p, tile *t, int row, sim_taint taint) {
  t->taints[row] = sim_either(t->taints[row], taint);
  p->has_taint |= taint.bits != 0;
}

// As for mma.sync: a lane's words are of rows 0, 8, 0 and 8 from its own, and the last two are of
// the second half of the depth.
static void fetch_registers(product *p, int first_operand) {
  sim_factor_type type = p->in->wgmma->a.type;
  const float *numbers = numbers_of(p, type);
  int bits = 8 * sim_factor_bytes(type), each = 32 / bits;
  for (int w = 0; w < SIM_WARPGROUP_WARPS; w++)
    for (int word = 0; word < SIM_WGMMA_WORDS; word++)
      for (int lane = 0; lane < LANES; lane++) {
        uint64_t value = sim_operand(p->warps + w, p->in, first_operand + word)[lane];
        int row = WARP_ROWS * w + lane / 4 + 8 * (word % 2), k = each * (lane % 4 + 4 * (word / 2));
        for (int e = 0; e < each; e++)
          *cell(&p->space->a, row, k + e) = numbers[value >> bits * e & sim_mask(bits)];
        taint_row(p, &p->space->a, row,
                  sim_operand_taint(p->warps + w, p->in, first_operand + word, (uint64_t)lane));
      }
}

// --- Descriptors ---------------------------------------------------------------------------------

typedef struct {
  uint64_t start, leading, stride, swizzle;
} descriptor;

// The operand must be the same in all threads.
static bool read_uniform(const product *p, int operand, uint64_t *value) {
  *value = sim_operand(p->warps, p->in, operand)[0];
  for (sim_warp *warp = p->warps; warp < p->warps + SIM_WARPGROUP_WARPS; warp++)
    for (uint64_t lane = 0; lane < LANES; lane++) {
      sim_taint taint = sim_operand_taint(warp, p->in, operand, lane);
      if (taint.bits)
        return sim_report_taint(warp, lane, taint.origin,
                                sim_say("steers a wgmma by it%s", sim_at(p->in).text).text);
      if (sim_operand(warp, p->in, operand)[lane] != *value)
        return SIM_FAULT(warp->launch, "bad wgmma: %s has 0x%" PRIx64 "%s, where %s has 0x%" PRIx64,
                         sim_who_now(warp, lane).text, sim_operand(warp, p->in, operand)[lane],
                         sim_at(p->in).text, sim_who_now(p->warps, 0).text, *value);
    }
  return true;
}

static bool read_descriptor(const product *p, int operand, descriptor *d) {
  const uint64_t field = sim_mask(14), modes = UINT64_C(3) << 62;
  uint64_t bits;
  if (!read_uniform(p, operand, &bits)) return false;
  *d = (descriptor){(bits & field) * SIM_CHUNK, (bits >> 16 & field) * SIM_CHUNK,
                    (bits >> 32 & field) * SIM_CHUNK, bits & modes ? 256U >> (bits >> 62) : 0};
  if (!(bits & ~(field | field << 16 | field << 32 | modes))) return true;
  return SIM_FAULT(p->warps->launch,
                   "bad wgmma: %s has the descriptor 0x%" PRIx64
                   "%s, with a base offset or with bits outside its fields",
                   sim_who_now(p->warps, 0).text, bits, sim_at(p->in).text);
}

// The chunk that starts with element `k` of `row`. It runs along the rows if they are transposed.
static uint64_t chunk_address(descriptor d, sim_factor factor, uint64_t row, uint64_t k) {
  uint64_t size = (uint64_t)sim_factor_bytes(factor.type), offset;
  if (!d.swizzle && !factor.is_transposed)
    offset =
        row / CORE_ROWS * d.stride + row % CORE_ROWS * SIM_CHUNK + k * size / SIM_CHUNK * d.leading;
  else if (!d.swizzle)
    offset = row / CORE_ROWS * d.stride + k % CORE_ROWS * SIM_CHUNK + k / CORE_ROWS * d.leading;
  else if (!factor.is_transposed)
    offset = row / CORE_ROWS * d.stride + row % CORE_ROWS * d.swizzle + k * size;
  else
    offset = row * size / d.swizzle * d.leading + row * size % d.swizzle +
             k / CORE_ROWS * d.stride + k % CORE_ROWS * d.swizzle;
  return sim_swizzle(d.start + offset, d.swizzle);
}

static void fetch_chunk(product *p, tile *t, sim_factor factor, const sim_span *span, int row,
                        int k) {
  const float *numbers = numbers_of(p, factor.type);
  const unsigned char *bytes = sim_span_bytes(span);
  int size = sim_factor_bytes(factor.type);
  for (int at = 0; at < SIM_CHUNK; at += size) {
    *cell(t, row, k) = numbers[size == 1 ? bytes[at] : bytes[at] | bytes[at + 1] << 8];
    if (span->region->marks->count) taint_row(p, t, row, sim_span_taint(span, at, size));
    row += factor.is_transposed;
    k += !factor.is_transposed;
  }
}

// A warp reads its own rows of A, and all of B.
static bool fetch_shared(product *p, int operand, bool is_a) {
  const sim_wgmma_form *form = p->in->wgmma;
  sim_factor factor = is_a ? form->a : form->b;
  descriptor d;
  if (!read_descriptor(p, operand, &d)) return false;
  const sim_region *region = sim_shared_region_at(p->warps->launch, d.start);
  int each = SIM_CHUNK / sim_factor_bytes(factor.type);
  for (int row = 0; row < (is_a ? M : form->n); row += factor.is_transposed ? each : 1) {
    sim_warp *warp = p->warps + (is_a ? row / WARP_ROWS : 0);
    sim_deed deed = {warp,
                     sim_mask(LANES),
                     p->in,
                     region,
                     SIM_READ,
                     SIM_BY_WGMMA,
                     sim_wgmma_agent(warp->first_thread),
                     is_a ? 0 : SIM_WARPGROUP_WARPS - 1};
    for (int k = 0; k < p->depth; k += factor.is_transposed ? 1 : each) {
      sim_span span = {warp,     0,      p->in,
                       SIM_READ, region, chunk_address(d, factor, (uint64_t)row, (uint64_t)k),
                       SIM_CHUNK};
      if (!sim_check_span(&span, 1) || !sim_record(&deed, span.address, span.size)) return false;
      fetch_chunk(p, is_a ? &p->space->a : &p->space->b, factor, &span, row, k);
    }
  }
  return true;
}

// --- The product ---------------------------------------------------------------------------------

// A double holds the sums of integers exactly, and those then wrap.
static inline uint32_t accumulate(double sum, uint32_t bits, bool is_integer) {
  if (is_integer) return bits + (uint32_t)(int64_t)sum;
  float value;
  memcpy(&value, &bits, sizeof value);
  value = (float)(sum + value);
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// Eight columns of a row are two accumulators in each of four lanes.
static void multiply_row(const product *p, int row, bool adds, uint32_t time) {
  const sim_wgmma_form *form = p->in->wgmma;
  sim_warp *warp = p->warps + row / WARP_ROWS;
  double a[MAX_DEPTH], sign = form->a.is_negated != form->b.is_negated ? -1 : 1;
  for (int k = 0; k < p->depth; k++) a[k] = sign * *cell(&p->space->a, row, k);
  for (int core = 0; core < form->n / CORE_ROWS; core++) {
    double sums[CORE_ROWS] = {0};
    for (int k = 0; k < p->depth; k++)
      for (int j = 0; j < CORE_ROWS; j++) sums[j] += a[k] * p->space->b.values[core][k][j];
    for (int j = 0; j < CORE_ROWS; j++) {
      int n = 4 * core + 2 * (row / 8 % 2) + j % 2;
      uint64_t lane = 4 * (uint64_t)(row % 8) + (uint64_t)j / 2;
      uint32_t old = adds ? (uint32_t)sim_operand(warp, p->in, n)[lane] : 0;
      sim_result(warp, p->in, n)[lane] =
          sim_accumulator(accumulate(sums[j], old, form->a.type >= SIM_S8), time);
      if (!p->has_taint) continue;
      sim_taint any = sim_either(p->space->a.taints[row], p->space->b.taints[CORE_ROWS * core + j]);
      if (adds) any = sim_either(sim_operand_taint(warp, p->in, n, lane), any);
      sim_taint_result(warp, p->in, n, lane, sim_smear(any, 32));
    }
  }
}

bool sim_wgmma(sim_warp *warp, const sim_instruction *in) {
  if (!sim_gather_warpgroup(warp, in)) return false;
  sim_launch *launch = warp->launch;
  if (!launch->wgmma_tiles) launch->wgmma_tiles = TK_NEW(launch->arena, workspace, 1);
  product p = {warp - warp->number % SIM_WARPGROUP_WARPS, in, launch->wgmma_tiles,
               SIM_WGMMA_DEPTH_BYTES / sim_factor_bytes(in->wgmma->a.type)};
  memset(p.space->a.taints, 0, sizeof p.space->a.taints);
  memset(p.space->b.taints, 0, sizeof p.space->b.taints);
  uint64_t adds;
  if (in->wgmma->has_a_in_registers)
    fetch_registers(&p, in->result_count);
  else if (!fetch_shared(&p, in->result_count, true))
    return false;
  if (!fetch_shared(&p, in->operand_count - 2, false) ||
      !read_uniform(&p, in->operand_count - 1, &adds))
    return false;
  uint32_t time = sim_tick(launch);
  for (int w = 0; w < SIM_WARPGROUP_WARPS; w++) {
    if (!sim_begin_wgmma(p.warps + w, in, time)) return false;
    p.has_taint |= p.warps[w].has_taint;
  }
  for (int row = 0; row < M; row++) multiply_row(&p, row, adds, time);
  if (launch->counters) sim_counts_of(launch, in)->matrix_instructions += SIM_WARPGROUP_WARPS;
  return true;
}
