// Copies and packs a product's operands. Packing puts the elements in the order that the tile reads
// them, and pads the last sliver. With panels of 2 columns:
//   B = [a b c]    =>  a b d e  c 0 f 0
//       [d e f]
#include "base/integers.h"
#include "passes/auto/cpu_products.h"
#include "passes/schedule/hoist.h"
#include "passes/schedule/online/online.h"

static const char *const names[2][2] = {{"rows", "strips"}, {"columns", "panels"}};

// The keys of one block stand for their whole axis.
static const tk_loop *loop_of(const tk_author *a, MlirValue handle) {
  const tk_loop *loop = tk_map_get(&a->record.handles, handle.ptr);
  return loop->reduces && tk_is_online_host(loop->plan) ? loop->plan->online->key : loop;
}

// An operand takes with it whatever both shared, so each is found anew.
static tk_invariants part_of(tk_author *a, const tk_blocking *c, int side, const tk_stage *stage) {
  return tk_invariants_of(a->arena, stage, tk_set_of_group(c->sides[!side].axes));
}

void tk_write_copy(tk_author *a, const tk_blocking *c, int side, const tk_plan *plan,
                   const tk_product_loops *loops) {
  tk_stage stage = tk_stage_of(a->arena, plan->op);
  tk_invariants part = part_of(a, c, side, &stage);
  if (part.values.count == 0) return;
  tk_integers order = tk_order_of_copy(a->arena, c, side, &stage, &part);
  tk_plan *copy = tk_write_hoist(a, loops->sides[!side], "global", "", names[side][0]);
  bool is_in_order = true;
  TK_EACH (position, order) is_in_order &= position == position_at;
  if (!is_in_order) tk_write_layout(a, copy, (tk_integers){0}, order);
  tk_write_rule(a, copy);
}

tk_packer tk_packer_of(const tk_blocking *c, int side) {
  const tk_lie *lie = &c->sides[side].lie;
  if (lie->step >= 0 && lie->step <= 2 && !lie->breaks &&
      (lie->step <= 1 || lie->along < 0 || c->sides[side].factor->has_windows))
    return TK_BY_VECTORS;
  if (lie->along < 0 || (c->sides[side].factor->is_guarded && !c->sides[side].is_copied))
    return TK_BY_ELEMENTS;
  const tk_side *own = &c->sides[side];
  bool is_computed = side == TK_ROWS && own->factor->work && !own->is_copied;
  return is_computed && own->packing == TK_PACKED_IN_TURN && !lie->breaks &&
                 lie->along == c->depth.count - 1 &&
                 own->width <= c->p->target->baseline->address_registers
             ? TK_BY_ROWS
             : TK_BY_TURNS;
}

int64_t tk_turned_rows(const tk_blocking *c, int side) {
  const tk_lie *lie = &c->sides[side].lie;
  int64_t rows = tk_min(c->p->s.lanes, TK_PACKED_ROWS), length = 1;
  for (int group = lie->run_from; group <= lie->along; group++) {
    int64_t extent = tk_extent_of_group(c->p, TK_AT(c->depth, group));
    length = tk_saturating_mul(length, extent == TK_DYNAMIC ? rows : extent);
  }
  return tk_fitted(rows, length);
}

// The dimensions of a packed operand.
typedef struct {
  tk_integers others, depth;  // `depth` has one for each group, or -1
  int64_t across;
  int rank;
} dimensions;

static dimensions sort_dimensions(tk_author *a, tk_loops all, const tk_product_loops *loops,
                                  int side) {
  dimensions d = {.across = tk_loop_position(all, loop_of(a, loops->sides[side])),
                  .rank = all.count};
  TK_EACH (group, loops->depth)
    TK_PUSH(a->arena, d.depth, tk_loop_position(all, loop_of(a, group)));
  for (int64_t i = 0; i < d.rank; i++) {
    bool is_other = i != d.across;
    TK_EACH (position, d.depth) is_other &= position != i;
    if (is_other) TK_PUSH(a->arena, d.others, i);
  }
  return d;
}

// [others][sliver][depth][width]
static void lay_out(tk_author *a, const tk_plan *packed, dimensions d, int64_t width) {
  tk_integers tile = {0}, order = {0};
  for (int64_t i = 0; i < d.rank; i++) {
    TK_PUSH(a->arena, tile, i == d.across ? width : 1);
    if (i != d.across) TK_PUSH(a->arena, order, 2 * i + 1);
  }
  TK_EACH (other, d.others) TK_PUSH(a->arena, order, 2 * other);
  TK_PUSH(a->arena, order, 2 * d.across);
  TK_EACH (position, d.depth)
    if (position >= 0) TK_PUSH(a->arena, order, 2 * position);
  TK_PUSH(a->arena, order, 2 * d.across + 1);
  tk_write_layout(a, packed, tile, order);
}

// The loops of a packing's stage.
typedef struct {
  tk_author *a;
  tk_values others, depth;  // `depth` is null where the operand does not move with a group
  tk_halves across;
  bool is_whole;
} packing;

// The last of `outer` is shared among the cores too, if the packing is whole.
static void write_order(const packing *p, tk_values outer, tk_values inner) {
  tk_builder *b = &p->a->writer;
  outer = tk_join(b, p->others, outer);
  tk_write_reorder(p->a, tk_join(b, outer, inner));
  if (p->is_whole) tk_write_kind(p->a, tk_write_fuse(p->a, outer), TK_PARALLEL);
}

// A sliver at a time. The main group runs innermost, so that the masks of a window stay the same.
static void copy_slivers(packing *p, int main) {
  MlirValue steps = TK_AT(p->depth, main);
  TK_AT(p->depth, main) = (MlirValue){0};
  tk_write_kind(p->a, p->across.inner, TK_VECTORIZE);
  write_order(p, TK_VALUES(p->across.outer),
              tk_join(&p->a->writer, p->depth, TK_VALUES(steps, p->across.inner)));
}

// A few rows of the source at a time, each from end to end.
static void copy_rows(packing *p) {
  tk_author *a = p->a;
  MlirValue *last = &TK_AT(p->depth, p->depth.count - 1);
  tk_write_kind(a, p->across.inner, TK_VECTORIZE);
  tk_halves rows = tk_write_split(a, *last, TK_PACKED_ROWS);
  *last = rows.outer;
  write_order(p, p->depth, TK_VALUES(p->across.outer, rows.inner, p->across.inner));
  if (!p->is_whole) tk_write_prefetch_next(a, rows.outer, p->across.outer, NULL);
}

static void turn_squares(packing *p, const tk_blocking *c, int side) {
  tk_author *a = p->a;
  const tk_side *own = &c->sides[side];
  int64_t lanes = c->p->s.lanes;
  tk_values run = {0}, rest = {0};
  TK_EACH (loop, p->depth)
    TK_PUSH(a->arena, *(loop_at >= own->lie.run_from && loop_at <= own->lie.along ? &run : &rest),
            loop);
  tk_values outer = tk_join(&a->writer, p->others, TK_VALUES(p->across.outer, p->across.inner));
  tk_write_reorder(a, tk_join(&a->writer, outer, tk_join(&a->writer, rest, run)));
  tk_halves steps = tk_write_split(a, tk_write_fuse(a, run), tk_turned_rows(c, side));
  tk_halves width = {.inner = p->across.inner};
  if (own->width > lanes && own->width % lanes == 0) width = tk_write_split(a, width.inner, lanes);
  tk_write_kind(a, steps.inner, TK_UNROLL);
  tk_write_kind(a, width.inner, TK_VECTORIZE);
  tk_values inner = tk_join(&a->writer, TK_VALUES(width.outer), rest);
  write_order(p, TK_VALUES(p->across.outer),
              tk_join(&a->writer, inner, TK_VALUES(steps.outer, steps.inner, width.inner)));
}

tk_plan *tk_write_packing(tk_author *a, const tk_blocking *c, int side, const tk_plan *plan,
                          const tk_product_loops *loops) {
  const tk_side *own = &c->sides[side];
  tk_stage stage = tk_stage_of(a->arena, plan->op);
  tk_invariants part = part_of(a, c, side, &stage);
  dimensions d = sort_dimensions(a, tk_fused_dimensions(a->arena, plan, &part), loops, side);
  if (d.across < 0) return NULL;
  tk_packer packer = tk_packer_of(c, side);
  if (own->lie.along >= 0 && TK_AT(d.depth, own->lie.along) < 0) packer = TK_BY_ELEMENTS;

  packing p = {a, .is_whole = own->packing == TK_PACKED_WHOLE};
  tk_plan *packed = tk_write_hoist(a, loops->sides[!side], p.is_whole ? "global" : "local", "fused",
                                   names[side][1]);
  if (packer == TK_BY_ROWS) {
    tk_values loops_of_rows = tk_write_loops(a, packed);
    MlirValue steps = TK_AT(loops_of_rows, (int)TK_AT(d.depth, own->lie.along));
    tk_write_kind(a, tk_write_split(a, steps, 2 * c->p->s.lanes).inner, TK_VECTORIZE);
    return packed;
  }
  lay_out(a, packed, d, own->width);
  tk_values all = tk_write_loops(a, packed);
  TK_EACH (other, d.others) TK_PUSH(a->arena, p.others, TK_AT(all, (int)other));
  TK_EACH (position, d.depth)
    TK_PUSH(a->arena, p.depth, position < 0 ? (MlirValue){0} : TK_AT(all, (int)position));
  p.across = tk_write_split(a, TK_AT(all, (int)d.across), own->width);
  if (packer == TK_BY_TURNS)
    turn_squares(&p, c, side);
  else if (packer == TK_BY_VECTORS && !own->factor->has_windows &&
           (p.is_whole || side == c->blocked) && TK_AT(p.depth, p.depth.count - 1).ptr)
    copy_rows(&p);
  else
    copy_slivers(&p, c->main);
  return packed;
}
