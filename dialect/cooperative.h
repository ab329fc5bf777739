// tk.cooperative: the steps by which a block leaves a product to Vulkan's cooperative matrices.
// docs/vulkan.md has what each does.
#ifndef TK_DIALECT_COOPERATIVE_H
#define TK_DIALECT_COOPERATIVE_H

#include "dialect/dialect.h"

#include <tk/abi.h>

static inline bool tk_is_cooperative_step(MlirOperation op) { return tk_is(op, "tk.cooperative"); }

// Gives its result, or null for a step that has none.
MlirValue tk_cooperative(tk_builder *b, tk_matrix_step step, tk_values operands, tk_integers sizes);
tk_matrix_step tk_step_of(MlirOperation cooperative);

#endif
