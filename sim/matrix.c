// mma.sync, ldmatrix, stmatrix and MFMA. The layouts are those of the vendors' manuals, and share
// no code with the compiler's, which they put to the test.
#include "sim/matrix.h"

#include "sim/counters.h"
#include "sim/report.h"
#include "sim/steps.h"
#include "sim/taint.h"

enum { MAX_SIDE = 32, MAX_DEPTH = 32 };
#define F32 ((sim_type){32, 23})

// --- NVIDIA: a tile is made of 8x8 squares, and four lanes hold a row of each, two elements apiece

static sim_cell mma_rows(const sim_tile_shape *shape, int lane, int element) {
  (void)shape;
  int square = element / 2;
  return (sim_cell){lane / 4 + 8 * (square % 2), 2 * (lane % 4) + element % 2 + 8 * (square / 2)};
}

static sim_cell mma_columns(const sim_tile_shape *shape, int lane, int element) {
  (void)shape;
  return (sim_cell){2 * (lane % 4) + element % 2 + 8 * (element / 2), lane / 4};
}

const sim_tile_shape sim_mma_m16n8k8 = {16, 8, 8, 32, mma_rows, mma_columns, mma_rows};
const sim_tile_shape sim_mma_m16n8k16 = {16, 8, 16, 32, mma_rows, mma_columns, mma_rows};

// Of bytes, a square is 8 by 16, and a lane holds four.
static sim_cell mma_byte_rows(const sim_tile_shape *shape, int lane, int element) {
  (void)shape;
  bool is_lower = (element >= 4 && element < 8) || element >= 12;
  return (sim_cell){lane / 4 + 8 * is_lower, 4 * (lane % 4) + element % 4 + 16 * (element >= 8)};
}

static sim_cell mma_byte_columns(const sim_tile_shape *shape, int lane, int element) {
  (void)shape;
  return (sim_cell){4 * (lane % 4) + element % 4 + 16 * (element >= 4), lane / 4};
}

const sim_tile_shape sim_mma_m16n8k32 = {16, 8, 32, 32, mma_byte_rows, mma_byte_columns, mma_rows};

// --- AMD: neighbouring lanes lie across a tile, and each holds runs of four elements -------------

static sim_cell mfma_columns(const sim_tile_shape *shape, int lane, int element) {
  int run = lane / shape->n + element / 4 * (shape->lanes / shape->n);
  return (sim_cell){4 * run + element % 4, lane % shape->n};
}

static sim_cell mfma_rows(const sim_tile_shape *shape, int lane, int element) {
  return (sim_cell){lane % shape->m, 4 * (lane / shape->m) + element};
}

const sim_tile_shape sim_mfma_16x16x16 = {16, 16, 16, 64, mfma_rows, mfma_columns, mfma_columns};
const sim_tile_shape sim_mfma_32x32x8 = {32, 32, 8, 64, mfma_rows, mfma_columns, mfma_columns};

// In f32, a lane holds one element of each factor.
static sim_cell mfma_f32_rows(const sim_tile_shape *shape, int lane, int element) {
  return (sim_cell){lane % shape->m, lane / shape->m + element};
}

static sim_cell mfma_f32_columns(const sim_tile_shape *shape, int lane, int element) {
  return (sim_cell){lane / shape->n + element, lane % shape->n};
}

const sim_tile_shape sim_mfma_16x16x4 = {16,          16, 4, 64, mfma_f32_rows, mfma_f32_columns,
                                         mfma_columns};

// --- Steps ---------------------------------------------------------------------------------------

bool sim_require_warp(sim_warp *warp, const sim_instruction *in) {
  if (warp->parked_count && !sim_gather(warp, in, sim_polling_lanes(warp))) return false;
  sim_lanes absent = sim_mask(warp->width) & ~warp->active;
  if (!absent) return true;
  return SIM_FAULT(
      warp->launch, "divergent matrix instruction: %s runs it%s without lane %d of its warp",
      sim_who_now(warp, sim_first(warp->active)).text, sim_at(in).text, (int)sim_first(absent));
}

// An element of the product depends on a row of A, a column of B and its own element of C.
static void taint_product(sim_warp *warp, const sim_instruction *in, int a_count, int b_count) {
  const sim_tile_shape *s = in->shape;
  sim_taint rows[MAX_SIDE] = {0}, columns[MAX_SIDE] = {0};
  for (int e = 0; e < a_count + b_count; e++)
    SIM_EACH_LANE (lane, sim_tainted_lanes(warp, in->slots[in->result_count + e]))
      *(e < a_count ? &rows[s->a(s, (int)lane, e).row]
                    : &columns[s->b(s, (int)lane, e - a_count).column]) =
          sim_operand_taint(warp, in, e, lane);
  SIM_EACH_LANE (lane, warp->active)
    for (int e = 0; e < in->result_count; e++) {
      sim_cell at = s->c(s, (int)lane, e);
      sim_taint own = sim_operand_taint(warp, in, a_count + b_count + e, lane);
      sim_taint any = sim_either(own, sim_either(rows[at.row], columns[at.column]));
      sim_taint_result(warp, in, e, lane, sim_smear(any, F32.bits));
    }
}

// Integers come extended to 32 bits. A double holds their sums exactly, and those then wrap.
static double number_of(uint64_t bits, sim_type type) {
  return type.fraction ? sim_to_double(bits, type) : (double)sim_signed(bits, type.bits);
}

static uint64_t bits_of(double number, sim_type type) {
  return type.fraction ? sim_from_double(number, type) : (uint32_t)(int64_t)number;
}

// The vendors leave open how a sum is rounded on its way. Here it is rounded once.
bool sim_multiply_tiles(sim_warp *warp, const sim_instruction *in) {
  if (!sim_require_warp(warp, in)) return false;
  if (warp->launch->counters) sim_counts_of(warp->launch, in)->matrix_instructions++;
  const sim_tile_shape *s = in->shape;
  int a_count = s->m * s->k / s->lanes, b_count = s->k * s->n / s->lanes;
  sim_type sums = in->type.fraction ? F32 : in->type;
  double rows[MAX_SIDE][MAX_DEPTH] = {0}, columns[MAX_SIDE][MAX_DEPTH] = {0};
  for (int lane = 0; lane < s->lanes; lane++) {
    for (int e = 0; e < a_count; e++) {
      sim_cell at = s->a(s, lane, e);
      rows[at.row][at.column] = number_of(sim_operand(warp, in, e)[lane], in->type);
    }
    for (int e = 0; e < b_count; e++) {
      sim_cell at = s->b(s, lane, e);
      columns[at.column][at.row] = number_of(sim_operand(warp, in, a_count + e)[lane], in->type);
    }
  }
  for (int lane = 0; lane < s->lanes; lane++)
    for (int e = 0; e < in->result_count; e++) {
      sim_cell at = s->c(s, lane, e);
      double sum = number_of(sim_operand(warp, in, a_count + b_count + e)[lane], sums);
      for (int k = 0; k < s->k; k++) sum += rows[at.row][k] * columns[at.column][k];
      sim_result(warp, in, e)[lane] = bits_of(sum, sums);
    }
  if (warp->has_taint) taint_product(warp, in, a_count, b_count);
  return true;
}

bool sim_deal_squares(sim_warp *warp, const sim_instruction *in) {
  for (int square = 0; square < in->result_count; square++)
    for (int lane = 0; lane < warp->width; lane++) {
      uint64_t pair = 0;
      sim_taint taint = {0};
      for (int half = 0; half < 2; half++) {
        int across = lane / 4, along = 2 * (lane % 4) + half;
        int row = in->number ? along : across, column = in->number ? across : along;
        int source = 8 * square + row, shift = 16 * (column % 2);
        pair |= (sim_operand(warp, in, column / 2)[source] >> shift & 0xffff) << 16 * half;
        if (!warp->has_taint) continue;
        sim_taint word = sim_operand_taint(warp, in, column / 2, (uint64_t)source);
        word.bits = (word.bits >> shift & 0xffff) << 16 * half;
        taint = sim_either(taint, word);
      }
      sim_result(warp, in, square)[lane] = pair;
      sim_taint_result(warp, in, square, (uint64_t)lane, taint);
    }
  return true;
}

bool sim_collect_squares(sim_warp *warp, const sim_instruction *in) {
  for (int lane = 0; lane < 8 * in->operand_count; lane++)
    for (int word = 0; word < in->result_count; word++) {
      uint64_t pair = 0;
      sim_taint taint = {0};
      for (int half = 0; half < 2; half++) {
        int row = lane % 8, column = 2 * word + half;
        int across = in->number ? column : row, along = in->number ? row : column;
        int source = 4 * across + along / 2, shift = 16 * (along % 2);
        pair |= (sim_operand(warp, in, lane / 8)[source] >> shift & 0xffff) << 16 * half;
        sim_taint given = sim_operand_taint(warp, in, lane / 8, (uint64_t)source);
        given.bits = (given.bits >> shift & 0xffff) << 16 * half;
        taint = sim_either(taint, given);
      }
      sim_result(warp, in, word)[lane] = pair;
      sim_taint_result(warp, in, word, (uint64_t)lane, taint);
    }
  return true;
}
