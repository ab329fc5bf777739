// tk.pack and tk.dot, the ops that stand for dot instructions. Both work on scalars, and on vectors
// lane by lane.
#ifndef TK_DIALECT_DOTS_H
#define TK_DIALECT_DOTS_H

#include "base/instructions.h"
#include "dialect/dialect.h"

// An i32 of four i8, or two i16 or bf16. The first is in its low bits.
MlirValue tk_pack(tk_builder *b, tk_values factors);
// The sum of the products of two such words' factors: an i32, or for bf16 an f32.
MlirValue tk_dot(tk_builder *b, tk_dot_kind kind, MlirValue left, MlirValue right);
tk_dot_kind tk_kind_of_dot(MlirOperation dot);
// How many factors the tk.pack has that takes the op's result, perhaps through a tail guard; 1 if
// none does.
int tk_word_length_of(MlirOperation op);

// On an scf.if that only keeps a word's later factors within the end of their axis.
#define TK_TAIL_GUARD "tail"

#endif
