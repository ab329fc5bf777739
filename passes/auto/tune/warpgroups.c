// Changes the numbers of a tk.warpgroups: its tile, its keys or its slices, and its ring's depth.
#include "dialect/warpgroups.h"
#include "base/integers.h"
#include "dialect/matrix.h"
#include "passes/auto/tune/draft.h"

enum { ROWS, COLUMNS, SLICE, DEPTH, NUMBERS };
enum { KEY_STEP = 16, MOST_KEY_STEPS = 4, LEAST_DEPTH = 2 };

static bool is_warpgroups(MlirOperation op) { return tk_is(op, "tk.warpgroups"); }

// What the bytes of a ring's slot are proportional to.
static int64_t slot_size(const int64_t *n, bool is_attention) {
  return is_attention ? n[SLICE] : (n[ROWS] + n[COLUMNS]) * n[SLICE];
}

bool tk_retile_warpgroups(tk_draft *d) {
  MlirOperation op = tk_pick_directive(d, is_warpgroups);
  if (!op.ptr) return false;
  bool is_attention = tk_has(op, "first");
  tk_integers tile = tk_integers_of(d->arena, op, "tile");
  int64_t n[] = {TK_AT(tile, 0), TK_AT(tile, 1), tk_integer_of(op, "by"),
                 tk_integer_of(op, "depth")};
  int64_t ring = n[DEPTH] * slot_size(n, is_attention);
  int which = tk_draw(d->random, NUMBERS);
  if (is_attention && which == COLUMNS) which = SLICE;  // the columns are the head's
  int64_t step = which == DEPTH ? 1 : TK_WGMMA_ROWS;
  if (is_attention && which == SLICE)
    step = (int64_t)KEY_STEP * (1 + tk_draw(d->random, MOST_KEY_STEPS));
  n[which] += tk_one_in(d, 2) ? step : -step;
  if (n[which] < 1) return false;
  // The ring keeps its bytes, since it has probably taken all that there were.
  if (which != DEPTH)
    n[DEPTH] =
        tk_min(tk_max(ring / slot_size(n, is_attention), LEAST_DEPTH), TK_MAX_PIPELINE_DEPTH);
  MlirContext context = d->writer.context;
  tk_set(op, "tile", mlirDenseI64ArrayGet(context, 2, n));
  tk_set(op, "by", tk_i64_attr(context, n[SLICE]));
  tk_set(op, "depth", tk_i64_attr(context, n[DEPTH]));
  return true;
}
