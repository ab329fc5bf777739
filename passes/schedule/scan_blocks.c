// tk.rfactor on a scan: its blocks become independent. One new stage reduces each block but the
// last, and another scans those totals. The old stage keeps its body and its loops, and starts each
// block from the total of those before it. With blocks of 3:
//   X        1 2 3 | 4  5  6  | 7
//   "T"      6       15
//   "T.scan" 6       21
//   Y        1 3 6 | 10 15 21 | 28
#include "passes/schedule/combiner.h"
#include "passes/schedule/ordered.h"

// The split of the whole axis whose outer loop this is; or NULL.
static const tk_relation *split_into(const tk_loop *blocks) {
  const tk_plan *plan = blocks->plan;
  TK_EACH (r, plan->relations)
    if (r.outer == blocks && r.whole == TK_AT(plan->axes, plan->ordering.axis))
      return &TK_AT(plan->relations, r_at);
  return NULL;
}

static bool check_blocks(tk_record *record, MlirOperation op, const tk_loop *blocks,
                         MlirAttribute second) {
  const tk_plan *plan = blocks->plan;
  if (plan->ordering.kind == TK_FOLD || !plan->ordering.keeps_all)
    return tk_error(op, "tk.rfactor needs a reduction, or a scan that keeps every state; \"%s\" %s",
                    plan->name, plan->ordering.kind == TK_FOLD ? "is a fold" : "keeps the last");
  if (!split_into(blocks) || tk_has(op, "total"))
    return tk_error(op,
                    "for the scan \"%s\", tk.rfactor takes the outer loop of a split of its axis, "
                    "and no 'total'",
                    plan->name);
  if (plan->at)
    return tk_error(op, "tk.rfactor must come before the directives that place \"%s\"", plan->name);
  if (tk_map_get(&record->by_name, tk_text(second)))
    return tk_error(op, "there is already a stage named \"%s\"", tk_text(second));
  return tk_check_unmarked(op, blocks) && tk_check_name_free(record, op);
}

// A built-in combiner is commutative, so its totals are a plain reduction.
static MlirOperation add_totals(tk_nest *nest, const tk_combiner *c, MlirAttribute name,
                                MlirValue length) {
  tk_builder *b = nest->b;
  const tk_plan *plan = nest->plan;
  tk_order order = plan->ordering;
  MlirOperation op = tk_open_combining_stage(c, name, plan->totals, TK_VALUES(length));
  if (nest->stage.combiner.ptr)
    tk_set_order(op, (tk_order){TK_SCAN, .is_reversed = order.is_reversed});
  tk_values axes = tk_arguments(b->arena, tk_body(op), 0);
  MlirValue start = index_mul(b, TK_AT(axes, order.axis), length);
  if (order.is_reversed)
    start = index_sub(b, index_sub(b, TK_AT(plan->axes, order.axis)->extent, length), start);
  TK_AT(axes, order.axis) = index_add(b, start, TK_AT(axes, axes.count - 1));
  tk_map map = {0};
  for (int axis = 0; axis < nest->stage.axis_count; axis++)
    tk_map_value(b, &map, tk_axis_index(&nest->stage, axis), TK_AT(axes, axis));
  tk_yield(b, tk_yielded_tuple(c, tk_clone_block(b, tk_body(plan->op), &map)));
  tk_move_after(b, op);
  return op;
}

static MlirOperation add_scan_of_totals(tk_nest *nest, const tk_combiner *c, MlirAttribute name) {
  tk_builder *b = nest->b;
  tk_values totals = nest->plan->totals;
  MlirOperation op = tk_open_combining_stage(c, name, totals, TK_NO_VALUES);
  tk_set_order(op, (tk_order){TK_SCAN, nest->plan->ordering.axis, .keeps_all = true});
  tk_yield(b, tk_load_each(b, totals, tk_arguments(b->arena, tk_body(op), 0)));
  return op;
}

bool tk_record_scan_blocks(tk_record *record, MlirOperation op, tk_loop *blocks) {
  tk_builder *b = record->builder;
  tk_plan *plan = blocks->plan;
  MlirAttribute second =
      tk_string_attr(b->context, tk_format(b->arena, "%s.scan", tk_string_of(op, "name")));
  if (!check_blocks(record, op, blocks, second)) return false;

  tk_nest nest = tk_open_nest(record, plan);
  tk_move_before(b, plan->op);
  tk_set_extents(&nest);
  const tk_relation *split = split_into(blocks);
  MlirValue one = arith_index(b, 1), length = split->inner->extent;
  MlirValue last = index_sub(b, index_max(b, split->whole->extent, one), one);
  plan->total_count = index_div(b, last, index_max(b, length, one));
  tk_values shape = {0};
  TK_EACH (axis, plan->axes)
    TK_PUSH(b->arena, shape, axis == split->whole ? plan->total_count : axis->extent);
  tk_combiner c = tk_combiner_of(b, &nest.stage, true, 32);
  TK_EACH (type, c.types) TK_PUSH(b->arena, plan->totals, tk_alloc(b, NULL, type, shape));

  MlirOperation totals = add_totals(&nest, &c, tk_attribute(op, "name"), length);
  MlirOperation scan = add_scan_of_totals(&nest, &c, second);
  tk_plan *first = tk_add_plan(record, totals, plan, false);
  tk_plan *next = tk_add_plan(record, scan, plan, false);
  // The old stage's op does not show that it reads the totals, so none of the three may move.
  first->made_by = next->made_by = plan->parted_by = op;
  first->is_pinned = next->is_pinned = true;
  plan->blocks = blocks;
  plan->block_length = length;
  return true;
}
