// tk_bind. The setup reads the caller's tensors where they are. Only those that later calls read
// are then copied, so a weight that has been packed is not held twice.
#include "runtime/call/bound.h"

#include "runtime/call/copies.h"
#include "runtime/call/interpreter.h"
#include "runtime/call/managed.h"
#include <stdlib.h>
#include <string.h>

typedef struct tk_bound_tensor {
  DLTensor tensor;
  int64_t shape[TK_MAX_RANK + 1], strides[TK_MAX_RANK + 1];  // the lanes may be one more
  tk_temporary *copy;
} tk_bound_tensor;

static size_t count_of(const tk_bound *b) { return b->whole->signature.parameter_count; }

static void release(tk_bound *b) {
  while (b && --b->holders == 0) {
    for (size_t p = 0; b->tensors && p < count_of(b); p++)
      if (b->tensors[p].copy) tk_temporary_release(b->device, b->tensors[p].copy);
    tk_free_kept(b->device, &b->own_kept);
    tk_bound *parent = b->parent;
    free((void *)b->function.signature.parameters);
    free((void *)b->function.rules);
    free(b->args);
    free(b->is_absent);
    free(b->tensors);
    free(b);
    b = parent;
  }
}

void tk_function_destroy(tk_function *bound) {
  if (bound) release(bound->bound);
}

static tk_status describe_rest(tk_bound *b) {
  tk_parameter *parameters = calloc(count_of(b) + 1, sizeof *parameters);
  tk_parameter_rules *rules = calloc(count_of(b) + 1, sizeof *rules);
  b->function = (tk_function){.signature = b->whole->signature,
                              .rules = rules,
                              .flops = b->whole->flops,
                              .module = b->whole->module,
                              .index = b->whole->index,
                              .bound = b};
  b->function.signature.parameters = parameters;
  if (!parameters || !rules) return tk_out_of_memory();
  size_t count = 0;
  for (size_t p = 0; p < count_of(b); p++) {
    if (b->args[p].kind != TK_ARG_NONE) continue;
    parameters[count] = b->whole->signature.parameters[p];
    rules[count++] = b->whole->rules[p];
  }
  b->function.signature.parameter_count = count;
  return TK_OK;
}

static tk_status gather(tk_bound *b, const tk_arg *args) {
  b->args = calloc(count_of(b) + 1, sizeof *b->args);
  b->is_absent = calloc(count_of(b) + 1, sizeof *b->is_absent);
  b->tensors = calloc(count_of(b) + 1, sizeof *b->tensors);
  if (!b->args || !b->is_absent || !b->tensors) return tk_out_of_memory();
  if (!b->parent) {
    for (size_t p = 0; p < count_of(b); p++) b->args[p] = args[p];
    return TK_OK;
  }
  tk_merge_arguments(b->parent, args, b->args);
  memcpy(b->is_absent, b->parent->is_absent, count_of(b) * sizeof *b->is_absent);
  b->kept = b->parent->kept;
  return TK_OK;
}

static tk_status choose_device(const tk_bound *b, tk_arguments *checked) {
  size_t first = 0;
  while (first < count_of(b) && b->args[first].kind != TK_ARG_TENSOR) first++;
  if (first == count_of(b) || !b->args[first].as.tensor || !tk_is_managed(b->args[first].as.tensor))
    return TK_OK;
  checked->device_giver = tk_deciding_tensor(b->args, count_of(b), first);
  return tk_tensor_device(b->args[checked->device_giver].as.tensor, &checked->device);
}

static tk_status check(tk_bound *b, tk_arguments *checked) {
  tk_status unopened = choose_device(b, checked);
  if (unopened) return unopened;
  for (size_t p = 0; p < count_of(b); p++) {
    tk_status status =
        b->args[p].kind == TK_ARG_NONE ? TK_OK : tk_check_one(checked, &b->args[p], p);
    if (status) return tk_blame_argument(status, b->whole, p);
  }
  b->device = checked->device;
  return TK_OK;
}

static bool has_all_marked(const tk_bound *b) {
  for (size_t p = 0; p < count_of(b); p++)
    if (b->whole->signature.parameters[p].is_bound && b->args[p].kind == TK_ARG_NONE) return false;
  return true;
}

static tk_status keep_tensor(tk_bound *b, size_t p, tk_buffer buffer, bool is_needed) {
  tk_bound_tensor *own = &b->tensors[p];
  const DLTensor *given = b->args[p].as.tensor;
  own->tensor = *given;
  own->tensor.shape = own->shape;
  if (given->strides) own->tensor.strides = own->strides;
  for (int32_t d = 0; d < given->ndim; d++) {
    own->shape[d] = given->shape[d];
    if (given->strides) own->strides[d] = given->strides[d];
  }
  b->args[p].as.tensor = &own->tensor;
  if (b->whole->signature.parameters[p].access & TK_ACCESS_WRITE) return TK_OK;
  b->is_absent[p] = !is_needed || buffer.low == buffer.high;
  tk_status status =
      b->is_absent[p] ? TK_OK : tk_move_to_copy(b->device, &buffer, true, &own->copy);
  own->tensor.data = b->is_absent[p] ? NULL : buffer.handle;
  own->tensor.byte_offset = buffer.offset;
  own->tensor.device = b->device->id;
  return status;
}

static tk_status keep_tensors(tk_bound *b, tk_arguments *checked) {
  tk_status status = TK_OK;
  const tk_binding *binding;
  TK_TRY(tk_module_bind(b->whole->module, b->device, &binding));
  const tk_program *program = &binding->target->programs[b->whole->index];
  if (!b->kept && has_all_marked(b)) {
    TK_TRY(tk_set_up_bound(binding, checked, &b->own_kept));
    b->kept = &b->own_kept;
  }
  for (size_t p = 0; p < count_of(b); p++) {
    if (b->args[p].kind != TK_ARG_TENSOR || (b->parent && b->parent->args[p].kind != TK_ARG_NONE))
      continue;
    bool is_needed = !b->kept || !b->whole->signature.parameters[p].is_bound || program->uses[p];
    TK_TRY(keep_tensor(b, p, checked->values[p].view.buffer, is_needed));
  }
done:
  return status;
}

static tk_status take_arguments(tk_bound *b) {
  tk_arguments checked = {b->whole, calloc(count_of(b) + 1, sizeof(tk_value)),
                          .is_absent = b->is_absent};
  tk_status status = checked.values ? check(b, &checked) : tk_out_of_memory();
  if (!status && b->device) {
    if (TK_HAS_GPUS && checked.has_managed)
      status = tk_order_with_homes(b->device, b->args, count_of(b), TK_BEFORE_CALL);
    if (status) goto done;
    status = tk_align_inputs(&checked);
    if (!status) status = keep_tensors(b, &checked);
    status = tk_finish_launches(b->device, true, status);
    tk_release_aligned(&checked);
  }
done:
  free(checked.values);
  return status;
}

tk_status tk_bind(const tk_function *function, const tk_arg *args, size_t count,
                  tk_function **bound) {
  tk_status status = TK_OK;
  tk_bound *b = NULL;
  *bound = NULL;
  if (!function) return tk_invalid("the function to bind is NULL");
  if (!args) count = 0;
  if (count != function->signature.parameter_count) TK_TRY(tk_wrong_count(function, count));
  b = calloc(1, sizeof *b);
  if (!b) return tk_out_of_memory();
  b->parent = function->bound;
  b->whole = b->parent ? b->parent->whole : function;
  b->holders = 1;
  if (b->parent) b->parent->holders++;
  TK_TRY(gather(b, args));
  TK_TRY(describe_rest(b));
  TK_TRY(take_arguments(b));
  *bound = &b->function;
  return TK_OK;
done:
  release(b);
  return tk_annotate(status, "binding %s", function->signature.name);
}
