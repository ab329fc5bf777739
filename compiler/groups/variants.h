// Takes the variants of a scheduled function apart, to be lowered each by itself, and joins them.
#ifndef TK_COMPILER_GROUPS_VARIANTS_H
#define TK_COMPILER_GROUPS_VARIANTS_H

#include "capi/ir.h"

// Gives a function like this one, with no parent, for each branch of the host that is worth a job.
// Empty if there is none.
TK_GIVE tk_ops tk_split_variants(tk_arena *arena, MlirOperation function);
// Moves the variants' bodies back. False if a pass has copied a place where one belongs.
bool tk_join_variants(tk_arena *arena, MlirOperation function, tk_ops variants);

#endif
