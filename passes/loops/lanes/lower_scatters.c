// Replaces a CPU's scatters by plain stores.
//   Those that together fill runs of memory are interleaved:
//     scatter %a, Y[%i + [0, 2, 4, 6]]; scatter %b, Y[%i + [1, 3, 5, 7]]
//       =>  store [a0, b0, a1, b1], Y[%i]; store [a2, b2, a3, b3], Y[%i + 4]
//   Others store their lanes one by one. Indices from data are left alone.
#include "base/integers.h"
#include "passes/loops/lanes/scattered.h"
#include "passes/loops/lanes/shuffles.h"
#include "passes/passes.h"

#include <stdlib.h>

// An element that is written, first so that these sort as integers do.
typedef struct {
  int64_t element;
  int scatter, lane;
  int piece, position;  // the store that writes it, and its lane there
} cell;
typedef TK_LIST(cell) cells;

typedef struct {
  tk_builder *b;
  tk_family scatters;
  cells cells;  // in the order of memory
  int width;    // the lanes of a register
} weave;

// Cuts each run of elements into registers. Returns how many there are, or 0 if elements repeat.
static int cut_into_pieces(weave *w) {
  TK_EACH (scatter, w->scatters)
    TK_EACH (may, scatter.mask.may)
      if (may)
        TK_PUSH(w->b->arena, w->cells, (cell){tk_element_of(scatter, may_at), scatter_at, may_at});
  if (w->cells.count == 0) return 0;
  qsort(w->cells.items, (size_t)w->cells.count, sizeof(cell), tk_compare_integers);
  for (int i = 1; i < w->cells.count; i++) {
    cell last = TK_AT(w->cells, i - 1), *own = &TK_AT(w->cells, i);
    if (own->element == last.element) return 0;
    bool goes_on = own->element == last.element + 1 && last.position + 1 < w->width;
    own->piece = last.piece + !goes_on;
    own->position = goes_on ? last.position + 1 : 0;
  }
  return TK_AT(w->cells, w->cells.count - 1).piece + 1;
}

// Whether the first n lanes of all the scatters are the first elements of one run, for every n.
static bool keeps_prefixes(const weave *w) {
  TK_EACH (c, w->cells)
    if (c.element != TK_AT(w->cells, 0).element + c_at || c.lane != c_at / w->scatters.count)
      return false;
  return tk_is_prefix_mask(TK_AT(w->scatters, 0).mask);
}

// One register of a scatter's data.
typedef struct {
  MlirValue value;
  bool is_in_place;  // each lane has moved to its position, so that pieces need only blend
} source;

// With an odd stride, no two lanes of a register go to the same position.
static source source_of(const weave *w, int scatter, int first_lane) {
  tk_builder *b = w->b;
  MlirValue data = tk_slice_lanes(b, tk_data_of(TK_AT(w->scatters, scatter)), first_lane, w->width);
  tk_integers picks = tk_lane_range(b->arena, 0, w->width, 0);
  TK_EACH (c, w->cells) {
    if (c.scatter != scatter || c.lane < first_lane || c.lane >= first_lane + w->width) continue;
    if (TK_AT(picks, c.position) >= 0) return (source){data};
    TK_AT(picks, c.position) = c.lane - first_lane;
  }
  return (source){vector_shuffle(b, data, data, picks), true};
}

static tk_values emit_pieces(const weave *w) {
  tk_builder *b = w->b;
  int registers = (int)tk_ceil_div(TK_AT(w->scatters, 0).mask.may.count, w->width);
  source *all = TK_NEW(b->arena, source, w->scatters.count * registers);
  tk_values pieces = {0}, sources = {0};
  tk_integers picks = {0};
  TK_EACH (c, w->cells) {
    source *s = &all[c.scatter * registers + c.lane / w->width];
    if (!s->value.ptr) *s = source_of(w, c.scatter, c.lane / w->width * w->width);
    if (tk_position(sources, s->value) < 0) TK_PUSH(b->arena, sources, s->value);
    int64_t lane = s->is_in_place ? c.position : c.lane % w->width;
    TK_PUSH(b->arena, picks, (int64_t)tk_position(sources, s->value) * w->width + lane);
    if (c_at + 1 < w->cells.count && TK_AT(w->cells, c_at + 1).piece == c.piece) continue;
    while (picks.count < w->width) TK_PUSH(b->arena, picks, -1);
    TK_PUSH(b->arena, pieces, tk_pick_lanes(b, sources, picks));
    sources = TK_NO_VALUES;
    picks = (tk_integers){0};
  }
  return pieces;
}

static void store_pieces(const weave *w, tk_scattered last, tk_values pieces) {
  tk_builder *b = w->b;
  tk_integers lanes = {0};
  TK_EACH (c, w->cells) {
    TK_PUSH(b->arena, lanes, c.lane);
    if (c_at + 1 < w->cells.count && TK_AT(w->cells, c_at + 1).piece == c.piece) continue;
    MlirValue data = tk_slice_lanes(b, TK_AT(pieces, c.piece), 0, lanes.count);
    MlirValue place = tk_emit_place(b, last, c.element - c.position);
    if (tk_is_constant_mask(last.mask))
      vector_store(b, data, last.buffer, place);
    else
      vector_maskedstore(b, data, last.buffer, place,
                         tk_emit_picked_mask(b, last.mask, lanes, tk_bit_width(tk_type(data))));
    lanes = (tk_integers){0};
  }
}

static void store_prefix(const weave *w, tk_scattered last, tk_values pieces) {
  tk_builder *b = w->b;
  MlirValue data = tk_concatenate(b, pieces, w->cells.count);
  MlirValue lanes = tk_emit_live_count(b, last.mask);
  MlirValue count = index_mul(b, lanes, arith_index(b, w->scatters.count));
  MlirValue place = tk_emit_place(b, last, TK_AT(w->cells, 0).element);
  vector_maskedstore(b, data, last.buffer, place, vector_create_mask(b, w->cells.count, count));
}

// Pieces pay if they hold two elements or more, and need no mask that the target is slow with.
static bool interleave(tk_family_visit *v, tk_family scatters) {
  tk_scattered last = TK_AT(scatters, 0);
  TK_EACH (scatter, scatters)
    if (scatter.order > last.order) last = scatter;
  if (last.index.terms.count) return false;
  weave w = {v->b, scatters, .width = tk_register_lanes(v->target, tk_type(tk_data_of(last)))};
  int count = cut_into_pieces(&w);
  bool is_plain = tk_is_constant_mask(last.mask) || v->target->baseline->has_masks;
  if (count == 0 || 2 * count > w.cells.count || !(is_plain || keeps_prefixes(&w))) return false;
  tk_move_before(v->b, last.op);
  (is_plain ? store_pieces : store_prefix)(&w, last, emit_pieces(&w));
  TK_EACH (scatter, scatters) TK_PUSH(v->b->arena, v->replaced, scatter.op);
  return true;
}

// The lanes of fused loops mostly stay within one row, where they may be adjacent. Leaves the
// cursor where they do not.
static void store_within_row(tk_builder *b, tk_scattered scatter) {
  TK_EACH (offset, scatter.index.offsets)
    if (offset != offset_at) return;
  MlirValue is_within = tk_emit_has_no_carry(b, scatter.index);
  if (!is_within.ptr) return;
  MlirOperation branch = scf_if(b, is_within, (tk_types){0});
  MlirValue place = tk_emit_place(b, scatter, scatter.distance);
  vector_maskedstore(b, tk_data_of(scatter), scatter.buffer, place, scatter.live);
  scf_else(b, branch);
}

// Dead lanes store where the leading one does, and it overwrites them.
static void store_scalars(tk_family_visit *v, tk_scattered scatter) {
  tk_builder *b = v->b;
  tk_move_before(b, scatter.op);
  store_within_row(b, scatter);
  tk_open_if_any(b, scatter.mask, (tk_types){0});
  tk_values offsets = tk_emit_safe_offsets(b, scatter);
  MlirValue start = tk_emit_place(b, scatter, scatter.distance);
  int first = scatter.mask.tests.count ? tk_leading_lane(scatter.mask) + 1 : 0;
  for (int i = 0; i < offsets.count; i++) {
    int lane = (first + i) % offsets.count;
    if (!TK_AT(scatter.mask.may, lane)) continue;
    MlirValue place = index_add(b, start, TK_AT(offsets, lane));
    memref_store(b, vector_extract(b, tk_data_of(scatter), lane), scatter.buffer, TK_VALUES(place));
  }
  TK_PUSH(b->arena, v->replaced, scatter.op);
}

static void lower_family(tk_family_visit *v, tk_family family) {
  while (family.count) {
    tk_family parallel = tk_take_alike(v->b->arena, &family, tk_are_parallel);
    if (interleave(v, parallel)) continue;
    TK_EACH (scatter, parallel)
      if (!tk_is_opaque(scatter.index) && tk_leading_lane(scatter.mask) >= 0)
        store_scalars(v, scatter);
  }
}

static bool lower_scatters(tk_run *run, MlirOperation function) {
  tk_visit_families(run, function, TK_SCATTERS, lower_family);
  return true;
}

const tk_pass tk_lower_scatters_pass = {.name = "tk-lower-scatters",
                                        .summary =
                                            "Replace a CPU's scatters by shuffles and stores",
                                        .on_function = lower_scatters};
