// Sorts a graph's stages into groups, each of which is to be one kernel.
#ifndef TK_PASSES_GRAPH_GROUPS_H
#define TK_PASSES_GRAPH_GROUPS_H

#include "passes/analysis/shared_axes.h"
#include "passes/graph/graph.h"

typedef enum {
  TK_ALONE_GROUP,    // a loop nest, or a stage that takes no other in
  TK_PRODUCT_GROUP,  // a product, and the epilogues that follow its tiles
  TK_ROW_GROUP,      // stages that take each row in turn, as a softmax's do
  TK_CHAIN_GROUP,    // a product, such stages and another product, as in attention
  TK_ORDERED_GROUP,  // a scan or a fold, and the stages that take its states as they are made
} tk_group_kind;

// It runs where its last member stood.
struct tk_group {
  tk_group_kind kind;
  tk_nodes members;  // in the block's order
  tk_shared_axes rows;
};
typedef TK_LIST(tk_group *) tk_groups;

static inline tk_node *tk_last_member(const tk_group *group) {
  return TK_AT(group->members, group->members.count - 1);
}

// Gives each movable node a group, and returns those in the order in which they run.
tk_groups tk_group_nodes(tk_graph *g);
// Why the reader is, or is not, in the group of a node whose result it reads.
const char *tk_explain_edge(const tk_node *writer, const tk_node *reader);

#endif
