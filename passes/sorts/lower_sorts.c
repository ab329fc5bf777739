// Lowers each tk.argsort to one launch that makes sorted runs, and a loop of launches that merge
// them. A row that is one run needs no merge.
#include "passes/analysis/extent.h"
#include "passes/passes.h"
#include "passes/sorts/sorter.h"

// The items that one iteration of a merge gives. Each costs it a bisection first.
enum { CPU_SPAN = 4096, GPU_SPAN = 8 };

static MlirValue least_extent(tk_builder *b, tk_values memrefs, int dimension) {
  tk_extent first = tk_extent_of(b->arena, TK_AT(memrefs, 0), dimension);
  MlirValue least = tk_emit_extent(b, first);
  TK_EACH (memref, memrefs) {
    tk_extent own = tk_extent_of(b->arena, memref, dimension);
    if (!tk_same_extent(own, first)) least = index_min(b, least, tk_emit_extent(b, own));
  }
  return least;
}

// No proof has looked at the op's extents, so it keeps to what all its buffers have.
static tk_sorter open_sorter(tk_builder *b, MlirOperation op, bool may_pack) {
  tk_values all = tk_operands(b->arena, op, 0);
  tk_sorter s = {b, op, all, TK_AT(all, all.count - 1)};
  s.keys.count--;
  tk_choose_items(&s, may_pack);
  tk_move_before(b, op);
  int last = tk_rank(s.order) - 1;
  for (int d = 0; d < last; d++) TK_PUSH(b->arena, s.row_extents, least_extent(b, all, d));
  s.length = least_extent(b, s.keys, last);
  s.length = index_min(b, s.length, arith_index(b, INT32_MAX));
  tk_extent kept = tk_extent_of(b->arena, s.order, last);
  bool is_whole = tk_same_extent(kept, tk_extent_of(b->arena, TK_AT(s.keys, 0), last));
  s.kept = is_whole ? s.length : index_min(b, s.length, tk_emit_extent(b, kept));
  MlirValue keeps_any = index_min(b, s.kept, arith_index(b, 1));
  s.rows = index_mul(b, keeps_any, tk_product_of(b, s.row_extents));
  return s;
}

static void merge_and_close(const tk_sorter *s, int64_t span) {
  tk_move_before(s->b, s->op);
  tk_merge_runs(s, span);
  tk_erase(s->b, s->op);
}

void tk_lower_argsort_plainly(tk_builder *b, MlirOperation op) {
  tk_move_before(b, op);
  MlirOperation once = tk_for(b, arith_index(b, 1), TK_SERIAL);
  tk_take(b, op);
  tk_sorter s = open_sorter(b, op, false);
  tk_make_runs_by_insertion(&s);
  merge_and_close(&s, CPU_SPAN);
  tk_ops loops = tk_collect(b->arena, once, "tk.for");
  TK_EACH (loop, loops) tk_set_kind(loop, TK_SERIAL);
}

static void lower_argsort(tk_run *run, MlirOperation op) {
  bool is_cpu = run->target.backend == TK_CPU;
  tk_sorter s = open_sorter(&run->builder, op, is_cpu);
  if (!is_cpu)
    tk_make_runs_on_gpu(&s, &run->target);
  else if (s.plain.key.ptr)
    tk_make_runs_on_cpu(&s);
  else
    tk_make_runs_by_insertion(&s);
  merge_and_close(&s, is_cpu ? CPU_SPAN : GPU_SPAN);
}

static bool lower_sorts(tk_run *run, MlirOperation function) {
  tk_ops ops = tk_collect(run->builder.arena, function, "tk.argsort");
  TK_EACH (op, ops) {
    if (tk_find_around(op, tk_is_unordered_loop).ptr)
      tk_lower_argsort_plainly(&run->builder, op);
    else
      lower_argsort(run, op);
  }
  return true;
}

const tk_pass tk_lower_sorts_pass = {.name = "tk-lower-sorts",
                                     .summary = "Turn each tk.argsort into the loops of a sort",
                                     .on_function = lower_sorts};
