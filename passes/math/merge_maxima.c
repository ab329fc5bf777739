// x86's max instruction may drop a NaN and ignores the sign of zero, so an arith.maximumf takes
// five instructions. The maximum of many values, as of a pooling window, takes three for each:
//   largest = max(max(a, b), c);  signs = a & b & c;  is_nan = unordered(a, max(a, b))
// The instruction keeps a NaN on its right, so only those on its left need a test. The result is
// negative only if all values are, which settles the sign of a zero. Windows that overlap share the
// runs that they have in common, since the order of a maximum does not matter.
#include "passes/math/floats.h"
#include "passes/passes.h"

enum { LEAST_VALUES = 3, MOST_VALUES = 256 };

// A value, or a run of them. That has a NaN if `is_nan` holds, or `largest` or `untested` is one.
typedef struct {
  term largest, signs;
  term is_nan, untested;  // may be null
} part;

typedef struct {
  MlirOperation root;
  TK_LIST(const part *) parts;
} window;

typedef struct {
  tk_run *run;
  tk_arena *arena;
  tk_map singles;  // from a value to its part
  TK_LIST(window) windows;
  int count;  // of the parts in all windows
} merger;

static bool is_maximum(MlirOperation op) {
  if (!tk_is(op, "arith.maximumf")) return false;
  MlirType scalar = tk_scalar_type(tk_type(tk_result(op, 0)));
  return (mlirTypeIsAF32(scalar) || mlirTypeIsAF64(scalar)) &&
         !(tk_allows(op, "nnan") && tk_allows(op, "nsz"));
}

static bool is_inner(tk_arena *arena, MlirOperation op) {
  if (!is_maximum(op)) return false;
  tk_ops users = tk_users(arena, tk_result(op, 0));
  return users.count == 1 && is_maximum(TK_AT(users, 0)) &&
         mlirOperationGetBlock(TK_AT(users, 0)).ptr == mlirOperationGetBlock(op).ptr;
}

static void add_values(merger *m, window *w, MlirOperation op, int *fuel) {
  for (int i = 0; i < 2; i++) {
    MlirValue value = tk_operand(op, i);
    if (is_inner(m->arena, tk_definer(value)) && --*fuel > 0) {
      add_values(m, w, tk_definer(value), fuel);
      continue;
    }
    if (!tk_map_get(&m->singles, value.ptr)) {
      part *single = TK_NEW(m->arena, part, 1);
      single->largest = tk_input(m->run, value);
      single->signs = tk_bits(single->largest);
      tk_map_put(m->arena, &m->singles, value.ptr, single);
    }
    TK_PUSH(m->arena, w->parts, tk_map_get(&m->singles, value.ptr));
  }
}

static term either(term x, term y) { return x && y ? bit_or(x, y) : x ? x : y; }

// One comparison tests two values.
static void test_for_nan(part *p, term value) {
  if (!value) return;
  if (p->untested) p->is_nan = either(p->is_nan, unordered(p->untested, value));
  p->untested = p->untested ? NULL : value;
}

static const part *join(tk_arena *arena, const part *x, const part *y) {
  part *both = TK_NEW(arena, part, 1);
  *both = (part){pick(gt(x->largest, y->largest), x->largest, y->largest),
                 bit_and(x->signs, y->signs), either(x->is_nan, y->is_nan), x->untested};
  test_for_nan(both, y->untested);
  test_for_nan(both, x->largest);
  return both;
}

// Counts where `y` follows `x`. If `both` is not null, it takes their place there.
static int match_pair(merger *m, const part *x, const part *y, const part *both) {
  int found = 0;
  for (window *w = m->windows.items; w < m->windows.items + m->windows.count; w++) {
    int kept = 0;
    for (int i = 0; i < w->parts.count; i++) {
      const part *own = TK_AT(w->parts, i);
      bool matches = own == x && i + 1 < w->parts.count && TK_AT(w->parts, i + 1) == y;
      found += matches;
      i += matches;
      if (both) TK_AT(w->parts, kept++) = matches ? both : own;
    }
    if (both) w->parts.count = kept;
  }
  return found;
}

static bool share_commonest_pair(merger *m) {
  const part *x = NULL, *y = NULL;
  int most = 1;
  TK_EACH (w, m->windows)
    for (int i = 0; i + 1 < w.parts.count; i++) {
      int count = match_pair(m, TK_AT(w.parts, i), TK_AT(w.parts, i + 1), NULL);
      if (count > most) most = count, x = TK_AT(w.parts, i), y = TK_AT(w.parts, i + 1);
    }
  if (x) match_pair(m, x, y, join(m->arena, x, y));
  return x;
}

// The first value joins last, because a loop's accumulator stands there, and the next step waits
// for it. A word of ones is a NaN.
static term finish(tk_arena *arena, window w) {
  const part *all = TK_AT(w.parts, 1 % w.parts.count);
  for (int i = 2; i <= w.parts.count; i++)
    all = join(arena, all, TK_AT(w.parts, i % w.parts.count));
  part last = *all;
  test_for_nan(&last, last.untested);
  int64_t all_but_sign = INT64_MAX >> (64 - tk_width_of(last.largest));
  term bits = bit_and(tk_bits(last.largest), bit_or(last.signs, all_but_sign));
  return tk_from_bits(pick(last.is_nan, -1, bits));
}

static void merge_in(tk_run *run, MlirBlock block) {
  merger m = {run, run->builder.arena};
  TK_EACH_OP (op, block) {
    if (!is_maximum(op) || is_inner(m.arena, op)) continue;
    window w = {op};
    add_values(&m, &w, op, &(int){MOST_VALUES});
    if (w.parts.count < LEAST_VALUES) continue;
    TK_PUSH(m.arena, m.windows, w);
    m.count += w.parts.count;
  }
  while (m.count <= MOST_VALUES && share_commonest_pair(&m)) continue;
  // One window's result may be another's value, so all are emitted before any is replaced.
  tk_values results = {0};
  TK_EACH (w, m.windows) {
    tk_move_before(&run->builder, w.root);
    TK_PUSH(m.arena, results, tk_emit_term(finish(m.arena, w)));
  }
  TK_EACH (w, m.windows) tk_replace(&run->builder, w.root, TK_VALUES(TK_AT(results, w_at)));
}

static bool merge_maxima(tk_run *run, MlirOperation kernel) {
  if (run->target.backend != TK_CPU || run->target.baseline->max_keeps_nan) return true;
  tk_arena *arena = run->builder.arena;
  tk_ops maxima = tk_collect(arena, kernel, "arith.maximumf");
  TK_LIST(MlirBlock) blocks = {0};
  tk_map seen = {0};
  TK_EACH (op, maxima) {
    MlirBlock block = mlirOperationGetBlock(op);
    if (!tk_map_get(&seen, block.ptr)) TK_PUSH(arena, blocks, block);
    tk_map_put(arena, &seen, block.ptr, block.ptr);
  }
  TK_EACH (block, blocks) merge_in(run, block);
  if (blocks.count) tk_erase_dead(&run->builder, kernel);
  return true;
}

const tk_pass tk_merge_maxima_pass = {
    .name = "tk-merge-maxima",
    .summary = "Take the maximum of many floats in fewer of x86's instructions",
    .on_kernel = merge_maxima};
