// Holds each temporary only from its first use to its last. The runtime's pool then hands its
// memory to the next, so a call needs what is live at once, not the sum of all.
//   %a = alloc;  %b = alloc;  launch(%a);  launch(%b);  dealloc %a;  dealloc %b
//     =>  %a = alloc;  launch(%a);  dealloc %a;  %b = alloc;  launch(%b);  dealloc %b
#include "passes/analysis/values.h"
#include "passes/passes.h"

typedef struct {
  tk_ops own;  // the allocation, and its views in the same block
  MlirOperation first, last, release;
  bool escapes;
} lifetime;

static int place_of(const tk_map *places, MlirOperation op) {
  return *(int *)tk_map_get(places, op.ptr);
}

static lifetime lifetime_of(tk_arena *arena, const tk_map *places, MlirOperation alloc) {
  MlirBlock block = mlirOperationGetBlock(alloc);
  lifetime life = {0};
  tk_ops views = {0};
  TK_PUSH(arena, views, alloc);
  TK_EACH (view, views) {
    if (mlirOperationGetBlock(view).ptr == block.ptr) TK_PUSH(arena, life.own, view);
    tk_ops users = tk_users(arena, tk_result(view, 0));
    TK_EACH (user, users) {
      MlirOperation op = tk_ancestor_in(block, user);
      if (tk_is_view(user)) TK_PUSH(arena, views, user);
      if (tk_is(user, "gpu.dealloc")) life.release = user;
      life.escapes |= user.ptr == mlirBlockGetTerminator(mlirOperationGetBlock(user)).ptr;
      if (op.ptr == user.ptr && (tk_is_view(user) || tk_is(user, "gpu.dealloc"))) continue;
      if (!life.first.ptr || place_of(places, op) < place_of(places, life.first)) life.first = op;
      if (!life.last.ptr || place_of(places, op) > place_of(places, life.last)) life.last = op;
    }
  }
  return life;
}

static void plan_block(tk_builder *b, MlirBlock block) {
  tk_map places = {0};
  tk_ops allocs = {0};
  int count = 0;
  TK_EACH_OP (op, block) {
    int *place = TK_NEW(b->arena, int, 1);
    *place = count++;
    tk_map_put(b->arena, &places, op.ptr, place);
    // A fault word must stay ahead of all launches.
    if (tk_is(op, "gpu.alloc") && !tk_has(op, "tk.kept") && !tk_has(op, "tk.faults"))
      TK_PUSH(b->arena, allocs, op);
    for (int region = 0; region < tk_region_count(op); region++)
      plan_block(b, tk_block(op, region));
  }
  TK_EACH (alloc, allocs) {
    lifetime life = lifetime_of(b->arena, &places, alloc);
    if (!life.first.ptr || !life.release.ptr || life.escapes) continue;
    TK_EACH (op, life.own)
      if (place_of(&places, op) < place_of(&places, life.first))
        mlirOperationMoveBefore(op, life.first);
    mlirOperationMoveAfter(life.release, life.last);
  }
}

static bool plan_memory(tk_run *run, MlirOperation module) {
  MlirOperation kernels = tk_unlowered_kernels(module);
  if (!kernels.ptr) return true;
  TK_EACH_OP (op, tk_body(module))
    if (tk_is_host_function(op)) plan_block(&run->builder, tk_body(op));
  return true;
}

const tk_pass tk_plan_memory_pass = {.name = "tk-plan-memory",
                                     .summary = "Hold each temporary only while it is in use",
                                     .on_module = plan_memory};
