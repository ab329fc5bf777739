// The graph of one block of a function. Its nodes are the ops that touch memory, and its edges are
// the buffers that they write and read, through any views.
#ifndef TK_PASSES_GRAPH_GRAPH_H
#define TK_PASSES_GRAPH_GRAPH_H

#include "passes/import/sizes.h"

typedef struct tk_node tk_node;
typedef struct tk_edge tk_edge;
typedef struct tk_group tk_group;
typedef TK_LIST(tk_node *) tk_nodes;
typedef TK_LIST(tk_edge *) tk_edges;

struct tk_edge {
  MlirValue root;  // a parameter or an allocation
  tk_nodes readers, writers;
  tk_edges twins;  // parameters for which a call may pass the very same tensor
  int arguments;   // about how many a kernel takes for it: the buffer, and its dynamic strides
  bool is_local;   // a temporary of this block
  bool is_fixed;   // the same in every call: a constant, a bound parameter, or made of those
};

struct tk_node {
  MlirOperation op;  // null once it has been inlined
  int position;
  tk_edges reads, writes;
  int64_t cost;      // of its body, once inlining has asked
  bool is_movable;   // it needs only buffers and the host's values, and no schedule names it
  bool is_stage;     // a movable tk.compute
  bool is_fixed;     // its results are
  bool is_product;   // a matmul, a convolution or another contraction
  bool is_epilogue;  // elementwise on the result of a product, or of an epilogue
  tk_group *group;
  const char *apart_from_product, *apart_from_readers;  // why it has not joined their groups
};

typedef struct {
  tk_builder *b;
  tk_arena *arena;
  const tk_target *target;
  MlirOperation function;
  MlirBlock block;
  tk_sizes *sizes;
  tk_map *stages;      // of the whole function, by name
  tk_nodes nodes;      // in the block's order
  tk_map edges;        // by root
  tk_map host_values;  // those around the stages that have been asked about; see values.h
} tk_graph;
typedef TK_LIST(tk_graph *) tk_graphs;

// A graph for each block that the host runs. None if the function is a group, or has no stage.
tk_graphs tk_graphs_of(tk_run *run, MlirOperation function);

// Of the buffer behind the memref.
tk_edge *tk_edge_of(tk_graph *g, MlirValue memref);
void tk_add_read(tk_graph *g, tk_node *node, tk_edge *edge);
// For an edge that is about to go: it still lists the node among its readers.
void tk_remove_read(tk_node *node, const tk_edge *edge);
// Whether one kernel could take all the buffers of these nodes, with room left for its scalars.
bool tk_fit_one_kernel(tk_graph *g, tk_nodes nodes, const tk_node *another);
// The stage that alone writes this temporary, all of it and before any read; or NULL.
tk_node *tk_producer_of(tk_graph *g, const tk_edge *edge);
// The stage's one output, if it is such a temporary; or NULL.
tk_edge *tk_own_result(tk_graph *g, const tk_node *node);
// Gives the edge a new allocation.
void tk_replace_root(tk_graph *g, tk_edge *edge, MlirValue root);

// A node after `node` and up to `position` that writes what `node` reads; or NULL. Members of
// `group`, which may be NULL, do not count.
tk_node *tk_overwriter(const tk_node *node, int position, const tk_group *group);
// The same, for any node that has to stay after it.
tk_node *tk_dependent(const tk_node *node, int position, const tk_group *group);

// The name of a stage that serves this one: "C.suffix", if that is free.
MlirAttribute tk_free_stage_name(tk_graph *g, MlirOperation stage, const char *suffix);
// Makes the stage write a temporary of that type, and opens a stage after it that writes its old
// output. Returns the temporary's element there, with the cursor left for the yield.
MlirValue tk_open_epilogue(tk_graph *g, MlirOperation stage, MlirType type, const char *suffix);
// The loads in the node that reach the edge, in their order; all of them for NULL.
tk_ops tk_loads_in(tk_graph *g, const tk_node *node, const tk_edge *edge);
static inline tk_ops tk_plain_loads(tk_graph *g, const tk_node *node) {
  return tk_collect(g->arena, node->op, "memref.load");
}
// Whether the load takes the element that the stage defines, straight from a buffer of its shape.
bool tk_is_aligned_load(tk_graph *g, const tk_stage *stage, MlirOperation load);
// Whether the stage follows a product, or an epilogue, element by element.
bool tk_follows_product(tk_graph *g, const tk_node *node);

#endif
