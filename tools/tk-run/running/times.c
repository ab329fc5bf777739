#include "tools/tk-run/running/times.h"

#include "tools/tk-run/running/bench.h"
#include "tools/tk-run/running/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double budget_seconds = 0.5;
enum { MIN_CALLS = 3, KERNEL_COLUMN = 16 };

typedef struct {
  kernel_times *times;  // in the order of the image's kernels, while they are measured
  const size_table *sizes;
} stopwatch;

static tk_status make_room(kernel_times *t, size_t index) {
  if (index < t->count) return TK_OK;
  size_t count = 2 * (index + 1);
  kernel_time *kernels = realloc(t->kernels, count * sizeof *kernels);
  if (!kernels) return out_of_memory(count * sizeof *kernels);
  memset(kernels + t->count, 0, (count - t->count) * sizeof *kernels);
  t->kernels = kernels;
  t->count = count;
  return TK_OK;
}

// The least traffic there can be: each buffer once, unless the source accesses less than that.
static double bytes_moved(const tk_launch *launch, const size_table *sizes) {
  double bytes = 0, accessed = sizes_evaluate(sizes, launch->kernel->work.bytes);
  for (size_t i = 0; i < launch->kernel->record->buffer_count; i++)
    bytes += (double)(launch->buffers[i]->high - launch->buffers[i]->low);
  return accessed < 0 ? bytes : fmin(bytes, accessed);
}

static tk_status time_launch(void *user, tk_device *device, const tk_launch *launch) {
  const stopwatch *watch = user;
  kernel_times *t = watch->times;
  TRY(make_room(t, launch->kernel->index));
  double start = bench_clock();
  TRY(device->driver->launch(device, launch));
  if (device->driver->submit) TRY(device->driver->submit(device));
  TRY(tk_device_wait(device));
  kernel_time *k = &t->kernels[launch->kernel->index];
  k->samples[t->calls] += bench_clock() - start;
  if (t->calls > 0) return TK_OK;
  k->kernel = launch->kernel;
  k->launches++;
  k->bytes += bytes_moved(launch, watch->sizes);
  k->flops += sizes_evaluate(watch->sizes, launch->kernel->work.flops);
  return TK_OK;
}

static tk_status run_calls(const call *c, kernel_times *t) {
  double start = bench_clock();
  for (; t->calls < TIMES_MAX_CALLS; t->calls++) {
    if (t->calls >= MIN_CALLS && bench_clock() - start > budget_seconds) break;
    TRY(call_reset(c));
    TRY(call_run(c, 1));
  }
  return TK_OK;
}

static int slowest_first(const void *a, const void *b) {
  double x = ((const kernel_time *)a)->seconds, y = ((const kernel_time *)b)->seconds;
  return (x < y) - (x > y);
}

tk_status times_measure(const call *c, kernel_times *t) {
  stopwatch watch = {t, &c->arguments->sizes};
  c->device->launcher = (tk_launcher){time_launch, &watch};
  tk_status status = run_calls(c, t);
  c->device->launcher = (tk_launcher){0};
  TRY(status);
  size_t count = 0;
  for (size_t i = 0; i < t->count; i++) {
    kernel_time *k = &t->kernels[i];
    if (!k->launches) continue;
    k->seconds = bench_median(k->samples, t->calls);
    t->seconds += k->seconds;
    t->kernels[count++] = *k;
  }
  t->count = count;
  if (count) qsort(t->kernels, count, sizeof *t->kernels, slowest_first);
  return TK_OK;
}

void times_free(kernel_times *t) { free(t->kernels); }

// --- Printing ------------------------------------------------------------------------------------

static double rate(double amount, const kernel_time *k) { return amount / k->seconds * 1e-9; }

static void print_kernel(FILE *stream, const kernel_time *k, const kernel_times *t) {
  fprintf(stream, "%6.1f%% %10.4f %6" PRId64, 100 * k->seconds / t->seconds, 1e3 * k->seconds,
          k->launches);
  if (k->flops > 0)
    fprintf(stream, " %8.1f", rate(k->flops, k));
  else
    fprintf(stream, " %8s", "-");
  const char *lines = k->kernel->work.lines;
  fprintf(stream, " %7.1f  %-*s %s\n", rate(k->bytes, k), KERNEL_COLUMN, k->kernel->name,
          lines[0] ? lines : "-");
}

void times_print(FILE *stream, const program *p, const kernel_times *t) {
  fprintf(stream, "profile: %s on %s: ", tk_function_signature(p->function)->name, p->device_name);
  if (!t->count) {
    fputs("no kernel ran\n", stream);
    return;
  }
  int64_t launches = 0;
  bool has_lines = false;
  for (size_t i = 0; i < t->count; i++) {
    launches += t->kernels[i].launches;
    has_lines |= t->kernels[i].kernel->work.lines[0] != '\0';
  }
  bench_print_seconds(stream, t->seconds);
  fprintf(stream, " in %" PRId64 " launch%s of %zu kernel%s (medians of %d calls)\n", launches,
          launches == 1 ? "" : "es", t->count, t->count == 1 ? "" : "s", t->calls);
  fprintf(stream, "%7s %10s %6s %8s %7s  %-*s %s\n", "share", "ms", "calls", "GFLOP/s", "GB/s",
          KERNEL_COLUMN, "kernel", "lines");
  for (size_t i = 0; i < t->count; i++) print_kernel(stream, &t->kernels[i], t);
  if (!has_lines && input_is_module(&p->file))
    fputs("profile: for source lines and GFLOP/s, compile with tk-translate -g\n", stream);
}

static void put_kernel(FILE *stream, const kernel_time *k, const kernel_times *t) {
  json_put_text(stream, "{", "name", k->kernel->name);
  fputs(", \"lines\": [", stream);
  // The module's text is not trusted to be JSON.
  char *end = NULL;
  for (const char *at = k->kernel->work.lines; *at; at = end + (*end != '\0')) {
    const char *comma = end ? ", " : "";
    fprintf(stream, "%s%lld", comma, strtoll(at, &end, 10));
  }
  fprintf(stream, "], \"launches\": %" PRId64 ", \"seconds\": %.6g, \"share\": %.6g", k->launches,
          k->seconds, k->seconds / t->seconds);
  if (k->flops >= 0)
    fprintf(stream, ", \"flops\": %.15g, \"gflops\": %.6g", k->flops, rate(k->flops, k));
  else
    fputs(", \"flops\": null, \"gflops\": null", stream);
  fprintf(stream, ", \"bytes\": %.15g, \"gbps\": %.6g}", k->bytes, rate(k->bytes, k));
}

void times_print_json(FILE *stream, const program *p, const kernel_times *t) {
  json_put_text(stream, "{", "function", tk_function_signature(p->function)->name);
  json_put_text(stream, ", ", "target", p->target);
  json_put_text(stream, ", ", "device", p->device_name);
  fprintf(stream, ", \"samples\": %d, \"seconds\": %.6g, \"kernels\": [", t->calls, t->seconds);
  for (size_t i = 0; i < t->count; i++) {
    if (i) fputs(", ", stream);
    put_kernel(stream, &t->kernels[i], t);
  }
  fputs("]}\n", stream);
}
