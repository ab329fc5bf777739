// Gives each tensor a buffer. buffers.c has the rules, and the other files here an op or a few
// each.
#ifndef TK_PASSES_IMPORT_BUFFERS_H
#define TK_PASSES_IMPORT_BUFFERS_H

#include "passes/import/import.h"

// One allocation or parameter, which several tensors may be views of.
typedef struct {
  bool is_writable;
  int read_until;  // the position of the last op that reads any of those tensors
} tk_storage;

// Where a tensor is. The memref's type has the tensor's shape.
typedef struct {
  MlirValue memref;
  tk_storage *storage;
  tk_values extents;   // null where they are static
  bool has_any_shape;  // as a ub.poison does
  tk_values elements;  // of a tensor.from_elements
  MlirValue filling;   // the value of every element, if that is known
  MlirLocation filled_at;
  const char *filled_by;
} tk_held;

typedef struct {
  tk_import *in;
  tk_builder *b;
  tk_map spans, lives, held;  // of ops, of tensors, and of tensors
  tk_map checked;             // the scatter that last checked each tensor of indices
  tk_ops retired;
  bool has_failed;
} tk_buffers;

// Each takes an op on tensors with the cursor before it, and holds each tensor that it gives. One
// that gives scalars too replaces their uses. They return false after an error.
typedef bool tk_buffer_rule(tk_buffers *s, MlirOperation op);

tk_held tk_held_of(const tk_buffers *s, MlirValue tensor);
static inline MlirValue tk_memref_of(const tk_buffers *s, MlirValue tensor) {
  return tk_held_of(s, tensor).memref;
}
void tk_hold(tk_buffers *s, MlirValue tensor, tk_held held);
MlirValue tk_held_extent(tk_builder *b, tk_held held, int dimension);
tk_values tk_held_extents(tk_builder *b, tk_held held);

// A new buffer with the shape and elements of a tensor or memref type.
tk_held tk_new_buffer(tk_builder *b, MlirType like, tk_values extents);
// Another view of the same storage.
tk_held tk_view_of(tk_builder *b, tk_held source, MlirValue memref, tk_values extents);
void tk_copy_buffer(tk_builder *b, MlirValue from, MlirValue to);
tk_held tk_copy_of(tk_builder *b, tk_held held);
// Gives each element of the memref the `filling` of a tensor that has one.
void tk_fill_like(tk_buffers *s, tk_held filled, MlirValue memref);
// A buffer with the operand's value, which the op may change: its own, if nothing else needs that.
tk_held tk_buffer_to_update(tk_buffers *s, MlirOperation op, int operand);
// Whether an element or a slice of `source` is replaced while `slice`, made by `op`, is still read.
bool tk_is_updated_during(const tk_buffers *s, MlirOperation op, MlirValue source, MlirValue slice);
// Rewrites the block's ops, but for its terminator.
void tk_give_buffers_in(tk_buffers *s, MlirBlock block);

// --- The rules -----------------------------------------------------------------------------------

// tensor_ops.c. NULL if it has none for an op of this name.
tk_buffer_rule *tk_tensor_rule(const char *name);
// Whether its type says so.
bool tk_has_no_elements(MlirValue shaped);
// Copies the first operand of a tensor.insert_slice or the like into its part of `destination`.
void tk_insert_slice(tk_buffers *s, MlirOperation op, MlirValue destination);

// control.c
tk_buffer_rule tk_import_for, tk_import_while, tk_import_if, tk_import_select, tk_import_forall;

// foreign_ops.c: what the ops of tm_tensor and iree_linalg_ext share
tk_buffer_rule *tk_foreign_rule(const char *kind);
// Whether the op has from `least` to `most` inputs and so many results, all ranked tensors.
bool tk_takes_tensors(MlirOperation op, int least, int most, int results);
// Whether its region takes these types and yields one value of type `result`.
bool tk_has_region(MlirOperation op, tk_types arguments, MlirType result);
// Its `dimension`, or -1 if that is none of the tensor's.
int tk_dimension_of(MlirOperation op, MlirValue tensor);
// A boolean attribute, or `otherwise` if the op lacks it.
bool tk_flag_of(MlirOperation op, const char *name, bool otherwise);
bool tk_refuse_form(MlirOperation op);
// Copies the op's region to the cursor.
MlirValue tk_apply_region(tk_builder *b, MlirOperation op, tk_values arguments);
// Opens a parallel loop for each extent but number `skipped`, and gives their indices, with a gap.
tk_values tk_open_loops(tk_builder *b, tk_values extents, int skipped);
// A copy of the list with one item replaced, or for null left out.
tk_values tk_with(tk_builder *b, tk_values values, int position, MlirValue value);
// Requires the extents of two operands to be equal, but for number `skipped`.
void tk_require_alike(tk_buffers *s, MlirOperation op, int first, int second, int skipped);

tk_buffer_rule tk_import_scan, tk_import_fft;        // scans.c
tk_buffer_rule tk_import_scatter, tk_import_gather;  // scatter.c
tk_buffer_rule tk_import_sort, tk_import_top_k;      // sort.c
tk_buffer_rule tk_import_attention;                  // attention.c

#endif
