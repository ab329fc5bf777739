// Makes one PTX module of several.
#ifndef TK_COMPILER_BACKENDS_CUDA_JOIN_PTX_H
#define TK_COMPILER_BACKENDS_CUDA_JOIN_PTX_H

#include "compiler/backends/image.h"

// The pieces are for one chip, and no two define the same symbol once they have their true names.
void tk_join_ptx(tk_arena *arena, tk_pieces pieces, tk_bytes *ptx);

#endif
