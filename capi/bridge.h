// What MLIR's C API lacks: dialects with real syntax, traits and effects; passes known by name;
// and mlir-opt's main. The bridge knows no tk op and holds no compiler logic.
#ifndef TK_CAPI_BRIDGE_H
#define TK_CAPI_BRIDGE_H

#include <mlir-c/IR.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// --- Dialects ------------------------------------------------------------------------------------

typedef struct tk_parser tk_parser;
typedef struct tk_printer tk_printer;

// An op with none of the effects below may do anything, so nothing moves or erases it.
enum {
  TK_TERMINATOR = 1 << 0,
  TK_NO_TERMINATOR = 1 << 1,  // its blocks end without one
  TK_PURE = 1 << 2,
  TK_READS = 1 << 3,
  TK_WRITES = 1 << 4,
  TK_ALLOCATES = 1 << 5,  // its result
  TK_RECURSIVE = 1 << 6,  // has the effects of the ops in its regions
};

// The start of a dialect's own record of an op, which its hooks are given back.
typedef struct {
  const char *name;
  unsigned traits;
} tk_op_info;

typedef struct {
  const char *name;
  const char *const *types;            // names of types without parameters, then NULL
  const tk_op_info *(*op)(int index);  // NULL past the last
  void (*parse)(const tk_op_info *info, tk_parser *parser);
  void (*print)(const tk_op_info *info, tk_printer *printer, MlirOperation op);
  // Whether `print` shows the attribute. The others follow the op as `attributes {...}`.
  bool (*prints_attribute)(const tk_op_info *info, const char *name);
  // Leaves `name` empty for a numbered result.
  void (*name_result)(const tk_op_info *info, MlirValue result, char *name, size_t size);
  // The first runs before the ops inside are verified, the second after.
  bool (*verify_form)(const tk_op_info *info, MlirOperation op);
  bool (*verify)(const tk_op_info *info, MlirOperation op);
  // For the dialect's attributes on other ops; `argument` is -1 unless on a function's argument.
  bool (*verify_attribute)(MlirOperation op, int argument, const char *name, MlirAttribute value);
} tk_dialect_info;

void tk_bridge_add_dialect(MlirDialectRegistry registry, const tk_dialect_info *dialect);
MlirType tk_bridge_named_type(MlirContext context, const char *name);

// --- Parsing -------------------------------------------------------------------------------------
//
// The first failure is reported and sticks: from then on nothing is accepted and results are null,
// so a syntax reads as straight-line code.

// A use of `%name` whose type is not known yet, or a block argument about to be declared.
typedef struct {
  const char *place;
  MlirStringRef text;
  unsigned number;
} tk_ssa_name;

MlirContext tk_parser_context(tk_parser *p);
bool tk_parser_ok(tk_parser *p);
void tk_parser_fail(tk_parser *p, const char *message);
int tk_parser_result_count(tk_parser *p);  // as many as were named before the `=`

// Each tk_accept consumes its token if that comes next. `token` is a keyword, -> or one of
// ()[]<>,:=
bool tk_accept(tk_parser *p, const char *token);
bool tk_accept_integer(tk_parser *p, int64_t *value);
bool tk_accept_name(tk_parser *p, tk_ssa_name *name);
bool tk_accept_keyword(tk_parser *p, MlirAttribute *string);
bool tk_accept_string(tk_parser *p, MlirAttribute *string);
bool tk_accept_symbol(tk_parser *p, MlirAttribute *reference);
MlirType tk_parse_type(tk_parser *p);
MlirAttribute tk_parse_attribute(tk_parser *p);

// These add to the op being parsed.
void tk_parsed_operand(tk_parser *p, tk_ssa_name name, MlirType type);
void tk_parsed_result(tk_parser *p, MlirType type);
void tk_parsed_attribute(tk_parser *p, const char *name, MlirAttribute value);
// Those of a dictionary in braces, if one comes next.
void tk_parse_attributes(tk_parser *p);
// A region with at least one block, whose arguments are `names`, all of one type.
void tk_parse_region(tk_parser *p, const tk_ssa_name *names, int count, MlirType type);
void tk_parsed_empty_region(tk_parser *p);

// --- Printing ------------------------------------------------------------------------------------

void tk_print_text(tk_printer *p, const char *text);
void tk_print_value(tk_printer *p, MlirValue value);
void tk_print_type(tk_printer *p, MlirType type);
void tk_print_attribute(tk_printer *p, MlirAttribute attribute);
void tk_print_region(tk_printer *p, MlirRegion region, bool with_arguments);

// --- Passes --------------------------------------------------------------------------------------

typedef struct tk_pass_handle tk_pass_handle;

// A pass on modules with one option, `target`, which is "" if not given. With `expand` in place of
// `run` it is a pipeline, whose text that hook returns in memory from malloc.
typedef struct tk_pass_info {
  const char *name, *summary;
  const void *data;
  void (*require_dialects)(const void *data, MlirDialectRegistry registry);
  bool (*run)(const void *data, tk_pass_handle *pass, MlirOperation module, const char *target);
  char *(*expand)(const void *data, const char *target);
} tk_pass_info;

void tk_bridge_register_pass(const tk_pass_info *info);
// Registers upstream's passes, unless the program has.
void tk_bridge_register_upstream_passes(void);
// Adds the dialects that these passes make ops of.
void tk_bridge_add_dialects_of(const char *pipeline, MlirDialectRegistry registry);
// Runs passes that need no further dialects on the running pass's module, or on an op within it.
bool tk_bridge_run_passes(tk_pass_handle *pass, MlirOperation op, const char *pipeline);
// Upstream's canonicalize and cse, on what is inside `op`, in time linear in its size.
void tk_bridge_tidy(tk_pass_handle *pass, MlirOperation op);

// mlir-opt's main, in parts. The first adds upstream's dialects and parses the command line. Unless
// that asks only for a list, it then calls `body`, which may use the others.
typedef struct tk_opt_job tk_opt_job;
typedef bool (*tk_opt_body)(const void *user, tk_opt_job *job, const char *input,
                            const char *output);
bool tk_bridge_opt_main(int argc, char **argv, const char *title, MlirDialectRegistry registry,
                        tk_opt_body body, const void *user);
// `source` is as for tk_bridge_parse.
bool tk_bridge_opt_run(tk_opt_job *job, MlirStringRef source, const char *name,
                       bool (*write)(void *user, const void *data, size_t size), void *user);
// These two print their failures. The job keeps what is read. A file is replaced whole.
bool tk_bridge_opt_read(tk_opt_job *job, const char *path, MlirStringRef *contents);
bool tk_bridge_write_file(const char *path, MlirStringRef contents);

// --- Queries and diagnostics ---------------------------------------------------------------------

// Reads text, which must end in a NUL, or bytecode, with `name` as the file in its locations. The
// resources of bytecode stay in `source`, which must be aligned as they are.
MlirModule tk_bridge_parse(MlirContext context, MlirStringRef source, const char *name);
// Dense elements as they are, or those of a dense_resource that has its data; else null.
MlirAttribute tk_bridge_dense_elements(MlirAttribute elements);
// Of a dense_resource. The data is empty if the context has none.
MlirStringRef tk_bridge_resource_name(MlirAttribute resource);
MlirStringRef tk_bridge_resource_data(MlirAttribute resource);
// The same bytes as another shaped type.
MlirAttribute tk_bridge_resource_as(MlirAttribute resource, MlirType type);
// These two are the C API's, in one call, for analyses that ask millions of times. The name of a
// null op is "", and the attribute is null unless the value is an arith.constant's.
__attribute__((pure)) MlirStringRef tk_bridge_name(MlirOperation op);
MlirAttribute tk_bridge_constant(MlirValue value);
bool tk_has_no_effects(MlirOperation op);
// Whether two ops, with all that is inside them, differ in nothing but their locations.
bool tk_are_equivalent(MlirOperation a, MlirOperation b);
void tk_emit_error_with_note(MlirLocation at, const char *error, MlirLocation note_at,
                             const char *note);
void tk_emit_warning(MlirLocation at, const char *warning);

#ifdef __cplusplus
}
#endif

#endif
