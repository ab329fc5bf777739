#include "tools/tk-run/running/bench.h"

#include "tools/tk-run/running/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

// A sample is long enough to hide the clock and the wait for the device.
static const double sample_seconds = 2e-3, warm_up_seconds = 0.05, budget_seconds = 0.3;
enum { MIN_SAMPLES = 5, MAX_SAMPLES = 200 };

double bench_clock(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (1e-9 * (double)time.tv_nsec);
}

// A kernel that updates its input would drift to infinities or denormals without the reset.
tk_status bench_sample(const call *c, int64_t calls, double *seconds) {
  TRY(call_reset(c));
  double start = bench_clock();
  TRY(call_run(c, calls));
  *seconds = bench_clock() - start;
  return TK_OK;
}

tk_status bench_calibrate(const call *c, int64_t *calls, double *seconds) {
  for (*calls = *calls ? *calls : 1;; *calls *= 2) {
    TRY(bench_sample(c, *calls, seconds));
    if (*seconds >= sample_seconds) return TK_OK;
  }
}

static tk_status warm_up(const call *c, int64_t *calls) {
  double start = bench_clock(), seconds = 0;
  for (*calls = 1; bench_clock() - start < warm_up_seconds || seconds == 0;)
    TRY(bench_calibrate(c, calls, &seconds));
  return TK_OK;
}

// The least traffic there can be: each tensor once if it is read, and once if it is written.
static double bytes_moved(const argument_list *arguments) {
  double bytes = 0;
  for (size_t i = 0; i < arguments->count; i++) {
    const argument *a = &arguments->items[i];
    if (a->parameter->access & TK_ACCESS_READ) bytes += (double)array_bytes(&a->tensor);
    if (a->parameter->access & TK_ACCESS_WRITE) bytes += (double)array_bytes(&a->tensor);
  }
  return bytes;
}

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

double bench_median(double *samples, int count) {
  qsort(samples, (size_t)count, sizeof *samples, ascending);
  return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

tk_status bench_measure(const call *c, timing *t) {
  TRY(warm_up(c, &t->calls_per_sample));
  double samples[MAX_SAMPLES] = {0}, start = bench_clock();
  int count = 0;
  while (count < MIN_SAMPLES || (count < MAX_SAMPLES && bench_clock() - start < budget_seconds))
    TRY(bench_sample(c, t->calls_per_sample, &samples[count++]));

  double calls = (double)t->calls_per_sample;
  t->samples = count;
  t->median = bench_median(samples, count) / calls;
  t->least = samples[0] / calls;
  t->flops = tk_function_flops(c->function, c->arguments->sizes.values);
  t->bytes = bytes_moved(c->arguments);
  return TK_OK;
}

// --- Printing ------------------------------------------------------------------------------------

static double billions_per_second(double amount, const timing *t) {
  return amount / t->median * 1e-9;
}

void bench_print_seconds(FILE *stream, double seconds) {
  static const char *const units[] = {"s", "ms", "us", "ns"};
  int unit = 0;
  for (; unit < 3 && seconds < 1; unit++) seconds *= 1e3;
  fprintf(stream, "%.4g %s", seconds, units[unit]);
}

void bench_print(FILE *stream, const program *p, const timing *t) {
  fprintf(stream, "bench: %s on %s: median ", tk_function_signature(p->function)->name,
          p->device_name);
  bench_print_seconds(stream, t->median);
  fputs(", min ", stream);
  bench_print_seconds(stream, t->least);
  if (t->flops >= 0) fprintf(stream, ", %.4g GFLOP/s", billions_per_second(t->flops, t));
  fprintf(stream, ", %.4g GB/s (%d samples of %" PRId64 " call%s)\n",
          billions_per_second(t->bytes, t), t->samples, t->calls_per_sample,
          t->calls_per_sample == 1 ? "" : "s");
  if (is_simulator(p->device_name))
    fputs("bench: this is the simulator's own time on the CPU; it says nothing of a GPU's\n",
          stream);
}

void bench_print_json(FILE *stream, const program *p, const timing *t) {
  json_put_text(stream, "{", "function", tk_function_signature(p->function)->name);
  json_put_text(stream, ", ", "target", p->target);
  json_put_text(stream, ", ", "device", p->device_name);
  json_put_text(stream, ", ", "device_description", tk_device_description(p->device));
  fprintf(stream, ", \"median_s\": %.6g, \"min_s\": %.6g, ", t->median, t->least);
  if (t->flops >= 0)
    fprintf(stream, "\"gflops\": %.6g, ", billions_per_second(t->flops, t));
  else
    fputs("\"gflops\": null, ", stream);
  fprintf(stream, "\"gbps\": %.6g, ", billions_per_second(t->bytes, t));
  fprintf(stream, "\"samples\": %d, \"calls_per_sample\": %" PRId64 ", \"checked\": %s}\n",
          t->samples, t->calls_per_sample, p->reference.function ? "true" : "false");
}
