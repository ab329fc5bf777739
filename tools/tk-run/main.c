// tk-run: calls one function of a source file or a module, and saves, checks or times the result.
#include "compiler/meter.h"
#include "sim/sim.h"
#include "tools/tk-run/arrays/save.h"
#include "tools/tk-run/arrays/show.h"
#include "tools/tk-run/running/bench.h"
#include "tools/tk-run/running/check.h"
#include "tools/tk-run/running/profile.h"
#include "tools/tk-run/running/times.h"
#include "tools/tk-run/tuning/tune.h"

#include <signal.h>
#include <unistd.h>

typedef struct {
  run_options options;
  program program;
  save_list saves;
  argument_list arguments;
  call call;
  profile profile;
  kernel_times times;
} run_state;

static void report_fault(int number) {
  (void)number;
  static const char message[] =
      "tk-run: error: the kernel touched memory outside its arguments. If it takes indices from a "
      "tensor, they must be in bounds: _:0..N makes them so\n";
  ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
  (void)written;
  _exit(1);
}

// Nothing tests the indices that are tk.unchecked, and a made tensor easily has wild ones.
static tk_status run_watched(const call *c, int64_t times) {
  struct sigaction report = {.sa_handler = report_fault}, segv_before, bus_before;
  sigaction(SIGSEGV, &report, &segv_before);
  sigaction(SIGBUS, &report, &bus_before);
  tk_status status = call_run(c, times);
  sigaction(SIGSEGV, &segv_before, NULL);
  sigaction(SIGBUS, &bus_before, NULL);
  return status;
}

// Saving comes after all else that can fail, so that a run that fails leaves no file.
static tk_status call_and_report(run_state *r) {
  const run_options *o = &r->options;
  bool counts = o->profile && is_simulator(o->device);
  if (counts) TRY(tk_sim_profile_start());
  TRY(run_watched(&r->call, o->repeat));
  if (counts) TRY(profile_collect(&r->profile));
  if (!o->check && !o->bench && !o->profile && r->saves.count == 0) return show_results(&r->call);

  FILE *report = o->json || r->saves.uses_stdout ? stderr : stdout;
  timing t = {0};
  TRY(saves_fetch(&r->saves, &r->call));
  if (o->check) TRY(check_call(&r->call, &r->program.reference, o, report));
  if (o->bench) TRY(bench_measure(&r->call, &t));
  if (o->profile && !counts) TRY(times_measure(&r->call, &r->times));
  TRY(saves_write(&r->saves, &r->call));
  if (counts && o->json)
    profile_print_json(stdout, &r->program, &r->profile);
  else if (counts)
    profile_print(report, &r->profile);
  else if (o->profile && o->json)
    times_print_json(stdout, &r->program, &r->times);
  else if (o->profile)
    times_print(report, &r->program, &r->times);
  else if (o->json)
    bench_print_json(stdout, &r->program, &t);
  else if (o->bench)
    bench_print(report, &r->program, &t);
  return TK_OK;
}

static tk_status call_and_tune(run_state *r) {
  const run_options *o = &r->options;
  TRY(run_watched(&r->call, o->repeat));
  if (o->check) TRY(check_call(&r->call, &r->program.reference, o, stderr));
  return tune(o, &r->program, &r->call);
}

static tk_status run(run_state *r) {
  const run_options *o = &r->options;
  program *p = &r->program;
  TRY(tk_sim_register());
  if (o->devices) {
    show_devices();
    return TK_OK;
  }
  TRY(program_load(o, p));
  for (size_t i = 0; i < o->imports.count; i++)
    TRY(tk_module_import(p->module, o->imports.items[i]));
  if (o->list) return show_module(p->module, o->function);
  if (o->source) return show_source(p->module, o->target);
  TRY(program_prepare(o, p));
  tk_module_set_device(p->module, p->device);
  TRY(saves_plan(o, tk_function_signature(p->function), &r->saves));
  TRY(arguments_make(o, p->function, &r->arguments));
  TRY(call_create(p->function, &r->arguments, p->device, &r->call));
  if (!o->tune) TRY(call_bind(&r->call));
  return o->tune ? call_and_tune(r) : call_and_report(r);
}

int main(int argc, char **argv) {
  run_state r = {0};
  tk_status status = options_parse(argc, argv, &r.options);
  if (!status && !r.options.answered) {
    tk_start_process_meter(r.options.time);
    status = run(&r);
    tk_stop_process_meter();
  }
  profile_free(&r.profile);
  times_free(&r.times);
  call_free(&r.call);
  arguments_free(&r.arguments);
  program_free(&r.program);
  return cli_finish(&run_tool, status);
}
