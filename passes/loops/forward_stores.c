// Passes values on directly where a CPU's unrolled code stores them in its own storage and loads
// them again. With no store left between the taps of a tile, --tk-simplify merges their equal
// loads.
//   store %a, T[0]; %b = load T[0]; %c = addf %b, %x; store %c, T[0]  =>  %c = addf %a, %x; store
//   %c
#include "base/integers.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/passes.h"

// A store whose value is still there.
typedef struct {
  MlirOperation op;
  int64_t start, end;
  bool is_read;
} held;
typedef TK_LIST(held) contents;

static bool is_own(MlirValue buffer) {
  return tk_is_alloc_in(tk_definer(buffer), "local") && tk_is_flat(buffer);
}

static contents *contents_of(tk_arena *arena, tk_map *all, MlirValue buffer) {
  if (!tk_map_get(all, buffer.ptr)) tk_map_put(arena, all, buffer.ptr, TK_NEW(arena, contents, 1));
  return tk_map_get(all, buffer.ptr);
}

static MlirValue data_of(MlirOperation op) {
  return tk_result_count(op) ? tk_result(op, 0) : tk_operand(op, 0);
}

// False unless the op is a plain access of such storage, at a constant place.
static bool find_place(tk_arena *arena, MlirOperation op, held *place) {
  tk_access access = tk_access_of(op);
  if (!tk_is(op, "vector.load") && !tk_is(op, "vector.store") && !tk_is(op, "memref.load") &&
      !tk_is(op, "memref.store"))
    return false;
  if (!is_own(access.memref) || tk_lanes(tk_element_type(access.memref))) return false;
  tk_linear index = tk_linear_of(arena, tk_operand(op, access.first_index));
  int64_t lanes = tk_max(tk_lanes(tk_type(data_of(op))), 1);
  *place = (held){op, index.constant, tk_saturating_add(index.constant, lanes)};
  return index.terms.count == 0;
}

static void forward_load(tk_builder *b, contents all, held load) {
  TK_EACH (store, all) {
    if (store.start >= load.end || load.start >= store.end) continue;
    MlirValue data = data_of(store.op);
    if (store.start == load.start && tk_same_type(tk_type(data), tk_type(data_of(load.op)))) {
      tk_replace(b, load.op, TK_VALUES(data));
      return;
    }
    TK_AT(all, store_at).is_read = true;
  }
}

static void overwrite(tk_builder *b, contents *all, held store) {
  int kept = 0;
  TK_EACH (old, *all) {
    if (old.start >= store.end || store.start >= old.end)
      TK_AT(*all, kept++) = old;
    else if (!old.is_read && old.start >= store.start && old.end <= store.end)
      tk_erase(b, old.op);
  }
  all->count = kept;
  TK_PUSH(b->arena, *all, store);
}

static void forward_in(tk_builder *b, MlirBlock block) {
  tk_map all = {0};
  TK_EACH_OP (op, block) {
    held place;
    if (find_place(b->arena, op, &place)) {
      contents *own = contents_of(b->arena, &all, tk_access_of(op).memref);
      if (tk_access_of(op).reads)
        forward_load(b, *own, place);
      else
        overwrite(b, own, place);
    } else if (all.count && (tk_region_count(op) || !tk_has_no_effects(op))) {
      tk_values inputs = tk_inputs(b->arena, op);
      TK_EACH (input, inputs)
        if (tk_map_get(&all, input.ptr)) contents_of(b->arena, &all, input)->count = 0;
    }
  }
}

static void erase_if_unread(tk_builder *b, MlirOperation alloc) {
  tk_ops users = tk_users(b->arena, tk_result(alloc, 0));
  TK_EACH (user, users)
    if (!tk_access_of(user).writes || tk_access_of(user).reads) return;
  TK_EACH (user, users) tk_erase(b, user);
  tk_erase(b, alloc);
}

static bool has_views(tk_arena *arena, MlirOperation alloc) {
  tk_ops users = tk_users(arena, tk_result(alloc, 0));
  TK_EACH (user, users)
    if (!tk_access_of(user).memref.ptr) return true;
  return false;
}

static bool forward_stores(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (run->target.backend != TK_CPU) return true;
  tk_ops allocs = tk_collect(b->arena, function, "tk.alloc"), own = {0};
  TK_EACH (alloc, allocs)
    if (is_own(tk_result(alloc, 0))) TK_PUSH(b->arena, own, alloc);
  TK_EACH (alloc, own)
    if (has_views(b->arena, alloc)) return true;
  TK_LIST(MlirBlock) blocks = {0};
  tk_map seen = {0};
  TK_EACH (alloc, own) {
    tk_ops users = tk_users(b->arena, tk_result(alloc, 0));
    TK_EACH (user, users) {
      MlirBlock block = mlirOperationGetBlock(user);
      if (!tk_map_get(&seen, block.ptr)) TK_PUSH(b->arena, blocks, block);
      tk_map_put(b->arena, &seen, block.ptr, block.ptr);
    }
  }
  TK_EACH (block, blocks) forward_in(b, block);
  TK_EACH (alloc, own) erase_if_unread(b, alloc);
  return true;
}

const tk_pass tk_forward_stores_pass = {
    .name = "tk-forward-stores",
    .summary = "Pass values on that a CPU's unrolled code stores and loads again",
    .on_function = forward_stores};
