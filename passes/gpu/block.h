// The threads of a block: how many there are, and which of them run what.
#ifndef TK_PASSES_GPU_BLOCK_H
#define TK_PASSES_GPU_BLOCK_H

#include "base/integers.h"
#include "passes/pass.h"

// On a block loop, and the scf.for that it becomes: the launch asks for a block for each iteration.
#define TK_COVERED "covered"
// On local storage: it holds the same in all threads along x.
#define TK_UNIFORM "uniform"
// On a barrier: it only keeps a block's next iteration over the grid from overtaking its last.
#define TK_BETWEEN_BLOCKS "between_blocks"
// On a kernel: its launches count some loop as one step, since the host cannot tell its length.
#define TK_UNCOUNTED_LOOPS "uncounted_loops"

// The fewest threads that a core should hold: two warps for each of four schedulers, so that one
// can issue while the other waits.
enum { TK_OCCUPANCY_FLOOR = 256 };

enum { TK_MAX_BLOCK_DEPTH = 64 };  // threads along z, on every GPU

typedef struct {
  int64_t size[TK_AXES];
} tk_block_shape;

static inline int64_t tk_thread_count(tk_block_shape block) {
  return block.size[0] * block.size[1] * block.size[2];
}

// Shared buffers start at multiples of the widest access, and the padding counts as theirs.
enum { TK_SHARED_ALIGNMENT = 16 };
static inline int64_t tk_shared_size(MlirValue buffer) {
  int64_t bytes = tk_byte_size(tk_type(buffer));
  return tk_saturating_add(bytes, -bytes & (TK_SHARED_ALIGNMENT - 1));
}

// An upper bound on the iterations of a tk.for.
int64_t tk_trip_limit(MlirOperation loop);
// Chooses the block for a bound nest, and emits at the cursor what the call must check for it.
bool tk_choose_block(tk_run *run, MlirOperation nest, tk_block_shape *block);
// Whether the thread loops in a block loop are static, and a block has a thread for each iteration.
// Then all of them may be pinned.
bool tk_has_fixed_threads(tk_run *run, MlirOperation loop, tk_block_shape *block);
tk_block_shape tk_block_of(MlirOperation kernel);

// Whether each iteration of a thread loop needs a thread to itself, because the threads meet in it
// or keep local storage beyond it. Other loops can be covered by striding.
bool tk_is_pinned(tk_arena *arena, MlirOperation thread_loop);

// Sets of axes are bit masks. At each op, the free axes are those with several threads that no loop
// around it binds. Threads along a free axis all compute, and the first alone writes.
unsigned tk_all_axes(tk_block_shape block);
unsigned tk_free_axes_inside(MlirOperation op, unsigned free_axes);
// Whether the first thread along the free axes can run all of `op` for the others.
bool tk_runs_alone(tk_arena *arena, MlirOperation op);
// Whether `value` is the same in all threads of a block.
bool tk_is_uniform(tk_arena *arena, MlirValue value, tk_block_shape block);
bool tk_is_local(MlirValue buffer);
bool tk_is_barrier(MlirOperation op);

// `name` is gpu.thread_id, gpu.block_id or gpu.grid_dim; `limit` may be TK_DYNAMIC.
MlirValue gpu_index(tk_builder *b, const char *name, int axis, int64_t limit);
int tk_gpu_axis(tk_builder *b, MlirOperation op);
// The thread's number within the block, x fastest, with the axes in `ignored` taken as 0.
MlirValue tk_thread_number(tk_builder *b, tk_block_shape block, unsigned ignored);

// A loop of a kernel, other than the stride over its grid.
static inline bool tk_is_inner_loop(MlirOperation op) {
  return (tk_is(op, "scf.for") && !tk_has(op, TK_COVERED)) || tk_is(op, "scf.while");
}

#endif
