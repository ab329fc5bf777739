// What the passes on host code offer to the importer.
#ifndef TK_PASSES_HOST_HOST_H
#define TK_PASSES_HOST_HOST_H

#include "passes/pass.h"

// A scalar of the device's, as the host sees it once the device has finished.
MlirValue tk_fetch_scalar(tk_builder *b, MlirValue value);

// Whether the op stands in no stage and no loop whose iterations keep no order.
bool tk_may_run_on_host(MlirOperation op);
// Whether the op is or holds a stage or a concurrent loop.
bool tk_holds_launch(MlirOperation op);

static inline bool tk_is_assertion(MlirOperation op) { return tk_is(op, "cf.assert"); }
// --tk-lower-assertions, but the new stages are left for tk_name_stages to name.
void tk_lower_assertions(tk_builder *b, MlirOperation function);

#endif
