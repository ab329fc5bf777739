// The tk dialect as passes see it: ways to read its ops, and builders for them.
#ifndef TK_DIALECT_DIALECT_H
#define TK_DIALECT_DIALECT_H

#include "capi/ops.h"

extern const tk_dialect_info tk_dialect;

// --- tk.for --------------------------------------------------------------------------------------

typedef enum {
  TK_SERIAL,
  TK_PARALLEL,
  TK_VECTORIZE,
  TK_UNROLL,
  TK_BLOCK_X,
  TK_BLOCK_Y,
  TK_BLOCK_Z,
  TK_THREAD_X,
  TK_THREAD_Y,
  TK_THREAD_Z,
  TK_LOOP_KINDS
} tk_loop_kind;

enum { TK_AXES = 3, TK_MAX_LANES = 256 };
// The operands of a gpu.launch_func before the kernel's arguments: its grid and its block.
enum { TK_LAUNCH_SIZES = 2 * TK_AXES };

static inline bool tk_is_block_kind(tk_loop_kind k) { return k >= TK_BLOCK_X && k <= TK_BLOCK_Z; }
static inline bool tk_is_thread_kind(tk_loop_kind k) {
  return k >= TK_THREAD_X && k <= TK_THREAD_Z;
}
static inline bool tk_is_bound_kind(tk_loop_kind k) { return k >= TK_BLOCK_X && k <= TK_THREAD_Z; }
static inline bool tk_spans_blocks(tk_loop_kind k) {
  return k == TK_PARALLEL || tk_is_block_kind(k);
}
static inline int tk_axis(tk_loop_kind bound) { return (int)(bound - TK_BLOCK_X) % TK_AXES; }

const char *tk_kind_name(tk_loop_kind kind);
// TK_LOOP_KINDS for a name that is none.
tk_loop_kind tk_kind_named(const char *name);
// TK_LOOP_KINDS for an op that is no tk.for.
tk_loop_kind tk_kind(MlirOperation op);
void tk_set_kind(MlirOperation loop, tk_loop_kind kind);

bool tk_is_block_loop(MlirOperation op);
bool tk_is_thread_loop(MlirOperation op);
// A loop whose iterations may run at the same time: parallel, or bound.
bool tk_is_concurrent_loop(MlirOperation op);
bool tk_is_vectorized_loop(MlirOperation op);
// A loop whose iterations keep no order: concurrent, or vectorized.
bool tk_is_unordered_loop(MlirOperation op);
// tk.barrier or tk.shuffle, which all threads of a block must reach together.
bool tk_is_collective(MlirOperation op);
// An op that has a meaning only within a block: a thread loop, a collective, or shared storage.
bool tk_needs_block(MlirOperation op);

static inline MlirValue tk_loop_index(MlirOperation loop) { return tk_argument(tk_body(loop), 0); }
// A literal or a constant, and never below 0; otherwise TK_DYNAMIC.
int64_t tk_static_trips(MlirOperation loop);
// A literal becomes a constant at the cursor.
MlirValue tk_loop_extent(tk_builder *b, MlirOperation loop);
void tk_set_loop_extent(tk_builder *b, MlirOperation loop, MlirValue extent);
// Moves the cursor into the new loop.
MlirOperation tk_for(tk_builder *b, MlirValue extent, tk_loop_kind kind);

// Replaces the loop by an scf.for at the cursor, from `first` to the same extent.
MlirOperation tk_lower_to_scf(tk_builder *b, MlirOperation loop, MlirValue first, MlirValue step);

// --- tk.compute ----------------------------------------------------------------------------------

typedef enum {
  TK_ELEMENTWISE,
  TK_REDUCE_ADD,
  TK_REDUCE_MUL,
  TK_REDUCE_MAX,
  TK_REDUCE_MIN,
  TK_REDUCE_UMAX,
  TK_REDUCE_UMIN,
  TK_REDUCE_AND,
  TK_REDUCE_OR,
  TK_REDUCE_CUSTOM,
} tk_reduction;

// A stage's axes are its body's arguments: the spatial ones, then those that it reduces over.
typedef struct {
  MlirOperation op;
  const char *name;
  tk_values outputs;
  int spatial_count, axis_count;
  tk_reduction reduction;
  bool onto;
  tk_integers reduction_literals;  // TK_DYNAMIC where the extent is the next of:
  tk_values reduction_values;
  tk_values initial;   // of a custom reduction
  MlirBlock combiner;  // takes two tuples, one after the other
} tk_stage;

tk_stage tk_stage_of(tk_arena *arena, MlirOperation compute);
// A stage with no reduction if `extents` is empty; else `like` gives the kind. Moves the cursor
// into the body, which the caller ends with tk_yield.
MlirOperation tk_compute(tk_builder *b, MlirAttribute name, tk_values outputs, tk_values extents,
                         MlirOperation like);
void tk_yield(tk_builder *b, tk_values values);
static inline MlirValue tk_axis_index(const tk_stage *stage, int axis) {
  return tk_argument(tk_body(stage->op), axis);
}
// Whether `op` is a memref.load at exactly the stage's spatial indices, in order.
bool tk_loads_own_position(const tk_stage *stage, MlirOperation op);

// --- tk.schedule ---------------------------------------------------------------------------------

// The function's schedules, for all targets.
tk_ops tk_schedules_of(tk_arena *arena, MlirOperation function);

// --- tk.invoke -----------------------------------------------------------------------------------

// A private function that holds a group of stages. Its tk.group names the function that it is from.
bool tk_is_group(MlirOperation op);

// --- tk.workers ----------------------------------------------------------------------------------

// How many iterations of a parallel loop the device runs at once: 1 or more.
MlirValue tk_workers(tk_builder *b);

// --- tk.expect -----------------------------------------------------------------------------------

// Gives the condition. If that is false, the call fails with message number `site` of the tk.sites.
MlirValue tk_expectation(tk_builder *b, MlirValue condition, MlirValue sites, int64_t site);
static inline bool tk_is_expectation(MlirOperation op) { return tk_is(op, "tk.expect"); }
// For `select %ok, %x, 0` where a tk.expect gives %ok: that. Null for any other value.
MlirValue tk_clamping_test(MlirValue value);

// What an author vouches for: that the accesses in an op stay in bounds, and that the iterations of
// a loop or a stage do not race.
#define TK_UNCHECKED "tk.unchecked"
#define TK_NO_RACES "tk.independent"
// On a store, with its stage's name: it writes no element twice unless that is read in between.
#define TK_DISTINCT "distinct"
// On a math.exp or exp2: it gives a softmax's weight, which is at most 1 and is summed with a 1.
#define TK_WEIGHT "weight"

// --- Parameters ----------------------------------------------------------------------------------

// A constant of more bytes stays a dense_resource, whose elements no pass can read.
enum { TK_SMALL_CONSTANT_BYTES = 4096 };

// A parameter's tk.constant or tk.state: dense elements or a dense_resource. Null if it is passed.
MlirAttribute tk_initial_elements(MlirOperation function, int parameter);

// --- Memory --------------------------------------------------------------------------------------

// A constant if the extent is static, else a tk.dim.
MlirValue tk_dim(tk_builder *b, MlirValue memref, int dimension);
// A row-major memref's type, in which the constants among the extents are static.
MlirType tk_type_with_extents(tk_arena *arena, MlirType element, tk_values extents);
// Those that the type has a `?` for.
tk_values tk_dynamic_extents(tk_arena *arena, MlirType type, tk_values extents);
// `space` is "shared", "local", or NULL to leave it to the compiler. Constant extents are static.
MlirValue tk_alloc(tk_builder *b, const char *space, MlirType element, tk_values extents);
static inline bool tk_is_alloc_in(MlirOperation op, const char *space) {
  return tk_is(op, "tk.alloc") && tk_equal(tk_string_of(op, "space"), space);
}

// An op that reads or writes one place in a memref. The indices follow the memref operand.
typedef struct {
  MlirValue memref;  // null if the op is no access
  int first_index;
  bool reads, writes;
} tk_access;
tk_access tk_access_of(MlirOperation op);
// A memref.atomic_rmw or a memref.generic_atomic_rmw.
static inline bool tk_is_atomic(MlirOperation op) {
  return tk_access_of(op).reads && tk_access_of(op).writes;
}
// The operation of a memref.atomic_rmw, as it is written: "addi", "assign".
const char *tk_atomic_kind(MlirOperation atomic);

// An op whose first result is another view of its first operand's memory.
bool tk_is_view(MlirOperation op);
// Whether anything but a load uses the buffer, or a view of it.
bool tk_may_write(tk_arena *arena, MlirValue buffer);
// The parameter or allocation that a view leads back to.
MlirValue tk_root_buffer(MlirValue memref);

#endif
