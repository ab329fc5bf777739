// The table of CPUs: the instructions that code may use, and the caches and issue rates that the
// cost model counts against.
#ifndef TK_BASE_CPUS_H
#define TK_BASE_CPUS_H

#include "base/cpu_features.h"

#include <stdbool.h>
#include <stdint.h>

// A CPU's code uses the instructions of its baseline, which the runtime can test for.
typedef struct {
  const char *name;
  const char *triple;
  const char *llvm_cpu;
  int vector_bytes, vector_registers;
  int address_registers;  // general registers that a hot loop can give to pointers
  bool rounds;            // has floor, ceil and the like
  bool has_fma, converts_f16;
  bool max_keeps_nan;
  bool has_masks;       // a masked access costs what a plain one does
  bool shuffles_bytes;  // by the indices in a register
} tk_baseline;

enum { TK_L1, TK_L2, TK_L3, TK_CACHE_LEVELS, TK_LINE_BYTES = 64 };

// What one core does in a cycle, with vectors of its baseline's width.
typedef struct {
  double arithmetic, loads, stores, shuffles;
  double instructions;
  int latency;                         // of a multiply-add, in cycles
  double fill_bytes[TK_CACHE_LEVELS];  // that reach each cache from the level behind it
  double pipes;  // vector instructions of all kinds together: also logic, shifts and conversions
} tk_core;

typedef struct {
  const tk_baseline *baseline;
  const tk_core *core;
  int64_t cache_bytes[TK_CACHE_LEVELS];  // of L3, the part that one core can count on
  tk_features features;                  // that code may use
} tk_cpu;

// Takes LLVM's name for a processor, or a baseline's. False if it is neither.
bool tk_find_cpu(const char *name, tk_cpu *cpu);
// The machine that the compiler runs on, with its real caches, and those of its features that code
// may use unasked.
tk_cpu tk_this_cpu(void);
// All that a chip of the baseline could have.
tk_features tk_possible_features(const tk_baseline *baseline);

#endif
