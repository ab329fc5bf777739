// What a function asks of its caller, read from its type and attributes.
#ifndef TK_PASSES_ANALYSIS_SIGNATURE_H
#define TK_PASSES_ANALYSIS_SIGNATURE_H

#include "passes/analysis/extent.h"

// The parameter's tk.name, else the name that it had in the source text, else "".
const char *tk_parameter_name(MlirOperation function, int parameter);

// How many parameters the caller passes: those before the ones with tk.constant or tk.state.
int tk_passed_count(MlirOperation function);

// Whether the parameter has a static shape, is never written, and holds the same elements from call
// to call: it has tk.constant or tk.bound. What depends only on those is computed once.
bool tk_is_fixed_parameter(MlirOperation function, int parameter);
// Whether the memref is such a parameter or a view of one. In a group, tk.fixed marks them.
bool tk_is_fixed_buffer(MlirValue memref);

// Like tk_parameter_shape, but a dynamic extent with no name is given one, such as "A.0".
tk_shape tk_named_shape(tk_arena *arena, MlirOperation function, int parameter);

// The floating-point operations of a call, in the language of tk.shape; NULL if they vary with
// data.
const char *tk_count_flops(tk_arena *arena, MlirOperation function);
// Those of the op itself. A math function counts as one.
int64_t tk_flops_of(MlirOperation op);
// As tk_count_flops, for one stage or loop nest; and the bytes of its loads and stores.
const char *tk_count_nest_flops(tk_arena *arena, MlirOperation nest);
const char *tk_count_nest_bytes(tk_arena *arena, MlirOperation nest);

// A memref's strides and offset in elements, each TK_DYNAMIC if not static. False if it has none.
bool tk_strides_of(tk_arena *arena, MlirType memref, tk_integers *strides, int64_t *offset);

// One of the language's scalars, a 1-D vector of them, or a strided memref of either.
bool tk_is_supported_type(MlirType type);

#endif
