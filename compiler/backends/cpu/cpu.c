// CPU code uses the target's baseline and its dot instructions, and is tuned for the chip. Each
// kernel is compiled apart, so its code depends neither on the others nor on the number of threads.
#include "compiler/backends/cpu/optimize.h"
#include "compiler/backends/cpu/units.h"
#include "compiler/backends/jobs.h"
#include "passes/targets/lower_dots.h"

#include <stdlib.h>

static bool is_this_architecture(tk_session *s, const tk_target *target) {
  tk_target host;
  tk_target_parse(&s->arena, "cpu", &host);
  return tk_equal(host.baseline->triple, target->baseline->triple);
}

// One unit's way through LLVM, which shares nothing with the others'.
typedef struct {
  tk_llvm llvm;
  tk_session session;  // only an arena, and a place for errors
  tk_compile_options options;
  tk_bytes errors, code;
  tk_code_form form;
  int op_count;
} job;
typedef TK_LIST(job *) jobs;

// An open job takes a fraction of a megabyte, and a model may have thousands of kernels.
enum { MOST_OPEN_JOBS = 4 * TK_MOST_JOB_THREADS };

static void keep_error(void *data, const char *text) {
  job *j = data;
  tk_append(&j->session.arena, &j->errors, text, strlen(text));
}

// MLIR's context serves one thread, so this part is not left to the job.
static bool open_job(tk_session *s, MlirOperation kernels, tk_unit unit, const tk_target *target,
                     job *j) {
  j->options = (tk_compile_options){.report = keep_error, .user = j};
  j->session.options = &j->options;
  j->session.meter = s->meter;
  j->op_count = unit.op_count;
  const char *features = tk_spell_features(&s->arena, tk_used_features(kernels), ",");
  MlirModule copy = tk_copy_unit(kernels, unit);
  bool ok = tk_llvm_open(s, mlirModuleGetOperation(copy), target->baseline->triple,
                         target->baseline->llvm_cpu, features, &j->llvm);
  mlirModuleDestroy(copy);
  if (ok) tk_describe_cpu(&j->llvm, target, features);
  return ok;
}

typedef struct {
  const tk_target *target;
  jobs sorted;
  // A machine builds its tables on first use, in the time of a small kernel. So each thread keeps
  // the machine of its first job.
  LLVMTargetMachineRef machines[TK_MOST_JOB_THREADS];
} workload;

static void run_job(void *data, int number, int thread) {
  workload *w = data;
  job *j = TK_AT(w->sorted, number);
  LLVMTargetMachineRef own = j->llvm.machine;
  if (!w->machines[thread]) w->machines[thread] = own;
  j->llvm.machine = w->machines[thread];
  // Text is written later, from all units at once.
  if (tk_optimize_cpu(&j->session, &j->llvm, w->target) && j->form == TK_FORM_IMAGE)
    tk_generate_cpu(&j->session, &j->llvm, j->form, &j->code);
  j->llvm.machine = own;
}

static int largest_first(const void *a, const void *b) {
  return (*(job *const *)b)->op_count - (*(job *const *)a)->op_count;
}

static bool run_jobs(tk_session *s, jobs all, const tk_target *target) {
  workload w = {target};
  TK_EACH (j, all) TK_PUSH(&s->arena, w.sorted, j);
  if (w.sorted.count > 1) qsort(w.sorted.items, (size_t)all.count, sizeof(job *), largest_first);
  tk_run_jobs(all.count, run_job, &w);
  TK_EACH (j, all) {
    if (j->errors.count) {
      tk_deliver(s, j->errors.items);
      return false;
    }
    if (j->form != TK_FORM_IMAGE) continue;
    tk_llvm_close(&j->llvm);
    j->llvm = (tk_llvm){0};
  }
  return true;
}

static bool write_text(tk_session *s, jobs all, tk_code_form form, tk_bytes *text) {
  tk_llvm *whole = &TK_AT(all, 0)->llvm;
  TK_EACH (j, all)
    if (j_at > 0 && !tk_llvm_append(s, whole, &j->llvm)) return false;
  return tk_generate_cpu(s, whole, form, text);
}

static bool link_objects(tk_session *s, jobs all, const tk_target *target, tk_bytes *image) {
  tk_objects objects = {0};
  TK_EACH (j, all) TK_PUSH(&s->arena, objects, j->code);
  return tk_link_cpu_image(s, objects, is_this_architecture(s, target), image);
}

bool tk_emit_cpu(tk_session *s, MlirOperation kernels, const tk_target *target, tk_code_form form,
                 tk_bytes *code) {
  tk_units units = tk_find_units(&s->arena, kernels);
  jobs all = {0}, batch = {0};
  bool ok = true;
  for (int i = 0; ok && i < units.count; i++) {
    job *j = TK_NEW(&s->arena, job, 1);
    j->form = form;
    TK_PUSH(&s->arena, all, j);
    TK_PUSH(&s->arena, batch, j);
    ok = open_job(s, kernels, TK_AT(units, i), target, j);
    if (!ok || (batch.count < MOST_OPEN_JOBS && i + 1 < units.count)) continue;
    ok = run_jobs(s, batch, target);
    batch.count = 0;
  }
  ok = ok && (form == TK_FORM_IMAGE ? link_objects(s, all, target, code)
                                    : write_text(s, all, form, code));
  TK_EACH (j, all) {
    tk_llvm_close(&j->llvm);
    tk_arena_free(&j->session.arena);
  }
  return ok;
}
