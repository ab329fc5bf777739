// Changes the numbers in a schedule.
#include "base/integers.h"
#include "passes/auto/tune/draft.h"

typedef struct {
  int over, under;
} ratio;
static const ratio ratios[] = {{2, 1}, {2, 1}, {3, 2}, {4, 3}, {4, 1}};

enum { MAX_FACTOR = 1 << 24, SMALL_FACTOR = 8 };

static bool is_split(MlirOperation op) { return tk_is(op, "tk.split"); }
static bool has_factor(MlirOperation op) { return is_split(op) || tk_is(op, "tk.pipeline"); }

static const char *factor_name(MlirOperation op) {
  return tk_has(op, "by") ? "by" : tk_has(op, "into") ? "into" : "depth";
}

static int64_t factor_of(MlirOperation op) { return tk_integer_of(op, factor_name(op)); }

// Of the loop whose length is the factor.
static tk_loop_kind kind_of(const tk_draft *d, MlirOperation op) {
  return is_split(op) ? tk_loop_of(d, tk_result(op, tk_has(op, "by")))->kind : TK_SERIAL;
}

static bool is_lanes(tk_loop_kind kind) { return kind == TK_VECTORIZE || tk_is_thread_kind(kind); }

// Beyond the loop's length, all factors act alike.
static int64_t largest_useful(const tk_draft *d, MlirOperation op) {
  int64_t trips = is_split(op) ? tk_trips_in_call(d, tk_loop_of(d, tk_operand(op, 0))) : TK_DYNAMIC;
  return trips == TK_DYNAMIC || trips > MAX_FACTOR ? MAX_FACTOR : tk_power_of_two_above(trips);
}

static void replace_in_tile(tk_draft *d, MlirOperation layout, int64_t old, int64_t factor) {
  tk_integers tile = tk_integers_of(d->arena, layout, "tile");
  for (int i = 0; i < tile.count; i++)
    if (TK_AT(tile, i) == old) TK_AT(tile, i) = factor;
  if (tile.count)
    tk_set(layout, "tile", mlirDenseI64ArrayGet(d->writer.context, tile.count, tile.items));
}

// A register tile's width is also that of the panels which feed it, and of the loops which pack
// those. Such numbers are seldom worth changing one at a time.
static void set_with_fellows(tk_draft *d, MlirOperation op, int64_t factor) {
  int64_t old = factor_of(op);
  tk_loop_kind kind = kind_of(d, op);
  MlirAttribute value = tk_i64_attr(d->writer.context, factor);
  tk_set(op, factor_name(op), value);
  if (kind == TK_SERIAL || old == 1 || tk_one_in(d, 4)) return;
  TK_EACH (other, d->directives) {
    if (is_split(other) && factor_of(other) == old && kind_of(d, other) == kind)
      tk_set(other, factor_name(other), value);
    if (tk_is(other, "tk.layout")) replace_in_tile(d, other, old, factor);
  }
}

// Zero where that gives no sensible factor.
static int64_t scaled(const tk_draft *d, MlirOperation op, ratio r) {
  int64_t largest = largest_useful(d, op), product = tk_min(factor_of(op), largest) * r.over;
  int64_t factor = product / r.under;
  bool is_ragged = is_lanes(kind_of(d, op)) && factor > 2 && factor % 4;
  return product % r.under || factor > largest || is_ragged ? 0 : factor;
}

static ratio pick_ratio(tk_draft *d) { return ratios[tk_draw(d->random, TK_COUNT(ratios))]; }
static ratio inverse(ratio r) { return (ratio){r.under, r.over}; }

bool tk_rescale_factor(tk_draft *d) {
  MlirOperation op = tk_pick_directive(d, has_factor);
  if (!op.ptr) return false;
  ratio r = pick_ratio(d);
  int64_t old = factor_of(op);
  if (old <= SMALL_FACTOR && tk_one_in(d, 3)) r = (ratio){(int)old + 1, (int)old};
  int64_t factor = scaled(d, op, tk_one_in(d, 2) ? r : inverse(r));
  if (!factor || factor == old) return false;
  set_with_fellows(d, op, factor);
  return true;
}

// Another shape for a tile of the same size, such as 4 by 24 for 6 by 16.
bool tk_trade_factors(tk_draft *d) {
  MlirOperation grown = tk_pick_directive(d, is_split);
  if (!grown.ptr) return false;
  tk_ops partners = {0};
  TK_EACH (other, d->directives) {
    if (!is_split(other) || other.ptr == grown.ptr) continue;
    bool shares_stage =
        tk_loop_of(d, tk_operand(other, 0))->plan == tk_loop_of(d, tk_operand(grown, 0))->plan;
    if (shares_stage && (kind_of(d, other) == TK_SERIAL) == (kind_of(d, grown) == TK_SERIAL))
      TK_PUSH(d->arena, partners, other);
  }
  if (partners.count == 0) return false;
  MlirOperation shrunk = TK_PICK(d, partners);
  ratio r = pick_ratio(d);
  int64_t larger = scaled(d, grown, r), smaller = scaled(d, shrunk, inverse(r));
  if (!larger || !smaller) return false;
  set_with_fellows(d, grown, larger);
  set_with_fellows(d, shrunk, smaller);
  return true;
}

bool tk_toggle_balance(tk_draft *d) {
  MlirOperation op = tk_pick_directive(d, is_split);
  if (!op.ptr || !tk_has(op, "by") || tk_has(op, "spread") || kind_of(d, op) != TK_SERIAL)
    return false;
  if (tk_has(op, "balanced"))
    tk_unset(op, "balanced");
  else
    tk_set(op, "balanced", mlirUnitAttrGet(d->writer.context));
  return true;
}
