// What must be done around upstream's passes. lower.c has the order. None of it calls the importer,
// except for the ops that tk_borrow_lowerings names.
#ifndef TK_COMPILER_REFERENCE_STEPS_H
#define TK_COMPILER_REFERENCE_STEPS_H

#include "compiler/reference/reference.h"
#include "compiler/session.h"
#include "dialect/dialect.h"

#define TK_REFERENCE_ENTRY "tk.reference"

// A global whose memory is not in the code.
typedef struct {
  const char *name;
  void *data;
} tk_outside_global;

typedef struct {
  tk_session *s;
  tk_builder *b;
  MlirOperation module, function;
  bool widens_loops;
  tk_reference_facts facts;
  TK_LIST(tk_outside_global) globals;
} tk_lowering;

// lower.c: leaves the llvm dialect, if the function is an imported one. False after an error.
bool tk_lower_by_upstream(tk_lowering *l, const char *function);
// Parses an op, and puts it at the module's end. Null after an error.
MlirOperation tk_append_op(tk_lowering *l, const char *text);

// tensors.c
MlirValue tk_tensor_on(tk_builder *b, MlirValue fresh_memref, MlirType type);
// The row-major memref for a tensor's, a memref's or a scalar's type.
MlirType tk_plain_memref(tk_builder *b, MlirType type);
// A new buffer, with the dynamic extents of `like`, which is a tensor or a memref.
MlirValue tk_allocate_like(tk_builder *b, MlirType memref, MlirValue like);
// Respells what upstream's bufferization would refuse, or leave to chance.
void tk_prepare_tensors(tk_lowering *l);

// borrowed.c
bool tk_borrow_lowerings(tk_lowering *l);

// loops.c
MlirValue tk_extent_now(tk_builder *b, MlirValue tensor_or_memref, int dimension);
// Rounds or extends a float; gives anything else as it is.
MlirValue tk_convert_float(tk_builder *b, MlirValue x, MlirType to);
void tk_copy_by_loops(tk_builder *b, MlirValue from, MlirValue to);

// wide_sums.c. Whether the scope has a sum or product of floats that is now kept in f64.
bool tk_widen_sums(tk_builder *b, MlirOperation scope);

// scalars.c
bool tk_lower_scalars(tk_lowering *l);

// entry.c. `type` is the function's, from before it was bufferized.
void tk_add_entry(tk_lowering *l, MlirType type);
bool tk_move_globals_outside(tk_lowering *l);

#endif
