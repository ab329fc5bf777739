#include "compiler/lazy/lazy.h"

#include "compiler/catalog.h"
#include "compiler/groups/groups.h"
#include "compiler/kernels/kernels.h"
#include "compiler/lazy/alternatives.h"
#include "compiler/lazy/nests.h"
#include "compiler/workers.h"
#include "passes/pass.h"

// The last passes may refuse these, and the user should hear of that when compiling.
static bool is_scheduled_by_hand(MlirOperation op) {
  return tk_is(op, "tk.schedule") || tk_is(op, "gpu.module") ||
         (tk_is(op, "tk.for") && tk_kind(op) != TK_SERIAL);
}

bool tk_can_be_lazy(tk_session *s, MlirOperation source, const tk_target *target) {
  const tk_compile_options *o = s->options;
  return o->lazy && o->target_count <= 1 && (!o->emit || tk_equal(o->emit, "tkm")) && !o->debug &&
         !o->defer && !o->no_device && !o->reference && target->backend != TK_METAL &&
         !tk_find(source, is_scheduled_by_hand).ptr;
}

// --- Kernels -------------------------------------------------------------------------------------

static bool is_launch(MlirOperation op) {
  return tk_is(op, "func.call") && tk_starts_with(tk_string_of(op, "callee"), "tk.launch.");
}

typedef struct {
  tk_unit unit;
  bool is_certain;  // some launch of it has no alternative
} kernel;
typedef TK_LIST(kernel) kernels;

// In the order of the image's records. MLIR keeps one copy of each name.
static kernels find_kernels(tk_arena *arena, MlirOperation module) {
  kernels found = {0};
  if (!tk_kernel_module(module).ptr) return found;
  tk_units units = tk_find_units(arena, tk_kernel_module(module));
  tk_works launches = tk_find_work(arena, module, is_launch);
  tk_map by_name = {0}, certain = {0};
  TK_EACH (unit, units) tk_map_put(arena, &by_name, tk_unit_name(unit), &TK_AT(units, unit_at));
  TK_EACH (launch, launches)
    if (!launch.is_alternative)
      tk_map_put(arena, &certain, tk_string_of(launch.op, "callee"), launch.op.ptr);
  TK_EACH_OP (op, tk_body(module)) {
    if (!tk_has(op, "tk.launch")) continue;
    const tk_unit *unit = tk_map_get(&by_name, tk_launched_name(op));
    assert(unit);
    TK_PUSH(arena, found, (kernel){*unit, tk_map_get(&certain, tk_string_of(op, "sym_name"))});
  }
  return found;
}

static tk_bytes bytecode_of_unit(tk_arena *arena, tk_unit unit) {
  MlirModule copy = tk_copy_unit(unit);
  tk_bytes bytecode = tk_bytecode_of(arena, mlirModuleGetOperation(copy));
  mlirModuleDestroy(copy);
  return bytecode;
}

static bool keep_kernels(tk_session *s, kernels all, const tk_target *target,
                         tk_lazy_state *state) {
  tk_units certain = {0};
  tk_pieces images = {0};
  TK_EACH (k, all)
    if (k.is_certain) TK_PUSH(&s->arena, certain, k.unit);
  if (certain.count && !tk_generate_images(s, certain, target, &images)) return false;
  tk_count_jobs(s->meter, TK_KERNEL_JOB, TK_JOB_PLANNED, all.count - certain.count);
  tk_count_jobs(s->meter, TK_KERNEL_JOB, TK_JOB_LEFT, all.count - certain.count);
  int next = 0;
  TK_EACH (k, all) {
    tk_bytes bytes =
        k.is_certain ? TK_AT(images, next++).code : bytecode_of_unit(&s->arena, k.unit);
    TK_PUSH(&s->arena, state->kernels, (tk_lazy_kernel){k.is_certain, bytes});
  }
  return true;
}

// Takes a module whose groups are lowered.
static bool finish_image(tk_writer *w, MlirOperation module, const tk_target *target,
                         tk_lazy_state state) {
  tk_session *s = w->session;
  if (!tk_run_trusted_pipeline(s, module, tk_sections_for(s, target).host)) return false;
  kernels all = find_kernels(&s->arena, module);
  bool is_lazy = state.is_generated.count;
  TK_EACH (k, all) is_lazy |= !k.is_certain;
  tk_device_half half = {0};
  if (!is_lazy)
    return tk_generate_half(s, module, target, TK_FORM_IMAGE, &half) &&
           tk_write_image(w, module, target, half);
  if (!keep_kernels(s, all, target, &state)) return false;
  half = (tk_device_half){TK_IMAGE_LAZY, tk_write_lazy_state(&s->arena, &state),
                          (uint32_t)state.is_generated.count};
  return tk_write_image(w, module, target, half);
}

// --- Nests ---------------------------------------------------------------------------------------

bool tk_add_generation(tk_writer *w, MlirOperation module, const tk_target *target,
                       tk_lazy_state state) {
  tk_leave_out_nests(w->arena, module, state.is_generated);
  tk_group_passes passes = {.nests = tk_sections_for(w->session, target).nests};
  return tk_lower_groups(w->session, module, target, passes) &&
         finish_image(w, module, target, state);
}

bool tk_add_lazy_image(tk_writer *w, MlirOperation module, const tk_target *target) {
  tk_session *s = w->session;
  const tk_compile_options *o = s->options;
  tk_lazy_state state = {{0, o->bounds_checks, o->cache, o->strip, o->progress}, s->name};
  tk_sections passes = tk_sections_for(s, target);
  if (!tk_run_pipeline(s, module, passes.graph)) return false;
  if (!tk_may_have_generations(module))
    return tk_lower_groups(s, module, target, (tk_group_passes){passes.schedules, passes.nests}) &&
           finish_image(w, module, target, state);
  if (!tk_lower_groups(s, module, target, (tk_group_passes){passes.schedules})) return false;
  int nests = tk_count_lazy_nests(w->arena, module);
  if (nests) {
    state.scheduled = tk_bytecode_of(w->arena, module);
    state.is_generated = (tk_bytes){TK_NEW(w->arena, char, nests), nests};
  }
  return tk_add_generation(w, module, target, state);
}
