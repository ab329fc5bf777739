// Prepares AMD objects to be linked as one code object.
#ifndef TK_COMPILER_BACKENDS_ROCM_JOIN_OBJECTS_H
#define TK_COMPILER_BACKENDS_ROCM_JOIN_OBJECTS_H

#include "compiler/backends/image.h"

// The pieces' objects under their true names, with the metadata of all in the first.
tk_objects tk_join_amd_objects(tk_arena *arena, tk_pieces pieces);

#endif
