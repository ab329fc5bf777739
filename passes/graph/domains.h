// Changes the axes of a stage, and with them the shape of its outputs.
#ifndef TK_PASSES_GRAPH_DOMAINS_H
#define TK_PASSES_GRAPH_DOMAINS_H

#include "passes/analysis/invariants.h"
#include "passes/graph/reshapes.h"

// Whether its outputs are row-major, and it does not read them.
bool tk_can_reshape_stage(tk_graph *g, const tk_node *node);
// Whether the two spatial axes appear only side by side, as indices that one could stand for.
bool tk_axes_run_together(tk_graph *g, const tk_stage *stage, int outer, int inner);
// The stage's shape without its extents of 1, and with each axis of `joined` merged into the one
// before it. The cursor must be before the stage.
tk_lengths tk_merged_shape(tk_graph *g, const tk_stage *stage, tk_axis_set joined);
// A temporary takes the new shape, and its readers get a view in the old one. Any other output is
// written through a view.
void tk_reshape_stage(tk_graph *g, tk_node *node, tk_lengths shape);

#endif
