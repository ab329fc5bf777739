// Prints lowered kernels as OpenCL C 1.2.
//
// Integers are unsigned there, so that they wrap, and an op that reads a sign reinterprets them. An
// f16 is its bits in a ushort. A vector of any length is a row of pieces, each of 16, 8, 4, 2 or 1
// lanes, and an op is printed once for each piece.
#ifndef TK_COMPILER_BACKENDS_OPENCL_PRINTER_H
#define TK_COMPILER_BACKENDS_OPENCL_PRINTER_H

#include "dialect/dialect.h"

typedef struct {
  enum {
    OPENCL_UNSIGNED,
    OPENCL_SIGNED,
    OPENCL_FLOAT,
    OPENCL_HALF,
    OPENCL_BOOL,  // with several lanes a mask, as comparisons give: -1 or 0, in `bits` bits
  } kind;
  int bits, lanes;
} opencl_type;

typedef struct {
  opencl_type type;
  const char *text;          // without parentheses around it
  const uint64_t *constant;  // the bits of each lane, where they are known
  const char *signed_text;   // of an unsigned one that is only this, reinterpreted
} opencl_expression;

typedef TK_LIST(opencl_expression) opencl_pieces;
typedef TK_LIST(const char *) opencl_names;

typedef struct {
  tk_arena *arena;
  opencl_names extensions, defined;
  tk_bytes definitions, kernels;
  int depth, variable_count;
  tk_map values;  // to their opencl_pieces; a buffer's one piece is its name
} opencl_printer;

// --- source.c ------------------------------------------------------------------------------------

// Indents. A line that ends in { opens a level, and one that starts with } closes it.
void opencl_line(opencl_printer *p, const char *format, ...) TK_PRINTF(2, 3);
void opencl_require_extension(opencl_printer *p, const char *name);
// Puts `text` ahead of the kernels, once for each name.
void opencl_definition(opencl_printer *p, const char *name, const char *text);
// The same for a static function. Gives its name.
const char *opencl_helper(opencl_printer *p, opencl_type result, const char *name,
                          const char *parameters, const char *body);
// `text`, with all that may not stand in an identifier replaced.
const char *opencl_identifier(opencl_printer *p, const char *text);

// --- expressions.c -------------------------------------------------------------------------------

bool opencl_has_type(MlirType type);
// Of a scalar, or of the elements of a vector or a memref.
opencl_type opencl_scalar_type(MlirType type);
// A type for each piece, and no text.
opencl_pieces opencl_split(opencl_printer *p, MlirType type);
const char *opencl_type_name(opencl_printer *p, opencl_type type);
static inline opencl_type opencl_as_kind(opencl_type type, int kind) {
  return (opencl_type){kind, type.bits, type.lanes};
}

// In the pattern, $0 to $2 stand for the operands, with parentheses where they need them, and $T
// for the name of `type`.
opencl_expression opencl_fill(opencl_printer *p, opencl_type type, const char *pattern,
                              const opencl_expression *operands);
#define OPENCL_FILL(p, type, pattern, ...) \
  opencl_fill(p, type, pattern, (opencl_expression[3]){__VA_ARGS__})

// --- constants.c ---------------------------------------------------------------------------------

opencl_expression opencl_constant(opencl_printer *p, opencl_type type, const uint64_t *bits);
opencl_expression opencl_splat(opencl_printer *p, opencl_type type, uint64_t bits);
bool opencl_print_constant(opencl_printer *p, MlirOperation op);

// --- conversions.c -------------------------------------------------------------------------------

// The same bits as another type of their size.
opencl_expression opencl_reinterpret(opencl_printer *p, opencl_expression x, opencl_type to);
// Leaves all but integers as they are.
opencl_expression opencl_signed(opencl_printer *p, opencl_expression x);
// The same value in another type of as many lanes. A true becomes 1.
opencl_expression opencl_convert(opencl_printer *p, opencl_expression x, opencl_type to);
// An f16 as a float, and all else as it is.
opencl_expression opencl_widen_half(opencl_printer *p, opencl_expression x);

// --- values.c ------------------------------------------------------------------------------------

opencl_pieces opencl_pieces_of(const opencl_printer *p, MlirValue value);
static inline opencl_expression opencl_scalar_of(const opencl_printer *p, MlirValue value) {
  return opencl_pieces_of(p, value).items[0];
}
opencl_expression opencl_lane_of(opencl_printer *p, MlirValue vector, int64_t lane);

// From here on `value` is printed as `pieces`.
void opencl_bind(opencl_printer *p, MlirValue value, opencl_pieces pieces);
// Declares a variable for each piece, which starts as its text if it has one.
opencl_pieces opencl_declare(opencl_printer *p, opencl_pieces pieces);
// Binds a value that has no effects, through variables unless it reads well where it is used.
void opencl_define(opencl_printer *p, MlirValue value, opencl_pieces pieces);
const char *opencl_new_name(opencl_printer *p, char letter);

// --- The ops -------------------------------------------------------------------------------------

// These give false, and report nothing, for an op that is not theirs.
bool opencl_print_arithmetic(opencl_printer *p, MlirOperation op);
bool opencl_print_access(opencl_printer *p, MlirOperation op);

// "global", "local" or "private".
const char *opencl_space_of(MlirValue buffer);
// What a load gives, still to be read.
opencl_pieces opencl_load(opencl_printer *p, MlirOperation op);
// Of the element that an access names, or of one so many lanes on.
const char *opencl_address_of(opencl_printer *p, MlirOperation op, int lane);

// These give false after an error. A block is printed without its terminator.
bool opencl_print_atomic(opencl_printer *p, MlirOperation op);
bool opencl_print_block(opencl_printer *p, MlirBlock block);

#endif
