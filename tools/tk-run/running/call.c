#include "tools/tk-run/running/call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// --- Layout --------------------------------------------------------------------------------------

static int64_t required_stride(const argument *a, int d) {
  const tk_parameter *p = a->parameter;
  if (!argument_has_rank(a) || a->tensor.count == 0 || d == p->rank) return TK_STRIDE_PACKED;
  return p->dimensions[d].stride;
}

// Sets a stride, and widens `span`, the number of elements from the view's lowest to its highest.
static tk_status set_stride(device_tensor *t, int d, int64_t stride, int64_t *span) {
  int64_t reach = 0;
  t->strides[d] = stride;
  if (t->shape[d] == 0) return TK_OK;
  if (__builtin_mul_overflow(llabs(stride), t->shape[d] - 1, &reach) ||
      __builtin_add_overflow(*span, reach, span))
    return REFUSE("with the parameter's strides it is too large to address");
  if (stride < 0) t->view.byte_offset += (uint64_t)reach * type_item_size(t->view.dtype);
  return TK_OK;
}

// Each dimension takes the stride that the parameter's type fixes. Those that the type leaves open
// go outside the others, which for most types gives row-major order.
static tk_status lay_out(const argument *a, device_tensor *t, int64_t *span) {
  int64_t packed[ARRAY_MAX_RANK] = {0}, product = 1;
  for (int d = a->tensor.rank - 1; d >= 0; d--) {
    int64_t stride = required_stride(a, d);
    packed[d] = product;
    product *= t->shape[d];
    if (stride == TK_STRIDE_ANY) continue;
    if (stride == TK_STRIDE_PACKED)
      stride = packed[d];
    else if (__builtin_mul_overflow(stride, a->parameter->type.lanes, &stride))
      stride = INT64_MAX;
    TRY(set_stride(t, d, stride, span));
  }
  for (int d = a->tensor.rank - 1; d >= 0; d--)
    if (required_stride(a, d) == TK_STRIDE_ANY) TRY(set_stride(t, d, *span, span));
  t->is_row_major = memcmp(t->strides, packed, sizeof packed) == 0;
  if (a->tensor.count == 0) *span = 0;
  return TK_OK;
}

// --- Copies --------------------------------------------------------------------------------------

// Host memory with the storage's type and size.
static DLTensor host_twin(const device_tensor *t, void *data) {
  return (DLTensor){.data = data,
                    .device = {kDLCPU, 0},
                    .ndim = 1,
                    .dtype = t->storage->dtype,
                    .shape = t->storage->shape};
}

static tk_status allocate_staging(const device_tensor *t, array *staging) {
  *staging = (array){.type = t->storage->dtype, .rank = 1, .shape = {t->storage->shape[0]}};
  return array_allocate(staging);
}

static void *staging_origin(const device_tensor *t, const array *staging) {
  return (char *)staging->data + (t->view.byte_offset - t->storage->byte_offset);
}

static bool needs_staging(const device_tensor *t) {
  return !t->is_row_major || type_is_nibble(t->view.dtype);
}

static tk_status upload(const device_tensor *t, const array *from) {
  array staging = {0};
  if (needs_staging(t)) {
    TRY(allocate_staging(t, &staging));
    array_scatter(from, staging_origin(t, &staging), t->strides);
    if (type_is_nibble(staging.type)) array_pack(&staging);
  }
  DLTensor host = host_twin(t, needs_staging(t) ? staging.data : from->data);
  tk_status status = tk_tensor_copy(t->storage, &host);
  array_free(&staging);
  return status;
}

static tk_status download(const device_tensor *t, array *to) {
  array staging = {0};
  if (needs_staging(t)) TRY(allocate_staging(t, &staging));
  DLTensor host = host_twin(t, needs_staging(t) ? staging.data : to->data);
  tk_status status = tk_tensor_copy(&host, t->storage);
  if (!status && type_is_nibble(staging.type)) array_unpack(&staging);
  if (!status && needs_staging(t)) array_gather(to, staging_origin(t, &staging), t->strides);
  array_free(&staging);
  return status;
}

// Strides such as 0 make elements share their place, and a file may have different values for them.
static tk_status check_nothing_lost(const device_tensor *t, const array *given) {
  array kept;
  TRY(array_allocate_like(&kept, given));
  tk_status status = download(t, &kept);
  if (!status && memcmp(kept.data, given->data, array_bytes(given)) != 0)
    status = REFUSE("the parameter's strides put elements that differ in the same place");
  array_free(&kept);
  return status;
}

static tk_status place(const argument *a, tk_device *device, device_tensor *t) {
  memcpy(t->shape, a->tensor.shape, sizeof t->shape);
  t->view = (DLTensor){
      .ndim = a->tensor.rank, .dtype = a->tensor.type, .shape = t->shape, .strides = t->strides};
  int64_t span = 1;
  TRY(lay_out(a, t, &span));
  TRY(tk_tensor_create(device, a->tensor.type, 1, &span, &t->storage));
  t->view.data = t->storage->data;
  t->view.device = t->storage->device;
  t->view.byte_offset += t->storage->byte_offset;
  TRY(upload(t, &a->tensor));
  return a->is_made || t->is_row_major ? TK_OK : check_nothing_lost(t, &a->tensor);
}

static void borrow(const device_tensor *original, device_tensor *t) {
  *t = *original;
  t->is_borrowed = true;
}

tk_status call_create(const tk_function *function, const argument_list *arguments,
                      tk_device *device, call *c) {
  c->function = function;
  c->arguments = arguments;
  c->device = device;
  c->tensors = calloc(arguments->count + 1, sizeof *c->tensors);
  c->values = calloc(arguments->count + 1, sizeof *c->values);
  if (!c->tensors || !c->values) return out_of_memory(arguments->count * sizeof *c->tensors);
  for (size_t i = 0; i < arguments->count; i++) {
    const argument *a = &arguments->items[i];
    c->values[i] = a->is_tensor ? tk_arg_tensor(&c->tensors[i].view) : a->scalar;
    if (a->is_twin)
      borrow(&c->tensors[a->original], &c->tensors[i]);
    else if (a->is_tensor)
      TRY(argument_annotate(place(a, device, &c->tensors[i]), arguments, i));
  }
  return TK_OK;
}

tk_status call_bind(call *c) {
  size_t count = c->arguments->count, left = 0;
  for (size_t i = 0; i < count; i++) left += !c->arguments->items[i].parameter->is_bound;
  if (left == count) return TK_OK;
  tk_arg *given = calloc(count, sizeof *given);
  if (!given) return out_of_memory(count * sizeof *given);
  left = 0;
  for (size_t i = 0; i < count; i++) {
    bool is_bound = c->arguments->items[i].parameter->is_bound;
    given[i] = is_bound ? c->values[i] : tk_arg_none();
    if (!is_bound) c->values[left++] = c->values[i];
  }
  tk_status status = tk_bind(c->function, given, count, &c->bound);
  free(given);
  return status;
}

void call_free(call *c) {
  tk_function_destroy(c->bound);
  for (size_t i = 0; c->tensors && i < c->arguments->count; i++) {
    if (!c->tensors[i].is_borrowed) tk_tensor_destroy(c->tensors[i].storage);
    array_free(&c->tensors[i].result);
  }
  free(c->tensors);
  free(c->values);
}

tk_status call_reset(const call *c) {
  for (size_t i = 0; i < c->arguments->count; i++) {
    const argument *a = &c->arguments->items[i];
    if (argument_is_written(a) && (a->is_twin || (a->parameter->access & TK_ACCESS_READ)))
      TRY(upload(&c->tensors[i], &a->tensor));
  }
  return TK_OK;
}

tk_status call_restart(call *c) {
  for (size_t i = 0; i < c->arguments->count; i++) {
    if (!argument_is_written(&c->arguments->items[i])) continue;
    array_free(&c->tensors[i].result);
    c->tensors[i].result = (array){0};
    TRY(upload(&c->tensors[i], &c->arguments->items[i].tensor));
  }
  return TK_OK;
}

tk_status call_fetch(call *c, size_t index) {
  device_tensor *t = &c->tensors[index];
  if (t->result.data) return TK_OK;
  TRY(array_allocate_like(&t->result, &c->arguments->items[index].tensor));
  return download(t, &t->result);
}

// --- Running -------------------------------------------------------------------------------------

// The runtime's message names a parameter, and this says what was passed for each.
static tk_status with_arguments(tk_status status, const argument_list *arguments) {
  char *text = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&text, &size);
  if (!stream) return status;
  for (size_t i = 0; i < arguments->count; i++) {
    const argument *a = &arguments->items[i];
    char type[ARRAY_TEXT_SIZE];
    fprintf(stream, "\n  argument %zu: %s = %s", i, a->name, a->text);
    if (a->is_tensor && !a->is_made)
      fprintf(stream, ", which holds %s", array_type_text(&a->tensor, type));
  }
  if (fclose(stream) == 0) {
    tk_status bare = status;
    status = tk_status_create(tk_status_code(bare), "%s%s", tk_status_message(bare), text);
    tk_status_free(bare);
  }
  free(text);
  return status;
}

tk_status call_run(const call *c, int64_t times) {
  const tk_function *function = c->bound ? c->bound : c->function;
  size_t count = tk_function_signature(function)->parameter_count;
  for (int64_t i = 0; i < times; i++) {
    tk_status status = tk_call(function, c->values, count);
    if (status) return with_arguments(status, c->arguments);
  }
  return tk_device_wait(c->device);
}
