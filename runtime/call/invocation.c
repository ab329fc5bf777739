// Calls a callback: turns a program's registers and buffers into its arguments, and takes its
// result.
#include "runtime/call/callbacks.h"
#include "runtime/types.h"

typedef struct {
  DLTensor tensor;
  int64_t shape[TK_MAX_RANK], strides[TK_MAX_RANK];
} tensor_storage;

// A view's offset may come from data, which no check of the call has covered.
static bool lies_within(const DLTensor *view, int64_t offset, const tk_buffer *buffer) {
  int64_t size = tk_type_size(view->dtype);
  tk_buffer covered = {.high = size};
  bool fits = !__builtin_mul_overflow(offset, size, &offset);
  for (int32_t d = 0; d < view->ndim; d++)
    fits = fits && tk_cover(&covered, view->shape[d], view->strides[d], size);
  return fits && !__builtin_add_overflow(covered.low, offset, &covered.low) &&
         !__builtin_add_overflow(covered.high, offset, &covered.high) &&
         covered.low >= buffer->low && covered.high <= buffer->high;
}

static tk_status make_tensor(const tk_frame *f, const tk_value_record *type,
                             const uint16_t *operands, tensor_storage *made) {
  const tk_device *device = f->binding->device;
  const int64_t *r = f->registers, offset = r[operands[1]];
  const tk_buffer *buffer;
  tk_status status = tk_find_buffer(f, operands[0], &buffer);
  if (status) return status;
  DLTensor *tensor = &made->tensor;
  *tensor = (DLTensor){buffer->handle, device->id,    type->rank,    tk_type_of(type),
                       made->shape,    made->strides, buffer->offset};
  bool is_empty = false;
  for (int d = 0; d < type->rank; d++) {
    int64_t extent = r[operands[2 + d]];
    made->shape[d] = extent > 0 ? extent : 0;
    made->strides[d] = r[operands[2 + type->rank + d]];
    is_empty |= extent <= 0;
  }
  if (is_empty) return TK_OK;
  if (!lies_within(tensor, offset, buffer)) return tk_invalid("the view lies outside its buffer");
  tensor->byte_offset += (uint64_t)(offset * tk_type_size(tensor->dtype));
  // Much code that takes a DLTensor overlooks its byte_offset.
  if (device->driver->handles_are_addresses) {
    tensor->data = (char *)tensor->data + (int64_t)tensor->byte_offset;
    tensor->byte_offset = 0;
  }
  return TK_OK;
}

static tk_status take_result(const tk_arg *result, DLDataType type, int64_t *value) {
  bool wants_pointer = type.code == kDLOpaqueHandle;
  bool is_number = result->kind == TK_ARG_INT || result->kind == TK_ARG_FLOAT;
  char name[TK_TYPE_NAME_SIZE];
  if (wants_pointer ? result->kind != TK_ARG_POINTER : !is_number)
    return tk_invalid("expected it to return %s%s", wants_pointer ? "a pointer" : "a scalar of ",
                      wants_pointer ? "" : tk_type_name(type, name));
  if (is_number) return tk_annotate(tk_scalar_convert(result, type, value), "its result");
  *value = (intptr_t)result->as.pointer;
  return TK_OK;
}

static tk_status invoke(const tk_frame *f, const tk_instruction *call,
                        const tk_callback *callback) {
  const tk_callback_type *type = &f->program->callbacks[call->a];
  const uint16_t *operands = f->program->operands + call->immediate;
  tk_arg args[TK_MAX_CALLBACK_ARGUMENTS];
  tensor_storage tensors[TK_MAX_CALLBACK_ARGUMENTS];
  for (size_t n = 0; n < type->argument_count; n++) {
    const tk_value_record *argument = &type->arguments[n];
    if (!argument->is_tensor) {
      args[n] = tk_scalar_argument(f->registers[*operands++], tk_type_of(argument));
      continue;
    }
    tk_status status = make_tensor(f, argument, operands, &tensors[n]);
    if (status) return tk_annotate(status, "argument %zu", n);
    args[n] = tk_arg_tensor(&tensors[n].tensor);
    operands += 2 + 2 * argument->rank;
  }
  tk_invocation invocation = {args, type->argument_count, f->binding->device, {TK_ARG_NONE}};
  tk_status status = tk_flush_launches(f, !callback->only_queues);
  if (status) return status;
  status = callback->function(callback->user, &invocation);
  if (callback->only_queues) status = tk_finish_launches(f->binding->device, false, status);
  if (status || !type->result.bits) return status;
  return take_result(&invocation.result, type->result, &f->registers[call->to]);
}

tk_status tk_run_callback(const tk_frame *f, const tk_instruction *call) {
  const char *name = f->program->callbacks[call->a].name;
  const tk_callback *callback;
  tk_status status = tk_callback_acquire(name, &callback);
  if (status) return status;
  if (f->mode == TK_PERFORM)
    status = invoke(f, call, callback);
  else
    f->registers[call->to] = 0;
  tk_callback_release(callback);
  return tk_annotate(status, "callback '%s'", name);
}
