// Finds the short sums that a sum of floats scales and adds up, as where both factors of a
// product have a scale for each block:
//   D[i, j, b] = sum over e < 32 of X[i, b, e] * W[j, b, e]
//   Y[i, j] = sum over b of float(D[i, j, b]) * A[i, b] * S[j, b]
// Written out in Y's body, D needs no memory, and Y is tiled and packed as any other product.
#ifndef TK_PASSES_GRAPH_BLOCK_SUMS_H
#define TK_PASSES_GRAPH_BLOCK_SUMS_H

#include "passes/graph/graph.h"

// The one load of the node's result, if it is such a sum and could be computed there; or null.
MlirOperation tk_load_of_block_sum(tk_graph *g, const tk_node *node);
// Every combination of the reducing axes' values, after the load's indices. `axis` takes only
// `extent` values, and may be -1.
typedef TK_LIST(tk_values) tk_block_terms;
tk_block_terms tk_terms_of_block(tk_builder *b, const tk_stage *stage, MlirOperation load, int axis,
                                 int64_t extent);
// Writes out such a sum of f32 over quantized weights, if enough rows share those to pay for
// packing them. Integers are for --tk-find-dots.
void tk_inline_block_sum(tk_graph *g, tk_node *node);

#endif
