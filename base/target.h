// What the compiler knows about each target. Passes read these facts, never a chip's name.
#ifndef TK_BASE_TARGET_H
#define TK_BASE_TARGET_H

#include "base/arena.h"
#include "base/cpus.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
  TK_CPU,
  TK_PORTABLE_GPU,  // the passes' default: what any GPU runs
  TK_CUDA,
  TK_ROCM,
  TK_VULKAN,
  TK_OPENCL,
  TK_METAL,
} tk_backend;

typedef struct {
  const char *family;  // "cpu", "cuda"
  const char *chip;    // "znver3", "sm_90"; NULL if none was named
  tk_backend backend;
  int vector_bytes;   // of a register on a CPU, of the widest access on a GPU
  int block_threads;  // in a block whose size the compiler chooses
  int max_threads;    // in any block
  int64_t shared_bytes;
  int64_t sure_shared_bytes;  // that every device of the target gives a block
  int64_t local_bytes;        // of one thread
  int64_t small_bytes;        // the largest temporary that the compiler gives each thread or block
  bool aligns_vectors;  // a wide access is one instruction only where it is known to be aligned
  bool has_warpgroups;  // wgmma and TMA: sm_90a alone
  tk_features named_features;   // CPU only: those after its chip, as in cpu:x86-64-v3+avxvnni
  const tk_baseline *baseline;  // CPU only: that of `cpu`
  tk_cpu cpu;                   // CPU only
  const char *processor;        // CUDA and ROCm: the chip, or the family's default
  int warp_threads;             // that can shuffle in registers; 0 if compiling cannot know
  int version;  // CUDA: the lowest PTX for `processor`, times ten. ROCm: the ISA, as OCML numbers
                // it
  const struct tk_gpu *gpu;  // GPUs only: its row in base/gpus.h
} tk_target;

// Reads "cpu", "cuda:sm_90" and the like. Returns NULL, or what is wrong.
const char *tk_target_parse(tk_arena *arena, const char *text, tk_target *target);
const char *tk_target_name(tk_arena *arena, const tk_target *target);

// "+avxvnni+avx512vnni", with `separator` before each but the first.
const char *tk_spell_features(tk_arena *arena, tk_features features, const char *separator);

// How specifically a schedule written for `audience` fits `target`: 0 if it does not.
int tk_target_fit(const tk_target *target, const tk_target *audience);

#endif
