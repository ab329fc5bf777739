// Short ways to read and change the IR, over MLIR's C API.
#ifndef TK_CAPI_IR_H
#define TK_CAPI_IR_H

#include "base/arena.h"
#include "capi/bridge.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/IR.h>
#include <string.h>

typedef TK_LIST(MlirValue) tk_values;
typedef TK_LIST(MlirType) tk_types;
typedef TK_LIST(MlirOperation) tk_ops;
typedef TK_LIST(int64_t) tk_integers;

// A list that lasts to the end of the enclosing C block.
#define TK_LITERAL(list, type, ...) \
  ((list){(type[]){__VA_ARGS__}, (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type)), 0})
#define TK_VALUES(...) TK_LITERAL(tk_values, MlirValue, __VA_ARGS__)
#define TK_TYPES(...) TK_LITERAL(tk_types, MlirType, __VA_ARGS__)
#define TK_NO_VALUES ((tk_values){0})

#define TK_DYNAMIC INT64_MIN  // MLIR's mark for a `?`

static inline MlirStringRef tk_ref(const char *text) { return (MlirStringRef){text, strlen(text)}; }
static inline bool tk_equal(const char *a, const char *b) { return strcmp(a, b) == 0; }
static inline bool tk_starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

// --- Operations ----------------------------------------------------------------------------------

// "" for a null op, so that tk_is(tk_definer(v), ...) needs no other test.
// MLIR keeps a NUL after the text of identifiers and string attributes.
static inline const char *tk_name(MlirOperation op) { return tk_bridge_name(op).data; }
// Inline, so that a literal's length is a constant, and settles most comparisons.
static inline __attribute__((always_inline)) bool tk_is(MlirOperation op, const char *name) {
  MlirStringRef own = tk_bridge_name(op);
  return own.length == strlen(name) && memcmp(own.data, name, strlen(name)) == 0;
}
static inline MlirLocation tk_loc(MlirOperation op) { return mlirOperationGetLocation(op); }
static inline MlirOperation tk_parent(MlirOperation op) {
  return mlirOperationGetParentOperation(op);
}
static inline MlirOperation tk_next(MlirOperation op) { return mlirOperationGetNextInBlock(op); }
// The nearest op of this name around `op`, or null.
MlirOperation tk_enclosing(MlirOperation op, const char *name);
// The nearest op that passes `test`, of `op` and those around it; or null.
MlirOperation tk_find_around(MlirOperation op, bool (*test)(MlirOperation));
// Whether `op` is `outer` or lies within it.
bool tk_contains(MlirOperation outer, MlirOperation op);

static inline int tk_operand_count(MlirOperation op) {
  return (int)mlirOperationGetNumOperands(op);
}
static inline int tk_result_count(MlirOperation op) { return (int)mlirOperationGetNumResults(op); }
static inline int tk_region_count(MlirOperation op) { return (int)mlirOperationGetNumRegions(op); }
static inline MlirValue tk_operand(MlirOperation op, int i) {
  return mlirOperationGetOperand(op, i);
}
static inline MlirValue tk_result(MlirOperation op, int i) { return mlirOperationGetResult(op, i); }
tk_values tk_operands(tk_arena *arena, MlirOperation op, int first);
tk_values tk_results(tk_arena *arena, MlirOperation op);

// The first block of a region; null if it has none.
static inline MlirBlock tk_block(MlirOperation op, int region) {
  return mlirRegionGetFirstBlock(mlirOperationGetRegion(op, region));
}
static inline MlirBlock tk_body(MlirOperation op) { return tk_block(op, 0); }
static inline MlirOperation tk_first(MlirBlock block) {
  return block.ptr ? mlirBlockGetFirstOperation(block) : (MlirOperation){0};
}
static inline int tk_argument_count(MlirBlock block) {
  return (int)mlirBlockGetNumArguments(block);
}
static inline MlirValue tk_argument(MlirBlock block, int i) {
  return mlirBlockGetArgument(block, i);
}
tk_values tk_arguments(tk_arena *arena, MlirBlock block, int first);

// The loop's body may erase or move `op`. Ops that it adds right after `op` are not visited.
#define TK_EACH_OP(op, block)                                                                      \
  for (MlirOperation op = tk_first(block), op##_next; (op).ptr && (op##_next = tk_next(op), true); \
       (op) = op##_next)

// The ops inside `root` that have this name, or all for NULL: outer ones first, or inner ones
// first.
tk_ops tk_collect(tk_arena *arena, MlirOperation root, const char *name);
tk_ops tk_collect_inside_out(tk_arena *arena, MlirOperation root, const char *name);
// The first op that passes `test`, of `root` and those inside it; or null.
MlirOperation tk_find(MlirOperation root, bool (*test)(MlirOperation));
// The op with this `sym_name` directly inside `table`, or null.
MlirOperation tk_lookup(MlirOperation table, const char *symbol);

// --- Values --------------------------------------------------------------------------------------

static inline bool tk_same(MlirValue a, MlirValue b) { return a.ptr == b.ptr; }
static inline MlirType tk_type(MlirValue value) { return mlirValueGetType(value); }
// The op whose result this is; null for a block argument.
MlirOperation tk_definer(MlirValue value);
// The op whose region has this argument; null for a result.
MlirOperation tk_argument_owner(MlirValue value);
MlirBlock tk_defining_block(MlirValue value);
bool tk_defined_inside(MlirValue value, MlirOperation op);
// False for a null value too.
bool tk_is_constant(MlirValue value, int64_t *integer);
bool tk_is_constant_equal(MlirValue value, int64_t integer);
// The position of `value`, or -1.
int tk_position(tk_values values, MlirValue value);

static inline bool tk_is_used(MlirValue value) { return mlirValueGetFirstUse(value).ptr; }
// Each user once for each of its uses.
tk_ops tk_users(tk_arena *arena, MlirValue value);
void tk_replace_uses_inside(MlirValue old, MlirValue with, MlirOperation scope);

// --- Types ---------------------------------------------------------------------------------------

static inline bool tk_same_type(MlirType a, MlirType b) { return a.ptr == b.ptr; }
static inline bool tk_is_memref(MlirValue value) { return mlirTypeIsAMemRef(tk_type(value)); }
static inline bool tk_is_index(MlirValue value) { return mlirTypeIsAIndex(tk_type(value)); }
static inline int tk_rank(MlirValue shaped) { return (int)mlirShapedTypeGetRank(tk_type(shaped)); }
static inline int64_t tk_static_extent(MlirValue shaped, int dimension) {
  return mlirShapedTypeGetDimSize(tk_type(shaped), dimension);
}
static inline MlirType tk_element_type(MlirValue shaped) {
  return mlirShapedTypeGetElementType(tk_type(shaped));
}
// The type without its memref and vector.
MlirType tk_scalar_type(MlirType type);
// Of a scalar or a vector's element; 64 for index.
int tk_bit_width(MlirType type);
// Of a scalar, a vector or a static memref, as stored: i1 takes a byte.
int64_t tk_byte_size(MlirType type);
// The length of a 1-D vector, or 0 for a scalar.
int64_t tk_lanes(MlirType type);
// `scalar`, in a vector as long as `like` if that is one.
MlirType tk_type_like(MlirType like, MlirType scalar);
MlirType tk_vector_type(int64_t lanes, MlirType scalar);
// Whether a memref type has no layout, and so is row-major with no gaps.
bool tk_is_packed(MlirType memref);
static inline bool tk_is_flat(MlirValue memref) {
  return tk_rank(memref) == 1 && tk_is_packed(tk_type(memref));
}
// `space` may be null.
MlirType tk_memref_type(MlirType element, int rank, const int64_t *shape, MlirAttribute space);

// --- Attributes ----------------------------------------------------------------------------------

static inline MlirAttribute tk_attribute(MlirOperation op, const char *name) {
  return mlirOperationGetAttributeByName(op, tk_ref(name));
}
static inline bool tk_has(MlirOperation op, const char *name) { return tk_attribute(op, name).ptr; }
static inline void tk_set(MlirOperation op, const char *name, MlirAttribute value) {
  mlirOperationSetAttributeByName(op, tk_ref(name), value);
}
static inline void tk_unset(MlirOperation op, const char *name) {
  mlirOperationRemoveAttributeByName(op, tk_ref(name));
}
// Of a string or a flat symbol reference; "" for anything else.
const char *tk_text(MlirAttribute attribute);
static inline const char *tk_string_of(MlirOperation op, const char *name) {
  return tk_text(tk_attribute(op, name));
}
bool tk_have_same_attributes(MlirOperation x, MlirOperation y);
int64_t tk_integer_of(MlirOperation op, const char *name);
// Of an array<i64>; empty if the op lacks it.
tk_integers tk_integers_of(tk_arena *arena, MlirOperation op, const char *name);

// For functions. A missing attribute is null.
MlirAttribute tk_argument_attribute(MlirOperation function, int argument, const char *name);
void tk_set_argument_attribute(MlirOperation function, int argument, const char *name,
                               MlirAttribute value);
// Each of those rebuilds the list of all arguments' attributes. This does so once, for a value of
// each argument; a null value changes nothing.
void tk_set_argument_attributes(MlirOperation function, const char *name,
                                const MlirAttribute *values);

MlirAttribute tk_string_attr(MlirContext context, const char *text);
MlirAttribute tk_i64_attr(MlirContext context, int64_t value);

// What MLIR's printers write to: pass tk_add_piece as their callback, and this as its argument.
typedef struct {
  tk_arena *arena;
  tk_bytes bytes;
} tk_printout;
void tk_add_piece(MlirStringRef piece, void *printout);

// --- Diagnostics ---------------------------------------------------------------------------------

// The file position within a location that passes have wrapped or merged; else the location itself.
MlirLocation tk_file_position(MlirLocation location);

// These return false, for `return tk_error(...)`.
bool tk_error(MlirOperation op, const char *format, ...) TK_PRINTF(2, 3);
bool tk_error_at(MlirLocation at, const char *format, ...) TK_PRINTF(2, 3);
bool tk_error_with_note(MlirOperation op, MlirOperation other, const char *note, const char *format,
                        ...) TK_PRINTF(4, 5);

// While they are muted, this thread can try something that may be refused.
void tk_mute_errors(bool muted);

// For messages: tk_spell(type).text lasts to the end of the statement.
typedef struct {
  char text[128];
} tk_spelling;
tk_spelling tk_spell(MlirType type);
tk_spelling tk_spell_attribute(MlirAttribute attribute);

#endif
