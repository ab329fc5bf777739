#include "tools/tk-run/running/arguments.h"

#include "tools/tk-run/arrays/fill.h"
#include "tools/tk-run/arrays/literal.h"
#include "tools/tk-run/arrays/npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *parameter_name(const tk_signature *signature, size_t index,
                           char default_name[PARAMETER_NAME_SIZE]) {
  if (signature->parameters[index].name[0]) return signature->parameters[index].name;
  snprintf(default_name, PARAMETER_NAME_SIZE, "arg%u", (unsigned)index);
  return default_name;
}

bool argument_has_rank(const argument *a) {
  const tk_parameter *p = a->parameter;
  return a->is_tensor && p->is_tensor && a->tensor.rank == p->rank + (p->type.lanes > 1);
}

tk_status argument_annotate(tk_status status, const argument_list *list, size_t index) {
  const argument *a = &list->items[index];
  return tk_annotate(status, "argument %zu (%s = %s)", index, a->name, a->text);
}

// A call checks the count before it looks at any argument, and its refusal lists the parameters.
static tk_status wrong_count(const tk_function *function, size_t count) {
  return tk_call(function, &(tk_arg){0}, count);
}

// --- Arguments that are given --------------------------------------------------------------------

static tk_status take_nibbles(array *a, DLDataType type) {
  array bytes = *a;
  a->type = type;
  for (size_t i = 0; i < a->count; i++) {
    double value = array_real(&bytes, i);
    char text[ARRAY_TEXT_SIZE];
    if (value > TK_NIBBLE_MASK || value < (type.code == kDLInt ? -8 : 0))
      return REFUSE("element %s is %g, which has more than 4 bits; a file holds one in each byte",
                    array_index_text(a, i, text), value);
    array_set_bits(a, i, array_bits(a, i));
  }
  return TK_OK;
}

// The types that NumPy lacks travel as their bits, in unsigned integers.
static tk_status take_bits(array *a, DLDataType type) {
  type.lanes = 1;
  if (type_is_nibble(type) && a->type.code <= kDLUInt && a->type.bits == 8)
    return take_nibbles(a, type);
  if (type_is_float(type) && type.code != kDLFloat && a->type.code == kDLUInt &&
      a->type.bits == type.bits)
    a->type = type;
  return TK_OK;
}

static tk_status read_tensor(argument *a) {
  FILE *file = fopen(a->text, "rbe");
  if (!file) return REFUSE("cannot read it: %s", strerror(errno));
  tk_status status = npy_read(file, &a->tensor);
  fclose(file);
  return status ? status : take_bits(&a->tensor, a->parameter->type);
}

static tk_status read_given(argument_list *list, size_t index) {
  argument *a = &list->items[index];
  double number;
  if (!a->parameter->is_tensor) {
    TRY(parse_scalar(a->text, a->parameter->type, &a->scalar));
    if (a->scalar.kind != TK_ARG_INT) return TK_OK;
    return sizes_learn_scalar(&list->sizes, index, a->scalar.as.integer);
  }
  if (parse_real(a->text, &number) && access(a->text, F_OK) != 0)
    return REFUSE("expected a tensor, but got a number; pass a .npy file, or _");
  a->is_tensor = true;
  TRY(read_tensor(a));
  return argument_has_rank(a) ? sizes_learn_shape(&list->sizes, index, &a->tensor) : TK_OK;
}

static void solve_sizes(argument_list *list) {
  for (bool found = true; found;) {
    found = false;
    for (size_t i = 0; i < list->count; i++)
      if (argument_has_rank(&list->items[i]))
        found |= sizes_solve(&list->sizes, i, &list->items[i].tensor);
  }
}

// --- Arguments that are made ---------------------------------------------------------------------

static const char *range_text(const argument *a) { return a->text[1] == ':' ? a->text + 2 : NULL; }

static tk_status make_scalar_in_range(argument_list *list, size_t index) {
  argument *a = &list->items[index];
  value_range range = {0};
  TRY(range_parse(range_text(a), a->parameter->type, &list->sizes, &range));
  a->scalar = random_scalar(a->parameter->type, range, index);
  if (a->scalar.kind != TK_ARG_INT) return TK_OK;
  return sizes_learn_scalar(&list->sizes, index, a->scalar.as.integer);
}

// 1 is safe as a count, a divisor or a shift, and 0.5 changes what it is added to or multiplies.
static tk_status make_scalar(argument_list *list, size_t index) {
  argument *a = &list->items[index];
  if (type_is_float(a->parameter->type)) {
    a->scalar = tk_arg_float(0.5);
    return TK_OK;
  }
  int size = sizes_of_scalar(&list->sizes, index);
  a->scalar = tk_arg_int(size >= 0 && list->sizes.origins[size] ? list->sizes.values[size] : 1);
  return sizes_learn_scalar(&list->sizes, index, a->scalar.as.integer);
}

static tk_status shape_tensor(const size_table *sizes, size_t index, bool doomed, array *tensor) {
  const tk_parameter *p = &sizes->signature->parameters[index];
  *tensor = (array){.type = {p->type.code, p->type.bits, 1}, .rank = p->rank};
  for (int d = 0; d < p->rank; d++) {
    int64_t extent = p->dimensions[d].extent;
    if (extent == TK_EXTENT_DYNAMIC)
      extent = tk_function_extent(sizes->function, index, d, sizes->values);
    if (extent < 0 && !doomed)
      return REFUSE("its extent %s would be negative, or overflow", p->dimensions[d].text);
    tensor->shape[d] = extent < 0 ? 0 : extent;
  }
  if (p->type.lanes > 1) tensor->shape[tensor->rank++] = p->type.lanes;
  return TK_OK;
}

static tk_status make_tensor(argument_list *list, size_t index, bool doomed) {
  argument *a = &list->items[index];
  a->is_tensor = true;
  TRY(shape_tensor(&list->sizes, index, doomed, &a->tensor));
  value_range range = range_default(a->tensor.type);
  if (range_text(a) && !doomed)
    TRY(range_parse(range_text(a), a->tensor.type, &list->sizes, &range));
  TRY(array_allocate(&a->tensor));
  if (a->parameter->access == TK_ACCESS_WRITE && !range_text(a))
    fill_poison(&a->tensor);
  else
    fill_random(&a->tensor, range, index);
  return TK_OK;
}

// A file of the wrong rank fixes no sizes. That is the mistake to report, and the call will.
static bool call_is_doomed(const argument_list *list) {
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i].is_tensor && !argument_has_rank(&list->items[i])) return true;
  return false;
}

static tk_status require_sizes(const argument_list *list) {
  bool needed[MAX_SIZES] = {0};
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i].is_made) sizes_mark_needed(&list->sizes, i, needed);
  return sizes_require(&list->sizes, needed);
}

static tk_status make_the_rest(argument_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    const argument *a = &list->items[i];
    if (a->is_made && !a->parameter->is_tensor && range_text(a))
      TRY(argument_annotate(make_scalar_in_range(list, i), list, i));
  }
  solve_sizes(list);
  bool doomed = call_is_doomed(list);
  if (!doomed) TRY(require_sizes(list));
  for (size_t i = 0; i < list->count; i++) {
    const argument *a = &list->items[i];
    if (a->is_made && a->parameter->is_tensor)
      TRY(argument_annotate(make_tensor(list, i, doomed), list, i));
    else if (a->is_made && !range_text(a))
      TRY(argument_annotate(make_scalar(list, i), list, i));
  }
  return TK_OK;
}

// --- Arguments that are others -------------------------------------------------------------------

static tk_status make_twin(argument_list *list, size_t index) {
  argument *a = &list->items[index];
  int64_t number;
  if (!parse_integer(a->text + 1, &number) || number < 0 || (size_t)number >= index ||
      !list->items[number].is_tensor || !a->parameter->is_tensor)
    return REFUSE("=N stands for a tensor, and needs the number of an earlier one");
  const array *original = &list->items[number].tensor;
  a->is_tensor = true;
  a->original = (size_t)number;
  TRY(array_allocate_like(&a->tensor, original));
  memcpy(a->tensor.data, original->data, array_bytes(original));
  return TK_OK;
}

tk_status arguments_make(const run_options *o, const tk_function *function, argument_list *list) {
  const tk_signature *signature = tk_function_signature(function);
  if (o->argument_count > 0 && o->argument_count != signature->parameter_count)
    return wrong_count(function, o->argument_count);
  TRY(sizes_init(&list->sizes, function, &o->sizes));

  list->items = calloc(signature->parameter_count + 1, sizeof *list->items);
  if (!list->items) return out_of_memory(signature->parameter_count * sizeof *list->items);
  list->count = signature->parameter_count;
  for (size_t i = 0; i < list->count; i++) {
    argument *a = &list->items[i];
    a->parameter = &signature->parameters[i];
    a->name = parameter_name(signature, i, a->default_name);
    a->text = o->argument_count ? o->arguments[i] : "_";
    a->is_made = strcmp(a->text, "_") == 0 || strncmp(a->text, "_:", 2) == 0;
    a->is_twin = a->text[0] == '=' && access(a->text, F_OK) != 0;
    if (!a->is_made && !a->is_twin) TRY(argument_annotate(read_given(list, i), list, i));
  }
  TRY(make_the_rest(list));
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i].is_twin) TRY(argument_annotate(make_twin(list, i), list, i));
  return TK_OK;
}

void arguments_free(argument_list *list) {
  for (size_t i = 0; i < list->count; i++) array_free(&list->items[i].tensor);
  free(list->items);
}
