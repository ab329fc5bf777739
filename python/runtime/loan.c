// Borrows an object's memory without copying it, by the quickest way that its type offers.
#include "python/runtime/extension.h"

typedef struct DLManagedTensorVersioned versioned_tensor;

// The table in __dlpack_c_exchange_api__, from DLPack 1.3. Its functions give 0 for success.
typedef struct exchange_api {
  DLPackVersion version;
  const struct exchange_api *older;
  void *allocate;
  int (*lend)(void *object, versioned_tensor **tensor);
  void *adopt, *peek;
  int (*current_stream)(DLDeviceType type, int32_t id, void **stream);
} exchange_api;

enum { MAJOR_VERSION = 1 };

// As tkernel.lenders.route_of gives them. It gives an exchange table as its address instead.
enum { BY_BUFFER, BY_CAPSULE, BY_VIEW };

// A pair from tkernel.lenders.terms_of, which is asked once for each type.
TK_GIVE static PyObject *terms_of(PyObject *object) {
  static PyObject *by_type;
  if (!by_type) by_type = PyDict_New();
  if (!by_type) return NULL;
  PyObject *type = (PyObject *)Py_TYPE(object), *known = PyDict_GetItemWithError(by_type, type);
  if (known || PyErr_Occurred()) return Py_XNewRef(known);
  PyObject *found = tk_py_invoke("tkernel.lenders", "terms_of", "(O)", object);
  if (found && PyDict_SetItem(by_type, type, found)) Py_CLEAR(found);
  return found;
}

// The hooks last as long as the process, in the terms of their type.
enum { BEFORE_USE, AFTER_WRITE };

// `held` is the memory that tk took earlier, or NULL.
static bool check_use(const tk_py_loan *loan, const DLTensor *held) {
  if (!loan->watched) return true;
  PyObject *result = PyObject_CallFunction(
      PyTuple_GetItem(loan->hooks, BEFORE_USE), "OOK", loan->watched,
      loan->use == TK_PY_WRITE ? Py_True : Py_False,
      held ? (unsigned long long)((uintptr_t)held->data + held->byte_offset) : 0ULL);
  Py_XDECREF(result);
  return result;
}

bool tk_py_note_writes(const tk_py_loan *loans, size_t count) {
  for (const tk_py_loan *loan = loans; loan < loans + count; loan++) {
    if (!loan->watched || loan->use != TK_PY_WRITE) continue;
    PyObject *result = PyObject_CallFunctionObjArgs(PyTuple_GetItem(loan->hooks, AFTER_WRITE),
                                                    loan->watched, NULL);
    if (!result) return false;
    Py_DECREF(result);
  }
  return true;
}

static bool has_streams(DLDeviceType type) {
  return type == kDLCUDA || type == kDLCUDAManaged || type == kDLROCM;
}

static bool note_stream(tk_py_loan *loan, tk_py_ordering ordering) {
  if (!has_streams(loan->tensor.device.device_type)) return true;
  if (!tk_py_check(tk_tensor_device(&loan->tensor, &loan->gpu))) return false;
  loan->ordering = ordering;
  if (ordering != TK_PY_LENDERS_STREAM) loan->stream = tk_stream_current(loan->gpu);
  return true;
}

// On other devices `data` is a handle, which means nothing outside the library that made it.
static bool check_foreign_device(DLDeviceType type) {
  return type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost || has_streams(type) ||
         tk_py_refuse("another library's tensor must be on the CPU, CUDA or ROCm, but its DLPack "
                      "device type is %d",
                      (int)type);
}

static bool read_versioned(tk_py_loan *loan) {
  const versioned_tensor *managed = loan->versioned;
  if (managed->version.major != MAJOR_VERSION)
    return tk_py_refuse("its major version of DLPack is %u, but tk knows %d",
                        managed->version.major, MAJOR_VERSION);
  loan->tensor = managed->dl_tensor;
  loan->is_read_only |=
      (managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) != 0;
  bool is_padded = managed->flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;
  return !is_padded || loan->tensor.dtype.bits != TK_NIBBLE_BITS || tk_py_lend_packed(loan);
}

// Renaming a capsule takes its tensor.
static bool open_capsule(PyObject *capsule, tk_py_loan *loan) {
  if (PyCapsule_IsValid(capsule, TK_PY_CAPSULE)) {
    loan->versioned = PyCapsule_GetPointer(capsule, TK_PY_CAPSULE);
    PyCapsule_SetName(capsule, "used_" TK_PY_CAPSULE);
    return read_versioned(loan);
  }
  if (!PyCapsule_IsValid(capsule, TK_PY_LEGACY_CAPSULE))
    return tk_py_refuse("its __dlpack__ gave no unused DLPack capsule");
  loan->legacy = PyCapsule_GetPointer(capsule, TK_PY_LEGACY_CAPSULE);
  PyCapsule_SetName(capsule, "used_" TK_PY_LEGACY_CAPSULE);
  loan->tensor = loan->legacy->dl_tensor;
  return true;
}

static bool borrow_by_capsule(PyObject *object, tk_py_loan *loan) {
  PyObject *lent = tk_py_invoke("tkernel.lenders", "lend", "(O)", object), *capsule, *stream;
  int is_immutable;
  bool ok = lent && PyArg_ParseTuple(lent, "OOp", &capsule, &stream, &is_immutable);
  if (ok) {
    loan->is_read_only = is_immutable;
    if (stream != Py_None) loan->stream = PyLong_AsVoidPtr(stream);
    ok = !PyErr_Occurred() && open_capsule(capsule, loan) &&
         check_foreign_device(loan->tensor.device.device_type) &&
         note_stream(loan, stream == Py_None ? TK_PY_UNKNOWN_STREAM : TK_PY_LENDERS_STREAM);
  }
  Py_XDECREF(lent);
  return ok;
}

static bool borrow_by_exchange(PyObject *object, const exchange_api *api, tk_py_loan *loan) {
  while (api && api->version.major != MAJOR_VERSION) api = api->older;
  if (!api) return borrow_by_capsule(object, loan);
  if (api->lend(object, &loan->versioned) || !read_versioned(loan)) return false;
  DLDevice device = loan->tensor.device;
  if (!has_streams(device.device_type)) return check_foreign_device(device.device_type);
  // The id of managed memory does not tell its GPU.
  return note_stream(loan, TK_PY_LENDERS_STREAM) &&
         !api->current_stream(device.device_type, tk_device_id(loan->gpu).device_id, &loan->stream);
}

static bool borrow_view(const tk_py_view *view, tk_py_loan *loan) {
  loan->tensor = view->tensor;
  loan->is_read_only = view->is_read_only;
  if (view->loan) loan->watched = view->loan->watched, loan->hooks = view->loan->hooks;
  return tk_py_check_alive(view) && check_use(loan, &view->tensor) &&
         note_stream(loan, TK_PY_OWN_STREAM);
}

static bool borrow_by(void *route, PyObject *object, tk_py_loan *loan) {
  switch ((uintptr_t)route) {
  case BY_BUFFER: return tk_py_borrow_buffer(object, loan);
  case BY_CAPSULE: return borrow_by_capsule(object, loan);
  case BY_VIEW: return borrow_view((const tk_py_view *)object, loan);
  default: return borrow_by_exchange(object, route, loan);
  }
}

bool tk_py_borrow(PyObject *object, tk_py_use use, tk_py_loan *loan) {
  loan->use = use;
  loan->copy = NULL;
  loan->padded.origin = NULL;
  loan->is_read_only = false;
  loan->gpu = NULL;
  loan->buffer.obj = NULL;
  loan->versioned = NULL;
  loan->legacy = NULL;
  PyObject *terms = terms_of(object);
  loan->hooks = terms ? PyTuple_GetItem(terms, 1) : Py_None;
  loan->watched = loan->hooks == Py_None ? NULL : object;
  bool ok = terms && check_use(loan, NULL) &&
            borrow_by(PyLong_AsVoidPtr(PyTuple_GetItem(terms, 0)), object, loan);
  Py_XDECREF(terms);
  if (ok) return true;
  PyObject *exception = tk_py_catch();  // a deleter may run Python code
  tk_py_give_back(loan);
  tk_py_raise(exception);
  return false;
}

void tk_py_give_back(tk_py_loan *loan) {
  if (loan->padded.origin && loan->use == TK_PY_WRITE && !loan->is_read_only)
    tk_unpack_nibbles(&loan->padded, loan->copy);
  if (loan->copy) PyMem_Free(loan->copy);
  if (loan->buffer.obj) PyBuffer_Release(&loan->buffer);
  if (loan->versioned && loan->versioned->deleter) loan->versioned->deleter(loan->versioned);
  if (loan->legacy && loan->legacy->deleter) loan->legacy->deleter(loan->legacy);
}

tk_status tk_py_before_use(const tk_py_loan *loans, size_t count) {
  tk_status status = TK_OK;
  for (const tk_py_loan *loan = loans; loan < loans + count && !status; loan++)
    if (loan->gpu) status = tk_stream_order(loan->gpu, loan->stream, tk_stream_current(loan->gpu));
  return status;
}

// Even a call that failed may have queued work.
tk_status tk_py_after_use(const tk_py_loan *loans, size_t count, tk_status status) {
  for (const tk_py_loan *loan = loans; loan < loans + count; loan++) {
    if (!loan->gpu) continue;
    void *used = tk_stream_current(loan->gpu);
    tk_status ordered = loan->ordering == TK_PY_UNKNOWN_STREAM
                            ? tk_stream_wait(loan->gpu, used)
                            : tk_stream_order(loan->gpu, used, loan->stream);
    if (status)
      tk_status_free(ordered);
    else
      status = ordered;
  }
  return status;
}
