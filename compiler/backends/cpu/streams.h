// Finds the addresses and integers that move by a fixed stride through a loop in LLVM IR.
#ifndef TK_COMPILER_BACKENDS_CPU_STREAMS_H
#define TK_COMPILER_BACKENDS_CPU_STREAMS_H

#include "compiler/backends/cpu/index_sums.h"

// (value - bias) << shift
typedef struct {
  LLVMValueRef value;
  int shift;
  uint64_t bias;
} tk_scaled;

// Values that differ by constants.
typedef struct {
  tk_llvm_values members;
  tk_index_sum form, slope;  // of the first member
  int first_row;             // the stream that this is a later row of, or else this one
  bool has_rows;
  tk_index_sum origin;  // of a first row: what the rows' distances are from
  // Left for the caller, to say that `form` is their sum.
  LLVMValueRef base;
  tk_scaled index;
} tk_stream;
typedef TK_LIST(tk_stream) tk_streams;

// Only those that are worth a register. `index` is the loop's counter.
tk_streams tk_find_streams(tk_index_sums *forms, const tk_loop_nests *nests,
                           const tk_llvm_loop *loop, LLVMValueRef index);
// False for integers.
bool tk_have_same_stride(const tk_stream *a, const tk_stream *b);
// Leaves out the constant.
tk_index_sum tk_stream_distance(tk_arena *arena, tk_index_sum from, const tk_stream *to);

static inline bool tk_is_pointer(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind;
}

#endif
