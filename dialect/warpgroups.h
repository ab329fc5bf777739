// The ops of Hopper's kernels, in which warps have roles: TMA copies, the mbarriers that say when
// those have landed, and wgmma. docs/hopper.md lists them.
//
// All of such a kernel's shared memory is one flat buffer of i32, and a place in it is an i32 that
// counts bytes. A tile there is a row of boxes, each with rows of 128 bytes in TMA's swizzle.
#ifndef TK_DIALECT_WARPGROUPS_H
#define TK_DIALECT_WARPGROUPS_H

#include "dialect/dialect.h"

enum {
  TK_WARP_THREADS = 32,
  TK_WARPGROUP_WARPS = 4,
  TK_WARPGROUP_THREADS = TK_WARPGROUP_WARPS * TK_WARP_THREADS,
  TK_MOST_CONSUMERS = 3,  // warpgroups that multiply, in one block
  TK_WGMMA_ROWS = 64,
  TK_WGMMA_MOST_COLUMNS = 256,
  TK_WGMMA_DEPTH_BYTES = 32,
  TK_BOX_ROW_BYTES = 128,
  TK_SWIZZLE_BYTES = 8 * TK_BOX_ROW_BYTES,  // the swizzle's period, at which tiles start
  TK_MOST_BOX_ROWS = 256,
};

// On a block loop: the launch has a block for each iteration, so no block strides over the grid.
#define TK_RESIDENT "resident"

bool tk_is_warpgroup_op(MlirOperation op);
// One of those that older chips lack: all but a warp's votes, swaps and plain meetings.
bool tk_needs_hopper(MlirOperation op);

// An operand of tk.wgmma.
typedef struct {
  MlirValue value;     // a place in shared memory; or, on the left, a vector of words in registers
  MlirType element;    // f16, bf16, f8E4M3FN or f8E5M2
  int64_t box_bytes;   // from one box of the tile to the next
  bool is_transposed;  // its boxes' rows run along the product's side, and not along the depth
} tk_wgmma_operand;

// Starts to add `steps` instructions' worth of depth to the sums; or if those are null, to set
// them. The result has a thread's share of 64 rows by `columns`, and is for another tk.wgmma or a
// tk.await_sums alone.
MlirValue tk_wgmma(tk_builder *b, MlirValue storage, const tk_wgmma_operand operands[2],
                   int64_t steps, int64_t columns, MlirValue sums);
tk_wgmma_operand tk_operand_of_wgmma(MlirOperation op, int side);
// Waits until only the last `pending` of the warp's tk.wgmma may be unfinished, and gives the sums.
tk_values tk_await_sums(tk_builder *b, int64_t pending, tk_values sums);

// Any of the others. `count` is left out if it is negative.
MlirOperation tk_warpgroup_op(tk_builder *b, const char *name, tk_values operands, int64_t count);
MlirValue tk_all_lanes(tk_builder *b, MlirValue condition);
// The value of the lane whose number differs from this one's by the bits of `mask`.
MlirValue tk_swap_lanes(tk_builder *b, MlirValue value, int64_t mask);

#endif
