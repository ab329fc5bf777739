// MLIR contexts, which know every upstream dialect and load those that they meet. To make one, load
// its dialects and destroy it takes a quarter of a small compilation, so they are used again.
#ifndef TK_COMPILER_CONTEXTS_H
#define TK_COMPILER_CONTEXTS_H

#include <tk/compiler.h>

typedef struct tk_context {
  MlirContext mlir;
  int uses_left;
} tk_context;

// One that is the caller's alone, for the IR of this source. Any thread may call these.
TK_GIVE tk_context *tk_take_context(const tk_source *source);
// It must have no diagnostic handler left.
void tk_give_back_context(TK_TAKE tk_context *context);

#endif
