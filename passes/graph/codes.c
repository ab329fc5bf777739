#include "passes/graph/codes.h"

#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"

enum { MOST_UNPACKING = 4, MOST_FIELDS = 8 };  // stages

bool tk_loads_code(MlirOperation op) {
  if (!tk_is(op, "memref.load")) return false;
  MlirType type = tk_type(tk_result(op, 0));
  return tk_bit_width(type) > 1 && tk_bit_width(type) <= (mlirTypeIsAInteger(type) ? 32 : 8);
}

static bool is_elementwise(tk_graph *g, const tk_node *node) {
  return node->op.ptr && node->is_stage &&
         tk_stage_of(g->arena, node->op).reduction == TK_ELEMENTWISE;
}

static bool is_unpacked(tk_graph *g, const tk_edge *edge, int levels) {
  TK_EACH (writer, edge->writers) {
    if (levels == 0 || !is_elementwise(g, writer)) return false;
    tk_ops loads = tk_loads_in(g, writer, NULL);
    TK_EACH (load, loads)
      if (!tk_is(load, "memref.load") ||
          !is_unpacked(g, tk_edge_of(g, tk_operand(load, 0)), levels - 1))
        return false;
  }
  return true;
}

bool tk_is_unpacked(tk_graph *g, const tk_edge *edge) {
  return is_unpacked(g, edge, MOST_UNPACKING);
}

const tk_edge *tk_codes_in(tk_graph *g, const tk_stage *stage, tk_axis_set axes) {
  tk_ops loads = tk_collect(g->arena, stage->op, "memref.load");
  TK_EACH (load, loads) {
    int bits = tk_bit_width(tk_type(tk_result(load, 0)));
    const tk_edge *source = tk_edge_of(g, tk_operand(load, 0));
    if (tk_loads_code(load) && !(axes & ~tk_axes_behind(g->arena, stage, tk_result(load, 0))) &&
        is_unpacked(g, source, bits <= 8 ? MOST_UNPACKING : 0))
      return source;
  }
  return NULL;
}

// --- Fields --------------------------------------------------------------------------------------

// The dimension in which the view is slice `number` of `count` equal ones of `whole`; or -1.
static int sliced_dimension(tk_arena *arena, MlirValue view, MlirValue whole, int number,
                            int count) {
  MlirOperation op = tk_definer(view);
  if (!tk_is(op, "memref.subview") || !tk_same(tk_operand(op, 0), whole) ||
      tk_operand_count(op) != 1 || tk_rank(view) != tk_rank(whole))
    return -1;
  tk_slice slice = tk_slice_of(arena, op);
  int found = -1;
  for (int d = 0; d < tk_rank(whole); d++) {
    int64_t own = tk_static_extent(view, d), all = tk_static_extent(whole, d);
    int64_t offset = TK_AT(slice.offsets, d).constant;
    if (TK_AT(slice.strides, d).constant != 1) return -1;
    if (own == all && offset == 0) continue;
    if (found >= 0 || all % count || own != all / count || offset != own * number) return -1;
    found = d;
  }
  return found;
}

// The dimension along which the temporary's writers are such fields, in order; or -1.
static int dimension_of_fields(tk_graph *g, const tk_edge *edge) {
  int count = edge->writers.count, last = TK_AT(edge->writers, count - 1)->position, along = -1;
  const tk_edge *codes = NULL;
  TK_EACH (reader, edge->readers)
    if (reader->position <= last) return -1;
  TK_EACH (writer, edge->writers) {
    if (!is_elementwise(g, writer) || tk_overwriter(writer, last, NULL)) return -1;
    tk_stage stage = tk_stage_of(g->arena, writer->op);
    const tk_edge *own = tk_codes_in(g, &stage, 0);
    int d = sliced_dimension(g->arena, TK_AT(stage.outputs, 0), edge->root, writer_at, count);
    if (stage.outputs.count != 1 || !own || d < 0 || (codes && (own != codes || d != along)))
      return -1;
    codes = own, along = d;
  }
  return along;
}

static void join(tk_graph *g, const tk_edge *edge, int along) {
  tk_builder *b = g->b;
  MlirOperation last = TK_AT(edge->writers, edge->writers.count - 1)->op;
  int64_t width = tk_static_extent(edge->root, along) / edge->writers.count;
  tk_move_before(b, last);
  MlirOperation joined = tk_compute(b, tk_attribute(last, "name"), TK_VALUES(edge->root),
                                    TK_NO_VALUES, (MlirOperation){0});
  tk_values indices = tk_arguments(g->arena, tk_body(joined), 0);
  MlirValue place = TK_AT(indices, along), value = {0};
  TK_AT(indices, along) =
      width == 1 ? arith_index(b, 0) : index_rem(b, place, arith_index(b, width));
  TK_EACH (writer, edge->writers) {
    tk_map map = {0};
    TK_EACH (index, indices)
      tk_map_value(b, &map, tk_argument(tk_body(writer->op), index_at), index);
    MlirValue field = tk_clone_block(b, tk_body(writer->op), &map).items[0];
    value = value.ptr
                ? arith_select(b, arith_cmpi_int(b, TK_SLT, place, width * writer_at), value, field)
                : field;
  }
  tk_yield(b, TK_VALUES(value));
  TK_EACH (writer, edge->writers) {
    tk_erase(b, writer->op);
    writer->op = (MlirOperation){0};
  }
}

bool tk_join_fields(tk_graph *g) {
  tk_edges temporaries = {0};
  tk_integers dimensions = {0};
  TK_EACH (node, g->nodes)
    TK_EACH (edge, node->writes) {
      if (!edge->is_local || edge->writers.count < 2 || edge->writers.count > MOST_FIELDS ||
          TK_AT(edge->writers, 0) != node)
        continue;
      int along = dimension_of_fields(g, edge);
      if (along < 0) continue;
      TK_PUSH(g->arena, temporaries, edge);
      TK_PUSH(g->arena, dimensions, along);
    }
  TK_EACH (edge, temporaries) join(g, edge, (int)TK_AT(dimensions, edge_at));
  return temporaries.count > 0;
}
