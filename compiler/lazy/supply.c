// The runtime's hook: makes what a call has found missing from a lazy image.
#include "compiler/kernels/kernels.h"
#include "compiler/lazy/lazy.h"
#include "compiler/sinks.h"
#include "compiler/workers.h"
#include "passes/pass.h"

// Each generation lasts as long as the module, and goes over all of it. So the last of these has
// all the nests, and only its kernels wait.
enum { MOST_GENERATIONS = 8 };

static void give(const tk_shortage *shortage, int64_t what, tk_bytes bytes) {
  shortage->take(shortage->user, what, bytes.items, (size_t)bytes.count);
}

static void give_image(const tk_shortage *shortage, int64_t kernel, tk_bytes code) {
  code.count = tk_stored_size(code);
  give(shortage, kernel, code);
}

static bool supply_generation(tk_session *s, const tk_shortage *shortage, const tk_target *target,
                              const tk_lazy_state *old) {
  tk_lazy_state state = {old->facts, old->source_name};
  bool is_last = ++state.facts.generation == MOST_GENERATIONS, lacks_some = false;
  TK_EACH (had, old->is_generated) {
    bool has = had || shortage->is_wanted[had_at] || is_last;
    TK_PUSH(&s->arena, state.is_generated, (char)has);
    lacks_some |= !has;
  }
  if (lacks_some)
    state.scheduled = old->scheduled;
  else
    state.is_generated.count = 0;
  MlirOperation module = tk_read_bytecode(s, old->scheduled);
  if (!module.ptr) return false;
  tk_writer writer = tk_open_writer(s, 0);
  tk_printout output = {&s->arena, {0}};
  bool ok = tk_add_generation(&writer, module, target, state);
  if (ok) tk_close_writer(&writer);
  ok = ok && tk_pour_module(&writer, tk_sink_into(&output));
  mlirOperationDestroy(module);
  if (ok) give(shortage, TK_SUPPLY_MODULE, output.bytes);
  return ok;
}

static bool supply_kernels(tk_session *s, const tk_shortage *shortage, const tk_target *target,
                           const tk_lazy_state *state, tk_integers numbers) {
  tk_ops modules = {0};
  tk_units units = {0};
  tk_pieces images = {0};
  TK_EACH (number, numbers) {
    MlirOperation module = tk_read_bytecode(s, TK_AT(state->kernels, (int)number).bytes);
    if (!module.ptr) break;
    TK_PUSH(&s->arena, modules, module);
    tk_units own = tk_find_units(&s->arena, tk_kernel_module(module));
    TK_PUSH(&s->arena, units, TK_AT(own, 0));
  }
  bool ok = units.count == numbers.count && tk_generate_images(s, units, target, &images);
  TK_EACH (module, modules) mlirOperationDestroy(module);
  for (int i = 0; ok && i < images.count; i++)
    give_image(shortage, TK_AT(numbers, i), TK_AT(images, i).code);
  return ok;
}

// Gives the kernels that are ready, and returns the numbers of the others.
static tk_integers supply_ready(tk_arena *arena, const tk_shortage *shortage,
                                const tk_lazy_state *state) {
  tk_integers others = {0};
  TK_EACH (kernel, state->kernels) {
    if (!shortage->is_wanted[state->is_generated.count + kernel_at]) continue;
    if (kernel.is_ready)
      give_image(shortage, kernel_at, kernel.bytes);
    else
      TK_PUSH(arena, others, kernel_at);
  }
  return others;
}

static bool supply(tk_printout *messages, const tk_shortage *shortage) {
  tk_arena *arena = messages->arena;
  tk_lazy_state state;
  tk_target target;
  if (!tk_read_lazy_state(arena, shortage->code, shortage->code_size, &state) ||
      shortage->count != (size_t)state.kernels.count + (size_t)state.is_generated.count ||
      tk_target_parse(arena, shortage->target, &target)) {
    tk_keep_message(messages, "this lazy image is not from this compiler\n");
    return false;
  }
  bool regenerates = memchr(shortage->is_wanted, true, (size_t)state.is_generated.count);
  tk_integers kernels = regenerates ? (tk_integers){0} : supply_ready(arena, shortage, &state);
  if (!regenerates && !kernels.count) return true;
  tk_compile_options options = {.bounds_checks = state.facts.bounds_checks,
                                .cache = state.facts.cache,
                                .strip = state.facts.strip,
                                .report = tk_keep_message,
                                .user = messages};
  tk_meter *own = tk_open_meter(false, state.facts.progress);
  tk_lap lap = tk_begin_phase(own ? own : tk_process_meter(), TK_PHASE_OTHER);
  tk_session s;
  tk_open_session(&s, &(tk_source){state.source_name}, &options);
  s.meter = lap.meter;
  bool ok = regenerates ? supply_generation(&s, shortage, &target, &state)
                        : supply_kernels(&s, shortage, &target, &state, kernels);
  tk_end_lap(lap);
  tk_close_session(&s);
  tk_close_meter(own);
  return ok;
}

TK_API tk_supplier tk_supply_lazy;

void tk_supply_lazy(const tk_shortage *shortage) {
  tk_arena arena = {0};
  tk_printout messages = {&arena, {0}};
  if (!supply(&messages, shortage)) {
    assert(messages.bytes.count);
    TK_AT(messages.bytes, messages.bytes.count - 1) = '\0';  // in place of the last line's end
    give(shortage, TK_SUPPLY_ERROR, messages.bytes);
  }
  tk_arena_free(&arena);
}
