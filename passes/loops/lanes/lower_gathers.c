// Replaces a CPU's gathers, whose instructions are slow, by plain loads.
//   Lanes that are close come from a few vectors, the windows:
//     gather X[%i + [0, 2, 4, 6]]  =>  shuffle(load X[%i], load X[%i + 3]) [0, 2, 5, 7]
//   Others come one by one:
//     gather X[%i + %n * [0, 1, 2, 3]]  =>  from_elements X[%i], X[%i + %n], ...
// A window lies between elements that are sure to be read. Under a mask that is no constant, it has
// a mask of its own, for just the elements that live lanes read. Indices from data are left alone.
#include "base/integers.h"
#include "passes/loops/lanes/scattered.h"
#include "passes/loops/lanes/shuffles.h"
#include "passes/passes.h"

#include <stdlib.h>

typedef struct {
  int64_t start, length;
} window;
typedef TK_LIST(window) windows;

typedef struct {
  tk_builder *b;
  tk_scattered gather;
  tk_family peers;       // whose elements its windows may take in, itself among them
  tk_integers elements;  // of all those, in order
  int width;             // the lanes of a register
} reader;

// --- Choosing windows ----------------------------------------------------------------------------

static void add_elements(tk_arena *arena, tk_integers *elements, tk_scattered gather,
                         int first_lane, int lanes) {
  for (int lane = first_lane; lane < tk_min(first_lane + lanes, gather.mask.may.count); lane++)
    if (TK_AT(gather.mask.may, lane)) TK_PUSH(arena, *elements, tk_element_of(gather, lane));
}

static void sort(tk_integers numbers) {
  if (numbers.count)
    qsort(numbers.items, (size_t)numbers.count, sizeof(int64_t), tk_compare_integers);
}

static reader open_reader(tk_family_visit *v, tk_family family, tk_scattered gather) {
  reader r = {v->b, gather, .width = tk_register_lanes(v->target, tk_type(tk_data_of(gather)))};
  TK_EACH (other, family) {
    bool is_peer = tk_is_constant_mask(gather.mask)
                       ? tk_is_constant_mask(other.mask) && !other.index.terms.count
                       : tk_are_parallel(gather, other);
    if (!is_peer) continue;
    TK_PUSH(v->b->arena, r.peers, other);
    add_elements(v->b->arena, &r.elements, other, 0, other.mask.may.count);
  }
  sort(r.elements);
  return r;
}

// The elements around this one with no gap wider than a register, which could be a view's and lie
// outside all memory.
static window stretch_around(const reader *r, int64_t element) {
  const int64_t *all = r->elements.items;
  const int64_t *low =
      bsearch(&element, all, (size_t)r->elements.count, sizeof element, tk_compare_integers);
  const int64_t *high = low;
  while (low > all && low[0] - low[-1] <= r->width) low--;
  while (high + 1 < all + r->elements.count && high[1] - high[0] <= r->width) high++;
  return (window){*low, *high - *low + 1};
}

// Windows on a grid are the same for all peers, but may be more than those that start where needed.
static windows cover(const reader *r, tk_integers needed, bool on_grid) {
  windows found = {0};
  int64_t end = INT64_MIN;
  TK_EACH (element, needed) {
    if (element < end) continue;
    window stretch = stretch_around(r, element), w = {element, r->width};
    if (on_grid) w.start -= (element - stretch.start) % r->width;
    if (tk_is_constant_mask(r->gather.mask)) {
      w.length = tk_min(r->width, tk_power_of_two_above(stretch.length + 1) / 2);
      if (w.start + w.length <= element) w.start = element;
      w.start = tk_min(w.start, stretch.start + stretch.length - w.length);
    }
    TK_PUSH(r->b->arena, found, w);
    end = w.start + w.length;
  }
  return found;
}

static windows windows_from(const reader *r, int first_lane) {
  tk_integers needed = {0};
  add_elements(r->b->arena, &needed, r->gather, first_lane, r->width);
  sort(needed);
  windows on_grid = cover(r, needed, true), tight = cover(r, needed, false);
  return on_grid.count <= tight.count ? on_grid : tight;
}

// --- Masking them --------------------------------------------------------------------------------

// Each element is loaded if this lane is live; -1 if none reads it.
static tk_integers deciding_lanes(const reader *r, window w) {
  tk_integers lanes = tk_lane_range(r->b->arena, 0, w.length, 0);
  TK_EACH (peer, r->peers)
    TK_EACH (may, peer.mask.may) {
      int64_t at = tk_element_of(peer, may_at) - w.start;
      if (!may || at < 0 || at >= w.length) continue;
      int64_t *lane = &TK_AT(lanes, (int)at);
      if (*lane < 0 || tk_lane_leads(peer.mask, may_at, (int)*lane)) *lane = may_at;
    }
  return lanes;
}

// Whether each of the gather's lanes gets its element whenever it is live, or with `exactly`, then
// and only then.
static bool are_loaded(const reader *r, window w, bool exactly) {
  tk_lane_mask mask = r->gather.mask;
  if (tk_is_constant_mask(mask)) return !exactly;
  tk_integers deciding = deciding_lanes(r, w);
  TK_EACH (may, mask.may) {
    int64_t at = tk_element_of(r->gather, may_at) - w.start;
    if (!may && exactly) return false;
    if (!may || at < 0 || at >= w.length) continue;
    int lane = (int)TK_AT(deciding, (int)at);
    if (!tk_lane_leads(mask, lane, may_at) || (exactly && !tk_lane_leads(mask, may_at, lane)))
      return false;
  }
  return true;
}

static bool is_splat(MlirValue vector) {
  MlirOperation op = tk_definer(vector);
  if (tk_is(op, "vector.broadcast")) return !mlirTypeIsAVector(tk_type(tk_operand(op, 0)));
  return tk_is(op, "arith.constant") && mlirAttributeIsADenseElements(tk_attribute(op, "value")) &&
         mlirDenseElementsAttrIsSplat(tk_attribute(op, "value"));
}

// --- Loading -------------------------------------------------------------------------------------

static MlirValue load_register(const reader *r, windows from, int first_lane, MlirValue others) {
  tk_builder *b = r->b;
  tk_scattered g = r->gather;
  tk_integers picks = tk_lane_range(b->arena, 0, r->width, 0);
  tk_values sources = {0};
  TK_EACH (w, from) {
    MlirValue place = tk_emit_place(b, g, w.start), loaded;
    if (tk_is_constant_mask(g.mask)) {
      loaded = tk_slice_lanes(b, vector_load(b, g.buffer, place, w.length), 0, r->width);
    } else {
      int bits = tk_bit_width(tk_type(others));
      MlirValue live = tk_emit_picked_mask(b, g.mask, deciding_lanes(r, w), bits);
      loaded = vector_maskedload(b, g.buffer, place, live, others);
    }
    TK_PUSH(b->arena, sources, loaded);
    for (int i = 0; i < r->width && first_lane + i < g.mask.may.count; i++) {
      int64_t at = tk_element_of(g, first_lane + i) - w.start;
      if (TK_AT(g.mask.may, first_lane + i) && TK_AT(picks, i) < 0 && at >= 0 && at < w.length)
        TK_AT(picks, i) = (int64_t)w_at * r->width + at;
    }
  }
  return sources.count ? tk_pick_lanes(b, sources, picks) : others;
}

typedef struct {
  reader reader;
  TK_LIST(windows) registers;
  bool is_exact;  // the windows' masks alone give the dead lanes their value
} plan;

// A window costs a load and a shuffle or two, and a lane on its own a load and an insertion.
static bool plan_windows(tk_family_visit *v, tk_family family, tk_scattered gather, plan *p) {
  *p = (plan){open_reader(v, family, gather), .is_exact = is_splat(tk_data_of(gather))};
  int64_t live = 0, count = 0;
  TK_EACH (may, gather.mask.may) live += may;
  for (int lane = 0; lane < gather.mask.may.count; lane += p->reader.width) {
    windows own = windows_from(&p->reader, lane);
    TK_EACH (w, own) {
      if (!are_loaded(&p->reader, w, false)) return false;
      p->is_exact = p->is_exact && are_loaded(&p->reader, w, true);
    }
    TK_PUSH(v->b->arena, p->registers, own);
    count += own.count;
  }
  p->is_exact &= live == gather.mask.may.count;
  return 4 * count <= 3 * live || tk_leading_lane(gather.mask) < 0;
}

static MlirValue load_windows(const plan *p) {
  const reader *r = &p->reader;
  tk_builder *b = r->b;
  MlirValue others =
      p->is_exact ? vector_broadcast(b, r->width, vector_extract(b, tk_data_of(r->gather), 0))
                  : arith_zero(b, tk_vector_type(r->width, tk_element_type(r->gather.buffer)));
  tk_values parts = {0};
  TK_EACH (own, p->registers)
    TK_PUSH(b->arena, parts, load_register(r, own, own_at * r->width, others));
  return tk_concatenate(b, parts, r->gather.mask.may.count);
}

// With no lane to stand in for the dead ones, each needs a branch, and LLVM's are as good as any.
static MlirValue load_scalars(tk_builder *b, tk_scattered gather) {
  if (tk_leading_lane(gather.mask) < 0) return tk_result(tk_clone(b, gather.op, &(tk_map){0}), 0);
  MlirOperation branch = tk_open_if_any(b, gather.mask, TK_TYPES(tk_type(tk_data_of(gather))));
  tk_values offsets = tk_emit_safe_offsets(b, gather), scalars = {0};
  MlirValue start = tk_emit_place(b, gather, gather.distance);
  TK_EACH (offset, offsets)
    TK_PUSH(b->arena, scalars,
            memref_load(b, gather.buffer, TK_VALUES(index_add(b, start, offset))));
  MlirValue loaded = vector_from_elements(b, scalars);
  return branch.ptr ? scf_close_if(b, branch, TK_VALUES(loaded)).items[0] : loaded;
}

// The lanes of fused loops mostly stay within one row, and are then close.
static MlirValue load_within_row_or_scalars(tk_family_visit *v, tk_scattered gather) {
  tk_builder *b = v->b;
  MlirValue is_within = tk_emit_has_no_carry(b, gather.index);
  tk_scattered within = gather;
  within.index.terms.count = 0;
  plan p;
  if (!is_within.ptr || !plan_windows(v, (tk_family){&within, 1, 0}, within, &p))
    return load_scalars(b, gather);
  MlirOperation branch = scf_if(b, is_within, TK_TYPES(tk_type(tk_data_of(gather))));
  scf_yield(b, TK_VALUES(load_windows(&p)));
  scf_else(b, branch);
  scf_yield(b, TK_VALUES(load_scalars(b, gather)));
  return tk_result(branch, 0);
}

static void lower_family(tk_family_visit *v, tk_family family) {
  TK_EACH (gather, family) {
    tk_move_before(v->b, gather.op);
    plan p;
    if (!gather.index.terms.count && plan_windows(v, family, gather, &p)) {
      if (p.is_exact) gather.mask = (tk_lane_mask){gather.mask.may};
      tk_finish_gather(v, gather, load_windows(&p));
    } else if (!tk_is_opaque(gather.index)) {
      tk_finish_gather(v, gather, load_within_row_or_scalars(v, gather));
    }
  }
}

static bool lower_gathers(tk_run *run, MlirOperation function) {
  tk_visit_families(run, function, TK_GATHERS, lower_family);
  return true;
}

const tk_pass tk_lower_gathers_pass = {.name = "tk-lower-gathers",
                                       .summary = "Replace a CPU's gathers by loads and shuffles",
                                       .on_function = lower_gathers};
