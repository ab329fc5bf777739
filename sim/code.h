// A kernel as the simulator runs it: scalar instructions over slots, each of which holds 64 bits
// for every lane of a warp. An integer is zero-extended and a float is its bits. A vector is a slot
// for each element. A pointer is two: an address, and the number of the storage that it was made
// from.
#ifndef TK_SIM_CODE_H
#define TK_SIM_CODE_H

#include "base/arena.h"
#include "sim/chip.h"
#include "sim/sim.h"

typedef uint32_t sim_slot;
enum { SIM_TRUE };  // the first slot holds 1

typedef struct {
  uint8_t bits;
  uint8_t fraction;  // a float's stored fraction bits; 0 for an integer
} sim_type;

#define SIM_I64 ((sim_type){64, 0})
#define SIM_F64 ((sim_type){64, 52})

typedef struct sim_warp sim_warp;
typedef struct sim_instruction sim_instruction;

// Runs an instruction for the warp's active lanes. False if they do not go on to the next.
typedef bool sim_step(sim_warp *warp, const sim_instruction *instruction);

struct sim_instruction {
  sim_step *step;
  sim_slot *slots;  // the results, then the operands
  int result_count, operand_count;
  sim_type type;  // of the operands
  sim_type to;    // of a conversion's result
  bool is_access;
  bool is_raw;      // an access that moves bytes, whatever the elements are
  bool is_narrow;   // an atomic whose scope ends at its block
  bool is_packing;  // part of a bitcast, which on a GPU only names a register anew
  int storage;      // that an access goes to, if it is always the same
  union {
    int64_t number;
    double (*unary)(double);
    double (*binary)(double, double);
    uint32_t targets[2];
    const struct sim_tile_shape *shape;
    const struct sim_wgmma_form *wgmma;
  };
  const char *place;  // "k.mlir:12:5" or NULL
};

enum { SIM_INSTRUCTION_BITS = 22, SIM_THREAD_BITS = 10 };

typedef enum { SIM_GLOBAL, SIM_SHARED, SIM_LOCAL } sim_space;

// Shared and local addresses fit 32 bits, as on a GPU, and shared ones the 18 bits of a wgmma's
// descriptor. A tensor map's address only tells which parameter it is.
enum { SIM_SHARED_BASE = 1 << 12, SIM_MAP_BASE = 1 << 29, SIM_LOCAL_BASE = 1 << 30 };

// What a pointer may point into: a buffer parameter, or shared or local storage.
typedef struct {
  const char *name;
  sim_space space;
  uint64_t offset, size;  // within the block's or the thread's memory
  bool is_dynamic;  // shared, and in the bytes that the launch gives; all of them if no `size`
  sim_slot slot;    // holds its number
  bool is_written, has_narrow_atomics;
  int unit;  // the smallest scalar that touches it, in bytes
  // What the IR promises of a parameter.
  bool no_alias, read_only;
  uint64_t alignment;
} sim_storage;

// The storage number of a pointer that was made from an integer.
enum { SIM_ANY_STORAGE = 0 };

typedef struct {
  sim_slot slot;
  uint64_t value;
} sim_constant;

typedef struct {
  sim_slot slot;
  sim_type type;
  int storage;  // 0 for a scalar or a tensor map
  int map;      // of a tensor map, the storage that stands for its tensor
} sim_parameter;

typedef struct {
  tk_sim_kernel info;  // first, so that either leads to the other
  const sim_chip *chip;
  const char *problem;  // why it cannot be run, or NULL
  tk_bytes image;       // the device code that it came from
  uint64_t serial;      // no other kernel has had it
  bool has_lines, has_barriers, has_copies;
  bool has_order;  // parts of a block wait for each other, or for TMA or wgmma (order.h)
  int wgmma_count;
  // As the IR promises, or 0: for a block, for an SM and for a thread.
  uint64_t max_threads, min_blocks, max_registers;
  uint64_t shared_span, local_span;
  uint64_t dynamic_offset;  // of the shared bytes that the launch gives
  sim_slot slot_count;
  TK_LIST(sim_instruction) code;
  TK_LIST(sim_constant) constants;
  TK_LIST(sim_parameter) parameters;
  TK_LIST(sim_storage) storage;
} sim_kernel;

static inline uint64_t sim_mask(int bits) { return bits ? UINT64_MAX >> (64 - bits) : 0; }

static inline int64_t sim_signed(uint64_t value, int bits) {
  return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline int sim_bytes(sim_type type) { return (type.bits + 7) / 8; }

// Lets values that do not outlive their basic block take turns in a few slots.
void sim_share_slots(sim_kernel *kernel);

#endif
