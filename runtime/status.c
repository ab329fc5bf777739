// Failures: a code, and a message that gathers context on its way up.
#include "runtime/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct tk_failure {
  tk_code code;
  char *message;
};

// Reporting that memory ran out must not need memory. Nothing ever changes this one.
static struct tk_failure no_memory = {TK_OUT_OF_MEMORY, "out of memory"};

struct tk_failure tk_supplied_code;

tk_status tk_out_of_memory(void) { return &no_memory; }

static tk_status create(tk_code code, const char *format, va_list values) {
  tk_status status = malloc(sizeof *status);
  if (!status || vasprintf(&status->message, format, values) < 0) {
    free(status);
    return &no_memory;
  }
  status->code = code;
  return status;
}

// Short of memory, the message stays as it was.
static void extend(tk_status status, bool in_front, const char *format, va_list values) {
  char *addition, *joined;
  if (status == &no_memory || vasprintf(&addition, format, values) < 0) return;
  int length = in_front ? asprintf(&joined, "%s: %s", addition, status->message)
                        : asprintf(&joined, "%s%s", status->message, addition);
  free(addition);
  if (length < 0) return;
  free(status->message);
  status->message = joined;
}

tk_status tk_status_create(tk_code code, const char *format, ...) {
  va_list values;
  va_start(values, format);
  tk_status status = create(code, format, values);
  va_end(values);
  return status;
}

tk_status tk_fail(tk_code code, const char *format, ...) {
  va_list values;
  va_start(values, format);
  tk_status status = create(code, format, values);
  va_end(values);
  return status;
}

tk_status tk_annotate(tk_status status, const char *format, ...) {
  if (!status) return TK_OK;
  va_list values;
  va_start(values, format);
  extend(status, true, format, values);
  va_end(values);
  return status;
}

tk_status tk_append(tk_status status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  extend(status, false, format, values);
  va_end(values);
  return status;
}

tk_code tk_status_code(tk_status status) { return status ? status->code : TK_SUCCESS; }

const char *tk_status_message(tk_status status) { return status ? status->message : ""; }

void tk_status_free(tk_status status) {
  if (!status || status == &no_memory) return;
  free(status->message);
  free(status);
}
