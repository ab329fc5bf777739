#include "passes/graph/graph.h"

#include "dialect/host.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/auto/structure.h"
#include "passes/graph/reshapes.h"
#include "passes/schedule/where.h"

#include <tk/abi.h>

static int count_arguments(tk_arena *arena, MlirValue buffer) {
  tk_integers strides;
  int64_t offset;
  if (tk_is_packed(tk_type(buffer)) && mlirShapedTypeHasStaticShape(tk_type(buffer))) return 1;
  if (!tk_strides_of(arena, tk_type(buffer), &strides, &offset)) return 1;
  int count = 1 + (offset == TK_DYNAMIC);
  TK_EACH (stride, strides) count += stride == TK_DYNAMIC;
  return count;
}

tk_edge *tk_edge_of(tk_graph *g, MlirValue memref) {
  MlirValue root = tk_root_buffer(memref);
  tk_edge *edge = tk_map_get(&g->edges, root.ptr);
  if (edge) return edge;
  edge = TK_NEW(g->arena, tk_edge, 1);
  tk_replace_root(g, edge, root);
  edge->is_local = tk_is(tk_definer(root), "tk.alloc") && !tk_has(tk_definer(root), "space") &&
                   tk_defining_block(root).ptr == g->block.ptr;
  edge->is_fixed = tk_is_fixed_buffer(root);
  edge->arguments = g->target->backend == TK_METAL ? 1 : count_arguments(g->arena, root);
  return edge;
}

void tk_replace_root(tk_graph *g, tk_edge *edge, MlirValue root) {
  edge->root = root;
  tk_map_put(g->arena, &g->edges, root.ptr, edge);
}

static void connect(tk_graph *g, tk_node *node, tk_edges *own, tk_edge *edge, tk_nodes *users) {
  TK_EACH (other, *own)
    if (other == edge) return;
  TK_PUSH(g->arena, *own, edge);
  TK_PUSH(g->arena, *users, node);
}

void tk_add_read(tk_graph *g, tk_node *node, tk_edge *edge) {
  connect(g, node, &node->reads, edge, &edge->readers);
}

void tk_remove_read(tk_node *node, const tk_edge *edge) {
  int kept = 0;
  TK_EACH (other, node->reads)
    if (other != edge) TK_AT(node->reads, kept++) = other;
  node->reads.count = kept;
}

// With `seen`, each edge counts once.
static int arguments_of(tk_graph *g, const tk_node *node, tk_map *seen) {
  int count = 0;
  for (int i = 0; i < node->reads.count + node->writes.count; i++) {
    tk_edge *edge =
        i < node->reads.count ? TK_AT(node->reads, i) : TK_AT(node->writes, i - node->reads.count);
    if (!seen || !tk_map_get(seen, edge)) count += edge->arguments;
    if (seen) tk_map_put(g->arena, seen, edge, edge);
  }
  return count;
}

bool tk_fit_one_kernel(tk_graph *g, tk_nodes nodes, const tk_node *another) {
  // OpenCL promises 1024 bytes of arguments. Metal's 31 buffers include the scalars and the faults.
  int room = g->target->backend == TK_METAL    ? 29
             : g->target->backend == TK_OPENCL ? 1024 / 8 * 3 / 4
                                               : TK_MAX_KERNEL_ARGUMENTS * 3 / 4;
  tk_map seen = {0};
  for (int is_exact = 0; is_exact < 2; is_exact++) {
    int count = arguments_of(g, another, is_exact ? &seen : NULL);
    TK_EACH (node, nodes) count += arguments_of(g, node, is_exact ? &seen : NULL);
    if (count <= room) return true;
  }
  return false;
}

tk_node *tk_producer_of(tk_graph *g, const tk_edge *edge) {
  if (!edge->is_local || edge->writers.count != 1) return NULL;
  tk_node *writer = TK_AT(edge->writers, 0);
  if (!writer->op.ptr || !writer->is_stage ||
      tk_position(tk_stage_of(g->arena, writer->op).outputs, edge->root) < 0)
    return NULL;
  TK_EACH (reader, edge->readers)
    if (reader->op.ptr && reader->position <= writer->position) return NULL;
  return writer;
}

tk_edge *tk_own_result(tk_graph *g, const tk_node *node) {
  bool is_own = node->writes.count == 1 && tk_producer_of(g, TK_AT(node->writes, 0)) == node &&
                tk_integer_of(node->op, "outputs") == 1;
  return is_own ? TK_AT(node->writes, 0) : NULL;
}

// --- Dependences ---------------------------------------------------------------------------------

static tk_node *first_between(tk_nodes nodes, int after, int position, const tk_group *group) {
  TK_EACH (other, nodes)
    if (other->op.ptr && other->position > after && other->position <= position &&
        (!group || other->group != group))
      return other;
  return NULL;
}

static tk_node *writer_between(const tk_edge *edge, int after, int position,
                               const tk_group *group) {
  tk_node *found = first_between(edge->writers, after, position, group);
  TK_EACH (twin, edge->twins)
    if (!found) found = first_between(twin->writers, after, position, group);
  return found;
}

tk_node *tk_overwriter(const tk_node *node, int position, const tk_group *group) {
  tk_node *found = NULL;
  TK_EACH (edge, node->reads)
    if (!found) found = writer_between(edge, node->position, position, group);
  return found;
}

tk_node *tk_dependent(const tk_node *node, int position, const tk_group *group) {
  tk_node *found = tk_overwriter(node, position, group);
  TK_EACH (edge, node->writes) {
    if (!found) found = first_between(edge->readers, node->position, position, group);
    if (!found) found = first_between(edge->writers, node->position, position, group);
  }
  return found;
}

// --- Stages --------------------------------------------------------------------------------------

MlirAttribute tk_free_stage_name(tk_graph *g, MlirOperation stage, const char *suffix) {
  const char *wanted = tk_format(g->arena, "%s.%s", tk_string_of(stage, "name"), suffix);
  MlirAttribute name = tk_string_attr(g->b->context, wanted);
  for (int n = 2; tk_map_get(g->stages, tk_text(name)); n++)
    name = tk_string_attr(g->b->context, tk_format(g->arena, "%s.%d", wanted, n));
  tk_map_put(g->arena, g->stages, tk_text(name), stage.ptr);
  return name;
}

MlirValue tk_open_epilogue(tk_graph *g, MlirOperation stage, MlirType type, const char *suffix) {
  tk_builder *b = g->b;
  MlirValue output = tk_operand(stage, 0);
  tk_move_before(b, stage);
  MlirValue temporary = tk_alloc(b, NULL, type, tk_emit_extents(b, output));
  mlirOperationSetOperand(stage, 0, temporary);
  tk_move_after(b, stage);
  MlirOperation epilogue = tk_compute(b, tk_free_stage_name(g, stage, suffix), TK_VALUES(output),
                                      TK_NO_VALUES, (MlirOperation){0});
  return memref_load(b, temporary, tk_arguments(g->arena, tk_body(epilogue), 0));
}

tk_ops tk_loads_in(tk_graph *g, const tk_node *node, const tk_edge *edge) {
  tk_ops loads = {0};
  // A body that has taken in many stages is long, but each of those had only a load or two in it.
  enum { FEW_READERS = 8 };
  if (edge && edge->is_local && edge->readers.count <= FEW_READERS) {
    tk_touches touches = tk_touches_of(g->arena, edge->root);
    bool is_flat = true;
    TK_EACH (touch, touches) {
      if (touch.writes || !tk_contains(node->op, touch.op)) continue;
      TK_PUSH(g->arena, loads, touch.op);
      is_flat &= mlirOperationGetBlock(touch.op).ptr == mlirOperationGetBlock(TK_AT(loads, 0)).ptr;
    }
    if (is_flat) {
      tk_sort_in_block(loads);
      return loads;
    }
    loads.count = 0;
  }
  tk_touches touches = tk_touches_in(g->arena, node->op);
  TK_EACH (touch, touches)
    if (!touch.writes && (!edge || tk_same(tk_root_buffer(touch.memref), edge->root)))
      TK_PUSH(g->arena, loads, touch.op);
  return loads;
}

bool tk_is_aligned_load(tk_graph *g, const tk_stage *stage, MlirOperation load) {
  if (!tk_loads_own_position(stage, load)) return false;
  MlirValue memref = tk_operand(load, 0);
  return tk_same(memref, tk_root_buffer(memref)) &&
         tk_same_lengths(g, tk_lengths_of(g, memref), tk_lengths_of(g, TK_AT(stage->outputs, 0)));
}

bool tk_follows_product(tk_graph *g, const tk_node *node) {
  tk_stage stage = tk_stage_of(g->arena, node->op);
  if (stage.reduction != TK_ELEMENTWISE) return false;
  TK_EACH (edge, node->reads) {
    const tk_node *producer = tk_producer_of(g, edge);
    if (!producer || !(producer->is_product || producer->is_epilogue)) continue;
    tk_ops loads = tk_loads_in(g, node, edge);
    bool follows = loads.count > 0;
    TK_EACH (load, loads) follows &= tk_is_aligned_load(g, &stage, load);
    // What a reduction of the result has to wait for comes too late.
    TK_EACH (reader, edge->readers)
      follows &= !reader->op.ptr || reader->position >= node->position || reader->is_epilogue;
    if (follows) return true;
  }
  return false;
}

static bool is_product(tk_graph *g, MlirOperation op) {
  if (!tk_has(op, "extents") || tk_collect(g->arena, op, "memref.load").count < 2) return false;
  tk_structure s = tk_structure_of(g->arena, g->target, &(tk_plan){.op = op});
  tk_contraction c;
  return tk_is_contraction(g->arena, &s, &c);
}

// --- Building ------------------------------------------------------------------------------------

typedef struct {
  tk_graph *g;
  const tk_map *pinned;
  tk_map by_op;
  tk_map taken;  // from a value to the last node that has asked about it
  int copied;    // how many ops that takes, for its current input
} survey;

static bool is_on_chip(MlirValue memref) {
  MlirOperation alloc = tk_definer(tk_root_buffer(memref));
  return alloc.ptr && tk_has(alloc, "space");
}

// Whether another function could compute the value from buffers and the host's values. A load that
// it would repeat becomes one of the node's reads.
static bool can_take_along(survey *s, tk_node *node, MlirValue value, bool *is_fixed) {
  tk_graph *g = s->g;
  MlirOperation op = tk_definer(value);
  if (tk_is(op, "arith.constant") || tk_is(op, "tk.sites")) return true;
  if (tk_map_get(&s->taken, value.ptr) == node) return true;
  tk_map_put(g->arena, &s->taken, value.ptr, node);
  if (tk_is_memref(value) && !tk_is_view(op)) {
    *is_fixed &= mlirShapedTypeHasStaticShape(tk_type(value));
    return !is_on_chip(value) &&
           (!op.ptr || tk_is_host_value_given(g->arena, value, &g->host_values));
  }
  if (!tk_is_memref(value) && tk_is_host_value_given(g->arena, value, &g->host_values)) {
    *is_fixed = false;
    return true;
  }
  if (tk_is(op, "memref.load")) {
    const tk_node *load = tk_map_get(&s->by_op, op.ptr);
    tk_edge *edge = tk_edge_of(g, tk_operand(op, 0));
    if (!load || writer_between(edge, load->position, node->position, NULL)) return false;
    tk_add_read(g, node, edge);
  } else if (!op.ptr || tk_region_count(op) || !(tk_has_no_effects(op) || tk_is_expectation(op)) ||
             tk_is(op, "memref.extract_strided_metadata")) {
    return false;
  }
  // A long chain is left where it is, which keeps this linear.
  enum { MOST_COPIED = 64 };
  if (!tk_is_memref(value) && ++s->copied > MOST_COPIED) return false;
  for (int i = 0; i < tk_operand_count(op); i++)
    if (!can_take_along(s, node, tk_operand(op, i), is_fixed)) return false;
  return true;
}

static bool stays_with_host(MlirOperation op) {
  return tk_is_host_op(op) || tk_is(op, "cf.assert");
}

static bool is_stage(MlirOperation op) { return tk_is(op, "tk.compute"); }

static void classify(survey *s, tk_node *node) {
  tk_graph *g = s->g;
  MlirOperation op = node->op;
  bool is_fixed = true;
  node->is_movable = tk_region_count(op) && !tk_result_count(op) &&
                     !tk_map_get(s->pinned, op.ptr) && !tk_find(op, stays_with_host).ptr &&
                     (is_stage(op) || !tk_find(op, is_stage).ptr);
  tk_values inputs = node->is_movable ? tk_inputs(g->arena, op) : TK_NO_VALUES;
  TK_EACH (input, inputs) {
    s->copied = 0;
    node->is_movable = node->is_movable && can_take_along(s, node, input, &is_fixed);
  }
  node->is_stage = node->is_movable && is_stage(op);
  node->is_fixed = node->is_stage && is_fixed;
  node->is_product = node->is_stage && is_product(g, op);
}

// These depend on the nodes before it, and on all the users of its results.
static void classify_by_inputs(tk_graph *g, tk_node *node) {
  TK_EACH (edge, node->reads) node->is_fixed &= edge->is_fixed;
  TK_EACH (edge, node->writes) node->is_fixed &= tk_producer_of(g, edge) == node;
  TK_EACH (edge, node->writes) edge->is_fixed = node->is_fixed;
  node->is_epilogue = node->is_stage && tk_follows_product(g, node);
}

static void link_twins(tk_graph *g) {
  tk_values parameters = tk_arguments(g->arena, tk_body(g->function), 0);
  TK_EACH (parameter, parameters) {
    MlirAttribute twins = tk_argument_attribute(g->function, parameter_at, "tk.in_place");
    for (intptr_t i = 0; twins.ptr && i < mlirDenseArrayGetNumElements(twins); i++) {
      tk_edge *input = tk_edge_of(g, TK_AT(parameters, (int)mlirDenseI64ArrayGetElement(twins, i)));
      TK_PUSH(g->arena, input->twins, tk_edge_of(g, parameter));
    }
  }
}

static void build(tk_graph *g, const tk_map *pinned) {
  survey s = {g, pinned};
  link_twins(g);
  TK_EACH_OP (op, g->block) {
    tk_touches touches = tk_touches_in(g->arena, op);
    if (touches.count == 0) continue;
    tk_node *node = TK_NEW(g->arena, tk_node, 1);
    *node = (tk_node){op, g->nodes.count};
    TK_PUSH(g->arena, g->nodes, node);
    tk_map_put(g->arena, &s.by_op, op.ptr, node);
    TK_EACH (touch, touches) {
      if (tk_defined_inside(tk_root_buffer(touch.memref), op)) continue;
      tk_edge *edge = tk_edge_of(g, touch.memref);
      if (touch.reads) tk_add_read(g, node, edge);
      if (touch.writes) connect(g, node, &node->writes, edge, &edge->writers);
    }
    classify(&s, node);
  }
  TK_EACH (node, g->nodes) classify_by_inputs(g, node);
}

// --- What a schedule binds -----------------------------------------------------------------------

static void pin(tk_arena *arena, tk_map *pinned, MlirOperation op) {
  if (op.ptr) tk_map_put(arena, pinned, op.ptr, op.ptr);
}

// A directive may inline a stage into its readers, or join it to the stage that it reads.
static void pin_with_neighbours(tk_arena *arena, tk_map *pinned, MlirOperation stage) {
  tk_touches own = tk_touches_in(arena, stage);
  TK_EACH (touch, own) {
    tk_touches others = tk_touches_of(arena, tk_root_buffer(touch.memref));
    TK_EACH (other, others)
      for (MlirOperation op = other.op; (touch.writes || other.writes) && op.ptr;
           op = tk_parent(op))
        pin(arena, pinned, op);
  }
}

static tk_map find_pinned(tk_arena *arena, MlirOperation function, tk_ops stages,
                          const tk_map *by_name) {
  static const char *const keys[] = {"stage", "source", "last"};
  tk_map pinned = {0};
  tk_ops schedules = tk_schedules_of(arena, function);
  TK_EACH (schedule, schedules) {
    TK_EACH_OP (directive, tk_body(schedule)) {
      // These take in stages that they do not name.
      if (tk_has(directive, "first") || tk_has(directive, "last") || tk_is(directive, "tk.online"))
        TK_EACH (stage, stages) pin(arena, &pinned, stage);
      for (int k = 0; k < TK_COUNT(keys); k++) {
        MlirOperation stage = {tk_map_get(by_name, tk_string_of(directive, keys[k]))};
        if (stage.ptr) pin_with_neighbours(arena, &pinned, stage);
      }
    }
  }
  return pinned;
}

// Whether the host can run this loop or branch, and launch the stages in it.
static bool is_host_control(tk_arena *arena, MlirOperation op) {
  if (tk_holds_host_op(op)) return true;
  bool is_control = tk_kind(op) == TK_SERIAL || tk_is(op, "scf.if") ||
                    (tk_is(op, "scf.for") && !tk_has(op, "unsignedCmp"));
  for (int i = 0; is_control && i < tk_operand_count(op); i++)
    is_control = tk_is_host_value(arena, tk_operand(op, i));
  return is_control && tk_result_count(op) == 0;
}

static void add_graphs(tk_graphs *graphs, const tk_graph *like, MlirBlock block,
                       const tk_map *pinned) {
  tk_graph *g = TK_NEW(like->arena, tk_graph, 1);
  *g = *like;
  g->block = block;
  build(g, pinned);
  TK_PUSH(g->arena, *graphs, g);
  TK_EACH_OP (op, block) {
    if (is_stage(op) || !tk_find(op, is_stage).ptr || !is_host_control(g->arena, op)) continue;
    for (int region = 0; region < tk_region_count(op); region++)
      if (tk_block(op, region).ptr) add_graphs(graphs, like, tk_block(op, region), pinned);
  }
}

tk_graphs tk_graphs_of(tk_run *run, MlirOperation function) {
  tk_arena *arena = run->builder.arena;
  tk_graphs graphs = {0};
  tk_ops stages = tk_collect(arena, function, "tk.compute");
  if (tk_is_group(function) || stages.count == 0) return graphs;
  tk_lower_wheres(&run->builder, function);
  tk_graph like = {&run->builder,
                   arena,
                   &run->target,
                   function,
                   .sizes = TK_NEW(arena, tk_sizes, 1),
                   .stages = TK_NEW(arena, tk_map, 1)};
  TK_EACH (stage, stages) tk_map_put(arena, like.stages, tk_string_of(stage, "name"), stage.ptr);
  tk_map pinned = find_pinned(arena, function, stages, like.stages);
  *like.sizes = tk_sizes_of(arena, function);
  add_graphs(&graphs, &like, tk_body(function), &pinned);
  return graphs;
}
