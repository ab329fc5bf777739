// Checks a call in three passes: each argument alone, the sizes that they share, then their memory.
#include "runtime/call/arguments.h"

#include "runtime/call/managed.h"
#include "runtime/call/overlap.h"
#include "runtime/device/device.h"
#include "runtime/device/tensor.h"
#include "runtime/types.h"
#include <inttypes.h>

tk_status tk_blame_argument(tk_status status, const tk_function *function, size_t index) {
  const char *name = function->signature.parameters[index].name;
  return *name ? tk_annotate(status, "argument %zu (%s)", index, name)
               : tk_annotate(status, "argument %zu", index);
}

tk_status tk_append_argument(tk_status status, const tk_function *function, size_t index) {
  const char *name = function->signature.parameters[index].name;
  return *name ? tk_append(status, "argument %zu (%s)", index, name)
               : tk_append(status, "argument %zu", index);
}

// Writes "A: f32[M, 4]" or "alpha: f32".
static tk_status append_parameter(TK_TAKE tk_status status, const tk_parameter *parameter) {
  char type[TK_TYPE_NAME_SIZE];
  status = tk_append(status, "%s%s%s%s", parameter->name, *parameter->name ? ": " : "",
                     tk_type_name(parameter->type, type), parameter->is_tensor ? "[" : "");
  for (int32_t d = 0; d < parameter->rank; d++) {
    const tk_dimension *dimension = &parameter->dimensions[d];
    const char *comma = d ? ", " : "";
    status = dimension->extent == TK_EXTENT_DYNAMIC
                 ? tk_append(status, "%s%s", comma, dimension->text)
                 : tk_append(status, "%s%" PRId64, comma, dimension->extent);
  }
  return parameter->is_tensor ? tk_append(status, "]") : status;
}

tk_status tk_wrong_count(const tk_function *function, size_t count) {
  enum { MOST_LISTED = 64 };
  size_t expected = function->signature.parameter_count;
  tk_status status = tk_invalid("expected %zu argument%s (", expected, expected == 1 ? "" : "s");
  for (size_t p = 0; p < expected && p < MOST_LISTED; p++)
    status =
        append_parameter(p ? tk_append(status, ", ") : status, &function->signature.parameters[p]);
  status = tk_append(status, "%s), but got %zu", expected > MOST_LISTED ? ", ..." : "", count);
  if (count > expected) return status;
  return tk_append_argument(tk_append(status, "; the first one missing is "), function, count);
}

// --- Each argument alone -------------------------------------------------------------------------

TK_FAILS static tk_status wrong_kind(const tk_parameter *parameter, const tk_arg *arg) {
  char type[TK_TYPE_NAME_SIZE];
  const char *got = "an argument of unknown kind";
  if (arg->kind == TK_ARG_TENSOR) got = arg->as.tensor ? "a tensor" : "a NULL pointer";
  if (arg->kind == TK_ARG_INT) got = "an integer";
  if (arg->kind == TK_ARG_FLOAT) got = "a float";
  return tk_invalid("expected a %s of %s, but got %s", parameter->is_tensor ? "tensor" : "scalar",
                    tk_type_name(parameter->type, type), got);
}

TK_FAILS static tk_status wrong_type(DLDataType expected, DLDataType got) {
  char names[2][TK_TYPE_NAME_SIZE];
  return tk_invalid("expected elements of %s, but got %s", tk_type_name(expected, names[0]),
                    tk_type_name(got, names[1]));
}

static tk_status check_tensor(const tk_parameter *parameter, const DLTensor *tensor) {
  DLDataType type = parameter->type;
  DLDataType given = tensor->dtype;
  if (given.code == kDLComplex && given.lanes == 1)  // a pair of floats
    given = (DLDataType){kDLFloat, given.bits / 2, 2};
  bool lanes_trail = given.lanes != type.lanes && !tk_comes_in_pairs(parameter, tensor);
  if (!tk_same_scalar(given, type) || (lanes_trail && given.lanes != 1))
    return wrong_type(type, tensor->dtype);
  int32_t rank = parameter->rank + lanes_trail;
  if (tensor->ndim != rank)
    return tk_invalid("expected rank %d%s, but got %d", rank,
                      lanes_trail ? ", with the lanes last" : "", tensor->ndim);
  if (rank > 0 && !tensor->shape) return tk_invalid("the shape is NULL");
  for (int32_t d = 0; d < rank; d++)
    if (tensor->shape[d] < 0)
      return tk_invalid("extent %d is negative: %" PRId64, d, tensor->shape[d]);
  if (lanes_trail && tensor->shape[parameter->rank] != type.lanes)
    return tk_invalid("expected extent %d to be the %u lanes of an element, but got %" PRId64,
                      parameter->rank, type.lanes, tensor->shape[parameter->rank]);
  return TK_OK;
}

static tk_status check_alone(const tk_parameter *parameter, const tk_arg *arg, int64_t *scalar) {
  if (parameter->is_tensor && arg->kind == TK_ARG_TENSOR && arg->as.tensor)
    return check_tensor(parameter, arg->as.tensor);
  if (!parameter->is_tensor && (arg->kind == TK_ARG_INT || arg->kind == TK_ARG_FLOAT))
    return tk_scalar_convert(arg, parameter->type, scalar);
  return wrong_kind(parameter, arg);
}

// --- Sizes ---------------------------------------------------------------------------------------

// Writes "n = 1027, as in argument 0 (A)".
static tk_status append_size(TK_TAKE tk_status status, const tk_function *function, int64_t size,
                             const int64_t *sizes) {
  status = tk_append(status, "%s = %" PRId64 ", as in ", function->signature.size_names[size],
                     sizes[size]);
  return tk_append_argument(status, function, function->origins[size].parameter);
}

static tk_status append_sizes_of(TK_TAKE tk_status status, const tk_function *function,
                                 tk_expression expression, const int64_t *sizes) {
  bool listed[TK_MAX_SIZES] = {false};
  const char *joint = ", where ";
  for (size_t n = 0; n < expression.count; n++) {
    tk_term term = expression.terms[n];
    if (term.kind != TK_TERM_SIZE || listed[term.value]) continue;
    status = append_size(tk_append(status, "%s", joint), function, term.value, sizes);
    listed[term.value] = true;
    joint = ", and ";
  }
  return status;
}

TK_FAILS static tk_status wrong_extent(const tk_function *function, size_t index, int32_t d,
                                       int64_t got, const int64_t *sizes) {
  const tk_dimension *dimension = &function->signature.parameters[index].dimensions[d];
  tk_expression expression = function->rules[index].extents[d];
  tk_status status = tk_invalid("expected extent %d to be ", d);
  int64_t value;
  if (dimension->extent != TK_EXTENT_DYNAMIC && dimension->extent != got) {
    status = tk_append(status, "%" PRId64, dimension->extent);
  } else if (dimension->size >= 0) {
    status = append_size(status, function, dimension->size, sizes);
  } else {
    status = tk_expression_value(expression, sizes, &value)
                 ? tk_append(status, "%s = %" PRId64, dimension->text, value)
                 : tk_append(status, "%s, which overflows", dimension->text);
    status = append_sizes_of(status, function, expression, sizes);
  }
  return tk_append(status, ", but got %" PRId64, got);
}

static bool extent_fits(const tk_dimension *dimension, const tk_expression *expression, int64_t got,
                        const int64_t *sizes) {
  int64_t value;
  if (dimension->extent != TK_EXTENT_DYNAMIC && dimension->extent != got) return false;
  if (dimension->size >= 0) return sizes[dimension->size] == got;
  return !expression->count || (tk_expression_value(*expression, sizes, &value) && value == got);
}

static tk_status check_sizes_of(const tk_arguments *checked, const tk_arg *args, size_t index,
                                const int64_t *sizes) {
  const tk_function *function = checked->function;
  const tk_parameter *parameter = &function->signature.parameters[index];
  if (parameter->size >= 0 && checked->values[index].scalar != sizes[parameter->size])
    return tk_append(append_size(tk_invalid("expected "), function, parameter->size, sizes),
                     ", but got %" PRId64, args[index].as.integer);
  for (int32_t d = 0; d < parameter->rank; d++) {
    int64_t got = tk_given_extent(parameter, args[index].as.tensor, d);
    if (!extent_fits(&parameter->dimensions[d], &function->rules[index].extents[d], got, sizes))
      return wrong_extent(function, index, d, got, sizes);
  }
  return TK_OK;
}

static tk_status check_sizes(const tk_arguments *checked, const tk_arg *args) {
  const tk_function *function = checked->function;
  int64_t *sizes = checked->sizes;
  for (size_t s = 0; s < function->signature.size_count; s++) {
    tk_size_origin origin = function->origins[s];
    sizes[s] = origin.dimension < 0
                   ? checked->values[origin.parameter].scalar
                   : tk_given_extent(&function->signature.parameters[origin.parameter],
                                     args[origin.parameter].as.tensor, origin.dimension);
  }
  for (size_t p = 0; p < function->signature.parameter_count; p++) {
    tk_status status = check_sizes_of(checked, args, p, sizes);
    if (status) return tk_blame_argument(status, function, p);
  }
  return TK_OK;
}

// --- Memory --------------------------------------------------------------------------------------

TK_FAILS static tk_status wrong_device(const tk_arguments *checked, DLDevice got) {
  char name[TK_DEVICE_NAME_SIZE];
  tk_status status =
      tk_invalid("expected a tensor on %s, like ", tk_device_name(checked->device->id, name));
  status = tk_append_argument(status, checked->function, checked->device_giver);
  return tk_append(status, ", but got one on %s", tk_device_name(got, name));
}

static tk_status check_memory_of(tk_arguments *checked, const DLTensor *tensor, size_t index) {
  tk_device *device = checked->device;
  const tk_driver *driver = device->driver;
  tk_view *view = &checked->values[index].view;
  if (tk_is_managed(tensor) && device->id.device_type == kDLCUDA)
    checked->has_managed = true;
  else if (!tk_same_device(tk_device_of(tensor), device->id))
    return wrong_device(checked, tk_device_of(tensor));
  const tk_parameter *parameter = &checked->function->signature.parameters[index];
  if (checked->is_absent && checked->is_absent[index]) {
    tk_describe_absent(parameter, tensor, view);
    return TK_OK;
  }
  tk_status status = tk_check_view(parameter, tensor, driver, view);
  if (tk_misalignment(parameter, tk_buffer_position(driver, &view->buffer)))
    checked->has_misaligned = true;
  if (!status && parameter->access & TK_ACCESS_WRITE) status = tk_check_writable(tensor);
  if (status || !driver->check_buffer || view->buffer.high == 0) return status;
  return driver->check_buffer(device, &view->buffer);
}

static tk_status check_memory(tk_arguments *checked, const tk_arg *args) {
  const tk_function *function = checked->function;
  size_t first = checked->device_giver = function->first_tensor,
         count = function->signature.parameter_count;
  DLDevice id = function->module->default_device;
  if (TK_HAS_GPUS && first < count) checked->device_giver = tk_deciding_tensor(args, count, first);
  if (first < count) id = tk_device_of(args[checked->device_giver].as.tensor);
  tk_status status = tk_device_find(id, &checked->device);
  if (status) return status;
  for (size_t p = first; p < count; p++) {
    if (!function->signature.parameters[p].is_tensor) continue;
    status = check_memory_of(checked, args[p].as.tensor, p);
    if (status) return tk_blame_argument(status, checked->function, p);
  }
  return tk_check_overlap(checked);
}

tk_status tk_check_one(tk_arguments *checked, const tk_arg *arg, size_t index) {
  const tk_parameter *parameter = &checked->function->signature.parameters[index];
  tk_status status = check_alone(parameter, arg, &checked->values[index].scalar);
  if (status || !parameter->is_tensor) return status;
  const DLTensor *tensor = arg->as.tensor;
  for (int32_t d = 0; d < parameter->rank; d++) {
    int64_t extent = parameter->dimensions[d].extent, got = tk_given_extent(parameter, tensor, d);
    if (extent != TK_EXTENT_DYNAMIC && extent != got)
      return tk_invalid("expected extent %d to be %" PRId64 ", but got %" PRId64, d, extent, got);
  }
  if (!checked->device) {
    checked->device_giver = index;
    status = tk_device_find(tk_device_of(tensor), &checked->device);
  }
  return status ? status : check_memory_of(checked, tensor, index);
}

tk_status tk_check_fully(tk_arguments *checked, const tk_arg *args, size_t count) {
  const tk_function *function = checked->function;
  if (count != function->signature.parameter_count) return tk_wrong_count(function, count);
  for (size_t p = 0; p < function->signature.parameter_count; p++) {
    tk_status status =
        check_alone(&function->signature.parameters[p], &args[p], &checked->values[p].scalar);
    if (status) return tk_blame_argument(status, function, p);
  }
  tk_status status = check_sizes(checked, args);
  return status ? status : check_memory(checked, args);
}
