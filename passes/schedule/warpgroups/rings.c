// A ring is a few slots of shared memory, each with two mbarriers. "Full" completes a phase when
// the slot's bytes have landed, and "empty" when each warp that multiplies has finished with them.
// Producer and consumers go round it alike, from tile to tile, and flip their phase at each turn.
#include "base/integers.h"
#include "passes/schedule/warpgroups/kernel.h"

enum { FULL, EMPTY, BARRIER_BYTES = 8 };

static MlirValue barrier_of(tk_builder *b, const tk_wg_ring *ring, int kind, MlirValue slot) {
  MlirValue own = tk_binary_int(b, "arith.muli", slot, BARRIER_BYTES);
  return tk_binary_int(b, "arith.addi", own, ring->barriers + kind * ring->slots * BARRIER_BYTES);
}

void tk_wg_init_rings(tk_wg_kernel *k) {
  tk_builder *b = k->b;
  const int64_t arrivals[] = {[FULL] = 1, [EMPTY] = tk_wg_consumers(k) * TK_WARPGROUP_WARPS};
  TK_EACH (ring, k->rings)
    for (int kind = FULL; kind <= EMPTY; kind++)
      for (int64_t slot = 0; slot < ring.slots; slot++) {
        MlirValue barrier = barrier_of(b, &ring, kind, tk_wg_word(b, slot));
        tk_warpgroup_op(b, "tk.mbarrier_init", TK_VALUES(k->storage, barrier), arrivals[kind]);
      }
}

// A cursor counts through two turns, and starts on the last slot of the second.
void tk_wg_open_rings(tk_wg_kernel *k) {
  tk_builder *b = k->b;
  MlirValue cursor = {0};
  TK_EACH (ring, k->rings) {
    if (!ring.keeps_step) {
      cursor = tk_alloc(b, "local", tk_integer_type(b, 32), TK_VALUES(arith_index(b, 1)));
      MlirValue last = tk_wg_word(b, 2 * ring.slots - 1);
      memref_store(b, last, cursor, TK_VALUES(arith_index(b, 0)));
    }
    TK_AT(k->rings, ring_at).cursor = cursor;
  }
}

static MlirValue read_cursor(tk_builder *b, const tk_wg_ring *ring) {
  return memref_load(b, ring->cursor, TK_VALUES(arith_index(b, 0)));
}

// Of a number that is below twice the divisor.
static MlirValue remainder_of(tk_builder *b, MlirValue x, int64_t divisor) {
  if (!(divisor & (divisor - 1))) return tk_binary_int(b, "arith.andi", x, divisor - 1);
  return tk_binary(b, "arith.minui", x, tk_binary_int(b, "arith.subi", x, divisor));
}

// Moves on to the next slot, and waits there. A new barrier counts as having completed the odd
// phase, so the producer's first turn finds every slot free.
static MlirValue pass_slot(tk_wg_kernel *k, const tk_wg_ring *ring, int kind) {
  tk_builder *b = k->b;
  MlirValue count = read_cursor(b, ring);
  if (!ring->keeps_step) {
    count = remainder_of(b, tk_binary_int(b, "arith.addi", count, 1), 2 * ring->slots);
    memref_store(b, count, ring->cursor, TK_VALUES(arith_index(b, 0)));
  }
  MlirValue slot = remainder_of(b, count, ring->slots);
  MlirValue phase = arith_cmpi_int(b, kind == FULL ? TK_UGE : TK_ULT, count, ring->slots);
  phase = tk_convert(b, "arith.extui", phase, tk_type(count));
  TK_OP(b, "tk.mbarrier_wait", TK_VALUES(k->storage, barrier_of(b, ring, kind, slot), phase));
  return slot;
}

static MlirValue place_of(tk_builder *b, const tk_wg_ring *ring, MlirValue slot) {
  return tk_binary_int(b, "arith.addi", tk_binary_int(b, "arith.muli", slot, ring->slot_bytes),
                       ring->at);
}

static int64_t box_bytes(const tk_wg_kernel *k, const tk_wg_operand *operand) {
  return k->lengths[operand->map.outer] * TK_BOX_ROW_BYTES;
}

// A box brings all its bytes, even where it overhangs the tensor: those are zeros.
void tk_wg_fill_slot(tk_wg_kernel *k, const tk_wg_ring *ring) {
  tk_builder *b = k->b;
  MlirValue slot = pass_slot(k, ring, EMPTY), full = barrier_of(b, ring, FULL, slot);
  MlirValue place = place_of(b, ring, slot), zero = arith_index(b, 0);
  tk_warpgroup_op(b, "tk.mbarrier_arrive", TK_VALUES(k->storage, full), ring->slot_bytes);
  for (int i = 0; i < 2 && ring->operands[i]; i++) {
    const tk_wg_operand *operand = ring->operands[i];
    int64_t width = TK_BOX_ROW_BYTES / tk_byte_size(tk_type(operand->factor));
    for (int64_t box = 0; box < tk_wg_boxes(k, operand); box++) {
      tk_values corner = tk_wg_coordinates(k, operand->stage, &operand->map, zero, box * width);
      MlirValue own =
          tk_binary_int(b, "arith.addi", place, operand->at + box * box_bytes(k, operand));
      TK_OP(b, "tk.load_box",
            tk_join(b, TK_VALUES(k->storage, own, full, operand->map.map), corner));
    }
  }
}

void tk_wg_fill_with_box(tk_wg_kernel *k, const tk_wg_ring *ring, const tk_wg_stage *stage,
                         const tk_wg_map *map, int64_t column) {
  tk_builder *b = k->b;
  MlirValue slot = pass_slot(k, ring, EMPTY), full = barrier_of(b, ring, FULL, slot);
  tk_warpgroup_op(b, "tk.mbarrier_arrive", TK_VALUES(k->storage, full),
                  k->lengths[k->rows] * TK_BOX_ROW_BYTES);
  tk_values corner = tk_wg_coordinates(k, stage, map, arith_index(b, 0), column);
  TK_OP(b, "tk.load_box",
        tk_join(b, TK_VALUES(k->storage, place_of(b, ring, slot), full, map->map), corner));
}

MlirValue tk_wg_take_slot(tk_wg_kernel *k, const tk_wg_ring *ring) {
  return place_of(k->b, ring, pass_slot(k, ring, FULL));
}

void tk_wg_free_slot(tk_wg_kernel *k, const tk_wg_ring *ring, int64_t age, MlirValue condition) {
  tk_builder *b = k->b;
  MlirValue slot = remainder_of(b, read_cursor(b, ring), ring->slots);
  if (age)
    slot = remainder_of(b, tk_binary_int(b, "arith.addi", slot, ring->slots - age), ring->slots);
  MlirValue barrier = barrier_of(b, ring, EMPTY, slot);
  MlirOperation branch = scf_if(b, tk_and(b, k->is_leader, condition), (tk_types){0});
  tk_warpgroup_op(b, "tk.mbarrier_arrive", TK_VALUES(k->storage, barrier), -1);
  tk_move_after(b, branch);
}

tk_wgmma_operand tk_wg_operand_at(tk_wg_kernel *k, const tk_wg_operand *operand, MlirValue slot) {
  tk_builder *b = k->b;
  tk_wgmma_operand made = {tk_binary_int(b, "arith.addi", slot, operand->at),
                           tk_type(operand->factor), box_bytes(k, operand),
                           operand->map.inner == operand->side};
  if (operand->side != k->rows || tk_wg_consumers(k) == 1) return made;
  // A transposed tile has a box for each warpgroup.
  MlirValue group = tk_binary_int(b, "arith.divui", tk_wg_as_word(b, k->warp), TK_WARPGROUP_WARPS);
  int64_t share = made.is_transposed ? made.box_bytes : (int64_t)TK_WGMMA_ROWS * TK_BOX_ROW_BYTES;
  made.value = tk_binary(b, "arith.addi", made.value, tk_binary_int(b, "arith.muli", group, share));
  return made;
}

MlirValue tk_wg_multiply(tk_wg_kernel *k, tk_wgmma_operand left, const tk_wg_operand *right,
                         MlirValue slot, MlirValue sums) {
  tk_wgmma_operand operands[] = {left, tk_wg_operand_at(k, right, slot)};
  int64_t steps = k->lengths[right->depth] * tk_byte_size(left.element) / TK_WGMMA_DEPTH_BYTES;
  return tk_wgmma(k->b, k->storage, operands, steps, k->lengths[right->side], sums);
}
