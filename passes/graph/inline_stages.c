// Computes a temporary where it is read, if that is cheaper than storing it. No element of a costly
// stage is computed twice, and what only the weights decide is left to be computed once.
//   T[i, j] = X[j, i];  U[i, j] = T[i, j] * 2;  Y[i] = sum of U[i, j]  =>  Y[i] = sum of X[j, i] *
//   2
#include "base/integers.h"
#include "passes/analysis/values.h"
#include "passes/auto/rules.h"
#include "passes/graph/block_sums.h"
#include "passes/graph/codes.h"
#include "passes/graph/positions.h"
#include "passes/graph/reshapes.h"
#include "passes/passes.h"

// In instructions, for each element.
enum { TRIVIAL = 2, LIGHT_PRODUCT = 8, CHEAP_MASK = 12, MOST_DECODING = 32, MOST_INLINED = 2000 };

typedef struct {
  tk_node *node;
  tk_stage stage;
  tk_ops loads;
  int64_t work;  // its cost, without the loads
} producer;

typedef struct {
  tk_node *reader;
  MlirOperation load;
  tk_values indices;  // into the producer's result
} use;
typedef TK_LIST(use) uses;

static bool has_regions(MlirOperation stage) {
  TK_EACH_OP (op, tk_body(stage))
    if (tk_region_count(op)) return true;
  return false;
}

static bool is_trivial(const producer *p, int64_t work) {
  return p->loads.count <= 1 && p->work <= work && !has_regions(p->stage.op);
}

// The elements of the stage's axes from `first` below `end`; TK_DYNAMIC if that varies.
static int64_t count_elements(tk_arena *arena, const tk_stage *stage, int end) {
  int64_t count = 1;
  for (int axis = 0; axis < end; axis++) {
    tk_extent extent = tk_extent_of_axis(arena, stage, axis);
    if (extent.value.ptr) return TK_DYNAMIC;
    count = tk_saturating_mul(count, tk_max(extent.constant, 0));
  }
  return count;
}

// Whether the reader loads no more elements here than the producer has.
static bool reads_each_once(tk_graph *g, const producer *p, use u) {
  tk_stage reader = tk_stage_of(g->arena, u.reader->op);
  for (MlirOperation op = tk_parent(u.load); op.ptr != reader.op.ptr; op = tk_parent(op))
    if (!tk_is(op, "scf.if")) return false;
  tk_axis_set moving = 0;
  bool is_plain = true;
  tk_values indices = tk_operands(g->arena, u.load, 1);
  TK_EACH (index, indices) {
    tk_axis_set own = tk_axes_behind(g->arena, &reader, index);
    tk_linear form = tk_linear_of(g->arena, index);
    TK_EACH (term, form.terms)
      is_plain &=
          tk_axis_number(&reader, term.value) >= 0 || !tk_defined_inside(term.value, reader.op);
    is_plain &= __builtin_popcountll(own) <= 1;
    moving |= own;
  }
  for (int axis = 0; axis < reader.axis_count; axis++)
    if (!(moving & tk_only(axis)) && tk_range_of(tk_axis_index(&reader, axis)).high > 0)
      return false;
  int64_t reads = count_elements(g->arena, &reader, reader.axis_count);
  int64_t elements = count_elements(g->arena, &p->stage, p->stage.spatial_count);
  return is_plain || (reads != TK_DYNAMIC && elements != TK_DYNAMIC && reads <= elements);
}

static bool is_right_shift(MlirOperation op) { return tk_starts_with(tk_name(op), "arith.shr"); }

// Whether it unpacks or decodes weights of 8 bits or fewer, or repeats their scales, for a sum of
// floats. A CPU decodes those as it goes, in less time than it would take to read the floats.
static bool dequantizes(tk_graph *g, const producer *p, const tk_stage *reader, use u) {
  if (g->target->backend != TK_CPU || reader->reduction != TK_REDUCE_ADD ||
      p->work > MOST_DECODING || !mlirTypeIsAFloat(tk_element_type(TK_AT(reader->outputs, 0))) ||
      !(mlirTypeIsAFloat(tk_element_type(TK_AT(p->stage.outputs, 0))) ||
        tk_find(p->stage.op, is_right_shift).ptr))
    return false;
  tk_values indices = tk_operands(g->arena, u.load, 1);
  TK_EACH (index, indices)
    if (tk_axis_number(reader, index) < 0 && tk_defined_inside(index, reader->op) &&
        !tk_is(tk_definer(index), "arith.constant"))
      return false;
  TK_EACH (index, u.indices)
    if (tk_is(tk_definer(index), "arith.remui") &&
        !tk_is_constant(tk_operand(tk_definer(index), 1), &(int64_t){0}))
      return false;
  TK_EACH (load, p->loads)
    if (!mlirTypeIsAInteger(tk_type(tk_result(load, 0))) &&
        !tk_is_unpacked(g, tk_edge_of(g, tk_operand(load, 0))))
      return false;
  MlirValue value = tk_operand(mlirBlockGetTerminator(tk_body(p->stage.op)), 0);
  tk_axis_set all = tk_axes_behind(g->arena, &p->stage, value);
  if (p->stage.axis_count && !(all & tk_only(p->stage.axis_count - 1)) && is_trivial(p, TRIVIAL))
    return tk_codes_in(g, reader, tk_axes_behind(g->arena, reader, tk_result(u.load, 0)));
  // Its last axis may only pick a field of a byte or a word.
  if (p->stage.axis_count > 1 && tk_find(p->stage.op, is_right_shift).ptr)
    all &= ~tk_only(p->stage.axis_count - 1);
  return tk_codes_in(g, &p->stage, all);
}

// A division that moves with an innermost axis would turn a vector load into a gather.
static bool divides_lanes(tk_graph *g, use u, const tk_stage *reader) {
  tk_axis_set innermost = reader->axis_count ? tk_only(reader->axis_count - 1) : 0;
  if (reader->spatial_count) innermost |= tk_only(reader->spatial_count - 1);
  tk_values before = tk_operands(g->arena, u.load, 1);
  TK_EACH (index, u.indices)
    if (tk_is(tk_definer(index), "arith.remui") && tk_position(before, index) < 0 &&
        tk_axes_behind(g->arena, reader, index) & innermost)
      return true;
  return false;
}

// False if some reader could not compute the element for itself.
static bool find_uses(tk_graph *g, const producer *p, const tk_edge *result, uses *found) {
  int last = 0;
  TK_EACH (reader, result->readers) {
    if (!reader->op.ptr) continue;
    if (!reader->is_stage) return false;
    if (p->node->reads.count > 1 && !tk_fit_one_kernel(g, (tk_nodes){&reader, 1}, p->node))
      return false;
    tk_stage stage = tk_stage_of(g->arena, reader->op);
    tk_ops loads = tk_loads_in(g, reader, result);
    if (stage.axis_count >= TK_MOST_AXES) return false;
    TK_EACH (load, loads) {
      if (!tk_is(load, "memref.load")) return false;
      tk_element e = tk_find_element(g, reader->op, load, TK_DIVIDING);
      use u = {reader, load, e.indices};
      if (!tk_same(e.memref, result->root) ||
          (divides_lanes(g, u, &stage) && !dequantizes(g, p, &stage, u)))
        return false;
      TK_PUSH(g->arena, *found, u);
    }
    last = (int)tk_max(last, reader->position);
  }
  return !tk_overwriter(p->node, last, NULL);
}

static bool is_same_element(tk_graph *g, use x, use y) {
  bool same = x.reader == y.reader;
  TK_EACH (index, x.indices) {
    tk_linear difference = tk_linear_add(g->arena, tk_linear_of(g->arena, index), -1,
                                         tk_linear_of(g->arena, TK_AT(y.indices, index_at)));
    same &= difference.terms.count == 0 && difference.constant == 0;
  }
  return same && mlirOperationGetBlock(x.load).ptr == mlirOperationGetBlock(y.load).ptr;
}

// The bytes by which its element is wider than the widest that it loads.
static int64_t growth(const producer *p) {
  int64_t widest = 0;
  TK_EACH (load, p->loads) widest = tk_max(widest, tk_byte_size(tk_type(tk_result(load, 0))));
  return tk_byte_size(tk_element_type(TK_AT(p->stage.outputs, 0))) - widest;
}

// Whether it narrows a temporary that nothing else reads, which then need not be stored at all.
static bool narrows_temporary(tk_graph *g, const producer *p) {
  if (p->loads.count != 1 || growth(p) >= 0) return false;
  const tk_edge *input = tk_edge_of(g, tk_operand(TK_AT(p->loads, 0), 0));
  TK_EACH (reader, input->readers)
    if (reader->op.ptr && reader != p->node) return false;
  return tk_producer_of(g, input) != NULL;
}

// A GPU's product copies its operands as they lie in memory, so they must be narrow there. So
// should a result that waits for a later product, as a gate does.
static bool is_better_narrow(tk_graph *g, const producer *p, use u) {
  if (g->target->backend == TK_CPU || !narrows_temporary(g, p)) return false;
  if (!p->node->is_epilogue) return u.reader->is_product;
  for (int at = p->node->position; at < u.reader->position; at++)
    if (TK_AT(g->nodes, at)->is_product) return true;
  return false;
}

static bool joins_packing(tk_graph *g, use u) {
  tk_values indices = tk_operands(g->arena, u.load, 1);
  TK_EACH (index, indices)
    if (tk_is(tk_definer(index), "arith.divui")) return false;  // grouped heads share it
  if (g->target->backend != TK_CPU) return false;
  tk_structure s = tk_structure_of(g->arena, g->target, &(tk_plan){.op = u.reader->op});
  tk_contraction c;
  return tk_is_contraction(g->arena, &s, &c) && !tk_is_shorter(tk_row_count(&s, &c), TK_FEW_ROWS) &&
         tk_is_packed_once(&s, &c, u.load);
}

// A long body is not walked again for each stage that it takes in.
static int64_t cost_of(tk_graph *g, tk_node *node) {
  enum { SHORT_BODY = 32 };
  if (node->cost <= SHORT_BODY) node->cost = tk_cost_of(g->arena, node->op);
  return node->cost;
}

static bool suits(tk_graph *g, const producer *p, use u) {
  tk_stage reader = tk_stage_of(g->arena, u.reader->op);
  int64_t cost = p->work + cost_of(g, u.reader);
  if (cost > MOST_INLINED) return false;
  bool is_once = reads_each_once(g, p, u);
  // What is narrow stays narrow in memory, and is widened as it is read or packed.
  // On a GPU, that also saves a launch.
  if (is_trivial(p, TRIVIAL) && growth(p) > 0 &&
      (is_once || u.reader->is_product || (g->target->backend != TK_CPU && p->loads.count)))
    return true;
  if (is_better_narrow(g, p, u)) return false;
  if ((is_once || u.reader->is_product) && dequantizes(g, p, &reader, u)) return true;
  if (p->node->is_fixed && !u.reader->is_fixed && p->loads.count) return false;
  // It runs for nothing as the product's results leave the registers.
  if (p->node->is_epilogue) return u.reader->is_epilogue && tk_is_aligned_load(g, &reader, u.load);
  if (is_once || !u.reader->is_product) return is_once;
  return (is_trivial(p, TRIVIAL) && cost <= LIGHT_PRODUCT) || joins_packing(g, u);
}

// A GPU's reduction waits for memory, and gains nothing if a product has stored its terms, such as
// the squares for a norm.
static bool is_term_of_reduction(tk_graph *g, const producer *p, uses all) {
  use u = TK_AT(all, 0);
  return g->target->backend != TK_CPU && p->node->is_epilogue && p->loads.count == 1 &&
         growth(p) >= 0 && all.count == 1 && tk_has(u.reader->op, "extents") &&
         !u.reader->is_product && reads_each_once(g, p, u);
}

static bool is_worth_inlining(tk_graph *g, const producer *p, uses all) {
  if (is_trivial(p, p->loads.count ? 0 : 1)) return true;  // a copy, a fill or a range
  if (is_term_of_reduction(g, p, all)) return true;
  TK_EACH (u, all)
    if (!suits(g, p, u) || (!is_same_element(g, u, TK_AT(all, 0)) && !is_trivial(p, TRIVIAL)))
      return false;
  return true;
}

static bool is_dequantization(tk_graph *g, const producer *p, uses all) {
  TK_EACH (u, all) {
    tk_stage reader = tk_stage_of(g->arena, u.reader->op);
    if (!dequantizes(g, p, &reader, u)) return false;
  }
  return is_worth_inlining(g, p, all);
}

// A condition, or one of two constants.
static bool yields_mask(MlirOperation stage) {
  MlirValue value = tk_operand(mlirBlockGetTerminator(tk_body(stage)), 0);
  while (tk_is(tk_definer(value), "arith.truncf")) value = tk_operand(tk_definer(value), 0);
  MlirOperation choice = tk_definer(value);
  if (tk_has(stage, "extents") || tk_rank(tk_operand(stage, 0)) < 2) return false;
  return tk_bit_width(tk_type(value)) == 1 ||
         (tk_is(choice, "arith.select") &&
          tk_is(tk_definer(tk_operand(choice, 1)), "arith.constant") &&
          tk_is(tk_definer(tk_operand(choice, 2)), "arith.constant"));
}

// All heads read a mask of positions, but it has an element for each query and key. Inlined, it
// takes no memory, and shows which tiles can be skipped.
static bool is_cheap_mask(tk_graph *g, const producer *p, uses all) {
  TK_EACH (load, p->loads)
    if (tk_axes_behind(g->arena, &p->stage, tk_result(load, 0)) == tk_only(p->stage.axis_count) - 1)
      return false;
  TK_EACH (u, all)
    if (u.reader->is_product) return false;
  return p->work <= CHEAP_MASK;
}

// Copies the producer's body to the place of the load, and adds the copy's loads to the list.
static MlirValue compute_at(tk_graph *g, const producer *p, use u, tk_ops *loads) {
  tk_map map = {0};
  TK_EACH (index, u.indices) tk_map_value(g->b, &map, tk_axis_index(&p->stage, index_at), index);
  tk_move_before(g->b, u.load);
  MlirOperation op = tk_first(tk_body(p->stage.op));
  for (; tk_next(op).ptr; op = tk_next(op)) {
    MlirOperation copy = tk_clone(g->b, op, &map);
    tk_ops inner = tk_collect(g->arena, copy, "memref.load");
    if (tk_is(copy, "memref.load")) TK_PUSH(g->arena, inner, copy);
    TK_EACH (load, inner) TK_PUSH(g->arena, *loads, load);
  }
  return tk_mapped(&map, tk_operand(op, 0));
}

// The uses are all those of one reader. Returns the loads that it has gained.
static tk_ops inline_at(tk_graph *g, const producer *p, uses all) {
  enum { RECENT = 64 };
  tk_builder *b = g->b;
  tk_node *reader = TK_AT(all, 0).reader;
  tk_values values = {0};
  tk_ops loads = {0};
  TK_EACH (u, all) {
    MlirValue value = {0};
    for (int earlier = (int)tk_max(u_at - RECENT, 0); earlier < u_at && !value.ptr; earlier++)
      if (is_same_element(g, u, TK_AT(all, earlier))) value = TK_AT(values, earlier);
    if (!value.ptr) {
      value = compute_at(g, p, u, &loads);
      reader->cost += reader->cost ? p->work + p->loads.count : 0;
    }
    TK_PUSH(g->arena, values, value);
    reader->cost -= reader->cost > 0;
  }
  // One load's index may come from another's value, so none goes until all have been replaced.
  TK_EACH (u, all) mlirValueReplaceAllUsesOfWith(tk_result(u.load, 0), TK_AT(values, u_at));
  TK_EACH (u, all) tk_erase(b, u.load);
  tk_remove_read(reader, TK_AT(p->node->writes, 0));
  TK_EACH (edge, p->node->reads) tk_add_read(g, reader, edge);
  return loads;
}

static bool gives_memref(MlirOperation op) {
  return tk_result_count(op) && tk_is_memref(tk_result(op, 0));
}

static void consider(tk_graph *g, tk_node *node, bool (*pays)(tk_graph *, const producer *, uses)) {
  const tk_edge *result = tk_own_result(g, node);
  if (!result || tk_find(node->op, gives_memref).ptr) return;
  producer p = {node, tk_stage_of(g->arena, node->op), tk_loads_in(g, node, NULL)};
  p.work = tk_cost_of(g->arena, node->op) - p.loads.count;
  bool is_read = false;
  TK_EACH (reader, result->readers) is_read |= reader->op.ptr != NULL;
  uses all = {0};
  if (is_read && (p.stage.reduction != TK_ELEMENTWISE || !find_uses(g, &p, result, &all) ||
                  all.count == 0 || !pays(g, &p, all)))
    return;
  for (int first = 0, end = 0; first < all.count; first = end) {
    tk_node *reader = TK_AT(all, first).reader;
    while (end < all.count && TK_AT(all, end).reader == reader) end++;
    tk_ops loads = inline_at(g, &p, (uses){&TK_AT(all, first), end - first});
    // An index that is no longer loaded may let other loads pass their views.
    if (mlirTypeIsAIndex(tk_element_type(result->root))) loads = tk_plain_loads(g, reader);
    tk_fold_loads(g, reader, loads, TK_MULTIPLYING);
    tk_separate_indices(g, reader, loads);
  }
  tk_erase(g->b, node->op);
  node->op = (MlirOperation){0};
}

// Where each op was a stage, only the first round shows that the last of them decodes weights.
static void inline_decoding(tk_run *run, MlirOperation function) {
  if (run->target.backend != TK_CPU || !tk_find(function, tk_loads_code).ptr) return;
  tk_graphs graphs = tk_graphs_of(run, function);
  bool has_joined = false;
  TK_EACH (g, graphs) has_joined |= tk_join_fields(g);
  if (has_joined) {
    tk_erase_unused_values(&run->builder, function);
    graphs = tk_graphs_of(run, function);
  }
  TK_EACH (g, graphs)
    for (int i = g->nodes.count - 1; i >= 0; i--)
      if (TK_AT(g->nodes, i)->is_stage) consider(g, TK_AT(g->nodes, i), is_dequantization);
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes)
      if (node->is_stage && node->op.ptr) tk_inline_block_sum(g, node);
  tk_erase_unused_values(&run->builder, function);
}

// From the last stage back, so that each body is copied once, into its final reader.
static bool inline_stages(tk_run *run, MlirOperation function) {
  tk_graphs graphs = tk_graphs_of(run, function);
  if (graphs.count == 0) return true;
  TK_EACH (g, graphs)
    for (int i = g->nodes.count - 1; i >= 0; i--)
      if (TK_AT(g->nodes, i)->is_stage) consider(g, TK_AT(g->nodes, i), is_worth_inlining);
  tk_count_in_indices(&run->builder, function);
  tk_erase_unused_values(&run->builder, function);
  // Only now, with its ranges inlined, does a mask show how little it costs.
  bool has_masks = false;
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes) has_masks |= node->is_stage && node->op.ptr && yields_mask(node->op);
  graphs = has_masks ? tk_graphs_of(run, function) : (tk_graphs){0};
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes)
      if (node->is_stage && yields_mask(node->op)) consider(g, node, is_cheap_mask);
  if (has_masks) tk_erase_unused_values(&run->builder, function);
  inline_decoding(run, function);
  return tk_run_passes(run, function, "cse");
}

const tk_pass tk_inline_stages_pass = {
    .name = "tk-inline-stages",
    .summary = "Compute temporaries where they are read, if that is cheaper than storing them",
    .on_function = inline_stages};
