#include "passes/auto/chains.h"

#include "passes/auto/cpu_products.h"

// Every block of rows reads all of both other operands, which must therefore be narrow, as the keys
// and values of one head are. A dynamic width is taken to be so in a batch.
static bool is_narrow(const tk_chain *chain, int64_t width) {
  enum { WIDEST = 256 };
  return width == TK_DYNAMIC ? chain->leading > 1 : width <= WIDEST;
}

// A batched matmul. One by weights does better with all its rows at once.
static bool is_link(const tk_chain *chain, const tk_structure *s, const tk_contraction *c) {
  int spatial = s->stage.spatial_count;
  return spatial == chain->leading + 1 && s->stage.axis_count == spatial + 1 && !s->stage.onto &&
         s->stage.outputs.count == 1 && c->column == spatial - 1 &&
         c->rows == tk_only(spatial - 2) && !tk_is_shorter(tk_row_count(s, c), TK_FEW_ROWS) &&
         c->column_operand.dimensions.count <= TK_MOST_PACKED_RANK &&
         !tk_has_fixed_columns(chain->arena, s, c);
}

bool tk_open_chain(tk_arena *arena, const tk_target *target, MlirOperation last, tk_chain *chain) {
  if (target->backend != TK_CPU || !tk_has(last, "extents")) return false;
  tk_structure s = tk_structure_of(arena, target, &(tk_plan){.op = last});
  tk_contraction c;
  *chain = (tk_chain){arena, target, .leading = s.stage.spatial_count - 1};
  if (s.stage.axis_count >= TK_MOST_AXES || s.is_ragged || !tk_is_contraction(arena, &s, &c) ||
      !is_link(chain, &s, &c) || !is_narrow(chain, s.axes[c.column].extent))
    return false;
  chain->rows = tk_open_shared_axes(arena, last);
  return true;
}

static bool is_read_by(tk_arena *arena, const tk_stage *stage, MlirOperation reader) {
  TK_EACH (output, stage->outputs) {
    tk_ops users = tk_users(arena, output);
    TK_EACH (user, users)
      if (reader.ptr && tk_contains(reader, user)) return true;
  }
  return false;
}

// The last product reads one of them, which is elementwise, and the first product reads none.
static bool has_its_place(const tk_chain *chain, const tk_structure *s) {
  bool is_next_to_last = chain->rows.members.count == 1;
  if (is_read_by(chain->arena, &s->stage, TK_AT(chain->rows.members, 0).stage.op) !=
      is_next_to_last)
    return false;
  if (is_next_to_last) return !tk_reduces(s) && s->stage.spatial_count == chain->leading + 1;
  return !is_read_by(chain->arena, &s->stage, chain->first);
}

bool tk_extend_chain(tk_chain *chain, MlirOperation stage) {
  tk_arena *arena = chain->arena;
  tk_structure s = tk_structure_of(arena, chain->target, &(tk_plan){.op = stage});
  tk_contraction c;
  bool is_product = tk_is_contraction(arena, &s, &c);
  if (s.stage.onto || tk_is_ordered(stage) || s.stage.axis_count >= TK_MOST_AXES ||
      !has_its_place(chain, &s) || chain->rows.members.count == TK_MOST_STAGES_TOGETHER ||
      (is_product &&
       (chain->first.ptr || !is_link(chain, &s, &c) || !is_narrow(chain, tk_reduction_size(&s)))))
    return false;
  TK_EACH (output, s.stage.outputs)
    if (!tk_is_own_temporary(arena, output, stage)) return false;
  tk_shared_axes rows = chain->rows;
  tk_axis_set leading = tk_only(chain->leading) - 1;
  if (!tk_share_axes(arena, &rows, stage, leading) || (rows.shared & leading) != leading)
    return false;
  for (int axis = 0; axis < chain->leading; axis++)
    if (TK_AT(rows.members, rows.members.count - 1).axis_for[axis] != axis) return false;
  chain->rows = rows;
  if (is_product) chain->first = stage;
  return true;
}
