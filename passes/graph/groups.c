// Stages are grouped by dependence, wherever they stand. Members only ever move later, to the place
// of the last, and only if nothing that has to follow them stands in between.
#include "passes/graph/groups.h"

#include "passes/auto/chains.h"
#include "passes/auto/followers.h"
#include "passes/auto/neighbours.h"

static tk_group *open_group(tk_graph *g, tk_node *node, tk_group_kind kind) {
  node->group = TK_NEW(g->arena, tk_group, 1);
  node->group->kind = kind;
  TK_PUSH(g->arena, node->group->members, node);
  return node->group;
}

static void add_member(tk_graph *g, tk_group *group, tk_node *node) {
  int at = group->members.count;
  TK_PUSH(g->arena, group->members, node);
  for (; at > 0 && TK_AT(group->members, at - 1)->position > node->position; at--)
    TK_AT(group->members, at) = TK_AT(group->members, at - 1);
  TK_AT(group->members, at) = node;
  node->group = group;
}

// NULL if the node could run with the group at `position`; else why not.
static const char *check_move(tk_graph *g, const tk_node *node, const tk_group *group,
                              int position) {
  if (group->members.count >= TK_MOST_STAGES_TOGETHER ||
      (node->group != group && !tk_fit_one_kernel(g, group->members, node)))
    return "the group is full";
  if (node->is_fixed != TK_AT(group->members, 0)->is_fixed) return "only one of them varies";
  return tk_dependent(node, position, group) ? "something in between depends on it" : NULL;
}

// --- Chains --------------------------------------------------------------------------------------

static tk_node *node_of(tk_graph *g, const tk_node *near, MlirOperation op) {
  tk_edge *edge = tk_edge_of(g, tk_operand(op, 0));
  TK_EACH (writer, edge->writers)
    if (writer->op.ptr == op.ptr && writer->is_stage && !writer->group &&
        writer->is_fixed == near->is_fixed)
      return writer;
  return NULL;
}

static void group_chain(tk_graph *g, tk_arena *scratch, tk_node *last) {
  tk_chain chain;
  if (!tk_find_chain(scratch, g->target, last->op, &chain)) return;
  tk_group *group = open_group(g, last, TK_CHAIN_GROUP);
  bool is_whole = true;
  TK_EACH (link, chain.links) {
    tk_node *node = node_of(g, last, link.stage.op);
    if (node) add_member(g, group, node);
    is_whole &= node != NULL;
  }
  TK_EACH (member, group->members)
    is_whole &= !tk_dependent(member, tk_last_member(group)->position, group);
  if (!is_whole)
    TK_EACH (member, group->members) member->group = NULL;
}

// --- Products ------------------------------------------------------------------------------------

static tk_group *latest_product(tk_graph *g, const tk_node *node) {
  tk_group *latest = NULL;
  TK_EACH (edge, node->reads) {
    const tk_node *producer = tk_producer_of(g, edge);
    tk_group *group = producer ? producer->group : NULL;
    if (group && (!latest || tk_last_member(group)->position > tk_last_member(latest)->position))
      latest = group;
  }
  return latest;
}

// A chain also has a result for each row, such as a softmax's divisor.
static bool is_of_row(const tk_group *group, const tk_stage *stage, MlirOperation load) {
  return group->kind == TK_CHAIN_GROUP && tk_rank(tk_operand(load, 0)) < stage->spatial_count;
}

static const char *check_epilogue(tk_graph *g, tk_node *node, tk_group *group) {
  tk_stage stage = tk_stage_of(g->arena, node->op);
  if (stage.reduction != TK_ELEMENTWISE) return "it reduces the product's result";
  TK_EACH (member, group->members) {
    TK_EACH (result, member->writes) {
      tk_ops loads = tk_loads_in(g, node, result);
      TK_EACH (load, loads)
        if (!tk_is_aligned_load(g, &stage, load) && !is_of_row(group, &stage, load))
          return "it reads other elements than its own";
    }
    TK_EACH (input, member->reads)
      TK_EACH (output, node->writes) {
        bool overwrites = input == output;
        TK_EACH (twin, input->twins) overwrites |= twin == output;
        if (overwrites) return "it overwrites what the product reads";
      }
    const char *problem = check_move(g, member, group, node->position - 1);
    if (problem) return problem;
  }
  return check_move(g, node, group, node->position);
}

static void group_products(tk_graph *g) {
  TK_EACH (node, g->nodes) {
    if (!node->is_stage || node->group) continue;
    tk_group *group = node->is_product ? NULL : latest_product(g, node);
    if (node->is_product) open_group(g, node, TK_PRODUCT_GROUP);
    if (group) node->apart_from_product = check_epilogue(g, node, group);
    if (group && !node->apart_from_product) add_member(g, group, node);
  }
}

// --- Scans and folds -----------------------------------------------------------------------------

static bool can_follow(tk_graph *g, const tk_node *node, const tk_group *group) {
  if (!node->is_stage || node->group) return false;
  TK_EACH (member, group->members) {
    if (check_move(g, member, group, node->position - 1)) return false;
    TK_EACH (input, member->reads)
      TK_EACH (twin, input->twins)
        TK_EACH (output, node->writes)
          if (twin == output) return false;
  }
  return !check_move(g, node, group, node->position);
}

static void group_ordered(tk_graph *g, tk_node *leader) {
  tk_group *group = open_group(g, leader, TK_ORDERED_GROUP);
  tk_followers set = tk_open_followers(g->arena, leader->op);
  TK_EACH (node, g->nodes) {
    bool reads = false;
    TK_EACH (edge, node->reads)
      TK_EACH (writer, edge->writers) reads |= writer->group == group;
    if (reads && node->position > leader->position && can_follow(g, node, group) &&
        tk_add_follower(g->arena, g->target, &set, node->op))
      add_member(g, group, node);
  }
}

// --- Rows ----------------------------------------------------------------------------------------

// A matrix times a vector streams its matrix best by itself.
static bool can_share_rows(tk_graph *g, const tk_node *node) {
  tk_stage stage = tk_stage_of(g->arena, node->op);
  if (!stage.spatial_count || stage.axis_count >= TK_MOST_AXES || stage.onto) return false;
  if (stage.reduction == TK_ELEMENTWISE || tk_loads_in(g, node, NULL).count != 2) return true;
  tk_structure s = tk_structure_of(g->arena, g->target, &(tk_plan){.op = node->op});
  return stage.spatial_count > 1 || !s.axes[0].reused;
}

static const char *join_readers(tk_graph *g, tk_node *node) {
  tk_group *group = NULL;
  TK_EACH (edge, node->writes) {
    if (tk_producer_of(g, edge) != node) return "its result has to be kept";
    TK_EACH (reader, edge->readers) {
      if (group && reader->group != group) return "several groups read it";
      group = reader->group;
      if (!group || group->kind != TK_ROW_GROUP) return "another of its readers needs it stored";
    }
  }
  if (!group) return "nothing reads it";
  const char *problem = check_move(g, node, group, tk_last_member(group)->position);
  if (problem) return problem;
  // Slabs along the lanes alone are few, so a stencil keeps its cores busier by itself.
  tk_stage last = TK_AT(group->rows.members, 0).stage;
  tk_axis_set wanted = tk_only(last.spatial_count > 2 ? last.spatial_count - 1 : 2) - 1;
  if (!tk_share_axes(g->arena, &group->rows, node->op, wanted))
    return "they share no axis, so parts of it would be computed again";
  add_member(g, group, node);
  return NULL;
}

// A GPU's block can store rows that are needed elsewhere too, and go on with them in its registers:
// the sum of a residual connection, say, and then its norm.
static bool lead_readers(tk_graph *g, tk_node *node) {
  tk_stage stage = tk_stage_of(g->arena, node->op);
  if (g->target->backend == TK_CPU || stage.reduction != TK_ELEMENTWISE || node->writes.count != 1)
    return false;
  tk_ops loads = tk_loads_in(g, node, NULL);
  TK_EACH (load, loads)
    if (tk_rank(tk_operand(load, 0)) > 1 && !tk_is_aligned_load(g, &stage, load)) return false;
  TK_EACH (reader, TK_AT(node->writes, 0)->readers) {
    tk_group *group = reader->group;
    if (!group || group->kind != TK_ROW_GROUP || group->members.count < 2 ||
        TK_AT(group->members, 0) != reader || !tk_has(reader->op, "extents") ||
        tk_stage_of(g->arena, reader->op).axis_count != stage.axis_count ||
        check_move(g, node, group, tk_last_member(group)->position))
      continue;
    add_member(g, group, node);
    return true;
  }
  return false;
}

static void group_rows(tk_graph *g) {
  for (int i = g->nodes.count - 1; i >= 0; i--) {
    tk_node *node = TK_AT(g->nodes, i);
    if (node->group || !node->is_movable) continue;
    if (!node->is_stage || !can_share_rows(g, node)) {
      open_group(g, node, TK_ALONE_GROUP);
      continue;
    }
    node->apart_from_readers = join_readers(g, node);
    if (node->apart_from_readers && !lead_readers(g, node))
      open_group(g, node, TK_ROW_GROUP)->rows = tk_open_shared_axes(g->arena, node->op);
  }
}

tk_groups tk_group_nodes(tk_graph *g) {
  for (int i = g->nodes.count - 1; i >= 0; i--) {
    tk_arena scratch = {0};  // a search reads far back, and little of that is kept
    if (TK_AT(g->nodes, i)->is_stage && !TK_AT(g->nodes, i)->group)
      group_chain(g, &scratch, TK_AT(g->nodes, i));
    tk_arena_free(&scratch);
  }
  group_products(g);
  TK_EACH (node, g->nodes)
    if (node->is_stage && tk_is_ordered(node->op)) group_ordered(g, node);
  group_rows(g);
  tk_groups groups = {0};
  TK_EACH (node, g->nodes)
    if (node->group && tk_last_member(node->group) == node) TK_PUSH(g->arena, groups, node->group);
  return groups;
}

const char *tk_explain_edge(const tk_node *writer, const tk_node *reader) {
  static const char *const fused[] = {
      [TK_PRODUCT_GROUP] = "fused: it follows the product's tiles",
      [TK_ROW_GROUP] = "fused: they share rows",
      [TK_ORDERED_GROUP] = "fused: it takes the states as they are made",
      [TK_CHAIN_GROUP] = "fused: blocks of rows go from one product to the next"};
  if (writer->group && writer->group == reader->group) return fused[writer->group->kind];
  if (!writer->is_stage || !reader->is_stage) return "one of them is no stage, or has a schedule";
  assert(writer->group);
  if (writer->is_fixed && !reader->is_fixed) return "it is computed once, for all calls";
  if (reader->is_product) return "a product reads each element many times";
  if (writer->group->kind == TK_ORDERED_GROUP) return "it cannot keep step with the states";
  if (writer->group->kind == TK_PRODUCT_GROUP || writer->group->kind == TK_CHAIN_GROUP)
    return reader->apart_from_product ? reader->apart_from_product : "it follows a later product";
  return writer->apart_from_readers ? writer->apart_from_readers : "it has no rows to share";
}
