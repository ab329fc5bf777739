// The steps of --tk-from-linalg. from_linalg.c has their order.
#ifndef TK_PASSES_IMPORT_IMPORT_H
#define TK_PASSES_IMPORT_IMPORT_H

#include "passes/pass.h"

#include <mlir-c/AffineExpr.h>

// Two extents that an op needs to be equal.
typedef struct {
  MlirValue left, right;
  MlirLocation at;
  const char *op;
  const char *words;  // of the assertion that says so, if one does
} tk_equation;

// One function on its way in.
typedef struct {
  tk_builder *b;
  MlirOperation function;
  TK_LIST(tk_equation) equations;
} tk_import;

static inline bool tk_is_tensor(MlirValue value) { return mlirTypeIsATensor(tk_type(value)); }
static inline bool tk_is_top_level(MlirOperation op) { return tk_is(tk_parent(op), "func.func"); }
static inline MlirOperation tk_last(MlirOperation op) {
  return mlirBlockGetTerminator(tk_body(op));
}

// What floats of this type are summed in.
static inline MlirType tk_sum_type(MlirType type) {
  return tk_bit_width(type) < 32 ? mlirF32TypeGet(mlirTypeGetContext(type)) : type;
}

// Whether it takes or gives a tensor.
bool tk_has_tensors(MlirOperation op);
// Whether the op is one that only the importer knows.
bool tk_needs_import(MlirOperation op);

// --- boundary.c: parameters and results ----------------------------------------------------------

bool tk_check_imported_type(MlirLocation at, MlirType type);
// The row-major memref that holds a tensor, a memref's elements, or a scalar.
MlirType tk_buffer_type(tk_arena *arena, MlirType type);
bool tk_import_interface(tk_import *in);

// --- constants.c ---------------------------------------------------------------------------------

bool tk_import_globals(tk_import *in);
bool tk_import_constants(tk_import *in);
void tk_drop_unused_constants(tk_import *in);

// --- element_types.c -----------------------------------------------------------------------------

// The type that tk has for a scalar of the source's.
MlirType tk_own_element(MlirType type);
// Upstream's expansion of complex arithmetic comes between these two.
void tk_keep_complex_sums(tk_import *in);
void tk_convert_element_types(tk_import *in);

// --- buffers.c -----------------------------------------------------------------------------------

// Rewrites all that works on tensors to work on buffers.
bool tk_give_buffers(tk_import *in);

// --- generators.c --------------------------------------------------------------------------------

MlirValue tensor_extract(tk_builder *b, MlirValue tensor, tk_values indices);
// Moves the cursor into the new op, whose body's arguments are the indices of an element.
MlirOperation tensor_generate(tk_builder *b, MlirType type, tk_values extents);
void tk_rewrite_as_generators(tk_import *in);

// --- affine.c ------------------------------------------------------------------------------------

// Of a linalg.generic.
MlirAffineMap tk_indexing_map(MlirOperation generic, int operand);
// The map's results for its dimensions, then its symbols.
tk_values tk_apply_map(tk_builder *b, MlirAffineMap map, tk_values operands);
void tk_expand_affine_applies(tk_import *in);

// --- structured.c: linalg's ops on buffers -------------------------------------------------------

// Makes the op's location say what it is, which lasts through upstream's rewrites.
void tk_label_op(MlirOperation op, const char *name);
// Whether ops of this name get a label.
bool tk_is_label(const char *name);
const char *tk_stage_name_for(MlirOperation op);
// Notes that the op needs two extents to be equal, if every call runs it.
void tk_require_equal(tk_import *in, MlirOperation op, MlirValue left, MlirValue right);
// tk_compute. If the stage reduces, tk_settle_reduction completes it. tk_name_stages gives it the
// name, or "name.2" and so on, once it is known which stages stay.
MlirOperation tk_begin_stage(tk_import *in, const char *name, tk_values outputs, tk_values extents);
// Moves the cursor past the stage.
void tk_end_stage(tk_builder *b, MlirOperation stage, tk_values yielded);
void tk_name_stages(tk_builder *b, MlirOperation function);
void tk_import_structured_ops(tk_import *in);

// --- reductions.c --------------------------------------------------------------------------------

// The arith op, associative and commutative, by which `next` is `old` combined with values that do
// not depend on it; or NULL.
const char *tk_combining_op(tk_arena *arena, MlirValue old, MlirValue next);
// The op that combines for a stage's `reduce KIND`, and whether `value` is that op's identity.
const char *tk_op_of_reduction(const char *kind, MlirType type);
// The reverse: "" for an op that is associative but needs a combiner, and NULL for any other.
const char *tk_reduction_of_op(const char *op);
bool tk_is_identity_of(const char *op, MlirValue value);
// Gives a reducing stage an empty combiner for outputs of these types, and moves the cursor into
// it.
MlirBlock tk_add_combiner(tk_builder *b, MlirOperation stage, tk_types types);
// In choices.c: the same as the next, for steps that only compare and select. False if it cannot.
bool tk_combine_by_choice(tk_builder *b, MlirOperation stage, tk_values old);
// Takes a stage whose body starts by loading `old`, one for each output, and yields what those
// become in one step.
void tk_settle_reduction(tk_builder *b, MlirOperation stage, tk_values old);

// --- views.c -------------------------------------------------------------------------------------

// The literals of a list such as `static_sizes`, with the op's operands from `*next` on in its
// gaps.
tk_values tk_mixed_values(tk_builder *b, MlirOperation op, const char *name, int *next);
// A memref.subview, or the memref itself if that is the part.
MlirValue tk_part_of(tk_builder *b, MlirValue memref, tk_values offsets, tk_values sizes,
                     tk_values strides);
// A row-major memref's elements, in the shape of a tk.alloc.
MlirValue tk_reshaped_like(tk_builder *b, MlirValue memref, MlirOperation alloc);
// The same, with these extents.
MlirValue tk_view_with_extents(tk_builder *b, MlirValue memref, tk_values extents);
// The start of a buffer as that type, whose dynamic extents are `sizes`.
MlirValue tk_view_as(tk_builder *b, MlirValue memref, MlirType type, tk_values sizes);
// The same element's indices in the view's source. False if those would be harder to analyse.
bool tk_index_source(tk_builder *b, MlirOperation view, tk_values *indices);
// Gives a buffer of its own to each slice that starts at the very end of its source.
void tk_detach_empty_views(tk_import *in);
// Loads straight from the buffer behind a cast, a slice, or a reshape of extents of 1.
void tk_load_past_views(tk_import *in);

// --- The rest, a file each -----------------------------------------------------------------------

bool tk_normalize(tk_builder *b, MlirOperation function);
void tk_check_collapses(tk_builder *b, MlirOperation function);
void tk_import_index_ops(tk_import *in);
// Gives a tm_tensor.scatter `along`, and operands like torch.scatter's, where it stands for one.
void tk_find_element_scatters(tk_import *in);
void tk_keep_ranks_of_slices(tk_import *in);
void tk_infer_shapes(tk_import *in);
// Replaces an scf.for by stages, if all that it does can be said so.
bool tk_raise_nest(tk_import *in, MlirOperation loop);
// Whether its iterations are sure to write elements that no other touches.
bool tk_is_independent_loop(tk_arena *arena, MlirOperation loop);
// Marks an scf.for whose source said that it is parallel.
#define TK_DECLARED_PARALLEL "parallel"
// A parallel tk.for that needs no proof: the source says that it has no race, or the importer
// knows.
MlirOperation tk_independent_for(tk_builder *b, MlirValue extent);
// Makes an scf.for count from 0 by 1.
void tk_normalize_loop(tk_builder *b, MlirOperation loop);
void tk_import_loops(tk_import *in);
void tk_steer_from_host(tk_import *in);
// The imported elementwise stage that last touched the buffer before `user`, if it defines just
// that, and would give the same where `user` is.
bool tk_find_initializer(tk_arena *arena, MlirOperation user, MlirValue buffer, tk_stage *found);
void tk_remove_needless_stages(tk_import *in);

#endif
