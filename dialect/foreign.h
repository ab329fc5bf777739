// The ops that torch-mlir and IREE leave beside linalg, in their dialects tm_tensor and
// iree_linalg_ext. tk reads them only to import them, so it knows their common form and no more.
#ifndef TK_DIALECT_FOREIGN_H
#define TK_DIALECT_FOREIGN_H

#include "capi/ir.h"

// Not for a program that may have the real dialects.
void tk_register_foreign_dialects(MlirDialectRegistry registry);

// Whether an op of this name is of either dialect.
bool tk_is_foreign_name(const char *name);
// The op's name without its dialect, such as "scan"; "" if it is of neither.
const char *tk_foreign_kind(MlirOperation op);
// How many of its operands stand in `ins`. The others are in `outs`, one for each result.
static inline int tk_foreign_input_count(MlirOperation op) {
  return tk_operand_count(op) - tk_result_count(op);
}

#endif
