// What the lowerings of a shuffle are made of. In tk's kernels, a gpu.shuffle means what tk.shuffle
// does: its constant width cuts the block into groups, and all the block's threads reach it.
#ifndef TK_PASSES_GPU_SHUFFLE_H
#define TK_PASSES_GPU_SHUFFLE_H

#include "passes/gpu/block.h"

// One for each kernel.
typedef struct {
  tk_builder *b;
  MlirOperation kernel;
  int warp_threads;
  MlirValue slots;    // shared storage with a word for each thread; null until it is needed
  int64_t butterfly;  // in an exchange: the source is the thread's number xor this, unless it is 0
} tk_shuffler;

// Gives each thread the `word` of the thread whose number is `source`. All three are i32.
typedef MlirValue tk_exchange(tk_shuffler *s, MlirValue word, MlirValue source);

// Suits any width on any target, at the price of two barriers.
MlirValue tk_exchange_in_storage(tk_shuffler *s, MlirValue word, MlirValue source);

int64_t tk_shuffle_width(MlirOperation shuffle);
// Replaces the shuffle by an exchange of each 32 bits of its value, which may have any type.
void tk_lower_shuffle(tk_shuffler *s, MlirOperation shuffle, tk_exchange *exchange);

// The thread's number within its block, as an i32.
MlirValue tk_own_number(tk_shuffler *s);

// `mode` is "idx", "xor", "up" or "down".
MlirValue gpu_shuffle(tk_builder *b, const char *mode, MlirValue value, MlirValue lane,
                      MlirValue width);

#endif
