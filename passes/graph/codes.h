// Finds the codes of quantized weights in the graph, and the stages that unpack them.
#ifndef TK_PASSES_GRAPH_CODES_H
#define TK_PASSES_GRAPH_CODES_H

#include "passes/analysis/invariants.h"
#include "passes/graph/graph.h"

// Whether it loads an integer of 2 to 32 bits, or a float of 8 or fewer.
bool tk_loads_code(MlirOperation op);
// Whether it is stored outside the function, or made from such tensors element by element.
bool tk_is_unpacked(tk_graph *g, const tk_edge *edge);
// Such a tensor of codes that the stage loads along all of `axes`; or NULL.
const tk_edge *tk_codes_in(tk_graph *g, const tk_stage *stage, tk_axis_set axes);

// Makes one stage of those that each put a field of the same codes in an equal slice of a
// temporary, as PyTorch's cat and stack do. If it returns true, the graph is out of date.
//   T[j, 0:16] = W[j, :] & 15;  T[j, 16:32] = W[j, :] >> 4
//     =>  T[j, e] = e < 16 ? W[j, e % 16] & 15 : W[j, e % 16] >> 4
bool tk_join_fields(tk_graph *g);

#endif
