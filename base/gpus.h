// The table of GPUs: what a core holds, and the rates that the cost model counts against. A core is
// NVIDIA's SM or AMD's CU. Each row stands for a well-known product of its architecture.
#ifndef TK_BASE_GPUS_H
#define TK_BASE_GPUS_H

#include <stdint.h>

typedef struct tk_gpu {
  int cores;

  // What a core holds.
  int registers;  // of 32 bits
  int threads, blocks;
  int shared_kib;
  int reserved_bytes;    // of shared memory, that the system takes for each block
  int thread_registers;  // the most that one thread can name

  // What a core does in a cycle. Instructions count once for each lane.
  double instructions;
  double arithmetic, doubles;  // multiply-adds of f32, and of f64
  double special;              // approximations of exp2, reciprocals and the like
  double matrix;               // multiply-adds of f16, by instructions that one warp runs
  double warpgroup_matrix;     // the same, by those that four warps run together
  double shared_rate, l2_rate, memory_rate;  // bytes, while all cores draw on L2 and memory

  int l2_kib;
  int latency;  // cycles, of a load from memory
} tk_gpu;

// A chip as a target names it.
typedef struct {
  const char *name;
  int version, warp_threads;  // as in tk_target
  const tk_gpu *gpu;
} tk_gpu_chip;

// The rows, and then NULL. The first of each vendor is its default.
const tk_gpu_chip *tk_cuda_chip_at(int number);
const tk_gpu_chip *tk_rocm_chip_at(int number);
// For targets whose device is not known when compiling.
extern const tk_gpu tk_unknown_gpu;

// What a block of a kernel takes.
typedef struct {
  int64_t threads;
  int64_t registers;  // of each thread
  int64_t shared_bytes;
} tk_gpu_block;

// How many such blocks a core holds at once; 0 if not even one fits.
int64_t tk_resident_blocks(const tk_gpu *gpu, tk_gpu_block block);
// The most registers that a thread may take, if a core is to hold `blocks` of `threads` each.
int64_t tk_register_budget(const tk_gpu *gpu, int64_t threads, int64_t blocks);

#endif
