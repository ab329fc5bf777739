// All that shapes a target's code, apart from the source and the options.
#ifndef TK_COMPILER_CACHE_TOOLCHAIN_H
#define TK_COMPILER_CACHE_TOOLCHAIN_H

#include "base/target.h"
#include "compiler/cache/hash.h"

typedef TK_LIST(const char *) tk_paths;

// Covers the compiler and its libraries, the vendor's files, the target, and for a CPU this
// machine's chip. Adds to `files`, unless that is NULL, those that it covers.
tk_hash tk_identify_toolchain(tk_arena *arena, const tk_target *target, tk_paths *files);

#endif
