// Reads addresses and 64-bit integers of LLVM IR as polynomials, modulo 2^64.
//   getelementptr float, %A, (%i + 1) * %n  =  %A + 4 %i %n + 4 %n
// What is no sum or product, or would be too long, is a variable.
#ifndef TK_COMPILER_BACKENDS_CPU_INDEX_SUMS_H
#define TK_COMPILER_BACKENDS_CPU_INDEX_SUMS_H

#include "compiler/backends/cpu/loop_nests.h"

#include <llvm-c/Target.h>

enum { TK_HIGHEST_DEGREE = 8 };

typedef struct {
  int variables[TK_HIGHEST_DEGREE];  // their numbers, which start at 1: falling, and then zeros
  uint64_t coefficient;
} tk_index_sum_term;

typedef struct {
  TK_LIST(tk_index_sum_term) terms;  // in a fixed order, and none is constant or zero
  uint64_t constant;
} tk_index_sum;

// Starts zeroed but for the first two. No value that it has read may be erased while it is in use.
typedef struct {
  tk_arena *arena;
  LLVMTargetDataRef layout;
  tk_llvm_values variables;
  tk_map known;
} tk_index_sums;

// Whether it is a sum or a product of two operands, in one of the spellings that are read.
bool tk_is_sum_or_product(LLVMValueRef op);
// Spells as sums what LLVM's passes have made ors and phis of. Comes before any reading.
void tk_plain_arithmetic(LLVMBuilderRef builder, LLVMValueRef function);
// Takes from what it reads the promise not to wrap. Values whose polynomials are equal are then
// equal themselves, even on a path where that promise would have been broken.
tk_index_sum tk_index_sum_of(tk_index_sums *all, LLVMValueRef value);
static inline LLVMValueRef tk_index_sum_variable(const tk_index_sums *all, int number) {
  return TK_AT(all->variables, number - 1);
}
// The bytes that a getelementptr with one index moves for each unit of it.
uint64_t tk_element_bytes(const tk_index_sums *all, LLVMValueRef address);

// a + factor * b
tk_index_sum tk_index_sum_add(tk_arena *arena, tk_index_sum a, uint64_t factor, tk_index_sum b);
// False if the degree would be too high.
bool tk_index_sum_multiply(tk_arena *arena, tk_index_sum a, tk_index_sum b, tk_index_sum *product);
// Whether a - factor * b is a constant.
bool tk_has_terms_of(tk_index_sum a, uint64_t factor, tk_index_sum b);
// Finds the slope in p = slope * variable + rest. False if p holds a power of the variable.
bool tk_index_sum_slope(tk_index_sums *all, tk_index_sum p, LLVMValueRef variable,
                        tk_index_sum *slope);

#endif
