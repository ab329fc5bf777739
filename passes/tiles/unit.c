#include "passes/tiles/unit.h"

// In the target's `version`.
enum { AMPERE = 70, CDNA2 = 9010, RDNA1 = 10100 };

const tk_matrix_unit tk_mma_sync = {"m16n8k16", .lanes = 32, .columns = 8, .loads_matrices = true};
const tk_matrix_unit tk_mfma = {"m16n16k16", .lanes = 64, .columns = 16};

bool tk_copies_in_background(const tk_target *target) {
  return target->backend == TK_CUDA && target->version >= AMPERE;
}

bool tk_matrix_unit_flushes(const tk_target *target) {
  return target->backend == TK_ROCM && target->version == CDNA2;
}

const tk_matrix_unit *tk_matrix_unit_of(const tk_target *target) {
  if (target->backend == TK_CUDA) return target->version >= AMPERE ? &tk_mma_sync : NULL;
  bool is_cdna = target->backend == TK_ROCM && target->version >= CDNA2 && target->version < RDNA1;
  return is_cdna ? &tk_mfma : NULL;
}
