// How the table in table.c describes an op, and the hooks that it names.
#ifndef TK_DIALECT_OP_DEF_H
#define TK_DIALECT_OP_DEF_H

#include "dialect/dialect.h"

typedef enum {
  TK_ATTR_STRING,
  TK_ATTR_KEYWORD,  // a string, written bare
  TK_ATTR_SYMBOL,
  TK_ATTR_INTEGER,
  TK_ATTR_INTEGERS,
  TK_ATTR_STRINGS,
  TK_ATTR_FLAG,
  TK_ATTR_ELEMENTS,
  TK_ATTR_DICTIONARY,
} tk_attribute_kind;

typedef struct {
  const char *name;
  tk_attribute_kind kind;
  bool optional;
} tk_attribute_def;

enum { TK_MANY = 1 << 20, TK_MAX_OP_ATTRIBUTES = 10 };

typedef struct {
  int least, most;
} tk_count;

typedef struct {
  tk_op_info info;
  tk_count operands, results;
  int regions;
  bool directive;  // lives in a tk.schedule; its operands and results are loop handles
  tk_attribute_def attributes[TK_MAX_OP_ATTRIBUTES];
  const char *syntax;  // see syntax.c; or NULL, with these two:
  void (*parse)(tk_parser *p, tk_arena *arena);
  void (*print)(tk_printer *p, tk_arena *arena, MlirOperation op);
  // May count on the numbers and attribute kinds above.
  bool (*verify)(MlirOperation op, tk_arena *arena);
} tk_op_def;

// table.c
bool tk_is_directive(MlirOperation op);
bool tk_declares_attribute(MlirOperation op, const char *name);

// syntax.c
const tk_attribute_def *tk_find_attribute_def(const tk_op_def *def, const char *name);
void tk_parse_syntax(const tk_op_def *def, tk_parser *p, tk_arena *arena);
void tk_print_syntax(const tk_op_def *def, tk_printer *p, tk_arena *arena, MlirOperation op);

typedef TK_LIST(tk_ssa_name) tk_ssa_names;
void tk_expect(tk_parser *p, const char *token);
tk_ssa_name tk_expect_name(tk_parser *p, const char *what);
int64_t tk_expect_integer(tk_parser *p, const char *what);
// Zero or more, between commas.
tk_ssa_names tk_parse_names(tk_parser *p, tk_arena *arena);
// One or more.
tk_types tk_parse_types(tk_parser *p, tk_arena *arena);
// A literal, or else TK_DYNAMIC and `name`.
int64_t tk_parse_extent(tk_parser *p, tk_ssa_name *name);
void tk_print_integer(tk_printer *p, int64_t value);
void tk_print_values(tk_printer *p, tk_values values);
void tk_print_types_of(tk_printer *p, tk_values values);

// axes_syntax.c
// %A[%i, %j], %B[%i, %j]. Gives the indices.
tk_ssa_names tk_parse_outputs(tk_parser *p, tk_arena *arena, tk_ssa_names *outputs);
void tk_print_outputs(tk_printer *p, tk_values outputs, tk_values indices);
// (%k in %K, %r in 3), as the op's `extents`. Gives those that are values. Printing leaves the
// parenthesis open.
tk_ssa_names tk_parse_axes(tk_parser *p, tk_arena *arena, tk_ssa_names *axes);
void tk_print_axes(tk_printer *p, tk_values axes, tk_integers literals, tk_values values);
// A region that is empty unless the word comes next.
void tk_parse_region_after(tk_parser *p, const char *word);

// attributes.c
bool tk_is_attribute_of_kind(MlirAttribute value, tk_attribute_kind kind);
const char *tk_describe_attribute_kind(tk_attribute_kind kind);
bool tk_verify_attribute(MlirOperation op, int argument, const char *name, MlirAttribute value);

#define TK_DECLARE_HOOKS(op)                                                   \
  void tk_parse_##op(tk_parser *p, tk_arena *arena);                           \
  void tk_print_##op(tk_printer *p, tk_arena *arena, MlirOperation operation); \
  bool tk_verify_##op(MlirOperation operation, tk_arena *arena)

// stage.c and stage_syntax.c
TK_DECLARE_HOOKS(compute);
TK_DECLARE_HOOKS(yield);
// Whether the kind in the op's `reduce` is one, and combines this type.
bool tk_verify_kind(MlirOperation op, MlirType element);

// sort.c and scatter.c
TK_DECLARE_HOOKS(sort);
TK_DECLARE_HOOKS(argsort);
TK_DECLARE_HOOKS(scatter);
// What the regions of those may hold. `pairwise` is the comparator or the combiner, or null.
bool tk_verify_regions(MlirOperation op, tk_arena *arena, MlirBlock pairwise);
bool tk_has_arguments(MlirBlock block, tk_types types);

// order.c
TK_DECLARE_HOOKS(where);
bool tk_verify_order(const tk_stage *stage);

// loop.c
TK_DECLARE_HOOKS(for);
TK_DECLARE_HOOKS(shuffle);
bool tk_verify_barrier(MlirOperation op, tk_arena *arena);

// matrix.c
TK_DECLARE_HOOKS(mma);
TK_DECLARE_HOOKS(load_matrix);
bool tk_verify_fetch(MlirOperation op, tk_arena *arena);
bool tk_verify_await(MlirOperation op, tk_arena *arena);

// cooperative.c
TK_DECLARE_HOOKS(cooperative);

// tensor_map.c
TK_DECLARE_HOOKS(tensor_map);

// warpgroups.c
TK_DECLARE_HOOKS(warpgroup_op);

// dots.c
TK_DECLARE_HOOKS(pack);
TK_DECLARE_HOOKS(dot);

// memory.c
TK_DECLARE_HOOKS(dim);
TK_DECLARE_HOOKS(alloc);

// checks.c
TK_DECLARE_HOOKS(sites);
TK_DECLARE_HOOKS(expect);

// host.c
TK_DECLARE_HOOKS(static_handle);
TK_DECLARE_HOOKS(call);
TK_DECLARE_HOOKS(workers);

// invoke.c
TK_DECLARE_HOOKS(invoke);
bool tk_verify_once(MlirOperation op, tk_arena *arena);

// schedule.c
bool tk_verify_schedule(MlirOperation op, tk_arena *arena);
bool tk_verify_split(MlirOperation op, tk_arena *arena);
bool tk_verify_bind(MlirOperation op, tk_arena *arena);
bool tk_verify_cache(MlirOperation op, tk_arena *arena);
bool tk_verify_pipeline(MlirOperation op, tk_arena *arena);
bool tk_verify_online(MlirOperation op, tk_arena *arena);
bool tk_verify_warpgroups(MlirOperation op, tk_arena *arena);
void tk_name_handle(MlirValue handle, char *name, size_t size);

#endif
