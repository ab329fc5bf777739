#include "tools/tk-run/running/reference.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

// Upstream's passes crash on a few valid programs, and its code checks no index.
enum { FAULTS = 3 };
static const int faults[FAULTS] = {SIGSEGV, SIGBUS, SIGFPE};

static void report_fault(int number) {
  (void)number;
  static const char message[] =
      "tk-run: error: the --check reference crashed, in upstream's passes "
      "or in the code that they made\n";
  ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
  (void)written;
  _exit(1);
}

static void watch(struct sigaction before[FAULTS]) {
  struct sigaction report = {.sa_handler = report_fault};
  for (int i = 0; i < FAULTS; i++) sigaction(faults[i], &report, &before[i]);
}

static void stop_watching(const struct sigaction before[FAULTS]) {
  for (int i = 0; i < FAULTS; i++) sigaction(faults[i], &before[i], NULL);
}

static tk_status open_upstream(reference *r, bool widens_loops) {
  tk_source source = input_source(r->file);
  tk_reference_close(r->upstream);
  struct sigaction before[FAULTS];
  watch(before);
  r->upstream = tk_reference_open(&source, tk_function_signature(r->function)->name, widens_loops);
  stop_watching(before);
  return r->upstream ? TK_OK : REFUSE("out of memory");
}

tk_status reference_open(const input *file, const tk_function *checked, reference *r) {
  *r = (reference){file, checked};
  TRY(open_upstream(r, false));
  tk_reference_facts facts = tk_reference_facts_of(r->upstream);
  if (facts.is_imported && !facts.obstacle) return TK_OK;
  const char *target = "cpu";
  tk_compile_options options = {.targets = &target, .target_count = 1, .reference = true};
  TRY(input_compile_and_load(file, &options, &r->module, NULL));
  return tk_module_find(r->module, tk_function_signature(checked)->name, &r->function);
}

void reference_close(reference *r) {
  tk_reference_close(r->upstream);
  tk_module_destroy(r->module);
}

bool reference_sums_in_loops(const reference *r) {
  return !r->module && tk_reference_facts_of(r->upstream).sums_in_loops;
}

tk_status reference_widen_loops(reference *r) {
  TRY(open_upstream(r, true));
  const char *obstacle = tk_reference_facts_of(r->upstream).obstacle;
  return obstacle ? REFUSE("%s", obstacle) : TK_OK;
}

void reference_describe(const reference *r, FILE *report) {
  tk_reference_facts facts = tk_reference_facts_of(r->upstream);
  if (!facts.is_imported) return;
  if (facts.obstacle)
    fprintf(report,
            "check: the reference shares tk's importer, since upstream's lowering fails: %s\n",
            facts.obstacle);
  else if (facts.borrowed)
    fprintf(report, "check: the reference is upstream's lowering, but tk's for %s\n",
            facts.borrowed);
  else
    fputs("check: the reference is upstream's lowering\n", report);
}

// --- Calling upstream's code ---------------------------------------------------------------------

static uint64_t bits_of(const argument *a) {
  bool is_integer = a->scalar.kind == TK_ARG_INT;
  if (!type_is_float(a->parameter->type)) return (uint64_t)a->scalar.as.integer;
  uint64_t bits = 0;
  array one = {.type = a->parameter->type, .count = 1, .data = &bits};
  array_set_real(&one, 0, is_integer ? (double)a->scalar.as.integer : a->scalar.as.real);
  return bits;
}

static uint64_t *describe_tensor(const tk_parameter *p, const DLTensor *view, uint64_t *words) {
  words[0] = words[1] = (uintptr_t)view->data + view->byte_offset;
  for (int d = 0; d < p->rank; d++) {
    words[3 + d] = (uint64_t)view->shape[d];
    words[3 + p->rank + d] = (uint64_t)(view->strides[d] / p->type.lanes);
  }
  return words + 3 + p->rank + p->rank;
}

static tk_status run_upstream(tk_reference *upstream, const call *c, int64_t times) {
  size_t most = (c->arguments->count * (3 + (2 * TK_MAX_RANK))) + 1;
  uint64_t *words = calloc(most, sizeof *words), *next = words;
  if (!words) return out_of_memory(most * sizeof *words);
  for (size_t i = 0; i < c->arguments->count; i++) {
    const argument *a = &c->arguments->items[i];
    if (a->is_tensor)
      next = describe_tensor(a->parameter, &c->tensors[i].view, next);
    else
      *next++ = bits_of(a);
  }
  const char *failure = NULL;
  struct sigaction before[FAULTS];
  watch(before);
  for (int64_t i = 0; i < times && !failure; i++) failure = tk_reference_call(upstream, words);
  stop_watching(before);
  free(words);
  return failure ? REFUSE("%s", failure) : TK_OK;
}

tk_status reference_run(const reference *r, const argument_list *arguments, int64_t times,
                        call *c) {
  tk_device *cpu = NULL;
  TRY(tk_device_open("cpu", &cpu));
  TRY(call_create(r->function, arguments, cpu, c));
  return r->module ? call_run(c, times) : run_upstream(r->upstream, c, times);
}
