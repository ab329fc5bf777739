// The instructions. Unless its comment says otherwise, each has one result, and the operands of
// LLVM's instruction or intrinsic of that name.
#ifndef TK_SIM_STEPS_H
#define TK_SIM_STEPS_H

#include "sim/code.h"

// --- integers.c ----------------------------------------------------------------------------------

sim_step sim_move, sim_select, sim_add, sim_sub, sim_mul, sim_udiv, sim_sdiv, sim_urem, sim_srem,
    sim_and, sim_or, sim_xor, sim_shl, sim_lshr, sim_ashr, sim_smin, sim_smax, sim_umin, sim_umax,
    sim_abs, sim_ctlz, sim_cttz, sim_ctpop, sim_fshl, sim_fshr, sim_dp4a, sim_eq, sim_ne, sim_ult,
    sim_ule, sim_slt, sim_sle, sim_trunc, sim_sext, sim_umul_high, sim_smul_high;
sim_step sim_index;  // the first operand, and `number` times the signed second

// --- floats.c ------------------------------------------------------------------------------------

sim_step sim_fadd, sim_fsub, sim_fmul, sim_fdiv, sim_fma, sim_fneg, sim_fabs, sim_copysign,
    sim_fpcast, sim_fptosi, sim_fptoui, sim_sitofp, sim_uitofp;
sim_step sim_fcmp;        // `number` is an LLVMRealPredicate
sim_step sim_is_fpclass;  // the classes are the second operand
sim_step sim_unary, sim_binary;

double sim_to_double(uint64_t bits, sim_type type);
uint64_t sim_from_double(double value, sim_type type);
double sim_maximum(double a, double b);
double sim_minimum(double a, double b);

// --- access.c ------------------------------------------------------------------------------------

// The operands start with a pointer and a predicate. `number` is the alignment that the IR claims.
// A load has a result for each element, and a store an operand.
enum { SIM_ADDRESS, SIM_STORAGE, SIM_PREDICATE, SIM_DATA };
sim_step sim_load, sim_store, sim_atomic_load, sim_atomic_store, sim_cmpxchg;
sim_step sim_atomicrmw;  // the value is followed by an LLVMAtomicRMWBinOp
// Reads as many bytes as SIM_DATA says into results of 32 bits, and fills them up with zeros.
sim_step sim_load_prefix;

// --- copies.c ------------------------------------------------------------------------------------

// A store of what the sim_load_prefix just before it gave. Neither is done until the wait.
sim_step sim_start_copy;
sim_step sim_commit_copies;
sim_step sim_await_copies;  // all but as many of the latest groups as the operand says

// --- matrix.c ------------------------------------------------------------------------------------

sim_step sim_require_warp;    // fails unless every lane is active
sim_step sim_multiply_tiles;  // of `shape`; the operands are a lane's elements of A, B and C
// The operands are the four words of an 8x8 square's row, with a square in each eight lanes. Each
// result is a lane's two elements of one square, which is transposed if `number` is 1.
sim_step sim_deal_squares;
sim_step sim_collect_squares;  // the other way

// --- wgmma.c, wgmma_hazards.c --------------------------------------------------------------------

// Of the form `wgmma`. The operands are the accumulators, A's descriptor or words, B's descriptor,
// and whether to add to the accumulators.
sim_step sim_wgmma;
sim_step sim_fence_wgmmas, sim_commit_wgmmas, sim_await_wgmmas;
sim_step sim_settle;  // gives an accumulator's bits, or fails if it is pending
// These have no slots, and come before an instruction that writes a register of `wgmma`.
sim_step sim_write_accumulator, sim_write_factor;

// --- tma.c ---------------------------------------------------------------------------------------

// The operands are pointers to the box in shared memory, to the map and to a load's mbarrier, and
// then the coordinates.
sim_step sim_tma_load, sim_tma_store;
sim_step sim_commit_stores;
sim_step sim_await_stores;  // only for their reads, if `number` is 1

// --- mbarriers.c, named_barriers.c, warpgroups.c, order.c ----------------------------------------

sim_step sim_mbarrier_init, sim_mbarrier_inval;
sim_step sim_mbarrier_arrive;  // the pointer is followed by the arrivals, and the bytes to expect
sim_step sim_mbarrier_wait;    // the pointer is followed by a phase, or its parity
sim_step sim_named_barrier;    // waits if `number` is 1; without a count, it is for the block
sim_step sim_meet_warpgroup;   // at any such instruction with the same `number`
sim_step sim_set_registers;    // `number` is 1 for a raise
sim_step sim_sync_warp, sim_fence_proxy;

// --- control.c -----------------------------------------------------------------------------------

sim_step sim_jump, sim_branch, sim_return, sim_trap, sim_barrier;

// --- lanes.c -------------------------------------------------------------------------------------

// `number` is three times one of these, and the axis.
enum { SIM_THREAD_INDEX, SIM_BLOCK_SIZE, SIM_BLOCK_INDEX, SIM_GRID_SIZE, SIM_LANE, SIM_WARP_WIDTH };
sim_step sim_special;

enum { SIM_SHUFFLE_IDX, SIM_SHUFFLE_UP, SIM_SHUFFLE_DOWN, SIM_SHUFFLE_BFLY };
sim_step sim_shfl;   // `number` is the mode; a second result says whether the source was in range
sim_step sim_mbcnt;  // `number` is the first lane of the mask
enum { SIM_VOTE_ALL, SIM_VOTE_ANY, SIM_VOTE_UNI, SIM_VOTE_BALLOT };
sim_step sim_vote;  // `number` is the mode
sim_step sim_elect, sim_bpermute, sim_readfirstlane;

#endif
