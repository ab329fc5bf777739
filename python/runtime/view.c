// A DLTensor as a Python object, with whatever keeps its memory.
#include "python/runtime/extension.h"

static bool check_rank(Py_ssize_t rank) {
  if (rank >= 0 && rank <= TK_PY_MAX_RANK) return true;
  tk_py_refuse("its rank, %zd, is more than tk's limit", rank);
  return false;
}

tk_py_view *tk_py_new_view(PyObject *type, const DLTensor *tensor, PyObject *owner) {
  if (!check_rank(tensor->ndim)) return NULL;
  tk_py_view *view = (tk_py_view *)PyType_GenericAlloc((PyTypeObject *)type, 0);
  if (!view) return NULL;
  view->tensor = *tensor;
  view->tensor.shape = view->shape;
  view->tensor.strides = view->strides;
  view->owner = Py_XNewRef(owner);
  uint64_t packed = 1;  // may wrap, but only in an empty tensor
  for (int32_t d = tensor->ndim - 1; d >= 0; d--) {
    view->shape[d] = tensor->shape[d];
    view->strides[d] = tensor->strides ? tensor->strides[d] : (int64_t)packed;
    packed *= (uint64_t)tensor->shape[d];
  }
  return view;
}

bool tk_py_check_alive(const tk_py_view *view) {
  return !view->has_expired ||
         tk_py_refuse("a callback's tensor lasts only until the callback returns");
}

static void end_loan(TK_TAKE tk_py_loan *loan) {
  PyObject *exception = PyErr_Occurred() ? tk_py_catch() : NULL;
  if (loan->gpu) {
    PyThreadState *thread = PyEval_SaveThread();
    tk_status_free(tk_device_finish(loan->gpu));
    PyEval_RestoreThread(thread);
  }
  tk_py_give_back(loan);
  PyMem_Free(loan);
  tk_py_raise(exception);
}

static void destroy(PyObject *object) {
  tk_py_view *view = (tk_py_view *)object;
  PyTypeObject *type = Py_TYPE(object);
  if (view->allocation) {
    PyThreadState *thread = PyEval_SaveThread();  // it may wait for the device
    tk_tensor_destroy(view->allocation);
    PyEval_RestoreThread(thread);
  }
  if (view->loan) end_loan(view->loan);
  Py_XDECREF(view->owner);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
  Py_DECREF(type);
}

static bool read_shape(PyObject *tuple, int64_t shape[TK_PY_MAX_RANK]) {
  if (!check_rank(PyTuple_Size(tuple))) return false;
  for (Py_ssize_t d = 0; d < PyTuple_Size(tuple) && !PyErr_Occurred(); d++)
    shape[d] = PyLong_AsLongLong(PyTuple_GetItem(tuple, d));
  return !PyErr_Occurred();
}

static PyObject *allocate(PyObject *type, PyObject *arguments) {
  PyObject *handle, *extents;
  DLDataType element;
  int64_t shape[TK_PY_MAX_RANK];
  if (!PyArg_ParseTuple(arguments, "O!(BBH)O!", &PyLong_Type, &handle, &element.code, &element.bits,
                        &element.lanes, &PyTuple_Type, &extents) ||
      !read_shape(extents, shape))
    return NULL;
  tk_device *device = PyLong_AsVoidPtr(handle);
  int32_t rank = (int32_t)PyTuple_Size(extents);
  DLTensor *tensor;
  PyThreadState *thread = PyEval_SaveThread();
  tk_status status = tk_tensor_create(device, element, rank, shape, &tensor);
  PyEval_RestoreThread(thread);
  tk_py_view *view = tk_py_check(status) ? tk_py_new_view(type, tensor, NULL) : NULL;
  if (view)
    view->allocation = tensor;
  else
    tk_tensor_destroy(tensor);
  return (PyObject *)view;
}

// From here on the memory belongs to tk's current stream.
static PyObject *borrow(PyObject *type, PyObject *lender) {
  tk_py_loan *loan = PyMem_Malloc(sizeof *loan);
  if (!loan) return PyErr_NoMemory();
  if (!tk_py_borrow(lender, TK_PY_SHARE, loan)) {
    PyMem_Free(loan);
    return NULL;
  }
  tk_py_view *view =
      tk_py_check(tk_py_before_use(loan, 1)) ? tk_py_new_view(type, &loan->tensor, lender) : NULL;
  if (!view) {
    end_loan(loan);
    return NULL;
  }
  view->loan = loan;
  view->is_read_only = loan->is_read_only;
  return &view->ob_base;
}

// For a view that nothing has used yet.
static PyObject *retype(PyObject *object, PyObject *arguments) {
  DLDataType *own = &((tk_py_view *)object)->tensor.dtype, type;
  if (!PyArg_ParseTuple(arguments, "BBH", &type.code, &type.bits, &type.lanes)) return NULL;
  char names[2][TK_TYPE_NAME_SIZE];
  if (type.bits * type.lanes != own->bits * own->lanes) {
    tk_py_refuse("elements of %s cannot be taken as %s, which has another width",
                 tk_type_name(*own, names[0]), tk_type_name(type, names[1]));
    return NULL;
  }
  *own = type;
  return Py_NewRef(Py_None);
}

static tk_status copy_in_order(const tk_py_loan sides[2]) {
  if (sides[0].is_read_only)
    return tk_status_create(TK_INVALID_ARGUMENT, "copying a tensor: the destination is read-only");
  PyThreadState *thread = PyEval_SaveThread();
  tk_status status = tk_py_before_use(sides, 2);
  if (!status) status = tk_tensor_copy(&sides[0].tensor, &sides[1].tensor);
  status = tk_py_after_use(sides, 2, status);
  PyEval_RestoreThread(thread);
  return status;
}

static PyObject *copy_from(PyObject *to, PyObject *from) {
  tk_py_loan sides[2];
  if (!tk_py_borrow(to, TK_PY_WRITE, &sides[0]) || !tk_py_borrow(from, TK_PY_SHARE, &sides[1]))
    return NULL;
  tk_status status = copy_in_order(sides);
  tk_py_give_back(&sides[1]);  // a view's own loan holds nothing
  if (tk_py_note_writes(sides, 1)) return tk_py_check(status) ? Py_NewRef(Py_None) : NULL;
  tk_status_free(status);
  return NULL;
}

// The PyTorch tensor whose memory this is, or None.
static PyObject *watched(PyObject *object, PyObject *nothing) {
  (void)nothing;
  const tk_py_loan *loan = ((tk_py_view *)object)->loan;
  return Py_NewRef(loan && loan->watched ? loan->watched : Py_None);
}

static PyObject *to_tuple(const int64_t *numbers, int32_t count) {
  PyObject *tuple = PyTuple_New(count);
  for (int32_t n = 0; tuple && n < count; n++) {
    PyObject *number = PyLong_FromLongLong(numbers[n]);
    if (!number || PyTuple_SetItem(tuple, n, number)) Py_CLEAR(tuple);
  }
  return tuple;
}

static PyObject *describe(PyObject *object, PyObject *nothing) {
  (void)nothing;
  const tk_py_view *view = (tk_py_view *)object;
  const DLTensor *t = &view->tensor;
  return Py_BuildValue("((ii)(iii)NNN)", (int)t->device.device_type, t->device.device_id,
                       t->dtype.code, t->dtype.bits, t->dtype.lanes, to_tuple(t->shape, t->ndim),
                       to_tuple(t->strides, t->ndim), PyBool_FromLong(view->is_read_only));
}

static PyObject *address(PyObject *object, PyObject *nothing) {
  (void)nothing;
  const tk_py_view *view = (tk_py_view *)object;
  if (!tk_py_check_alive(view)) return NULL;
  return PyLong_FromSize_t((uintptr_t)view->tensor.data + view->tensor.byte_offset);
}

static PyMethodDef methods[] = {
    {"_allocate", allocate, METH_VARARGS | METH_CLASS},
    {"_borrow", borrow, METH_O | METH_CLASS},
    {"_retype", retype, METH_VARARGS},
    {"_copy_from", copy_from, METH_O},
    {"_describe", describe, METH_NOARGS},
    {"_address", address, METH_NOARGS},
    {"_watched", watched, METH_NOARGS},
    {"_capsule", tk_py_make_capsule, METH_VARARGS},
    {0},
};
static PyType_Slot slots[] = {{Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
PyType_Spec tk_py_view_spec = {
    "tkernel._runtime.View", sizeof(tk_py_view), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
