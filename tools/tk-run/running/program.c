#include "tools/tk-run/running/program.h"

#include "sim/sim.h"
#include "tools/tk-run/running/system_library.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Targets ("cuda:sm_90") and devices ("vulkan:1") both start with their driver's name.
static const char *driver_of(const char *name, char driver[DRIVER_NAME_SIZE]) {
  snprintf(driver, DRIVER_NAME_SIZE, "%.*s", (int)strcspn(name, ":"), name);
  if (strcmp(driver, "llvm") == 0) snprintf(driver, DRIVER_NAME_SIZE, "cpu");
  if (strcmp(driver, "nvptx") == 0) snprintf(driver, DRIVER_NAME_SIZE, "cuda");
  return driver;
}

static bool share_driver(const char *a, const char *b) {
  char first[DRIVER_NAME_SIZE], second[DRIVER_NAME_SIZE];
  return strcmp(driver_of(a, first), driver_of(b, second)) == 0;
}

bool is_simulator(const char *device) { return device && share_driver(device, "sim"); }

static bool can_run(const char *device, const char *target) {
  if (is_simulator(device)) return share_driver(target, "cuda") || share_driver(target, "rocm");
  return share_driver(target, device);
}

static tk_status compile(const input *file, const char *target, tk_compile_options options,
                         tk_module **module, size_t *size) {
  options.targets = &target;
  options.target_count = target ? 1 : 0;
  return input_compile_and_load(file, &options, module, size);
}

bool target_is(const char *target, const char *wanted) {
  if (!wanted) return true;
  const char *variety = strchr(wanted, ':');
  return can_run(wanted, target) &&
         (!variety || strcmp(target + strcspn(target, ":"), variety) == 0);
}

static const char *find_target(const tk_module *module, const char *wanted) {
  for (size_t i = 0; tk_module_target(module, i); i++)
    if (target_is(tk_module_target(module, i), wanted)) return tk_module_target(module, i);
  return NULL;
}

static tk_status lacks_target(const program *p, const char *wanted) {
  char targets[256] = "";
  for (size_t i = 0; tk_module_target(p->module, i); i++) {
    size_t length = strlen(targets);
    snprintf(targets + length, sizeof targets - length, "%s%s", i ? ", " : "",
             tk_module_target(p->module, i));
  }
  return REFUSE("%s has no code for %s; it was compiled for %s", p->file.name, wanted, targets);
}

static tk_status load_module(const run_options *o, program *p) {
  if (o->tune || o->check || o->bounds_checks || o->bound.count)
    return REFUSE("%s needs the source, but %s is a compiled module",
                  o->tune          ? "--tune"
                  : o->check       ? "--check"
                  : o->bound.count ? "--bind"
                                   : "--bounds-checks",
                  p->file.name);
  tk_status status = o->prefix ? system_library_load(o, p) : input_load(&p->file, &p->module);
  TRY(tk_annotate(status, "%s", p->file.name));
  return o->target && !find_target(p->module, o->target) ? lacks_target(p, o->target) : TK_OK;
}

tk_compile_options program_compile_options(const run_options *o) {
  return (tk_compile_options){.bound = o->bound.items,
                              .bound_count = o->bound.count,
                              .bounds_checks = o->bounds_checks,
                              .cache = !o->no_cache,
                              .debug = o->profile || is_simulator(o->device)};
}

tk_status program_load(const run_options *o, program *p) {
  if (o->target && o->device && !can_run(o->device, o->target))
    return REFUSE("code for --target %s cannot run on --device %s", o->target, o->device);
  TRY(input_read(o->file, &p->file));
  // Ahead of the compiler, which would report a mistyped device as an unknown target.
  if (o->device && !o->list && !o->source) TRY(tk_device_open(o->device, &p->device));
  if (input_is_module(&p->file)) return load_module(o, p);
  if (o->prefix) return REFUSE("--prefix needs a compiled module, but %s is source", p->file.name);

  const char *target = o->target;
  bool simulates = is_simulator(o->device);
  if (!target && p->device && !simulates) target = tk_device_target(p->device);
  if (!target && o->device) target = simulates ? "cuda" : driver_of(o->device, p->driver);
  tk_compile_options options = program_compile_options(o);
  options.lazy = !o->list && !o->source && !o->tune;
  return compile(&p->file, target, options, &p->module, &p->module_size);
}

static tk_status open_device_for(const char *target, program *p) {
  p->device_name = driver_of(target, p->driver);
  return tk_annotate(tk_device_open(p->device_name, &p->device), "cannot run code for %s", target);
}

// Takes the first of the module's targets that this machine has a device for.
static tk_status open_any_device(program *p) {
  tk_status status = REFUSE("%s has no code for any target", p->file.name);
  for (size_t i = 0; status && tk_module_target(p->module, i); i++) {
    tk_status_free(status);
    status = open_device_for(tk_module_target(p->module, i), p);
  }
  return status;
}

static bool has_entry(const tk_module *module) {
  const tk_function *entry;
  tk_status_free(tk_module_find(module, NULL, &entry));
  return entry || !tk_module_function(module, 0);
}

tk_status program_prepare(const run_options *o, program *p) {
  if (!o->function && !has_entry(p->module))
    return REFUSE("%s has several functions; choose one with --function (--list shows them)",
                  p->file.name);
  TRY(tk_annotate(tk_module_find(p->module, o->function, &p->function), "%s", p->file.name));

  if (o->device)
    p->device_name = o->device;
  else
    TRY(o->target ? open_device_for(o->target, p) : open_any_device(p));
  char driver[DRIVER_NAME_SIZE];
  p->target = find_target(p->module, driver_of(p->device_name, driver));
  if (!p->target) return lacks_target(p, driver);
  if (is_simulator(o->device) && o->target) {
    p->target = find_target(p->module, o->target);
    tk_sim_choose_target(p->target);
  }

  if (!o->check) return TK_OK;
  return tk_annotate(reference_open(&p->file, p->function, &p->reference), "the --check reference");
}

void program_free(program *p) {
  tk_module_destroy(p->module);
  tk_module_destroy(p->opened);
  reference_close(&p->reference);
  input_free(&p->file);
}
