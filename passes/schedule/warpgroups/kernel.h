// tk.warpgroups: a product, or an attention, as one kernel for Hopper. A block stays on its SM and
// takes tile after tile. One thread, the producer, has TMA copy the operands into rings of shared
// memory. Each other warpgroup multiplies 64 rows by wgmma, and runs all other stages on registers.
//
//   directive.c  copies the stages, and has the host choose between them and the kernel;
//   stages.c     finds the part that each of their axes plays, and refuses what does not fit;
//   operands.c   finds the products' factors, and copies those that TMA cannot read;
//   tensor_maps.c describes a tensor to TMA, and tells the host what that needs;
//   kernel.c     makes the nest, gives warps their roles, and orders the tiles;
//   rings.c      hands slices from the producer to the others;
//   product.c, attention.c  are the loops over the depth and over the keys;
//   softmax.c    is attention's work between its products;
//   warps.c      is all of an attention's kernel for chips that have only mma.sync;
//   tiles.c      runs stages on registers; whole_blocks.c does so faster where no mask cuts in;
//   inputs.c     brings what they load for each element; results.c stores what they must leave.
#ifndef TK_PASSES_SCHEDULE_WARPGROUPS_KERNEL_H
#define TK_PASSES_SCHEDULE_WARPGROUPS_KERNEL_H

#include "dialect/tensor_map.h"
#include "dialect/warpgroups.h"
#include "passes/schedule/online/online.h"
#include "passes/schedule/warpgroups/warpgroups.h"

// A role is an axis of the last product, or the depth of an attention's first, which follows those.
enum { TK_NO_ROLE = -1 };  // of an axis whose extent is 1

typedef struct {
  tk_stage stage;
  int *roles;  // for each axis
  int number;  // in the program's order
} tk_wg_stage;
typedef TK_LIST(tk_wg_stage *) tk_wg_stages;

// How TMA reaches a tile of a tensor. The map's last two dimensions are the tile's.
typedef struct {
  tk_tensor_map_parts parts;  // its buffer is null if there is no such map
  int outer, inner;           // their roles
  TK_LIST(tk_linear) places;  // the other coordinates, in values of the stage
  MlirValue start, step;      // the view's offset, and the inner stride, for the host to test
  MlirValue map;
} tk_wg_map;

typedef struct {
  const tk_wg_stage *stage;
  MlirValue factor;  // in that stage's body
  int side, depth;   // roles
  tk_wg_map map;
  int64_t at;  // bytes into its ring's slot
} tk_wg_operand;

typedef struct {
  tk_wg_operand *operands[2];  // or NULL: a ring for inputs has none
  int64_t slots, slot_bytes;
  int64_t at, barriers;  // places in shared memory
  MlirValue cursor;      // a thread's own count of the slots that it has passed
  bool keeps_step;       // it shares that with the ring before it, and is passed after that
} tk_wg_ring;

typedef struct {
  const tk_wg_stage *stage;  // the last that writes it
  MlirValue buffer;
  tk_wg_map map;
} tk_wg_output;

typedef struct {
  const tk_wg_stage *stage;
  MlirValue value;  // what a load gives; or for `onto`, the output
} tk_wg_use;

typedef struct {
  tk_wg_use first;
  tk_wg_map map;
  MlirValue *elements;  // the thread's, once it has read them: both rows of each column
} tk_wg_input;

typedef struct {
  tk_builder *b;
  const tk_target *target;
  MlirOperation directive, branch;  // the stages stand in that scf.if's first side
  tk_wg_stages stages;
  tk_wg_stage *product, *scores;  // `scores` is an attention's first product, or NULL
  const tk_online *online;        // NULL but for attention
  tk_map roles_of_buffers;
  tk_values extents;  // by role
  int64_t *lengths;   // of a tile, by role
  tk_wg_operand left, right, values;
  MlirValue weights;  // the factor that `values` is multiplied by
  MlirValue assumed;  // a condition for the host, or null
  TK_LIST(tk_wg_input *) inputs;
  tk_map input_of;  // from each use's value
  TK_LIST(tk_wg_output) outputs;
  TK_LIST(tk_wg_ring) rings;
  int64_t staging;  // the place through which results go to TMA

  // In the kernel.
  MlirValue storage, lane, warp, is_leader;
  MlirValue *origins;                     // of the present tile, by role
  int rows, columns, depth, first_depth;  // roles; in attention, `depth` is the keys
} tk_wg_kernel;

static inline MlirValue tk_wg_word(tk_builder *b, int64_t value) {
  return arith_int(b, tk_integer_type(b, 32), value);
}
static inline MlirValue tk_wg_as_word(tk_builder *b, MlirValue index) {
  return tk_convert(b, "arith.index_cast", index, tk_integer_type(b, 32));
}
static inline MlirValue tk_times_plus(tk_builder *b, MlirValue x, int64_t factor, MlirValue more) {
  return index_add(b, index_mul(b, x, arith_index(b, factor)), more);
}
static inline int64_t tk_wg_consumers(const tk_wg_kernel *k) {
  return k->lengths[k->rows] / TK_WGMMA_ROWS;
}

static inline bool tk_wg_is_by_warps(const tk_wg_kernel *k) {
  return tk_has(k->directive, "by_warps");
}

// --- stages.c ------------------------------------------------------------------------------------

// Lists the stages, their roles and their outputs. False after an error.
bool tk_wg_read_stages(tk_wg_kernel *k, MlirOperation product);
// The last stage before `reader` that writes the buffer; or NULL.
const tk_wg_stage *tk_wg_writer(const tk_wg_kernel *k, const tk_wg_stage *reader, MlirValue buffer);
// Whether registers hold the buffer at some time.
bool tk_wg_holds(const tk_wg_kernel *k, MlirValue buffer);
// The stage's axis in that role; or -1.
int tk_wg_axis(const tk_wg_stage *stage, int role);
bool tk_wg_refuse(const tk_wg_kernel *k, const tk_wg_stage *stage, const char *problem);

// --- operands.c and tensor_maps.c ----------------------------------------------------------------

// These emit host values at the cursor, which is ahead of the branch.
bool tk_wg_find_operands(tk_wg_kernel *k);
// Gives no map if the access cannot have one, whatever the call. The inner role may be either.
tk_wg_map tk_wg_map_of(tk_wg_kernel *k, const tk_wg_stage *stage, MlirValue memref,
                       tk_values indices, int first, int second);
// Makes it a map to store through. False if no call could.
bool tk_wg_store_through(tk_wg_map *map);
// Whether this call's tensor suits TMA.
MlirValue tk_wg_test_map(tk_builder *b, const tk_wg_map *map);

// Writes a stage that lays the operand out for TMA, and reads that in its place.
MlirOperation tk_wg_copy_operand(tk_wg_kernel *k, tk_wg_operand *operand);
// The 128-byte boxes that lie side by side in a tile.
int64_t tk_wg_boxes(const tk_wg_kernel *k, const tk_wg_operand *operand);
// Of a box whose corner is `outer` and `inner` into the present tile.
tk_values tk_wg_coordinates(tk_wg_kernel *k, const tk_wg_stage *stage, const tk_wg_map *map,
                            MlirValue outer, int64_t inner);

// --- kernel.c ------------------------------------------------------------------------------------

// Lays shared memory out. False after an error.
bool tk_wg_plan_storage(tk_wg_kernel *k);
MlirValue tk_wg_count_tiles(tk_wg_kernel *k);
// Sets the origins.
void tk_wg_place_tile(tk_wg_kernel *k, MlirValue tile);
// From each of the stage's axes to its origin.
tk_map tk_wg_map_origins(tk_wg_kernel *k, const tk_wg_stage *stage);
void tk_wg_emit_kernel(tk_wg_kernel *k);

// --- warps.c -------------------------------------------------------------------------------------

int64_t tk_wg_shared_bytes_by_warps(const tk_wg_kernel *k);
void tk_wg_emit_by_warps(tk_wg_kernel *k);

// --- rings.c -------------------------------------------------------------------------------------

void tk_wg_init_rings(tk_wg_kernel *k);
// Gives the thread its cursors.
void tk_wg_open_rings(tk_wg_kernel *k);
// The producer waits for a free slot, and starts the copies of the present tile into it.
void tk_wg_fill_slot(tk_wg_kernel *k, const tk_wg_ring *ring);
// The same for one box of all the tile's rows, from that column on.
void tk_wg_fill_with_box(tk_wg_kernel *k, const tk_wg_ring *ring, const tk_wg_stage *stage,
                         const tk_wg_map *map, int64_t column);
// A consumer waits for the next slot's copies. Gives its place.
MlirValue tk_wg_take_slot(tk_wg_kernel *k, const tk_wg_ring *ring);
// Frees the slot that the cursor passed last, or the one before that, if the condition is null or
// holds.
void tk_wg_free_slot(tk_wg_kernel *k, const tk_wg_ring *ring, int64_t age, MlirValue condition);
// The warpgroup's part of an operand, in the slot at that place.
tk_wgmma_operand tk_wg_operand_at(tk_wg_kernel *k, const tk_wg_operand *operand, MlirValue slot);
// Starts the product of the whole tile.
MlirValue tk_wg_multiply(tk_wg_kernel *k, tk_wgmma_operand left, const tk_wg_operand *right,
                         MlirValue slot, MlirValue sums);

// --- inputs.c ------------------------------------------------------------------------------------

void tk_wg_find_inputs(tk_wg_kernel *k);
// Of a product's tile, or of a block of keys.
int64_t tk_wg_count_input_boxes(const tk_wg_kernel *k);
// Copies or reads, through the last ring, the boxes that start in those columns.
typedef enum { TK_WG_PRODUCER, TK_WG_CONSUMER } tk_wg_party;
void tk_wg_pass_inputs(tk_wg_kernel *k, tk_wg_party who, int64_t first, int64_t end);

// --- product.c and attention.c: the work on one tile ---------------------------------------------

void tk_wg_feed_product(tk_wg_kernel *k, MlirValue tile);
void tk_wg_run_product(tk_wg_kernel *k, MlirValue tile);
void tk_wg_feed_attention(tk_wg_kernel *k, MlirValue tile);
void tk_wg_run_attention(tk_wg_kernel *k, MlirValue tile);

#endif
