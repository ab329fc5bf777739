#include "tools/tk-run/arrays/save.h"

#include "tools/common/output.h"
#include "tools/tk-run/arrays/npy.h"

#include <stdlib.h>
#include <string.h>

static bool is_spelled(const char *word, const char *text, size_t length) {
  return strlen(word) == length && memcmp(word, text, length) == 0;
}

static tk_status find_tensor(const tk_signature *signature, const char *text, size_t length,
                             size_t *index) {
  for (size_t i = 0; i < signature->parameter_count; i++) {
    char number[PARAMETER_NAME_SIZE], default_name[PARAMETER_NAME_SIZE];
    snprintf(number, sizeof number, "%u", (unsigned)i);
    const char *name = parameter_name(signature, i, default_name);
    if (!is_spelled(number, text, length) && !is_spelled(name, text, length)) continue;
    *index = i;
    return signature->parameters[i].is_tensor ? TK_OK : REFUSE("%s is a scalar", name);
  }
  return REFUSE("%s has no argument '%.*s'; it has %zu, counted from 0", signature->name,
                (int)length, text, signature->parameter_count);
}

static tk_status plan_one(const char *text, const run_options *o, const tk_signature *signature,
                          save_list *saves) {
  const char *equals = strchr(text, '=');
  if (!equals || equals[1] == '\0') return REFUSE("expected N=FILE, as in 2=out.npy");
  const char *path = equals + 1;
  TRY(find_tensor(signature, text, (size_t)(equals - text), &saves->items[saves->count].argument));
  TRY(output_check(path, o->operands.items, o->operands.count));
  TRY(output_check(path, o->imports.items, o->imports.count));
  for (size_t i = 0; i < saves->count; i++)
    if (outputs_collide(saves->items[i].path, path))
      return REFUSE("another --save writes the same file");
  if (output_is_terminal(path)) return REFUSE("a .npy file is binary, and that is a terminal");
  if (output_is_stdout(path)) {
    if (o->json) return REFUSE("--json needs standard output for itself");
    saves->uses_stdout = true;
  }
  saves->items[saves->count++].path = path;
  return TK_OK;
}

tk_status saves_plan(const run_options *o, const tk_signature *signature, save_list *saves) {
  for (size_t i = 0; i < o->saves.count; i++) {
    const char *text = o->saves.items[i];
    TRY(tk_annotate(plan_one(text, o, signature, saves), "--save %s", text));
  }
  return TK_OK;
}

tk_status saves_fetch(const save_list *saves, call *c) {
  for (size_t i = 0; i < saves->count; i++) TRY(call_fetch(c, saves->items[i].argument));
  return TK_OK;
}

tk_status saves_write(const save_list *saves, const call *c) {
  char (*headers)[NPY_HEADER_SIZE] = calloc(saves->count + 1, sizeof *headers);
  output *outputs = calloc(saves->count + 1, sizeof *outputs);
  for (size_t i = 0; headers && outputs && i < saves->count; i++) {
    const array *result = &c->tensors[saves->items[i].argument].result;
    outputs[i] = (output){.path = saves->items[i].path,
                          .header = headers[i],
                          .header_size = npy_header(result, headers[i]),
                          .data = result->data,
                          .data_size = array_bytes(result)};
  }
  tk_status status = headers && outputs ? outputs_write(outputs, saves->count)
                                        : out_of_memory(saves->count * sizeof *headers);
  free(headers);
  free(outputs);
  return status;
}
