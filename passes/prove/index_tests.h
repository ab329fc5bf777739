// Tests, in the kernel, the indices that no proof covers.
#ifndef TK_PASSES_PROVE_INDEX_TESTS_H
#define TK_PASSES_PROVE_INDEX_TESTS_H

#include "passes/prove/overruns.h"

typedef TK_LIST(tk_doubts) tk_doubt_list;

// The list is in the order of the text.
void tk_test_indices(tk_builder *b, MlirOperation function, tk_doubt_list all);

#endif
