// wgmma: a warpgroup's product of 64 rows, which runs beside its threads until they wait for it.
#ifndef TK_SIM_WGMMA_H
#define TK_SIM_WGMMA_H

#include "sim/machine.h"

typedef enum {
  SIM_F16,
  SIM_BF16,
  SIM_E4M3,
  SIM_E5M2,
  SIM_S8,
  SIM_U8,
  SIM_FACTOR_TYPES
} sim_factor_type;

// The depth always spans 32 bytes, of which a lane holds four words if A is in registers.
enum { SIM_WGMMA_DEPTH_BYTES = 32, SIM_WGMMA_WORDS = 4, SIM_WGMMA_MAX_N = 256 };

static inline int sim_factor_bytes(sim_factor_type type) { return type <= SIM_BF16 ? 2 : 1; }

typedef struct {
  sim_factor_type type;
  bool is_transposed, is_negated;
} sim_factor;

typedef struct sim_wgmma_form {
  int n;
  sim_factor a, b;
  bool has_a_in_registers;
  int number;  // among the kernel's
} sim_wgmma_form;

// --- wgmma_hazards.c -----------------------------------------------------------------------------

typedef struct sim_wgmmas sim_wgmmas;

sim_wgmmas *sim_wgmmas_create(const sim_launch *launch);
// Fails if one is pending, and forgets the block's.
bool sim_wgmmas_finish(sim_launch *launch);
// Checks a warp's registers, and notes that its wgmma is pending. `time` is just after it began.
bool sim_begin_wgmma(sim_warp *warp, const sim_instruction *in, uint32_t time);

// An accumulator carries that time above its 32 bits, through moves, until sim_settle drops it.
static inline uint64_t sim_accumulator(uint32_t bits, uint32_t time) {
  return (uint64_t)time << 32 | bits;
}

// --- wgmma_guards.c ------------------------------------------------------------------------------

// Puts sim_settle, sim_write_accumulator and sim_write_factor into finished code.
void sim_guard_registers(tk_arena *arena, sim_kernel *kernel);

#endif
