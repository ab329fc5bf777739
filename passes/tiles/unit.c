#include "passes/tiles/unit.h"

// In the target's `version`.
enum { AMPERE = 70, CDNA2 = 9010 };

static const tk_dot_kind halves = {TK_DOT_F16, TK_DOT_F16};

bool tk_copies_in_background(const tk_target *target) {
  return target->backend == TK_CUDA && target->version >= AMPERE;
}

bool tk_matrix_unit_flushes(const tk_target *target) {
  return target->backend == TK_ROCM && target->version == CDNA2;
}

const tk_matrix_instruction *tk_matrix_unit_of(const tk_target *target) {
  return tk_find_matrix_instruction(target, halves);
}

const tk_matrix_instruction *tk_tile_layout_of(const tk_target *target) {
  return tk_matrix_instruction_named(target->warp_threads == 64 ? "m16n16k16" : "m16n8k16", halves);
}
