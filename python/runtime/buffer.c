// Describes a Python buffer as a DLTensor. For a NumPy array that costs less than __dlpack__ does.
#include "python/runtime/extension.h"

// `format` is as in the struct module. Both of tk's architectures are little-endian.
static bool find_type_code(const char *format, uint8_t *code) {
  if (*format == '@' || *format == '=' || *format == '<') format++;
  *code = kDLComplex;
  if (strcmp(format, "Zf") == 0 || strcmp(format, "Zd") == 0) return true;
  if (!format[0] || format[1]) return false;
  switch (*format) {
  case 'e':
  case 'f':
  case 'd': *code = kDLFloat; return true;
  case '?': *code = TK_DL_BOOL; return true;
  default: *code = strchr("BHILQN", *format) ? kDLUInt : kDLInt;
  }
  return strchr("bhilqnBHILQN", *format);
}

// DLPack counts strides in elements, so it cannot describe a field of a packed record.
static bool gather(tk_py_loan *loan) {
  loan->tensor.data = loan->copy = PyMem_Malloc((size_t)loan->buffer.len);
  loan->tensor.strides = NULL;
  if (!loan->copy) return PyErr_NoMemory();
  return PyBuffer_ToContiguous(loan->copy, &loan->buffer, loan->buffer.len, 'C') == 0;
}

static bool describe(tk_py_loan *loan) {
  const Py_buffer *buffer = &loan->buffer;
  const char *format = buffer->format ? buffer->format : "B";
  DLDataType type = {.bits = (uint8_t)(buffer->itemsize * 8), .lanes = 1};
  if (!find_type_code(format, &type.code))
    return tk_py_refuse("expected integers, floats or bools in this machine's byte order, but got "
                        "elements of format '%s'",
                        format);
  if (buffer->ndim > TK_PY_MAX_RANK)
    return tk_py_refuse("its rank, %d, is more than tk's limit", buffer->ndim);
  bool is_ragged = false;
  int shift = __builtin_ctzll((uint64_t)buffer->itemsize);
  for (int d = 0; d < buffer->ndim && buffer->strides; d++) {
    is_ragged |= buffer->strides[d] & (buffer->itemsize - 1) && buffer->shape[d] > 1;
    if (is_ragged && loan->use != TK_PY_READ)
      return tk_py_refuse("expected stride %d to be whole elements, but got %zd bytes", d,
                          buffer->strides[d]);
    loan->strides[d] = buffer->strides[d] >> shift;
  }
  loan->tensor = (DLTensor){.data = buffer->buf,
                            .device = {kDLCPU, 0},
                            .ndim = buffer->ndim,
                            .dtype = type,
                            .shape = buffer->shape,
                            .strides = buffer->strides ? loan->strides : NULL};
  loan->is_read_only = buffer->readonly;
  return !is_ragged || gather(loan);
}

bool tk_py_borrow_buffer(PyObject *object, tk_py_loan *loan) {
  if (PyObject_GetBuffer(object, &loan->buffer, PyBUF_RECORDS_RO) == 0) return describe(loan);
  // NumPy has no format for the types of ml_dtypes, but can lend their bits.
  PyObject *pair = tk_py_invoke("tkernel.lenders", "bits_of", "(ON)", object, tk_py_catch()), *bits;
  DLDataType type;
  bool ok = pair && PyArg_ParseTuple(pair, "O(BBH)", &bits, &type.code, &type.bits, &type.lanes) &&
            PyObject_GetBuffer(bits, &loan->buffer, PyBUF_RECORDS_RO) == 0 && describe(loan);
  Py_XDECREF(pair);
  if (ok) loan->tensor.dtype = type;
  return ok && (type.bits != TK_NIBBLE_BITS || tk_py_lend_packed(loan));
}

bool tk_py_lend_packed(tk_py_loan *loan) {
  DLTensor *t = &loan->tensor;
  if (t->device.device_type != kDLCPU || t->dtype.lanes != 1)
    return tk_py_refuse("padded 4-bit elements must be scalars in the CPU's memory; pack them");
  tk_padded padded = {NULL, 1, t->ndim, t->shape, t->strides};
  for (int32_t d = 0; d < t->ndim; d++) padded.count *= t->shape[d] > 0 ? (size_t)t->shape[d] : 0;
  loan->copy = PyMem_Malloc((padded.count / 2) + 1);
  if (!loan->copy) return PyErr_NoMemory();
  if (padded.count) padded.origin = (uint8_t *)t->data + t->byte_offset;
  tk_pack_nibbles(loan->copy, &padded);
  t->data = loan->copy, t->byte_offset = 0, t->strides = NULL;
  loan->padded = padded;
  loan->is_read_only |= loan->use == TK_PY_SHARE;
  return true;
}
