// Words for an op, in messages that are shown when a module is called.
#ifndef TK_PASSES_ANALYSIS_DESCRIBE_H
#define TK_PASSES_ANALYSIS_DESCRIBE_H

#include "dialect/dialect.h"

// "add.mlir:7"
const char *tk_line_of(tk_arena *arena, MlirOperation op);
// "the load", for a stage, a view or an access.
const char *tk_describe_op(tk_arena *arena, MlirOperation op);
// "the load at add.mlir:7"
const char *tk_describe_op_at(tk_arena *arena, MlirOperation op);
// "B (argument 1)", "the temporary from add.mlir:3", "the view from add.mlir:5 of ..."
const char *tk_describe_memref(tk_arena *arena, MlirValue memref);

#endif
