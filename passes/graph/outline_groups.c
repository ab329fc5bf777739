// Moves each group of stages into a private function, which is scheduled and lowered by itself.
// Equal groups share one, so a model's layers compile once. A function that is all one group stays.
//   "C" = ...;  "Y" = ...  =>  tk.invoke @main.0 outs(%Y : ...) ins(%A, %B : ...)
#include "passes/analysis/values.h"
#include "passes/graph/domains.h"
#include "passes/graph/outlining.h"
#include "passes/passes.h"

// A distinct group.
typedef struct {
  MlirOperation function;
  int uses;
} body;

typedef struct {
  const tk_group *group;
  tk_outline outline;
  body *shared;
} site;

typedef struct {
  tk_builder *b;
  tk_map bodies;  // by key
  int named;
} outliner;

// A member's own axis for one of the group's.
static int axis_in(const tk_group *group, const tk_node *node, int axis) {
  TK_EACH (member, group->rows.members)
    if (member.stage.op.ptr == node->op.ptr) return member.axis_for[axis];
  return axis;
}

// Hopper's tiles span one axis on each side, so there the pixels of an image become one.
static bool merges_any_axes(const tk_graph *g, const tk_group *group) {
  return group->kind == TK_PRODUCT_GROUP && g->target->has_warpgroups;
}

// Whether every member has this axis of the group right after the one before, and runs through the
// two as one. Elsewhere a product keeps its columns apart.
static bool can_merge_axes(tk_graph *g, const tk_group *group, int axis) {
  bool has_rows = group->kind == TK_ROW_GROUP;
  bool takes_any = merges_any_axes(g, group);
  if (has_rows ? (group->rows.shared >> (axis - 1) & 3) != 3
               : group->kind != TK_PRODUCT_GROUP || (axis > 1 && !takes_any))
    return false;
  int most = 0;
  TK_EACH (node, group->members) {
    tk_stage stage = tk_stage_of(g->arena, node->op);
    int own = axis_in(group, node, axis);
    if (own + (!has_rows && !takes_any) >= stage.spatial_count ||
        axis_in(group, node, axis - 1) != own - 1 || !tk_can_reshape_stage(g, node) ||
        !tk_axes_run_together(g, &stage, own - 1, own))
      return false;
    most = stage.axis_count > most ? stage.axis_count : most;
  }
  return most > 2;
}

static void merge_axis(tk_graph *g, tk_group *group, int axis) {
  TK_EACH (node, group->members) {
    tk_stage stage = tk_stage_of(g->arena, node->op);
    tk_move_before(g->b, node->op);
    tk_reshape_stage(g, node, tk_merged_shape(g, &stage, tk_only(axis_in(group, node, axis))));
    tk_fold_loads(g, node, tk_plain_loads(g, node), TK_MULTIPLYING);
    tk_erase_dead(g->b, node->op);  // or the old indices would keep the next axis from joining
  }
  tk_axis_set before = tk_only(axis) - 1;
  group->rows.shared = (group->rows.shared & before) | (group->rows.shared >> 1 & ~before);
  TK_EACH (member, group->rows.members) {
    int gone = member.axis_for[axis];
    for (int at = 0; at + 1 < TK_MOST_AXES; at++) {
      int own = member.axis_for[at + (at >= axis)];
      member.axis_for[at] = own - (own > gone);
    }
  }
}

// So 12x128x128 gets the code of 1536x128, a convolution of one pixel that of a matmul, and a
// softmax over the channels of an image runs its lanes across the rows of pixels.
static void merge_axes(tk_graph *g, tk_group *group) {
  for (int axis = 1; axis < TK_MOST_AXES - 1; axis++)
    while (can_merge_axes(g, group, axis)) merge_axis(g, group, axis);
}

static void add_to_module(outliner *o, MlirOperation caller, MlirOperation function) {
  tk_builder *b = o->b;
  MlirOperation module = tk_parent(caller);
  const char *name;
  do name = tk_format(b->arena, "%s.%d", tk_string_of(caller, "sym_name"), o->named++);
  while (tk_lookup(module, name).ptr);
  tk_set(function, "sym_name", tk_string_attr(b->context, name));
  tk_set(function, "sym_visibility", tk_string_attr(b->context, "private"));
  tk_set(function, "tk.group", tk_attribute(caller, "sym_name"));
  // It has been proved as a part of its caller.
  tk_set(function, "tk.signature", tk_dictionary_attr(b, (tk_attributes){0}));
  mlirBlockInsertOwnedOperationBefore(tk_body(module), caller, function);
}

static void invoke(outliner *o, MlirOperation caller, site s) {
  tk_builder *b = o->b;
  if (!tk_parent(s.shared->function).ptr) add_to_module(o, caller, s.shared->function);
  tk_move_before(b, tk_last_member(s.group)->op);
  b->loc = tk_loc(TK_AT(s.group->members, 0)->op);
  MlirStringRef name = tk_ref(tk_string_of(s.shared->function, "sym_name"));
  TK_OP(b, "tk.invoke", s.outline.operands,
        .attributes = TK_ATTRIBUTES({"group", mlirFlatSymbolRefAttrGet(b->context, name)},
                                    {"outputs", tk_i64_attr(b->context, s.outline.outputs)}));
  TK_EACH (member, s.group->members) tk_erase(b, member->op);
}

static site find_body(outliner *o, tk_graph *g, const tk_group *group) {
  site s = {group, tk_outline_group(g, group)};
  s.shared = tk_map_get(&o->bodies, s.outline.key);
  if (s.shared) {
    mlirOperationDestroy(s.outline.function);
  } else {
    s.shared = TK_NEW(g->arena, body, 1);
    s.shared->function = s.outline.function;
    tk_map_put(g->arena, &o->bodies, s.outline.key, s.shared);
  }
  s.shared->uses++;
  return s;
}

static bool outline_function(outliner *o, tk_run *run, MlirOperation function) {
  tk_arena *arena = o->b->arena;
  tk_graphs graphs = tk_graphs_of(run, function);
  int stages = tk_collect(arena, function, "tk.compute").count;
  TK_LIST(site) sites = {0};
  TK_EACH (g, graphs) {
    tk_groups groups = tk_group_nodes(g);
    TK_EACH (group, groups) merge_axes(g, group);
    bool is_all = false;
    TK_EACH (group, groups)
      is_all |= tk_last_member(group)->is_stage && group->members.count == stages;
    TK_EACH (group, groups)
      if (!is_all) TK_PUSH(arena, sites, find_body(o, g, group));
  }
  // A loop nest needs no schedule, so it gains only if it has equals.
  TK_EACH (s, sites) {
    if (tk_last_member(s.group)->is_stage || s.shared->uses > 1) {
      invoke(o, function, s);
    } else {
      mlirOperationDestroy(s.shared->function);
      tk_map_put(arena, &o->bodies, s.outline.key, NULL);
    }
  }
  if (graphs.count == 0) return true;
  tk_erase_unused_values(o->b, function);
  return tk_run_passes(run, function, "cse");  // stages that stay must share their views
}

static bool outline_groups(tk_run *run, MlirOperation module) {
  outliner o = {&run->builder};
  TK_EACH_OP (op, tk_body(module))
    if (tk_is_exported(op) && !tk_is_host_function(op) && !outline_function(&o, run, op))
      return false;
  return true;
}

const tk_pass tk_outline_groups_pass = {
    .name = "tk-outline-groups",
    .summary = "Group stages by dependence, and give equal groups one function",
    .on_module = outline_groups};
