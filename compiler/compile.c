// tk_compile: chooses the targets, lowers a copy of the source for each, and writes the output.
#include "compiler/catalog.h"
#include "compiler/groups/groups.h"
#include "compiler/kernels/kernels.h"
#include "compiler/lazy/lazy.h"
#include "compiler/module/defer.h"
#include "compiler/sinks.h"
#include "dialect/host.h"
#include "passes/import/import.h"

#include <stdio.h>
#include <stdlib.h>

typedef TK_LIST(tk_target) tk_targets;

static const char *lowered_target(MlirOperation module) {
  MlirOperation kernels = tk_kernel_module(module);
  return kernels.ptr ? tk_string_of(kernels, "tk.target") : "";
}

static bool add_target(tk_session *s, const char *name, const tk_output_kind *kind,
                       tk_targets *targets) {
  tk_target target;
  const char *problem = tk_target_parse(&s->arena, name, &target);
  if (problem) return tk_fail(s, "%s", problem);
  if (!tk_find_generator(s, &target)) return false;
  bool fits = !kind->families[0];
  for (int i = 0; i < TK_COUNT(kind->families) && kind->families[i]; i++)
    fits |= tk_equal(kind->families[i], target.family);
  if (!fits)
    return tk_fail(s, "target '%s' gives no %s; that comes from %s", name, kind->name,
                   kind->families[0]);
  TK_EACH (other, *targets)
    if (tk_equal(tk_target_name(&s->arena, &other), tk_target_name(&s->arena, &target)))
      return tk_fail(s, "target '%s' is named twice", name);
  TK_PUSH(&s->arena, *targets, target);
  return true;
}

static bool choose_targets(tk_session *s, MlirOperation module, const tk_output_kind *kind,
                           tk_targets *targets) {
  const tk_compile_options *options = s->options;
  if (options->target_count > 1 && kind->families[0])
    return tk_fail(s, "%s holds the code of one target; for several, write a tkm", kind->name);
  for (size_t i = 0; i < options->target_count; i++)
    if (!add_target(s, options->targets[i], kind, targets)) return false;
  if (targets->count) return true;
  const char *implied = kind->families[0] ? kind->families[0] : "cpu";
  return add_target(s, lowered_target(module)[0] ? lowered_target(module) : implied, kind, targets);
}

static bool lower(tk_session *s, MlirOperation module, const tk_target *target) {
  const char *lowered = lowered_target(module), *name = tk_target_name(&s->arena, target);
  if (lowered[0] && s->options->reference)
    return tk_fail(s, "%s is lowered for %s already, so it holds no plain program to check against",
                   s->name, lowered);
  if (lowered[0] && !tk_starts_with(lowered, target->family))
    return tk_fail(s, "%s is lowered for %s already, so it cannot be compiled for %s", s->name,
                   lowered, name);
  if (s->options->bounds_checks && tk_kernel_module(module).ptr)
    return tk_fail(s, "%s is split into kernels already, so it is too late for bounds checks",
                   s->name);
  tk_sections passes = tk_sections_for(s, target);
  return tk_run_pipeline(s, module, passes.graph) &&
         tk_lower_groups(s, module, target, (tk_group_passes){passes.schedules, passes.nests}) &&
         tk_run_trusted_pipeline(s, module, passes.host);
}

// A deferred target is lowered all the same, for its signatures and its errors.
static bool add_whole_image(tk_session *s, tk_writer *writer, MlirOperation source,
                            MlirOperation copy, const tk_target *target) {
  tk_device_half half = {0};
  if (!lower(s, copy, target)) return false;
  bool defers =
      s->options->defer && tk_needs_compiler_to_finish(target) && tk_kernel_module(copy).ptr;
  return (defers ? tk_finish_kernels(s, copy, target) && tk_defer(writer, source, target, &half)
                 : tk_generate_half(s, copy, target, TK_FORM_IMAGE, &half)) &&
         tk_write_image(writer, copy, target, half);
}

static bool add_image(tk_session *s, tk_writer *writer, MlirOperation source,
                      const tk_target *target) {
  MlirOperation copy = mlirOperationClone(source);
  bool ok = tk_can_be_lazy(s, source, target) ? tk_add_lazy_image(writer, copy, target)
                                              : add_whole_image(s, writer, source, copy, target);
  mlirOperationDestroy(copy);
  return ok;
}

static bool write_device_code(tk_session *s, MlirOperation source, const tk_target *target,
                              const tk_output_kind *kind, tk_sink sink) {
  if (!lower(s, source, target)) return false;
  if (!tk_kernel_module(source).ptr)
    return tk_fail(s, "%s has no device code to write as %s", s->name, kind->name);
  tk_device_half half = {0};
  tk_append(&s->arena, &half.code, "", 0);
  return tk_generate_half(s, source, target, kind->form, &half) && tk_pour_bytes(sink, half.code) &&
         (target->backend != TK_METAL || tk_pour_blobs_as_comments(s, source, sink));
}

static bool check_halves(tk_session *s, const tk_output_kind *kind, tk_targets targets) {
  const tk_compile_options *options = s->options;
  if ((options->defer || options->no_device) && kind->families[0])
    return tk_fail(s, "%s is for modules, but %s is device code alone",
                   options->defer ? "--defer" : "--no-device", kind->name);
  if (options->defer && options->no_device)
    return tk_fail(s, "--no-device leaves no code for --defer to keep");
  bool has_gpu = false;
  TK_EACH (target, targets) has_gpu |= target.backend != TK_CPU;
  return !options->no_device || has_gpu ||
         tk_fail(s, "--no-device leaves out the code for GPUs; name one with --target");
}

// In a file that is compiled, every public function is tk's.
static bool claim_exports(tk_session *s, MlirOperation module) {
  bool exports = false;
  TK_EACH_OP (op, tk_body(module)) {
    if (tk_is(op, "builtin.module"))
      return tk_error(op, "tk compiles one module; this one stands inside or beside another");
    if (tk_is_public(op)) tk_claim(op);
    exports |= tk_is_public(op);
  }
  return exports || tk_fail(s, "%s has no public func.func to compile", s->name);
}

// Once for all targets, and only if need be, since the pass loads many dialects.
bool tk_import_module(tk_session *s, MlirOperation module) {
  return claim_exports(s, module) && (!tk_find(module, tk_needs_import).ptr ||
                                      tk_run_upstream_pipeline(s, module, "tk-from-linalg"));
}

bool tk_compile_module(tk_session *s, MlirOperation source, tk_sink sink) {
  const tk_output_kind *kind = tk_find_output_kind(s, s->options->emit ? s->options->emit : "tkm");
  tk_targets targets = {0};
  if (!kind || !choose_targets(s, source, kind, &targets) || !check_halves(s, kind, targets) ||
      !tk_import_module(s, source) || !tk_check_blobs(s, source))
    return false;
  tk_export_plan plan;
  if (!tk_plan_export(s, kind->exported, targets.items, targets.count, &plan)) return false;
  if (kind->families[0]) return write_device_code(s, source, &TK_AT(targets, 0), kind, sink);
  tk_writer writer = tk_open_writer(s, tk_number_statics(&s->arena, source));
  TK_EACH (target, targets)
    if (!add_image(s, &writer, source, &target)) return false;
  tk_close_writer(&writer);
  tk_lap lap = tk_begin_phase(s->meter, TK_PHASE_WRITING);
  bool ok = kind->exported ? tk_write_export(&plan, &writer, sink) : tk_pour_module(&writer, sink);
  tk_end_lap(lap);
  return ok;
}

static bool write_to_stream(void *stream, const void *data, size_t size) {
  return fwrite(data, size, 1, stream) == 1;
}

bool tk_compile_in_memory(tk_session *s, MlirOperation module, tk_output *output) {
  char *data = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&data, &size);
  bool ok = stream && tk_compile_module(s, module, (tk_sink){write_to_stream, stream});
  bool has_memory = stream && !ferror(stream);
  if (stream && fclose(stream)) has_memory = false;
  if (!has_memory) ok = tk_fail(s, "out of memory");
  if (!ok) free(data);
  *output = ok ? (tk_output){data, size} : (tk_output){0};
  return ok;
}

// To `output`, unless that is NULL.
static bool compile(const tk_source *source, const tk_compile_options *options, tk_sink sink,
                    tk_output *output) {
  tk_meter *own = tk_open_meter(options->time, options->progress);
  tk_lap lap = tk_begin_phase(own ? own : tk_process_meter(), TK_PHASE_OTHER);
  tk_session s;
  tk_open_session(&s, source, options);
  s.meter = lap.meter;
  MlirModule module = tk_read_source(&s, source);
  bool ok = module.ptr && (output ? tk_compile_in_memory(&s, mlirModuleGetOperation(module), output)
                                  : tk_compile_module(&s, mlirModuleGetOperation(module), sink));
  if (module.ptr) mlirModuleDestroy(module);
  tk_end_lap(lap);
  if (options->time) tk_deliver(&s, tk_meter_table(own, &s.arena));
  tk_close_session(&s);
  tk_close_meter(own);
  return ok;
}

bool tk_compile(const tk_source *source, const tk_compile_options *options, tk_output *output) {
  *output = (tk_output){0};
  return compile(source, options, (tk_sink){0}, output);
}

bool tk_compile_to(const tk_source *source, const tk_compile_options *options, tk_sink sink) {
  return compile(source, options, sink, NULL);
}
