// Quicker ways than the C API's to make ops and to visit them, for capi/ir.c and capi/builder.c.
#ifndef TK_CAPI_BRIDGE_OPS_H
#define TK_CAPI_BRIDGE_OPS_H

#include <mlir-c/IR.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// An op in no block, with empty regions and no attributes.
MlirOperation tk_bridge_create(const char *name, MlirLocation location, const MlirValue *operands,
                               int operand_count, const MlirType *results, int result_count,
                               int region_count);
// An attribute that the op keeps among its properties goes there without a dictionary.
void tk_bridge_set(MlirOperation op, const char *name, MlirAttribute value);

// Visits the ops inside `root` that have this name, or all for NULL. `visit` may not move or erase
// any.
void tk_bridge_visit(MlirOperation root, const char *name, bool inside_out,
                     void (*visit)(MlirOperation op, void *user), void *user);
// The first op that passes `test`, of `root` and those inside it; or null.
MlirOperation tk_bridge_find(MlirOperation root, bool (*test)(MlirOperation op));

#ifdef __cplusplus
}
#endif

#endif
