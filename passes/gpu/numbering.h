// Value numbering across the phases of a block. Two values get the same number if each thread finds
// them equal at the same point of its unrolled and vectorized loops, wherever both are computed.
//   tk.for %t in 256 threadIdx.x { tk.for %l in 4 vectorize { %a = load %X[4 * %t + %l] } }
//   tk.for %u in 256 threadIdx.x { tk.for %m in 4 vectorize { %b = load %X[%m + %u * 4] } }
// Here %t and %u have one number, %l and %m another, and so %a and %b have a third, unless
// something writes to %X between them. A load of what the same thread has stored gets that value's.
#ifndef TK_PASSES_GPU_NUMBERING_H
#define TK_PASSES_GPU_NUMBERING_H

#include "passes/analysis/values.h"

typedef struct tk_number tk_number;
typedef TK_LIST(const tk_number *) tk_numbers;

struct tk_number {
  int id;
  bool is_loaded;  // it comes from a buffer that was made outside the block
  bool varies;     // with a thread's place along x, or with an unrolled or vectorized loop

  // What makes it equal to another. A number with no `name` is equal to none.
  const void *name;
  MlirOperation op;  // for its attributes; may be null
  MlirType type;
  tk_integers parts;
};

typedef struct {
  tk_arena *arena;
  MlirOperation block;  // the loop whose body holds the phases
  tk_map known;
  tk_numbers all;
} tk_numbering;

// Ask before any change to the block's accesses.
const tk_number *tk_value_number(tk_numbering *n, MlirValue value);
// The numbers of the loops' indices and of the conditions around the op, outermost first. Any other
// op around it adds one that is equal to none.
tk_numbers tk_context_of(tk_numbering *n, MlirOperation op);
// Whether an op in the context `first` has run wherever one in `second` does.
bool tk_is_implied(tk_numbers first, tk_numbers second);

#endif
