// Builders for upstream ops, each named after the op that it builds. Arithmetic works on scalars
// and on 1-D vectors.
#ifndef TK_CAPI_OPS_H
#define TK_CAPI_OPS_H

#include "capi/builder.h"

// In the order of upstream's enums.
typedef enum {
  TK_EQ,
  TK_NE,
  TK_SLT,
  TK_SLE,
  TK_SGT,
  TK_SGE,
  TK_ULT,
  TK_ULE,
  TK_UGT,
  TK_UGE
} tk_int_predicate;
typedef enum {
  TK_OEQ = 1,
  TK_OGT,
  TK_OGE,
  TK_OLT,
  TK_OLE,
  TK_ONE,
  TK_ORD,
  TK_UNE = 13,
  TK_UNO
} tk_float_predicate;

enum { TK_ATOMIC_ASSIGN = 3, TK_ATOMIC_MAXS = 6 };

// A vector type gets the value in every lane.
MlirValue arith_int(tk_builder *b, MlirType type, int64_t value);
MlirValue arith_float(tk_builder *b, MlirType type, double value);
MlirValue arith_zero(tk_builder *b, MlirType type);
MlirValue arith_index(tk_builder *b, int64_t value);
// A vector of integers, one for each lane.
MlirValue arith_ints(tk_builder *b, MlirType scalar, tk_integers values);

// Any op of these forms, by its full name: "arith.addf", "arith.extsi".
MlirValue tk_binary(tk_builder *b, const char *name, MlirValue x, MlirValue y);
MlirValue tk_binary_int(tk_builder *b, const char *name, MlirValue x, int64_t y);
// `to` is a scalar type, and the result is a vector if `x` is. Gives `x` if it has that type.
MlirValue tk_convert(tk_builder *b, const char *name, MlirValue x, MlirType to);
// Widens or rounds a float.
MlirValue tk_as_float(tk_builder *b, MlirValue x, MlirType to);

MlirValue arith_cmpi(tk_builder *b, tk_int_predicate predicate, MlirValue x, MlirValue y);
MlirValue arith_cmpi_int(tk_builder *b, tk_int_predicate predicate, MlirValue x, int64_t y);
MlirValue arith_cmpf(tk_builder *b, tk_float_predicate predicate, MlirValue x, MlirValue y);
MlirValue arith_select(tk_builder *b, MlirValue condition, MlirValue yes, MlirValue no);
// A null operand stands for true.
MlirValue tk_and(tk_builder *b, MlirValue x, MlirValue y);

// Index arithmetic that folds constants, so that a static extent stays static as a nest is built.
// The divisions are for operands that are not negative.
MlirValue index_add(tk_builder *b, MlirValue x, MlirValue y);
MlirValue index_sub(tk_builder *b, MlirValue x, MlirValue y);
MlirValue index_mul(tk_builder *b, MlirValue x, MlirValue y);
MlirValue index_div(tk_builder *b, MlirValue x, MlirValue y);
MlirValue index_rem(tk_builder *b, MlirValue x, MlirValue y);
MlirValue index_ceildiv(tk_builder *b, MlirValue x, MlirValue y);
MlirValue index_min(tk_builder *b, MlirValue x, MlirValue y);
MlirValue index_max(tk_builder *b, MlirValue x, MlirValue y);

MlirValue memref_load(tk_builder *b, MlirValue memref, tk_values indices);
void memref_store(tk_builder *b, MlirValue value, MlirValue memref, tk_values indices);
MlirValue memref_alloca(tk_builder *b, MlirType type);

MlirValue vector_broadcast(tk_builder *b, int64_t lanes, MlirValue scalar);
MlirValue vector_extract(tk_builder *b, MlirValue vector, int64_t lane);
MlirValue vector_reduction(tk_builder *b, const char *kind, MlirValue vector);
MlirValue vector_from_elements(tk_builder *b, tk_values lanes);
// The picks count through the lanes of `x`, then of `y`. A lane that picks -1 is poison.
MlirValue vector_shuffle(tk_builder *b, MlirValue x, MlirValue y, tk_integers picks);
MlirValue vector_create_mask(tk_builder *b, int64_t lanes, MlirValue count);
// These take a flat buffer.
MlirValue vector_load(tk_builder *b, MlirValue buffer, MlirValue index, int64_t lanes);
MlirValue vector_maskedload(tk_builder *b, MlirValue buffer, MlirValue index, MlirValue mask,
                            MlirValue others);
void vector_store(tk_builder *b, MlirValue data, MlirValue buffer, MlirValue index);
void vector_maskedstore(tk_builder *b, MlirValue data, MlirValue buffer, MlirValue index,
                        MlirValue mask);

// These move the cursor into the new op's first block. Without results its blocks end in a yield
// already; with results the caller adds one.
MlirOperation scf_for(tk_builder *b, MlirValue from, MlirValue below, MlirValue step,
                      tk_values initial);
MlirOperation scf_if(tk_builder *b, MlirValue condition, tk_types results);
// Moves the cursor into the else block, which it adds if need be.
void scf_else(tk_builder *b, MlirOperation branch);
void scf_yield(tk_builder *b, tk_values values);
// Ends an scf.if that gives `values`, or else zeros, and moves the cursor past it.
tk_values scf_close_if(tk_builder *b, MlirOperation branch, tk_values values);
// Puts `op` under a condition. Where that fails, its results are zeros.
MlirOperation scf_guard(tk_builder *b, MlirOperation op, MlirValue condition);

// The operandSegmentSizes of a gpu.launch_func that has a grid, a block and the kernel's arguments.
MlirAttribute tk_launch_segments(tk_builder *b, int argument_count);

MlirOperation cf_assert(tk_builder *b, MlirValue condition, const char *message);

// With a null body it is a private declaration.
MlirOperation func_func(tk_builder *b, const char *name, tk_types inputs, TK_TAKE MlirBlock body);
void tk_set_function_type(tk_builder *b, MlirOperation function, tk_types inputs);
MlirValue unrealized_cast(tk_builder *b, MlirValue value, MlirType to);

#endif
