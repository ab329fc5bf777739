#include "passes/loops/lanes/scattered.h"

#include "passes/analysis/values.h"
#include "passes/loops/lanes/dead_lanes.h"

#include <stdlib.h>

enum { FARTHEST = 1 << 30 };

typedef struct {
  tk_family members;
  tk_linear base;
  bool is_open;
} gathering;
typedef TK_LIST(gathering) gatherings;

bool tk_is_scattered(MlirOperation op) {
  if (!tk_is(op, "vector.gather") && !tk_is(op, "vector.scatter")) return false;
  MlirValue buffer = tk_operand(op, 0);
  return tk_is_memref(buffer) && tk_is_flat(buffer) && tk_rank(tk_operand(op, 2)) == 1 &&
         mlirTypeIsAIndex(tk_element_type(tk_operand(op, 2))) &&
         tk_bit_width(tk_type(buffer)) == 8 * tk_byte_size(tk_element_type(buffer));
}

bool tk_are_parallel(tk_scattered x, tk_scattered y) {
  return tk_same(x.live, y.live) && tk_have_same_lanes(x.index, y.index);
}

static bool are_from_one_stage(MlirOperation x, MlirOperation y) {
  return tk_has(x, TK_DISTINCT) &&
         tk_attribute(x, TK_DISTINCT).ptr == tk_attribute(y, TK_DISTINCT).ptr;
}

// Whether the order of two scatters of one family may matter.
static bool may_collide(tk_scattered x, tk_scattered y) {
  if (are_from_one_stage(x.op, y.op)) return false;
  for (int i = 0; i < x.index.offsets.count; i++)
    for (int j = 0; j < y.index.offsets.count; j++)
      if (tk_element_of(x, i) == tk_element_of(y, j)) return true;
  return x.index.terms.count || y.index.terms.count;
}

// Returns the position of the family that the op joins or founds.
static int join(tk_lane_forms *forms, gatherings *all, MlirOperation op, int order) {
  tk_builder *b = forms->b;
  tk_scattered access = {op, order, tk_is(op, "vector.gather"), tk_operand(op, 0)};
  access.index = tk_lane_index_of(forms, tk_operand(op, 2));
  access.live = tk_operand(op, 3);
  access.mask = tk_lane_mask_of(forms, access.live);
  tk_move_before(b, op);
  access.index.base = index_add(b, tk_operand(op, 1), access.index.base);
  tk_linear base = tk_linear_of(b->arena, access.index.base);
  TK_EACH (g, *all) {
    tk_scattered first = TK_AT(g.members, 0);
    if (!g.is_open || first.reads != access.reads || !tk_same(first.buffer, access.buffer))
      continue;
    tk_linear apart = tk_linear_add(b->arena, base, -1, g.base);
    if (apart.terms.count || apart.constant <= -FARTHEST || apart.constant >= FARTHEST) continue;
    tk_scattered member = access;
    member.index.base = first.index.base;
    member.distance = apart.constant;
    bool collides = false;
    TK_EACH (other, g.members) collides |= !member.reads && may_collide(other, member);
    if (collides) continue;
    TK_PUSH(b->arena, TK_AT(*all, g_at).members, member);
    return g_at;
  }
  gathering founded = {.base = base, .is_open = true};
  TK_PUSH(b->arena, founded.members, access);
  TK_PUSH(b->arena, *all, founded);
  return all->count - 1;
}

static bool is_barrier(MlirOperation op) { return tk_needs_block(op) || tk_is_atomic(op); }

// Two parameters are one tensor only if each element is read before it is written, which moving a
// read up or a write down keeps so.
static void close_families(tk_arena *arena, gatherings all, MlirOperation op, int own) {
  if (all.count == 0 || tk_has_no_effects(op)) return;
  tk_touches touches = tk_touches_in(arena, op);
  bool closes_all = tk_find(op, is_barrier).ptr;
  TK_EACH (g, all) {
    tk_scattered first = TK_AT(g.members, 0);
    bool conflicts = closes_all;
    TK_EACH (touch, touches)
      conflicts |= (touch.writes || !first.reads) &&
                   tk_same(tk_root_buffer(touch.memref), tk_root_buffer(first.buffer));
    bool is_apart = g_at == own;
    if (conflicts && !is_apart && !first.reads) {
      is_apart = true;
      TK_EACH (member, g.members) is_apart &= are_from_one_stage(member.op, op);
    }
    if (conflicts && !is_apart) TK_AT(all, g_at).is_open = false;
  }
}

static bool is_wanted(MlirOperation op, int which) {
  return tk_is_scattered(op) && which & (tk_is(op, "vector.gather") ? TK_GATHERS : TK_SCATTERS);
}

static gatherings families_in(tk_lane_forms *forms, MlirBlock block, int which) {
  gatherings all = {0};
  int order = 0;
  TK_EACH_OP (op, block) {
    int own = is_wanted(op, which) ? join(forms, &all, op, order++) : -1;
    close_families(forms->b->arena, all, op, own);
  }
  return all;
}

void tk_visit_families(tk_run *run, MlirOperation function, int which,
                       void (*visit)(tk_family_visit *v, tk_family family)) {
  tk_builder *b = &run->builder;
  if (run->target.backend != TK_CPU) return;
  tk_family_visit v = {b, &run->target};
  tk_lane_forms forms = {b};
  tk_map seen = {0};
  tk_ops ops = tk_collect(b->arena, function, NULL);
  TK_EACH (op, ops) {
    MlirBlock block = mlirOperationGetBlock(op);
    if (!is_wanted(op, which) || tk_map_get(&seen, block.ptr)) continue;
    tk_map_put(b->arena, &seen, block.ptr, block.ptr);
    gatherings all = families_in(&forms, block, which);
    TK_EACH (g, all) visit(&v, g.members);
  }
  if (seen.count == 0) return;
  TK_EACH (op, v.replaced) tk_erase(b, op);
  tk_erase_dead(b, function);
  tk_hoist_invariants(b, function);
}

static int compare_places(const void *first, const void *second) {
  const tk_scattered *x = first, *y = second;
  return x->distance == y->distance ? x->order - y->order : x->distance < y->distance ? -1 : 1;
}

tk_family tk_take_alike(tk_arena *arena, tk_family *family,
                        bool (*are_alike)(tk_scattered x, tk_scattered y)) {
  tk_family all = *family, taken = {0};
  tk_scattered first = TK_AT(all, 0);
  TK_PUSH(arena, taken, first);
  *family = (tk_family){0};
  for (int i = 1; i < all.count; i++) {
    tk_scattered access = TK_AT(all, i);
    tk_family *to = are_alike(first, access) ? &taken : family;
    TK_PUSH(arena, *to, access);
  }
  qsort(taken.items, (size_t)taken.count, sizeof first, compare_places);
  return taken;
}

MlirValue tk_emit_place(tk_builder *b, tk_scattered access, int64_t distance) {
  return index_add(b, access.index.base, arith_index(b, distance));
}

void tk_finish_gather(tk_family_visit *v, tk_scattered gather, MlirValue loaded) {
  // A lane that is never live may be poison.
  bool is_done = tk_is_constant_mask(gather.mask) || tk_has(gather.op, TK_ANY_FILLER);
  TK_EACH (may, gather.mask.may) is_done &= may != 0;
  tk_move_before(v->b, gather.op);
  if (!is_done) loaded = arith_select(v->b, gather.live, loaded, tk_data_of(gather));
  mlirValueReplaceAllUsesOfWith(tk_result(gather.op, 0), loaded);
  TK_PUSH(v->b->arena, v->replaced, gather.op);
}

MlirOperation tk_open_if_any(tk_builder *b, tk_lane_mask mask, tk_types results) {
  MlirValue any = tk_emit_is_live(b, mask, tk_leading_lane(mask));
  return any.ptr ? scf_if(b, any, results) : (MlirOperation){0};
}

// Each lane would take its numbers out of several vectors, and scale and add them. That is less
// code and less work on whole vectors. Null if there are not several.
static MlirValue emit_all_offsets(tk_builder *b, tk_lane_index index) {
  int vectors = 0;
  TK_EACH (term, index.terms) {
    if (term.each.count) return (MlirValue){0};
    vectors += term.vector.ptr != NULL;
  }
  if (vectors < 2) return (MlirValue){0};
  index.base = arith_index(b, 0);
  return tk_emit_lane_index(b, index);
}

static MlirValue emit_offset(tk_builder *b, tk_lane_index index, MlirValue all, int lane) {
  return all.ptr ? vector_extract(b, all, lane) : tk_emit_lane_offset(b, index, lane);
}

tk_values tk_emit_safe_offsets(tk_builder *b, tk_scattered access) {
  int leader = tk_leading_lane(access.mask);
  MlirValue all = emit_all_offsets(b, access.index);
  MlirValue safe = emit_offset(b, access.index, all, leader);
  tk_values offsets = {0};
  access.mask.uniform = (MlirValue){0};
  TK_EACH (may, access.mask.may) {
    MlirValue offset = safe;
    if (may && may_at != leader) {
      MlirValue is_live = tk_emit_is_live(b, access.mask, may_at);
      offset = emit_offset(b, access.index, all, may_at);
      if (is_live.ptr) offset = arith_select(b, is_live, offset, safe);
    }
    TK_PUSH(b->arena, offsets, offset);
  }
  return offsets;
}
