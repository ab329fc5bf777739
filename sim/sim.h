// libtksim: runs the NVVM or ROCDL lowering of kernels on the CPU, and reports what they do wrong.
#ifndef TK_SIM_SIM_H
#define TK_SIM_SIM_H

#include <tk/runtime.h>

// Gives the runtime the driver "sim". Repeating is harmless.
TK_API tk_status tk_sim_register(void);
// The driver runs a module's first cuda or rocm image. From now on, a module that has not run yet
// and has an image for exactly this target runs that. NULL takes the choice back.
TK_API void tk_sim_choose_target(const char *target);

// --- Counters ------------------------------------------------------------------------------------

// A request is what a warp asks for in one instruction, and a sector is 32 aligned bytes.
typedef struct {
  uint64_t global_requests;
  uint64_t sectors;            // summed over the requests
  uint64_t coalesced_sectors;  // if each request's bytes had lain side by side
  uint64_t shared_requests;
  uint64_t bank_conflicts;       // turns of the banks beyond those that the requests' widths need
  uint64_t barriers;             // once for a block
  uint64_t matrix_instructions;  // once for a warp
} tk_sim_counts;

typedef struct {
  uint64_t requests, sectors, coalesced_sectors;
  uint64_t block_sectors;   // each that a block touches, once for that block
  uint64_t fewest_sectors;  // each that a launch touches, once
} tk_sim_traffic;

typedef struct {
  const char *name;
  tk_sim_traffic reads, writes;  // an atomic is a write
} tk_sim_buffer;

// A source line, or a loop with all that is in it.
typedef struct {
  const char *place;  // "k.mlir:12:5", or empty
  int depth;          // the loops around a loop
  tk_sim_counts counts;
} tk_sim_part;

// Sums over a kernel's launches.
typedef struct {
  const char *name, *chip;
  const void *code;  // the PTX or hsaco that holds it
  size_t code_size;
  uint32_t grid[3], block[3];  // of the first launch
  uint64_t launches, shared_bytes, block_sectors, fewest_sectors;
  tk_sim_counts counts;
  tk_sim_buffer *buffers;
  tk_sim_part *loops, *lines;  // each loop comes before those in it
  size_t buffer_count, loop_count, line_count;
} tk_sim_kernel_profile;

typedef struct {
  const tk_sim_kernel_profile *kernels;  // in the order of their first launches
  size_t kernel_count;
} tk_sim_profile;

// Counts every thread's launches from a start to a stop. Without a start, the profile is NULL.
TK_API tk_status tk_sim_profile_start(void);
TK_API TK_GIVE tk_sim_profile *tk_sim_profile_stop(void);
TK_API void tk_sim_profile_free(TK_TAKE tk_sim_profile *profile);

// --- For stand-ins of a vendor's driver ----------------------------------------------------------

// The host cannot follow a device address, and fresh memory is not zero. A range that leaves its
// allocation is refused.
TK_API tk_status tk_sim_alloc(size_t size, uint64_t *address);
TK_API tk_status tk_sim_free(uint64_t address);
// For an allocation of fault words, where any of several threads' numbers may be the one that
// stays.
TK_API void tk_sim_allow_races(uint64_t address);
TK_API tk_status tk_sim_write(uint64_t to, const void *from, size_t size);
TK_API tk_status tk_sim_read(void *to, uint64_t from, size_t size);
TK_API tk_status tk_sim_copy(uint64_t to, uint64_t from, size_t size);

typedef struct tk_sim_program tk_sim_program;

typedef struct {
  const char *name;
  size_t parameter_count;
  const size_t *parameter_sizes;
  size_t static_shared_bytes;
} tk_sim_kernel;

// `code` is PTX or an hsaco that carries its lowering.
TK_API tk_status tk_sim_load(const void *code, size_t size, TK_GIVE tk_sim_program **program);
TK_API void tk_sim_unload(TK_TAKE tk_sim_program *program);
// NULL if there is none. The kernel lasts as long as its program.
TK_API const tk_sim_kernel *tk_sim_find(const tk_sim_program *program, const char *name);

// Runs to the end. Each of `parameters` points to a value. A fault is a TK_DEVICE_ERROR.
TK_API tk_status tk_sim_launch(const tk_sim_kernel *kernel, const uint32_t grid[3],
                               const uint32_t block[3], size_t dynamic_shared_bytes,
                               void *const *parameters);

#endif
