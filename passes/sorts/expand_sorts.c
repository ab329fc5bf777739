// Rewrites a sort as stages around a tk.argsort, so that the proofs and the graph take all that the
// user wrote as they take any stage. The graph then inlines the stages that only copy.
//   tk.sort %V[%r, %c], %I[%r, %c] descending(%c in %N) { yield f(%r, %c), %c }
//   =>  T[r, c] = f(r, c);  U[r, c] = c
//       tk.argsort %T into %order
//       V[r, j], I[r, j] = T[r, order[r, j]], U[r, order[r, j]]
// In the temporaries, the axis that is sorted comes last.
#include "capi/elements.h"
#include "passes/analysis/describe.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/import/import.h"
#include "passes/passes.h"
#include "passes/sorts/sorts.h"

typedef struct {
  tk_builder *b;
  tk_import in;
  tk_sort sort;
  tk_values extents;          // of the temporaries
  tk_values yielded, stored;  // the second has null for a value that no stage has stored yet
  bool has_asserted;
} expansion;

static tk_values with_axis_last(const expansion *e, tk_values list, MlirValue last) {
  tk_values moved = {0};
  TK_EACH (value, list)
    if (value_at != e->sort.axis) TK_PUSH(e->b->arena, moved, value);
  TK_PUSH(e->b->arena, moved, last);
  return moved;
}

static void keep_vouching(MlirOperation from, MlirOperation to) {
  if (tk_has(from, TK_UNCHECKED)) tk_set(to, TK_UNCHECKED, tk_attribute(from, TK_UNCHECKED));
}

// `value` is one of the body's, or the comparator's function of its first element.
static MlirValue store_value(expansion *e, MlirValue value) {
  tk_builder *b = e->b;
  MlirOperation op = e->sort.op;
  MlirValue temporary = tk_alloc(b, NULL, tk_type(value), e->extents);
  MlirOperation stage = tk_begin_stage(&e->in, "sort.in", TK_VALUES(temporary), TK_NO_VALUES);
  keep_vouching(op, stage);
  tk_values axes = tk_arguments(b->arena, tk_body(op), 0);
  axes = with_axis_last(e, axes, TK_AT(axes, e->sort.axis));
  tk_map map = {0};
  TK_EACH (axis, axes) tk_map_value(b, &map, axis, tk_argument(tk_body(stage), axis_at));
  tk_values tuple = tk_clone_block(b, tk_body(op), &map);
  for (int i = 0; e->sort.comparator.ptr && i < tuple.count; i++)
    tk_map_value(b, &map, tk_argument(e->sort.comparator, i), TK_AT(tuple, i));
  tk_end_stage(b, stage, TK_VALUES(tk_recompute(b, value, op, &map)));
  tk_ops repeated = e->has_asserted ? tk_collect(b->arena, stage, "cf.assert") : (tk_ops){0};
  TK_EACH (assertion, repeated) tk_erase(b, assertion);
  e->has_asserted = true;
  tk_erase_unused_values(b, stage);
  return temporary;
}

static MlirValue stored(expansion *e, int number) {
  if (!TK_AT(e->stored, number).ptr)
    TK_AT(e->stored, number) = store_value(e, TK_AT(e->yielded, number));
  return TK_AT(e->stored, number);
}

// A buffer that holds this value of each element: the one that the body loads it from, if the rows
// are just that buffer's, and its elements have addresses.
static MlirValue keys_of(expansion *e, int number) {
  tk_arena *arena = e->b->arena;
  MlirOperation load = tk_definer(TK_AT(e->yielded, number)), op = e->sort.op;
  int rank = e->extents.count;
  bool is_direct = tk_is(load, "memref.load") && tk_operand_count(load) == 1 + rank &&
                   e->sort.axis == rank - 1 && !tk_defined_inside(tk_operand(load, 0), op) &&
                   !tk_has_nibbles(tk_type(tk_result(load, 0)));
  for (int d = 0; is_direct && d < rank; d++)
    is_direct = tk_same(tk_operand(load, 1 + d), tk_argument(tk_body(op), d)) &&
                tk_same_extent(tk_extent_of(arena, tk_operand(load, 0), d),
                               tk_extent_of_index(arena, TK_AT(e->extents, d)));
  return is_direct ? tk_operand(load, 0) : stored(e, number);
}

static void sort_by_key(expansion *e, tk_comparison c, MlirValue order) {
  int number = !c.key.ptr ? 0
               : tk_argument_owner(c.key).ptr == e->sort.op.ptr
                   ? (int)mlirBlockArgumentGetArgNumber(c.key)
                   : -1;
  MlirValue keys = number < 0 ? store_value(e, c.key) : keys_of(e, number);
  MlirOperation argsort = tk_argsort(e->b, TK_VALUES(keys), order);
  tk_yield_comparison(e->b, c.is_descending, c.is_unsigned);
  tk_move_after(e->b, argsort);
}

// Only the values that the comparator looks at are keys.
static void sort_by_comparator(expansion *e, MlirValue order) {
  tk_builder *b = e->b;
  tk_values keys = {0}, both[2] = {0};
  for (int i = 0; i < e->yielded.count; i++) {
    MlirValue x = tk_argument(e->sort.comparator, i);
    MlirValue y = tk_argument(e->sort.comparator, e->yielded.count + i);
    if (!tk_is_used(x) && !tk_is_used(y) && (keys.count || i + 1 < e->yielded.count)) continue;
    TK_PUSH(b->arena, keys, keys_of(e, i));
    TK_PUSH(b->arena, both[0], x);
    TK_PUSH(b->arena, both[1], y);
  }
  MlirOperation argsort = tk_argsort(b, keys, order);
  keep_vouching(e->sort.op, argsort);
  tk_values arguments = tk_join(b, both[0], both[1]);
  tk_map map = {0};
  TK_EACH (old, arguments) tk_map_value(b, &map, old, tk_argument(tk_body(argsort), old_at));
  tk_yield(b, tk_clone_block(b, e->sort.comparator, &map));
  tk_move_after(b, argsort);
}

// The clamp changes no position. It proves the loads.
static void gather(expansion *e, tk_values sources, MlirValue order, MlirValue length) {
  tk_builder *b = e->b;
  MlirValue last = index_sub(b, length, arith_index(b, 1));
  MlirOperation stage = tk_begin_stage(&e->in, "sort", e->sort.outputs, TK_NO_VALUES);
  tk_values axes = tk_arguments(b->arena, tk_body(stage), 0), values = {0};
  MlirValue position = memref_load(b, order, with_axis_last(e, axes, TK_AT(axes, e->sort.axis)));
  position = index_min(b, tk_convert(b, "arith.index_castui", position, b->index_type), last);
  TK_EACH (source, sources)
    TK_PUSH(b->arena, values, memref_load(b, source, with_axis_last(e, axes, position)));
  tk_end_stage(b, stage, values);
}

static MlirValue row_length(tk_builder *b, const tk_sort *sort, MlirValue kept) {
  if (sort->length.ptr) return tk_at_least_zero(b, sort->length);
  return sort->literal.count ? arith_index(b, TK_AT(sort->literal, 0)) : kept;
}

static void require_at_most(tk_builder *b, MlirOperation op, MlirValue x, MlirValue y,
                            const char *need) {
  int64_t p, q;
  if (tk_is_constant(x, &p) && tk_is_constant(y, &q) && p <= q) return;
  if (!tk_same_extent(tk_extent_of_index(b->arena, x), tk_extent_of_index(b->arena, y)))
    cf_assert(b, arith_cmpi(b, TK_SLE, x, y),
              tk_format(b->arena, "the sort at %s %s", tk_line_of(b->arena, op), need));
}

void tk_expand_sort(tk_builder *b, MlirOperation op) {
  expansion e = {b, {b, tk_enclosing(op, "func.func")}, tk_sort_of(b->arena, op)};
  tk_move_before(b, op);
  tk_values shape = tk_emit_extents(b, TK_AT(e.sort.outputs, 0)), sources = {0};
  MlirValue kept = TK_AT(shape, e.sort.axis), length = row_length(b, &e.sort, kept);
  require_at_most(b, op, kept, length, "needs outputs that are no longer than its rows");
  require_at_most(b, op, length, arith_index(b, INT32_MAX),
                  "needs rows of at most 2147483647 elements");
  e.extents = with_axis_last(&e, shape, length);
  e.yielded = tk_operands(b->arena, tk_last(op), 0);
  e.stored = (tk_values){TK_NEW(b->arena, MlirValue, e.yielded.count), e.yielded.count, 0};
  for (int i = e.yielded.count - e.sort.outputs.count; i < e.yielded.count; i++)
    TK_PUSH(b->arena, sources, stored(&e, i));

  MlirValue order = tk_alloc(b, NULL, tk_integer_type(b, 32), with_axis_last(&e, shape, kept));
  bool is_truth = tk_same_type(tk_type(TK_AT(e.yielded, 0)), b->bool_type);
  tk_comparison c = {{0}, e.sort.is_descending, e.sort.is_unsigned || is_truth};
  if (e.sort.comparator.ptr) c = tk_comparison_of(b->arena, e.sort.comparator);
  if (c.key.ptr || !e.sort.comparator.ptr)
    sort_by_key(&e, c, order);
  else
    sort_by_comparator(&e, order);
  gather(&e, sources, order, length);
  tk_erase(b, op);
}

static bool check_length(tk_arena *arena, MlirOperation op) {
  tk_sort sort = tk_sort_of(arena, op);
  int64_t kept = tk_static_extent(TK_AT(sort.outputs, 0), sort.axis);
  int64_t length = sort.literal.count ? TK_AT(sort.literal, 0) : TK_DYNAMIC;
  if (length == TK_DYNAMIC && !tk_is_constant(sort.length, &length)) return true;
  return kept <= length || kept <= 0 ||
         tk_error(op, "this sort's outputs take %lld elements of each row, but a row has %lld",
                  (long long)kept, (long long)length);
}

static bool expand_sorts(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_ops sorts = tk_collect(b->arena, function, "tk.sort");
  TK_EACH (op, sorts)
    if (!check_length(b->arena, op)) return false;
  TK_EACH (op, sorts) tk_expand_sort(b, op);
  if (sorts.count) tk_name_stages(b, function);
  return true;
}

const tk_pass tk_expand_sorts_pass = {.name = "tk-expand-sorts",
                                      .summary = "Rewrite each sort as stages around a tk.argsort",
                                      .on_function = expand_sorts};
