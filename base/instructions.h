// The tables of dot instructions and of matrix instructions.
//
// Each lane of a dot instruction takes a word of 32 bits from either operand,
// multiplies the factors in those pairwise, and adds the products to a sum of 32 bits:
//   vpdpbusd:  sum += a0 * b0 + a1 * b1 + a2 * b2 + a3 * b3,  for unsigned a and signed b
#ifndef TK_BASE_INSTRUCTIONS_H
#define TK_BASE_INSTRUCTIONS_H

#include "base/target.h"

typedef enum {
  TK_DOT_U8,
  TK_DOT_S8,
  TK_DOT_S16,
  TK_DOT_BF16,
  TK_DOT_F16,
  TK_DOT_TYPES
} tk_dot_type;

typedef struct {
  const char *name;
  int bits;
  int64_t low, high;  // of an integer
} tk_dot_type_info;
extern const tk_dot_type_info tk_dot_types[TK_DOT_TYPES];

// What an instruction computes.
typedef struct {
  tk_dot_type left, right;
  // It is right only if the products 0 and 1, and 2 and 3, have sums that fit in 16 signed bits.
  bool has_small_pairs;
} tk_dot_kind;

// The factors in a word.
static inline int tk_dot_depth(tk_dot_kind kind) { return 32 / tk_dot_types[kind.left].bits; }

// What the intrinsic takes and gives.
typedef enum {
  TK_SUMS_FIRST,  // (sums, factors, factors)
  TK_SUMS_LAST,   // (words, words, sums)
  TK_NO_SUMS,     // (factors, factors), and an addition follows
  TK_PAIR_SUMS,   // the same, but it gives sums of 16 bits, which an instruction for s16 adds up
} tk_dot_form;

typedef struct {
  const char *name;
  tk_dot_kind kind;
  int lanes;  // 1 on a GPU
  tk_dot_form form;
  tk_backend backend;
  const char *intrinsic;     // LLVM's
  const char *architecture;  // of a CPU, as its triple starts. Its registers must hold the lanes.
  tk_features feature;       // that it needs besides, or 0
  bool needs_ssse3;
} tk_dot_instruction;

// The rows, and then NULL. Of those that a target has, the fastest for each factor come first.
const tk_dot_instruction *tk_dot_instruction_at(int number);
bool tk_has_dot_instruction(const tk_target *target, const tk_dot_instruction *row);
// The target's best of that kind for a vector of `lanes`; NULL if it has none.
const tk_dot_instruction *tk_find_dot_instruction(const tk_target *target, tk_dot_kind kind,
                                                  int64_t lanes);
// The instructions that it takes to add a register of such products to their sums.
int tk_dot_instruction_count(const tk_dot_instruction *row);

// A warp runs a matrix instruction together. It adds a product of 16 rows and 32 bytes of depth to
// sums of 32 bits.
typedef struct {
  const char *shape;  // as tk.mma spells it
  tk_dot_kind kind;
  int lanes, columns;
  const char *intrinsic;
  tk_backend backend;
  int first_version, end_version;  // the targets that have it, by their `version`
  bool loads_matrices;             // those have tk.load_matrix
} tk_matrix_instruction;

// The target's for such factors; NULL if it has none.
const tk_matrix_instruction *tk_find_matrix_instruction(const tk_target *target, tk_dot_kind kind);
// Whichever target has it; NULL if none does.
const tk_matrix_instruction *tk_matrix_instruction_named(const char *shape, tk_dot_kind kind);

// Matrices that a subgroup holds in a layout of its own. Only the driver knows their shape, and
// whether the device has any.
typedef struct {
  tk_dot_kind kind;
  int side;  // a multiple of the rows, the columns and the depth of every shape that is used
  tk_backend backend;
} tk_cooperative_instruction;

// NULL if no device of the target has one for such factors.
const tk_cooperative_instruction *tk_find_cooperative_instruction(const tk_target *target,
                                                                  tk_dot_kind kind);

#endif
