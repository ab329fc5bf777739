#include "tools/tk-run/arrays/show.h"

#include "tools/tk-run/running/program.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

// --- --devices -----------------------------------------------------------------------------------

static void show_unavailable(const char *name, TK_TAKE tk_status reason) {
  printf("%-10s unavailable: %s\n", name, tk_status_message(reason));
  tk_status_free(reason);
}

static void show_device(const char *driver, size_t number) {
  char name[64];
  if (number == 0)
    snprintf(name, sizeof name, "%s", driver);
  else
    snprintf(name, sizeof name, "%s:%zu", driver, number);
  tk_device *device = NULL;
  tk_status status = tk_device_open(name, &device);
  if (status)
    show_unavailable(name, status);
  else
    printf("%-10s %s\n", name, tk_device_description(device));
}

void show_devices(void) {
  for (size_t i = 0; tk_driver_name(i); i++) {
    const char *driver = tk_driver_name(i);
    size_t count = 0;
    tk_status status = tk_driver_device_count(driver, &count);
    if (!status && count == 0) status = REFUSE("the driver finds no device");
    if (status)
      show_unavailable(driver, status);
    else
      for (size_t number = 0; number < count; number++) show_device(driver, number);
  }
}

// --- --list --------------------------------------------------------------------------------------

static void show_shape(const tk_parameter *p) {
  static const char *const access[] = {"unused", "read", "written", "read and written"};
  putchar('[');
  for (int d = 0; d < p->rank; d++) {
    if (d > 0) fputs(", ", stdout);
    if (p->dimensions[d].extent == TK_EXTENT_DYNAMIC)
      fputs(p->dimensions[d].text, stdout);
    else
      printf("%" PRId64, p->dimensions[d].extent);
  }
  printf("], %s", access[p->access & (TK_ACCESS_READ | TK_ACCESS_WRITE)]);
}

static void show_function(const tk_function *function) {
  const tk_signature *signature = tk_function_signature(function);
  printf("function %s\n", signature->name);
  for (size_t i = 0; i < signature->parameter_count; i++) {
    const tk_parameter *p = &signature->parameters[i];
    char name[PARAMETER_NAME_SIZE], type[TK_TYPE_NAME_SIZE];
    printf("  %zu %s: %s", i, parameter_name(signature, i, name), tk_type_name(p->type, type));
    if (p->is_tensor) show_shape(p);
    putchar('\n');
  }
  for (size_t i = 0; i < signature->size_count; i++)
    printf("%s%s", i ? ", " : "  sizes: ", signature->size_names[i]);
  if (signature->size_count > 0) putchar('\n');
}

tk_status show_module(const tk_module *module, const char *only) {
  static const char *const forms[] = {[TK_IMAGE_READY] = "",
                                      [TK_IMAGE_HOST_HALF] = " (host half)",
                                      [TK_IMAGE_DEFERRED] = " (deferred)"};
  const tk_function *chosen = NULL;
  if (only) TRY(tk_module_find(module, only, &chosen));
  for (size_t i = 0; tk_module_target(module, i); i++)
    printf("target %s%s\n", tk_module_target(module, i), forms[tk_module_form(module, i)]);
  for (size_t i = 0; tk_module_function(module, i); i++)
    if (!chosen || chosen == tk_module_function(module, i))
      show_function(tk_module_function(module, i));
  return TK_OK;
}

// --- --source ------------------------------------------------------------------------------------

// All that it adds is comments, so the source of one target is a file that --import takes.
tk_status show_source(const tk_module *module, const char *only) {
  size_t count = 0, length;
  for (size_t i = 0; tk_module_target(module, i); i++)
    count += target_is(tk_module_target(module, i), only);
  for (size_t i = 0; tk_module_target(module, i); i++) {
    const char *target = tk_module_target(module, i), *text;
    if (!target_is(target, only)) continue;
    if (count > 1) printf("// --- %s ---\n", target);
    tk_status absent = tk_module_source(module, i, &text, &length);
    if (absent) printf("// %s\n", tk_status_message(absent));
    tk_status_free(absent);
    fwrite(text, 1, length, stdout);
  }
  return TK_OK;
}

// --- Results -------------------------------------------------------------------------------------

static void show_statistics(const array *a) {
  size_t least = 0, greatest = 0, numbers = 0;
  double sum = 0;
  for (size_t i = 0; i < a->count; i++) {
    double value = array_real(a, i);
    if (isnan(value)) continue;
    if (numbers == 0 || value < array_real(a, least)) least = i;
    if (numbers == 0 || value > array_real(a, greatest)) greatest = i;
    sum += value;
    numbers++;
  }
  char low[ARRAY_TEXT_SIZE], high[ARRAY_TEXT_SIZE];
  fputs("  ", stdout);
  if (numbers > 0)
    printf("min %s, max %s, mean %g", array_element_text(a, least, low),
           array_element_text(a, greatest, high), isnan(sum) ? NAN : sum / (double)numbers);
  if (numbers < a->count) printf("%s%zu NaN", numbers ? ", " : "", a->count - numbers);
  putchar('\n');
}

static void show_array(const char *name, const array *a) {
  enum { SHOWN = 8 };
  char text[ARRAY_TEXT_SIZE];
  printf("%s: %s = [", name, array_type_text(a, text));
  for (size_t i = 0; i < a->count && i < SHOWN; i++)
    printf("%s%s", i ? ", " : "", array_element_text(a, i, text));
  puts(a->count > SHOWN ? ", ...]" : "]");
  if (a->count > SHOWN) show_statistics(a);
}

tk_status show_results(call *c) {
  bool shown = false;
  for (size_t i = 0; i < c->arguments->count; i++) {
    if (!argument_is_written(&c->arguments->items[i])) continue;
    TRY(call_fetch(c, i));
    show_array(c->arguments->items[i].name, &c->tensors[i].result);
    shown = true;
  }
  if (!shown) printf("%s writes no argument\n", tk_function_signature(c->function)->name);
  return TK_OK;
}
